//! The `FILE:LINE` and `FILE:PROCEDURE` arguments.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use fortwarp_ide::kernels::{self, Subject};
use fortwarp_source::FileId;
use fortwarp_workspace::Snapshot;

use super::Flags;
use super::target::Target;
use crate::shown::counted;

#[derive(Clone, Debug)]
pub struct Place {
    pub path: PathBuf,
    pub within: Within,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Within {
    /// From 1, as the user typed it.
    Line(u32),
    /// In lower case.
    Procedure(String),
}

impl FromStr for Place {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected FILE:LINE, such as solver.f90:42";
        let (path, within) = text.rsplit_once(':').ok_or(EXPECTED)?;
        let within = match within.parse() {
            Ok(0) => return Err("lines are numbered from 1"),
            Ok(line) => Within::Line(line),
            Err(_) if within.starts_with(char::is_alphabetic) => Within::Procedure(within.to_lowercase()),
            Err(_) => return Err(EXPECTED),
        };
        Ok(Self { path: path.into(), within })
    }
}

/// Loads the workspace of each of these files, once.
pub fn open_all(paths: &[PathBuf], flags: &Flags) -> Result<Vec<Arc<Snapshot>>> {
    for path in paths {
        ensure!(!path.is_dir(), "{} is a folder, and a file is needed", path.display());
    }
    let open = |mut target: Target| {
        let snapshot = target.workspace.snapshot();
        target.warn_of_unread(&snapshot);
        snapshot
    };
    Ok(Target::open_all(paths, flags, &flags.config()?)?.into_iter().map(open).collect())
}

impl Place {
    pub fn open(&self, flags: &Flags) -> Result<(Arc<Snapshot>, FileId)> {
        self.find_in(&open_all(std::slice::from_ref(&self.path), flags)?)
    }

    /// Checks that the file was read and has the line.
    pub fn find_in(&self, snapshots: &[Arc<Snapshot>]) -> Result<(Arc<Snapshot>, FileId)> {
        let (name, path) = (self.path.display(), self.path.canonicalize()?);
        let found = snapshots.iter().find_map(|snapshot| Some((snapshot.clone(), snapshot.file_id(&path)?)));
        let (snapshot, file) = found.with_context(|| format!("{name} is no part of any source that was read"))?;
        if let Within::Line(line) = self.within {
            let lines = snapshot.text(file).line_count();
            ensure!(line <= lines, "{name} has no line {line}, only {}", counted(lines as usize, "line"));
        }
        Ok((snapshot, file))
    }

    /// The kernels that it names.
    pub fn kernels<'s>(&self, snapshot: &'s Snapshot, file: FileId) -> Result<Vec<Subject<'s>>> {
        let (program, name) = (snapshot.program(), self.path.display());
        let mut all = kernels::in_file(snapshot, file);
        let lines: Vec<String> =
            all.iter().take(12).map(|subject| snapshot.locate(subject.header(program)).line.to_string()).collect();
        let others = if lines.is_empty() {
            "the file has no kernel under the models in force".to_owned()
        } else {
            format!("its kernels start at line {}", lines.join(", "))
        };
        match &self.within {
            Within::Line(line) => {
                let found =
                    snapshot.cursor_from_line(file, line - 1).and_then(|at| kernels::measurable_at(snapshot, at));
                let holds = |subject: &Subject| {
                    matches!(subject, Subject::Global(_)) || snapshot.locate(subject.span(program)).line <= *line
                };
                Ok(vec![
                    found.filter(holds).with_context(|| format!("{name}:{line} is in no kernel or loop; {others}"))?,
                ])
            }
            Within::Procedure(procedure) => {
                all.retain(|subject| program.scope(subject.procedure()).name == *procedure);
                ensure!(!all.is_empty(), "{name} has no procedure `{procedure}` with a kernel; {others}");
                Ok(all)
            }
        }
    }
}
