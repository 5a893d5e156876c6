//! `fortwarp tune`

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::{Result, bail};
use fortwarp_device::protocol::{Progress, Stage};
use fortwarp_worker::Control;

use super::output::note;
use super::place::Place;
use super::{Flags, Status, output};
use crate::measure::{Lab, Request};
use crate::project::save_all;
use crate::tune::{DEFAULT_BUDGET_SECONDS, MAX_BUDGET_SECONDS, Tuning};

#[derive(clap::Args)]
pub struct Args {
    /// A line of the kernel
    #[arg(value_name = "FILE:LINE")]
    place: Place,
    /// Write the best schedule into the source
    #[arg(long)]
    apply: bool,
    /// List and compile the variants, and time none
    #[arg(long, conflicts_with = "apply")]
    no_run: bool,
    /// Start no more variants after this long
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_BUDGET_SECONDS)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_BUDGET_SECONDS))]
    budget: u64,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let wants_json = flags.wants_json()?;
    let (snapshot, file) = args.place.open(flags)?;
    let [subject] = args.place.kernels(&snapshot, file)?[..] else {
        bail!("that procedure has several kernels; name one as FILE:LINE");
    };
    let queued = |progress: &Progress| {
        if progress.stage == Stage::Queued {
            note(progress);
        }
    };
    let say = |message: String| {
        if !wants_json || std::io::stderr().is_terminal() {
            note(message);
        }
    };
    let (request, budget) = (Request { no_run: args.no_run, ..Request::default() }, Duration::from_secs(args.budget));
    let control =
        Control { progress: &queued, time_limit: budget.max(Control::default().time_limit), ..Control::default() };
    let mut tuning = Lab::new(&flags.worker)?.tune(&snapshot, subject, &request, budget, &control, &say)?;
    // The results are shown even if the file cannot be written.
    let saved = tuning.winner().filter(|_| args.apply).map(|winner| save_all(std::slice::from_ref(&winner.rewrite)));
    tuning.applied = matches!(saved, Some(Ok(())));
    if wants_json {
        output::print_json(&tuning)?;
    } else {
        output::print(&text(&tuning, args.apply))?;
    }
    saved.transpose()?;
    Ok(if tuning.baseline.is_faulty() { Status::Faulty } else { Status::Done })
}

fn text(tuning: &Tuning, was_to_apply: bool) -> String {
    let mut sections = vec![format!("{}\n", tuning.baseline.title())];
    if tuning.baseline.refusal.is_none() {
        sections.extend([tuning.table().render("  "), tuning.remarks().render("  ")]);
    }
    sections.push(format!("{}\n", tuning.conclusion));
    sections.extend(tuning.winner().map(|winner| winner.diff.clone()));
    sections.extend(match (tuning.applied, was_to_apply) {
        (true, _) => Some(format!("wrote {}\n", tuning.baseline.file)),
        (false, true) => Some("no file was changed\n".into()),
        (false, false) => tuning.winner().map(|_| "--apply writes this\n".into()),
    });
    sections.join("\n")
}
