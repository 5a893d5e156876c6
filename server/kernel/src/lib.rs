//! From a Fortran loop to a CUDA job: typed loop IR, dependences, schedules, sizes, inputs and CUDA text.
//!
//! This crate knows nothing of residency, never touches a driver, and does no I/O.

pub mod cuda;
pub mod dependence;
mod extract;
mod hash;
pub mod ir;
pub mod known;
pub mod oracle;
pub mod plan;
pub mod scalars;
pub mod schedule;
pub mod shape;
pub mod sizes;
mod subject;

pub use extract::extract;
pub use hash::stable_hash;
pub use subject::Subject;
