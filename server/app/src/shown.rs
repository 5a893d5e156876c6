//! Paths and counts as every report writes them, on the command line and in the editor.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub fn current_folder() -> Option<&'static Path> {
    static CURRENT: LazyLock<Option<PathBuf>> = LazyLock::new(|| Path::new(".").canonicalize().ok());
    CURRENT.as_deref()
}

/// Relative to the current folder when under it.
pub fn relative_path(path: &Path) -> &Path {
    let relative = current_folder().and_then(|current| path.strip_prefix(current).ok());
    relative.filter(|relative| relative.file_name().is_some()).unwrap_or(path)
}

pub fn shown_path(path: &Path) -> String {
    relative_path(path).to_string_lossy().into_owned()
}

/// `1 file`, `2 files`.
pub fn counted(count: usize, noun: &str) -> String {
    let ending = match count {
        1 => "",
        _ if noun.ends_with('x') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", fortwarp_device::units::grouped(count as u64))
}
