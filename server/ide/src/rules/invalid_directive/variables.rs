//! The names and values in a directive's clauses.

use std::sync::Arc;

use fortwarp_sema::hir::{Association, Clause, Designator, Directive, Expr, Model};
use fortwarp_sema::{ScopeKind, SymbolId, Type};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast;
use fortwarp_workspace::Source;
use fortwarp_workspace::nearest_spelling;
use rustc_hash::FxHashMap;

use super::{Unit, items};
use crate::bodies::directive_of;
use crate::directives::{Form, Signature, may_be_macro};
use crate::rule::Check;
use crate::walk::directive_around;
use crate::words::did_you_mean;

const SHARING: &[&str] = &["private", "firstprivate", "lastprivate", "shared", "reduction"];

pub(super) fn check(check: &mut Check, unit: &Unit) {
    let mut directives: Vec<&Directive> = unit.body.declarative.iter().collect();
    unit.body.walk(&mut |statement| directives.extend(directive_of(statement)));
    for directive in directives.into_iter().filter(|directive| unit.trusts(directive)) {
        let Some(syntax) = directive_around(check.source.ast(), directive.span.range) else { continue };
        let Some(signature) = Signature::of(syntax) else { continue };
        let argument = directive.argument.as_ref().zip(signature.innermost().argument.map(|row| row.form));
        let clauses = directive.clauses.iter().filter_map(|it| Some((it, signature.clause(&it.name)?.form)));
        let mut checker = Checker { check, unit, directive };
        argument.into_iter().chain(clauses).for_each(|(clause, form)| checker.clause(clause, form));
        checker.common_blocks(syntax);
        checker.sharing();
        checker.vector_lengths();
    }
}

struct Checker<'a, 'c> {
    check: &'a mut Check<'c>,
    unit: &'a Unit<'a>,
    directive: &'a Directive,
}

impl Checker<'_, '_> {
    fn clause(&mut self, clause: &Clause, form: Form) {
        let is_real = |item: &&Expr| {
            matches!(item.ty, Type::Real(_)) && item.as_name().is_some_and(|id| !self.unit.program.is_unresolved(id))
        };
        if clause.name == "linear"
            && self.directive.association() == Association::Loop
            && let Some(item) = clause.arguments.iter().find(is_real)
        {
            self.check.report(item.span, "`linear` needs an integer");
        }
        // An iterator declares names of its own.
        if form == Form::Free || clause.has_modifier("iterator") {
            return;
        }
        // `fail` takes a keyword.
        for item in clause.arguments.iter().skip(usize::from(clause.name == "fail")) {
            let before = self.check.findings.len();
            item.walk(&mut |inner| inner.designator().into_iter().for_each(|it| self.names(it, inner.span)));
            if self.check.findings.len() == before
                && let Some(fault) = self.misfit(clause, form, item).or_else(|| {
                    (form == Form::Variables).then(|| items::misfit(self.unit, self.directive, clause, item))?
                })
            {
                let mut report = self.check.report(item.span, fault);
                item.designator().map(|designator| report.symbol(designator.to_string()));
            }
        }
    }

    fn misfit(&self, clause: &Clause, form: Form, item: &Expr) -> Option<String> {
        let (program, name) = (self.unit.program, &clause.name);
        let mut is_known = item.ty != Type::Unknown;
        let mut is_constant = true;
        item.walk(&mut |inner| {
            let Some(root) = inner.designator().map(|designator| designator.root().symbol) else { return };
            is_known &= !program.is_unresolved(root) && !self.may_be_macro(inner.span);
            is_constant &= program.symbol(root).is_constant();
        });
        is_known.then_some(())?;
        let is_integer = matches!(item.ty, Type::Integer(_)) && item.rank == 0;
        let is_size = name.starts_with("num_") || matches!(&**name, "vector_length" | "thread_limit" | "tile");
        let ty = program.type_name(item.ty) + if item.rank > 0 { " array" } else { "" };
        match form {
            Form::Condition if !matches!(item.ty, Type::Logical(_)) || item.rank > 0 => {
                Some(format!("`{name}` needs one logical value, not `{ty}`"))
            }
            Form::Integer | Form::Integers | Form::Count if !is_integer => {
                Some(format!("`{name}` needs an integer, not `{ty}`"))
            }
            _ if (form == Form::Count || name == "tile") && !is_constant && item.as_name().is_some() => {
                Some(format!("`{name}` needs a constant"))
            }
            _ if form == Form::Count || is_size => program
                .constant_integer(item)
                .filter(|value| *value < 1)
                .map(|value| format!("`{name}` must be positive, not {value}")),
            Form::Variables
                if SHARING.contains(&&**name)
                    && !matches!(&**name, "shared" | "firstprivate")
                    && is_constant
                    && item.as_name().is_some() =>
            {
                Some(format!("`{name}` needs a variable, and `{}` is a named constant", item.designator()?))
            }
            Form::Variables if name == "reduction" => self.misfit_operator(clause.modifiers.last()?, item.ty),
            _ => None,
        }
    }

    fn misfit_operator(&self, operator: &str, ty: Type) -> Option<String> {
        let fits = match operator {
            "+" | "-" | "*" => matches!(ty, Type::Integer(_) | Type::Real(_) | Type::Complex(_)),
            "max" | "min" => matches!(ty, Type::Integer(_) | Type::Real(_)),
            "iand" | "ior" | "ieor" => matches!(ty, Type::Integer(_)),
            ".and." | ".or." | ".eqv." | ".neqv." => matches!(ty, Type::Logical(_)),
            _ => false,
        };
        let may_be_defined =
            || matches!(ty, Type::Derived(_)) || (self.directive.model == Model::OpenMp && self.defines_reductions());
        let name = self.unit.program.type_name(ty);
        (!fits && !may_be_defined()).then(|| format!("`{operator}` is not a reduction operator for `{name}`"))
    }

    fn defines_reductions(&self) -> bool {
        struct DefinesReductions(bool);
        let snapshot = self.check.snapshot;
        let defines = |line: &str| {
            let parsed = line.starts_with("!$").then(|| fortwarp_syntax::parse_directive(line)).flatten();
            parsed.is_some_and(|(directive, _)| crate::directives::name_of(&directive) == "declare reduction")
        };
        let in_source = |source: &Arc<Source>| {
            self.unit.program.kept(source.file, || DefinesReductions(source.cooked.text.lines().any(defines))).0
        };
        self.unit.program.may_be_declared_elsewhere(self.unit.scope, "")
            || snapshot.cached((), || DefinesReductions(snapshot.sources().iter().any(in_source))).0
    }

    /// Of several modules with one name, the build may link another than the nearest.
    fn is_in_twin_module(&self, name: &str) -> bool {
        let program = self.unit.program;
        let modules = || program.files().flat_map(|file| &file.scopes).filter(|scope| scope.is_module());
        let mut owners = modules().filter(|module| module.declared(name).is_some());
        owners.any(|owner| modules().filter(|module| module.name == owner.name).count() > 1)
    }

    fn may_be_macro(&self, name: Span) -> bool {
        may_be_macro(name.range, self.directive.span.range, &self.check.source.cooked.text)
    }

    fn names(&mut self, designator: &Designator, span: Span) {
        let (program, root) = (self.unit.program, designator.root());
        let scope = self.check.source.sema.scope_at(span.range.start).unwrap_or(self.unit.scope);
        let range = CookedRange::new(span.range.start, span.range.start + root.name.len() as u32);
        let name = Span { range, ..span };
        if !program.text(name).eq_ignore_ascii_case(&root.name) {
            return;
        }
        if program.is_unresolved(root.symbol) {
            let is_built_in = root.name.starts_with("omp_") || root.name.starts_with("acc_");
            if !is_built_in
                && !self.is_in_twin_module(&root.name)
                && !program.may_be_declared_elsewhere(scope, &root.name)
            {
                let nearby = program
                    .hosts(scope)
                    .flat_map(|host| [Some(host)].into_iter().chain(program.used_modules(host).iter().copied()));
                let symbols = nearby.flatten().flat_map(|scope| program.symbols(scope));
                let visible =
                    symbols.filter(|id| program.lookup_declared(scope, &program.symbol(*id).name) == Some(*id));
                // Capitals mark a macro only where the variable that it resembles is not declared in them too.
                let is_alike = |id: &SymbolId| {
                    !self.may_be_macro(name) || !program.text(program.symbol_span(*id)).contains(char::is_lowercase)
                };
                let visible: Vec<SymbolId> = visible.filter(is_alike).collect();
                let resembles = |id: &SymbolId| strsim::damerau_levenshtein(&root.name, &program.symbol(*id).name) == 1;
                if !self.may_be_macro(name) || (root.name.len() > 3 && visible.iter().any(resembles)) {
                    self.unknown_name(name, &root.name, format!("`{}` is not declared", root.name), visible);
                }
            }
            return;
        }
        for pair in designator.parts.windows(2).filter(|pair| pair[1].symbol == SymbolId::UNKNOWN) {
            let Type::Derived(derived) = program.declared(pair[0].symbol).ty else { continue };
            let is_whole = program
                .ancestry(derived)
                .last()
                .is_some_and(|base| program.scope(base).kind == ScopeKind::Type { extends: None });
            let member = &pair[1].name;
            let at = program.text(span).to_ascii_lowercase().rfind(&**member);
            if let Some(at) = at.filter(|_| is_whole && !program.may_be_declared_elsewhere(derived, member)) {
                let start = span.range.start + at as u32;
                let name = Span { range: CookedRange::new(start, start + member.len() as u32), ..span };
                let message = format!("`{}` has no member `{member}`", program.type_name(Type::Derived(derived)));
                self.unknown_name(name, member, message, program.components(derived));
            }
        }
    }

    fn unknown_name(&mut self, span: Span, name: &str, message: String, candidates: Vec<SymbolId>) {
        let symbols = candidates.into_iter().map(|id| self.unit.program.symbol(id)).filter(|symbol| symbol.is_data());
        let nearest = nearest_spelling(name, symbols.map(|symbol| symbol.name.as_str())).filter(|_| name.len() > 2);
        let question = did_you_mean(nearest);
        let mut report = self.check.report(span, message + &question);
        report.symbol(name);
        nearest
            .map(|nearest| report.fix_to_review(format!("Write `{nearest}`"), |writer| writer.replace(span, nearest)));
    }

    fn common_blocks(&mut self, syntax: &ast::Directive) {
        let Unit { program, scope, .. } = *self.unit;
        for item in syntax.argument.iter().chain(&syntax.clauses).flat_map(|clause| &clause.arguments) {
            let ast::ExprKind::Name(name) = &item.kind else { continue };
            let may_be_elsewhere = || {
                let modules = program.files().flat_map(|file| file.scopes()).filter(|(_, own)| own.is_module());
                let mut blocks = modules.map(|(module, _)| program.common_members(module, name.trim_matches('/')));
                (program.hosts(scope).any(|host| !program.scope(host).uses.is_empty())
                    && blocks.any(|own| !own.is_empty()))
                    || program.may_be_declared_elsewhere(scope, name)
            };
            if name.starts_with('/')
                && program.common_members(scope, name.trim_matches('/')).is_empty()
                && !may_be_elsewhere()
            {
                self.check.report(self.check.span(item.range), format!("there is no common block `{name}` here"));
            }
        }
    }

    fn vector_lengths(&mut self) {
        let length = |name| self.unit.program.constant_integer(self.directive.value(name)?);
        if let Some(((preferred, safe), clause)) =
            length("simdlen").zip(length("safelen")).zip(self.directive.clause("simdlen"))
            && preferred > safe
        {
            self.check.report(clause.span, format!("`simdlen` is {preferred}, but `safelen` allows only {safe}"));
        }
    }

    /// A variable has one way of being shared, though it may be both first and last private.
    fn sharing(&mut self) {
        let mut seen: FxHashMap<SymbolId, &str> = FxHashMap::default();
        for clause in self.directive.clauses.iter().filter(|clause| SHARING.contains(&&*clause.name)) {
            for item in &clause.arguments {
                let Some((symbol, designator)) =
                    item.as_name().filter(|id| *id != SymbolId::UNKNOWN).zip(item.designator())
                else {
                    continue;
                };
                let Some(earlier) = seen.insert(symbol, &clause.name) else { continue };
                let message = match (earlier, &*clause.name) {
                    ("firstprivate", "lastprivate") | ("lastprivate", "firstprivate") => continue,
                    // nvfortran forgives a repeat in OpenACC.
                    (first, second) if first == second && self.directive.model != Model::OpenMp => continue,
                    (first, second) if first == second => format!("`{designator}` is listed twice in `{first}`"),
                    (first, second) => format!("`{designator}` cannot be in both `{first}` and `{second}`"),
                };
                let mut report = self.check.report(item.span, message);
                report.symbol(designator.to_string());
                if self.directive.model == Model::OpenAcc && [earlier, &clause.name].contains(&"reduction") {
                    // nvfortran lets the reduction win.
                    report.severity(crate::Severity::Warning);
                }
                report.fix_to_review(format!("Remove `{designator}` here"), |writer| writer.remove_item(item.span));
            }
        }
    }
}
