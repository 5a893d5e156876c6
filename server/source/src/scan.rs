//! Small scanners over Fortran text, which skip strings and match parentheses.

use std::borrow::Cow;

/// Text whose lines all end in a bare CR, with LF in its place. To a compiler, a CR among LFs ends no line.
pub fn with_line_feeds(text: &str) -> Cow<'_, str> {
    if text.contains('\n') { text.into() } else { text.replace('\r', "\n").into() }
}

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

/// The first position from `at` whose byte fails `accept`.
pub fn skip_while(bytes: &[u8], at: usize, accept: impl Fn(u8) -> bool) -> usize {
    at + bytes.iter().skip(at).take_while(|&&byte| accept(byte)).count()
}

pub fn skip_blanks(bytes: &[u8], at: usize) -> usize {
    skip_while(bytes, at, |byte| byte.is_ascii_whitespace())
}

pub fn word_end(bytes: &[u8], at: usize) -> usize {
    skip_while(bytes, at, is_word_byte)
}

pub fn digits_end(bytes: &[u8], at: usize) -> usize {
    skip_while(bytes, at, |byte| byte.is_ascii_digit())
}

/// What follows `prefix`, in any case.
pub fn strip_word<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The position after the quote that closes the one at `open`, or the end of the text.
pub fn string_end(bytes: &[u8], open: usize) -> usize {
    let quote = bytes[open];
    (skip_while(bytes, open + 1, |byte| byte != quote) + 1).min(bytes.len())
}

/// The position after the bracket that closes the one at `open`.
pub fn group_end(bytes: &[u8], open: usize) -> Option<usize> {
    find_outside(bytes, open + 1, |byte| matches!(byte, b')' | b']')).map(|close| close + 1)
}

/// The first wanted byte from `at` that is in no string and in no bracket opened since.
pub fn find_outside(bytes: &[u8], mut at: usize, wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let mut depth = 0u32;
    while let Some(&byte) = bytes.get(at) {
        match byte {
            _ if depth == 0 && wanted(byte) => return Some(at),
            b'\'' | b'"' => at = string_end(bytes, at) - 1,
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    None
}

/// Where the `=` or `=>` stands, if the text from `at` starts as an assignment does: `a(i)%b =`.
pub fn assignment_operator(bytes: &[u8], at: usize) -> Option<usize> {
    let mut at = Some(word_end(bytes, at)).filter(|&end| end > at)?;
    loop {
        at = skip_blanks(bytes, at);
        match bytes.get(at)? {
            b'(' | b'[' => at = group_end(bytes, at)?,
            b'%' => at = word_end(bytes, skip_blanks(bytes, at + 1)),
            b'=' => return Some(at),
            _ => return None,
        }
    }
}
