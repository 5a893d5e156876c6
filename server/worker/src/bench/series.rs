//! The timing of one kernel: how many passes make a sample, and how many samples are taken.
//!
//! Every sample starts from fresh inputs. Within a sample, passes run on each other's results, but only after a
//! rehearsal has shown that this keeps them in bounds, finite and equally long.

use fortwarp_device::result::{Spread, Warning};

use super::kernel::Kernel;
use super::timer::{Timer, spread};
use crate::Result;
use crate::driver::{Graph, Memory};

/// How long a sample should be, to drown the uncertainty of the events.
const BURST_US: f64 = 1500.0;
const MAX_PASSES: u32 = 100;
/// How long the samples of one kind may take together.
const BUDGET_US: f64 = 60_000.0;
const FEWEST_SAMPLES: usize = 3;
pub const MAX_SAMPLES: usize = 11;

pub struct Series<'a> {
    pub kernel: Kernel<'a>,
    pub warnings: Vec<Warning>,
    timer: &'a Timer<'a>,
    scratch: Option<&'a Memory>,
    single: Graph,
    /// The passes of a sample, if they are more than one.
    burst: Option<(u32, Graph)>,
    estimate_us: f64,
    samples: Vec<f64>,
}

impl<'a> Series<'a> {
    /// Runs one plain pass from fresh inputs, and leaves its results in the buffers.
    pub fn begin(kernel: Kernel<'a>, timer: &'a Timer<'a>, scratch: Option<&'a Memory>) -> Result<Self> {
        kernel.restore()?;
        // Outside a graph, a refused launch says which it was.
        let estimate_us = timer.direct(|| kernel.enqueue())?;
        let single = kernel.graph(1)?;
        Ok(Self { kernel, warnings: Vec::new(), timer, scratch, single, burst: None, estimate_us, samples: Vec::new() })
    }

    /// Decides on the passes of a sample. The buffers must be as [`Series::begin`] left them.
    pub fn rehearse(&mut self) -> Result<()> {
        let abnormal = self.kernel.abnormal()?;
        if abnormal > 0 {
            self.warnings.push(Warning::AbnormalValues { count: abnormal });
        }
        if self.estimate_us < BUDGET_US {
            // A first launch also loads code and sets local memory aside.
            self.kernel.restore()?;
            self.estimate_us = self.timer.warm(&self.single)?;
        }
        let passes = ((BURST_US / self.estimate_us) as u32).min(MAX_PASSES);
        if passes > 1 {
            let burst = self.kernel.graph(passes)?;
            if self.repeats_alike(passes, &burst, abnormal)? {
                self.burst = Some((passes, burst));
            } else {
                self.warnings.push(Warning::TimedSingly);
            }
        }
        Ok(())
    }

    fn repeats_alike(&self, passes: u32, burst: &Graph, abnormal: u64) -> Result<bool> {
        if self.kernel.first_bad_subscript(passes + 1)?.is_some() {
            return Ok(false);
        }
        // Cold times, because restoring the inputs leaves the cache otherwise than a pass does.
        let time_after = |earlier: Option<&Graph>| {
            self.kernel.restore()?;
            earlier.map_or(Ok(()), Graph::launch)?;
            self.scratch.map_or_else(|| self.timer.warm(&self.single), |scratch| self.timer.cold(&self.single, scratch))
        };
        // Noise only ever adds time, so a difference is believed once the best of several tries still shows it.
        let (mut first, mut last) = (f64::MAX, f64::MAX);
        for _ in 0..5 {
            first = first.min(time_after(None)?);
            last = last.min(time_after(Some(burst))?);
            if (first - last).abs() <= 0.15 * first + 2.0 {
                return Ok(self.kernel.abnormal()? <= abnormal);
            }
        }
        Ok(false)
    }

    /// Takes one more warm sample, unless there are enough.
    pub fn sample(&mut self) -> Result<()> {
        let (passes, graph) = self.burst.as_ref().map_or((1, &self.single), |(passes, graph)| (*passes, graph));
        if self.samples.len() < affordable(self.estimate_us * f64::from(passes)).clamp(FEWEST_SAMPLES, MAX_SAMPLES) {
            self.kernel.restore()?;
            self.samples.push(self.timer.warm(graph)? / f64::from(passes));
        }
        Ok(())
    }

    pub fn warm(&self) -> Spread {
        Spread::of(&self.samples).expect("samples are taken before they are read")
    }

    pub fn cold_us(&self) -> Result<Option<f64>> {
        self.scratch.map(|scratch| self.median_on_fresh_inputs(|| self.timer.cold(&self.single, scratch))).transpose()
    }

    pub fn one_block_us(&self) -> Result<f64> {
        let graph = self.kernel.one_block_graph()?;
        self.median_on_fresh_inputs(|| self.timer.warm(&graph))
    }

    /// Leaves the buffers, and as far as it can the caches, as the passes of a sample find them.
    pub fn warm_up(&self) -> Result<()> {
        self.kernel.restore()?;
        if self.burst.is_some() { self.kernel.enqueue() } else { Ok(()) }
    }

    fn median_on_fresh_inputs(&self, time: impl Fn() -> Result<f64>) -> Result<f64> {
        let count = affordable(self.estimate_us).clamp(1, 5);
        Ok(spread(count, || self.kernel.restore().and_then(|()| time()))?.median)
    }
}

fn affordable(sample_us: f64) -> usize {
    (BUDGET_US / sample_us) as usize
}
