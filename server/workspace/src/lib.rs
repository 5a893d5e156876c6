//! The files of one project, kept cooked and parsed as they change.
//!
//! One writer owns a [`Workspace`] and publishes immutable [`Snapshot`]s, which any thread may read. This crate does
//! no I/O of its own: it reads through the [`Disk`] that it is given.

mod arrays;
mod build;
mod census;
mod config;
mod disk;
mod files;
mod fypp;
mod guard;
mod haste;
mod includes;
mod logs;
mod paths;
mod sizes;
mod snapshot;
mod source;
mod spelling;
mod survey;
mod text;
mod variant;
mod workspace;

#[cfg(test)]
mod tests;

pub use arrays::{ArrayIndex, Mention};
pub use build::{FORTLS_FILES, FortlsSettings, SharedMemoryFlag};
pub use census::Census;
pub use config::{CONFIG_FILE, Config, ConfigError, Level, MemoryMode, Model};
pub use disk::{Disk, MemoryDisk};
pub use fypp::{Fypp, FyppRequest};
pub use guard::{STACK_BYTES, catch_panic, in_parallel};
pub use haste::{before_slow_work, without_waiting};
pub use logs::Log;
pub use paths::normalize;
pub use sizes::{size_name, size_settings};
pub use snapshot::{FileProblem, Location, Snapshot};
pub use source::Source;
pub use spelling::nearest_spelling;
pub use text::{Encoding, Position, TextFile};
pub use workspace::{Progress, Workspace};
