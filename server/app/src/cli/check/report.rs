//! The findings of a run in the terms that every format shares. It serialises as `check`'s JSON.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use fortwarp_ide::{Finding, Severity};
use fortwarp_source::{FileId, FileRange, TextRange};
use fortwarp_workspace::{Location, Snapshot, TextFile};
use serde::Serialize;

use super::SYNTAX_ERROR;
use crate::shown::shown_path;

#[derive(Default)]
pub struct Report {
    pub findings: Vec<Reported>,
    pub summary: Summary,
    /// What was asked for and could not be checked, in words.
    pub omissions: Vec<String>,
    /// What had to be assumed about the build.
    pub assumptions: Vec<String>,
    /// Paths on the command line may overlap.
    covered: BTreeSet<PathBuf>,
}

#[derive(Default, Serialize)]
pub struct Summary {
    pub files: usize,
    pub lines: usize,
    pub files_with_syntax_errors: usize,
}

#[derive(Serialize)]
pub struct Reported {
    pub code: &'static str,
    pub severity: Severity,
    #[serde(flatten)]
    pub place: Place,
    pub symbol: Option<String>,
    pub message: String,
    pub related: Vec<Evidence>,
    pub fixes: Vec<OfferedFix>,
}

#[derive(Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
    #[serde(skip)]
    pub text: Arc<TextFile>,
    #[serde(skip)]
    pub range: TextRange,
}

#[derive(Serialize)]
pub struct Evidence {
    #[serde(flatten)]
    pub place: Place,
    pub message: String,
}

#[derive(Serialize)]
pub struct OfferedFix {
    pub title: String,
    pub safe: bool,
    pub edits: Vec<Replacement>,
}

#[derive(Serialize)]
pub struct Replacement {
    #[serde(flatten)]
    pub place: Place,
    pub new_text: String,
}

impl Report {
    pub fn add(
        &mut self,
        snapshot: &Snapshot,
        files: &[FileId],
        findings: &[Finding],
        wants: impl Fn(&Finding) -> bool,
    ) {
        let new: BTreeSet<FileId> =
            files.iter().copied().filter(|&file| self.covered.insert(snapshot.text(file).path().into())).collect();
        let findings = || findings.iter().filter(|finding| new.contains(&finding.range.file));
        let broken = findings().filter(|finding| finding.code == SYNTAX_ERROR).map(|finding| finding.range.file);
        self.summary.files += new.len();
        self.summary.lines += new.iter().map(|&file| snapshot.text(file).line_count() as usize).sum::<usize>();
        self.summary.files_with_syntax_errors += broken.collect::<BTreeSet<_>>().len();
        self.findings.extend(findings().filter(|finding| wants(finding)).map(|finding| reported(snapshot, finding)));
    }
}

fn reported(snapshot: &Snapshot, finding: &Finding) -> Reported {
    let place = |range: FileRange| {
        let Location { path, line, column, end_line, end_column } = snapshot.locate_range(range);
        let text = snapshot.text(range.file).clone();
        Place { file: shown_path(path), line, column, end_line, end_column, text, range: range.range }
    };
    let related = finding
        .related
        .iter()
        .map(|related| Evidence { place: place(related.range), message: related.message.clone() });
    let fixes = finding.fixes.iter().map(|fix| OfferedFix {
        title: fix.title.clone(),
        safe: fix.safe,
        edits: fix
            .edits
            .iter()
            .map(|edit| Replacement { place: place(edit.range), new_text: edit.text.clone() })
            .collect(),
    });
    Reported {
        code: finding.code,
        severity: finding.severity,
        place: place(finding.range),
        symbol: finding.symbol.clone(),
        message: finding.message.clone(),
        related: related.collect(),
        fixes: fixes.collect(),
    }
}
