//! Assignments: scalar, array, masked, of structures and of pointers.

use fortwarp_sema::hir::{self, BinaryOp, UnaryOp};
use fortwarp_sema::{Attributes, SymbolId, Type};

use super::Extractor;
use super::expression::{Operand, complex_part, gathered_extents, part_of};
use super::view::View;
use crate::ir::*;

impl<'a> Extractor<'a> {
    pub(super) fn assignment(&mut self, target: &'a hir::Expr, value: &'a hir::Expr, mask: Option<&Operand<'a>>) {
        let Some(designator) =
            target.designator().filter(|designator| !self.program.symbol(designator.root().symbol).is_constant())
        else {
            return self.refuse(target.span, format!("{} cannot be assigned", self.quote(target.span)));
        };
        if let Some(pointee) = target.as_name().and_then(|name| self.pointee_of(name)) {
            return self.point_by_address(pointee, value);
        }
        let (parts, part) = complex_part(designator, target.ty);
        let Some(view) = self.view(parts, target.span) else { return };
        match target.ty {
            Type::Derived(_) if mask.is_none() => return self.structure_assignment(view, value),
            Type::Derived(_) | Type::Character => {
                return self.refuse(
                    target.span,
                    format!("assigning {} is not supported here", self.program.type_name(target.ty)),
                );
            }
            _ => {}
        }
        let variable = self.leaf(view.root, &view.members);
        let outer = std::mem::replace(&mut self.assigned, (!view.axes.is_empty()).then_some(variable));
        let value = self.operand(value);
        let value = self.settled(value);
        self.assigned = outer;
        let ty = self.type_of(&view);
        let value = self.ahead_of(&view, value, ty);
        let mask = mask.map(|mask| self.ahead_of(&view, mask.clone(), Type::Logical(1)));
        let mut vectors = self.vector_subscripts(parts);
        for vector in vectors.iter_mut().flatten() {
            *vector = self.ahead_of(&view, vector.clone().rearranging(std::slice::from_ref(vector)), Type::INTEGER);
        }
        let own = Operand::array(gathered_extents(&view, &vectors), |_, _| Expr::UNKNOWN);
        if own.extents.len() < value.extents.len() {
            return self.refuse(target.span, "an array is assigned to a scalar");
        }
        let shapes: Vec<Operand> = [own, value.clone()].into_iter().chain(mask.clone()).collect();
        let extents = self.common_extents(&shapes).unwrap_or_default();
        self.for_each_position(&extents, &mut |extractor, positions| {
            let store = |extractor: &mut Self| {
                let mut value = value.at(extractor, positions);
                let element = extractor.gathered(&view, &vectors, positions);
                if let Some(name) = part {
                    let whole = extractor.fetch(&element, Some(target.span));
                    let kept = part_of(if name == "real" { "aimag" } else { "real" }, whole);
                    let pair = if name == "real" {
                        vec![value.to(kept.ty), kept]
                    } else {
                        vec![kept.clone(), value.to(kept.ty)]
                    };
                    value = Expr::function("cmplx", pair, ty);
                }
                extractor.store(&element, Some(target.span), value);
            };
            match mask.as_ref().map(|mask| mask.at(extractor, positions)) {
                Some(condition) => extractor.emit_if(condition, store),
                None => store(extractor),
            }
        });
    }

    /// The operand, copied first if assigning the target element by element could change it.
    fn ahead_of(&mut self, target: &View, operand: Operand<'a>, ty: Type) -> Operand<'a> {
        let is_changed = |(read, in_place): &(View, bool)| {
            target.may_overtake(read) || (!in_place && target.has_same_variable(read))
        };
        if !operand.reads.iter().any(is_changed) {
            return operand;
        }
        let copy = self.materialized(&operand, ty);
        self.whole_operand(copy)
    }

    fn structure_assignment(&mut self, target: View, value: &'a hir::Expr) {
        let hir::ExprKind::Structure(components) = &value.kind else {
            return match self.structure(value) {
                Some(source) if target.may_overtake(&source) => {
                    self.refuse(self.span, "overlapping sections of an array of structures are assigned")
                }
                Some(source) => self.copy(target, source),
                None => self.refuse(value.span, format!("{} is not supported as a structure", self.quote(value.span))),
            };
        };
        let mut assigned = Vec::new();
        for (component, value) in components {
            let member = self.member(target.clone(), *component);
            if matches!(value.ty, Type::Derived(_)) {
                let own = self.root_symbol(target.root);
                if value.designator().is_some_and(|source| source.root().symbol == own) {
                    self.refuse(value.span, "a constructor takes a structure from the one that it replaces");
                }
                self.structure_assignment(member, value);
            } else {
                // A constructor may read the structure that it replaces.
                let (operand, variable) = (self.operand(value), self.leaf(member.root, &member.members));
                let copy = self.materialized(&operand, self.kernel[variable].ty);
                assigned.push((member, self.temporary_view(copy)));
            }
        }
        assigned.into_iter().for_each(|(member, copy)| self.copy(member, copy));
        self.initialize(&target, &components.iter().map(|(component, _)| *component).collect::<Vec<_>>());
    }

    /// None past the limit, since types within types multiply.
    fn visit_members(&mut self, members: Vec<SymbolId>) -> Vec<SymbolId> {
        const MOST: usize = 10_000;
        self.members_visited += members.len();
        if self.members_visited <= MOST {
            return members;
        }
        self.refuse(self.span, format!("it copies or initialises over {MOST} members of structures"));
        Vec::new()
    }

    /// Gives the members of a structure their default values, except those in `given`.
    pub(super) fn initialize(&mut self, target: &View, given: &[SymbolId]) {
        let (program, Type::Derived(derived)) = (self.program, self.type_of(target)) else { return };
        let is_inline =
            |component: &SymbolId| !program.symbol(*component).has(Attributes::ALLOCATABLE | Attributes::POINTER);
        for component in self.visit_members(program.components(derived)).into_iter().filter(is_inline) {
            let declared = program.declared(component);
            let has_default = declared.initial.is_some() || matches!(declared.ty, Type::Derived(_));
            if !has_default
                || declared.ty == Type::Character
                || given.contains(&component)
                || target.members.contains(&component)
            {
                continue;
            }
            self.for_each_position(&target.extents(), &mut |extractor, at| {
                let member = extractor.member(target.at(at), component);
                match (&declared.initial, declared.ty) {
                    (Some(initial), Type::Derived(_)) => extractor.structure_assignment(member, initial),
                    (Some(initial), _) => {
                        let value = extractor.operand(initial);
                        extractor.for_each_position(&member.extents(), &mut |extractor, at| {
                            let value = value.at(extractor, at);
                            extractor.store(&member.at(at), None, value);
                        });
                    }
                    (None, _) => extractor.initialize(&member, &[]),
                }
            });
        }
    }

    /// A variable or function result of derived type.
    pub(super) fn structure(&mut self, value: &'a hir::Expr) -> Option<View> {
        match &value.kind {
            hir::ExprKind::Variable(source) => self.view(&source.parts, value.span),
            hir::ExprKind::Parenthesized(inner) => self.structure(inner),
            hir::ExprKind::Call(call) if value.rank == 0 => self.inline_call(call),
            hir::ExprKind::Structure(_) => {
                let built = self.temporary_structure(value.ty)?;
                self.structure_assignment(built.clone(), value);
                Some(built)
            }
            _ => None,
        }
    }

    /// Copies every element and member.
    pub(super) fn copy(&mut self, target: View, source: View) {
        if !target.axes.is_empty() {
            let shapes = [Operand::of_view(target.clone(), None), Operand::of_view(source.clone(), None)];
            let extents = self.common_extents(&shapes).unwrap_or_default();
            return self.for_each_position(&extents, &mut |extractor, at| extractor.copy(target.at(at), source.at(at)));
        }
        let Type::Derived(derived) = self.type_of(&target) else {
            let value = self.fetch(&source, None);
            return self.store(&target, None, value);
        };
        for component in self.visit_members(self.program.components(derived)) {
            if self.program.symbol(component).has(Attributes::ALLOCATABLE | Attributes::POINTER)
                || target.members.contains(&component)
            {
                let name = &self.program.symbol(component).name;
                self.refuse(
                    self.span,
                    format!("a structure with the allocatable or pointer member `{name}` is copied"),
                );
            } else if self.program.declared(component).ty != Type::Character {
                let (target, source) = (self.member(target.clone(), component), self.member(source.clone(), component));
                self.copy(target, source);
            }
        }
    }

    pub(super) fn masked(&mut self, branches: &'a hir::Branches, outer: Option<Operand<'a>>) {
        let mut untaken = outer;
        for arm in &branches.arms {
            let mut mask = untaken.clone();
            if let Some(condition) = &arm.condition {
                let mut own = self.operand(condition);
                // The mask is fixed before any assignment; a lone one sees to that itself.
                let is_lone = branches.arms.len() == 1
                    && matches!(&arm.body[..], [hir::Statement { kind: hir::StatementKind::Assign(..), .. }]);
                if !is_lone {
                    let copy = self.materialized(&own, Type::Logical(1));
                    own = self.whole_operand(copy);
                }
                let opposite = self.elementwise(vec![own.clone()], |mut values| values.remove(0).unary(UnaryOp::Not));
                mask = Some(self.both(untaken.clone(), own));
                untaken = Some(self.both(untaken, opposite));
            }
            for statement in &arm.body {
                self.span = statement.span;
                match &statement.kind {
                    hir::StatementKind::Assign(target, value) => self.assignment(target, value, mask.as_ref()),
                    hir::StatementKind::Where(inner) => self.masked(inner, mask.clone()),
                    _ => self.statements(std::slice::from_ref(statement)),
                }
            }
        }
    }

    fn both(&mut self, outer: Option<Operand<'a>>, own: Operand<'a>) -> Operand<'a> {
        let operands = outer.into_iter().chain([own]).collect();
        self.elementwise(operands, |values| {
            values.into_iter().reduce(|a, b| a.binary(BinaryOp::And, b)).unwrap_or(Expr::UNKNOWN)
        })
    }

    /// The view with its subscripts evaluated now.
    pub(super) fn pinned(&mut self, view: View) -> View {
        view.map_expressions(&mut |subscript| self.pinned_value(subscript))
    }

    pub(super) fn pinned_value(&mut self, value: Expr) -> Expr {
        if self.is_stable(&value) { value } else { self.saved("at", value) }
    }

    /// Whether nothing that follows in the current iteration can change an expression's value.
    pub(super) fn is_stable(&self, expression: &Expr) -> bool {
        !expression.any_load(&|reference| match &self.kernel[reference.variable].origin {
            Origin::Constant(..) | Origin::Bound { .. } | Origin::Launch(_) => false,
            Origin::Local { kind: LocalKind::Temporary, .. } => false,
            Origin::Local { .. } => !self.indices.contains(&reference.variable),
            Origin::Input(path) => self.modified.contains(&path[0]),
        })
    }
}
