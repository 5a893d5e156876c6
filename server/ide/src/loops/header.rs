//! The `do` statement that a loop of the IR comes from.

use fortwarp_kernel::ir::{Kernel, Loop};
use fortwarp_sema::Program;
use fortwarp_sema::hir::{self, StatementKind};
use fortwarp_source::Span;

use crate::edit::Writer;

pub fn source_loop<'p>(program: &'p Program, kernel: &Kernel, nest: &Loop) -> Option<&'p hir::Loop> {
    match &program.body(kernel.procedure).path_to(nest.header).last()?.kind {
        StatementKind::Do(source) => Some(source),
        _ => None,
    }
}

/// The `i = 1, n` of a loop.
pub fn control(program: &Program, kernel: &Kernel, nest: &Loop) -> Option<Span> {
    let counter = source_loop(program, kernel, nest)?.counters().first()?;
    let last = counter.step.as_ref().unwrap_or(&counter.last);
    Some(Span { range: counter.index_span.range.cover(last.span.range), ..counter.index_span })
}

/// A loop's control as `do concurrent` spells it: `i = 1:n`.
pub fn triplet(writer: &Writer, source: &hir::Loop) -> Option<String> {
    let counter = source.counters().first()?;
    let bounds: Vec<&str> = counter.bounds().map(|bound| writer.written(bound.span)).collect::<Option<_>>()?;
    Some(format!("{} = {}", writer.written(counter.index_span)?, bounds.join(":")))
}
