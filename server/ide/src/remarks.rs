//! Comments addressed to fortwarp: `! fortwarp: allow(code)` and `! fortwarp: n=100`.

use std::sync::{Arc, LazyLock};

use fortwarp_source::{CookedRange, FileId, FileRange, Span, TextRange, TextSize};
use fortwarp_workspace::{Snapshot, TextFile};

use crate::Finding;
use crate::edit::line::{Format, Line, LineKind};
use crate::walk::whole_lines;
use crate::words::WordSearch;

const MARKER: &str = "fortwarp:";
const ALLOW: &str = "allow";

/// What follows `fortwarp:` in the comments on the statement at which `span` starts, and in those between it and the
/// statement before. Directives do not end that stretch. The nearest comes first.
pub fn above(snapshot: &Snapshot, span: Span) -> Vec<&str> {
    let Some(source) = snapshot.source(span.file) else { return Vec::new() };
    let start = CookedRange::new(span.range.start, span.range.start);
    around(snapshot, snapshot.file_range(Span { range: whole_lines(&source.cooked.text, start), ..span }))
}

fn around(snapshot: &Snapshot, FileRange { file, range }: FileRange) -> Vec<&str> {
    let (text, remarks) = (snapshot.text(file), in_file(snapshot, file));
    if remarks.is_empty() {
        return Vec::new();
    }
    let (first, last) = (text.line_of(range.start()), text.line_of(range.end()));
    let (before, rest) = remarks.split_at(remarks.partition_point(|remark| remark.line < first));
    let own = rest.iter().take_while(|remark| remark.line <= last);
    let before = before.iter().rev().take_while(|remark| remark.statement_line >= first);
    own.chain(before).map(|remark| text.slice(remark.range)).collect()
}

pub(crate) struct Remark {
    /// Of what follows `fortwarp:`.
    pub range: TextRange,
    line: u32,
    /// Its own line, or the next below, that holds part of a statement.
    statement_line: u32,
}

/// In the order of their lines.
pub(crate) fn in_file(snapshot: &Snapshot, file: FileId) -> Arc<Vec<Remark>> {
    snapshot.cached(file, || match snapshot.sources_holding(file).next() {
        Some(source) => find(snapshot.text(file), Format::of(source)),
        None => Vec::new(),
    })
}

fn find(text: &TextFile, format: Format) -> Vec<Remark> {
    static SEARCH: LazyLock<WordSearch> = LazyLock::new(|| WordSearch::new(MARKER));
    // Lines would keep a saved text unpacked.
    if !SEARCH.is_part_of(&text.borrowed()) {
        return Vec::new();
    }
    let (mut remarks, mut statement_line) = (Vec::new(), u32::MAX);
    for line in (0..text.line_count()).rev() {
        let parts = Line::split(text.line(line), format);
        if parts.kind == LineKind::Statement {
            statement_line = line;
        }
        if let Some(remark) = after_marker(parts.comment) {
            let column = text.line(line).rfind(remark).unwrap_or(0);
            let start = text.line_range(line).start() + TextSize::new(column as u32);
            remarks.push(Remark { range: TextRange::at(start, TextSize::of(remark)), line, statement_line });
        }
    }
    remarks.reverse();
    remarks
}

fn after_marker(comment: &str) -> Option<&str> {
    let body = comment.get(1..)?.trim_start_matches(['!', ' ', '\t']);
    body.get(..MARKER.len())?.eq_ignore_ascii_case(MARKER).then(|| body[MARKER.len()..].trim())
}

pub(crate) fn allows(snapshot: &Snapshot, finding: &Finding) -> bool {
    let remarks = match snapshot.cursor(finding.range.file, finding.range.range.start()) {
        Some(span) => above(snapshot, span),
        None => around(snapshot, finding.range),
    };
    remarks.iter().flat_map(|remark| allowed_codes(remark)).any(|(_, code)| code.eq_ignore_ascii_case(finding.code))
}

/// The names in each `allow(...)` of a remark, with their offsets.
pub(crate) fn allowed_codes(remark: &str) -> Vec<(usize, &str)> {
    let mut codes = Vec::new();
    for (open, _) in remark.match_indices('(') {
        let before = remark[..open].trim_end().as_bytes();
        if !before[before.len().saturating_sub(ALLOW.len())..].eq_ignore_ascii_case(ALLOW.as_bytes()) {
            continue;
        }
        let mut at = open + 1;
        for item in remark[at..].split(['(', ')']).next().unwrap_or_default().split(',') {
            codes.push((at + item.len() - item.trim_start().len(), item.trim()));
            at += item.len() + 1;
        }
    }
    codes.retain(|(_, code)| !code.is_empty());
    codes
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn allow_silences_the_next_statement_only() {
        check(
            "
            ! fortwarp: allow(stale-host-read, syntax-error) since it is generated

            x = 1 + &
                = 2
            y = = 2  ! error: [syntax-error]
            z = = 2  ! fortwarp: allow(syntax-error)
            ! fortwarp: allow(unresolved-include)
            w = = 2  ! error: [syntax-error]
            end
            ",
        );
    }

    #[test]
    fn allow_works_in_fixed_form_and_in_upper_case() {
        check("!--- a.f\nC FORTWARP: ALLOW(UNRESOLVED-INCLUDE)\n      INCLUDE 'SIZE'\n      END\n");
    }
}
