//! Answers a question about one variable at one place, with walks made for it.

use fortwarp_sema::{Program, ScopeId, SymbolId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Residency, Work, path_of};
use crate::graph::Graph;
use crate::objects::{distinct, origins};
use crate::ops::{OpKind, Target};
use crate::path::{Id, Path};
use crate::procedure::Mark;
use crate::results::{Residence, Situation};
use crate::walk::{Fuel, Outcome, Probe, Task};

/// The steps that the walks for one question share, and the least that each gets.
const SHARED_STEPS: u32 = 50_000;
const MIN_STEPS: u32 = 1000;
/// After so many, a walk passes over what the host does to data that is not on the device.
const DETAILED_STEPS: u32 = 1000;
/// Where nothing can map a variable, a walk only finds whether it has storage and values.
const UNMAPPED_STEPS: u32 = 300;
/// A dummy may stand for hundreds of arrays that nothing maps, which all give the same answer.
const MAX_UNMAPPED: usize = 8;

impl Residency {
    /// The situations of a variable just before the statements at these offsets of a procedure run: one list for each
    /// offset, with an entry for each caller and pass that differs. A list is empty if nothing gets there.
    pub fn situations(
        &self,
        program: &Program,
        procedure: ScopeId,
        parts: &[SymbolId],
        offsets: &[u32],
    ) -> Vec<Vec<Situation>> {
        let graph = &self.work.graph;
        let Some(&index) = graph.index.get(&procedure).filter(|_| !parts.is_empty()) else {
            return vec![Vec::new(); offsets.len()];
        };
        let all = &graph.procedure(index).marks;
        let mark_at = |offset: &u32| all.get(all.partition_point(|mark| mark.offset < *offset)).or(all.last()).copied();
        let wanted: Vec<Option<Mark>> = offsets.iter().map(mark_at).collect();
        let mut marks: Vec<Mark> = wanted.iter().flatten().copied().collect();
        marks.sort_by_key(|mark| (mark.position, mark.offset));
        marks.dedup();
        let path = path_of(program, parts);
        let probe = Probe { procedure: index, callers: graph.reaching([index]), marks: &marks, path: &path };
        let objects = self.worth_following(distinct(origins(program, graph, vec![path.clone()])));
        let is_mappable = objects.iter().any(|object| self.may_be_mapped(object))
            || self.residence(program, procedure, parts) != Residence::Separate;
        let shared = if is_mappable { SHARED_STEPS } else { UNMAPPED_STEPS };
        let steps = (shared / objects.len().max(1) as u32).max(shared.min(MIN_STEPS));
        let walk = |object: &Path, start, steps: u32| {
            let fuel = Fuel { steps, detailed: DETAILED_STEPS.min(steps / 2), is_trial: false };
            Task::new(program, graph, object.clone(), start, fuel).run(program, graph, Some(&probe), &|| false)
        };
        // Even one long walk goes to the pool, whose threads have memory to reuse from the walks before it.
        let outcomes: Vec<Outcome> =
            rayon::scope(|_| objects.par_iter().map(|object| walk(object, None, steps)).collect());
        let ran_out = outcomes.iter().any(|outcome| outcome.ran_out);
        let mut found = by_offset(outcomes, ran_out && is_mappable);
        let unreached: Vec<&Mark> = marks.iter().filter(|mark| ran_out && !found.contains_key(&mark.offset)).collect();
        if !is_mappable {
            found.extend(unreached.iter().map(|mark| (mark.offset, vec![Situation::on_host()])));
        } else if !unreached.is_empty() {
            let mut for_any_caller = by_offset([walk(&path, Some(index), SHARED_STEPS)], false);
            found.extend(unreached.iter().filter_map(|mark| for_any_caller.remove_entry(&mark.offset)));
        }
        for situations in found.values_mut() {
            situations.sort_unstable_by_key(|own| (own.caller, own.later_pass, own.presence, own.newest));
            situations.dedup();
        }
        wanted.iter().map(|mark| mark.and_then(|mark| found.get(&mark.offset).cloned()).unwrap_or_default()).collect()
    }

    /// By this program, or by code out of sight, which may also use common blocks.
    fn may_be_mapped(&self, object: &Path) -> bool {
        let (Work { graph, device_roots, handed_out, .. }, root) = (&*self.work, object.root());
        device_roots.contains(&root)
            || graph.dummy_owners.contains_key(&root)
            || root.symbol().is_none()
            || handed_out.get_or_init(|| handed_to_unseen_code(graph)).contains(&root)
    }

    /// Those that may be mapped, and a few of the others.
    fn worth_following(&self, mut objects: Vec<Path>) -> Vec<Path> {
        let mut unmapped = 0;
        objects.retain(|object| {
            let may_be_mapped = self.may_be_mapped(object);
            unmapped += usize::from(!may_be_mapped);
            may_be_mapped || unmapped <= MAX_UNMAPPED
        });
        objects
    }
}

fn by_offset(outcomes: impl IntoIterator<Item = Outcome>, is_partial: bool) -> FxHashMap<u32, Vec<Situation>> {
    let mut found: FxHashMap<u32, Vec<Situation>> = FxHashMap::default();
    for (mark, situation) in outcomes.into_iter().flat_map(|outcome| outcome.probed) {
        found.entry(mark.offset).or_default().push(Situation { is_partial, ..situation });
    }
    found
}

/// The variables that code out of sight may map, under any name.
fn handed_to_unseen_code(graph: &Graph) -> FxHashSet<Id> {
    let (mut work, mut all) = (Vec::new(), FxHashSet::default());
    for op in graph.procedures.iter().flat_map(|procedure| &procedure.ops) {
        if let OpKind::Forget { path, may_map: true } = &op.kind {
            work.extend(path.0.iter().map(|step| step.id));
        }
    }
    while let Some(id) = work.pop() {
        if !all.insert(id) {
            continue;
        }
        work.extend(graph.actuals(id).flat_map(|(_, actual)| actual.0.iter().map(|step| step.id)));
        for (procedure, position) in graph.points.get(&id).into_iter().flatten() {
            if let OpKind::Point(point) = &graph.procedure(*procedure).op(*position).kind
                && let Target::Known { path, .. } = &point.target
            {
                work.extend(path.0.iter().map(|step| step.id));
            }
        }
    }
    all
}
