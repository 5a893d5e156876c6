//! Races between the threads of a CUDA kernel.

use std::collections::BTreeSet;

use fortwarp_kernel::dependence::{
    Access, Accesses, Affine, Atom, BLOCKS, MAX_UNPROVEN_PAIRS, Overlap, THREAD_ROWS, THREADS,
};
use fortwarp_kernel::ir::*;

use super::carrier::Carrier;
use super::{Cause, Race};

pub(super) fn races(kernel: &Kernel, accesses: &Accesses) -> Vec<Race> {
    let [blocks, rows, threads] =
        [BLOCKS, THREAD_ROWS, THREADS].map(|id| Carrier::new(kernel, accesses, id, &kernel.body));
    let asks_for = |value| {
        let is_it = |inner: &Expr| inner.kind == ExprKind::Thread(value, 0);
        any_statement(&kernel.body, &|statement| statement.expressions().iter().any(|own| own.any(&is_it)))
    };
    // A kernel that never asks which thread it is must be meant for one, and one with a fence has its own protocol.
    let has_fence = |statement: &Statement| match statement.kind {
        StatementKind::Synchronize(name) => name.starts_with("threadfence"),
        _ => false,
    };
    if !asks_for(ThreadValue::ThreadIndex) || any_statement(&kernel.body, &has_fence) {
        return Vec::new();
    }
    let written: BTreeSet<VariableId> = written_in(&kernel.body);
    let (mut races, has_blocks) = (Vec::new(), asks_for(ThreadValue::BlockIndex));
    for (id, variable) in kernel.variables().filter(|(id, _)| written.contains(id)) {
        let is_block_shared = matches!(variable.origin, Origin::Local { kind: LocalKind::BlockShared, .. });
        if !is_block_shared && (variable.is_local() || !(variable.is_array() || variable.is_shared)) {
            continue;
        }
        let unsynchronized = (is_block_shared && kernel.refusals.is_empty()).then(|| threads.unsynchronized(id));
        let across_rows = || {
            let is_shifted = |(write, other, overlap): &(&Access, &Access, Overlap)| {
                matches!(overlap, Overlap::AtDistance(_)) && !other.is_write && !write.is_atomic
            };
            let has_rows = !is_block_shared && rows.writes(id).any(|write| accesses.moves_with(write, THREAD_ROWS));
            let (write, read, overlap) = has_rows.then(|| rows.proven_pair(id))?.filter(is_shifted)?;
            Some(Race::dependence(write, read, overlap, false))
        };
        let in_block =
            unsynchronized.flatten().or_else(|| threads.array(id, threads.proven_pair(id))).or_else(across_rows);
        let across_blocks = || {
            let is_in_place = threads.writes(id).all(|write| !accesses.moves_with(write, BLOCKS));
            let race = (is_in_place && !is_block_shared && has_blocks).then(|| blocks.array(id, None))?;
            race.filter(|race| matches!(race.cause, Cause::Accumulation(_)))
        };
        // Threads raise a flag in shared memory for one of them to read after a barrier.
        let is_flag = |race: &Race| {
            is_block_shared
                && matches!(race.cause, Cause::Scratch(_))
                && !threads.writes(id).any(|write| threads.varies(write))
        };
        races.extend(in_block.filter(|race| race.forgiven.is_none() && !is_flag(race)).or_else(across_blocks));
    }
    races
}

impl<'a> Carrier<'a> {
    /// Each write with each access that no barrier separates from it.
    fn pairs(&self, variable: VariableId) -> impl Iterator<Item = (&'a Access, &'a Access)> {
        self.writes(variable).flat_map(move |write| {
            self.accesses
                .to(variable, self.id)
                .filter(|other| other.phase == write.phase)
                .map(move |other| (write, other))
        })
    }

    fn proven_pair(&self, variable: VariableId) -> Option<(&'a Access, &'a Access, Overlap)> {
        if self.accesses.keep_apart(self.id, self.accesses.to(variable, self.id)) {
            return None;
        }
        let overlaps =
            self.pairs(variable).map(|(write, other)| (write, other, self.accesses.overlap(self.id, write, other)));
        // The halos of a tile are often loaded twice, with the same values.
        let is_halo = |other: &Access| other.is_write && self.kernel[variable].is_local();
        let mut open = overlaps.filter(|(.., overlap)| *overlap != Overlap::Never).take(MAX_UNPROVEN_PAIRS);
        open.find(|(_, other, overlap)| overlap.is_proven() && !is_halo(other))
    }

    /// Threads fill shared memory, each at its own place, and go on to read it at other places.
    fn unsynchronized(&self, variable: VariableId) -> Option<Race> {
        let is_own =
            |subscript: &Affine| [THREADS, THREAD_ROWS].iter().any(|id| subscript.coefficient(Atom::Index(*id)) != 0);
        let is_others = |(write, read): &(&Access, &Access)| {
            let is_later =
                write.statement.file == read.statement.file && write.statement.range.end <= read.statement.range.start;
            let overlaps = [THREADS, THREAD_ROWS].map(|id| self.accesses.overlap(id, write, read));
            let has_own_loop = write.loops != read.loops && write.loops.last() != Some(&THREADS);
            let looks_elsewhere = write.subscripts.iter().zip(&read.subscripts).any(|(own, other)| {
                is_own(own)
                    && [THREADS, THREAD_ROWS].iter().any(|id| {
                        self.accesses.stride(own, *id) != self.accesses.stride(other, *id)
                            || (!has_own_loop && own != other)
                    })
            });
            let may_meet = overlaps[0] != Overlap::Never
                || (overlaps[1] != Overlap::Never
                    && write.subscripts.iter().any(|own| own.coefficient(Atom::Index(THREAD_ROWS)) != 0));
            let is_contested = overlaps[0].is_proven() && self.with_itself(write) == Overlap::Never;
            !read.is_write && (is_contested || (is_later && looks_elsewhere && may_meet))
        };
        self.pairs(variable).find(is_others).map(|(write, read)| Race::new(Cause::Unsynchronized(read.span), write))
    }
}
