//! Moving a recurrence inside the parallel loops of its nest, so that each thread runs one column from end to end.

use fortwarp_kernel::ir::Loop;
use fortwarp_sema::hir::Region;

use super::nest::Member;
use super::{Site, Step};
use crate::edit::{Code, Writer, sentinel_of};
use crate::loops::control;

pub fn steps(site: Site) -> Vec<Step> {
    site.plan.kernel.loops().into_iter().filter_map(|recurrence| sink(site, recurrence)).collect()
}

fn sink<'a>(site: Site<'a>, recurrence: &'a Loop) -> Option<Step> {
    let (kernel, schedule) = (&site.plan.kernel, &site.plan.schedule);
    let carries = !schedule.dependences[&recurrence.id].obstacles.is_empty();
    (carries && schedule.group_of(recurrence.id).is_none() && schedule.keeps_threads_apart(recurrence)).then_some(())?;
    let nest: Vec<Member> = recurrence.tight_nest().map(|own| site.member(own)).collect::<Option<_>>()?;
    let may_move = |member: &Member| !member.is_bound() && !member.directive().is_some_and(|own| own.is_compute());
    let is_parallel_inside =
        |pair: &[Member]| pair[1].is_whole_body_of(pair[0].source) && site.may_be_parallel(pair[1].ir);
    (nest.iter().all(may_move) && nest.windows(2).all(is_parallel_inside)).then_some(())?;

    // Each place takes the control and the directive of the loop inside it, and the last those of the recurrence.
    let rotate = |writer: &mut Writer<'a>| {
        for (place, comer) in nest.iter().zip(nest.iter().cycle().skip(1)) {
            let [old, new] = [place, comer].map(|member| control(site.snapshot.program(), kernel, member.ir));
            writer.replace(old?, writer.written(new?)?)?;
            if let Some(Region { directive, end, .. }) = place.region {
                [directive.span].iter().chain(end).try_for_each(|span| writer.remove_directive(*span))?;
            }
            if let Some(directive) = comer.directive() {
                let sentinel = sentinel_of(directive.model);
                let clauses = directive.clauses.iter().map(|clause| site.snapshot.program().text(clause.span));
                let words: Vec<&str> = [directive.name.as_str()].into_iter().chain(clauses).collect();
                writer
                    .insert_before(place.statement.span, Code::Directive(sentinel, words.join(" ").to_lowercase()))?;
            }
        }
        Some(())
    };
    let edits = Writer::edits(site.snapshot, rotate)?;

    let description = format!("move {} inside {}", site.index(recurrence), site.indices(&nest[1..]));
    Some(Step { is_favourite: true, is_preparation: true, ..Step::new(description, edits) })
}
