use fortwarp_kernel::dependence::{Access, Overlap};
use fortwarp_kernel::ir::{Form, Levels, Loop, VariableId, for_each_reference, walk};
use fortwarp_kernel::schedule::Group;
use fortwarp_sema::Program;
use fortwarp_sema::hir::{Association, Clause, Model, StatementKind};
use fortwarp_source::Span;

use crate::bodies::as_region;
use crate::edit::{Code, Writer, sentinel_of};
use crate::loops::races::Cause;
use crate::loops::{Analysed, analysed};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A gang loop uses what other gangs write earlier in the same region, and gangs never wait for each other.
    ///
    /// One gang may be in the second loop while another is still in the first. The same holds for OpenMP teams, for threads
    /// after `nowait`, and for the result of a reduction. End the region between the loops: a new launch is the barrier. In a
    /// CUDA kernel, threads that read each other's `shared` elements need `call syncthreads()` first.
    ///
    /// A gang loop inside a sequential loop of the region is reported if one pass reads what other gangs wrote in another.
    ///
    /// Two loops with the same bounds, in which each iteration keeps to its own elements, are not reported. Nor are `kernels`,
    /// which launches each nest by itself, and regions with one gang.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine diffuse(n, u, flux)
    ///   real :: u(n), flux(n)
    ///   !$acc parallel
    ///   !$acc loop gang vector
    ///   do i = 1, n
    ///     flux(i) = u(i)**2
    ///   end do
    ///   !$acc loop gang vector
    ///   do i = 2, n
    ///     u(i) = flux(i) - flux(i - 1)
    ///   end do
    ///   !$acc end parallel
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine diffuse(n, u, flux)
    ///   real :: u(n), flux(n)
    ///   !$acc parallel
    ///   !$acc loop gang vector
    ///   do i = 1, n
    ///     flux(i) = u(i)**2
    ///   end do
    ///   !$acc end parallel
    ///   !$acc parallel
    ///   !$acc loop gang vector
    ///   do i = 2, n
    ///     u(i) = flux(i) - flux(i - 1)
    ///   end do
    ///   !$acc end parallel
    /// end subroutine
    /// ```
    pub(super) const MISSING_BARRIER: Rule = Rule::warning("missing-barrier", check);
}

/// Pairs of accesses to try for one kernel.
const MAX_PAIRS: usize = 4000;

struct Hazard {
    variable: VariableId,
    earlier: Span,
    later: Span,
    /// The later access is a write, which may overtake an earlier read.
    overwrites: bool,
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for analysed in analysed(check).iter() {
        for race in &analysed.races {
            let Cause::Unsynchronized(read) = race.cause else { continue };
            let message = format!(
                "`{}` reads what other threads of the block write, with no barrier between",
                program.text(read)
            );
            let mut report = check.report(analysed.place(read, analysed.kernel.header), message);
            report.symbol(analysed.name(race.variable)).related(race.write, "written here");
            report.fix_to_review("Call `syncthreads` first", |writer| {
                synchronize(writer, program, analysed, race.write, read)
            });
        }
        let runners = if analysed.kernel.model == Some(Model::OpenMp) { "teams or threads" } else { "gangs" };
        for Hazard { variable, earlier, later, overwrites } in hazards(program, analysed) {
            let (does, did, note) = if overwrites {
                ("overwrites", "may still be reading", "read here")
            } else {
                ("reads", "may not have written yet", "written here")
            };
            let message = format!(
                "`{}` {does} what other {runners} {did}; nothing makes them wait for each other",
                program.text(later)
            );
            check
                .report(analysed.place(later, analysed.kernel.header), message)
                .symbol(analysed.name(variable))
                .related(analysed.kernel.header, "both lie in this one launch")
                .related(earlier, note)
                .fix_to_review("Split the region in two", |writer| split(writer, program, analysed, earlier, later));
        }
    }
}

/// The first hazard for each variable.
fn hazards(program: &Program, analysed: &Analysed) -> Vec<Hazard> {
    let (kernel, schedule) = (&analysed.kernel, &analysed.schedule);
    let mut groups = schedule.groups_in(&kernel.body);
    groups.retain(|(nest, group)| {
        kernel.form == Form::Parallel && kernel.span.contains(nest.header) && !group.levels.is_empty()
    });
    let (mut found, mut budget): (Vec<Hazard>, _) = (Vec::new(), MAX_PAIRS);
    for (position, (nest, group)) in groups.iter().enumerate() {
        let is_gang = group.levels.contains(Levels::GANG) && !kernel.has_one_gang();
        if !is_gang && !has_no_wait(program, analysed, nest) {
            continue;
        }
        let peers = groups[position + 1..].iter().filter(|(_, later)| later.levels.contains(Levels::GANG) == is_gang);
        for (later, later_group) in peers.take(if is_gang { usize::MAX } else { 1 }) {
            for first in schedule.accesses.within(nest.id).filter(|first| !kernel[first.variable].is_local()) {
                let mut pairs =
                    schedule.accesses.to(first.variable, later.id).filter(|second| first.is_write != second.is_write);
                let is_hazard = |second: &&Access| {
                    budget.checked_sub(1).inspect(|left| budget = *left).is_some()
                        && meet(analysed, [first, second], [group, later_group])
                };
                if found.iter().all(|known| known.variable != first.variable)
                    && let Some(second) = pairs.find(is_hazard)
                {
                    found.push(Hazard {
                        variable: first.variable,
                        earlier: first.span,
                        later: second.span,
                        overwrites: second.is_write,
                    });
                }
            }
        }
        if is_gang {
            let mut again = across_passes(analysed, nest, group, &mut budget);
            again.retain(|hazard| found.iter().all(|known| known.variable != hazard.variable));
            found.extend(again);
        }
        found.extend(
            group.reductions.iter().filter(|_| is_gang).filter_map(|own| early_result(analysed, nest, own.variable)),
        );
    }
    found
}

/// A gang loop inside a sequential loop of the region follows itself.
fn across_passes(analysed: &Analysed, nest: &Loop, group: &Group, budget: &mut usize) -> Vec<Hazard> {
    let accesses = &analysed.schedule.accesses;
    let mut found: Vec<Hazard> = Vec::new();
    for write in accesses.within(nest.id).filter(|write| write.is_write && !analysed.kernel[write.variable].is_local())
    {
        let is_known = found.iter().any(|known| known.variable == write.variable)
            || analysed.races.iter().any(|race| race.variable == write.variable);
        let around = write.loops.iter().take_while(|id| **id != nest.id).filter(|_| !is_known);
        let around = around.filter(|id| analysed.schedule.loops[id].levels.is_empty());
        let reads = || accesses.to(write.variable, nest.id).filter(|read| !read.is_write && !read.is_atomic);
        let read = around.flat_map(|id| reads().map(move |read| (*id, read))).find(|(id, read)| {
            budget.checked_sub(1).inspect(|left| *budget = *left).is_some()
                && accesses.overlap_across_passes(*id, [write, read], &group.loops).is_proven()
        });
        found.extend(read.map(|(_, read)| Hazard {
            variable: write.variable,
            earlier: write.span,
            later: read.span,
            overwrites: false,
        }));
    }
    found
}

/// Whether threads go on from this loop without waiting.
fn has_no_wait(program: &Program, analysed: &Analysed, nest: &Loop) -> bool {
    let mut has_barrier = false;
    program.body(analysed.kernel.procedure).walk(&mut |statement| {
        if let StatementKind::Directive(own) = &statement.kind {
            has_barrier |= own.name == "barrier" && analysed.kernel.span.contains(own.span);
        }
    });
    let own = analysed.directives_around(program, nest.header).pop();
    !has_barrier && own.is_some_and(|own| own.name.starts_with("do") && own.has_clause("nowait"))
}

fn meet(analysed: &Analysed, pair: [&Access; 2], groups: [&Group; 2]) -> bool {
    let accesses = &analysed.schedule.accesses;
    let is_gathered = |access: &Access, group: &Group| {
        group.loops.iter().any(|id| access.subscripts.iter().any(|subscript| accesses.is_gathered(subscript, *id)))
    };
    let (write, read) = if pair[0].is_write { (0, 1) } else { (1, 0) };
    match accesses.overlap_between(pair, groups.map(|group| &group.loops[..])) {
        _ if pair[0].is_atomic && pair[1].is_atomic => false,
        Overlap::Never => false,
        // An index array may lead to any element that the first loop has filled.
        Overlap::Unknown => {
            write == 0 && is_gathered(pair[read], groups[read]) && !is_gathered(pair[write], groups[write])
        }
        _ => true,
    }
}

/// A reduction over gangs has its result only when the region ends.
fn early_result(analysed: &Analysed, nest: &Loop, variable: VariableId) -> Option<Hazard> {
    let (mut is_past, mut later) = (false, None);
    let mut inside = Vec::new();
    for_each_reference(&nest.body, &mut |reference, _| inside.extend(reference.span));
    walk(&analysed.kernel.body, &mut |statement| {
        is_past |= statement.as_loop().is_some_and(|own| own.id == nest.id);
        statement.for_each_reference(&mut |reference, is_write| {
            let is_use = !is_write
                && reference.variable == variable
                && statement.target().is_none_or(|target| target.variable != variable);
            later = later.or(reference.span.filter(|span| is_past && is_use && !inside.contains(span)));
        });
    });
    let updates = analysed.schedule.accesses.scalar_writes.iter().filter(|write| write.variable == variable);
    let is_only_summed = updates
        .filter(|write| write.span.range.start > nest.header.range.start)
        .all(|write| write.accumulates.is_some());
    let earlier = analysed
        .schedule
        .accesses
        .to(variable, nest.id)
        .next()
        .filter(|_| is_only_summed && !analysed.kernel[variable].is_local())?
        .span;
    let is_reduced_again = analysed
        .schedule
        .groups
        .iter()
        .any(|(id, group)| *id > nest.id && group.reductions.iter().any(|own| own.variable == variable));
    Some(Hazard { variable, earlier, later: later.filter(|_| !is_reduced_again)?, overwrites: false })
}

/// Ends the region and opens it again, where it holds nothing but loops.
fn split(writer: &mut Writer, program: &Program, analysed: &Analysed, earlier: Span, later: Span) -> Option<()> {
    let path = program.body(analysed.kernel.procedure).path_to(later);
    let region = as_region(path.iter().find(|statement| statement.span == analysed.kernel.span)?)?;
    let directive = &region.directive;
    let loses_values = |clause: &Clause| match clause.name.as_str() {
        "map" => !clause.modifiers.is_empty() && !clause.has_modifier("tofrom"),
        name => matches!(name, "copyin" | "copyout" | "create" | "private" | "reduction" | "nowait"),
    };
    let is_plain =
        directive.association() == Association::Block && region.body.iter().all(|inner| as_region(inner).is_some());
    let second =
        region.body.iter().find(|inner| is_plain && inner.span.contains(later) && !inner.span.contains(earlier))?;
    let sentinel = sentinel_of(directive.model);
    let opening = writer.written(directive.span)?.trim_start().split_once(' ')?.1.trim().to_owned();
    // Clauses that drop values move to a data region around both halves.
    let moved: Vec<_> = directive.clauses.iter().filter(|clause| loses_values(clause)).collect();
    moved
        .iter()
        .all(|clause| clause.is_data() && !directive.has_clause("async") && !directive.has_clause("if"))
        .then_some(())?;
    if !moved.is_empty() {
        let data = if directive.model == Model::OpenMp { "target data" } else { "data" };
        let clauses: Vec<&str> = moved.iter().map(|clause| writer.written(clause.span)).collect::<Option<_>>()?;
        writer.insert_before(directive.span, Code::Directive(sentinel, format!("{data} {}", clauses.join(" "))))?;
        writer.insert_after(region.end?, Code::Directive(sentinel, format!("end {data}")))?;
    }
    let anchor = as_region(second)?.directive.span;
    writer.insert_before(anchor, Code::Directive(sentinel, format!("end {}", directive.name)))?;
    writer.insert_before(anchor, Code::Directive(sentinel, opening))
}

/// Puts the barrier between the two, outside any branch, so that all threads reach it.
fn synchronize(writer: &mut Writer, program: &Program, analysed: &Analysed, write: Span, read: Span) -> Option<()> {
    let path = program.body(analysed.kernel.procedure).path_to(read);
    let mut outside =
        path.into_iter().skip_while(|outer| outer.span.contains(write) && matches!(outer.kind, StatementKind::Do(_)));
    let statement =
        outside.next().filter(|own| !own.span.contains(write) && own.span.range.start > write.range.start)?;
    writer.insert_before(statement.span, Code::Statement("call syncthreads()".into()))
}
