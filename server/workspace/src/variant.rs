//! Reading a source again: as another build would, to navigate code that this one leaves out, or after a trial edit.

use std::path::Path;
use std::sync::Arc;

use fortwarp_sema::SourceFile;
use fortwarp_source::scan::{is_word_byte, word_end};
use fortwarp_source::{FileId, Includes, Models, Options, TextRange, cook};

use crate::{Fypp, Source, TextFile};

/// A conditional line that decides whether some line is read, and what it must say for that.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Condition {
    line: u32,
    holds: bool,
}

/// The keyword and the rest of a preprocessor line.
fn directive(line: &str) -> Option<(&str, &str)> {
    let body = line.trim_start().strip_prefix('#')?.trim_start();
    Some(body.split_at(word_end(body.as_bytes(), 0)))
}

/// The conditionals around a line, innermost first.
pub(crate) fn conditions_of(text: &TextFile, line: u32) -> impl Iterator<Item = Condition> {
    let (mut depth, mut is_own_branch) = (0, true);
    (0..line).rev().filter_map(move |line| {
        match (directive(text.line(line))?.0, depth) {
            ("endif", _) => depth += 1,
            ("if" | "ifdef" | "ifndef", 1..) => depth -= 1,
            ("else", 0) => is_own_branch = false,
            (keyword @ ("if" | "ifdef" | "ifndef" | "elif"), 0) => {
                return Some(Condition { line, holds: std::mem::replace(&mut is_own_branch, keyword != "elif") });
            }
            _ => {}
        }
        None
    })
}

impl Condition {
    /// Each macro that it tests, with whether that must be defined.
    fn macros(self, text: &TextFile) -> impl Iterator<Item = (&str, bool)> {
        let (keyword, operand) = directive(text.line(self.line)).unwrap_or_default();
        tested_macros(operand)
            .map(move |(name, is_negated)| (name, self.holds != (is_negated != (keyword == "ifndef"))))
    }
}

/// The macros that must be defined for the first branch of some left-out lines to be read.
pub(crate) fn macros_wanted(text: &TextFile, left_out: TextRange) -> Vec<&str> {
    let condition = conditions_of(text, text.line_of(left_out.start())).take(1);
    condition.flat_map(|own| own.macros(text)).filter(|(_, is_defined)| *is_defined).map(|(name, _)| name).collect()
}

/// The source with each condition forced and every conditional sentinel on. Its positions are those of the real text.
///
/// The macros that a forced condition tests are set to match, since the declarations that its code needs are
/// usually under the same ones.
pub(crate) fn variant(
    source: &Source,
    mut options: Options,
    conditions: &[Condition],
    sentinels: bool,
) -> Option<Source> {
    let mut text = source.text.text().to_string();
    for &condition @ Condition { line, holds } in conditions {
        let (keyword, _) = directive(source.text.line(line))?;
        condition.macros(&source.text).for_each(|(name, is_defined)| set_macro(&mut options, name, is_defined));

        let last = (line..).find(|&line| !source.text.line(line).ends_with('\\'))?;
        let range = std::ops::Range::<usize>::from(source.text.line_range(line).cover(source.text.line_range(last)));
        let forced = format!("#{} {}", if keyword == "elif" { "elif" } else { "if" }, u8::from(holds));
        text.replace_range(range.clone(), &format!("{forced:<0$}", range.len()));
    }
    if sentinels {
        options.models = Models { openacc: true, openmp: true, cuda: true, ..options.models };
    }
    (text.len() == source.text.text().len())
        .then(|| reread(source.file, source.fypp.clone(), &source.text, source.included.clone(), &text, &options))?
}

/// The source with other text in one of its files.
pub(crate) fn edited(source: &Source, options: &Options, file: FileId, text: &Arc<TextFile>) -> Option<Source> {
    let current = |own: FileId, old: &Arc<TextFile>| if own == file { text.clone() } else { old.clone() };
    let included = source.included.iter().map(|(own, old)| (*own, current(*own, old))).collect();
    let main = current(source.file, &source.text);
    reread(source.file, source.fypp.clone(), &main, included, main.text(), options)
}

/// Reads `code` in the place of `text`. `None` for a template, since a snapshot runs nothing.
fn reread(
    file: FileId,
    fypp: Fypp,
    text: &Arc<TextFile>,
    included: Vec<(FileId, Arc<TextFile>)>,
    code: &str,
    options: &Options,
) -> Option<Source> {
    (fypp == Fypp::Unused).then(|| {
        let name = text.path().file_name().unwrap_or_default().to_string_lossy();
        let cooked = Arc::new(cook(file, &name, code, options, &KnownIncludes(&included)));
        let sema = Arc::new(SourceFile::new(file, text.path(), cooked.clone(), fortwarp_syntax::parse(&cooked)));
        Source { file, text: text.clone(), cooked, sema, fypp, included }
    })
}

fn set_macro(options: &mut Options, name: &str, is_defined: bool) {
    match name {
        "_OPENACC" => options.models.openacc = is_defined,
        "_OPENMP" => options.models.openmp = is_defined,
        "_CUDA" => options.models.cuda = is_defined,
        _ if !is_defined => options.defines.retain(|(known, _)| known != name),
        _ if options.defines.iter().any(|(known, _)| known == name) => {}
        _ => options.defines.push((name.into(), "1".into())),
    }
}

/// Each macro in a condition, with whether a `!` stands before it.
fn tested_macros(condition: &str) -> impl Iterator<Item = (&str, bool)> {
    condition.split(['&', '|']).filter_map(|term| {
        let mut words = term.split(|character: char| !character.is_ascii() || !is_word_byte(character as u8));
        let name = words.find(|word| !word.is_empty() && *word != "defined")?;
        (!name.starts_with(|first: char| first.is_ascii_digit()))
            .then(|| (name, term.trim_start_matches([' ', '(']).starts_with('!')))
    })
}

/// Only the files that the real build includes, since a snapshot reads no others.
struct KnownIncludes<'a>(&'a [(FileId, Arc<TextFile>)]);

impl Includes for KnownIncludes<'_> {
    fn find(&self, name: &str, _: FileId) -> Option<(FileId, Arc<str>)> {
        let (file, text) = self.0.iter().find(|(_, text)| text.path().file_name() == Path::new(name).file_name())?;
        Some((*file, text.text().clone()))
    }
}
