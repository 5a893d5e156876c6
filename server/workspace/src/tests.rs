//! The workspace as its callers use it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Config, MemoryDisk, Snapshot, Source, Workspace};

fn path(name: &str) -> PathBuf {
    Path::new("/w").join(name)
}

fn workspace_on(disk: &Arc<MemoryDisk>, config: &Config) -> Workspace {
    let mut workspace = Workspace::new("/w".into(), config.clone(), disk.clone());
    workspace.set_listing(disk.paths());
    workspace
}

fn load(config: &str, files: &[(&str, &str)]) -> Workspace {
    let disk = Arc::new(MemoryDisk::default());
    for (name, text) in files {
        disk.write(path(name), text);
    }
    workspace_on(&disk, &Config::from_toml(config, &[]).unwrap())
}

fn source(snapshot: &Snapshot, name: &str) -> Arc<Source> {
    snapshot.source(snapshot.file_id(&path(name)).unwrap()).unwrap().clone()
}

#[test]
fn includes_are_sought_beside_then_in_the_include_folders_then_nearest() {
    let mut files = vec![
        ("src/a/main.f90", "include 'n.inc'\nend"),
        ("other/n.inc", "n = 4"),
        ("src/b/c/n.inc", "n = 3"),
        ("headers/n.inc", "n = 2"),
        ("src/a/n.inc", "n = 1"),
    ];
    while files.len() > 1 {
        let snapshot = load("include-dirs = ['headers']", &files).snapshot();
        assert!(source(&snapshot, "src/a/main.f90").cooked.text.contains(files.pop().unwrap().1));
    }
}

#[test]
fn an_edit_redoes_only_the_file_and_its_includers() {
    let mut workspace = load("", &[("a.f90", "include 'n.inc'\nend"), ("b.f90", "end"), ("n.inc", "n = 1")]);
    let before = workspace.snapshot();
    workspace.open(&path("a.f90"), "include 'n.inc'\nend".into());
    assert!(Arc::ptr_eq(&source(&before, "a.f90"), &source(&workspace.snapshot(), "a.f90")));
    workspace.open(&path("n.inc"), "n = 2".into());
    let after = workspace.snapshot();
    assert!(source(&after, "a.f90").cooked.text.contains("n = 2"));
    assert!(Arc::ptr_eq(&source(&before, "b.f90"), &source(&after, "b.f90")));
    assert!(before.is_outdated() && !after.is_outdated());
}

#[test]
fn models_are_those_that_the_workspace_mentions_unless_configured() {
    let files = [("a.f90", "!$acc wait\nend"), ("b.cuf", "end"), ("old/c.f90", "!$omp target update to(a)\nend")];
    let found = load("exclude = ['old']", &files).snapshot().models();
    assert_eq!((found.openacc, found.openmp, found.cuda, found.stdpar), (true, false, true, false));
    let chosen = load("models = ['stdpar']", &files).snapshot().models();
    assert_eq!((chosen.openacc, chosen.stdpar), (false, true));
}

#[test]
fn open_files_are_parsed_first() {
    let mut workspace = load("", &[("a.f90", "end"), ("b.f90", "end"), ("c.f90", "end")]);
    workspace.open(&path("c.f90"), "end".into());
    let progress = workspace.advance(1);
    assert_eq!((progress.done, progress.total), (1, 3));
    assert_eq!(workspace.preview().sources()[0].text.path(), path("c.f90"));
}

#[test]
fn what_an_open_file_uses_is_parsed_next() {
    let mut workspace = load(
        "",
        &[
            ("a.f90", "subroutine unused\nend"),
            ("b.f90", "subroutine unused_too\nend"),
            ("grid.f90", "MODULE Grid\nuse kinds\nend"),
            ("main.f90", "use grid\ncall solve\nend"),
            ("precision.f90", "module kinds\nend"),
            ("solver.f90", "subroutine solve\nend"),
        ],
    );
    workspace.pin(&path("main.f90"));
    for _ in 0..4 {
        assert!(!workspace.advance(1).has_nearest);
    }
    let parsed: Vec<_> = workspace.preview().sources().iter().map(|source| source.text.path().to_owned()).collect();
    assert_eq!(parsed, ["grid.f90", "main.f90", "precision.f90", "solver.f90"].map(path));
    assert!(workspace.advance(1).has_nearest);
}

#[test]
fn opening_a_saved_file_keeps_the_snapshot_and_closing_it_keeps_the_analysis() {
    let mut workspace = load("", &[("a.f90", "include 'n.inc'\nend"), ("n.inc", "n = 1")]);
    let before = workspace.snapshot();
    workspace.open(&path("a.f90"), "include 'n.inc'\nend".into());
    workspace.open(&path("n.inc"), "n = 1".into());
    assert!(Arc::ptr_eq(&before, &workspace.snapshot()));
    let (residency, _) = (before.residency(), before.cached("for one file", || 1));
    workspace.close(&path("a.f90"));
    let after = workspace.snapshot();
    assert!(Arc::ptr_eq(&residency, &after.residency()) && !before.is_outdated());
    assert_eq!(*after.cached("for one file", || 2), 2);
}

#[test]
fn what_is_kept_for_a_file_outlives_edits_to_the_statements_of_others() {
    let text = |declaration, statement| format!("subroutine s(x)\n{declaration}\n{statement}\nend");
    let mut workspace = load("", &[("a.f90", &text("real x", "x = 1")), ("b.f90", "call s(y)\nend")]);
    let mut count = 0;
    let mut computations = |workspace: &mut Workspace| {
        let snapshot = workspace.snapshot();
        snapshot.program().kept(source(&snapshot, "b.f90").file, || count += 1);
        count
    };
    assert_eq!(computations(&mut workspace), 1);
    workspace.open(&path("a.f90"), format!("! moved\n{}", text("real x", "x = 2 + z\n!$acc wait")).into());
    assert_eq!(computations(&mut workspace), 2, "the directive turned a model on");
    workspace.open(&path("a.f90"), text("real x", "!$acc wait(1)\nx = 3").into());
    assert_eq!(computations(&mut workspace), 2);
    workspace.open(&path("a.f90"), text("integer x", "!$acc wait(1)\nx = 3").into());
    assert_eq!(computations(&mut workspace), 3);
}

#[test]
fn a_cached_value_is_worked_out_once_for_each_key() {
    let snapshot = load("", &[]).snapshot();
    assert_eq!(*snapshot.cached(1, || *snapshot.cached(2, || "inner")), "inner");
    assert_eq!(*snapshot.cached(1, || "again"), "inner");
}

const NAMES: &[&str] = &["a.F90", "b.f90", "x/c.f90", "n.inc", "x/n.inc", "y/n.inc", "SIZE"];
const TEXTS: &[&str] = &[
    "x = 1\n",
    "subroutine s\ninclude 'n.inc'\nend\n",
    "include 'c.f90'\n",
    "include 'SIZE'\n",
    "#ifdef _OPENACC\nx = N\n#endif\nend\n",
    "!$acc wait\nend\n",
    "do i = \n",
];
const CONFIGS: &[&str] = &["", "defines.N = 3", "include-dirs = ['y']", "exclude = ['x']", "models = ['cuda']"];

fn describe(snapshot: &Snapshot) -> String {
    let sources = snapshot.sources().iter().map(|source| {
        let included: Vec<_> = source.included.iter().map(|(_, text)| text.path()).collect();
        format!("{:?} {included:?} {:?} {:?}\n", source.text.path(), source.cooked.text, source.ast())
    });
    format!("{:?} {:?}\n{}", snapshot.models(), snapshot.problems(), sources.collect::<String>())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 100, failure_persistence: None, ..Default::default() })]

    #[test]
    fn editing_matches_a_fresh_load(steps in prop::collection::vec((0..7, 0..NAMES.len(), 0..TEXTS.len(), any::<bool>()), 1..30)) {
        let disk = Arc::new(MemoryDisk::default());
        let mut config = Config::default();
        let mut workspace = workspace_on(&disk, &config);
        let mut open = std::collections::BTreeMap::new();
        for (action, name, text, compare) in steps {
            let path = path(NAMES[name]);
            match action {
                0..=2 => disk.write(&path, TEXTS[text]),
                3 => disk.remove(&path),
                4 => {
                    open.insert(path.clone(), TEXTS[text]);
                    workspace.open(&path, TEXTS[text].into());
                }
                5 => {
                    open.remove(&path);
                    workspace.close(&path);
                }
                _ => config = Config::from_toml(CONFIGS[text % CONFIGS.len()], &[]).unwrap(),
            }
            workspace.set_config(config.clone());
            workspace.set_listing(disk.paths());
            workspace.changed_on_disk(&path);
            if compare {
                let mut fresh = workspace_on(&disk, &config);
                open.iter().for_each(|(path, text)| fresh.open(path, (*text).into()));
                prop_assert_eq!(describe(&workspace.snapshot()), describe(&fresh.snapshot()));
            }
        }
    }
}
