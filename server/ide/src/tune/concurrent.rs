//! Other schedules for `do concurrent`, which has no clauses: more indices in its header, or concurrent inner loops.

use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Expr, Loop, LoopOrigin, written_in};
use fortwarp_sema::hir::{self, LoopKind, Model};
use fortwarp_source::{CookedRange, Span};

use super::mapping::vector_candidates;
use super::nest::Member;
use super::{Site, Step};
use crate::edit::Writer;
use crate::loops::{control, source_loop, triplet};
use crate::walk::whole_lines;

pub fn steps(site: Site) -> Vec<Step> {
    let heads = site.heads().into_iter().filter(|_| site.plan.kernel.model == Some(Model::Stdpar));
    heads.filter_map(|head| of_nest(site, head)).flatten().collect()
}

fn of_nest<'a>(site: Site<'a>, head: &'a Loop) -> Option<Vec<Step>> {
    let source = source_loop(site.snapshot.program(), &site.plan.kernel, head)?;
    let last =
        head.tight_nest().take_while(|own| own.origin == LoopOrigin::Concurrent && own.header == head.header).last()?;
    let joinable = joinable(site, head, last, source);

    let join = |count: usize| {
        let edits = Writer::edits(site.snapshot, |writer| join(site, writer, source, &joinable[..count]))?;
        let description = format!("add {} to the `do concurrent`", site.indices(&joinable[..count]));
        Some(Step { is_favourite: count == joinable.len(), ..Step::new(description, edits) })
    };
    let mut steps: Vec<Step> = (1..=joinable.len()).rev().filter_map(join).collect();

    // A reduction would need `reduce`, which few compilers have.
    let mut inner = vector_candidates(site, last).concat();
    inner.retain(|member| site.is_plain(member) && site.plan.schedule.dependences[&member.ir.id].reductions.is_empty());
    let make_concurrent = |writer: &mut Writer<'a>| {
        inner.iter().try_for_each(|member| {
            let text = format!("concurrent ({})", triplet(writer, member.source)?);
            writer.replace(control(site.snapshot.program(), &site.plan.kernel, member.ir)?, &text)
        })
    };
    let description = format!("an inner `do concurrent` on {}", site.indices(&inner));
    steps.extend(Writer::edits(site.snapshot, make_concurrent).map(|edits| Step::new(description, edits)));
    Some(steps)
}

/// The plain loops inside `last`, the head's last index, that its header can take.
fn joinable<'a>(site: Site<'a>, head: &'a Loop, last: &'a Loop, mut outer: &'a hir::Loop) -> Vec<Member<'a>> {
    let LoopKind::Concurrent { locality, is_forall: false, .. } = &outer.kind else { return Vec::new() };
    let named = locality.iter().flat_map(|clause| &clause.arguments);
    let named: Vec<String> = named.map(|item| site.snapshot.program().text(item.span).trim().to_lowercase()).collect();
    let changed = written_in(&head.body);
    let is_steady = |bound: &&Expr| {
        !head.tight_nest().any(|own| bound.reads(own.index))
            && !bound.any_load(&|load| changed.contains(&load.variable))
    };
    let fits = |inner: &'a Loop| {
        let (member, dependences) = (site.member(inner)?, &site.plan.schedule.dependences[&inner.id]);
        let is_free = dependences.verdict() == Verdict::Independent
            && dependences.reductions.iter().all(|own| head.written.reductions.contains(own))
            && inner.bounds().iter().all(is_steady)
            && !named.iter().any(|name| name == site.index(inner));
        let is_tight = member.is_whole_body_of(std::mem::replace(&mut outer, member.source));
        (is_free && is_tight && member.region.is_none() && site.is_plain(&member)).then_some(member)
    };
    last.tight_nest().skip(1).map_while(fits).collect()
}

fn join(site: Site, writer: &mut Writer, head: &hir::Loop, members: &[Member]) -> Option<()> {
    let counter = head.counters().last()?;
    let end = counter.step.as_ref().unwrap_or(&counter.last).span;
    let mut items = vec![writer.written(end)?.to_owned()];
    for member in members {
        items.push(triplet(writer, member.source)?);
        let Span { file, range } = member.statement.span;
        let closing = whole_lines(&site.snapshot.source(file)?.cooked.text, CookedRange::new(range.end, range.end));
        for span in [member.source.header, Span { file, range: closing }] {
            let place = site.snapshot.locate(span);
            let line = site.snapshot.text(site.snapshot.file_range(span).file).line(place.line - 1);
            (!line.contains(';')).then(|| writer.replace(span, ""))??;
        }
    }
    writer.replace(end, &items.join(", "))
}
