use fortwarp_sema::{Attributes, Scope, ScopeId, SymbolKind};
use fortwarp_syntax::ast::{DeclarationKind, TypeSpec, Unit};

use crate::left_out;
use crate::rule::{Check, Rule, rule};
use crate::words::WordSearch;

rule! {
    /// A declaration is missing, misplaced, or does not fit its procedure.
    ///
    /// It finds a dummy with no type under `implicit none`, `intent`, `optional` or `value` on what is no dummy, a
    /// derived type that is not in scope, and a `use` after other declarations. Nothing is reported where a missing
    /// module or include, or code under a false `#if`, might set it right.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine step(n)
    ///   integer, intent(in) :: n
    ///   real, intent(in) :: dt
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine step(n, dt)
    ///   integer, intent(in) :: n
    ///   real, intent(in) :: dt
    /// end subroutine
    /// ```
    pub(super) const INVALID_DECLARATION: Rule = Rule::warning("invalid-declaration", check).general();
}

fn check(check: &mut Check) {
    let source = check.source;
    if !source.cooked.missed_includes.is_empty()
        || source.ast().problems.iter().any(|problem| !problem.is_in_directive())
    {
        return;
    }
    for (id, scope) in check.scopes() {
        unknown_types(check, id, scope);
        if let Some(unit) = source.sema.unit(scope) {
            late_use(check, unit);
            dummies(check, id, scope);
        }
    }
}

/// Whether code that this build leaves out has the name, here or in a module that the scope uses.
fn may_be_left_out(check: &Check, id: ScopeId, name: &str) -> bool {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    let (search, use_statement) = (WordSearch::new(name), WordSearch::new("use"));
    let mut reached: Vec<ScopeId> = program.hosts(id).collect();
    let mut next = 0;
    while let Some(&scope) = reached.get(next) {
        let mut hidden = left_out::texts(snapshot, &program.file(scope.file).cooked);
        let is_ambiguous =
            program.scope(scope).is_module() && program.modules_named(&program.scope(scope).name).len() > 1;
        if is_ambiguous || hidden.any(|text| search.occurs_in(text) || use_statement.occurs_in(text)) {
            return true;
        }
        for module in program.used_modules(scope).iter().flatten() {
            reached.extend(Some(module).filter(|module| !reached.contains(module)));
        }
        next += 1;
    }
    false
}

fn unknown_types(check: &mut Check, id: ScopeId, scope: &Scope) {
    let program = check.snapshot.program();
    let mut reported = None;
    for symbol in &scope.symbols {
        if let Some(TypeSpec::Derived { name: Some(name), .. }) = symbol.type_spec.as_deref()
            && reported.replace(name.range) != Some(name.range)
            && program.lookup_declared(id, &name.text).is_none()
            && !program.may_be_declared_elsewhere(id, &name.text)
            && !may_be_left_out(check, id, &name.text)
        {
            check.report(id.span(name.range), format!("no type `{}` is in scope", name.text)).symbol(&name.text);
        }
    }
}

fn late_use(check: &mut Check, unit: &Unit) {
    let kinds = unit.declarations.iter().map(|declaration| &declaration.kind);
    let mut later = kinds.skip_while(|kind| matches!(kind, DeclarationKind::Use(_) | DeclarationKind::Directive(_)));
    let late = later.find_map(|kind| if let DeclarationKind::Use(it) = kind { Some(&it.module) } else { None });
    if let Some(module) = late {
        let message = format!("`use {}` must come before `implicit` and every other declaration", module.text);
        check.report(check.span(module.range), message).symbol(&module.text);
    }
}

fn dummies(check: &mut Check, id: ScopeId, scope: &Scope) {
    let program = check.snapshot.program();
    let only_for_dummies = Attributes::INTENT_IN | Attributes::INTENT_OUT | Attributes::OPTIONAL | Attributes::VALUE;
    // An entry point has dummies of its own.
    for symbol in scope.symbols.iter().filter(|_| scope.entries.is_empty()) {
        let name = &symbol.name;
        let lacks_type = || {
            matches!(symbol.kind, SymbolKind::Variable)
                && symbol.type_spec.is_none()
                && !symbol.has(Attributes::EXTERNAL)
                && name != "*"
                && program.implicit_type(id, name).is_none()
                // An interface body does not inherit `implicit none`, and a subroutine needs no type.
                && !scope.is_interface
                && !WordSearch::new(&format!("call {name}")).occurs_in(program.text(id.span(scope.range)))
        };
        let message = match symbol.has(Attributes::DUMMY) {
            true if lacks_type() => format!("the dummy `{name}` has no type"),
            false if symbol.has(only_for_dummies) => {
                format!("`{name}` is declared as a dummy, but `{}` has none so named", scope.name)
            }
            _ => continue,
        };
        let search = WordSearch::new(name);
        if !left_out::texts(check.snapshot, &check.source.cooked).any(|text| search.occurs_in(text)) {
            check.report(id.span(symbol.name_range), message).symbol(name);
        }
    }
}

#[test]
fn faults_are_reported_and_their_twins_are_quiet() {
    crate::fixture::check(
        "
        !--- faulty.f90
        subroutine a(n, m)  ! warning: [invalid-declaration] m \"has no type\"
          implicit none
          use iso_c_binding  ! warning: [invalid-declaration] iso_c_binding
          integer, intent(in) :: n, k  ! warning: [invalid-declaration] k
          type(grid) :: g, h  ! warning: [invalid-declaration] grid
        end
        !--- quiet.F90
        subroutine b(run, n, *)
          use mpi_f08
          implicit none
          type(mpi_message) :: message
        #ifdef WIDE
          integer(8) :: n
        #endif
          call run
        end
        subroutine c
          use cudafor
          type(cudagraph) :: graph
          integer, intent(in) :: k
          entry d(k)
        end
        ",
    );
}
