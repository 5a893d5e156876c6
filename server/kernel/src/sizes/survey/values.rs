//! The range of each expression, and what it says about the inputs in it.

use fortwarp_sema::Type;
use fortwarp_sema::hir::{BinaryOp, UnaryOp};

use super::Surveyor;
use crate::ir::*;
use crate::shape::DEFAULT_THREADS;
use crate::sizes::interval::{Interval, literal};
use crate::sizes::knob::{Knobs, Uses};

/// The arithmetic that a division or a root stands for, and that a transcendental function does.
const DIVISION_FLOPS: f64 = 8.0;
const FUNCTION_FLOPS: f64 = 40.0;

impl Surveyor<'_, '_> {
    pub(super) fn value(&mut self, expression: &Expr) -> Interval {
        let is_integer = expression.ty.is_integer();
        match &expression.kind {
            ExprKind::Literal(value) => literal(value),
            ExprKind::Load(reference) => self.access(reference, None),
            ExprKind::Unary(UnaryOp::Plus, operand) => self.value(operand),
            ExprKind::Unary(UnaryOp::Negate, operand) => self.value(operand).negated(),
            ExprKind::Unary(UnaryOp::Not, operand) => Interval::point(1.0).minus(self.value(operand)),
            ExprKind::Convert(operand) if is_integer => self.value(operand).rising(f64::trunc),
            ExprKind::Convert(operand) => self.value(operand),
            ExprKind::Binary(operator, left, right) => self.binary(*operator, left, right, expression.ty),
            ExprKind::Function(name, arguments) => {
                let values: Vec<Interval> = arguments.iter().map(|argument| self.value(argument)).collect();
                if let ("mod" | "modulo", [dividend, divisor]) = (*name, &values[..]) {
                    self.note(dividend.knobs, if dividend.moves { Uses::empty() } else { Uses::DIVIDEND });
                    self.note(divisor.knobs, Uses::DIVISOR);
                }
                self.count(
                    expression.ty,
                    match *name {
                        "abs" | "max" | "min" | "sign" | "merge" | "conjg" | "aimag" | "cmplx" => 0.0,
                        "sqrt" => DIVISION_FLOPS,
                        _ => FUNCTION_FLOPS,
                    },
                );
                Interval::function(name, &values, is_integer)
            }
            ExprKind::Thread(value, axis) => {
                let is_grid = matches!(value, ThreadValue::BlockIndex | ThreadValue::GridSize);
                let axes = if is_grid { &self.kernel.launch.grid } else { &self.kernel.launch.block };
                // Left to the compiler, a grid has at most a block for each iteration.
                let open = if is_grid { self.volume.0 } else { f64::from(DEFAULT_THREADS) };
                let count = axes[*axis].as_ref().map_or(Interval::point(open), |count| self.value(count));
                self.note(count.knobs, Uses::THREADS);
                match value {
                    ThreadValue::BlockSize | ThreadValue::GridSize => count,
                    _ => Interval { raising_low: Knobs::default(), moves: true, ..count.with_ends(1.0, count.high) },
                }
            }
            ExprKind::Unknown => Interval::anything(),
        }
    }

    fn count(&mut self, ty: Type, flops: f64) {
        let parts = if matches!(ty, Type::Complex(_)) { 3.0 } else { 1.0 };
        if self.is_recording && matches!(ty, Type::Real(_) | Type::Complex(_)) {
            self.result.flops[usize::from(ty.kind() != Some(4))] += flops * parts * self.weight;
        }
    }

    fn binary(&mut self, operator: BinaryOp, left: &Expr, right: &Expr, ty: Type) -> Interval {
        use BinaryOp::*;
        let (a, b) = (self.value(left), self.value(right));
        self.count(
            ty,
            match operator {
                Divide => DIVISION_FLOPS,
                Power if !right.ty.is_integer() => 2.0 * FUNCTION_FLOPS,
                _ => 1.0,
            },
        );
        let truth = |always: bool, never: bool| {
            a.hull(b).undirected().with_ends(f64::from(u8::from(always)), f64::from(u8::from(!never)))
        };
        let same = a.as_point().is_some() && a.as_point() == b.as_point();
        let apart = a.high < b.low || b.high < a.low;
        if matches!(operator, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual) {
            self.comparison(operator, (left, a), (right, b));
            self.comparison(operator, (right, b), (left, a));
        }
        match operator {
            _ if matches!(left.ty, Type::Complex(_)) && matches!(ty, Type::Logical(_)) => truth(false, false),
            Add => a.plus(b),
            Subtract => a.minus(b),
            Multiply => a.times(b),
            Divide => {
                self.note(b.knobs, Uses::DIVISOR);
                if ty.is_integer() { a.over(b).rising(f64::trunc) } else { a.over(b) }
            }
            Power => a.power(b),
            Equal | Equivalent => truth(same, apart),
            NotEqual | NotEquivalent => truth(apart, same),
            Less => truth(a.high < b.low, a.low >= b.high),
            LessEqual => truth(a.high <= b.low, a.low > b.high),
            Greater => truth(a.low > b.high, a.high <= b.low),
            GreaterEqual => truth(a.low >= b.high, a.high < b.low),
            And => truth(a.low > 0.0 && b.low > 0.0, a.high <= 0.0 || b.high <= 0.0),
            Or | Concatenate => truth(a.low > 0.0 || b.low > 0.0, a.high <= 0.0 && b.high <= 0.0),
        }
    }

    /// Learns what an input is for from what it is compared with.
    fn comparison(&mut self, operator: BinaryOp, (own, value): (&Expr, Interval), (other, limit): (&Expr, Interval)) {
        if let (Some(_), Some(constant)) = (own.as_reference(), self.kernel.constant(other)) {
            value
                .raising_high
                .iter()
                .for_each(|knob| self.choices.compare(knob, constant, operator == BinaryOp::Equal));
        }
        let is_order = !matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual) && own.ty.is_integer();
        if is_order && value.moves && !limit.moves {
            for axis in self.choices.grid_axes(value.raising_high) {
                self.note(limit.raising_high, Uses::LAST | Uses::PARALLEL);
                self.guarding |= limit.raising_high;
                let most = self.result.guarded_threads[axis].get_or_insert(limit.high);
                *most = most.max(limit.high);
            }
        }
    }

    /// Reads a variable or element, or with `written` stores that value.
    pub(super) fn access(&mut self, reference: &Reference, written: Option<(Interval, bool)>) -> Interval {
        let (id, variable) = (reference.variable, &self.kernel[reference.variable]);
        let subscripts: Vec<Interval> = reference.subscripts.iter().map(|subscript| self.value(subscript)).collect();
        let offset = reference.offset.as_ref().map(|offset| self.value(offset));
        let is_scatter = written.is_some_and(|(_, is_atomic)| !is_atomic) && !variable.is_local();
        for subscript in &subscripts {
            self.note(subscript.knobs, Uses::SUBSCRIPT);
            self.note(subscript.strides, Uses::STRIDE);
            self.note(subscript.raising_high, if is_scatter { Uses::SCATTER } else { Uses::empty() });
        }
        if self.is_recording && !subscripts.is_empty() {
            self.result.arrays.entry(id).or_default().add(&subscripts, offset, written.is_some(), self.weight);
            self.note_indexing(reference, offset.as_ref().map_or(&subscripts, std::slice::from_ref), is_scatter);
        }
        let held = self.values[id.0 as usize];
        if let Some((value, _)) = written {
            // The other elements of an array keep what they had.
            self.set(id, held.filter(|_| variable.is_array()).map_or(value, |held| held.hull(value)));
            return value;
        }
        let mut value = match held {
            Some(held) if variable.is_local() || !variable.is_array() => held,
            _ if variable.is_local() => Interval::point(1.0),
            _ => {
                let points: Option<Vec<i64>> =
                    subscripts.iter().map(|subscript| Some(subscript.as_point()? as i64)).collect();
                let input = self.choices.interval(id, points.as_deref());
                held.map_or(input, |held| held.hull(input))
            }
        };
        value.moves |= subscripts.iter().any(|subscript| subscript.moves);
        value
    }
}
