//! All that is known of one measured kernel. It serialises as the JSON of `fortwarp measure`.

use fortwarp_device::result::{Compiled, Measurement, Spread};
use fortwarp_device::{BlockUsage, Gpu, Limiter, Occupancy, Verdict, Workload, units};
use fortwarp_ide::kernels::{Planned, describe_launch, describe_sizes};
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::sizes::Source;
use fortwarp_sema::Value;
use fortwarp_workspace::Snapshot;
use serde::Serialize;
use serde_json::json;

use super::Outcome;
use super::offload::Offload;
use super::verify::Verification;
use crate::gpu::GpuOrigin;
use crate::history::Previous;
use crate::shown::shown_path;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub file: String,
    pub line: u32,
    pub procedure: String,
    pub gpu: Option<String>,
    pub gpu_source: Option<GpuOrigin>,
    pub measured: bool,
    pub time_us: Option<Spread>,
    pub cold_time_us: Option<f64>,
    pub one_block_us: Option<f64>,
    pub registers: Option<u32>,
    pub spill_bytes: Option<u32>,
    pub shared_bytes: Option<u32>,
    pub block: Option<[u32; 3]>,
    pub grid: Option<[u32; 3]>,
    pub launches: Option<usize>,
    pub blocks_per_sm: Option<u32>,
    pub occupancy: Option<f64>,
    pub limited_by: Option<Limiter>,
    pub waves_per_sm: Option<f64>,
    pub bytes: Option<u64>,
    pub flops: Option<f64>,
    pub bandwidth_gbs: Option<f64>,
    pub copy_rate_gbs: Option<f64>,
    pub verdict: Option<Verdict>,
    pub previous: Option<Previous>,
    pub sizes: Vec<SizeEntry>,
    pub offload: Option<Offload>,
    pub verified: Option<bool>,
    pub verification: Option<String>,
    pub refusal: Option<RefusalEntry>,
    /// Why nothing was timed.
    pub not_measured: Option<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub launch_lines: Vec<String>,
    #[serde(skip)]
    pub size_lines: Vec<String>,
    /// With registers unknown, the occupancy is an upper bound, which the JSON leaves out.
    #[serde(skip)]
    pub fit: Option<(Gpu, Occupancy)>,
    /// Whether double precision takes most of the time for arithmetic.
    #[serde(skip)]
    pub is_double: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeEntry {
    pub name: String,
    pub value: serde_json::Value,
    pub source: &'static str,
}

#[derive(Clone, Debug, Serialize)]
pub struct RefusalEntry {
    pub file: String,
    pub line: u32,
    pub reason: String,
}

impl RefusalEntry {
    pub fn new(snapshot: &Snapshot, refusal: &fortwarp_kernel::ir::Refusal) -> Self {
        let place = snapshot.locate(refusal.span);
        Self { file: shown_path(place.path), line: place.line, reason: refusal.reason.clone() }
    }
}

impl Report {
    pub fn new(snapshot: &Snapshot, planned: &Planned, outcome: &Outcome) -> Self {
        let (plan, place) = (&planned.plan, snapshot.locate(planned.plan.kernel.header));
        let size = |size: &fortwarp_kernel::sizes::Size| SizeEntry {
            name: size.name.clone(),
            value: match size.value {
                Value::Integer(value) => json!(value),
                Value::Logical(value) => json!(value),
                _ => json!(size.value.real()),
            },
            source: size.source.name(),
        };
        let mut report = Self {
            file: shown_path(place.path),
            line: place.line,
            procedure: snapshot.program().scope(plan.kernel.procedure).name.to_string(),
            sizes: plan.sizes.reported.iter().map(size).collect(),
            size_lines: describe_sizes(snapshot, &plan.sizes.reported),
            launch_lines: describe_launch(plan),
            is_double: 2.0 * plan.sizes.flops[1] > plan.sizes.flops[0],
            ..Self::default()
        };
        let is_named = |name: &str| {
            let name = name.split(['%', '(']).next().unwrap_or(name);
            let program = snapshot.program();
            program.lookup(plan.kernel.procedure, name).is_some()
                || program
                    .files()
                    .flat_map(|file| file.scopes())
                    .any(|(scope, _)| program.lookup(scope, name).is_some())
        };
        let unused = snapshot.config().flagged_sizes.keys().filter(|name| !is_named(name));
        report.notes.extend(unused.map(|name| format!("`--set {name}` does nothing, since no variable has that name")));
        match (outcome, planned.translation(snapshot)) {
            (Outcome::Refused(refusal), _) | (_, Err(refusal)) => {
                report.refusal = Some(RefusalEntry::new(snapshot, refusal))
            }
            (Outcome::Untimed { gpu, origin, compiled, cause }, Ok(translation)) => {
                report.add_kernel(planned, translation, gpu, compiled.as_ref().ok());
                (report.gpu_source, report.not_measured) =
                    (Some(*origin), cause.as_ref().map(fortwarp_device::WorkerError::message));
                report.notes.extend(compiled.as_ref().err().map(fortwarp_device::WorkerError::message));
            }
            (Outcome::Timed(measurement), Ok(translation)) => {
                report.add_kernel(planned, translation, &measurement.gpu, Some(&measurement.compiled));
                report.add_times(planned, translation, measurement);
            }
        }
        report
    }

    fn add_kernel(&mut self, planned: &Planned, translation: &Translation, gpu: &Gpu, compiled: Option<&Compiled>) {
        let (plan, job) = (&planned.plan, &translation.job);
        let launch = &job.launches[plan.main_launch()];
        let function = compiled.and_then(|compiled| compiled.function(&launch.function));
        let usage =
            function.map_or(BlockUsage::of_threads(launch.threads_per_block()), |function| function.usage(launch));
        let occupancy = Occupancy::of(gpu, usage);
        (self.gpu, self.block, self.grid, self.launches) =
            (Some(gpu.name.clone()), Some(launch.block), Some(launch.grid), Some(job.launches.len()));
        (self.bytes, self.flops) = (Some(plan.sizes.bytes_moved), Some(plan.sizes.flops.iter().sum::<f64>().round()));
        if let Some(function) = function {
            (self.registers, self.spill_bytes, self.shared_bytes) =
                (Some(function.registers), Some(function.spill_bytes), Some(usage.shared_bytes));
            (self.blocks_per_sm, self.occupancy, self.limited_by) =
                (Some(occupancy.blocks_per_sm), Some(occupancy.fraction), Some(occupancy.limited_by));
            self.waves_per_sm = occupancy.waves(launch.blocks());
        }
        self.fit = Some((gpu.clone(), occupancy));
        self.notes.extend(translation.notes.iter().cloned());
        self.add_caveats(planned, translation, gpu);
        self.offload = plan.kernel.model.is_none().then(|| Offload::of(planned, translation));
    }

    fn add_caveats(&mut self, planned: &Planned, translation: &Translation, gpu: &Gpu) {
        let (kernel, sizes) = (&planned.plan.kernel, &planned.plan.sizes);
        let names = |ids: &mut dyn Iterator<Item = fortwarp_kernel::ir::VariableId>| {
            let names: Vec<String> = ids.map(|id| format!("`{}`", kernel[id].name)).collect();
            let more = if names.len() > 6 { format!(" and {} more", names.len() - 6) } else { String::new() };
            (!names.is_empty()).then(|| names[..names.len().min(6)].join(", ") + &more)
        };
        if let Some(names) = names(&mut sizes.steering.iter().copied()) {
            self.notes.push(format!("the values of {names} are made up, and decide subscripts or branches, so real data may take another time"));
        }
        let is_layout_changed = |id: &_| sizes.scattered_members.contains(id);
        if let Some(names) = names(&mut translation.variables.iter().copied().filter(is_layout_changed)) {
            self.notes.push(format!("{names} lie in arrays of structures, and are measured as arrays of their own"));
        }
        if sizes.reported.iter().all(|size| size.source != Source::Assumed)
            && let Some(names) =
                names(&mut translation.variables.iter().copied().filter(|id| sizes.assumed_bounds.contains(id)))
        {
            self.notes.push(format!("the shapes of {names} are assumed to be just what the loop reaches"));
        }
        if sizes.bytes_moved == 0 {
            self.notes.push("at these sizes and values the loop reads and writes no array".to_owned());
        } else if gpu.card.is_some_and(|card| sizes.bytes_moved < card.l2_bytes) {
            self.notes.push(format!(
                "the {} read and written fit the L2 cache, so the cold time is nearer to a real run's",
                units::bytes(sizes.bytes_moved)
            ));
        }
    }

    fn add_times(&mut self, planned: &Planned, translation: &Translation, measurement: &Measurement) {
        let (plan, Some((gpu, occupancy))) = (&planned.plan, &self.fit) else { return };
        let workload = Workload {
            time_us: measurement.time_us.median,
            launches: translation.job.launches.len() as u32,
            bytes: plan.sizes.bytes_moved,
            fp32_flops: plan.sizes.flops[0],
            fp64_flops: plan.sizes.flops[1],
            blocks: translation.job.launches[plan.main_launch()].blocks(),
            occupancy: *occupancy,
        };
        (self.measured, self.gpu_source, self.time_us) = (true, Some(GpuOrigin::Attached), Some(measurement.time_us));
        (self.cold_time_us, self.one_block_us) = (measurement.cold_time_us, measurement.one_block_us);
        (self.bandwidth_gbs, self.copy_rate_gbs) = (Some(workload.bandwidth_gbs()), Some(measurement.copy_rate_gbs));
        self.verdict = Some(Verdict::of(&workload, gpu, measurement.copy_rate_gbs));
        self.notes.extend(measurement.warnings.iter().map(ToString::to_string));
    }

    pub fn add_verification(&mut self, verification: Verification) {
        (self.verified, self.verification) = (verification.agrees, Some(verification.account));
    }

    pub fn is_faulty(&self) -> bool {
        self.refusal.is_some() || self.verified == Some(false)
    }
}
