//! The names and values in a directive's clauses.

mod undeclared;

use std::sync::Arc;

use fortwarp_sema::hir::{Association, Clause, Directive, Expr, Model};
use fortwarp_sema::{SymbolId, Type};
use fortwarp_source::Span;
use fortwarp_syntax::parse_directive;
use fortwarp_workspace::Source;
use rustc_hash::FxHashMap;

use super::{Unit, items};
use crate::Severity;
use crate::bodies::directive_of;
use crate::directives::{Form, Signature, may_be_macro, name_of};
use crate::rule::Check;
use crate::walk::directive_around;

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
            let parsed = line.starts_with("!$").then(|| parse_directive(line)).flatten();
            parsed.is_some_and(|(directive, _)| name_of(&directive) == "declare reduction")
        };
        let in_source = |source: &Arc<Source>| {
            self.unit.program.kept(source.file, || DefinesReductions(source.cooked.text.lines().any(defines))).0
        };
        self.unit.program.may_be_declared_elsewhere(self.unit.scope, "")
            || snapshot.cached((), || DefinesReductions(snapshot.sources().iter().any(in_source))).0
    }

    fn may_be_macro(&self, name: Span) -> bool {
        may_be_macro(name.range, self.directive.span.range, &self.check.source.cooked.text)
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
                    report.severity(Severity::Warning);
                }
                report.fix_to_review(format!("Remove `{designator}` here"), |writer| writer.remove_item(item.span));
            }
        }
    }
}
