//! The kernel statistics of `nsys stats`, as a table or as CSV.

use std::collections::BTreeMap;

use super::number::{self, Decimal};
use super::{Fields, pattern};
use crate::{Entry, Timing, Tool};

/// Where several reports time one kernel, the last counts.
pub(super) fn read(lines: &[&str]) -> Vec<Entry> {
    let headers = lines.iter().enumerate().filter_map(|(index, line)| Some((index, Columns::of(line)?)));
    headers.flat_map(|(index, columns)| columns.entries(&lines[index + 1..])).collect()
}

struct Columns {
    /// Absent for a table laid out with blanks.
    csv: Option<Fields>,
    /// In lower case.
    titles: Vec<String>,
    total: usize,
    instances: usize,
    microseconds: f64,
}

impl Columns {
    fn of(header: &str) -> Option<Self> {
        let header = &header.to_ascii_lowercase();
        (header.contains("instances") && header.contains("time")).then_some(())?;
        let mut csv = header.contains([',', ';', '\t']).then(|| Fields::like(header));
        let titles: Vec<String> = match &mut csv {
            Some(fields) => fields.of(header),
            None => pattern!(r"(total time|std ?dev|\w+) ?(\([^)]*\))?")
                .find_iter(header)
                .map(|title| title.as_str().trim().into())
                .collect(),
        };
        // NVTX ranges and OpenACC constructs are summed under the same titles.
        let is_of_kernels = matches!(titles.last()?.as_str(), "name" | "kernel name" | "operation");
        let column = |start: &str| titles.iter().position(|title| title.starts_with(start)).filter(|_| is_of_kernels);
        let (total, instances) = (column("total time").or(column("time (ns)"))?, column("instances")?);
        let unit = titles[total].split(['(', ')']).nth(1).unwrap_or("ns");
        Some(Self { microseconds: number::microseconds(unit)?, csv, titles, total, instances })
    }

    fn entries(mut self, lines: &[&str]) -> Vec<Entry> {
        let is_rule = |line: &&&str| line.chars().all(|mark| " -=|+:".contains(mark));
        let rows: Vec<Vec<String>> =
            lines.iter().filter(|line| !is_rule(line)).map_while(|line| self.cells(line)).collect();
        let decimal = Decimal::of(rows.iter().flat_map(|row| row[..row.len() - 1].iter().map(String::as_str)));
        let category = self.titles.iter().position(|title| title == "category");
        let mut timings: BTreeMap<&str, Timing> = BTreeMap::new();
        for row in rows.iter().filter(|row| category.is_none_or(|column| row[column].contains("KERNEL"))) {
            let name = row[row.len() - 1].as_str();
            let figures = decimal.count(&row[self.instances]).zip(decimal.real(&row[self.total]));
            let timing =
                figures.and_then(|(calls, total)| Timing::new(calls, total * self.microseconds, Tool::NsightSystems));
            // A report by launch shape has a row for each shape. Memory operations are in brackets.
            if let Some(timing) = timing.filter(|_| !name.starts_with('[') && !name.contains('@')) {
                timings.entry(name).and_modify(|known| *known = known.plus(timing)).or_insert(timing);
            }
        }
        let entry = |(name, timing)| {
            let mut entry = Entry::named(name);
            entry.figures.timing = Some(timing);
            entry
        };
        timings.into_iter().map(entry).collect()
    }

    /// One cell for each title. `None` where the table has ended.
    fn cells(&mut self, line: &str) -> Option<Vec<String>> {
        let count = self.titles.len();
        let cells = match &mut self.csv {
            Some(fields) => rejoined(fields.of(line), &self.titles),
            None => self.table_cells(line.trim_matches([' ', '|']))?,
        };
        (cells.len() == count && cells[self.total].starts_with(|first: char| first.is_ascii_digit())).then_some(cells)
    }

    fn table_cells(&self, line: &str) -> Option<Vec<String>> {
        let wide: Vec<String> = pattern!(r" *\| *| {2,}").split(line).map(Into::into).collect();
        if wide.len() == self.titles.len() {
            return Some(wide);
        }
        let mut words = line.split(' ').filter(|word| !word.is_empty());
        let mut cells = Vec::new();
        for title in &self.titles[..self.titles.len() - 1] {
            let width = if title.ends_with("xyz") { 3 } else { 1 };
            cells.push(words.by_ref().take(width).collect::<Vec<_>>().join(" "));
        }
        cells.push(words.collect::<Vec<_>>().join(" "));
        cells.last().is_some_and(|name| !name.is_empty()).then_some(cells)
    }
}

/// Mends a row whose decimal commas were written without quotes, so that each fraction became a field.
fn rejoined(fields: Vec<String>, titles: &[String]) -> Vec<String> {
    if fields.len() <= titles.len() {
        return fields;
    }
    let mut fields = fields.into_iter();
    let cell = |title: &String| {
        let has_fraction = ["%", "av", "med", "std"].iter().any(|mark| title.contains(mark))
            || (title.contains('(') && !title.contains("(ns)"));
        fields.by_ref().take(1 + usize::from(has_fraction)).collect::<Vec<_>>().join(",")
    };
    titles.iter().map(cell).collect()
}
