use fortwarp_flow::FaultKind;

use crate::residency::evidence;
use crate::residency::repair::{Copies, offer_clause};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A kernel reads data that was only allocated on the device.
    ///
    /// `create`, `copyout`, `map(alloc:)` and `map(from:)` leave the device's copy undefined until a kernel or an
    /// update writes it. So does allocating a CUDA `device` array or a `declare create` one.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   u = 1
    ///   !$acc parallel loop copyout(u)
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
    pub(super) const UNINITIALIZED_DEVICE_READ: Rule = Rule::error("uninitialized-device-read", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::UninitializedDeviceRead]) {
        let mut report = evidence::report(check, &fault, |name| {
            format!("{name} is read on the device before anything sets it there")
        });
        let Some(item) = fault.mapped.as_ref().map(|mapped| mapped.span) else { continue };
        offer_clause(&mut report, snapshot, item, |copies| Copies { to_device: true, ..copies });
    }
}
