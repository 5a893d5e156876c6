//! The sizes and inputs that a kernel is measured with, each with where it comes from.

mod assume;
mod choices;
mod fill;
mod fit;
mod interval;
mod knob;
mod reach;
mod spacing;
mod storage;
mod survey;

use std::collections::{BTreeMap, BTreeSet};

use fortwarp_device::job::Fill;
use fortwarp_sema::{Bounds, Program, Type, Value};
use fortwarp_source::Span;

use crate::ir::*;
use crate::known::{Known, Overrides};
use crate::schedule::Schedule;
use choices::Choices;
pub(crate) use fill::element_of;
use fit::Fit;
use knob::Uses;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Constant,
    User,
    /// With the statement that assigns it.
    Program(Span),
    Assumed,
}

impl Source {
    pub fn name(self) -> &'static str {
        match self {
            Self::Constant => "constant",
            Self::User => "user",
            Self::Program(_) => "program",
            Self::Assumed => "assumed",
        }
    }

    /// The source of a figure that is worked out from figures with these sources.
    pub fn least_certain(sources: impl Iterator<Item = Self>) -> Self {
        let uncertainty = |source: &Self| match source {
            Self::Constant => 0,
            Self::Program(_) => 1,
            Self::User => 2,
            Self::Assumed => 3,
        };
        sources.max_by_key(uncertainty).unwrap_or(Self::Constant)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Chosen {
    pub value: Value,
    pub source: Source,
}

/// A subscript that a checked run met, which made-up inputs put outside the bounds chosen before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reached {
    pub array: VariableId,
    pub dimension: usize,
    pub subscript: i64,
}

pub struct Request<'r> {
    pub program: &'r Program,
    pub known: Known<'r>,
    pub overrides: &'r Overrides,
    /// What the call site of a CUDA kernel gives.
    pub launch: Vec<(LaunchValue, Chosen)>,
    /// Assumed sizes are lowered until the arrays fit this.
    pub memory_bytes: u64,
    /// Small enough to run on a CPU, whatever the program says.
    pub is_reduced: bool,
    pub reached: &'r [Reached],
}

/// One figure of a report.
#[derive(Clone, Debug, PartialEq)]
pub struct Size {
    pub name: String,
    pub value: Value,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Trips {
    /// The most that any one run of the loop has; `None` if nothing bounds it.
    pub most: Option<u64>,
    /// Every run has as many.
    pub is_exact: bool,
    pub source: Source,
}

#[derive(Default)]
pub struct Sizes {
    /// The inputs that set loop bounds and subscripts, then the other assumed scalars that steer the kernel.
    pub reported: Vec<Size>,
    pub trips: BTreeMap<LoopId, Trips>,
    /// The storage of each array.
    pub bounds: BTreeMap<VariableId, Bounds>,
    /// The arrays whose storage follows from assumed sizes.
    pub assumed_bounds: BTreeSet<VariableId>,
    /// The value of each scalar from outside, and of each element that the kernel always reads alike.
    pub values: BTreeMap<(VariableId, Vec<i64>), Chosen>,
    /// The integer arrays that are read only through such elements.
    pub tables: BTreeSet<VariableId>,
    pub fills: BTreeMap<VariableId, Fill>,
    /// The made-up arrays that decide subscripts, loop bounds or branches.
    pub steering: Vec<VariableId>,
    /// The members that the program keeps apart from each other in an array of structures, and the kernel side by side.
    pub scattered_members: BTreeSet<VariableId>,
    /// Each element read or written counts once.
    pub bytes_moved: u64,
    /// In single and in double precision.
    pub flops: [f64; 2],
}

/// `n`, or `this%hi(3)`. The subscripts of the arrays that hold a member are left out.
pub fn cell_name(variable: &Variable, subscripts: &[i64]) -> String {
    let listed: Vec<String> = subscripts.iter().map(i64::to_string).collect();
    if listed.is_empty() { variable.name.to_string() } else { format!("{}({})", variable.name, listed.join(",")) }
}

/// The variables that loop bounds and subscripts are worked out from.
fn sources_of_positions(kernel: &Kernel) -> BTreeSet<VariableId> {
    let (mut pending, mut assigned) = (Vec::<&Expr>::new(), BTreeMap::<VariableId, Vec<&Expr>>::new());
    walk(&kernel.body, &mut |statement| {
        statement.for_each_reference(&mut |reference, _| pending.extend(reference.operands()));
        match &statement.kind {
            StatementKind::Loop(nest) => pending.extend(nest.bounds()),
            StatementKind::Assign(target, value) => assigned.entry(target.variable).or_default().push(value),
            _ => {}
        }
    });
    let mut sources = BTreeSet::new();
    while let Some(expression) = pending.pop() {
        expression.for_each_load(&mut |load| {
            sources.insert(load.variable);
            pending.extend(assigned.remove(&load.variable).into_iter().flatten());
        });
    }
    sources
}

impl Sizes {
    /// The most trips of a loop, unless they rest on assumed sizes.
    pub fn known_trips(&self, id: LoopId) -> Option<u64> {
        self.trips.get(&id).filter(|trips| trips.source != Source::Assumed)?.most
    }

    pub fn choose(kernel: &Kernel, schedule: &Schedule, request: &Request) -> Self {
        let mut fit = Fit { kernel, schedule, choices: Choices::new(kernel, request), lowered: BTreeMap::new() };
        let surveyed = fit.run();
        let mut sizes = Self { flops: surveyed.flops, ..Self::default() };
        for (id, trips) in &surveyed.trips {
            let most = trips.high.is_finite().then_some(trips.high.min(1e18) as u64);
            sizes
                .trips
                .insert(*id, Trips { most, is_exact: trips.as_point().is_some(), source: fit.choices.source(*trips) });
        }
        for (id, variable) in kernel.variables() {
            if variable.is_array() {
                sizes.bounds.insert(id, fit.storage(id));
                if fit.bounds(id).into_iter().any(|range| fit.choices.source(range) == Source::Assumed) {
                    sizes.assumed_bounds.insert(id);
                }
            } else if !variable.is_local() {
                let value = fit.choices.interval(id, Some(&[]));
                let chosen = match variable.ty {
                    Type::Integer(_) => {
                        Some(Chosen { value: Value::Integer(value.high as i64), source: fit.choices.source(value) })
                    }
                    _ => fit.choices.settled(id),
                };
                sizes.values.extend(chosen.map(|chosen| ((id, Vec::new()), chosen)));
            }
        }
        sizes.gather_knobs(kernel, &fit.choices);
        for (id, variable) in kernel.variables().filter(|(_, variable)| variable.path().is_some()) {
            let fill = sizes.fill(id, variable, &mut fit.choices);
            sizes.fills.insert(id, fill);
            let is_scalar =
                variable.path().and_then(<[_]>::last).is_some_and(|last| !request.program.declared(*last).is_array());
            if is_scalar && sizes.count(id) > 1 && !sizes.tables.contains(&id) {
                sizes.scattered_members.insert(id);
            }
        }
        let moved =
            surveyed.arrays.iter().filter(|(id, _)| kernel[**id].path().is_some() && !sizes.tables.contains(id));
        let bytes = moved.map(|(id, reach)| {
            reach.elements_moved(sizes.count(*id) as f64) * kernel[*id].ty.bytes().unwrap_or(0) as f64
        });
        sizes.bytes_moved = bytes.sum::<f64>() as u64;
        sizes.find_steering_reals(kernel, &mut fit.choices);
        sizes
    }

    fn gather_knobs(&mut self, kernel: &Kernel, choices: &Choices) {
        self.tables = choices.tables.iter().copied().filter(|table| kernel[*table].is_array()).collect();
        for knob in &choices.knobs {
            let variable = &kernel[knob.variable];
            let steers = knob.uses.intersects(Uses::BOUND | Uses::SUBSCRIPT | Uses::LAST) || !knob.compared.is_empty();
            let Some(subscripts) = &knob.subscripts else {
                self.tables.remove(&knob.variable);
                self.steering.extend(steers.then_some(knob.variable));
                continue;
            };
            let chosen = Chosen { value: Value::Integer(knob.high), source: knob.source };
            let is_shown = match (&variable.origin, knob.source) {
                (Origin::Launch(_), source) => source == Source::Assumed && knob.high > 1,
                (Origin::Bound { is_upper, .. }, _) => *is_upper && knob.uses.contains(Uses::LAST),
                (_, Source::User) => true,
                (_, Source::Assumed) => steers,
                (_, Source::Constant) => knob.uses.contains(Uses::BOUND),
                (_, Source::Program(_)) => knob.uses.intersects(Uses::BOUND | Uses::LAST | Uses::STRIDE),
            };
            let is_text = variable
                .path()
                .and_then(<[_]>::last)
                .is_some_and(|last| choices.request.program.declared(*last).ty == Type::Character);
            if is_text {
                self.steering.extend((knob.source == Source::Assumed).then_some(knob.variable));
            } else if is_shown && !choices.stretched.contains_key(&knob.variable) {
                self.reported.push(Size {
                    name: cell_name(variable, subscripts),
                    value: chosen.value.clone(),
                    source: knob.source,
                });
            }
            self.values.entry((knob.variable, subscripts.clone())).or_insert(chosen);
        }
    }

    /// Adds the real and logical inputs that conditions read, and those that loop bounds and subscripts come from.
    fn find_steering_reals(&mut self, kernel: &Kernel, choices: &mut Choices) {
        let mut tested = sources_of_positions(kernel);
        walk(&kernel.body, &mut |statement| {
            if let StatementKind::If(condition, ..) = &statement.kind {
                condition.for_each_load(&mut |load| tested.extend([load.variable]));
            }
        });
        for id in tested.into_iter().filter(|id| kernel[*id].path().is_some() && !kernel[*id].ty.is_integer()) {
            match choices.settled(id) {
                Some(Chosen { value, source }) if !kernel[id].is_array() => {
                    self.reported.push(Size { name: kernel[id].name.to_string(), value, source })
                }
                Some(_) => {}
                None => self.steering.push(id),
            }
        }
    }

    /// Whether assumed values or made-up data decide how far loops go, what they reach or which way they branch.
    pub fn is_made_up(&self) -> bool {
        !self.steering.is_empty() || self.reported.iter().any(|size| size.source == Source::Assumed)
    }

    /// The elements in a variable's storage.
    pub fn count(&self, id: VariableId) -> u64 {
        self.bounds.get(&id).map_or(1, |bounds| bounds.size().unwrap_or(u64::MAX))
    }

    pub fn bytes(&self, kernel: &Kernel, id: VariableId) -> u64 {
        self.count(id).saturating_mul(kernel[id].ty.bytes().unwrap_or(0))
    }

    /// The value of a scalar or table element that the kernel only reads.
    pub fn value_of(&self, reference: &Reference, written: &BTreeSet<VariableId>) -> Option<&Chosen> {
        let subscripts =
            reference.subscripts.iter().map(|subscript| self.exact(subscript, written)).collect::<Option<_>>()?;
        let is_steady = !written.contains(&reference.variable)
            && (reference.subscripts.is_empty() || self.tables.contains(&reference.variable));
        self.values.get(&(reference.variable, subscripts)).filter(|_| is_steady)
    }

    /// The value of an integer expression that is the same throughout the kernel.
    pub fn exact(&self, expression: &Expr, written: &BTreeSet<VariableId>) -> Option<i64> {
        expression.value(&|reference| self.value_of(reference, written).map(|chosen| chosen.value.clone()))?.integer()
    }
}
