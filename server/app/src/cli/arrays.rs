//! `fortwarp arrays` and `fortwarp timeline`

use anyhow::{Context, Result, bail};
use fortwarp_ide::assumptions;
use fortwarp_ide::residency::{ArrayState, Timeline, arrays_at};
use serde_json::json;

use super::place::{Place, Within};
use super::{Flags, Status, output};

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "FILE:LINE")]
    place: Place,
}

#[derive(clap::Args)]
pub struct TimelineArgs {
    /// A line in the procedure, or its name
    #[arg(value_name = "FILE:LINE")]
    place: Place,
    /// Print an SVG picture
    #[arg(long)]
    svg: bool,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let Within::Line(line) = args.place.within else {
        bail!("`arrays` needs a line, as in solver.f90:42; `fortwarp timeline` shows a whole procedure");
    };
    let wants_json = flags.wants_json()?;
    let (snapshot, file) = args.place.open(flags)?;
    let arrays = arrays_at(&snapshot, file, line - 1);
    match () {
        _ if wants_json => output::print_json(json!({"arrays": arrays})),
        _ if arrays.is_empty() => output::print("No arrays are in scope there.\n"),
        _ => output::print(&(ArrayState::table(&arrays) + "\n")),
    }?;
    if !wants_json {
        output::note_assumptions(&assumptions(&snapshot));
    }
    Ok(Status::Done)
}

pub fn timeline(args: &TimelineArgs, flags: &Flags) -> Result<Status> {
    let wants_json = flags.wants_json()?;
    let ((snapshot, file), path) = (args.place.open(flags)?, args.place.path.display());
    let timeline = match &args.place.within {
        Within::Line(line) => {
            Timeline::at_line(&snapshot, file, line - 1).with_context(|| format!("{path}:{line} lies in no procedure"))
        }
        Within::Procedure(name) => {
            Timeline::named(&snapshot, file, name).with_context(|| format!("{path} has no procedure `{name}`"))
        }
    }?;
    match () {
        _ if args.svg => output::print(&timeline.svg()),
        _ if wants_json => output::print_json(&timeline),
        _ => output::print(&timeline.text()),
    }?;
    Ok(Status::Done)
}
