//! Takes subscripts apart into what moves, the strides that it moves by, and offsets.

use fortwarp_sema::hir::BinaryOp;

use super::Surveyor;
use crate::ir::*;
use crate::sizes::interval::Interval;
use crate::sizes::knob::Knobs;
use crate::sizes::spacing::{Indexing, Term};

/// A subscript is followed back through this many scalars.
const MAX_FORMULAS: u32 = 6;

impl Surveyor<'_, '_> {
    /// `ranges` are those of the subscripts, or that of the offset if there is one.
    pub(super) fn note_indexing(&mut self, reference: &Reference, ranges: &[Interval], is_write: bool) {
        if !self.follows_guards || self.kernel[reference.variable].path().is_none() {
            return;
        }
        let subscripts = reference.offset.as_ref().map_or(&reference.subscripts[..], std::slice::from_ref);
        let skipped = if reference.offset.is_some() { reference.subscripts.len() } else { 0 };
        self.is_recording = false;
        for (position, (subscript, range)) in subscripts.iter().zip(ranges).enumerate() {
            let mut indexing = Indexing { range: *range, is_write, terms: Vec::new(), offsets: Knobs::default() };
            if range.knobs.iter().any(|knob| self.choices.knobs[knob].is_assumed()) {
                self.add_terms(subscript, Interval::point(1.0), MAX_FORMULAS, &mut indexing);
            }
            let known = self.result.indexings.entry((reference.variable, skipped + position)).or_default();
            if !known.contains(&indexing) {
                known.push(indexing);
            }
        }
        self.is_recording = true;
    }

    fn add_terms(&mut self, expression: &Expr, factor: Interval, depth: u32, indexing: &mut Indexing) {
        let formula = expression.as_scalar().and_then(|scalar| self.formulas[scalar.0 as usize]).filter(|_| depth > 0);
        match (&expression.kind, formula) {
            (_, Some(formula)) => return self.add_terms(formula, factor, depth - 1, indexing),
            (ExprKind::Convert(inner), _) if inner.ty.is_integer() => {
                return self.add_terms(inner, factor, depth, indexing);
            }
            (ExprKind::Binary(operator @ (BinaryOp::Add | BinaryOp::Subtract), left, right), _) => {
                let sign = if *operator == BinaryOp::Add { 1.0 } else { -1.0 };
                self.add_terms(left, factor, depth, indexing);
                return self.add_terms(right, factor.times(Interval::point(sign)), depth, indexing);
            }
            (ExprKind::Binary(BinaryOp::Multiply, left, right), _) => match (self.value(left), self.value(right)) {
                (own, stride) if own.moves && !stride.moves => {
                    return self.add_terms(left, factor.times(stride), depth, indexing);
                }
                (stride, own) if own.moves && !stride.moves => {
                    return self.add_terms(right, factor.times(stride), depth, indexing);
                }
                _ => {}
            },
            _ => {}
        }
        let value = self.value(expression);
        if value.moves {
            // Permutations follow each other from 1 on, and a stride must step over all of them.
            let is_permuted = value.knobs.iter().any(|knob| self.choices.knobs[knob].is_permutation);
            let low = if is_permuted { value.low.min(1.0) } else { value.low };
            let (step, width) = (factor.magnitude().high, value.high - low);
            indexing.terms.push(Term { step, strides: factor.raising_high, width, widening: value.raising_high });
        } else if factor == Interval::point(1.0)
            && let [only] = value.knobs.iter().collect::<Vec<_>>()[..]
            && value.as_point() == Some(self.choices.knobs[only].high as f64)
        {
            indexing.offsets |= value.knobs;
        }
    }
}
