//! The parts of a program that can become kernels.

use fortwarp_sema::{Program, ScopeId, hir};
use fortwarp_source::Span;

/// What may become a kernel.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    /// A statement that is a compute region, or a loop with no directive.
    Statement(ScopeId, &'a hir::Statement),
    /// An `attributes(global)` procedure.
    Global(ScopeId),
    /// A `routine`, whose loops are mapped as any caller would run them.
    Routine(ScopeId),
}

impl<'a> Subject<'a> {
    /// The kernels that a procedure holds or is, in source order.
    pub fn kernels_of(program: &'a Program, procedure: ScopeId) -> Vec<Self> {
        let scope = program.scope(procedure);
        if scope.has_prefix("global") || scope.has_prefix("grid_global") {
            return vec![Self::Global(procedure)];
        }
        let mut kernels: Vec<&hir::Statement> =
            program.body(procedure).kernels().into_iter().map(|(statement, _)| statement).collect();
        kernels.dedup_by(|inner, outer| outer.span.contains(inner.span));
        kernels.into_iter().map(|statement| Self::Statement(procedure, statement)).collect()
    }

    pub fn procedure(self) -> ScopeId {
        match self {
            Self::Statement(procedure, _) | Self::Global(procedure) | Self::Routine(procedure) => procedure,
        }
    }

    pub fn region(self) -> Option<&'a hir::Region> {
        match self {
            Self::Statement(_, hir::Statement { kind: hir::StatementKind::Region(region), .. }) => Some(region),
            _ => None,
        }
    }

    pub fn span(self, program: &Program) -> Span {
        match self {
            Self::Statement(_, statement) => statement.span,
            Self::Global(procedure) | Self::Routine(procedure) => procedure.span(program.scope(procedure).range),
        }
    }

    /// The directive, or the statement that makes it a kernel.
    pub fn header(self, program: &Program) -> Span {
        match self {
            Self::Statement(_, statement) => match &statement.kind {
                hir::StatementKind::Region(region) => region.directive.span,
                hir::StatementKind::Do(nest) => nest.header,
                _ => statement.span,
            },
            Self::Global(procedure) | Self::Routine(procedure) => procedure.span(program.scope(procedure).header),
        }
    }
}
