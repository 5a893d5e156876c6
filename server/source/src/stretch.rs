//! Finds segments by their place in the user's text, with no index entry for each.

use std::ops::Range;

use text_size::TextSize;

use crate::mapped::Segment;

/// Consecutive segments from one reading of a file. They are in the order of their sources, but for macro arguments,
/// directives amid a continued statement, and the loops of a template.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stretch {
    pub inclusion: u16,
    indices: Range<usize>,
    /// No segment's source ends further than this past the start of its own, or of a later one's.
    slack: u32,
}

impl Stretch {
    pub fn all(segments: &[Segment]) -> Box<[Self]> {
        let mut end = 0;
        let stretch = |own: &[Segment]| {
            let (mut furthest, mut slack) = (TextSize::default(), 0);
            for segment in own {
                furthest = furthest.max(segment.source.end());
                slack = slack.max(u32::from(furthest - segment.source.start()));
            }
            end += own.len();
            Self { inclusion: own[0].inclusion, indices: end - own.len()..end, slack }
        };
        segments.chunk_by(|a, b| a.inclusion == b.inclusion).map(stretch).collect()
    }

    /// A few of its segments, among which are all whose sources touch `offset`.
    pub fn near<'a>(&self, segments: &'a [Segment], offset: TextSize) -> &'a [Segment] {
        let (own, offset) = (&segments[self.indices.clone()], u32::from(offset));
        let own = &own[boundary(own, |start| start < offset.saturating_sub(self.slack))..];
        &own[..boundary(own, |start| start <= offset.saturating_add(self.slack))]
    }
}

/// An index with `is_before` true of the source just before it, and false of its own. `partition_point` promises
/// nothing for a list that is only nearly sorted.
fn boundary(segments: &[Segment], is_before: impl Fn(u32) -> bool) -> usize {
    let (mut low, mut high) = (0, segments.len());
    while low < high {
        let middle = low.midpoint(high);
        (low, high) =
            if is_before(segments[middle].source.start().into()) { (middle + 1, high) } else { (low, middle) };
    }
    low
}

#[cfg(test)]
mod tests {
    use text_size::TextRange;

    use super::*;

    #[test]
    fn a_few_segments_hold_all_that_touch_an_offset() {
        // Each four stand in reverse, as the arguments of a macro may, and overlap.
        let segment = |index: u32| {
            let source = TextRange::at((10 * (index ^ 3)).into(), (index % 17).into());
            Segment { start: index, source, inclusion: (index / 402 % 2) as u16, verbatim: true }
        };
        let segments: Vec<Segment> = (0..1000).map(segment).collect();
        let stretches = Stretch::all(&segments);
        assert_eq!(stretches.len(), 3);
        for offset in (0..10_100).step_by(3).map(TextSize::new) {
            let near: Vec<&Segment> = stretches.iter().flat_map(|stretch| stretch.near(&segments, offset)).collect();
            let touches = |segment: &&Segment| segment.source.contains_inclusive(offset);
            assert!(near.len() < 20, "{offset:?}");
            assert!(near.into_iter().filter(touches).eq(segments.iter().filter(touches)), "{offset:?}");
        }
    }
}
