//! Changes to the user's text, and how several of them combine.

use fortwarp_source::{FileId, FileRange};
use fortwarp_workspace::Snapshot;
use rustc_hash::FxHashSet;

use crate::Finding;

#[derive(Clone, Debug, PartialEq)]
pub struct TextEdit {
    pub range: FileRange,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Fix {
    pub title: String,
    /// Whether it keeps the meaning of every correct program, so that it can be applied unread.
    pub safe: bool,
    /// They never overlap, and may be in several files.
    pub edits: Vec<TextEdit>,
}

impl Fix {
    pub fn safe(title: impl Into<String>, edits: Vec<TextEdit>) -> Self {
        Self { title: title.into(), safe: true, edits }
    }

    pub fn needs_review(title: impl Into<String>, edits: Vec<TextEdit>) -> Self {
        Self { title: title.into(), safe: false, edits }
    }
}

/// The text of `file` after those of `edits` that are in it.
pub fn apply_edits<'a>(snapshot: &Snapshot, file: FileId, edits: impl IntoIterator<Item = &'a TextEdit>) -> String {
    let mut edits: Vec<&TextEdit> = edits.into_iter().filter(|edit| edit.range.file == file).collect();
    edits.sort_by_key(|edit| (edit.range.range.start(), edit.range.range.end()));
    let mut text = snapshot.text(file).text().to_string();
    for edit in edits.into_iter().rev() {
        text.replace_range(std::ops::Range::<usize>::from(edit.range.range), &edit.text);
    }
    text
}

/// The best fix of each finding, as far as they can be applied together. Check again for those left out.
///
/// No two touch one line, which each has laid out for itself alone, or concern one symbol in one file, since one
/// fix often cures several findings.
pub fn compatible_fixes<'a>(
    snapshot: &Snapshot,
    findings: &'a [Finding],
    only_safe: bool,
) -> Vec<(&'a Finding, &'a Fix)> {
    let mut taken_lines = FxHashSet::default();
    let mut taken_symbols = FxHashSet::default();
    let mut chosen = Vec::new();
    for finding in findings {
        let Some(fix) = finding.fixes.iter().find(|fix| fix.safe || !only_safe) else { continue };
        let lines: Vec<_> = fix.edits.iter().flat_map(|edit| lines_of(snapshot, edit.range)).collect();
        let is_free = !lines.iter().any(|line| taken_lines.contains(line));
        if is_free && finding.symbol.as_ref().is_none_or(|symbol| taken_symbols.insert((finding.range.file, symbol))) {
            taken_lines.extend(lines);
            chosen.push((finding, fix));
        }
    }
    chosen
}

fn lines_of(snapshot: &Snapshot, FileRange { file, range }: FileRange) -> impl Iterator<Item = (FileId, u32)> {
    let text = snapshot.text(file);
    (text.line_of(range.start())..=text.line_of(range.end())).map(move |line| (file, line))
}
