//! What tuning found. It serialises as the JSON of `fortwarp tune`.

use std::time::Duration;

use fortwarp_device::LAUNCH_US;
use fortwarp_device::result::Spread;
use fortwarp_ide::tune::{Tuner, Variant, register_flag};
use serde::Serialize;

use crate::measure::Report;
use crate::project::Rewrite;
use crate::shown::{counted, shown_path};

/// A variant wins only if its slowest time beats the original's fastest by this factor.
const MIN_GAIN: f64 = 1.03;
/// What each further change must gain to be worth its place in the source.
const GAIN_PER_STEP: f64 = 1.01;

pub struct Trial {
    pub variant: Variant,
    pub result: Report,
    pub speedup: Option<f64>,
    /// The speedup with the assumed cost of each launch on both sides.
    net_speedup: Option<f64>,
    pub is_gain: bool,
    pub is_confirmed: bool,
}

impl Trial {
    /// `original` must have been timed in the same run.
    pub fn new(variant: Variant, result: Report, original: &Report) -> Self {
        let cost = |report: &Report, pick: fn(Spread) -> f64| {
            Some(pick(report.time_us?) + LAUNCH_US * report.launches.unwrap_or(1) as f64)
        };
        let ratio = |before: Option<f64>, after: Option<f64>| Some(before? / after.filter(|after| *after > 0.0)?);
        let median = |time: Spread| time.median;
        Self {
            speedup: ratio(original.time_us.map(median), result.time_us.map(median)),
            net_speedup: ratio(cost(original, median), cost(&result, median)),
            is_gain: ratio(cost(original, |time| time.min), cost(&result, |time| time.max)) >= Some(MIN_GAIN),
            is_confirmed: false,
            variant,
            result,
        }
    }

    /// Of two that are about as fast, the simpler has more.
    pub fn merit(&self) -> Option<f64> {
        Some(self.net_speedup? / GAIN_PER_STEP.powi(self.variant.steps.len() as i32))
    }
}

#[derive(Serialize)]
pub struct Entry {
    pub description: String,
    pub speedup: Option<f64>,
    /// Whether it gains 3% beyond the noise.
    pub gains: bool,
    pub diff: String,
    /// The compiler flag that it needs beside its edit.
    pub flag: Option<String>,
    pub result: Report,
    #[serde(skip)]
    pub rewrite: Rewrite,
}

#[derive(Serialize)]
pub struct Rejection {
    pub description: String,
    pub reason: String,
}

#[derive(Default, Serialize)]
pub struct Tuning {
    pub baseline: Report,
    pub variants: Vec<Entry>,
    /// The place in `variants` of the one that is offered as an edit.
    pub best: Option<usize>,
    pub applied: bool,
    pub conclusion: String,
    pub rejected: Vec<Rejection>,
    pub notes: Vec<String>,
}

impl Tuning {
    pub(super) fn refused(baseline: Report) -> Self {
        Self { conclusion: baseline.brief(), baseline, ..Self::default() }
    }

    /// `spent` is the budget, if it ran out.
    pub(super) fn new(
        tuner: &Tuner,
        baseline: Report,
        mut trials: Vec<Trial>,
        rejected: Vec<Rejection>,
        spent: Option<Duration>,
    ) -> Self {
        let time = |trial: &Trial| trial.result.time_us.map_or(0.0, |time| time.median);
        trials.sort_by(|a, b| time(a).total_cmp(&time(b)));
        let merit = |place: &usize| trials[*place].merit().unwrap_or(0.0);
        let best_of = |has_flag: bool| {
            let fits = |trial: &Trial| {
                trial.is_gain && trial.is_confirmed && trial.variant.max_registers.is_some() == has_flag
            };
            (0..trials.len()).filter(|place| fits(&trials[*place])).max_by(|a, b| merit(a).total_cmp(&merit(b)))
        };
        let best = best_of(false);
        let with_flag = best_of(true).filter(|own| best.is_none_or(|best| merit(own) >= merit(&best) * MIN_GAIN));
        let old = tuner.original.snapshot.text(tuner.file);
        let entry = |trial: Trial| {
            let new = trial.variant.snapshot.text(tuner.file).text().to_string();
            let rewrite = Rewrite { path: old.path().into(), old: old.text().clone(), new };
            Entry {
                description: trial.variant.description(),
                speedup: trial.speedup,
                gains: trial.is_gain,
                diff: rewrite.diff(&shown_path(old.path())),
                flag: trial.variant.max_registers.map(register_flag),
                result: trial.result,
                rewrite,
            }
        };
        let mut tuning =
            Self { baseline, variants: trials.into_iter().map(entry).collect(), best, rejected, ..Self::default() };
        tuning.conclusion = tuning.conclude(tuner, with_flag);
        tuning
            .notes
            .extend(spent.map(|budget| format!("the budget of {} s ran out, so not all was tried", budget.as_secs())));
        if let Some(flag) = with_flag.and_then(|place| tuning.variants[place].flag.as_ref()) {
            tuning
                .notes
                .push(format!("{flag} is nvfortran's flag and has no edit; it limits every kernel of the file"));
        }
        tuning.notes.extend(tuning.winner().map_or(&tuning.baseline, |winner| &winner.result).notes.clone());
        tuning
    }

    pub fn winner(&self) -> Option<&Entry> {
        self.variants.get(self.best?)
    }

    fn conclude(&self, tuner: &Tuner, with_flag: Option<usize>) -> String {
        let gain = |entry: &Entry| format!("{:.2} times as fast: {}", entry.speedup.unwrap_or(1.0), entry.description);
        let tried = counted(self.variants.len(), "variant");
        match (self.winner(), with_flag.map(|place| &self.variants[place])) {
            (Some(winner), None) => gain(winner),
            (Some(winner), Some(flagged)) => format!("{}. Or {}", gain(winner), gain(flagged)),
            (None, Some(flagged)) => format!("no edit alone gains 3% beyond the noise, but this is {}", gain(flagged)),
            _ if self.variants.is_empty() => match &self.rejected[..] {
                [] => format!(
                    "nothing to try: {}",
                    tuner.hindrance().unwrap_or("its dependences and its form allow no other schedule")
                ),
                [first, ..] => format!("every variant was rejected; of the first, {}", first.reason),
            },
            _ if !self.baseline.measured => {
                let cause = self.baseline.not_measured.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
                format!("{tried} found, and none timed{cause}")
            }
            _ => {
                let verdict = self.baseline.verdict.as_ref().map(|verdict| format!("; the loop is {verdict}"));
                let limits = tuner.limits().into_iter().chain(tuner.hindrance().map(String::from));
                let reasons: String = verdict.into_iter().chain(limits.map(|limit| format!("; {limit}"))).collect();
                format!("nothing gains 3% beyond the noise, of {tried}{}", reasons.replace("is too few", "has too few"))
            }
        }
    }
}
