//! A kernel with its schedule, sizes and launch shapes: all that is known of it without compiling.

use fortwarp_sema::hir::{Call, StatementKind};
use fortwarp_sema::{Program, ScopeId, Value};

use crate::ir::{Form, Kernel, LaunchValue};
use crate::known::{Effort, Overrides, Values};
use crate::schedule::Schedule;
use crate::shape::Shape;
use crate::sizes::{Chosen, Reached, Request, Sizes, Source};
use crate::{Subject, extract};

/// Assumed sizes keep the arrays within this, which any GPU that runs Fortran has.
pub const DEFAULT_MEMORY_BYTES: u64 = 4 << 30;
const REDUCED_MEMORY_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub overrides: Overrides,
    /// Less than the default, where the GPU has less free.
    pub memory_bytes: Option<u64>,
    /// Sizes small enough to run on a CPU.
    pub is_reduced: bool,
    pub reached: Vec<Reached>,
    pub effort: Effort,
}

pub struct Plan {
    pub kernel: Kernel,
    pub schedule: Schedule,
    pub sizes: Sizes,
    /// One for each launch of the schedule; there is at least one.
    pub shapes: Vec<Shape>,
    /// Following the whole program may replace some assumed sizes.
    pub is_partial: bool,
}

impl Plan {
    pub fn new(program: &Program, values: &Values, subject: Subject, options: &Options) -> Self {
        let kernel = extract(program, subject);
        let schedule = Schedule::of(&kernel);
        let overrides = &options.overrides;
        let request = Request {
            program,
            known: values.at(program, kernel.procedure, kernel.span, overrides, options.effort),
            overrides,
            launch: if kernel.form == Form::Global {
                written_launch(program, values, kernel.procedure, options)
            } else {
                Vec::new()
            },
            memory_bytes: if options.is_reduced {
                REDUCED_MEMORY_BYTES
            } else {
                options.memory_bytes.unwrap_or(u64::MAX).clamp(1, DEFAULT_MEMORY_BYTES)
            },
            is_reduced: options.is_reduced,
            reached: &options.reached,
        };
        let sizes = Sizes::choose(&kernel, &schedule, &request);
        let shapes = schedule.launches.iter().map(|launch| Shape::of(&kernel, &schedule, &sizes, launch)).collect();
        let is_partial = request.known.is_partial();
        Self { kernel, schedule, sizes, shapes, is_partial }
    }

    /// The launch that stands for the kernel where only one can be shown: that with the most threads.
    pub fn main_launch(&self) -> usize {
        (0..self.shapes.len()).rev().max_by_key(|launch| self.shapes[*launch].all_threads()).unwrap_or(0)
    }

    pub fn main_shape(&self) -> &Shape {
        &self.shapes[self.main_launch()]
    }
}

/// The first call with chevrons that launches a CUDA kernel, and the procedure that it is in.
pub fn launch_site(program: &Program, procedure: ScopeId) -> Option<(ScopeId, &Call)> {
    program.callers(procedure).iter().find_map(|site| {
        match &program.body(site.caller).path_to(site.span).last()?.kind {
            StatementKind::Call(call) if call.chevrons.is_some() => Some((site.caller, &**call)),
            _ => None,
        }
    })
}

fn written_launch(
    program: &Program,
    values: &Values,
    procedure: ScopeId,
    options: &Options,
) -> Vec<(LaunchValue, Chosen)> {
    let Some((caller, call)) = launch_site(program, procedure) else { return Vec::new() };
    let mut known = values.at(program, caller, call.span, &options.overrides, options.effort);
    let mut given = Vec::new();
    for (position, expression) in call.chevrons.iter().flatten().enumerate().take(3) {
        let axes = match (expression.ty, expression.designator(), program.evaluate(expression, &mut known)) {
            (_, _, Some(Value::Integer(count))) => vec![Some(count), Some(1), Some(1)],
            (fortwarp_sema::Type::Derived(dim3), variable, whole) => {
                let axis = |member| match (&whole, variable) {
                    (Some(Value::Structure(parts)), _) => parts.iter().find(|(own, _)| *own == member)?.1.integer(),
                    (_, variable) => known
                        .value_of(
                            &variable?.parts.iter().map(|part| part.symbol).chain([member]).collect::<Vec<_>>(),
                            &[],
                        )?
                        .0
                        .integer(),
                };
                program.components(dim3).into_iter().map(axis).collect()
            }
            (fortwarp_sema::Type::Integer(_), ..) => vec![None, Some(1), Some(1)],
            _ => Vec::new(),
        };
        for (axis, count) in axes.into_iter().enumerate().take(if position == 2 { 1 } else { 3 }) {
            let value = [LaunchValue::Grid(axis), LaunchValue::Block(axis), LaunchValue::SharedBytes][position];
            given.extend(
                count
                    .filter(|count| *count > 0)
                    .map(|count| (value, Chosen { value: Value::Integer(count), source: Source::Program(call.span) })),
            );
        }
    }
    given
}
