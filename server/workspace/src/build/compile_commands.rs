//! `compile_commands.json`, as CMake, Meson, fpm and Bear write it.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::{Config, ConfigError, Disk, normalize};

/// Response files may name each other, so one command reads no more than this many.
const MAX_RESPONSE_FILES: usize = 16;

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

impl Config {
    /// One profile for all the Fortran entries of a database that lies in `folder`.
    ///
    /// A build with several variants of a program has flags that contradict each other. The flags that most files
    /// share win, and those of a GPU build win over any for the host.
    pub fn from_compile_commands(text: &str, folder: &Path, disk: &dyn Disk) -> Result<Self, ConfigError> {
        let entries: Vec<Entry> = serde_json::from_str(text).map_err(ConfigError::new)?;
        let mut profiles: Vec<(Config, usize)> = Vec::new();
        let mut responses = FxHashMap::<PathBuf, Vec<String>>::default();
        for entry in entries.into_iter().filter(|entry| Config::default().has_source_suffix(&entry.file)) {
            let arguments = entry.arguments.or_else(|| shlex::split(&entry.command?)).unwrap_or_default();
            let directory = folder.join(entry.directory);
            let arguments = with_response_files(arguments, |name| {
                let read =
                    |path: &PathBuf| disk.read(path).ok().and_then(|text| shlex::split(&text)).unwrap_or_default();
                responses.entry(normalize(&directory.join(name))).or_insert_with_key(read).clone()
            });
            let config = Config::from_compiler_flags(&arguments, &directory);
            match profiles.iter_mut().find(|(known, _)| *known == config) {
                Some((_, files)) => *files += 1,
                None => profiles.push((config, 1)),
            }
        }
        profiles.reverse();
        profiles.sort_by_key(|(config, files)| (config.models.is_some(), *files));
        let models = profiles.iter().filter_map(|(config, _)| config.models.clone()).reduce(|mut all, more| {
            all.extend(more);
            all.sort();
            all.dedup();
            all
        });
        let mut merged = profiles.into_iter().map(|(config, _)| config).fold(Config::default(), Config::overridden_by);
        let mut seen = std::collections::BTreeSet::new();
        merged.include_dirs.retain(|folder| seen.insert(folder.clone()));
        Ok(Config { models, ..merged })
    }
}

/// Puts the flags of each `@file` in its place.
fn with_response_files(mut waiting: Vec<String>, mut read: impl FnMut(&str) -> Vec<String>) -> Vec<String> {
    let (mut arguments, mut files) = (Vec::new(), 0);
    waiting.reverse();
    while let Some(argument) = waiting.pop() {
        match argument.strip_prefix('@') {
            Some(name) if files < MAX_RESPONSE_FILES => {
                files += 1;
                waiting.extend(read(name).into_iter().rev());
            }
            _ => arguments.push(argument),
        }
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{MemoryDisk, Model};

    #[test]
    fn response_files_are_read_in_place_though_one_is_missing_or_names_itself() {
        let disk = MemoryDisk::default();
        disk.write(Path::new("/w/b/flags.rsp"), "-acc -DN=1 -DM=1\n'-I../my inc' @loop.rsp");
        disk.write(Path::new("/w/b/loop.rsp"), "@loop.rsp");
        let text = r#"[{"directory": "/w/b", "file": "a.F90", "command": "nvfortran @gone @flags.rsp -DN=2"}]"#;
        let config = Config::from_compile_commands(text, Path::new("/w"), &disk).unwrap();
        assert_eq!(config.defines, [("M".into(), "1".into()), ("N".into(), "2".into())].into());
        assert_eq!((config.include_dirs, config.models), (vec!["/w/my inc".into()], Some(vec![Model::OpenAcc])));
    }

    #[test]
    fn the_fortran_entries_make_one_profile() {
        let text = r#"[
            {"directory": "/w/b", "file": "a.F90", "command": "nvfortran -acc -DN=2 '-I../my inc' -c a.F90"},
            {"directory": "/w/b", "file": "b.F90", "arguments": ["nvfortran", "-DN=1", "-DM", "-I../my inc"]},
            {"directory": "/w/b", "file": "c.c", "command": "cc -DONLY_C"}]"#;
        let config = Config::from_compile_commands(text, Path::new("/w/b"), &MemoryDisk::default()).unwrap();
        assert_eq!(config.defines, [("M".into(), "1".into()), ("N".into(), "2".into())].into());
        assert_eq!((config.include_dirs, config.models), (vec!["/w/my inc".into()], Some(vec![Model::OpenAcc])));
    }
}
