use fortwarp_flow::{Fault, FaultKind};
use fortwarp_sema::hir::Model;
use fortwarp_workspace::Snapshot;

use crate::bodies::directive_around;
use crate::residency::evidence;
use crate::residency::repair::{Copies, Dialect, changed_clause, move_item, whole_item};
use crate::rule::Report;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A directive needs data on the device, and it is not there.
    ///
    /// `present`, `default(present)`, an OpenACC `update` and `use_device` stop the program when the data is absent.
    /// An array expression, or a section with gaps passed to an explicit-shape dummy, is a temporary that never is.
    /// Nothing is reported for a procedure whose callers are out of sight.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc parallel loop present(u)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc parallel loop copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const NOT_PRESENT: Rule = Rule::error("not-present", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::NotPresent]) {
        let mut report = evidence::report(check, &fault, |name| format!("{name} must be on the device, but is not"));
        offer_fix(&mut report, snapshot, &fault);
    }
    for fault in evidence::faults(check, &[FaultKind::Temporary]) {
        evidence::report(check, &fault, |name| {
            format!("{name} is passed through a temporary copy on the host, which must be on the device, but is not")
        });
    }
}

fn offer_fix(report: &mut Report, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    let (program, item) = (snapshot.program(), fault.spot.span);
    let directive = directive_around(program, fault.directive?)?;
    if !directive.span.contains(item) {
        let clause = Dialect::of(directive.model).clause(Copies::BOTH, &whole_item(program, item)?);
        report.fix_to_review(format!("Map it here, with `{clause}`"), |writer| {
            writer.add_clause(directive.span, &clause)
        });
    } else if directive.model == Model::OpenAcc && directive.name == "update" {
        report.fix_to_review("Skip absent data, with `if_present`", |writer| {
            writer.add_clause(directive.span, "if_present")
        });
    } else {
        let clause = changed_clause(snapshot, item, |_| Copies::BOTH)?;
        report
            .fix_to_review(format!("Map it here, with `{clause}`"), |writer| move_item(writer, program, item, &clause));
    }
    Some(())
}
