//! A file's findings just after a keystroke, before the whole program has been analysed again.

use fortwarp_source::{CookedRange, FileId, FileRange, TextRange, TextSize};
use fortwarp_workspace::{Snapshot, Source, catch_panic, without_waiting};

use crate::check::{put_in_order, rules_for, run_rule};
use crate::rules::syntax_error::SYNTAX_ERROR;
use crate::{Finding, Related};

/// The rules for GPU code take longer than a keystroke has on more cooked text than this: about 1,200 lines.
const MAX_RECHECKED_BYTES: usize = 40_000;

/// The one stretch in which two texts differ.
struct Change {
    start: TextSize,
    old_end: TextSize,
    new_end: TextSize,
}

impl Change {
    fn between(old: &str, new: &str) -> Self {
        let start = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
        let (old, new) = (&old.as_bytes()[start..], &new.as_bytes()[start..]);
        let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let offset = |length: usize| TextSize::new((start + length) as u32);
        Self { start: offset(0), old_end: offset(old.len() - tail), new_end: offset(new.len() - tail) }
    }

    /// Where a range of the old text is in the new one. `None` if the change is in it.
    fn moved(&self, range: TextRange) -> Option<TextRange> {
        match () {
            _ if range.end() <= self.start => Some(range),
            _ if range.start() >= self.old_end => Some(range - self.old_end + self.new_end),
            _ => None,
        }
    }
}

/// Checks the procedures that differ from `earlier_text`, with the rules that need not wait for the whole program.
/// All else is taken from the `earlier` findings, moved with their text and without their fixes.
pub fn recheck(snapshot: &Snapshot, file: FileId, earlier_text: &str, earlier: &[Finding]) -> Vec<Finding> {
    let change = Change::between(earlier_text, snapshot.text(file).text());
    let mut findings: Vec<Finding> = earlier.iter().filter_map(|finding| moved(snapshot, finding, &change)).collect();
    let Some(source) = snapshot.sources_holding(file).next() else { return findings };
    let (skipped, places): (Vec<CookedRange>, Vec<TextRange>) = untouched_procedures(source, file, &change).unzip();
    let is_skipped = |finding: &Finding| {
        let next = places.partition_point(|place| place.end() < finding.range.range.end());
        places.get(next).is_some_and(|place| place.contains_range(finding.range.range))
    };
    let skipped_bytes: usize = skipped.iter().map(|range| source.cooked.slice(*range).len()).sum();
    let is_long = source.cooked.text.len() - skipped_bytes > MAX_RECHECKED_BYTES;
    for &rule in rules_for(source).iter().filter(|rule| !is_long || rule.general || rule.code == SYNTAX_ERROR.code) {
        // The full check that follows reports a panic.
        let Ok(Some(fresh)) = catch_panic(|| without_waiting(|| run_rule(snapshot, source, rule, &skipped))) else {
            continue;
        };
        findings.retain(|finding| finding.code != rule.code || is_skipped(finding));
        findings.extend(fresh.into_iter().filter(|finding| finding.range.file == file && !is_skipped(finding)));
    }
    put_in_order(snapshot, &mut findings);
    findings
}

fn moved(snapshot: &Snapshot, finding: &Finding, change: &Change) -> Option<Finding> {
    let moved = |FileRange { file, range }| match file == finding.range.file {
        true => Some(FileRange { file, range: change.moved(range)? }),
        false => snapshot.sources_holding(file).next().map(|_| FileRange { file, range }),
    };
    let related = |related: &Related| Some(Related { range: moved(related.range)?, message: related.message.clone() });
    let related = finding.related.iter().filter_map(related).collect();
    Some(Finding { range: moved(finding.range)?, related, fixes: Vec::new(), ..finding.clone() })
}

/// The outermost procedures that lie apart from the change, in the cooked text and in the file.
fn untouched_procedures(
    source: &Source,
    file: FileId,
    change: &Change,
) -> impl Iterator<Item = (CookedRange, TextRange)> {
    let scopes = &source.sema.scopes;
    let outermost = scopes.iter().filter(move |scope| {
        source.file == file
            && scope.is_executable()
            && scope.parent.is_none_or(|parent| scopes[parent as usize].is_module())
    });
    let placed = outermost.map(|scope| (scope.range, source.cooked.map.top_range(scope.range).range));
    placed.filter(|(_, place)| place.end() < change.start || change.new_end < place.start())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check_files;
    use crate::fixture::Fixture;

    const PROGRAM: &str = "
        subroutine first(a)
          real :: a(9), twice, twice
          !$acc parallel loop
          do i = 1, 9
            a(i) = 1
          end do
        end
        program main
          real :: a(9), b, b
          !$acc data create(a)
          call first(a)
          print *, a
          !$acc end data
        end
    ";

    fn brief(findings: &[Finding]) -> Vec<(&str, TextRange, Vec<TextRange>)> {
        let related = |finding: &Finding| finding.related.iter().map(|related| related.range.range).collect();
        findings.iter().map(|finding| (finding.code, finding.range.range, related(finding))).collect()
    }

    /// The findings at once and in the end.
    fn after(old: &str, new: &str) -> (Vec<Finding>, Vec<Finding>) {
        after_in(PROGRAM, old, new)
    }

    fn after_in(program: &str, old: &str, new: &str) -> (Vec<Finding>, Vec<Finding>) {
        let before = Fixture::new(program).snapshot;
        let file = before.sources()[0].file;
        let (text, earlier) = (before.text(file).text(), check_files(&before, &[file]).findings);
        let edited = before.with_text(file, text.replacen(old, new, 1).into()).unwrap();
        (recheck(&edited, file, text, &earlier), check_files(&edited, &[file]).findings)
    }

    #[test]
    fn local_findings_come_and_go_at_once_and_the_others_move_with_their_text() {
        for (old, new) in
            [("real :: a(9), twice, twice", "real :: a(9), twice"), ("do i = 1, 9", "do i = 1, 9\na(i + 1) = 2")]
        {
            let (at_once, in_the_end) = after(old, new);
            assert!(at_once.iter().any(|finding| finding.code == "stale-host-read"));
            assert_eq!(brief(&at_once), brief(&in_the_end));
        }
    }

    #[test]
    fn a_very_long_procedure_gets_its_syntax_errors_at_once_and_its_races_later() {
        let filler = format!("print *, '{}'\n", "x".repeat(100)).repeat(400);
        let has = |findings: &[Finding], code| findings.iter().any(|finding| finding.code == code);
        for (before, is_long) in [("!$acc parallel", true), ("!$acc data", false)] {
            let program = PROGRAM.replace(before, &format!("{filler}{before}"));
            let (at_once, in_the_end) = after_in(
                &program,
                "do i = 1, 9",
                "x = = 1\n!$acc parallel loop\ndo j = 2, 9\na(j) = a(j - 1)\nend do\ndo i = 1, 9",
            );
            assert!(has(&at_once, "syntax-error") && has(&in_the_end, "loop-carried-dependence"));
            assert_eq!(has(&at_once, "loop-carried-dependence"), !is_long);
        }
    }

    #[test]
    fn a_residency_finding_stays_until_the_whole_program_is_analysed() {
        let (at_once, in_the_end) = after("call first(a)", "call first(a)\n!$acc update self(a)");
        let is_stale = |findings: &[Finding]| findings.iter().any(|finding| finding.code == "stale-host-read");
        assert_eq!((is_stale(&at_once), is_stale(&in_the_end)), (true, false));
    }
}
