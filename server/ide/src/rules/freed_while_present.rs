use fortwarp_flow::{Fault, FaultKind};
use fortwarp_sema::hir::StatementKind;
use fortwarp_workspace::Snapshot;

use crate::bodies::directive_around;
use crate::edit::Writer;
use crate::residency::evidence;
use crate::residency::repair::{Dialect, item_at_place};
use crate::rule::{Check, Rule, rule};

rule! {
    /// Storage is deallocated, reallocated or leaves scope while it is on the device.
    ///
    /// The runtime keeps the old address in its table. The device's memory leaks, and whatever is put at that address
    /// next is taken to be present, with the old values. `declare create` and saved variables are fine.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real, allocatable :: u(:)
    ///   allocate(u(1000))
    ///   !$acc enter data create(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   deallocate(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real, allocatable :: u(:)
    ///   allocate(u(1000))
    ///   !$acc enter data create(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   !$acc exit data delete(u)
    ///   deallocate(u)
    /// end program
    /// ```
    pub(super) const FREED_WHILE_PRESENT: Rule = Rule::warning("freed-while-present", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::Deallocated, FaultKind::LeftScope]) {
        let words = |name: &str| match fault.kind {
            FaultKind::LeftScope => {
                format!(
                    "{name} is still on the device when `{}` returns and its storage ends",
                    snapshot.program().scope(fault.spot.scope).name
                )
            }
            _ => format!("{name} is freed while it is still on the device"),
        };
        let title = format!("Take `{}` off the device first", evidence::name(snapshot, &fault));
        evidence::report(check, &fault, words).fix_to_review(title, |writer| unmap_first(writer, snapshot, &fault));
    }
}

fn unmap_first(writer: &mut Writer, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    let program = snapshot.program();
    // Only the end of a data region undoes its mapping.
    let mapping = directive_around(program, fault.mapped.as_ref()?.span);
    mapping.is_none_or(|directive| directive.has_word("enter")).then_some(())?;
    let item =
        item_at_place(snapshot, fault).filter(|item| item.matches('%').count() == fault.origin.matches('%').count())?;
    let exit = Dialect::near(snapshot, fault)?
        .line(format!("exit data delete({item}) finalize"), format!("target exit data map(delete: {item})"));
    if fault.kind == FaultKind::Deallocated {
        return writer.insert_before(fault.place(), exit);
    }
    let body = program.body(fault.spot.scope);
    let mut returns = Vec::new();
    body.walk(&mut |statement| {
        returns.extend(matches!(statement.kind, StatementKind::Return).then_some(statement.span))
    });
    returns.retain(|statement| statement.range.start > fault.place().range.start);
    returns.iter().try_for_each(|statement| writer.insert_before(*statement, exit.clone()))?;
    let last = body.statements.last()?.span;
    if returns.contains(&last) { Some(()) } else { writer.insert_after(last, exit) }
}
