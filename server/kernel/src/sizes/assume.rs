//! A first value for each input that nothing gives, from what the kernel uses it for.

use super::Source;
use super::choices::{REDUCED, ROW_LENGTH};
use super::fit::{Fit, TARGET_VOLUME};
use super::knob::{Knob, Knobs, Uses};
use super::survey::Survey;
use crate::ir::*;
use crate::shape::DEFAULT_THREADS;

/// The passes assumed of a loop that each thread runs by itself.
const INNER_TRIPS: i64 = 16;
const BINS: i64 = 256;

/// Names that count something small, with the count to assume.
const SMALL_NAMES: &[(&[&str], i64)] = &[
    (&["halo", "ghost", "depth", "extra", "buff_size", "_inc", "pad"], 1),
    (&["pol", "spin"], 2),
    (&["ndim", "num_dims"], 3),
    (
        &[
            "dof", "spec", "nvar", "n_var", "num_var", "ncomp", "neq", "nmode", "nstage", "fluid", "tracer",
            "sys_size", "ntyp",
        ],
        4,
    ),
];

fn small_count(name: &str) -> Option<i64> {
    let name = name.rsplit('%').next().unwrap_or(name);
    let is_halo = matches!(name, "nh" | "hs" | "ng_h") || name.starts_with("nh_");
    let listed =
        SMALL_NAMES.iter().find(|(parts, _)| !name.contains("bound(") && parts.iter().any(|part| name.contains(part)));
    listed.map(|(_, count)| *count).or(is_halo.then_some(1))
}

impl Fit<'_, '_> {
    /// Gives a value to each assumed input whose use has become known.
    pub(super) fn assume(&mut self, surveyed: &Survey) -> bool {
        let is_reduced = self.choices.request.is_reduced;
        let empty_loops: Knobs =
            surveyed.trips.values().filter(|trips| trips.high < 1.0).map(|trips| trips.raising_high).collect();
        let mut changed = false;
        for index in 0..self.choices.knobs.len() {
            let knob = &self.choices.knobs[index];
            // A size of zero, or one that leaves no work at all, is a default that the program's input replaces.
            let is_unset = (empty_loops.contains(index) && (knob.high <= 0 || surveyed.arrays.is_empty()))
                || (knob.high == 0 && knob.uses.intersects(Uses::DIVISOR | Uses::STRIDE));
            let is_too_large = is_reduced
                && knob.high.saturating_abs() > REDUCED
                && knob.uses.intersects(Uses::LAST | Uses::FIRST | Uses::STRIDE)
                && knob.source != Source::User;
            let is_grid = matches!(self.kernel[knob.variable].origin, Origin::Launch(LaunchValue::Grid(_)));
            let is_open = knob.is_assumed() || is_too_large || (is_unset && matches!(knob.source, Source::Program(_)));
            if !is_open || (knob.chosen_for == Some(knob.uses) && !is_grid) {
                continue;
            }
            let (low, high) = self.assumption(knob, surveyed);
            let knob = &mut self.choices.knobs[index];
            changed |= (knob.low, knob.high) != (low, high);
            knob.is_permutation =
                knob.subscripts.is_none() && knob.uses.contains(Uses::SCATTER) && !knob.uses.contains(Uses::BOUND);
            (knob.low, knob.high, knob.source, knob.chosen_for) = (low, high, Source::Assumed, Some(knob.uses));
        }
        changed
    }

    fn large(&self) -> i64 {
        if self.choices.request.is_reduced { 300 } else { TARGET_VOLUME as i64 }
    }

    fn assumption(&self, knob: &Knob, surveyed: &Survey) -> (i64, i64) {
        let (variable, uses) = (&self.kernel[knob.variable], knob.uses);
        let is_size = uses.intersects(Uses::BOUND | Uses::SUBSCRIPT | Uses::DIVISOR);
        if knob.subscripts.is_none() {
            let (least, most) =
                (knob.compared.iter().copied().min().unwrap_or(1), knob.compared.iter().copied().max().unwrap_or(3));
            return match () {
                _ if uses.contains(Uses::ROW_ENDS) => (ROW_LENGTH, ROW_LENGTH),
                _ if uses.contains(Uses::ROW_STARTS) => (1, 1),
                // One array may hold both ends, as `lo` and `hi` of a box do.
                _ if uses.contains(Uses::FIRST) && !uses.contains(Uses::LAST) => (1, 1),
                _ if uses.contains(Uses::LAST | Uses::PARALLEL) && !self.choices.request.is_reduced => {
                    (1, 2 * i64::from(DEFAULT_THREADS))
                }
                _ if uses.contains(Uses::LAST) => (1, ROW_LENGTH),
                _ if uses.contains(Uses::SUBSCRIPT) => (
                    1,
                    small_count(&variable.name).unwrap_or(if variable.name.contains("typ") {
                        4
                    } else {
                        self.large() / 16
                    }),
                ),
                _ if is_size => (1, most.clamp(3, 100)),
                _ => (least.clamp(-100, 1), most.clamp(1, 100)),
            };
        }
        let value =
            match variable.origin {
                Origin::Launch(value) => self.launch_assumption(value, knob, surveyed),
                _ if uses.contains(Uses::MARGIN) && !uses.intersects(Uses::FIRST | Uses::DIVIDEND) => 1,
                // A loop over blocks, and one over the columns of a block.
                _ if uses.contains(Uses::STEP | Uses::LAST) => i64::from(DEFAULT_THREADS).min(self.large() / 32),
                _ if uses.contains(Uses::LAST) => small_count(&variable.name)
                    .unwrap_or(if uses.contains(Uses::PARALLEL) { self.large() } else { INNER_TRIPS }),
                // Spacing sets a true stride. What it leaves scales data into an index, as a count of bins does.
                _ if uses.contains(Uses::STRIDE) => BINS,
                _ => knob.compared.iter().copied().find(|value| !is_size || (1..=100).contains(value)).unwrap_or(1),
            };
        (knob.limits.nearest(value), knob.limits.nearest(value))
    }

    fn launch_assumption(&self, value: LaunchValue, knob: &Knob, surveyed: &Survey) -> i64 {
        let find = |wanted| {
            self.choices
                .knobs
                .iter()
                .find(|other| matches!(self.kernel[other.variable].origin, Origin::Launch(own) if own == wanted))
        };
        let is_flat = find(LaunchValue::Block(1)).is_none_or(|rows| !rows.uses.contains(Uses::THREADS));
        let is_cube = find(LaunchValue::Block(2)).is_some_and(|layers| layers.uses.contains(Uses::THREADS));
        match value {
            LaunchValue::Block(_) if is_cube => 8,
            LaunchValue::SharedBytes => 16 * 1024,
            LaunchValue::Block(0) => {
                if is_flat {
                    128
                } else {
                    32
                }
            }
            LaunchValue::Block(1) if !is_flat => 4,
            LaunchValue::Grid(axis) if knob.uses.contains(Uses::THREADS) => {
                let block = find(LaunchValue::Block(axis)).map_or(1, |block| block.high.max(1));
                let covering = surveyed.guarded_threads[axis].map(|threads| {
                    (threads / block as f64).ceil().clamp(1.0, if axis == 0 { 1e9 } else { 65_535.0 }) as i64
                });
                covering.unwrap_or(if knob.chosen_for.is_some() {
                    knob.high
                } else if self.choices.request.is_reduced {
                    2
                } else if axis == 0 {
                    2048
                } else {
                    16
                })
            }
            _ => 1,
        }
    }
}
