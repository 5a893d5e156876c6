//! Suggestions for misspelt words.

/// The candidate closest to `word`, if any is close enough to be what was meant.
pub fn nearest_spelling<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let tolerance = if word.len() <= 3 { 1 } else { (word.len() / 3).max(2) };
    candidates
        .into_iter()
        .map(|candidate| (strsim::damerau_levenshtein(word, candidate), candidate))
        .filter(|&(distance, candidate)| distance <= tolerance || (word.len() > 3 && candidate.starts_with(word)))
        .min()
        .map(|(_, candidate)| candidate)
}

#[test]
fn a_short_word_may_differ_in_one_letter_only() {
    assert_eq!((nearest_spelling("sol", ["cou"]), nearest_spelling("sqe", ["seq"])), (None, Some("seq")));
}
