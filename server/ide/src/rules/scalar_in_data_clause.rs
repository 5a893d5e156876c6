use fortwarp_sema::hir::{Call, Expr, Region, StatementKind};
use fortwarp_sema::{Attributes, Program, SymbolId};

use crate::bodies::directive_of;
use crate::residency::repair::Copies;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A scalar that kernels only read is in a data clause.
    ///
    /// Left out, it is passed with the launch and kept in a register. Mapped, it costs a copy of its own, and every
    /// thread reads it from global memory. A scalar that a device procedure or a `declare` needs is not reported.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000), dt
    ///   read *, dt
    ///   !$acc parallel loop copyin(dt) copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = dt * i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000), dt
    ///   read *, dt
    ///   !$acc parallel loop copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = dt * i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const SCALAR_IN_DATA_CLAUSE: Rule = Rule::hint("scalar-in-data-clause", check);
}

fn check(check: &mut Check) {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for unit in check.device_units() {
        program.with_body(unit, |body| {
            body.walk(&mut |statement| {
                let StatementKind::Region(region) = &statement.kind else { return };
                let copied_in = region
                    .directive
                    .clauses
                    .iter()
                    .filter(|clause| Copies::of(clause).is_some_and(|copies| copies.to_device));
                for item in copied_in.flat_map(|clause| &clause.arguments) {
                    let Some(scalar) =
                        plain_scalar(program, item).filter(|scalar| is_only_read(program, region, *scalar))
                    else {
                        continue;
                    };
                    if !snapshot.residency().is_resident(program, scalar) {
                        let name = program.text(item.span).to_lowercase();
                        check
                            .report(
                                item.span,
                                format!(
                                    "`{name}` is only read here; mapped, it is copied and then read from global memory"
                                ),
                            )
                            .symbol(&name)
                            .fix_to_review(format!("Drop `{name}` from the clause"), |writer| {
                                writer.remove_item(item.span)
                            });
                    }
                }
            });
        });
    }
}

fn plain_scalar(program: &Program, item: &Expr) -> Option<SymbolId> {
    let special = Attributes::PARAMETER
        | Attributes::ALLOCATABLE
        | Attributes::POINTER
        | Attributes::TARGET
        | Attributes::IN_COMMON;
    item.as_name().filter(|name| {
        item.rank == 0
            && item.ty.bytes().is_some()
            && !program.symbol(*name).has(special)
            && !program.is_unresolved(*name)
    })
}

fn is_only_read(program: &Program, region: &Region, scalar: SymbolId) -> bool {
    let names_it = |value: &Expr| value.as_name() == Some(scalar);
    let may_need_it = |call: &Call| {
        let is_input = |(dummy, _): &(SymbolId, _)| program.symbol(*dummy).has(Attributes::VALUE);
        let by_value = call.interface.map(|interface| program.bind(call, interface)).unwrap_or_default();
        let by_value = by_value.iter().filter(|pair| is_input(pair) && pair.1.is_some_and(names_it)).count();
        call.operands().filter(|operand| names_it(operand)).count() > by_value
            || (program.is_static(scalar) && !call.targets.is_empty())
    };
    let own = region.directive.clauses.iter().filter(|clause| !clause.is_data());
    let mut is_needed = own.into_iter().any(|clause| {
        clause.has_modifier("none") || (clause.name == "reduction" && clause.arguments.iter().any(names_it))
    });
    for outer in &region.body {
        outer.walk(&mut |statement| {
            is_needed |= match &statement.kind {
                StatementKind::Assign(target, _) => names_it(target),
                StatementKind::Io(io) => io.keyword == "read" && io.items.iter().any(names_it),
                StatementKind::Do(nest) => nest.counters().iter().any(|counter| counter.index == scalar),
                StatementKind::Opaque(names) => names.contains(&scalar),
                _ => directive_of(statement).into_iter().flat_map(|directive| &directive.clauses).any(|clause| {
                    clause.has_modifier("none") || (clause.name != "if" && clause.arguments.iter().any(names_it))
                }),
            };
            statement.for_each_own_call(&mut |call| is_needed |= may_need_it(call));
        });
    }
    !is_needed
}
