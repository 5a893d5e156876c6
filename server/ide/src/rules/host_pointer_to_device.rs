use fortwarp_flow::FaultKind;

use crate::bodies::{directive_of, statements_around};
use crate::residency::evidence;
use crate::residency::repair::{Dialect, item_at_place};
use crate::rule::{Check, Rule, rule};

rule! {
    /// A host address reaches device code, or the host reads a device address.
    ///
    /// `deviceptr`, CUDA kernels and libraries such as cuBLAS and cuFFT take the address as it is. Pass a mapped array
    /// to them inside `host_data use_device`, and keep ordinary host code outside it. Managed and unified memory are
    /// fine.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data copyout(u)
    ///   call fill(u)
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// subroutine fill(x)
    ///   real :: x(1000)
    ///   !$acc parallel loop deviceptr(x)
    ///   do i = 1, 1000
    ///     x(i) = i
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data copyout(u)
    ///   !$acc host_data use_device(u)
    ///   call fill(u)
    ///   !$acc end host_data
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// subroutine fill(x)
    ///   real :: x(1000)
    ///   !$acc parallel loop deviceptr(x)
    ///   do i = 1, 1000
    ///     x(i) = i
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const HOST_POINTER_TO_DEVICE: Rule = Rule::error("host-pointer-to-device", check);
}

fn check(check: &mut Check) {
    let snapshot = check.snapshot;
    for fault in evidence::faults(check, &[FaultKind::HostAddress]) {
        evidence::report(check, &fault, |name| format!("the host's address of {name} is used as a device address"))
            .fix_to_review("Pass the device's address", |writer| {
                let around = statements_around(snapshot.program(), fault.place());
                let is_in_kernel =
                    around.iter().filter_map(|outer| directive_of(outer)).any(|directive| directive.is_compute());
                let statement =
                    around.last().filter(|own| fault.sections > 0 && !is_in_kernel && own.bodies().is_empty())?.span;
                let (dialect, item) = (Dialect::near(snapshot, &fault)?, item_at_place(snapshot, &fault)?);
                let opening = dialect
                    .line(format!("host_data use_device({item})"), format!("target data use_device_addr({item})"));
                writer.insert_before(statement, opening)?;
                writer.insert_after(statement, dialect.line("end host_data", "end target data"))
            });
    }
    for fault in evidence::faults(check, &[FaultKind::DeviceAddress]) {
        evidence::report(check, &fault, |name| format!("host code uses {name} through a device address"));
    }
}
