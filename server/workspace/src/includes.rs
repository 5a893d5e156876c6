//! Finding the file that an `include` line names.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::config::glob_set;
use crate::files::Files;
use crate::paths::{distance, normalize};
use crate::{Config, TextFile};

#[derive(Default)]
pub(crate) struct IncludeSearch {
    folders: Vec<PathBuf>,
    by_file_name: FxHashMap<OsString, Vec<PathBuf>>,
}

impl IncludeSearch {
    pub(crate) fn new(root: &Path, config: &Config, listing: &BTreeSet<PathBuf>) -> Self {
        let mut by_file_name = FxHashMap::<_, Vec<_>>::default();
        for path in listing {
            by_file_name.entry(path.file_name().unwrap_or_default().to_owned()).or_default().push(path.clone());
        }
        let folders = config.include_dirs.iter().flat_map(|folder| expand(root, folder, listing)).collect();
        Self { folders, by_file_name }
    }

    pub(crate) fn find(&self, files: &Files, name: &str, includer: &Path) -> Option<Arc<TextFile>> {
        self.search(name, includer, |path| files.text(path))
    }

    /// Looks beside the includer, then in the include folders, then anywhere in the workspace, nearest first.
    pub(crate) fn search<T>(&self, name: &str, includer: &Path, look: impl Fn(&Path) -> Option<T>) -> Option<T> {
        let beside = includer.parent()?;
        let mut folders = std::iter::once(beside).chain(self.folders.iter().map(PathBuf::as_path));
        folders.find_map(|folder| look(&normalize(&folder.join(name)))).or_else(|| {
            let tail: PathBuf =
                Path::new(name).components().filter(|part| matches!(part, Component::Normal(_))).collect();
            let candidates = self.by_file_name.get(tail.file_name()?)?.iter().filter(|path| path.ends_with(&tail));
            look(candidates.min_by_key(|path| distance(beside, path))?)
        })
    }
}

/// The folders that one setting names, which are several if it is a glob.
fn expand(root: &Path, folder: &Path, listing: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let pattern = folder.to_string_lossy();
    if !pattern.contains('*') {
        return [normalize(&root.join(folder))].into();
    }
    let globs = glob_set(root, &[pattern.into_owned()]);
    let matches = |folder: &&Path| folder.strip_prefix(root).is_ok_and(|relative| globs.is_match(relative));
    listing.iter().filter_map(|path| path.parent()).filter(matches).map(PathBuf::from).collect()
}
