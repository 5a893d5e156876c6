//! Array constructors, reductions and the intrinsics that rearrange arrays.

use fortwarp_sema::hir::{self, BinaryOp};
use fortwarp_sema::intrinsics::Intrinsic;
use fortwarp_sema::{Type, Value};

use super::Extractor;
use super::expression::Operand;
use super::intrinsic::apply;
use crate::ir::*;

pub(super) fn without(list: &[Expr], index: usize) -> Vec<Expr> {
    [&list[..index], &list[index + 1..]].concat()
}

pub(super) fn with(list: &[Expr], index: usize, item: Expr) -> Vec<Expr> {
    [&list[..index], &[item], &list[index..]].concat()
}

impl<'a> Extractor<'a> {
    /// Emits a loop over each extent, the last outermost, around what `body` emits for one position.
    pub(super) fn for_each_position(&mut self, extents: &[Expr], body: &mut dyn FnMut(&mut Self, &[Expr])) {
        self.position_loops(extents, &[], body);
    }

    fn position_loops(&mut self, extents: &[Expr], outer: &[Expr], body: &mut dyn FnMut(&mut Self, &[Expr])) {
        let Some((extent, inner)) = extents.split_last() else { return body(self, outer) };
        let index = self.temporary(&format!("p{}", extents.len()), extent.ty.promote(Type::INTEGER), &[]);
        let positions = with(outer, 0, self.load(index));
        let bounds = [Expr::integer(1), extent.clone(), Expr::integer(1)];
        self.emit_loop(index, bounds, LoopOrigin::Array, |extractor, _| {
            extractor.position_loops(inner, &positions, body)
        });
    }

    /// Copies an operand into a new temporary.
    pub(super) fn materialized(&mut self, operand: &Operand<'a>, ty: Type) -> VariableId {
        let copy = self.temporary("copy", ty, &operand.extents);
        self.for_each_position(&operand.extents, &mut |extractor, positions| {
            let value = operand.at(extractor, positions);
            extractor.assign(Reference::element(copy, positions.to_vec()), value);
        });
        copy
    }

    pub(super) fn whole_operand(&mut self, array: VariableId) -> Operand<'a> {
        Operand::of_view(self.temporary_view(array), None)
    }

    pub(super) fn constructor(&mut self, source: &'a hir::Expr) -> Operand<'a> {
        let Some(ty) = self.machine_type(source.ty).filter(|_| source.ty != Type::Character) else {
            return self.refused(source.span, "an array constructor of this type is not supported");
        };
        let array = self.temporary("items", ty, &[Expr::integer(0)]);
        let count = match self.program.constant(source).filter(|value| !value.elements().is_empty()) {
            Some(Value::Array(values)) => {
                let count = Expr::integer(values.len() as i64);
                self.variable_mut(array).origin = Origin::Constant(None, Value::Array(values));
                count
            }
            _ => self.append_items(source, array, Expr::integer(0)),
        };
        self.variable_mut(array).dimensions[0].upper = count;
        self.whole_operand(array)
    }

    /// Stores the items of a constructor after the first `count`, and returns the new count.
    fn append_items(&mut self, source: &'a hir::Expr, array: VariableId, count: Expr) -> Expr {
        match &source.kind {
            hir::ExprKind::Array(items) => {
                items.iter().fold(count, |count, item| self.append_items(item, array, count))
            }
            hir::ExprKind::ImpliedDo(items, counter) => {
                let Some(each) = items.iter().map(|item| self.constant_size(item)).sum::<Option<i64>>() else {
                    return self.refused_value(source.span, "an implied loop's items must have constant sizes");
                };
                let [first, last, step] = self.loop_bounds(counter);
                let each = Expr::integer(each);
                let outer = self.bindings.get(&counter.index).cloned();
                let index = self.loop_index(counter, true);
                let passed = self.load(index).minus(first.clone()).over(step.clone());
                let total = first.clone().steps_to(last.clone(), step.clone()).times(each.clone());
                self.emit_loop(index, [first, last, step], LoopOrigin::Array, |extractor, _| {
                    items.iter().fold(count.clone().plus(passed.times(each)), |count, item| {
                        extractor.append_items(item, array, count)
                    });
                });
                self.restore(counter.index, outer);
                count.plus(total)
            }
            _ => {
                let operand = self.operand(source);
                self.for_each_position(&operand.extents, &mut |extractor, positions| {
                    let value = operand.at(extractor, positions);
                    let place = count.clone().plus(flattened(positions, &operand.extents));
                    extractor.assign(Reference::element(array, vec![place]), value);
                });
                count.plus(operand.extents.into_iter().fold(Expr::integer(1), Expr::times))
            }
        }
    }

    fn constant_size(&self, item: &hir::Expr) -> Option<i64> {
        let size = match &item.kind {
            hir::ExprKind::ImpliedDo(items, counter) => {
                let each: i64 = items.iter().map(|item| self.constant_size(item)).sum::<Option<_>>()?;
                self.program.trips(counter, &mut ())?.2.checked_mul(each as u64)?
            }
            _ if item.rank == 0 => 1,
            _ => self.program.bounds(item, &mut ())?.size()?,
        };
        i32::try_from(size).ok().map(i64::from)
    }

    /// A `dim` argument, from 0. It must be a constant within the rank.
    fn dimension(&mut self, dim: &hir::Expr, rank: usize) -> Option<usize> {
        let dim = usize::try_from(self.program.constant_integer(dim)?).ok()?;
        (1..=rank).contains(&dim).then(|| dim - 1)
    }

    pub(super) fn array_intrinsic(
        &mut self,
        intrinsic: &'static Intrinsic,
        arguments: &'a [Option<hir::Expr>],
        ty: Type,
    ) -> Option<Operand<'a>> {
        let argument = |keyword| intrinsic.argument(arguments, keyword);
        let first = self.operand(arguments.first()?.as_ref()?);
        let (name, rank, sources) = (intrinsic.name, first.extents.len(), [first.clone()]);
        let dim = match argument("dim") {
            Some(dim) => Some(self.dimension(dim, rank + usize::from(name == "spread"))?),
            None => None,
        };
        let result = match name {
            "transpose" if rank == 2 => {
                let extents = first.extents.iter().rev().cloned().collect();
                Operand::array(extents, move |extractor, at| first.at(extractor, &[at[1].clone(), at[0].clone()]))
            }
            "spread" => {
                let (dim, copies) = (dim?, self.subscript(argument("ncopies")?));
                Operand::array(with(&first.extents, dim, copies), move |extractor, at| {
                    first.at(extractor, &without(at, dim))
                })
            }
            "cshift" => {
                let (dim, shift) = (dim.unwrap_or(0), self.subscript(argument("shift")?));
                let extent = first.extents.get(dim)?.clone();
                Operand::array(first.extents.clone(), move |extractor, at| {
                    let moved = at[dim].clone().plus(shift.clone()).offset(-1).to(extent.ty);
                    let wrapped = Expr::function("modulo", vec![moved, extent.clone()], extent.ty).offset(1);
                    first.at(extractor, &with(&without(at, dim), dim, wrapped))
                })
            }
            "eoshift" => {
                let (dim, shift) = (dim.unwrap_or(0), self.subscript(argument("shift")?));
                let extent = first.extents.get(dim)?.clone();
                let boundary = argument("boundary").map_or(Expr::integer(0), |value| self.scalar(value)).to(ty);
                Operand::array(first.extents.clone(), move |extractor, at| {
                    let moved = at[dim].clone().plus(shift.clone());
                    let inside = apply(
                        "min",
                        vec![apply("max", vec![moved.clone(), Expr::integer(1)], moved.ty), extent.clone()],
                        moved.ty,
                    );
                    let value = first.at(extractor, &with(&without(at, dim), dim, inside.clone()));
                    apply("merge", vec![value, boundary.clone(), inside.binary(BinaryOp::Equal, moved)], ty)
                })
            }
            "reshape" if argument("pad").is_none() => {
                let extents = self.shape_argument(argument("shape")?)?;
                let order: Vec<usize> = match argument("order") {
                    Some(order) => {
                        let axis =
                            |axis: &Value| (0..extents.len()).find(|own| axis.integer() == Some(*own as i64 + 1));
                        self.program.constant(order)?.elements().iter().map(axis).collect::<Option<_>>()?
                    }
                    None => (0..extents.len()).collect(),
                };
                Operand::array(extents.clone(), move |extractor, at| {
                    let [at, extents] =
                        [at, &extents].map(|all| order.iter().map(|axis| all[*axis].clone()).collect::<Vec<_>>());
                    first.at(extractor, &unflattened(flattened(&at, &extents), &first.extents))
                })
            }
            "matmul" => {
                let second = self.operand(argument("matrix_b")?);
                return self.matrix_product(first, second, ty);
            }
            "maxloc" | "minloc" | "findloc" => return self.location(intrinsic, arguments, first, dim, ty),
            "unpack" => {
                let (mask, field) = (self.operand(argument("mask")?), self.operand(argument("field")?));
                return Some(self.unpacked(&first, &mask, &field, ty));
            }
            "pack" if arguments.len() == 2 => {
                let mask = self.operand(argument("mask")?);
                return Some(self.packed(&first, &mask, ty));
            }
            _ => {
                let (operator, terms) = self.reduction_terms(intrinsic, arguments, first, ty)?;
                let finish =
                    move |total: Expr| if name == "norm2" { Expr::function("sqrt", vec![total], ty) } else { total };
                let Some(dim) = dim.filter(|_| rank > 1) else {
                    let total = self.reduce(operator, ty, &terms.extents, &|extractor, at| terms.at(extractor, at));
                    return Some(Operand::scalar(finish(total)));
                };
                Operand::array(without(&terms.extents, dim), move |extractor, at| {
                    let term =
                        |extractor: &mut Self, along: &[Expr]| terms.at(extractor, &with(at, dim, along[0].clone()));
                    finish(extractor.reduce(operator, ty, &terms.extents[dim..=dim], &term))
                })
            }
        };
        Some(result.rearranging(&sources))
    }

    fn shape_argument(&mut self, shape: &'a hir::Expr) -> Option<Vec<Expr>> {
        if let hir::ExprKind::Array(items) = &shape.kind
            && items.iter().all(|item| item.rank == 0)
        {
            return Some(items.iter().map(|item| self.subscript(item)).collect());
        }
        let shape = self.operand(shape);
        let rank = self.kernel.constant(shape.extents.first()?)?.min(15);
        Some((1..=rank).map(|axis| shape.at(self, &[Expr::integer(axis)])).collect())
    }

    /// The operator of a reducing intrinsic, and the array of what it combines.
    fn reduction_terms(
        &mut self,
        intrinsic: &'static Intrinsic,
        arguments: &'a [Option<hir::Expr>],
        first: Operand<'a>,
        ty: Type,
    ) -> Option<(Operator, Operand<'a>)> {
        let name = intrinsic.name;
        let operator = match name {
            "sum" | "count" | "norm2" => Operator::Sum,
            "dot_product" if !matches!(ty, Type::Logical(_)) => Operator::Sum,
            "product" => Operator::Product,
            "maxval" => Operator::Max,
            "minval" => Operator::Min,
            "all" => Operator::And,
            "any" => Operator::Or,
            "parity" => Operator::Neqv,
            "iall" => Operator::BitAnd,
            "iany" => Operator::BitOr,
            "iparity" => Operator::BitXor,
            _ => return None,
        };
        let mask = intrinsic.argument(arguments, "mask").filter(|_| intrinsic.position("mask") != Some(0));
        let mut operands = vec![first];
        operands.extend(mask.or(intrinsic.argument(arguments, "vector_b")).map(|second| self.operand(second)));
        let terms = self.elementwise(operands, move |mut values| {
            let value = values.remove(0);
            match (name, values.pop()) {
                ("norm2", _) => value.clone().binary(BinaryOp::Multiply, value),
                ("dot_product", Some(other)) if matches!(value.ty, Type::Complex(_)) => {
                    Expr::function("conjg", vec![value.to(ty)], ty).binary(BinaryOp::Multiply, other)
                }
                ("dot_product", Some(other)) => value.binary(BinaryOp::Multiply, other),
                (_, Some(mask)) => Expr::function("merge", vec![value, operator.identity(ty), mask], ty),
                (_, None) => value.to(ty),
            }
        });
        Some((operator, terms))
    }

    fn reduce(
        &mut self,
        operator: Operator,
        ty: Type,
        extents: &[Expr],
        term: &dyn Fn(&mut Self, &[Expr]) -> Expr,
    ) -> Expr {
        let total = self.temporary("total", ty, &[]);
        self.assign(Reference::scalar(total), operator.identity(ty));
        self.for_each_position(extents, &mut |extractor, positions| {
            let value = term(extractor, positions);
            extractor.assign(Reference::scalar(total), operator.apply(extractor.load(total), value));
        });
        self.load(total)
    }

    fn matrix_product(&mut self, left: Operand<'a>, right: Operand<'a>, ty: Type) -> Option<Operand<'a>> {
        let ((shared, rows), (other, columns)) = (left.extents.split_last()?, right.extents.split_first()?);
        self.kernel.conforming.push((shared.clone(), other.clone()));
        let (shared, row_count, sources) = ([shared.clone()], rows.len(), [left.clone(), right.clone()]);
        let product = Operand::array([rows, columns].concat(), move |extractor, at| {
            let (row, column) = at.split_at(row_count);
            extractor.reduce(Operator::Sum, ty, &shared, &|extractor, along| {
                left.at(extractor, &[row, along].concat())
                    .binary(BinaryOp::Multiply, right.at(extractor, &[along, column].concat()))
            })
        });
        Some(product.rearranging(&sources))
    }
}

/// The position in storage order, from 1.
fn flattened(positions: &[Expr], extents: &[Expr]) -> Expr {
    let nested =
        |outer: Expr, (position, extent): (&Expr, &Expr)| outer.times(extent.clone()).plus(position.clone()).offset(-1);
    positions.iter().zip(extents).rev().fold(Expr::integer(0), nested).offset(1)
}

fn unflattened(position: Expr, extents: &[Expr]) -> Vec<Expr> {
    let mut rest = position.offset(-1);
    let position = |(axis, extent): (usize, &Expr)| {
        let extent = extent.clone().to(rest.ty);
        let own = if axis + 1 == extents.len() {
            rest.clone()
        } else {
            Expr::function("mod", vec![rest.clone(), extent.clone()], rest.ty)
        };
        rest = rest.clone().over(extent);
        own.offset(1)
    };
    extents.iter().enumerate().map(position).collect()
}
