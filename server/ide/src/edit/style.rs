//! The habits of a file near one line, which new text follows.

use fortwarp_syntax::ast::Sentinel;
use fortwarp_workspace::TextFile;

use super::Code;
use super::line::{FIXED_MARGIN, Format, Line, LineKind, unquoted};
use crate::directives::sentinel_text;
use crate::words::words;

/// How far to look for an example, in lines either way. Fixes are made on every keystroke.
const REACH: u32 = 400;

#[derive(Clone, Copy)]
pub(super) struct Style<'a> {
    pub(super) text: &'a TextFile,
    pub(super) format: Format,
    pub(super) near: u32,
}

impl<'a> Style<'a> {
    fn line(&self, number: u32) -> Line<'a> {
        Line::split(self.text.line(number), self.format)
    }

    /// The nearest first.
    fn lines(&self) -> impl Iterator<Item = (u32, Line<'a>)> {
        let around = (1..=REACH).flat_map(|step| [self.near.checked_sub(step), Some(self.near + step)]).flatten();
        let numbers = std::iter::once(self.near).chain(around).filter(|&number| number < self.text.line_count());
        numbers.map(|number| (number, self.line(number)))
    }

    fn is_continuation(&self, number: u32, line: &Line) -> bool {
        line.marked || number.checked_sub(1).is_some_and(|before| self.line(before).is_continued())
    }

    /// The nearest line of a kind that starts a statement or directive.
    fn example(&self, kind: LineKind) -> Option<(u32, Line<'a>)> {
        self.lines().find(|(number, line)| line.kind == kind && !self.is_continuation(*number, line))
    }

    /// Whether keywords are in upper case. Assignments are passed over, since they start with a name.
    fn is_upper(&self, kind: LineKind) -> bool {
        let starts_with_keyword = |line: &Line| line.kind != LineKind::Statement || !line.code.contains('=');
        let first_word = |kind| {
            let mut lines =
                self.lines().filter(|(number, line)| line.kind == kind && !self.is_continuation(*number, line));
            lines.find_map(|(_, line)| words(line.code).next().filter(|_| starts_with_keyword(&line)))
        };
        let word = first_word(kind).or_else(|| first_word(LineKind::Statement));
        word.is_some_and(|(_, word)| !word.contains(|letter: char| letter.is_ascii_lowercase()))
    }

    /// A name as the code nearby spells it. Its own spelling wins if that occurs, as another may be a macro.
    fn spelling(&self, name: &str) -> Option<&'a str> {
        let mut spellings = self
            .lines()
            .flat_map(|(_, line)| words(line.code))
            .map(|(_, word)| word)
            .filter(|word| word.eq_ignore_ascii_case(name));
        let nearest = spellings.next()?;
        Some(std::iter::once(nearest).chain(spellings).find(|word| *word == name).unwrap_or(nearest))
    }

    /// Gives lower-case text the case of the file. Words that have a capital already are left alone.
    pub(super) fn recase(&self, kind: LineKind, text: &str) -> String {
        let upper = self.is_upper(kind);
        let mut result = text.to_string();
        for (at, word) in words(text).filter(|(_, word)| !word.contains(|letter: char| letter.is_ascii_uppercase())) {
            let is_keyword = kind != LineKind::Statement && is_directive_keyword(text, at);
            let keyword = if upper { word.to_ascii_uppercase() } else { word.into() };
            let spelling = if is_keyword { None } else { self.spelling(word) };
            result.replace_range(at..at + word.len(), spelling.unwrap_or(&keyword));
        }
        result
    }

    /// The physical lines of new code whose neighbours are indented by `indentation`.
    pub(super) fn render(&self, code: &Code, indentation: &str) -> Option<Vec<String>> {
        let (Code::Directive(_, text) | Code::Statement(text) | Code::Verbatim(text) | Code::Comment(text)) = code;
        let indentation = format!("{indentation}{}", &text[..text.len() - text.trim_start().len()]);
        let (kind, head) = match code {
            Code::Directive(sentinel, _) => {
                (LineKind::Directive(*sentinel), self.directive_head(*sentinel, &indentation))
            }
            Code::Statement(_) => (LineKind::Statement, indentation),
            Code::Comment(_) if self.format.fixed => return Some(vec![format!("! {}", text.trim())]),
            Code::Comment(_) => return Some(vec![format!("{indentation}! {}", text.trim())]),
            Code::Verbatim(_) => return self.wrap(&indentation, text.trim(), 0),
        };
        self.wrap(&head, &self.recase(kind, text.trim()), 0)
    }

    fn directive_head(&self, sentinel: Sentinel, indentation: &str) -> String {
        let kind = LineKind::Directive(sentinel);
        let example = self.example(kind);
        let spelling = example.map(|(_, line)| line.sentinel.to_string()).unwrap_or_else(|| {
            let lower = sentinel_text(sentinel);
            if self.is_upper(kind) { lower.to_uppercase() } else { lower.into() }
        });
        let at_margin = example.is_some_and(|(number, line)| {
            let mut following = (number..self.text.line_count()).map(|number| self.line(number));
            let statement = following.find(|line| line.kind == LineKind::Statement);
            line.head.starts_with('!') && statement.is_some_and(|statement| !statement.head.is_empty())
        });
        format!("{}{spelling} ", if self.format.fixed || at_margin { "" } else { indentation })
    }

    /// What the lines that continue a line with this head start with.
    fn continuation_head(&self, head: &str) -> String {
        let sample = format!("{head}x");
        let line = Line::split(&sample, self.format);
        let example =
            self.lines().find(|(number, other)| other.kind == line.kind && self.is_continuation(*number, other));
        let example = example.map(|(_, example)| example);
        let indentation = line.indentation(self.format);
        if self.format.fixed {
            let mark = example.and_then(|example| example.head.chars().nth(FIXED_MARGIN - 1));
            let mark = mark.filter(|mark| mark.is_ascii_graphic()).unwrap_or('&');
            let inset =
                if line.sentinel.is_empty() { (indentation.len().saturating_sub(FIXED_MARGIN) + 2).min(24) } else { 1 };
            return format!("{:<5}{mark}{:inset$}", line.sentinel, "");
        }
        let mark = match example {
            Some(example) if !example.marked => " ",
            Some(example) if example.head.contains(" &") && !line.sentinel.is_empty() => " & ",
            None if line.sentinel.is_empty() => " ",
            _ => "& ",
        };
        format!("{indentation}{}{mark}", if line.sentinel.is_empty() { "   " } else { line.sentinel })
    }

    /// Breaks code into lines that fit, leaving `reserve` columns on the last. `None` if some word is too long.
    pub(super) fn wrap(&self, head: &str, code: &str, reserve: usize) -> Option<Vec<String>> {
        let ending = if self.format.fixed { "" } else { " &" };
        let mut lines = Vec::new();
        let (mut start, mut rest) = (head.to_string(), code);
        loop {
            let room = self.format.columns.saturating_sub(self.format.width(&start));
            if rest.len() + reserve <= room {
                lines.push(start + rest);
                return Some(lines);
            }
            let (first, remainder) = rest.split_at(break_point(rest, room.checked_sub(ending.len())?)?);
            lines.push(format!("{start}{}{ending}", first.trim_end()));
            (start, rest) = (self.continuation_head(head), remainder.trim_start());
        }
    }
}

/// Where to break within `room` bytes: between clauses or items if that fills half the line, else between any tokens.
fn break_point(code: &str, room: usize) -> Option<usize> {
    let mut depth = 0;
    let mut points = Vec::new();
    for (at, character) in unquoted(code).take_while(|&(at, _)| at <= room) {
        depth += i32::from(character == '(') - i32::from(character == ')');
        match character {
            ' ' => points.push((at, depth)),
            ',' => points.push((at + 1, depth)),
            '+' | '-' if !code[..at].ends_with(['d', 'D', 'e', 'E']) => points.push((at, depth + 2)),
            '(' | '*' if !code[at + 1..].starts_with(['*', '/']) => points.push((at + 1, depth + 3)),
            _ => {}
        }
    }
    points.retain(|&(at, _)| 0 < at && at <= room && at < code.len());
    points.into_iter().max_by_key(|&(at, depth)| (at * 2 >= room, -depth, at)).map(|(at, _)| at)
}

/// Whether the word at `at` is a directive's or clause's name, a modifier, or the argument of `default`.
fn is_directive_keyword(text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    match before.matches('(').count().saturating_sub(before.matches(')').count()) {
        0 => true,
        1 => before.ends_with("default(") || after.chars().find(|mark| "():".contains(*mark)) == Some(':'),
        _ => false,
    }
}
