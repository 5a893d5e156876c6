//! One kept measurement. Its fields are the format on disk: new ones need a default, and none may change its meaning.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use fortwarp_device::result::Spread;
use fortwarp_device::units;
use fortwarp_ide::kernels::{Planned, value_text};
use serde::{Deserialize, Serialize};

use crate::measure::Report;
use crate::shown::counted;

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    pub(super) file: String,
    line: u32,
    #[serde(rename = "loop")]
    pub(super) identity: Identity,
    /// Seconds since 1970.
    pub(super) measured_at: u64,
    pub(super) gpu: String,
    pub(super) sizes: BTreeMap<String, String>,
    pub(super) time_us: Option<Spread>,
    pub(super) registers: Option<u32>,
    waves_per_sm: Option<f64>,
    bandwidth_gbs: Option<f64>,
    verdict: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Identity {
    pub procedure: String,
    /// Of the loop with its callees.
    pub fingerprint: String,
    /// Of the loop alone.
    pub text: String,
    /// Which of the procedure's kernels it is, and of how many.
    pub place: Option<[usize; 2]>,
    pub writes: Vec<String>,
}

impl Record {
    pub(super) fn new(source: &Path, identity: Identity, planned: &Planned, report: &Report) -> Self {
        Self {
            version: VERSION,
            file: source.to_string_lossy().into_owned(),
            line: report.line,
            identity,
            measured_at: now(),
            gpu: report.gpu.clone().unwrap_or_default(),
            sizes: sizes_of(planned),
            time_us: report.time_us,
            registers: report.registers,
            waves_per_sm: report.waves_per_sm,
            bandwidth_gbs: report.bandwidth_gbs,
            verdict: report.verdict.as_ref().map(ToString::to_string),
        }
    }

    /// `None` if it is damaged, or of a format that this release does not know.
    pub(super) fn parse(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|record: &Self| record.version == VERSION)
    }

    /// For a lens.
    pub fn brief(&self) -> String {
        let Self { time_us, registers, waves_per_sm, .. } = *self;
        Report { time_us, registers, waves_per_sm, ..Report::default() }.brief()
    }

    /// For hover: the time, the bandwidth and the verdict.
    pub fn headline(&self) -> Option<String> {
        Some(format!(
            "{}, {} GB/s, in fortwarp's kernel on {}, {}; {}",
            units::time(self.time_us?.median),
            units::grouped(self.bandwidth_gbs?.round() as u64),
            self.gpu,
            age(self.measured_at),
            self.verdict.as_ref()?
        ))
    }
}

pub(super) fn sizes_of(planned: &Planned) -> BTreeMap<String, String> {
    planned.plan.sizes.reported.iter().map(|size| (size.name.clone(), value_text(&size.value))).collect()
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}

pub(super) fn age(then: u64) -> String {
    let seconds = now().saturating_sub(then);
    let unit = [(86_400, "day"), (3600, "hour"), (60, "minute")].into_iter().find(|(length, _)| seconds >= *length);
    unit.map_or("just now".into(), |(length, name)| format!("{} ago", counted((seconds / length) as usize, name)))
}
