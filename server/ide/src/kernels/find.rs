//! The kernels of a file, and the one at a place.

use fortwarp_sema::ScopeId;
use fortwarp_sema::hir::{Statement, StatementKind};
use fortwarp_source::{FileId, Span};
use fortwarp_workspace::Snapshot;

use super::Subject;
use crate::bodies::unit_at;

/// The kernels whose directives stand in a file, in order.
pub fn in_file(snapshot: &Snapshot, file: FileId) -> Vec<Subject<'_>> {
    let (program, Some(source)) = (snapshot.program(), snapshot.sources_holding(file).next()) else {
        return Vec::new();
    };
    let text = &source.cooked.text;
    if !text.contains("!$") && !snapshot.models().stdpar && !snapshot.models().cuda {
        return Vec::new();
    }
    let procedures = program.file(source.file).scopes().filter(|(_, scope)| scope.is_executable());
    let mut kernels: Vec<Subject> =
        procedures.flat_map(|(procedure, _)| Subject::kernels_of(program, procedure)).collect();
    kernels.retain(|subject| snapshot.file_range(subject.header(program)).file == file);
    kernels.sort_by_key(|subject| subject.header(program));
    kernels
}

pub fn procedure_at(snapshot: &Snapshot, at: Span) -> Option<ScopeId> {
    unit_at(snapshot.program(), at).filter(|unit| snapshot.program().scope(*unit).is_executable())
}

/// The kernel that holds a place, or that a call there launches.
pub fn kernel_at(snapshot: &Snapshot, at: Span) -> Option<Subject<'_>> {
    let (program, procedure) = (snapshot.program(), procedure_at(snapshot, at)?);
    let own = Subject::kernels_of(program, procedure).into_iter().find(|subject| subject.span(program).contains(at));
    own.or_else(|| match &program.body(procedure).path_to(at).last()?.kind {
        StatementKind::Call(call) if call.chevrons.is_some() => Subject::kernels_of(program, *call.targets.first()?)
            .into_iter()
            .find(|launched| matches!(launched, Subject::Global(_))),
        _ => None,
    })
}

/// The kernel at a place, or else the nest of loops with no directive around it.
pub fn measurable_at(snapshot: &Snapshot, at: Span) -> Option<Subject<'_>> {
    kernel_at(snapshot, at).or_else(|| {
        let procedure = procedure_at(snapshot, at)?;
        let path = snapshot.program().body(procedure).path_to(at);
        let is_counted =
            |statement: &Statement| matches!(&statement.kind, StatementKind::Do(nest) if !nest.counters().is_empty());
        let innermost = path.iter().rposition(|statement| is_counted(statement))?;
        let is_tight = |outer: &&Statement| {
            is_counted(outer)
                && outer.bodies()[0].iter().filter(|inner| !matches!(inner.kind, StatementKind::Continue)).count() == 1
        };
        let outermost = innermost - path[..innermost].iter().rev().take_while(|outer| is_tight(outer)).count();
        Some(Subject::Statement(procedure, path[outermost]))
    })
}
