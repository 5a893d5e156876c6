//! What resolved statements name, assign and point elsewhere.

use fortwarp_sema::hir::{self, StatementKind as Source};
use fortwarp_sema::{Attributes, Program, SymbolId};
use rustc_hash::FxHashSet;

/// Adds the variables that a statement itself names.
pub(super) fn symbols_in(statement: &hir::Statement, symbols: &mut Vec<SymbolId>) {
    if let Source::Do(nest) = &statement.kind {
        symbols.extend(nest.counters().iter().map(|counter| counter.index));
    }
    for expression in statement.expressions() {
        expression.walk(&mut |inner| symbols.extend(inner.designator().map(|designator| designator.root().symbol)));
    }
}

/// The variables that these statements may assign, those passed to procedures that may change them included.
pub(super) fn modified_in(program: &Program, body: &[hir::Statement]) -> FxHashSet<SymbolId> {
    let mut modified = FxHashSet::default();
    let root = |target: &hir::Expr| target.designator().map(|designator| designator.root().symbol);
    let is_input = |dummy: SymbolId| {
        let symbol = program.symbol(dummy);
        symbol.has(Attributes::VALUE | Attributes::INTENT_IN) && !symbol.has(Attributes::INTENT_OUT)
    };
    for outer in body {
        outer.walk(&mut |statement| {
            match &statement.kind {
                Source::Assign(target, _) => modified.extend(root(target)),
                Source::PointTo(pointer, target) => modified.extend(root(pointer).into_iter().chain(root(target))),
                Source::Do(nest) => modified.extend(nest.counters().iter().map(|counter| counter.index)),
                Source::Block(block) => {
                    modified.extend(block.aliases.iter().filter_map(|(_, selector)| root(selector)))
                }
                _ => {}
            }
            statement.for_each_own_call(&mut |call| match call.interface {
                Some(interface) => {
                    let outputs = program.bind(call, interface).into_iter().filter(|(dummy, _)| !is_input(*dummy));
                    modified.extend(outputs.filter_map(|(_, actual)| root(actual?)));
                }
                None => modified.extend(call.operands().filter_map(root)),
            });
        });
    }
    modified
}

/// The pointers that these statements assign or nullify.
pub(crate) fn repointed_in(body: &[hir::Statement]) -> FxHashSet<SymbolId> {
    let mut pointers = FxHashSet::default();
    for outer in body {
        outer.walk(&mut |statement| match &statement.kind {
            Source::PointTo(pointer, _) => pointers.extend(plain_pointer(pointer).map(|part| part.symbol)),
            Source::Nullify(all) => pointers.extend(all.iter().filter_map(hir::Expr::as_name)),
            _ => {}
        });
    }
    pointers
}

/// A pointer that is no member, with any bounds that are written on it.
pub(super) fn plain_pointer(pointer: &hir::Expr) -> Option<&hir::Part> {
    pointer.designator().filter(|designator| designator.parts.len() == 1).map(hir::Designator::root)
}
