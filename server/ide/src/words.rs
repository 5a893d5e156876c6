//! Finding names in text that has no syntax tree.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use fortwarp_source::scan::is_word_byte;

use crate::edit::line::unquoted;

/// Finds one name as a whole word, in any case.
pub(crate) struct WordSearch(Option<AhoCorasick>);

impl WordSearch {
    pub(crate) fn new(word: &str) -> Self {
        let searcher = AhoCorasick::builder().ascii_case_insensitive(true).build([word]);
        Self(searcher.ok().filter(|_| !word.is_empty()))
    }

    /// The kind of a literal, as in `1.0_dp` or `ucs4_'a'`, counts as a word.
    pub(crate) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let bytes = text.as_bytes();
        let stands_alone = move |found: &Range<usize>| {
            let starts = match bytes[..found.start] {
                [.., b'0'..=b'9' | b'.', b'_'] | [] => true,
                [.., last] => !is_word_byte(last),
            };
            let ends = match bytes[found.end..] {
                [b'_', b'\'' | b'"', ..] | [] => true,
                [next, ..] => !is_word_byte(next),
            };
            starts && ends
        };
        self.0.iter().flat_map(move |searcher| searcher.find_iter(text)).map(|found| found.range()).filter(stands_alone)
    }

    /// Also within a longer word, as after the `C` that starts a fixed-form comment.
    pub(crate) fn is_part_of(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|searcher| searcher.is_match(text))
    }

    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        self.find(text).next().is_some()
    }
}

/// The names and keywords outside string literals, with their offsets.
pub(crate) fn words(code: &str) -> impl Iterator<Item = (usize, &str)> {
    let starts = unquoted(code).filter(|&(at, first)| first.is_ascii_alphabetic() && last_word(&code[..at]).is_empty());
    starts.map(|(at, _)| (at, &code[word_around(code, at)]))
}

/// The word that `text` ends in, which may be empty.
pub(crate) fn last_word(text: &str) -> &str {
    &text[text.len() - text.bytes().rev().take_while(|&byte| is_word_byte(byte)).count()..]
}

/// The word that touches an offset, which may be empty.
pub(crate) fn word_around(text: &str, offset: usize) -> Range<usize> {
    let Some((before, after)) = text.split_at_checked(offset) else { return 0..0 };
    offset - last_word(before).len()..offset + after.bytes().take_while(|&byte| is_word_byte(byte)).count()
}

/// `text` with each use of one word replaced.
pub(crate) fn replace_word(text: &str, old: &str, new: &str) -> String {
    let found: Vec<_> = words(text).filter(|(_, word)| word.eq_ignore_ascii_case(old)).collect();
    let mut text = text.to_string();
    found.iter().rev().for_each(|&(at, _)| text.replace_range(at..at + old.len(), new));
    text
}

/// The end of a message about a misspelt word; empty if nothing comes close.
pub(crate) fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map(|nearest| format!("; did you mean `{nearest}`?")).unwrap_or_default()
}
