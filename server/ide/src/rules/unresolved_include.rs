use fortwarp_source::ProblemKind;

use crate::rule::{Check, Rule, rule};

rule! {
    /// An included file was not found.
    ///
    /// fortwarp looks beside the including file, then in the include folders, then anywhere in the workspace. The
    /// names that the file might supply are treated as unknown, so faults that involve them go unreported. Pass its
    /// folder with `-I`, or add it to `include-dirs` in `fortwarp.toml`.
    ///
    /// The headers of MPI, OpenMP and OpenACC are known, and need not be found. Nor need the generated `NAME.intfb.h` of a
    /// procedure in the workspace.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program grid
    ///   include 'sizes.inc'
    ///   print *, n
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program grid
    ///   include 'sizes.inc'
    ///   print *, n
    /// end program
    /// !--- include/sizes.inc
    /// integer, parameter :: n = 64
    /// ```
    pub(super) const UNRESOLVED_INCLUDE: Rule = Rule::hint("unresolved-include", check);
}

const KNOWN_HEADERS: &[&str] = &["mpif.h", "omp_lib.h", "openacc_lib.h"];
/// The suffix that FCM and ecbuild give the interface which they generate from a procedure.
const GENERATED_INTERFACE: &str = ".intfb.h";

fn check(check: &mut Check) {
    let cooked = &check.source.cooked;
    let problems = cooked.problems.iter().filter(|problem| problem.kind == ProblemKind::UnresolvedInclude);
    for problem in problems {
        let line = check.snapshot.text(problem.range.file).slice(problem.range.range);
        let is_interface = |name: &str| {
            let procedure = name.strip_suffix(GENERATED_INTERFACE).map(str::to_lowercase);
            procedure.is_some_and(|own| check.snapshot.program().external_procedure(&own, check.source.file).is_some())
        };
        if !line.split(['\'', '"', '<', '>']).any(|name| KNOWN_HEADERS.contains(&name) || is_interface(name)) {
            check.report_text(problem.range, &problem.message);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn only_unknown_headers_are_reported() {
        check("include 'mpif.h'\ninclude 'mine.h'  ! hint: [unresolved-include]\nend");
    }

    #[test]
    fn the_generated_interface_of_a_known_procedure_is_not_missed() {
        check(
            "include 'step.intfb.h'\ninclude 'abort.intfb.h'  ! hint: [unresolved-include]\nend\nsubroutine step\nend",
        );
    }
}
