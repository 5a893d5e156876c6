//! Whether the value that a loop leaves in a variable may be used.

use fortwarp_sema::hir::{Statement, StatementKind};
use fortwarp_sema::{Attributes, Program, ScopeId, ScopeKind, SymbolId};
use fortwarp_source::Span;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Used,
    Replaced,
    Untouched,
}

/// `construct` is a statement of `procedure`. True unless the procedure's own text shows otherwise.
pub fn is_used_after(program: &Program, procedure: ScopeId, construct: Span, symbol: SymbolId) -> bool {
    let own = program.symbol(symbol);
    let is_kept = program.is_static(symbol) && program.scope(procedure).kind != ScopeKind::Program;
    let is_reachable = own
        .has(Attributes::DUMMY | Attributes::RESULT | Attributes::IN_COMMON | Attributes::TARGET | Attributes::POINTER);
    if program.unit_of(symbol.scope) != procedure || is_kept || is_reachable {
        return true;
    }
    if program.contained_in(procedure).any(|inner| fate(&program.body(inner).statements, symbol) == Fate::Used) {
        return true;
    }
    let body = program.body(procedure);
    let mut path = body.path_to(construct);
    while let Some(inner) = path.pop() {
        let lists = path.last().map_or(vec![&body.statements[..]], |outer| outer.bodies());
        let Some((list, position)) =
            lists.into_iter().find_map(|list| Some((list, list.iter().position(|own| std::ptr::eq(own, inner))?)))
        else {
            return true;
        };
        match fate(&list[position + 1..], symbol) {
            Fate::Untouched => {}
            settled => return settled == Fate::Used,
        }
        if let Some(outer) = path.last().filter(|outer| matches!(outer.kind, StatementKind::Do(_)))
            && (reads(outer, symbol) || fate(&list[..position], symbol) == Fate::Used)
        {
            return true;
        }
    }
    false
}

fn assigns(statement: &Statement, symbol: SymbolId) -> bool {
    match &statement.kind {
        StatementKind::Assign(target, _) => target.as_name() == Some(symbol),
        StatementKind::Do(nest) => nest.counters().iter().any(|counter| counter.index == symbol),
        _ => false,
    }
}

fn reads(statement: &Statement, symbol: SymbolId) -> bool {
    match &statement.kind {
        StatementKind::Assign(target, value) if target.designator().is_some_and(|own| own.root().symbol == symbol) => {
            value.mentions(symbol)
        }
        StatementKind::Opaque(named) => named.contains(&symbol),
        StatementKind::Deallocate(_) => false,
        _ => statement.expressions().iter().any(|value| value.mentions(symbol)),
    }
}

/// What first happens to a variable's value in these statements.
fn fate(list: &[Statement], symbol: SymbolId) -> Fate {
    let mut may_skip = false;
    for statement in list {
        if reads(statement, symbol) {
            return Fate::Used;
        }
        let is_assigned = assigns(statement, symbol);
        if is_assigned && !may_skip {
            return Fate::Replaced;
        }
        if !is_assigned && statement.bodies().into_iter().any(|inner| fate(inner, symbol) == Fate::Used) {
            return Fate::Used;
        }
        statement.walk(&mut |inner| may_skip |= matches!(inner.kind, StatementKind::Goto(_)));
    }
    Fate::Untouched
}
