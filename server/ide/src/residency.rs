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
