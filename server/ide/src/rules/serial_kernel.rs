use fortwarp_kernel::dependence::{Obstacle, Overlap};
use fortwarp_kernel::ir::{Form, Levels, Loop, Statement, outer_loops};
use fortwarp_kernel::scalars::exposed_reads;
use fortwarp_kernel::schedule::Reason;
use fortwarp_sema::hir::Directive;
use fortwarp_syntax::ast::Sentinel;

use crate::edit::{Code, Writer};
use crate::kernels::describe_obstacle;
use crate::loops::{Analysed, analysed, clauses};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A loop in `kernels` is predicted to run sequentially, because its iterations cannot be shown to be independent.
    ///
    /// One GPU thread is far slower than a CPU core. The message says what stands in the way. A work array needs `private`,
    /// which the compiler never adds for an array. If the iterations are independent for a reason that the source does not
    /// show, such as an index array with no repeats, say `independent`. If the loop is meant to be sequential, say `seq`.
    ///
    /// Only the outermost such loop is reported, and none that lies inside a parallel loop. A recurrence
    /// whose inner loops still fill the GPU is quiet.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine permute(n, order, from, to)
    ///   integer :: order(n)
    ///   real :: from(n), to(n)
    ///   !$acc kernels loop
    ///   do i = 1, n
    ///     to(order(i)) = from(i)
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine permute(n, order, from, to)
    ///   integer :: order(n)
    ///   real :: from(n), to(n)
    ///   !$acc kernels loop independent
    ///   do i = 1, n
    ///     to(order(i)) = from(i)
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const SERIAL_KERNEL: Rule = Rule::warning("serial-kernel", check);
}

/// A loop this short loses nothing.
const TINY_TRIPS: u64 = 8;

fn check(check: &mut Check) {
    for analysed in analysed(check).iter().filter(|analysed| analysed.kernel.form == Form::Kernels) {
        visit(check, analysed, &analysed.kernel.body);
    }
}

fn visit(check: &mut Check, analysed: &Analysed, body: &[Statement]) {
    for nest in outer_loops(body).into_iter().filter(|nest| analysed.owns(nest)) {
        let is_tiny = analysed.kernel.constant_trips(nest).is_some_and(|trips| trips <= TINY_TRIPS);
        let inner = analysed.schedule.groups_in(&nest.body);
        let fills_gpu = inner.iter().any(|(_, group)| group.levels.contains(Levels::GANG))
            && analysed.schedule.dependences[&nest.id]
                .obstacles
                .iter()
                .all(|obstacle| matches!(obstacle, Obstacle::Array { overlap: Overlap::AtDistance(_), .. }));
        match analysed.schedule.loops[&nest.id].reason {
            Some(Reason::NotIndependent) if !is_tiny && !fills_gpu => report(check, analysed, nest),
            Some(_) => visit(check, analysed, &nest.body),
            None => {}
        }
    }
}

fn report(check: &mut Check, analysed: &Analysed, nest: &Loop) {
    let (snapshot, accesses) = (check.snapshot, &analysed.schedule.accesses);
    let obstacles = &analysed.schedule.dependences[&nest.id].obstacles;
    let Some(obstacle) = obstacles.iter().find(|obstacle| !matches!(obstacle, Obstacle::Unknown(_))) else { return };
    let (index, cause) = (analysed.name(nest.index), describe_obstacle(snapshot, &analysed.kernel, obstacle));
    let mut report =
        check.report(nest.header, format!("the loop over `{index}` is predicted to run sequentially: {cause}"));
    if let Some(variable) = obstacle.variable() {
        report.symbol(analysed.name(variable));
    }
    if let Obstacle::Array { write, other, .. } = obstacle {
        report.related(write.span, "written here");
        if other.span != write.span {
            report.related(other.span, if other.is_write { "and written here" } else { "read here" });
        }
    }

    let exposed = exposed_reads(&nest.body);
    let work_array = |obstacle: &Obstacle| match obstacle {
        Obstacle::Array { write, overlap: Overlap::Always | Overlap::Conditionally, .. } => {
            let (name, mut all) = (analysed.name(write.variable), accesses.to(write.variable, nest.id));
            let is_work = !exposed.contains_key(&write.variable) && all.any(|access| !access.is_write);
            (is_work && !name.contains('%')).then(|| name.to_owned())
        }
        _ => None,
    };
    let innermost_directive = |nest: &Loop| analysed.directives_around(snapshot.program(), nest.header).pop();
    if let Some(names) = obstacles.iter().map(work_array).collect::<Option<Vec<_>>>() {
        let title = format!("Make `{}` private", names.join("`, `"));
        // The copies belong to the innermost loop that would otherwise share them.
        let is_shared = |inner: &&Loop| {
            analysed.schedule.dependences[&inner.id].obstacles.iter().any(|own| own.variable() == obstacle.variable())
        };
        let owner = nest.tight_nest().take_while(is_shared).last().unwrap_or(nest);
        report.fix_to_review(title, |writer| make_private(writer, innermost_directive(owner), owner, &names));
    } else if !obstacles.iter().any(|obstacle| {
        obstacle.is_proven() || matches!(obstacle, Obstacle::Array { overlap: Overlap::Conditionally, .. })
    }) {
        report.fix_to_review("Declare the loop `independent`", |writer| {
            make_independent(writer, innermost_directive(nest), nest)
        });
    }
}

fn make_private(writer: &mut Writer, directive: Option<&Directive>, nest: &Loop, names: &[String]) -> Option<()> {
    match directive.filter(|own| Some(own.span) == nest.written.directive || own.has_clause("collapse")) {
        Some(own) => names.iter().try_for_each(|name| clauses::list(writer, own, "private", None, name)),
        None => add_directive(writer, nest, &format!("private({})", names.join(", "))),
    }
}

fn make_independent(writer: &mut Writer, directive: Option<&Directive>, nest: &Loop) -> Option<()> {
    match directive.filter(|own| Some(own.span) == nest.written.directive) {
        Some(own) if own.has_clause("auto") => None,
        Some(own) => writer.add_clause(own.span, "independent"),
        None => add_directive(writer, nest, "independent"),
    }
}

fn add_directive(writer: &mut Writer, nest: &Loop, clause: &str) -> Option<()> {
    writer.insert_before(nest.header, Code::Directive(Sentinel::Acc, format!("loop {clause}")))
}
