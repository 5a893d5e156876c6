//! The `fortwarp` program: the command line, the language server, and all that touches files or processes.

mod allocator;
mod child;
mod cli;
mod doctor;
mod gpu;
mod history;
mod lsp;
mod measure;
mod project;
mod shown;
mod tune;

use std::process::ExitCode;
use std::thread;

use fortwarp_workspace::STACK_BYTES;

/// More gain little, and login nodes are shared.
const MAX_THREADS: usize = 16;

fn main() -> ExitCode {
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
    // If this fails, rayon tries again with its own defaults on first use.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build_global();
    match thread::Builder::new().name("fortwarp".into()).stack_size(STACK_BYTES).spawn(cli::run) {
        Ok(main) => main.join().unwrap_or(cli::Status::CouldNotRun.into()),
        Err(_) => cli::run(),
    }
}
