//! Gang loops that are short, and clauses that limit the gangs.

use fortwarp_device::Limits;
use fortwarp_kernel::ir::{Expr, Kernel, Levels, Loop, LoopOrigin, Origin, Statement};
use fortwarp_kernel::known::{Effort, Known, Overrides, Values};
use fortwarp_kernel::schedule::Group;
use fortwarp_kernel::sizes::Source;
use fortwarp_sema::hir::{Directive, Model};
use fortwarp_sema::{Program, trip_count};
use fortwarp_workspace::{Snapshot, before_slow_work};

use super::{SMALL_WORK_PER_BLOCK, is_parallel, parallel_work};
use crate::bodies::as_region;
use crate::edit::Writer;
use crate::loops::Analysed;
use crate::remarks;
use crate::rule::Check;

/// So few blocks are reported even if the inner loops' counts are not known.
const HANDFUL: u64 = 8;

pub(super) fn check(
    check: &mut Check,
    analysed: &Analysed,
    launch: usize,
    body: &[Statement],
    (gpu, multiprocessors): (&str, u64),
) {
    let (snapshot, kernel, schedule) = (check.snapshot, &analysed.kernel, &analysed.schedule);
    let has_more = |(_, group): &(&Loop, &Group)| {
        let inner = analysed
            .nest(group.innermost)
            .and_then(|nest| parallel_work(analysed, &nest.body, &|inner| kernel.constant_trips(inner)));
        group.levels.contains(Levels::GANG)
            && (inner.is_none_or(|work| work > HANDFUL) || kernel.launch.grid[0].is_some())
    };
    let Some((head, group)) =
        schedule.groups_in(body).into_iter().find(has_more).filter(|(head, _)| analysed.owns(head))
    else {
        return;
    };
    let is_sized = !snapshot.config().sizes.is_empty()
        || !snapshot.config().flagged_sizes.is_empty()
        || !remarks::above(snapshot, head.header).is_empty();
    let widest = if group.levels == Levels::GANG { 1 } else { u64::from(Limits::THREADS_PER_BLOCK) };
    let is_worth_sizing = is_sized
        || kernel.launch.grid[0].is_some()
        || iterations(snapshot, analysed, group).is_some_and(|count| count < multiprocessors * widest);
    let Some(planned) = is_worth_sizing.then(|| analysed.planned(snapshot)).flatten() else { return };
    let (plan, shape) = (&planned.plan, &planned.plan.shapes[launch]);
    let blocks = shape.blocks();
    let is_busy = match parallel_work(analysed, body, &|nest| plan.sizes.known_trips(nest.id)) {
        Some(work) => work >= blocks.saturating_mul(SMALL_WORK_PER_BLOCK) && work >= multiprocessors * 256,
        None => {
            blocks <= HANDFUL
                && shape.grid_source == Source::Constant
                && (shape.is_grid_written
                    || !group.levels.contains(Levels::VECTOR)
                    || schedule.loops[&head.id].is_written)
        }
    };
    if blocks >= multiprocessors
        || shape.grid_source == Source::Assumed
        || !is_busy
        || (shape.is_grid_written && blocks == 1)
    {
        return;
    }
    let indices: Vec<&str> =
        group.loops.iter().filter_map(|id| Some(analysed.name(analysed.nest(*id)?.index))).collect();
    let cause = match shape.is_grid_written {
        true => "the directive asks for no more".to_owned(),
        false => format!("only the iterations over `{}` are spread over blocks", indices.join("`, `")),
    };
    let count = if blocks == 1 { "1 block is".into() } else { format!("{blocks} blocks are") };
    let at = if shape.is_grid_written { kernel.header } else { head.written.directive.unwrap_or(head.header) };
    let mut report =
        check.report(at, format!("{count} predicted for the {multiprocessors} multiprocessors of the {gpu}: {cause}"));
    if let Source::Program(assignment) = shape.grid_source {
        report.related(assignment, "the program sets the size here");
    }
    report.related(head.header, "this loop takes the gangs");
    let around = analysed.directives_around(snapshot.program(), head.header);
    if shape.is_grid_written {
        let mut limits = around
            .iter()
            .flat_map(|own| &own.clauses)
            .filter(|clause| matches!(clause.name.as_str(), "num_gangs" | "num_teams"));
        report.fix_to_review("Leave the number of blocks to the compiler", |writer| {
            writer.remove_clause(limits.next()?.span)
        });
    } else if let Some(directive) = around.last().filter(|own| Some(own.span) == head.written.directive) {
        report.fix_to_review("Collapse the loops inside it too", |writer| {
            collapse(writer, snapshot.program(), analysed, directive, head, group.loops.len())
        });
    }
}

/// The iterations of a group, if constants or the program's assignments give them. Far cheaper than a whole plan.
fn iterations(snapshot: &Snapshot, analysed: &Analysed, group: &Group) -> Option<u64> {
    let (kernel, program, overrides) = (&analysed.kernel, snapshot.program(), Overrides::new());
    let nests: Vec<&Loop> = group.loops.iter().map(|id| analysed.nest(*id)).collect::<Option<_>>()?;
    let product = |trips: &dyn Fn(&Loop) -> Option<u64>| {
        nests.iter().try_fold(1u64, |product, nest| Some(product.saturating_mul(trips(nest)?)))
    };
    product(&|nest| kernel.constant_trips(nest)).or_else(|| {
        before_slow_work();
        let values = snapshot.cached((), Values::default);
        let known = values.at(program, kernel.procedure, kernel.span, &overrides, Effort::Quick);
        product(&|nest| {
            let [first, last, step] = nest.bounds().map(|bound| assigned(kernel, &known, bound));
            trip_count(first?, last?, step?)
        })
    })
}

fn assigned(kernel: &Kernel, known: &Known, expression: &Expr) -> Option<i64> {
    expression.integer_value(&|reference| {
        let variable = &kernel[reference.variable];
        let given = match &variable.origin {
            Origin::Constant(_, value) => value.integer(),
            Origin::Input(path) => {
                let subscripts = reference.subscripts.iter().map(|subscript| assigned(kernel, known, subscript));
                known.value_of(path, &subscripts.collect::<Option<Vec<_>>>()?).and_then(|(value, _)| value.integer())
            }
            Origin::Bound { path, dimension, is_upper } => known.bounds_of(path).and_then(|(bounds, _)| {
                bounds.0.get(*dimension).map(|(lower, upper)| if *is_upper { *upper } else { *lower })
            }),
            _ => None,
        };
        given.or_else(|| assigned(kernel, known, variable.definition.as_ref()?))
    })
}

/// Joins every tight, independent loop to the gang loop, and takes over the clauses of their directives.
fn collapse(
    writer: &mut Writer,
    program: &Program,
    analysed: &Analysed,
    directive: &Directive,
    head: &Loop,
    joined: usize,
) -> Option<()> {
    let mut nest = vec![head];
    for inner in head.tight_nest().skip(1) {
        let reductions = |own: &Loop| analysed.schedule.dependences[&own.id].reductions.clone();
        if !inner.is_rectangular_in(&nest)
            || inner.origin != LoopOrigin::Do
            || !is_parallel(analysed, inner)
            || reductions(inner) != reductions(head)
        {
            break;
        }
        nest.push(inner);
    }
    let has_private_array = directive
        .clauses
        .iter()
        .any(|clause| clause.name == "private" && clause.arguments.iter().any(|item| item.rank > 0));
    (nest.len() > joined && !has_private_array && !directive.has_clause("tile")).then_some(())?;
    for inner in nest[1..].iter().filter(|inner| inner.written.directive.is_some()) {
        let own = analysed.directives_around(program, inner.header).pop()?;
        let region = program.body(analysed.kernel.procedure).path_to(own.span).pop().and_then(as_region)?;
        (own.name == "loop").then_some(())?;
        for clause in
            own.clauses.iter().filter(|clause| matches!(clause.name.as_str(), "worker" | "vector" | "private"))
        {
            let is_level = clause.name != "private";
            if !is_level || directive.has_clause("gang") {
                writer.add_clause(directive.span, writer.written(clause.span)?)?;
            }
        }
        [Some(own.span), region.end].into_iter().flatten().try_for_each(|line| writer.remove_directive(line))?;
    }
    let has_inner_lanes = analysed
        .schedule
        .groups_in(&nest[nest.len() - 1].body)
        .iter()
        .any(|(inner, _)| inner.written.directive.is_some());
    let has_lanes = nest.iter().any(|own| own.written.levels.contains(Levels::VECTOR));
    if directive.has_clause("gang") && !has_lanes && !has_inner_lanes {
        writer.add_clause(directive.span, "vector")?;
    }
    match (directive.model, directive.clause("collapse")) {
        (Model::Cuda, _) => {
            writer.replace(directive.argument.as_ref()?.arguments.first()?.span, &nest.len().to_string())
        }
        (Model::Stdpar, _) => None,
        (_, Some(clause)) => writer.replace_clause(clause.span, &format!("collapse({})", nest.len())),
        (_, None) => writer.add_clause(directive.span, &format!("collapse({})", nest.len())),
    }
}
