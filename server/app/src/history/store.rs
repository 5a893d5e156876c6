//! Measurements on disk: a folder for each source file, and in it a file for each measurement.
//!
//! A file appears whole, under a name of its own, and never changes. So processes need no locks, which the network
//! file systems of clusters often lack.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::{Record, folder_name};

/// For each source file; the oldest go first.
const MAX_RECORDS: usize = 500;
const MAX_BYTES: u64 = 1 << 20;

pub struct Store {
    root: Option<PathBuf>,
    by_source: Mutex<HashMap<PathBuf, Known>>,
}

/// Names start with the time, so both maps run from the oldest.
#[derive(Default)]
struct Known {
    /// `None` for a file that is not understood, which is left alone.
    saved: BTreeMap<String, Option<Arc<Record>>>,
    /// Those with no time, and those that could not be written.
    unsaved: BTreeMap<String, Arc<Record>>,
}

impl Store {
    pub fn of_user() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let state = variable("XDG_STATE_HOME").filter(|folder| folder.is_absolute());
        let state = state.or_else(|| Some(variable("HOME")?.join(".local/state")));
        let root = variable("FORTWARP_HISTORY").or_else(|| Some(state?.join("fortwarp/history")));
        Self::at(root.filter(|root| root != Path::new("off")))
    }

    fn at(root: Option<PathBuf>) -> Self {
        Self { root, by_source: Mutex::default() }
    }

    fn folder(&self, source: &Path) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(folder_name(source)))
    }

    fn with_known<T>(&self, source: &Path, work: impl FnOnce(&mut Known) -> T) -> T {
        work(self.by_source.lock().unwrap_or_else(PoisonError::into_inner).entry(source.into()).or_default())
    }

    /// Oldest first, with those that other processes have added. Each file is read once.
    pub fn records(&self, source: &Path) -> Vec<Arc<Record>> {
        let entries = self.folder(source).and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let files: Vec<(String, PathBuf)> =
            entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path()))).collect();
        self.with_known(source, |known| {
            let mut seen = std::mem::take(&mut known.saved);
            for (name, path) in files.into_iter().filter(|(name, _)| name.ends_with(".json")) {
                let record = seen.remove(&name).unwrap_or_else(|| read(&path, source));
                known.saved.insert(name, record);
            }
            let saved = known.saved.iter().filter_map(|(name, record)| Some((name, record.as_ref()?)));
            saved.chain(&known.unsaved).collect::<BTreeMap<_, _>>().into_values().cloned().collect()
        })
    }

    /// If it cannot be written, this process still knows it.
    pub fn add(&self, source: &Path, record: Record) -> Result<()> {
        let time = format!("{:020}", SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos());
        let folder = self.folder(source).filter(|_| record.time_us.is_some());
        let written = folder.as_ref().map(|folder| {
            write(folder, &time, &record).with_context(|| format!("cannot write to {}", folder.display()))
        });
        self.with_known(source, |known| match (&written, &folder) {
            (Some(Ok(())), Some(folder)) => {
                let understood = known.saved.iter().filter(|(_, record)| record.is_some());
                for (name, _) in understood.rev().skip(MAX_RECORDS - 1) {
                    // Another process may have been first.
                    let _ = fs::remove_file(folder.join(name));
                }
            }
            _ => {
                known.unsaved.insert(time, Arc::new(record));
                if known.unsaved.len() > MAX_RECORDS {
                    known.unsaved.pop_first();
                }
            }
        });
        written.unwrap_or(Ok(()))
    }
}

fn read(path: &Path, source: &Path) -> Option<Arc<Record>> {
    fs::metadata(path).ok().filter(|metadata| metadata.is_file() && metadata.len() <= MAX_BYTES)?;
    Record::parse(&fs::read(path).ok()?).filter(|record| record.file == source.to_string_lossy()).map(Arc::new)
}

fn write(folder: &Path, time: &str, record: &Record) -> Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let mut file = tempfile::Builder::new().prefix(&format!("{time}-")).tempfile_in(folder)?;
    file.write_all((serde_json::to_string_pretty(record)? + "\n").as_bytes())?;
    let name = file.path().with_extension("json");
    file.persist(name)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "/project/scale.f90";

    fn sample() -> Record {
        Record::parse(include_bytes!("../../../../tests/history/version-1.json")).unwrap()
    }

    #[test]
    fn a_source_keeps_its_folder_in_every_release() {
        assert_eq!(folder_name(Path::new(SOURCE)), "35fdbaa0b2d99297");
    }

    #[test]
    fn writers_at_the_same_time_lose_nothing() {
        let root = tempfile::tempdir().unwrap();
        let open = || Store::at(Some(root.path().into()));
        std::thread::scope(|scope| {
            for store in [open(), open(), open(), open()] {
                scope.spawn(move || (0..10).for_each(|_| store.add(Path::new(SOURCE), sample()).unwrap()));
            }
        });
        assert_eq!(open().records(Path::new(SOURCE)).len(), 40);
    }

    #[test]
    fn only_the_oldest_of_the_files_that_are_understood_make_room() {
        let (root, source) = (tempfile::tempdir().unwrap(), Path::new(SOURCE));
        let store = Store::at(Some(root.path().into()));
        let folder = store.folder(source).unwrap();
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("0.json"), "{\"version\": 2}").unwrap();
        let text = serde_json::to_string(&sample()).unwrap();
        (0..MAX_RECORDS).for_each(|number| fs::write(folder.join(format!("00{number:03}.json")), &text).unwrap());
        assert_eq!(store.records(source).len(), MAX_RECORDS);
        store.add(source, sample()).unwrap();
        assert_eq!(store.records(source).len(), MAX_RECORDS);
        assert_eq!(["0.json", "00000.json", "00001.json"].map(|name| folder.join(name).exists()), [true, false, true]);
    }
}
