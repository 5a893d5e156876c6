//! What each pass of a host loop copies, and whether the host needs it.

use fortwarp_sema::Attributes;
use fortwarp_sema::hir::Model;
use fortwarp_source::Span;
use rustc_hash::FxHashMap;

use super::{Frame, Walker};
use crate::path::Path;
use crate::region::{Region, Sweep};
use crate::results::{Cause, Direction, HostUse, Traffic, Transfer};
use crate::state::States;

/// A call keeps this many of its host reads and writes. With more, a fix could not list them.
const MAX_HOST_USES: usize = 24;

#[derive(Clone, Debug)]
pub(super) struct Event {
    what: Occurrence,
    pub every_pass: bool,
    times: u64,
    repeats: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Occurrence {
    kind: EventKind,
    procedure: u32,
    span: Span,
    path: Path,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum EventKind {
    Transfer {
        direction: Direction,
        cause: Cause,
        model: Model,
        directive: Span,
        region: Region,
    },
    Host {
        writes: bool,
    },
    Device {
        writes: bool,
    },
    /// The device's side of a CUDA copy.
    Receives(Span),
    Sends,
    /// The host does the work instead, under another setting.
    Alternative,
    /// `enter data` or `exit data`, whether or not it moves anything.
    Counts,
    Moves,
    Unseen,
}

impl Event {
    /// Whether some of them write the storage, and none may change where it is.
    pub fn only_write(events: &[Self]) -> bool {
        let kinds = || events.iter().map(|event| &event.what.kind);
        let places = |kind: &EventKind| match kind {
            EventKind::Transfer { cause, .. } => *cause != Cause::Update,
            other => matches!(other, EventKind::Counts | EventKind::Moves | EventKind::Unseen),
        };
        kinds().any(|kind| matches!(kind, EventKind::Host { writes: true } | EventKind::Device { writes: true }))
            && !kinds().any(places)
    }
}

/// Where a setting picks one arm for good and only some arms use the device, the others have no part in its ledger.
/// `bounds` has the start of each arm's events, and the end of the last.
pub(super) fn mark_host_alternatives(events: &mut [Event], bounds: &[usize]) {
    let copies = |events: &[Event]| events.iter().any(|event| matches!(event.what.kind, EventKind::Transfer { .. }));
    if bounds.len() > 2 && copies(&events[bounds[0]..]) {
        for arm in bounds.windows(2) {
            if events[arm[0]..arm[1]].iter().all(|event| matches!(event.what.kind, EventKind::Host { .. })) {
                events[arm[0]..arm[1]].iter_mut().for_each(|event| event.what.kind = EventKind::Alternative);
            }
        }
    }
}

/// Counts equal events from `start` on as one.
pub(super) fn condense(events: &mut Vec<Event>, start: usize) {
    if events.len() < start + 2 {
        return;
    }
    let mut indices = FxHashMap::default();
    let mut host_uses = 0;
    for mut event in events.split_off(start) {
        if matches!(event.what.kind, EventKind::Host { .. }) {
            host_uses += 1;
            if host_uses > MAX_HOST_USES {
                (event.what.kind, event.every_pass) = (EventKind::Unseen, true);
            }
        }
        let has_place = matches!(event.what.kind, EventKind::Transfer { .. } | EventKind::Host { .. });
        let key = (event.what.kind.clone(), has_place.then_some(event.what.span), event.every_pass);
        match *indices.entry(key).or_insert(events.len()) {
            index if index == events.len() => events.push(event),
            index => {
                events[index].times = events[index].times.saturating_add(event.times);
                events[index].repeats |= event.repeats;
            }
        }
    }
}

impl Walker<'_> {
    pub(super) fn note(&mut self, frame: &Frame, span: Span, path: &Path, kind: EventKind, every_pass: bool) {
        if self.probe.is_none() {
            let what = Occurrence { kind, procedure: frame.index, span, path: path.clone() };
            self.events.push(Event { what, every_pass, times: 1, repeats: false });
        }
    }

    /// Sums up a loop from its last pass, whose events start at `starts.1`; those of all passes start at `starts.0`.
    pub(super) fn close_ledger(
        &mut self,
        frame: &Frame,
        position: u32,
        sweep: Option<&Sweep>,
        starts: (usize, usize),
        is_elementwise: bool,
        states: &States,
    ) {
        let mut earlier: Vec<Event> = self.events.drain(starts.0..starts.1).collect();
        condense(&mut self.events, starts.0);
        earlier.retain(|event| !self.events[starts.0..].iter().any(|later| later.what == event.what));
        earlier.iter_mut().for_each(|event| event.every_pass = false);
        self.events.append(&mut earlier);
        condense(&mut self.events, starts.0);
        let events = &self.events[starts.0..];
        let has = |test: &dyn Fn(&EventKind) -> bool| events.iter().any(|event| test(&event.what.kind));
        let nest = frame.procedure.op(position).span;
        // An upload into an array that kernels change, and that never comes back, resets that array.
        if has(&|kind| *kind == EventKind::Device { writes: true }) && !has(&|kind| *kind == EventKind::Sends) {
            let received = events.iter().filter_map(|event| match event.what.kind {
                EventKind::Receives(statement) => Some((nest, statement)),
                _ => None,
            });
            self.findings.resets.extend(received);
        }
        if has(&|kind| matches!(kind, EventKind::Transfer { .. })) {
            let is_sectioned = has(&|kind| {
                let EventKind::Transfer { region, .. } = kind else { return false };
                region.values().any(|value| self.changes_each_pass(frame, value, sweep)) || !region.is_dense()
            });
            let mut traffic = self.traffic(frame, nest, events, states);
            traffic.is_needless = traffic.is_needless
                && !is_sectioned
                && !self.is_coarse()
                && !is_elementwise
                && !self.passes_sections(frame, position, sweep, states)
                && sweep.and_then(Sweep::trips).is_none_or(|trips| trips > 1);
            self.findings.traffic.insert(traffic);
        }
        let trips = sweep.and_then(Sweep::trips).and_then(|trips| u64::try_from(trips).ok());
        for event in &mut self.events[starts.0..] {
            event.times = event.times.saturating_mul(trips.filter(|_| event.every_pass).unwrap_or(1));
            event.repeats |= trips.is_none();
        }
    }

    /// Whether the loop gives a call another part of the storage on each pass.
    fn passes_sections(&self, frame: &Frame, position: u32, sweep: Option<&Sweep>, states: &States) -> bool {
        let (procedure, inside) = (frame.procedure, position..frame.procedure.op(position).end);
        states.iter().flat_map(|state| &state.core.names).any(|name| {
            let calls = procedure.positions_naming(&name.path).filter(|at| inside.contains(at));
            let arguments = calls.filter_map(|at| procedure.call(at)).flat_map(|call| &call.arguments);
            let mut places = arguments.filter_map(|argument| argument.place.as_deref());
            places.any(|(path, view)| {
                name.path.below(path).is_some()
                    && view.section.values().any(|value| self.changes_each_pass(frame, value, sweep))
            })
        })
    }

    fn traffic(&self, frame: &Frame, nest: Span, events: &[Event], states: &States) -> Traffic {
        let program = self.program;
        let names = states.iter().flat_map(|state| &state.core.names).filter(|name| name.live);
        let path = names
            .map(|name| &name.path)
            .find(|path| path.root().has(program, Attributes::DUMMY))
            .unwrap_or(self.object);
        let mut holders = path.0.iter().rev().skip(1).filter_map(|step| step.id.symbol());
        let is_plain = holders.all(|holder| !program.declared(holder).is_array());
        let name = frame.procedure.name(program, path);
        let root = path.root().symbol().or_else(|| program.lookup_declared(frame.procedure.scope, &name));
        let mut traffic = Traffic {
            nest,
            scope: frame.procedure.scope,
            name,
            root: root.filter(|_| is_plain),
            is_array: self.object.last().id.symbol().or(root).is_none_or(|last| program.declared(last).is_array()),
            depth: self.depth,
            transfers: Vec::new(),
            host_uses: Vec::new(),
            device_writes: false,
            moves: false,
            may_run_on_host: false,
            is_needless: false,
        };
        let (mut is_unseen, mut reads_first) = (false, None);
        for Event { what, every_pass, times, repeats } in events {
            let procedure = self.graph.procedure(what.procedure);
            let (scope, name, every_pass) = (procedure.scope, procedure.name(program, &what.path), *every_pass);
            match what.kind {
                EventKind::Transfer { direction, cause, model, directive, .. } => traffic.transfers.push(Transfer {
                    scope,
                    item: what.span,
                    directive,
                    name,
                    direction,
                    cause,
                    model,
                    times: *times,
                    repeats: *repeats,
                    every_pass,
                }),
                EventKind::Host { writes } => {
                    traffic.host_uses.push(HostUse { scope, span: what.span, name, writes, every_pass })
                }
                EventKind::Device { writes } => {
                    traffic.device_writes |= writes;
                    reads_first.get_or_insert(!writes);
                }
                EventKind::Alternative => traffic.may_run_on_host = true,
                EventKind::Moves => traffic.moves = true,
                EventKind::Unseen => is_unseen = true,
                EventKind::Receives(_) | EventKind::Sends | EventKind::Counts => {}
            }
        }
        let each_pass = |direction| traffic.transfers.iter().any(|own| own.every_pass && own.direction == direction);
        let host = |writes| traffic.host_uses.iter().any(|own| own.every_pass && own.writes == writes);
        let (up, down) = (each_pass(Direction::ToDevice), each_pass(Direction::ToHost));
        let resets = up && !down && traffic.device_writes && reads_first == Some(true);
        let is_needed = host(true) || (down && host(false) && (traffic.device_writes || !up));
        traffic.is_needless = (up || down) && !is_needed && !resets && !is_unseen && !traffic.moves;
        traffic
    }
}
