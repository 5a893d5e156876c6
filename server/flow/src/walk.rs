//! Follows one piece of storage through the program, visiting only the operations that concern it.

mod access;
mod act;
mod branch;
mod call;
mod flags;
mod holder;
mod judge;
mod mapping;
mod naming;
mod passes;
mod probe;
mod queued;
mod report;
mod slice;
mod start;
mod traffic;
mod values;

use std::rc::Rc;

use fortwarp_sema::Program;
use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use probe::Probe;
pub(crate) use report::Findings;
pub(crate) use start::{Fuel, Outcome, Task, residence};

use crate::budget::IsUnwanted;
use crate::facts::Reach;
use crate::graph::{Graph, Reaching, first_in};
use crate::ops::{NO_PARENT, OpKind, Queue};
use crate::path::{Id, Path};
use crate::procedure::{Interest, Mark, Procedure};
use crate::region::Sweep;
use crate::results::{Residence, Situation};
use crate::state::{self, Clue, States};
use crate::symbolic::Sym;

struct Walker<'a> {
    program: &'a Program,
    graph: &'a Graph,
    object: &'a Path,
    ends: Option<&'a [Option<Sym>]>,
    /// The procedure from which it is being followed.
    origin: u32,
    /// That procedure leads to device work on the same variable of another module of the same name.
    is_ambiguous: bool,
    residence: Residence,
    probe: Option<&'a Probe<'a>>,
    probed: Vec<(Mark, Situation)>,
    /// Answers from branches that are switched off.
    spare_probed: Vec<(Mark, Situation)>,
    findings: Findings,
    /// For each variable that names the storage, the procedures that lead to it.
    reaching: FxHashMap<(Path, Interest), Rc<Reaching>>,
    /// Whether a procedure that is called from out of sight names the storage.
    is_called_back: bool,
    slices: FxHashMap<(u32, Path, Interest), Rc<[u32]>>,
    summaries: call::Summaries,
    /// How many times each procedure is on the stack of calls.
    active: FxHashMap<u32, u32>,
    entered: FxHashSet<u32>,
    /// The arms that are switched off and have been looked into.
    dormant: FxHashSet<(u32, u32)>,
    steps: Vec<report::Step>,
    events: Vec<traffic::Event>,
    loops: Vec<passes::Running>,
    fuel: Fuel,
    spent: u32,
    is_unwanted: IsUnwanted<'a>,
    /// The storage has too many sets of names to follow.
    is_overwhelmed: bool,
    depth: u32,
    /// The calls and constructs that the stack has room for, and whether the walk met more.
    max_depth: u32,
    is_too_deep: bool,
}

struct Frame<'a> {
    index: u32,
    procedure: &'a Procedure,
    context: Context,
    chain: Option<Rc<Link>>,
    /// States on their way to a later position.
    jumps: Vec<(u32, States)>,
    /// Some passes of a loop jump over all that comes before this position.
    skipped_until: u32,
    /// The innermost loop around this point.
    nest: Option<u32>,
    /// Host loops around this point that are taken as one step.
    sweeps: Vec<Sweep>,
    /// In a device procedure, the call in the kernel that led to it.
    anchor: Option<(Span, u32)>,
}

/// All that a procedure's effect depends on, besides the states.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Context {
    bindings: Vec<Binding>,
    launch: Option<Launched>,
    /// The call lies behind a test that may go with whatever tells the states apart.
    is_selected: bool,
    /// The walk is for a probe, and nothing that runs after this procedure leads to it.
    is_last: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Launched {
    directive: Span,
    queue: Option<Queue>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Binding {
    dummy: Id,
    value: Option<Sym>,
    is_present: Sym,
}

struct Link {
    call: Span,
    /// The argument that passes the storage.
    argument: Option<Span>,
    caller: u32,
    outer: Option<Rc<Link>>,
}

impl Drop for Link {
    /// A long chain must not be dropped by recursion.
    fn drop(&mut self) {
        while let Some(mut outer) = self.outer.take().and_then(Rc::into_inner) {
            self.outer = outer.outer.take();
        }
    }
}

impl<'a> Walker<'a> {
    fn ran_out(&self) -> bool {
        self.spent >= self.fuel.steps
    }

    /// Whether it now passes over what the host does, where the states make that safe.
    fn is_coarse(&self) -> bool {
        self.spent >= self.fuel.detailed
    }

    fn spend(&mut self, steps: u32) {
        let looks = self.spent % 256 + steps >= 256;
        self.spent = if looks && (self.is_unwanted)() { u32::MAX / 2 } else { self.spent + steps };
    }

    /// Runs the operations that one holds, or those of the whole procedure.
    fn block(&mut self, frame: &mut Frame<'a>, parent: u32, mut states: States) -> States {
        let procedure = frame.procedure;
        let (mut position, end) = match parent {
            NO_PARENT => (0, procedure.ops.len() as u32),
            _ => (parent + 1, procedure.op(parent).end),
        };
        let mut marks = self.marks(frame).iter().filter(|mark| mark.parent == parent).peekable();
        loop {
            if self.ran_out() {
                return States::new();
            }
            let arriving: Vec<_> =
                frame.jumps.extract_if(.., |(target, _)| *target == position && position < end).collect();
            if !arriving.is_empty() {
                states.splice(0..0, arriving.into_iter().flat_map(|(_, arriving)| arriving));
                state::merge(&mut states);
            }
            while let Some(mark) = marks.next_if(|mark| mark.position <= position) {
                self.answer_probe(frame, *mark, &states);
            }
            if position >= end {
                return states;
            }
            if self.is_past_probe(frame, parent, position) {
                return States::new();
            }
            let own_child = |at: u32| {
                std::iter::once(at).chain(procedure.ancestors(at)).find(|at| procedure.op(*at).parent == parent)
            };
            let targets =
                frame.jumps.iter().map(|(target, _)| *target).filter(|target| (position..end).contains(target));
            let landing = targets.filter_map(own_child).chain(marks.peek().map(|mark| mark.position)).min();
            let relevant = (!states.is_empty()).then(|| {
                let jump = procedure.op(position).next_jump.min(end);
                self.next_relevant(frame, &states, position, jump).and_then(own_child).unwrap_or(jump)
            });
            let next = landing.into_iter().chain(relevant).min().unwrap_or(end);
            if next > position {
                self.skip(frame, &mut states, position, next);
                position = next;
            } else {
                let (first_event, is_skipped) = (self.events.len(), position < frame.skipped_until);
                states = self.step(frame, position, states);
                self.events
                    .iter_mut()
                    .skip(first_event)
                    .filter(|_| is_skipped)
                    .for_each(|event| event.every_pass = false);
                position = procedure.op(position).end;
            }
        }
    }

    fn skip(&mut self, frame: &Frame, states: &mut States, from: u32, to: u32) {
        if states.is_empty() {
            return;
        }
        let graph = self.graph;
        let calling_back = first_in(&graph.calling_back, frame.index, from, to).filter(|_| self.is_called_back);
        if let Some(unseen) = calling_back.or_else(|| first_in(&graph.unseen, frame.index, from, to)) {
            self.unseen(frame, frame.procedure.op(unseen).span, calling_back.is_some(), states);
        }
        if self.interest(frame, states) != Interest::All {
            for state in states.iter_mut() {
                self.use_copies(state);
                state.host_defined = true;
            }
        }
        let mut changed = Vec::new();
        for state in states.iter() {
            state.for_each_id(&mut |id| changed.extend((!changed.contains(&id)).then_some(id)));
        }
        changed.retain(|id| graph.assigns(frame.index, *id, from, to));
        if !changed.is_empty() {
            state::outdate(states, &mut |id| changed.contains(&id));
        }
    }

    fn step(&mut self, frame: &mut Frame<'a>, position: u32, mut states: States) -> States {
        let op = frame.procedure.op(position);
        self.spend(states.len() as u32);
        let best = states.iter().map(|state| state.facts.reach).reduce(Reach::best);
        match &op.kind {
            OpKind::Access(access) => self.access(frame, op.span, access, &mut states),
            // Data directives in a device procedure do nothing.
            OpKind::Map(_) if frame.anchor.is_some() => {}
            OpKind::Map(map) => self.map(frame, op.span, map, &mut states),
            OpKind::Order(order) => self.order(frame, &order.after, &order.then, &mut states),
            OpKind::Set(id, value) => self.set(frame, *id, value.as_deref(), &mut states),
            OpKind::Allocate(path) => self.allocate(frame, op.span, path, &mut states),
            OpKind::Free(path) => self.free(frame, op.span, path, &mut states),
            OpKind::Point(point) => self.point(frame, op.span, point, &mut states),
            OpKind::Forget { path, may_map } => self.lose_track(frame, op.span, &mut states, Some(path), *may_map),
            OpKind::Lend(path) => self.lend(frame, op.span, path, &mut states),
            OpKind::Unseen { calls_back } => self.unseen(frame, op.span, *calls_back, &mut states),
            OpKind::Jump(target) => frame.jumps.push((*target, std::mem::take(&mut states))),
            OpKind::Call(call) => states = self.call(frame, position, call, states),
            OpKind::Branch => states = self.branch(frame, position, states),
            OpKind::Loop(nest) => states = self.repeat(frame, position, nest, states),
            OpKind::Launch(launch) => {
                let launched = Launched { directive: op.span, queue: self.queue(frame, &launch.queue) };
                let outer = frame.context.launch.replace(launched);
                states = self.block(frame, position, states);
                frame.context.launch = outer;
            }
            OpKind::Task => {
                self.lose_track(frame, op.span, &mut states, None, true);
                states = self.block(frame, position, states);
                self.lose_track(frame, op.span, &mut states, None, true);
            }
            OpKind::Arm { .. } | OpKind::Nothing => {}
        }
        state::merge(&mut states);
        self.is_overwhelmed |= states.len() > state::MAX_STATES;
        if let ([only], Some(best)) = (&mut states[..], best) {
            only.facts.reach = only.facts.reach.best(best);
            only.trail.set(Clue::Lost, only.trail.get(Clue::Lost).filter(|_| only.vague));
        }
        states
    }
}

impl<'a> Frame<'a> {
    fn new(index: u32, procedure: &'a Procedure, context: Context, chain: Option<Rc<Link>>) -> Self {
        Self {
            index,
            procedure,
            context,
            chain,
            jumps: Vec::new(),
            skipped_until: 0,
            nest: None,
            sweeps: Vec::new(),
            anchor: None,
        }
    }
}
