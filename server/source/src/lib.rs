//! Turns files as users save them into clean free-form text, and maps positions back.
//!
//! This crate builds no syntax tree and does no I/O.

mod blanks;
mod cooked;
mod cpp;
mod form;
mod generated;
pub mod limits;
mod map;
mod mapped;
mod options;
mod position;
mod prescan;
mod records;
pub mod scan;
mod sentinel;
mod stretch;

pub use cooked::{Cooked, MissedInclude, Problem, ProblemKind, SuspectKind, SuspectSentinel};
pub use form::Form;
pub use generated::Generated;
pub use map::SourceMap;
pub use options::{Includes, Models, NoIncludes, Options, declares_device_data, models_mentioned};
pub use position::{CookedRange, FileId, FileRange, Span};
pub use prescan::cook;
pub use text_size::{TextRange, TextSize};
