//! Walks a kernel once, following its scalars and branches, and records each access.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::Arc;

use fortwarp_sema::Type;

use super::accesses::{Access, Accesses, BLOCKS, Range, THREAD_ROWS, THREADS};
use super::affine::{Affine, Atom};
use super::formula::Formula;
use super::values::Values;
use crate::ir::*;
use crate::scalars::{accumulating_operator, extreme_operator, jumps_out_of};

pub(super) fn collect(kernel: &Kernel, has_threads: bool) -> Accesses {
    let (result, indices, guards) = Default::default();
    let mut collector =
        Collector { kernel, values: Values::new(kernel), result, indices, guards, phase: 0, extreme: None };
    if has_threads {
        use ThreadValue::{BlockSize, GridSize};
        for (id, size, axis) in [(BLOCKS, GridSize, 0), (THREAD_ROWS, BlockSize, 1), (THREADS, BlockSize, 0)] {
            let last = collector.values.value(&Expr { kind: ExprKind::Thread(size, axis), ty: Type::INTEGER });
            collector.result.ranges.insert(id, Range { first: Affine::constant(1), last, step: Some(1) });
            collector.values.loops.push(id);
        }
    }
    collector.statements(&kernel.body);
    let mut result = Accesses { opaques: collector.values.opaques, ..collector.result };
    for (position, access) in result.list.iter().enumerate() {
        access.loops.iter().for_each(|id| result.by_loop.entry(*id).or_insert(position..position).end = position + 1);
    }
    for (position, access) in result.list.iter().chain(&result.scalar_writes).enumerate() {
        result.by_variable.entry(access.variable).or_default().push(position);
    }
    result
}

struct Collector<'k> {
    kernel: &'k Kernel,
    values: Values<'k>,
    result: Accesses,
    indices: Vec<VariableId>,
    guards: Vec<Arc<Formula>>,
    phase: u32,
    /// Set inside `if (e > x) x = e`.
    extreme: Option<(&'k Reference, Operator)>,
}

impl<'k> Collector<'k> {
    fn set(&mut self, variable: VariableId, value: Option<Rc<Affine>>) {
        match value {
            Some(value) => self.values.scalars.insert(variable, value),
            None => self.values.scalars.remove(&variable),
        };
    }

    fn forget(&mut self, body: &[Statement]) {
        self.changed_in(body).into_iter().for_each(|variable| self.set(variable, None));
    }

    fn changed_in(&self, body: &[Statement]) -> BTreeSet<VariableId> {
        let mut changed = written_in(body);
        if any_statement(body, &|statement| matches!(statement.kind, StatementKind::Unknown)) {
            changed.extend(self.kernel.unseen_writes.iter().filter(|variable| !self.indices.contains(variable)));
        }
        changed
    }

    fn guard(&mut self, condition: Option<Formula>) {
        let condition = condition.unwrap_or_else(|| self.values.unknown_condition());
        self.guards.push(Arc::new(condition));
    }

    fn record(&mut self, statement: &'k Statement) {
        let (accumulation, stored) = match &statement.kind {
            StatementKind::Assign(target, value) => {
                (accumulating_operator(target, value).map(|operator| (target, operator)), Some(value))
            }
            _ => (None, None),
        };
        statement.for_each_reference(&mut |reference, is_write| {
            let is_scalar = reference.subscripts.is_empty();
            let is_own =
                matches!(self.kernel[reference.variable].origin, Origin::Local { kind: LocalKind::Temporary, .. });
            if is_scalar && (is_own || !is_write) {
                return;
            }
            let access = Access {
                variable: reference.variable,
                subscripts: reference.subscripts.iter().map(|subscript| self.values.value(subscript)).collect(),
                is_reshaped: reference.offset.is_some() || reference.part.is_some(),
                is_write,
                is_atomic: matches!(&statement.kind, StatementKind::Atomic { target, .. } if target == reference),
                accumulates: accumulation.or(self.extreme).filter(|(target, _)| *target == reference).map(|own| own.1),
                loops: self.values.loops.clone(),
                guards: self.guards.clone(),
                stored_varies_with: stored
                    .filter(|_| is_write)
                    .map_or_else(BTreeSet::new, |value| self.values.varies_with(value)),
                phase: self.phase,
                span: reference.span.unwrap_or(statement.span),
                statement: statement.span,
            };
            (if is_scalar { &mut self.result.scalar_writes } else { &mut self.result.list }).push(access);
        });
    }

    fn statements(&mut self, body: &'k [Statement]) {
        let outer = self.guards.len();
        for (position, statement) in body.iter().enumerate() {
            if let StatementKind::If(..) = statement.kind {
                self.extreme = extreme_operator(statement);
            }
            self.record(statement);
            let (alone, phase) = (std::slice::from_ref(statement), self.phase);
            match &statement.kind {
                StatementKind::Assign(target, value) if target.subscripts.is_empty() => {
                    let value = self.values.value(value);
                    self.values.scalars.insert(target.variable, Rc::new(value));
                }
                StatementKind::Assign(..) => {}
                StatementKind::Atomic { .. } => self.forget(alone),
                StatementKind::If(condition, then, otherwise) => {
                    self.branch(condition, [then, otherwise]);
                    self.extreme = None;
                }
                StatementKind::Loop(nest) => self.counted(nest),
                StatementKind::Repeat(_, inner) => {
                    self.guard(None);
                    self.forget(inner);
                    self.statements(inner);
                    self.forget(inner);
                    self.guards.pop();
                }
                StatementKind::Exit(_) | StatementKind::Cycle(_) | StatementKind::Goto(_) => {
                    self.guard(Some(Formula::FALSE))
                }
                // Control may arrive with other values, and under other conditions. The running indices are the same.
                StatementKind::Label(_) => {
                    self.values.scalars.retain(|variable, _| self.indices.contains(variable));
                    self.guards.truncate(outer);
                    if !jumps_out_of(&body[..=position]).is_empty() {
                        self.guard(None);
                    }
                }
                StatementKind::Unknown => self.forget(alone),
                StatementKind::Synchronize(_) => {
                    self.phase += 1;
                    self.result.synchronized.extend(self.values.loops.iter().filter(|id| **id < BLOCKS));
                }
            }
            if matches!(statement.kind, StatementKind::Loop(_) | StatementKind::Repeat(..)) {
                // The way out of a loop may pass its barrier once more.
                self.phase += u32::from(self.phase > phase);
                if !jumps_out_of(alone).is_empty() {
                    self.guard(None);
                }
            }
        }
        self.guards.truncate(outer);
    }

    fn branch(&mut self, condition: &Expr, arms: [&'k Vec<Statement>; 2]) {
        let condition = self.values.condition(condition);
        let conditions = [Some(condition.clone()), condition.negated()];
        let changed = &self.changed_in(arms[0]) | &self.changed_in(arms[1]);
        let held =
            |own: &Self| changed.iter().map(|variable| own.values.scalars.get(variable).cloned()).collect::<Vec<_>>();
        let before = held(self);
        let [then, otherwise] = [0, 1].map(|arm| {
            self.guard(conditions[arm].clone());
            self.statements(arms[arm]);
            self.guards.pop();
            let after = held(self);
            changed.iter().zip(&before).for_each(|(variable, value)| self.set(*variable, value.clone()));
            after
        });
        for (variable, results) in changed.iter().zip(then.into_iter().zip(otherwise)) {
            let value = match results {
                (Some(then), Some(otherwise)) if then == otherwise => Some(then),
                (Some(then), Some(otherwise)) => {
                    let is_integer = self.kernel[*variable].ty.is_integer();
                    Some(Rc::new(self.values.merged(&condition, [&then, &otherwise], is_integer)))
                }
                _ => None,
            };
            self.set(*variable, value);
        }
        // What follows an arm that leaves happens only under the other arm's condition.
        for (arm, body) in arms.into_iter().enumerate().filter(|(_, body)| !jumps_out_of(body).is_empty()) {
            let has_label = any_statement(body, &|statement| matches!(statement.kind, StatementKind::Label(_)));
            let always_leaves = body.last().is_some_and(Statement::is_jump);
            self.guard(conditions[1 - arm].clone().filter(|_| always_leaves && !has_label));
        }
    }

    fn counted(&mut self, nest: &'k Loop) {
        let [first, last, step] = nest.bounds().map(|bound| self.values.value(bound));
        self.values.bounded_by.insert(nest.id, first.atoms().chain(last.atoms()).collect());
        self.result.ranges.insert(nest.id, Range { first, last, step: step.as_constant().filter(|step| *step != 0) });
        self.forget(&nest.body);
        self.values.loops.push(nest.id);
        self.indices.push(nest.index);
        self.values.scalars.insert(nest.index, Rc::new(Affine::atom(Atom::Index(nest.id))));
        let outer = self.guards.len();
        if nest.early_exit().is_some() {
            self.guard(None);
        }
        self.statements(&nest.body);
        self.guards.truncate(outer);
        self.values.loops.pop();
        self.indices.pop();
        self.forget(&nest.body);
        self.values.scalars.remove(&nest.index);
    }
}
