use fortwarp_device::{Gpu, Limits};
use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{
    Expr, Form, Independence, Kernel, Levels, Loop, LoopId, LoopOrigin, Origin, Statement, outer_loops,
};
use fortwarp_kernel::known::{Effort, Known, Overrides, Values};
use fortwarp_kernel::schedule::{Group, Reason};
use fortwarp_kernel::sizes::Source;
use fortwarp_sema::hir::{Directive, Model};
use fortwarp_sema::{Program, trip_count};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast::Sentinel;
use fortwarp_workspace::{Snapshot, before_slow_work};

use crate::bodies::as_region;
use crate::edit::{Code, Writer};
use crate::loops::{Analysed, analysed};
use crate::remarks;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A kernel launches fewer blocks than the GPU has multiprocessors, though its loops have more parallelism.
    ///
    /// Each block runs on one multiprocessor, and the others stay idle. The usual causes are a short outer loop that takes all
    /// the gangs, a small `num_gangs`, `parallel` with no `loop`, and `target` with no `teams`. Collapse the short loop with
    /// those inside it, or add the missing directive.
    ///
    /// Sizes count only if they are constants, assigned by the program or set by you. Kernels with little work, `serial`, a
    /// written `seq` and `num_gangs(1)` are quiet. The GPU is the one set by `gpu`, else an H100.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine relax(q)
    ///   real :: q(600, 600, 5)
    ///   !$acc parallel loop gang
    ///   do m = 1, 5
    ///     do j = 1, 600
    ///       !$acc loop vector
    ///       do i = 1, 600
    ///         q(i, j, m) = 0.5 * q(i, j, m)
    ///       end do
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine relax(q)
    ///   real :: q(600, 600, 5)
    ///   !$acc parallel loop gang collapse(2)
    ///   do m = 1, 5
    ///     do j = 1, 600
    ///       !$acc loop vector
    ///       do i = 1, 600
    ///         q(i, j, m) = 0.5 * q(i, j, m)
    ///       end do
    ///     end do
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const LOW_PARALLELISM: Rule = Rule::warning("low-parallelism", check);
}

/// Fewer independent iterations than this for each block are over before more blocks would help.
const SMALL_WORK_PER_BLOCK: u64 = 2048;
/// So few blocks are reported even if the inner loops' counts are not known.
const HANDFUL: u64 = 8;

fn check(check: &mut Check) {
    let gpu = check.snapshot.config().gpu.as_ref().and_then(|name| Gpu::named(name).ok()).unwrap_or_else(Gpu::fallback);
    let Some(multiprocessors) = gpu.sms().or(Gpu::fallback().sms()) else { return };
    for analysed in analysed(check).iter().filter(|analysed| !analysed.is_routine) {
        let launches = analysed.schedule.launches.iter().enumerate();
        for (launch, own) in launches.filter(|_| matches!(analysed.kernel.form, Form::Parallel | Form::Kernels)) {
            let body = &analysed.kernel.body[own.statements.clone()];
            if own.levels.contains(Levels::GANG) {
                few_gangs(check, analysed, launch, body, (&gpu.name, multiprocessors.into()));
            } else if analysed.kernel.form == Form::Parallel {
                no_gangs(check, analysed, body);
            }
        }
    }
}

fn is_parallel(analysed: &Analysed, nest: &Loop) -> bool {
    let is_proved = analysed.schedule.dependences[&nest.id].verdict() == Verdict::Independent;
    analysed.schedule.group_of(nest.id).is_some()
        || (is_proved && nest.written.independence != Independence::Sequential)
}

/// The most iterations that could run at once in these statements; `None` if a count is not known.
fn parallel_work(analysed: &Analysed, body: &[Statement], trips: &dyn Fn(&Loop) -> Option<u64>) -> Option<u64> {
    outer_loops(body).into_iter().try_fold(1, |most: u64, nest| {
        let own = if is_parallel(analysed, nest) { trips(nest)? } else { 1 };
        Some(most.max(own.saturating_mul(parallel_work(analysed, &nest.body, trips)?)))
    })
}

/// The directives start one block, whatever the sizes.
fn no_gangs(check: &mut Check, analysed: &Analysed, body: &[Statement]) {
    let (snapshot, kernel, program) = (check.snapshot, &analysed.kernel, check.snapshot.program());
    let is_wasted = |nest: &&Loop| {
        let reason = analysed.schedule.loops[&nest.id].reason;
        matches!(reason, None | Some(Reason::NoDirective)) && is_parallel(analysed, nest) && analysed.owns(nest)
    };
    let Some(nest) = outer_loops(body).into_iter().find(is_wasted) else { return };
    let around = analysed.directives_around(program, nest.header);
    let is_small = |trips: &dyn Fn(&Loop) -> Option<u64>| {
        parallel_work(analysed, body, trips).is_some_and(|work| work < SMALL_WORK_PER_BLOCK)
    };
    // nvfortran starts teams for a `loop` that is bound to nothing.
    let is_unbound = around.iter().any(|own| own.model == Model::OpenMp && own.has_word("loop"))
        && !around.iter().any(|own| own.has_word("parallel"));
    if kernel.has_one_gang() || is_unbound || is_small(&|nest| kernel.constant_trips(nest)) {
        return;
    }
    if analysed.planned(snapshot).is_none_or(|planned| is_small(&|nest| planned.plan.sizes.known_trips(nest.id))) {
        return;
    }
    let has_teams = around.iter().any(|own| own.has_word("teams"));
    let (cause, effect) = match (kernel.model, nest.written.directive) {
        (Some(Model::OpenMp), _) if has_teams => ("`teams` has no `distribute`", "every team runs all of"),
        (Some(Model::OpenMp), _) => ("`target` has no `teams`", "one block runs all of"),
        (_, None) => ("`parallel` has no `loop`", "the gangs do not share"),
        _ => ("no loop has `gang`", "one block runs all of"),
    };
    let index = analysed.name(nest.index);
    check
        .report(kernel.header, format!("{cause}, so {effect} the loop over `{index}`"))
        .related(nest.header, "its iterations could be spread over the whole GPU")
        .fix_to_review("Share the loop out over the GPU", |writer| add_gangs(writer, program, analysed, &around, nest));
}

fn add_gangs(
    writer: &mut Writer,
    program: &Program,
    analysed: &Analysed,
    around: &[&Directive],
    nest: &Loop,
) -> Option<()> {
    let dependences = &analysed.schedule.dependences[&nest.id];
    // Gangs do not wait for each other, so nothing may stand beside the loop.
    (analysed.kernel.body.len() == 1).then_some(())?;
    let clauses = || {
        let names: Vec<&str> = dependences.temporaries.iter().map(|variable| analysed.name(*variable)).collect();
        let reductions = dependences
            .reductions
            .iter()
            .map(|own| format!(" reduction({}:{})", own.operator.spelling(), analysed.name(own.variable)));
        let text: String = (!names.is_empty())
            .then(|| format!(" private({})", names.join(", ")))
            .into_iter()
            .chain(reductions)
            .collect();
        (!text.contains('%')).then_some(text)
    };
    let rename = |writer: &mut Writer, directive: &Directive, name: &str| {
        let region = program.body(analysed.kernel.procedure).path_to(directive.span).pop().and_then(as_region)?;
        [Some(directive.span), region.end].into_iter().flatten().try_for_each(|line| {
            let at = line.range.start + program.text(line).to_lowercase().find(directive.name.as_str())? as u32;
            writer.replace_words(Span { range: CookedRange::new(at, at + directive.name.len() as u32), ..line }, name)
        })
    };
    let names: Vec<&str> = around.iter().map(|own| own.name.as_str()).collect();
    match (around.first()?.model, &names[..]) {
        (Model::OpenAcc, ["parallel"]) => {
            writer.insert_before(nest.header, Code::Directive(Sentinel::Acc, format!("loop{}", clauses()?)))
        }
        (Model::OpenAcc, _) => writer.add_clause(nest.written.directive?, "gang"),
        (_, ["target"]) => writer.insert_before(
            nest.header,
            Code::Directive(Sentinel::Omp, format!("teams distribute parallel do{}", clauses()?)),
        ),
        (_, ["target teams"]) if dependences.reductions.is_empty() => writer.insert_before(
            nest.header,
            Code::Directive(Sentinel::Omp, format!("distribute parallel do{}", clauses()?)),
        ),
        (_, [only]) if only.starts_with("target parallel do") => {
            rename(writer, around[0], &only.replace("target", "target teams distribute"))
        }
        (_, ["target parallel loop"]) => rename(writer, around[0], "target teams loop"),
        (_, ["target", inner]) if inner.starts_with("parallel do") => {
            rename(writer, around[1], &format!("teams distribute {inner}"))
        }
        (_, ["target teams", inner]) if inner.starts_with("parallel do") && dependences.reductions.is_empty() => {
            rename(writer, around[1], &format!("distribute {inner}"))
        }
        _ => None,
    }
}

/// The gang loops are short, or a clause limits the gangs.
fn few_gangs(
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
        let is_rectangular = nest.iter().all(|outer| inner.bounds().iter().all(|bound| !bound.reads(outer.index)));
        let reductions = |own: &Loop| analysed.schedule.dependences[&own.id].reductions.clone();
        if !is_rectangular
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
