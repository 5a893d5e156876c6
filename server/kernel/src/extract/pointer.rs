//! Pointers and local allocatable arrays. What each stands for is settled while translating.

use fortwarp_sema::hir::{self, StatementKind as Source, Subscript};
use fortwarp_sema::{Attributes, Program, ScopeId, SymbolId, Type};
use fortwarp_syntax::ast::DeclarationKind;
use rustc_hash::FxHashSet;

use super::Extractor;
use super::effects::{plain_pointer, repointed_in, symbols_in};
use super::view::{Binding, View};
use crate::ir::*;

/// What follows a choice of target is translated once for each, up to this many choices in a row.
const MAX_FORKS: u32 = 6;

#[derive(Default)]
pub(super) struct Pointers {
    /// Those that the kernel or its callees assign.
    pub repointed: FxHashSet<SymbolId>,
    /// The earlier binding at each assignment.
    trail: Vec<(SymbolId, Option<Binding>)>,
    forks: u32,
    /// The element whose address `loc` took. Addresses count from it.
    addressed: Option<View>,
}

/// Each Cray pointer of a procedure, with the variable that it places.
pub(crate) fn cray_pairs(program: &Program, scope: ScopeId) -> Vec<(SymbolId, SymbolId)> {
    let (unit, mut pairs) = (program.file(scope.file).unit(program.scope(scope)), Vec::new());
    for declaration in unit.into_iter().flat_map(|unit| &unit.declarations) {
        let text = program.text(scope.span(declaration.range)).trim_start();
        let is_cray = text.split_once('(').is_some_and(|(head, _)| head.trim_end().eq_ignore_ascii_case("pointer"));
        if let (DeclarationKind::Entities { entities, .. }, true) = (&declaration.kind, is_cray) {
            let symbol = |entity: &fortwarp_syntax::ast::Entity| program.lookup(scope, &entity.name.text);
            pairs.extend(entities.chunks_exact(2).filter_map(|pair| symbol(&pair[0]).zip(symbol(&pair[1]))));
        }
    }
    pairs
}

impl<'a> Extractor<'a> {
    fn repoint(&mut self, pointer: SymbolId, binding: Binding) {
        let earlier = self.bindings.insert(pointer, binding);
        self.pointers.trail.push((pointer, earlier));
    }

    pub(super) fn point(&mut self, pointer: &'a hir::Expr, target: Option<&'a hir::Expr>) {
        let (program, procedure) = (self.program, self.frame().procedure);
        // A callee's names end with it, so its caller would not see the change.
        let is_own = |part: &&hir::Part| {
            self.frames.len() == 1
                || (program.unit_of(part.symbol.scope) == procedure
                    && !program.symbol(part.symbol).has(Attributes::DUMMY))
        };
        let is_null =
            |target: &&hir::Expr| matches!(&target.kind, hir::ExprKind::Intrinsic(own, _) if own.name == "null");
        let pointer = plain_pointer(pointer).filter(is_own);
        let binding = pointer.and_then(|pointer| match target.filter(|target| !is_null(target)) {
            Some(target) => {
                let view = self.view(&target.designator()?.parts, target.span)?;
                let view = self.pinned(view);
                self.rebounded(view, &pointer.subscripts).map(Binding::View)
            }
            None => Some(Binding::Absent),
        });
        match pointer.zip(binding) {
            Some((pointer, binding)) => self.repoint(pointer.symbol, binding),
            None if target.is_none() => {}
            None => self.refuse(self.span, "this pointer assignment in device code is not supported"),
        }
    }

    /// The target under the bounds in `p(0:) => a` or `p(1:n, 1:m) => a`.
    fn rebounded(&mut self, target: View, written: &'a [Subscript]) -> Option<View> {
        let (mut lowers, mut shape) = (Vec::new(), Vec::new());
        for subscript in written {
            let Subscript::Range(range) = subscript else { return None };
            let lower = self.subscript(range.lower.as_ref()?);
            let lower = self.pinned_value(lower);
            if let Some(upper) = &range.upper {
                let upper = self.subscript(upper);
                shape.push(Dimension { lower: lower.clone(), upper: self.pinned_value(upper) });
            }
            lowers.push(lower);
        }
        if shape.is_empty() { Some(target.rebased(lowers)) } else { self.associate_sequence(target, shape, None) }
    }

    /// The pointers that a loop assigns have no one target where a pass starts, or after the last.
    pub(super) fn unsettle_pointers(&mut self, body: &[hir::Statement]) {
        if !self.pointers.repointed.is_empty() {
            repointed_in(body).into_iter().for_each(|pointer| self.repoint(pointer, Binding::Unsettled));
        }
    }

    /// Builds each of two arms from the same targets. A pointer that either assigns has no one target afterwards.
    pub(super) fn alternatives(&mut self, mut build: impl FnMut(&mut Self, bool)) -> [Vec<Statement>; 2] {
        let (start, mut changed) = (self.pointers.trail.len(), Vec::new());
        let arms = [true, false].map(|holds| {
            let arm = self.nested(|extractor| build(extractor, holds));
            for (pointer, earlier) in self.pointers.trail.split_off(start).into_iter().rev() {
                self.restore(pointer, earlier);
                changed.push(pointer);
            }
            arm
        });
        changed.into_iter().for_each(|pointer| self.repoint(pointer, Binding::Unsettled));
        arms
    }

    /// If `statement` chooses a target for the statements that follow, translates those in each of its arms.
    pub(super) fn fork(&mut self, statement: &'a hir::Statement, following: &[&'a [hir::Statement]]) -> bool {
        let Source::If(branches) = &statement.kind else { return false };
        if self.pointers.repointed.is_empty() || self.pointers.forks >= MAX_FORKS || branches.name.is_some() {
            return false;
        }
        let (chosen, mut used, mut has_label) = (repointed_in(std::slice::from_ref(statement)), Vec::new(), false);
        let labels = &self.frames[self.frames.len() - 1].labels;
        for outer in following.iter().copied().flatten().filter(|_| !chosen.is_empty()) {
            outer.walk(&mut |later| {
                symbols_in(later, &mut used);
                has_label |= later.label.is_some_and(|label| labels.contains_key(&label));
            });
        }
        let is_needed = !has_label && used.iter().any(|symbol| chosen.contains(symbol)) && branches.arms.len() <= 16;
        if is_needed {
            self.pointers.forks += 1;
            self.arms(&branches.arms, following);
            self.pointers.forks -= 1;
        }
        is_needed
    }

    pub(super) fn declare_allocatable(&mut self, array: SymbolId) {
        self.pointers.repointed.insert(array);
        self.bindings.insert(array, Binding::Absent);
    }

    /// The local allocatable arrays of a statement, unless it has others or options.
    fn own_arrays(&self, allocation: &'a hir::Allocation) -> Option<Vec<&'a hir::Part>> {
        let is_own = |part: &&hir::Part| {
            self.program.symbol(part.symbol).has(Attributes::ALLOCATABLE)
                && self.pointers.repointed.contains(&part.symbol)
        };
        allocation.options.is_empty().then_some(())?;
        allocation.objects.iter().map(|object| plain_pointer(object).filter(is_own)).collect()
    }

    /// The arrays become automatic ones.
    pub(super) fn allocate(&mut self, allocation: &'a hir::Allocation) -> Option<()> {
        for array in self.own_arrays(allocation)? {
            let axis = |subscript: &'a Subscript| {
                let (lower, upper) = match subscript {
                    Subscript::Index(upper) => (Expr::integer(1), upper),
                    Subscript::Range(range) => (self.subscript(range.lower.as_ref()?), range.upper.as_ref()?),
                };
                let upper = self.subscript(upper);
                Some(Dimension { lower: self.pinned_value(lower), upper: self.pinned_value(upper) })
            };
            let shape = array.subscripts.iter().map(axis).collect::<Option<_>>()?;
            let view = self.local_array(array.symbol, shape);
            self.repoint(array.symbol, Binding::View(view));
        }
        self.note("arrays that are allocated in the loop are measured as automatic ones, which cost far less");
        Some(())
    }

    pub(super) fn deallocate(&mut self, allocation: &'a hir::Allocation) -> Option<()> {
        self.own_arrays(allocation)?.into_iter().for_each(|array| self.repoint(array.symbol, Binding::Absent));
        Some(())
    }

    /// The variable that a Cray pointer places.
    pub(super) fn pointee_of(&self, pointer: SymbolId) -> Option<SymbolId> {
        let symbol = self.program.symbol(pointer);
        (symbol.has(Attributes::POINTER) && symbol.dimensions.is_none()).then_some(())?;
        cray_pairs(self.program, pointer.scope).into_iter().find(|(own, _)| *own == pointer).map(|(_, pointee)| pointee)
    }

    /// `loc`, of the one place in a kernel that it may be asked of.
    pub(super) fn address_of(&mut self, variable: &'a hir::Expr) -> Option<Expr> {
        let view = self.view(&variable.designator()?.parts, variable.span).filter(|view| !view.is_sequence())?;
        self.pointers.addressed.is_none().then_some(())?;
        self.pointers.addressed = Some(self.pinned(view));
        Some(Expr::integer(0).to(Type::Integer(8)))
    }

    pub(super) fn point_by_address(&mut self, pointee: SymbolId, address: &'a hir::Expr) {
        let ty = self.program.declared(pointee).ty;
        let base = self.pointers.addressed.clone().filter(|base| self.type_of(base) == ty);
        let Some((base, bytes)) = base.zip(ty.bytes()) else {
            return self
                .refuse(self.span, "a Cray pointer must point into an array of its type whose `loc` the kernel takes");
        };
        let skipped = self.subscript(address).over(Expr::integer(bytes as i64));
        let (skipped, shape) = (self.saved("skipped", skipped), self.declared_shape(pointee));
        self.repoint(pointee, Binding::View(base.overlaid(shape, ty, skipped)));
    }
}
