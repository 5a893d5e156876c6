//! Where data lives, as people see it: the list of arrays, hovers, the timeline, and the evidence of findings.

mod array_hover;
mod arrays;
mod clause_hover;
pub(crate) mod device_code;
pub(crate) mod evidence;
pub(crate) mod hoist;
pub(crate) mod ledger;
pub(crate) mod repair;
mod sizes;
mod svg;
mod timeline;

#[cfg(test)]
mod tests;

pub(crate) use array_hover::array_hover;
pub use arrays::{ArrayState, arrays_at};
pub(crate) use clause_hover::{clause_hover, implicit_copies_hover};
pub(crate) use ledger::loop_hover;
pub use timeline::Timeline;

use fortwarp_sema::hir::{Directive, Statement, StatementKind};
use fortwarp_sema::{Program, ScopeId};
use fortwarp_source::{FileId, Span};

/// The program unit or procedure around the start of a span.
pub(crate) fn unit_at(program: &Program, span: Span) -> Option<ScopeId> {
    Some(program.unit_of(program.find_file(span.file)?.scope_at(span.range.start)?))
}

/// The program units and procedures that a source defines.
pub(crate) fn units_of(program: &Program, file: FileId) -> impl Iterator<Item = ScopeId> {
    let scopes = program.find_file(file).into_iter().flat_map(|file| file.scopes());
    scopes.filter(|(_, scope)| scope.is_unit() && !scope.is_interface).map(|(id, _)| id)
}

pub(crate) fn directive_of(statement: &Statement) -> Option<&Directive> {
    match &statement.kind {
        StatementKind::Directive(directive) => Some(directive),
        StatementKind::Region(region) => Some(&region.directive),
        _ => None,
    }
}

/// The statements around a span, outermost first.
pub(crate) fn statements_around(program: &Program, span: Span) -> Vec<&Statement> {
    unit_at(program, span).map(|unit| program.body(unit).path_to(span)).unwrap_or_default()
}

/// The executable directive that holds a span.
pub(crate) fn directive_around(program: &Program, span: Span) -> Option<&Directive> {
    directive_of(statements_around(program, span).pop()?).filter(|directive| directive.span.contains(span))
}

/// Visits each directive of some units, declarative or not, with its unit.
pub(crate) fn for_each_directive(program: &Program, units: Vec<ScopeId>, visit: &mut dyn FnMut(ScopeId, &Directive)) {
    for unit in units {
        let body = program.body(unit);
        body.declarative.iter().for_each(|directive| visit(unit, directive));
        body.walk(&mut |statement| directive_of(statement).into_iter().for_each(|directive| visit(unit, directive)));
    }
}
