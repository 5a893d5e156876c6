//! Directives that start one block, whatever the sizes.

use fortwarp_kernel::ir::{Loop, Statement, outer_loops};
use fortwarp_kernel::schedule::Reason;
use fortwarp_sema::Program;
use fortwarp_sema::hir::{Directive, Model};
use fortwarp_source::{CookedRange, Span};
use fortwarp_syntax::ast::Sentinel;

use super::{SMALL_WORK_PER_BLOCK, is_parallel, parallel_work};
use crate::bodies::as_region;
use crate::edit::{Code, Writer};
use crate::loops::Analysed;
use crate::rule::Check;

pub(super) fn check(check: &mut Check, analysed: &Analysed, body: &[Statement]) {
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
