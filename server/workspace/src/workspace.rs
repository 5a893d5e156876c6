//! The writer: takes changes, redoes the files that they touch, and publishes snapshots.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortwarp_source::Models;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use crate::files::Files;
use crate::includes::IncludeSearch;
use crate::paths::has_suffix;
use crate::snapshot::Inputs;
use crate::source::{Loaded, Loader};
use crate::survey::{Survey, used_modules};
use crate::{Config, Disk, FileProblem, Log, SharedMemoryFlag, Snapshot, in_parallel};

/// Files with these suffixes hold Fortran, but only ever as part of another file.
const FRAGMENT_SUFFIXES: &[&str] = &["inc", "fh", "fi", "i90", "h90"];

/// A workspace with more text than this keeps the statements of few files parsed.
const LARGE_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
    /// The files that the user asked about are parsed, and those that define what they use.
    pub has_nearest: bool,
}

/// All paths are absolute and normalised.
pub struct Workspace {
    root: PathBuf,
    config: Arc<Config>,
    files: Files,
    /// Every file under the root, of any kind.
    listing: BTreeSet<PathBuf>,
    /// Files that the user asked about, which are analysed whatever the configuration says.
    pinned: BTreeSet<PathBuf>,
    /// `None` after a file came or went.
    layout: Option<Layout>,
    surveys: FxHashMap<PathBuf, Survey>,
    models: Models,
    loaded: FxHashMap<PathBuf, Loaded>,
    logs: Vec<Arc<Log>>,
    published: Option<Arc<Snapshot>>,
    /// Nothing has happened since the last snapshot was published.
    is_published: bool,
    /// A file was closed since then, so what was worked out for it can go.
    has_closed: bool,
}

/// What follows from the names of the files, and changes only when one comes or goes.
struct Layout {
    sources: Vec<PathBuf>,
    fragments: Vec<PathBuf>,
    search: IncludeSearch,
    /// Looked for only where the configuration names no memory mode.
    shared_memory_flag: Option<SharedMemoryFlag>,
}

impl Workspace {
    pub fn new(root: PathBuf, config: Config, disk: Arc<dyn Disk>) -> Self {
        Self {
            root,
            config: Arc::new(config),
            files: Files::new(disk),
            listing: BTreeSet::new(),
            pinned: BTreeSet::new(),
            layout: None,
            surveys: FxHashMap::default(),
            models: Models::default(),
            loaded: FxHashMap::default(),
            logs: Vec::new(),
            published: None,
            is_published: false,
            has_closed: false,
        }
    }

    pub fn set_config(&mut self, config: Config) {
        if config == *self.config {
            return;
        }
        let reading = |config: &Config| (config.defines.clone(), config.fixed_line_length, config.fypp.clone());
        if reading(&config) != reading(&self.config) {
            self.loaded.clear();
        }
        self.config = Arc::new(config);
        self.forget_layout();
    }

    /// Says which files lie under the root. None is read until it is needed.
    pub fn set_listing(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let listing: BTreeSet<PathBuf> = paths.into_iter().collect();
        let came_or_went: Vec<PathBuf> = listing.symmetric_difference(&self.listing).cloned().collect();
        if came_or_went.is_empty() {
            return;
        }
        self.listing = listing;
        self.forget_layout();
        for path in came_or_went {
            self.changed_on_disk(&path);
        }
    }

    /// Has a file analysed even if it is excluded, lies outside the root or has an unusual suffix.
    pub fn pin(&mut self, path: &Path) {
        let is_source = |layout: &Layout| layout.sources.binary_search_by(|source| source.as_path().cmp(path)).is_ok();
        if self.pinned.insert(path.into()) && !self.layout.as_ref().is_some_and(is_source) {
            self.forget_layout();
        }
    }

    /// Gives the text that an editor holds, which counts until `close`.
    pub fn open(&mut self, path: &Path, text: Arc<str>) {
        self.pin(path);
        self.change(path, |files| files.open(path, text));
    }

    pub fn close(&mut self, path: &Path) {
        self.pinned.remove(path);
        (self.has_closed, self.is_published) = (true, false);
        if !(self.listing.contains(path) && self.config.source_filter(&self.root)(path)) {
            self.forget_layout();
        }
        self.change(path, |files| files.close(path));
    }

    /// Says that a file was written, created or removed.
    pub fn changed_on_disk(&mut self, path: &Path) {
        if self.files.is_known(path) {
            self.change(path, |files| files.reread(path));
        }
    }

    fn change(&mut self, path: &Path, apply: impl FnOnce(&mut Files)) {
        let before = self.files.text(path);
        apply(&mut self.files);
        match (before, self.files.text(path)) {
            (Some(before), Some(after)) if Arc::ptr_eq(&before, &after) => return,
            (Some(before), Some(_)) => self.loaded.retain(|_, loaded| !loaded.was_made_from(&before)),
            _ => self.forget_layout(),
        }
        self.surveys.remove(path);
        self.is_published = false;
    }

    fn forget_layout(&mut self) {
        self.layout = None;
        self.is_published = false;
    }

    /// The workspace as it is now, with every source parsed. It is the same snapshot, with all that it has worked out,
    /// for as long as no change affects it.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        if let Some(snapshot) = self.published.as_ref().filter(|_| self.is_published) {
            return snapshot.clone();
        }
        self.advance(usize::MAX);
        let new = self.preview();
        let snapshot = match self.published.take() {
            Some(old) if !old.is_outdated() && old.has_same_inputs(&new) => {
                if self.has_closed {
                    Arc::new(old.scratch())
                } else {
                    old
                }
            }
            old => {
                old.inspect(|old| old.mark_outdated());
                new
            }
        };
        (self.has_closed, self.is_published) = (false, true);
        self.published.insert(snapshot).clone()
    }

    /// Parses up to `limit` of the sources that are waiting, those nearest to what the user asked about first.
    pub fn advance(&mut self, limit: usize) -> Progress {
        let layout = self.layout.take().unwrap_or_else(|| self.lay_out());
        let (mentioned, bytes) = self.survey(&layout, limit < layout.sources.len());
        let models = self.config.chosen_models().unwrap_or(mentioned);
        if std::mem::replace(&mut self.models, models) != models {
            self.loaded.clear();
        }
        self.logs =
            self.config.profiles.iter().map(|path| Log::load(&self.root, path, &self.files, &self.logs)).collect();

        let total = layout.sources.len();
        let mut waiting: Vec<&PathBuf> = Vec::new();
        if self.loaded.len() < total {
            self.published.iter().for_each(|snapshot| snapshot.mark_outdated());
            waiting.extend(layout.sources.iter().filter(|path| !self.loaded.contains_key(*path)));
        }
        let nearest = if waiting.len() > limit { self.nearest(&waiting) } else { Vec::new() };
        let mut batch = if nearest.is_empty() { waiting } else { nearest.clone() };
        batch.truncate(limit);

        let saves_memory = bytes > LARGE_BYTES;
        let loader = Loader { files: &self.files, search: &layout.search, config: &self.config, models, saves_memory };
        let loaded = in_parallel(&batch, |&path| (path.clone(), loader.load(path)));
        self.loaded.extend(loaded);
        let has_nearest = nearest.is_empty();
        self.layout = Some(layout);
        Progress { done: self.loaded.len(), total, has_nearest }
    }

    /// Of the waiting sources, those that the user asked about, or that seem to define a name that those need.
    fn nearest<'a>(&self, waiting: &[&'a PathBuf]) -> Vec<&'a PathBuf> {
        let source = |path| self.loaded.get(path)?.outcome.as_ref().ok();
        let mut needed = FxHashSet::<SmolStr>::default();
        for asked_about in self.pinned.iter().filter_map(source) {
            needed.extend(asked_about.sema.undeclared_names().cloned());
        }
        let defines = |path: &PathBuf, names: &FxHashSet<SmolStr>| {
            self.surveys.get(path).is_some_and(|survey| survey.defined.iter().any(|name| names.contains(name)))
        };
        let (mut modules, mut users): (FxHashSet<SmolStr>, Vec<&PathBuf>) =
            (Default::default(), self.pinned.iter().collect());
        while !users.is_empty() {
            let used = users.iter().filter_map(|path| source(path)).flat_map(|source| used_modules(source));
            let new: FxHashSet<SmolStr> = used.filter(|name| modules.insert(SmolStr::clone(name))).cloned().collect();
            users = self.loaded.keys().filter(|path| defines(path, &new)).collect();
        }
        needed.extend(modules);
        waiting.iter().copied().filter(|path| self.pinned.contains(*path) || defines(path, &needed)).collect()
    }

    /// A snapshot of the sources parsed so far, for quick answers while a large workspace loads.
    pub fn preview(&self) -> Arc<Snapshot> {
        let (mut sources, mut problems) = (Vec::new(), Vec::new());
        for path in self.layout.iter().flat_map(|layout| &layout.sources) {
            match self.loaded.get(path).map(|loaded| &loaded.outcome) {
                Some(Ok(source)) => sources.push(source.clone()),
                Some(Err(reason)) => problems.push(FileProblem { path: path.clone(), reason: reason.clone() }),
                None => {}
            }
        }
        let (root, config, ids, logs) =
            (self.root.clone(), self.config.clone(), self.files.ids.clone(), self.logs.clone());
        let shared_memory_flag = self.layout.as_ref().and_then(|layout| layout.shared_memory_flag.clone());
        let inputs = Inputs { root, config, models: self.models, ids, sources, problems, logs, shared_memory_flag };
        Arc::new(Snapshot::new(inputs, self.published.as_deref()))
    }

    /// Sorts the files by role, and drops the work that the old layout no longer supports.
    fn lay_out(&mut self) -> Layout {
        let config = self.config.clone();
        let is_source = config.source_filter(&self.root);
        let is_fragment = |path: &Path| has_suffix(path, FRAGMENT_SUFFIXES) && !config.has_source_suffix(path);
        let is_header = |path: &Path| is_fragment(path) || has_suffix(path, &["h"]) && !config.has_source_suffix(path);
        let all: BTreeSet<PathBuf> = self.listing.union(&self.pinned).cloned().collect();
        let sources: Vec<PathBuf> = all
            .iter()
            .filter(|path| is_source(path) || self.pinned.contains(*path) && !is_header(path))
            .cloned()
            .collect();
        let fragments: Vec<PathBuf> = all.iter().filter(|path| is_fragment(path)).cloned().collect();
        let search = IncludeSearch::new(&self.root, &config, &all);
        for path in &sources {
            self.files.ids.intern(path);
        }
        self.loaded.retain(|path, loaded| {
            sources.binary_search(path).is_ok() && loaded.is_current(path, &self.files, &search)
        });
        self.surveys.retain(|path, _| sources.binary_search(path).is_ok() || fragments.binary_search(path).is_ok());
        let shared_memory_flag =
            config.memory.is_none().then(|| SharedMemoryFlag::find(self.listing.iter(), &self.files)).flatten();
        Layout { sources, fragments, search, shared_memory_flag }
    }

    /// The models that the workspace mentions, and its size in bytes.
    fn survey(&mut self, layout: &Layout, with_names: bool) -> (Models, usize) {
        if self.surveys.len() < layout.sources.len() + layout.fragments.len() {
            let paths = layout.sources.iter().chain(&layout.fragments);
            let unseen: Vec<&PathBuf> = paths.filter(|path| !self.surveys.contains_key(*path)).collect();
            let survey =
                |path: &Path| self.files.text(path).map(|file| Survey::of(&file, with_names)).unwrap_or_default();
            let found = in_parallel(&unseen, |&path| (path.clone(), survey(path)));
            self.surveys.extend(found);
        }
        let add = |(models, bytes): (Models, usize), own: &Survey| (models.union(own.models), bytes + own.bytes);
        self.surveys.values().fold(Default::default(), add)
    }
}
