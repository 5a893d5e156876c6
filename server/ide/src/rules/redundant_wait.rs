use fortwarp_sema::Program;
use fortwarp_sema::hir::{Expr, ExprKind, Model};

use crate::bodies::for_each_directive;
use crate::rule::{Check, Rule, rule};

rule! {
    /// A queue waits for itself.
    ///
    /// One queue runs its work in order, so `wait(q) async(q)` orders nothing and only costs a call to the runtime.
    ///
    /// ## Faulty
    ///
    /// ```fortran
    /// program demo
    ///   real :: u(1000)
    ///   !$acc data copyout(u)
    ///   !$acc parallel loop async(1)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   !$acc wait(1) async(1)
    ///   !$acc parallel loop async(1)
    ///   do i = 1, 1000
    ///     u(i) = 2 * u(i)
    ///   end do
    ///   !$acc wait(1)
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
    ///   !$acc parallel loop async(1)
    ///   do i = 1, 1000
    ///     u(i) = i
    ///   end do
    ///   !$acc parallel loop async(1)
    ///   do i = 1, 1000
    ///     u(i) = 2 * u(i)
    ///   end do
    ///   !$acc wait(1)
    ///   !$acc end data
    ///   print *, sum(u)
    /// end program
    /// ```
    pub(super) const REDUNDANT_WAIT: Rule = Rule::hint("redundant-wait", check);
}

fn check(check: &mut Check) {
    let program = check.snapshot.program();
    for_each_directive(program, check.device_units(), &mut |_, directive| {
        let Some(queue) = directive.value("async").filter(|_| directive.model == Model::OpenAcc) else { return };
        let is_wait = directive.name == "wait";
        let lists = directive
            .argument
            .iter()
            .filter(|_| is_wait)
            .chain(directive.clauses.iter().filter(|clause| clause.name == "wait"));
        for list in lists {
            for awaited in list.arguments.iter().filter(|awaited| is_same(program, awaited, queue)) {
                let is_all = is_wait && list.arguments.len() == 1;
                let name = program.text(queue.span).to_lowercase();
                let place = if is_all { directive.span } else { awaited.span };
                let mut report =
                    check.report(place, format!("queue {name} waits for itself, but one queue runs in order anyway"));
                report.safe_fix("Remove this wait", |writer| {
                    if is_all { writer.remove_directive(place) } else { writer.remove_item(place) }
                });
                if queue.designator().is_some() {
                    report.symbol(&name);
                }
            }
        }
    });
}

fn is_same(program: &Program, left: &Expr, right: &Expr) -> bool {
    let text = |value: &Expr| program.text(value.span).to_lowercase().split_whitespace().collect::<String>();
    let mut has_call = false;
    left.walk(&mut |inner| has_call |= matches!(inner.kind, ExprKind::Call(_)));
    program.constant_integer(left).is_some_and(|number| program.constant_integer(right) == Some(number))
        || (!has_call && text(left) == text(right))
}
