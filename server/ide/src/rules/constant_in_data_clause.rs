use crate::bodies::for_each_directive;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A named constant is in a data clause.
    ///
    /// A constant has no storage to map: the compiler puts its value into the kernel. Some compilers ignore the item,
    /// and gfortran 12 rejects it.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real, parameter :: g = 9.81
    ///   real :: u(1000)
    ///   !$acc parallel loop copyin(g) copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = g * i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    ///
    /// ## Repaired
    ///
    /// ```fortran
    /// program demo
    ///   real, parameter :: g = 9.81
    ///   real :: u(1000)
    ///   !$acc parallel loop copyout(u)
    ///   do i = 1, 1000
    ///     u(i) = g * i
    ///   end do
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const CONSTANT_IN_DATA_CLAUSE: Rule = Rule::warning("constant-in-data-clause", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for_each_directive(program, check.device_units(), &mut |_, directive| {
        let is_update = directive.has_word("update") || directive.has_word("exit");
        let moves_data = |name: &str| is_update && matches!(name, "self" | "device" | "to" | "from" | "delete");
        for clause in directive.clauses.iter().filter(|clause| clause.is_data() || moves_data(&clause.name)) {
            for item in &clause.arguments {
                let Some(root) = item.designator().map(|designator| designator.root()) else { continue };
                // nvfortran needs a constant array to be declared for device procedures that index it.
                let is_declared_table = directive.name == "declare" && program.declared(root.symbol).is_array();
                if program.symbol(root.symbol).is_constant() && !is_declared_table {
                    let name = &root.name;
                    check
                        .report(
                            item.span,
                            format!("`{name}` is a named constant, and has no storage for `{}` to act on", clause.name),
                        )
                        .symbol(name)
                        .related(program.symbol_span(root.symbol), "declared here")
                        .safe_fix(format!("Drop the constant `{name}` from `{}`", clause.name), |writer| {
                            writer.remove_item(item.span)
                        });
                }
            }
        }
    });
}
