//! Where each array lives at each point of a whole program.
//!
//! Every procedure is lowered to a few operations that all programming models share. Each piece of storage that
//! reaches the device is then followed by itself, from where it comes into being, as a small set of states.
//! This crate words no message, knows no sizes in bytes, and does no I/O.

mod analysis;
mod budget;
mod facts;
mod graph;
mod library;
mod lower;
mod objects;
mod ops;
mod path;
mod procedure;
mod queue;
mod region;
mod results;
mod state;
mod symbolic;
mod walk;

pub use analysis::{Launches, Question, Residency};
pub use results::*;

/// A variable's text in lower case and without its subscripts: `this%state`.
pub fn written_name(program: &fortwarp_sema::Program, variable: fortwarp_source::Span) -> smol_str::SmolStr {
    let mut depth = 0;
    let is_outside = |letter: &char| {
        depth += i32::from(*letter == '(') - i32::from(*letter == ')');
        depth == 0 && !matches!(letter, ')' | ' ')
    };
    program.text(variable).chars().filter(is_outside).map(|letter| letter.to_ascii_lowercase()).collect()
}
