//! What kind of race one variable has in one loop.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use fortwarp_kernel::dependence::{Access, Accesses, Atom, Overlap};
use fortwarp_kernel::ir::{
    Expr, Kernel, LoopId, Reference, Statement, StatementKind, VariableId, any_statement, for_each_reference, walk,
};
use fortwarp_kernel::scalars::{Exposure, exposed_reads};
use fortwarp_source::Span;

use super::{ALIKE, Cause, Race};

/// A loop whose iterations run at once.
pub(super) struct Carrier<'a> {
    pub kernel: &'a Kernel,
    pub accesses: &'a Accesses,
    pub id: LoopId,
    body: &'a [Statement],
    exposed: OnceCell<BTreeMap<VariableId, Exposure>>,
    first_reads: OnceCell<BTreeMap<VariableId, Span>>,
}

impl<'a> Carrier<'a> {
    pub fn new(kernel: &'a Kernel, accesses: &'a Accesses, id: LoopId, body: &'a [Statement]) -> Self {
        Self { kernel, accesses, id, body, exposed: OnceCell::new(), first_reads: OnceCell::new() }
    }

    /// An array that each iteration fills from the same start, with a counter of its own.
    pub fn list(&self, variable: VariableId, temporaries: &[VariableId]) -> Option<Race> {
        let mut assignments = Vec::new();
        walk(self.body, &mut |statement| assignments.extend(statement.as_assignment()));
        let to = |variable| assignments.iter().filter(move |(target, _)| target.variable == variable);
        let is_counter = |subscript: &Expr| {
            subscript.as_reference().is_some_and(|counter| {
                temporaries.contains(&counter.variable)
                    && to(counter.variable).any(|(_, value)| value.reads(counter.variable))
                    && to(counter.variable).all(|(_, value)| !value.any_load(&|load| load != counter))
                    && self.writes(counter.variable).all(|write| write.accumulates.is_some() || write.guards.is_empty())
            })
        };
        let is_counted =
            |(target, _): &(&Reference, &Expr)| matches!(&target.subscripts[..], [only] if is_counter(only));
        (self.kernel.refusals.is_empty() && to(variable).any(is_counted)).then_some(())?;
        let write = self.writes(variable).find(|write| write.accumulates.is_none())?;
        Some(Race::new(Cause::Scratch(self.first_read(variable)?), write))
    }

    /// A reduction whose partial sums are stored, as if they were those of all the iterations before.
    pub fn running_total(&self, variable: VariableId) -> Option<Race> {
        let write = self.writes(variable).next()?;
        let stores = |statement: &&Statement| {
            matches!(&statement.kind, StatementKind::Assign(target, value)
                if !target.subscripts.is_empty() && !self.kernel[target.variable].is_local() && value.reads(variable))
        };
        let only_grows = self.writes(variable).all(|write| write.accumulates.is_some());
        let read = self.body.iter().find(stores).filter(|_| only_grows)?;
        Some(Race::new(Cause::Recurrence(read.span), write))
    }

    pub fn writes(&self, variable: VariableId) -> impl Iterator<Item = &'a Access> + use<'a> {
        self.accesses.to(variable, self.id).filter(|access| access.is_write && !access.is_atomic)
    }

    pub fn with_itself(&self, write: &Access) -> Overlap {
        self.accesses.overlap(self.id, write, write)
    }

    /// The writes that several iterations make to one place.
    pub fn repeated_writes(&self, variable: VariableId) -> impl Iterator<Item = &'a Access> {
        self.writes(variable).filter(|write| !matches!(self.with_itself(write), Overlap::Never | Overlap::Unknown))
    }

    pub fn varies(&self, write: &Access) -> bool {
        let starts_with_it = |inner: &LoopId| self.accesses.follows(&self.accesses.ranges[inner].first, self.id);
        write.stored_varies_with.iter().any(|id| *id == self.id || starts_with_it(id))
    }

    fn first_read(&self, variable: VariableId) -> Option<Span> {
        let all = self.first_reads.get_or_init(|| {
            let mut all = BTreeMap::new();
            for_each_reference(self.body, &mut |reference, is_write| {
                if let Some(span) = reference.span.filter(|_| !is_write) {
                    all.entry(reference.variable).or_insert(span);
                }
            });
            all
        });
        // It may be handed to a procedure that has no source.
        let unseen = || self.body.iter().find(|statement| matches!(statement.kind, StatementKind::Unknown));
        let is_passed = self.kernel[variable].is_array() && self.kernel.unseen_writes.contains(&variable);
        all.get(&variable).copied().or_else(|| Some(unseen().filter(|_| is_passed)?.span))
    }

    /// A variable in which each iteration leaves values of its own, for itself or for no one.
    pub fn temporary(&self, variable: VariableId) -> Option<Race> {
        let write = self.repeated_writes(variable).next()?;
        let is_chosen = |write: &Access| {
            write.guards.iter().any(|guard| guard.atoms().into_iter().any(|atom| self.accesses.varies(atom, self.id)))
        };
        let has_choices = self.writes(variable).count() > 1 && self.writes(variable).any(is_chosen);
        let is_alike = !has_choices && !self.writes(variable).any(|write| self.varies(write));
        if let Some(read) = self.first_read(variable) {
            return Some(Race { forgiven: is_alike.then_some(ALIKE), ..Race::new(Cause::Scratch(read), write) });
        }
        let outlives = self.kernel[variable].is_array() || self.kernel[variable].is_shared;
        let is_contested = |write: &&Access| outlives && self.varies(write) && self.with_itself(write).is_proven();
        let write = self.repeated_writes(variable).find(is_contested)?;
        Some(Race::dependence(write, write, self.with_itself(write), false))
    }

    /// `worst` is the most telling pair of accesses, as the dependence analysis found it.
    pub fn array(&self, variable: VariableId, worst: Option<(&Access, &Access, Overlap)>) -> Option<Race> {
        let is_exposed =
            || self.exposed.get_or_init(|| exposed_reads(self.body)).get(&variable).is_some_and(|read| read.is_certain);
        let repeated: Vec<&Access> = self.repeated_writes(variable).collect();
        let is_shifted = matches!(worst, Some((.., Overlap::AtDistance(_))));
        let is_work = |write: &&Access| !is_shifted || !self.accesses.moves_with(write, self.id);
        if let Some(write) = repeated.iter().copied().find(is_work) {
            let only_accumulates = self.accesses.to(variable, self.id).all(|access| access.accumulates.is_some());
            let is_never_set = repeated.iter().all(|write| write.accumulates.is_some());
            match write.accumulates {
                Some(operator) if only_accumulates || is_never_set => {
                    return Some(Race::new(Cause::Accumulation(operator), write));
                }
                _ if !is_exposed() && self.stays_in_place(variable) => return self.temporary(variable),
                _ => {}
            }
        }
        let proven = worst.filter(|(write, other, overlap)| {
            overlap.is_proven()
                && !write.is_atomic
                && !self.is_broadcast(write, other)
                && (self.varies(write) || (!other.is_write && is_exposed()) || (other.is_write && self.varies(other)))
        });
        if let Some((write, other, overlap)) = proven {
            return Some(Race::dependence(write, other, overlap, false));
        }
        if let Some((write, read, Overlap::Unknown)) =
            worst.filter(|(write, other, _)| !write.is_atomic && !other.is_write)
            && let overlap @ Overlap::AtDistance(_) = self.accesses.overlap_if_taken(self.id, write, read)
        {
            return Some(Race::dependence(write, read, overlap, true));
        }
        self.writes(variable).find(|write| self.is_scatter(write)).map(|write| Race::new(Cause::Scatter, write))
    }

    /// In `u(i) = u(1)`, the one iteration that writes `u(1)` leaves it as it is.
    fn is_broadcast(&self, write: &Access, read: &Access) -> bool {
        let is_copy = |statement: &Statement| {
            matches!(&statement.kind, StatementKind::Assign(target, value)
                if target.span == Some(write.span) && value.as_reference().is_some_and(|own| own.span == Some(read.span)))
        };
        let is_fixed = write.loops.iter().all(|id| self.is_along(write, read, *id));
        is_fixed && self.writes(write.variable).count() == 1 && any_statement(self.body, &is_copy)
    }

    /// Whether each subscript of a read that follows a loop is the same in a write.
    fn is_along(&self, write: &Access, read: &Access, id: LoopId) -> bool {
        let mut pairs = write.subscripts.iter().zip(&read.subscripts);
        pairs.all(|(own, other)| own == other || !self.accesses.follows(other, id))
    }

    /// Whether no subscript of a variable is the loop's own index, as one of a result would be.
    fn stays_in_place(&self, variable: VariableId) -> bool {
        let is_result =
            |write: &Access| write.subscripts.iter().any(|subscript| subscript.coefficient(Atom::Index(self.id)) != 0);
        !self.writes(variable).any(is_result)
    }

    fn is_scatter(&self, write: &Access) -> bool {
        let is_indirect = write.subscripts.iter().any(|subscript| self.accesses.is_looked_up(subscript, self.id));
        write.accumulates.is_some() && is_indirect && self.with_itself(write) == Overlap::Unknown
    }
}
