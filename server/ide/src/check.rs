//! Running the rules, under the project's levels and the source's `allow` remarks.

use fortwarp_source::{CookedRange, FileId};
use fortwarp_workspace::{Fypp, Level, Snapshot, Source, catch_panic, in_parallel};
use rustc_hash::FxHashSet;

use crate::rule::Check;
use crate::rules::unexpanded_fypp::UNEXPANDED_FYPP;
use crate::{Finding, RULES, Rule, Severity, remarks};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    /// In the order of their paths and positions.
    pub findings: Vec<Finding>,
    /// A line for each rule that fortwarp failed to finish on a file.
    pub failures: Vec<String>,
}

/// The findings in some files, which may be sources or included files. Incomplete if the snapshot became outdated.
pub fn check_files(snapshot: &Snapshot, files: &[FileId]) -> Checked {
    let wanted: FxHashSet<FileId> = files.iter().copied().collect();
    let mut seen = FxHashSet::default();
    let holders = files.iter().flat_map(|&file| snapshot.sources_holding(file));
    let sources: Vec<_> = holders.filter(|source| seen.insert(source.file)).collect();

    // Resolved bodies and loop IR take far more memory than the findings.
    let check = |source: &Source| match sources.len() {
        1 => check_source(snapshot, source),
        _ => check_source(&snapshot.scratch(), source),
    };
    let mut all = Checked::default();
    for checked in in_parallel(&sources, |source| snapshot.cached(source.file, || check(source))) {
        all.findings.extend(checked.findings.iter().filter(|finding| wanted.contains(&finding.range.file)).cloned());
        all.failures.extend_from_slice(&checked.failures);
    }
    put_in_order(snapshot, &mut all.findings);
    all
}

pub(crate) fn put_in_order(snapshot: &Snapshot, findings: &mut Vec<Finding>) {
    let key = |finding: &Finding| {
        let range = finding.range;
        (snapshot.text(range.file).path(), range.range.start(), finding.code, finding.symbol.clone(), range.range.end())
    };
    findings.sort_by_cached_key(key);
    // An included file is checked once for each includer.
    findings.dedup_by(|a, b| key(a) == key(b) && a.message == b.message);
}

pub(crate) fn rules_for(source: &Source) -> &'static [&'static Rule] {
    if matches!(source.fypp, Fypp::Unused | Fypp::Expanded) { RULES } else { &[&UNEXPANDED_FYPP] }
}

fn check_source(snapshot: &Snapshot, source: &Source) -> Checked {
    let mut checked = Checked::default();
    for &rule in rules_for(source).iter().take_while(|_| !snapshot.is_outdated()) {
        match catch_panic(|| run_rule(snapshot, source, rule, &[])) {
            Ok(findings) => checked.findings.extend(findings),
            Err(message) => checked.failures.push(format!(
                "{}: fortwarp failed while checking `{}` ({message}); please report this",
                source.text.path().display(),
                rule.code
            )),
        }
    }
    checked
}

pub(crate) fn run_rule(
    snapshot: &Snapshot,
    source: &Source,
    rule: &'static Rule,
    skipped: &[CookedRange],
) -> Vec<Finding> {
    let chosen = match snapshot.config().rules.get(rule.code) {
        Some(Level::Off) => return Vec::new(),
        Some(Level::Hint) => Some(Severity::Hint),
        Some(Level::Warning) => Some(Severity::Warning),
        Some(Level::Error) => Some(Severity::Error),
        Some(Level::On) | None => None,
    };
    let mut check = Check { snapshot, source, rule, findings: Vec::new(), skipped };
    (rule.check)(&mut check);
    let kept = check.findings.into_iter().filter(|finding| !remarks::allows(snapshot, finding));
    kept.map(|finding| Finding { severity: chosen.unwrap_or(finding.severity), ..finding }).collect()
}

#[cfg(test)]
mod tests {
    use crate::fixture::check;

    #[test]
    fn a_project_sets_the_level_of_a_rule() {
        let source = "!--- a.f90\ninclude 'gone.inc'";
        check(&format!("!--- fortwarp.toml\nrules.unresolved-include = 'off'\n{source}\nend"));
        check(&format!(
            "!--- fortwarp.toml\nrules.unresolved-include = 'error'\n{source} ! error: [unresolved-include]\nend"
        ));
    }

    #[test]
    fn a_fault_in_an_included_file_is_reported_once_and_there() {
        check(
            "
            !--- a.f90
            subroutine a
              include 'body.f90'
            end
            !--- b.f90
            subroutine b
              include 'body.f90'
            end
            !--- parts/body.f90
            x = 1
            y = = 2  ! error: [syntax-error]
            ",
        );
    }
}
