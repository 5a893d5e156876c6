use fortwarp_kernel::dependence::Overlap;
use fortwarp_kernel::ir::{Independence, Levels, loops_in};

use crate::loops::races::Cause;
use crate::loops::sharing::Declared;
use crate::loops::{analysed, clauses};
use crate::rule::{Check, Rule, rule};

rule! {
    /// Iterations that are declared parallel reach the same element, and one of them writes it.
    ///
    /// The result depends on the order in which they happen to run. Make the loop `seq`, leave it out of `collapse`, or write
    /// to a second array. Where the iterations only add to each other's elements, `atomic` is enough.
    ///
    /// Only proven dependences are reported: see [how they are found](../mapping.md#dependences). Red-black strides, ranges
    /// that do not meet, `u(i) = u(1)`, `seq`, `auto` and loops that `kernels` decides on are quiet.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine integrate(n, m, p)
    ///   real :: p(n, m)
    ///   !$acc parallel loop collapse(2)
    ///   do i = 1, n
    ///     do k = 2, m
    ///       p(i, k) = p(i, k - 1) + p(i, k)
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine integrate(n, m, p)
    ///   real :: p(n, m)
    ///   !$acc parallel loop
    ///   do i = 1, n
    ///     do k = 2, m
    ///       p(i, k) = p(i, k - 1) + p(i, k)
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const LOOP_CARRIED_DEPENDENCE: Rule = Rule::error("loop-carried-dependence", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for analysed in analysed(check).iter() {
        for race in &analysed.races {
            let (name, written) = (analysed.name(race.variable), program.text(race.write));
            let unit = if race.loops.is_empty() { "thread" } else { "iteration" };
            let (other, is_write, detail) = match race.cause {
                Cause::Recurrence(read) => {
                    (read, false, format!("each reads the `{name}` that the one before leaves (distance 1)"))
                }
                Cause::Dependence { other, is_write, overlap, is_conditional } => {
                    let (text, verb) = (program.text(other), if is_write { "writes" } else { "reads" });
                    let detail = match overlap {
                        Overlap::AtDistance(distance) => {
                            let side = if distance > 0 { "later" } else { "earlier" };
                            format!(
                                "`{written}` writes the element that `{text}` {verb} in a{} {side} {unit} (distance {})",
                                if distance > 0 { "" } else { "n" },
                                distance.saturating_abs()
                            )
                        }
                        _ if other == race.write => format!("several write the same `{written}`"),
                        _ => format!(
                            "`{written}` writes an element that `{text}` {verb} in another {unit}, at no fixed distance"
                        ),
                    };
                    (other, is_write, detail + if is_conditional { ", when both take this branch" } else { "" })
                }
                _ => continue,
            };
            let origin = race.origin(analysed, program);
            let message = format!("{} depend on each other: {detail}", race.runners(analysed));
            let mut report = check.report(analysed.place(race.write, origin), message);
            report.symbol(name).related(origin, "they run in parallel here").related(race.write, "written here");
            if other != race.write {
                report.related(other, format!("{} here, by another {unit}", if is_write { "written" } else { "read" }));
            }

            let mut uses = race.loops.iter().flat_map(|id| analysed.schedule.accesses.to(race.variable, *id));
            if analysed.kernel[race.variable].is_array() && uses.all(|access| access.accumulates.is_some()) {
                report.fix_to_review("Make the updates atomic", |writer| {
                    clauses::make_atomic(writer, program, analysed, race)
                });
            }
            let loops = race.declared(analysed, program);
            let Some(first) = loops.first().filter(|first| !hands_gangs_inwards(first, &loops)) else { continue };
            let index = analysed.name(first.nest.index);
            report.fix_to_review(format!("Run the loop over `{index}` sequentially"), |writer| {
                loops.iter().try_for_each(|declared| clauses::make_sequential(writer, declared))
            });
        }
    }
}

/// Whether `seq` would leave the gangs to an inner loop, where they would not wait for each other between passes.
fn hands_gangs_inwards(declared: &Declared, changed: &[Declared]) -> bool {
    let mut open = loops_in(&declared.nest.body)
        .into_iter()
        .filter(|inner| inner.written.directive.is_some() && inner.written.levels.is_empty());
    declared.depth == 0
        && declared.levels.contains(Levels::GANG)
        && open.any(|inner| {
            inner.written.independence == Independence::Declared && changed.iter().all(|own| own.head.id != inner.id)
        })
}
