//! `fortwarp loops`

use std::path::PathBuf;

use anyhow::Result;
use fortwarp_ide::kernels::{self, Mapping, MappingSource, Own, Planned, Subject};
use fortwarp_ide::{Rows, assumptions};
use fortwarp_kernel::sizes::Source;
use fortwarp_workspace::{Snapshot, catch_panic};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::json;

use super::output::note;
use super::target::Target;
use super::{Flags, Status, output};
use crate::measure::RefusalEntry;
use crate::shown::{counted, shown_path};

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders; the current folder if there are none
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct KernelEntry {
    file: String,
    line: u32,
    end_line: u32,
    procedure: String,
    model: Option<&'static str>,
    loops: Vec<LoopEntry>,
    block: Option<[u32; 3]>,
    /// `None` where the sizes that set it are not known.
    grid: Option<[u32; 3]>,
    launches: usize,
    arrays: Vec<ArrayEntry>,
    measurable: bool,
    refusal: Option<RefusalEntry>,
    #[serde(skip)]
    text: String,
}

#[derive(Serialize)]
struct LoopEntry {
    file: String,
    line: u32,
    index: String,
    levels: Vec<&'static str>,
    trips: Option<u64>,
    source: MappingSource,
    reason: Option<String>,
}

#[derive(Serialize)]
struct ArrayEntry {
    name: String,
    access: &'static str,
    present: &'static str,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let wants_json = flags.wants_json()?;
    let (mut entries, mut notes, mut status) = (Vec::new(), Vec::new(), Status::Done);
    for mut target in Target::open_all(&args.paths, flags, &flags.config()?)? {
        let snapshot = target.workspace.snapshot();
        target.warn_of_unread(&snapshot);
        if !target.omissions(&snapshot).is_empty() {
            status = Status::CouldNotRun;
        }
        notes.extend(assumptions(&snapshot));
        let subjects: Vec<Subject> =
            target.files(&snapshot).into_par_iter().flat_map_iter(|file| kernels::in_file(&snapshot, file)).collect();
        // These use the whole pool, so they come before the work that is spread over it.
        subjects.first().inspect(|first| drop((snapshot.residency(), snapshot.program().callers(first.procedure()))));
        let described: Vec<_> =
            subjects.par_iter().map(|subject| catch_panic(|| describe(&snapshot, *subject))).collect();
        for (subject, entry) in subjects.iter().zip(described) {
            match entry {
                Ok(entry) => entries.push(entry),
                Err(message) => {
                    let at = snapshot.locate(subject.header(snapshot.program()));
                    note(format_args!(
                        "error: {}:{}: fortwarp failed ({message}); please report this",
                        shown_path(at.path),
                        at.line
                    ));
                    status = Status::CouldNotRun;
                }
            }
        }
    }
    if wants_json {
        output::print_json(json!({"kernels": entries, "notes": notes}))?;
    } else {
        let measurable = entries.iter().filter(|entry| entry.measurable).count();
        let sections: String = entries.iter().map(|entry| format!("{}\n", entry.text)).collect();
        output::print(&format!("{sections}{}, {measurable} measurable\n", counted(entries.len(), "kernel")))?;
        output::note_assumptions(&notes);
    }
    Ok(status)
}

fn describe(snapshot: &Snapshot, subject: Subject) -> KernelEntry {
    // Not cached: the plans of a whole large program would all stay in memory.
    let planned = Planned::new(snapshot, subject, &Default::default());
    let (plan, kernel) = (&planned.plan, &planned.plan.kernel);
    let (mapping, shape, place) = (Mapping::of(snapshot, plan), plan.main_shape(), snapshot.locate(kernel.header));
    let loop_entry = |row: &kernels::LoopRow| {
        let place = snapshot.locate(row.header);
        LoopEntry {
            file: shown_path(place.path),
            line: place.line,
            index: row.index.clone(),
            levels: row.levels.names(),
            trips: row.known_trips(),
            source: row.source,
            reason: row.remark.clone(),
        }
    };
    let residency = snapshot.residency();
    let array_entry = |array: &kernels::ArrayUse| ArrayEntry {
        name: array.name.clone(),
        access: array.access(),
        present: match subject {
            // A CUDA kernel can reach nothing else.
            Subject::Global(_) => "yes",
            _ => residency.presence_before(kernel.header, &array.name).name(),
        },
    };
    let own = Own::of(snapshot, plan);
    let is_block_known = shape.is_block_written || !matches!(subject, Subject::Global(_));
    let mut entry = KernelEntry {
        file: shown_path(place.path),
        line: place.line,
        end_line: snapshot.locate(kernel.span).end_line,
        procedure: snapshot.program().scope(kernel.procedure).name.to_string(),
        model: kernel.model.map(|model| model.name()),
        loops: mapping.loops.iter().map(loop_entry).collect(),
        block: own.block().or(is_block_known.then_some(shape.block)),
        grid: own.grid().or((shape.grid_source != Source::Assumed && own.agrees()).then_some(shape.grid)),
        launches: plan.shapes.len(),
        arrays: mapping.arrays.iter().map(array_entry).collect(),
        measurable: planned.translation(snapshot).is_ok(),
        refusal: planned.translation(snapshot).err().map(|refusal| RefusalEntry::new(snapshot, refusal)),
        text: String::new(),
    };
    let mut rows = Rows::default();
    rows.add_all("launch", own.describe_launch());
    rows.add_all("your profile", own.describe_run());
    for (presence, words) in [
        ("yes", "on the device"),
        ("no", "not on the device yet"),
        ("depends", "on the device on some paths"),
        ("unknown", "not known where"),
    ] {
        let names: Vec<&str> =
            entry.arrays.iter().filter(|array| array.present == presence).map(|array| array.name.as_str()).collect();
        rows.add_all("arrays", (!names.is_empty()).then(|| format!("{words}: {}", names.join(", "))));
    }
    rows.add_all(
        "refused",
        entry.refusal.iter().map(|refusal| format!("{}:{}: {}", refusal.file, refusal.line, refusal.reason)),
    );
    let title = format!("{}:{}, in {}: {}", entry.file, entry.line, entry.procedure, kernels::title(snapshot, subject));
    entry.text = format!("{title}\n{}{}", mapping.table(kernel.model).render("  "), rows.render("  "));
    entry
}
