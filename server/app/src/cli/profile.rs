//! `fortwarp profile`

mod baseline;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use fortwarp_device::units;
use fortwarp_ide::Rows;
use fortwarp_ide::profile::Profile;
use fortwarp_profile::{Entry, Kernel, Placement, Tool};
use fortwarp_workspace::{Config, Log, Snapshot};
use serde::Serialize;
use serde_json::json;

use super::output::note;
use super::target::Target;
use super::{Flags, Status, output};
use crate::project::{absolute, marked_root, read_text};
use crate::shown::{counted, shown_path};

#[derive(clap::Args)]
pub struct Args {
    /// Saved output of nvfortran, NV_ACC_TIME, Nsight Systems or Nsight Compute
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// An earlier run to compare with
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
}

#[derive(Serialize)]
struct KernelEntry {
    /// `None` if the workspace has no such procedure.
    file: Option<String>,
    /// That of the directive. `None` unless the kernel still fits the source.
    line: Option<u32>,
    name: Option<String>,
    procedure: String,
    logged_line: Option<u32>,
    out_of_date: bool,
    reduction: bool,
    calls: Option<u64>,
    time_us: Option<f64>,
    total_us: Option<f64>,
    time_source: Option<Tool>,
    includes_launch: Option<bool>,
    registers: Option<u32>,
    spill_bytes: Option<u32>,
    architecture: Option<String>,
    block: Option<[u32; 3]>,
    grid: Option<[u32; 3]>,
    theoretical_occupancy: Option<f64>,
    achieved_occupancy: Option<f64>,
    loops: Vec<serde_json::Value>,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let wants_json = flags.wants_json()?;
    let config = flags.config()?;
    let entries = [read_all(&config.profiles)?, read_all(&args.files)?].concat();
    let earlier = read_all(&args.baseline)?;
    let (snapshot, profile) = open(&args.files[0], &entries, flags, &Config { profiles: Vec::new(), ..config })?;
    let architecture = flags.worker.target_gpu(snapshot.config())?.0.architecture.number();
    let kernels: Vec<_> =
        profile.kernels.iter().map(|kernel| describe(&snapshot, &profile, kernel, architecture)).collect();
    let comparison = (!earlier.is_empty())
        .then(|| baseline::Comparison::new(&snapshot, &Profile::new(&snapshot, &earlier), &profile));
    let comparison = comparison.transpose()?;
    if wants_json {
        output::print_json(json!({"kernels": kernels, "procedures": comparison.map(|it| it.json())}))?;
    } else {
        output::print(
            &[Some(table(&kernels)), comparison.map(|it| it.text())]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>()
                .join("\n"),
        )?;
    }
    Ok(Status::Done)
}

fn read_all(paths: &[PathBuf]) -> Result<Vec<Entry>> {
    let read = |path: &PathBuf| {
        let text = read_text(path).with_context(|| format!("cannot read {}", shown_path(path)))?;
        Log::entries_in(&text).map_err(|reason| anyhow!("{}: {reason}", shown_path(path)))
    };
    Ok(paths.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
}

/// Logs lie anywhere, so the workspace is the first likely folder that has a procedure which they name.
fn open(log: &Path, entries: &[Entry], flags: &Flags, config: &Config) -> Result<(Arc<Snapshot>, Profile)> {
    let log = absolute(log)?;
    let has_sources = |folder: &&Path| {
        folder.read_dir().into_iter().flatten().flatten().any(|file| config.has_source_suffix(&file.path()))
    };
    let near = marked_root(&log).into_iter().chain(log.ancestors().skip(1).take(2).filter(has_sources));
    let others: Vec<PathBuf> = near.map(Into::into).collect();
    let load = |folder: &[PathBuf]| -> Result<_> {
        let snapshot = Target::open_all(folder, flags, config)?.remove(0).workspace.snapshot();
        let profile = Profile::new(&snapshot, entries);
        Ok((snapshot, profile))
    };
    let is_placed = |profile: &Profile| profile.kernels.iter().any(|kernel| kernel.placement != Placement::Foreign);
    for folder in others.chunks(1).filter(|_| flags.root().is_ok_and(|root| root.is_none())) {
        if let Some(found) = Some(load(folder)?).filter(|(_, profile)| is_placed(profile)) {
            return Ok(found);
        }
    }
    let (snapshot, profile) = load(&[])?;
    if !is_placed(&profile) {
        note("warning: no kernel belongs to a procedure of this workspace; name the sources' folder with --root");
    }
    Ok((snapshot, profile))
}

fn describe(snapshot: &Snapshot, profile: &Profile, kernel: &Kernel, architecture: u32) -> KernelEntry {
    let place = profile.header(snapshot, kernel).map(|header| snapshot.locate(header));
    let own_file = kernel.placement.procedure().map(|index| snapshot.text(profile.procedure(index).file).path());
    let (figures, resources) = (&kernel.figures, kernel.figures.resources_for(architecture));
    KernelEntry {
        file: place.map(|place| place.path).or(own_file).map(shown_path),
        line: place.map(|place| place.line),
        name: kernel.name.clone(),
        procedure: kernel.procedure.clone(),
        logged_line: kernel.logged_line,
        out_of_date: matches!(kernel.placement, Placement::OutOfDate { .. }),
        reduction: kernel.is_reduction,
        calls: figures.timing.map(|timing| timing.calls),
        time_us: figures.timing.map(|timing| to_nanoseconds(timing.mean_us())),
        total_us: figures.timing.map(|timing| to_nanoseconds(timing.total_us)),
        time_source: figures.timing.map(|timing| timing.tool),
        includes_launch: figures.timing.map(|timing| timing.includes_launch),
        registers: resources.map(|resources| resources.registers),
        spill_bytes: resources.and_then(|resources| resources.spill_bytes),
        architecture: resources.and_then(|resources| resources.architecture).map(|number| format!("sm_{number}")),
        block: figures.block.map(|(block, _)| block),
        grid: figures.grid.map(|(grid, _)| grid),
        theoretical_occupancy: figures.theoretical_occupancy,
        achieved_occupancy: figures.achieved_occupancy,
        loops: figures
            .loops
            .iter()
            .map(|it| json!({"line": it.line, "levels": it.levels.names(), "source": "compiler"}))
            .collect(),
    }
}

/// No profiler resolves less, and converting units leaves noise below that.
fn to_nanoseconds(microseconds: f64) -> f64 {
    (microseconds * 1e3).round() / 1e3
}

type Column = (&'static str, fn(&KernelEntry) -> Option<String>);

const COLUMNS: &[Column] = &[
    ("source", |it| {
        Some(match (&it.file, it.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => format!("{file} (out of date)"),
            (None, _) => "(not in the workspace)".into(),
        })
    }),
    ("calls", |it| it.calls.map(units::grouped)),
    ("each", |it| it.time_us.map(units::time)),
    ("in all", |it| it.total_us.map(units::time)),
    ("registers", |it| it.registers.map(|count| count.to_string())),
    ("spilled", |it| it.spill_bytes.filter(|bytes| *bytes > 0).map(|bytes| units::bytes(bytes.into()))),
    ("threads", |it| it.block.map(|block| block.iter().map(|size| u128::from(*size)).product::<u128>().to_string())),
    ("occupancy", |it| {
        let theoretical = it.theoretical_occupancy.map(|fraction| format!(" of {:.0}%", fraction * 100.0));
        Some(format!("{:.0}%{}", it.achieved_occupancy? * 100.0, theoretical.unwrap_or_default()))
    }),
    ("kernel", |it| {
        let name = it.name.clone().unwrap_or_else(|| format!("{}, line {}", it.procedure, it.logged_line.unwrap_or(0)));
        Some(if it.reduction { format!("{name} (reduction)") } else { name })
    }),
];

fn table(kernels: &[KernelEntry]) -> String {
    let columns: Vec<&Column> =
        COLUMNS.iter().filter(|(_, cell)| kernels.iter().any(|kernel| cell(kernel).is_some())).collect();
    let mut rows = Rows(vec![columns.iter().map(|(title, _)| title.to_string()).collect()]);
    rows.0.extend(
        kernels.iter().map(|kernel| columns.iter().map(|(_, cell)| cell(kernel).unwrap_or("-".into())).collect()),
    );
    let mut tools: Vec<&str> = kernels.iter().filter_map(|kernel| kernel.time_source).map(Tool::label).collect();
    tools.sort_unstable();
    tools.dedup();
    let mut notes = vec![counted(kernels.len(), "kernel")];
    if !tools.is_empty() {
        notes.push(format!("times from {}", tools.join(" and ")));
    }
    if kernels.iter().any(|kernel| kernel.includes_launch == Some(true)) {
        notes.push("elapsed times include launching".into());
    }
    if let stale @ 1.. = kernels.iter().filter(|kernel| kernel.out_of_date).count() {
        notes.push(format!("{stale} out of date, as the source has no such kernel at that line now"));
    }
    format!("{}\n{}.\n", rows.render(""), notes.join("; "))
}
