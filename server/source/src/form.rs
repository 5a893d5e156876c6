//! Tells fixed form from free, and 72 columns from 132.

use crate::scan::{digits_end, find_outside, skip_blanks, skip_while};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Form {
    #[default]
    Free,
    Fixed,
}

pub(crate) const NARROW: u32 = 72;
pub(crate) const WIDE: u32 = 132;
/// Stands for a build that sets no limit; it is the longest line of Fortran 2023.
const UNLIMITED: u32 = 10_000;

/// The suffix decides, unless the text clearly says otherwise.
pub(crate) fn detect_form(file_name: &str, text: &str) -> Form {
    const ENOUGH: u32 = 50;
    let suffix = file_name.rsplit_once('.').map_or("", |(_, suffix)| suffix).to_ascii_lowercase();
    let (mut fixed, mut free) = (0, 0);
    let mut continued = false;
    for line in fortran_lines(text) {
        let bytes = line.as_bytes();
        let indent = skip_blanks(bytes, 0);
        let Some(&first) = bytes.get(indent).filter(|&&first| first != b'!') else { continue };
        let in_column_six = line.starts_with("     ") && indent == 5 && !first.is_ascii_alphabetic();
        if continued {
            free += u32::from(!in_column_six);
        } else if is_surely_fixed_comment(bytes) {
            fixed += 1;
            continue;
        } else if in_column_six {
            fixed += u32::from(!first.is_ascii_digit() || digits_end(bytes, indent) == 6);
        } else if indent < 5 && first.is_ascii_alphabetic() && !line[..indent].contains('\t') {
            if indent == 0 && matches!(first, b'c' | b'C' | b'd' | b'D') && !line.trim_ascii_end().ends_with('&') {
                continue;
            }
            free += 1;
        }
        continued = without_comment(line).ends_with('&');
        if fixed + free >= ENOUGH {
            break;
        }
    }
    let is_fixed = match suffix.as_str() {
        "f" | "for" | "ftn" | "f77" => free < 2 || free <= fixed,
        "f90" | "f95" | "f03" | "f08" | "f18" | "f23" => fixed > 0 && free == 0,
        _ => fixed > 2 * free,
    };
    if is_fixed { Form::Fixed } else { Form::Free }
}

/// Whether any line could tell the forms apart. The comments of a C header cannot.
pub(crate) fn has_code(text: &str) -> bool {
    let mut in_c_comment = false;
    fortran_lines(text).map(str::trim_ascii).any(|line| {
        let is_comment = in_c_comment || line.starts_with("/*");
        in_c_comment = is_comment && !line.contains("*/");
        !is_comment && !line.is_empty() && !line.starts_with('!')
    })
}

fn is_surely_fixed_comment(line: &[u8]) -> bool {
    match line {
        [b'*', ..] | [b'c' | b'C'] => true,
        [b'c' | b'C', b'=', b'=', ..] => true,
        [b'c' | b'C', second, ..] if !second.is_ascii_alphanumeric() && *second != b'_' => {
            !matches!(line.get(skip_blanks(line, 1)), Some(b'=' | b'(' | b'%' | b':' | b'[' | b'&'))
        }
        _ => false,
    }
}

/// Weighs code past column 72 against sequence numbers there. With neither, the answer is `otherwise`.
pub(crate) fn detect_columns(text: &str, otherwise: u32) -> u32 {
    let (mut code, mut numbered, mut passes_wide) = (0, 0, false);
    for line in fortran_lines(text).filter(|line| line.len() > 66 && !is_fixed_comment(line)) {
        let fields = Fields::of(line, NARROW);
        let end = fields.body + without_comment(&line[fields.body..]).len();
        if end > fields.limit {
            let tail = &line[fields.limit..end];
            let kept = &line.as_bytes()[fields.body..fields.limit];
            let is_remark = kept.ends_with(b"  ") && tail.bytes().all(|it| it.is_ascii_alphanumeric() || it == b' ');
            if is_sequence_field(tail) || is_remark {
                numbered += 1;
            } else if tail.trim_ascii() != "&" {
                code += 1;
                passes_wide |= tail.len() > (WIDE - NARROW) as usize && end > Fields::of(line, WIDE).limit;
            }
        }
    }
    match (code, numbered) {
        (0, 0) => otherwise,
        _ if code <= numbered => NARROW,
        _ if passes_wide => UNLIMITED,
        _ => WIDE,
    }
}

/// Columns 73 to 80 of a punched card: `SUB00120`.
pub(crate) fn is_sequence_field(tail: &str) -> bool {
    let tail = tail.trim_ascii_end().as_bytes();
    (5..=8).contains(&tail.len())
        && tail.last().is_some_and(u8::is_ascii_digit)
        && tail.iter().all(|&byte| byte.is_ascii_alphanumeric() || b" ._-".contains(&byte))
}

pub(crate) fn is_fixed_comment(line: &str) -> bool {
    let indent = skip_blanks(line.as_bytes(), 0);
    match line.as_bytes().get(indent) {
        None => true,
        Some(b'!') => indent != 5 || line[..indent].contains('\t'),
        Some(first) => indent == 0 && b"cC*dD".contains(first),
    }
}

/// The lines that are no part of a preprocessor directive.
fn fortran_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut spliced = false;
    text.trim_start_matches('\u{feff}').lines().filter(move |line| {
        let is_cpp = spliced || (line.trim_ascii_start().starts_with('#') && !line.starts_with("     #"));
        spliced = is_cpp && line.trim_ascii_end().ends_with('\\');
        !is_cpp
    })
}

pub(crate) fn without_comment(line: &str) -> &str {
    let bytes = line.as_bytes();
    let mut at = 0;
    while let Some(stop) = find_outside(bytes, at, |byte| matches!(byte, b'!' | b'(' | b'[')) {
        if bytes[stop] == b'!' {
            return line[..stop].trim_ascii_end();
        }
        at = stop + 1;
    }
    line.trim_ascii_end()
}

/// Where the fields of a fixed-form line lie, in bytes.
pub(crate) struct Fields {
    pub label_end: usize,
    pub continues: bool,
    pub body: usize,
    /// The end of the last column, or of the line.
    pub limit: usize,
}

impl Fields {
    pub fn of(line: &str, columns: u32) -> Self {
        Self::after_sentinel(line, 0, columns)
    }

    /// The first `sentinel` bytes count as blanks.
    pub fn after_sentinel(line: &str, sentinel: usize, columns: u32) -> Self {
        let bytes = line.as_bytes();
        let label_end = skip_while(bytes, sentinel, |byte| byte == b' ' || byte.is_ascii_digit()).min(5).max(sentinel);
        let (continues, body) = match bytes[label_end..] {
            [b'\t', b'1'..=b'9' | b'&', ..] => (true, label_end + 2),
            [b'\t', ..] => (false, label_end + 1),
            [b'&', ..] => (true, label_end + 1),
            [mark, ..] if label_end == 5 => (!matches!(mark, b' ' | b'0'), line.ceil_char_boundary(6)),
            _ => (false, label_end),
        };
        let width = (columns as usize).saturating_sub(6);
        let beyond = (line.len() > body + width).then(|| line[body..].char_indices().nth(width)).flatten();
        Self { label_end, continues, body, limit: beyond.map_or(line.len(), |(at, _)| body + at) }
    }
}
