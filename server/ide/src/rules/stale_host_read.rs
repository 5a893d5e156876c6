use fortwarp_flow::{Circumstance, Direction, Fault, FaultKind, written_name};
use fortwarp_sema::hir::{Expr, LoopKind, StatementKind};
use fortwarp_sema::{Program, Type};

use crate::bodies::unit_at;
use crate::residency::evidence;
use crate::residency::repair::{Dialect, host_statement, item_at_place, section_of, wait_for};
use crate::rule::{Check, Rule, rule};

rule! {
    /// The host reads values that are newer on the device.
    ///
    /// A kernel wrote the variable, and nothing has copied it back. Host code, I/O or MPI then goes on with old
    /// numbers. Reads of other elements than those written, and inquiries such as `size`, are fine.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data create(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   print *, sum(u)
    ///   !$acc end data
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data create(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   !$acc update self(u)
    ///   print *, sum(u)
    ///   !$acc end data
    /// end program
    /// ```
    pub(super) const STALE_HOST_READ: Rule = Rule::error("stale-host-read", check);
}

fn check(check: &mut Check) {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for fault in evidence::faults(check, &[FaultKind::StaleHostRead]) {
        let title = format!("Update the host's `{}` first", evidence::name(snapshot, &fault));
        evidence::report(check, &fault, |name| {
            format!("{name} is read on the host, but its newest values are on the device")
        })
        .fix_to_review(title, |writer| {
            let statement = host_statement(program, fault.place())?;
            // The condition of a `do while` is read again after each pass.
            let last_of_pass = match &statement.kind {
                StatementKind::Do(nest) if nest.header.contains(fault.place()) && fault.circumstance.is_some() => {
                    nest.body.last().filter(|_| matches!(nest.kind, LoopKind::While(_)))
                }
                _ => None,
            };
            let mut insert = |line| match last_of_pass {
                Some(last) => writer.insert_after(last.span, line),
                None => writer.insert_before(statement.span, line),
            };
            for queue in &fault.pending {
                insert(wait_for(program, queue, None, statement.span)?)?;
            }
            let is_elsewhere = fault.mapped.as_ref().is_some_and(|mapped| mapped.scope != fault.spot.scope);
            let may_be_absent = is_elsewhere && fault.call.is_none() && !fault.spot.calls.is_empty();
            let may_be_absent = may_be_absent || matches!(fault.circumstance, Some(Circumstance::Flag { .. }));
            let item = with_members(program, &fault, item_at_place(snapshot, &fault)?)?;
            // Where the host fills some elements from others, as for a halo, a whole update would undo its earlier work.
            let is_target = |target: &Expr| written_name(program, target.span) == item;
            let fills = matches!(&statement.kind, StatementKind::Assign(target, _) if is_target(target));
            let item = if fills && fault.call.is_none() { section_of(program, fault.place()) } else { item };
            insert(Dialect::near(snapshot, &fault)?.update(Direction::ToHost, &item, may_be_absent))
        });
    }
}

/// Where a whole derived type is read, the member that is stale. An update of the type would not bring it.
fn with_members(program: &Program, fault: &Fault, item: String) -> Option<String> {
    let Some((_, members)) = fault.origin.split_once('%').filter(|_| !item.contains('%')) else { return Some(item) };
    let declared = program.declared(program.lookup(unit_at(program, fault.place())?, &item)?);
    match declared.ty {
        Type::Derived(_) => (!declared.is_array() && !members.contains('%')).then(|| format!("{item}%{members}")),
        _ => Some(item),
    }
}
