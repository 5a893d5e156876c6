//! Blocks of text as Markdown or plain text. Source text stays text in both.

use fortwarp_ide::Block;
use tower_lsp::lsp_types::{MarkupContent, MarkupKind};

pub fn content(blocks: &[Block], markdown: bool) -> MarkupContent {
    let rendered = blocks.iter().map(|block| match block {
        Block::Fortran(code) if markdown => fenced("fortran", code),
        Block::Table(rows) if markdown => fenced("text", rows),
        Block::Prose(text) if markdown => escaped(text),
        plain => plain.text().trim_end().into(),
    });
    let kind = if markdown { MarkupKind::Markdown } else { MarkupKind::PlainText };
    MarkupContent { kind, value: rendered.collect::<Vec<_>>().join("\n\n") }
}

/// For a notice. It is plain text, but VS Code makes a link in it one that can run a command.
pub fn unlinked(text: &str) -> String {
    text.replace("](", "] (")
}

/// A code block whose fence is longer than any run of backticks in it.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Keeps lines, and code between backticks. It escapes only what would be read as markup, since some editors show
/// the backslashes.
pub fn escaped(text: &str) -> String {
    let ends_emphasis = |(at, _): (usize, &str)| !text[at + 1..].starts_with(char::is_alphanumeric);
    let pairs = Pairs {
        stars: text.matches('*').count() > 1,
        tildes: text.matches('~').count() > 1,
        underscores: text.match_indices('_').any(ends_emphasis) && text.matches('_').count() > 1,
    };
    // Indentation would make a block of code.
    let lines = text.lines().flat_map(|line| line.split('\r')).map(|line| escaped_line(line.trim_ascii(), pairs));
    lines.collect::<Vec<_>>().join("  \n")
}

/// For a cell of a table.
pub fn escaped_cell(text: &str) -> String {
    // Nothing starts a line there.
    escaped(&format!(". {}", text.replace(['\r', '\n'], " ")))[1..].trim_start().replace('|', "\\|")
}

/// Which marks of emphasis could find a partner.
#[derive(Clone, Copy)]
struct Pairs {
    stars: bool,
    tildes: bool,
    underscores: bool,
}

fn escaped_line(line: &str, pairs: Pairs) -> String {
    let has_paired_ticks = line.matches('`').count().is_multiple_of(2) && !line.contains("``");
    let (block_mark, mut is_code, mut result) = (block_mark(line), false, String::new());
    for (at, character) in line.char_indices() {
        let rest = &line[at + character.len_utf8()..];
        let is_markup = match character {
            _ if block_mark == Some(at) => true,
            '`' => !has_paired_ticks,
            '<' => rest.starts_with(|next: char| !next.is_whitespace() && (next != '=' || rest.contains('@'))),
            ']' => rest.starts_with(['(', '[', ':']),
            '&' => rest.trim_start_matches(|next: char| next.is_ascii_alphanumeric() || next == '#').starts_with(';'),
            '*' => pairs.stars,
            '~' => pairs.tildes,
            '_' => pairs.underscores && !line[..at].trim_end_matches('_').ends_with(char::is_alphanumeric),
            '\\' => rest.starts_with(|next: char| next.is_ascii_punctuation()),
            _ => false,
        };
        is_code ^= character == '`' && has_paired_ticks;
        if is_markup && !is_code {
            result.push('\\');
        }
        result.push(character);
    }
    result
}

/// Where the mark stands that would make this line a heading, a quotation, an item, a rule or part of a table.
fn block_mark(line: &str) -> Option<usize> {
    let digits = line.bytes().take_while(u8::is_ascii_digit).count();
    let is_item = |marks: &[u8]| match line.as_bytes()[digits..] {
        [mark] | [mark, b' ' | b'\t', ..] => marks.contains(&mark),
        _ => false,
    };
    let is_block = match digits {
        0 => line.starts_with(['#', '>']) || is_item(b"-+*") || line.bytes().all(|byte| b"-=|: \t".contains(&byte)),
        _ => is_item(b".)"),
    };
    is_block.then_some(digits)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;
    use pulldown_cmark::{Event, Options, Parser, Tag};

    use super::*;

    #[test]
    fn only_markup_is_escaped() {
        let prose = "![x](u) <b> a*b*c, `p<q` and n < 2\n-----\nh_mid - 1.5 & _OPENACC";
        assert_eq!(
            content(&[Block::Fortran("s = '```'".into()), Block::Prose(prose.into())], true).value,
            "````fortran\ns = '```'\n````\n\n![x\\](u) \\<b> a\\*b\\*c, `p<q` and n < 2  \n\\-----  \nh_mid - 1.5 & _OPENACC"
        );
    }

    #[rustfmt::skip]
    const PIECES: &[&str] = &[
        "a", "é", "1", " ", "    ", "\t", "\n", "\n", "\r", "*", "_", "~", "`", "\\", "#", ">", "<", "-", "+", "=", "|", ":",
        ".", ")", "(", "[", "]", "!", "&", "lt;", "@b>", "b>", "[x](command:y)",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_markdown_reader_sees_the_same_text(pieces in prop::collection::vec(select(PIECES), 0..10)) {
            let (text, mut shown) = (pieces.concat(), String::new());
            for event in Parser::new_ext(&escaped(&text), Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
                match event {
                    Event::Text(part) => shown += &part,
                    Event::Code(part) => shown += &format!("`{part}`"),
                    Event::Start(Tag::Paragraph) | Event::End(_) | Event::HardBreak => {}
                    markup => prop_assert!(false, "{markup:?}"),
                }
            }
            prop_assert_eq!(shown.replace(char::is_whitespace, ""), text.replace(char::is_whitespace, ""));
        }
    }
}
