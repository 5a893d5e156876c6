//! Running, timing and comparing jobs on one GPU.

mod binaries;
mod buffers;
mod instruments;
mod kernel;
mod reference;
mod series;
mod timer;

use std::time::Duration;

use fortwarp_device::job::Job;
use fortwarp_device::protocol::{CHUNK_BYTES, Progress, Stage, Timings};
use fortwarp_device::result::{Contender, Measurement, Warning};
use fortwarp_device::{Gpu, WorkerError};

pub use binaries::Binaries;
use buffers::Plan;
pub use instruments::Instruments;
use instruments::Resident;
use kernel::Kernel;
use reference::Reference;
use series::{MAX_SAMPLES, Series};
use timer::{Calibration, Timer};

use crate::Result;
use crate::driver::Memory;
use crate::serve::Replies;

/// Long enough for a few of the driver's time slices.
const WATCH_FOR_OTHERS: Duration = Duration::from_millis(8);
const BUSY_SHARE: f64 = 0.1;

pub struct Bench {
    gpu: Gpu,
    instruments: Instruments,
    calibration: Option<Calibration>,
}

impl Bench {
    pub fn new(gpu: Gpu, instruments: Instruments) -> Self {
        Self { gpu, instruments, calibration: None }
    }

    pub fn run(&self, job: &Job, binaries: Binaries, replies: &Replies) -> Result<()> {
        replies.progress(Stage::Filling);
        let mut plan = Plan::default();
        plan.add(&job.buffers);
        let residents = plan.place(&self.instruments, 0)?;
        replies.progress(Stage::Checking);
        let kernel = Kernel::checked(&self.instruments, job, binaries, residents.iter().collect())?;
        replies.progress(Stage::Running);
        kernel.restore()?;
        self.instruments.context.profile(|| kernel.enqueue())?;

        replies.progress(Stage::Reading);
        let mut chunk = vec![0; CHUNK_BYTES];
        for (index, Resident { memory, .. }) in residents.iter().enumerate().filter(|(_, r)| r.buffer.written) {
            for offset in (0..memory.bytes()).step_by(CHUNK_BYTES) {
                let piece = &mut chunk[..CHUNK_BYTES.min((memory.bytes() - offset) as usize)];
                self.instruments.context.read(memory.address() + offset, piece)?;
                replies.chunk(index, piece);
            }
        }
        Ok(())
    }

    /// One result for each of at least one job. The whole fails if the first job does, or if the context is lost.
    pub fn compare(
        &mut self,
        jobs: &[Job],
        binaries: Vec<Result<Binaries>>,
        outputs: &[String],
        timings: Timings,
        replies: &Replies,
    ) -> Result<Vec<Result<Contender>>> {
        if let Some(Err(error)) = binaries.first() {
            return Err(error.clone());
        }
        replies.progress(Stage::Filling);
        let (calibration, busy) = self.calibrate()?;
        let instruments = &self.instruments;
        let timer = Timer::new(instruments, calibration)?;

        let mut plan = Plan::default();
        let planned = jobs.iter().zip(binaries).map(|(job, built)| built.map(|built| (built, plan.add(&job.buffers))));
        let planned: Vec<_> = planned.collect();
        let mut reference = Reference::of(jobs, outputs)?;
        let residents = plan.place(instruments, reference.bytes(&jobs[0]))?;
        reference.allocate(instruments, &residents)?;
        let scratch = self.eviction_scratch()?;

        let mut entrants = Vec::new();
        for (index, (job, planned)) in jobs.iter().zip(planned).enumerate() {
            let detail = (jobs.len() > 1).then(|| format!("{} of {}", index + 1, jobs.len()));
            let entrant = planned.and_then(|(binaries, slots)| {
                replies.progress(Progress { stage: Stage::Checking, detail: detail.clone() });
                let kernel =
                    Kernel::checked(instruments, job, binaries, slots.iter().map(|&s| &residents[s]).collect())?;
                replies.progress(Progress { stage: Stage::Running, detail });
                let mut series = Series::begin(kernel, &timer, scratch.as_ref())?;
                let differences = match index {
                    0 => reference.record(&residents).map(|()| Vec::new())?,
                    _ => reference.differences(instruments, &residents, &slots)?,
                };
                series.rehearse()?;
                Ok((series, differences))
            });
            match entrant {
                Err(error) if index == 0 || error.ends_worker() => return Err(error),
                entrant => entrants.push(entrant),
            }
        }

        // Taking turns spreads any drift of the clocks over all the jobs.
        replies.progress(Stage::Timing);
        for _ in 0..MAX_SAMPLES {
            entrants.iter_mut().flatten().try_for_each(|(series, _)| series.sample())?;
        }
        let finish = |(series, differences)| {
            Ok(Contender { measurement: self.conclude(series, timings, calibration, busy)?, differences })
        };
        entrants.into_iter().map(|entrant| entrant.map_or_else(|error| Ok(Err(error)), |e| finish(e).map(Ok))).collect()
    }

    /// A calibration is kept only if the GPU was free while it was made.
    fn calibrate(&mut self) -> Result<(Calibration, Option<Warning>)> {
        let lost_share = self.instruments.lost_share(WATCH_FOR_OTHERS)?;
        let busy = (lost_share > BUSY_SHARE).then_some(Warning::BusyGpu { lost_share });
        let calibration = self.calibration.map_or_else(|| Timer::calibrate(&self.instruments), Ok)?;
        if busy.is_none() {
            self.calibration = Some(calibration);
        }
        Ok((calibration, busy))
    }

    /// Several times the L2 cache, which does not evict strictly by age.
    fn eviction_scratch(&self) -> Result<Option<Memory>> {
        match self.instruments.context.allocate(5 * self.gpu.card.map_or(0, |card| card.l2_bytes)) {
            Err(WorkerError::OutOfMemory { .. }) => Ok(None),
            allocated => allocated.map(Some),
        }
    }

    fn conclude(
        &self,
        series: Series,
        wanted: Timings,
        calibration: Calibration,
        busy: Option<Warning>,
    ) -> Result<Measurement> {
        let cold_time_us = if wanted.cold { series.cold_us()? } else { None };
        let one_block_us = wanted.one_block.then(|| series.one_block_us()).transpose()?;
        series.warm_up()?;
        self.instruments.context.profile(|| series.kernel.enqueue())?;
        Ok(Measurement {
            gpu: self.gpu.clone(),
            copy_rate_gbs: calibration.copy_rate_gbs,
            checked: series.kernel.has_checks(),
            time_us: series.warm(),
            cold_time_us,
            one_block_us,
            warnings: busy.into_iter().chain(series.warnings).collect(),
            compiled: series.kernel.compiled,
        })
    }
}
