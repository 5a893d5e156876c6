//! Expressions as C++ text.

use fortwarp_sema::hir::{BinaryOp, UnaryOp};
use fortwarp_sema::{Type, Value};

use super::storage::Home;
use super::{Emitter, prelude};
use crate::ir::*;

/// The real functions of C's library, by their Fortran name. Each has a float version that ends in `f`.
const LIBRARY: &[(&str, &str)] = &[
    ("sqrt", "sqrt"),
    ("exp", "exp"),
    ("log", "log"),
    ("log10", "log10"),
    ("sin", "sin"),
    ("cos", "cos"),
    ("tan", "tan"),
    ("asin", "asin"),
    ("acos", "acos"),
    ("atan", "atan"),
    ("atan2", "atan2"),
    ("sinh", "sinh"),
    ("cosh", "cosh"),
    ("tanh", "tanh"),
    ("asinh", "asinh"),
    ("acosh", "acosh"),
    ("atanh", "atanh"),
    ("erf", "erf"),
    ("erfc", "erfc"),
    ("erfc_scaled", "erfcx"),
    ("gamma", "tgamma"),
    ("log_gamma", "lgamma"),
    ("bessel_j0", "j0"),
    ("bessel_j1", "j1"),
    ("bessel_y0", "y0"),
    ("bessel_y1", "y1"),
    ("hypot", "hypot"),
    ("abs", "fabs"),
    ("sign", "copysign"),
    ("max", "fmax"),
    ("min", "fmin"),
    ("aint", "trunc"),
    ("anint", "round"),
    ("nint", "round"),
    ("floor", "floor"),
    ("ceiling", "ceil"),
    ("pow", "pow"),
];
const OPERATORS: &[(&str, &str)] = &[("iand", "&"), ("ior", "|"), ("ieor", "^")];

/// The operands of a reduction's operator, which are no variables of the kernel.
pub(super) const LEFT: VariableId = VariableId(u32::MAX);
pub(super) const RIGHT: VariableId = VariableId(u32::MAX - 1);

/// Whether an elemental intrinsic can be translated.
pub(crate) fn has_function(name: &str) -> bool {
    LIBRARY.iter().chain(OPERATORS).any(|(own, _)| *own == name)
        || matches!(name, "merge" | "not")
        || prelude::defines(name)
}

/// Whether generated code may call a function of this name.
pub(super) fn is_callable(name: &str) -> bool {
    LIBRARY.iter().any(|(_, own)| *own == name || name.strip_suffix('f') == Some(own)) || prelude::defines(name)
}

pub(super) fn type_name(ty: Type) -> &'static str {
    match (ty, ty.kind()) {
        (Type::Real(4), _) => "float",
        (Type::Real(_), _) => "double",
        (Type::Complex(4), _) => "fw::complex<float>",
        (Type::Complex(_), _) => "fw::complex<double>",
        (_, Some(1)) => "signed char",
        (_, Some(2)) => "short",
        (_, Some(8)) => "long long",
        _ => "int",
    }
}

fn part_type(ty: Type) -> Type {
    Type::Real(ty.kind().unwrap_or(8))
}

pub(super) fn literal(value: &Value, ty: Type) -> String {
    let text = match value {
        Value::Logical(value) => return value.to_string(),
        Value::Integer(i64::MIN) => format!("-{}LL - 1", i64::MAX),
        Value::Integer(value) if *value == i64::from(i32::MIN) && ty.kind() == Some(4) => format!("-{} - 1", i32::MAX),
        Value::Integer(value) if ty.kind() == Some(8) => format!("{value}LL"),
        Value::Integer(value) if ty.kind() == Some(4) => value.to_string(),
        Value::Integer(value) => return format!("({}){value}", type_name(ty)),
        Value::Real(value) if ty.kind() == Some(4) => format!("{:?}f", (*value as f32).clamp(f32::MIN, f32::MAX)),
        Value::Real(value) => format!("{:?}", value.clamp(f64::MIN, f64::MAX)),
        Value::Complex(real, imaginary) => {
            let [real, imaginary] = [real, imaginary].map(|part| literal(&Value::Real(*part), part_type(ty)));
            return format!("({}{{{real}, {imaginary}}})", type_name(ty));
        }
        Value::Text(_) | Value::Array(_) | Value::Structure(_) => "0".to_owned(),
    };
    if text.starts_with('-') { format!("({text})") } else { text }
}

// How tightly C++ binds the operators that Fortran has too.
const LOGICAL: u8 = 2;
const COMPARISON: u8 = 3;
pub(super) const SUM: u8 = 4;
const PRODUCT: u8 = 5;
const PREFIX: u8 = 6;
const PRIMARY: u8 = 7;

fn precedence(expression: &Expr) -> u8 {
    use BinaryOp::*;
    match &expression.kind {
        ExprKind::Binary(Multiply | Divide, ..) => PRODUCT,
        ExprKind::Binary(Add | Subtract, ..) => SUM,
        ExprKind::Binary(
            Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual | Equivalent | NotEquivalent,
            ..,
        ) => COMPARISON,
        ExprKind::Binary(And | Or, ..) => LOGICAL,
        ExprKind::Unary(..) | ExprKind::Convert(_) => PREFIX,
        _ => PRIMARY,
    }
}

impl Emitter<'_> {
    pub(super) fn expression(&mut self, expression: &Expr) -> String {
        let ty = expression.ty;
        match &expression.kind {
            ExprKind::Literal(value) => literal(value, ty),
            ExprKind::Load(reference) => self.load(reference),
            ExprKind::Unary(UnaryOp::Plus, operand) => self.operand(operand, PRIMARY),
            ExprKind::Unary(UnaryOp::Negate, operand) => format!("-{}", self.operand(operand, PRIMARY)),
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!{}", self.operand(operand, PRIMARY)),
            ExprKind::Binary(BinaryOp::Power, base, exponent) => self.power(base, exponent),
            ExprKind::Binary(operator @ (BinaryOp::Equivalent | BinaryOp::NotEquivalent), left, right) => {
                let symbol = if *operator == BinaryOp::Equivalent { "==" } else { "!=" };
                format!("!{} {symbol} !{}", self.operand(left, PRIMARY), self.operand(right, PRIMARY))
            }
            ExprKind::Binary(operator, left, right) => {
                let symbol = match operator {
                    BinaryOp::NotEqual => "!=",
                    BinaryOp::And => "&&",
                    BinaryOp::Or => "||",
                    other => other.symbol(),
                };
                let own = precedence(expression);
                format!("{} {symbol} {}", self.operand(left, own + u8::from(own < SUM)), self.operand(right, own + 1))
            }
            ExprKind::Convert(operand) => match (operand.ty, ty) {
                (Type::Complex(_), Type::Complex(_)) => {
                    format!("fw::as<{}>({})", type_name(part_type(ty)), self.expression(operand))
                }
                (Type::Complex(_), _) => format!("({}){}.re", type_name(ty), self.operand(operand, PRIMARY)),
                (_, Type::Complex(_)) => {
                    format!("fw::cmplx<{}>({}, 0)", type_name(part_type(ty)), self.expression(operand))
                }
                _ => format!("({}){}", type_name(ty), self.operand(operand, PRIMARY)),
            },
            ExprKind::Function(name, arguments) => self.function(name, arguments, ty),
            ExprKind::Thread(value, axis) => {
                let axis = ["x", "y", "z"][*axis];
                match value {
                    ThreadValue::ThreadIndex => format!("int(threadIdx.{axis} + 1)"),
                    ThreadValue::BlockIndex => format!("int(blockIdx.{axis} + 1)"),
                    ThreadValue::BlockSize => format!("int(blockDim.{axis})"),
                    ThreadValue::GridSize => format!("int(gridDim.{axis})"),
                }
            }
            ExprKind::Unknown => "0".to_owned(),
        }
    }

    /// In parentheses unless it binds at least so tightly.
    pub(super) fn operand(&mut self, expression: &Expr, needed: u8) -> String {
        let text = self.expression(expression);
        if precedence(expression) >= needed { text } else { format!("({text})") }
    }

    fn list(&mut self, expressions: &[Expr]) -> String {
        expressions.iter().map(|expression| self.expression(expression)).collect::<Vec<_>>().join(", ")
    }

    fn power(&mut self, base: &Expr, exponent: &Expr) -> String {
        let (ty, name) = (base.ty, type_name(base.ty));
        if !exponent.ty.is_integer() {
            return self.function("pow", &[base.clone(), exponent.clone()], ty);
        }
        if self.kernel.constant(exponent) == Some(2) {
            return format!("fw::square<{name}>({})", self.expression(base));
        }
        let function = if ty.is_integer() { "integer_power" } else { "power" };
        format!("fw::{function}<{name}>({})", self.list(&[base.clone(), exponent.clone(), Expr::integer(1).to(ty)]))
    }

    fn function(&mut self, name: &'static str, arguments: &[Expr], ty: Type) -> String {
        let first = arguments.first().map_or(ty, |first| first.ty);
        let find = |table: &[(&str, &'static str)]| {
            table.iter().find(|(own, _)| *own == name).map(|(_, translated)| *translated)
        };
        match (name, arguments, first, find(LIBRARY), find(OPERATORS)) {
            ("merge", [then, otherwise, mask], ..) => {
                format!(
                    "({} ? {} : {})",
                    self.operand(mask, LOGICAL),
                    self.expression(then),
                    self.expression(otherwise)
                )
            }
            ("not", [only], ..) => format!("({})(~{})", type_name(ty), self.operand(only, PRIMARY)),
            ("syncthreads_and" | "syncthreads_or" | "syncthreads_count", ..) => {
                self.has_barrier = true;
                format!("__{name}({})", self.list(arguments))
            }
            ("transfer", ..) => {
                format!("fw::transfer<{}, {}>({})", type_name(ty), type_name(first), self.list(arguments))
            }
            (_, [left, right], _, _, Some(symbol)) => {
                format!("({} {symbol} {})", self.operand(left, PREFIX), self.operand(right, PREFIX))
            }
            (_, _, Type::Real(kind), Some(function), _) => {
                let call = format!("::{function}{}({})", if kind == 4 { "f" } else { "" }, self.list(arguments));
                if ty.is_integer() { format!("({})({call})", type_name(ty)) } else { call }
            }
            (_, _, Type::Complex(_), Some(_), _) if prelude::defines(&format!("c{name}")) => {
                format!("fw::c{name}({})", self.list(arguments))
            }
            ("conjg" | "aimag", _, Type::Complex(_), ..) => format!("fw::{name}({})", self.list(arguments)),
            ("ballot" | "allthreads" | "anythread", ..) => format!("fw::{name}({})", self.list(arguments)),
            (_, _, Type::Integer(_) | Type::Real(_) | Type::Logical(_), ..)
            | ("shfl" | "shfl_up" | "shfl_down" | "shfl_xor", ..)
                if prelude::defines(name) && !matches!(name, "conjg" | "aimag") =>
            {
                format!("fw::{name}<{}>({})", type_name(first), self.list(arguments))
            }
            _ => {
                self.refuse(format!("`{name}` is not supported for this type of argument"));
                "0".to_owned()
            }
        }
    }

    pub(super) fn reference(&mut self, reference: &Reference) -> String {
        let whole = self.element(reference);
        match &reference.part {
            Some(part) => format!("fw::part({whole}, {})", self.expression(part)),
            None => whole,
        }
    }

    fn element(&mut self, reference: &Reference) -> String {
        let (id, variable) = match reference.variable {
            LEFT => return "fw_a".to_owned(),
            RIGHT => return "fw_b".to_owned(),
            id => (id, &self.kernel[id]),
        };
        if let Some(chosen) = self.sizes.value_of(reference, &self.written) {
            return match variable.origin {
                // Shapes are fixed in the text, as the buffers are.
                Origin::Bound { .. } | Origin::Launch(_) => literal(&chosen.value, variable.ty),
                _ => self.scalar_input(reference, chosen),
            };
        }
        self.used.insert(id);
        let name = self.names[id.0 as usize].clone();
        match (&reference.offset, self.homes.of(id)) {
            (Some(offset), _) => format!(
                "{name}_[FW_AT({}, 0, {}, 0, {})]",
                id.0,
                self.expression(offset),
                self.sizes.count(id).saturating_sub(1)
            ),
            _ if variable.is_array() => format!("{name}({})", self.list(&reference.subscripts)),
            (_, Home::Buffer | Home::Shared { .. } | Home::Scratch { .. }) => format!("{name}_[0]"),
            _ => name,
        }
    }
}
