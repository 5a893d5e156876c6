//! Answers a question about one variable at one place, with walks made for it.

use fortwarp_sema::{Program, ScopeId, SymbolId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Residency, Work, path_of};
use crate::budget::IsUnwanted;
use crate::graph::Graph;
use crate::objects::{distinct, origins};
use crate::ops::{OpKind, Target};
use crate::path::{Id, Path};
use crate::procedure::Mark;
use crate::results::{Presence, Residence, Situation};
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
/// The steps that many questions share when they are asked at once, and those of a first try at each.
const STEPS_FOR_ALL: u32 = 200_000;
const TRIAL_STEPS: u32 = 400;

/// A variable or component, just before the statements at some offsets of a procedure run.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub procedure: ScopeId,
    pub parts: &'a [SymbolId],
    pub offsets: &'a [u32],
}

/// What the walks for a question need.
struct Inquiry<'a> {
    program: &'a Program,
    graph: &'a Graph,
    is_unwanted: IsUnwanted<'a>,
    procedure: u32,
    /// One for each offset.
    wanted: Vec<Mark>,
    /// Sorted, and each once.
    marks: Vec<Mark>,
    path: Path,
    /// The storage that the path may name.
    objects: Vec<Path>,
    is_mappable: bool,
}

/// The situations that walks found, by the offset of their mark.
type Found = FxHashMap<u32, Vec<Situation>>;

impl Inquiry<'_> {
    /// Also tells whether any walk ran out of steps.
    fn walk(&self, objects: &[Path], start: Option<u32>, steps: u32) -> (Found, bool) {
        let Self { program, graph, procedure, .. } = *self;
        let probe = Probe { procedure, callers: graph.reaching([procedure]), marks: &self.marks, path: &self.path };
        let fuel = Fuel { steps, detailed: DETAILED_STEPS.min(steps / 2), is_trial: false };
        let walk = |object: &Path| {
            Task::new(program, graph, object.clone(), start, fuel).run(program, graph, Some(&probe), self.is_unwanted)
        };
        let outcomes: Vec<Outcome> = objects.par_iter().map(walk).collect();
        let (ran_out, mut found) = (outcomes.iter().any(|outcome| outcome.ran_out), Found::default());
        for (mark, situation) in outcomes.into_iter().flat_map(|outcome| outcome.probed) {
            found.entry(mark.offset).or_default().push(situation);
        }
        (found, ran_out)
    }

    /// From the procedure's own start, as if its callers were out of sight.
    fn for_any_caller(&self, steps: u32) -> Found {
        self.walk(std::slice::from_ref(&self.path), Some(self.procedure), steps).0
    }

    /// `None` unless every path can be followed in so many steps.
    fn in_full(&self, steps: u32) -> Option<Found> {
        let each = Some(steps / self.objects.len().max(1) as u32).filter(|each| *each >= TRIAL_STEPS / 4)?;
        let (found, ran_out) = self.walk(&self.objects, None, each);
        (!ran_out && !(self.is_unwanted)()).then_some(found)
    }

    fn as_far_as_it_goes(&self) -> Found {
        let shared = if self.is_mappable { SHARED_STEPS } else { UNMAPPED_STEPS };
        let steps = (shared / self.objects.len().max(1) as u32).max(shared.min(MIN_STEPS));
        let (mut found, ran_out) = self.walk(&self.objects, None, steps);
        for situation in found.values_mut().flatten() {
            situation.is_partial = ran_out && self.is_mappable && situation.residence == Residence::Separate;
        }
        let offsets = self.marks.iter().map(|mark| mark.offset);
        let unreached: Vec<u32> = offsets.filter(|offset| ran_out && !found.contains_key(offset)).collect();
        if !self.is_mappable {
            found.extend(unreached.iter().map(|offset| (*offset, vec![Situation::on_host()])));
        } else if !unreached.is_empty() {
            let mut local = self.for_any_caller(SHARED_STEPS);
            found.extend(unreached.iter().filter_map(|offset| local.remove_entry(offset)));
        }
        found
    }
}

impl Residency {
    /// One list for each offset, with an entry for each caller and pass that differs. A list is empty if nothing gets
    /// there.
    pub fn situations(&self, program: &Program, question: Question) -> Vec<Vec<Situation>> {
        let Some(inquiry) = self.inquiry(program, question, &|| false) else {
            return vec![Vec::new(); question.offsets.len()];
        };
        let mut found = inquiry.as_far_as_it_goes();
        for situations in found.values_mut() {
            situations.sort_unstable_by_key(|own| (own.caller, own.later_pass, own.presence, own.newest));
            situations.dedup();
        }
        inquiry.wanted.iter().map(|mark| found.get(&mark.offset).cloned().unwrap_or_default()).collect()
    }

    /// For each question and offset, whether the variable is on the device for every caller and on every pass. The
    /// work is bounded for all together, and a variable that needs more is judged by its procedure alone.
    pub fn surely_present(&self, program: &Program, questions: &[Question], is_unwanted: IsUnwanted) -> Vec<Vec<bool>> {
        let try_briefly = |question: &Question| {
            let inquiry = self.inquiry(program, *question, is_unwanted).filter(|own| own.is_mappable)?;
            Some((inquiry.in_full(TRIAL_STEPS), inquiry))
        };
        let tried: Vec<_> = questions.par_iter().map(try_briefly).collect();
        let unfinished = tried.iter().flatten().filter(|(found, _)| found.is_none()).count();
        let steps = (STEPS_FOR_ALL / unfinished.max(1) as u32).clamp(TRIAL_STEPS, SHARED_STEPS);
        let finish = |(tried, question): (Option<(Option<Found>, Inquiry)>, &Question)| {
            let Some((found, inquiry)) = tried.filter(|_| !is_unwanted()) else {
                return vec![false; question.offsets.len()];
            };
            let found = found.or_else(|| inquiry.in_full(steps)).unwrap_or_else(|| inquiry.for_any_caller(steps));
            let is_present = |mark: &Mark| {
                found.get(&mark.offset).is_some_and(|all| all.iter().all(|own| own.presence == Presence::Yes))
            };
            inquiry.wanted.iter().map(is_present).collect()
        };
        tried.into_par_iter().zip(questions).map(finish).collect()
    }

    fn inquiry<'a>(
        &'a self,
        program: &'a Program,
        question: Question,
        is_unwanted: IsUnwanted<'a>,
    ) -> Option<Inquiry<'a>> {
        let graph = &self.work.graph;
        let procedure =
            *graph.index.get(&question.procedure).filter(|_| !question.parts.is_empty() && !is_unwanted())?;
        let all = &graph.procedure(procedure).marks;
        let mark_at = |offset: &u32| all.get(all.partition_point(|mark| mark.offset < *offset)).or(all.last()).copied();
        let wanted: Vec<Mark> = question.offsets.iter().map(mark_at).collect::<Option<_>>()?;
        let mut marks = wanted.clone();
        marks.sort_by_key(|mark| (mark.position, mark.offset));
        marks.dedup();
        let path = path_of(program, question.parts);
        let objects = self.worth_following(distinct(origins(program, graph, vec![path.clone()])));
        let is_mappable = objects.iter().any(|object| self.may_be_mapped(object))
            || self.residence(program, question.procedure, question.parts) != Residence::Separate;
        Some(Inquiry { program, graph, is_unwanted, procedure, wanted, marks, path, objects, is_mappable })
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
