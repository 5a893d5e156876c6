use fortwarp_sema::{LIBRARY_FILE, Program, ScopeId};
use fortwarp_workspace::{Snapshot, nearest_spelling};

use crate::left_out;
use crate::rule::{Check, Rule, rule};
use crate::words::{WordSearch, did_you_mean};

rule! {
    /// A `use` statement names something that its module does not export.
    ///
    /// Nothing is reported where a missing module or include might supply the name, where an `#if` hides it, or where
    /// another module of the same name has it.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// module grid
    ///   integer :: cells = 64
    /// end module
    /// program show
    ///   use grid, only: cell
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// module grid
    ///   integer :: cells = 64
    /// end module
    /// program show
    ///   use grid, only: cells
    /// end program
    /// ```
    pub(super) const UNKNOWN_IMPORT: Rule = Rule::warning("unknown-import", check).general();
}

fn check(check: &mut Check) {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for (id, scope) in check.scopes() {
        for (statement, module) in scope.uses.iter().zip(program.used_modules(id)) {
            // Of the built-in modules, only this one has the same names in every compiler.
            let is_known = |module: &ScopeId| module.file != LIBRARY_FILE || statement.module.text == "iso_fortran_env";
            let Some(module) = module.filter(is_known) else { continue };
            for name in statement.items.iter().map(|item| item.name_in_module()) {
                let text = name.text.as_str();
                if text.contains('(') || program.exported(module, text).is_some() {
                    continue;
                }
                if namesakes(program, module).any(|module| may_export(snapshot, module, text)) {
                    continue;
                }
                let module_name = &statement.module.text;
                if let Some(private) = program.lookup_declared(module, text) {
                    let mut report =
                        check.report(id.span(name.range), format!("`{text}` is private to module `{module_name}`"));
                    report.symbol(text).related(program.symbol_span(private), "declared here");
                    continue;
                }
                let names = program.scope(module).symbols.iter().map(|symbol| symbol.name.as_str());
                let nearest = nearest_spelling(text, names.filter(|name| program.scope(module).is_public(name)));
                let advice = did_you_mean(nearest);
                check
                    .report(id.span(name.range), format!("module `{module_name}` has no `{text}`{advice}"))
                    .symbol(text);
            }
        }
    }
}

/// Projects keep variants of a module, and the build picks one.
fn namesakes(program: &Program, module: ScopeId) -> impl Iterator<Item = ScopeId> {
    [module].into_iter().chain(program.modules_named(&program.scope(module).name).iter().copied())
}

/// Whether it does, or would with other macros or with what is missing.
fn may_export(snapshot: &Snapshot, module: ScopeId, name: &str) -> bool {
    let program = snapshot.program();
    let is_public = program.scope(module).is_public(name);
    if program.exported(module, name).is_some() || (is_public && program.may_be_declared_elsewhere(module, name)) {
        return true;
    }
    // A declaration that could not be read may be the one that has it.
    let (file, scope) = (program.file(module.file), program.scope(module));
    let procedures = file.unit(scope).and_then(|unit| unit.contained.first());
    let declarations = scope.range.start..procedures.map_or(scope.range.end, |first| first.range.start);
    if file.ast.problems.iter().any(|problem| !problem.is_in_directive() && declarations.contains(&problem.range.start))
    {
        return true;
    }
    let (search, use_statement) = (WordSearch::new(name), WordSearch::new("use"));
    let mut reached = vec![module];
    for index in 0.. {
        let Some(&module) = reached.get(index) else { break };
        let mut hidden = left_out::texts(snapshot, &program.file(module.file).cooked);
        if hidden.any(|text| search.occurs_in(text) || (is_public && use_statement.occurs_in(text))) {
            return true;
        }
        let used = program.scope(module).uses.iter().zip(program.used_modules(module));
        for module in used.filter(|(statement, _)| !statement.only).filter_map(|(_, module)| *module) {
            reached.extend(Some(module).filter(|module| !reached.contains(module)));
        }
    }
    false
}

#[test]
fn only_names_that_are_surely_absent_are_reported() {
    crate::fixture::check(
        "
        !--- grid.f90
        module grid
          integer :: cells
          integer, private :: secret
        #ifdef GPU
          integer :: blocks
        #endif
        end module
        module wrapper
          use netcdf  ! hint: [unknown-module]
        end module
        module broken
          integer :: levels
          private
          public :: levels,, top  ! error: [syntax-error]
        end module
        !--- main.f90
        use broken, only: levels
        use grid, only: cell  ! warning: [unknown-import] cell \"did you mean `cells`?\"
        use grid, only: s => secret  ! warning: [unknown-import] secret \"is private\"
        use grid, only: blocks
        use wrapper, only: nf90_open
        use mpi, only: mpi_ibarrier
        use iso_fortran_env, only: compiler_version, real65  ! warning: [unknown-import] real65
        end
        ",
    );
}
