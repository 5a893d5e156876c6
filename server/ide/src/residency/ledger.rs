//! The transfers and launches in one pass of a host loop, through all its calls.

use fortwarp_device::{Transfers, units};
use fortwarp_flow::{Direction, Traffic, Transfer};
use fortwarp_sema::hir::{Loop, StatementKind};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;

use super::sizes;
use crate::bodies::{directive_of, statements_around, unit_at};
use crate::table::aligned;
use crate::{Block, Cursor, Hover};

const MAX_ROWS: usize = 20;

/// What some transfers add up to.
#[derive(Clone, Copy, Default)]
pub(crate) struct Cost {
    transfers: Transfers,
    /// Some size or count is not known, and was left out.
    is_partial: bool,
}

impl Cost {
    pub fn of<'a>(snapshot: &Snapshot, transfers: impl IntoIterator<Item = &'a Transfer>) -> Self {
        let mut cost = Self::default();
        for transfer in transfers {
            let bytes = sizes::bytes_of_item(snapshot, transfer.item);
            cost.is_partial |= bytes.is_none() || transfer.repeats;
            let total = match transfer.direction {
                Direction::ToDevice => &mut cost.transfers.to_device_bytes,
                Direction::ToHost => &mut cost.transfers.to_host_bytes,
            };
            *total = total.saturating_add(bytes.unwrap_or(0).saturating_mul(transfer.times));
            cost.transfers.copies = cost.transfers.copies.saturating_add(transfer.times.try_into().unwrap_or(u32::MAX));
        }
        cost
    }

    /// `None` if no size is known.
    pub fn bytes(&self) -> Option<u64> {
        Some(self.transfers.to_device_bytes.saturating_add(self.transfers.to_host_bytes)).filter(|bytes| *bytes > 0)
    }

    fn at_least(&self) -> &'static str {
        if self.is_partial { "at least " } else { "" }
    }

    pub fn size(&self) -> Option<String> {
        Some(format!("{}{}", self.at_least(), units::bytes(self.bytes()?)))
    }

    /// The time of this many passes.
    pub fn time(&self, passes: u64) -> String {
        units::time(self.transfers.assumed_us() * passes as f64)
    }
}

/// The passes of the loop with this span, where the program gives them.
pub(crate) fn passes(snapshot: &Snapshot, nest: Span) -> Option<u64> {
    let [counter] = loop_at(snapshot, nest)?.counters() else { return None };
    sizes::trips(snapshot, unit_at(snapshot.program(), nest)?, nest, counter)
}

pub(crate) fn loop_at(snapshot: &Snapshot, nest: Span) -> Option<&Loop> {
    match &statements_around(snapshot.program(), nest).pop()?.kind {
        StatementKind::Do(found) => Some(found),
        _ => None,
    }
}

/// The transfers of all variables in one loop, each once, however many callers there are.
pub(crate) fn transfers_of<'a>(traffic: impl IntoIterator<Item = &'a Traffic>) -> Vec<(&'a str, &'a Transfer)> {
    let named = traffic.into_iter().flat_map(|own| own.transfers.iter().map(|transfer| (own.name.as_str(), transfer)));
    let mut transfers: Vec<(&str, &Transfer)> = named.collect();
    transfers.sort_by_key(|(name, own)| (own.item, own.direction, *name, !own.every_pass));
    transfers.dedup_by_key(|(name, own)| (own.item, own.direction, *name));
    transfers
}

pub(crate) fn loop_hover(cursor: &Cursor) -> Option<Hover> {
    let (snapshot, point) = (cursor.snapshot, cursor.span(cursor.point()));
    let around = statements_around(snapshot.program(), point);
    let statement = around.last()?;
    let StatementKind::Do(nest) = &statement.kind else { return None };
    let is_in_kernel = around.iter().filter_map(|outer| directive_of(outer)).any(|directive| directive.is_compute());
    if !nest.header.contains(point) || is_in_kernel || snapshot.models() == Default::default() {
        return None;
    }
    let residency = snapshot.residency();
    let launches = residency.launches_of(unit_at(snapshot.program(), point)?, statement.span);
    let mut transfers = transfers_of(residency.traffic_of(statement.span));
    if launches.count == 0 && transfers.is_empty() {
        return None;
    }
    transfers.sort_by_key(|(_, transfer)| (!transfer.every_pass, transfer.direction));
    let row = |(name, transfer): &(&str, &Transfer)| {
        let direction = if transfer.direction == Direction::ToDevice { "to device" } else { "to host" };
        let times = (transfer.times > 1).then(|| format!("{} times", units::grouped(transfer.times)));
        let notes = times.into_iter().chain(transfer.repeats.then(|| "in an inner loop".into()));
        let notes = notes.chain((!transfer.every_pass).then(|| "on some passes".into()));
        let size = Cost::of(snapshot, [*transfer]).bytes().map_or("?".into(), units::bytes);
        let place = snapshot.locate(transfer.item).short();
        vec![direction.into(), name.to_string(), size, place, notes.collect::<Vec<String>>().join(", ")]
    };
    let rows: Vec<_> = transfers.iter().take(MAX_ROWS).map(row).collect();
    let mut lines = aligned(&rows, "  ");
    lines.extend((transfers.len() > MAX_ROWS).then(|| format!("and {} more", transfers.len() - MAX_ROWS)));
    lines.extend((!lines.is_empty()).then(String::new));
    let rough =
        if launches.is_rough { ", taking each branch's longer arm and each loop of unknown length once" } else { "" };
    lines.push(format!("launches   {}{rough}", units::grouped(launches.count)));
    let cost =
        Cost::of(snapshot, transfers.iter().map(|(_, transfer)| *transfer).filter(|transfer| transfer.every_pass));
    let passes = passes(snapshot, statement.span);
    match cost.size() {
        Some(size) => {
            let all = passes.map(|passes| format!(", {} over all passes", cost.time(passes))).unwrap_or_default();
            lines.push(format!("transfers  {size} on every pass: {}{all}", cost.time(1)));
            lines.push(format!("times are {}", Transfers::assumption()));
        }
        None if transfers.is_empty() => lines.push("transfers  none".into()),
        None => {}
    }
    let count = passes.map(|passes| format!(" (of {})", units::grouped(passes))).unwrap_or_default();
    let body: String = lines.iter().map(|line| format!("\n  {line}").trim_end_matches(' ').to_owned()).collect();
    Some(Hover { span: nest.header, blocks: vec![Block::Table(format!("one pass of this loop{count}\n{body}"))] })
}
