//! Joins the lines of a directive, and notes where the joins or the sentinels look wrong.

use std::ops::Range;

use text_size::TextRange;

use super::Scanner;
use crate::form::{Fields, is_sequence_field, without_comment};
use crate::mapped::{Mapped, Segment, View};
use crate::scan::{assignment_operator, is_word_byte, skip_blanks, word_end};
use crate::sentinel::{SENTINEL_LENGTH, respell};
use crate::{SuspectKind, SuspectSentinel};

/// Clauses that start no Fortran statement.
#[rustfmt::skip]
const CLAUSES: &[&str] = &[
    "async", "collapse", "copy", "copyin", "copyout", "create", "default", "delete", "depend", "device", "deviceptr",
    "firstprivate", "gang", "host", "independent", "map", "nowait", "num_gangs", "num_teams", "num_workers", "present",
    "private", "reduction", "schedule", "self", "seq", "shared", "thread_limit", "tile", "use_device", "vector",
    "vector_length", "worker",
];

/// The empty label field of fixed form, where a sentinel belongs.
const FIXED_LABEL: &str = "     ";

// Each suspect holds its directive's text, so endless continuation lines would otherwise take quadratic memory.
const LONGEST_SUSPECT: usize = 4096;
const MAX_SUSPECTS: usize = 500;

#[derive(Default)]
pub(super) struct Pending {
    text: Mapped,
    /// The `&` that the last line ended in.
    ampersand: Option<Segment>,
    /// How many of the last suspects are misspelled lines of one directive that goes on.
    misspelled_lines: usize,
}

fn starts_clause(line: &str, at: usize) -> bool {
    let word = &line[at..word_end(line.as_bytes(), at)];
    CLAUSES.iter().any(|it| word.eq_ignore_ascii_case(it)) && assignment_operator(line.as_bytes(), at).is_none()
}

impl Scanner<'_> {
    pub(super) fn directive_line(&mut self, line: View, first: usize) {
        self.directive.misspelled_lines = 0;
        let bytes = line.text.as_bytes();
        let sentinel = first..first + SENTINEL_LENGTH;
        let mut body = skip_blanks(bytes, sentinel.end);
        // In free form, a `&` with nothing after it ends its line, unless it is joined to the sentinel of a line that is
        // awaited: that is how a list whose last items stand under `#if` is ended.
        let is_awaited = body == sentinel.end && self.directive.ampersand.is_some();
        let mut marked = bytes.get(body) == Some(&b'&')
            && (self.is_fixed() || is_awaited || without_comment(&line.text[body..]) != "&");
        if marked {
            body += 1;
        } else if self.is_fixed() && body == sentinel.end && body < bytes.len() {
            marked = bytes[body] != b'0';
            body = line.text.ceil_char_boundary(body + 1);
        }
        let pending = &self.directive.text.text;
        let is_same_model = pending
            .get(1..SENTINEL_LENGTH)
            .is_some_and(|it| it.eq_ignore_ascii_case(&line.text[first + 1..sentinel.end]));
        let is_open = self.directive.ampersand.is_some();
        let continues = if is_same_model { marked || is_open } else { marked && is_open };
        if !continues {
            self.end_directive();
            let verbatim = line.segments.len() == 1 && line.segments[0].verbatim;
            self.directive.text.push("!", Segment { verbatim, ..line.origin(first..first + 1) });
            self.directive.text.copy(line, first + 1..sentinel.end);
        } else if !is_same_model {
            let repair = pending[1..SENTINEL_LENGTH].to_owned();
            self.suspect(SuspectKind::ContinuationSentinel, line.origin(first + 1..sentinel.end), Some(repair));
        } else if !is_open && !self.is_fixed() {
            let last = self.directive.text.view().origin(pending.len() - 1..pending.len());
            let end = Segment { source: TextRange::empty(last.source.end()), ..last };
            self.suspect(SuspectKind::MissingAmpersand, end, Some(" &".to_owned()));
        }
        let end = self.directive_end(line, body);
        // A word goes on where `&` stands on both sides of the break.
        let is_split = continues && is_open && marked && bytes.get(body).is_some_and(|&it| is_word_byte(it));
        if !is_split && !bytes.get(body).is_some_and(u8::is_ascii_whitespace) {
            match bytes[body - 1] {
                b' ' if !continues => body -= 1,
                _ => self.directive.text.separate(' '),
            }
        }
        self.append_directive(line, body..end.max(body));
        if self.is_fixed() && first > 0 && line.segments.len() == 1 && line.segments[0].verbatim {
            self.suspect(SuspectKind::Indented, line.origin(0..first), Some(String::new()));
        }
        let limit = Fields::after_sentinel(line.text, SENTINEL_LENGTH.min(sentinel.end), self.columns).limit;
        if self.is_fixed() && end > limit && line.text[limit..end].trim_ascii() != "&" && line.segments.len() == 1 {
            self.suspect(SuspectKind::PastColumnLimit, line.origin(limit..end), None);
        }
    }

    /// Where the directive's text ends: at a comment, a sequence number or the end of the line.
    fn directive_end(&self, line: View, body: usize) -> usize {
        let limit = if self.is_fixed() { line.text.floor_char_boundary(self.columns as usize) } else { 0 };
        let is_numbered = limit > body && is_sequence_field(&line.text[limit..]);
        body + without_comment(&line.text[body..if is_numbered { limit } else { line.text.len() }]).len()
    }

    fn append_directive(&mut self, line: View, range: Range<usize>) {
        let continued = line.text[range.clone()].ends_with('&');
        let end = range.end - usize::from(continued);
        self.directive.text.copy(line, range.start..end);
        self.directive.ampersand = continued.then(|| line.origin(end..range.end));
    }

    /// Takes a line of clauses with no sentinel as the continuation that it was meant to be.
    pub(super) fn continues_directive(&mut self, line: View, first: usize) -> bool {
        if self.directive.ampersand.is_none()
            || self.statement.continued
            || !self.may_suspect(&self.directive.text.text)
        {
            return false;
        }
        let bytes = line.text.as_bytes();
        let body = skip_blanks(bytes, first + usize::from(bytes[first] == b'&'));
        let is_clause = starts_clause(line.text, body);
        let in_list = self.directive.text.text.matches('(').count() > self.directive.text.text.matches(')').count();
        let closes_list = in_list && line.text.matches(')').count() > line.text.matches('(').count();
        if !(is_clause || closes_list || body > first) {
            return false;
        }
        let opening = first..line.text.ceil_char_boundary(first + 1);
        let repair = format!("{} {}", &self.directive.text.text[..SENTINEL_LENGTH], &line.text[opening.clone()]);
        self.directive.text.separate(' ');
        self.append_directive(line, body..self.directive_end(line, body));
        self.suspect(SuspectKind::ContinuationSentinel, line.origin(opening), Some(repair));
        true
    }

    /// The same in fixed form, for a continuation line whose text starts at `body`.
    pub(super) fn continues_fixed_directive(&mut self, line: View, body: usize) -> bool {
        let (bytes, pending) = (line.text.as_bytes(), &self.directive.text.text);
        if pending.is_empty() || !line.text.starts_with(FIXED_LABEL) || !self.may_suspect(pending) {
            return false;
        }
        let in_list = pending.matches('(').count() > pending.matches(')').count();
        let has_list = bytes.get(skip_blanks(bytes, word_end(bytes, body))) == Some(&b'(');
        if !(in_list || (has_list && starts_clause(line.text, body))) {
            return false;
        }
        let repair = pending[..SENTINEL_LENGTH].to_owned();
        self.directive.text.separate(' ');
        self.append_directive(line, body..self.directive_end(line, body));
        self.suspect(SuspectKind::ContinuationSentinel, line.origin(0..FIXED_LABEL.len()), Some(repair));
        true
    }

    pub(super) fn misspelled(&mut self, line: View, written: Range<usize>, name: usize) {
        let model = respell(&line.text[name..written.end]);
        let mark =
            if line.text[written.start..].starts_with('$') { "!" } else { &line.text[written.start..=written.start] };
        let rest = without_comment(&line.text[written.end..]);
        let runs_on = rest.bytes().next().is_some_and(is_word_byte);
        let repair = format!("{mark}${model}{}", if runs_on { " " } else { "" });
        let earlier = self.cooked.suspects.len() - std::mem::take(&mut self.directive.misspelled_lines);
        let continues = self.directive.ampersand.is_some() || rest.starts_with(['&', '+']);
        let opening = format!("!${model}");
        let before = match (self.cooked.suspects.get(earlier), self.directive.text.text.trim_ascii_end()) {
            (Some(first_line), _) => &first_line.directive,
            (None, pending) if continues && !pending.is_empty() => pending,
            _ => &opening,
        };
        if line.segments.len() > 1 || !self.may_suspect(before) || !self.may_suspect(rest) {
            return;
        }
        let directive = format!("{before} {}", rest.trim_start_matches('+').trim_matches([' ', '\t', '&']));
        let origin = line.origin(written);
        let range = self.file_range(origin.inclusion, origin.source);
        let suspect =
            SuspectSentinel { kind: SuspectKind::Misspelled, range, repair: Some(repair), directive: String::new() };
        self.cooked.suspects.push(suspect);
        let lines = &mut self.cooked.suspects[earlier..];
        lines.iter_mut().for_each(|line| line.directive.clone_from(&directive));
        if rest.ends_with('&') {
            self.directive.misspelled_lines = lines.len();
        } else if continues {
            self.directive.ampersand = None;
        }
    }

    fn suspect(&mut self, kind: SuspectKind, origin: Segment, repair: Option<String>) {
        let range = self.file_range(origin.inclusion, origin.source);
        let directive = self.directive.text.text.trim_ascii_end();
        if self.may_suspect(directive) {
            self.cooked.suspects.push(SuspectSentinel { kind, range, repair, directive: directive.to_owned() });
        }
    }

    fn may_suspect(&self, directive: &str) -> bool {
        directive.len() < LONGEST_SUSPECT && self.cooked.suspects.len() < MAX_SUSPECTS
    }

    pub(super) fn end_directive(&mut self) {
        self.directive.misspelled_lines = 0;
        if self.directive.text.text.is_empty() {
            return;
        }
        if let Some(ampersand) = self.directive.ampersand.take() {
            self.suspect(SuspectKind::DanglingAmpersand, ampersand, Some(String::new()));
        }
        let joined = std::mem::take(&mut self.directive.text);
        let expanded = self.macros.expand(joined.view()).unwrap_or(joined);
        let mut directive = Mapped::default();
        directive.copy(expanded.view(), 0..expanded.text.trim_ascii_end().len());
        self.limit_length(directive.view(), 0, directive.text.len(), true);
        self.held.push(directive);
        if self.statement.text.text.is_empty() {
            self.end_statement();
        }
    }
}
