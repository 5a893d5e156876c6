//! Records faults and observations with their evidence.

use std::rc::Rc;

use fortwarp_sema::Attributes;
use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use smol_str::SmolStr;

use super::{Frame, Link, Walker};
use crate::facts::{Assumption, Reach};
use crate::ops::{Action, Map};
use crate::path::Path;
use crate::region::Region;
use crate::results::*;
use crate::state::{Clue, Condition, State, States};

/// What the walks found, before those of all storage are put together.
#[derive(Default)]
pub(crate) struct Findings {
    pub faults: Vec<Fault>,
    /// The calls through which each fault was reached, innermost first, with their arguments.
    pub routes: Vec<Vec<(Span, Span, u32)>>,
    /// Places that were reached through a call and were fine there.
    pub passed: FxHashSet<(Span, Span)>,
    pub observations: FxHashSet<Observation>,
    /// Those that hold for any caller, or in a branch that is switched off.
    pub spare_observations: FxHashSet<Observation>,
    pub traffic: FxHashSet<Traffic>,
    /// CUDA uploads that a loop needs, to reset what its kernels change.
    pub resets: FxHashSet<(Span, Span)>,
    pub copies: FxHashMap<(Span, Direction), RedundantTransfer>,
    pub needed: FxHashSet<(Span, Direction)>,
    causes: FxHashSet<(FaultKind, Span)>,
}

impl Findings {
    /// Keeps what holds for every caller, of a walk that knew of none.
    pub fn for_any_caller(self) -> Self {
        let is_settled = |own: &Observation| own.caller.is_none() && own.presence != Presence::Unknown;
        let spare_observations = self.observations.into_iter().filter(is_settled).collect();
        Self { faults: self.faults, routes: self.routes, needed: self.needed, spare_observations, ..Self::default() }
    }

    /// For a walk that did not finish, or found a fault: what it never came to, or the repair, may need any copy.
    pub fn cut_short(mut self) -> Self {
        self.needed.extend(std::mem::take(&mut self.copies).into_keys());
        self
    }
}

pub(super) struct Step {
    pub span: Span,
    procedure: u32,
    chain: Option<Rc<Link>>,
}

pub(super) struct Flaw {
    pub kind: FaultKind,
    pub waits_for: Option<SmolStr>,
    pub queue: Option<SmolStr>,
    /// Whether the queued work writes, or only reads.
    pub queued_writes: bool,
    /// The host's write to just the elements that are read.
    pub written: Option<u32>,
}

impl Flaw {
    pub fn new(kind: FaultKind) -> Self {
        Self { kind, waits_for: None, queue: None, queued_writes: false, written: None }
    }

    pub fn about(kind: FaultKind, state: &State, region: &Region) -> Self {
        let patch = state.patches.iter().find(|own| own.condition == Condition::HostNewer && own.region.meets(region));
        Self {
            written: patch.filter(|_| kind == FaultKind::StaleDeviceRead).and_then(|own| own.origin.0),
            ..Self::new(kind)
        }
    }
}

pub(super) fn links(chain: &Option<Rc<Link>>) -> impl Iterator<Item = &Link> {
    std::iter::successors(chain.as_deref(), |link| link.outer.as_deref())
}

impl Step {
    /// The step itself, or the call in the outermost procedure that led to it.
    pub fn outermost(&self) -> Span {
        links(&self.chain).last().map_or(self.span, |link| link.argument.unwrap_or(link.call))
    }
}

pub(super) fn queues(states: &[&State]) -> Vec<SmolStr> {
    let mut labels: Vec<SmolStr> =
        states.iter().flat_map(|state| &state.pending).map(|work| work.label.clone()).collect();
    labels.sort();
    labels.dedup();
    labels
}

/// An assumption on which some of these states differ.
pub(super) fn deciding(states: &[&State]) -> Option<Span> {
    let opposes = |own: &&Assumption| {
        let is_opposite = |other: &Assumption| other.atom == own.atom && other.truth != own.truth;
        states.iter().any(|other| other.facts.assumptions().any(is_opposite))
    };
    let assumed = states.iter().flat_map(|state| state.facts.assumptions()).find(opposes).map(|own| own.written.span);
    assumed.or_else(|| {
        states.iter().find_map(|state| match state.facts.reach {
            Reach::OnSomePass(written) | Reach::When(written) => Some(written.span),
            _ => None,
        })
    })
}

impl Walker<'_> {
    pub(super) fn here(&mut self, frame: &Frame, span: Span) -> Option<u32> {
        self.steps.push(Step { span, procedure: frame.index, chain: frame.chain.clone() });
        Some(self.steps.len() as u32 - 1)
    }

    fn spot(&self, step: &Step) -> Spot {
        let mut calls: Vec<Span> = links(&step.chain).map(|link| link.call).collect();
        calls.reverse();
        Spot { scope: self.graph.procedure(step.procedure).scope, span: step.span, calls }
    }

    pub(super) fn clue(&self, state: &State, clue: Clue) -> Option<&Step> {
        state.trail.get(clue).map(|step| &self.steps[step as usize])
    }

    #[expect(clippy::too_many_arguments, reason = "a fault is all that is known at its place")]
    pub(super) fn record(
        &mut self,
        frame: &Frame,
        span: Span,
        path: &Path,
        directive: Option<Span>,
        state: &State,
        flaw: Flaw,
        circumstance: Option<Circumstance>,
    ) {
        use FaultKind::*;
        let Flaw { kind, waits_for, queue, queued_writes, written: own_write } = flaw;
        let (written, cause) = match kind {
            StaleHostRead => (Some(Clue::DeviceWrite), Some(Clue::DeviceWrite)),
            LostDeviceWrite => (Some(Clue::DeviceWrite), Some(Clue::Unmapped)),
            LostPrivateWrite => (Some(Clue::DeviceWrite), Some(Clue::DeviceWrite)),
            StaleDeviceRead | LostHostWrite | UndefinedCopiedBack => (Some(Clue::HostWrite), Some(Clue::HostWrite)),
            UninitializedDeviceRead => (Some(Clue::HostWrite), Some(Clue::Mapped)),
            PartiallyPresent => (None, Some(Clue::Mapped)),
            MissingWait | QueueRace => (None, Some(Clue::Queued)),
            _ => (None, None),
        };
        let cause = cause.and_then(|clue| self.clue(state, clue)).map_or(span, |step| step.span);
        let family = if kind == LostHostWrite { StaleDeviceRead } else { kind };
        let is_host_build = matches!(kind, NotPresent | MemberNotMapped)
            && state.trail.get(Clue::Mapped).is_none()
            && self.graph.host_only.contains(&self.origin);
        if self.probe.is_some() || self.is_ambiguous || is_host_build || !self.findings.causes.insert((family, cause)) {
            return;
        }
        let (place, procedure) = frame.anchor.unwrap_or((span, frame.index));
        let depth = links(&frame.chain)
            .position(|link| frame.anchor.is_some() && link.caller == procedure)
            .map_or(0, |at| at + 1);
        let route: Vec<_> = links(&frame.chain)
            .skip(depth)
            .map(|link| (link.call, link.argument.unwrap_or(link.call), link.caller))
            .collect();
        let spot = |clue| self.clue(state, clue).map(|step| self.spot(step));
        let scope = self.graph.procedure(procedure).scope;
        let origin = frame.procedure.name(self.program, self.object);
        let is_local_to_device = frame.anchor.is_some() && path.root().has(self.program, Attributes::DUMMY);
        let fault = Fault {
            kind,
            spot: Spot { scope, span: place, calls: route.iter().rev().map(|link| link.0).collect() },
            name: if is_local_to_device {
                crate::written_name(self.program, place)
            } else {
                frame.procedure.name(self.program, path)
            },
            origin,
            call: None,
            directive,
            circumstance,
            sections: state.core.mappings.len(),
            device_is_newer: state.has(Condition::DeviceNewer),
            pending: queues(&[state]),
            mapped: spot(Clue::Mapped),
            unmapped: spot(Clue::Unmapped),
            written: own_write.map(|step| self.spot(&self.steps[step as usize])).or_else(|| written.and_then(spot)),
            is_partial: state.patches.iter().all(|own| own.condition != Condition::Undefined && !own.region.is_wide()),
            skipped: spot(Clue::Skipped),
            holder: spot(Clue::Holder),
            queued: spot(Clue::Queued).zip(waits_for),
            queued_writes,
            queue,
        };
        self.findings.faults.push(fault);
        self.findings.routes.push(route);
    }

    pub(super) fn record_copy(
        &mut self,
        frame: &Frame,
        item: Span,
        path: &Path,
        direction: Direction,
        why: Redundancy,
    ) {
        let name = || frame.procedure.name(self.program, path);
        let new = || RedundantTransfer { item, direction, scope: frame.procedure.scope, name: name(), why };
        let copy = self.findings.copies.entry((item, direction)).or_insert_with(new);
        copy.why = copy.why.min(why);
    }

    pub(super) fn presence(&self, states: &[&State]) -> Presence {
        match states.iter().filter(|state| state.is_present()).count() {
            0 => Presence::No,
            count if count == states.len() => Presence::Yes,
            _ if self.is_unexplained(states) => Presence::Unknown,
            _ => Presence::Depends,
        }
    }

    pub(super) fn is_unexplained(&self, states: &[&State]) -> bool {
        let is_guess = |state: &&State| state.trail.get(Clue::Lost).is_some() && state.facts.reach == Reach::Doubtful;
        states.iter().any(is_guess) || deciding(states).is_none()
    }

    /// The states in which the storage exists, if there are any.
    fn existing<'s>(states: impl Iterator<Item = &'s State>) -> Vec<&'s State> {
        let mut states: Vec<&State> = states.collect();
        if states.iter().any(|state| state.core.allocated != Some(false)) {
            states.retain(|state| state.core.allocated != Some(false));
        }
        states
    }

    pub(super) fn observe(
        &mut self,
        frame: &Frame,
        item: Span,
        map: &Map,
        states: &States,
        effect: impl Fn(&State) -> Option<Effect>,
    ) {
        let stage = match map.action {
            _ if self.probe.is_some() => return,
            Action::Observe => Stage::Use,
            Action::Enter { .. } => Stage::Entry,
            Action::Exit { .. } => Stage::Exit,
            Action::Update { .. } => Stage::Update,
            _ => return,
        };
        let states = Self::existing(states.iter().filter(|state| effect(state).is_some()));
        let effects = states.iter().filter_map(|state| effect(state));
        let Some(effect) = effects.reduce(|all, one| if all == one { all } else { Effect::Varies }) else { return };
        let observation = Observation {
            directive: map.directive,
            item,
            stage,
            name: frame.procedure.name(self.program, &map.path),
            implicit: map.implicit,
            presence: self.presence(&states),
            residence: self.residence,
            effect,
            mapped: states
                .iter()
                .filter(|state| state.is_present())
                .find_map(|state| self.clue(state, Clue::Mapped))
                .map(|step| step.span),
            caller: frame.chain.as_ref().map(|link| link.call),
        };
        self.findings.observations.insert(observation);
    }
}
