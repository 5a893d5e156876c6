//! Faults in the text of single directives.

use fortwarp_source::{CookedRange, FileRange, Form, Span, TextRange, TextSize};
use fortwarp_syntax::ast::Directive;

use crate::directives::{Fault, Repair, Signature, faults, is_vendor_directive, may_be_macro};
use crate::edit::line::{Format, Line, LineKind};
use crate::rule::Check;
use crate::{Fix, TextEdit};

pub(super) struct Read {
    pub doubtful: Vec<CookedRange>,
    /// Whether it is certain what each directive is, so that regions can be paired.
    pub all_named: bool,
}

pub(super) fn check(check: &mut Check, directives: &[&Directive]) -> Read {
    let mut read = Read { doubtful: Vec::new(), all_named: true };
    let (cooked, problems) = (&check.source.cooked, &check.source.ast().problems);
    for (index, &directive) in directives.iter().enumerate() {
        if check.is_full() {
            return Read { all_named: false, ..read };
        }
        let (signature, is_vendors) = (Signature::of(directive), is_vendor_directive(directive));
        let is_named = signature.is_some();
        let problem = problems[problems.partition_point(|problem| problem.range.start < directive.range.start)..]
            .iter()
            .take_while(|problem| problem.range.start <= directive.range.end)
            .find(|problem| problem.in_directive && directive.range.contains(problem.range));
        let is_template = ["${", "@{", "#{"].iter().any(|mark| cooked.slice(directive.range).contains(mark));
        let mut found = faults(directive, &cooked.text);
        let is_doubtful = !found.is_empty() || problem.is_some() || is_vendors;
        let has_macro_clause = directive
            .clauses
            .iter()
            .any(|clause| signature.as_ref().is_some_and(|signature| signature.clause(&clause.name.text).is_none()));
        if is_doubtful || has_macro_clause {
            read.doubtful.push(directive.range);
        }
        let concerns_name = |fault: &Fault| {
            matches!(fault.repair, Some(Repair::EndLineBefore))
                || directive.words.first().is_some_and(|word| word.range.start == fault.range.start)
        };
        read.all_named &= is_named && !is_vendors && !found.iter().any(concerns_name);
        if is_template || is_vendors {
            continue;
        }
        if let Some(problem) = problem.filter(|_| is_named) {
            check.report(check.span(problem.range), problem.message.replace("this statement", "this directive"));
            continue;
        }
        if !is_named && let Some(fix) = index.checked_sub(1).and_then(|at| join(check, directives[at], directive)) {
            let word = &directive.words[0];
            let message = format!("`{}` is a clause, but this line does not continue the directive above", word.text);
            check.report(check.span(word.range), message).fix(Some(fix));
            continue;
        }
        found.retain(|fault| !is_unexpanded(check, directive, fault, is_named));
        found.into_iter().for_each(|fault| report(check, fault));
    }
    read
}

/// Whether the word at fault may be a macro of the build's or of a missing include's.
fn is_unexpanded(check: &Check, directive: &Directive, fault: &Fault, is_named: bool) -> bool {
    let cooked = &check.source.cooked;
    let word = cooked.slice(fault.range);
    let is_capitals = word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
    let stands_out = may_be_macro(fault.range, directive.range, &cooked.text);
    let follows_gap = cooked.missed_includes.iter().any(|missed| missed.cooked_offset <= directive.range.start);
    let has_no_better_reading = fault.repair.is_none() && ((!is_named && stands_out) || follows_gap);
    is_capitals && (has_no_better_reading || (follows_gap && (stands_out || word.contains('_'))))
}

fn report(check: &mut Check, Fault { range, message, repair }: Fault) {
    let span = check.span(range);
    let separation = matches!(repair, Some(Repair::EndLineBefore)).then(|| separate(check, span)).flatten();
    let name = check.snapshot.cooked_text(span).to_lowercase();
    let cause = if separation.is_some() { ", but a continuation mark joins this line to the one above" } else { "" };
    let mut report = check.report(span, message + cause);
    match repair {
        Some(Repair::Respell(word)) => {
            report.fix_to_review(format!("Write `{word}`"), |writer| writer.replace_words(span, &word))
        }
        Some(Repair::RemoveClause) => {
            report.fix_to_review(format!("Remove `{name}`"), |writer| writer.remove_clause(span))
        }
        Some(Repair::EndLineBefore) | None => report.fix(separation),
    };
}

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
fn separate(check: &Check, span: Span) -> Option<Fix> {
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
fn join(check: &Check, previous: &Directive, directive: &Directive) -> Option<Fix> {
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
