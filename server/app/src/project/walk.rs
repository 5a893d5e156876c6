//! Listing the files of a workspace.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use fortwarp_workspace::Config;
use rustc_hash::FxHashSet;

/// Far more than any project has, but fewer than a home folder may.
const MAX_ENTRIES: usize = 300_000;

const SKIPPED_FOLDERS: &[&str] = &["CMakeFiles", "node_modules", "__pycache__"];

/// Folders that hold one of these are caches or installed software.
const FOREIGN_MARKERS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];

/// Something that a listing lacks.
pub struct Gap {
    pub warning: String,
    /// The folders whose files are not known. A link that leads nowhere hides none.
    pub folders: Vec<PathBuf>,
}

/// The files under `root` in order, and what could not be listed.
///
/// Hidden files and folders are skipped. A linked folder is listed once, under its real path.
pub fn list_files(root: &Path) -> (Vec<PathBuf>, Vec<Gap>) {
    let (mut files, mut links, mut gaps) = (Vec::new(), Vec::new(), Vec::new());
    let is_source = |path: &Path| Config::default().has_source_suffix(path);
    let mut seen = FxHashSet::default();
    let mut folders = VecDeque::from([root.to_path_buf()]);
    while let Some(folder) = folders.pop_front() {
        if files.len() + seen.len() > MAX_ENTRIES {
            let root = root.display();
            let warning =
                format!("{root} has over {MAX_ENTRIES} files, and the deepest are left out; choose a smaller root");
            gaps.push(Gap { warning, folders: folders.into_iter().chain([folder]).collect() });
            break;
        }
        if !seen.insert(folder.clone()) {
            continue;
        }
        let entries: Vec<fs::DirEntry> = match fs::read_dir(&folder) {
            Ok(entries) => entries.flatten().collect(),
            Err(error) => {
                gaps.push(Gap { warning: format!("cannot list {}: {error}", folder.display()), folders: vec![folder] });
                continue;
            }
        };
        let is_named = |entry: &fs::DirEntry, names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
        if folder != root && entries.iter().any(|entry| is_named(entry, FOREIGN_MARKERS)) {
            continue;
        }
        for entry in entries {
            let Ok(kind) = entry.file_type() else { continue };
            if entry.file_name().as_encoded_bytes().starts_with(b".") || is_named(&entry, SKIPPED_FOLDERS) {
                continue;
            }
            if kind.is_dir() {
                folders.push_back(entry.path());
            } else if kind.is_file() {
                files.push(entry.path());
            } else if let Ok(target) = entry.path().canonicalize() {
                if target.is_file() {
                    links.push((entry.path(), target));
                } else if target.is_dir() && !root.starts_with(&target) {
                    folders.push_back(target);
                }
            } else if is_source(&entry.path()) {
                let warning = format!("{} is a link that leads to no file", entry.path().display());
                gaps.push(Gap { warning, folders: Vec::new() });
            }
        }
    }
    // A source is analysed once, under its real path. Any other link keeps its name, by which it is included.
    files.extend(
        links.into_iter().map(|(link, target)| if is_source(&link) && is_source(&target) { target } else { link }),
    );
    files.sort();
    files.dedup();
    (files, gaps)
}
