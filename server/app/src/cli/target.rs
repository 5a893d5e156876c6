//! From the paths on a command line to loaded workspaces.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use fortwarp_source::FileId;
use fortwarp_workspace::{Config, FileProblem, Snapshot, Workspace};

use super::flags::Flags;
use super::output::note;
use crate::project::{Extent, Gap, Scanner, Settings, absolute, marked_root};
use crate::shown::shown_path;

/// A workspace, and the part of it that the user asked about.
pub struct Target {
    pub workspace: Workspace,
    /// Files and folders.
    paths: Vec<PathBuf>,
    /// Folders that are workspaces by themselves, and so cover even the files that their links lead to.
    is_whole: bool,
    gaps: Vec<Gap>,
}

impl Target {
    /// One target for each workspace that `paths` lie in; the current folder, or `--root`, if there are none.
    pub fn open_all(paths: &[PathBuf], flags: &Flags, config: &Config) -> Result<Vec<Self>> {
        if let Some(missing) = config.profiles.iter().find(|path| !path.is_file()) {
            bail!("--profile {} is not a file", shown_path(missing));
        }
        let root = flags.root()?;
        let default = [root.clone().unwrap_or_else(|| ".".into())];
        let mut groups: Vec<(Extent, Vec<PathBuf>)> = Vec::new();
        for given in if paths.is_empty() { &default } else { paths } {
            let path = given.canonicalize().with_context(|| format!("cannot open {}", given.display()))?;
            let extent = match &root {
                Some(root) => Extent::at(root.clone()),
                None if path.is_dir() => Extent::of_folder(&path),
                // A link belongs to the project that it stands in, wherever it leads.
                None => match marked_root(&absolute(&std::path::absolute(given)?.with_file_name(""))?) {
                    Some(root) => Extent::at(root.into()),
                    None => Extent::of_file(&path),
                },
            };
            match groups.iter_mut().find(|(known, _)| *known == extent) {
                Some((_, paths)) => paths.push(path),
                None => groups.push((extent, vec![path])),
            }
        }
        groups.into_iter().map(|(extent, paths)| Self::open(extent, paths, config)).collect()
    }

    fn open(extent: Extent, paths: Vec<PathBuf>, config: &Config) -> Result<Self> {
        let is_whole = paths.contains(&extent.folder);
        if let Some(outside) = paths.iter().find(|path| path.is_dir() && !path.starts_with(&extent.folder)) {
            bail!("{} is not under the root {}", shown_path(outside), extent.folder.display());
        }
        let (mut scanner, mut workspace) = Scanner::new(extent, config.clone());
        let mut scan = scanner.scan();
        scan.settings.iter().try_for_each(report_problems)?;
        let gaps = std::mem::take(&mut scan.gaps);
        gaps.iter().for_each(|gap| note(format_args!("warning: {}", gap.warning)));
        scan.apply(&mut workspace);
        paths.iter().filter(|path| !path.is_dir()).for_each(|path| workspace.pin(path));
        Ok(Self { workspace, paths, is_whole, gaps })
    }

    fn covers(&self, path: &Path) -> bool {
        self.paths.iter().any(|asked| path.starts_with(asked))
    }

    /// The sources and included files to report on, in the order of their paths.
    pub fn files(&self, snapshot: &Snapshot) -> Vec<FileId> {
        let is_asked = |&file: &FileId| {
            self.covers(snapshot.text(file).path()) || (self.is_whole && snapshot.source(file).is_some())
        };
        let mut files: Vec<FileId> = snapshot.files().filter(is_asked).collect();
        files.sort_by_key(|&file| snapshot.text(file).path());
        files
    }

    /// Warns of each source that could not be read.
    pub fn warn_of_unread(&self, snapshot: &Snapshot) {
        snapshot.problems().iter().for_each(|problem| note(format_args!("warning: {}", skipped(problem))));
        for log in snapshot.logs() {
            if let Err(reason) = &log.entries {
                note(format_args!("warning: the profile {} is not used: {reason}", shown_path(&log.path)));
            }
        }
    }

    /// A sentence for each source or folder that was asked about and could not be read.
    pub fn omissions(&self, snapshot: &Snapshot) -> Vec<String> {
        let is_excluded = snapshot.config().exclusion_filter(snapshot.root());
        let is_asked = |folder: &PathBuf| {
            let holds_asked = || self.paths.iter().any(|asked| asked.starts_with(folder) && asked.is_dir());
            (self.is_whole || self.covers(folder) || holds_asked()) && !is_excluded(folder)
        };
        let unlisted = self.gaps.iter().filter(|gap| gap.folders.iter().any(is_asked));
        let unread = snapshot.problems().iter().filter(|problem| self.covers(&problem.path));
        unlisted.map(|gap| gap.warning.clone()).chain(unread.map(skipped)).collect()
    }
}

fn skipped(FileProblem { path, reason }: &FileProblem) -> String {
    format!("{} was skipped: {reason}", shown_path(path))
}

/// The settings of `--root`, or else of the project around the current folder.
pub fn current_settings(flags: &Flags) -> Result<(PathBuf, Settings)> {
    let root = match flags.root()? {
        Some(root) => root,
        None => Extent::of_folder(&absolute(Path::new("."))?).root,
    };
    let settings = Settings::read_from(&root, &flags.config()?);
    Ok((root, settings))
}

/// A fault in fortwarp's own settings stops the command. One in another tool's file gets a warning.
pub fn report_problems(settings: &Settings) -> Result<()> {
    for problem in &settings.problems {
        let message = format!("{}: {}", shown_path(&problem.path), problem.error);
        if problem.is_fatal {
            bail!(message);
        }
        note(format_args!("warning: {message}; its settings are not used"));
    }
    Ok(())
}
