//! Counted loops, `do while`, `do concurrent` and `forall`.

use fortwarp_sema::hir::{self, LoopKind, UnaryOp};
use fortwarp_sema::{Type, Value};

use super::view::Binding;
use super::{Construct, Extractor};
use crate::ir::*;

impl<'a> Extractor<'a> {
    pub(super) fn do_construct(&mut self, nest: &'a hir::Loop) {
        self.span = nest.header;
        match &nest.kind {
            LoopKind::Counted(counter) => {
                let (bounds, index) = (self.loop_bounds(counter), self.loop_index(counter, false));
                self.emit_loop(index, bounds, LoopOrigin::Do, |extractor, id| extractor.loop_body(nest, id));
            }
            LoopKind::While(condition) => {
                let id = self.fresh_id();
                self.pending = None;
                let body = self.nested(|extractor| {
                    let is_done = extractor.scalar(condition).unary(UnaryOp::Not);
                    if is_done.as_literal() != Some(&Value::Logical(false)) {
                        extractor.emit_if(is_done, |extractor| extractor.emit(StatementKind::Exit(id)));
                    }
                    extractor.loop_body(nest, id);
                });
                self.emit(StatementKind::Repeat(id, body));
            }
            LoopKind::Concurrent { counters, locality, is_forall, .. } => {
                self.add_locality(locality, counters.len());
                let outer: Vec<_> = counters.iter().map(|counter| self.bindings.get(&counter.index).cloned()).collect();
                let start = self.output.len();
                self.concurrent_loops(nest, counters);
                counters.iter().zip(outer).for_each(|(counter, binding)| self.restore(counter.index, binding));
                if *is_forall && reads_what_it_writes(&self.output[start..]) {
                    self.refuse(nest.header, "this `forall` may read elements that it also writes");
                }
            }
        }
    }

    /// The first index becomes the outermost loop.
    fn concurrent_loops(&mut self, nest: &'a hir::Loop, counters: &'a [hir::Counter]) {
        let Some((counter, inner)) = counters.split_first() else { return };
        let (bounds, index) = (self.loop_bounds(counter), self.loop_index(counter, true));
        self.emit_loop(index, bounds, LoopOrigin::Concurrent, |extractor, id| match &nest.kind {
            _ if !inner.is_empty() => extractor.concurrent_loops(nest, inner),
            LoopKind::Concurrent { mask: Some(mask), .. } => {
                let condition = extractor.scalar(mask);
                extractor.emit_if(condition, |extractor| extractor.loop_body(nest, id));
            }
            _ => extractor.loop_body(nest, id),
        });
    }

    fn loop_body(&mut self, nest: &'a hir::Loop, id: LoopId) {
        self.frame().constructs.push(Construct { name: nest.name.clone(), id, is_loop: true, is_left: false });
        self.unsettle_pointers(&nest.body);
        self.statements(&nest.body);
        self.unsettle_pointers(&nest.body);
        self.frame().constructs.pop();
    }

    pub(super) fn loop_bounds(&mut self, counter: &'a hir::Counter) -> [Expr; 3] {
        // A function in the bounds may have loops of its own, which must not take the directive.
        let pending = self.pending.take();
        let step = counter.step.as_ref().map_or(Expr::integer(1), |step| self.subscript(step));
        let bounds = [self.subscript(&counter.first), self.subscript(&counter.last), step];
        self.pending = pending;
        bounds
    }

    /// A loop index is always private. `is_own` asks for a variable that only this loop has.
    pub(super) fn loop_index(&mut self, counter: &hir::Counter, is_own: bool) -> VariableId {
        // The header of `do concurrent` may give its index a type that the name lacks outside.
        if is_own && !self.program.declared(counter.index).ty.is_integer() {
            let index = self.temporary(&self.program.text(counter.index_span).to_ascii_lowercase(), Type::INTEGER, &[]);
            let view = self.temporary_view(index);
            self.bindings.insert(counter.index, Binding::View(view));
            return index;
        }
        let view = match self.bindings.get(&counter.index) {
            Some(Binding::View(view)) if !is_own && !self.is_outer(view.root) && view.axes.is_empty() => view.clone(),
            _ => self.declare(counter.index, LocalKind::Declared, None),
        };
        let reference = self.reference(&view, None);
        if !self.kernel[reference.variable].ty.is_integer() || !reference.subscripts.is_empty() {
            self.refuse(
                counter.index_span,
                format!("the loop index {} is not a plain integer", self.quote(counter.index_span)),
            );
            return self.temporary("index", Type::INTEGER, &[]);
        }
        reference.variable
    }

    /// Emits a counted loop. It takes the clauses of the directive that waits for it, if any.
    pub(super) fn emit_loop(
        &mut self,
        index: VariableId,
        bounds: [Expr; 3],
        origin: LoopOrigin,
        build: impl FnOnce(&mut Self, LoopId),
    ) {
        let (id, header, ty) = (self.fresh_id(), self.span, self.kernel[index].ty);
        let [first, last, step] = bounds.map(|bound| bound.to(ty));
        let mut written = self.pending.as_mut().and_then(|pending| pending.written.take()).unwrap_or_default();
        self.loops.push(id);
        self.indices.push(index);
        let body = self.nested(|extractor| {
            let clauses = extractor.take_innermost_clauses();
            extractor.with_clauses(&clauses, |extractor| build(extractor, id));
        });
        self.indices.pop();
        self.loops.pop();
        if origin == LoopOrigin::Concurrent
            && matches!(written.independence, Independence::Unstated | Independence::Auto)
        {
            written.independence = Independence::Declared;
        }
        let allowed = self.frame().allowed;
        self.emit(StatementKind::Loop(Box::new(Loop {
            id,
            index,
            first,
            last,
            step,
            body,
            header,
            origin,
            written,
            allowed,
        })));
    }
}

fn reads_what_it_writes(body: &[Statement]) -> bool {
    let mut references = Vec::new();
    for_each_reference(body, &mut |reference, is_write| references.push((reference, is_write)));
    let mut writes = references.iter().filter(|(reference, is_write)| *is_write && !reference.subscripts.is_empty());
    let lie_apart = |a: &Reference, b: &Reference| {
        a.subscripts
            .iter()
            .zip(&b.subscripts)
            .any(|(a, b)| a.as_integer().zip(b.as_integer()).is_some_and(|(a, b)| a != b))
    };
    writes.any(|(written, _)| {
        references
            .iter()
            .any(|(other, _)| other.variable == written.variable && other != written && !lie_apart(other, written))
    })
}
