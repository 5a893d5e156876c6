//! Measures the residency analysis on a folder of Fortran: its faults, how much it knows, and how many one-line faults
//! it finds. See `docs/accuracy.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use fortwarp_flow::{Circumstance, Presence, Stage};
use fortwarp_sema::hir::{Directive, StatementKind};
use fortwarp_sema::{Program, ScopeId};
use fortwarp_source::Span;
use fortwarp_workspace::{CONFIG_FILE, Config, MemoryDisk, STACK_BYTES, Snapshot, Workspace};
use rayon::prelude::*;

const USAGE: &str = "usage: residency FOLDER [--settings TOML] [--faults] [--unknown] [--cost] [--mutate all|update] [--every N] \
                     [--only LIST] [--write FOLDER]";

struct Mutant {
    /// `file:line:column change`.
    name: String,
    change: &'static str,
    path: PathBuf,
    text: String,
}

/// What the process has used so far, as Linux counts it.
struct Usage {
    seconds: f64,
    megabytes: f64,
}

impl Usage {
    fn now() -> Self {
        let stat = fs::read_to_string("/proc/self/stat").unwrap_or_default();
        let field = |index: usize| stat.split(' ').nth(index).and_then(|own| own.parse().ok()).unwrap_or(f64::NAN);
        Self { seconds: (field(13) + field(14)) / 100.0, megabytes: field(23) * 4096.0 / 1e6 }
    }

    fn since(&self) -> String {
        let now = Self::now();
        format!("{:.2} CPU-seconds, {:.0} MB more", now.seconds - self.seconds, now.megabytes - self.megabytes)
    }
}

fn main() {
    rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global().expect("a first thread pool");
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(run).expect("a thread").join().expect("no panic");
}

fn run() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let has = |flag: &str| arguments.iter().any(|own| own == flag);
    let option = |flag: &str| arguments.iter().skip_while(|own| *own != flag).nth(1);
    let root = Path::new(arguments.first().expect(USAGE)).canonicalize().expect("a folder");
    let settings = option("--settings").cloned().or_else(|| fs::read_to_string(root.join(CONFIG_FILE)).ok());
    let config = Config::from_toml(&settings.unwrap_or_default(), &[]).expect("valid settings");
    let disk = Arc::new(MemoryDisk::default());
    load(&root, &disk);
    let mut workspace = Workspace::new(root.clone(), config, disk.clone());
    workspace.set_listing(disk.paths());
    let snapshot = workspace.snapshot();
    // Other answers need the declarations resolved too, and bodies are parsed anew for whoever asks.
    let (front_end, program) = (Usage::now(), snapshot.program());
    if has("--cost") {
        program.executables().collect::<Vec<_>>().par_iter().for_each(|scope| program.with_body(*scope, |_| ()));
        println!("parsing and resolving every body: {}", front_end.since());
    }
    let start = Usage::now();
    let baseline = faults(&snapshot);
    let lines: u32 = snapshot.files().map(|file| snapshot.text(file).line_count()).sum();
    println!(
        "{lines} lines, {} faults, {} walks: {}",
        baseline.len(),
        snapshot.residency().walks_made(),
        start.since()
    );
    baseline.iter().filter(|_| has("--faults")).for_each(|(place, evidence)| println!("  {place} {evidence}"));
    print_knowledge(&snapshot, has("--unknown"));
    let Some(kinds) = option("--mutate") else { return };
    let only = option("--only").map(|list| fs::read_to_string(list).expect("a readable list"));
    let mut mutants = mutants(&snapshot);
    mutants.retain(|own| kinds == "all" || own.change.ends_with(kinds.as_str()));
    mutants.retain(|own| only.as_ref().is_none_or(|only| only.lines().any(|line| line == own.name)));
    let mut tally: BTreeMap<&str, (u32, u32)> = BTreeMap::new();
    for mutant in mutants.iter().step_by(option("--every").map_or(1, |every| every.parse().expect(USAGE))) {
        if let Some(folder) = option("--write") {
            fs::write(Path::new(folder).join(format!("{}.f90", mutant.name)), &mutant.text).expect("a writable folder");
        }
        workspace.open(&mutant.path, mutant.text.as_str().into());
        let (start, edited) = (Usage::now(), workspace.snapshot());
        let is_found = faults(&edited).keys().any(|fault| !baseline.contains_key(fault));
        let cost = has("--cost").then(|| format!(" ({} walks: {})", edited.residency().walks_made(), start.since()));
        workspace.close(&mutant.path);
        println!("  {} {}{}", if is_found { "found " } else { "missed" }, mutant.name, cost.unwrap_or_default());
        for key in [mutant.change, "total"] {
            let (found, made) = tally.entry(key).or_default();
            (*found, *made) = (*found + u32::from(is_found), *made + 1);
        }
    }
    tally.iter().for_each(|(change, (found, made))| println!("{change}: found {found} of {made}"));
}

fn load(folder: &Path, disk: &MemoryDisk) {
    for entry in fs::read_dir(folder).expect("a readable folder").flatten() {
        match fs::read(entry.path()) {
            _ if entry.file_name().to_string_lossy().starts_with('.') => {}
            Ok(bytes) => disk.write(entry.path(), &String::from_utf8_lossy(&bytes)),
            Err(_) if entry.file_type().is_ok_and(|kind| kind.is_dir()) => load(&entry.path(), disk),
            Err(_) => {}
        }
    }
}

fn place(snapshot: &Snapshot, span: Span) -> String {
    let location = snapshot.locate(span);
    format!("{}:{}", location.path.strip_prefix(snapshot.root()).unwrap_or(location.path).display(), location.line)
}

/// Each fault by its place, kind and variable, with its evidence.
fn faults(snapshot: &Snapshot) -> BTreeMap<String, String> {
    let residency = snapshot.residency();
    let all = snapshot.sources().iter().flat_map(|source| residency.faults(source.file));
    all.map(|fault| {
        let queued = fault.queued.as_ref().map(|(spot, _)| spot.clone());
        let spots = [
            ("mapped", &fault.mapped),
            ("written", &fault.written),
            ("unmapped", &fault.unmapped),
            ("queued", &queued),
        ];
        let spots = spots.into_iter().filter_map(|(what, spot)| Some((what, spot.as_ref()?.span)));
        let calls = fault.spot.calls.iter().rev().map(|call| ("from", *call));
        let condition = match fault.circumstance {
            Some(Circumstance::Flag { condition, truth } | Circumstance::SomePass { condition, truth }) => {
                Some((if truth { "if" } else { "unless" }, condition))
            }
            _ => None,
        };
        let evidence =
            spots.chain(condition).chain(calls).map(|(what, span)| format!("{what} {}", snapshot.locate(span).short()));
        let key = format!("{} {:?} {}", place(snapshot, fault.place()), fault.kind, fault.name);
        (key, evidence.collect::<Vec<_>>().join(", "))
    })
    .collect()
}

fn device_procedures(program: &Program) -> impl Iterator<Item = ScopeId> {
    program.executables().filter(|scope| program.scope(*scope).has_directives || program.settings.models.stdpar)
}

fn print_knowledge(snapshot: &Snapshot, lists_unknown: bool) {
    let (program, residency) = (snapshot.program(), snapshot.residency());
    let mut counts: BTreeMap<Presence, u32> = BTreeMap::new();
    for procedure in device_procedures(program) {
        program.with_body(procedure, |body| {
            for (statement, kernel) in body.kernels() {
                let (mut arrays, mut private) = (BTreeSet::new(), BTreeSet::new());
                statement.walk(&mut |inner| {
                    if let StatementKind::Region(region) = &inner.kind {
                        let clauses = region.directive.clauses.iter().filter(|clause| clause.name.ends_with("private"));
                        private.extend(
                            clauses
                                .flat_map(|clause| &clause.arguments)
                                .filter_map(|item| Some(item.designator()?.to_string())),
                        );
                    }
                    for outer in inner.expressions() {
                        outer.walk(&mut |value| {
                            let array = value.designator().filter(|own| {
                                program.declared(own.last().symbol).is_array()
                                    && !program.symbol(own.root().symbol).is_constant()
                            });
                            arrays.extend(array.map(|own| own.to_string()));
                        });
                    }
                });
                let directive = kernel.directive.span;
                let is_reached = residency.observations(directive).iter().any(|own| own.stage == Stage::Use);
                for name in arrays.difference(&private) {
                    let presence = residency.presence_before(directive, name);
                    *counts.entry(presence).or_default() += 1;
                    if lists_unknown && presence > Presence::No {
                        println!(
                            "  {} {name} {}{}",
                            place(snapshot, directive),
                            presence.name(),
                            if is_reached { "" } else { " unreached" }
                        );
                    }
                }
            }
        });
    }
    let shares: Vec<String> = counts.iter().map(|(presence, count)| format!("{} {count}", presence.name())).collect();
    println!("presence of the {} arrays that kernels use: {}", counts.values().sum::<u32>(), shares.join(", "));
}

fn mutants(snapshot: &Snapshot) -> Vec<Mutant> {
    let (program, mut mutants) = (snapshot.program(), Vec::new());
    for procedure in device_procedures(program) {
        program.with_body(procedure, |body| {
            body.walk(&mut |statement| match &statement.kind {
                StatementKind::Directive(directive) => mutate(snapshot, directive, &mut mutants),
                StatementKind::Region(region) => mutate(snapshot, &region.directive, &mut mutants),
                _ => {}
            });
        });
    }
    mutants.sort_by(|a, b| a.name.cmp(&b.name));
    mutants.dedup_by(|a, b| a.name == b.name);
    mutants
}

fn mutate(snapshot: &Snapshot, directive: &Directive, mutants: &mut Vec<Mutant>) {
    let mut add = |span: Span, change: &'static str, edit: &dyn Fn(&str) -> String| {
        let range = snapshot.file_range(span);
        let file = snapshot.text(range.file);
        let mut text = file.text().to_string();
        text.replace_range(std::ops::Range::<usize>::from(range.range), &edit(file.slice(range.range)));
        let name = format!("{}:{} {change}", place(snapshot, span), snapshot.locate(span).column);
        mutants.push(Mutant { name, change, path: file.path().into(), text });
    };
    let deletion = match directive.name.trim_start_matches("target ") {
        "update" => Some("delete update"),
        "enter data" => Some("delete enter data"),
        "wait" | "taskwait" => Some("delete wait"),
        _ => None,
    };
    if let Some(change) = deletion {
        add(directive.span, change, &|old| format!("!{}", "\n".repeat(old.matches('\n').count())));
    }
    for clause in directive.clauses.iter().filter(|_| !directive.has_word("exit")) {
        let kind =
            if clause.name == "map" { clause.modifiers.last().map_or("", |kind| kind.as_str()) } else { &clause.name };
        let (change, weaker) = match (kind, clause.name == "map") {
            ("copy", _) => ("copy to copyin", "copyin"),
            ("copyin" | "copyout", _) => ("copyin or copyout to create", "create"),
            ("tofrom", true) => ("copy to copyin", "to"),
            ("to" | "from", true) => ("copyin or copyout to create", "alloc"),
            _ => continue,
        };
        add(clause.span, change, &|old| old.to_lowercase().replacen(kind, weaker, 1));
    }
}
