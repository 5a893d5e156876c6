//! The way from cooked text back to the user's files, and from there to cooked text.

use text_size::{TextRange, TextSize};

use crate::mapped::{Segment, segment_at};
use crate::stretch::Stretch;
use crate::{CookedRange, FileId, FileRange};

/// One reading of a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Inclusion {
    pub file: FileId,
    /// The line of the top file that brought it in, directly or not.
    pub site: TextRange,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SourceMap {
    segments: Vec<Segment>,
    stretches: Box<[Stretch]>,
    /// The top file comes first.
    pub(crate) inclusions: Vec<Inclusion>,
}

impl Default for SourceMap {
    fn default() -> Self {
        let top = Inclusion { file: FileId(0), site: TextRange::default() };
        Self { segments: Vec::new(), stretches: Box::default(), inclusions: vec![top] }
    }
}

impl SourceMap {
    pub(crate) fn segments(&self) -> &[Segment] {
        &self.segments
    }

    pub(crate) fn set_segments(&mut self, segments: Vec<Segment>) {
        self.stretches = Stretch::all(&segments);
        self.segments = segments;
    }

    /// The file that was cooked.
    pub fn file(&self) -> FileId {
        self.inclusions[0].file
    }

    /// The text to show for `range`. An expansion shows as the macro's use, and a range that crosses files shows in
    /// the top file.
    pub fn display_range(&self, range: CookedRange) -> FileRange {
        match self.touched(range) {
            segments @ [first, ..] if segments.last().is_some_and(|last| last.inclusion == first.inclusion) => {
                let source = |segment: &Segment| segment.source_of(range.start..range.end);
                let whole = source(first).cover(source(segments.last().unwrap_or(first)));
                FileRange { file: self.file_of(first), range: whole }
            }
            _ => self.top_range(range),
        }
    }

    /// Like `display_range`, but always in the top file: included text shows as its `include` line.
    pub fn top_range(&self, range: CookedRange) -> FileRange {
        let segments = self.touched(range);
        let ends = segments.first().into_iter().chain(segments.last()).map(|segment| match segment.inclusion {
            0 => segment.source_of(range.start..range.end),
            inclusion => self.inclusions[usize::from(inclusion)].site,
        });
        FileRange { file: self.file(), range: ends.reduce(TextRange::cover).unwrap_or_default() }
    }

    /// The stretches of the user's text that make up `range`, in order; at least one. `None` if it touches a macro's
    /// body, where an edit would change every other use. An empty range sticks to the text before it on its line.
    pub fn editable_pieces(&self, range: CookedRange) -> Option<Vec<FileRange>> {
        let piece = |segment: &Segment| {
            let piece = FileRange { file: self.file_of(segment), range: segment.source_of(range.start..range.end) };
            segment.verbatim.then_some(piece)
        };
        let mut pieces: Vec<_> = self.touched(range).iter().map(piece).collect::<Option<_>>()?;
        let first = *pieces.first()?;
        pieces.retain(|piece| !piece.range.is_empty());
        Some(if pieces.is_empty() { vec![first] } else { pieces })
    }

    /// Where a cursor is in the cooked text; `None` in comments, indentation and inactive lines. For a file that is
    /// included more than once, its first reading.
    pub fn cooked_offset(&self, file: FileId, offset: TextSize) -> Option<u32> {
        let own = self.stretches.iter().filter(|stretch| self.inclusions[usize::from(stretch.inclusion)].file == file);
        let near = own.flat_map(|stretch| stretch.near(&self.segments, offset));
        let touching = near.filter(|segment| segment.source.contains_inclusive(offset));
        let best = touching.min_by_key(|segment| (!segment.verbatim, segment.source.end() == offset))?;
        Some(best.start + if best.verbatim { u32::from(offset - best.source.start()) } else { 0 })
    }

    /// Like `cooked_offset`, but a cursor on no cooked text moves on to the next that its file has.
    pub fn cooked_offset_at_or_after(&self, file: FileId, offset: TextSize) -> Option<u32> {
        self.cooked_offset(file, offset).or_else(|| {
            let later = self.segments.iter().filter(|it| it.source.start() >= offset && self.file_of(it) == file);
            later.min_by_key(|segment| segment.source.start()).map(|segment| segment.start)
        })
    }

    fn file_of(&self, segment: &Segment) -> FileId {
        self.inclusions[usize::from(segment.inclusion)].file
    }

    fn touched(&self, range: CookedRange) -> &[Segment] {
        let mut first = segment_at(&self.segments, range.start);
        let mut last = segment_at(&self.segments, range.end.saturating_sub(1));
        if range.end <= range.start {
            last = last.min(first);
            let ends_here = self.segments.get(last).is_some_and(|it| it.verbatim && it.copied_end() == range.start);
            first = if ends_here { last } else { first };
            last = first;
        }
        self.segments.get(first..=last).unwrap_or_default()
    }
}
