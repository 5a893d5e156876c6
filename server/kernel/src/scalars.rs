//! How values flow through variables in one pass of a body: which reads see an earlier value, and which accumulate.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use fortwarp_sema::Type;
use fortwarp_sema::hir::BinaryOp;
use fortwarp_source::Span;

use crate::ir::*;

/// A read that may see the value from before the body.
#[derive(Clone, Copy, Debug)]
pub struct Exposure {
    pub span: Span,
    /// No path through the body assigns the variable first.
    pub is_certain: bool,
}

/// Where a jump lands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    NextPass(LoopId),
    After(LoopId),
}

#[derive(Default)]
struct Flow {
    /// Assigned on every path to here; `None` where no path leads.
    always: Option<FixedBitSet>,
    sometimes: FixedBitSet,
    /// What an earlier pass of a loop around here may have given a value.
    in_earlier_passes: FixedBitSet,
    /// Something may have been assigned unseen: by a refused statement, or before a jump back.
    is_unsure: bool,
    arrays: FixedBitSet,
    at_jumps: BTreeMap<Target, Option<FixedBitSet>>,
    exposed: BTreeMap<VariableId, Exposure>,
}

/// The exposed reads of a body. Any element counts for a whole array, even in a loop that may not run.
pub fn exposed_reads(body: &[Statement]) -> BTreeMap<VariableId, Exposure> {
    let mut flow = Flow { always: Some(FixedBitSet::new()), ..Flow::default() };
    flow.statements(body);
    flow.exposed
}

fn meet(a: Option<FixedBitSet>, b: Option<FixedBitSet>) -> Option<FixedBitSet> {
    match (a, b) {
        (Some(a), Some(b)) => Some(&a & &b),
        (a, b) => a.or(b),
    }
}

impl Flow {
    fn define(&mut self, variable: VariableId) {
        self.sometimes.grow_and_insert(variable.0 as usize);
        if let Some(always) = &mut self.always {
            always.grow_and_insert(variable.0 as usize);
        }
    }

    fn jump(&mut self, target: Target) {
        let earlier = self.at_jumps.remove(&target).flatten();
        self.at_jumps.insert(target, meet(earlier, self.always.take()));
    }

    fn land(&mut self, target: Target) {
        self.always = meet(self.always.take(), self.at_jumps.remove(&target).flatten());
    }

    fn statements(&mut self, body: &[Statement]) {
        for statement in body {
            if let StatementKind::Atomic { old, .. } = statement.kind {
                self.define(old);
            }
            statement.for_each_reference(&mut |reference, is_write| {
                if is_write {
                    self.define(reference.variable);
                    self.arrays.extend((!reference.subscripts.is_empty()).then_some(reference.variable.0 as usize));
                } else if self.always.as_ref().is_some_and(|always| !always.contains(reference.variable.0 as usize)) {
                    let is_certain = !self.is_unsure && !self.sometimes.contains(reference.variable.0 as usize);
                    self.exposed
                        .entry(reference.variable)
                        .or_insert(Exposure { span: reference.span.unwrap_or(statement.span), is_certain });
                }
            });
            // What lies in a branch or an inner loop may be skipped in the first pass.
            if statement.bodies().iter().any(|inner| !inner.is_empty()) {
                self.sometimes.union_with(&std::mem::take(&mut self.in_earlier_passes));
            }
            match &statement.kind {
                StatementKind::If(_, then, otherwise) => {
                    let before = self.always.clone();
                    let mut sometimes = self.sometimes.clone();
                    self.statements(then);
                    let after_then = std::mem::replace(&mut self.always, before);
                    std::mem::swap(&mut self.sometimes, &mut sometimes);
                    self.statements(otherwise);
                    self.sometimes.union_with(&sometimes);
                    self.always = meet(self.always.take(), after_then);
                }
                StatementKind::Loop(nest) => {
                    self.define(nest.index);
                    let before = self.always.clone();
                    self.repeated(nest.id, &nest.body);
                    if nest.trips().as_integer().is_none_or(|trips| trips < 1) {
                        let arrays = self.always.as_ref().map(|always| always & &self.arrays).unwrap_or_default();
                        self.always = before.map(|before| &before | &arrays);
                    }
                }
                StatementKind::Repeat(id, body) => self.repeated(*id, body),
                StatementKind::Cycle(id) => self.jump(Target::NextPass(*id)),
                StatementKind::Exit(id) | StatementKind::Goto(id) => self.jump(Target::After(*id)),
                StatementKind::Label(id) => {
                    self.is_unsure |= !self.at_jumps.contains_key(&Target::After(*id));
                    self.land(Target::After(*id));
                }
                StatementKind::Unknown => self.is_unsure = true,
                _ => {}
            }
        }
    }

    fn repeated(&mut self, id: LoopId, body: &[Statement]) {
        walk(body, &mut |statement| match &statement.kind {
            StatementKind::Assign(target, value) if !value.any_load(&|load| load == target) => {
                self.in_earlier_passes.grow_and_insert(target.variable.0 as usize);
            }
            StatementKind::Unknown => self.is_unsure = true,
            _ => {}
        });
        self.statements(body);
        self.land(Target::NextPass(id));
        self.land(Target::After(id));
    }
}

/// The operator, if all that a body does with a scalar is to accumulate into it.
pub fn accumulation(body: &[Statement], variable: VariableId) -> Option<Operator> {
    let mut found = Vec::new();
    collect_operators(body, variable, &mut found)?;
    found.dedup();
    if let [only] = found[..] { Some(only) } else { None }
}

fn collect_operators(body: &[Statement], variable: VariableId, found: &mut Vec<Operator>) -> Option<()> {
    for statement in body {
        match &statement.kind {
            StatementKind::Assign(target, value) if target.variable == variable => {
                found.push(accumulating_operator(target, value)?)
            }
            StatementKind::If(condition, ..) if condition.reads(variable) => {
                found.push(extreme_operator(statement).filter(|(target, _)| target.variable == variable)?.1);
            }
            _ => {
                let mut is_touched = statement.as_loop().is_some_and(|nest| nest.index == variable);
                statement.for_each_reference(&mut |reference, _| is_touched |= reference.variable == variable);
                (!is_touched).then_some(())?;
                statement.bodies().into_iter().try_for_each(|inner| collect_operators(inner, variable, found))?;
            }
        }
    }
    Some(())
}

/// The operator of `x = x op e`, where `e` does not read `x`'s variable.
pub fn accumulating_operator(target: &Reference, value: &Expr) -> Option<Operator> {
    let (operator, left, right, commutes) = match &value.kind {
        ExprKind::Convert(inner) if inner.ty.with_kind(0) == value.ty.with_kind(0) => {
            return accumulating_operator(target, inner);
        }
        ExprKind::Binary(operator, left, right) => {
            let own = match operator {
                BinaryOp::Add | BinaryOp::Subtract => Operator::Sum,
                BinaryOp::Multiply => Operator::Product,
                BinaryOp::Divide if matches!(value.ty, Type::Real(_)) => Operator::Product,
                BinaryOp::And => Operator::And,
                BinaryOp::Or => Operator::Or,
                BinaryOp::Equivalent => Operator::Eqv,
                BinaryOp::NotEquivalent => Operator::Neqv,
                _ => return None,
            };
            (own, &**left, &**right, !matches!(operator, BinaryOp::Subtract | BinaryOp::Divide))
        }
        ExprKind::Function(name, arguments) if arguments.len() == 2 => {
            (Operator::parse(name)?, &arguments[0], &arguments[1], true)
        }
        _ => return None,
    };
    let is_target = |mut side: &Expr| {
        if let ExprKind::Convert(inner) = &side.kind {
            side = inner;
        }
        side.as_reference() == Some(target)
    };
    let carries = |side: &Expr, other: &Expr| {
        !other.reads(target.variable) && (is_target(side) || accumulating_operator(target, side) == Some(operator))
    };
    (carries(left, right) || (commutes && carries(right, left))).then_some(operator)
}

/// The target and the operator of `if (e > x) x = e` and its like.
pub fn extreme_operator(statement: &Statement) -> Option<(&Reference, Operator)> {
    let StatementKind::If(condition, then, otherwise) = &statement.kind else { return None };
    let ([Statement { kind: StatementKind::Assign(target, value), .. }], [], ExprKind::Binary(order, left, right)) =
        (&then[..], &otherwise[..], &condition.kind)
    else {
        return None;
    };
    let is_larger = match order {
        BinaryOp::Greater | BinaryOp::GreaterEqual => true,
        BinaryOp::Less | BinaryOp::LessEqual => false,
        _ => return None,
    };
    let compares = |new: &Expr, old: &Expr| new == value && old.as_reference() == Some(target);
    let is_sound = !value.reads(target.variable) && (compares(left, right) || compares(right, left));
    is_sound.then(|| (target, if is_larger == compares(left, right) { Operator::Max } else { Operator::Min }))
}

/// The jumps whose targets lie outside these statements.
pub fn jumps_out_of(body: &[Statement]) -> Vec<&Statement> {
    let (mut inside, mut jumps) = (Vec::new(), Vec::new());
    walk(body, &mut |statement| match &statement.kind {
        StatementKind::Label(id) | StatementKind::Repeat(id, _) => inside.push(*id),
        StatementKind::Loop(inner) => inside.push(inner.id),
        StatementKind::Exit(id) | StatementKind::Cycle(id) | StatementKind::Goto(id) => jumps.push((*id, statement)),
        _ => {}
    });
    jumps.into_iter().filter(|(id, _)| !inside.contains(id)).map(|(_, jump)| jump).collect()
}

impl Loop {
    /// The first jump that ends the loop before its last iteration.
    pub fn early_exit(&self) -> Option<Span> {
        let ends_loop = |jump: &&Statement| !matches!(jump.kind, StatementKind::Cycle(id) if id == self.id);
        jumps_out_of(&self.body).into_iter().find(ends_loop).map(|jump| jump.span)
    }
}
