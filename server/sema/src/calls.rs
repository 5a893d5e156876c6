//! Procedures: their dummies, their definitions, their callers, and whether they have a device version.

use fortwarp_source::{CookedRange, Span};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::hir::{Body, Call, Directive, Expr};
use crate::{Attributes, Program, ScopeId, ScopeKind, SymbolId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CallSite {
    pub caller: ScopeId,
    pub span: Span,
}

pub(crate) type CallGraph = FxHashMap<ScopeId, Vec<CallSite>>;

/// The outermost level of parallelism that a device procedure uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceRoutine {
    Gang,
    Worker,
    Vector,
    Sequential,
}

impl DeviceRoutine {
    fn of(directive: &Directive) -> Self {
        let levels = [("gang", Self::Gang), ("worker", Self::Worker), ("vector", Self::Vector)];
        levels.into_iter().find(|(clause, _)| directive.has_clause(clause)).map_or(Self::Sequential, |(_, level)| level)
    }
}

fn marks_routine(directive: &Directive) -> bool {
    matches!(directive.name.as_str(), "routine" | "declare target")
}

fn named_in(directive: &Directive) -> impl Iterator<Item = &Expr> {
    let lists = directive.clauses.iter().filter(|clause| matches!(&*clause.name, "to" | "enter" | "link"));
    directive.argument.iter().chain(lists).flat_map(|clause| &clause.arguments)
}

pub(crate) fn marks_own_routine(directive: &Directive) -> bool {
    marks_routine(directive) && named_in(directive).next().is_none()
}

/// Each procedure that a body may run, with the place of the call.
pub(crate) fn calls_in(body: &Body) -> Box<[(ScopeId, CookedRange)]> {
    let mut calls = Vec::new();
    let mut note = |call: &Call| calls.extend(call.targets.iter().map(|target| (*target, call.span.range)));
    body.walk(&mut |statement| statement.for_each_own_call(&mut note));
    calls.into()
}

impl Program {
    fn signature_scope(&self, procedure: ScopeId) -> ScopeId {
        match self.scope(procedure).kind {
            ScopeKind::SeparateProcedure => self.separate_interface(procedure).unwrap_or(procedure),
            _ => procedure,
        }
    }

    pub fn dummies(&self, procedure: ScopeId) -> impl Iterator<Item = SymbolId> {
        let scope = self.signature_scope(procedure);
        self.scope(scope).dummies.iter().map(move |index| scope.symbol(*index))
    }

    pub fn result(&self, procedure: ScopeId) -> Option<SymbolId> {
        let scope = self.signature_scope(procedure);
        self.scope(scope).result.map(|index| scope.symbol(index))
    }

    /// Each dummy of a procedure, with the actual argument that a call gives it.
    pub fn bind<'c>(&self, call: &'c Call, procedure: ScopeId) -> Vec<(SymbolId, Option<&'c Expr>)> {
        let pair = |(position, dummy)| (dummy, call.argument(position, &self.symbol(dummy).name));
        self.dummies(procedure).enumerate().map(pair).collect()
    }

    /// The procedure that an interface body describes; a definition is its own.
    pub fn definition(&self, procedure: ScopeId) -> Option<ScopeId> {
        let scope = self.scope(procedure);
        if !scope.is_interface {
            return Some(procedure);
        }
        if !scope.has_prefix("module") {
            return self.external_procedure(&scope.name, procedure.file);
        }
        let bodies = self.globals.procedures.get(&scope.name)?.iter().copied();
        self.nearest(bodies.filter(|body| self.separate_interface(*body) == Some(procedure)), procedure.file)
    }

    /// The procedures that a binding may run on an object of this type, or also of any type that extends it.
    pub fn implementations(&self, derived: ScopeId, binding: &str, with_extensions: bool) -> Vec<ScopeId> {
        let extensions = if with_extensions { self.extensions(derived) } else { &[] };
        let mut found = Vec::new();
        for owner in [derived].iter().chain(extensions) {
            let member = self.member(*owner, binding).filter(|member| !self.symbol(*member).has(Attributes::DEFERRED));
            let definition = member.and_then(|member| self.definition(self.interface_of(member)?));
            found.extend(definition.filter(|definition| !found.contains(definition)));
        }
        found
    }

    /// Every type that extends this one, directly or not.
    pub fn extensions(&self, derived: ScopeId) -> &[ScopeId] {
        let table = self.globals.subtypes.get_or_init(|| {
            let mut table: FxHashMap<ScopeId, Vec<ScopeId>> = FxHashMap::default();
            let mut files: Vec<_> = self.files().collect();
            files.sort_by_key(|file| &file.path);
            for (id, scope) in files.into_iter().flat_map(|file| file.scopes()) {
                if matches!(scope.kind, ScopeKind::Type { extends: Some(_) }) {
                    self.ancestry(id).skip(1).for_each(|base| table.entry(base).or_default().push(id));
                }
            }
            table
        });
        table.get(&derived).map_or(&[], Vec::as_slice)
    }

    /// The calls that may run a procedure, in the order of their files' paths. The first use resolves every body.
    pub fn callers(&self, procedure: ScopeId) -> &[CallSite] {
        self.call_graph().get(&procedure).map_or(&[], Vec::as_slice)
    }

    /// Does now what the first use of `callers` would.
    pub fn find_all_callers(&self) {
        self.call_graph();
    }

    /// Each procedure that one may run, with the place of the call.
    pub fn calls(&self, caller: ScopeId) -> &[(ScopeId, CookedRange)] {
        let calls = &self.resolved(caller).calls;
        if calls.get().is_none() {
            self.with_body(caller, |_| ());
        }
        calls.get().map_or(&[], |calls| calls)
    }

    fn call_graph(&self) -> &CallGraph {
        // Built outside the cell: a pool thread that waits here may pick up work that asks again.
        self.call_graph.get().unwrap_or_else(|| {
            let graph = self.build_call_graph();
            self.call_graph.get_or_init(|| graph)
        })
    }

    fn build_call_graph(&self) -> CallGraph {
        let calls_from = |caller: ScopeId| {
            let site = move |&(target, range)| (target, CallSite { caller, span: caller.span(range) });
            self.calls(caller).iter().map(site)
        };
        let mut callers: Vec<ScopeId> = self.executables().collect();
        callers.sort_by_key(|caller| &self.file(caller.file).path);
        let edges: Vec<_> = match rayon::current_thread_index() {
            Some(_) => callers.into_iter().flat_map(calls_from).collect(),
            None => callers.into_par_iter().flat_map_iter(calls_from).collect(),
        };
        let mut graph = CallGraph::default();
        edges.into_iter().for_each(|(target, site)| graph.entry(target).or_default().push(site));
        graph
    }

    /// `attributes(global)`.
    pub fn is_cuda_kernel(&self, procedure: ScopeId) -> bool {
        ["global", "grid_global"].iter().any(|prefix| self.scope(procedure).has_prefix(prefix))
    }

    /// `attributes(global)` or `attributes(device)`.
    pub fn is_cuda_procedure(&self, procedure: ScopeId) -> bool {
        self.is_cuda_kernel(procedure) || self.scope(procedure).has_prefix("device")
    }

    /// The device version that a procedure's own directives, its module's or its attributes give it.
    pub fn device_routine(&self, procedure: ScopeId) -> Option<DeviceRoutine> {
        if self.is_cuda_procedure(procedure) {
            return Some(DeviceRoutine::Sequential);
        }
        let name = &self.scope(procedure).name;
        let names_it = |directive: &Directive| {
            named_in(directive).any(|item| item.designator().is_some_and(|designator| designator.root().name == *name))
        };
        let mut scopes = self.hosts(procedure).chain([self.signature_scope(procedure)]);
        scopes.find_map(|scope| {
            let is_own = self.scope(scope).name == *name;
            let applies = |directive: &&Directive| {
                (is_own && marks_own_routine(directive)) || (marks_routine(directive) && names_it(directive))
            };
            self.declarative(scope).iter().find(applies).map(DeviceRoutine::of)
        })
    }
}
