//! The two coordinate systems: the user's text, and the cooked text that the parser reads.

use text_size::TextRange;

/// A file of the workspace, whether a source or an included one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileId(pub u32);

/// Bytes of a file as the user sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileRange {
    pub file: FileId,
    pub range: TextRange,
}

/// Bytes of cooked text: one statement a line, with includes and macros expanded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CookedRange {
    pub start: u32,
    pub end: u32,
}

impl CookedRange {
    pub fn new(start: u32, end: u32) -> Self {
        Self { start, end }
    }

    pub fn cover(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The end counts, as a cursor just after a name is still on it.
    pub fn touches(self, offset: u32) -> bool {
        self.start <= offset && offset <= self.end
    }

    /// The first of some items, which are sorted by their ends, whose range contains this one.
    pub fn holder_in<T>(self, items: &[T], range_of: impl Fn(&T) -> Self) -> Option<&T> {
        let first = items.partition_point(|item| range_of(item).end < self.end);
        items[first..].iter().find(|item| range_of(item).contains(self))
    }

    pub fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    /// The part of `cooked` in this range; empty if the range belongs to another text.
    pub fn slice(self, cooked: &str) -> &str {
        cooked.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

/// A range in the cooked text of one source file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub file: FileId,
    pub range: CookedRange,
}

impl Span {
    pub fn contains(self, other: Self) -> bool {
        self.file == other.file && self.range.contains(other.range)
    }
}
