//! Decides whether a fault is certain, in a context that a message can name.

use fortwarp_source::Span;

use super::report::{Flaw, links};
use super::{Frame, Walker};
use crate::facts::{Assumption, Fact, Reach, Written};
use crate::graph::Assigned;
use crate::path::Path;
use crate::results::{Circumstance, FaultKind};
use crate::state::{Clue, MANY, State, States};
use crate::symbolic::{Function, Sym};

impl Walker<'_> {
    /// Reports a fault if it is certain. `test` gives `None` for a state that is not concerned.
    pub(super) fn judge(
        &mut self,
        frame: &Frame,
        span: Span,
        path: &Path,
        directive: Option<Span>,
        states: &States,
        test: impl Fn(&Self, &State) -> Option<Option<Flaw>>,
    ) -> Option<FaultKind> {
        let mut verdicts: Vec<(&State, Option<Flaw>)> = states
            .iter()
            .filter(|state| !state.core.has_aborted)
            .filter_map(|state| Some((state, test(self, state)?)))
            .collect();
        // A section that falls short is wrong even if some caller out of sight happens to have mapped more.
        if verdicts.iter().any(|(_, flaw)| flaw.as_ref().is_some_and(|flaw| flaw.kind == FaultKind::PartiallyPresent)) {
            verdicts.retain(|(state, _)| {
                state.core.mappings.first().is_none_or(|own| !own.is_foreign || own.dynamic < MANY)
            });
        }
        let found = if verdicts.iter().all(|(_, flaw)| flaw.is_some()) {
            // Later tests may have turned away just the states that were mapped, which leaves no proof.
            let is_guess = |state: &State, flaw: &Flaw| {
                let is_absent = matches!(flaw.kind, FaultKind::NotPresent | FaultKind::Temporary);
                (is_absent && state.trail.get(Clue::Bypassed).is_some())
                    || (state.trail.get(Clue::Guarded).is_some() && state.is_only_guessed_present())
            };
            let is_real = |(state, flaw): &(&State, Option<Flaw>)| {
                state.core.allocated != Some(false) && !flaw.as_ref().is_some_and(|flaw| is_guess(state, flaw))
            };
            verdicts.iter().position(is_real).map(|index| (index, self.later_pass().map(Circumstance::LaterPass)))
        } else {
            let all: Vec<&State> = verdicts.iter().map(|(state, _)| *state).collect();
            let mut faulty =
                verdicts.iter().enumerate().filter(|(_, (_, flaw))| flaw.is_some() && !frame.context.is_selected);
            faulty.find_map(|(index, (state, _))| Some((index, Some(self.circumstance(state, &all)?))))
        };
        let Some((index, circumstance)) = found else {
            if verdicts.iter().any(|(state, _)| state.is_present()) && self.probe.is_none() {
                self.findings.passed.extend(links(&frame.chain).take(1).map(|link| (span, link.call)));
            }
            return None;
        };
        let (state, flaw) = verdicts.swap_remove(index);
        let kind = flaw.as_ref()?.kind;
        self.record(frame, span, path, directive, state, flaw?, circumstance);
        Some(kind)
    }

    /// What a message can name as the cause of a state that only some paths reach.
    fn circumstance(&self, state: &State, all: &[&State]) -> Option<Circumstance> {
        if state.facts.assumptions().any(|own| own.late) {
            return None;
        }
        let is_telling = |fact: &&Fact| !all.iter().all(|other| other.facts.has(fact));
        let telling: Vec<&Assumption> =
            state.facts.list.iter().filter(is_telling).filter_map(Fact::assumption).collect();
        let on_some_pass = |written: Written| Circumstance::SomePass { condition: written.span, truth: written.truth };
        let when = |written: Written| Circumstance::Flag { condition: written.span, truth: written.truth };
        let are_all_taken = telling.iter().all(|own| own.periodic || own.acted);
        // A branch that sets its own flag has lost the assumption that the other states still show.
        let is_bookkeeping = |own: &Assumption| {
            own.atom.ids().iter().any(|id| *self.graph.assigned(*id) == Assigned::Constants)
                && !state.facts.assumptions().any(|kept| kept.atom == own.atom)
        };
        match (&telling[..], state.facts.reach) {
            (_, Reach::Doubtful) => None,
            _ if all.iter().flat_map(|other| other.facts.assumptions()).any(is_bookkeeping) => None,
            ([], Reach::OnSomePass(written)) => Some(on_some_pass(written)),
            ([], Reach::When(written)) => Some(when(written)),
            ([.., last], _) if are_all_taken && last.periodic => Some(on_some_pass(last.written)),
            ([.., last], _) if are_all_taken => Some(when(last.written)),
            ([only], Reach::Sure) if self.is_option(only) => Some(when(only.written)),
            _ => None,
        }
    }

    /// Whether loops run up to a value. If it is zero they do nothing, though the walk takes them to run.
    fn is_count(&self, value: &Sym) -> bool {
        match value {
            Sym::Sum(0, terms) => matches!(&terms[..], [(only, _)] if self.is_count(only)),
            Sym::Var(path) => self.graph.counts.contains(&path.last().id),
            _ => false,
        }
    }

    /// Marks the states that missed a mapping for a reason which no message can name.
    pub(super) fn note_bypassed(&mut self, frame: &Frame, span: Span, states: &mut States) {
        let all: Vec<&State> = states.iter().collect();
        let is_bypassed = |index: &usize| !all[*index].is_present() && self.circumstance(all[*index], &all).is_none();
        let bypassed: Vec<usize> = (0..all.len()).filter(is_bypassed).collect();
        for index in bypassed {
            states[index].trail.set(Clue::Bypassed, self.here(frame, span));
        }
    }

    /// Whether an assumption tests a setting that the program's user chooses.
    fn is_option(&self, assumption: &Assumption) -> bool {
        let is_variable = |value: &Sym| match value {
            Sym::Sum(_, terms) => matches!(terms[..], [(Sym::Var(_), 1)]),
            other => matches!(other, Sym::Var(_)),
        };
        let is_simple = match &*assumption.atom {
            Sym::Apply(Function::Zero, operands) => {
                is_variable(&operands[0]) && assumption.truth && !self.is_count(&operands[0])
            }
            Sym::Apply(Function::Equal, sides) => matches!(sides[..], [Sym::Text(_), Sym::Var(_)]) && assumption.truth,
            other => matches!(other, Sym::Var(_)),
        };
        let is_fixed = |id| {
            let owner = self.graph.dummy_owners.get(&id);
            *self.graph.assigned(id) != Assigned::Computed
                || owner.is_some_and(|owner| !self.graph.has_unseen_callers(self.program, *owner))
        };
        // What is assigned to an array's elements is not recorded, so they may be the program's own bookkeeping.
        let is_element =
            assumption.atom.any(&mut |inner| matches!(inner, Sym::Var(path) if path.last().element.is_some()));
        is_simple && !is_element && !assumption.atom.any_id(&mut |id| is_fixed(id))
    }
}
