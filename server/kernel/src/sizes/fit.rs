//! Chooses the sizes that nothing gives, and adjusts them until subscripts are in bounds and the data fits.

use std::collections::BTreeMap;

use fortwarp_sema::Type;

use super::Source;
use super::choices::Choices;
use super::interval::Interval;
use super::knob::{Knob, Knobs, Spacing, Uses};
use super::survey::{Survey, survey};
use crate::ir::*;
use crate::schedule::Schedule;

const MAX_ROUNDS: usize = 120;
/// Assumed sizes give a nest about this many iterations: enough to fill a GPU many times over.
pub(super) const TARGET_VOLUME: f64 = (1u64 << 24) as f64;
const REDUCED_VOLUME: f64 = 30_000.0;

pub(super) struct Fit<'f, 'c> {
    pub kernel: &'f Kernel,
    pub schedule: &'f Schedule,
    pub choices: Choices<'c>,
    /// Literal lower bounds that had to give way, by array and dimension.
    pub lowered: BTreeMap<(VariableId, usize), i64>,
}

impl Fit<'_, '_> {
    pub fn run(&mut self) -> Survey {
        let mut surveyed = survey(self.kernel, self.schedule, &mut self.choices, false);
        for round in 0..MAX_ROUNDS {
            let is_late = round > MAX_ROUNDS * 3 / 4;
            let was_adjusted = self.assume(&surveyed)
                || (!is_late && (self.shrink_work(&surveyed) || self.fit_private_reads(&surveyed)))
                || self.space_apart(&surveyed)
                || (!is_late && (self.fit_subscripts(&surveyed) || self.fit_strides(&surveyed)));
            if was_adjusted {
                // Stretched bounds followed the old sizes.
                self.choices.stretched.clear();
                self.lowered.clear();
            } else if round > 0 && !(self.stretch(&surveyed) | self.conform() | self.size_index_arrays()) {
                if is_late || !(self.shrink_memory() || self.shrink_overflow()) {
                    break;
                }
                self.choices.stretched.clear();
            }
            surveyed = survey(self.kernel, self.schedule, &mut self.choices, true);
        }
        surveyed
    }

    /// Lowers the largest assumed knobs among these by `factor`. Returns whether any could be lowered.
    pub(super) fn shrink(&mut self, knobs: Knobs, factor: f64, least: i64) -> bool {
        let is_open = |knob: &Knob| {
            knob.is_assumed()
                && !knob.follows_length()
                && !matches!(knob.spacing, Spacing::Follows(_))
                && knob.limits.nearest(knob.high - 1) < knob.high
                && !matches!(self.kernel[knob.variable].origin, Origin::Launch(LaunchValue::Block(_)))
        };
        let open: Vec<usize> =
            self.with_causes(knobs).iter().filter(|knob| is_open(&self.choices.knobs[*knob])).collect();
        let Some(largest) =
            open.iter().map(|knob| self.choices.knobs[*knob].high).max().filter(|largest| *largest > least)
        else {
            return false;
        };
        let cap = ((largest as f64 / factor) as i64).clamp(least, largest - 1);
        for knob in open {
            let knob = &mut self.choices.knobs[knob];
            knob.set_high(knob.high.min(knob.limits.nearest(cap)));
        }
        true
    }

    /// A power of two that takes a part of the excess, since several knobs may share it.
    fn step_towards(excess: f64) -> f64 {
        excess.powf(0.2).log2().floor().clamp(1.0, 8.0).exp2()
    }

    fn shrink_work(&mut self, surveyed: &Survey) -> bool {
        let target = if self.choices.request.is_reduced { REDUCED_VOLUME } else { TARGET_VOLUME };
        let mut volumes = surveyed.volumes.clone();
        volumes.sort_by(|a, b| b.0.total_cmp(&a.0));
        // Halos and rounding may overshoot a little.
        volumes
            .into_iter()
            .take_while(|(volume, _)| *volume > 1.5 * target)
            .any(|(volume, knobs)| self.shrink(knobs, Self::step_towards(volume / target), 4))
    }

    fn shrink_memory(&mut self) -> bool {
        let mut arrays: Vec<(f64, Knobs)> = Vec::new();
        for (id, variable) in
            self.kernel.variables().filter(|(_, variable)| variable.is_array() && !variable.is_constant())
        {
            let bounds = self.bounds(id);
            let bytes = bounds.iter().map(|range| range.count().max(0.0)).product::<f64>()
                * variable.ty.bytes().unwrap_or(8) as f64;
            // Many threads or gangs hold a copy of a private array.
            let copies = match variable.origin {
                Origin::Local { owner: Some(_), .. } => 4096.0,
                _ => 1.0,
            };
            arrays.push((bytes * copies, bounds.iter().map(|range| range.raising_high).collect()));
        }
        let excess = arrays.iter().map(|(bytes, _)| bytes).sum::<f64>() / self.choices.request.memory_bytes as f64;
        arrays.sort_by(|a, b| b.0.total_cmp(&a.0));
        let largest = arrays.first().map_or(0.0, |(bytes, _)| *bytes);
        excess > 1.0
            && arrays
                .into_iter()
                .take_while(|(bytes, _)| *bytes * 16.0 >= largest)
                .any(|(_, knobs)| self.shrink(knobs, Self::step_towards(excess), 2))
    }

    /// Sizes that are multiplied before the kernel must still fit their integers.
    fn shrink_overflow(&mut self) -> bool {
        let kernel = self.kernel;
        let is_scalar =
            |variable: &Variable| variable.ty == Type::INTEGER && !variable.is_array() && !variable.is_local();
        kernel.variables().filter(|(_, variable)| is_scalar(variable)).any(|(id, _)| {
            let value = self.choices.interval(id, Some(&[]));
            let excess = value.magnitude().high / f64::from(i32::MAX);
            excess > 1.0 && self.shrink(value.knobs, Self::step_towards(excess), 2)
        })
    }

    /// A private array holds nothing but what the kernel writes, so loops over it end there.
    fn fit_private_reads(&mut self, surveyed: &Survey) -> bool {
        let kernel = self.kernel;
        let private = surveyed.arrays.iter().filter(|(id, reach)| kernel[**id].is_local() && reach.offset.is_none());
        for (read, written) in private.flat_map(|(_, reach)| reach.read.iter().zip(&reach.written)) {
            if read.high > written.high && read.high.is_finite() && written.low.is_finite() {
                let knobs = read.raising_high.without(written.raising_high);
                let factor = (read.high - written.low + 1.0) / written.count();
                if self.reopen(knobs) | self.shrink(knobs, factor, 1) {
                    return true;
                }
            }
        }
        false
    }

    /// Off the path that the program's values lead along, they belong to another branch, and may give way.
    fn reopen(&mut self, knobs: Knobs) -> bool {
        let (is_off_path, mut changed) = (self.choices.request.known.is_off_path(), false);
        for index in knobs.iter() {
            let knob = &mut self.choices.knobs[index];
            if is_off_path && matches!(knob.source, Source::Program(_)) {
                (knob.source, knob.chosen_for, changed) = (Source::Assumed, Some(knob.uses), true);
            }
        }
        changed
    }

    /// Moves assumed inputs so that subscripts keep within firm bounds.
    fn fit_subscripts(&mut self, surveyed: &Survey) -> bool {
        for (id, reach) in &surveyed.arrays {
            let (bounds, variable) = (self.bounds(*id), &self.kernel[*id]);
            for ((reached, range), dimension) in reach.dimensions.iter().zip(bounds).zip(&variable.dimensions) {
                let is_own = variable.is_local()
                    && dimension.upper.as_scalar().is_none_or(|bound| !self.kernel[bound].is_bound());
                if reached.high > range.high
                    && reached.high.is_finite()
                    && reach.offset.is_none()
                    && (is_own || self.is_firm(&dimension.upper))
                {
                    let factor = (reached.high - range.low + 1.0) / range.count().max(1.0);
                    let own_knobs = if is_own { range.raising_high } else { Knobs::default() };
                    if self.shrink(
                        reached.raising_high.without(own_knobs),
                        factor.powf(if factor > 64.0 { 0.6 } else { 1.0 }),
                        1,
                    ) || self.give_up_permutation(reached.raising_high, range)
                        || self.give_up_spacing(reached.raising_high)
                        || self.enlarge(own_knobs.without(reached.raising_high), reached.high - range.high)
                        || self.reopen(own_knobs)
                    {
                        return true;
                    }
                }
                if reached.low < range.low
                    && reached.low.is_finite()
                    && (is_own || self.is_firm(&dimension.lower))
                    && self.raise(reached.raising_low, range.low - reached.low)
                {
                    return true;
                }
            }
        }
        false
    }

    /// An index array that is longer than the array it points into cannot hold distinct values.
    fn give_up_permutation(&mut self, knobs: Knobs, target: Interval) -> bool {
        let Some(index) = knobs.iter().find(|knob| self.choices.knobs[*knob].is_permutation) else { return false };
        let knob = &mut self.choices.knobs[index];
        (knob.is_permutation, knob.length_knobs) = (false, Knobs::default());
        (knob.low, knob.high) = (target.low.max(1.0) as i64, target.high.max(1.0) as i64);
        true
    }

    /// Makes room in a local array whose size is assumed, or was left at a default.
    fn enlarge(&mut self, knobs: Knobs, by: f64) -> bool {
        let is_open = |knob: &Knob| knob.is_assumed() || (knob.high <= 0 && matches!(knob.source, Source::Program(_)));
        let Some(index) = knobs.iter().find(|knob| is_open(&self.choices.knobs[*knob]) && by <= 1024.0) else {
            return false;
        };
        let knob = &mut self.choices.knobs[index];
        knob.set_high(knob.high + by as i64);
        (knob.source, knob.chosen_for, knob.limits.least) = (Source::Assumed, Some(knob.uses), knob.high);
        true
    }

    fn raise(&mut self, knobs: Knobs, by: f64) -> bool {
        let is_open = |knob: &Knob| {
            knob.is_assumed()
                && !knob.uses.intersects(Uses::LAST | Uses::MARGIN | Uses::THREADS)
                && by <= 64.0
                && knob.low < 200
        };
        let Some(index) = knobs.iter().find(|knob| is_open(&self.choices.knobs[*knob])) else { return false };
        let knob = &mut self.choices.knobs[index];
        knob.low += by as i64;
        (knob.high, knob.limits.least) = (knob.high.max(knob.low), knob.low);
        true
    }
}
