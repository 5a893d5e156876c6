//! Expressions. An array expression becomes a recipe for one element, which its user puts inside loops.

use std::rc::Rc;

use fortwarp_sema::hir::{self, BinaryOp, Subscript};
use fortwarp_sema::{Attributes, SymbolId, Type, Value};
use fortwarp_source::Span;

use super::Extractor;
use super::intrinsic::apply;
use super::view::{Binding, View};
use crate::hash::text_code;
use crate::ir::*;

type Element<'a> = Rc<dyn Fn(&mut Extractor<'a>, &[Expr]) -> Expr + 'a>;

/// A scalar or an array.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    /// Empty for a scalar.
    pub extents: Vec<Expr>,
    /// The arrays that it reads, each with whether only at the position asked for.
    pub reads: Vec<(View, bool)>,
    /// Gives the value at positions that count from 1, and may emit statements to do so.
    element: Element<'a>,
}

impl<'a> Operand<'a> {
    pub fn scalar(value: Expr) -> Self {
        Self::array(Vec::new(), move |_, _| value.clone())
    }

    pub fn array(extents: Vec<Expr>, element: impl Fn(&mut Extractor<'a>, &[Expr]) -> Expr + 'a) -> Self {
        Self { extents, reads: Vec::new(), element: Rc::new(element) }
    }

    /// A vector of these values, which have one type.
    pub fn listing(values: Vec<Expr>) -> Self {
        Self::array(vec![Expr::integer(values.len() as i64)], move |_, at| {
            let mut numbered = values.iter().cloned().enumerate().rev();
            let last = numbered.next().map_or(Expr::UNKNOWN, |(_, value)| value);
            numbered.fold(last, |otherwise, (position, value)| {
                let (ty, is_wanted) =
                    (value.ty, at[0].clone().binary(BinaryOp::Equal, Expr::integer(position as i64 + 1)));
                apply("merge", vec![value, otherwise, is_wanted], ty)
            })
        })
    }

    pub fn of_view(view: View, span: Option<Span>) -> Self {
        let (extents, reads) = (view.extents(), vec![(view.clone(), true)]);
        Self::array(extents, move |extractor, positions| extractor.fetch(&view.at(positions), span)).reading(reads)
    }

    pub fn reading(self, reads: Vec<(View, bool)>) -> Self {
        Self { reads, ..self }
    }

    /// Notes that its elements come from other positions of these operands.
    pub fn rearranging(mut self, sources: &[Operand<'a>]) -> Self {
        self.reads.extend(sources.iter().flat_map(|source| &source.reads).map(|(view, _)| (view.clone(), false)));
        self
    }

    pub fn at(&self, extractor: &mut Extractor<'a>, positions: &[Expr]) -> Expr {
        let mut own = positions[..positions.len().min(self.extents.len())].to_vec();
        own.resize(self.extents.len(), Expr::integer(1));
        (self.element)(extractor, &own)
    }
}

/// For each axis of a designator, its vector subscript as positions in the whole dimension.
pub(super) type Vectors<'a> = Vec<Option<Operand<'a>>>;

pub(super) fn gathered_extents(view: &View, vectors: &Vectors) -> Vec<Expr> {
    let extent = |(axis, own): (usize, Expr)| {
        vectors.get(axis).and_then(|vector| vector.as_ref()?.extents.first().cloned()).unwrap_or(own)
    };
    view.extents().into_iter().enumerate().map(extent).collect()
}

/// Splits `%re` or `%im` off a designator.
pub(super) fn complex_part(designator: &hir::Designator, ty: Type) -> (&[hir::Part], Option<&'static str>) {
    match &designator.parts[..] {
        [whole @ .., last] if !whole.is_empty() && last.symbol == SymbolId::UNKNOWN && matches!(ty, Type::Real(_)) => {
            (whole, Some(if last.name == "re" { "real" } else { "aimag" }))
        }
        parts => (parts, None),
    }
}

/// `real` or `aimag` of a complex value.
pub(super) fn part_of(name: &'static str, value: Expr) -> Expr {
    let ty = Type::Real(value.ty.kind().unwrap_or(4));
    if name == "real" { value.to(ty) } else { Expr::function(name, vec![value], ty) }
}

impl<'a> Extractor<'a> {
    pub(super) fn scalar(&mut self, expression: &'a hir::Expr) -> Expr {
        let operand = self.operand(expression);
        if !operand.extents.is_empty() {
            return self.refused_value(
                expression.span,
                format!("{} is an array where a scalar is needed", self.quote(expression.span)),
            );
        }
        operand.at(self, &[])
    }

    pub(super) fn refused(&mut self, span: Span, reason: impl Into<String>) -> Operand<'a> {
        Operand::scalar(self.refused_value(span, reason))
    }

    pub(super) fn operand(&mut self, expression: &'a hir::Expr) -> Operand<'a> {
        use hir::ExprKind as Source;
        let span = expression.span;
        let value = match &expression.kind {
            Source::Integer(value) => Value::Integer(*value),
            Source::Real(value) => Value::Real(*value),
            Source::Logical(value) => Value::Logical(*value),
            Source::Text(text) => Value::Text(text.clone()),
            Source::Variable(designator) => return self.variable(designator, expression),
            Source::Parenthesized(inner) => return self.operand(inner),
            Source::Unary(operator, inner) => {
                let inner = self.operand(inner);
                return self.elementwise(vec![inner], move |mut values| values.remove(0).unary(*operator));
            }
            Source::Binary(operator, left, right) => return self.operation(*operator, left, right, span),
            Source::Intrinsic(intrinsic, arguments) => return self.intrinsic(intrinsic, arguments, expression),
            Source::Call(call) => return self.function(call, expression),
            Source::Array(_) | Source::ImpliedDo(..) => return self.constructor(expression),
            Source::Structure(_) | Source::Unknown(_) => {
                return self.refused(span, format!("{} is not supported", self.quote(span)));
            }
        };
        self.literal(value, expression)
    }

    pub(super) fn literal(&mut self, value: Value, source: &hir::Expr) -> Operand<'a> {
        match (self.machine_type(source.ty), value) {
            (Some(ty), Value::Text(text)) => Operand::scalar(Expr::literal(Value::Integer(text_code(&text)), ty)),
            (Some(ty), value) => Operand::scalar(Expr::literal(value, ty)),
            (None, _) => self.refused(source.span, format!("{} has no GPU form", self.program.type_name(source.ty))),
        }
    }

    fn operation(&mut self, operator: BinaryOp, left: &'a hir::Expr, right: &'a hir::Expr, span: Span) -> Operand<'a> {
        if left.ty == Type::Character && !matches!(operator, BinaryOp::Equal | BinaryOp::NotEqual) {
            return self.refused(span, "text can only be compared for equality");
        }
        let first = self.operand(left);
        // `present(x) .and. x > 0` must not look at an absent `x`.
        if first.extents.is_empty() && right.rank == 0 && matches!(operator, BinaryOp::And | BinaryOp::Or) {
            let first = first.at(self, &[]);
            if first.as_literal() == Some(&Value::Logical(operator == BinaryOp::Or)) {
                return Operand::scalar(first);
            }
            return Operand::scalar(first.binary(operator, self.scalar(right)));
        }
        let operands = vec![first, self.operand(right)];
        self.elementwise(operands, move |mut values| values.remove(0).binary(operator, values.remove(0)))
    }

    /// Applies a scalar operation to each position of the operands.
    pub(super) fn elementwise(
        &mut self,
        operands: Vec<Operand<'a>>,
        operation: impl Fn(Vec<Expr>) -> Expr + 'a,
    ) -> Operand<'a> {
        let Some(extents) = self.common_extents(&operands) else {
            return Operand::scalar(operation(operands.iter().map(|operand| operand.at(self, &[])).collect()));
        };
        let operands: Vec<Operand> = operands.into_iter().map(|operand| self.settled(operand)).collect();
        let reads = operands.iter().flat_map(|operand| operand.reads.clone()).collect();
        let element = move |extractor: &mut Self, at: &[Expr]| {
            operation(operands.iter().map(|operand| operand.at(extractor, at)).collect())
        };
        Operand::array(extents, element).reading(reads)
    }

    /// A scalar that reads the array being assigned is saved first, since the assignment may overwrite it.
    pub(super) fn settled(&mut self, operand: Operand<'a>) -> Operand<'a> {
        if !operand.extents.is_empty() {
            return operand;
        }
        let value = operand.at(self, &[]);
        let is_overwritten = value.any_load(&|element| self.assigned == Some(element.variable));
        Operand::scalar(if is_overwritten { self.saved("scalar", value) } else { value })
    }

    /// The shape of the arrays among the operands, which must all be the same.
    pub(super) fn common_extents(&mut self, operands: &[Operand<'a>]) -> Option<Vec<Expr>> {
        let mut shapes = operands.iter().map(|operand| &operand.extents).filter(|extents| !extents.is_empty());
        let mut common = shapes.next()?.clone();
        for (axis, other) in shapes.flat_map(|extents| extents.iter().enumerate()) {
            let Some(own) = common.get_mut(axis).filter(|own| *own != other) else { continue };
            self.kernel.conforming.push((own.clone(), other.clone()));
            if self.kernel.constant(other).is_some() {
                *own = other.clone();
            }
        }
        Some(common)
    }

    fn variable(&mut self, designator: &'a hir::Designator, source: &'a hir::Expr) -> Operand<'a> {
        if let Some(value) = self.thread_value(&designator.parts) {
            return Operand::scalar(value);
        }
        if designator.parts.len() > 1
            && source.rank == 0
            && let Some(value) = self.program.constant(source)
        {
            return self.literal(value, source);
        }
        let (parts, part) = complex_part(designator, source.ty);
        let whole = self.parts(parts, source.span);
        match part {
            Some(name) => self.elementwise(vec![whole], move |mut values| part_of(name, values.remove(0))),
            None => whole,
        }
    }

    fn parts(&mut self, parts: &'a [hir::Part], span: Span) -> Operand<'a> {
        if let ([only], Some(Binding::Value(value))) = (parts, self.bindings.get(&parts[0].symbol))
            && only.subscripts.is_empty()
        {
            return Operand::scalar(value.clone());
        }
        let Some(view) = self.view(parts, span) else { return Operand::scalar(Expr::UNKNOWN) };
        if matches!(self.type_of(&view), Type::Derived(_)) {
            return self.refused(span, format!("{} is a whole structure", self.quote(span)));
        }
        let vectors = self.vector_subscripts(parts);
        if vectors.iter().all(Option::is_none) {
            return Operand::of_view(view, Some(span));
        }
        let (extents, reads) = (gathered_extents(&view, &vectors), vec![(view.clone(), false)]);
        let element = move |extractor: &mut Self, positions: &[Expr]| {
            let element = extractor.gathered(&view, &vectors, positions);
            extractor.fetch(&element, Some(span))
        };
        Operand::array(extents, element).reading(reads)
    }

    pub(super) fn vector_subscripts(&mut self, parts: &'a [hir::Part]) -> Vectors<'a> {
        let mut vectors = Vec::new();
        for (position, part) in parts.iter().enumerate() {
            for (dimension, subscript) in part.subscripts.iter().enumerate() {
                match subscript {
                    Subscript::Index(index) if index.rank == 0 => {}
                    Subscript::Range(_) => vectors.push(None),
                    Subscript::Index(index) => {
                        let lower = self.lower_bound(&parts[..=position], dimension, index.span);
                        let index = self.operand(index);
                        vectors.push(Some(self.elementwise(vec![index], move |mut values| {
                            values.remove(0).minus(lower.clone()).offset(1)
                        })));
                    }
                }
            }
        }
        vectors
    }

    fn lower_bound(&mut self, parts: &'a [hir::Part], dimension: usize, span: Span) -> Expr {
        let whole = match parts {
            [only] => match self.binding(only) {
                Binding::View(view) => Some(view),
                _ => None,
            },
            [outer @ .., last] => self.view(outer, span).map(|view| self.member(view, last.symbol)),
            [] => None,
        };
        whole.and_then(|whole| Some(whole.axes.get(dimension)?.lower.clone())).unwrap_or(Expr::integer(1))
    }

    pub(super) fn gathered(&mut self, view: &View, vectors: &Vectors<'a>, positions: &[Expr]) -> View {
        let choice = |(axis, position): (usize, &Expr)| match vectors.get(axis).and_then(Option::as_ref) {
            Some(vector) => vector.at(self, std::slice::from_ref(position)),
            None => position.clone(),
        };
        let positions: Vec<Expr> = positions.iter().enumerate().map(choice).collect();
        view.at(&positions)
    }

    fn thread_value(&mut self, parts: &[hir::Part]) -> Option<Expr> {
        if self.kernel.form != Form::Global || !self.program.symbol(parts[0].symbol).has(Attributes::UNDECLARED) {
            return None;
        }
        let value = match parts[0].name.as_str() {
            "warpsize" => return Some(Expr::integer(32)),
            "threadidx" => ThreadValue::ThreadIndex,
            "blockidx" => ThreadValue::BlockIndex,
            "blockdim" => ThreadValue::BlockSize,
            "griddim" => ThreadValue::GridSize,
            _ => return None,
        };
        let axis = ["x", "y", "z"].iter().position(|axis| parts.get(1).is_some_and(|part| part.name == *axis))?;
        Some(Expr { kind: ExprKind::Thread(value, axis), ty: Type::INTEGER })
    }
}
