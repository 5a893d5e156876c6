//! The statements of a unit, which take most of a tree's memory and can be dropped until they are needed.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use fortwarp_source::{Cooked, CookedRange};

use super::{Expr, ExprKind, File, Statement, StatementKind, Unit};
use crate::parse_statements;

/// Reads as a slice. If the statements were shed, that parses them again and keeps them.
#[derive(Clone)]
pub struct Body(Stored);

#[derive(Clone)]
enum Stored {
    Parsed(Vec<Statement>),
    Shed { cooked: Arc<Cooked>, lines: CookedRange, again: OnceLock<Vec<Statement>> },
}

impl Body {
    /// Looks at the statements without keeping them, for passes over a whole large program.
    pub fn with<R>(&self, look: impl FnOnce(&[Statement]) -> R) -> R {
        match &self.0 {
            Stored::Shed { cooked, lines, again } if again.get().is_none() => look(&parse_statements(cooked, *lines)),
            _ => look(self),
        }
    }

    /// The statements, if it takes no parsing to get them.
    pub fn held(&self) -> Option<&[Statement]> {
        match &self.0 {
            Stored::Parsed(statements) => Some(statements),
            Stored::Shed { again, .. } => again.get().map(Vec::as_slice),
        }
    }

    pub(crate) fn being_parsed(&mut self) -> Option<&mut Vec<Statement>> {
        match &mut self.0 {
            Stored::Parsed(statements) => Some(statements),
            Stored::Shed { .. } => None,
        }
    }

    fn may_define_functions(&self) -> bool {
        let first = self.iter().find(|statement| statement.kind != StatementKind::Inert).map(|first| &first.kind);
        matches!(first, Some(StatementKind::Assign(Expr { kind: ExprKind::Apply(..), .. }, _)))
    }

    fn shed(&mut self, cooked: &Arc<Cooked>) {
        let Some((first, last)) = self.first().zip(self.last()) else { return };
        // A statement's range leaves its label out.
        let start = cooked.text[..first.range.start as usize].rfind('\n').map_or(0, |at| at + 1);
        let lines = CookedRange::new(start as u32, last.range.end);
        self.0 = Stored::Shed { cooked: cooked.clone(), lines, again: OnceLock::new() };
    }
}

impl File {
    /// Drops the statements of the procedures that few passes look at: those with no directive, and no statement
    /// function that an inner procedure may use.
    pub fn shed_statements(&mut self, cooked: &Arc<Cooked>) {
        fn shed_all(units: &mut [Unit], cooked: &Arc<Cooked>) {
            for unit in units {
                if !unit.has_directives && (unit.contained.is_empty() || !unit.body.may_define_functions()) {
                    unit.body.shed(cooked);
                }
                shed_all(&mut unit.contained, cooked);
            }
        }
        // Recovery from an error depends on what stands around it.
        if self.problems.is_empty() {
            shed_all(&mut self.units, cooked);
        }
    }
}

impl Deref for Body {
    type Target = [Statement];

    fn deref(&self) -> &[Statement] {
        match &self.0 {
            Stored::Parsed(statements) => statements,
            Stored::Shed { cooked, lines, again } => again.get_or_init(|| parse_statements(cooked, *lines)),
        }
    }
}

impl<'a> IntoIterator for &'a Body {
    type Item = &'a Statement;
    type IntoIter = std::slice::Iter<'a, Statement>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Default for Body {
    fn default() -> Self {
        Self(Stored::Parsed(Vec::new()))
    }
}

impl PartialEq for Body {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (**self).fmt(formatter)
    }
}
