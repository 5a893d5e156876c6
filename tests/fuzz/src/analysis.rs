//! All that an editor may ask of a workspace.

use std::path::Path;
use std::sync::Arc;

use fortwarp_ide::kernels::{self, Mapping, Planned};
use fortwarp_ide::residency::{Timeline, arrays_at};
use fortwarp_ide::{Cursor, apply_edits, check_files, compatible_fixes, hover, loops, navigation, recheck};
use fortwarp_source::{FileId, TextSize};
use fortwarp_workspace::{Config, MemoryDisk, Snapshot, Workspace};

use crate::FILE_BREAK;

const NAMES: [&str; 4] = ["a.F90", "b.F90", "a.inc", "c.F"];
/// Of each file.
const CURSORS: usize = 4;

pub(crate) fn load(files: &[(&str, &str)]) -> Workspace {
    let disk = Arc::new(MemoryDisk::default());
    for (name, text) in files {
        disk.write(Path::new("/fuzz").join(name), text);
    }
    let config = Config::from_toml("models = ['openacc', 'openmp', 'cuda', 'stdpar']", &[]).expect("valid settings");
    let mut workspace = Workspace::new("/fuzz".into(), config, disk.clone());
    workspace.set_listing(disk.paths());
    workspace
}

pub fn analysis(text: &str) {
    let files: Vec<(&str, &str)> = NAMES.into_iter().zip(text.split(FILE_BREAK)).collect();
    let snapshot = load(&files).snapshot();
    assert_eq!(snapshot.problems(), []);
    for file in snapshot.files() {
        findings(&snapshot, file);
        for subject in kernels::in_file(&snapshot, file) {
            let planned = Planned::of(&snapshot, subject);
            Mapping::of(&snapshot, &planned.plan);
            let _ = planned.translation(&snapshot);
        }
        navigation::outline(&snapshot, file);
        navigation::folds(&snapshot, file);
        navigation::tokens(&snapshot, file);
        let text = snapshot.text(file).text();
        for step in 1..=CURSORS {
            let offset = text.floor_char_boundary(text.len() * step / (CURSORS + 1));
            questions(&snapshot, file, TextSize::new(offset as u32));
        }
    }
}

fn findings(snapshot: &Snapshot, file: FileId) {
    let checked = check_files(snapshot, &[file]);
    assert_eq!(checked.failures, [""; 0]);
    let fixes = compatible_fixes(snapshot, &checked.findings, false);
    let edits = || fixes.iter().flat_map(|(_, fix)| &fix.edits);
    if edits().next().is_some()
        && let Some(fixed) = snapshot.with_text(file, apply_edits(snapshot, file, edits()).into())
    {
        recheck(&fixed, file, snapshot.text(file).text(), &checked.findings);
    }
}

fn questions(snapshot: &Snapshot, file: FileId, offset: TextSize) {
    let line = snapshot.text(file).line_of(offset);
    navigation::completions(snapshot, file, offset);
    navigation::signature_help(snapshot, file, offset);
    navigation::definition(snapshot, file, offset);
    arrays_at(snapshot, file, line);
    Timeline::at_line(snapshot, file, line).map(|timeline| timeline.text());
    if let Some(cursor) = Cursor::new(snapshot, file, offset) {
        hover(&cursor, true, None);
        loops::offload(&cursor);
        navigation::selections(&cursor);
        let _ = navigation::rename(&cursor, "renamed");
    }
}
