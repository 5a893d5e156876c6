//! From a designator to a view, and from a view to the element that is read or written.

use fortwarp_sema::hir::{self, Subscript};
use fortwarp_sema::{SymbolId, Type};
use fortwarp_source::Span;

use super::{Binding, Choice, Selector, Sequence, View, linear_offset, starts};
use crate::extract::Extractor;
use crate::extract::expression::part_of;
use crate::extract::variable::Root;
use crate::ir::*;

impl<'a> Extractor<'a> {
    pub fn whole(&mut self, root: Root) -> View {
        let axes = self.shape(root, &[]);
        View {
            root,
            members: Vec::new(),
            selectors: vec![axes.iter().map(Selector::whole).collect()],
            axes,
            sequence: None,
        }
    }

    pub fn member(&mut self, mut view: View, member: SymbolId) -> View {
        if let Some(sequence) = view.sequence.take() {
            // Members are held apart, so an array of structures has no storage order; its picture must do.
            *view.last_selectors() = view.picture(&sequence).into_iter().map(Selector::Fixed).collect();
        }
        view.members.push(member);
        let shape = self.shape(view.root, &view.members);
        view.selectors.push(shape.iter().map(Selector::whole).collect());
        view.axes.splice(..0, shape);
        view
    }

    pub fn type_of(&self, view: &View) -> Type {
        if let Some(overlay) = view.overlay() {
            return overlay.ty;
        }
        match self.leaves.get(&(view.root, view.members.clone())) {
            Some(variable) => self.kernel[*variable].ty,
            None => view.members.last().map_or(self.root_type(view.root), |member| self.program.declared(*member).ty),
        }
    }

    pub fn binding(&mut self, part: &hir::Part) -> Binding {
        self.bindings.get(&part.symbol).cloned().unwrap_or_else(|| {
            let root = self.outer_root(part.symbol, &part.name);
            Binding::View(self.whole(root))
        })
    }

    /// `None` after a refusal. Vector subscripts are left as whole axes, for the caller to gather.
    pub fn view(&mut self, parts: &'a [hir::Part], span: Span) -> Option<View> {
        // Only code that never runs uses an absent argument, so any variable will do.
        if matches!(self.bindings.get(&parts[0].symbol), Some(Binding::Absent))
            && !self.program.declared(parts[0].symbol).is_array()
        {
            let stand_in = self.declare(parts[0].symbol, LocalKind::Declared, None);
            let view = if parts.len() == 1 { Some(stand_in) } else { self.view(parts, span) };
            self.bindings.insert(parts[0].symbol, Binding::Absent);
            return view;
        }
        let mut view = match self.binding(&parts[0]) {
            Binding::View(view) => view,
            Binding::Unsettled => {
                self.refuse(span, format!("what `{}` stands for depends on an earlier pass or branch", parts[0].name));
                return None;
            }
            _ => {
                self.refuse(span, format!("{} has no storage here", self.quote(span)));
                return None;
            }
        };
        for (position, part) in parts.iter().enumerate() {
            let is_plain_name = parts.len() == 1 && part.subscripts.is_empty();
            if !is_plain_name && self.program.is_unresolved(part.symbol) {
                self.refuse(span, format!("the declaration of `{}` is not in the workspace", part.name));
                return None;
            }
            let outer_axes = if position > 0 { view.axes.len() } else { 0 };
            if position > 0 {
                view = self.member(view, part.symbol);
            }
            if !part.subscripts.is_empty() && part.subscripts.len() + outer_axes != view.axes.len() {
                self.refuse(span, format!("the subscripts of {} do not match its rank", self.quote(span)));
                return None;
            }
            let choices = part.subscripts.iter().map(|subscript| self.choice(subscript)).collect();
            view = view.select(choices);
        }
        Some(view)
    }

    fn choice(&mut self, subscript: &'a Subscript) -> Choice {
        match subscript {
            Subscript::Index(index) if index.rank == 0 => Choice::Element(self.subscript(index)),
            Subscript::Index(_) => Choice::Section { first: None, last: None, stride: Expr::integer(1) },
            Subscript::Range(range) => Choice::Section {
                first: range.lower.as_ref().map(|first| self.subscript(first)),
                last: range.upper.as_ref().map(|last| self.subscript(last)),
                stride: range.stride.as_ref().map_or(Expr::integer(1), |stride| self.subscript(stride)),
            },
        }
    }

    pub fn subscript(&mut self, expression: &'a hir::Expr) -> Expr {
        let value = self.scalar(expression);
        if value.ty.is_integer() { value } else { value.to(Type::INTEGER) }
    }

    /// The first element of a view.
    pub fn reference(&mut self, view: &View, span: Option<Span>) -> Reference {
        let variable = self.leaf(view.root, &view.members);
        let dimensions = &self.kernel[variable].dimensions;
        let mut subscripts = starts(view.selectors.iter().rev().flatten());
        let (mut offset, mut part) = (None, None);
        match (&view.sequence, view.overlay()) {
            (Some(sequence), Some(overlay)) => {
                let (own, two) = (sequence.offset(), Expr::integer(2));
                let elements = match (self.kernel[variable].ty, overlay.ty) {
                    (Type::Complex(_), Type::Real(_)) => {
                        part = Some(Expr::function("iand", vec![own.clone(), Expr::integer(1).to(own.ty)], own.ty));
                        own.over(two)
                    }
                    (Type::Real(_), Type::Complex(_)) => own.times(two),
                    _ => own,
                };
                if let Some(first) = subscripts.first_mut() {
                    *first = first.clone().plus(elements);
                }
                offset = (subscripts.len() > 1).then(|| linear_offset(&subscripts, dimensions));
            }
            (Some(sequence), None) => {
                let picture = view.picture(sequence);
                // With one dimension, the picture is exact.
                offset = (picture.len() > 1).then(|| linear_offset(&subscripts, dimensions).plus(sequence.offset()));
                subscripts.splice(..picture.len(), picture);
            }
            (None, _) => {}
        }
        subscripts.resize(dimensions.len(), Expr::integer(1));
        Reference { variable, subscripts, offset, part, span }
    }

    /// The real after `first`, if the two are one complex element of this view.
    fn second_of_pair(&self, view: &View, first: &Reference) -> Option<Reference> {
        let types = (self.kernel[first.variable].ty, view.overlay()?.ty);
        let mut second = matches!(types, (Type::Real(_), Type::Complex(_))).then(|| first.clone())?;
        for position in second.subscripts.first_mut().into_iter().chain(&mut second.offset) {
            *position = position.clone().offset(1);
        }
        Some(second)
    }

    /// The value of the first element of a view.
    pub fn fetch(&mut self, view: &View, span: Option<Span>) -> Expr {
        let first = self.reference(view, span);
        match self.second_of_pair(view, &first) {
            Some(second) => Expr::function("cmplx", vec![self.read(first), self.read(second)], self.type_of(view)),
            None => self.read(first),
        }
    }

    /// Assigns the first element of a view.
    pub fn store(&mut self, view: &View, span: Option<Span>, value: Expr) {
        let first = self.reference(view, span);
        let Some(second) = self.second_of_pair(view, &first) else { return self.assign(first, value) };
        let value = self.saved("pair", value.to(self.type_of(view)));
        self.assign(first, part_of("real", value.clone()));
        self.assign(second, part_of("aimag", value));
    }

    /// The view that an explicit-shape or assumed-size dummy has of its actual argument.
    /// `retyped` is the dummy's type, where that is not the argument's.
    pub fn associate_sequence(
        &mut self,
        mut actual: View,
        shape: Vec<Dimension>,
        retyped: Option<Type>,
    ) -> Option<View> {
        let is_unit =
            |selector: &Selector| !matches!(selector, Selector::Open { stride, .. } if stride.as_integer() != Some(1));
        let (whole, same_rank) = (self.shape(actual.root, &actual.members), actual.axes.len() == shape.len());
        let own = actual.own_selectors();
        let has_gaps = !own.iter().all(|selector| is_unit(selector))
            || own.windows(2).any(|pair| !pair[0].is_open() && pair[1].is_open());
        let leading = actual.axes.iter().zip(&whole).take(actual.axes.len().saturating_sub(1));
        let is_partial =
            actual.sequence.is_none() && leading.into_iter().any(|(axis, declared)| axis.extent() != declared.extent());
        // For a section with gaps the compiler packs a copy, which has the section's own shape.
        if has_gaps || (retyped.is_none() && same_rank && (shape.len() == 1 || is_partial)) {
            return (same_rank && retyped.is_none()).then_some(View { axes: shape, ..actual });
        }
        if let Some(sequence) = actual.sequence.take() {
            if let Some(overlay) = &sequence.overlay {
                return retyped.is_none().then(|| actual.overlaid(shape, overlay.ty, sequence.offset()));
            }
            // Keep the picture, and let its first subscript make up for any difference from the true offset.
            let mut picture = actual.picture(&sequence);
            let exact = linear_offset(&starts(&*actual.last_selectors()), &whole).plus(sequence.offset());
            if whole.len() > 1 {
                picture[0] = picture[0].clone().plus(exact.minus(linear_offset(&picture, &whole)));
            }
            *actual.last_selectors() = picture.into_iter().map(Selector::Fixed).collect();
        }
        Some(match retyped {
            Some(ty) => actual.overlaid(shape, ty, Expr::integer(0)),
            None => View { sequence: Some(Sequence::whole(&shape, None)), axes: shape, ..actual },
        })
    }
}
