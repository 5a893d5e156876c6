use fortwarp_flow::{Presence, Residence, Stage};
use fortwarp_sema::hir::{Model, StatementKind};

use crate::bodies::directive_of;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A kernel in a host loop has all its data on the device, and does not say so.
    ///
    /// With no `default(present)`, the compiler wraps each launch in a data region of its own. That moves nothing here,
    /// but looking the arrays up costs time on entry and on exit, which shows as gaps between short kernels. The fix
    /// stops the program if some caller that fortwarp cannot see leaves an array absent. Arrays that a
    /// `data` construct around the kernel names get no such region, and so no hint.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   integer :: step
    ///   u = 0
    ///   !$acc data copy(u)
    ///   do step = 1, 500
    ///     call advance()
    ///   end do
    ///   !$acc end data
    ///   print *, sum(u)
    /// contains
    ///   subroutine advance()
    ///     !$acc parallel loop
    ///     do i = 1, 1000
    ///       u(i) = u(i) + 1
    ///     end do
    ///   end subroutine
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   integer :: step
    ///   u = 0
    ///   !$acc data copy(u)
    ///   do step = 1, 500
    ///     call advance()
    ///   end do
    ///   !$acc end data
    ///   print *, sum(u)
    /// contains
    ///   subroutine advance()
    ///     !$acc parallel loop default(present)
    ///     do i = 1, 1000
    ///       u(i) = u(i) + 1
    ///     end do
    ///   end subroutine
    /// end program
    /// ```
    pub(super) const IMPLICIT_DATA_REGION: Rule = Rule::hint("implicit-data-region", check);
}

const MESSAGE: &str = "this kernel's arrays are on the device already, but with no `default(present)` each launch \
                       enters and leaves an implicit data region: an assumed 2 µs each way";

fn check(check: &mut Check) {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for unit in check.device_units().into_iter().filter(|_| snapshot.models().openacc) {
        program.with_body(unit, |body| {
            for (statement, region) in body.kernels() {
                let (directive, around) = (&region.directive, body.path_to(statement.span));
                let outer = || around.iter().filter_map(|outer| directive_of(outer));
                if directive.model != Model::OpenAcc || outer().any(|outer| outer.has_clause("default")) {
                    continue;
                }
                let residency = snapshot.residency();
                let is_repeated = around.iter().any(|outer| matches!(outer.kind, StatementKind::Do(_)))
                    || residency.is_called_in_loop(unit);
                let clauses = || outer().flat_map(|outer| &outer.clauses).filter(|clause| clause.is_data());
                let is_listed = |name: &str| {
                    clauses()
                        .flat_map(|clause| &clause.arguments)
                        .any(|item| item.designator().is_some_and(|own| own.to_string() == name))
                };
                let arrays = || residency.observations(directive.span).iter().filter(|own| own.stage == Stage::Use);
                let has_implied = arrays().any(|own| own.residence != Residence::DeviceOnly && !is_listed(&own.name));
                if is_repeated && has_implied && arrays().all(|own| own.presence == Presence::Yes) {
                    check.report(directive.span, MESSAGE).fix_to_review("Add `default(present)`", |writer| {
                        writer.add_clause(directive.span, "default(present)")
                    });
                }
            }
        });
    }
}
