//! Findings as SARIF 2.1.0.

use std::collections::BTreeMap;
use std::path::Path;

use fortwarp_ide::{RULES, Rule, Severity};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde_json::{Value, json};

use super::report::{OfferedFix, Place, Report, Reported};
use crate::shown::{current_folder, relative_path};

/// Stands for the current folder, by the name that most viewers know.
const BASE: &str = "%SRCROOT%";
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn render(report: &Report) -> Value {
    let notification = |level: &str, text: &str| json!({"level": level, "message": message(text)});
    let omissions = report.omissions.iter().map(|text| notification("error", text));
    let assumptions = report.assumptions.iter().map(|text| notification("note", text));
    let base = current_folder().map_or(json!({}), |folder| json!({"uri": uri(&folder.join(""))}));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "fortwarp",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": RULES.iter().copied().map(descriptor).collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": report.omissions.is_empty(),
                "toolExecutionNotifications": omissions.chain(assumptions).collect::<Value>(),
            }],
            "originalUriBaseIds": {BASE: base},
            "columnKind": "unicodeCodePoints",
            "newlineSequences": ["\r\n", "\n", "\r"],
            "results": report.findings.iter().map(result).collect::<Vec<_>>(),
        }],
    })
}

fn descriptor(rule: &Rule) -> Value {
    let page = without_placeholders(&rule.page());
    json!({
        "id": rule.code,
        "shortDescription": message(&rule.summary()),
        "fullDescription": message(&rule.summary()),
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": level(rule.severity)},
    })
}

fn result(finding: &Reported) -> Value {
    let mut result = json!({
        "ruleId": finding.code,
        "ruleIndex": RULES.iter().position(|rule| rule.code == finding.code),
        "level": level(finding.severity),
        "message": message(&finding.message),
        "locations": [{"physicalLocation": physical_location(&finding.place)}],
    });
    if !finding.related.is_empty() {
        let location = |place, text| json!({"physicalLocation": physical_location(place), "message": message(text)});
        let evidence = || finding.related.iter().map(|step| location(&step.place, &step.message));
        let numbered = evidence().enumerate().map(|(id, mut location)| {
            location["id"] = id.into();
            location
        });
        result["relatedLocations"] = numbered.collect();
        let steps = evidence().chain([location(&finding.place, &finding.message)]);
        let steps: Value = steps.map(|location| json!({"location": location})).collect();
        result["codeFlows"] = json!([{"threadFlows": [{"locations": steps}]}]);
    }
    if !finding.fixes.is_empty() {
        result["fixes"] = finding.fixes.iter().map(fix).collect();
    }
    result
}

fn fix(fix: &OfferedFix) -> Value {
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    fix.edits.iter().for_each(|edit| by_file.entry(&edit.place.file).or_default().push(edit));
    let changes = by_file.values().map(|edits| {
        let replacements = edits
            .iter()
            .map(|edit| json!({"deletedRegion": region(&edit.place), "insertedContent": {"text": edit.new_text}}));
        json!({"artifactLocation": artifact(&edits[0].place), "replacements": replacements.collect::<Value>()})
    });
    json!({"description": message(&fix.title), "artifactChanges": changes.collect::<Value>()})
}

fn level(severity: Severity) -> &'static str {
    if severity == Severity::Hint { "note" } else { severity.name() }
}

/// `[a](1)` would be a link.
fn message(text: &str) -> Value {
    let text = without_placeholders(text);
    let text =
        if text.contains("](") { text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") } else { text };
    json!({"text": text})
}

fn without_placeholders(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn physical_location(place: &Place) -> Value {
    json!({"artifactLocation": artifact(place), "region": region(place)})
}

fn artifact(place: &Place) -> Value {
    match relative_path(place.text.path()) {
        path if path.is_absolute() => json!({"uri": uri(path)}),
        path => json!({"uri": uri(path), "uriBaseId": BASE}),
    }
}

fn uri(path: &Path) -> String {
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_PATHS))
}

fn region(place: &Place) -> Value {
    json!({
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    })
}
