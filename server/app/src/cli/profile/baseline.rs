//! `--baseline`: how each procedure's time changed.

use anyhow::{Result, ensure};
use fortwarp_device::units;
use fortwarp_ide::Rows;
use fortwarp_ide::profile::Profile;
use fortwarp_profile::{Change, ProcedureChange, Tool, compare};
use fortwarp_workspace::Snapshot;
use serde_json::{Value, json};

use super::to_nanoseconds;
use crate::cli::output::note;
use crate::shown::{counted, shown_path};

/// Runs of one program differ by about this much.
const NOISE: f64 = 0.02;

/// Each procedure with its file.
pub struct Comparison(Vec<(Option<String>, ProcedureChange)>);

impl Comparison {
    pub fn new(snapshot: &Snapshot, before: &Profile, after: &Profile) -> Result<Self> {
        let tool =
            |run: &Profile| -> Option<Tool> { run.kernels.iter().filter_map(|it| Some(it.figures.timing?.tool)).max() };
        ensure!(tool(before).is_some(), "the baseline has no times; give a profiler's output");
        ensure!(tool(after).is_some(), "there are no times to compare with the baseline; give a profiler's output");
        if tool(before) != tool(after) {
            note("warning: the two runs were timed by different tools, so small changes mean little");
        }
        let file = |index| shown_path(snapshot.text(after.procedure(index).file).path());
        let changes = compare(&before.kernels, &after.kernels).into_iter();
        Ok(Self(changes.map(|change| (change.index.map(file), change)).collect()))
    }

    pub fn json(&self) -> Value {
        let describe = |change: &Change| {
            json!({
                "baseline_lines": change.before_lines,
                "lines": change.after_lines,
                "baseline_us": change.before_us.map(to_nanoseconds),
                "total_us": change.after_us.map(to_nanoseconds),
                "speedup": change.speedup(),
            })
        };
        let procedure = |(file, change): &(Option<String>, ProcedureChange)| {
            let mut entry = describe(&change.whole);
            entry["procedure"] = json!(change.procedure);
            entry["file"] = json!(file);
            entry["per_pass"] = json!(change.is_per_pass);
            entry["parts"] = change.parts.iter().map(describe).collect();
            entry
        };
        self.0.iter().map(procedure).collect()
    }

    pub fn text(&self) -> String {
        let mut rows = Rows(vec![["procedure", "baseline", "now", "change"].map(Into::into).into()]);
        for (_, change) in &self.0 {
            rows.0.push(row(
                format!("{}{}", change.procedure, if change.is_per_pass { " (per pass)" } else { "" }),
                &change.whole,
            ));
            for part in change.parts.iter().filter(|part| **part != change.whole) {
                rows.0.push(row(format!("  {} -> {}", lines(&part.before_lines), lines(&part.after_lines)), part));
            }
        }
        rows.render("")
    }
}

fn lines(lines: &[Option<u32>]) -> String {
    let numbers: Vec<String> = lines.iter().flatten().map(u32::to_string).collect();
    match numbers.len() {
        0 => "none".into(),
        1 => format!("line {}", numbers[0]),
        _ => format!("lines {}", numbers.join(", ")),
    }
}

fn row(label: String, change: &Change) -> Vec<String> {
    let mut verdict = match (change.speedup(), change.before_us, change.after_us) {
        (Some(speedup), ..) if (speedup - 1.0).abs() <= NOISE => "about the same".into(),
        (Some(speedup), ..) if speedup > 1.0 => format!("{speedup:.2} times faster"),
        (Some(speedup), ..) => format!("{:.2} times slower", 1.0 / speedup),
        (None, None, _) => "new".into(),
        (None, _, None) => "gone".into(),
        _ => "too short to compare".to_owned(),
    };
    let (before, after) = (change.before_lines.len(), change.after_lines.len());
    if before != after && before.min(after) > 0 {
        verdict += &format!("; {} became {after}", counted(before, "kernel"));
    }
    let time = |total: Option<f64>| total.map_or("-".into(), units::time);
    vec![label, time(change.before_us), time(change.after_us), verdict]
}
