//! Runs the walks and puts their results together.

mod gather;
mod launches;
mod situations;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortwarp_sema::{LIBRARY_FILE, Program, ScopeId, SymbolId};
use fortwarp_source::{FileId, Span};
use rustc_hash::FxHashSet;

pub use launches::Launches;
pub use situations::Question;

use crate::budget::{IsUnwanted, Walks};
use crate::graph::{Changes, Graph};
use crate::lower::holding;
use crate::objects::{distinct, origins};
use crate::path::{Id, Path, Step};
use crate::results::*;
use crate::walk::residence;

/// The residency of all data in a program. Queries take the program that it was made from.
#[derive(Default)]
pub struct Residency {
    work: Arc<Work>,
    faults: Vec<Fault>,
    observations: Vec<Observation>,
    traffic: Vec<Traffic>,
    redundant: Vec<RedundantTransfer>,
    looped: FxHashSet<u32>,
}

#[derive(Default)]
struct Work {
    graph: Graph,
    walks: Walks,
    /// The variables that hold anything which reaches the device.
    device_roots: FxHashSet<Id>,
    handed_out: OnceLock<FxHashSet<Id>>,
}

/// The last whole analysis of any program that has these declarations.
#[derive(Default)]
struct Latest(Mutex<Option<Arc<Work>>>);

impl Residency {
    pub fn of(program: &Program) -> Self {
        Self::unless(program, &|| false)
    }

    /// Stops early, and knows nothing, once nobody will see its answers.
    ///
    /// A program that an edit to statements has made from another goes on from that one's analysis.
    pub fn unless(program: &Program, is_unwanted: IsUnwanted) -> Self {
        let latest = program.kept(LIBRARY_FILE, Latest::default);
        let slot = || latest.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = slot().clone();
        let Some(work) = Work::of(program, earlier.as_deref(), is_unwanted).map(Arc::new) else {
            return Self::default();
        };
        *slot() = Some(work.clone());
        let mut residency = Self { looped: work.graph.called_in_loops(), work, ..Self::default() };
        residency.gather();
        residency
    }

    /// How many walks this analysis made, and did not take over from an earlier one.
    pub fn walks_made(&self) -> usize {
        self.work.walks.made
    }

    /// The faults to report in a file.
    pub fn faults(&self, file: FileId) -> &[Fault] {
        equal_range(&self.faults, |fault| fault.place().file, file)
    }

    /// The copies in a file that no caller needs.
    pub fn redundant_transfers(&self, file: FileId) -> &[RedundantTransfer] {
        equal_range(&self.redundant, |copy| copy.item.file, file)
    }

    /// What a directive does with each of its variables. A region's exit belongs to its `end` directive.
    pub fn observations(&self, directive: Span) -> &[Observation] {
        equal_range(&self.observations, |observation| observation.directive, directive)
    }

    /// Whether an array that a kernel uses, named as in `this%state`, is present before the kernel's own clauses act.
    pub fn presence_before(&self, directive: Span, name: &str) -> Presence {
        let uses = self.observations(directive).iter().filter(|own| own.stage == Stage::Use && own.name == name);
        uses.map(|own| own.presence).reduce(Presence::join).unwrap_or(Presence::Unknown)
    }

    /// What each pass of a host loop, given by the span of the whole construct, copies.
    pub fn traffic_of(&self, nest: Span) -> &[Traffic] {
        equal_range(&self.traffic, |traffic| traffic.nest, nest)
    }

    pub fn traffic(&self) -> &[Traffic] {
        &self.traffic
    }

    /// Whether a procedure is called, however deeply, from a host loop.
    pub fn is_called_in_loop(&self, procedure: ScopeId) -> bool {
        self.work.graph.index.get(&procedure).is_some_and(|index| self.looped.contains(index))
    }

    /// Whether `declare` keeps a variable on the device for the whole run.
    pub fn is_resident(&self, program: &Program, variable: SymbolId) -> bool {
        self.work.graph.residents.contains_key(&Id::of(program, variable))
    }

    /// How many copies a variable or component has, for a procedure.
    pub fn residence(&self, program: &Program, procedure: ScopeId, parts: &[SymbolId]) -> Residence {
        let graph = &self.work.graph;
        residence(program, graph, graph.index.get(&procedure).copied(), &path_of(program, parts))
    }
}

impl Work {
    fn of(program: &Program, earlier: Option<&Self>, is_unwanted: IsUnwanted) -> Option<Self> {
        let graph = Graph::of(program, is_unwanted)?;
        let mut paths: Vec<Path> = graph.procedures.iter().flat_map(|own| &own.notes.device_paths).cloned().collect();
        paths.extend(
            graph.residents.keys().map(|id| id.symbol().map_or(Path::plain(*id), |own| path_of(program, &[own]))),
        );
        let objects = distinct(origins(program, &graph, paths));
        let device_roots = objects.iter().map(Path::root).collect();
        let earlier = earlier.and_then(|work| Some((&work.walks, Changes::between(&work.graph, &graph)?)));
        let walks = Walks::of(program, &graph, objects, earlier, is_unwanted)?;
        Some(Self { graph, walks, device_roots, handed_out: OnceLock::new() })
    }
}

impl Fault {
    /// Where to report it.
    pub fn place(&self) -> Span {
        self.call.map_or(self.spot.span, |(span, _)| span)
    }
}

fn equal_range<T, K: Ord>(sorted: &[T], key: impl Fn(&T) -> K, wanted: K) -> &[T] {
    &sorted[sorted.partition_point(|own| key(own) < wanted)..sorted.partition_point(|own| key(own) <= wanted)]
}

fn path_of(program: &Program, parts: &[SymbolId]) -> Path {
    let step = |symbol: &SymbolId| Step {
        id: Id::of(program, *symbol),
        holding: holding(program.symbol(*symbol).attributes),
        element: None,
    };
    Path(parts.iter().map(step).collect())
}
