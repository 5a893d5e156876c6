//! Branches: which states take each arm, and on what assumption.

use fortwarp_source::Span;

use super::traffic::{self, Event};
use super::{Context, Frame, Walker};
use crate::facts::{Assumption, Atom, Fact, Reach, Written};
use crate::graph::{Assigned, first_in};
use crate::ops::OpKind;
use crate::state::{self, Clue, Relation, State, States};
use crate::symbolic::{Function, Sym};

/// A walk takes at most this many steps in an arm that a constant switches off.
const DORMANT_FUEL: u32 = 400;

pub(super) fn has_mod(value: &Sym) -> bool {
    value.any(&mut |inner| matches!(inner, Sym::Apply(Function::Mod, _)))
}

/// Whether a test compares reals, or does something else that depends on the data.
fn is_on_data(test: &Sym) -> bool {
    test.any(&mut |inner| matches!(inner, Sym::Opaque(_) | Sym::Real(_) | Sym::Apply(Function::Named, _)))
}

/// Whether tests of a loop's counter are all that tells these states apart.
fn differ_by_pass(states: &States) -> bool {
    let is_shared = |fact: &Fact| states.iter().all(|other| other.facts.has(fact));
    let is_harmless = |fact: &Fact| fact.assumption().is_none_or(|own| (own.periodic && !own.late) || is_shared(fact));
    states.iter().all(|state| {
        matches!(state.facts.reach, Reach::Sure | Reach::OnSomePass(_)) && state.facts.list.iter().all(is_harmless)
    })
}

impl<'a> Walker<'a> {
    pub(super) fn branch(&mut self, frame: &mut Frame<'a>, position: u32, mut remaining: States) -> States {
        let procedure = frame.procedure;
        let (mut after, mut varies) = (States::new(), false);
        let was_absent = !remaining.iter().any(State::is_present);
        self.look_into_dormant_arms(frame, position, &remaining);
        let (mut tests, mut arm_events) = (Vec::new(), vec![self.events.len()]);
        for arm in procedure.children(position) {
            let op = procedure.op(arm);
            let OpKind::Arm { condition, ending } = &op.kind else { continue };
            let mut entering = match condition {
                Some(condition) => self.split(frame, condition, op.span, &mut remaining, &mut varies),
                None => std::mem::take(&mut remaining),
            };
            tests.push(op.span);
            let has_landing = frame.jumps.iter().any(|(target, _)| (arm..op.end).contains(target));
            if entering.is_empty() && !has_landing {
                continue;
            }
            if condition.as_ref().is_some_and(|condition| self.leaves_early(frame, arm, condition, &entering)) {
                self.take_as_run(&mut entering, &[op.span]);
            }
            let (first_event, jumps) = (self.events.len(), frame.jumps.len());
            self.depth += 1;
            let mut leaving = self.block(frame, arm, entering);
            self.depth -= 1;
            if Event::only_write(&self.events[first_event..]) {
                self.take_as_run(&mut leaving, &tests);
            }
            if varies {
                self.events[first_event..].iter_mut().for_each(|event| event.every_pass = false);
            }
            arm_events.push(self.events.len());
            let is_periodic =
                |state: &State| state.facts.assumptions().any(|own| own.periodic && own.written.span == op.span);
            let end = frame.nest.map_or(u32::MAX, |nest| procedure.op(nest).end);
            let skipping = frame
                .jumps
                .iter()
                .skip(jumps)
                .filter(|(target, states)| *target < end && states.iter().any(is_periodic));
            frame.skipped_until = skipping.map(|(target, _)| *target).fold(frame.skipped_until, u32::max);
            if !self.graph.stops(*ending) {
                after.append(&mut leaving);
            }
            // A long `select` must not pile up its states.
            if after.len() > 32 {
                state::merge(&mut after);
            }
        }
        if !varies {
            traffic::mark_host_alternatives(&mut self.events, &arm_events);
        }
        after.append(&mut remaining);
        state::merge(&mut after);
        if was_absent && after.iter().any(State::is_present) {
            self.note_bypassed(frame, procedure.op(position).span, &mut after);
        }
        after
    }

    /// Whether the storage is a variable of the procedure itself, saved or not.
    fn is_local_to(&self, frame: &Frame) -> bool {
        let root = self.object.root();
        root.symbol().is_some_and(|symbol| self.program.unit_of(symbol.scope) == frame.procedure.scope)
            && !self.graph.dummy_owners.contains_key(&root)
    }

    /// Whether an arm ends a loop that has converged, or returns while a local is mapped.
    fn leaves_early(&self, frame: &Frame, arm: u32, condition: &Sym, states: &States) -> bool {
        let procedure = frame.procedure;
        let last = procedure.op(procedure.op(arm).end - 1);
        let (OpKind::Jump(target), true) = (&last.kind, last.parent == arm) else { return false };
        let converges = frame.nest.is_some_and(|nest| procedure.op(nest).end == *target)
            && self.loops.last().is_some_and(|running| running.is_later)
            && is_on_data(condition);
        let abandons = self.is_local_to(frame)
            && !self.object.root().is_static(self.program)
            && *target as usize + 1 == procedure.ops.len()
            && states.iter().all(State::is_present);
        converges || abandons
    }

    /// Notes that these tests lead to code that does something, and so is taken to run at some time. That does not
    /// hold for the program's own bookkeeping, which may well rule it out on this path.
    fn take_as_run(&self, states: &mut States, tests: &[Span]) {
        for own in states.iter_mut().flat_map(|state| state.facts.assumptions_mut()) {
            own.acted |= tests.iter().rev().any(|test| *test == own.written.span)
                && !own.atom.ids().iter().any(|id| *self.graph.assigned(*id) == Assigned::Constants)
                && !has_inquiry(&own.atom);
        }
    }

    /// An arm that a fixed variable or argument switches off is one edit away from running. It gives no faults, but
    /// its kernels get to know where their data would be.
    fn look_into_dormant_arms(&mut self, frame: &mut Frame<'a>, position: u32, states: &States) {
        let (procedure, graph) = (frame.procedure, self.graph);
        if self.fuel.detailed == 0 || frame.context.launch.is_some() {
            return;
        }
        let (unbound, mut is_past) = (Frame::new(frame.index, procedure, Context::default(), None), false);
        for arm in procedure.children(position) {
            let (OpKind::Arm { condition, .. }, end) = (&procedure.op(arm).kind, procedure.op(arm).end) else {
                continue;
            };
            let fixed = condition.as_ref().and_then(|condition| {
                self.resolved(if procedure.notes.uses_device { frame } else { &unbound }, condition)
            });
            let is_dormant = is_past || fixed == Some(Sym::Bool(false));
            is_past |= fixed == Some(Sym::Bool(true));
            let matters =
                || procedure.notes.uses_device || first_in(&graph.calls_to_device, frame.index, arm, end).is_some();
            if !is_dormant || !(self.probe.is_some() || matters()) || !self.dormant.insert((frame.index, arm)) {
                continue;
            }
            let kept = (std::mem::take(&mut self.findings), std::mem::take(&mut self.summaries));
            let (jumps, events, probed) = (std::mem::take(&mut frame.jumps), self.events.len(), self.probed.len());
            let (fuel, was_overwhelmed) = (self.fuel, self.is_overwhelmed);
            self.fuel.steps = fuel.steps.min(self.spent + DORMANT_FUEL);
            self.depth += 1;
            self.block(frame, arm, states.clone());
            self.depth -= 1;
            (self.fuel, self.is_overwhelmed) = (fuel, was_overwhelmed);
            let found = std::mem::replace(&mut self.findings, kept.0);
            self.findings.spare_observations.extend(found.observations.into_iter().chain(found.spare_observations));
            self.findings.needed.extend(found.needed);
            self.spare_probed.extend(self.probed.drain(probed..));
            (self.summaries, frame.jumps) = (kept.1, jumps);
            self.events.truncate(events);
        }
    }

    /// Takes out the states in which a condition holds. `varies` is set if it may change from pass to pass.
    fn split(&mut self, frame: &Frame, written: &Sym, span: Span, states: &mut States, varies: &mut bool) -> States {
        let condition = match self.resolve(frame, written) {
            Sym::Bool(true) => return std::mem::take(states),
            Sym::Bool(false) => return States::new(),
            condition => condition,
        };
        if condition.is_opaque() {
            let is_this = |inner: &Sym| matches!(inner, Sym::Opaque(_)) && condition.any(&mut |own| own == inner);
            state::forget_facts(states, &mut |fact| {
                fact.assumption().is_some_and(|own| own.atom.any(&mut |inner| is_this(inner)))
            });
        }
        let several = states.len() > 1;
        let tests_presence =
            condition.asks_if_on_device() || condition.any_id(&mut |id| *self.graph.assigned(id) == Assigned::Presence);
        let by_pass = several && differ_by_pass(states);
        let (general, general_truth) = positive(condition);
        let (general, asks) = (Atom::new(general), has_inquiry(written));
        let mut holding = States::new();
        for mut state in std::mem::take(states) {
            let answered = asks.then(|| positive(self.answer_inquiries(frame, written, &state)));
            let (asked, truth) =
                answered.map_or((general.clone(), general_truth), |(own, truth)| (Atom::new(own), truth));
            let is_counter = |id| state.facts.list.iter().any(|fact| fact.pass_of(id).is_some());
            let counts = |test: &Atom| has_mod(test) || test.ids().iter().any(|id| is_counter(*id));
            let was_on_counter = counts(&asked);
            let (atom, truth) = match state.facts.simplify(&asked).map(positive) {
                Some((simpler, sign)) => (Atom::new(simpler), truth == sign),
                None => (asked, truth),
            };
            let on_counter = was_on_counter || counts(&atom);
            let allows = |truth| state.facts.allows_on_some_pass(&atom, truth);
            let possible = if on_counter { [allows(true), allows(false)] } else { [None; 2] };
            let outcome = match (&*atom, possible) {
                (Sym::Bool(outcome), _) => Some(*outcome),
                (_, [Some(false), _]) => Some(false),
                (_, [_, Some(false)]) => Some(true),
                _ => None,
            };
            if let Some(outcome) = outcome {
                *varies |= on_counter && several;
                if tests_presence && state.is_only_guessed_present() {
                    state.trail.set(Clue::Guarded, self.here(frame, span));
                }
                if outcome == truth { &mut holding } else { &mut *states }.push(state);
                continue;
            }
            let is_flag =
                !is_on_data(&atom) && !atom.any(&mut |inner| matches!(inner, Sym::Apply(Function::Positive, _)));
            *varies = *varies || on_counter || !is_flag || self.changes_in_loop(frame, written);
            // What is left of the test may not depend on the counter, and a first pass need not be the one it waits for.
            let is_later = |id: &_| state.facts.list.iter().any(|fact| fact.pass_of(*id) == Some(false));
            let periodic = (has_mod(&atom) || atom.ids().iter().any(is_later))
                && !matches!(*atom, Sym::Apply(Function::And, _))
                && !atom.is_opaque();
            // A test cannot go with the pass if it never changes, or if some pass is known to allow both.
            let is_independent =
                by_pass && (self.is_steady(&atom) || (state.facts.reach == Reach::Sure && possible == [Some(true); 2]));
            let assume = |taken: bool| {
                let (written, late) = (Written { span, truth: taken }, several && !is_independent);
                let truth = truth == taken;
                Fact::Assumed(Assumption { atom: atom.clone(), truth, late, periodic, acted: false, written })
            };
            let mut other = state.clone();
            state.facts.add(assume(true));
            other.facts.add(assume(false));
            // Data is mapped together, so a test of one array stands for the others that come from outside.
            if tests_presence && !state.is_present() && !self.is_local_to(frame) {
                let finds_it = if truth { &mut state } else { &mut other };
                finds_it.trail.set(Clue::Bypassed, self.here(frame, span));
            }
            holding.push(state);
            states.push(other);
        }
        holding
    }

    /// Answers `allocated`, `associated` and `acc_is_present` about the storage itself.
    pub(super) fn answer_inquiries(&self, frame: &Frame, condition: &Sym, state: &State) -> Sym {
        let answered = condition.rewritten(&mut |inner| {
            let Sym::Apply(function @ (Function::Allocated | Function::OnDevice), operands) = inner else {
                return None;
            };
            let Sym::Var(path) = &operands[0] else { return None };
            match (function, state.relation(path)) {
                (_, Some(Relation::Itself(own))) if operands.len() == 2 => {
                    let Sym::Var(target) = &operands[1] else { return None };
                    let is_same =
                        matches!(state.relation(target), Some(Relation::Itself(other)) if other.view == own.view);
                    is_same.then_some(Sym::Bool(true))
                }
                (Function::OnDevice, Some(Relation::Itself(_))) => Some(Sym::Bool(state.is_present())),
                (Function::Allocated, Some(Relation::Itself(_))) => state.core.allocated.map(Sym::Bool),
                _ => None,
            }
        });
        self.resolve(frame, &answered)
    }
}

fn has_inquiry(test: &Sym) -> bool {
    test.any(&mut |inner| matches!(inner, Sym::Apply(Function::Allocated | Function::OnDevice, _)))
}

/// A condition that is no negation, and whether it has the truth of the given one.
fn positive(condition: Sym) -> (Sym, bool) {
    match condition {
        Sym::Apply(Function::Not, inner) => (inner[0].clone(), false),
        other => (other, true),
    }
}
