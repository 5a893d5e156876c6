//! What an `atomic` needs below it.

use fortwarp_sema::hir::{BinaryOp, Expr, ExprKind, Region, StatementKind};

use super::Unit;
use crate::rule::Check;

pub(super) fn check(check: &mut Check, unit: &Unit, Region { directive, body, .. }: &Region) {
    let is_pointer = body.first().is_some_and(|statement| matches!(statement.kind, StatementKind::PointTo(..)));
    if directive.has_clause("compare") || is_pointer {
        return;
    }
    let Some(StatementKind::Assign(target, value)) = body.first().map(|statement| &statement.kind) else {
        check.report(directive.span, "`atomic` must be followed by an assignment");
        return;
    };
    let Some(place) = target.designator().filter(|it| !unit.program.is_unresolved(it.root().symbol)) else { return };
    let is_update = !["read", "write", "capture"].iter().any(|clause| directive.has_clause(clause));
    if target.rank > 0 {
        check.report(target.span, "`atomic` works on one scalar at a time, and this is an array");
    } else if is_update && !value.mentions(place.root().symbol) {
        let message = format!("an atomic update must read `{place}` too; to store a value, use `atomic write`");
        check.report(directive.span, message).symbol(place.to_string());
    } else if is_update && let Some(fault) = misshapen_update(unit, target, value) {
        check.report(value.span, fault).symbol(place.to_string());
    } else if directive.has_clause("read") && matches!(value.kind, ExprKind::Binary(..)) {
        check.report(value.span, "`atomic read` takes one variable, not an expression");
    } else if directive.has_clause("capture") && body.len() < 2 {
        check.report(directive.span, "`atomic capture` needs two statements: an update and the copy of its value");
    }
}

fn misshapen_update(unit: &Unit, target: &Expr, value: &Expr) -> Option<String> {
    let is_target = |side: &Expr| unit.program.text(side.span).eq_ignore_ascii_case(unit.program.text(target.span));
    match &value.kind {
        ExprKind::Binary(BinaryOp::Power, ..) => Some("`**` is not an atomic operator".into()),
        ExprKind::Binary(_, left, right) if is_target(left) && is_target(right) => {
            Some("an atomic update may read its variable only once".into())
        }
        ExprKind::Intrinsic(intrinsic, arguments) if arguments.iter().flatten().any(is_target) => {
            let is_atomic = ["max", "min", "iand", "ior", "ieor"].iter().any(|name| intrinsic.name.contains(name));
            (!is_atomic).then(|| format!("`{}` is not an atomic operation", intrinsic.name))
        }
        _ => None,
    }
}
