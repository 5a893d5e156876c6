//! All lowered procedures, with who calls, names and assigns what.

mod builds;
mod changes;
mod reach;
mod values;

use std::sync::Arc;

use fortwarp_sema::{Program, ScopeId, ScopeKind};
use fortwarp_source::FileId;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

pub(crate) use changes::Changes;
pub(crate) use reach::{Reaching, Users};
pub(crate) use values::{Assigned, initial_value, is_logical};

use crate::budget::IsUnwanted;
use crate::lower::{self, Allocations};
use crate::ops::{Ending, OpKind, Resident};
use crate::path::{Id, Path};
use crate::procedure::{Index, Interest, Notes, Procedure};

/// A procedure's index and a position in it.
pub(crate) type Site = (u32, u32);

/// A procedure that stops the program is looked for through this many calls.
const MAX_ENDING_CALLS: usize = 4;

#[derive(Default)]
pub(crate) struct Graph {
    pub procedures: Vec<Arc<Procedure>>,
    pub index: FxHashMap<ScopeId, u32>,
    pub callers: Vec<Vec<Site>>,
    /// The procedures that call each one, once each.
    parents: Vec<Vec<u32>>,
    /// The target of each call of each procedure.
    callees: Vec<Box<[u32]>>,
    pub dummy_owners: FxHashMap<Id, u32>,
    pub residents: FxHashMap<Id, Resident>,
    /// The assignments to each pointer.
    pub points: FxHashMap<Id, Vec<Site>>,
    /// The procedures that name a variable which is not their own.
    pub touchers: FxHashMap<Id, Vec<u32>>,
    /// For the dummies that are more than read.
    dummy_interests: FxHashMap<Id, Interest>,
    pub escaping: FxHashSet<u32>,
    /// These lists are sorted, and include the calls that lead to what they list.
    pub waiting: Vec<Site>,
    pub unseen: Vec<Site>,
    pub calling_back: Vec<Site>,
    pub calls_to_device: Vec<Site>,
    pub bridges_streams: bool,
    /// Some `declare mapper` may take the members of a derived type along.
    pub has_mappers: bool,
    /// The program chooses the queue that a bare `async` stands for.
    pub moves_default_queue: bool,
    allocations: Allocations,
    /// The procedures of the programs that require unified shared memory.
    pub unified: FxHashSet<u32>,
    /// The procedures of the programs that are taken to be built for the host alone.
    pub host_only: FxHashSet<u32>,
    /// The modules that share their name with others.
    namesakes: FxHashMap<SmolStr, Vec<ScopeId>>,
    pub assigned_dummies: FxHashSet<Id>,
    /// The variables that some counted loop runs up to.
    pub counts: FxHashSet<Id>,
    assigned: FxHashMap<Id, Assigned>,
    /// For each procedure, the calls that assign their arguments.
    pub passed_sets: Vec<Index>,
    /// The procedures that assign, or test, a variable which is not their own.
    setters: FxHashMap<Id, Users>,
    testers: FxHashMap<Id, Users>,
}

/// The first position in a range of one procedure that a sorted list has.
pub(crate) fn first_in(sites: &[Site], procedure: u32, from: u32, to: u32) -> Option<u32> {
    let found = sites.get(sites.partition_point(|site| *site < (procedure, from)))?;
    (*found < (procedure, to)).then_some(found.1)
}

impl Graph {
    /// `None` if it was given up.
    pub fn of(program: &Program, is_unwanted: IsUnwanted) -> Option<Self> {
        let mut files: Vec<FileId> = program.files().map(|file| file.id).collect();
        files.sort_by_key(|file| &program.file(*file).path);
        let allocations = Allocations::of(program, &files, is_unwanted);
        let lower = |file: &FileId| lower::lowered(program, &allocations, *file, is_unwanted);
        let procedures = files.par_iter().map(lower).collect::<Option<Vec<_>>>()?.concat();
        let mut graph = Self { procedures, allocations, ..Self::default() };
        let stages: [fn(&mut Self, &Program); 6] = [
            Self::link,
            Self::find_touchers,
            Self::find_assigned_dummies,
            Self::find_assignments,
            Self::find_waits_and_gaps,
            Self::find_builds,
        ];
        stages.into_iter().try_for_each(|stage| (!is_unwanted()).then(|| stage(&mut graph, program)))?;
        Some(graph)
    }

    pub fn each(&self) -> impl Iterator<Item = (u32, &Procedure)> {
        (0..).zip(self.procedures.iter().map(|procedure| &**procedure))
    }

    pub fn procedure(&self, index: u32) -> &Procedure {
        &self.procedures[index as usize]
    }

    /// The procedure whose dummy or unsaved local this is.
    pub fn owner(&self, program: &Program, id: Id) -> Option<u32> {
        let local = || {
            let symbol = id.symbol().filter(|symbol| !program.is_static(*symbol))?;
            let is_component = matches!(program.scope(symbol.scope).kind, ScopeKind::Type { .. });
            self.index.get(&program.unit_of(symbol.scope)).copied().filter(|_| !is_component)
        };
        self.dummy_owners.get(&id).copied().or_else(local)
    }

    /// Whether something that is not in sight may call it.
    pub fn has_unseen_callers(&self, program: &Program, index: u32) -> bool {
        !self.is_main(program, index)
            && (self.parents[index as usize].iter().all(|caller| *caller == index) || self.escaping.contains(&index))
    }

    /// The positions of a procedure that name a variable, or something in or around it, and matter to an interest.
    pub fn positions_naming(&self, index: u32, path: &Path, interest: Interest) -> impl Iterator<Item = u32> {
        let procedure = self.procedure(index);
        let is_passed_on = move |position: u32| {
            let mut arguments = procedure.call(position).into_iter().flat_map(|call| &call.arguments);
            arguments.any(|argument| {
                argument.path().is_some_and(|own| own.overlaps(path))
                    && self.dummy_interests.get(&argument.dummy).is_some_and(|own| *own <= interest)
            })
        };
        let matters =
            move |at: &u32| interest == Interest::All || procedure.interest(*at) <= interest || is_passed_on(*at);
        procedure.positions_naming(path).filter(matters)
    }

    /// The procedures that have such positions, and do not own the variable.
    pub fn touchers_of(&self, path: &Path, interest: Interest) -> impl Iterator<Item = u32> {
        let all = self.touchers.get(&path.root()).into_iter().flatten().copied();
        all.filter(move |index| self.positions_naming(*index, path, interest).next().is_some())
    }

    pub fn reaches_device(&self, index: u32) -> bool {
        self.procedure(index).notes.uses_device || first_in(&self.calls_to_device, index, 0, u32::MAX).is_some()
    }

    pub fn is_main(&self, program: &Program, index: u32) -> bool {
        program.scope(self.procedure(index).scope).kind == ScopeKind::Program
    }

    pub fn stops(&self, ending: Ending) -> bool {
        let next = |ending: &Ending| match ending {
            Ending::Calls(target) => Some(self.procedure(*self.index.get(target)?).notes.ending),
            _ => None,
        };
        std::iter::successors(Some(ending), next).take(MAX_ENDING_CALLS).any(|ending| ending == Ending::Stops)
    }

    fn link(&mut self, program: &Program) {
        self.index = self.procedures.iter().map(|procedure| procedure.scope).zip(0..).collect();
        self.callers = vec![Vec::new(); self.procedures.len()];
        for (procedure, index) in self.procedures.iter().zip(0..) {
            let notes = &procedure.notes;
            self.dummy_owners.extend(program.dummies(procedure.scope).map(|dummy| (Id::Symbol(dummy), index)));
            self.residents.extend(notes.residents.iter().copied());
            self.escaping.extend(notes.escaping.iter().filter_map(|scope| self.index.get(scope)));
            self.counts.extend(&notes.counts);
            self.bridges_streams |= notes.bridges_streams;
            self.has_mappers |= notes.has_mappers;
            self.moves_default_queue |= notes.moves_default_queue;
            let callee = |(position, call): (u32, &crate::ops::Call)| {
                let target = self.index.get(&call.target).copied();
                target.inspect(|target| self.callers[*target as usize].push((index, position))).unwrap_or(u32::MAX)
            };
            self.callees.push(procedure.each_call().map(callee).collect());
            for (op, position) in procedure.ops.iter().zip(0..) {
                if let OpKind::Point(point) = &op.kind {
                    self.points.entry(point.pointer.last().id).or_default().push((index, position));
                }
            }
        }
        let parents = |sites: &Vec<Site>| sites.chunk_by(|a, b| a.0 == b.0).map(|group| group[0].0).collect();
        self.parents = self.callers.iter().map(parents).collect();
        let modules = program.files().flat_map(|file| file.scopes()).filter(|(_, scope)| scope.is_module());
        for declarative in modules.map(|(module, _)| program.declarative(module)) {
            self.residents.extend(lower::residents(program, declarative));
            self.has_mappers |= lower::has_mappers(declarative);
        }
    }

    fn find_touchers(&mut self, program: &Program) {
        let mut work = Vec::new();
        for (procedure, index) in self.procedures.iter().zip(0..) {
            for (id, interest) in &procedure.notes.outer {
                if self.owner(program, *id) != Some(index) {
                    self.touchers.entry(*id).or_default().push(index);
                }
                work.extend((*interest != Interest::All).then_some((*id, *interest)));
            }
        }
        while let Some((dummy, interest)) = work.pop() {
            if self.dummy_owners.contains_key(&dummy)
                && self.dummy_interests.get(&dummy).is_none_or(|own| interest < *own)
            {
                self.dummy_interests.insert(dummy, interest);
                work.extend(self.actuals(dummy).map(|(_, actual)| (actual.root(), interest)));
            }
        }
    }

    /// What each call passes to a dummy.
    pub fn actuals(&self, dummy: Id) -> impl Iterator<Item = (Site, &Path)> {
        let sites = self.dummy_owners.get(&dummy).into_iter().flat_map(|owner| &self.callers[*owner as usize]);
        sites.filter_map(move |site| Some((*site, self.procedure(site.0).call(site.1)?.actual(dummy)?)))
    }

    fn find_waits_and_gaps(&mut self, _: &Program) {
        self.waiting = self.leading_to(|notes| notes.waits, |kind| matches!(kind, OpKind::Order(_)));
        self.unseen = self.leading_to(|notes| notes.calls_unseen, |kind| matches!(kind, OpKind::Unseen { .. }));
        self.calling_back =
            self.leading_to(|notes| notes.calls_back, |kind| matches!(kind, OpKind::Unseen { calls_back: true }));
        self.calls_to_device = self.leading_to(|notes| notes.uses_device, |_| false);
    }

    /// The operations of a kind in the procedures that pass a test, and every call that may run those procedures.
    fn leading_to(&self, has_some: fn(&Notes) -> bool, is_one: fn(&OpKind) -> bool) -> Vec<Site> {
        let holders = || self.each().filter(|(_, procedure)| has_some(&procedure.notes));
        let reaching = self.reaching(holders().map(|(index, _)| index));
        let mut sites: Vec<Site> = reaching.iter().flat_map(|index| &self.callers[index as usize]).copied().collect();
        for (index, procedure) in holders() {
            sites.extend(procedure.ops.iter().zip(0..).filter(|(op, _)| is_one(&op.kind)).map(|(_, at)| (index, at)));
        }
        sites.sort_unstable();
        sites
    }
}
