//! Sequences of statements, branches, jumps and blocks.

use fortwarp_sema::hir::{self, Label, StatementKind as Source};
use fortwarp_sema::{Attributes, ScopeId, SymbolId, SymbolKind, Value};
use smol_str::SmolStr;

use super::device::is_own_block;
use super::effects::symbols_in;
use super::view::Binding;
use super::{Construct, Extractor, MAX_HOST_STATEMENTS, MAX_STATEMENTS};
use crate::ir::*;

/// `else if` chains nest, and later passes recurse over them.
const MAX_ARMS: usize = 256;

impl<'a> Extractor<'a> {
    pub(super) fn statements(&mut self, list: &'a [hir::Statement]) {
        self.in_sequence(&[list]);
    }

    /// Translates these lists one after another.
    fn in_sequence(&mut self, lists: &[&'a [hir::Statement]]) {
        let mut lists = lists.to_vec();
        while let Some(statement) = lists.iter_mut().find_map(|list| list.split_off_first()) {
            self.span = statement.span;
            let most = if self.kernel.model.is_some() { MAX_STATEMENTS } else { MAX_HOST_STATEMENTS };
            if self.statement_count > most {
                return self.refuse(self.kernel.header, format!("with its callees, it has over {most} statements"));
            }
            if let Some(id) = statement.label.and_then(|label| self.frame().labels.get(&label).copied()) {
                self.emit(StatementKind::Label(id));
                let procedure = self.frame().procedure;
                self.unsettle_pointers(&self.program.body(procedure).statements);
            }
            // What follows a jump may use an argument that is absent.
            let is_reached = statement.label.is_some()
                || !self.output.last().is_some_and(|last| matches!(last.kind, StatementKind::Goto(_)));
            if is_reached && self.fork(statement, &lists) {
                return;
            } else if is_reached {
                self.statement(statement);
            }
        }
    }

    /// Numbers the labels that some `goto` among these statements goes to.
    pub(super) fn find_labels(&mut self, list: &'a [hir::Statement]) {
        let (mut targets, mut defined): (Vec<Label>, Vec<Label>) = Default::default();
        for outer in list {
            outer.walk(&mut |statement| {
                defined.extend(statement.label);
                if let Source::Goto(label) = statement.kind {
                    targets.push(label);
                }
            });
        }
        for label in targets.into_iter().filter(|label| defined.contains(label)) {
            let id = self.fresh_id();
            self.frame().labels.entry(label).or_insert(id);
        }
    }

    fn statement(&mut self, statement: &'a hir::Statement) {
        let span = statement.span;
        let unsupported = match &statement.kind {
            Source::Assign(_, value) if is_own_block(value) => return,
            Source::Assign(target, value) => return self.assignment(target, value, None),
            Source::PointTo(pointer, target) => return self.point(pointer, Some(target)),
            Source::Nullify(pointers) => return pointers.iter().for_each(|pointer| self.point(pointer, None)),
            Source::Call(call) => return self.subroutine(call),
            Source::If(branches) if branches.arms.len() <= MAX_ARMS => {
                return self.construct(&branches.name, |extractor| extractor.arms(&branches.arms, &[]));
            }
            Source::Where(branches) => return self.masked(branches, None),
            Source::Do(nest) => return self.do_construct(nest),
            Source::Block(block) => return self.construct(&block.name, |extractor| extractor.block(block)),
            Source::Region(region) => return self.region(region),
            Source::Exit(name) | Source::Cycle(name)
                if self.leave(name, matches!(statement.kind, Source::Cycle(_))) =>
            {
                return;
            }
            Source::Goto(label) if self.frame().labels.contains_key(label) => {
                let id = self.frame().labels[label];
                return self.emit(StatementKind::Goto(id));
            }
            Source::Return if self.frames.len() > 1 || self.is_own_procedure => {
                let fresh = self.fresh_id();
                let end = *self.frame().end.get_or_insert(fresh);
                return self.emit(StatementKind::Goto(end));
            }
            Source::Stop => return self.stop(),
            Source::Io(io) if matches!(io.keyword.as_str(), "print" | "write" | "flush") => {
                return self.leave_out("output");
            }
            Source::Continue | Source::Directive(_) => return,
            Source::Allocate(allocation) if self.allocate(allocation).is_some() => return,
            Source::Deallocate(allocation) if self.deallocate(allocation).is_some() => return,
            Source::Exit(_) | Source::Cycle(_) | Source::Goto(_) | Source::Return => "branches out of the kernel",
            Source::Allocate(_) | Source::Deallocate(_) => "allocates or frees memory in device code",
            Source::Io(_) => "is input or output in device code",
            Source::If(_) => "has too many branches",
            Source::Opaque(_) => "could not be read",
        };
        self.refuse(span, format!("{} {unsupported}", self.quote(span)));
    }

    /// A `stop` may be all that ends a loop with no count, so there it leaves the loop.
    pub(super) fn stop(&mut self) {
        let innermost = self.frame().constructs.iter().rfind(|construct| construct.is_loop).map(|nest| nest.id);
        let Some(id) = innermost.filter(|id| !self.loops.contains(id)) else { return self.leave_out("`stop`") };
        self.kernel.replaced.push((self.span, "exit"));
        self.note("`stop` only leaves the loop around it");
        self.emit(StatementKind::Exit(id));
    }

    fn leave_out(&mut self, what: &str) {
        self.kernel.replaced.push((self.span, "continue"));
        self.note(format!("{what} in the loop is left out"));
    }

    pub(super) fn emit_if(&mut self, condition: Expr, then: impl FnOnce(&mut Self)) {
        let then = self.nested(then);
        self.emit(StatementKind::If(condition, then, Vec::new()));
    }

    fn leave(&mut self, name: &Option<SmolStr>, is_cycle: bool) -> bool {
        let is_meant =
            |construct: &&mut Construct| if name.is_some() { construct.name == *name } else { construct.is_loop };
        let Some(construct) = self.frame().constructs.iter_mut().rfind(is_meant) else { return false };
        construct.is_left = true;
        let kind = match construct.is_loop {
            true if is_cycle => StatementKind::Cycle(construct.id),
            true => StatementKind::Exit(construct.id),
            false => StatementKind::Goto(construct.id),
        };
        self.emit(kind);
        true
    }

    /// A construct other than a loop, which `exit` may name.
    fn construct(&mut self, name: &Option<SmolStr>, build: impl FnOnce(&mut Self)) {
        let id = self.fresh_id();
        self.frame().constructs.push(Construct { name: name.clone(), id, is_loop: false, is_left: false });
        build(self);
        if self.frame().constructs.pop().is_some_and(|construct| construct.is_left) {
            self.emit(StatementKind::Label(id));
        }
    }

    /// Each way through the arms goes on with the lists in `following`.
    pub(super) fn arms(&mut self, arms: &'a [hir::Arm], following: &[&'a [hir::Statement]]) {
        let Some((arm, rest)) = arms.split_first() else { return self.in_sequence(following) };
        self.span = arm.header;
        let condition = arm.condition.as_ref().map_or(Expr::logical(true), |condition| self.scalar(condition));
        let build = |extractor: &mut Self, holds: bool| match holds {
            true => extractor.in_sequence(&[&[&arm.body[..]], following].concat()),
            false => extractor.arms(rest, following),
        };
        match condition.as_literal().and_then(Value::logical) {
            Some(holds) => build(self, holds),
            None => {
                let [then, otherwise] = self.alternatives(build);
                self.emit(StatementKind::If(condition, then, otherwise));
            }
        }
    }

    fn block(&mut self, block: &'a hir::Block) {
        for (alias, selector) in &block.aliases {
            let binding = self.actual(selector, false);
            self.bindings.insert(*alias, binding);
        }
        if !self.program.scope(block.scope).is_unit() {
            self.declare_locals(block.scope, &block.body);
        }
        self.statements(&block.body);
    }

    /// Makes a scope's variables local: those that `body` uses and that live no longer than it.
    pub(super) fn declare_locals(&mut self, scope: ScopeId, body: &'a [hir::Statement]) {
        let program = self.program;
        let mut used = Vec::from_iter(program.result(scope));
        for outer in program.contained_in(scope).flat_map(|id| &program.body(id).statements).chain(body) {
            outer.walk(&mut |statement| symbols_in(statement, &mut used));
        }
        used.sort_unstable();
        used.dedup();
        for id in used.into_iter().filter(|id| id.scope == scope || Some(*id) == program.result(scope)) {
            let symbol = program.symbol(id);
            let is_variable = matches!(symbol.kind, SymbolKind::Variable) && symbol.is_data() && !symbol.is_constant();
            let is_outside = symbol.has(Attributes::DUMMY) || program.is_static(id) || program.is_unresolved(id);
            if is_variable && !is_outside && symbol.has(Attributes::ALLOCATABLE) && symbol.dimensions.is_some() {
                self.declare_allocatable(id);
            } else if is_variable && !is_outside && !symbol.has(Attributes::POINTER) {
                let view = self.declare(
                    id,
                    if symbol.has(Attributes::SHARED) { LocalKind::BlockShared } else { LocalKind::Declared },
                    None,
                );
                self.initialize(&view, &[]);
            }
        }
    }

    pub(super) fn restore(&mut self, symbol: SymbolId, binding: Option<Binding>) {
        match binding {
            Some(binding) => self.bindings.insert(symbol, binding),
            None => self.bindings.remove(&symbol),
        };
    }
}
