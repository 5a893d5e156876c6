//! Comments addressed to fortwarp: `! fortwarp: allow(code)` and `! fortwarp: n=100`.

use fortwarp_source::{CookedRange, FileRange, Span};
use fortwarp_workspace::Snapshot;

use crate::Finding;
use crate::edit::line::{Format, Line, LineKind};
use crate::walk::whole_lines;

pub(crate) const MARKER: &str = "fortwarp:";
const ALLOW: &str = "allow";

/// What follows `fortwarp:` in the comments on the statement at which `span` starts, and in those between it and the
/// statement before. Directives do not end that stretch. The nearest comes first.
pub fn above(snapshot: &Snapshot, span: Span) -> Vec<&str> {
    let Some(source) = snapshot.source(span.file) else { return Vec::new() };
    let start = CookedRange::new(span.range.start, span.range.start);
    around(snapshot, snapshot.file_range(Span { range: whole_lines(&source.cooked.text, start), ..span }))
}

fn around(snapshot: &Snapshot, FileRange { file, range }: FileRange) -> Vec<&str> {
    let Some(source) = snapshot.sources_holding(file).next() else { return Vec::new() };
    let text = snapshot.text(file);
    let split = |number| Line::split(text.line(number), Format::of(source));
    let first = text.line_of(range.start());
    let own = (first..=text.line_of(range.end())).map(split);
    let before = (0..first).rev().map(split).take_while(|line| line.kind != LineKind::Statement);
    own.chain(before).filter_map(|line| remark(line.comment)).collect()
}

pub(crate) fn remark(comment: &str) -> Option<&str> {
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
