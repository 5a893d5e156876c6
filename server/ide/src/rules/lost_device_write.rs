use fortwarp_flow::{Fault, FaultKind};
use fortwarp_workspace::Snapshot;

use crate::bodies::directive_of;
use crate::residency::evidence;
use crate::residency::repair::{Copies, Dialect, launching_statement, offer_clause, whole_item};
use crate::rule::Report;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A result of the device is thrown away, and the variable is then used.
    ///
    /// `copyin`, `create`, `delete` and their OpenMP forms bring nothing back. A scalar that no clause names is
    /// firstprivate in `parallel`, `serial` and `target`, so the kernel writes a copy of its own. Scratch data that the
    /// host never reads is fine.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   u = 1
    ///   !$acc parallel loop copyin(u)
    ///   do i = 1, 1000
    ///     u(i) = 2 * u(i)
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
    ///   u = 1
    ///   !$acc parallel loop copy(u)
    ///   do i = 1, 1000
    ///     u(i) = 2 * u(i)
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const LOST_DEVICE_WRITE: Rule = Rule::error("lost-device-write", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::LostDeviceWrite, FaultKind::LostPrivateWrite]) {
        let cause = match fault.kind {
            FaultKind::LostPrivateWrite => "the kernel wrote only a private copy of it",
            _ => "what the device wrote to it was never copied back",
        };
        let mut report = evidence::report(check, &fault, |name| format!("{name} is used here, but {cause}"));
        match fault.kind {
            FaultKind::LostPrivateWrite => share_scalar(&mut report, snapshot, &fault),
            _ => copy_back(&mut report, snapshot, &fault),
        };
    }
}

fn copy_back(report: &mut Report, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    offer_clause(report, snapshot, fault.unmapped.as_ref()?.span, |copies| Copies { to_host: true, ..copies })
}

fn share_scalar(report: &mut Report, snapshot: &Snapshot, fault: &Fault) -> Option<()> {
    let (program, written) = (snapshot.program(), fault.written.as_ref()?.span);
    let kernel = directive_of(launching_statement(program, written)?)?;
    let clause = Dialect::of(kernel.model).clause(Copies::BOTH, &whole_item(program, written)?);
    report.fix_to_review(format!("Add `{clause}`"), |writer| writer.add_clause(kernel.span, &clause));
    Some(())
}

#[test]
fn kernels_returns_a_scalar_that_parallel_keeps() {
    crate::fixture::check_only(
        &["lost-device-write"],
        "
        subroutine last(x, y, s)
          real :: x(9), y(9), s, t
          !$acc kernels
          do i = 1, 9
            t = 2 * x(i)
            y(i) = t
          end do
          !$acc end kernels
          s = t
          !$acc parallel loop
          do i = 1, 9
            t = 2 * x(i)
            y(i) = t
          end do
          s = t  ! error: [lost-device-write] t
        end
        ",
    );
}
