//! Measures one kernel: translates it, has the worker compile and time it, and checks it against gfortran on request.

mod offload;
mod plots;
mod report;
mod text;
mod tools;
mod verify;

use anyhow::{Result, bail};
use fortwarp_device::protocol::{Compilation, Timings};
use fortwarp_device::result::{Compiled, Measurement};
use fortwarp_device::{BadSubscript, BlockUsage, Gpu, Occupancy, WorkerError};
use fortwarp_ide::kernels::{Planned, Subject};
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::ir::Refusal;
use fortwarp_kernel::plan::{DEFAULT_MEMORY_BYTES, Options};
use fortwarp_kernel::sizes::Reached;
use fortwarp_worker::{Client, Control};
use fortwarp_workspace::Snapshot;

pub use report::{RefusalEntry, Report};
pub use tools::{Compilers, GFORTRAN_VARIABLE};

use crate::gpu::{GpuOrigin, WorkerOptions};

/// How often sizes are chosen again after made-up inputs lead outside an array, or the GPU is too full.
const MAX_ATTEMPTS: usize = 5;
/// From this many waves on, one block is timed alone too.
const MANY_WAVES: f64 = 4.0;

/// The worker processes, which start when first used and stay warm.
pub struct Lab {
    pub options: WorkerOptions,
    pub worker: Client,
    /// For compiling, which needs no GPU and so no launcher.
    pub compiler: Client,
}

#[derive(Clone, Default)]
pub struct Request {
    pub options: Options,
    pub no_run: bool,
    pub verify: Option<Compilers>,
}

/// How far a kernel got.
pub enum Outcome {
    Refused(Refusal),
    /// With why it was not timed, unless that was the request; and if it was not compiled either, why not.
    Untimed {
        gpu: Gpu,
        origin: GpuOrigin,
        compiled: Result<Compiled, WorkerError>,
        cause: Option<WorkerError>,
    },
    Timed(Box<Measurement>),
}

impl Lab {
    pub fn new(options: &WorkerOptions) -> Result<Self> {
        Ok(Self { options: options.clone(), worker: options.client()?, compiler: options.local_client()? })
    }

    pub fn compile(&self, source: String, gpu: &Gpu, control: &Control) -> Result<Compiled, WorkerError> {
        self.compiler.compile(Compilation { source, architecture: gpu.architecture, max_registers: None }, control)
    }

    pub fn measure(
        &self,
        snapshot: &Snapshot,
        subject: Subject,
        request: &Request,
        control: &Control,
    ) -> Result<Report> {
        let (planned, outcome, _) = self.attempt(snapshot, subject, request, control)?;
        let mut report = Report::new(snapshot, &planned, &outcome);
        crate::history::remember(snapshot, subject, &planned, &mut report);
        if let (Some(compilers), false) = (&request.verify, matches!(outcome, Outcome::Refused(_))) {
            let on_gpu = matches!(outcome, Outcome::Timed(_)).then_some((&self.worker, &planned));
            report.add_verification(verify::verify(snapshot, subject, &request.options, on_gpu, compilers, control)?);
        }
        Ok(report)
    }

    /// With the options that the plan was made from in the end.
    pub fn attempt(
        &self,
        snapshot: &Snapshot,
        subject: Subject,
        request: &Request,
        control: &Control,
    ) -> Result<(Planned, Outcome, Options)> {
        let mut options = request.options.clone();
        for attempt in 1.. {
            let planned = Planned::new(snapshot, subject, &options);
            let translation = match planned.translation(snapshot) {
                Ok(translation) => translation,
                Err(refusal) => {
                    let outcome = Outcome::Refused(refusal.clone());
                    return Ok((planned, outcome, options));
                }
            };
            let has_assumptions = !planned.plan.sizes.assumed_bounds.is_empty() && attempt < MAX_ATTEMPTS;
            let outcome =
                match (!request.no_run).then(|| self.worker.measure(&translation.job, timings(&planned), control)) {
                    Some(Ok(measurement)) => Outcome::Timed(Box::new(measurement)),
                    Some(Err(WorkerError::OutOfBounds { subscript })) => {
                        match stretch(&planned, translation, &subscript).filter(|_| attempt < MAX_ATTEMPTS) {
                            Some(reached) => {
                                options.reached.push(reached);
                                continue;
                            }
                            None => Outcome::Refused(out_of_bounds(&planned, translation, &subscript)),
                        }
                    }
                    Some(Err(WorkerError::OutOfMemory { .. })) if has_assumptions => {
                        options.memory_bytes =
                            Some(options.memory_bytes.unwrap_or(DEFAULT_MEMORY_BYTES).min(translation.job.bytes()) / 4);
                        continue;
                    }
                    Some(Err(error)) if !error.is_absent_gpu() => bail!(error.message()),
                    cause => {
                        let (gpu, origin) = self.options.target_gpu(snapshot.config())?;
                        let compiled = self.compile(translation.job.source.clone(), &gpu, control);
                        if let Err(error) = &compiled
                            && (request.no_run || !matches!(error, WorkerError::NoNvrtc { .. }))
                        {
                            bail!(error.message());
                        }
                        Outcome::Untimed { gpu, origin, compiled, cause: cause.and_then(Result::err) }
                    }
                };
            return Ok((planned, outcome, options));
        }
        bail!("no sizes were found that the loop runs with")
    }
}

/// One block alone says something only where blocks take turns and each runs a loop of its own.
fn timings(planned: &Planned) -> Timings {
    let shape = planned.plan.main_shape();
    let usage = BlockUsage::of_threads(shape.threads());
    let waves = Occupancy::of(&Gpu::fallback(), usage).waves(shape.blocks());
    Timings { cold: true, one_block: waves.is_some_and(|waves| waves >= MANY_WAVES) }
}

/// Room for a subscript that made-up data produced. The first bad one is rarely the worst, so it asks for more.
fn stretch(planned: &Planned, translation: &Translation, fault: &BadSubscript) -> Option<Reached> {
    let (_, array) = translation.site(fault.site as u64)?;
    let sizes = &planned.plan.sizes;
    let is_made_up = sizes.is_made_up() || sizes.assumed_bounds.contains(&array);
    let extent = fault.upper.saturating_sub(fault.lower).max(1);
    let subscript = match fault.value > fault.upper {
        true => fault.value.saturating_add(extent.max(fault.value.saturating_sub(fault.upper))),
        false => fault.value.saturating_sub(fault.lower.saturating_sub(fault.value).saturating_mul(2)),
    };
    let is_input = planned.plan.kernel.variables.get(array.0 as usize)?.path().is_some();
    (is_made_up && is_input && subscript.unsigned_abs() < 1 << 28).then_some(Reached {
        array,
        dimension: usize::try_from(fault.dimension).ok()?.checked_sub(1)?,
        subscript,
    })
}

fn out_of_bounds(planned: &Planned, translation: &Translation, fault: &BadSubscript) -> Refusal {
    let kernel = &planned.plan.kernel;
    let site = translation
        .site(fault.site as u64)
        .and_then(|(span, array)| Some((span, kernel.variables.get(array.0 as usize)?)));
    let (span, name) = site.map_or((kernel.header, "an array"), |(span, array)| (span, array.name.as_str()));
    let BadSubscript { dimension, value, lower, upper, .. } = *fault;
    let what = match dimension {
        0 => format!(
            "element {} of `{name}` is reached, and it has {}",
            value.saturating_add(1),
            upper.saturating_add(1)
        ),
        _ => format!("subscript {dimension} of `{name}` reaches {value}, outside {lower}:{upper}"),
    };
    Refusal { span, reason: format!("{what}; {}", WorkerError::OutOfBounds { subscript: *fault }.next_step()) }
}
