//! Finding one's way in resolved bodies. [`walk`](crate::walk) does the same for syntax trees.

use fortwarp_sema::hir::{Directive, Region, Statement, StatementKind};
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

pub(crate) fn as_region(statement: &Statement) -> Option<&Region> {
    match &statement.kind {
        StatementKind::Region(region) => Some(region),
        _ => None,
    }
}

/// The directive of a region, or one that stands alone.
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
