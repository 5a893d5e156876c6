//! The ids and current texts of a workspace's files, read from disk on first use.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use dashmap::DashMap;
use fortwarp_source::FileId;
use rustc_hash::FxBuildHasher;

use crate::{Disk, TextFile};

#[derive(Clone)]
enum Content {
    Saved(Arc<TextFile>),
    /// Held by an editor, whatever the disk says.
    Open(Arc<TextFile>),
    Missing,
    Unreadable(String),
}

/// An id stays with its path for good, so the snapshots of a workspace share one table.
#[derive(Default)]
pub(crate) struct FileIds {
    ids: DashMap<PathBuf, FileId, FxBuildHasher>,
    count: AtomicU32,
}

impl FileIds {
    pub(crate) fn get(&self, path: &Path) -> Option<FileId> {
        self.ids.get(path).map(|id| *id)
    }

    pub(crate) fn intern(&self, path: &Path) -> FileId {
        let next = || FileId(self.count.fetch_add(1, Ordering::Relaxed));
        self.get(path).unwrap_or_else(|| *self.ids.entry(path.into()).or_insert_with(next))
    }
}

pub(crate) struct Files {
    pub(crate) disk: Arc<dyn Disk>,
    pub(crate) ids: Arc<FileIds>,
    contents: DashMap<PathBuf, Content, FxBuildHasher>,
}

impl Files {
    pub(crate) fn new(disk: Arc<dyn Disk>) -> Self {
        Self { disk, ids: Arc::default(), contents: DashMap::default() }
    }

    pub(crate) fn text(&self, path: &Path) -> Option<Arc<TextFile>> {
        let known = self.contents.get(path).map(|content| content.clone());
        let content = known.unwrap_or_else(|| {
            let content = self.read(path);
            self.contents.entry(path.into()).or_insert(content).clone()
        });
        match content {
            Content::Saved(text) | Content::Open(text) => Some(text),
            Content::Missing | Content::Unreadable(_) => None,
        }
    }

    fn read(&self, path: &Path) -> Content {
        use io::ErrorKind::{IsADirectory, NotADirectory, NotFound};
        match self.disk.read(path) {
            Ok(text) => Content::Saved(Arc::new(TextFile::packed(path.into(), &text))),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | IsADirectory) => Content::Missing,
            Err(error) => Content::Unreadable(error.to_string()),
        }
    }

    pub(crate) fn is_known(&self, path: &Path) -> bool {
        self.contents.contains_key(path)
    }

    pub(crate) fn is_open(&self, path: &Path) -> bool {
        self.contents.get(path).is_some_and(|content| matches!(*content, Content::Open(_)))
    }

    pub(crate) fn why_unreadable(&self, path: &Path) -> Option<String> {
        match &*self.contents.get(path)? {
            Content::Unreadable(reason) => Some(reason.clone()),
            _ => None,
        }
    }

    pub(crate) fn open(&mut self, path: &Path, text: Arc<str>) {
        let file = self.keeping_identity(Arc::new(TextFile::new(path.into(), text)));
        self.contents.insert(path.into(), Content::Open(file));
    }

    pub(crate) fn close(&mut self, path: &Path) {
        let content = match self.read(path) {
            Content::Saved(file) => Content::Saved(self.keeping_identity(file)),
            other => other,
        };
        self.contents.insert(path.into(), content);
    }

    pub(crate) fn reread(&mut self, path: &Path) {
        if self.contents.get(path).is_some_and(|content| !matches!(*content, Content::Open(_))) {
            self.close(path);
        }
    }

    /// Work is reused while its inputs are the same `Arc`s, so an unchanged text keeps its old one.
    fn keeping_identity(&self, file: Arc<TextFile>) -> Arc<TextFile> {
        match self.contents.get(file.path()).as_deref() {
            Some(Content::Saved(old) | Content::Open(old)) if old.borrowed() == file.borrowed() => old.clone(),
            _ => file,
        }
    }
}
