//! Statements and loops, and the ways to walk them.

use std::collections::BTreeSet;

use fortwarp_source::Span;

use super::{Expr, LoopId, Reduction, Reference, VariableId};

#[derive(Clone, Debug)]
pub struct Statement {
    pub kind: StatementKind,
    /// The Fortran statement that it comes from.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum StatementKind {
    Assign(Reference, Expr),
    /// In one step, reads `target` into `old` and replaces it with `value`, which may use `old`.
    Atomic {
        target: Reference,
        old: VariableId,
        value: Expr,
    },
    If(Expr, Vec<Statement>, Vec<Statement>),
    Loop(Box<Loop>),
    /// Repeats until an `Exit`.
    Repeat(LoopId, Vec<Statement>),
    Exit(LoopId),
    Cycle(LoopId),
    Goto(LoopId),
    Label(LoopId),
    /// A CUDA device subroutine with no arguments, such as `syncthreads`.
    Synchronize(&'static str),
    /// Something refused, which may have any effect.
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Loop {
    pub id: LoopId,
    pub index: VariableId,
    pub first: Expr,
    pub last: Expr,
    pub step: Expr,
    pub body: Vec<Statement>,
    /// The `do` statement, or the statement with array syntax.
    pub header: Span,
    pub origin: LoopOrigin,
    pub written: Written,
    /// The levels that it may take: fewer inside a `routine`.
    pub allowed: Levels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopOrigin {
    Do,
    Concurrent,
    /// Array syntax or an array intrinsic.
    Array,
}

bitflags::bitflags! {
    /// OpenMP's teams are gangs, and its threads are vector lanes.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Levels: u8 {
        const GANG = 1;
        const WORKER = 2;
        const VECTOR = 4;
    }
}

impl Levels {
    /// The levels that loops inside one with these may still take.
    pub fn below(self) -> Self {
        match self {
            _ if self.contains(Self::VECTOR) => Self::empty(),
            _ if self.contains(Self::WORKER) => Self::VECTOR,
            _ if self.contains(Self::GANG) => Self::WORKER | Self::VECTOR,
            _ => Self::all(),
        }
    }

    pub fn names(self) -> Vec<&'static str> {
        let all = [(Self::GANG, "gang"), (Self::WORKER, "worker"), (Self::VECTOR, "vector")];
        let names: Vec<_> = all.into_iter().filter(|(level, _)| self.contains(*level)).map(|(_, name)| name).collect();
        if names.is_empty() { vec!["seq"] } else { names }
    }
}

/// What a loop's directive says.
#[derive(Clone, Debug, Default)]
pub struct Written {
    pub directive: Option<Span>,
    pub independence: Independence,
    pub levels: Levels,
    /// How many loops `collapse` or `tile` joins, from this one inwards; 0 if none is written.
    pub collapse: usize,
    /// Tile sizes, innermost loop first.
    pub tile: Vec<u32>,
    pub reductions: Vec<Reduction>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Independence {
    /// No directive.
    #[default]
    Unstated,
    Declared,
    /// Left to the compiler: `auto`, and `loop` in `kernels`.
    Auto,
    Sequential,
}

impl Statement {
    pub fn bodies(&self) -> [&[Statement]; 2] {
        match &self.kind {
            StatementKind::If(_, then, otherwise) => [then, otherwise],
            StatementKind::Loop(nest) => [&nest.body, &[]],
            StatementKind::Repeat(_, body) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        match &self.kind {
            StatementKind::Loop(nest) => Some(nest),
            _ => None,
        }
    }

    pub fn is_jump(&self) -> bool {
        matches!(self.kind, StatementKind::Exit(_) | StatementKind::Cycle(_) | StatementKind::Goto(_))
    }

    pub fn as_assignment(&self) -> Option<(&Reference, &Expr)> {
        match &self.kind {
            StatementKind::Assign(target, value) => Some((target, value)),
            _ => None,
        }
    }

    /// The variable or element that this statement itself writes, a loop's index aside.
    pub fn target(&self) -> Option<&Reference> {
        match &self.kind {
            StatementKind::Assign(target, _) | StatementKind::Atomic { target, .. } => Some(target),
            _ => None,
        }
    }

    /// The expressions that this statement itself evaluates, its target's subscripts included.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StatementKind::Assign(target, value) | StatementKind::Atomic { target, value, .. } => {
                [value].into_iter().chain(target.operands()).collect()
            }
            StatementKind::If(condition, ..) => vec![condition],
            StatementKind::Loop(nest) => nest.bounds().to_vec(),
            _ => Vec::new(),
        }
    }

    /// Visits this statement's own references, with whether each is written.
    pub fn for_each_reference<'a>(&'a self, visit: &mut dyn FnMut(&'a Reference, bool)) {
        for expression in self.expressions() {
            expression.for_each_load(&mut |reference| visit(reference, false));
        }
        if let StatementKind::Atomic { target, .. } = &self.kind {
            visit(target, false);
        }
        if let Some(target) = self.target() {
            visit(target, true);
        }
    }
}

/// Visits every statement, outer ones first.
pub fn walk<'a>(body: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    for statement in body {
        visit(statement);
        statement.bodies().into_iter().for_each(|inner| walk(inner, visit));
    }
}

pub fn any_statement(body: &[Statement], test: &dyn Fn(&Statement) -> bool) -> bool {
    body.iter()
        .any(|statement| test(statement) || statement.bodies().into_iter().any(|inner| any_statement(inner, test)))
}

pub fn for_each_reference<'a>(body: &'a [Statement], visit: &mut dyn FnMut(&'a Reference, bool)) {
    walk(body, &mut |statement| statement.for_each_reference(visit));
}

/// Every variable that these statements assign, loop indices included.
pub fn written_in(body: &[Statement]) -> BTreeSet<VariableId> {
    let mut written = BTreeSet::new();
    walk(body, &mut |statement| match &statement.kind {
        StatementKind::Assign(target, _) => written.extend([target.variable]),
        StatementKind::Atomic { target, old, .. } => written.extend([target.variable, *old]),
        StatementKind::Loop(nest) => written.extend([nest.index]),
        _ => {}
    });
    written
}

pub fn loops_in(body: &[Statement]) -> Vec<&Loop> {
    let mut loops = Vec::new();
    walk(body, &mut |statement| loops.extend(statement.as_loop()));
    loops
}

/// The loops of a body that lie in no other loop of it.
pub fn outer_loops(body: &[Statement]) -> Vec<&Loop> {
    let of = |statement| match Statement::as_loop(statement) {
        Some(nest) => vec![nest],
        None => statement.bodies().into_iter().flat_map(outer_loops).collect(),
    };
    body.iter().flat_map(of).collect()
}

impl Loop {
    pub fn bounds(&self) -> [&Expr; 3] {
        [&self.first, &self.last, &self.step]
    }

    /// The loop that is this one's whole body.
    pub fn tight_inner(&self) -> Option<&Loop> {
        match &self.body[..] {
            [only] => only.as_loop(),
            _ => None,
        }
    }

    /// This loop and each that is the whole body of the one before.
    pub fn tight_nest(&self) -> impl Iterator<Item = &Loop> {
        std::iter::successors(Some(self), |nest| nest.tight_inner())
    }

    /// Whether no bound reads the index of one of these loops.
    pub fn is_rectangular_in(&self, outer: &[&Loop]) -> bool {
        self.bounds().iter().all(|bound| outer.iter().all(|nest| !bound.reads(nest.index)))
    }

    /// May come out negative.
    pub fn trips(&self) -> Expr {
        self.first.clone().steps_to(self.last.clone(), self.step.clone())
    }
}
