//! A file's text, and the conversion between its offsets and its lines and columns.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use fortwarp_source::{TextRange, TextSize};

/// What a column counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    Utf16,
    /// Characters, as the command line reports them.
    Utf32,
}

impl Encoding {
    fn width(self, character: char) -> u32 {
        match self {
            Encoding::Utf8 => character.len_utf8() as u32,
            Encoding::Utf16 => character.len_utf16() as u32,
            Encoding::Utf32 => 1,
        }
    }
}

/// Both fields start at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

/// Lines are numbered from 0, and end at LF, CRLF or CR.
#[derive(Debug)]
pub struct TextFile {
    path: PathBuf,
    text: OnceLock<Arc<str>>,
    /// Compressed. Few files of a large workspace are ever shown, so `text` is filled on first use.
    packed: Box<[u8]>,
    line_starts: OnceLock<Box<[u32]>>,
}

impl TextFile {
    pub fn new(path: PathBuf, text: Arc<str>) -> Self {
        Self { path, text: text.into(), packed: Box::default(), line_starts: OnceLock::new() }
    }

    pub(crate) fn packed(path: PathBuf, text: &str) -> Self {
        let packed = lz4_flex::compress_prepend_size(text.as_bytes()).as_slice().into();
        Self { path, text: OnceLock::new(), packed, line_starts: OnceLock::new() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &Arc<str> {
        self.text.get_or_init(|| self.unpacked())
    }

    /// The text without keeping it, for passes over a whole large workspace.
    pub fn borrowed(&self) -> Arc<str> {
        self.text.get().cloned().unwrap_or_else(|| self.unpacked())
    }

    fn unpacked(&self) -> Arc<str> {
        let bytes = lz4_flex::decompress_size_prepended(&self.packed).expect("it was packed here");
        str::from_utf8(&bytes).expect("text was packed").into()
    }

    /// Empty if the range belongs to another text.
    pub fn slice(&self, range: TextRange) -> &str {
        self.text().get(usize::from(range.start())..usize::from(range.end())).unwrap_or_default()
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let text = self.borrowed();
            let bytes = text.as_bytes();
            let ends_line =
                |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
            std::iter::once(0).chain((0..bytes.len()).filter(ends_line).map(|at| at as u32 + 1)).collect()
        })
    }

    /// The empty stretch after a final line end is not a line.
    pub fn line_count(&self) -> u32 {
        let starts = self.line_starts();
        starts.len() as u32 - u32::from(starts.last() == Some(&(self.borrowed().len() as u32)))
    }

    pub fn line_of(&self, offset: TextSize) -> u32 {
        self.line_starts().partition_point(|&start| start <= u32::from(offset)) as u32 - 1
    }

    /// A line with its line end. Past the last line, the empty range at the end of the text.
    pub fn full_line_range(&self, line: u32) -> TextRange {
        let start_of = |line: usize| self.line_starts().get(line).copied().unwrap_or(self.text().len() as u32).into();
        TextRange::new(start_of(line as usize), start_of(line as usize + 1))
    }

    /// A line without its line end.
    pub fn line_range(&self, line: u32) -> TextRange {
        let full = self.full_line_range(line);
        TextRange::at(full.start(), TextSize::of(self.slice(full).trim_end_matches(['\r', '\n'])))
    }

    pub fn line(&self, line: u32) -> &str {
        self.slice(self.line_range(line))
    }

    /// How this file ends its lines, judged by the first.
    pub fn line_end(&self) -> &'static str {
        match self.slice(self.full_line_range(0)).as_bytes() {
            [.., b'\r', b'\n'] => "\r\n",
            [.., b'\r'] if !self.text().contains('\n') => "\r",
            _ => "\n",
        }
    }

    pub fn position(&self, offset: TextSize, encoding: Encoding) -> Position {
        let line = self.line_of(offset);
        let bytes = usize::from(offset - self.line_range(line).start());
        let before = self.line(line).char_indices().take_while(|&(at, _)| at < bytes);
        Position { line, column: before.map(|(_, character)| encoding.width(character)).sum() }
    }

    /// A position past the end of its line or of the text means that end.
    pub fn offset(&self, position: Position, encoding: Encoding) -> TextSize {
        let mut offset = self.line_range(position.line).start();
        let mut column = 0;
        for character in self.line(position.line).chars() {
            column += encoding.width(character);
            if column > position.column {
                break;
            }
            offset += TextSize::of(character);
        }
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(text: &str) -> TextFile {
        TextFile::new("a.f90".into(), text.into())
    }

    #[test]
    fn columns_follow_the_encoding() {
        let file = file("x\r\né😀y\n");
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3), (Encoding::Utf32, 2)] {
            assert_eq!(file.position(9.into(), encoding), Position { line: 1, column });
            assert_eq!(file.offset(Position { line: 1, column }, encoding), 9.into());
        }
    }

    #[test]
    fn positions_out_of_range_are_clamped() {
        let file = file("ab\r\n😀");
        assert_eq!(file.offset(Position { line: 0, column: 9 }, Encoding::Utf16), 2.into());
        assert_eq!(file.offset(Position { line: 1, column: 1 }, Encoding::Utf16), 4.into());
        assert_eq!(file.offset(Position { line: u32::MAX, column: 0 }, Encoding::Utf16), 8.into());
        assert_eq!(file.position(99.into(), Encoding::Utf32), Position { line: 1, column: 1 });
    }

    #[test]
    fn a_packed_text_is_kept_whole_only_once_it_is_shown() {
        let file = TextFile::packed("a.f90".into(), "é\nb\n");
        assert_eq!((file.line_count(), &*file.borrowed(), file.text.get()), (2, "é\nb\n", None));
        assert_eq!((file.line(0), file.text.get().is_some()), ("é", true));
    }

    #[test]
    fn a_final_line_end_adds_no_line() {
        assert_eq!(["", "a", "a\n", "a\rb", "a\r\n\r\n"].map(|text| file(text).line_count()), [0, 1, 1, 2, 2]);
    }
}
