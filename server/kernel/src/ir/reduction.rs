//! The operators that reductions combine values with.

use fortwarp_sema::hir::{BinaryOp, UnaryOp};
use fortwarp_sema::{Type, Value};

use super::{Expr, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reduction {
    pub operator: Operator,
    pub variable: VariableId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Sum,
    Product,
    Max,
    Min,
    And,
    Or,
    Eqv,
    Neqv,
    BitAnd,
    BitOr,
    BitXor,
}

impl Operator {
    const SPELLINGS: [(Self, &'static str); 12] = [
        (Self::Sum, "+"),
        (Self::Sum, "-"),
        (Self::Product, "*"),
        (Self::Max, "max"),
        (Self::Min, "min"),
        (Self::And, ".and."),
        (Self::Or, ".or."),
        (Self::Eqv, ".eqv."),
        (Self::Neqv, ".neqv."),
        (Self::BitAnd, "iand"),
        (Self::BitOr, "ior"),
        (Self::BitXor, "ieor"),
    ];

    pub fn parse(spelling: &str) -> Option<Self> {
        Self::SPELLINGS.iter().find(|(_, own)| *own == spelling).map(|(operator, _)| *operator)
    }

    /// As a `reduction` clause spells it.
    pub fn spelling(self) -> &'static str {
        Self::SPELLINGS.iter().find(|(operator, _)| *operator == self).map_or("+", |(_, spelling)| spelling)
    }

    pub fn apply(self, left: Expr, right: Expr) -> Expr {
        let operator = match self {
            Self::Sum => BinaryOp::Add,
            Self::Product => BinaryOp::Multiply,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Eqv => BinaryOp::Equivalent,
            Self::Neqv => BinaryOp::NotEquivalent,
            _ => {
                let ty = left.ty;
                return Expr::function(self.spelling(), vec![left, right.to(ty)], ty);
            }
        };
        left.binary(operator, right)
    }

    pub fn identity(self, ty: Type) -> Expr {
        let huge = || {
            let value = match ty {
                Type::Integer(kind) => Value::Integer(i64::MAX >> (64 - 8 * kind.clamp(1, 8))),
                Type::Real(4) => Value::Real(f64::from(f32::MAX)),
                _ => Value::Real(f64::MAX),
            };
            Expr::literal(value, ty)
        };
        match self {
            Self::Sum | Self::BitOr | Self::BitXor => Expr::integer(0),
            Self::Product => Expr::integer(1),
            Self::BitAnd => Expr::integer(-1),
            Self::And | Self::Eqv => Expr::logical(true),
            Self::Or | Self::Neqv => Expr::logical(false),
            Self::Min => huge(),
            Self::Max if ty.is_integer() => huge().unary(UnaryOp::Negate).binary(BinaryOp::Subtract, Expr::integer(1)),
            Self::Max => huge().unary(UnaryOp::Negate),
        }
        .to(ty)
    }
}
