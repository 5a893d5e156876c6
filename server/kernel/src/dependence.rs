//! Whether the iterations of a loop are independent. One analysis serves findings, predicted schedules and tuning.

mod accesses;
mod affine;
mod collect;
mod formula;
mod pair;
mod solver;
mod values;
mod witness;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fortwarp_source::Span;
use rustc_hash::FxHashSet;

pub use accesses::{Access, Accesses, BLOCKS, Pattern, THREAD_ROWS, THREADS};
pub use affine::{Affine, Atom};
pub use pair::Overlap;

use crate::ir::*;
use crate::scalars::{accumulation, exposed_reads};

/// After so many pairs of one array that may overlap, the search for one that certainly does is given up.
pub const MAX_UNPROVEN_PAIRS: usize = 24;
/// Pairs grow with the square of the accesses. Those past so many, for one array and loop, are not compared.
const MAX_PAIRS: usize = 50_000;

/// Something that ties the iterations of a loop together, or may.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// Two accesses, the first a write, with how they overlap: never `Overlap::Never`.
    Array { write: Box<Access>, other: Box<Access>, overlap: Overlap },
    /// A scalar is read before it is written, so it brings a value from the iteration before.
    Scalar { variable: VariableId, read: Span, is_certain: bool },
    /// Two names that may be the same memory.
    Alias { written: VariableId, other: VariableId },
    /// A branch out of the loop.
    Exit(Span),
    /// A statement that was not understood.
    Unknown(Span),
}

impl Obstacle {
    pub fn is_proven(&self) -> bool {
        match self {
            Self::Array { overlap, .. } => overlap.is_proven(),
            Self::Scalar { is_certain, .. } => *is_certain,
            Self::Exit(_) => true,
            Self::Alias { .. } | Self::Unknown(_) => false,
        }
    }

    pub fn variable(&self) -> Option<VariableId> {
        match self {
            Self::Array { write, .. } => Some(write.variable),
            Self::Scalar { variable, .. } | Self::Alias { written: variable, .. } => Some(*variable),
            Self::Exit(_) | Self::Unknown(_) => None,
        }
    }
}

/// What the iterations of one loop share.
#[derive(Clone, Debug, Default)]
pub struct Dependences {
    /// At most one for each variable, proven ones first. Empty if the loop is independent.
    pub obstacles: Vec<Obstacle>,
    /// The scalars that it only accumulates into, whether or not a clause says so.
    pub reductions: Vec<Reduction>,
    /// The scalars from outside that each iteration writes before it reads them.
    pub temporaries: Vec<VariableId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Independent,
    Dependent,
    Unknown,
}

impl Dependences {
    pub fn verdict(&self) -> Verdict {
        match self.obstacles.first() {
            None => Verdict::Independent,
            Some(first) if first.is_proven() => Verdict::Dependent,
            Some(_) => Verdict::Unknown,
        }
    }

    pub fn of(kernel: &Kernel, accesses: &Accesses, nest: &Loop) -> Self {
        let inner: BTreeSet<LoopId> = loops_in(&nest.body).into_iter().map(|inner| inner.id).chain([nest.id]).collect();
        let is_private = |variable: VariableId| match kernel[variable].origin {
            Origin::Local { owner: Some(owner), .. } => inner.contains(&owner),
            _ => false,
        };
        let mut result = Self::default();
        result.control(nest);
        result.scalars(kernel, accesses, nest, &is_private);
        let mut by_array: BTreeMap<VariableId, Vec<&Access>> = BTreeMap::new();
        for access in accesses.within(nest.id).filter(|access| !is_private(access.variable)) {
            by_array.entry(access.variable).or_default().push(access);
        }
        for list in by_array.values() {
            let Some(write) = list.iter().find(|access| access.is_write) else { continue };
            let may_alias = |other: &&VariableId| {
                let pair = [kernel[write.variable].aliasing, kernel[**other].aliasing];
                **other != write.variable
                    && kernel[**other].ty == kernel[write.variable].ty
                    && pair.contains(&Aliasing::Pointer)
                    && !pair.contains(&Aliasing::None)
            };
            let alias = || {
                by_array.keys().find(may_alias).map(|other| Obstacle::Alias { written: write.variable, other: *other })
            };
            result.obstacles.extend(worst_overlap(accesses, nest.id, list).or_else(alias));
        }
        result.obstacles.sort_by_key(|obstacle| !obstacle.is_proven());
        result
    }

    fn control(&mut self, nest: &Loop) {
        let mut first = nest.early_exit().map(Obstacle::Exit);
        walk(&nest.body, &mut |statement| {
            if let StatementKind::Unknown = statement.kind {
                first.get_or_insert(Obstacle::Unknown(statement.span));
            }
        });
        self.obstacles.extend(first);
    }

    fn scalars(&mut self, kernel: &Kernel, accesses: &Accesses, nest: &Loop, is_private: &dyn Fn(VariableId) -> bool) {
        let mut assigned = BTreeSet::new();
        walk(&nest.body, &mut |statement| {
            if let StatementKind::Assign(target, _) = &statement.kind {
                assigned.insert(target.variable);
            }
        });
        assigned.retain(|variable| !kernel[*variable].is_array() && !is_private(*variable));
        let exposed = if assigned.is_empty() { BTreeMap::new() } else { exposed_reads(&nest.body) };
        for variable in assigned {
            let written = nest.written.reductions.iter().find(|reduction| reduction.variable == variable).copied();
            let found = || accumulation(&nest.body, variable).map(|operator| Reduction { operator, variable });
            match exposed.get(&variable).map(|read| (read, written.or_else(found))) {
                Some((_, Some(reduction))) => self.reductions.push(reduction),
                Some((read, None)) => {
                    let recurs = |write| {
                        matches!(accesses.overlap(nest.id, write, write), Overlap::Always | Overlap::Conditionally)
                    };
                    let is_certain = read.is_certain && accesses.to(variable, nest.id).any(recurs);
                    self.obstacles.push(Obstacle::Scalar { variable, read: read.span, is_certain })
                }
                None => self.temporaries.push(variable),
            }
        }
    }
}

/// The most telling way in which the accesses to one array overlap across iterations.
fn worst_overlap(accesses: &Accesses, carrier: LoopId, list: &[&Access]) -> Option<Obstacle> {
    if accesses.keep_apart(carrier, list.iter().copied()) {
        return None;
    }
    let mut seen = FxHashSet::default();
    let distinct = list.iter().copied().filter(|access| {
        let guards: Vec<_> = access.guards.iter().map(Arc::as_ptr).collect();
        seen.insert((&access.subscripts, access.is_write, access.is_atomic, &access.loops, guards))
    });
    let (writes, reads): (Vec<&Access>, Vec<&Access>) = distinct.partition(|access| access.is_write);
    let with_reads = writes.iter().flat_map(|write| reads.iter().map(move |read| (*write, *read)));
    let with_writes =
        writes.iter().enumerate().flat_map(|(at, write)| writes[at..].iter().map(move |other| (*write, *other)));
    let pairs = with_reads
        .chain(with_writes)
        .filter(|(write, other)| !(write.is_atomic && other.is_atomic || plainly_differ(write, other)));
    let overlaps = pairs.enumerate().map(|(count, (write, other))| {
        (if count < MAX_PAIRS { accesses.overlap(carrier, write, other) } else { Overlap::Unknown }, write, other)
    });
    let mut worst = None;
    for found in overlaps.filter(|(overlap, ..)| *overlap != Overlap::Never).take(MAX_UNPROVEN_PAIRS) {
        if found.0.is_proven() {
            worst = Some(found);
            break;
        }
        worst = worst.or(Some(found));
    }
    let (overlap, write, other) = worst?;
    Some(Obstacle::Array { write: Box::new(write.clone()), other: Box::new(other.clone()), overlap })
}

/// Whether some subscript is a different constant in each.
fn plainly_differ(own: &Access, other: &Access) -> bool {
    let differ =
        |(own, other): (&Affine, &Affine)| own.as_constant().zip(other.as_constant()).is_some_and(|(a, b)| a != b);
    !own.is_reshaped && !other.is_reshaped && own.subscripts.iter().zip(&other.subscripts).any(differ)
}
