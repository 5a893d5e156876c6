//! Reading real files, and noticing when those that were read change.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use dashmap::DashMap;
use fortwarp_source::limits::INCLUDED_BYTES;
use fortwarp_workspace::{Config, Disk, FyppRequest};

use super::encoding::decode;

const MAX_BYTES: u64 = 256 << 20;

/// What changes when a file is written or its permissions are.
#[derive(PartialEq, Eq)]
struct Stamp(Option<SystemTime>, u64, fs::Permissions);

fn stamp(path: &Path) -> Option<Stamp> {
    fs::metadata(path).ok().map(|metadata| Stamp(metadata.modified().ok(), metadata.len(), metadata.permissions()))
}

#[derive(Default)]
pub struct RealDisk {
    /// Of every path that was asked for, found or not.
    stamps: DashMap<PathBuf, Option<Stamp>>,
}

impl RealDisk {
    /// The paths that were written, created or removed since they were read or last reported.
    pub fn changed(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.stamps.iter().map(|entry| entry.key().clone()).collect();
        paths.retain(|path| {
            let now = stamp(path);
            self.stamps.get_mut(path).is_some_and(|mut known| std::mem::replace(&mut *known, now) != *known)
        });
        paths
    }
}

impl Disk for RealDisk {
    fn read(&self, path: &Path) -> io::Result<Arc<str>> {
        // Stamped first, so that a write during the read shows as a change.
        self.stamps.insert(path.into(), stamp(path));
        // The prescanner needs no more to see that Fortran passes its limits, even in UTF-16.
        let is_header = path.extension().is_some_and(|suffix| suffix == "inc" || suffix == "h");
        let is_fortran = is_header || Config::default().has_source_suffix(path);
        Ok(decode(read_start(path, if is_fortran { 2 * INCLUDED_BYTES as u64 + 4 } else { MAX_BYTES })?).0.into())
    }

    fn run_fypp(&self, request: &FyppRequest) -> Result<String, String> {
        super::fypp::expand(request).map_err(|error| format!("{error:#}"))
    }
}

pub fn read_bytes(path: &Path) -> io::Result<Vec<u8>> {
    read_start(path, MAX_BYTES)
}

fn read_start(path: &Path, length: u64) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if metadata.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    // Opening a named pipe would wait for a writer.
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    if metadata.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(length) as usize);
    File::open(path)?.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}
