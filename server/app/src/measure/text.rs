//! A report in words.

use fortwarp_device::{Gpu, units};
use fortwarp_ide::Rows;
use fortwarp_ide::kernels::describe_occupancy;

use super::report::Report;
use crate::gpu::GpuOrigin;

impl Report {
    pub fn title(&self) -> String {
        format!(
            "{}:{}, in {}",
            self.file,
            self.line,
            if self.procedure.is_empty() { "the main program" } else { &self.procedure }
        )
    }

    /// For a lens: `137 µs, 32 registers, 17.3 waves per SM`.
    pub fn brief(&self) -> String {
        let time = self.time_us.map_or("not timed".to_owned(), |time| units::time(time.median));
        let registers = self.registers.map(|registers| format!(", {registers} registers"));
        let waves =
            self.waves_per_sm.map(|waves| format!(", {waves:.*} waves per SM", if waves < 1.0 { 2 } else { 1 }));
        match &self.refusal {
            Some(refusal) => format!("refused at line {}: {}", refusal.line, refusal.reason),
            None => format!("{time}{}{}", registers.unwrap_or_default(), waves.unwrap_or_default()),
        }
    }

    pub fn rows(&self) -> Rows {
        let mut rows = Rows::default();
        if let Some(refusal) = &self.refusal {
            rows.add("refused", format!("{}:{}: {}", refusal.file, refusal.line, refusal.reason));
        } else {
            self.time_rows(&mut rows);
            self.kernel_rows(&mut rows);
        }
        rows.add_all("sizes", self.size_lines.clone());
        if let Some(offload) = &self.offload {
            rows.add_all("offloading", offload.lines(self.time_us.map(|time| time.median)));
        }
        let outcome = match self.verified {
            Some(true) => "yes",
            Some(false) => "no",
            None => "not proved",
        };
        rows.add_all("verified", self.verification.iter().map(|account| format!("{outcome}: {account}")));
        rows.add_all("notes", self.notes.clone());
        rows
    }

    fn time_rows(&self, rows: &mut Rows) {
        let Some(time) = self.time_us else {
            return rows.add(
                "time",
                format!(
                    "nothing was timed{}",
                    self.not_measured.as_ref().map_or(String::new(), |cause| format!(": {cause}"))
                ),
            );
        };
        let cold = self
            .cold_time_us
            .map_or(String::new(), |cold| format!("; {} with the L2 cache emptied", units::time(cold)));
        rows.add(
            "time",
            format!(
                "{} ({} to {}), measured on fortwarp's kernel{cold}",
                units::time(time.median),
                units::time(time.min),
                units::time(time.max)
            ),
        );
        rows.add_all("change", self.previous.iter().map(|previous| previous.describe()));
        rows.add_all("verdict", self.verdict.iter().map(ToString::to_string));
        if let (Some(bandwidth), Some(copy), Some(bytes)) = (self.bandwidth_gbs, self.copy_rate_gbs, self.bytes) {
            let rate = |rate: f64| units::grouped(rate.round() as u64);
            let share = 100.0 * bandwidth / copy;
            rows.add(
                "bandwidth",
                format!(
                    "{} GB/s for a predicted {}: {share:.0}% of this GPU's measured copy rate, {} GB/s",
                    rate(bandwidth),
                    units::bytes(bytes),
                    rate(copy)
                ),
            );
        }
        if let (Some(alone), Some(waves)) = (self.one_block_us, self.waves_per_sm) {
            rows.add(
                "one block",
                format!(
                    "{} alone; the whole takes {:.1} times as long, in {waves:.1} waves",
                    units::time(alone),
                    time.median / alone
                ),
            );
        }
    }

    fn kernel_rows(&self, rows: &mut Rows) {
        rows.add_all("launch", self.launch_lines.clone());
        if let Some(registers) = self.registers {
            let spills = self
                .spill_bytes
                .filter(|bytes| *bytes > 0)
                .map_or("no spills".to_owned(), |bytes| format!("{bytes} bytes spilled"));
            let shared = self
                .shared_bytes
                .filter(|bytes| *bytes > 0)
                .map_or(String::new(), |bytes| format!(", {bytes} bytes of shared memory"));
            rows.add(
                "registers",
                format!("{registers}, {spills}{shared}, in fortwarp's kernel; your compiler's may differ"),
            );
        }
        if let (Some((gpu, occupancy)), Some(grid)) = (&self.fit, self.grid) {
            let label = if self.gpu_source == Some(GpuOrigin::Assumed) { " (assumed)" } else { "" };
            let named = Gpu { name: format!("{}{label}", gpu.name), ..gpu.clone() };
            rows.add_all(
                "occupancy",
                describe_occupancy(
                    &named,
                    occupancy,
                    Some(grid.iter().map(|extent| u64::from(*extent)).product()),
                    self.registers.is_some(),
                ),
            );
        }
    }
}
