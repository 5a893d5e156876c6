//! Applying fixes round after round, until none is left.

use std::collections::{BTreeMap, BTreeSet};

use fortwarp_ide::{Finding, Fix, apply_edits, check_files, compatible_fixes};
use fortwarp_source::FileId;
use fortwarp_workspace::Snapshot;

use super::{Args, SYNTAX_ERROR};
use crate::cli::output::note;
use crate::cli::target::Target;
use crate::project::Rewrite;

/// Two fixes that undo each other must not run for ever.
const MAX_ROUNDS: usize = 100;

/// A finding and its fix, in terms that outlast edits to other lines.
type Attempt = (FileId, &'static str, Option<String>, String, Option<String>);

fn attempt(snapshot: &Snapshot, finding: &Finding) -> Attempt {
    let text = snapshot.text(finding.range.file);
    let line = text.line(text.line_of(finding.range.range.start())).trim().to_owned();
    let title = finding.fixes.first().map(|fix| fix.title.clone());
    (finding.range.file, finding.code, finding.symbol.clone(), line, title)
}

/// Keeps a fix that leaves its finding in place from being applied again and again.
#[derive(Default)]
struct Attempts {
    /// At first, the number of findings that look alike.
    left: BTreeMap<Attempt, usize>,
}

impl Attempts {
    fn drop_spent(&mut self, snapshot: &Snapshot, findings: &mut Vec<Finding>) {
        let mut counts = BTreeMap::new();
        findings.iter().for_each(|finding| *counts.entry(attempt(snapshot, finding)).or_default() += 1);
        counts.append(&mut self.left);
        self.left = counts;
        findings.retain(|finding| self.left[&attempt(snapshot, finding)] > 0);
    }

    fn spend(&mut self, snapshot: &Snapshot, applied: &[(&Finding, &Fix)]) {
        for (finding, _) in applied {
            self.left.entry(attempt(snapshot, finding)).and_modify(|left| *left = left.saturating_sub(1));
        }
    }
}

/// Fixes the workspace without touching the disk. Gives the files that changed, and the number of fixes.
pub fn fix_in_memory(target: &mut Target, args: &Args) -> (Vec<Rewrite>, usize) {
    let check = |target: &mut Target| {
        let snapshot = target.workspace.snapshot();
        let findings = check_files(&snapshot, &target.files(&snapshot)).findings;
        (snapshot, findings)
    };
    let syntax_errors = |findings: &[Finding]| findings.iter().filter(|finding| finding.code == SYNTAX_ERROR).count();
    let mut rewrites = BTreeMap::new();
    let (mut applied, mut attempts) = (0, Attempts::default());
    let (mut snapshot, mut findings) = check(target);
    for _ in 0..MAX_ROUNDS {
        let broken = syntax_errors(&findings);
        findings.retain(|finding| args.wants(finding.code));
        attempts.drop_spent(&snapshot, &mut findings);
        let fixes = compatible_fixes(&snapshot, &findings, !args.unsafe_fixes);
        attempts.spend(&snapshot, &fixes);
        let edits = || fixes.iter().flat_map(|(_, fix)| &fix.edits);
        let files: BTreeSet<_> = edits().map(|edit| edit.range.file).collect();
        let changed: Vec<_> =
            files.iter().map(|&file| (snapshot.text(file).clone(), apply_edits(&snapshot, file, edits()))).collect();
        if changed.is_empty() {
            break;
        }
        let count = fixes.len();
        changed.iter().for_each(|(old, new)| target.workspace.open(old.path(), new.as_str().into()));
        (snapshot, findings) = check(target);
        if syntax_errors(&findings) > broken {
            changed.iter().for_each(|(old, _)| target.workspace.open(old.path(), old.text().clone()));
            note("warning: some fixes were left out, since one would break the syntax; please report this");
            break;
        }
        applied += count;
        for (old, new) in changed {
            let path = old.path().to_path_buf();
            let untouched = Rewrite { path: path.clone(), old: old.text().clone(), new: String::new() };
            rewrites.entry(path).or_insert(untouched).new = new;
        }
    }
    (rewrites.into_values().filter(|rewrite| *rewrite.old != rewrite.new).collect(), applied)
}

#[test]
fn a_finding_that_outlives_its_fix_is_not_fixed_again() {
    use fortwarp_workspace::{Config, MemoryDisk, Workspace};

    let mut workspace = Workspace::new("/w".into(), Config::default(), std::sync::Arc::new(MemoryDisk::default()));
    let twice = "real, parameter :: g = 1\n!$acc enter data copyin(a, g)\n!$acc enter data copyin(a, g)\nend\n";
    workspace.open("/w/a.f90".as_ref(), twice.into());
    let (snapshot, mut attempts) = (workspace.snapshot(), Attempts::default());
    let mut round = || {
        let mut findings = check_files(&snapshot, &[snapshot.sources()[0].file]).findings;
        findings.retain(|finding| finding.code == "constant-in-data-clause");
        attempts.drop_spent(&snapshot, &mut findings);
        let fixes = compatible_fixes(&snapshot, &findings, true);
        attempts.spend(&snapshot, &fixes);
        fixes.len()
    };
    assert_eq!([round(), round(), round()], [1, 1, 0]);
}
