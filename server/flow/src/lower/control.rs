//! Statement lists, branches and jumps.

use std::sync::Arc;

use fortwarp_sema::hir::{Branches, Expr, Label, Statement, StatementKind};
use fortwarp_sema::{Attributes, ScopeId, ScopeKind, SymbolId, SymbolKind};
use fortwarp_source::{CookedRange, Span};
use smol_str::SmolStr;

use super::Lowerer;
use crate::ops::{Ending, Loop, NO_PARENT, OpKind};
use crate::path::Id;
use crate::symbolic::Sym;

/// A construct that `exit`, `cycle` or a backward `goto` may name.
#[derive(Default)]
pub(super) struct Construct {
    pub name: Option<SmolStr>,
    pub is_loop: bool,
    pub label: Option<Label>,
    pub exits: Vec<u32>,
    pub cycles: Vec<u32>,
}

fn has_jump(statements: &[Statement]) -> bool {
    use StatementKind::*;
    let mut found = false;
    let mut note = |inner: &Statement| found |= matches!(inner.kind, Exit(_) | Cycle(_) | Goto(_) | Return);
    statements.iter().for_each(|statement| statement.walk(&mut note));
    found
}

/// Whether the statements after a `stop` do something, and no label leads into them.
fn is_fenced_off(rest: &[Statement]) -> bool {
    let mut has_label = false;
    rest.iter().for_each(|outer| outer.walk(&mut |inner| has_label |= inner.label.is_some()));
    !has_label && rest.first().is_some_and(|next| !matches!(next.kind, StatementKind::Return))
}

impl Lowerer<'_> {
    pub(super) fn find_gotos(&mut self) {
        let last_gotos = &mut self.last_gotos;
        self.body.walk(&mut |statement| {
            if let StatementKind::Goto(label) = statement.kind {
                last_gotos.insert(label, statement.span.range.start);
            }
        });
    }

    fn backward_goto(&self, statement: &Statement) -> Option<u32> {
        let last = self.last_gotos.get(&statement.label?)?;
        (*last >= statement.span.range.start && self.flat.is_none()).then_some(*last)
    }

    pub(super) fn statements(&mut self, mut list: &[Statement]) {
        while let [first, rest @ ..] = list {
            if let Some(label) = first.label.filter(|label| self.last_gotos.contains_key(label)) {
                let position = self.push(OpKind::Nothing, first.span);
                self.labels.insert(label, position);
            }
            self.mark(first.span.range.start);
            let Some(mut reach) = self.backward_goto(first) else {
                self.statement(first);
                // Ports fence off what they do not support with a `stop` in front of it.
                // One in no branch comes from a build that is not described, and would hide all that follows.
                let may_fence = self.flat.is_none() && self.parent != NO_PARENT;
                if may_fence && matches!(first.kind, StatementKind::Stop) && is_fenced_off(rest) {
                    self.push(OpKind::Jump(u32::MAX), first.span);
                }
                list = rest;
                continue;
            };
            let mut count = 1;
            while let Some(next) = list.get(count).filter(|next| next.span.range.start <= reach) {
                reach = reach.max(self.backward_goto(next).unwrap_or(0));
                count += 1;
            }
            let construct = Construct { label: first.label, ..Construct::default() };
            let has_directives = self.contents(&list[..count], None).directives;
            self.repeat(
                construct,
                Loop { sweep: None, endless: true, has_directives, ends_on_data: false },
                first.span,
                |this| {
                    this.statement(first);
                    this.statements(&list[1..count]);
                    let exit = this.push(OpKind::Jump(u32::MAX), first.span);
                    this.constructs.last_mut().into_iter().for_each(|own| own.exits.push(exit));
                },
            );
            list = &list[count..];
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let span = statement.span;
        match &statement.kind {
            StatementKind::Assign(target, value) => self.assignment(target, value, span),
            StatementKind::PointTo(pointer, target) => self.point(pointer, Some(target), false, span),
            StatementKind::Call(call) => self.call(call, true),
            StatementKind::If(branches) => self.named(&branches.name, span, |this| this.branches(branches, span)),
            StatementKind::Where(branches) => self.flattened(&[], |this| this.merged_arms(branches, span)),
            StatementKind::Do(nest) => self.nest(nest, span),
            StatementKind::Block(block) => self.named(&block.name, span, |this| {
                this.associate(block);
                this.statements(&block.body);
                this.end_block(block.scope, span);
            }),
            StatementKind::Allocate(allocation) => self.allocate(allocation),
            StatementKind::Deallocate(allocation) => self.deallocate(allocation, span),
            StatementKind::Nullify(pointers) => {
                pointers.iter().for_each(|pointer| self.point(pointer, None, false, span))
            }
            StatementKind::Io(io) => self.io(io),
            StatementKind::Directive(directive) => self.standalone(directive),
            StatementKind::Region(region) => self.region(region, span),
            StatementKind::Opaque(symbols) => symbols.iter().for_each(|symbol| self.unreadable(*symbol, span)),
            StatementKind::Continue | StatementKind::Stop => {}
            jump => self.jump(jump, span),
        }
    }

    fn end_block(&mut self, scope: ScopeId, span: Span) {
        let program = self.program;
        let end = Span { range: CookedRange::new(span.range.end, span.range.end), ..span };
        for symbol in program.symbols(scope).filter(|_| program.scope(scope).kind == ScopeKind::Construct) {
            let own = program.symbol(symbol);
            let ends =
                matches!(own.kind, SymbolKind::Variable) && !own.has(Attributes::POINTER) && !program.is_static(symbol);
            if ends && self.flat.is_none() && self.ids.contains_key(&symbol) {
                let path = self.path_of(symbol);
                self.push(OpKind::Free(path), end);
            }
        }
    }

    fn unreadable(&mut self, symbol: SymbolId, span: Span) {
        let path = self.path_of(symbol);
        self.push(OpKind::Set(path.root(), None), span);
        self.push(OpKind::Forget { path, may_map: true }, span);
    }

    fn jump(&mut self, kind: &StatementKind, span: Span) {
        if let Some(flat) = &mut self.flat {
            flat.conditional = true;
            return;
        }
        let position = self.push(OpKind::Jump(u32::MAX), span);
        let mut constructs = self.constructs.iter_mut().rev();
        let is_named = |construct: &&mut Construct, name: &Option<SmolStr>| {
            if name.is_some() { construct.name == *name } else { construct.is_loop }
        };
        match kind {
            StatementKind::Exit(name) => {
                constructs.find(|own| is_named(own, name)).into_iter().for_each(|own| own.exits.push(position));
            }
            StatementKind::Cycle(name) => {
                constructs.find(|own| is_named(own, name)).into_iter().for_each(|own| own.cycles.push(position));
            }
            StatementKind::Goto(label) => match constructs.find(|own| own.label == Some(*label)) {
                Some(own) => own.cycles.push(position),
                None => self.gotos.push((position, *label)),
            },
            _ => self.returns.push(position),
        }
    }

    /// Makes these jumps arrive here.
    pub(super) fn land(&mut self, jumps: Vec<u32>, span: Span) {
        if !jumps.is_empty() {
            let target = self.push(OpKind::Nothing, span);
            jumps.into_iter().for_each(|jump| self.ops[jump as usize].kind = OpKind::Jump(target));
        }
    }

    fn named(&mut self, name: &Option<SmolStr>, span: Span, inside: impl FnOnce(&mut Self)) {
        self.constructs.push(Construct { name: name.clone(), ..Construct::default() });
        inside(self);
        let exits = self.constructs.pop().unwrap_or_default().exits;
        self.land(exits, span);
    }

    fn arm_body(&mut self, branches: &Branches, index: usize, span: Span) {
        let arm = &branches.arms[index];
        let known = self.flat.as_ref().map_or(0, |flat| flat.values.len());
        self.statements(&arm.body);
        self.flat.iter_mut().for_each(|flat| flat.values.truncate(known));
        let later = branches.arms[index + 1..]
            .iter()
            .map(|other| other.header.range.start)
            .filter(|start| *start > arm.header.range.start);
        self.mark(later.take(2).min().unwrap_or(span.range.end.saturating_sub(1)));
    }

    fn branches(&mut self, branches: &Branches, span: Span) {
        let conditions: Vec<Option<Sym>> =
            branches.arms.iter().map(|arm| arm.condition.as_ref().map(|condition| self.condition(condition))).collect();
        if let Some(flat) = &self.flat {
            let varies =
                |condition: &Sym| condition.is_opaque() || condition.any_id(&mut |id| flat.counters.contains(&id));
            if conditions.iter().flatten().any(varies) || branches.arms.iter().any(|arm| has_jump(&arm.body)) {
                return self.merged_arms(branches, span);
            }
        }
        branches
            .arms
            .iter()
            .take(1)
            .filter_map(|arm| arm.condition.as_ref())
            .for_each(|condition| self.read(condition));
        let (start, marks) = (self.position(), self.marks.len());
        self.nested(OpKind::Branch, span, |this| {
            for (index, (arm, condition)) in branches.arms.iter().zip(conditions).enumerate() {
                let test = arm.condition.as_ref().map_or(arm.header, |condition| condition.span);
                let kind = OpKind::Arm { condition: condition.map(Arc::new), ending: ending(&arm.body) };
                this.nested(kind, test, |this| {
                    // An `else if` is tested only where the arms before it are not taken.
                    arm.condition.iter().filter(|_| index > 0).for_each(|condition| this.read(condition));
                    this.arm_body(branches, index, span);
                });
            }
        });
        let may_guard = self.program.scope(self.scope).has_directives
            && branches.arms.iter().any(|arm| ending(&arm.body) == Ending::Stops);
        if self.position() == start + 1 + branches.arms.len() as u32 && !may_guard {
            self.truncate(start, marks);
        }
    }

    /// Two arms that depend on a condition, as for an `if` clause.
    pub(super) fn either(&mut self, condition: Option<&Expr>, mut inside: impl FnMut(&mut Self, bool)) {
        let Some(condition) = condition else { return inside(self, true) };
        let value = self.condition(condition);
        self.nested(OpKind::Branch, condition.span, |this| {
            for (test, truth) in [(Some(Arc::new(value)), true), (None, false)] {
                this.nested(OpKind::Arm { condition: test, ending: Ending::GoesOn }, condition.span, |this| {
                    inside(this, truth)
                });
            }
        });
    }

    /// Arms that different elements take, so that all of them run.
    fn merged_arms(&mut self, branches: &Branches, span: Span) {
        let outer = self.flat.as_ref().map(|flat| (flat.conditional, flat.tested.len()));
        for (index, arm) in branches.arms.iter().enumerate() {
            if let Some(condition) = &arm.condition {
                self.read(condition);
                self.note_tested(condition);
            }
            self.flat.iter_mut().for_each(|flat| flat.conditional = true);
            self.arm_body(branches, index, span);
        }
        if let (Some(flat), Some((conditional, tested))) = (&mut self.flat, outer)
            && !branches.arms.iter().any(|arm| has_jump(&arm.body))
        {
            flat.conditional = conditional;
            flat.tested.truncate(tested);
        }
    }

    fn note_tested(&mut self, condition: &Expr) {
        match condition.as_name() {
            Some(name) => {
                let id = self.symbol_id(name);
                let Some(flat) = &mut self.flat else { return };
                let value = flat.values.iter().rfind(|(own, _)| *own == id).map(|(_, value)| value);
                let is_tested = |counter: &&Id| **counter == id || value.is_some_and(|value| value.mentions(**counter));
                flat.tested.extend(flat.counters.iter().filter(is_tested));
            }
            None if condition.designator().is_some() => {}
            None => condition.for_each_operand(&mut |operand| self.note_tested(operand)),
        }
    }
}

fn ending(statements: &[Statement]) -> Ending {
    match statements.last().map(|last| &last.kind) {
        Some(StatementKind::Stop) => Ending::Stops,
        Some(StatementKind::Call(call)) => match call.targets[..] {
            _ if matches!(call.name.as_str(), "exit" | "abort" | "mpi_abort") => Ending::Stops,
            [target] => Ending::Calls(target),
            _ => Ending::GoesOn,
        },
        _ => Ending::GoesOn,
    }
}

pub(super) fn procedure_ending(statements: &[Statement]) -> Ending {
    let is_idle = |last: &&Statement| matches!(last.kind, StatementKind::Return) && last.label.is_none();
    let statements = &statements[..statements.len() - statements.iter().rev().take_while(is_idle).count()];
    let (ending, mut returns) = (ending(statements), false);
    for outer in statements.iter().filter(|_| ending != Ending::GoesOn) {
        outer.walk(&mut |inner| returns |= matches!(inner.kind, StatementKind::Return));
    }
    if returns { Ending::GoesOn } else { ending }
}
