//! What each name and directive word is, for colouring.

use fortwarp_source::{CookedRange, FileId, TextRange, TextSize};
use fortwarp_syntax::ast::Directive;
use fortwarp_workspace::Snapshot;

use super::Kind;
use super::mention::mentions;
use super::references::Meanings;
use super::resident::resident_mentions;
use crate::edit::line::{Format, Line, LineKind};
use crate::walk::{directives_of, units};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Name(Kind),
    /// A sentinel, or the name of a directive or a clause.
    Directive,
    /// A line that the preprocessor leaves out.
    Inactive,
}

/// Never more than one line long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub range: TextRange,
    pub kind: TokenKind,
    pub is_builtin: bool,
    pub is_on_device: bool,
}

/// In order, and not overlapping.
pub fn tokens(snapshot: &Snapshot, file: FileId) -> Vec<Token> {
    let Some(source) = snapshot.sources_holding(file).next() else { return Vec::new() };
    let (text, program) = (snapshot.text(file), snapshot.program());
    let plain = |range, kind| Token { range, kind, is_builtin: false, is_on_device: false };
    let written = |range: CookedRange| {
        let pieces = source.cooked.map.editable_pieces(range).into_iter().flatten();
        pieces.filter(|piece| piece.file == file).map(|piece| piece.range)
    };
    let mut tokens = Vec::new();

    let mut meanings = Meanings::new(snapshot, source);
    let all = mentions(&source.sema, CookedRange::new(0, source.cooked.text.len() as u32)).into_iter();
    let own = all.filter(|mention| written(mention.range).next().is_some());
    let mut named: Vec<_> = own.filter_map(|mention| Some((mention, meanings.of(&mention)?))).collect();
    named.retain(|(_, entity)| !entity.symbol().is_some_and(|id| program.is_unresolved(id)));
    named.retain(|(_, entity)| entity.kind(program) != Kind::Label);
    let symbols: Vec<_> = named.iter().filter_map(|(mention, entity)| Some((*mention, entity.symbol()?))).collect();
    let resident = resident_mentions(snapshot, source, &symbols);
    for (mention, entity) in named {
        let is_on_device = resident.contains(&mention.range);
        let (kind, is_builtin) = (TokenKind::Name(entity.kind(program)), entity.span(program).is_none());
        tokens.extend(written(mention.range).map(|range| Token { range, kind, is_builtin, is_on_device }));
    }
    let words = units(source.ast()).flat_map(directives_of).flat_map(directive_words);
    tokens.extend(words.flat_map(written).map(|range| plain(range, TokenKind::Directive)));

    let inactive: Vec<TextRange> =
        source.cooked.inactive.iter().filter(|left| left.file == file).map(|left| left.range).collect();
    for number in 0..text.line_count() {
        let (range, line) = (text.line_range(number), Line::split(text.line(number), Format::of(source)));
        if line.kind != LineKind::Preprocessor && inactive.iter().any(|left| left.contains(range.start())) {
            tokens.push(plain(range, TokenKind::Inactive));
        } else if let LineKind::Directive(_) = line.kind {
            // In `end data`, the first word is no part of the directive's name.
            let end = fortwarp_source::scan::strip_word(line.code, "end").map_or("", |_| "end");
            let start = range.start() + TextSize::of(line.head) - TextSize::of(line.head.trim_start());
            let length = if end.is_empty() {
                TextSize::of(line.head.trim())
            } else {
                TextSize::of(line.head.trim_start()) + TextSize::of(end)
            };
            tokens.push(plain(TextRange::at(start, length), TokenKind::Directive));
        }
    }

    tokens.retain(|token| !token.range.is_empty() && !text.slice(token.range).contains('\n'));
    tokens.sort_by_key(|token| token.range.start());
    tokens.dedup_by(|later, earlier| later.range.start() < earlier.range.end());
    tokens
}

fn directive_words(directive: &Directive) -> impl Iterator<Item = CookedRange> {
    let clauses = directive.clauses.iter().flat_map(|clause| [&clause.name].into_iter().chain(&clause.modifiers));
    directive.words.iter().chain(clauses).map(|word| word.range)
}
