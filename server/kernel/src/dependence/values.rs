//! Expressions as affine values and formulas, given what the scalars hold at one place in a kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fortwarp_sema::hir::{BinaryOp, UnaryOp};
use fortwarp_sema::{Type, Value};
use rustc_hash::FxHashMap;

use super::accesses::{BLOCKS, Opaque, THREAD_ROWS, THREADS};
use super::affine::{Affine, Atom, LIMIT};
use super::formula::Formula;
use crate::ir::*;

/// Each level of definitions doubles the cases to solve.
const MAX_DEPTH: u8 = 4;

#[derive(PartialEq, Eq, Hash)]
enum Operation {
    Named(&'static str),
    Load(VariableId),
    Thread(ThreadValue, usize),
    Choice(Formula),
    Unary(std::mem::Discriminant<UnaryOp>),
    Convert(Type),
    Real(u64, Type),
    Other(String),
}

pub(super) struct Values<'k> {
    kernel: &'k Kernel,
    written: BTreeSet<VariableId>,
    /// Equal operations on equal operands are one value.
    interned: FxHashMap<(Operation, Vec<Affine>), u32>,
    pub opaques: Vec<Opaque>,
    pub scalars: BTreeMap<VariableId, Rc<Affine>>,
    /// The loops around the place, outermost first.
    pub loops: Vec<LoopId>,
    /// What the bounds of each loop are made of.
    pub bounded_by: BTreeMap<LoopId, BTreeSet<Atom>>,
}

impl<'k> Values<'k> {
    pub fn new(kernel: &'k Kernel) -> Self {
        let mut written = written_in(&kernel.body);
        written.extend(&kernel.unseen_writes);
        let (interned, opaques, scalars, loops, bounded_by) = Default::default();
        Self { kernel, written, interned, opaques, scalars, loops, bounded_by }
    }

    fn add(&mut self, opaque: Opaque) -> u32 {
        self.opaques.push(opaque);
        self.opaques.len() as u32 - 1
    }

    /// A value that may differ each time that it is reached.
    fn fresh(&mut self, gathered_along: BTreeSet<LoopId>, is_logical: bool) -> Affine {
        let varies_with = self.loops.iter().copied().collect();
        let is_untraced = gathered_along.is_empty();
        Affine::atom(Atom::Opaque(self.add(Opaque {
            varies_with,
            is_untraced,
            gathered_along,
            is_logical,
            ..Opaque::default()
        })))
    }

    pub fn unknown_condition(&mut self) -> Formula {
        Formula::NotNegative(self.fresh(BTreeSet::new(), true))
    }

    fn variation(&self, operands: &[Affine]) -> Opaque {
        let mut opaque = Opaque::default();
        for atom in operands.iter().flat_map(Affine::atoms) {
            match atom {
                Atom::Index(id) => drop(opaque.varies_with.insert(id)),
                Atom::Opaque(index) => {
                    let own = &self.opaques[index as usize];
                    opaque.varies_with.extend(&own.varies_with);
                    opaque.gathered_along.extend(&own.gathered_along);
                    opaque.singles_out |= own.singles_out;
                    opaque.is_untraced |= own.is_untraced;
                }
            }
        }
        opaque
    }

    fn derived(
        &mut self,
        operation: Operation,
        operands: Vec<Affine>,
        describe: impl FnOnce(&mut Opaque, &Affine, &[Affine]),
    ) -> Affine {
        let key = (operation, operands);
        if let Some(index) = self.interned.get(&key) {
            return Affine::atom(Atom::Opaque(*index));
        }
        let (mut opaque, own) = (self.variation(&key.1), Atom::Opaque(self.opaques.len() as u32));
        describe(&mut opaque, &Affine::atom(own), &key.1);
        let depth_of = |atom: Atom| match atom {
            Atom::Opaque(index) if atom != own => {
                let operand = &self.opaques[index as usize];
                (operand.definition.is_some() || operand.varies_with.is_empty()).then_some(operand.depth)
            }
            _ => Some(0),
        };
        let atoms = opaque.definition.iter().flat_map(Formula::atoms);
        match atoms.map(depth_of).try_fold(0, |most, depth| Some(depth?.max(most))) {
            Some(depth) if depth < MAX_DEPTH && opaque.definition.is_some() => opaque.depth = depth + 1,
            _ => opaque.definition = None,
        }
        let index = self.add(opaque);
        self.interned.insert(key, index);
        Affine::atom(Atom::Opaque(index))
    }

    pub fn value(&mut self, expression: &Expr) -> Affine {
        let has_threads = self.loops.first() == Some(&BLOCKS);
        let operation = match &expression.kind {
            ExprKind::Load(reference) => return self.load(reference),
            ExprKind::Unknown => return self.fresh(BTreeSet::new(), false),
            ExprKind::Thread(ThreadValue::BlockIndex, 0) if has_threads => return Affine::atom(Atom::Index(BLOCKS)),
            ExprKind::Thread(ThreadValue::ThreadIndex, axis @ 0..=1) if has_threads => {
                return Affine::atom(Atom::Index([THREADS, THREAD_ROWS][*axis]));
            }
            ExprKind::Thread(ThreadValue::BlockIndex | ThreadValue::ThreadIndex, _)
                if self.kernel.form != Form::Global =>
            {
                return self.fresh(BTreeSet::new(), false);
            }
            ExprKind::Thread(value, axis) => Operation::Thread(*value, *axis),
            ExprKind::Binary(operator, ..) => Operation::Named(operator.symbol()),
            ExprKind::Function(name, _) => Operation::Named(name),
            ExprKind::Unary(operator, _) => Operation::Unary(std::mem::discriminant(operator)),
            ExprKind::Convert(_) => Operation::Convert(expression.ty),
            ExprKind::Literal(Value::Integer(value)) if value.unsigned_abs() < LIMIT as u64 => {
                return Affine::constant(*value);
            }
            ExprKind::Literal(Value::Real(value)) => Operation::Real(value.to_bits(), expression.ty),
            ExprKind::Literal(value) => Operation::Other(format!("{value:?}{:?}", expression.ty)),
        };
        let (mut operands, mut is_integer) = (Vec::new(), expression.ty.is_integer());
        expression.for_each_operand(&mut |operand| {
            is_integer &= operand.ty.is_integer();
            operands.push(self.value(operand));
        });
        if is_integer && let Some(value) = self.integer(expression, &operands) {
            return value;
        }
        let is_equality = matches!(expression.kind, ExprKind::Binary(BinaryOp::Equal | BinaryOp::NotEqual, ..));
        let is_order = matches!(&expression.kind, ExprKind::Binary(
            BinaryOp::Less | BinaryOp::LessEqual | BinaryOp::Greater | BinaryOp::GreaterEqual, left, _,
        ) if matches!(left.ty, Type::Real(_)));
        self.derived(operation, operands, |opaque, _, _| {
            opaque.is_threshold = is_order && !opaque.gathered_along.is_empty();
            opaque.is_logical = matches!(expression.ty, Type::Logical(_));
            opaque.singles_out |= is_equality && opaque.gathered_along.is_empty() && !opaque.varies_with.is_empty();
        })
    }

    /// The operations on integers that the solver can reason about.
    fn integer(&mut self, expression: &Expr, operands: &[Affine]) -> Option<Affine> {
        if operands.iter().all(|operand| operand.terms.is_empty())
            && let Some(value) = self.kernel.constant(expression)
        {
            return Affine::constant(value).times(1);
        }
        match (&expression.kind, operands) {
            (ExprKind::Convert(_), [only]) => Some(only.clone()),
            (ExprKind::Unary(operator, _), [only]) => only.times(if *operator == UnaryOp::Negate { -1 } else { 1 }),
            (ExprKind::Binary(BinaryOp::Add, ..), [left, right]) => left.plus(1, right),
            (ExprKind::Binary(BinaryOp::Subtract, ..), [left, right]) => left.minus(right),
            (ExprKind::Binary(BinaryOp::Multiply, ..), [left, right]) => self.product(left, right),
            (ExprKind::Binary(BinaryOp::Divide, ..), [left, right]) => self.quotient(left, right.as_constant()?),
            (ExprKind::Function(name @ ("mod" | "modulo"), _), [left, right]) if right.as_constant().is_none() => {
                self.wrapped(name, left, right)
            }
            (ExprKind::Function("modulo", _), [left, right]) => {
                let divisor = right.as_constant().filter(|divisor| *divisor > 0)?;
                let remainder = left.plus(-divisor, &self.quotient(left, divisor)?)?;
                self.choice(&Formula::NotNegative(remainder.clone()), &remainder, &remainder.plus(1, right)?)
            }
            (ExprKind::Function("mod", _), [left, right]) => {
                let divisor = right.as_constant()?;
                left.plus(-divisor, &self.quotient(left, divisor)?)
            }
            (ExprKind::Function("min", _), [a, b]) => self.choice(&Formula::exceeds(b, a, 0)?, a, b),
            (ExprKind::Function("max", _), [a, b]) => self.choice(&Formula::exceeds(a, b, 0)?, a, b),
            (ExprKind::Function("abs", _), [a]) => self.choice(&Formula::NotNegative(a.clone()), a, &a.times(-1)?),
            _ => None,
        }
    }

    fn product(&mut self, left: &Affine, right: &Affine) -> Option<Affine> {
        let mut operands = [left, right];
        operands.sort_by_key(|operand| {
            (!operand.terms.is_empty(), self.variation(std::slice::from_ref(operand)).varies_with.len())
        });
        let [stride, count] = operands;
        if let Some(factor) = stride.as_constant() {
            return count.times(factor);
        }
        Some(self.derived(Operation::Named("*"), vec![count.clone(), stride.clone()], |opaque, _, _| {
            opaque.product = Some((count.clone(), stride.clone()));
        }))
    }

    /// Division that truncates towards zero.
    fn quotient(&mut self, dividend: &Affine, divisor: i64) -> Option<Affine> {
        let define = |own: &Affine| {
            let (whole, zero) = (own.times(divisor)?, Affine::default());
            let case = |high: &Affine, low: &Affine, sign: Formula| {
                Some(Formula::All(vec![
                    sign,
                    Formula::exceeds(high, low, 0)?,
                    Formula::exceeds(low, high, 1 - divisor)?,
                ]))
            };
            Some(Formula::Any(vec![
                case(dividend, &whole, Formula::exceeds(dividend, &zero, 0)?)?,
                case(&whole, dividend, Formula::exceeds(&zero, dividend, 1)?)?,
            ]))
        };
        let operands = vec![dividend.clone(), Affine::constant(divisor)];
        (divisor > 0)
            .then(|| self.derived(Operation::Named("/"), operands, |opaque, own, _| opaque.definition = define(own)))
    }

    /// A periodic index, which is known where it lies at most one period outside its range.
    fn wrapped(&mut self, name: &'static str, dividend: &Affine, period: &Affine) -> Option<Affine> {
        let fewest = if name == "modulo" { -1 } else { 0 };
        let within = |low: i64, high: i64| {
            Some(Formula::All(vec![
                Formula::exceeds(dividend, &period.times(low)?, 0)?,
                Formula::exceeds(&period.times(high)?, dividend, 1)?,
            ]))
        };
        let near = within(fewest, 2)?;
        let define = |own: &Affine| {
            let case = |turns: i64| {
                Some(Formula::All(vec![
                    within(turns, turns + 1)?,
                    Formula::equal(own, &dividend.plus(-turns, period)?)?,
                ]))
            };
            (fewest..2).map(case).chain([near.negated()]).collect::<Option<_>>().map(Formula::Any)
        };
        // A loop with other bounds may be shorter than the period, and then never wraps onto itself.
        let moving = self.variation(std::slice::from_ref(dividend)).varies_with;
        let spans_period = |id| self.bounded_by.get(id).is_some_and(|atoms| atoms.iter().copied().eq(period.atoms()));
        (!moving.is_empty() && moving.iter().all(spans_period)).then_some(())?;
        Some(self.derived(Operation::Named(name), vec![dividend.clone(), period.clone()], |opaque, own, _| {
            (opaque.definition, opaque.exact_within) = (define(own), Some(near.clone()));
        }))
    }

    /// `then` where the condition holds, else `otherwise`.
    fn choice(&mut self, condition: &Formula, then: &Affine, otherwise: &Affine) -> Option<Affine> {
        Some(self.merged(condition, [then, otherwise], true))
    }

    /// What a variable holds after a branch. Only an integer's value is worth defining.
    pub fn merged(&mut self, condition: &Formula, [then, otherwise]: [&Affine; 2], is_integer: bool) -> Affine {
        let mut operands = vec![then.clone(), otherwise.clone()];
        condition.for_each_row(&mut |row, _| operands.push(row.clone()));
        let define = |own: &Affine| {
            Some(Formula::Any(vec![
                Formula::All(vec![condition.clone(), Formula::equal(own, then)?]),
                Formula::All(vec![condition.negated()?, Formula::equal(own, otherwise)?]),
            ]))
        };
        self.derived(Operation::Choice(condition.clone()), operands, |opaque, own, _| {
            opaque.definition = is_integer.then(|| define(own)).flatten()
        })
    }

    fn load(&mut self, reference: &Reference) -> Affine {
        let variable = &self.kernel[reference.variable];
        match (&variable.origin, &variable.definition, self.scalars.get(&reference.variable)) {
            (Origin::Constant(_, Value::Integer(value)), ..) if value.unsigned_abs() < LIMIT as u64 => {
                return Affine::constant(*value);
            }
            (Origin::Bound { .. }, Some(definition), _)
                if !definition.any_load(&|load| self.written.contains(&load.variable)) =>
            {
                return self.value(definition);
            }
            (.., Some(value)) => return (**value).clone(),
            _ => {}
        }
        let is_logical = matches!(variable.ty, Type::Logical(_));
        let subscripts: Vec<Affine> = reference.operands().map(|subscript| self.value(subscript)).collect();
        if !self.written.contains(&reference.variable) {
            return self.derived(Operation::Load(reference.variable), subscripts, |opaque, _, _| {
                opaque.gathered_along = opaque.varies_with.clone();
                opaque.is_logical = is_logical;
            });
        }
        let value = self.fresh(self.variation(&subscripts).varies_with, is_logical);
        if !variable.is_array() {
            self.scalars.insert(reference.variable, Rc::new(value.clone()));
        }
        value
    }

    /// A condition that is not about integers holds where an opaque value of its own is not negative.
    pub fn condition(&mut self, expression: &Expr) -> Formula {
        let exact = match &expression.kind {
            ExprKind::Unary(UnaryOp::Not, operand) => self.condition(operand).negated(),
            ExprKind::Binary(operator @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let parts = vec![self.condition(left), self.condition(right)];
                Some(if *operator == BinaryOp::And { Formula::All(parts) } else { Formula::Any(parts) })
            }
            ExprKind::Binary(operator, left, right) if left.ty.is_integer() => {
                let (left, right) = (self.value(left), self.value(right));
                match operator {
                    BinaryOp::Equal => Formula::equal(&left, &right),
                    BinaryOp::NotEqual => Formula::unequal(&left, &right),
                    BinaryOp::Greater => Formula::exceeds(&left, &right, 1),
                    BinaryOp::GreaterEqual => Formula::exceeds(&left, &right, 0),
                    BinaryOp::Less => Formula::exceeds(&right, &left, 1),
                    BinaryOp::LessEqual => Formula::exceeds(&right, &left, 0),
                    _ => None,
                }
            }
            _ => match expression.value(&|reference| match &self.kernel[reference.variable].origin {
                Origin::Constant(_, value @ Value::Logical(_)) => Some(value.clone()),
                _ => None,
            }) {
                Some(Value::Logical(value)) => Some(if value { Formula::TRUE } else { Formula::FALSE }),
                _ => None,
            },
        };
        exact.unwrap_or_else(|| Formula::NotNegative(self.value(expression)))
    }

    /// The loops along which an expression may change.
    pub fn varies_with(&mut self, expression: &Expr) -> BTreeSet<LoopId> {
        let mut parts = Vec::new();
        expression.walk(&mut |inner| match &inner.kind {
            ExprKind::Load(load) if !load.subscripts.is_empty() && !self.written.contains(&load.variable) => {}
            ExprKind::Load(_) | ExprKind::Thread(..) | ExprKind::Unknown => parts.push(self.value(inner)),
            _ => {}
        });
        self.variation(&parts).varies_with
    }
}
