//! Preprocessor lines and includes.

use std::ops::Range;

use text_size::TextRange;

use super::{Lines, Scanner, text_range};
use crate::limits::{INCLUDE_DEPTH, INCLUDED_BYTES, INCLUDES};
use crate::map::Inclusion;
use crate::mapped::View;
use crate::scan::{digits_end, skip_blanks, string_end, strip_word, with_line_feeds, word_end};
use crate::{FileId, MissedInclude, ProblemKind};

#[derive(Default)]
pub(super) struct IncludeBudget {
    /// The included files that are being read, outermost first.
    open: Vec<FileId>,
    /// Found or not.
    count: usize,
    bytes: usize,
    /// A limit was passed, and nothing more is included.
    spent: bool,
    /// That limit was one on size.
    pub is_overdrawn: bool,
}

impl Scanner<'_> {
    pub(super) fn is_cpp_line(&self, line: &str) -> bool {
        let is_continuation_mark = self.is_fixed() && line.starts_with("     #");
        line.trim_ascii_start().starts_with('#') && !is_continuation_mark && !self.in_c_comment
    }

    pub(super) fn cpp_line(&mut self, first: Range<usize>, lines: &mut Lines) {
        let (text, end) = whole_directive(first.clone(), lines);
        let range = text_range(first.start..end);
        let text = text.trim_ascii()[1..].trim_ascii_start();
        let (keyword, rest) = text.split_at(word_end(text.as_bytes(), 0));
        let (keyword, rest) = (keyword.to_ascii_lowercase(), rest.trim_ascii_start());
        if let Err(message) = lines.conditionals.obey(&keyword, rest, range, &mut self.macros) {
            self.report(ProblemKind::BadConditional, lines.inclusion, range, message);
        }
        if !lines.conditionals.is_active() {
            lines.inactive_since.get_or_insert(lines.at);
            return;
        }
        self.end_inactive(lines, first.start);
        match keyword.as_str() {
            "define" | "undef" => {
                // What came before expands with the old definitions.
                if !self.statement.continued {
                    self.flush();
                }
                match keyword.as_str() {
                    "define" => self.macros.define(rest),
                    _ => self.macros.undefine(&rest[..word_end(rest.as_bytes(), 0)]),
                }
            }
            "include" => {
                let operand =
                    if rest.starts_with(['"', '\'', '<']) { rest.to_owned() } else { self.macros.expand_text(rest) };
                let name = operand.strip_prefix(['"', '\'', '<']).and_then(|name| name.split(['"', '\'', '>']).next());
                self.include(name.unwrap_or(&operand), lines.inclusion, range);
            }
            "line" => lines.number = line_marker(rest).unwrap_or(lines.number),
            number => lines.number = line_marker(number).unwrap_or(lines.number),
        }
    }

    fn end_inactive(&mut self, lines: &mut Lines, end: usize) {
        if let Some(start) = lines.inactive_since.take().filter(|&start| start < end) {
            self.cooked.inactive.push(self.file_range(lines.inclusion, text_range(start..end)));
        }
    }

    pub(super) fn end_conditionals(&mut self, lines: &mut Lines) {
        self.end_inactive(lines, lines.text.len());
        for range in lines.conditionals.unclosed() {
            self.report(ProblemKind::BadConditional, lines.inclusion, range, "this conditional has no `#endif`".into());
        }
    }

    /// Reads the file if `range` of the line is a Fortran `include`.
    pub(super) fn include_line(&mut self, line: View, range: Range<usize>) -> bool {
        let Some(rest) = strip_word(&line.text[range.clone()], "include") else { return false };
        let open = skip_blanks(rest.as_bytes(), 0);
        let Some(quote) = rest[open..].chars().next().filter(|it| matches!(it, '\'' | '"')) else { return false };
        let Some((name, _)) = rest[open + 1..].split_once(quote) else { return false };
        let origin = line.origin(range.start..range.end - rest.len() + open + name.len() + 2);
        self.include(name.trim_ascii(), origin.inclusion, origin.source);
        true
    }

    /// As `include_line`, but also ends the last statement of the file, which may be another such `include`.
    pub(super) fn include_statement(&mut self, joined: View) -> bool {
        let includer = self.cooked.map.inclusions[usize::from(joined.origin(0..1).inclusion)].file;
        self.budget.open.push(includer);
        let is_read = self.include_line(joined, 0..joined.text.len());
        self.flush();
        self.budget.open.pop();
        is_read
    }

    fn include(&mut self, name: &str, inclusion: u16, range: TextRange) {
        let includer = self.cooked.map.inclusions[usize::from(inclusion)];
        if self.budget.spent {
            return self.miss(name, includer);
        }
        let found = self.includes.find(name, includer.file);
        self.budget.count += 1;
        self.budget.bytes += found.as_ref().map_or(0, |(_, text)| text.len());
        if let Some(limit) = self.passed_limit(found.as_ref().map(|(file, _)| *file)) {
            self.budget.spent = true;
            self.budget.is_overdrawn = self.has_included_too_much();
            let message = match self.budget.is_overdrawn {
                true => format!("this file is not analysed: {limit}"),
                false => format!("`{name}` and later includes are not read: {limit}"),
            };
            self.report(ProblemKind::LimitPassed, 0, if inclusion == 0 { range } else { includer.site }, message);
            return self.miss(name, includer);
        }
        let Some((file, text)) = found else {
            let message = match self.includes.why_unreadable(name, includer.file) {
                Some(reason) => format!("cannot read the include file `{name}`: {reason}"),
                None => format!("cannot find the include file `{name}`"),
            };
            self.report(ProblemKind::UnresolvedInclude, inclusion, range, message);
            return self.miss(name, includer);
        };
        if !self.cooked.included.contains(&file) {
            self.cooked.included.push(file);
        }
        let inclusions = &mut self.cooked.map.inclusions;
        inclusions.push(Inclusion { file, site: if inclusion == 0 { range } else { includer.site } });
        let index = inclusions.len() - 1;
        self.budget.open.push(file);
        self.read_file(&with_line_feeds(&text), index as u16);
        self.budget.open.pop();
    }

    fn passed_limit(&self, file: Option<FileId>) -> Option<String> {
        // A header with a guard may be entered again from within itself, but then includes nothing more.
        if self.budget.open.iter().filter(|&&open| Some(open) == file).count() >= 2 {
            Some("it includes itself".to_owned())
        } else if self.budget.open.len() >= INCLUDE_DEPTH {
            Some(format!("includes nest over {INCLUDE_DEPTH} deep"))
        } else if self.has_included_too_much() {
            Some(format!("it has over {INCLUDES} includes, or {} MiB of them", INCLUDED_BYTES >> 20))
        } else {
            None
        }
    }

    fn has_included_too_much(&self) -> bool {
        self.budget.bytes > INCLUDED_BYTES || self.budget.count > INCLUDES
    }

    fn miss(&mut self, name: &str, includer: Inclusion) {
        if !self.statement.continued {
            self.flush();
        }
        let cooked_offset = self.out.text.len() as u32;
        self.cooked.missed_includes.push(MissedInclude { name: name.to_owned(), from: includer.file, cooked_offset });
    }
}

/// The number of the line that holds `# 12 "file"`.
fn line_marker(text: &str) -> Option<u32> {
    text[..digits_end(text.as_bytes(), 0)].parse::<u32>().ok()?.checked_sub(1)
}

/// The directive that starts on `line`, spliced and without comments other than `/**/`, and where it ends.
fn whole_directive(mut line: Range<usize>, lines: &mut Lines) -> (String, usize) {
    let mut text = String::new();
    let mut in_comment = false;
    loop {
        let whole = lines.text[line.clone()].trim_ascii_end();
        let mut rest = whole.strip_suffix('\\').unwrap_or(whole);
        while !rest.is_empty() {
            if in_comment {
                let end = rest.find("*/");
                in_comment = end.is_none();
                rest = end.map_or("", |end| &rest[end + 2..]);
            } else if rest.starts_with("/*") && !rest.starts_with("/**/") {
                (in_comment, rest) = (true, &rest[2..]);
                text.push(' ');
            } else {
                let is_quote = rest.starts_with(['"', '\'']);
                let length = if is_quote { string_end(rest.as_bytes(), 0) } else { rest.ceil_char_boundary(1) };
                text.push_str(&rest[..length]);
                rest = &rest[length..];
            }
        }
        match (in_comment || whole.ends_with('\\')).then(|| lines.advance()).flatten() {
            Some(next) => line = next,
            None => return (text, line.end),
        }
    }
}
