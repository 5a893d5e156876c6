//! One walk, from the places where the storage's life may begin.

use std::thread;

use fortwarp_sema::{Attributes, Memory, Program};

use super::{Context, Findings, Frame, Probe, Walker, slice};
use crate::budget::IsUnwanted;
use crate::facts::Fact;
use crate::graph::{Assigned, Changes, Graph, initial_value};
use crate::ops::{Address, NO_PARENT, OpKind, Resident};
use crate::path::{Holding, Id, Path};
use crate::procedure::{Interest, Mark};
use crate::region::{Region, View};
use crate::results::{Residence, Situation};
use crate::state::{Condition, Mapping, Name, State};
use crate::symbolic::Sym;

/// Any thread's stack has room for this many nested calls and constructs.
const SHALLOW: u32 = 100;
/// A walk that meets more is made again on a stack of its own. Only the pages in use cost memory.
const DEEP: u32 = 40_000;
const DEEP_STACK_BYTES: usize = 1 << 30;

/// How many steps a walk may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Fuel {
    pub steps: u32,
    /// After this many, it passes over what the host does where it can.
    pub detailed: u32,
    /// It will be made again if it runs out, so its findings then do not count.
    pub is_trial: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub object: Path,
    /// The last element of each dimension, where that is a constant. `None` if the shape is not written anywhere.
    pub ends: Option<Vec<Option<Sym>>>,
    /// One procedure, taken as if its callers were out of sight. Otherwise the storage's whole life.
    pub start: Option<u32>,
    pub fuel: Fuel,
}

pub(crate) struct Outcome {
    pub findings: Findings,
    pub probed: Vec<(Mark, Situation)>,
    pub ran_out: bool,
    is_too_deep: bool,
    entered: Box<[u32]>,
    /// The variables that named the storage.
    roots: Box<[Id]>,
}

impl Outcome {
    pub fn survives(&self, changes: &Changes) -> bool {
        !self.entered.iter().any(|procedure| changes.procedures.contains(procedure))
            && !self.roots.iter().any(|root| changes.variables.contains(root))
    }
}

impl Task {
    pub fn new(program: &Program, graph: &Graph, object: Path, start: Option<u32>, fuel: Fuel) -> Self {
        Self { ends: graph.ends_of(program, &object), object, start, fuel }
    }

    pub fn run(&self, program: &Program, graph: &Graph, probe: Option<&Probe>, is_unwanted: IsUnwanted) -> Outcome {
        let walk = |max_depth| Walker::new(program, graph, self, probe, max_depth, is_unwanted).run(self.start);
        let shallow = walk(SHALLOW);
        if !shallow.is_too_deep || shallow.ran_out {
            return shallow;
        }
        thread::scope(|scope| {
            match thread::Builder::new().stack_size(DEEP_STACK_BYTES).spawn_scoped(scope, || walk(DEEP)) {
                Ok(deep) => deep.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload)),
                Err(_) => shallow,
            }
        })
    }
}

pub(crate) fn residence(program: &Program, graph: &Graph, procedure: Option<u32>, path: &Path) -> Residence {
    let has = |attributes| path.0.iter().any(|step| step.id.has(program, attributes));
    let is_from_caller = graph.dummy_owners.contains_key(&path.root());
    match program.settings.memory {
        _ if has(Attributes::DEVICE | Attributes::CONSTANT | Attributes::SHARED) => Residence::DeviceOnly,
        _ if has(Attributes::MANAGED | Attributes::UNIFIED) => Residence::Shared,
        Memory::Unified => Residence::Shared,
        _ if procedure.is_some_and(|index| graph.unified.contains(&index)) => Residence::Shared,
        Memory::Managed if path.is_on_heap() || is_from_caller => Residence::Shared,
        _ if graph.residents.get(&path.root()) == Some(&Resident::DeviceOnly) => Residence::DeviceOnly,
        _ => Residence::Separate,
    }
}

impl<'a> Walker<'a> {
    fn new(
        program: &'a Program,
        graph: &'a Graph,
        task: &'a Task,
        probe: Option<&'a Probe<'a>>,
        max_depth: u32,
        is_unwanted: IsUnwanted<'a>,
    ) -> Self {
        Self {
            program,
            graph,
            object: &task.object,
            ends: task.ends.as_deref(),
            origin: 0,
            is_ambiguous: false,
            residence: residence(program, graph, None, &task.object),
            probe,
            probed: Vec::new(),
            spare_probed: Vec::new(),
            findings: Findings::default(),
            reaching: Default::default(),
            is_called_back: false,
            slices: Default::default(),
            summaries: Default::default(),
            active: Default::default(),
            entered: Default::default(),
            dormant: Default::default(),
            steps: Vec::new(),
            events: Vec::new(),
            loops: Vec::new(),
            fuel: task.fuel,
            spent: 0,
            is_unwanted,
            is_overwhelmed: false,
            depth: 0,
            max_depth,
            is_too_deep: false,
        }
    }

    fn run(mut self, only: Option<u32>) -> Outcome {
        self.is_called_back = self.graph.touchers.contains_key(&self.object.root());
        for start in only.map_or_else(|| self.starts(), |start| vec![start]) {
            if !self.ran_out() {
                self.start(start);
            }
        }
        let ran_out = self.ran_out();
        let findings = match self.findings {
            _ if ran_out && self.fuel.is_trial => Findings::default(),
            findings if only.is_some() => findings.for_any_caller(),
            findings if ran_out || !findings.faults.is_empty() => findings.cut_short(),
            findings => findings,
        };
        self.spare_probed.retain(|(mark, _)| !self.probed.iter().any(|(own, _)| own == mark));
        self.probed.append(&mut self.spare_probed);
        let roots = self.reaching.keys().map(|(path, _)| path.root()).chain([self.object.root()]).collect();
        let entered = self.entered.into_iter().collect();
        Outcome { findings, probed: self.probed, ran_out, is_too_deep: self.is_too_deep, entered, roots }
    }

    /// The procedures from which the storage's whole life is seen, main programs first.
    fn starts(&mut self) -> Vec<u32> {
        let (program, graph, root) = (self.program, self.graph, self.object.root());
        // Device procedures use what is always on the device without any directive that shows it.
        let is_always_there = self.residence != Residence::Separate || graph.residents.contains_key(&root);
        let interest = if is_always_there || self.probe.is_some() { Interest::All } else { Interest::Placement };
        let mut users: Vec<u32> = self.reaching(self.object, interest).iter().collect();
        if self.is_called_back {
            let all = self.reaching(self.object, Interest::Writes);
            self.is_called_back = graph.escaping.iter().any(|procedure| all.has(*procedure));
        }
        if let Some(owner) = graph.owner(program, root) {
            return vec![owner];
        }
        users.retain(|user| graph.is_main(program, *user) || graph.has_unseen_callers(program, *user));
        users.retain(|user| self.probe.map_or_else(|| graph.reaches_device(*user), |probe| probe.callers.has(*user)));
        users.sort_unstable_by_key(|user| (!graph.is_main(program, *user), *user));
        users
    }

    fn start(&mut self, index: u32) {
        let (program, graph) = (self.program, self.graph);
        let procedure = graph.procedure(index);
        let context = Context { is_last: self.probe.is_some(), ..Context::default() };
        let mut frame = Frame::new(index, procedure, context, None);
        let root = self.object.root();
        let is_own = graph.owner(program, root) == Some(index) && !root.has(program, Attributes::DUMMY);
        let is_main = graph.is_main(program, index);
        let residence = residence(program, graph, Some(index), self.object);
        if std::mem::replace(&mut self.residence, residence) != residence {
            self.summaries = Default::default();
        }
        self.origin = index;
        let mut namesakes = graph.namesakes_of(program, root).into_iter();
        self.is_ambiguous = namesakes.any(|other| self.reaching(&Path::plain(other), Interest::Placement).has(index));
        self.entered.insert(index);
        let mut states = vec![self.newborn()];
        if !is_own && !is_main {
            states[0].core.names[0].address = Address::Unseen;
            states[0].core.names[0].live = true;
            let header = procedure.scope.span(program.scope(procedure.scope).name_range);
            self.lose_track(&frame, header, &mut states, None, true);
        } else if is_main {
            self.seed_flags(&mut states[0]);
        }
        self.is_overwhelmed = false;
        self.summaries.start_over();
        self.active.insert(index, 1);
        let mut states = self.block(&mut frame, NO_PARENT, states);
        self.active.remove(&index);
        self.events.clear();
        if is_own && !is_main && !root.has(program, Attributes::RESULT) {
            self.leave_scope(&frame, &mut states);
        } else if !is_main {
            states.iter_mut().for_each(|state| self.use_copies(state));
        }
    }

    fn newborn(&self) -> State {
        let (program, object) = (self.program, self.object);
        let mut state = State::default();
        let live = object.last().holding != Holding::Pointer;
        state.core.names.push(Name {
            path: object.clone(),
            view: View::SAME,
            address: Address::Host,
            live,
            repointed: false,
            is_detached: false,
        });
        let is_held_inline = object.0.iter().rev().skip(1).all(|step| step.holding == Holding::Inline);
        state.core.allocated = (object.last().holding == Holding::Allocatable && is_held_inline).then_some(false);
        let has_initial = |id: Id| {
            id.symbol()
                .is_none_or(|symbol| program.symbol(symbol).initial.is_some() || id.has(program, Attributes::SAVE))
        };
        state.host_defined = object.0.iter().any(|step| has_initial(step.id));
        let resident = self.graph.residents.get(&object.root()).filter(|_| !object.is_indirect_member());
        if self.residence != Residence::Separate || resident.is_some() {
            state.core.mappings.push(Mapping { structured: 1, dynamic: 0, ..Mapping::foreign() });
            if self.residence != Residence::Shared && !state.host_defined && object.0.len() == 1 {
                state.mark(Condition::Undefined, Region::WHOLE);
            }
        } else if self.graph.residents.contains_key(&object.root()) {
            state.core.holder_count = 1;
        }
        state
    }

    /// Gives the flags that guard the storage's operations their initial values.
    fn seed_flags(&mut self, state: &mut State) {
        let root = self.object.root();
        for user in self.graph.touchers.get(&root).into_iter().flatten() {
            let procedure = self.graph.procedure(*user);
            let maps = procedure
                .touches
                .of(root)
                .iter()
                .copied()
                .filter(|at| matches!(procedure.op(*at).kind, OpKind::Map(_)));
            let once = procedure.own_switches().filter(|_| maps.clone().next().is_some()).map(|(_, flag)| flag.clone());
            for path in slice::guards(procedure, maps.clone()).into_iter().chain(once) {
                let id = path.root();
                let is_flag = path.0.len() == 1 && *self.graph.assigned(id) == Assigned::Constants;
                let fact = initial_value(self.program, id).filter(|_| is_flag).map(|value| Fact::Value(path, value));
                fact.filter(|fact| !state.facts.has(fact)).into_iter().for_each(|fact| state.facts.add(fact));
            }
        }
    }
}
