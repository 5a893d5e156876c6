//! `ncu --csv`: the details page, with a row for each metric, and the raw page, with a row for each launch.

use std::collections::BTreeMap;

use super::Fields;
use super::number::{self, Decimal};
use crate::{Entry, Resources, Timing, Tool};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Metric {
    Duration,
    Registers,
    Achieved,
    Theoretical,
    Threads,
}

impl Metric {
    fn named(name: &str) -> Option<Self> {
        Some(match &*name.to_ascii_lowercase() {
            "duration" | "gpu__time_duration.sum" => Self::Duration,
            "registers per thread" | "launch__registers_per_thread" => Self::Registers,
            "achieved occupancy" | "sm__warps_active.avg.pct_of_peak_sustained_active" => Self::Achieved,
            "theoretical occupancy" | "sm__maximum_warps_per_active_cycle_pct" => Self::Theoretical,
            "block size" | "launch__block_size" => Self::Threads,
            _ => return None,
        })
    }
}

/// A kernel's name, block and grid.
type Shaped = (String, Option<[u32; 3]>, Option<[u32; 3]>);

/// One value of one metric, as it is written.
struct Sample {
    kernel: Shaped,
    architecture: Option<u32>,
    /// More than one in a summary by kernel.
    launches: u64,
    metric: Metric,
    unit: String,
    value: String,
}

pub(super) fn read(lines: &[&str]) -> Vec<Entry> {
    let mut samples = Vec::new();
    let mut page: Option<Page> = None;
    for line in lines {
        if is_header(line) {
            page = Some(Page::new(line));
        } else if let Some(page) = &mut page {
            samples.extend(page.samples(line).into_iter().flatten());
        }
    }
    let decimal = Decimal::of(samples.iter().map(|sample| sample.value.as_str()));
    let mut kernels: BTreeMap<(&str, bool), Vec<&Sample>> = BTreeMap::new();
    let has_other_block = |name: &str| samples.iter().any(|it| it.kernel.0 == name && !has_reduction_shape(&it.kernel));
    let mut is_shared: BTreeMap<&str, bool> = BTreeMap::new();
    for sample in &samples {
        let name = sample.kernel.0.as_str();
        let is_reduction =
            has_reduction_shape(&sample.kernel) && *is_shared.entry(name).or_insert_with(|| has_other_block(name));
        kernels.entry((name, is_reduction)).or_default().push(sample);
    }
    kernels.into_iter().map(|((name, is_reduction), samples)| entry(name, is_reduction, &samples, decimal)).collect()
}

fn is_header(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    line.contains("kernel name") && line.contains("process")
}

/// Nsight Compute shows `f_12_gpu` and `f_12_gpu__red` both as `f_12`. The second has one block of 256 for each variable.
fn has_reduction_shape((name, block, grid): &Shaped) -> bool {
    name.ends_with(|last: char| last.is_ascii_digit())
        && *block == Some([256, 1, 1])
        && matches!(grid, Some([..=16, 1, 1]))
}

fn entry(name: &str, is_reduction: bool, samples: &[&Sample], decimal: Decimal) -> Entry {
    let sum = |metric: Metric| {
        let values = samples.iter().filter(|sample| sample.metric == metric).filter_map(|sample| {
            let scale = if metric == Metric::Duration { number::microseconds(&sample.unit)? } else { 1.0 };
            Some((sample.launches, decimal.real(&sample.value)? * scale * sample.launches as f64))
        });
        values.reduce(|(launches, sum), (more, value)| (launches.saturating_add(more), sum + value))
    };
    let mean = |metric: Metric| sum(metric).map(|(launches, sum)| sum / launches as f64);
    let tool = Tool::NsightCompute;
    let Sample { kernel: (_, block, grid), architecture, .. } = *samples[0];
    let mut entry = Entry::named(name);
    entry.is_reduction |= is_reduction;
    let figures = &mut entry.figures;
    figures.timing = sum(Metric::Duration).and_then(|(launches, total)| Timing::new(launches, total, tool));
    figures.resources.extend(mean(Metric::Registers).filter(|registers| *registers <= 255.0).map(|registers| {
        Resources { architecture, registers: registers.round() as u32, spill_bytes: None, shared_bytes: None, tool }
    }));
    let threads = mean(Metric::Threads).filter(|threads| *threads >= 1.0).map(|threads| [threads as u32, 1, 1]);
    figures.block = block.or(threads).map(|block| (block, tool));
    figures.grid = grid.map(|grid| (grid, tool));
    [figures.achieved_occupancy, figures.theoretical_occupancy] =
        [Metric::Achieved, Metric::Theoretical].map(|metric| mean(metric).map(|percent| percent / 100.0));
    entry
}

/// From `9.0`, which a spreadsheet saves as `9`.
fn architecture(capability: &str) -> Option<u32> {
    Some((capability.replace(',', ".").parse::<f64>().ok()? * 10.0).round() as u32).filter(|number| *number > 0)
}

struct Page {
    fields: Fields,
    /// In lower case.
    titles: Vec<String>,
    /// The raw page gives them in its second row.
    units: Vec<String>,
}

impl Page {
    fn new(header: &str) -> Self {
        let mut fields = Fields::like(header);
        Self { titles: fields.of(&header.to_ascii_lowercase()), fields, units: Vec::new() }
    }

    fn samples(&mut self, line: &str) -> Option<Vec<Sample>> {
        let row = self.fields.of(line);
        let cell = |title: &str| row.get(self.titles.iter().position(|own| own == title)?).map(String::as_str);
        let name = cell("kernel name")?;
        if name.is_empty() {
            self.units = row;
            return None;
        }
        let sample = |metric, unit: &str, value: &str| Sample {
            kernel: (
                name.into(),
                cell("block size").and_then(number::shape),
                cell("grid size").and_then(number::shape),
            ),
            architecture: cell("cc").and_then(architecture),
            launches: cell("invocations").and_then(number::whole).unwrap_or(1).max(1),
            metric,
            unit: unit.into(),
            value: value.into(),
        };
        if let Some(metric) = cell("metric name") {
            return Some(vec![sample(
                Metric::named(metric)?,
                cell("metric unit")?,
                cell("metric value").or(cell("average"))?,
            )]);
        }
        let columns = self.titles.iter().zip(&self.units).zip(&row).filter(|((title, _), _)| title.contains("__"));
        Some(columns.filter_map(|((title, unit), value)| Some(sample(Metric::named(title)?, unit, value))).collect())
    }
}
