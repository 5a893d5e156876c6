//! Reports the faults of the residency analysis, each with its context and the places that led to it.

use fortwarp_flow::{Circumstance, Fault, FaultKind, Spot, written_name};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;
use rustc_hash::FxHashSet;

use crate::bodies::{statements_around, unit_at};
use crate::rule::{Check, Report};

/// A chain of calls is shown by its innermost few.
const MAX_CALLS: usize = 6;

/// The faults of these kinds in the source being checked.
pub(crate) fn faults(check: &Check, kinds: &[FaultKind]) -> Vec<Fault> {
    if check.snapshot.models() == Default::default() {
        return Vec::new();
    }
    let residency = check.snapshot.residency();
    let faults = residency.faults(check.source.file).iter().filter(|fault| kinds.contains(&fault.kind));
    faults.filter(|fault| !rests_on_a_guess(check.snapshot, fault)).cloned().collect()
}

/// Whether the fault would not be one in the build that the sources seem to be written for.
fn rests_on_a_guess(snapshot: &Snapshot, fault: &Fault) -> bool {
    use FaultKind::*;
    match fault.kind {
        StaleHostRead
        | StaleDeviceRead
        | UninitializedDeviceRead
        | LostDeviceWrite
        | LostHostWrite
        | UndefinedCopiedBack => {
            let places = fault.written.iter().chain([&fault.spot]).map(|spot| spot.span);
            let mut around = places.flat_map(|place| statements_around(snapshot.program(), place));
            snapshot.doubts_concurrent_loops() || around.any(|statement| snapshot.may_be_kernel(statement.span))
        }
        HostAddress => {
            let program = snapshot.program();
            let callers = fault.spot.calls.iter().filter_map(|call| unit_at(program, *call));
            callers.chain([fault.spot.scope]).any(|scope| {
                let mut variables =
                    [&fault.name, &fault.origin].into_iter().filter_map(|name| program.lookup(scope, name));
                variables.any(|variable| snapshot.may_be_device_data(variable))
            })
        }
        _ => false,
    }
}

/// The variable as it is written where the fault is reported.
pub(crate) fn name(snapshot: &Snapshot, fault: &Fault) -> String {
    match fault.call {
        Some((argument, _)) if is_argument(fault, argument) => {
            let members = fault.name.find('%').map_or("", |at| &fault.name[at..]);
            format!("{}{members}", written_name(snapshot.program(), argument))
        }
        Some(_) => fault.origin.to_string(),
        None => fault.name.to_string(),
    }
}

pub(crate) fn is_argument(fault: &Fault, span: Span) -> bool {
    !fault.spot.calls.contains(&span)
}

/// Reports a fault. `words` makes the message from the variable's name in backticks.
pub(crate) fn report<'c>(check: &'c mut Check, fault: &Fault, words: impl FnOnce(&str) -> String) -> Report<'c> {
    let snapshot = check.snapshot;
    let name = name(snapshot, fault);
    let is_renamed = fault.call.is_none() && fault.origin != name && !fault.spot.calls.is_empty();
    let quoted = if is_renamed { format!("`{name}` (the caller's `{}`)", fault.origin) } else { format!("`{name}`") };
    let is_about_queues = matches!(fault.kind, FaultKind::MissingWait | FaultKind::QueueRace);
    let directive =
        fault.directive.filter(|own| is_about_queues && fault.call.is_none() && own.file == fault.spot.span.file);
    let place = directive.filter(|directive| !directive.contains(fault.place())).unwrap_or(fault.place());
    let mut report = check.report(place, words(&quoted) + &context(snapshot, fault));
    report.symbol(name);
    for (span, message) in evidence(snapshot, fault).into_iter().filter(|(span, _)| *span != place) {
        report.related(span, message);
    }
    report
}

fn context(snapshot: &Snapshot, fault: &Fault) -> String {
    let procedure = &snapshot.program().scope(fault.spot.scope).name;
    let inside = if fault.call.is_some() { format!(", in this call to `{procedure}`") } else { String::new() };
    let test = |condition: Span, truth: bool| {
        let text = snapshot.cooked_text(condition).trim();
        let around = statements_around(snapshot.program(), condition).pop();
        match around.and_then(|statement| selector(snapshot.cooked_text(statement.span))) {
            Some(selector) => format!("`{selector}` is {}`{text}`", if truth { "" } else { "not " }),
            None => format!("`{text}` is {truth}"),
        }
    };
    inside
        + &match fault.circumstance {
            Some(Circumstance::Flag { condition, truth }) => format!(", when {}", test(condition, truth)),
            Some(Circumstance::SomePass { condition, truth }) => {
                format!(", after a pass on which {}", test(condition, truth))
            }
            Some(Circumstance::LaterPass(nest)) => {
                format!(", on later passes of the loop at {}", snapshot.locate(nest).short())
            }
            None => String::new(),
        }
}

/// What a `select case` construct with this text chooses by.
fn selector(construct: &str) -> Option<&str> {
    let (words, rest) = construct.lines().next()?.split_once('(')?;
    words
        .to_ascii_lowercase()
        .replace(' ', "")
        .ends_with("selectcase")
        .then(|| Some(rest.rsplit_once(')')?.0.trim()))?
}

fn evidence(snapshot: &Snapshot, fault: &Fault) -> Vec<(Span, String)> {
    use FaultKind::*;
    let kind = fault.kind;
    let on_device = matches!(kind, StaleHostRead | LostDeviceWrite | LostPrivateWrite);
    let written = if on_device { "last written here, on the device" } else { "last written here, on the host" };
    let is_about_members = matches!(kind, MemberMappedFirst | MemberOverwritten);
    let is_written_first = matches!(kind, UninitializedDeviceRead | UndefinedCopiedBack);
    let is_stale = matches!(kind, StaleHostRead | StaleDeviceRead);
    let queued = fault.queued.as_ref().map(|(spot, queue)| (spot, format!("queued here, on {queue}")));
    fn at<'f>(spot: &'f Option<Spot>, applies: bool, message: &str) -> Option<(&'f Spot, String)> {
        spot.as_ref().filter(|_| applies).map(|spot| (spot, message.to_owned()))
    }
    let steps = [
        at(&fault.written, is_written_first, written),
        at(&fault.mapped, fault.sections > 0 || matches!(kind, LostDeviceWrite | NotPresent), "put on the device here"),
        at(&fault.holder, is_about_members, "the derived type that holds it is copied here"),
        at(&fault.holder, kind == MemberNotAttached, "its parent is last copied, or pointed elsewhere, here"),
        at(&fault.written, !is_written_first, written),
        at(&fault.skipped, is_stale, "this moves nothing, since the data is on the device before and after"),
        at(&fault.unmapped, kind == LostDeviceWrite, "the device's values are thrown away here"),
        at(&fault.unmapped, matches!(kind, NotPresent | MemberNotMapped), "taken off the device here"),
        queued,
    ];
    let mut related = Vec::new();
    for (spot, message) in steps.into_iter().flatten() {
        let own_calls = spot.calls.iter().skip_while(|call| fault.spot.calls.contains(call));
        related.extend(own_calls.take(1).map(|call| {
            (*call, format!("through this call, which leads to `{}`", snapshot.program().scope(spot.scope).name))
        }));
        related.push((spot.span, message));
    }
    if let Some(Circumstance::Flag { condition, truth } | Circumstance::SomePass { condition, truth }) =
        fault.circumstance
    {
        related.push((condition, format!("when this is {truth}")));
    }
    let calls = &fault.spot.calls[fault.spot.calls.len().saturating_sub(MAX_CALLS)..];
    related.extend(
        calls
            .iter()
            .filter(|call| !call.contains(fault.place()))
            .map(|call| (*call, "reached through this call".to_owned())),
    );
    related.push((fault.spot.span, format!("`{}` is used here", fault.name)));
    related.dedup_by_key(|(span, _)| *span);
    // Several steps may lie behind one call.
    let mut seen = FxHashSet::default();
    related.retain(|step| seen.insert(step.clone()));
    related
}
