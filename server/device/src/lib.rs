//! GPU tables, occupancy, and the formats of measuring jobs.
//!
//! This crate knows nothing of Fortran and never touches a driver.

mod error;
mod fill;
mod gpu;
pub mod job;
mod occupancy;
pub mod protocol;
pub mod result;
mod transfer;
pub mod units;
mod validate;
mod verdict;

pub use error::{BadSubscript, WorkerError};
pub use gpu::{Architecture, Card, DeviceProperties, Gpu, Limits, UnknownGpu};
pub use occupancy::{BlockUsage, Limiter, Occupancy, RegisterStep};
pub use transfer::Transfers;
pub use verdict::{Bound, LAUNCH_US, Verdict, Workload};
