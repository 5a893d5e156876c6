//! Typed expressions, which fold their constants as they are built.

use fortwarp_sema::hir::{BinaryOp, UnaryOp};
use fortwarp_sema::{Type, Value, fold, intrinsics};
use fortwarp_source::Span;

use super::VariableId;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
}

/// The operands of an operator or a function already have the types that it works in.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// A scalar that is numeric or logical.
    Literal(Value),
    Load(Box<Reference>),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Convert(Box<Expr>),
    /// An elemental intrinsic or a CUDA device function, by its generic name.
    Function(&'static str, Vec<Expr>),
    /// `threadidx`, `blockidx`, `blockdim` or `griddim`, on one axis.
    Thread(ThreadValue, usize),
    /// Stands where something was refused.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ThreadValue {
    ThreadIndex,
    BlockIndex,
    BlockSize,
    GridSize,
}

/// A scalar variable or one element of an array.
#[derive(Clone, Debug)]
pub struct Reference {
    pub variable: VariableId,
    pub subscripts: Vec<Expr>,
    /// Under sequence association: the elements from the start of storage, of which `subscripts` is only a picture.
    pub offset: Option<Expr>,
    /// Where a complex variable is passed for reals: 0 for the real part of the element, 1 for the imaginary one.
    pub part: Option<Expr>,
    /// Absent in code that the translation adds.
    pub span: Option<Span>,
}

/// References are equal wherever they stand.
impl PartialEq for Reference {
    fn eq(&self, other: &Self) -> bool {
        (self.variable, &self.subscripts, &self.offset, &self.part)
            == (other.variable, &other.subscripts, &other.offset, &other.part)
    }
}

impl Reference {
    pub fn scalar(variable: VariableId) -> Self {
        Self::element(variable, Vec::new())
    }

    pub fn element(variable: VariableId, subscripts: Vec<Expr>) -> Self {
        Self { variable, subscripts, offset: None, part: None, span: None }
    }

    pub fn load(self, ty: Type) -> Expr {
        Expr { kind: ExprKind::Load(Box::new(self)), ty }
    }

    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        self.subscripts.iter().chain(&self.offset).chain(&self.part)
    }
}

impl Expr {
    pub const UNKNOWN: Self = Self { kind: ExprKind::Unknown, ty: Type::INTEGER };

    pub fn literal(value: Value, ty: Type) -> Self {
        Self { kind: ExprKind::Literal(value), ty }
    }

    pub fn integer(value: i64) -> Self {
        Self::literal(Value::Integer(value), Type::Integer(if i32::try_from(value).is_ok() { 4 } else { 8 }))
    }

    pub fn logical(value: bool) -> Self {
        Self::literal(Value::Logical(value), Type::LOGICAL)
    }

    pub fn function(name: &'static str, arguments: Vec<Expr>, ty: Type) -> Self {
        Self { kind: ExprKind::Function(name, arguments), ty }.folded()
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        self.as_literal()?.integer()
    }

    pub fn as_reference(&self) -> Option<&Reference> {
        match &self.kind {
            ExprKind::Load(reference) => Some(reference),
            _ => None,
        }
    }

    pub fn as_scalar(&self) -> Option<VariableId> {
        self.as_reference().filter(|reference| reference.subscripts.is_empty()).map(|reference| reference.variable)
    }

    pub fn to(self, ty: Type) -> Self {
        if self.ty == ty { self } else { Self { kind: ExprKind::Convert(Box::new(self)), ty }.folded() }
    }

    pub fn unary(self, operator: UnaryOp) -> Self {
        Self { ty: self.ty, kind: ExprKind::Unary(operator, Box::new(self)) }.folded()
    }

    /// Applies Fortran's conversions. A real operand stays real beside a complex one, and an integer exponent stays.
    pub fn binary(self, operator: BinaryOp, other: Self) -> Self {
        use BinaryOp::*;
        let common = match self.ty.promote(other.ty) {
            Type::Unknown => self.ty,
            common => common,
        };
        let operand = |value: Self| match (value.ty, common) {
            (Type::Integer(_) | Type::Real(_), Type::Complex(kind))
                if matches!(operator, Add | Subtract | Multiply | Divide) =>
            {
                value.to(Type::Real(kind))
            }
            _ => value.to(common),
        };
        let keeps_exponent = operator == Power && other.ty.is_integer();
        let (left, right) = (operand(self), if keeps_exponent { other } else { operand(other) });
        let ty = if matches!(operator, Add | Subtract | Multiply | Divide | Power) { common } else { Type::LOGICAL };
        match (operator, left.as_literal().and_then(Value::logical), right.as_literal().and_then(Value::logical)) {
            (And, Some(false), _) | (And, _, Some(false)) => Self::logical(false),
            (Or, Some(true), _) | (Or, _, Some(true)) => Self::logical(true),
            _ => Self { kind: ExprKind::Binary(operator, Box::new(left), Box::new(right)), ty }.folded(),
        }
    }

    /// Splits an integer expression into a constant and the rest.
    fn split_constant(self) -> (Option<Self>, i64) {
        match self.kind {
            ExprKind::Literal(Value::Integer(value)) => (None, value),
            ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Subtract), left, right)
                if right.as_integer().is_some() =>
            {
                let constant = right.as_integer().unwrap_or(0);
                (Some(*left), if operator == BinaryOp::Add { constant } else { constant.wrapping_neg() })
            }
            _ => (Some(self), 0),
        }
    }

    fn with_constant(rest: Option<Self>, constant: i64) -> Self {
        match rest {
            None => Self::integer(constant),
            Some(rest) if constant == 0 => rest,
            Some(rest) if constant < 0 => rest.binary(BinaryOp::Subtract, Self::integer(constant.wrapping_neg())),
            Some(rest) => rest.binary(BinaryOp::Add, Self::integer(constant)),
        }
    }

    /// Integer addition that gathers constants, to keep generated subscripts readable.
    pub fn plus(self, other: Self) -> Self {
        let ((left, a), (right, b)) = (self.split_constant(), other.split_constant());
        let rest = match (left, right) {
            (Some(left), Some(right)) => Some(left.binary(BinaryOp::Add, right)),
            (left, right) => left.or(right),
        };
        Self::with_constant(rest, a.wrapping_add(b))
    }

    pub fn minus(self, other: Self) -> Self {
        let ((left, a), (right, b)) = (self.split_constant(), other.split_constant());
        let rest = match (left, right) {
            (left, right) if left == right => None,
            (Some(left), Some(right)) => Some(left.binary(BinaryOp::Subtract, right)),
            (None, Some(right)) => Some(right.unary(UnaryOp::Negate)),
            (left, None) => left,
        };
        Self::with_constant(rest, a.wrapping_sub(b))
    }

    pub fn offset(self, constant: i64) -> Self {
        self.plus(Self::integer(constant))
    }

    pub fn times(self, other: Self) -> Self {
        match (self.as_integer(), other.as_integer()) {
            (Some(1), _) | (_, Some(0)) => other,
            (_, Some(1)) | (Some(0), _) => self,
            _ => self.binary(BinaryOp::Multiply, other),
        }
    }

    pub fn over(self, other: Self) -> Self {
        if other.as_integer() == Some(1) { self } else { self.binary(BinaryOp::Divide, other) }
    }

    /// The passes from `self` to `last` by `step`, which may come out negative.
    pub fn steps_to(self, last: Self, step: Self) -> Self {
        last.minus(self).plus(step.clone()).over(step)
    }

    fn folded(self) -> Self {
        let mut all_literal = true;
        self.for_each_operand(&mut |operand| all_literal &= operand.as_literal().is_some());
        match all_literal.then(|| self.value(&|_| None)).flatten() {
            Some(value) => Self::literal(value, self.ty),
            None => self,
        }
    }

    /// The value, given those of the variables.
    pub fn value(&self, load: &dyn Fn(&Reference) -> Option<Value>) -> Option<Value> {
        match &self.kind {
            ExprKind::Literal(value) => Some(value.clone()),
            ExprKind::Load(reference) => load(reference),
            ExprKind::Unary(operator, operand) => fold::unary(*operator, &operand.value(load)?),
            ExprKind::Binary(operator, left, right) => {
                fold::binary(*operator, &left.value(load)?, &right.value(load)?, self.ty)
            }
            ExprKind::Convert(operand) => match (operand.value(load)?, self.ty) {
                (Value::Logical(value), Type::Integer(_)) => Some(Value::Integer(i64::from(value))),
                (Value::Integer(value), Type::Logical(_)) => Some(Value::Logical(value != 0)),
                (value, ty) => value.converted(ty),
            },
            ExprKind::Function(name, arguments) => {
                let values =
                    arguments.iter().map(|argument| argument.value(load).map(Some)).collect::<Option<Vec<_>>>()?;
                fold::intrinsic(intrinsics::find(name)?, &values, self.ty)
            }
            ExprKind::Thread(..) | ExprKind::Unknown => None,
        }
    }

    pub fn integer_value(&self, load: &dyn Fn(&Reference) -> Option<i64>) -> Option<i64> {
        self.value(&|reference| load(reference).map(Value::Integer))?.integer()
    }

    pub fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Load(reference) => reference.operands().for_each(visit),
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => visit(operand),
            ExprKind::Binary(_, left, right) => {
                visit(left);
                visit(right);
            }
            ExprKind::Function(_, arguments) => arguments.iter().for_each(visit),
            ExprKind::Literal(_) | ExprKind::Thread(..) | ExprKind::Unknown => {}
        }
    }

    /// Visits this expression and then all inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_operand(&mut |operand| operand.walk(visit));
    }

    pub fn for_each_load<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference)) {
        self.walk(&mut |expression| expression.as_reference().into_iter().for_each(&mut *visit));
    }

    pub fn any(&self, test: &dyn Fn(&Expr) -> bool) -> bool {
        let mut found = false;
        self.walk(&mut |expression| found |= test(expression));
        found
    }

    pub fn any_load(&self, test: &dyn Fn(&Reference) -> bool) -> bool {
        self.any(&|expression| expression.as_reference().is_some_and(test))
    }

    pub fn reads(&self, variable: VariableId) -> bool {
        self.any_load(&|reference| reference.variable == variable)
    }

    /// Replaces each load of `reference`, except in subscripts.
    pub fn substitute(&mut self, reference: &Reference, replacement: &Expr) {
        match &mut self.kind {
            ExprKind::Load(own) if **own == *reference => *self = replacement.clone(),
            ExprKind::Unary(_, operand) | ExprKind::Convert(operand) => operand.substitute(reference, replacement),
            ExprKind::Binary(_, left, right) => {
                left.substitute(reference, replacement);
                right.substitute(reference, replacement);
            }
            ExprKind::Function(_, arguments) => {
                arguments.iter_mut().for_each(|argument| argument.substitute(reference, replacement))
            }
            _ => {}
        }
    }
}
