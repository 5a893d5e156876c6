//! Macro definitions and their expansion.

use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use smol_str::SmolStr;
use text_size::TextRange;

use crate::form::without_comment;
use crate::limits::{MACRO_BYTES, MACRO_BYTES_PER_STATEMENT, MACRO_DEPTH};
use crate::mapped::{Mapped, Segment, View};
use crate::scan::{find_outside, is_word_byte, skip_blanks, string_end, word_end};

/// What an expansion costs beyond its bytes, so that macros that expand to nothing run out too.
const EXPANSION_COST: usize = 16;

struct Macro {
    name: SmolStr,
    /// Absent for an object-like macro.
    arity: Option<usize>,
    variadic: bool,
    body: Vec<Part>,
}

enum Part {
    Text(String),
    Argument(usize),
    /// An argument beside `##`, which is not expanded first.
    Pasted(usize),
    Quoted(usize),
}

#[derive(Default)]
pub(crate) struct Macros {
    table: FxHashMap<SmolStr, Rc<Macro>>,
    /// A bit for each byte that starts a macro's name, to spare most names the look-up.
    initials: u128,
    expanding: Vec<SmolStr>,
    spent: usize,
    spent_before_statement: usize,
    /// The value of `__LINE__`.
    pub line: u32,
    /// Set once a limit is passed, with the use that passed it. Nothing expands after that.
    pub overflow: Option<Segment>,
}

impl Macros {
    /// `definition` is what follows `#define`.
    pub fn define(&mut self, definition: &str) {
        let (name, rest) = definition.split_at(word_end(definition.as_bytes(), 0));
        let Some(initial) = name.bytes().next() else { return };
        let (parameters, body) = match rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
            Some((list, body)) => (Some(list.split(',').map(str::trim).collect::<Vec<_>>()), body.trim_ascii()),
            None => (None, rest.trim_ascii()),
        };
        let arity = parameters.as_ref().map(Vec::len);
        let mut parameters = parameters.unwrap_or_default();
        let variadic = parameters.last().is_some_and(|last| last.ends_with("..."));
        if let Some(last) = parameters.last_mut() {
            *last = if *last == "..." { "__VA_ARGS__" } else { last.trim_end_matches("...") };
        }
        let is_condition = body.contains("defined") || body.contains("!=");
        let body = if body.starts_with('!') || is_condition { body } else { without_comment(body) };
        self.initials |= 1 << initial;
        self.table
            .insert(name.into(), Rc::new(Macro { name: name.into(), arity, variadic, body: parts(body, &parameters) }));
    }

    pub fn undefine(&mut self, name: &str) {
        self.table.remove(name);
    }

    pub fn is_defined(&self, name: &str) -> bool {
        name.bytes().next().is_some_and(|initial| self.initials >> (initial & 127) & 1 == 1)
            && self.table.contains_key(name)
    }

    /// `None` if the text uses no macro.
    pub fn expand(&mut self, text: View) -> Option<Mapped> {
        self.next_use(text.text, 0..text.text.len())?;
        self.spent_before_statement = self.spent;
        let mut out = Mapped::default();
        self.expand_into(text, 0..text.text.len(), 0, &mut out);
        Some(out)
    }

    pub fn expand_text(&mut self, text: &str) -> String {
        let segments = [Segment { start: 0, source: TextRange::default(), inclusion: 0, verbatim: false }];
        self.expand(View { text, segments: &segments }).map_or_else(|| text.to_owned(), |mapped| mapped.text)
    }

    fn next_use(&self, text: &str, range: Range<usize>) -> Option<Range<usize>> {
        let bytes = &text.as_bytes()[..range.end];
        let mut at = range.start;
        while let Some(&byte) = bytes.get(at).filter(|_| self.overflow.is_none()) {
            if is_word_byte(byte) {
                let end = word_end(bytes, at);
                let word = &text[at..end];
                if word == "defined" {
                    let open = skip_blanks(bytes, end);
                    at = word_end(bytes, skip_blanks(bytes, open + usize::from(bytes.get(open) == Some(&b'('))));
                } else if word == "__LINE__" || (self.is_defined(word) && !self.expanding.iter().any(|it| it == word)) {
                    return Some(at..end);
                } else if let Some(kind) = word.find('_').filter(|_| byte.is_ascii_digit()) {
                    at += kind + 1;
                } else {
                    at = end;
                }
            } else {
                at = if matches!(byte, b'\'' | b'"') { string_end(bytes, at) } else { at + 1 };
            }
        }
        None
    }

    fn expand_into(&mut self, from: View, range: Range<usize>, depth: usize, out: &mut Mapped) {
        let bytes = &from.text.as_bytes()[..range.end];
        let mut at = range.start;
        while let Some(name) = self.next_use(from.text, at..range.end) {
            out.copy(from, at..name.start);
            at = name.end;
            let Some(definition) = self.table.get(&from.text[name.clone()]).map(|it| self.through_alias(it)) else {
                out.push(&self.line.to_string(), from.origin(name));
                continue;
            };
            let mut arguments = Vec::new();
            if definition.arity.is_some() {
                let Some(end) = split_arguments(bytes, at, &definition, &mut arguments) else {
                    let searched = if bytes.get(skip_blanks(bytes, at)) == Some(&b'(') { range.end - at } else { 0 };
                    self.charge(searched, depth, from.origin(name.clone()));
                    out.copy(from, name);
                    continue;
                };
                at = end;
            }
            let origin = from.origin(name.start..at);
            let replaced = self.substitute(&definition, from, &arguments, origin, depth);
            self.expanding.push(definition.name.clone());
            self.expand_into(replaced.view(), 0..replaced.text.len(), depth + 1, out);
            self.expanding.pop();
        }
        out.copy(from, at..range.end);
    }

    /// A macro that only names a function-like one takes the arguments that follow it.
    fn through_alias(&self, definition: &Rc<Macro>) -> Rc<Macro> {
        let target = match (definition.arity, definition.body.as_slice()) {
            (None, [Part::Text(name)]) => {
                self.table.get(name.as_str()).filter(|it| it.arity.is_some() && !self.expanding.contains(&it.name))
            }
            _ => None,
        };
        Rc::clone(target.unwrap_or(definition))
    }

    fn substitute(
        &mut self,
        definition: &Macro,
        from: View,
        arguments: &[Range<usize>],
        origin: Segment,
        depth: usize,
    ) -> Mapped {
        let mut out = Mapped::default();
        self.charge(EXPANSION_COST, depth, origin);
        for part in &definition.body {
            if self.overflow.is_some() {
                return Mapped::default();
            }
            let before = out.text.len();
            let argument = |index: &usize| arguments.get(*index).cloned().unwrap_or_default();
            match part {
                Part::Text(text) => out.push(text, origin),
                Part::Argument(index) => self.expand_into(from, argument(index), depth + 1, &mut out),
                Part::Pasted(index) => out.copy(from, argument(index)),
                Part::Quoted(index) => {
                    out.push(&format!("\"{}\"", from.text[argument(index)].replace('"', "\"\"")), origin)
                }
            }
            self.charge(out.text.len() - before + 1, depth, origin);
        }
        out
    }

    fn charge(&mut self, bytes: usize, depth: usize, origin: Segment) {
        self.spent += bytes;
        let in_statement = self.spent - self.spent_before_statement;
        if self.spent > MACRO_BYTES || in_statement > MACRO_BYTES_PER_STATEMENT || depth > MACRO_DEPTH {
            self.overflow.get_or_insert(origin);
        }
    }
}

/// Reads the list that follows a macro's name, and returns its end.
fn split_arguments(bytes: &[u8], at: usize, definition: &Macro, arguments: &mut Vec<Range<usize>>) -> Option<usize> {
    let mut at = Some(skip_blanks(bytes, at)).filter(|&open| bytes.get(open) == Some(&b'('))?;
    while bytes[at] != b')' {
        let takes_rest = definition.variadic && definition.arity == Some(arguments.len() + 1);
        let start = skip_blanks(bytes, at + 1);
        at = find_outside(bytes, start, |byte| byte == b')' || (byte == b',' && !takes_rest))?;
        arguments.push(start..start + bytes[start..at].trim_ascii_end().len());
    }
    Some(at + 1)
}

fn parts(body: &str, parameters: &[&str]) -> Vec<Part> {
    let bytes = body.as_bytes();
    let positions: FxHashMap<&str, usize> = parameters.iter().enumerate().rev().map(|(at, name)| (*name, at)).collect();
    let (mut parts, mut text, mut at) = (Vec::new(), String::new(), 0);
    while let Some(&byte) = bytes.get(at) {
        let end = match byte {
            b'\'' | b'"' => string_end(bytes, at),
            _ => word_end(bytes, at).max(body.ceil_char_boundary(at + 1)),
        };
        if body[at..].starts_with("##") {
            text.truncate(text.trim_ascii_end().len());
            at = skip_blanks(bytes, at + 2);
            continue;
        }
        if body[at..].starts_with("/**/") {
            at += "/**/".len();
            continue;
        }
        if let Some(&index) = positions.get(&body[at..end]) {
            let pasted =
                body[..at].trim_ascii_end().ends_with("##") || body[end..].trim_ascii_start().starts_with("##");
            let quoted = text.ends_with('#') && text.pop().is_some();
            parts.push(Part::Text(std::mem::take(&mut text)));
            parts.push(match (quoted, pasted) {
                (true, _) => Part::Quoted(index),
                (false, true) => Part::Pasted(index),
                (false, false) => Part::Argument(index),
            });
        } else {
            text.push_str(&body[at..end]);
        }
        at = end;
    }
    parts.push(Part::Text(text));
    parts
}
