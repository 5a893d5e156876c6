//! Every array access of a kernel, with its subscripts and its conditions in terms of the loop indices.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fortwarp_source::Span;
use rustc_hash::FxHashMap;

use super::affine::{Affine, Atom};
use super::collect::collect;
use super::formula::Formula;
use crate::ir::*;

/// The loops that [`Accesses::of_threads`] puts around a CUDA kernel:
/// over `blockidx%x`, `threadidx%y` and `threadidx%x`.
pub const BLOCKS: LoopId = LoopId(1 << 28);
pub const THREAD_ROWS: LoopId = LoopId(BLOCKS.0 + 1);
pub const THREADS: LoopId = LoopId(BLOCKS.0 + 2);

#[derive(Clone, Debug)]
pub struct Access {
    pub variable: VariableId,
    pub subscripts: Vec<Affine>,
    /// The subscripts only picture a reshaped dummy.
    pub is_reshaped: bool,
    pub is_write: bool,
    pub is_atomic: bool,
    /// Either side of `a(...) = a(...) op e`, or of `if (e > a(...)) a(...) = e`.
    pub accumulates: Option<Operator>,
    /// The counted loops around it, outermost first.
    pub loops: Vec<LoopId>,
    /// What holds whenever it happens.
    pub guards: Vec<Arc<Formula>>,
    /// The loops along which the value that it writes may change.
    pub stored_varies_with: BTreeSet<LoopId>,
    /// How many CUDA barriers stand before it in the source.
    pub phase: u32,
    pub span: Span,
    pub statement: Span,
}

/// A value that is not affine.
#[derive(Clone, Debug, Default)]
pub struct Opaque {
    pub varies_with: BTreeSet<LoopId>,
    /// The loops along which it is looked up in an array.
    pub gathered_along: BTreeSet<LoopId>,
    pub(super) is_logical: bool,
    /// It comes from a variable that was lost track of, so it is only assumed to vary with every loop.
    pub(super) is_untraced: bool,
    /// It comes from comparing an index for equality, which may hold in one iteration only.
    pub(super) singles_out: bool,
    /// What ties a quotient, a `min` or the like exactly to its operands.
    pub(super) definition: Option<Formula>,
    /// Where `definition` is exact, if it leaves the value open elsewhere. A proof must stay within this.
    pub(super) exact_within: Option<Formula>,
    /// It orders two real numbers, at least one of them out of an array.
    pub(super) is_threshold: bool,
    /// How many definitions deep it lies.
    pub(super) depth: u8,
    /// It is a varying value times a steady stride, as in a subscript that flattens two dimensions.
    pub(super) product: Option<(Affine, Affine)>,
}

#[derive(Clone, Debug)]
pub struct Range {
    pub first: Affine,
    pub last: Affine,
    pub step: Option<i64>,
}

impl Range {
    /// The smallest and the largest value that the index may have.
    pub fn ends(&self) -> Option<(&Affine, &Affine)> {
        Some(if self.step? > 0 { (&self.first, &self.last) } else { (&self.last, &self.first) })
    }
}

#[derive(Default)]
pub struct Accesses {
    /// In the order of the source.
    pub list: Vec<Access>,
    /// The assignments to scalars, the translation's own temporaries aside.
    pub scalar_writes: Vec<Access>,
    pub ranges: BTreeMap<LoopId, Range>,
    pub opaques: Vec<Opaque>,
    /// The loops that hold a CUDA barrier, and so keep a block's threads in the same pass.
    pub(super) synchronized: BTreeSet<LoopId>,
    /// The part of `list` that lies in each loop.
    pub(super) by_loop: FxHashMap<LoopId, std::ops::Range<usize>>,
    /// Each variable's positions in `list` followed by `scalar_writes`.
    pub(super) by_variable: FxHashMap<VariableId, Vec<usize>>,
}

/// How neighbouring iterations of a loop move through an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pattern {
    /// They all reach the same element.
    Broadcast,
    Coalesced,
    /// The index moves this dimension, from 0, or moves the first by more than one element.
    Strided(usize),
    Gathered,
}

impl Accesses {
    pub fn of(kernel: &Kernel) -> Self {
        collect(kernel, false)
    }

    /// The accesses of a CUDA kernel, as if loops ran over its blocks and threads.
    pub fn of_threads(kernel: &Kernel) -> Self {
        collect(kernel, true)
    }

    pub(super) fn opaque(&self, atom: Atom) -> Option<&Opaque> {
        match atom {
            Atom::Index(_) => None,
            Atom::Opaque(index) => self.opaques.get(index as usize),
        }
    }

    pub fn varies(&self, atom: Atom, with: LoopId) -> bool {
        atom == Atom::Index(with) || self.opaque(atom).is_some_and(|opaque| opaque.varies_with.contains(&with))
    }

    pub fn mentions(&self, value: &Affine, index: LoopId) -> bool {
        value.atoms().any(|atom| self.varies(atom, index))
    }

    /// Whether the value changes with this loop, also through the first value of an inner loop.
    pub fn follows(&self, value: &Affine, index: LoopId) -> bool {
        let starts_with_it = |inner: &LoopId| self.follows(&self.ranges[inner].first, index);
        self.mentions(value, index)
            || value.atoms().any(|atom| match atom {
                Atom::Index(inner) => starts_with_it(&inner),
                Atom::Opaque(own) => self.opaques[own as usize].varies_with.iter().any(starts_with_it),
            })
    }

    /// As `follows`, but blind to values that are only assumed to change.
    pub fn surely_follows(&self, value: &Affine, index: LoopId) -> bool {
        let is_traced = |atom: &Atom| self.opaque(*atom).is_none_or(|opaque| !opaque.is_untraced);
        value.atoms().filter(is_traced).any(|atom| self.follows(&Affine::atom(atom), index))
    }

    /// Whether an access reaches other elements from one iteration of a loop to the next.
    pub fn moves_with(&self, access: &Access, index: LoopId) -> bool {
        access.subscripts.iter().any(|subscript| self.follows(subscript, index))
    }

    pub fn is_gathered(&self, value: &Affine, along: LoopId) -> bool {
        self.is_looked_up(value, along)
            || value.atoms().any(|atom| {
                matches!(atom, Atom::Index(inner) if inner != along && self.is_gathered(&self.ranges[&inner].first, along))
            })
    }

    /// Whether the value itself comes out of an array, at a place that changes with this loop.
    pub fn is_looked_up(&self, value: &Affine, along: LoopId) -> bool {
        let mut loops = value.atoms().filter_map(|atom| self.opaque(atom)).flat_map(|opaque| &opaque.gathered_along);
        loops.any(|id| *id == along || self.follows(&self.ranges[id].first, along))
    }

    pub fn within(&self, id: LoopId) -> impl Iterator<Item = &Access> {
        self.list[self.by_loop.get(&id).cloned().unwrap_or_default()].iter()
    }

    /// The accesses to one array in a loop, or the assignments to one scalar.
    pub fn to(&self, variable: VariableId, within: LoopId) -> impl Iterator<Item = &Access> {
        self.all_to(variable).filter(move |access| access.loops.contains(&within))
    }

    pub fn all_to(&self, variable: VariableId) -> impl Iterator<Item = &Access> {
        let positions = self.by_variable.get(&variable).into_iter().flatten();
        positions.map(|at| self.list.get(*at).unwrap_or_else(|| &self.scalar_writes[at - self.list.len()]))
    }

    /// Whether one subscript, the same in all these accesses, gives each iteration a slice of its own.
    pub fn keep_apart<'a>(&self, carrier: LoopId, all: impl Iterator<Item = &'a Access>) -> bool {
        let all: Vec<&Access> = all.collect();
        let own = Atom::Index(carrier);
        let is_apart = |(dimension, subscript): (usize, &Affine)| {
            let agrees = |access: &&Access| {
                let mut moving = access.loops.iter().skip_while(|id| **id != carrier);
                access.subscripts.get(dimension) == Some(subscript)
                    && moving.all(|id| subscript.atoms().all(|atom| atom == own || !self.varies(atom, *id)))
            };
            subscript.coefficient(own) != 0 && all.iter().all(agrees)
        };
        all.first().is_some_and(|first| first.subscripts.iter().enumerate().any(is_apart))
    }

    pub fn pattern(&self, access: &Access, along: LoopId) -> Pattern {
        let mut moved: Vec<usize> = (0..access.subscripts.len())
            .filter(|dimension| self.follows(&access.subscripts[*dimension], along))
            .collect();
        let is_traced = |dimension: &usize| self.surely_follows(&access.subscripts[*dimension], along);
        if moved.iter().any(is_traced) {
            moved.retain(is_traced);
        }
        let Some(&last) = moved.last() else { return Pattern::Broadcast };
        if moved.iter().any(|dimension| self.is_gathered(&access.subscripts[*dimension], along)) {
            return Pattern::Gathered;
        }
        let stride = self.stride(&access.subscripts[0], along);
        if last == 0 && stride.is_some_and(|stride| stride.saturating_abs() <= 1) {
            Pattern::Coalesced
        } else {
            Pattern::Strided(last)
        }
    }

    /// The most that a value moves in one iteration, where the source says. A value that is only clamped, wrapped or
    /// divided counts as moving by one.
    pub fn stride(&self, value: &Affine, along: LoopId) -> Option<i64> {
        let (mut direct, mut bent) = (0i64, 0);
        for (atom, factor) in &value.terms {
            let moved = match *atom {
                Atom::Index(own) if own == along => self.ranges[&own].step.unwrap_or(1),
                Atom::Index(inner) => self.stride(&self.ranges[&inner].first, along)?,
                _ if !self.varies(*atom, along) => 0,
                _ if self.opaque(*atom)?.product.is_some() => return None,
                _ => {
                    bent = 1;
                    0
                }
            };
            direct = direct.checked_add(factor.checked_mul(moved)?)?;
        }
        Some(if direct == 0 { bent } else { direct })
    }
}
