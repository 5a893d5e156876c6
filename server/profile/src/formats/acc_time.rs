//! The summary that the OpenACC runtime prints under `NV_ACC_TIME` or `PGI_ACC_TIME`.

use std::collections::BTreeMap;

use super::number::{self, whole};
use super::pattern;
use crate::{Entry, Timing, Tool};

pub(super) fn read(lines: &[&str]) -> Vec<Entry> {
    let mut launches: Vec<(Entry, u64)> = Vec::new();
    let mut procedure: Option<Entry> = None;
    let mut in_launch = false;
    for (index, line) in lines.iter().map(|line| line.trim_start()).enumerate() {
        if let Some(heading) = pattern!(r"^([\w$]+) +NVIDIA +devicenum=").captures(line) {
            let path = index.checked_sub(1).map(|above| lines[above].trim()).filter(|path| path.contains('.'));
            procedure =
                Some(Entry { procedure: heading[1].to_lowercase(), file: path.map(Into::into), ..Entry::default() });
            in_launch = false;
        } else if let Some(launch) = pattern!(r"^(\d+): (reduction )?kernel launched ([\d,.]+) time").captures(line) {
            let entry = procedure.clone().map(|it| Entry {
                line: launch[1].parse().ok(),
                is_reduction: launch.get(2).is_some(),
                ..it
            });
            in_launch = entry.is_some();
            launches.extend(entry.map(|entry| (entry, whole(&launch[3]).unwrap_or(0))));
        } else if pattern!(r"^\d+: ").is_match(line) {
            in_launch = false;
        } else if let Some((entry, calls)) = launches.last_mut().filter(|_| in_launch) {
            detail(entry, *calls, line);
        }
    }
    // Each MPI rank prints a summary of its own, and so does each device.
    let mut merged: BTreeMap<_, Entry> = BTreeMap::new();
    for (entry, _) in launches {
        let key = (entry.file.clone(), entry.procedure.clone(), entry.line, entry.is_reduction);
        let timing = entry.figures.timing;
        let add = |known: &mut Entry| {
            known.figures.timing = known.figures.timing.into_iter().chain(timing).reduce(Timing::plus)
        };
        merged.entry(key).and_modify(add).or_insert(entry);
    }
    merged.into_values().collect()
}

fn detail(Entry { figures, .. }: &mut Entry, calls: u64, line: &str) {
    if let Some(shapes) = pattern!(r"^grid: \[([^\]]*)\] +block: \[([^\]]*)\]").captures(line) {
        [figures.grid, figures.block] =
            [1, 2].map(|part| number::shape(&shapes[part]).map(|shape| (shape, Tool::AccTime)));
    } else if let Some(time) = pattern!(r"^(device|elapsed) time\(us\): total=(\S+)").captures(line) {
        let timing = whole(&time[2]).and_then(|total| Timing::new(calls, total as f64, Tool::AccTime));
        // The device's own time comes first, where the runtime could take it.
        let own = figures.timing.filter(|timing| timing.total_us > 0.0);
        figures.timing = own.or(timing.map(|timing| Timing { includes_launch: &time[1] == "elapsed", ..timing }));
    }
}
