//! An immutable view of a workspace, which every answer is worked out from.

use std::any::TypeId;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use fortwarp_sema::{Cache, Memory, Program, Settings};
use fortwarp_source::{CookedRange, FileId, FileRange, Models, Span, TextRange, TextSize};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::files::FileIds;
use crate::variant::{conditions_of, edited, variant};
use crate::{Config, Encoding, Log, MemoryMode, STACK_BYTES, SharedMemoryFlag, Source, TextFile};

/// Of cooked text: about 3,000 lines.
const SMALL_BYTES: usize = 100_000;

/// A source that could not be analysed at all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileProblem {
    pub path: PathBuf,
    pub reason: String,
}

/// A range as people count it: lines and characters from 1, the end column just past the last character.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location<'a> {
    pub path: &'a Path,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

impl Location<'_> {
    /// `main.f:7`, for use inside a sentence.
    pub fn short(&self) -> String {
        format!("{}:{}", self.path.file_name().unwrap_or_default().to_string_lossy(), self.line)
    }
}

pub struct Snapshot {
    program: Program,
    cache: Cache,
    /// Dropped last, so that it is the last to hold what the program has resolved.
    shared: Arc<Shared>,
}

/// What a snapshot is made from.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub root: PathBuf,
    pub config: Arc<Config>,
    pub models: Models,
    pub ids: Arc<FileIds>,
    pub sources: Vec<Arc<Source>>,
    pub problems: Vec<FileProblem>,
    pub logs: Vec<Arc<Log>>,
    pub shared_memory_flag: Option<SharedMemoryFlag>,
}

/// What a snapshot has in common with its scratch copies.
struct Shared {
    inputs: Inputs,
    files: FxHashMap<FileId, KnownFile>,
    cache: Cache,
    /// Never used: it keeps what is resolved until `drop` hands it on.
    resolved: Option<Program>,
    is_outdated: AtomicBool,
    is_analysed: AtomicBool,
}

impl Drop for Shared {
    /// Freeing the analyses of a large program would hold up whichever thread lets go last. In rayon's queue it would
    /// wait behind the next analysis, and memory would hold both.
    fn drop(&mut self) {
        let analyses = (std::mem::take(&mut self.cache), self.resolved.take());
        // With no thread to be had, they are freed here.
        let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || drop(analyses));
    }
}

struct KnownFile {
    text: Arc<TextFile>,
    /// Indices of the sources that hold this file's text.
    holders: Vec<usize>,
}

impl Inputs {
    fn settings(&self) -> Settings {
        let memory = match self.config.memory.unwrap_or_default() {
            MemoryMode::Separate => Memory::Separate,
            MemoryMode::Managed => Memory::Managed,
            MemoryMode::Unified => Memory::Unified,
        };
        Settings {
            models: self.models,
            memory,
            deep_copy: self.config.deep_copy == Some(true),
            default_real: self.config.default_real.unwrap_or(4),
        }
    }
}

impl Snapshot {
    /// `before` lends what an edit has left valid.
    pub(crate) fn new(mut inputs: Inputs, before: Option<&Snapshot>) -> Self {
        drop_fragments(&mut inputs.sources);
        let mut files = FxHashMap::with_capacity_and_hasher(inputs.sources.len(), FxBuildHasher);
        for (index, source) in inputs.sources.iter().enumerate() {
            let included = source.included.iter().map(|(file, text)| (*file, text));
            for (file, text) in std::iter::once((source.file, &source.text)).chain(included) {
                let known = files.entry(file).or_insert_with(|| KnownFile { text: text.clone(), holders: Vec::new() });
                if known.holders.last() != Some(&index) {
                    known.holders.push(index);
                }
            }
        }
        let parsed = inputs.sources.iter().map(|source| source.sema.clone()).collect();
        let program = match before {
            Some(before) => before.program.after_edit(parsed, inputs.settings()),
            None => Program::new(parsed, inputs.settings()),
        };
        let (cache, is_outdated, is_analysed) = Default::default();
        let shared =
            Arc::new(Shared { inputs, files, cache, resolved: Some(program.scratch()), is_outdated, is_analysed });
        Self { shared, program, cache: Cache::default() }
    }

    pub(crate) fn has_same_inputs(&self, other: &Self) -> bool {
        fn are_same<T>(own: &[Arc<T>], theirs: &[Arc<T>]) -> bool {
            own.iter().map(Arc::as_ptr).eq(theirs.iter().map(Arc::as_ptr))
        }
        let (own, theirs) = (&self.shared.inputs, &other.shared.inputs);
        Arc::ptr_eq(&own.config, &theirs.config)
            && (own.models, &own.problems) == (theirs.models, &theirs.problems)
            && are_same(&own.sources, &theirs.sources)
            && are_same(&own.logs, &theirs.logs)
    }

    /// The same snapshot, but what is worked out through it for single files is freed with it.
    pub fn scratch(&self) -> Self {
        Self { shared: self.shared.clone(), program: self.program.scratch(), cache: Cache::default() }
    }

    fn with_sources(&self, sources: Vec<Arc<Source>>) -> Self {
        Self::new(Inputs { sources, problems: Vec::new(), logs: Vec::new(), ..self.shared.inputs.clone() }, Some(self))
    }

    /// The compiler and profiler output that the configuration names, in its order.
    pub fn logs(&self) -> &[Arc<Log>] {
        &self.shared.inputs.logs
    }

    /// A sign that the memory mode, which nobody has set, is not the default.
    pub fn shared_memory_flag(&self) -> Option<&SharedMemoryFlag> {
        self.shared.inputs.shared_memory_flag.as_ref()
    }

    pub fn root(&self) -> &Path {
        &self.shared.inputs.root
    }

    pub fn config(&self) -> &Config {
        &self.shared.inputs.config
    }

    /// The models in force, whether configured or detected.
    pub fn models(&self) -> Models {
        self.shared.inputs.models
    }

    /// In the order of their paths. A file that another includes is no source, whatever its suffix.
    pub fn sources(&self) -> &[Arc<Source>] {
        &self.shared.inputs.sources
    }

    pub fn source(&self, file: FileId) -> Option<&Arc<Source>> {
        self.sources_holding(file).find(|source| source.file == file)
    }

    /// The source itself, or every source that includes the file.
    pub fn sources_holding(&self, file: FileId) -> impl Iterator<Item = &Arc<Source>> {
        self.shared
            .files
            .get(&file)
            .into_iter()
            .flat_map(|known| &known.holders)
            .map(|&index| &self.shared.inputs.sources[index])
    }

    pub fn problems(&self) -> &[FileProblem] {
        &self.shared.inputs.problems
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Works out a `V` once for each key, on first use; others who ask meanwhile wait. The key `()` gives one value
    /// for the whole workspace. Give each analysis a value type of its own, and never ask for a key from inside its
    /// own computation.
    pub fn cached<K, V>(&self, key: K, compute: impl FnOnce() -> V) -> Arc<V>
    where
        K: Eq + Hash + Send + Sync + 'static,
        V: Send + Sync + 'static,
    {
        let is_for_all = TypeId::of::<K>() == TypeId::of::<()>();
        if is_for_all { &self.shared.cache } else { &self.cache }.get_or_compute(key, compute)
    }

    /// Whether analysing all of it takes no time worth sparing.
    pub fn is_small(&self) -> bool {
        let mut bytes = 0;
        self.sources().iter().all(|source| {
            bytes += source.cooked.text.len();
            bytes <= SMALL_BYTES
        })
    }

    /// Works out all that depends on the whole program, unless the snapshot becomes outdated first.
    pub fn analyse_all(&self) {
        if self.models() != Models::default() {
            self.residency();
            if self.is_outdated() {
                return;
            }
            self.array_index();
            self.program.find_all_callers();
        }
        self.shared.is_analysed.store(true, Ordering::Relaxed);
    }

    /// Whether `analyse_all` has finished.
    pub fn is_analysed(&self) -> bool {
        self.shared.is_analysed.load(Ordering::Relaxed)
    }

    /// Whether the workspace has changed since. Long work should then stop, as nobody will see its result.
    pub fn is_outdated(&self) -> bool {
        self.shared.is_outdated.load(Ordering::Relaxed)
    }

    pub(crate) fn mark_outdated(&self) {
        self.shared.is_outdated.store(true, Ordering::Relaxed);
    }

    /// Every source and every file that one includes, in no order.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.shared.files.keys().copied()
    }

    /// The id of a source, or of a file that one includes.
    pub fn file_id(&self, path: &Path) -> Option<FileId> {
        self.shared.inputs.ids.get(path).filter(|file| self.shared.files.contains_key(file))
    }

    /// Panics on an id that did not come from this snapshot.
    pub fn text(&self, file: FileId) -> &Arc<TextFile> {
        &self.shared.files[&file].text
    }

    /// Where the user sees a span. That may be in an included file, or at the use of a macro.
    pub fn file_range(&self, span: Span) -> FileRange {
        let nowhere = FileRange { file: span.file, range: TextRange::default() };
        self.source(span.file).map_or(nowhere, |source| source.cooked.map.display_range(span.range))
    }

    pub fn locate(&self, span: Span) -> Location<'_> {
        self.locate_range(self.file_range(span))
    }

    pub fn locate_range(&self, range: FileRange) -> Location<'_> {
        let text = self.text(range.file);
        let [start, end] = [range.range.start(), range.range.end()].map(|at| text.position(at, Encoding::Utf32));
        Location {
            path: text.path(),
            line: start.line + 1,
            column: start.column + 1,
            end_line: end.line + 1,
            end_column: end.column + 1,
        }
    }

    pub fn cooked_text(&self, span: Span) -> &str {
        self.source(span.file).map_or("", |source| span.range.slice(&source.cooked.text))
    }

    /// The empty span at a cursor; `None` in comments and inactive code. An included file is seen through the first
    /// source that includes it.
    pub fn cursor(&self, file: FileId, offset: TextSize) -> Option<Span> {
        self.sources_holding(file).find_map(|source| {
            let at = source.cooked.map.cooked_offset(file, offset)?;
            Some(Span { file: source.file, range: CookedRange::new(at, at) })
        })
    }

    /// A snapshot in which the code at a position is compiled, if this one leaves it out under an `#if` or a sentinel
    /// such as `!$`. It is a guess at another build, fit for navigation and not for findings.
    pub fn with_code_at(&self, file: FileId, offset: TextSize) -> Option<Arc<Snapshot>> {
        let source = self.source(file).filter(|_| self.cursor(file, offset).is_none())?;
        let line = source.text.line_of(offset);
        let is_left_out = source.cooked.inactive.iter().any(|left| left.file == file && left.range.contains(offset));
        let conditions = if is_left_out { conditions_of(&source.text, line).collect() } else { Vec::new() };
        let sentinel = source.text.line(line).trim_start().get(1..3).unwrap_or_default().to_ascii_lowercase();
        let has_sentinel = matches!(&*sentinel, "$ " | "$&" | "@a" | "@c");
        if conditions.is_empty() && !has_sentinel {
            return None;
        }
        let other = self.cached((file, conditions.clone(), has_sentinel), || {
            let other = Arc::new(variant(
                source,
                self.shared.inputs.config.cooking_options(self.shared.inputs.models),
                &conditions,
                has_sentinel,
            )?);
            let sources = self.sources().iter().map(|own| if own.file == file { &other } else { own });
            Some(Arc::new(self.with_sources(sources.cloned().collect())))
        });
        Option::clone(&other)
    }

    /// A snapshot in which one file has other text, for trying an edit out. The text must include no new file.
    pub fn with_text(&self, file: FileId, text: Arc<str>) -> Option<Snapshot> {
        let (known, options) =
            (self.shared.files.get(&file)?, self.shared.inputs.config.cooking_options(self.shared.inputs.models));
        let (text, mut sources) =
            (Arc::new(TextFile::new(known.text.path().into(), text)), self.shared.inputs.sources.clone());
        for &holder in &known.holders {
            sources[holder] = Arc::new(edited(&sources[holder], &options, file, &text)?);
        }
        Some(self.with_sources(sources))
    }

    /// The cursor at the first code on a line (from 0), or failing that on a later line.
    pub fn cursor_from_line(&self, file: FileId, line: u32) -> Option<Span> {
        let source = self.sources_holding(file).next()?;
        let at = source.cooked.map.cooked_offset_at_or_after(file, self.text(file).line_range(line).start())?;
        Some(Span { file: source.file, range: CookedRange::new(at, at) })
    }
}

/// Removes the files that a true source includes. Files that only include each other stay.
fn drop_fragments(sources: &mut Vec<Arc<Source>>) {
    let included_by = |source: &Arc<Source>| {
        let others = source.included.iter().map(|&(file, _)| file).filter(|&file| file != source.file);
        others.collect::<Vec<_>>()
    };
    let included: FxHashSet<FileId> = sources.iter().flat_map(included_by).collect();
    let outermost = sources.iter().filter(|source| !included.contains(&source.file));
    let fragments: FxHashSet<FileId> = outermost.flat_map(included_by).collect();
    sources.retain(|source| !fragments.contains(&source.file));
}
