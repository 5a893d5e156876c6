//! The values and array bounds that a program has assigned by the time it first reaches a statement.
//!
//! They come from following the program from its start, on one MPI rank, with namelists left at their defaults.
//! They are typical values for sizing loops and transfers, and prove nothing.

mod assign;
mod call;
mod entry;
mod guard;
mod read;
mod store;
mod walk;

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use fortwarp_sema::{Cache, Program, ScopeId, ScopeKind, Value};
use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

pub use guard::Limits;
pub use read::Known;
use walk::Trace;

/// Values that the user has set, by lower-case name or member path.
pub type Overrides = BTreeMap<String, Value>;

/// A large workspace has many main programs. Past this, the walks so far are dropped before another is made.
const MAX_KEPT_CHANGES: u64 = 500_000;

/// Of cooked text: about 100,000 lines, which take a few tenths of a second to follow.
const MAX_QUICK_BYTES: usize = 3 << 20;
/// A check may follow every main program of a workspace, so they share this much.
const SHARED_QUICK_BYTES: usize = 32 << 20;

/// How long values may take to find.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    /// The program is followed from its start, however large.
    #[default]
    Full,
    /// In a program that is too large for that to be quick, only the procedure's own statements count.
    Quick,
}

/// Where a walk begins.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Start {
    procedure: ScopeId,
    follows_calls: bool,
}

type LazyTrace = Arc<OnceLock<Arc<Trace>>>;

/// The walks made so far over one program. Keep it as long as that program.
#[derive(Default)]
pub struct Values {
    traces: Mutex<FxHashMap<(Start, String), LazyTrace>>,
    calls: Cache,
}

impl Values {
    /// What is known just before the statement at `span`, or at the start of `procedure` if none starts there.
    pub fn at<'a>(
        &self,
        program: &'a Program,
        procedure: ScopeId,
        span: Span,
        overrides: &'a Overrides,
        effort: Effort,
    ) -> Known<'a> {
        let procedure = program.unit_of(procedure);
        let root = *self.calls.get_or_compute(procedure, || root_of(program, procedure));
        let follows_calls = effort == Effort::Full || *self.calls.get_or_compute(root, || self.is_small(program, root));
        let reached = follows_calls.then_some(root).into_iter().chain([procedure]).find_map(|start| {
            let trace = self.trace(program, Start { procedure: start, follows_calls }, overrides);
            let moment =
                trace.moment(span).or_else(|| trace.moment(procedure.span(program.scope(procedure).header)))?;
            Some((trace.store.clone(), moment))
        });
        let (store, moment) = reached.unwrap_or_default();
        Known { program, overrides, store, moment }
    }

    /// Whether a procedure and all that it may call are quick to follow.
    fn is_small(&self, program: &Program, root: ScopeId) -> bool {
        let mains = self.calls.get_or_compute((), || program.executables().filter(|id| is_main(program, *id)).count());
        let (most, mut bytes) = (MAX_QUICK_BYTES.min(SHARED_QUICK_BYTES / (*mains).max(1)), 0);
        closure(root, |caller| program.calls(caller).iter().map(|(callee, _)| *callee)).all(|procedure| {
            bytes += text_bytes(program, procedure);
            bytes <= most
        })
    }

    fn trace(&self, program: &Program, start: Start, overrides: &Overrides) -> Arc<Trace> {
        let key = (start, format!("{overrides:?}"));
        let traces = || self.traces.lock().unwrap_or_else(PoisonError::into_inner);
        let cell = traces().entry(key).or_default().clone();
        let record = || {
            let mut traces = traces();
            let finished = traces.values().filter_map(|cell| cell.get());
            if start.follows_calls && finished.map(|trace| u64::from(trace.store.now())).sum::<u64>() > MAX_KEPT_CHANGES
            {
                traces.retain(|_, cell| cell.get().is_none());
            }
            drop(traces);
            Arc::new(Trace::record(program, start, overrides))
        };
        cell.get_or_init(record).clone()
    }
}

/// The nearest main program that reaches a procedure, or else its farthest caller.
fn root_of(program: &Program, procedure: ScopeId) -> ScopeId {
    let reached: Vec<ScopeId> =
        closure(procedure, |callee| program.callers(callee).iter().map(|site| site.caller)).collect();
    let main = program.nearest(reached.iter().copied().filter(|id| is_main(program, *id)), procedure.file);
    main.or(reached.last().copied()).unwrap_or(procedure)
}

fn is_main(program: &Program, id: ScopeId) -> bool {
    program.scope(id).kind == ScopeKind::Program
}

fn text_bytes(program: &Program, procedure: ScopeId) -> usize {
    program.text(procedure.span(program.scope(procedure).range)).len()
}

/// A procedure and all that `next` leads to from it, the nearest first.
fn closure<I: Iterator<Item = ScopeId>>(first: ScopeId, next: impl Fn(ScopeId) -> I) -> impl Iterator<Item = ScopeId> {
    let (mut waiting, mut seen) = (VecDeque::from([first]), FxHashSet::from_iter([first]));
    std::iter::from_fn(move || {
        let procedure = waiting.pop_front()?;
        waiting.extend(next(procedure).filter(|other| seen.insert(*other)));
        Some(procedure)
    })
}
