//! One workspace of the server, kept in step with the disk and the open documents.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::{Duration, Instant};

use fortwarp_workspace::{Config, MemoryDisk, Snapshot, Workspace};

use super::lock;
use crate::project::{Extent, Scan, Scanner, SettingsProblem};

/// Many clients watch no files, and watching does not work on a cluster's shared disks. So the server looks for
/// itself, this often, and less often where looking would take over a hundredth of the time.
const SHORTEST_PAUSE: Duration = Duration::from_millis(700);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

pub struct Folder {
    pub extent: Extent,
    pub workspace: Workspace,
    /// The last one that was published.
    pub snapshot: Option<Arc<Snapshot>>,
    pub problems: Vec<SettingsProblem>,
    /// What could not be listed.
    pub warnings: Vec<String>,
    open: BTreeMap<PathBuf, Arc<str>>,
    /// Absent for an unsaved buffer.
    watch: Option<Arc<Mutex<Watch>>>,
}

struct Watch {
    scanner: Scanner,
    unapplied: Vec<Scan>,
}

impl Watch {
    fn look(&mut self) -> bool {
        self.unapplied.extend(Some(self.scanner.scan()).filter(|scan| !scan.is_empty()));
        !self.unapplied.is_empty()
    }
}

impl Folder {
    /// `wake` is called from another thread when there is something for `apply_scans`.
    pub fn on_disk(extent: Extent, flags: Config, wake: impl Fn() + Send + 'static) -> Self {
        let (scanner, workspace) = Scanner::new(extent.clone(), flags);
        let watch = Arc::new(Mutex::new(Watch { scanner, unapplied: Vec::new() }));
        let weak = Arc::downgrade(&watch);
        let mut folder = Self { watch: Some(watch), ..Self::new(extent, workspace) };
        folder.rescan();
        thread::spawn(move || keep_looking(&weak, wake));
        folder
    }

    pub fn unsaved(extent: Extent, flags: Config) -> Self {
        let workspace = Workspace::new(extent.root.clone(), flags, Arc::new(MemoryDisk::default()));
        Self::new(extent, workspace)
    }

    fn new(extent: Extent, workspace: Workspace) -> Self {
        let (snapshot, problems, warnings, open, watch) = Default::default();
        Self { extent, workspace, snapshot, problems, warnings, open, watch }
    }

    pub fn set_flags(&mut self, flags: Config) {
        match &self.watch {
            Some(watch) => lock(watch).scanner.set_flags(flags),
            None => self.workspace.set_config(flags),
        }
        self.rescan();
    }

    pub fn rescan(&mut self) {
        if self.watch.as_deref().is_some_and(|watch| lock(watch).look()) {
            self.apply_scans();
        }
    }

    pub fn apply_scans(&mut self) {
        let scans = self.watch.as_deref().map(|watch| std::mem::take(&mut lock(watch).unapplied));
        for mut scan in scans.into_iter().flatten() {
            if let Some(settings) = &scan.settings {
                self.problems = settings.problems.clone();
            }
            self.warnings.extend(scan.gaps.drain(..).map(|gap| gap.warning));
            scan.apply(&mut self.workspace);
        }
    }

    /// Makes these the open documents.
    pub fn hold(&mut self, documents: BTreeMap<PathBuf, Arc<str>>) {
        for path in self.open.keys().filter(|path| !documents.contains_key(*path)) {
            self.workspace.close(path);
        }
        for (path, text) in &documents {
            if !self.open.get(path).is_some_and(|held| Arc::ptr_eq(held, text)) {
                self.workspace.open(path, text.clone());
            }
        }
        self.open = documents;
    }
}

/// Ends when the folder is dropped.
fn keep_looking(watch: &Weak<Mutex<Watch>>, wake: impl Fn()) {
    let mut pause = SHORTEST_PAUSE;
    loop {
        thread::sleep(pause);
        let Some(watch) = watch.upgrade() else { return };
        let started = Instant::now();
        if lock(&watch).look() {
            wake();
        }
        pause = (started.elapsed() * 100).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
    }
}
