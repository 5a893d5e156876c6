//! Variables, members and common blocks that nothing declares.

use fortwarp_sema::hir::Designator;
use fortwarp_sema::{ScopeKind, SymbolId, Type};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast;
use fortwarp_workspace::nearest_spelling;

use super::{Checker, Unit};
use crate::words::did_you_mean;

impl Checker<'_, '_> {
    pub(super) fn names(&mut self, designator: &Designator, span: Span) {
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

    pub(super) fn common_blocks(&mut self, syntax: &ast::Directive) {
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

    /// Of several modules with one name, the build may link another than the nearest.
    fn is_in_twin_module(&self, name: &str) -> bool {
        let program = self.unit.program;
        let modules = || program.files().flat_map(|file| &file.scopes).filter(|scope| scope.is_module());
        let mut owners = modules().filter(|module| module.declared(name).is_some());
        owners.any(|owner| modules().filter(|module| module.name == owner.name).count() > 1)
    }
}
