//! The positions of a procedure that matter to the storage.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::{Frame, Walker};
use crate::graph::{Reaching, first_in, is_logical};
use crate::ops::OpKind;
use crate::path::{Id, Path};
use crate::procedure::{Interest, Procedure, first_of};
use crate::state::{State, States};
use crate::symbolic::Sym;

impl Walker<'_> {
    /// Reads cannot go wrong while the copies agree, nor can writes while there is only one.
    pub(super) fn interest(&self, frame: &Frame, states: &States) -> Interest {
        if !self.is_coarse() || frame.context.launch.is_some() {
            return Interest::All;
        }
        let needed = |state: &State| match () {
            _ if !state.patches.is_empty() || !state.pending.is_empty() => Interest::All,
            _ if state.is_present() => Interest::Writes,
            _ => Interest::Placement,
        };
        states.iter().map(needed).max().unwrap_or(Interest::All)
    }

    pub(super) fn reaching(&mut self, path: &Path, interest: Interest) -> Rc<Reaching> {
        let (graph, root) = (self.graph, path.root());
        let probed = self.probe.filter(|probe| probe.path.root() == root).map(|probe| probe.procedure);
        let probed = probed.filter(|probed| graph.owner(self.program, root) != Some(*probed));
        let find = || Rc::new(graph.reaching(graph.touchers_of(path, interest).chain(probed)));
        self.reaching.entry((path.clone(), interest)).or_insert_with(find).clone()
    }

    /// The positions that matter to a variable, with the assignments that decide whether they run.
    pub(super) fn slice(&mut self, frame: &Frame, path: &Path, interest: Interest) -> Rc<[u32]> {
        let key = (frame.index, path.clone(), interest);
        if let Some(known) = self.slices.get(&key) {
            return known.clone();
        }
        let (graph, procedure) = (self.graph, frame.procedure);
        let mut positions = self.reaching(path, interest).calls(graph, frame.index);
        positions.extend(graph.positions_naming(frame.index, path, interest));
        positions.sort_unstable();
        let switches = graph.switches_for_callees(frame.index, &positions);
        let mut flags: Vec<Id> =
            guards(procedure, positions.iter().copied()).iter().map(|flag| flag.last().id).collect();
        let mut seen = FxHashSet::default();
        while let Some(id) = flags.pop() {
            for at in procedure.sets.of(id).iter().filter(|_| graph.value_of(id).is_none() && !seen.contains(&id)) {
                if let OpKind::Set(_, Some(value)) = &procedure.op(*at).kind
                    && (value.1.is_constant() || value.1.is_test())
                {
                    positions.push(*at);
                    value.1.for_each_id(&mut |operand| flags.push(operand));
                }
            }
            if seen.insert(id) {
                positions.extend(self.calls_setting(frame, id));
                // After `if (.not. gpu) stop`, a later `if (gpu)` is sure to hold.
                let stops =
                    |at: &&u32| matches!(procedure.op(**at).kind, OpKind::Arm { ending, .. } if graph.stops(ending));
                positions
                    .extend(procedure.stopping.of(id).iter().filter(|_| is_logical(self.program, id)).filter(stops));
            }
        }
        if procedure.notes.uses_device && !positions.is_empty() {
            positions.extend(procedure.own_switches().map(|(at, _)| at));
        }
        positions.extend(switches);
        positions.sort_unstable();
        positions.dedup();
        self.slices.entry(key).or_insert(positions.into()).clone()
    }

    /// The first position in a range that matters to these states.
    pub(super) fn next_relevant(&mut self, frame: &Frame, states: &States, from: u32, to: u32) -> Option<u32> {
        let (interest, mut next, mut previous) = (self.interest(frame, states), to, None);
        for path in states.iter().flat_map(|state| &state.core.names).map(|name| &name.path) {
            if previous.replace(path) != Some(path) {
                next = first_of(&self.slice(frame, path, interest), from, next).unwrap_or(next);
            }
        }
        if states.iter().any(|state| !state.pending.is_empty()) {
            next = first_in(&self.graph.waiting, frame.index, from, next).unwrap_or(next);
        }
        let holders = self.marks(frame).iter().map(|mark| mark.parent).filter(|parent| *parent >= from);
        next = holders.fold(next, u32::min);
        (next < to).then_some(next)
    }
}

/// The variables that decide whether these operations run, or that they pass on.
pub(super) fn guards(procedure: &Procedure, positions: impl Iterator<Item = u32>) -> Vec<Path> {
    let (mut seen, mut flags) = (FxHashSet::default(), Vec::new());
    let mut note = |value: &Sym| {
        value.any(&mut |inner| {
            flags.extend(if let Sym::Var(path) = inner { Some(path.clone()) } else { None });
            false
        });
    };
    for position in positions {
        if let OpKind::Call(call) = &procedure.op(position).kind {
            call.arguments.iter().filter_map(|argument| argument.value.as_deref()).for_each(&mut note);
        }
        for outer in procedure.ancestors(position).take_while(|outer| seen.insert(*outer)) {
            for arm in matches!(procedure.op(outer).kind, OpKind::Branch)
                .then(|| procedure.children(outer))
                .into_iter()
                .flatten()
            {
                if let OpKind::Arm { condition: Some(condition), .. } = &procedure.op(arm).kind {
                    note(condition);
                }
            }
        }
    }
    flags.sort_unstable();
    flags.dedup();
    flags
}
