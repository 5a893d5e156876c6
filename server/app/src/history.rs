//! Earlier measurements: what a loop took last time, and what its previous version took.

mod record;
mod store;

use std::path::Path;
use std::sync::{Arc, LazyLock};

use fortwarp_device::result::Spread;
use fortwarp_device::units;
use fortwarp_ide::kernels::{self, Planned, Subject};
use fortwarp_kernel::sizes::{Size, Source};
use fortwarp_kernel::stable_hash;
use fortwarp_sema::hir::StatementKind;
use fortwarp_workspace::Snapshot;
use serde::Serialize;

pub use record::Record;
use record::{Identity, sizes_of};
use store::Store;

use crate::measure::Report;

static STORE: LazyLock<Store> = LazyLock::new(Store::of_user);

/// The measurements of one source file, oldest first.
pub struct History(Vec<Arc<Record>>);

/// The same loop before its last change, at the same sizes and on the same GPU.
#[derive(Clone, Debug, Serialize)]
pub struct Previous {
    pub time_us: Spread,
    pub registers: Option<u32>,
    /// Seconds since 1970.
    pub measured_at: u64,
    /// The earlier time over the present one.
    pub speedup: f64,
    /// Whether the two ranges of times lie apart.
    pub beyond_noise: bool,
}

impl Previous {
    /// `1.52 times as fast as the previous version`
    pub fn change(&self) -> String {
        match self.speedup {
            _ if !self.beyond_noise || (self.speedup - 1.0).abs() < 0.01 => "as fast as the previous version".into(),
            speedup if speedup > 1.0 => format!("{speedup:.2} times as fast as the previous version"),
            speedup => format!("{:.2} times as slow as the previous version", 1.0 / speedup),
        }
    }

    pub fn describe(&self) -> String {
        let registers = self.registers.map_or(String::new(), |registers| format!(" with {registers} registers"));
        let (time, age) = (units::time(self.time_us.median), record::age(self.measured_at));
        format!("{}, which took {time}{registers}, measured {age}", self.change())
    }
}

impl History {
    pub fn of(source: &Path) -> Self {
        Self(STORE.records(source))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The last measurement of a loop as it stands, and whether it is at the plan's sizes. A timed one is preferred.
    pub fn latest(&self, snapshot: &Snapshot, planned: &Planned) -> Option<(&Record, bool)> {
        let procedure = &snapshot.program().scope(planned.plan.kernel.procedure).name;
        let (fingerprint, sizes) = (hexadecimal(planned.fingerprint(snapshot)), sizes_of(planned));
        let own = self.0.iter().filter(|record| {
            record.identity.fingerprint == fingerprint && record.identity.procedure == procedure.as_str()
        });
        let latest = own.max_by_key(|record| record.time_us.is_some())?;
        let is_unknown = |size: &Size| planned.plan.is_partial && size.source == Source::Assumed;
        let agrees = |size: &Size| is_unknown(size) || latest.sizes.get(&size.name) == sizes.get(&size.name);
        Some((latest, planned.plan.sizes.reported.iter().all(agrees)))
    }

    /// A loop has no name. It is known by the arrays that it writes, or else by its place among the kernels, and
    /// `neighbours` rules out the loops that still stand beside it.
    fn previous(&self, now: &Record, neighbours: &[String]) -> Option<Previous> {
        let own = &now.identity;
        let is_earlier_version = |old: &Identity| {
            old.procedure == own.procedure
                && old.fingerprint != own.fingerprint
                && !neighbours.contains(&old.text)
                && (old.writes == own.writes || (own.place.is_some() && old.place == own.place))
        };
        let is_comparable = |old: &Record| old.time_us.is_some() && old.gpu == now.gpu && old.sizes == now.sizes;
        let versions = self.0.iter().filter(|old| is_earlier_version(&old.identity) && is_comparable(old));
        let is_elsewhere =
            |old: &Identity| matches!((old.place, own.place), (Some(a), Some(b)) if a != b && a[1] == b[1]);
        let old = versions.max_by_key(|old| !is_elsewhere(&old.identity))?;
        let (before, after) = (old.time_us?, now.time_us.filter(|time| time.median > 0.0)?);
        Some(Previous {
            time_us: before,
            registers: old.registers,
            measured_at: old.measured_at,
            speedup: before.median / after.median,
            beyond_noise: before.min > after.max || before.max < after.min,
        })
    }
}

/// Keeps a measurement, and tells its report of the loop's previous version.
pub fn remember(snapshot: &Snapshot, subject: Subject, planned: &Planned, report: &mut Report) {
    if report.refusal.is_some() {
        return;
    }
    let source = snapshot.locate(planned.plan.kernel.header).path;
    let record = Record::new(source, identity(snapshot, subject, planned), planned, report);
    report.previous = History::of(source).previous(&record, &neighbours(snapshot, subject));
    if let Err(error) = STORE.add(source, record) {
        report.notes.push(format!("this measurement is not kept: {error:#}"));
    }
}

fn hexadecimal(hash: u64) -> String {
    format!("{hash:016x}")
}

fn identity(snapshot: &Snapshot, subject: Subject, planned: &Planned) -> Identity {
    let (program, kernel) = (snapshot.program(), &planned.plan.kernel);
    let all = Subject::kernels_of(program, kernel.procedure);
    let position = all.iter().position(|other| other.span(program) == subject.span(program));
    let arrays = fortwarp_kernel::ir::written_in(&kernel.body).into_iter().map(|id| &kernel[id]);
    let mut writes: Vec<String> =
        arrays.filter(|array| array.is_array() && !array.is_local()).map(|array| array.name.to_string()).collect();
    writes.sort();
    Identity {
        procedure: program.scope(kernel.procedure).name.to_string(),
        fingerprint: hexadecimal(planned.fingerprint(snapshot)),
        text: hexadecimal(kernels::text_hash(program, [kernel.span])),
        place: position.map(|position| [position + 1, all.len()]),
        writes,
    }
}

/// The hashes of the procedure's other loops and regions.
fn neighbours(snapshot: &Snapshot, subject: Subject) -> Vec<String> {
    let (program, mut hashes) = (snapshot.program(), Vec::new());
    let own = subject.span(program);
    for outer in &program.body(subject.procedure()).statements {
        outer.walk(&mut |statement| {
            if matches!(statement.kind, StatementKind::Do(_) | StatementKind::Region(_))
                && !own.contains(statement.span)
            {
                hashes.push(hexadecimal(kernels::text_hash(program, [statement.span])));
            }
        });
    }
    hashes
}

/// The name of the folder that holds a source file's measurements.
fn folder_name(source: &Path) -> String {
    hexadecimal(stable_hash(source.to_string_lossy().bytes()))
}
