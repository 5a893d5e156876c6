//! Keeps the iterations of a loop from writing one element: assumed strides step over all that the smaller ones reach,
//! and assumed offsets lie past the other accesses.

use std::collections::BTreeMap;

use super::Source;
use super::fit::Fit;
use super::interval::Interval;
use super::knob::{Knob, Knobs, Spacing, Uses};
use super::survey::Survey;
use crate::ir::Origin;

/// One subscript of one access.
#[derive(PartialEq)]
pub(super) struct Indexing {
    pub range: Interval,
    pub is_write: bool,
    pub terms: Vec<Term>,
    /// The knobs that are simply added.
    pub offsets: Knobs,
}

/// A part of a subscript that moves `width` times by `step`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Term {
    pub step: f64,
    pub strides: Knobs,
    pub width: f64,
    pub widening: Knobs,
}

/// The least value of each knob, with the knobs that make it so.
type Needs = BTreeMap<usize, (f64, Knobs)>;

fn need(needs: &mut Needs, knob: usize, value: f64, causes: Knobs) {
    let (least, all) = needs.entry(knob).or_insert((1.0, Knobs::default()));
    if value.is_finite() {
        (*least, *all) = (least.max(value.ceil()), *all | causes);
    }
}

impl Fit<'_, '_> {
    /// Whether a knob has no other use that decides its value.
    fn is_spaceable(&self, index: usize) -> bool {
        let knob: &Knob = &self.choices.knobs[index];
        knob.is_assumed()
            && knob.subscripts.is_some()
            && knob.spacing != Spacing::GivenUp
            && !knob.uses.intersects(Uses::BOUND | Uses::LAST | Uses::THREADS)
            && matches!(self.kernel[knob.variable].origin, Origin::Input(_))
    }

    fn open_strides(&self, term: &Term) -> Vec<usize> {
        term.strides.iter().filter(|knob| self.is_spaceable(*knob)).collect()
    }

    /// Returns whether a value changed.
    pub(super) fn space_apart(&mut self, surveyed: &Survey) -> bool {
        let mut needs = self.strides_needed(surveyed);
        for ((array, _), accesses) in &surveyed.indexings {
            if self.choices.written.contains(array) && accesses.iter().any(|access| access.is_write) {
                self.add_offsets_needed(accesses, &mut needs);
            }
        }
        let mut changed = false;
        for (index, (value, causes)) in needs {
            let knob = &mut self.choices.knobs[index];
            let value = knob.limits.nearest(value.min(1e15) as i64);
            changed |= knob.high != value;
            (knob.low, knob.high, knob.spacing) = (value, value, Spacing::Follows(causes));
            (knob.source, knob.chosen_for) = (Source::Assumed, Some(knob.uses));
        }
        changed
    }

    /// Strides are put in one order for all subscripts, so that none depends on itself.
    fn strides_needed(&self, surveyed: &Survey) -> Needs {
        let mut subscripts: Vec<&Indexing> = surveyed.indexings.values().flatten().collect();
        subscripts.sort_by_key(|subscript| !subscript.is_write);
        let mut order: Vec<usize> = Vec::new();
        for subscript in &subscripts {
            let mut strides: Vec<Vec<usize>> = subscript.terms.iter().map(|term| self.open_strides(term)).collect();
            strides.sort_by_key(Vec::len);
            for knob in strides.into_iter().flatten() {
                order.extend((!order.contains(&knob)).then_some(knob));
            }
        }
        let mut needs = Needs::new();
        for (rank, &knob) in order.iter().enumerate() {
            let last_rank = |term: &Term| order.iter().rposition(|other| term.strides.contains(*other));
            let current = |knob: usize| self.choices.knobs[knob].high.max(1) as f64;
            // The strides before this one are about to change.
            let step = |term: &Term| {
                let changes = term.strides.iter().filter_map(|other| Some(needs.get(&other)?.0 / current(other)));
                changes.fold(term.step, |step, change| step * change)
            };
            let mut own_needs = Needs::new();
            for subscript in &subscripts {
                let own = subscript.terms.iter().filter(|term| last_rank(term) == Some(rank));
                let Some(least_step) = own.map(step).filter(|step| *step > 0.0).reduce(f64::min) else { continue };
                let inner = subscript.terms.iter().filter(|term| last_rank(term) < Some(rank));
                let (span, causes) = inner.fold((1.0, Knobs::default()), |(span, causes), term| {
                    (span + step(term) * term.width, causes | term.strides | term.widening)
                });
                // Scaling must not round an exact fit upwards.
                let value = current(knob) * span / least_step * (1.0 - 1e-12);
                if !causes.contains(knob) {
                    need(&mut own_needs, knob, value, causes);
                }
            }
            needs.append(&mut own_needs);
        }
        needs
    }

    /// Each offset takes its accesses past those with an earlier offset, or with none.
    fn add_offsets_needed(&self, accesses: &[Indexing], needs: &mut Needs) {
        // A zero from the program is a default, if it makes two writes one.
        let is_unset = |index: usize| {
            let (knob, writes) = (&self.choices.knobs[index], || accesses.iter().filter(|access| access.is_write));
            (knob.high, knob.uses.intersects(Uses::BOUND)) == (0, false)
                && matches!(knob.source, Source::Program(_))
                && writes().any(|write| write.offsets.contains(index))
                && writes().any(|write| !write.offsets.contains(index))
        };
        let is_offset = |knob: &usize| {
            (self.is_spaceable(*knob) || is_unset(*knob))
                && self.choices.knobs[*knob].compared.is_empty()
                && !accesses.iter().all(|access| access.offsets.contains(*knob))
        };
        let offset_of = |access: &Indexing| access.offsets.iter().filter(is_offset).last();
        for (access, knob) in accesses.iter().filter_map(|access| Some((access, offset_of(access)?))) {
            let is_earlier = |other: &&Indexing| {
                offset_of(other) < Some(knob) && !self.with_causes(other.range.knobs).contains(knob)
            };
            need(needs, knob, 1.0, Knobs::default());
            for other in accesses.iter().filter(is_earlier) {
                let value = self.choices.knobs[knob].high as f64 + other.range.high + 1.0 - access.range.low;
                need(needs, knob, value, other.range.raising_high);
            }
        }
    }

    /// These knobs, and those that their values follow.
    pub(super) fn with_causes(&self, knobs: Knobs) -> Knobs {
        let all = knobs.iter().fold(knobs, |all, knob| match self.choices.knobs[knob].spacing {
            Spacing::Follows(causes) => all | causes,
            _ => all,
        });
        if all == knobs { all } else { self.with_causes(all) }
    }

    /// Where a stride is given, shortens the assumed loops that would overrun it.
    pub(super) fn fit_strides(&mut self, surveyed: &Survey) -> bool {
        for subscript in surveyed.indexings.values().flatten().filter(|subscript| subscript.is_write) {
            // An assumed extent is no given stride: it grows to hold what is reached.
            let is_extent = |index: usize| {
                let knob = &self.choices.knobs[index];
                knob.is_assumed() && self.kernel[knob.variable].is_bound()
            };
            if subscript.terms.iter().any(|term| term.strides.iter().any(is_extent)) {
                continue;
            }
            let mut terms: Vec<Term> = subscript.terms.clone();
            terms.retain(|term| term.width > 0.0 && term.step > 0.0 && self.open_strides(term).is_empty());
            terms.sort_by(|a, b| a.step.total_cmp(&b.step));
            for outer in &terms {
                let inner = terms.iter().take_while(|term| term.step < outer.step);
                let (span, knobs) = inner.fold((1.0, Knobs::default()), |(span, knobs), term| {
                    (span + term.step * term.width, knobs | term.widening)
                });
                let own = knobs.without(outer.strides | outer.widening);
                if span > outer.step && span.is_finite() && self.shrink(own, span / outer.step, 1) {
                    return true;
                }
            }
        }
        false
    }

    /// An array of a given size may have no room to keep its accesses apart.
    pub(super) fn give_up_spacing(&mut self, knobs: Knobs) -> bool {
        let is_spaced = |knob: &usize| matches!(self.choices.knobs[*knob].spacing, Spacing::Follows(_));
        let Some(index) = knobs.iter().filter(is_spaced).last() else { return false };
        self.choices.knobs[index].spacing = Spacing::GivenUp;
        true
    }
}
