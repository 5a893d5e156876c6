//! The user's own compiler and profiler output, set against the kernels of the workspace.

mod words;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use fortwarp_profile::{Entry, Kernel, Placement, Procedure, Region};
use fortwarp_sema::hir::{self, Model, Statement, StatementKind};
use fortwarp_sema::{ScopeId, ScopeKind, Type};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;

pub use words::{describe_achieved, describe_resources, describe_timing, ncu_command};

pub struct Profile {
    pub kernels: Vec<Kernel>,
    /// In the order that placements count them.
    procedures: Vec<ScopeId>,
}

impl Profile {
    /// That of the logs which the configuration and the flags name.
    pub fn of(snapshot: &Snapshot) -> Arc<Self> {
        snapshot.cached((), || Self::new(snapshot, snapshot.logs().iter().flat_map(|log| log.entries.iter().flatten())))
    }

    pub fn new<'e>(snapshot: &Snapshot, entries: impl IntoIterator<Item = &'e Entry>) -> Self {
        let mut entries = entries.into_iter().peekable();
        let ids: Vec<ScopeId> =
            if entries.peek().is_some() { snapshot.program().executables().collect() } else { Vec::new() };
        let procedures: Vec<Procedure> = ids.iter().map(|id| procedure(snapshot, *id)).collect();
        let kernels = fortwarp_profile::place(entries, &procedures, |index| regions(snapshot, ids[index]));
        Self { kernels, procedures: ids }
    }

    pub fn procedure(&self, index: usize) -> ScopeId {
        self.procedures[index]
    }

    /// The directive of the region that a kernel belongs to, or the first line of a CUDA kernel.
    pub fn header(&self, snapshot: &Snapshot, kernel: &Kernel) -> Option<Span> {
        let Placement::Current { procedure, region, .. } = kernel.placement else { return None };
        let (program, id) = (snapshot.program(), self.procedure(procedure));
        match program.is_cuda_kernel(id) {
            true => Some(id.span(program.scope(id).header)),
            false => Some(program.body(id).kernels().get(region)?.1.directive.span),
        }
    }

    /// The kernels of the region with this header, in source order, each reduction behind its own.
    pub fn at(&self, snapshot: &Snapshot, header: Span) -> Vec<&Kernel> {
        let is_in_file = |kernel: &&Kernel| {
            kernel.placement.procedure().is_some_and(|index| self.procedure(index).file == header.file)
        };
        self.kernels.iter().filter(is_in_file).filter(|kernel| self.header(snapshot, kernel) == Some(header)).collect()
    }

    /// The kernels that name a procedure, but fit none of its regions any more.
    pub fn out_of_date(&self, id: ScopeId) -> Vec<&Kernel> {
        let is_stale = |kernel: &&Kernel| match kernel.placement {
            Placement::OutOfDate { procedure } => self.procedure(procedure) == id,
            _ => false,
        };
        self.kernels.iter().filter(is_stale).collect()
    }
}

fn procedure(snapshot: &Snapshot, id: ScopeId) -> Procedure {
    let program = snapshot.program();
    let mut names: Vec<String> = program.hosts(id).map(|host| program.scope(host).name.to_string()).collect();
    names.reverse();
    let is_main = program.scope(id).kind == ScopeKind::Program;
    Procedure { path: program.file(id.file).path.clone(), names, is_main, is_kernel: program.is_cuda_kernel(id) }
}

fn regions(snapshot: &Snapshot, id: ScopeId) -> Vec<Region> {
    match snapshot.program().is_cuda_kernel(id) {
        true => vec![Region::default()],
        false => {
            snapshot.program().body(id).kernels().into_iter().map(|(_, compute)| region(snapshot, compute)).collect()
        }
    }
}

fn region(snapshot: &Snapshot, compute: &hir::Region) -> Region {
    let lines = |span: Span| {
        let place = snapshot.locate(span);
        place.line..=place.end_line
    };
    let (directive, is_split) = (&compute.directive, compute.directive.name == "kernels");
    let mut region = Region { anchors: lines(directive.span).collect(), ..Region::default() };
    let mut note = |statement: &Statement| match &statement.kind {
        StatementKind::Region(inner) => region.anchors.extend(lines(inner.directive.span).filter(|_| is_split)),
        StatementKind::Do(nest) => region.loops.extend(lines(nest.header)),
        _ => {
            let first = *lines(statement.span).start();
            let own = if statement.bodies().is_empty() { lines(statement.span) } else { first..=first };
            region.loops.extend(own.clone().filter(|_| may_hide_loops(statement)));
            region.anchors.extend(own.filter(|_| is_split));
        }
    };
    compute.body.iter().for_each(|statement| statement.walk(&mut note));
    if is_split {
        region.anchors.extend(&region.loops);
        region.launches = launch_starts(&compute.body, true).into_iter().map(|span| *lines(span).start()).collect();
    } else {
        region.anchors.extend(namesakes(compute).into_iter().flat_map(lines));
    }
    region
}

/// What a region's one kernel may be named after, beside its directive. Any more would let stale entries fit.
fn namesakes(compute: &hir::Region) -> Vec<Span> {
    let (model, mut spans, mut body) = (compute.directive.model, Vec::new(), &compute.body);
    loop {
        match (body.first().map(|first| &first.kind), model) {
            (Some(StatementKind::Region(inner)), _) => {
                let counts = model != Model::OpenMp || inner.directive.has_word("teams");
                spans.extend(counts.then_some(inner.directive.span));
                body = &inner.body;
            }
            (Some(StatementKind::Do(nest)), Model::Cuda | Model::Stdpar) => {
                spans.push(nest.header);
                body = &nest.body;
            }
            (Some(StatementKind::Do(nest)), Model::OpenAcc) => return [spans, vec![nest.header]].concat(),
            _ => return spans,
        }
    }
}

/// `kernels` may launch any statement by itself, even inside a sequential loop or an `if`. A tight nest is one launch.
fn launch_starts(body: &[Statement], is_top: bool) -> Vec<Span> {
    let of = |statement: &Statement| {
        let bodies = statement.bodies();
        let inner = bodies.iter().flat_map(|inner| launch_starts(inner, bodies.len() > 1));
        (is_top || body.len() > 1).then_some(statement.span).into_iter().chain(inner).collect::<Vec<_>>()
    };
    body.iter().flat_map(of).collect()
}

/// The compiler reports the loops of array syntax and of inlined calls at the statement's line.
fn may_hide_loops(statement: &Statement) -> bool {
    let mut found = matches!(statement.kind, StatementKind::Call(_));
    let mut note = |value: &hir::Expr| {
        found |= value.rank > 0 || value.ty == Type::Unknown || matches!(value.kind, hir::ExprKind::Call(_));
    };
    statement.expressions().iter().for_each(|value| value.walk(&mut note));
    found
}
