//! Settings taken from the files that a project already has, for its build or for fortls.

mod compile_commands;
mod flags;
mod fortls;
mod fpm;
mod scripts;

pub use fortls::{FORTLS_FILES, FortlsSettings};
pub use scripts::SharedMemoryFlag;
