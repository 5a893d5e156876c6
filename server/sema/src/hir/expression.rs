use std::fmt;

use fortwarp_source::Span;
use smol_str::SmolStr;

use super::{BinaryOp, UnaryOp};
use crate::intrinsics::Intrinsic;
use crate::{ScopeId, SymbolId, Type};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub rank: u8,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Integer(i64),
    /// Already rounded to its kind.
    Real(f64),
    Logical(bool),
    Text(SmolStr),
    /// A variable, a named constant, or a procedure passed as an argument.
    Variable(Designator),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    Parenthesized(Box<Expr>),
    /// The arguments are in the order of the intrinsic's keywords. A complex literal is `cmplx`.
    Intrinsic(&'static Intrinsic, Vec<Option<Expr>>),
    Call(Box<Call>),
    /// A structure constructor, with the components that it gives.
    Structure(Vec<(SymbolId, Expr)>),
    Array(Vec<Expr>),
    ImpliedDo(Vec<Expr>, Box<Counter>),
    /// `*`, or something that was not understood, with the operands that it reads.
    Unknown(Vec<Expr>),
}

/// `a(i)%b%c(:, j)`. There is always a first part. Substring ranges are dropped.
#[derive(Clone, Debug)]
pub struct Designator {
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub struct Part {
    /// `SymbolId::UNKNOWN` for a member of an unknown type, and for `%re` and `%im`.
    pub symbol: SymbolId,
    /// As written here, which a `use` may have renamed.
    pub name: SmolStr,
    /// Empty for a scalar or a whole array.
    pub subscripts: Vec<Subscript>,
}

#[derive(Clone, Debug)]
pub enum Subscript {
    /// A scalar, or an array for a vector subscript.
    Index(Expr),
    Range(Box<Triplet>),
}

#[derive(Clone, Debug)]
pub struct Triplet {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    pub stride: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Counter {
    pub index: SymbolId,
    pub index_span: Span,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Call {
    /// The procedure's or binding's own name, after any `use` rename is undone.
    pub name: SmolStr,
    /// The definitions that it may run, the likeliest first: several for a polymorphic object or a generic that
    /// cannot be told apart. Empty for a library, an intrinsic subroutine, a dummy or a pointer.
    pub targets: Vec<ScopeId>,
    /// What describes its dummies: the first target, or an interface body.
    pub interface: Option<ScopeId>,
    /// With the passed object of a type-bound call.
    pub arguments: Vec<Argument>,
    pub chevrons: Option<Vec<Expr>>,
    /// A call through a dummy procedure or a procedure pointer.
    pub is_indirect: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Argument {
    pub keyword: Option<SmolStr>,
    pub value: Expr,
}

impl Designator {
    pub fn root(&self) -> &Part {
        &self.parts[0]
    }

    pub fn last(&self) -> &Part {
        &self.parts[self.parts.len() - 1]
    }

    /// The symbol, if this is a bare name.
    pub fn as_name(&self) -> Option<SymbolId> {
        match &self.parts[..] {
            [only] if only.subscripts.is_empty() => Some(only.symbol),
            _ => None,
        }
    }

    /// The expressions in all of its subscripts.
    pub fn subscript_values(&self) -> impl Iterator<Item = &Expr> {
        self.parts
            .iter()
            .flat_map(|part| &part.subscripts)
            .flat_map(|subscript| match subscript {
                Subscript::Index(index) => [Some(index), None, None],
                Subscript::Range(range) => [range.lower.as_ref(), range.upper.as_ref(), range.stride.as_ref()],
            })
            .flatten()
    }
}

/// The names without subscripts: `this%state`.
impl fmt::Display for Designator {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.root().name)?;
        self.parts[1..].iter().try_for_each(|part| write!(formatter, "%{}", part.name))
    }
}

impl Counter {
    pub fn bounds(&self) -> impl Iterator<Item = &Expr> {
        [&self.first, &self.last].into_iter().chain(&self.step)
    }
}

impl Call {
    pub fn operands(&self) -> impl Iterator<Item = &Expr> {
        self.chevrons.iter().flatten().chain(self.arguments.iter().map(|argument| &argument.value))
    }

    /// The argument with this keyword, or else the one at this position that has none.
    pub fn argument(&self, position: usize, keyword: &str) -> Option<&Expr> {
        let named = self.arguments.iter().find(|argument| argument.keyword.as_deref() == Some(keyword));
        let positional = || self.arguments.get(position).filter(|argument| argument.keyword.is_none());
        named.or_else(positional).map(|argument| &argument.value)
    }
}

impl Expr {
    pub fn designator(&self) -> Option<&Designator> {
        match &self.kind {
            ExprKind::Variable(designator) => Some(designator),
            _ => None,
        }
    }

    /// The symbol, if this is a bare name.
    pub fn as_name(&self) -> Option<SymbolId> {
        self.designator()?.as_name()
    }

    /// Whether this expression, or one inside it, is a variable or a part of it.
    pub fn mentions(&self, variable: SymbolId) -> bool {
        let mut found = false;
        self.walk(&mut |inner| found |= inner.designator().is_some_and(|own| own.root().symbol == variable));
        found
    }

    /// Visits the expressions directly inside this one, subscripts included.
    pub fn for_each_operand<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        match &self.kind {
            ExprKind::Integer(_) | ExprKind::Real(_) | ExprKind::Logical(_) | ExprKind::Text(_) => {}
            ExprKind::Variable(designator) => designator.subscript_values().for_each(visit),
            ExprKind::Unary(_, operand) | ExprKind::Parenthesized(operand) => visit(operand),
            ExprKind::Binary(_, left, right) => {
                visit(left);
                visit(right);
            }
            ExprKind::Intrinsic(_, arguments) => arguments.iter().flatten().for_each(visit),
            ExprKind::Call(call) => call.operands().for_each(visit),
            ExprKind::Structure(components) => components.iter().for_each(|(_, value)| visit(value)),
            ExprKind::Array(items) | ExprKind::Unknown(items) => items.iter().for_each(visit),
            ExprKind::ImpliedDo(items, counter) => counter.bounds().chain(items).for_each(visit),
        }
    }

    /// Visits this expression and then all inside it.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Expr)) {
        visit(self);
        self.for_each_operand(&mut |operand| operand.walk(visit));
    }
}
