//! Reads a file line by line, and joins the lines into statements and directives.

mod code;
mod directive;
mod preprocess;

use std::ops::Range;

use text_size::{TextRange, TextSize};

use crate::blanks::Squeezed;
use crate::cpp::{Conditionals, Macros};
use crate::form::{Fields, NARROW, WIDE, detect_columns, detect_form, has_code, is_fixed_comment};
use crate::limits::{DIRECTIVE_BYTES, FILE_BYTES, MACRO_DEPTH, STATEMENT_BYTES};
use crate::map::Inclusion;
use crate::mapped::{Mapped, Segment, View};
use crate::records::respell_fields;
use crate::scan::{skip_blanks, with_line_feeds, word_end};
use crate::sentinel::{self, Comment};
use crate::{Cooked, FileId, FileRange, Form, Includes, Options, Problem, ProblemKind};

/// Cooks one source file, with all that it includes. Only the suffix of `file_name` and `__FILE__` depend on it.
pub fn cook(file: FileId, file_name: &str, text: &str, options: &Options, includes: &dyn Includes) -> Cooked {
    let mut scanner = Scanner {
        options,
        includes,
        cooked: Cooked::default(),
        out: Mapped::default(),
        macros: predefined(file_name, options),
        statement: code::Pending::default(),
        directive: directive::Pending::default(),
        held: Vec::new(),
        squeezed: Squeezed::default(),
        columns: NARROW,
        line_number: 0,
        in_c_comment: false,
        budget: preprocess::IncludeBudget::default(),
        has_overlong_line: false,
        form_is_open_for: options.form.is_none().then_some(file_name),
    };
    scanner.cooked.map.inclusions = vec![Inclusion { file, site: TextRange::default() }];
    if text.len() > FILE_BYTES {
        let message = format!("this file is not read, since it is larger than {} MiB", FILE_BYTES >> 20);
        scanner.report(ProblemKind::LimitPassed, 0, TextRange::default(), message);
    } else {
        let text = &*with_line_feeds(text);
        scanner.cooked.form = options.form.unwrap_or_default();
        scanner.read_file(text, 0);
    }
    scanner.finish()
}

/// Outside strings a tab becomes a blank, so that no later stage need know of both. No position changes.
fn respell_tabs(text: &mut String) {
    if !text.contains('\t') {
        return;
    }
    let mut quote = None;
    let respelt = text.chars().map(|letter| {
        match (quote, letter) {
            (None, '\t') => return ' ',
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if letter == open || letter == '\n' => quote = None,
            _ => {}
        }
        letter
    });
    *text = respelt.collect();
}

fn predefined(file_name: &str, options: &Options) -> Macros {
    let mut macros = Macros::default();
    let models = options.models;
    for (on, definition) in
        [(models.openacc, "_OPENACC 202211"), (models.openmp, "_OPENMP 202111"), (models.cuda, "_CUDA 1")]
    {
        if on {
            macros.define(definition);
        }
    }
    macros.define(&format!("__FILE__ \"{}\"", file_name.replace('"', "\"\"")));
    for (name, value) in &options.defines {
        macros.define(&format!("{name} {value}"));
    }
    macros
}

struct Scanner<'a> {
    options: &'a Options,
    includes: &'a dyn Includes,
    cooked: Cooked,
    out: Mapped,
    macros: Macros,
    statement: code::Pending,
    directive: directive::Pending,
    /// Directives that wait for the statement before them to end.
    held: Vec<Mapped>,
    squeezed: Squeezed,
    /// The last fixed-form column of the file being read.
    columns: u32,
    line_number: u32,
    in_c_comment: bool,
    budget: preprocess::IncludeBudget,
    has_overlong_line: bool,
    /// The top file's name, until some file has code. A wrapper of `#` lines takes the form of what it includes.
    form_is_open_for: Option<&'a str>,
}

/// A place in the file being read.
struct Lines<'a> {
    text: &'a str,
    at: usize,
    number: u32,
    inclusion: u16,
    conditionals: Conditionals,
    inactive_since: Option<usize>,
}

impl Lines<'_> {
    /// The next line, without its line end.
    fn advance(&mut self) -> Option<Range<usize>> {
        let rest = self.text.get(self.at..).filter(|rest| !rest.is_empty())?;
        let line = rest.split('\n').next().unwrap_or(rest);
        let start = self.at;
        self.at = (start + line.len() + 1).min(self.text.len());
        self.number = self.number.saturating_add(1);
        Some(start..start + line.trim_end_matches(['\r', '\u{1a}']).len())
    }
}

fn text_range(range: Range<usize>) -> TextRange {
    TextRange::new(TextSize::new(range.start as u32), TextSize::new(range.end as u32))
}

impl Scanner<'_> {
    fn is_fixed(&self) -> bool {
        self.cooked.form == Form::Fixed
    }

    fn file_range(&self, inclusion: u16, range: TextRange) -> FileRange {
        FileRange { file: self.cooked.map.inclusions[usize::from(inclusion)].file, range }
    }

    fn report(&mut self, kind: ProblemKind, inclusion: u16, range: TextRange, message: String) {
        self.cooked.problems.push(Problem { kind, range: self.file_range(inclusion, range), message });
    }

    fn read_file(&mut self, text: &str, inclusion: u16) {
        if let Some(name) = self.form_is_open_for.filter(|_| inclusion == 0 || has_code(text)) {
            self.cooked.form = detect_form(name, text);
            self.form_is_open_for.take_if(|_| has_code(text));
        }
        let outer_columns = self.columns;
        if self.is_fixed() {
            self.columns = self.options.fixed_columns.unwrap_or_else(|| detect_columns(text, outer_columns));
        }
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut lines =
            Lines { text, at, number: 0, inclusion, conditionals: Conditionals::default(), inactive_since: None };
        while let Some(range) = lines.advance() {
            let line = &text[range.clone()];
            if self.is_cpp_line(line) {
                self.cpp_line(range, &mut lines);
            } else if lines.inactive_since.is_none() {
                (self.line_number, self.macros.line) = (lines.number, lines.number);
                let segments = [Segment { start: 0, source: text_range(range), inclusion, verbatim: true }];
                self.line(View { text: line, segments: &segments });
            }
        }
        self.end_conditionals(&mut lines);
        self.in_c_comment = false;
        if inclusion != 0 {
            self.columns = outer_columns;
        }
    }

    fn line(&mut self, line: View) {
        let Some(start) = self.after_c_comments(line.text) else { return };
        let bytes = line.text.as_bytes();
        let first = skip_blanks(bytes, start);
        let Some(&initial) = bytes.get(first) else { return };
        if start == 0 && self.is_fixed() {
            if is_fixed_comment(line.text) || (initial == b'$' && first == 0) {
                return self.comment(line, first);
            }
            if Fields::of(line.text, self.columns).continues {
                return self.fixed_code(line, 0);
            }
        } else if initial == b'!' || (initial == b'$' && !self.statement.continued) {
            return self.comment(line, first);
        }
        // A macro may turn its line into a directive or a comment.
        if self.macros.is_defined(&line.text[first..word_end(bytes, first)])
            && let Some(expanded) = self.macros.expand(line)
            && expanded.text.trim_ascii_start().starts_with('!')
        {
            return self.comment(expanded.view(), skip_blanks(expanded.text.as_bytes(), 0));
        }
        if start == 0 && self.is_fixed() { self.fixed_code(line, 0) } else { self.free_code(line, start) }
    }

    /// Where the line goes on after the C comments that it starts in or with; `None` if it does not.
    fn after_c_comments(&mut self, line: &str) -> Option<usize> {
        let first = skip_blanks(line.as_bytes(), 0);
        let may_open = !self.statement.continued && (!self.is_fixed() || first < 5);
        if !self.in_c_comment && may_open && line[first..].starts_with("//") {
            return None;
        }
        if !(self.in_c_comment || (may_open && line[first..].starts_with("/*"))) {
            return Some(0);
        }
        let end = line.find("*/");
        self.in_c_comment = end.is_none();
        end.map(|end| end + 2)
    }

    fn comment(&mut self, line: View, first: usize) {
        let in_fixed_columns = self.is_fixed() && first == 0;
        match sentinel::classify(&line.text[first..], in_fixed_columns, self.options.models) {
            Comment::Plain => {}
            Comment::Directive => self.directive_line(line, first),
            Comment::Conditional(length) if in_fixed_columns => self.fixed_code(line, length),
            Comment::Conditional(length) => self.free_code(line, first + length),
            Comment::Misspelled { name, length } => self.misspelled(line, first..first + length, first + name),
        }
    }

    fn finish(mut self) -> Cooked {
        self.flush();
        if let Some(origin) = self.macros.overflow {
            let message =
                format!("this file is not analysed: this macro grows too large, or nests over {MACRO_DEPTH} deep");
            self.report(ProblemKind::LimitPassed, origin.inclusion, origin.source, message);
        }
        // Analysing the text so far would take long, and find faults that only its end explains.
        if self.is_overgrown() {
            self.out.clear();
        }
        respell_fields(&mut self.out.text);
        respell_tabs(&mut self.out.text);
        self.out.text.shrink_to_fit();
        self.out.segments.shrink_to_fit();
        self.cooked.column_limit = if self.is_fixed() { self.columns } else { WIDE };
        self.cooked.text = self.out.text;
        self.cooked.map.set_segments(self.out.segments);
        self.cooked
    }

    fn is_overgrown(&self) -> bool {
        self.macros.overflow.is_some() || self.budget.is_overdrawn || self.has_overlong_line
    }

    /// Notes the first statement or directive that is longer than its limit.
    fn limit_length(&mut self, joined: View, start: usize, length: usize, is_directive: bool) {
        let (what, limit) = if is_directive { ("directive", DIRECTIVE_BYTES) } else { ("statement", STATEMENT_BYTES) };
        if length > limit && !self.is_overgrown() {
            self.has_overlong_line = true;
            let origin = joined.origin(start..joined.text.ceil_char_boundary(start + 1));
            let message =
                format!("this file is not analysed: this {what} is longer than {} KiB; split it", limit >> 10);
            self.report(ProblemKind::LimitPassed, origin.inclusion, origin.source, message);
        }
    }

    fn flush(&mut self) {
        self.end_directive();
        self.end_statement();
    }
}
