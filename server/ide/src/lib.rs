//! Answers about a [`Snapshot`](fortwarp_workspace::Snapshot): findings, fixes, hover and navigation.
//!
//! Everything here is plain data. This crate knows no protocol, prints nothing and does no I/O.

mod assumptions;
mod bodies;
mod check;
mod cursor;
mod directives;
pub mod edit;
mod finding;
mod fix;
mod hover;
pub mod kernels;
mod left_out;
pub mod loops;
pub mod navigation;
pub mod profile;
mod recheck;
pub mod remarks;
pub mod residency;
mod rule;
mod rules;
pub mod svg;
mod table;
pub mod tune;
pub mod walk;
mod words;

#[cfg(test)]
mod fixture;

pub use assumptions::assumptions;
pub use check::{Checked, check_files};
pub use cursor::Cursor;
pub use finding::{Finding, Related, Severity};
pub use fix::{Fix, TextEdit, apply_edits, compatible_fixes};
pub use hover::{Block, Hover, hover, hover_at_once};
pub use recheck::recheck;
pub use rule::Rule;
pub use rules::{RULES, find_rule, rule_codes};
pub use table::Rows;
