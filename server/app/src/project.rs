//! A workspace on the real disk: finding its root, reading its settings and files, and writing fixes back.

mod disk;
mod encoding;
mod fypp;
mod root;
mod save;
mod settings;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use fortwarp_workspace::{Config, Workspace};

use self::disk::RealDisk;
pub use self::root::{Extent, absolute, marked_root};
pub use self::save::{Rewrite, save_all};
pub use self::settings::{Settings, SettingsProblem};
pub use self::walk::Gap;

/// Looks at the disk on behalf of one workspace. It can do so on any thread.
pub struct Scanner {
    extent: Extent,
    flags: Config,
    sources: Arc<RealDisk>,
    settings_files: RealDisk,
    listing: Option<Vec<PathBuf>>,
}

/// What is new on disk since the last scan.
#[derive(Default)]
pub struct Scan {
    pub settings: Option<Settings>,
    listing: Option<Vec<PathBuf>>,
    changed: Vec<PathBuf>,
    /// What could not be listed.
    pub gaps: Vec<Gap>,
}

impl Scanner {
    /// A scanner, and the workspace that its scans are to be applied to.
    pub fn new(extent: Extent, flags: Config) -> (Self, Workspace) {
        let sources = Arc::new(RealDisk::default());
        let workspace = Workspace::new(extent.root.clone(), flags.clone(), sources.clone());
        (Self { extent, flags, sources, settings_files: RealDisk::default(), listing: None }, workspace)
    }

    /// The next scan reads the settings again.
    pub fn set_flags(&mut self, flags: Config) {
        self.flags = flags;
        self.listing = None;
    }

    pub fn scan(&mut self) -> Scan {
        let mut scan = Scan { changed: self.sources.changed(), ..Scan::default() };
        let is_first = self.listing.is_none();
        let (listing, gaps) = walk::list_files(&self.extent.folder);
        let is_relisted = self.listing.as_ref() != Some(&listing);
        if !self.settings_files.changed().is_empty() || is_relisted {
            scan.settings = Some(Settings::load(&self.extent.root, &self.flags, &self.settings_files));
        }
        if is_relisted {
            scan.listing = Some(listing.clone());
            self.listing = Some(listing);
        }
        if is_first {
            scan.gaps = gaps;
        }
        scan
    }
}

impl Scan {
    pub fn is_empty(&self) -> bool {
        self.settings.is_none() && self.listing.is_none() && self.changed.is_empty()
    }

    pub fn apply(self, workspace: &mut Workspace) {
        if let Some(settings) = self.settings {
            workspace.set_config(settings.config);
        }
        if let Some(listing) = self.listing {
            workspace.set_listing(listing);
        }
        for path in &self.changed {
            workspace.changed_on_disk(path);
        }
    }
}

/// The text of any file that a user may have saved, such as a compiler's log.
pub fn read_text(path: &Path) -> std::io::Result<String> {
    Ok(encoding::decode(disk::read_bytes(path)?).0)
}
