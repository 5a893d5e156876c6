//! The fixes for a continuation mark too many or too few.

use fortwarp_source::{FileRange, Form, Span, TextRange, TextSize};
use fortwarp_syntax::ast::Directive;

use crate::directives::Signature;
use crate::edit::line::{Format, Line, LineKind};
use crate::rule::Check;
use crate::{Fix, TextEdit};

/// A physical line, with its offset.
struct Placed<'a> {
    line: Line<'a>,
    start: usize,
}

/// The line that `span` starts on, and the directive line above it.
fn line_and_previous<'a>(check: &Check<'a>, span: Span) -> Option<(Placed<'a>, Placed<'a>)> {
    let written = check.snapshot.file_range(span);
    let text = check.snapshot.text(written.file);
    let placed = |number: u32| Placed {
        line: Line::split(text.line(number), Format::of(check.source)),
        start: text.line_range(number).start().into(),
    };
    let number = text.line_of(written.range.start());
    let previous = (0..number).rev().map(placed).find(|placed| placed.line.kind != LineKind::Comment)?;
    let own = placed(number);
    let is_first_word = own.start + own.line.head.len() == usize::from(written.range.start());
    (is_first_word && own.line.kind == previous.line.kind).then_some((own, previous))
}

fn edit(check: &Check, span: Span, start: usize, length: usize, text: &str) -> TextEdit {
    let range = TextRange::at(TextSize::new(start as u32), TextSize::new(length as u32));
    TextEdit { range: FileRange { range, ..check.snapshot.file_range(span) }, text: text.into() }
}

/// Takes away the marks that join the line of `span` to the one above.
pub(super) fn separate(check: &Check, span: Span) -> Option<Fix> {
    let (own, Placed { line: above, start }) = line_and_previous(check, span)?;
    let mut edits = Vec::new();
    if above.is_continued() {
        let gap = if above.comment.is_empty() { "" } else { " " };
        edits.push(edit(check, span, start + above.head.len() + above.code.len(), above.gap.len(), gap));
    }
    if own.line.marked {
        let (mark, character) = own.line.head.char_indices().rfind(|(_, character)| !character.is_whitespace())?;
        edits.push(edit(check, span, own.start + mark, character.len_utf8(), " "));
    }
    (!edits.is_empty()).then(|| Fix::needs_review("Start a new directive on this line", edits))
}

/// Continues `previous` with a line that starts with one of its clauses.
pub(super) fn join(check: &Check, previous: &Directive, directive: &Directive) -> Option<Fix> {
    let word = directive.words.first()?;
    let is_adjacent = previous.range.end + 1 == directive.range.start;
    (is_adjacent && Signature::of(previous)?.allows(&word.text)).then_some(())?;
    let span = check.span(word.range);
    let (own, Placed { line: above, start }) = line_and_previous(check, span)?;
    let edit = match check.source.cooked.form {
        Form::Fixed => edit(check, span, own.start + own.line.head.find('$')? + "$acc".len(), 1, "& "),
        Form::Free => edit(check, span, start + above.head.len() + above.code.len(), 0, " &"),
    };
    Some(Fix::needs_review("Continue the directive above", vec![edit]))
}
