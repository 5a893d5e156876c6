//! The register counts that hover shows, compiled in the background.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fortwarp_device::Gpu;
use fortwarp_ide::kernels::{self, Figures, Planned, Registers};
use fortwarp_worker::Control;

use super::lock;
use crate::lsp::session::{Session, off_thread};
use crate::lsp::world::View;

/// Register counts are forgotten past this many, as every edit of a loop makes another kernel.
const MAX_COMPILED: usize = 512;
/// Of one document. The others are compiled when they are hovered.
const MAX_AHEAD: usize = 100;
/// Compiling ahead starts once the user has not typed for this long.
const QUIET: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Counts {
    /// By a hash of the source and the architecture.
    known: Mutex<HashMap<u64, Registers>>,
    hasher: RandomState,
}

impl Counts {
    pub fn clear(&self) {
        lock(&self.known).clear();
    }

    fn is_compiling(&self) -> bool {
        lock(&self.known).values().any(|registers| matches!(registers, Registers::Compiling))
    }
}

/// Never waits: a kernel that is not known yet is compiled for the next time.
pub fn of(view: &View, planned: &Planned, gpu: &Gpu) -> Registers {
    let (lab, translation) = match (view.session.lab(), planned.translation(&view.snapshot)) {
        (Ok(lab), Ok(translation)) => (lab, translation),
        (Err(error), _) => return Registers::Unavailable(format!("{error:#}")),
        (_, Err(refusal)) => return Registers::Unavailable(refusal.reason.clone()),
    };
    // Comments carry line numbers, which change with every edit above the loop.
    let code: Vec<&str> = translation.job.source.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let counts = &view.session.kernels.registers;
    let key = counts.hasher.hash_one((code, gpu.architecture.number()));
    let mut known = lock(&counts.known);
    if let Some(registers) = known.get(&key) {
        return registers.clone();
    }
    if known.len() >= MAX_COMPILED {
        known.clear();
    }
    known.insert(key, Registers::Compiling);
    let (session, source, gpu) = (view.session.clone(), translation.job.source.clone(), gpu.clone());
    std::thread::spawn(move || {
        let compiled = lab.compile(source, &gpu, &Control::default());
        let registers = compiled.map_or_else(|error| Registers::Unavailable(error.message()), Registers::Compiled);
        lock(&session.kernels.registers.known).insert(key, registers);
    });
    Registers::Compiling
}

/// Compiles the kernels of each open document once for each revision, so that the first hover has its registers.
pub async fn keep_compiling(session: Arc<Session>) {
    let (mut worlds, mut done) = (session.world.clone(), Vec::new());
    loop {
        while let Ok(Ok(())) = tokio::time::timeout(QUIET, worlds.changed()).await {}
        let world = worlds.borrow_and_update().clone();
        let mut documents: Vec<_> = world.documents.values().filter(|(_, indexed)| indexed.is_complete).collect();
        documents.sort_by_key(|(document, _)| std::cmp::Reverse(document.revision));
        done.retain(|revision| documents.iter().any(|(document, _)| document.revision == *revision));
        for (document, indexed) in documents {
            let file = indexed.snapshot.file_id(&document.path);
            let Some(file) = file.filter(|_| !done.contains(&document.revision)) else { continue };
            let (snapshot, uri) = (indexed.snapshot.clone(), document.uri.clone());
            let view = View { session: session.clone(), world: world.clone(), snapshot, file, uri };
            // After a panic the revision is not tried again.
            if off_thread(move || compile_ahead(&view)).await.unwrap_or(true) {
                done.push(document.revision);
            }
        }
        drop(world);
        if worlds.changed().await.is_err() {
            return;
        }
    }
}

/// One at a time, so that a hover's own kernel waits for at most one. False if an edit cut it short.
fn compile_ahead(view: &View) -> bool {
    if view.snapshot.is_outdated() {
        return false;
    }
    for subject in kernels::in_file(&view.snapshot, view.file).into_iter().take(MAX_AHEAD) {
        if view.snapshot.is_outdated() {
            return false;
        }
        let (planned, (gpu, _)) = (Planned::of(&view.snapshot, subject), view.gpu());
        of(view, &planned, &gpu);
        while view.session.kernels.registers.is_compiling() && !view.snapshot.is_outdated() {
            std::thread::sleep(POLL);
        }
        // What keeps NVRTC from one kernel, such as its absence, keeps it from the rest.
        if planned.translation(&view.snapshot).is_ok() && matches!(of(view, &planned, &gpu), Registers::Unavailable(_))
        {
            break;
        }
    }
    true
}
