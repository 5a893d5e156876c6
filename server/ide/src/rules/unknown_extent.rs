use fortwarp_flow::{Presence, Stage};
use fortwarp_sema::Program;
use fortwarp_sema::hir::{Clause, Expr, Subscript};

use crate::bodies::for_each_directive;
use crate::rule::{Check, Rule, rule};

rule! {
    /// An assumed-size array is mapped without bounds.
    ///
    /// The last dimension of `a(*)` has no size, so the compiler cannot know how much to copy. Give a section, or
    /// declare the array with its size. `present` needs no size.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// subroutine scale(u, n)
    ///   real :: u(*)
    ///   !$acc parallel loop copy(u)
    ///   do i = 1, n
    ///     u(i) = 2 * u(i)
    ///   end do
    /// end subroutine
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// subroutine scale(u, n)
    ///   real :: u(*)
    ///   !$acc parallel loop copy(u(1:n))
    ///   do i = 1, n
    ///     u(i) = 2 * u(i)
    ///   end do
    /// end subroutine
    /// ```
    pub(super) const UNKNOWN_EXTENT: Rule = Rule::error("unknown-extent", check);
}

fn check(check: &mut Check) {
    let (snapshot, program) = (check.snapshot, check.snapshot.program());
    for_each_directive(program, check.device_units(), &mut |unit, directive| {
        let needs_size = |clause: &&Clause| match clause.name.as_str() {
            "self" | "device" | "to" | "from" => directive.has_word("update"),
            name => clause.is_data() && !matches!(name, "present" | "no_create"),
        };
        let items = directive.clauses.iter().filter(needs_size).flat_map(|clause| &clause.arguments);
        for (item, name) in items.filter_map(|item| Some((item, unbounded(program, item)?))) {
            check
                .report(
                    item.span,
                    format!("`{name}` is an assumed-size array, so its last dimension needs an upper bound here"),
                )
                .symbol(name);
        }
        if !directive.is_compute() || directive.clause("default").is_some_and(|clause| clause.has_modifier("present")) {
            return;
        }
        let residency = snapshot.residency();
        let implied =
            residency.observations(directive.span).iter().filter(|own| own.implicit && own.stage == Stage::Entry);
        let mut absent: Vec<_> =
            implied.filter(|own| own.presence == Presence::No).map(|own| (own.item, &own.name)).collect();
        absent.dedup();
        for (item, name) in absent {
            if program.lookup(unit, name).is_some_and(|array| program.declared(array).is_assumed_size()) {
                let message = format!(
                    "`{name}` is an assumed-size array that is not on the device, and no clause gives its bounds"
                );
                check.report(item, message).symbol(name).related(directive.span, "this kernel has to copy it");
            }
        }
    });
}

fn unbounded<'e>(program: &Program, item: &'e Expr) -> Option<&'e str> {
    let last = item.designator()?.last();
    let is_open = last
        .subscripts
        .last()
        .is_none_or(|subscript| matches!(subscript, Subscript::Range(range) if range.upper.is_none()));
    (is_open && program.declared(last.symbol).is_assumed_size()).then_some(&last.name)
}
