//! Sizes in bytes and trip counts, from the values that the program assigns.

use fortwarp_kernel::known::{Effort, Known, Values};
use fortwarp_sema::hir::{Counter, Expr};
use fortwarp_sema::{Bounds, ScopeId, SymbolId};
use fortwarp_source::Span;
use fortwarp_workspace::{Snapshot, before_slow_work};

use super::repair::launching_statement;
use crate::bodies::{directive_of, statements_around, unit_at};
use crate::kernels::given_sizes;

/// Answers a question from what the program has assigned by the statement around a span.
fn ask<T>(snapshot: &Snapshot, unit: ScopeId, at: Span, question: impl FnOnce(&mut Known) -> Option<T>) -> Option<T> {
    before_slow_work();
    let overrides = given_sizes(snapshot, None);
    // Values are not followed inside a kernel.
    let statement = launching_statement(snapshot.program(), at).map_or(at, |statement| statement.span);
    question(&mut snapshot.cached((), Values::default).at(
        snapshot.program(),
        unit,
        statement,
        &overrides,
        Effort::Quick,
    ))
}

pub(super) fn bounds(snapshot: &Snapshot, unit: ScopeId, at: Span, parts: &[SymbolId]) -> Option<Bounds> {
    let program = snapshot.program();
    let declared = program.declared(*parts.last()?);
    let constant = program.explicit_bounds(declared, &mut ()).filter(|_| snapshot.config().sizes.is_empty());
    constant.or_else(|| {
        ask(snapshot, unit, at, |known| {
            program.explicit_bounds(declared, known).or_else(|| Some(known.bounds_of(parts)?.0))
        })
    })
}

pub(super) fn bytes(snapshot: &Snapshot, unit: ScopeId, at: Span, parts: &[SymbolId]) -> Option<u64> {
    let element = snapshot.program().declared(*parts.last()?).ty.bytes()?;
    bounds(snapshot, unit, at, parts)?.size()?.checked_mul(element)
}

/// The bytes that the variable at a span stands for: a clause's section, or else the whole array.
pub(super) fn bytes_of_item(snapshot: &Snapshot, item: Span) -> Option<u64> {
    let program = snapshot.program();
    let unit = unit_at(program, item)?;
    let statement = statements_around(program, item).pop()?;
    let clauses = directive_of(statement).into_iter().flat_map(|directive| &directive.clauses);
    let listed = clauses.flat_map(|clause| &clause.arguments).find(|argument| argument.span == item);
    let mut variable: Option<&Expr> = listed;
    for outer in statement.expressions() {
        outer.walk(&mut |inner| variable = variable.or((inner.span == item).then_some(inner)));
    }
    let variable = variable?;
    let designator = variable.designator()?;
    if designator.last().subscripts.is_empty() || listed.is_none() {
        let parts: Vec<SymbolId> = designator.parts.iter().map(|part| part.symbol).collect();
        return bytes(snapshot, unit, item, &parts);
    }
    ask(snapshot, unit, item, |known| program.bounds(variable, known)?.size())?.checked_mul(variable.ty.bytes()?)
}

pub(super) fn trips(snapshot: &Snapshot, unit: ScopeId, nest: Span, counter: &Counter) -> Option<u64> {
    let program = snapshot.program();
    let trips =
        program.trips(counter, &mut ()).or_else(|| ask(snapshot, unit, nest, |known| program.trips(counter, known)));
    trips.map(|(.., trips)| trips)
}
