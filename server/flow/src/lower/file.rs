//! Lowers the procedures of one source together, so that they share their equal parts.

use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use fortwarp_sema::{Program, SymbolId};
use fortwarp_source::FileId;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shape::Axis;
use super::{Allocations, Lowerer};
use crate::budget::IsUnwanted;
use crate::ops::{Access, OpKind};
use crate::path::Path;
use crate::procedure::Procedure;
use crate::region::{Region, View};
use crate::symbolic::Sym;

struct LoweredFile {
    procedures: Vec<Arc<Procedure>>,
    /// What it took from the `allocate` statements of the whole program.
    allocated: Vec<(SymbolId, Option<Arc<[Axis]>>)>,
}

/// The procedures of a source, as they were lowered before if that still holds. `None` if it was given up.
pub(crate) fn lowered(
    program: &Program,
    allocations: &Allocations,
    file: FileId,
    is_unwanted: IsUnwanted,
) -> Option<Vec<Arc<Procedure>>> {
    let kept = program.kept(file, Mutex::<Option<LoweredFile>>::default);
    let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
    let holds =
        |own: &LoweredFile| own.allocated.iter().all(|(symbol, axes)| allocations.axes(*symbol) == axes.as_ref());
    if !kept.as_ref().is_some_and(holds) {
        *kept = Some(lower(program, allocations, file, is_unwanted)?);
    }
    kept.as_ref().map(|own| own.procedures.clone())
}

fn lower(program: &Program, allocations: &Allocations, file: FileId, is_unwanted: IsUnwanted) -> Option<LoweredFile> {
    let (mut shared, mut procedures) = (Shared::default(), Vec::new());
    let is_fragment = program.file(file).is_fragment();
    for (scope, _) in program.file(file).scopes().filter(|(_, scope)| scope.is_executable() && !is_fragment) {
        if is_unwanted() {
            return None;
        }
        procedures.push(Arc::new(program.with_body(scope, |body| {
            let mut lowerer = Lowerer::new(program, allocations, &mut shared, scope, body);
            lowerer.whole_body();
            lowerer.finish()
        })));
    }
    Some(LoweredFile { procedures, allocated: shared.allocated.into_iter().collect() })
}

/// One copy of each value. Most of a program's operations repeat a few names and subscripts.
#[derive(Default)]
pub(super) struct Shared {
    pub names: FxHashMap<SymbolId, Path>,
    pub allocated: FxHashMap<SymbolId, Option<Arc<[Axis]>>>,
    paths: FxHashSet<Path>,
    regions: FxHashSet<Region>,
    accesses: FxHashSet<Arc<Access>>,
    places: FxHashSet<Arc<(Path, View)>>,
    values: FxHashSet<Arc<Sym>>,
    assignments: FxHashSet<Arc<(Path, Sym)>>,
}

fn share<T: Clone + Eq + Hash>(known: &mut FxHashSet<T>, value: &mut T) {
    match known.get(value) {
        Some(first) => value.clone_from(first),
        None => _ = known.insert(value.clone()),
    }
}

impl Shared {
    pub fn share_path(&mut self, mut path: Path) -> Path {
        share(&mut self.paths, &mut path);
        path
    }

    fn share_region(&mut self, region: &mut Region) {
        if !region.is_whole() {
            share(&mut self.regions, region);
        }
    }

    pub fn share(&mut self, kind: &mut OpKind) {
        match kind {
            OpKind::Access(access) => {
                self.share_region(&mut Arc::make_mut(access).region);
                share(&mut self.accesses, access);
            }
            OpKind::Map(map) => self.share_region(&mut map.region),
            OpKind::Set(_, Some(assignment)) => share(&mut self.assignments, assignment),
            OpKind::Arm { condition: Some(condition), .. } => share(&mut self.values, condition),
            OpKind::Call(call) => {
                for argument in &mut call.arguments {
                    if let Some(place) = &mut argument.place {
                        self.share_region(&mut Arc::make_mut(place).1.section);
                        share(&mut self.places, place);
                    }
                    argument.value.iter_mut().for_each(|value| share(&mut self.values, value));
                }
            }
            _ => {}
        }
    }
}
