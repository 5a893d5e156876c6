//! Joins lines of code into statements.

use std::ops::Range;

use super::Scanner;
use crate::form::Fields;
use crate::mapped::{Mapped, View};
use crate::scan::{digits_end, is_word_byte, skip_blanks, string_end, strip_word, word_end};

/// Keeps the two halves of a continued name apart while macros expand, if either half is a macro.
const SEAM: char = '\0';

const MAX_MACRO_NAME: usize = 256;

/// The constant that a line ended in.
#[derive(Clone, Copy, Default, PartialEq)]
enum Literal {
    #[default]
    None,
    Quoted(u8),
    /// With the number of characters still to come.
    Hollerith(usize),
}

#[derive(Default)]
pub(super) struct Pending {
    pub text: Mapped,
    /// The last line ended in `&`.
    pub continued: bool,
    literal: Literal,
    last_line: u32,
    has_seam: bool,
}

impl Scanner<'_> {
    pub(super) fn free_code(&mut self, line: View, start: usize) {
        let bytes = line.text.as_bytes();
        let mut first = skip_blanks(bytes, start);
        if matches!(bytes.get(first), None | Some(b'!')) || self.continues_directive(line, first) {
            return;
        }
        self.end_directive();
        let has_ampersand = bytes[first] == b'&';
        if !(self.statement.continued || (self.is_fixed() && has_ampersand)) {
            self.end_statement();
            if self.include_line(line, first..bytes.len()) {
                return;
            }
        }
        if has_ampersand {
            first += 1;
            self.mark_seam(&line.text[first..word_end(bytes, first)]);
        } else if self.statement.literal == Literal::None {
            self.statement.text.separate(' ');
        }
        self.append_code(line, first..bytes.len());
        if !self.statement.continued && !self.is_fixed() {
            self.end_statement();
        }
    }

    /// A preprocessor that sees single lines expands `KIND` in `solve_&`, `&KIND`, which templates use to build names.
    fn mark_seam(&mut self, next_word: &str) {
        let text = &self.statement.text.text;
        let may_join = self.statement.literal == Literal::None && !next_word.is_empty();
        // A longer word is no macro, and looking further would be slow on a name of very many pieces.
        let length = text.bytes().rev().take(MAX_MACRO_NAME).take_while(|byte| is_word_byte(*byte)).count();
        let last_word = &text[text.len() - length..];
        if may_join && length > 0 && (self.macros.is_defined(last_word) || self.macros.is_defined(next_word)) {
            self.statement.text.separate(SEAM);
            self.statement.has_seam = true;
        }
    }

    /// The first `sentinel` bytes of the line count as blanks.
    pub(super) fn fixed_code(&mut self, line: View, sentinel: usize) {
        let fields = Fields::after_sentinel(line.text, sentinel, self.columns);
        let bytes = &line.text.as_bytes()[..fields.limit];
        let first = skip_blanks(bytes, fields.body);
        let label = skip_blanks(bytes, sentinel).min(fields.label_end)..fields.label_end;
        if label.is_empty() && !fields.continues && matches!(bytes.get(first), None | Some(b'!')) {
            return;
        }
        if fields.continues && self.continues_fixed_directive(line, first) {
            return;
        }
        self.end_directive();
        if !fields.continues {
            self.end_statement();
            if self.include_line(line, first..fields.limit) {
                return;
            }
            self.statement.text.copy(line, label);
            self.statement.text.separate(' ');
        }
        let in_literal = self.statement.literal != Literal::None;
        if !in_literal && first > fields.body {
            self.statement.text.separate(' ');
        }
        self.append_code(line, if in_literal { fields.body } else { first }..fields.limit);
        self.statement.continued = false;
        let padding = (self.columns as usize).saturating_sub(6 + fields.limit - fields.body);
        match self.statement.literal {
            Literal::None if padding > 0 => self.statement.text.separate(' '),
            Literal::Hollerith(left) => {
                self.statement.text.text.extend(std::iter::repeat_n(' ', left.min(padding)));
                self.statement.leave_hollerith(left.saturating_sub(padding));
            }
            _ => {}
        }
    }

    /// Appends the code in `range`, without comments and the closing `&`, and with Hollerith constants quoted.
    fn append_code(&mut self, line: View, range: Range<usize>) {
        let is_fixed = self.is_fixed();
        let bytes = &line.text.as_bytes()[..range.end];
        let pending = &mut self.statement;
        pending.last_line = self.line_number;
        let (mut copied, mut at) = (range.start, range.start);
        let mut may_close_comment = true;
        while let Some(&byte) = bytes.get(at) {
            match (pending.literal, byte) {
                (Literal::Hollerith(left), _) => {
                    at = line.text.ceil_char_boundary(at + 1);
                    pending.text.copy(line, copied..at);
                    copied = at;
                    pending.text.text.extend((byte == b'\'').then_some('\''));
                    pending.leave_hollerith(left - 1);
                    continue;
                }
                (Literal::Quoted(quote), _) if byte == quote => pending.literal = Literal::None,
                (Literal::Quoted(_), _) => {}
                (_, b'\'' | b'"') => pending.literal = Literal::Quoted(byte),
                (_, b'!') => break,
                (_, b'/') if bytes.get(at + 1) == Some(&b'*') && bytes.get(at + 2) != Some(&b'(') => {
                    let rest = if may_close_comment { &line.text[at + 2..] } else { "" };
                    let end = rest.find("*/").map(|length| at + length + 4);
                    may_close_comment = end.is_some();
                    // A comment with no end on its line must stand apart, or a typing slip would hide the file.
                    if end.is_some() || (at > 0 && bytes[at - 1] == b' ' && bytes.get(at + 2) == Some(&b' ')) {
                        pending.text.copy(line, copied..at);
                        self.in_c_comment = end.is_none();
                        at = end.map_or(range.end, |end| end.min(range.end));
                        copied = at;
                        continue;
                    }
                }
                (_, b'h' | b'H') if at > copied && bytes[at - 1].is_ascii_digit() => {
                    let count = at - bytes[copied..at].iter().rev().take_while(|it| it.is_ascii_digit()).count();
                    pending.text.copy(line, copied..count);
                    copied = count;
                    if let Ok(length @ 1..) = line.text[count..at].parse::<u16>()
                        && admits_hollerith(&pending.text.text)
                    {
                        pending.text.push("'", line.origin(count..at + 1));
                        pending.literal = Literal::Hollerith(length.into());
                        copied = at + 1;
                    }
                }
                _ => {}
            }
            at += 1;
        }
        let end = copied + bytes[copied..at].trim_ascii_end().len();
        let keeps_all = is_fixed && pending.literal != Literal::None;
        pending.continued = end > copied && bytes[end - 1] == b'&' && !keeps_all;
        pending.text.copy(line, copied..if keeps_all { at } else { end - usize::from(pending.continued) });
    }

    pub(super) fn end_statement(&mut self) {
        if !self.statement.text.text.is_empty() && !self.continued_include() {
            let mut joined = std::mem::take(&mut self.statement.text);
            self.macros.line = self.statement.last_line;
            let mut expanded = self.macros.expand(joined.view());
            if std::mem::take(&mut self.statement.has_seam) {
                expanded = Some(without_seams(expanded.as_ref().unwrap_or(&joined).view()));
            }
            self.write_statements(expanded.as_ref().unwrap_or(&joined).view());
            joined.clear();
            self.statement.text = joined;
        }
        (self.statement.continued, self.statement.literal) = (false, Literal::None);
        for directive in self.held.drain(..) {
            self.out.append(directive.view());
            self.out.separate('\n');
        }
    }

    /// Compilers take an `include` that goes on over several lines, though the standard does not.
    fn continued_include(&mut self) -> bool {
        let rest = strip_word(&self.statement.text.text, "include");
        if !rest.is_some_and(|rest| rest.trim_ascii_start().starts_with(['\'', '"'])) {
            return false;
        }
        let (pending, line_number) = (std::mem::take(&mut self.statement), self.line_number);
        let is_read = self.include_statement(pending.text.view());
        self.line_number = line_number;
        if !is_read {
            self.statement = pending;
        }
        is_read
    }

    /// Splits at semicolons. Only a macro can have put a `!` here, which starts a comment or a directive.
    fn write_statements(&mut self, joined: View) {
        let bytes = joined.text.as_bytes();
        let mut at = 0;
        while at < bytes.len() {
            let start = skip_blanks(bytes, at);
            let is_directive =
                ["!$acc ", "!$omp ", "!$cuf "].iter().any(|it| strip_word(&joined.text[start..], it).is_some());
            at = start + usize::from(is_directive);
            while let Some(&byte) = bytes.get(at).filter(|byte| !matches!(byte, b';' | b'!')) {
                at = if matches!(byte, b'\'' | b'"') { string_end(bytes, at) } else { at + 1 };
            }
            let range = start..start + bytes[start..at].trim_ascii_end().len();
            self.limit_length(joined, start, range.len(), is_directive);
            if self.is_fixed() && !is_directive && digits_end(bytes, start) < range.end {
                self.squeezed.respace(joined, range, &mut self.out);
            } else {
                self.out.copy(joined, range);
            }
            self.out.separate('\n');
            at = if bytes.get(at) == Some(&b';') { at + 1 } else { bytes.len() };
        }
    }
}

impl Pending {
    fn leave_hollerith(&mut self, left: usize) {
        self.literal = if left == 0 { Literal::None } else { Literal::Hollerith(left) };
        self.text.text.extend((left == 0).then_some('\''));
    }
}

fn without_seams(from: View) -> Mapped {
    let (mut joined, mut at) = (Mapped::default(), 0);
    for piece in from.text.split(SEAM) {
        joined.copy(from, at..at + piece.len());
        at += piece.len() + SEAM.len_utf8();
    }
    joined
}

/// Whether a count and an `h` after this text start a Hollerith constant, unlike those in `real*8 h` and `x2h`.
fn admits_hollerith(before: &str) -> bool {
    let statement = || before.trim_start_matches(|it: char| it.is_ascii_digit() || it == ' ');
    match before.trim_ascii_end().as_bytes() {
        [.., b'(' | b')' | b'[' | b',' | b'/' | b'='] => true,
        [.., letter, b'.'] => letter.is_ascii_alphabetic(),
        [.., b'*'] => strip_word(statement(), "data").is_some(),
        [.., last] if !is_word_byte(*last) || matches!(last, b'x' | b'X') => {
            strip_word(statement(), "format").is_some_and(|rest| rest.trim_ascii_start().starts_with('('))
        }
        _ => false,
    }
}
