//! The value of each input: the user's, a constant, the program's, or one assumed from what the input is used for.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fortwarp_sema::hir::{BinaryOp, UnaryOp};
use fortwarp_sema::{Type, Value};
use rustc_hash::FxHashMap;

use super::fill::seed;
use super::interval::{Interval, literal};
use super::knob::{Knob, Knobs, Spacing, Uses};
use super::{Chosen, Request, Source};
use crate::hash::text_code;
use crate::ir::*;

/// The entries in each row of a made-up sparse structure.
pub(super) const ROW_LENGTH: i64 = 8;
/// Made-up reals are positive, below 1 and away from 0, which suits divisors, roots, logarithms and `asin`.
pub(super) const REALS: (f64, f64) = (0.25, 0.75);
/// At reduced sizes, larger values are not taken from the program.
pub(super) const REDUCED: i64 = 40;
const MAX_KNOWN_ELEMENTS: i64 = 64;

pub(super) struct Choices<'c> {
    pub kernel: &'c Kernel,
    pub request: &'c Request<'c>,
    pub knobs: Vec<Knob>,
    by_cell: BTreeMap<(VariableId, Option<Vec<i64>>), usize>,
    /// The read-only integer arrays whose subscripts never change during the kernel.
    pub tables: BTreeSet<VariableId>,
    /// Bounds that were moved to hold what the kernel reaches.
    pub stretched: BTreeMap<VariableId, Interval>,
    pub local_bounds: BTreeMap<VariableId, Vec<Interval>>,
    /// The other inputs whose values are settled.
    pub settled: BTreeMap<VariableId, Option<Chosen>>,
    pub written: BTreeSet<VariableId>,
    carried: FxHashMap<*const Statement, Rc<[VariableId]>>,
    pub trials: u32,
}

impl<'c> Choices<'c> {
    pub fn new(kernel: &'c Kernel, request: &'c Request<'c>) -> Self {
        let written = written_in(&kernel.body);
        let mut tables: BTreeSet<VariableId> = kernel
            .variables()
            .filter(|(id, variable)| variable.path().is_some() && variable.ty.is_integer() && !written.contains(id))
            .map(|(id, _)| id)
            .collect();
        loop {
            let mut moving = Vec::new();
            let is_steady = |load: &Reference| tables.contains(&load.variable) || kernel[load.variable].is_constant();
            let changes = |value: &Expr| {
                value.any(&|inner| matches!(inner.kind, ExprKind::Thread(..) | ExprKind::Unknown))
                    || value.any_load(&|load| !is_steady(load))
            };
            for_each_reference(&kernel.body, &mut |reference, _| {
                if tables.contains(&reference.variable)
                    && (reference.offset.is_some() || reference.subscripts.iter().any(changes))
                {
                    moving.push(reference.variable);
                }
            });
            if moving.is_empty() {
                break;
            }
            tables.retain(|table| !moving.contains(table));
        }
        Self {
            kernel,
            request,
            knobs: Vec::new(),
            by_cell: BTreeMap::new(),
            tables,
            stretched: BTreeMap::new(),
            local_bounds: BTreeMap::new(),
            settled: BTreeMap::new(),
            written,
            carried: FxHashMap::default(),
            trials: 0,
        }
    }

    pub fn note(&mut self, knobs: Knobs, uses: Uses) {
        knobs.iter().for_each(|knob| self.knobs[knob].uses |= uses);
    }

    pub fn compare(&mut self, knob: usize, constant: i64, is_equality: bool) {
        let compared = &mut self.knobs[knob].compared;
        if !compared.contains(&constant) {
            compared.push(constant);
        }
        if !is_equality && !compared.contains(&constant.saturating_add(1)) {
            compared.insert(0, constant.saturating_add(1));
        }
    }

    /// Whether a loop runs over its own row of a sparse structure, between values that are looked up in arrays.
    pub fn note_rows(&mut self, first: Knobs, last: Knobs, nest: &Loop) -> bool {
        let arrays =
            |knobs: Knobs| knobs.iter().filter(|knob| self.knobs[*knob].subscripts.is_none()).collect::<Vec<_>>();
        let (starts, ends) = (arrays(first), arrays(last));
        let are_rows = !starts.is_empty() && !ends.is_empty() && !is_in_own_column(nest);
        if are_rows {
            starts.iter().for_each(|knob| self.knobs[*knob].uses |= Uses::ROW_STARTS);
            if !ends.iter().any(|knob| starts.contains(knob)) {
                self.knobs[ends[0]].uses |= Uses::ROW_ENDS;
            }
        }
        are_rows
    }

    /// The grid axes among these knobs.
    pub fn grid_axes(&self, knobs: Knobs) -> Vec<usize> {
        let axis = |knob: usize| match self.kernel[self.knobs[knob].variable].origin {
            Origin::Launch(LaunchValue::Grid(axis)) => Some(axis),
            _ => None,
        };
        knobs.iter().filter_map(axis).collect()
    }

    /// Remembers the variables that one pass of a body hands to the next.
    pub fn carried(&mut self, body: &[Statement], find: impl FnOnce() -> Rc<[VariableId]>) -> Rc<[VariableId]> {
        self.carried.entry(body.as_ptr()).or_insert_with(find).clone()
    }

    /// What the user, the source or the program gives for a scalar or an element.
    fn given(&self, id: VariableId, subscripts: &[i64]) -> Option<Chosen> {
        let (variable, request) = (&self.kernel[id], self.request);
        let name = super::cell_name(variable, subscripts);
        let by_member = || request.overrides.get(name.rsplit('%').next()?);
        if let Some(value) = request.overrides.get(&name).or_else(by_member) {
            return Some(Chosen { value: value.converted(variable.ty)?, source: Source::User });
        }
        let (value, source) = match &variable.origin {
            Origin::Constant(_, value) => (value.clone(), Source::Constant),
            Origin::Input(path) => {
                let (value, span) = request.known.value_of(path, subscripts)?;
                (value, Source::Program(span))
            }
            Origin::Bound { path, dimension, is_upper } => {
                let (bounds, span) = request.known.bounds_of(path)?;
                let (lower, upper) = *bounds.0.get(*dimension).filter(|(lower, upper)| lower <= upper)?;
                // At reduced sizes, a large array keeps only what is reached.
                if *is_upper && request.is_reduced && upper > REDUCED {
                    return None;
                }
                (Value::Integer(if *is_upper { upper } else { lower }), Source::Program(span))
            }
            Origin::Launch(wanted) => {
                return request.launch.iter().find(|(own, _)| own == wanted).map(|(_, chosen)| chosen.clone());
            }
            Origin::Local { .. } => return None,
        };
        let value = match value {
            Value::Text(text) => Value::Integer(text_code(&text)),
            value => value.converted(variable.ty)?,
        };
        Some(Chosen { value, source })
    }

    /// The value of an input that sizing does not choose: a real, a logical, or a small array that is all known.
    pub fn settled(&mut self, id: VariableId) -> Option<Chosen> {
        if let Some(chosen) = self.settled.get(&id) {
            return chosen.clone();
        }
        let variable = &self.kernel[id];
        let is_zero = |value: &Value| {
            value.elements().iter().all(|element| matches!(element, Value::Real(0.0) | Value::Complex(0.0, 0.0)))
        };
        let given = match variable.origin {
            Origin::Input(_) if variable.is_array() => self.known_elements(id),
            _ => self.given(id, &[]),
        };
        // A zero is mostly a value that the program has yet to work out, and would hide wrong arithmetic.
        let chosen = given
            .filter(|given| !(matches!(given.source, Source::Program(_)) && is_zero(&given.value)))
            .or_else(|| {
                let thousandths = 1000.0 * REALS.0 + (seed(&variable.name) as f64) % (1000.0 * (REALS.1 - REALS.0));
                let real = thousandths / 1000.0 / self.passes_to_give(id);
                let value = match variable.ty {
                    Type::Logical(_) => Value::Logical(true),
                    Type::Complex(_) => Value::Complex(real, 1.0 - real),
                    _ => Value::Real(real),
                };
                Some(Chosen {
                    value: value.converted(variable.ty).filter(|_| !variable.is_array())?,
                    source: Source::Assumed,
                })
            });
        self.settled.insert(id, chosen.clone());
        chosen
    }

    /// A real that divides the end of a loop is a step, and must be small for the loop to run.
    fn passes_to_give(&self, id: VariableId) -> f64 {
        let divides =
            |inner: &Expr| matches!(&inner.kind, ExprKind::Binary(BinaryOp::Divide, _, step) if step.reads(id));
        let ends = |nests: Vec<&Loop>| nests.iter().any(|nest| nest.last.any(&divides));
        match () {
            _ if !ends(self.kernel.loops()) => 1.0,
            _ if ends(outer_loops(&self.kernel.body)) && !self.request.is_reduced => 100_000.0,
            _ => 10.0,
        }
    }

    fn known_elements(&self, id: VariableId) -> Option<Chosen> {
        let variable = &self.kernel[id];
        let path = variable.path().filter(|_| !self.written.contains(&id) && !self.request.is_reduced)?;
        // The one dimension may be that of the array of structures that holds it.
        let array = path.iter().position(|part| self.request.program.declared(*part).is_array())?;
        let (bounds, _) = self.request.known.bounds_of(&path[..=array]).filter(|_| variable.dimensions.len() == 1)?;
        let [(lower, upper)] = bounds.0[..] else { return None };
        (upper.checked_sub(lower)? < MAX_KNOWN_ELEMENTS).then_some(())?;
        let elements: Vec<Chosen> =
            (lower..=upper).map(|subscript| self.given(id, &[subscript])).collect::<Option<_>>()?;
        Some(Chosen {
            source: elements.first()?.source,
            value: Value::Array(elements.into_iter().map(|element| element.value).collect()),
        })
    }

    /// The range of an input. `subscripts` are given where they have one value each.
    pub fn interval(&mut self, id: VariableId, subscripts: Option<&[i64]>) -> Interval {
        let variable = &self.kernel[id];
        let is_integer = variable.ty.is_integer();
        if let Some(stretched) = self.stretched.get(&id) {
            return *stretched;
        }
        let cell = subscripts.filter(|_| !variable.is_array() || self.tables.contains(&id));
        if let (Origin::Constant(_, values @ Value::Array(elements)), _) = (&variable.origin, cell) {
            let lower = self.kernel.constant(&variable.dimensions[0].lower);
            let element = subscripts
                .filter(|subscripts| subscripts.len() == 1)
                .and_then(|subscripts| elements.get(usize::try_from(subscripts[0] - lower?).ok()?));
            return literal(element.unwrap_or(values));
        }
        if let Some(definition) = self.definition(id) {
            return self.defined(definition);
        }
        if !is_integer || cell.is_none() {
            match (self.settled(id), variable.ty) {
                (Some(chosen), _) => {
                    return Interval { is_made_up: chosen.source == Source::Assumed, ..literal(&chosen.value) };
                }
                (None, Type::Logical(_)) => return Interval::new(0.0, 1.0),
                (None, Type::Real(_) | Type::Complex(_)) => {
                    return Interval { is_made_up: true, ..Interval::new(REALS.0, REALS.1) };
                }
                (None, _) => {}
            }
        }
        let index = self.knob(id, cell);
        let knob = &self.knobs[index];
        Interval::new(knob.low as f64, knob.high as f64).of_knobs(Knobs::only(index) | knob.length_knobs)
    }

    /// The definition to follow, where no value of its own is given or that value may be out of date.
    fn definition(&self, id: VariableId) -> Option<&'c Expr> {
        let variable = &self.kernel[id];
        let definition = variable.definition.as_ref()?;
        let is_followed = match (&variable.origin, self.given(id, &[]).map(|given| given.source)) {
            (_, Some(Source::User)) => false,
            (Origin::Bound { .. }, _) | (_, None) => true,
            _ => self.request.is_reduced || (!self.request.overrides.is_empty() && variable.is_constant()),
        };
        is_followed.then_some(definition)
    }

    /// The one value of an expression of inputs, with the knobs that it follows.
    pub fn defined(&mut self, expression: &Expr) -> Interval {
        let mut operands = Vec::new();
        expression.for_each_operand(&mut |operand| operands.push(self.defined(operand)));
        let all = operands.iter().copied().reduce(Interval::hull).unwrap_or(Interval::point(0.0));
        let value = match (&expression.kind, &operands[..]) {
            (ExprKind::Literal(value), _) => literal(value),
            (ExprKind::Load(reference), _) => {
                let subscripts: Vec<i64> = operands.iter().map(|subscript| subscript.low as i64).collect();
                self.interval(reference.variable, Some(&subscripts))
            }
            (ExprKind::Unary(UnaryOp::Negate, _), [only]) => only.negated(),
            (ExprKind::Binary(BinaryOp::Add, ..), [a, b]) => a.plus(*b),
            (ExprKind::Binary(BinaryOp::Subtract, ..), [a, b]) => a.minus(*b),
            (ExprKind::Binary(BinaryOp::Multiply, ..), [a, b]) => a.times(*b),
            (ExprKind::Binary(BinaryOp::Divide, ..), [a, b]) => a.over(*b),
            (ExprKind::Binary(BinaryOp::Power, ..), [a, b]) => a.power(*b),
            (ExprKind::Function("mod", _), [a, b]) => all.undirected().with_ends(a.high % b.high, a.high % b.high),
            (ExprKind::Function(name, _), _) => Interval::function(name, &operands, true),
            _ => all,
        };
        let one = if value.high.is_finite() { value.high } else { 1.0 };
        let one = if expression.ty.is_integer() { one.trunc() } else { one };
        value.with_ends(one, one)
    }

    fn knob(&mut self, variable: VariableId, subscripts: Option<&[i64]>) -> usize {
        let key = (variable, subscripts.map(<[i64]>::to_vec));
        if let Some(index) = self.by_cell.get(&key) {
            return *index;
        }
        let given = subscripts
            .and_then(|subscripts| self.given(variable, subscripts))
            .and_then(|given| Some((given.value.integer()?, given.source)));
        let limits =
            self.kernel[variable].path().and_then(|path| self.request.known.limits_of(path)).unwrap_or_default();
        let (value, source) = given.unwrap_or((limits.nearest(1), Source::Assumed));
        self.knobs.push(Knob {
            variable,
            subscripts: key.1.clone(),
            low: value,
            high: value,
            source,
            uses: Uses::empty(),
            compared: Vec::new(),
            chosen_for: None,
            length_knobs: Knobs::default(),
            is_permutation: false,
            limits,
            spacing: Spacing::None,
        });
        self.by_cell.insert(key, self.knobs.len() - 1);
        self.knobs.len() - 1
    }

    /// The least certain source among these knobs.
    pub fn source(&self, value: Interval) -> Source {
        let sources =
            value.knobs.iter().map(|knob| self.knobs[knob].source).chain(value.is_made_up.then_some(Source::Assumed));
        Source::least_certain(sources)
    }
}

/// Whether a loop's index goes with the subscript that looks up its bounds, as in `do k = top(i), bottom(i)` over
/// `a(k, i)`. Then each column or patch counts from its own start.
fn is_in_own_column(nest: &Loop) -> bool {
    let (mut lookups, mut found) = (Vec::new(), false);
    nest.first
        .for_each_load(&mut |load| lookups.extend(load.subscripts.iter().filter(|own| own.as_literal().is_none())));
    for_each_reference(&nest.body, &mut |reference, _| {
        let subscripts = &reference.subscripts;
        found |=
            subscripts.iter().any(|own| own.reads(nest.index)) && subscripts.iter().any(|own| lookups.contains(&own));
    });
    found
}
