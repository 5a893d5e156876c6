//! Hover on an array: where it lives just before this statement, and which clauses name it.

use std::ops::Range;

use fortwarp_device::units;
use fortwarp_flow::{Newest, Presence, Question, Residence, Situation};
use fortwarp_sema::hir::{Expr, Statement};
use fortwarp_sema::{Extent, ScopeId, SymbolId};
use fortwarp_source::{CookedRange, Span};
use fortwarp_workspace::Snapshot;

use super::arrays::{joined, statement_start};
use super::sizes;
use crate::bodies::{directive_of, unit_at};
use crate::table::aligned;
use crate::words::word_around;
use crate::{Block, Cursor, Hover};

const MAX_CALLERS: usize = 8;
const MAX_MENTIONS: usize = 6;
const STATEMENTS_AT_ONCE: usize = 32;

struct Pointed {
    parts: Vec<SymbolId>,
    name: String,
    span: Span,
    /// It stands in a statement, and not in a declaration.
    runs: bool,
}

pub(crate) fn array_hover(cursor: &Cursor) -> Option<Hover> {
    let (snapshot, program) = (cursor.snapshot, cursor.snapshot.program());
    let unit = unit_at(program, cursor.span(cursor.point()))?;
    let pointed = pointed(cursor, unit)?;
    let last = *pointed.parts.last()?;
    let (models, declared) = (snapshot.models(), program.declared(last));
    let is_constant = program.symbol(pointed.parts[0]).is_constant();
    if is_constant || !program.symbol(last).is_data() || models == Default::default() {
        return None;
    }
    let mentions = snapshot.array_index().mentions(program, last);
    if !declared.is_array() && mentions.is_empty() {
        return None;
    }
    let mut rows = Vec::new();
    if pointed.runs {
        rows = state_rows(snapshot, &situations(snapshot, unit, &pointed));
    }
    for (index, mention) in mentions.iter().enumerate().take(MAX_MENTIONS) {
        let more = mentions.len() - index - 1;
        let rest = if index + 1 == MAX_MENTIONS && more > 0 { format!(", and {more} more") } else { String::new() };
        let place = snapshot.locate(mention.item).short();
        rows.push(vec![if index == 0 { "named by" } else { "" }.into(), format!("{} at {place}{rest}", mention.words)]);
    }
    let lines: String = aligned(&rows, "  ").iter().map(|line| format!("\n  {line}")).collect();
    let gap = if lines.is_empty() { "" } else { "\n" };
    Some(Hover {
        span: pointed.span,
        blocks: vec![Block::Table(format!("{}{gap}{lines}", title(snapshot, unit, &pointed)))],
    })
}

/// The walks are made for the statements nearby that name the variable too, since those are asked about next.
fn situations(snapshot: &Snapshot, unit: ScopeId, pointed: &Pointed) -> Vec<Situation> {
    let (program, own) = (snapshot.program(), statement_start(snapshot, pointed.span).range.start);
    let mut offsets = vec![own];
    program.body(unit).walk(&mut |statement| {
        for_each_expression(statement, &mut |inner| {
            let mut symbols = inner.designator().into_iter().flat_map(|own| &own.parts).map(|part| part.symbol);
            if pointed.parts.iter().all(|part| symbols.next() == Some(*part)) {
                offsets.push(statement_start(snapshot, inner.span).range.start);
            }
        });
    });
    offsets.sort_unstable();
    offsets.dedup();
    let index = offsets.partition_point(|offset| *offset < own);
    let nearby = offsets.chunks(STATEMENTS_AT_ONCE).nth(index / STATEMENTS_AT_ONCE).unwrap_or_default();
    let residency = snapshot.residency();
    let find = || residency.situations(program, Question { procedure: unit, parts: &pointed.parts, offsets: nearby });
    snapshot.cached((unit, pointed.parts.clone(), nearby.to_vec()), find)[index % STATEMENTS_AT_ONCE].clone()
}

/// Visits a statement's own expressions and those of its clauses, each before its operands.
fn for_each_expression<'a>(statement: &'a Statement, visit: &mut dyn FnMut(&'a Expr)) {
    let clauses = directive_of(statement).into_iter().flat_map(|directive| &directive.clauses);
    for outer in statement.expressions().into_iter().chain(clauses.flat_map(|clause| &clause.arguments)) {
        outer.walk(visit);
    }
}

fn title(snapshot: &Snapshot, unit: ScopeId, pointed: &Pointed) -> String {
    let program = snapshot.program();
    let declared = program.declared(pointed.parts[pointed.parts.len() - 1]);
    let mut words = vec![program.type_name(declared.ty)];
    match sizes::bounds(snapshot, unit, pointed.span, &pointed.parts).filter(|_| declared.is_array()) {
        Some(bounds) => {
            words.push(bounds.extents().map(|extent| extent.to_string()).collect::<Vec<_>>().join(" x "));
            words.extend(
                bounds.size().zip(declared.ty.bytes()).map(|(size, bytes)| units::bytes(size.saturating_mul(bytes))),
            );
        }
        None if declared.is_array() => {
            let dimensions = declared.dimensions.iter().map(|dimension| {
                let lower = dimension.lower.as_ref().map(|lower| format!("{}:", program.text(lower.span)));
                match &dimension.upper {
                    Extent::Explicit(upper) => lower.unwrap_or_default() + program.text(upper.span),
                    Extent::Deferred => lower.unwrap_or(":".into()),
                    Extent::AssumedSize => lower.unwrap_or_default() + "*",
                    Extent::AssumedRank => "..".into(),
                }
            });
            words.push(format!("shape ({})", dimensions.collect::<Vec<_>>().join(", ")));
        }
        None => {}
    }
    format!("{}: {}", pointed.name, words.join(", "))
}

fn state_rows(snapshot: &Snapshot, situations: &[Situation]) -> Vec<Vec<String>> {
    let row = |label: &str, text: String| vec![label.to_owned(), text];
    let Some(first) = situations.first() else {
        return vec![row("on device", "unknown: no path gives it storage and then gets here".into())];
    };
    let (presence, newest) = joined(situations);
    let at = |span: Span| snapshot.locate(span).short();
    let all_alike = situations.iter().all(|own| (own.presence, own.newest) == (first.presence, first.newest));
    let by_caller = situations.iter().any(|own| own.caller != first.caller);
    let cause = |is_unknown: bool| match (
        situations.iter().find_map(|own| own.lost),
        situations.iter().find_map(|own| own.condition),
    ) {
        (Some(lost), _) if is_unknown => format!("unknown: {}", lost_track(snapshot, lost)),
        _ if is_unknown => "unknown: it differs by path, or the sections written cannot be compared".into(),
        (_, Some(condition)) => format!("depends on `{}` at {}", snapshot.cooked_text(condition), at(condition)),
        _ if by_caller => "depends on the caller".into(),
        _ => "depends on the pass of the loop".into(),
    };
    let since =
        |span: Option<Span>, what: &str| span.map(|span| format!(", {what} at {}", at(span))).unwrap_or_default();
    let on_device = match (presence, first.residence) {
        (Presence::Yes, Residence::Shared) => "yes, in memory that host and device share".into(),
        (Presence::Yes, Residence::DeviceOnly) => "yes, and only there".into(),
        (Presence::Yes, _) => format!("yes{}", since(first.mapped, "mapped")),
        (Presence::No, _) => "no".into(),
        _ => cause(presence == Presence::Unknown),
    };
    let mut rows = vec![row("on device", on_device)];
    if first.residence == Residence::Separate && presence != Presence::No {
        rows.push(row(
            "newest",
            match newest {
                Newest::Host | Newest::Device => format!("{}{}", newest.name(), since(first.written, "written")),
                Newest::Both => "both: the copies are equal".into(),
                Newest::Neither if first.written.is_some() => {
                    "neither: each side has values that the other lacks".into()
                }
                Newest::Neither => "neither: it has no values yet".into(),
                _ => cause(newest == Newest::Unknown),
            },
        ));
    }
    let mut queues: Vec<&str> = situations.iter().flat_map(|own| &own.queues).map(|queue| queue.as_str()).collect();
    queues.sort_unstable();
    queues.dedup();
    rows.extend((!queues.is_empty()).then(|| row("pending", format!("work on {}", queues.join(" and ")))));
    if !all_alike {
        rows.extend(context_rows(snapshot, situations).take(MAX_CALLERS));
    }
    rows.extend(
        first.is_partial.then(|| row("partial", "too many paths lead here to follow all; others may differ".into())),
    );
    rows
}

/// One row for each caller, or two where its first pass differs from its later ones.
fn context_rows(snapshot: &Snapshot, situations: &[Situation]) -> impl Iterator<Item = Vec<String>> {
    let row = |same: &[Situation], pass: Option<&str>| {
        let caller = same[0].caller.map(|call| format!("from {}", snapshot.locate(call).short()));
        let label = caller.as_deref().into_iter().chain(pass).collect::<Vec<_>>().join(", ");
        let (presence, newest) = joined(same);
        let label = if label.is_empty() { "otherwise".into() } else { label };
        vec![label, format!("on device: {}, newest: {}", presence.name(), newest.name())]
    };
    situations.chunk_by(|own, next| own.caller == next.caller).flat_map(move |from_one| {
        let (first, later) = from_one.split_at(from_one.partition_point(|own| own.later_pass.is_none()));
        match first.is_empty() || later.is_empty() || joined(first) == joined(later) {
            true => vec![row(from_one, None)],
            false => vec![row(first, Some("at first")), row(later, Some("later passes"))],
        }
    })
}

/// Why the analysis lost track at a span.
fn lost_track(snapshot: &Snapshot, span: Span) -> String {
    let (program, place) = (snapshot.program(), snapshot.locate(span).short());
    match unit_at(program, span).map(|unit| program.scope(unit)).filter(|unit| unit.name_range == span.range) {
        Some(unit) => format!("`{}` may be called from outside this workspace", unit.name),
        None => format!("what happens to it at {place} cannot be seen"),
    }
}

fn pointed(cursor: &Cursor, unit: ScopeId) -> Option<Pointed> {
    let (program, text) = (cursor.snapshot.program(), &cursor.source.cooked.text);
    let Range { start, end } = word_around(text, cursor.offset as usize);
    let span = cursor.span(CookedRange::new(start as u32, end as u32));
    let word = program.text(span).to_ascii_lowercase();
    let Some(statement) = program.body(unit).path_to(span).pop() else {
        let scope = program.find_file(span.file)?.scope_at(span.range.start)?;
        let symbol = program.lookup_declared(scope, &word)?;
        return Some(Pointed { parts: vec![symbol], name: word, span, runs: false });
    };
    let mut innermost: Option<&Expr> = None;
    for_each_expression(statement, &mut |inner| innermost = inner.span.contains(span).then_some(inner).or(innermost));
    let variable = innermost?;
    let parts = &variable.designator()?.parts;
    // Counted from the end, since an associate name stands for several parts.
    let after = Span { range: CookedRange::new(span.range.start, variable.span.range.end), ..span };
    let later = fortwarp_flow::written_name(program, after).matches('%').count();
    let through = Span { range: CookedRange::new(variable.span.range.start, span.range.end), ..span };
    let parts = parts[..parts.len().checked_sub(later)?].iter().map(|part| part.symbol).collect();
    Some(Pointed { parts, name: fortwarp_flow::written_name(program, through).into(), span, runs: true })
}
