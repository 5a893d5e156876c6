//! Findings for a terminal, with the source lines that they concern.

use std::collections::{BTreeMap, BTreeSet};

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use fortwarp_ide::Severity;
use fortwarp_source::TextRange;

use super::report::{Place, Report, Reported};
use crate::cli::output::one_line;
use crate::shown::counted;

/// A place with its label; the finding's own place has none.
type Mark<'a> = (&'a Place, Option<&'a str>);

/// Past this many warnings or hints of one rule, more of them only hide the errors.
const MAX_LESSER: usize = 10;
/// Past this many errors of one rule, they most likely have one cause.
const MAX_ERRORS: usize = 30;

/// These say the same thing wherever the name is used.
const ABOUT_THE_WORKSPACE: &[&str] = &["unknown-module", "unresolved-include"];

/// With `is_brief`, the findings of each rule are cut short, and counted.
pub fn render(report: &Report, colour: bool, is_brief: bool) -> String {
    let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
    let mut counts = BTreeMap::<(&str, bool), usize>::new();
    let mut seen = BTreeSet::new();
    let mut left_out = BTreeMap::<&str, usize>::new();
    let mut text = String::new();
    for finding in &report.findings {
        if is_brief {
            let is_error = finding.severity == Severity::Error;
            let is_repeat = ABOUT_THE_WORKSPACE.contains(&finding.code) && !seen.insert(&finding.message);
            let count = counts.entry((finding.code, is_error)).or_default();
            if is_repeat || *count == if is_error { MAX_ERRORS } else { MAX_LESSER } {
                *left_out.entry(finding.code).or_default() += 1;
                continue;
            }
            *count += 1;
        }
        text.extend([&renderer.render(&[group(finding)]), "\n\n"]);
    }
    for (code, count) in left_out {
        text += &format!("{count} more of `{code}`; `--select {code}` shows them.\n");
    }
    text + &summary(report)
}

fn group(finding: &Reported) -> Group<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Hint => Level::INFO.with_name("hint"),
    };
    let mut by_file: Vec<Vec<Mark>> = vec![vec![(&finding.place, None)]];
    for evidence in &finding.related {
        let mark = (&evidence.place, Some(evidence.message.as_str()));
        match by_file.iter_mut().find(|marks| marks[0].0.file == evidence.place.file) {
            Some(marks) => marks.push(mark),
            None => by_file.push(vec![mark]),
        }
    }
    let fixes = finding.fixes.iter().enumerate().map(|(index, fix)| {
        let flag = match (index, fix.safe) {
            (0, true) => " (--fix)",
            (0, false) => " (--unsafe-fixes)",
            _ => "",
        };
        Level::HELP.message(one_line(&fix.title) + flag)
    });
    Group::with_title(
        level.primary_title(finding.message.lines().map(one_line).collect::<Vec<_>>().join("\n")).id(finding.code),
    )
    .elements(by_file.iter().map(|marks| snippet(marks)))
    .elements(fixes)
}

/// Only the first line of each mark is underlined, so that a long construct does not fill the screen.
fn snippet<'a>(marks: &[Mark<'a>]) -> Snippet<'a, Annotation<'a>> {
    let Place { text, file, line, .. } = marks[0].0;
    let lines = || marks.iter().map(|(place, _)| place.line - 1);
    let first = lines().min().unwrap_or(*line);
    let shown = text.line_range(first).cover(text.line_range(lines().max().unwrap_or(*line)));
    let annotations = marks.iter().map(|&(place, label)| {
        let line = text.line_range(place.line - 1);
        let range = place.range.intersect(line).unwrap_or(TextRange::empty(line.end())) - shown.start();
        let kind = if label.is_some() { AnnotationKind::Context } else { AnnotationKind::Primary };
        kind.span(range.into()).label(label.map(one_line))
    });
    Snippet::source(text.slice(shown)).path(one_line(file)).line_start(first as usize + 1).annotations(annotations)
}

fn summary(report: &Report) -> String {
    let counts: Vec<String> = [Severity::Error, Severity::Warning, Severity::Hint]
        .into_iter()
        .map(|severity| (report.findings.iter().filter(|finding| finding.severity == severity).count(), severity))
        .filter(|&(count, _)| count > 0)
        .map(|(count, severity)| counted(count, severity.name()))
        .collect();
    let extent = format!("{} ({})", counted(report.summary.files, "file"), counted(report.summary.lines, "line"));
    match (report.summary.files, counts.is_empty()) {
        (0, _) => "No Fortran sources were found.\n".into(),
        (_, true) => format!("No findings in {extent}.\n"),
        (_, false) => format!("{} in {extent}. `fortwarp explain CODE` describes a rule.\n", counts.join(", ")),
    }
}
