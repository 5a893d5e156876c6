//! Text that fypp made from a template, and the way back to the template.

use text_size::{TextRange, TextSize};

use crate::Cooked;
use crate::mapped::{Segment, View, segment_at};

/// What fypp calls a template that it reads from stdin.
const TEMPLATE_NAME: &str = "\"<stdin>\"";

pub struct Generated {
    /// The output without its line markers, ready to be cooked.
    pub text: String,
    segments: Vec<Segment>,
}

impl Generated {
    /// Reads the output of `fypp --line-numbering`. What comes from another file stands for the line that includes it.
    pub fn new(output: &str, template: &str) -> Self {
        let mut start = 0;
        let lines: Vec<(usize, &str)> = template
            .split_inclusive('\n')
            .map(|line| {
                start += line.len();
                (start - line.len(), line.trim_end_matches(['\r', '\n']))
            })
            .collect();
        let mut generated = Self { text: String::new(), segments: Vec::new() };
        let (mut number, mut in_template) = (1, true);
        for line in output.lines() {
            if let Some((marked, file)) = line.strip_prefix("# ").and_then(|rest| rest.split_once(' '))
                && let Ok(marked) = marked.parse::<usize>()
            {
                in_template = file.starts_with(TEMPLATE_NAME);
                number = if in_template { marked } else { number };
                continue;
            }
            let (start, written) = lines.get(number.saturating_sub(1)).copied().unwrap_or((template.len(), ""));
            generated.push_line(line, start, written);
            number += usize::from(in_template);
        }
        generated
    }

    /// Lines up the text around each `${...}$` of a template's line with the output. If that fails, as for a macro
    /// call, the whole output stands for the whole line.
    fn push_line(&mut self, line: &str, start: usize, written: &str) {
        let indent = written.len() - written.trim_start().len();
        let pieces = align(line, written).unwrap_or_else(|| vec![(0, indent..written.len(), false)]);
        for (at, source, verbatim) in pieces {
            let [from, to] = [source.start, source.end].map(|offset| TextSize::new((start + offset) as u32));
            let start = (self.text.len() + at) as u32;
            self.segments.push(Segment { start, source: TextRange::new(from, to), inclusion: 0, verbatim });
        }
        self.text.extend([line, "\n"]);
    }

    /// Makes every position in `cooked`, which was cooked from `self.text`, a position in the template.
    pub fn map_back(&self, cooked: &mut Cooked) {
        let file = cooked.map.file();
        let view = View { text: &self.text, segments: &self.segments };
        let back = |range: TextRange| match self.segments.is_empty() {
            true => TextRange::default(),
            false => view.origin(range.into()).source,
        };
        let problems = cooked.problems.iter_mut().map(|problem| &mut problem.range);
        let suspects = cooked.suspects.iter_mut().map(|suspect| &mut suspect.range);
        for range in problems.chain(suspects).chain(&mut cooked.inactive).filter(|range| range.file == file) {
            range.range = back(range.range);
        }
        cooked.map.inclusions.iter_mut().skip(1).for_each(|inclusion| inclusion.site = back(inclusion.site));

        let mut segments = Vec::new();
        for &segment in cooked.map.segments() {
            if segment.inclusion != 0 {
                segments.push(segment);
            } else if !segment.verbatim || segment.source.is_empty() {
                segments.push(Segment { source: back(segment.source), ..segment });
            } else {
                let (start, end) = (u32::from(segment.source.start()), u32::from(segment.source.end()));
                let pieces =
                    self.segments[segment_at(&self.segments, start)..].iter().take_while(|piece| piece.start < end);
                segments.extend(pieces.map(|piece| Segment {
                    start: segment.start + piece.start.saturating_sub(start),
                    source: piece.source_of(start..end),
                    ..*piece
                }));
            }
        }
        cooked.map.set_segments(segments);
    }
}

/// Where a part of an output line starts, its range in the template's line, and whether it is a copy of that.
type Piece = (usize, std::ops::Range<usize>, bool);

fn align(line: &str, written: &str) -> Option<Vec<Piece>> {
    let mut pieces: Vec<Piece> = Vec::new();
    let (mut at, mut from) = (0, 0);
    loop {
        let literal_end = written[from..].find("${").map_or(written.len(), |length| from + length);
        let literal = &written[from..literal_end];
        let found = match (from, literal_end == written.len()) {
            (0, is_last) => (line.starts_with(literal) && (!is_last || line == literal)).then_some(0)?,
            (_, true) => at + line[at..].strip_suffix(literal)?.len(),
            _ => at + line[at..].find(literal)?,
        };
        pieces.retain(|(start, ..)| *start < found);
        if !literal.is_empty() || written.is_empty() {
            pieces.push((found, from..literal_end, true));
        }
        if literal_end == written.len() {
            return Some(pieces).filter(|pieces| !pieces.is_empty());
        }
        (at, from) = (found + literal.len(), literal_end + written[literal_end..].find("}$")? + "}$".len());
        pieces.push((at, literal_end..from, false));
    }
}
