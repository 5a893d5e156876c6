use fortwarp_flow::FaultKind;

use crate::bodies::directive_around;
use crate::residency::evidence;
use crate::residency::repair::whole_item;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A use or a mapping reaches past the section that is on the device, or past its array.
    ///
    /// One mapping must cover all that a directive names: two halves do not make a whole. Bounds that cannot be
    /// compared are not reported.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   u = 0
    ///   !$acc data copy(u(1:500))
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = u(i) + 1
    ///   end do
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
    ///   u = 0
    ///   !$acc data copy(u)
    ///   !$acc parallel loop
    ///   do i = 1, 1000
    ///     u(i) = u(i) + 1
    ///   end do
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const PARTIALLY_PRESENT: Rule = Rule::error("partially-present", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for fault in evidence::faults(check, &[FaultKind::PartiallyPresent, FaultKind::PastTheArray]) {
        let (section, mut report) = match fault.kind {
            FaultKind::PastTheArray => {
                let words = |name: &str| format!("this section reaches past the bounds of {name}");
                (Some(fault.spot.span), evidence::report(check, &fault, words))
            }
            _ => {
                let mapped = fault.mapped.as_ref().map(|mapped| mapped.span).filter(|_| fault.sections == 1);
                let words = |name: &str| match mapped {
                    Some(mapped) => format!(
                        "{name} is needed beyond `{}`, which is all that is on the device",
                        program.text(mapped)
                    ),
                    None => {
                        format!("{name} is on the device in separate sections, and none covers what is needed here")
                    }
                };
                (mapped, evidence::report(check, &fault, words))
            }
        };
        let section = section.filter(|section| directive_around(program, *section).is_some());
        if let Some((section, whole)) = section.and_then(|section| Some((section, whole_item(program, section)?))) {
            report.fix_to_review(format!("Map all of `{whole}`"), |writer| writer.replace_item(section, &whole));
        }
    }
}
