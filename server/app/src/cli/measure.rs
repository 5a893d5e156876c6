//! `fortwarp measure`

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use fortwarp_device::protocol::{Progress, Stage};
use fortwarp_ide::Rows;
use fortwarp_ide::kernels::{Planned, Subject};
use fortwarp_kernel::plan::Options;
use fortwarp_worker::Control;
use fortwarp_workspace::Snapshot;
use serde_json::json;

use super::output::note;
use super::place::{Place, Within};
use super::{Flags, Status, output};
use crate::measure::{Compilers, Lab, Report, Request};
use crate::shown::shown_path;

#[derive(clap::Args)]
pub struct Args {
    /// A line of the kernel, or a procedure for each of its kernels
    #[arg(required = true, value_name = "FILE:LINE|FILE:PROCEDURE")]
    places: Vec<Place>,
    /// Stop after compiling
    #[arg(long)]
    no_run: bool,
    /// Print the CUDA source, which needs no NVRTC
    #[arg(long, conflicts_with = "verify")]
    emit_cuda: bool,
    /// Compare the results with those of gfortran's build of the loop
    #[arg(long)]
    verify: bool,
    /// Give up on a kernel after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    time_limit: u64,
    #[command(flatten)]
    compilers: Compilers,
}

/// Waiting in a queue is always worth a line; the other steps only where someone is watching.
fn show_progress(progress: &Progress) {
    if progress.stage == Stage::Queued || std::io::stderr().is_terminal() {
        note(progress);
    }
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let wants_json = flags.wants_json()?;
    let lab = Lab::new(&flags.worker)?;
    let request = Request {
        options: Options::default(),
        no_run: args.no_run,
        verify: args.verify.then(|| args.compilers.clone()),
    };
    let control =
        Control { time_limit: Duration::from_secs(args.time_limit), progress: &show_progress, ..Control::default() };
    let is_single = matches!(args.places[..], [Place { within: Within::Line(_), .. }]);
    let paths: Vec<PathBuf> = args.places.iter().map(|place| place.path.clone()).collect();
    let (snapshots, mut reports, mut status) = (super::place::open_all(&paths, flags)?, Vec::new(), Status::Done);
    for place in &args.places {
        let (snapshot, file) = place.find_in(&snapshots)?;
        for subject in place.kernels(&snapshot, file)? {
            let outcome = if args.emit_cuda {
                emit(&snapshot, subject, wants_json)
            } else {
                lab.measure(&snapshot, subject, &request, &control).map(Some)
            };
            match outcome {
                Ok(report) => reports.extend(report),
                Err(error) if is_single => return Err(error),
                Err(error) => {
                    let at = snapshot.locate(subject.header(snapshot.program()));
                    note(format_args!("error: {}:{}: {error:#}", shown_path(at.path), at.line));
                    status = Status::CouldNotRun;
                }
            }
        }
    }
    match &reports[..] {
        [] => {}
        [only] if wants_json && is_single => output::print_json(only)?,
        _ if wants_json => output::print_json(json!({"kernels": reports}))?,
        _ if args.emit_cuda => reports.iter().for_each(|report| note(report.rows().render("").trim_end())),
        _ => output::print(&text(&reports, is_single))?,
    }
    Ok(if status == Status::Done && reports.iter().any(Report::is_faulty) { Status::Faulty } else { status })
}

/// Prints the source, or returns the report of a refusal.
fn emit(snapshot: &Snapshot, subject: Subject, wants_json: bool) -> Result<Option<Report>> {
    let planned = Planned::new(snapshot, subject, &Default::default());
    match planned.translation(snapshot) {
        Ok(translation) if wants_json => {
            output::print_json(json!({"cuda": translation.job.source, "job": translation.job, "refusal": null}))
                .map(|()| None)
        }
        Ok(translation) => output::print(&translation.job.source).map(|()| None),
        Err(refusal) => Ok(Some(Report::new(snapshot, &planned, &crate::measure::Outcome::Refused(refusal.clone())))),
    }
}

fn text(reports: &[Report], is_single: bool) -> String {
    let mut sections: Vec<String> =
        reports.iter().map(|report| format!("{}\n\n{}", report.title(), report.rows().render("  "))).collect();
    if !is_single {
        let row = |report: &Report| vec![format!("{}:{}", report.file, report.line), report.brief()];
        let mut summary = Rows(reports.iter().map(row).collect());
        let total: Option<f64> = reports.iter().map(|report| Some(report.time_us?.median)).sum();
        summary.add_all("together", total.map(fortwarp_device::units::time));
        sections.push(summary.render(""));
    }
    sections.join("\n")
}
