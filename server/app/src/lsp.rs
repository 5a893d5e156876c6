//! The language server. Protocol types and tower-lsp stay inside this module.
//!
//! Handlers pass every change to the `loader` thread, which owns the workspaces and publishes a `World` of snapshots.
//! A request waits for the world that holds the changes sent before it, and is answered on a blocking thread.

mod actions;
mod capabilities;
mod commands;
mod convert;
mod diagnostics;
mod documents;
mod folder;
mod handlers;
mod hover;
mod input;
mod jobs;
mod kernels;
mod lenses;
mod loader;
mod markup;
mod navigation;
mod output;
mod preferences;
mod profile;
mod progress;
mod residency;
mod session;
mod structure;
mod transport;
mod world;

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use fortwarp_workspace::{Config, STACK_BYTES};

use crate::gpu::WorkerOptions;

/// What the command line says, which overrides the editor's settings and the project's.
pub struct Options {
    pub flags: Config,
    pub root: Option<PathBuf>,
    pub gpu_only: bool,
    pub worker: WorkerOptions,
}

/// Serves one client on stdin and stdout. Tells whether it left in good order, with a `shutdown`.
pub fn serve(options: Options) -> Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().thread_stack_size(STACK_BYTES).build()?;
    let was_shut_down = runtime.block_on(transport::serve(options));
    // A thread is still waiting on stdin, and others may be analysing.
    runtime.shutdown_background();
    Ok(was_shut_down?)
}

/// A request that panicked must not stop later ones.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
