//! Statements as C++ text.
//!
//! Outside vector loops, all the threads of a team run the same statements on the same values. So nothing needs to be
//! broadcast: only stores to common memory are left to one thread, with barriers where accesses could cross.

use std::collections::BTreeSet;

use fortwarp_sema::Type;

use super::Emitter;
use super::expression::{SUM, type_name};
use crate::ir::*;
use crate::scalars::accumulating_operator;

/// The accesses to common memory since the team last met at a barrier.
#[derive(Clone, Default)]
pub(super) struct Unsettled {
    reads: BTreeSet<VariableId>,
    writes: BTreeSet<VariableId>,
}

impl Unsettled {
    fn crosses(&self, later: &Self) -> bool {
        !later.writes.is_disjoint(&self.reads)
            || !later.writes.is_disjoint(&self.writes)
            || !later.reads.is_disjoint(&self.writes)
    }

    fn add(&mut self, other: Self) {
        self.reads.extend(other.reads);
        self.writes.extend(other.writes);
    }

    pub fn retain(&mut self, keep: impl Fn(&VariableId) -> bool) {
        self.reads.retain(&keep);
        self.writes.retain(&keep);
    }
}

impl Emitter<'_> {
    fn accesses_of(&self, body: &[Statement]) -> Unsettled {
        let mut accesses = Unsettled::default();
        for_each_reference(body, &mut |reference, is_write| {
            if self.homes.is_common(reference.variable) {
                if is_write { &mut accesses.writes } else { &mut accesses.reads }.insert(reference.variable);
            }
        });
        accesses
    }

    pub(super) fn barrier(&mut self) {
        self.line(format!("fw::barrier<{}, {}>();", self.team, self.shape.threads()));
        self.has_barrier = true;
        self.unsettled = Unsettled::default();
    }

    /// Ends a loop's body, meeting first if its next pass could cross this one.
    pub(super) fn settle_for_next_pass(&mut self, body: &[Statement]) {
        if self.team > 1 && self.unsettled.crosses(&self.accesses_of(body)) {
            self.barrier();
        }
    }

    pub(super) fn statements(&mut self, body: &[Statement]) {
        for statement in body {
            if self.team == 1 {
                self.statement(statement);
                continue;
            }
            let own = self.accesses_of(std::slice::from_ref(statement));
            if statement.is_jump() || self.unsettled.crosses(&own) {
                self.barrier();
            }
            let before = std::mem::take(&mut self.unsettled);
            for expression in statement.expressions() {
                expression.for_each_load(&mut |load| self.unsettled.reads.extend([load.variable]));
            }
            self.statement(statement);
            self.unsettled = before;
            self.unsettled.add(own);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        self.tie_to(statement.as_loop().map_or(statement.span, |nest| nest.header));
        match &statement.kind {
            StatementKind::Assign(target, value) => {
                let (place, value) = (self.reference(target), self.expression(value));
                let text = match self.watched(target) {
                    Some(site) => format!("watch::write({site}, {place}, {value});"),
                    None => format!("{}{place} = {value};", self.guard(target)),
                };
                self.line(text);
            }
            StatementKind::Atomic { target, old, value } => self.atomic(target, *old, value),
            StatementKind::If(condition, then, otherwise) => {
                let (head, before) = (format!("if ({})", self.expression(condition)), self.unsettled.clone());
                self.open(head);
                self.statements(then);
                if !otherwise.is_empty() {
                    self.reopen("else");
                    self.unsettled = before;
                    self.statements(otherwise);
                }
                self.close();
            }
            StatementKind::Loop(nest) if self.watch.is_some() => self.watched_loop(nest),
            StatementKind::Loop(nest) => match self.schedule.groups.get(&nest.id) {
                Some(group) => self.group(nest, group),
                None => self.sequential(nest),
            },
            StatementKind::Repeat(id, body) => {
                self.open("for (;;)");
                self.loop_body(*id, body);
                self.close();
                self.label("after", *id);
            }
            StatementKind::Exit(id) | StatementKind::Goto(id) => self.jump("after", *id),
            StatementKind::Cycle(id) => self.jump("next", *id),
            StatementKind::Label(id) => self.line(format!("after_{}:;", id.0)),
            StatementKind::Synchronize(name) => {
                self.has_barrier = true;
                self.line(format!("__{name}();"));
            }
            StatementKind::Unknown => {}
        }
    }

    fn jump(&mut self, kind: &'static str, id: LoopId) {
        self.jumps.insert((kind, id));
        self.line(format!("goto {kind}_{};", id.0));
    }

    pub(super) fn label(&mut self, kind: &'static str, id: LoopId) {
        if self.jumps.remove(&(kind, id)) {
            self.line(format!("{kind}_{}:;", id.0));
        }
    }

    /// This thread's place in its team.
    pub(super) fn lane(&self) -> String {
        match self.shape.block {
            [lanes, ..] if lanes == self.team => "threadIdx.x".to_owned(),
            _ => "fw::thread()".to_owned(),
        }
    }

    fn guard(&self, target: &Reference) -> String {
        if self.team > 1 && self.homes.is_common(target.variable) {
            format!("if ({} == 0) ", self.lane())
        } else {
            String::new()
        }
    }

    fn loop_body(&mut self, id: LoopId, body: &[Statement]) {
        self.statements(body);
        self.settle_for_next_pass(body);
        self.label("next", id);
    }

    pub(super) fn sequential(&mut self, nest: &Loop) {
        let (index, ty) = (self.reference(&Reference::scalar(nest.index)), type_name(self.kernel[nest.index].ty));
        let [first, mut last, step] = nest.bounds().map(|bound| self.operand(bound, SUM));
        // Fortran fixes the bounds before the first pass.
        let changed = written_in(&nest.body);
        let may_change = nest.last.any_load(&|load| {
            changed.contains(&load.variable) || load.variable == nest.index || !load.subscripts.is_empty()
        });
        let constant_step = self.kernel.constant(&nest.step).filter(|step| *step != 0);
        let has_scope = may_change || constant_step.is_none();
        let id = nest.id.0;
        if has_scope {
            self.open("");
            self.line(format!("const {ty} fw_last{id} = {last};"));
            last = format!("fw_last{id}");
        }
        let (test, advance) = match constant_step {
            Some(1) => (format!("{index} <= {last}"), format!("{index}++")),
            Some(step) => {
                (format!("{index} {} {last}", if step > 0 { "<=" } else { ">=" }), format!("{index} += {step}"))
            }
            None => {
                self.line(format!("const {ty} fw_step{id} = {step};"));
                (format!("fw_step{id} > 0 ? {index} <= {last} : {index} >= {last}"), format!("{index} += fw_step{id}"))
            }
        };
        self.open(format!("for ({index} = {first}; {test}; {advance})"));
        self.watch_pass(nest);
        self.loop_body(nest.id, &nest.body);
        self.close();
        if has_scope {
            self.close();
        }
        self.label("after", nest.id);
    }

    fn atomic(&mut self, target: &Reference, old: VariableId, value: &Expr) {
        let (place, held) = (self.reference(target), Reference::scalar(old));
        let name = self.reference(&held);
        if let Some(site) = self.watched(target) {
            let needs_order = self.is_captured(old) || !is_commuting(&held, value);
            self.line(format!("watch::update({site}, {place}, {needs_order});"));
        }
        if !self.homes.is_common(target.variable) {
            let value = self.expression(value);
            return self.line(format!("{name} = {place}, {place} = {value};"));
        }
        let call = self.atomic_call(&place, &held, value);
        self.line(format!("{}{name} = {call};", self.guard(target)));
        if self.team > 1 && self.is_captured(old) {
            let ty = type_name(value.ty);
            let (team, threads, lane) = (self.team, self.shape.threads(), self.lane());
            self.line(format!("{name} = fw::reduce<{team}, {threads}>({lane} == 0 ? {name} : {ty}(), []({ty} a, {ty} b) {{ return a + b; }});"));
        }
    }

    fn is_captured(&self, old: VariableId) -> bool {
        let reads = |statement: &Statement| {
            !matches!(statement.kind, StatementKind::Atomic { .. })
                && statement.expressions().iter().any(|value| value.reads(old))
        };
        any_statement(&self.kernel.body, &reads)
    }

    /// A call that replaces `place` with `value`, in which `held` is what it was, and returns that.
    pub(super) fn atomic_call(&mut self, place: &str, held: &Reference, value: &Expr) -> String {
        let (ty, bytes) = (value.ty, value.ty.bytes().unwrap_or(0));
        if accumulating_operator(held, value) == Some(Operator::Sum) && bytes >= 4 {
            let mut amount = value.clone();
            amount.substitute(held, &Operator::Sum.identity(ty));
            let function = if matches!(ty, Type::Complex(_)) { "atomic_add_parts" } else { "atomic_add" };
            return format!(
                "fw::{function}(&{place}, ({})({}))",
                type_name(ty),
                self.expression(&without_zero(amount))
            );
        }
        let function = match bytes {
            ..4 => "atomic_narrow",
            4..=8 => "atomic",
            _ => "atomic_wide",
        };
        format!(
            "fw::{function}(&{place}, [&]({} {}) {{ return {}; }})",
            type_name(ty),
            self.reference(held),
            self.expression(value)
        )
    }
}

/// Adding zero is not a no-op in floating point, so the compiler would keep it.
fn without_zero(amount: Expr) -> Expr {
    let zero = Operator::Sum.identity(amount.ty);
    match amount.kind {
        ExprKind::Binary(fortwarp_sema::hir::BinaryOp::Add, left, right) if *left == zero || *right == zero => {
            if *left == zero { *right } else { *left }.to(amount.ty)
        }
        _ => amount,
    }
}

/// Whether such updates give one result in any order.
fn is_commuting(held: &Reference, value: &Expr) -> bool {
    accumulating_operator(held, value).is_some() || value.as_literal().is_some()
}
