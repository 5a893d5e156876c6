//! Shares out the work among the walks, so that the whole stays linear in the size of the program, and makes again
//! only the walks that an edit may have changed.

use std::collections::BTreeMap;
use std::sync::Arc;

use fortwarp_sema::Program;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::graph::{Changes, Graph};
use crate::objects::distinct;
use crate::ops::OpKind;
use crate::path::Path;
use crate::walk::{Fuel, Outcome, Task};

/// The steps of a first try, which is enough for most storage.
const TRIAL_FUEL: u32 = 250;
/// Storage that other procedures name more often than this gets no first try, which would be too short for it.
const MAX_NAMED_IN_TRIAL: usize = 20;
/// The steps that a later try gets at least, and at most.
const MIN_FUEL: u32 = 512;
const MAX_FUEL: u32 = 1 << 20;
/// The second tries share this many steps, and some more for each data action. The third tries share half of it.
const SHARED_FUEL: usize = 600_000;
const FUEL_PER_ACTION: usize = 24;
/// The steps for one variable of one procedure, taken without its callers.
const LOCAL_FUEL: u32 = 150;

pub(crate) type IsUnwanted<'a> = &'a (dyn Fn() -> bool + Sync);

/// The walks of one program.
#[derive(Default)]
pub(crate) struct Walks {
    done: FxHashMap<Task, Arc<Outcome>>,
    /// The last try for each start and piece of storage.
    pub outcomes: BTreeMap<(Option<u32>, Path), Arc<Outcome>>,
    /// How many were made for this program, and not taken over from the one before it.
    pub made: usize,
}

struct Scheduler<'a> {
    program: &'a Program,
    graph: &'a Graph,
    earlier: Option<(&'a Walks, Changes)>,
    is_unwanted: IsUnwanted<'a>,
    walks: Walks,
}

impl Walks {
    /// `None` if it was given up.
    pub fn of(
        program: &Program,
        graph: &Graph,
        objects: Vec<Path>,
        earlier: Option<(&Self, Changes)>,
        is_unwanted: IsUnwanted,
    ) -> Option<Self> {
        let mut scheduler = Scheduler { program, graph, earlier, is_unwanted, walks: Self::default() };
        let trial = Fuel { steps: TRIAL_FUEL, detailed: TRIAL_FUEL, is_trial: true };
        let tasks = objects.into_iter().map(|object| Task::new(program, graph, object, None, trial));
        let (mut unfinished, brief): (Vec<Task>, Vec<Task>) =
            tasks.partition(|task| is_widely_named(graph, &task.object));
        unfinished.extend(scheduler.run(brief)?);
        let mut steps = 0;
        for shared in [shared_fuel(graph), SHARED_FUEL / 2] {
            let fuel = share(shared, unfinished.len());
            if fuel.steps >= 4 * steps {
                steps = fuel.steps;
                unfinished = scheduler.run(unfinished.into_iter().map(|task| Task { fuel, ..task }))?;
            }
        }
        if !unfinished.is_empty() {
            scheduler.run(local_tasks(program, graph))?;
        }
        Some(scheduler.walks)
    }
}

impl Scheduler<'_> {
    /// Gives the tasks that ran out of fuel.
    fn run(&mut self, tasks: impl IntoIterator<Item = Task>) -> Option<Vec<Task>> {
        let tasks: Vec<Task> = tasks.into_iter().collect();
        let outcome = |task: &Task| {
            let earlier = self.earlier.as_ref().and_then(|(walks, changes)| {
                walks.done.get(task).filter(|outcome| outcome.survives(changes)).map(|outcome| (outcome.clone(), false))
            });
            let fresh = || (Arc::new(task.run(self.program, self.graph, None, self.is_unwanted)), true);
            (!(self.is_unwanted)()).then(|| earlier.unwrap_or_else(fresh))
        };
        let outcomes: Vec<_> =
            tasks.par_iter().map(outcome).collect::<Option<_>>().filter(|_| !(self.is_unwanted)())?;
        let mut unfinished = Vec::new();
        for (task, (outcome, is_new)) in tasks.into_iter().zip(outcomes) {
            self.walks.made += usize::from(is_new);
            unfinished.extend(outcome.ran_out.then(|| task.clone()));
            self.walks.outcomes.insert((task.start, task.object.clone()), outcome.clone());
            self.walks.done.insert(task, outcome);
        }
        Some(unfinished)
    }
}

fn is_widely_named(graph: &Graph, object: &Path) -> bool {
    let users = graph.touchers.get(&object.root()).into_iter().flatten();
    users.flat_map(|user| graph.procedure(*user).positions_naming(object)).nth(MAX_NAMED_IN_TRIAL).is_some()
}

fn shared_fuel(graph: &Graph) -> usize {
    let ops = graph.procedures.iter().filter(|own| own.notes.uses_device).flat_map(|procedure| &procedure.ops);
    SHARED_FUEL + FUEL_PER_ACTION * ops.filter(|op| matches!(op.kind, OpKind::Map(_))).count()
}

/// A power of two, so that a small edit seldom changes it.
fn share(shared: usize, walks: usize) -> Fuel {
    let steps = 1 << (shared / walks.max(1)).clamp(MIN_FUEL as usize, MAX_FUEL as usize).ilog2();
    // With little fuel, following every use on the host would take all of it.
    Fuel { steps, detailed: if steps > 4 * MIN_FUEL { steps / 2 } else { 0 }, is_trial: false }
}

/// These find what holds in each procedure whatever its callers do, since some walks did not get there.
fn local_tasks<'a>(program: &'a Program, graph: &'a Graph) -> impl Iterator<Item = Task> {
    let fuel = Fuel { steps: LOCAL_FUEL, detailed: LOCAL_FUEL, is_trial: false };
    graph.each().filter(|(index, own)| own.notes.uses_device && !graph.is_main(program, *index)).flat_map(
        move |(index, procedure)| {
            let is_from_outside = |path: &&Path| {
                graph.dummy_owners.contains_key(&path.root()) || graph.owner(program, path.root()) != Some(index)
            };
            let paths = distinct(procedure.notes.device_paths.iter().filter(is_from_outside).cloned().collect());
            paths.into_iter().map(move |object| Task::new(program, graph, object, Some(index), fuel))
        },
    )
}
