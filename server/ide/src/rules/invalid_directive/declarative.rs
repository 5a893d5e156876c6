//! Where declarative directives may stand, and what `declare` may say in a module.

use fortwarp_sema::hir::{Clause, Model, StatementKind};

use super::Unit;
use crate::bodies::directive_of;
use crate::rule::Check;

pub(super) fn check(check: &mut Check, unit: &Unit) {
    let is_module = unit.program.scope(unit.scope).is_module();
    let is_action = |kind: &StatementKind| {
        matches!(kind, StatementKind::Assign(..) | StatementKind::Do(_) | StatementKind::Call(_) | StatementKind::If(_))
    };
    let first_action = unit.body.statements.iter().find(|statement| is_action(&statement.kind));
    for directive in unit.body.statements.iter().filter(|_| is_module).filter_map(directive_of) {
        if directive.is_compute() || directive.has_word("data") || directive.has_word("update") {
            check.report(directive.span, format!("`{}` is executed, so it must stand in a procedure", directive.name));
        }
    }
    for directive in unit.body.declarative.iter().filter(|directive| unit.trusts(directive)) {
        let name = &directive.name;
        let is_declaration = name.starts_with("declare") || matches!(&**name, "routine" | "threadprivate");
        let is_late = first_action.is_some_and(|first| first.span.range.start < directive.span.range.start)
            && !unit.body.path_to(directive.span).iter().any(|outer| matches!(outer.kind, StatementKind::Block(_)));
        // nvfortran reads `routine(name)` anywhere.
        let is_forgiven = name == "routine" && directive.argument.is_some();
        let ends_with_scope = |clause: &&Clause| matches!(&*clause.name, "copy" | "copyout");
        if is_declaration && is_late && !is_forgiven {
            check.report(directive.span, format!("`{name}` must stand among the declarations, before any statement"));
        } else if is_module
            && directive.model == Model::OpenAcc
            && let Some(clause) = directive.clauses.iter().find(ends_with_scope).filter(|_| name == "declare")
        {
            let message =
                format!("`{}` cannot be declared in a module, whose data never leaves the device", clause.name);
            check.report(clause.span, message);
        }
    }
}
