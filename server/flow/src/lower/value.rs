//! Expressions as symbolic values, and designators as paths.

use fortwarp_sema::hir::{BinaryOp, Expr, ExprKind, Part, Subscript, UnaryOp};
use fortwarp_sema::intrinsics::Class;
use fortwarp_sema::{Attributes, SymbolId, Type, Value};

use super::Lowerer;
use crate::path::{Holding, Path, Step};
use crate::symbolic::{Function, Sym};

/// Larger expressions have no symbolic value.
const MAX_SIZE: u32 = 48;

fn named(name: &str, operands: impl IntoIterator<Item = Sym>) -> Sym {
    Sym::apply(Function::Named, [Sym::Text(name.into())].into_iter().chain(operands).collect())
}

fn constant(value: Value) -> Option<Sym> {
    match value {
        Value::Integer(value) => Some(Sym::Int(value)),
        Value::Logical(value) => Some(Sym::Bool(value)),
        Value::Text(text) => Some(Sym::Text(text)),
        Value::Real(value) => Some(Sym::Real(value.to_bits())),
        _ => None,
    }
}

pub(crate) fn holding(attributes: Attributes) -> Holding {
    match () {
        _ if attributes.contains(Attributes::POINTER) => Holding::Pointer,
        _ if attributes.contains(Attributes::ALLOCATABLE) => Holding::Allocatable,
        _ => Holding::Inline,
    }
}

fn is_host_type_test(asked: &Expr, kind: &Expr) -> bool {
    matches!(&asked.kind, ExprKind::Call(call) if call.name == "acc_get_device_type")
        && kind.designator().is_some_and(|own| matches!(&*own.root().name, "acc_device_host" | "acc_device_none"))
}

fn binary(operator: BinaryOp, left: Sym, right: Sym, is_integer: bool) -> Sym {
    use BinaryOp::*;
    let positive = |value: Sym| Sym::apply(Function::Positive, vec![value]);
    match (operator, is_integer) {
        (And, _) => Sym::apply(Function::And, vec![left, right]),
        (Or, _) => Sym::apply(Function::And, vec![left.negated(), right.negated()]).negated(),
        (NotEqual | NotEquivalent, _) => binary(Equal, left, right, is_integer).negated(),
        (Equal, true) => Sym::apply(Function::Zero, vec![left.plus(-1, &right)]),
        (Equal | Equivalent, _) => Sym::apply(Function::Equal, vec![left, right]),
        (Less, _) => binary(Greater, right, left, is_integer),
        (LessEqual, _) => binary(Greater, left, right, is_integer).negated(),
        (GreaterEqual, _) => binary(Greater, right, left, is_integer).negated(),
        (Greater, true) => positive(left.plus(-1, &right)),
        (Add, true) => left.plus(1, &right),
        (Subtract, true) => left.plus(-1, &right),
        (Multiply, true) => Sym::apply(Function::Product, vec![left, right]),
        (Divide, true) => Sym::apply(Function::Quotient, vec![left, right]),
        _ => named(operator.symbol(), [left, right]),
    }
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, expression: &Expr) -> Option<Sym> {
        self.bounded_value(expression, &mut MAX_SIZE.clone())
    }

    /// The value of a literal or a named constant, as a real.
    pub(super) fn number(&mut self, expression: &Expr) -> Option<Sym> {
        let plain = match &expression.kind {
            ExprKind::Unary(_, inner) => inner,
            _ => expression,
        };
        let is_fixed = plain.as_name().is_some_and(|name| self.program.symbol(name).is_constant())
            || matches!(plain.kind, ExprKind::Integer(_) | ExprKind::Real(_));
        is_fixed.then(|| Some(Sym::Real(self.value(expression)?.number()?.to_bits())))?
    }

    /// As `value`, but the parts of a logical expression that have none are opaque.
    pub(super) fn condition(&mut self, expression: &Expr) -> Sym {
        let opaque = |expression: &Expr| Sym::Opaque(expression.span.range.start);
        self.value(expression).unwrap_or_else(|| match &expression.kind {
            ExprKind::Binary(operator @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let [left, right] = [left, right].map(|side| self.value(side).unwrap_or_else(|| opaque(side)));
                binary(*operator, left, right, false)
            }
            _ => opaque(expression),
        })
    }

    fn bounded_value(&mut self, expression: &Expr, budget: &mut u32) -> Option<Sym> {
        *budget = budget.checked_sub(1).filter(|_| expression.rank == 0)?;
        let is_integer = |operand: &Expr| matches!(operand.ty, Type::Integer(_));
        match &expression.kind {
            ExprKind::Integer(_) | ExprKind::Logical(_) | ExprKind::Text(_) | ExprKind::Real(_) => {
                constant(self.program.constant(expression)?)
            }
            ExprKind::Variable(designator) => self.variable_value(expression, &designator.parts),
            ExprKind::Parenthesized(inner) | ExprKind::Unary(UnaryOp::Plus, inner) => self.bounded_value(inner, budget),
            ExprKind::Unary(UnaryOp::Not, inner) => Some(self.bounded_value(inner, budget)?.negated()),
            ExprKind::Unary(UnaryOp::Negate, inner) => {
                let value = self.bounded_value(inner, budget)?;
                if let Sym::Real(bits) = value {
                    return Some(Sym::Real((-f64::from_bits(bits)).to_bits()));
                }
                Some(if is_integer(inner) { Sym::Int(0).plus(-1, &value) } else { named("-", [value]) })
            }
            ExprKind::Binary(BinaryOp::Power, ..) if self.program.constant(expression).is_some() => {
                constant(self.program.constant(expression)?)
            }
            // The analysis is of a run that has its device.
            ExprKind::Binary(operator @ (BinaryOp::Equal | BinaryOp::NotEqual), left, right)
                if is_host_type_test(left, right) || is_host_type_test(right, left) =>
            {
                Some(Sym::Bool(*operator == BinaryOp::NotEqual))
            }
            ExprKind::Binary(operator, left, right) => {
                let (own, other) = (self.bounded_value(left, budget)?, self.bounded_value(right, budget)?);
                Some(binary(*operator, own, other, is_integer(left) && is_integer(right)))
            }
            ExprKind::Intrinsic(intrinsic, arguments) if intrinsic.class == Class::Inquiry => {
                self.inquiry(intrinsic.name, arguments).or_else(|| constant(self.program.constant(expression)?))
            }
            ExprKind::Intrinsic(intrinsic, arguments) if intrinsic.class == Class::Elemental => {
                let operands = arguments.iter().flatten().map(|operand| self.bounded_value(operand, budget));
                let mut operands: Vec<Sym> = operands.collect::<Option<_>>()?;
                let all_integers = arguments.iter().flatten().all(is_integer);
                Some(match (intrinsic.name, operands.len()) {
                    ("mod" | "modulo", 2) => Sym::apply(Function::Mod, operands),
                    ("min", 2) => Sym::apply(Function::Min, operands),
                    ("max", 2) => Sym::apply(Function::Max, operands),
                    ("trim", 1) => operands.remove(0),
                    ("int", 1..) if all_integers => operands.remove(0),
                    (name, _) => named(name, operands),
                })
            }
            ExprKind::Call(call) if matches!(call.name.as_str(), "acc_is_present" | "omp_target_is_present") => {
                let subject = super::runtime::addressed(call.argument(0, "a")?);
                Some(Sym::apply(Function::OnDevice, vec![Sym::Var(self.place_path(subject)?)]))
            }
            _ => None,
        }
    }

    fn variable_value(&mut self, expression: &Expr, parts: &[Part]) -> Option<Sym> {
        let symbol = self.program.symbol(parts[0].symbol);
        if symbol.is_constant() {
            return constant(self.program.constant(expression)?);
        }
        let last = parts.last()?;
        let mut path = self.path(parts)?;
        if !last.subscripts.is_empty() {
            matches!(expression.ty, Type::Integer(_) | Type::Logical(_)).then_some(())?;
            path = self.with_element(&path, last);
        }
        if let Some(flat) = &self.flat
            && path.0.iter().any(|step| flat.volatile.contains_key(&step.id))
        {
            return flat.values.iter().rfind(|(id, _)| *id == path.root()).map(|(_, value)| value.clone());
        }
        let is_lost = |(part, step): (&Part, &Step)| !part.subscripts.is_empty() && step.element.is_none();
        (!parts.iter().zip(path.0.iter()).any(is_lost)).then_some(Sym::Var(path))
    }

    fn with_element(&mut self, path: &Path, last: &Part) -> Path {
        let mut steps = path.0.to_vec();
        steps[path.0.len() - 1].element = self.element(last);
        self.shared.share_path(Path(steps.into()))
    }

    fn inquiry(&mut self, name: &str, arguments: &[Option<Expr>]) -> Option<Sym> {
        let subject = arguments.first()?.as_ref()?;
        let designator = subject.designator().filter(|designator| designator.last().subscripts.is_empty())?;
        let variable = Sym::Var(self.path(&designator.parts)?);
        match (name, arguments.get(1).and_then(Option::as_ref)) {
            ("present", _) => Some(Sym::apply(Function::Present, vec![variable])),
            ("allocated" | "associated", None) => Some(Sym::apply(Function::Allocated, vec![variable])),
            ("associated", Some(target)) => {
                let target = target.designator().filter(|own| own.last().subscripts.is_empty())?;
                Some(Sym::apply(Function::Allocated, vec![variable, Sym::Var(self.path(&target.parts)?)]))
            }
            ("size" | "lbound" | "ubound", dimension) => {
                let dimension = match dimension {
                    Some(dimension) => usize::try_from(self.program.constant_integer(dimension)?).ok()?,
                    None => (subject.rank == 1).then_some(1)?,
                };
                let axis = self.shape(&designator.parts).get(dimension.checked_sub(1)?)?.clone();
                match name {
                    "size" => Some(axis.end?.offset(1)),
                    "lbound" => Some(axis.lower),
                    _ => Some(axis.end?.plus(1, &axis.lower)),
                }
            }
            _ => None,
        }
    }

    /// The size of a dimension whose bounds are not written anywhere.
    pub(super) fn extent_of(&mut self, parts: &[Part], dimension: usize) -> Option<Sym> {
        Some(named("size", [Sym::Var(self.path(parts)?), Sym::Int(dimension as i64)]))
    }

    fn element(&mut self, part: &Part) -> Option<Sym> {
        let index = |subscript: &Subscript| match subscript {
            Subscript::Index(index) => self.value(index),
            Subscript::Range(_) => None,
        };
        let indices: Vec<Sym> = part.subscripts.iter().map(index).collect::<Option<_>>()?;
        (!indices.is_empty()).then(|| Sym::apply(Function::Tuple, indices))
    }

    /// `None` for constants, procedures, and names that come from something missing.
    pub(super) fn path(&mut self, mut parts: &[Part]) -> Option<Path> {
        if let [outer @ .., last] = parts
            && last.symbol == SymbolId::UNKNOWN
            && matches!(last.name.as_str(), "re" | "im")
        {
            parts = outer;
        }
        if let [only] = parts
            && self.ids.contains_key(&only.symbol)
            && let Some(known) = self.shared.names.get(&only.symbol)
        {
            return Some(known.clone());
        }
        let root = self.program.symbol(parts.first()?.symbol);
        let is_unseen = root.has(Attributes::UNDECLARED) && self.program.declared(parts[0].symbol).ty == Type::Unknown;
        let is_subscripted_scalar = root.has(Attributes::UNDECLARED) && !parts[0].subscripts.is_empty();
        if !root.is_data() || root.is_constant() || is_unseen || is_subscripted_scalar {
            return None;
        }
        let mut steps = Vec::with_capacity(parts.len());
        for (position, part) in parts.iter().enumerate() {
            (part.symbol != SymbolId::UNKNOWN).then_some(())?;
            steps.push(Step {
                id: self.id(part.symbol, &part.name),
                holding: holding(self.program.symbol(part.symbol).attributes),
                element: if position + 1 < parts.len() { self.element(part) } else { None },
            });
        }
        let path = self.shared.share_path(Path(steps.into()));
        if parts.len() == 1 && !root.has(Attributes::UNDECLARED) {
            self.shared.names.insert(parts[0].symbol, path.clone());
        }
        Some(path)
    }

    /// The path of a variable. One element of an array of derived type is a place of its own.
    pub(super) fn place_path(&mut self, expression: &Expr) -> Option<Path> {
        let designator = expression.designator()?;
        let path = self.path(&designator.parts)?;
        if !matches!(expression.ty, Type::Derived(_)) || designator.last().subscripts.is_empty() {
            return Some(path);
        }
        Some(self.with_element(&path, designator.last()))
    }
}
