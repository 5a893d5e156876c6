//! Resolved bodies: every name is a symbol, every expression has a type, and directives own their statements.
//!
//! `select`, arithmetic `if` and computed `goto` become `If`; statement functions are expanded; an associate name for
//! a whole variable or an element is replaced by that variable. Directives of models that are off are left out.

mod directive;
mod expression;
mod statement;

pub use directive::*;
pub use expression::*;
pub use fortwarp_syntax::ast::{BinaryOp, Label, UnaryOp};
pub use statement::*;

use std::sync::OnceLock;

use fortwarp_source::Span;

use crate::SymbolId;

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// `routine`, `declare`, `declare target`, `requires` and the like.
    pub declarative: Vec<Directive>,
    pub statements: Vec<Statement>,
    /// `end` directives that close nothing.
    pub stray_ends: Vec<Span>,
    /// Sorted, and made on first use.
    pub(crate) assignments: OnceLock<Vec<(SymbolId, Span)>>,
}

impl Body {
    /// Visits every statement, outer ones first.
    pub fn walk<'a>(&'a self, visit: &mut dyn FnMut(&'a Statement)) {
        self.statements.iter().for_each(|statement| statement.walk(visit));
    }

    /// Each compute region, as its statement and its region, in source order.
    pub fn kernels(&self) -> Vec<(&Statement, &Region)> {
        let mut kernels = Vec::new();
        self.walk(&mut |statement| match &statement.kind {
            StatementKind::Region(region) if region.directive.is_compute() => kernels.push((statement, &**region)),
            _ => {}
        });
        kernels
    }

    /// The statements around a span, outermost first.
    pub fn path_to(&self, span: Span) -> Vec<&Statement> {
        let around = |list| {
            span.range.holder_in(list, |own: &Statement| own.span.range).filter(|own| own.span.file == span.file)
        };
        std::iter::successors(around(&self.statements), |outer| outer.bodies().into_iter().find_map(around)).collect()
    }

    /// The value in the last assignment to a bare name that ends before an offset, whatever constructs it lies in.
    pub fn last_assigned(&self, variable: SymbolId, offset: u32) -> Option<&Expr> {
        let all = self.assignments.get_or_init(|| {
            let mut all = Vec::new();
            self.walk(&mut |statement| {
                if let StatementKind::Assign(target, _) = &statement.kind {
                    all.extend(target.as_name().map(|name| (name, statement.span)));
                }
            });
            all.sort_unstable();
            all
        });
        let before = &all[..all.partition_point(|(name, span)| (*name, span.range.end) <= (variable, offset))];
        let (_, span) = before.last().filter(|(name, _)| *name == variable)?;
        match &self.path_to(*span).pop()?.kind {
            StatementKind::Assign(_, value) => Some(value),
            _ => None,
        }
    }
}
