use fortwarp_flow::FaultKind;

use crate::residency::evidence;
use crate::residency::repair::{Copies, offer_clause, upload_after_write};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A copy to the host overwrites values that the host wrote and nothing has used.
    ///
    /// Either the host wrote while the data was on the device, and no update followed, or the array was mapped with
    /// `copyout` and the kernels set only part of it.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data copyout(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   u(1) = 0
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data copyout(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   u(1) = 0
    ///   !$acc update device(u(1))
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const LOST_HOST_WRITE: Rule = Rule::warning("lost-host-write", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::LostHostWrite]) {
        let title = format!("Update the device's `{}` after the host writes it", evidence::name(snapshot, &fault));
        evidence::report(check, &fault, |name| {
            format!("copying {name} to the host overwrites values that the host wrote and never used")
        })
        .fix_to_review(title, |writer| upload_after_write(writer, snapshot, &fault));
    }
    for fault in evidence::faults(check, &[FaultKind::UndefinedCopiedBack]) {
        let mut report = evidence::report(check, &fault, |name| {
            format!("copying {name} to the host overwrites the host's values with elements that the device never set")
        });
        let Some(item) = fault.mapped.as_ref().map(|mapped| mapped.span) else { continue };
        offer_clause(&mut report, snapshot, item, |copies| Copies { to_device: true, ..copies });
    }
}
