//! Tunes one kernel: tries other schedules stage by stage, each time from the best so far, and then times the best
//! once more beside the original.

mod ranking;
mod text;
mod trials;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use fortwarp_ide::kernels::Subject;
use fortwarp_ide::tune::{Stage, Step, Tuner, Variant};
use fortwarp_worker::Control;
use fortwarp_workspace::{Snapshot, in_parallel};

pub use ranking::Tuning;
use ranking::{Rejection, Trial};

use crate::measure::{Lab, Outcome, RefusalEntry, Report, Request};

pub const DEFAULT_BUDGET_SECONDS: u64 = 30;
pub const MAX_BUDGET_SECONDS: u64 = 86_400;

/// Each stage with how often it may be repeated while it gains, and from how many of the best it starts.
const STAGES: [(Stage, usize, usize); 3] =
    [(Stage::Structure, 3, 1), (Stage::VectorLength, 2, 2), (Stage::Limits, 1, 1)];
/// Variants are made and timed this many at a time, so that little is lost when the time is up.
const BATCH: usize = 12;
const MAX_STEPS: usize = 48;
const FINALISTS: usize = 4;
/// With this many threads any GPU is full; a variant with far fewer, and fewer than the original, is only slow.
const ENOUGH_THREADS: u64 = 1 << 18;
const STARVED: u64 = 16;

struct Search<'a> {
    lab: &'a Lab,
    control: &'a Control<'a>,
    say: &'a dyn Fn(String),
    tuner: Tuner,
    gpu: fortwarp_device::Gpu,
    deadline: Instant,
    baseline: Report,
    seen: HashSet<u64>,
    trials: Vec<Trial>,
    rejected: Vec<Rejection>,
    is_cut_short: bool,
}

impl Lab {
    /// The budget starts once the original is measured, so that a scheduler's queue does not count.
    pub fn tune(
        &self,
        snapshot: &Arc<Snapshot>,
        subject: Subject,
        request: &Request,
        budget: Duration,
        control: &Control,
        say: &dyn Fn(String),
    ) -> Result<Tuning> {
        say("measuring the loop as written".into());
        let (planned, outcome, options) = self.attempt(snapshot, subject, request, control)?;
        let mut baseline = Report::new(snapshot, &planned, &outcome);
        crate::history::remember(snapshot, subject, &planned, &mut baseline);
        let gpu = match outcome {
            Outcome::Refused(_) => return Ok(Tuning::refused(baseline)),
            Outcome::Untimed { gpu, .. } => gpu,
            Outcome::Timed(measurement) => measurement.gpu,
        };
        let tuner = match Tuner::new(snapshot, planned, options) {
            Ok(tuner) => tuner,
            Err(reason) => {
                baseline.refusal =
                    Some(RefusalEntry { file: baseline.file.clone(), line: baseline.line, reason: reason.into() });
                return Ok(Tuning::refused(baseline));
            }
        };
        let (seen, deadline) = (HashSet::from([tuner.original.signature()]), Instant::now() + budget);
        let (trials, rejected, is_cut_short) = Default::default();
        let mut search =
            Search { lab: self, control, say, tuner, gpu, deadline, baseline, seen, trials, rejected, is_cut_short };
        search.run()?;
        let Search { tuner, baseline, trials, rejected, is_cut_short, .. } = search;
        Ok(Tuning::new(&tuner, baseline, trials, rejected, is_cut_short.then_some(budget)))
    }
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        for (stage, rounds, width) in STAGES {
            let mut expanded = Vec::new();
            for round in 0..rounds {
                let leaders = self.leaders(if round == 0 { width } else { 1 });
                let fresh: Vec<_> =
                    leaders.into_iter().filter(|(leader, _)| !expanded.contains(&leader.steps)).collect();
                let mut steps = Vec::new();
                for (leader, registers) in &fresh {
                    let found = self.tuner.steps(leader, stage, &self.gpu, *registers);
                    steps.extend(found.into_iter().take(MAX_STEPS).map(|step| (leader, step)));
                    expanded.push(leader.steps.clone());
                }
                steps.chunks(BATCH).try_for_each(|batch| self.try_steps(stage, batch))?;
            }
        }
        self.confirm()
    }

    /// The best so far, each with its registers. The original is one of them until others beat it.
    fn leaders(&self, count: usize) -> Vec<(Variant, Option<u32>)> {
        let original = (1.0, &self.tuner.original, self.baseline.registers);
        let timed =
            self.trials.iter().filter_map(|trial| Some((trial.merit()?, &trial.variant, trial.result.registers)));
        let mut all: Vec<_> = [original].into_iter().chain(timed).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all.into_iter().take(count).map(|(_, variant, registers)| (variant.clone(), registers)).collect()
    }

    fn has_time(&mut self) -> Result<bool> {
        if self.control.cancel.is_cancelled() {
            bail!("cancelled");
        }
        self.is_cut_short |= Instant::now() >= self.deadline;
        Ok(!self.is_cut_short)
    }

    fn try_steps(&mut self, stage: Stage, steps: &[(&Variant, Step)]) -> Result<()> {
        if !self.has_time()? {
            return Ok(());
        }
        let what = match stage {
            Stage::Structure => "loop orders and mappings",
            Stage::VectorLength => "vector lengths",
            Stage::Limits => "limits on gangs and registers",
        };
        let best = self.trials.iter().filter_map(|trial| trial.speedup).fold(1.0, f64::max);
        let so_far = if best > 1.0 { format!(", the best {best:.2} times as fast") } else { String::new() };
        (self.say)(format!("trying {what} ({} variants so far{so_far})", self.trials.len()));
        let tuner = &self.tuner;
        let made = in_parallel(steps, |(from, step)| with_sequels(tuner, from, step));
        let mut made: Vec<_> = made.into_iter().flatten().collect();
        // Of variants that would run alike, the simplest is kept.
        made.sort_by_key(|variant| variant.as_ref().map_or(0, |variant| variant.steps.len()));
        let fewest_threads = self.tuner.original.threads().min(ENOUGH_THREADS) / STARVED;
        let mut variants = Vec::new();
        for variant in made {
            match variant {
                Ok(variant) if variant.threads() >= fewest_threads && self.seen.insert(variant.signature()) => {
                    variants.push(variant)
                }
                Ok(_) => {}
                Err(rejection) => self.rejected.push(rejection),
            }
        }
        if self.baseline.measured { self.time(&variants) } else { self.compile(&variants) }
    }

    /// The best of many noisy times is too good, so the promise comes from a second timing.
    fn confirm(&mut self) -> Result<()> {
        self.trials.sort_by(|a, b| b.merit().unwrap_or(0.0).total_cmp(&a.merit().unwrap_or(0.0)));
        let mut places = [FINALISTS, 1];
        let is_finalist = |trial: &mut Trial| {
            let left = &mut places[usize::from(trial.variant.max_registers.is_some())];
            let is_chosen = trial.is_gain && *left > 0;
            *left -= usize::from(is_chosen);
            is_chosen
        };
        let finalists: Vec<Variant> = self.trials.extract_if(.., is_finalist).map(|trial| trial.variant).collect();
        if finalists.is_empty() {
            return Ok(());
        }
        (self.say)("timing the best again".into());
        let others = self.trials.len();
        self.time(&finalists)?;
        self.trials[others..].iter_mut().for_each(|trial| trial.is_confirmed = true);
        Ok(())
    }
}

/// The variant that a step makes, and those that it prepares for.
fn with_sequels(tuner: &Tuner, from: &Variant, step: &Step) -> Vec<Result<Variant, Rejection>> {
    let description = || [&from.steps[..], std::slice::from_ref(&step.description)].concat().join("; ");
    let made = tuner.take(from, step).map_err(|reason| Rejection { description: description(), reason });
    let follow = |made: &Variant| -> Vec<_> {
        tuner.sequels(made, step).iter().flat_map(|next| with_sequels(tuner, made, next)).collect()
    };
    let sequels = made.as_ref().map(follow).unwrap_or_default();
    [made].into_iter().chain(sequels).collect()
}
