//! Other schedules for a kernel. Each is an edit of the source, read and translated afresh, so that what is timed is
//! what the user would get.

mod concurrent;
mod gangs;
mod launch;
mod mapping;
mod nest;
mod order;
mod sink;
mod sizes;
mod split;

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use fortwarp_device::Gpu;
use fortwarp_device::job::Job;
use fortwarp_kernel::cuda::{Translation, join};
use fortwarp_kernel::ir::{Form, StatementKind, any_statement};
use fortwarp_kernel::plan::{Options, Plan};
use fortwarp_sema::ScopeId;
use fortwarp_sema::hir::Model;
use fortwarp_source::FileId;
use fortwarp_workspace::{Fypp, Snapshot};

use crate::kernels::{Planned, Subject, describe_obstacle};
use crate::{TextEdit, apply_edits};

/// Register limits at which another block or more fits on an SM.
const REGISTER_LIMITS: [u32; 8] = [168, 128, 96, 80, 64, 48, 40, 32];
const MAX_REGISTER_LIMITS: usize = 3;

/// The kinds of change, in the order in which they are best tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Interchanging, collapsing, tiling and splitting, and which loop takes which level.
    Structure,
    VectorLength,
    /// Of gangs and of registers.
    Limits,
}

/// A kernel as some text of its file has it.
#[derive(Clone)]
pub struct Variant {
    pub snapshot: Arc<Snapshot>,
    /// What was changed, in order. The original has none.
    pub steps: Vec<String>,
    /// A compiler flag, which no edit can express.
    pub max_registers: Option<u32>,
    /// One for each kernel that the original has become.
    pub parts: Vec<Arc<Planned>>,
    /// Whether its edited text alone would lead to other assumed sizes.
    pub has_borrowed_sizes: bool,
    /// Its places among the procedure's kernels.
    places: Range<usize>,
    /// The place in `steps` of the mapping that a later one would undo.
    mapping: Option<usize>,
}

/// A change that is allowed, and not made yet.
#[derive(Clone)]
pub struct Step {
    pub description: String,
    edits: Vec<TextEdit>,
    max_registers: Option<u32>,
    /// The one of its kind that an expert would try first on its nest.
    is_favourite: bool,
    /// It may pay only once the loops are then mapped anew.
    pub is_preparation: bool,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Interchange,
    /// It sets every level of a kernel's only nest.
    WholeMapping,
    Other,
}

impl Step {
    fn new(description: String, edits: Vec<TextEdit>) -> Self {
        Self { description, edits, max_registers: None, is_favourite: false, is_preparation: false, kind: Kind::Other }
    }
}

/// One kernel of a variant.
#[derive(Clone, Copy)]
struct Site<'a> {
    snapshot: &'a Snapshot,
    subject: Subject<'a>,
    plan: &'a Plan,
}

pub struct Tuner {
    pub original: Variant,
    pub file: FileId,
    procedure: ScopeId,
    options: Options,
}

impl Tuner {
    /// `planned` must translate, and come from `options`. The error says why there is nothing to tune.
    pub fn new(snapshot: &Arc<Snapshot>, planned: Planned, options: Options) -> Result<Self, &'static str> {
        let (program, kernel) = (snapshot.program(), &planned.plan.kernel);
        let place =
            Subject::kernels_of(program, kernel.procedure).iter().position(|own| own.span(program) == kernel.span);
        let place = place.ok_or("this loop has no directive, and so no schedule to tune; offload it first")?;
        let (file, procedure) = (snapshot.file_range(kernel.header).file, kernel.procedure);
        let original = Variant {
            snapshot: snapshot.clone(),
            steps: Vec::new(),
            max_registers: None,
            parts: vec![Arc::new(planned)],
            has_borrowed_sizes: false,
            places: place..place + 1,
            mapping: None,
        };
        Ok(Self { original, file, procedure, options })
    }

    /// Why there is less to try than usual.
    pub fn hindrance(&self) -> Option<&'static str> {
        let is_concurrent = self.original.parts[0].plan.kernel.model == Some(Model::Stdpar);
        let left = "`do concurrent` leaves the order of its indices, the block and the grid to the compiler";
        self.why_unchangeable().or(is_concurrent.then_some(left))
    }

    /// What in the loop itself holds it back, whatever its schedule.
    pub fn limits(&self) -> Vec<String> {
        let (snapshot, Plan { kernel, schedule, .. }) = (&self.original.snapshot, &self.original.parts[0].plan);
        let held_back = kernel.loops().into_iter().find_map(|nest| {
            let is_sequential = kernel.form != Form::Global && schedule.group_of(nest.id).is_none();
            let obstacle = schedule.dependences[&nest.id].obstacles.first().filter(|_| is_sequential)?;
            let name = &kernel[nest.index].name;
            Some(format!(
                "the loop over `{name}` stays sequential, as {}",
                describe_obstacle(snapshot, kernel, obstacle)
            ))
        });
        let has_atomics = any_statement(&kernel.body, &|own| matches!(own.kind, StatementKind::Atomic { .. }));
        let atomics = has_atomics.then(|| "its atomic updates of one element take turns under any schedule".into());
        held_back.into_iter().chain(atomics).collect()
    }

    fn why_unchangeable(&self) -> Option<&'static str> {
        let (snapshot, kernel) = (&self.original.snapshot, &self.original.parts[0].plan.kernel);
        let holders: Vec<_> = snapshot.sources_holding(self.file).collect();
        match kernel.form {
            Form::Global => {
                Some("a CUDA kernel's own code depends on its block, so only its registers could be limited")
            }
            Form::Serial => Some("a `serial` region has one thread"),
            _ if holders.len() > 1 => Some("several sources include this file, so it is not edited"),
            _ if holders.iter().any(|source| source.fypp != Fypp::Unused) => Some("a fypp template is not edited"),
            _ => None,
        }
    }

    fn sites<'a>(&self, variant: &'a Variant) -> Vec<Site<'a>> {
        let subjects = Subject::kernels_of(variant.snapshot.program(), self.procedure);
        let site = |(subject, planned): (&Subject<'a>, &'a Arc<Planned>)| Site {
            snapshot: &variant.snapshot,
            subject: *subject,
            plan: &planned.plan,
        };
        let sites = subjects[variant.places.clone()].iter().zip(&variant.parts).map(site);
        sites.filter(|_| self.why_unchangeable().is_none()).collect()
    }

    /// The changes of one stage that the dependences allow, the most promising first.
    pub fn steps(&self, from: &Variant, stage: Stage, gpu: &Gpu, registers: Option<u32>) -> Vec<Step> {
        let sites = self.sites(from);
        let all =
            |find: &dyn Fn(Site) -> Vec<Step>| with_favourites_together(sites.iter().flat_map(|site| find(*site)));
        match stage {
            Stage::Structure => {
                let kinds = [gangs::steps, order::steps, sink::steps, mapping::steps, concurrent::steps, split::steps];
                let mut steps: Vec<Step> = kinds.iter().flat_map(|kind| all(kind)).collect();
                steps.sort_by_key(|step| !step.is_favourite);
                steps
            }
            Stage::VectorLength => all(&launch::vector_lengths),
            Stage::Limits => [all(&|site| launch::gang_caps(site, gpu)), register_limits(registers)].concat(),
        }
    }

    /// What to try on the variant that `step` has made, if that `is_preparation`.
    pub fn sequels(&self, from: &Variant, step: &Step) -> Vec<Step> {
        let sites = if step.is_preparation { self.sites(from) } else { Vec::new() };
        let kinds = [order::steps, mapping::steps, concurrent::steps].into_iter();
        let steps = kinds.flat_map(|kind| with_favourites_together(sites.iter().copied().flat_map(kind)));
        // One interchange after another would only undo it.
        steps.filter(|next| next.is_favourite && [step.kind, next.kind] != [Kind::Interchange; 2]).collect()
    }

    /// Makes a change. The error says why the result cannot be compared with the original.
    pub fn take(&self, from: &Variant, step: &Step) -> Result<Variant, String> {
        let mut variant = from.clone();
        if step.kind == Kind::WholeMapping && from.parts.len() == 1 {
            if let Some(undone) = from.mapping {
                variant.steps.remove(undone);
            }
            variant.mapping = Some(variant.steps.len());
        }
        variant.steps.push(step.description.clone());
        variant.max_registers = step.max_registers.or(from.max_registers);
        if step.edits.is_empty() {
            return Ok(variant);
        }
        let text = apply_edits(&from.snapshot, self.file, &step.edits);
        let is_here = step.edits.iter().all(|edit| edit.range.file == self.file);
        let snapshot = from.snapshot.with_text(self.file, text.into()).filter(|_| is_here);
        let snapshot = Arc::new(snapshot.ok_or("the loop is spread over several files")?);
        let subjects = Subject::kernels_of(snapshot.program(), self.procedure);
        let gained = subjects.len().checked_sub(Subject::kernels_of(from.snapshot.program(), self.procedure).len());
        variant.places.end += gained.ok_or("the edited loop could not be read")?;
        (variant.parts, variant.has_borrowed_sizes) = Default::default();
        for subject in &subjects[variant.places.clone()] {
            let (planned, has_borrowed) =
                sizes::plan_like(&self.original.parts[0].plan, &snapshot, *subject, &self.options)?;
            planned.translation(&snapshot).map_err(|refusal| refusal.reason.clone())?;
            variant.parts.push(Arc::new(planned));
            variant.has_borrowed_sizes |= has_borrowed;
        }
        Ok(Variant { snapshot, ..variant })
    }

    /// The buffers that hold the original's results.
    pub fn outputs(&self) -> Vec<String> {
        let translation = self.original.translations()[0].1;
        translation.outputs.iter().map(|output| translation.job.buffers[*output].name.clone()).collect()
    }
}

impl Variant {
    pub fn description(&self) -> String {
        self.steps.join("; ")
    }

    fn translations(&self) -> Vec<(&Plan, &Translation)> {
        self.parts.iter().filter_map(|part| Some((&part.plan, part.translation(&self.snapshot).ok()?))).collect()
    }

    pub fn job(&self) -> Job {
        Job { max_registers: self.max_registers, ..join(&self.translations()) }
    }

    /// Equal for variants that would run alike.
    pub fn signature(&self) -> u64 {
        let (job, mut hasher) = (self.job(), std::hash::DefaultHasher::new());
        job.source.lines().filter(|line| !line.trim_start().starts_with("//")).for_each(|line| line.hash(&mut hasher));
        job.launches.iter().for_each(|launch| (launch.grid, launch.block).hash(&mut hasher));
        job.max_registers.hash(&mut hasher);
        hasher.finish()
    }

    /// Of the largest launch.
    pub fn threads(&self) -> u64 {
        let shapes = self.parts.iter().flat_map(|part| &part.plan.shapes);
        shapes.map(|shape| shape.all_threads()).max().unwrap_or(0)
    }
}

/// Where several nests each have a favourite, making them all at once becomes the only one.
fn with_favourites_together(steps: impl Iterator<Item = Step>) -> Vec<Step> {
    let mut steps: Vec<Step> = steps.collect();
    let favourites: Vec<Step> = steps.iter().filter(|step| step.is_favourite).cloned().collect();
    if let [first, _, ..] = &favourites[..] {
        steps.iter_mut().for_each(|step| (step.is_favourite, step.is_preparation) = (false, false));
        let description = favourites.iter().map(|step| step.description.as_str()).collect::<Vec<_>>().join("; ");
        let edits = favourites.iter().flat_map(|step| step.edits.clone()).collect();
        steps.insert(0, Step { description, edits, ..first.clone() });
    }
    steps
}

fn register_limits(registers: Option<u32>) -> Vec<Step> {
    let limits = REGISTER_LIMITS.into_iter().filter(|limit| registers > Some(*limit)).take(MAX_REGISTER_LIMITS);
    let step = |limit| Step {
        max_registers: Some(limit),
        ..Step::new(format!("at most {limit} registers, with the flag {}", register_flag(limit)), Vec::new())
    };
    limits.map(step).collect()
}

/// nvfortran's flag, which holds for every kernel of the file.
pub fn register_flag(limit: u32) -> String {
    format!("-gpu=maxregcount:{limit}")
}
