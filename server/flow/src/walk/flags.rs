//! Flags that pass through calls, such as whether to run on the device.

use super::{Frame, Walker};
use crate::facts::Fact;
use crate::graph::is_logical;
use crate::ops::{Argument, Call, OpKind};
use crate::path::{Id, Path};
use crate::procedure::Procedure;
use crate::state::States;
use crate::symbolic::Sym;

/// A procedure with more operations than this does more than set a flag.
const MAX_OPS: usize = 64;

pub(super) fn is_helper(procedure: &Procedure) -> bool {
    let works_alone = procedure.calls.is_empty() && !procedure.notes.calls_unseen;
    procedure.ops.len() <= MAX_OPS && works_alone && !procedure.notes.uses_device
}

/// The truth of a flag that was given the same one on every path here; any other value as it is. A callee is told
/// constants even when it is walked too often to be told variables.
pub(super) fn settled(value: Sym, states: &States) -> Sym {
    let Sym::Var(flag) = &value else { return value };
    let mut truths = states.iter().map(|state| {
        state.facts.list.iter().rev().find_map(|fact| match fact {
            Fact::Value(path, Sym::Bool(truth)) if path == flag => Some(*truth),
            _ => None,
        })
    });
    let common = truths.next().flatten().filter(|first| truths.all(|other| other == Some(*first)));
    common.map_or(value, Sym::Bool)
}

impl<'a> Walker<'a> {
    /// The positions where a procedure passes a flag to a helper that sets it.
    pub(super) fn calls_setting(&mut self, frame: &Frame, flag: Id) -> Vec<u32> {
        let graph = self.graph;
        let mut positions = graph.passed_sets[frame.index as usize].of(flag).to_vec();
        positions.retain(|at| {
            let callee = frame.procedure.call(*at).and_then(|call| graph.index.get(&call.target));
            let Some(&callee) = callee.filter(|_| is_logical(self.program, flag)) else { return false };
            // An edit may make a helper of it.
            self.entered.insert(callee);
            is_helper(graph.procedure(callee))
        });
        positions
    }

    pub(super) fn flag_arguments<'c>(&self, call: &'c Call) -> impl Iterator<Item = &'c Argument> {
        let is_set = |dummy: Id| self.graph.assigned_dummies.contains(&dummy) && is_logical(self.program, dummy);
        call.arguments.iter().filter(move |argument| is_set(argument.dummy))
    }

    /// The caller's flags that a call to a helper surely leaves true or false.
    pub(super) fn flags_set_by(&self, frame: &Frame, call: &Call, callee: u32, states: &States) -> Vec<(Path, Sym)> {
        let procedure = self.graph.procedure(callee);
        let known = self.flag_arguments(call).filter_map(|argument| {
            let path = argument.path().filter(|path| path.0.len() == 1)?;
            let declared = self.program.declared(path.root().symbol()?);
            let inner = Frame::new(callee, procedure, self.context(frame, call, callee, states, true), None);
            let value = self.last_value(&inner, argument.dummy).filter(|_| !declared.is_array())?;
            Some((path.clone(), Sym::Bool(value)))
        });
        known.collect()
    }

    /// Runs a helper along the one path that its arguments allow.
    fn last_value(&self, frame: &Frame, flag: Id) -> Option<bool> {
        let procedure = frame.procedure;
        let truth = |value: &Sym| if let Sym::Bool(truth) = self.resolve(frame, value) { Some(truth) } else { None };
        let (mut position, mut value) = (0, None);
        while let Some(op) = procedure.ops.get(position as usize) {
            let matters = op.next_jump == position || self.graph.assigns(frame.index, flag, position, op.end);
            position = match &op.kind {
                // The arm before it was taken.
                OpKind::Arm { .. } => procedure.op(op.parent).end,
                _ if !matters => op.end,
                OpKind::Set(_, assignment) => {
                    value = assignment.as_ref().and_then(|assignment| truth(&assignment.1));
                    op.end
                }
                OpKind::Jump(target) => *target,
                OpKind::Branch => {
                    let mut outcomes = procedure.children(position).map(|arm| match &procedure.op(arm).kind {
                        OpKind::Arm { condition: Some(condition), .. } => (arm, truth(condition)),
                        _ => (arm, Some(true)),
                    });
                    match outcomes.find(|(_, outcome)| *outcome != Some(false)) {
                        Some((arm, outcome)) => outcome.map(|_| arm + 1)?,
                        None => op.end,
                    }
                }
                _ => return None,
            };
        }
        value
    }
}
