//! Scopes, types, constants and resolved procedure bodies.
//!
//! This crate knows what each name means. It knows nothing of where data lives or how loops run, and does no I/O.

mod cache;
mod calls;
mod collect;
mod evaluate;
mod file;
pub mod fold;
pub mod hir;
pub mod intrinsics;
mod library;
mod lookup;
mod lower;
mod program;
mod scope;
mod storage;
mod types;

pub use cache::Cache;
pub use calls::{CallSite, DeviceRoutine};
pub use evaluate::{Bounds, Environment, Step, Value, trip_count};
pub use file::SourceFile;
pub use library::LIBRARY_FILE;
pub use program::{Memory, Program, Settings};
pub use scope::{Attributes, Binding, CommonBlock, Scope, ScopeId, ScopeKind, Symbol, SymbolId, SymbolKind};
pub use storage::{CommonSlot, Storage};
pub use types::{Declared, Dimension, Extent, Type, UNKNOWN_KIND};
