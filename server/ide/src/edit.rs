//! The one writer of changes to Fortran source.
//!
//! A fix says what to change, by spans and in lower case. The writer follows the file's form, column limit,
//! sentinels, case and continuation style, and gives `None` for a change that it cannot make safely: inside a macro
//! expansion, across preprocessor lines, in a fypp template, or in a file that several sources include.

mod clauses;
mod insert;
mod layout;
pub(crate) mod line;
mod reopen;
mod style;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use fortwarp_sema::hir::Model;
use fortwarp_source::{CookedRange, FileId, FileRange, Span, TextRange};
use fortwarp_syntax::ast::Sentinel;
use fortwarp_workspace::{Fypp, Snapshot};

use self::clauses::DirectiveChange;
use self::insert::OpenedIf;
use self::layout::FileChanges;
use self::line::Format;
use crate::TextEdit;

/// That of the directives which a fix adds beside those of a model. All but OpenMP take OpenACC's.
pub(crate) fn sentinel_of(model: Model) -> Sentinel {
    if model == Model::OpenMp { Sentinel::Omp } else { Sentinel::Acc }
}

/// A new line, in lower case and of any length. Leading blanks indent it beyond its neighbours.
#[derive(Clone, Debug, PartialEq)]
pub enum Code {
    /// Without its sentinel: `update self(u)`.
    Directive(Sentinel, String),
    Statement(String),
    /// A statement whose case is kept.
    Verbatim(String),
    /// Without its mark. It keeps its case, and stays on one line.
    Comment(String),
}

impl Code {
    /// The same line, one level further in.
    pub fn indented(mut self) -> Self {
        let (Code::Directive(_, text) | Code::Statement(text) | Code::Verbatim(text) | Code::Comment(text)) = &mut self;
        text.insert_str(0, "  ");
        self
    }
}

/// Collects the changes of one fix, in any number of files.
pub struct Writer<'a> {
    snapshot: &'a Snapshot,
    files: BTreeMap<FileId, FileChanges<'a>>,
    directives: Vec<DirectiveChange<'a>>,
    opened_ifs: Vec<OpenedIf<'a>>,
}

impl<'a> Writer<'a> {
    /// The edits that `write` asks for; `None` if any of them cannot be made, or if they change nothing.
    pub fn edits(snapshot: &'a Snapshot, write: impl FnOnce(&mut Self) -> Option<()>) -> Option<Vec<TextEdit>> {
        let mut writer = Self { snapshot, files: BTreeMap::new(), directives: Vec::new(), opened_ifs: Vec::new() };
        write(&mut writer)?;
        writer.finish_directives()?;
        writer.finish_ifs()?;
        let per_file: Option<Vec<_>> = writer.files.into_values().map(FileChanges::into_edits).collect();
        Some(per_file?.concat()).filter(|edits| !edits.is_empty())
    }

    /// Replaces part of one statement or directive by `text`, exactly as given.
    pub fn replace(&mut self, span: Span, text: &str) -> Option<()> {
        let range = self.verbatim(span)?;
        self.private_file(range.file)?.replace(range.range, text)
    }

    /// Replaces code in the user's own text, even in a file that several sources include.
    pub fn replace_text(&mut self, range: FileRange, text: &str) -> Option<()> {
        self.file(range.file)?.replace(range.range, text)
    }

    /// Breaks the line that holds `within` so that all of it lies inside the column limit.
    pub fn wrap_line(&mut self, within: FileRange) -> Option<()> {
        let changes = self.file(within.file)?;
        changes.wrap(changes.text.line_of(within.range.start()));
        Some(())
    }

    /// A span as the user wrote it, macros unexpanded, on one line.
    pub fn written(&self, span: Span) -> Option<&'a str> {
        let range = self.snapshot.file_range(span);
        let text = self.snapshot.text(range.file).slice(range.range);
        if !text.contains('\n') {
            return Some(text);
        }
        self.snapshot.source(span.file)?.cooked.map.editable_pieces(span.range)?;
        Some(self.snapshot.cooked_text(span))
    }

    /// Where a span is written, provided that neither end is inside a macro expansion.
    fn verbatim(&self, span: Span) -> Option<FileRange> {
        let map = &self.snapshot.source(span.file)?.cooked.map;
        let CookedRange { start, end } = span.range;
        let first = *map.editable_pieces(CookedRange::new(start, end.min(start + 1)))?.first()?;
        let last = *map.editable_pieces(CookedRange::new(start.max(end.saturating_sub(1)), end))?.last()?;
        let in_order = first.file == last.file && first.range.start() <= last.range.end();
        in_order.then(|| FileRange { file: first.file, range: TextRange::new(first.range.start(), last.range.end()) })
    }

    fn file(&mut self, file: FileId) -> Option<&mut FileChanges<'a>> {
        let format =
            Format::of(self.snapshot.sources_holding(file).next().filter(|source| source.fypp == Fypp::Unused)?);
        Some(self.files.entry(file).or_insert_with(|| FileChanges::new(file, self.snapshot.text(file), format)))
    }

    /// A file whose change affects one source only.
    fn private_file(&mut self, file: FileId) -> Option<&mut FileChanges<'a>> {
        self.snapshot.sources_holding(file).nth(1).is_none().then(|| self.file(file))?
    }
}
