//! Swapping two loops of a nest.

use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Kernel, Loop, LoopId, LoopOrigin, Origin, written_in};
use fortwarp_kernel::schedule::Schedule;
use fortwarp_workspace::Snapshot;

use super::control;
use crate::TextEdit;
use crate::edit::Writer;
use crate::kernels::describe_obstacle;

/// The edits that swap the controls of two loops, given in either order. Directives stay where they are, so each loop
/// takes the other's levels. The error says why not, as the end of a sentence.
pub fn interchange(
    snapshot: &Snapshot,
    kernel: &Kernel,
    schedule: &Schedule,
    pair: [LoopId; 2],
) -> Result<Vec<TextEdit>, String> {
    let loops = kernel.loops();
    let outer = loops.iter().find(|nest| pair.contains(&nest.id)).ok_or("the loops are not in the kernel")?;
    let mut nest: Vec<&Loop> = outer.tight_nest().collect();
    let depth = nest.iter().rposition(|inner| pair.contains(&inner.id)).filter(|depth| *depth > 0);
    nest.truncate(depth.ok_or("the loops are not tightly nested")? + 1);
    for (depth, member) in nest.iter().enumerate() {
        let (name, dependences) = (&kernel[member.index].name, &schedule.dependences[&member.id]);
        if member.origin != LoopOrigin::Do || !kernel.span.contains(member.header) {
            return Err(format!("the loop over `{name}` is not a plain `do` of this kernel"));
        }
        let changed = written_in(&outer.body);
        let is_unsteady = |bound: &&fortwarp_kernel::ir::Expr| {
            bound.reads(outer.index) || bound.any_load(&|load| changed.contains(&load.variable))
        };
        if member.bounds().iter().any(is_unsteady) {
            return Err(format!("the bounds of `{name}` change within the nest"));
        }
        // Where the analysis cannot tell, a directive's word is taken.
        let is_vouched_for = dependences.verdict() == Verdict::Unknown && schedule.group_of(member.id).is_some();
        if let Some(obstacle) = dependences.obstacles.first().filter(|_| !is_vouched_for) {
            return Err(describe_obstacle(snapshot, kernel, obstacle));
        }
        let is_own = |origin: &Origin| matches!(origin, Origin::Local { owner, .. } if *owner == Some(member.id));
        let mut privates =
            changed.iter().map(|variable| &kernel[*variable]).filter(|own| own.is_array() && is_own(&own.origin));
        if let Some(array) = privates.next().filter(|_| depth + 1 < nest.len()) {
            return Err(format!("`{}` is private to the loop over `{name}`", array.name));
        }
    }
    let swap = |writer: &mut Writer| {
        let [first, second] = [nest[0], nest[nest.len() - 1]].map(|own| control(snapshot.program(), kernel, own));
        let (first, second) = first.zip(second)?;
        writer.replace(first, writer.written(second)?)?;
        writer.replace(second, writer.written(first)?)
    };
    Writer::edits(snapshot, swap).ok_or_else(|| "the loops come from a macro or from a shared file".into())
}
