//! Walks that answer a question about some places, and end once nothing more can lead there.

use super::report::{deciding, queues};
use super::{Frame, Walker};
use crate::graph::Reaching;
use crate::ops::{NO_PARENT, OpKind};
use crate::path::Path;
use crate::procedure::Mark;
use crate::results::{Newest, Presence, Residence, Situation};
use crate::state::{Clue, Condition, Relation, State, States};

/// Asks for the situation of a path at some marks of one procedure.
pub(crate) struct Probe<'a> {
    pub procedure: u32,
    /// With the procedure itself.
    pub callers: Reaching,
    /// Sorted by position.
    pub marks: &'a [Mark],
    pub path: &'a Path,
}

impl<'a> Walker<'a> {
    pub(super) fn marks(&self, frame: &Frame) -> &'a [Mark] {
        self.probe.filter(|probe| probe.procedure == frame.index).map_or(&[], |probe| probe.marks)
    }

    /// Whether nothing that runs from this position of a block on, here or in any caller, can get to a mark.
    pub(super) fn is_past_probe(&self, frame: &Frame, parent: u32, position: u32) -> bool {
        let Some(probe) = self.probe.filter(|_| frame.context.is_last) else { return false };
        let (procedure, last_mark) = (frame.procedure, self.marks(frame).last());
        if last_mark.is_some_and(|mark| mark.position >= position) {
            return false;
        }
        let leads_there = |from: u32, to: u32| {
            last_mark.is_some_and(|mark| mark.position >= from)
                || probe.callers.is_called(self.graph, frame.index, from, to)
        };
        let (mut holder, mut from) = (parent, position);
        while holder != NO_PARENT {
            let op = procedure.op(holder);
            let is_ahead = match op.kind {
                OpKind::Loop(_) => leads_there(holder, op.end),
                // Its later arms get states of their own.
                OpKind::Branch => false,
                _ => leads_there(from, op.end),
            };
            if is_ahead {
                return false;
            }
            (holder, from) = (op.parent, op.end);
        }
        !leads_there(from, u32::MAX)
    }

    fn newest(&self, state: &State) -> Newest {
        let (on_device, on_host) = (state.has(Condition::DeviceNewer), state.has(Condition::HostNewer));
        let is_unset = state.patches.iter().any(|patch| patch.condition == Condition::Undefined);
        match self.residence {
            Residence::Shared => Newest::Both,
            Residence::DeviceOnly if is_unset && state.trail.get(Clue::DeviceWrite).is_none() => Newest::Neither,
            Residence::DeviceOnly => Newest::Device,
            Residence::Separate => match (on_device, on_host) {
                _ if !state.is_present() => Newest::Host,
                (true, true) => Newest::Neither,
                (true, false) => Newest::Device,
                (false, true) => Newest::Host,
                _ if state.vague => Newest::Unknown,
                _ if is_unset && state.host_defined => Newest::Host,
                _ if is_unset => Newest::Neither,
                _ => Newest::Both,
            },
        }
    }

    pub(super) fn answer_probe(&mut self, frame: &Frame, mark: Mark, states: &States) {
        let Some(probe) = self.probe else { return };
        let states: Vec<&State> =
            states.iter().filter(|state| matches!(state.relation(probe.path), Some(Relation::Itself(_)))).collect();
        let Some(newest) = states.iter().map(|state| self.newest(state)).reduce(Newest::join) else { return };
        let newest = if newest == Newest::Depends && self.is_unexplained(&states) { Newest::Unknown } else { newest };
        let presence = self.presence(&states);
        let span_of = |clue, keep: &dyn Fn(&State) -> bool| {
            states.iter().filter(|state| keep(state)).find_map(|state| self.clue(state, clue)).map(|step| step.span)
        };

        let situation = Situation {
            presence,
            newest,
            residence: self.residence,
            caller: frame.chain.as_ref().map(|link| link.call),
            later_pass: self.later_pass(),
            condition: deciding(&states).filter(|_| presence == Presence::Depends || newest == Newest::Depends),
            mapped: span_of(Clue::Mapped, &State::is_present),
            written: span_of(Clue::DeviceWrite, &|state| state.has(Condition::DeviceNewer))
                .or_else(|| span_of(Clue::HostWrite, &|state| state.has(Condition::HostNewer))),
            lost: span_of(Clue::Lost, &|_| presence == Presence::Unknown || newest == Newest::Unknown),
            queues: queues(&states),
            is_partial: false,
        };
        self.probed.push((mark, situation));
    }
}
