use fortwarp_kernel::ir::{LocalKind, Origin};

use crate::Severity;
use crate::edit::Writer;
use crate::loops::races::Cause;
use crate::loops::{analysed, clauses, is_used_after, is_work_array};
use crate::rule::{Check, Rule, rule};

rule! {
    /// Parallel iterations all use one variable as work space.
    ///
    /// They overwrite each other's values, and the result changes from run to run. Give each iteration a copy with `private`,
    /// or with `local` on `do concurrent`.
    ///
    /// | Model | Arrays | Scalars that are written before they are read |
    /// |---|---|---|
    /// | OpenACC | Shared | Private, unless a data clause of this procedure or a `declare` names them |
    /// | OpenMP | Shared | Shared. Under `loop` this is a warning, since nvfortran makes them private |
    /// | `!$cuf kernel do` | Shared | Private, unless they are `device` or `managed` |
    /// | `do concurrent` | Shared | Private, unless they are named in `shared` |
    /// | CUDA kernels | Shared, unless local | Private if local or `value` |
    ///
    /// Loop indices are always private. An array that is private to a gang is still shared by its vector lanes. If all
    /// iterations write the same values, the finding is a warning.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine smooth(n, u)
    ///   real :: u(n, 8), column(8)
    ///   !$acc parallel loop gang vector
    ///   do i = 1, n
    ///     column = u(i, :)
    ///     u(i, 2:7) = column(1:6) + column(3:8)
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine smooth(n, u)
    ///   real :: u(n, 8), column(8)
    ///   !$acc parallel loop gang vector private(column)
    ///   do i = 1, n
    ///     column = u(i, :)
    ///     u(i, 2:7) = column(1:6) + column(3:8)
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const MISSING_PRIVATE: Rule = Rule::error("missing-private", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for analysed in analysed(check).iter() {
        for race in &analysed.races {
            let Cause::Scratch(read) = race.cause else { continue };
            let (kernel, name, origin) =
                (&analysed.kernel, analysed.name(race.variable), race.origin(analysed, program));
            let remark = race.forgiven.unwrap_or("they overwrite each other's values");
            let message = format!("{} share `{name}` as work space; {remark}", race.runners(analysed));
            let mut report = check.report(analysed.place(race.write, origin), message);
            let copies = match kernel[race.variable].origin {
                Origin::Local { kind: LocalKind::Private(_), .. } => "all in one copy, since it is private further out",
                _ => "with no copies of it",
            };
            report.symbol(name).related(origin, format!("they run in parallel here, {copies}"));
            report.related(race.write, "written here").related(read, "and read here");
            if race.forgiven.is_some() {
                report.severity(Severity::Warning);
            }

            let (loops, root) = (race.declared(analysed, program), kernel[race.variable].root_name());
            let symbol = kernel[race.variable].path().map(|path| path[0]);
            let is_dead = symbol.is_some_and(|symbol| !is_used_after(program, kernel.procedure, kernel.span, symbol));
            // A copy of a whole structure would hide its other members.
            let Some(innermost) = loops.last().filter(|_| is_dead || root == name) else { continue };
            let write = |writer: &mut Writer| clauses::make_private(writer, innermost, root);
            let is_set_first = analysed.schedule.dependences[&innermost.nest.id].temporaries.contains(&race.variable)
                || is_work_array(&analysed.schedule.accesses, race.variable, innermost.nest.id);
            let title = format!("Make `{root}` private");
            if is_dead && is_set_first && root == name && loops.len() == 1 {
                report.safe_fix(title, write);
            } else {
                report.fix_to_review(title, write);
            }
        }
    }
}
