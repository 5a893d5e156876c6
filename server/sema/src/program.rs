//! All the files of a workspace, with what has been resolved across them so far.

use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use fortwarp_source::{CookedRange, FileId, Models, Span};
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use crate::calls::{CallGraph, calls_in};
use crate::hir::{Body, Directive};
use crate::library::library;
use crate::{Cache, Declared, LIBRARY_FILE, Scope, ScopeId, ScopeKind, SourceFile, Symbol, SymbolId, Type, lower};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    #[default]
    Separate,
    Managed,
    Unified,
}

/// The parts of the build profile that change what a program means.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    pub models: Models,
    pub memory: Memory,
    /// An OpenACC copy of a derived type takes its allocatable and pointer members along.
    pub deep_copy: bool,
    /// Bytes in a `real` with no kind.
    pub default_real: u8,
}

pub struct Program {
    pub settings: Settings,
    files: Arc<Files>,
    pub(crate) globals: Arc<Globals>,
    pub(crate) call_graph: Arc<OnceLock<CallGraph>>,
    /// By file, with the library last. These are large and quick to make again, so no other program inherits them.
    bodies: Box<[Cells<Box<Body>>]>,
}

/// A value for each scope of a file or each symbol of a scope, all made on first use.
type Cells<T> = OnceLock<Box<[OnceLock<T>]>>;

fn cell<T>(cells: &Cells<T>, count: impl FnOnce() -> usize, index: usize) -> &OnceLock<T> {
    &cells.get_or_init(|| (0..count()).map(|_| OnceLock::new()).collect())[index]
}

struct Files {
    /// As given. Ids depend on the order in which files were first seen, so no answer may follow their order.
    order: Vec<FileId>,
    by_id: Vec<Option<Entry>>,
    library: Entry,
}

/// The names that every file sees. They follow from declarations alone.
#[derive(Default)]
pub(crate) struct Globals {
    /// Modules by name, and submodules as `ancestor:name`.
    pub(crate) modules: FxHashMap<SmolStr, Vec<ScopeId>>,
    /// External procedures, and the bodies of separate module procedures.
    pub(crate) procedures: FxHashMap<SmolStr, Vec<ScopeId>>,
    /// The procedures that hold an `entry` of each name.
    pub(crate) entries: FxHashMap<SmolStr, Vec<ScopeId>>,
    pub(crate) subtypes: OnceLock<FxHashMap<ScopeId, Vec<ScopeId>>>,
}

struct Entry {
    file: Arc<SourceFile>,
    resolved: Arc<Resolved>,
}

/// What follows from one file and the declarations of the others.
#[derive(Default)]
struct Resolved {
    scopes: OnceLock<Box<[ResolvedScope]>>,
    kept: Cache,
    /// Most variables have only a type and a rank, and share one declaration with their like.
    plain: Mutex<FxHashMap<(Type, u8), Arc<Declared>>>,
}

#[derive(Default)]
pub(crate) struct ResolvedScope {
    /// The module of each `use` statement.
    pub(crate) used_modules: OnceLock<Box<[Option<ScopeId>]>>,
    pub(crate) calls: OnceLock<Box<[(ScopeId, CookedRange)]>>,
    declarative: OnceLock<Box<[Directive]>>,
    declared: Cells<Arc<Declared>>,
    undeclared: Cells<Arc<Declared>>,
}

impl Entry {
    fn new(file: Arc<SourceFile>) -> Self {
        Self { file, resolved: Arc::default() }
    }

    /// The entry for the next version of its file.
    fn followed_by(&self, file: Arc<SourceFile>) -> Self {
        let resolved = if Arc::ptr_eq(&self.file, &file) { self.resolved.clone() } else { Arc::default() };
        Self { file, resolved }
    }
}

impl Files {
    fn no_bodies(&self) -> Box<[Cells<Box<Body>>]> {
        (0..=self.by_id.len()).map(|_| OnceLock::new()).collect()
    }
}

impl Globals {
    fn of(files: &[Arc<SourceFile>]) -> Self {
        let mut globals = Self::default();
        for (id, scope) in files.iter().flat_map(|file| file.scopes()) {
            scope.entries.iter().for_each(|name| globals.entries.entry(name.text.clone()).or_default().push(id));
            let is_separate = scope.kind == ScopeKind::SeparateProcedure || scope.has_prefix("module");
            let (table, name) = match &scope.kind {
                ScopeKind::Module => (&mut globals.modules, scope.name.clone()),
                ScopeKind::Submodule { ancestor, .. } => {
                    (&mut globals.modules, format!("{ancestor}:{}", scope.name).into())
                }
                _ if scope.is_procedure() && !scope.is_interface && (scope.parent.is_none() || is_separate) => {
                    (&mut globals.procedures, scope.name.clone())
                }
                _ => continue,
            };
            table.entry(name).or_default().push(id);
        }
        globals
    }
}

impl Program {
    pub fn new(sources: Vec<Arc<SourceFile>>, settings: Settings) -> Self {
        let globals = Arc::new(Globals::of(&sources));
        Self::of_entries(sources.into_iter().map(Entry::new), Entry::new(library()), globals, settings)
    }

    /// The program after an edit. If only statements have changed, it keeps what was resolved in the other files.
    pub fn after_edit(&self, sources: Vec<Arc<SourceFile>>, settings: Settings) -> Self {
        let declares_same = |(new, old): (&Arc<SourceFile>, &Arc<SourceFile>)| {
            Arc::ptr_eq(new, old) || new.declares_same_as(old, settings.models)
        };
        let is_alike = settings == self.settings && sources.len() == self.files.order.len();
        if !(is_alike && sources.iter().zip(self.files()).all(declares_same)) {
            return Self::new(sources, settings);
        }
        let entries = sources.into_iter().map(|file| self.entry(file.id).followed_by(file));
        Self::of_entries(entries, self.files.library.followed_by(library()), self.globals.clone(), settings)
    }

    fn of_entries(
        entries: impl Iterator<Item = Entry>,
        library: Entry,
        globals: Arc<Globals>,
        settings: Settings,
    ) -> Self {
        let mut files = Files { order: Vec::new(), by_id: Vec::new(), library };
        for entry in entries {
            let index = entry.file.id.0 as usize;
            files.order.push(entry.file.id);
            files.by_id.resize_with(files.by_id.len().max(index + 1), || None);
            files.by_id[index] = Some(entry);
        }
        Self { settings, bodies: files.no_bodies(), files: Arc::new(files), globals, call_graph: Arc::default() }
    }

    /// The same program, but the bodies that are resolved through it are freed with it.
    pub fn scratch(&self) -> Self {
        let (files, globals, call_graph) = (self.files.clone(), self.globals.clone(), self.call_graph.clone());
        Self { settings: self.settings, bodies: files.no_bodies(), files, globals, call_graph }
    }

    /// Works out a `V` once for a file, and keeps it through edits to the statements of other files.
    ///
    /// So `compute` may read this file and the declarations of any, but no other file's bodies or callers, and the
    /// value may hold no span in another file. Others who ask meanwhile wait, so `compute` must not use rayon.
    pub fn kept<V: Send + Sync + 'static>(&self, file: FileId, compute: impl FnOnce() -> V) -> Arc<V> {
        self.entry(file).resolved.kept.get_or_compute((), compute)
    }

    /// The workspace's source files, without the built-in library.
    pub fn files(&self) -> impl Iterator<Item = &Arc<SourceFile>> {
        self.files.order.iter().map(|&id| &self.entry(id).file)
    }

    /// `None` for a file that is only included, or not loaded.
    pub fn find_file(&self, id: FileId) -> Option<&Arc<SourceFile>> {
        self.find_entry(id).map(|entry| &entry.file)
    }

    fn find_entry(&self, id: FileId) -> Option<&Entry> {
        if id == LIBRARY_FILE { Some(&self.files.library) } else { self.files.by_id.get(id.0 as usize)?.as_ref() }
    }

    fn entry(&self, id: FileId) -> &Entry {
        self.find_entry(id).expect("ids come from this program")
    }

    pub fn file(&self, id: FileId) -> &SourceFile {
        &self.entry(id).file
    }

    /// The cooked text of a span, in the user's own case.
    pub fn text(&self, span: Span) -> &str {
        self.find_file(span.file).map_or("", |file| span.range.slice(&file.cooked.text))
    }

    pub fn scope(&self, id: ScopeId) -> &Scope {
        &self.file(id.file).scopes[id.index as usize]
    }

    /// Every main program and procedure definition.
    pub fn executables(&self) -> impl Iterator<Item = ScopeId> {
        self.files().flat_map(|file| file.scopes()).filter(|(_, scope)| scope.is_executable()).map(|(id, _)| id)
    }

    /// The program unit or procedure that a scope is, or lies in.
    pub fn unit_of(&self, mut id: ScopeId) -> ScopeId {
        while let scope @ Scope { parent: Some(parent), .. } = self.scope(id)
            && !scope.is_unit()
        {
            id = id.sibling(*parent);
        }
        id
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        static UNKNOWN: LazyLock<Symbol> = LazyLock::new(Symbol::default);
        if id == SymbolId::UNKNOWN {
            return &UNKNOWN;
        }
        let scope = self.scope(id.scope);
        let index = id.index as usize;
        scope
            .symbols
            .get(index)
            .unwrap_or_else(|| &self.file(id.scope.file).undeclared(scope)[index - scope.symbols.len()])
    }

    pub fn symbol_span(&self, id: SymbolId) -> Span {
        id.scope.span(self.symbol(id).name_range)
    }

    /// The resolved statements and declarative directives of a program unit, procedure or module.
    pub fn body(&self, id: ScopeId) -> &Body {
        cell(self.bodies_of(id.file), || self.file(id.file).scopes.len(), id.index as usize)
            .get_or_init(|| Box::new(self.resolve_body(id)))
    }

    /// Looks at a body without keeping it, for passes over a whole large program.
    pub fn with_body<R>(&self, id: ScopeId, look: impl FnOnce(&Body) -> R) -> R {
        let kept = self.bodies_of(id.file).get().and_then(|bodies| bodies[id.index as usize].get());
        match kept {
            Some(body) => look(body),
            None => look(&self.resolve_body(id)),
        }
    }

    /// Notes the calls on the way, which spares the call graph a pass of its own.
    fn resolve_body(&self, id: ScopeId) -> Body {
        let body = lower::body(self, id);
        self.resolved(id).calls.get_or_init(|| calls_in(&body));
        body
    }

    /// A unit's `routine`, `declare`, `declare target`, `requires` and the like, without resolving its statements.
    pub fn declarative(&self, id: ScopeId) -> &[Directive] {
        self.resolved(id).declarative.get_or_init(|| lower::declarative(self, id).into())
    }

    fn bodies_of(&self, file: FileId) -> &Cells<Box<Body>> {
        &self.bodies[if file == LIBRARY_FILE { self.files.by_id.len() } else { file.0 as usize }]
    }

    pub(crate) fn resolved(&self, id: ScopeId) -> &ResolvedScope {
        let Entry { file, resolved } = self.entry(id.file);
        let scopes = resolved.scopes.get_or_init(|| file.scopes.iter().map(|_| ResolvedScope::default()).collect());
        &scopes[id.index as usize]
    }

    pub(crate) fn shared(&self, file: FileId, declared: Declared) -> Arc<Declared> {
        if !declared.is_plain() {
            return Arc::new(declared);
        }
        let mut plain = self.entry(file).resolved.plain.lock().unwrap_or_else(PoisonError::into_inner);
        plain.entry((declared.ty, declared.rank())).or_insert_with(|| Arc::new(declared)).clone()
    }

    pub(crate) fn declared_cell(&self, id: SymbolId) -> &OnceLock<Arc<Declared>> {
        let (scope, resolved, index) = (self.scope(id.scope), self.resolved(id.scope), id.index as usize);
        match index.checked_sub(scope.symbols.len()) {
            None => cell(&resolved.declared, || scope.symbols.len(), index),
            Some(index) => cell(&resolved.undeclared, || self.file(id.scope.file).undeclared(scope).len(), index),
        }
    }
}
