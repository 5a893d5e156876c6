//! Makefiles and CMake files. What they mean takes running them, so they only ever give a hint.

use std::path::{Path, PathBuf};

use crate::files::Files;
use crate::paths::has_suffix;
use crate::{Config, MemoryMode};

/// The shallowest are read, since large projects have one in every folder.
const MAX_SCRIPTS: usize = 200;

/// A compiler flag in some build script that makes host and device share memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SharedMemoryFlag {
    pub script: PathBuf,
    pub flag: String,
    pub mode: MemoryMode,
}

impl SharedMemoryFlag {
    pub(crate) fn find<'p>(paths: impl Iterator<Item = &'p PathBuf>, files: &Files) -> Option<Self> {
        let mut scripts: Vec<&PathBuf> = paths.filter(|path| is_script(path)).collect();
        scripts.sort_by_cached_key(|path| path.components().count());
        scripts.into_iter().take(MAX_SCRIPTS).find_map(|script| Self::among(script, &files.text(script)?.borrowed()))
    }

    fn among(script: &Path, text: &str) -> Option<Self> {
        let code = text.lines().filter_map(|line| line.split('#').next());
        let words = code.flat_map(|line| line.split([' ', '\t', '"', '\'', '(', ')', '<', '>', ';']));
        words.filter_map(|word| Some(&word[word.find('-')?..])).find_map(|flag| {
            let memory = Config::from_compiler_flags(&[flag.into()], script).memory;
            let mode = memory.filter(|mode| *mode != MemoryMode::Separate)?;
            Some(Self { script: script.into(), flag: flag.into(), mode })
        })
    }
}

fn is_script(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains("makefile")
        || name.starts_with("make.")
        || name == "cmakelists.txt"
        || has_suffix(path, &["mk", "cmake"])
}
