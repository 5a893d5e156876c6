//! Hover on a data clause, and on a kernel: what really crosses the bus there.

use fortwarp_device::{Transfers, units};
use fortwarp_flow::{Direction, Effect, Observation, Presence, Residence, Stage};
use fortwarp_sema::hir::{Directive, StatementKind};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;

use super::sizes;
use crate::bodies::{directive_of, statements_around};
use crate::table::aligned;
use crate::{Block, Cursor, Hover};

const MAX_ROWS: usize = 24;

/// The directive under the cursor, with what it does on entry and at its end.
fn observed<'a>(cursor: &Cursor<'a>) -> Option<(&'a Directive, Vec<Observation>)> {
    let point = cursor.span(cursor.point());
    let statement = statements_around(cursor.snapshot.program(), point)
        .into_iter()
        .rfind(|statement| directive_of(statement).is_some_and(|directive| directive.span.contains(point)))?;
    let directive = directive_of(statement)?;
    let end = if let StatementKind::Region(region) = &statement.kind { region.end } else { None };
    let residency = cursor.snapshot.residency();
    let all = [directive.span].into_iter().chain(end).flat_map(|span| residency.observations(span));
    Some((directive, all.filter(|own| own.stage != Stage::Use).cloned().collect()))
}

pub(crate) fn clause_hover(cursor: &Cursor) -> Option<Hover> {
    let (directive, mut observations) = observed(cursor)?;
    let clause = directive.clauses.iter().find(|clause| clause.span.range.touches(cursor.offset));
    let item = clause.and_then(|clause| clause.arguments.iter().find(|item| item.span.range.touches(cursor.offset)));
    let span = item.map(|item| item.span).or(clause.map(|clause| clause.span));
    let span = span.or((!directive.is_compute()).then_some(directive.span))?;
    observations.retain(|own| !own.implicit && span.contains(own.item));
    let title = clause.map_or(&directive.name, |clause| &clause.name);
    Some(Hover { span, blocks: vec![movements(cursor.snapshot, &format!("what `{title}` does here"), &observations)?] })
}

pub(crate) fn implicit_copies_hover(cursor: &Cursor) -> Option<Hover> {
    let (directive, mut observations) = observed(cursor)?;
    let is_in_data_clause =
        directive.clauses.iter().any(|clause| clause.is_data() && clause.span.range.touches(cursor.offset));
    observations.retain(|own| own.implicit && !is_in_data_clause);
    let block = match observations.iter().all(|own| own.effect == Effect::Nothing && own.presence == Presence::Yes) {
        true if observations.is_empty() => return None,
        true => Block::Prose("No implicit copies: all that its clauses leave out is on the device already.".into()),
        false => {
            let moving: Vec<Span> =
                observations.iter().filter(|own| own.effect != Effect::Nothing).map(|own| own.item).collect();
            observations.retain(|own| moving.contains(&own.item));
            movements(cursor.snapshot, "implicit copies at each launch", &observations)?
        }
    };
    Some(Hover { span: directive.span, blocks: vec![block] })
}

fn movements(snapshot: &Snapshot, title: &str, observations: &[Observation]) -> Option<Block> {
    let mut items: Vec<(Span, &str)> = observations.iter().map(|own| (own.item, own.name.as_str())).collect();
    items.sort_unstable();
    items.dedup();
    let (mut rows, mut is_timed) = (Vec::new(), false);
    for (item, name) in items {
        let own: Vec<&Observation> = observations.iter().filter(|own| own.item == item && own.name == name).collect();
        let moves = own.iter().any(|own| matches!(own.effect, Effect::Copies(_)));
        let bytes = moves.then(|| sizes::bytes_of_item(snapshot, item)).flatten();
        is_timed |= bytes.is_some();
        let mut callers: Vec<Option<Span>> = own.iter().map(|own| own.caller).collect();
        callers.sort_unstable();
        callers.dedup();
        let describe = |caller: &Option<Span>| {
            let seen: Vec<&Observation> = own.iter().copied().filter(|own| own.caller == *caller).collect();
            describe(snapshot, &seen, bytes)
        };
        let texts: Vec<String> = callers.iter().map(describe).collect();
        if texts.iter().all(|text| *text == texts[0]) {
            rows.push(vec![name.to_owned(), texts[0].clone()]);
            continue;
        }
        for (caller, text) in callers.iter().zip(texts) {
            let from =
                caller.map_or("called from outside".into(), |call| format!("from {}", snapshot.locate(call).short()));
            rows.push(vec![name.to_owned(), format!("{from}: {text}")]);
        }
    }
    let more = rows.len().saturating_sub(MAX_ROWS);
    rows.truncate(MAX_ROWS);
    let mut lines = aligned(&rows, "  ");
    lines.extend((more > 0).then(|| format!("and {more} more")));
    lines.extend(is_timed.then(|| format!("times are {}", Transfers::assumption())));
    (!lines.is_empty()).then(|| Block::Table(format!("{}\n\n  {}", title.replace('`', ""), lines.join("\n  "))))
}

/// What happens to one variable for one caller.
fn describe(snapshot: &Snapshot, seen: &[&Observation], bytes: Option<u64>) -> String {
    let first = seen[0];
    if seen.iter().all(|own| own.effect == Effect::Nothing) {
        return match (first.residence, first.presence, first.mapped) {
            (Residence::Shared, ..) => "moves nothing: host and device share its memory".into(),
            (Residence::DeviceOnly, ..) => "moves nothing: it lives on the device".into(),
            (_, Presence::No, _) => "moves nothing: it is not on the device".into(),
            (_, _, Some(mapped)) if first.stage == Stage::Exit => {
                format!("moves nothing: the mapping at {} still holds it", snapshot.locate(mapped).short())
            }
            (_, _, Some(mapped)) => {
                format!("moves nothing: it is on the device already, from {}", snapshot.locate(mapped).short())
            }
            (_, Presence::Yes, None) => "moves nothing: it is on the device already".into(),
            _ => "moves nothing".into(),
        };
    }
    let stage_text = |stage: Stage| {
        let own: Vec<&&Observation> = seen.iter().filter(|own| own.stage == stage).collect();
        let busiest = own.iter().map(|own| own.effect).min()?;
        let sometimes = if own.iter().all(|own| own.effect == busiest) { "" } else { " on some passes" };
        Some(match busiest {
            Effect::Copies(direction) => copy_text(direction, bytes) + sometimes,
            Effect::Allocates => format!("allocates it on the device{sometimes}"),
            Effect::Frees if seen.iter().any(|own| own.stage == Stage::Entry) => return None,
            Effect::Frees => format!("frees the device's copy{sometimes}"),
            Effect::Nothing => return None,
            Effect::Varies if stage == Stage::Exit && seen.iter().any(|own| own.stage == Stage::Entry) => return None,
            Effect::Varies => "acts only if nothing else holds it on the device, which is not certain here".into(),
        })
    };
    let texts: Vec<String> = [Stage::Entry, Stage::Update, Stage::Exit].into_iter().filter_map(stage_text).collect();
    texts.join(", then ")
}

fn copy_text(direction: Direction, bytes: Option<u64>) -> String {
    let side = if direction == Direction::ToDevice { "the device" } else { "the host" };
    let Some(bytes) = bytes else { return format!("copies it to {side}") };
    let (to_device_bytes, to_host_bytes) = if direction == Direction::ToDevice { (bytes, 0) } else { (0, bytes) };
    let time = Transfers { to_device_bytes, to_host_bytes, copies: 1 }.assumed_us();
    format!("copies {} to {side} ({})", units::bytes(bytes), units::time(time))
}
