//! What the loop IR tells of a source's parallel loops: their races, and how they may be rearranged or offloaded.

pub(crate) mod assigned;
pub(crate) mod clauses;
mod header;
mod interchange;
mod liveness;
mod offload;
pub(crate) mod races;
mod scratch;
pub(crate) mod sharing;

#[cfg(test)]
mod tests;

use std::sync::{Arc, OnceLock};

use fortwarp_kernel::dependence::Accesses;
use fortwarp_kernel::ir::{Form, Kernel, Loop, LoopId, LoopOrigin, Statement, VariableId};
use fortwarp_kernel::schedule::Schedule;
use fortwarp_kernel::{Subject, extract};
use fortwarp_sema::hir::{Association, Directive};
use fortwarp_sema::{Program, ScopeId};
use fortwarp_source::Span;
use fortwarp_workspace::{Snapshot, before_slow_work};
use rustc_hash::FxHashMap;

pub(crate) use header::{control, source_loop, triplet};
pub use interchange::interchange;
pub(crate) use liveness::is_used_after;
pub(crate) use offload::hover;
pub use offload::offload;
pub(crate) use scratch::is_work_array;

use crate::bodies::as_region;
use crate::kernels::{Planned, kernel_at};
use crate::rule::Check;
use races::{Cause, Race};

/// Analysing a longer kernel takes more time than a keystroke has.
const LONG_KERNEL_BYTES: usize = 20_000;

/// A kernel or a device routine, without sizes.
pub(crate) struct Analysed {
    pub kernel: Kernel,
    pub schedule: Schedule,
    /// The accesses of a CUDA kernel, thread by thread.
    pub threads: Option<Accesses>,
    pub races: Vec<Race>,
    pub is_routine: bool,
    routes: OnceLock<FxHashMap<LoopId, Route>>,
}

/// The way down to a statement: at each level, which body of the statement above and which position in it.
type Route = Vec<(usize, usize)>;

fn find_routes(bodies: [&[Statement]; 2], route: &mut Route, routes: &mut FxHashMap<LoopId, Route>) {
    for (arm, body) in bodies.into_iter().enumerate() {
        for (position, statement) in body.iter().enumerate() {
            route.push((arm, position));
            routes.extend(statement.as_loop().map(|nest| (nest.id, route.clone())));
            find_routes(statement.bodies(), route, routes);
            route.pop();
        }
    }
}

/// The kernels of the source being checked, and its device routines that have parallel loops.
pub(crate) fn analysed(check: &Check) -> Arc<Vec<Analysed>> {
    let program = check.snapshot.program();
    check.shared(|| {
        let procedures = check.device_units().into_iter().filter(|unit| program.scope(*unit).is_executable());
        let subjects = procedures.flat_map(|procedure| subjects(program, procedure));
        subjects.map(|subject| Analysed::of(program, subject)).collect()
    })
}

fn subjects(program: &Program, procedure: ScopeId) -> Vec<Subject<'_>> {
    let kernels = Subject::kernels_of(program, procedure);
    let mut has_loop_directive = false;
    program.body(procedure).walk(&mut |statement| {
        has_loop_directive |=
            as_region(statement).is_some_and(|region| region.directive.association() == Association::Loop);
    });
    let is_routine = kernels.is_empty() && has_loop_directive && program.device_routine(procedure).is_some();
    if is_routine { vec![Subject::Routine(procedure)] } else { kernels }
}

impl Analysed {
    fn of(program: &Program, subject: Subject) -> Self {
        if program.text(subject.span(program)).len() > LONG_KERNEL_BYTES {
            before_slow_work();
        }
        let mut analysed = Self::new(program, extract(program, subject), matches!(subject, Subject::Routine(_)));
        if let Some(kernel) = races::with_assigned_offsets(program, &analysed) {
            let is_new = |race: &Race| {
                matches!(race.cause, Cause::Dependence { .. })
                    && analysed.races.iter().all(|known| known.variable != race.variable)
            };
            let races: Vec<Race> =
                Self::new(program, kernel, analysed.is_routine).races.into_iter().filter(is_new).collect();
            analysed.races.extend(races);
        }
        analysed
    }

    fn new(program: &Program, kernel: Kernel, is_routine: bool) -> Self {
        let schedule = Schedule::of(&kernel);
        let threads = (kernel.form == Form::Global).then(|| Accesses::of_threads(&kernel));
        let mut analysed = Self { kernel, schedule, threads, races: Vec::new(), is_routine, routes: OnceLock::new() };
        analysed.races = races::find(program, &analysed);
        analysed
    }

    /// The same kernel with its sizes, which take a walk through the program to find.
    pub fn planned(&self, snapshot: &Snapshot) -> Option<Arc<Planned>> {
        let subject = match self.is_routine {
            true => Subject::Routine(self.kernel.procedure),
            false => kernel_at(snapshot, self.kernel.header)?,
        };
        Some(Planned::of(snapshot, subject))
    }

    pub fn name(&self, variable: VariableId) -> &str {
        &self.kernel[variable].name
    }

    pub fn nest(&self, id: LoopId) -> Option<&Loop> {
        let (first, rest) = self.routes().get(&id)?.split_first()?;
        let top = &self.kernel.body[first.1];
        rest.iter().fold(top, |statement, (arm, position)| &statement.bodies()[*arm][*position]).as_loop()
    }

    /// Every loop, in no order.
    pub fn nests(&self) -> impl Iterator<Item = &Loop> {
        self.routes().keys().filter_map(|id| self.nest(*id))
    }

    fn routes(&self) -> &FxHashMap<LoopId, Route> {
        self.routes.get_or_init(|| {
            let mut routes = FxHashMap::default();
            find_routes([&self.kernel.body, &[]], &mut Vec::new(), &mut routes);
            routes
        })
    }

    /// Whether the user wrote this loop here, and not in a callee or as array syntax.
    pub fn owns(&self, nest: &Loop) -> bool {
        nest.origin != LoopOrigin::Array && self.kernel.span.contains(nest.header)
    }

    /// Where to report something that may lie in a callee.
    pub fn place(&self, span: Span, otherwise: Span) -> Span {
        if self.kernel.span.contains(span) { span } else { otherwise }
    }

    /// The directives of the kernel that govern a place, outermost first.
    pub fn directives_around<'p>(&self, program: &'p Program, span: Span) -> Vec<&'p Directive> {
        let regions = program.body(self.kernel.procedure).path_to(span).into_iter().filter_map(as_region);
        regions.map(|region| &region.directive).filter(|directive| self.kernel.span.contains(directive.span)).collect()
    }
}
