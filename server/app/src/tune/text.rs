//! A ranking in words, for the terminal and the editor alike.

use fortwarp_device::units;
use fortwarp_ide::Rows;

use super::Tuning;
use crate::measure::Report;

impl Tuning {
    /// With a heading. The original stands where its time puts it.
    pub fn table(&self) -> Rows {
        let row = |speedup: Option<f64>, report: &Report, description: String| {
            let cells = [
                speedup.map(|speedup| format!("{speedup:.2}")),
                report.time_us.map(|time| units::time(time.median)),
                report.time_us.map(|time| format!("{} to {}", units::time(time.min), units::time(time.max))),
                report.registers.map(|registers| registers.to_string()),
                report.occupancy.map(|occupancy| format!("{:.0}%", 100.0 * occupancy)),
                Some(description),
            ];
            cells.map(|cell| cell.unwrap_or("-".into())).to_vec()
        };
        let mark = |place: usize| if self.best == Some(place) { " (offered)" } else { "" };
        let variants = self.variants.iter().enumerate();
        let mut rows: Vec<_> =
            variants.map(|(place, own)| row(own.speedup, &own.result, own.description.clone() + mark(place))).collect();
        let faster = self.variants.iter().take_while(|own| own.speedup > Some(1.0)).count();
        rows.insert(faster, row(self.baseline.measured.then_some(1.0), &self.baseline, "as written".into()));
        rows.insert(0, ["speedup", "time", "spread", "registers", "occupancy", "schedule"].map(String::from).into());
        let untimed_columns = if self.baseline.measured { 0 } else { 3 };
        Rows(rows.into_iter().map(|row| row[untimed_columns..].to_vec()).collect())
    }

    /// What the reader of the table should know.
    pub fn remarks(&self) -> Rows {
        let (mut rows, gpu) = (Rows::default(), self.baseline.gpu.as_deref().unwrap_or_default());
        let source = match self.baseline.measured {
            true => format!("measured on {gpu}, with outputs equal to the original's"),
            false => format!("predicted for {gpu}"),
        };
        rows.add("figures", format!("of fortwarp's kernels, {source}; your compiler's may differ"));
        rows.add_all("sizes", self.baseline.size_lines.clone());
        rows.add_all("rejected", self.rejected.iter().map(|own| format!("{}: {}", own.description, own.reason)));
        rows.add_all("notes", self.notes.clone());
        rows
    }
}
