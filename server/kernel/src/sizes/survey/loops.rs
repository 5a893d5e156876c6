//! How often each loop runs, and how far the variables that it carries may move.

use super::Surveyor;
use crate::ir::*;
use crate::scalars::exposed_reads;
use crate::sizes::Source;
use crate::sizes::choices::ROW_LENGTH;
use crate::sizes::interval::Interval;
use crate::sizes::knob::{Knobs, Uses};

/// The passes assumed of a loop whose count cannot be told.
const UNKNOWN_TRIPS: f64 = 8.0;

/// Short loops inside a thread count for no more than this together, or too few threads would be left.
const MAX_UNROLLED_VOLUME: f64 = 16.0;

impl<'s> Surveyor<'s, '_> {
    pub(super) fn counted(&mut self, nest: &'s Loop) {
        let [first, last, step] = nest.bounds().map(|bound| self.value(bound));
        let (start, end) = if step.high < 0.0 { (last, first) } else { (first, last) };
        let is_shared_out = self.schedule.loops.get(&nest.id).is_some_and(|role| !role.levels.is_empty());
        let strides_over_threads = start.moves && step.high > 1.0 && step.knobs != Knobs::default();
        let is_parallel =
            is_shared_out || strides_over_threads || (self.depth == 0 && self.kernel.form != Form::Global);
        let ends = end.raising_high.without(start.raising_low);
        self.note(ends, if is_parallel { Uses::LAST | Uses::PARALLEL } else { Uses::LAST });
        self.note(start.raising_low, Uses::FIRST);
        if !start.moves {
            self.note(
                start.knobs.without(start.raising_low).without(end.knobs.without(end.raising_high)),
                Uses::MARGIN,
            );
        }
        self.note(step.knobs, Uses::DIVISOR | Uses::STEP);
        self.note(start.knobs | end.knobs, Uses::BOUND);
        let are_rows = self.choices.note_rows(start.raising_low, end.raising_high, nest);
        let was_recording = std::mem::replace(&mut self.is_recording, false);
        let trips = self.value(&nest.trips());
        self.is_recording = was_recording;
        let trips = Interval { raising_high: ends, ..trips.with_ends(trips.low.max(0.0), trips.high.max(0.0)) };
        if self.is_recording {
            self.result.trips.insert(nest.id, trips);
        }
        if self.follows_guards && trips.high < 1.0 {
            return;
        }
        let index = start.hull(end).with_ends(start.low, end.high.max(start.low));
        self.set(
            nest.index,
            Interval { raising_low: start.raising_low, raising_high: end.raising_high, moves: true, ..index },
        );
        let typical = match (trips.low + trips.high) / 2.0 {
            _ if are_rows => ROW_LENGTH as f64,
            mean if mean.is_finite() => mean.max(1.0),
            _ => UNKNOWN_TRIPS,
        };
        let (volume, unrolled) = (self.volume, self.unrolled);
        if !is_parallel && typical <= UNKNOWN_TRIPS && self.choices.source(trips) == Source::Constant {
            self.unrolled *= typical;
            self.volume.0 /= (self.unrolled / MAX_UNROLLED_VOLUME).clamp(1.0, typical);
        }
        self.repeated(&nest.body, trips, typical);
        (self.volume, self.unrolled) = (volume, unrolled);
    }

    fn repeated(&mut self, body: &'s [Statement], trips: Interval, typical: f64) {
        let outer = (self.weight, self.volume);
        self.weight *= typical;
        self.depth += 1;
        self.volume = (self.volume.0 * typical, self.volume.1 | trips.raising_high);
        self.result.volumes.push(self.volume);
        let carried = self.choices.carried(body, || {
            // An atomic update allows for all the others by itself.
            let is_assigned = |variable: &VariableId| {
                any_statement(body, &|statement| {
                    statement.as_assignment().is_some_and(|(target, _)| target.variable == *variable)
                })
            };
            exposed_reads(body)
                .into_keys()
                .filter(|variable| !self.kernel[*variable].is_array() && is_assigned(variable))
                .collect()
        });
        self.widen(body, &carried, trips);
        let mark = self.trail.len();
        self.statements(body);
        // What the body narrowed does not hold after the loop.
        let written = written_in(body);
        for (variable, value) in self.undo(mark).into_iter().filter(|(variable, _)| written.contains(variable)) {
            let before = self.values[variable.0 as usize].filter(|_| carried.contains(&variable));
            self.set(variable, before.map_or(value, |before| before.hull(value)));
        }
        (self.weight, self.volume) = outer;
        self.depth -= 1;
    }

    /// Stretches the variables that one pass hands to the next, by what a pass adds times the passes.
    fn widen(&mut self, body: &'s [Statement], carried: &[VariableId], trips: Interval) {
        let was_recording = std::mem::replace(&mut self.is_recording, false);
        let before: Vec<Interval> =
            carried.iter().map(|variable| self.access(&Reference::scalar(*variable), None)).collect();
        let has_counter = carried.iter().any(|variable| self.kernel[*variable].ty.is_integer());
        let mark = self.trail.len();
        // A trial pass inside a trial pass would double the work at each depth.
        if has_counter && self.choices.trials < 4 {
            self.choices.trials += 1;
            self.statements(body);
            self.choices.trials -= 1;
        }
        let after = self.undo(mark);
        for (variable, before) in carried.iter().zip(before) {
            let builds_up = builds_up(body, *variable);
            let more = if builds_up { (trips.high - 1.0).max(0.0) } else { 1.0 };
            let stretched = match after.get(variable) {
                Some(after) if self.kernel[*variable].ty.is_integer() => {
                    let reach = |change: f64| if change == 0.0 || more == 0.0 { 0.0 } else { change * more };
                    let (low, high) = (
                        before.low + reach((after.low - before.low).min(0.0)),
                        before.high + reach((after.high - before.high).max(0.0)),
                    );
                    before
                        .hull(*after)
                        .of_knobs(if builds_up { trips.raising_high } else { Knobs::default() })
                        .with_ends(low, high)
                }
                _ => before.with_ends(f64::NEG_INFINITY, f64::INFINITY),
            };
            self.set(*variable, Interval { moves: true, ..stretched });
        }
        self.is_recording = was_recording;
    }

    /// A loop with no count.
    pub(super) fn uncounted(&mut self, body: &'s [Statement]) {
        self.repeated(body, Interval::point(UNKNOWN_TRIPS), UNKNOWN_TRIPS)
    }
}

/// Whether a pass may build on what an earlier one gave a scalar, as opposed to noting an index in it.
fn builds_up(body: &[Statement], variable: VariableId) -> bool {
    let is_assigned =
        |other: VariableId| any_statement(body, &|own| own.target().is_some_and(|target| target.variable == other));
    any_statement(body, &|statement| {
        statement.as_assignment().is_some_and(|(target, value)| {
            target.variable == variable && value.any_load(&|load| is_assigned(load.variable))
        })
    })
}
