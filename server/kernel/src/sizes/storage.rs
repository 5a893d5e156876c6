//! The bounds of each array: the program's where they hold what the kernel reaches, and otherwise stretched.

use fortwarp_sema::Bounds;

use super::Source;
use super::choices::{REDUCED, ROW_LENGTH};
use super::fit::Fit;
use super::interval::Interval;
use super::knob::Knobs;
use super::survey::Survey;
use crate::ir::*;

/// How far a subscript is taken to go when nothing bounds it.
const UNBOUNDED_REACH: f64 = 256.0;

impl Fit<'_, '_> {
    /// Each dimension as the range from its lower bound to its upper one.
    pub fn bounds(&mut self, id: VariableId) -> Vec<Interval> {
        let variable = &self.kernel[id];
        if let Some(declared) = self.choices.local_bounds.get(&id) {
            return declared.iter().map(|range| finite(*range)).collect();
        }
        let range = |(position, dimension): (usize, &Dimension)| {
            let (lower, upper) = (self.choices.defined(&dimension.lower), self.choices.defined(&dimension.upper));
            lower
                .hull(upper)
                .with_ends(self.lowered.get(&(id, position)).map_or(lower.low, |lowered| *lowered as f64), upper.high)
        };
        variable.dimensions.iter().enumerate().map(range).collect()
    }

    pub fn storage(&mut self, id: VariableId) -> Bounds {
        Bounds(
            self.bounds(id)
                .into_iter()
                .map(|range| {
                    (range.low.clamp(-1e15, 1e15) as i64, range.high.max(range.low - 1.0).clamp(-1e15, 1e15) as i64)
                })
                .collect(),
        )
    }

    /// Whether a bound is the program's own, and so must hold whatever is assumed.
    pub(super) fn is_firm(&mut self, bound: &Expr) -> bool {
        let is_stretched = bound.as_scalar().is_some_and(|variable| self.choices.stretched.contains_key(&variable));
        let value = self.choices.defined(bound);
        let is_kept = !self.choices.request.is_reduced || value.high.abs() <= REDUCED as f64;
        // An upper bound of zero is a default that the program's input replaces.
        let is_upper = bound.as_scalar().is_some_and(|variable| self.kernel[variable].is_upper_bound());
        let is_unset = is_upper && value.high <= 0.0 && matches!(self.choices.source(value), Source::Program(_));
        !is_stretched && !is_unset && is_kept && self.choices.source(value) != Source::Assumed
    }

    /// Moves bounds outwards to hold what is reached, unless the program's own values overrun them.
    pub(super) fn stretch(&mut self, surveyed: &Survey) -> bool {
        let mut changed = false;
        for (id, reach) in &surveyed.arrays {
            let variable = &self.kernel[*id];
            let hints = self.choices.request.reached.iter().filter(|hint| hint.array == *id);
            let mut reached: Vec<Interval> = reach.dimensions.iter().map(|range| finite(*range)).collect();
            for hint in hints {
                if let Some(range) = reached.get_mut(hint.dimension) {
                    *range = Interval { is_made_up: true, ..range.hull(Interval::point(hint.subscript as f64)) };
                }
            }
            let bounds = self.bounds(*id);
            // An offset says how many columns are needed only once their length is settled.
            let is_growing = |position: usize| {
                reached[position].high > bounds[position].high && !self.is_firm(&variable.dimensions[position].upper)
            };
            let is_settled =
                reach.offset.is_some() && !(0..bounds.len().min(reached.len()).saturating_sub(1)).any(is_growing);
            if let (Some(offset), [leading @ .., last], true) = (reach.offset, &bounds[..], is_settled) {
                let column: f64 = leading.iter().map(|range| range.count().max(1.0)).product();
                let needed = finite(offset).with_ends(last.low, last.low + (finite(offset).high / column).floor());
                reached[leading.len()] = reached[leading.len()].hull(needed);
            }
            for (position, ((reached, range), dimension)) in
                reached.into_iter().zip(bounds).zip(&variable.dimensions).enumerate()
            {
                let is_of_other_branch = self.choices.request.known.is_off_path()
                    && [reached, range].iter().any(|own| matches!(self.choices.source(*own), Source::Program(_)));
                let is_chosen = matches!(self.choices.source(reached), Source::Assumed | Source::User);
                let is_ours = is_of_other_branch || (is_chosen && reach.offset.is_none());
                let reached = Interval { is_made_up: reached.is_made_up || is_of_other_branch, ..reached };
                if reached.high > range.high && (is_ours || !self.is_firm(&dimension.upper)) {
                    changed |= self.move_bound(&dimension.upper, reached.with_ends(reached.high, reached.high));
                }
                if reached.low < range.low && (is_ours || !self.is_firm(&dimension.lower)) {
                    let own_rank = variable
                        .path()
                        .map_or(0, |path| self.choices.request.program.declared(path[path.len() - 1]).dimensions.len());
                    if self.move_bound(&dimension.lower, reached.undirected().with_ends(reached.low, reached.low)) {
                        changed = true;
                    } else if position < own_rank {
                        changed |= self.lowered.insert((*id, position), reached.low as i64) != Some(reached.low as i64);
                    }
                }
            }
        }
        changed
    }

    fn move_bound(&mut self, bound: &Expr, to: Interval) -> bool {
        let Some(variable) = bound.as_scalar().filter(|variable| self.kernel[*variable].is_bound()) else {
            return false;
        };
        let is_constant_array = self.kernel.variables.iter().any(|array| {
            array.is_constant() && array.dimensions.iter().any(|own| own.upper == *bound || own.lower == *bound)
        });
        if !is_constant_array {
            self.choices.stretched.insert(variable, Interval { moves: false, strides: Knobs::default(), ..to });
        }
        !is_constant_array
    }

    /// Makes the extents of array syntax agree, by stretching the smaller.
    pub(super) fn conform(&mut self) -> bool {
        let mut changed = false;
        for (a, b) in &self.kernel.conforming {
            if [a, b].iter().any(|extent| extent.any_load(&|load| self.kernel[load.variable].is_local())) {
                continue;
            }
            let (first, second) = (self.choices.defined(a), self.choices.defined(b));
            let (smaller, lack) =
                if first.high < second.high { (a, second.minus(first)) } else { (b, first.minus(second)) };
            let mut uppers = Vec::new();
            smaller.walk(&mut |inner| {
                uppers.extend(inner.as_scalar().filter(|bound| self.kernel[*bound].is_upper_bound()).map(|_| inner))
            });
            if let Some(upper) = uppers.first().filter(|_| lack.high > 0.0) {
                let moved = self.choices.defined(upper).plus(lack);
                changed |= self.move_bound(upper, moved);
            }
        }
        changed
    }

    /// Sets the ranges of permutations and row offsets from their lengths. Permutations do not share values.
    pub(super) fn size_index_arrays(&mut self) -> bool {
        let (mut changed, mut taken) = (false, 0);
        for index in 0..self.choices.knobs.len() {
            if !self.choices.knobs[index].follows_length() {
                continue;
            }
            let bounds = self.bounds(self.choices.knobs[index].variable);
            let count = bounds.iter().map(|range| range.count().max(1.0)).product::<f64>().min(1e12) as i64;
            let knob = &mut self.choices.knobs[index];
            let low = if knob.is_permutation { knob.low.max(taken + 1) } else { knob.low };
            let high = low + (count - 1) * if knob.is_permutation { 1 } else { ROW_LENGTH };
            taken = if knob.is_permutation { high } else { taken };
            changed |= (knob.low, knob.high) != (low, high);
            (knob.low, knob.high) = (low, high);
            knob.length_knobs = bounds.iter().map(|range| range.raising_high).collect();
        }
        changed
    }
}

fn finite(range: Interval) -> Interval {
    let low = if range.low.is_finite() { range.low } else { range.high.clamp(-1e9, 1.0) };
    let high = if range.high.is_finite() { range.high } else { low + UNBOUNDED_REACH };
    Interval { is_made_up: range.is_made_up || (low, high) != (range.low, range.high), ..range.with_ends(low, high) }
}
