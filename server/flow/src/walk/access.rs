//! Reads and writes, on either side.

use fortwarp_sema::hir::Model;
use fortwarp_source::Span;

use super::report::Flaw;
use super::traffic::EventKind;
use super::{Frame, Launched, Walker};
use crate::ops::{Access, Address, Agent, Mode, Queue};
use crate::path::Holding;
use crate::queue::{DEFAULT_STREAM, Token};
use crate::region::Region;
use crate::results::{Cause, Direction, FaultKind, Residence};
use crate::state::Condition::*;
use crate::state::{Clue, Mapping, Origin, Relation, Side, State, States};

/// An access as it falls on the storage in one state.
struct Touch {
    region: Region,
    side: Side,
    address: Address,
}

impl Walker<'_> {
    fn touch(&self, frame: &Frame, access: &Access, region: &Region, state: &State) -> Option<Touch> {
        let (name, region) = match state.relation(&access.path)? {
            Relation::Itself(name) => (name, name.view.onto(region, self.ends)),
            Relation::Holder(name, rest) if rest.iter().all(|step| step.holding != Holding::Pointer) => {
                (name, name.view.section.clone())
            }
            _ => return None,
        };
        let on_device = match access.by {
            // What a kernel does to a temporary copy comes from the host's data, and goes back there.
            _ if name.address == Address::Temporary => false,
            Agent::Upload => access.mode == Mode::Write,
            Agent::Download => access.mode != Mode::Write,
            Agent::DeviceLibrary | Agent::StreamLibrary => true,
            Agent::Library if name.address == Address::Device => true,
            _ => frame.context.launch.is_some(),
        };
        let address = if access.by == Agent::Misplaced { Address::Device } else { name.address };
        Some(Touch { region, side: if on_device { Side::Device } else { Side::Host }, address })
    }

    pub(super) fn access(&mut self, frame: &Frame, span: Span, access: &Access, states: &mut States) {
        let region = self.resolve_region(frame, &access.path, &access.region);
        let writes = matches!(access.mode, Mode::Write | Mode::WriteCopy);
        for state in states.iter_mut() {
            match state.relation(&access.path) {
                Some(Relation::Member) => self.use_member(state, writes),
                Some(_) => self.select_element(frame, &access.path, state),
                None => {}
            }
        }
        let is_used = |state: &State| matches!(state.relation(&access.path), Some(Relation::Itself(_)));
        if (!writes || access.is_subscripted)
            && states.iter().any(|state| is_used(state) && state.core.allocated != Some(false))
        {
            states.retain(|state| !is_used(state) || state.core.allocated != Some(false));
        }
        let library = (access.by == Agent::StreamLibrary).then(|| {
            let stream = if self.graph.bridges_streams { Token::Everything } else { DEFAULT_STREAM };
            Launched {
                directive: span,
                queue: Some(Queue { tokens: vec![stream], label: "the default stream".into() }),
            }
        });
        let work = frame.context.launch.as_ref();
        let directive = work.map(|work| work.directive);
        let reported = self.judge(frame, span, &access.path, directive, states, |this, state| {
            let touch = this.touch(frame, access, &region, state)?;
            let race = || match this.race(state, touch.side, writes, &touch.region, library.as_ref().or(work))? {
                flaw if library.is_some() => Some(Flaw { kind: FaultKind::MissingWait, queue: None, ..flaw }),
                flaw => Some(flaw),
            };
            Some(
                this.flaw(state, access, &touch)
                    .map(|kind| Flaw::about(kind, state, &touch.region))
                    .or_else(race)
                    .filter(|_| touch.address != Address::Unknown || work.is_some()),
            )
        });
        let mut side = None;
        for state in states.iter_mut() {
            let Some(touch) = self.touch(frame, access, &region, state) else { continue };
            side = Some(touch.side);
            if let Some(kind) = reported {
                state.core.has_aborted |= kind.aborts();
                self.mend(state, &touch);
            }
            if touch.address == Address::Unknown && work.is_none() {
                self.use_copies(state);
                state.forget_values();
                continue;
            }
            match (touch.side, access.mode) {
                (_, Mode::Read | Mode::MayRead) => self.read(state, touch.side),
                (_, Mode::WriteCopy) => {
                    state.mark(Dropped, Region::WHOLE);
                    state.trail.set(Clue::DeviceWrite, self.here(frame, span));
                    state.trail.set(Clue::Unmapped, None);
                }
                (_, Mode::Write) => {
                    // An assignment allocates its variable, and may allocate the members of one.
                    if touch.side == Side::Host && state.core.allocated == Some(false) && access.region.is_whole() {
                        state.core.allocated = None;
                    }
                    self.write(frame, span, state, &touch, access.exact)
                }
            }
            if touch.side == Side::Host || state.is_present() {
                self.enqueue(frame, state, work, (touch.side, writes), &touch.region);
            }
        }
        let transfer = |direction| {
            let directive = directive.unwrap_or(span);
            EventKind::Transfer {
                direction,
                cause: Cause::Assignment,
                model: Model::Cuda,
                directive,
                region: region.clone(),
            }
        };
        let kind = match (side, access.by) {
            (None, _) => return,
            (Some(Side::Host), Agent::Upload) => transfer(Direction::ToDevice),
            (Some(Side::Host), Agent::Download) => transfer(Direction::ToHost),
            (Some(Side::Device), Agent::Upload) => EventKind::Receives(directive.unwrap_or(span)),
            (Some(Side::Device), Agent::Download) => EventKind::Sends,
            (Some(Side::Host), _) => EventKind::Host { writes },
            (Some(Side::Device), _) => EventKind::Device { writes },
        };
        self.note(frame, span, &access.path, kind, true);
    }

    fn flaw(&self, state: &State, access: &Access, touch: &Touch) -> Option<FaultKind> {
        let meets = |condition| access.mode == Mode::Read && state.meets(condition, &touch.region);
        let is_separate = self.residence == Residence::Separate;
        let is_outside = |mapping: &Mapping| {
            !mapping.region.is_whole() && mapping.region.is_dense() && touch.region.exceeds(&mapping.region)
        };
        // A range that grows with a loop, as over the vectors of a basis, may hold only what has been set.
        let reads_unset = || state.meets(Undefined, &touch.region.shortened(&mut |end| self.changes_in_any_loop(end)));
        let reads_interior = || {
            let mut results = state.patches.iter().filter(|patch| patch.condition == DeviceNewer);
            let is_untouched = access.mode == Mode::Read && !state.is_fetched && !state.has(HostNewer);
            is_untouched && results.any(|patch| touch.region.is_same_interior(&patch.region))
        };
        Some(match touch.side {
            Side::Host if self.residence == Residence::DeviceOnly && access.by == Agent::Io => FaultKind::DeviceAddress,
            Side::Host if is_separate && touch.address == Address::Device && state.is_present() => {
                FaultKind::DeviceAddress
            }
            Side::Host if is_separate && (meets(DeviceNewer) || reads_interior()) => FaultKind::StaleHostRead,
            Side::Host if meets(Dropped) && state.trail.get(Clue::Unmapped).is_none() => FaultKind::LostPrivateWrite,
            Side::Host if meets(Dropped) || meets(Wasted) => FaultKind::LostDeviceWrite,
            Side::Host => return None,
            Side::Device if !state.is_present() => return None,
            Side::Device if access.exact && state.core.mappings.iter().all(is_outside) => FaultKind::PartiallyPresent,
            Side::Device if meets(HostNewer) => FaultKind::StaleDeviceRead,
            Side::Device if meets(Undefined) && access.by != Agent::Download && reads_unset() => {
                FaultKind::UninitializedDeviceRead
            }
            Side::Device if meets(Wasted) => FaultKind::LostDeviceWrite,
            Side::Device => return None,
        })
    }

    /// Goes on as if the fault had been repaired, so that one cause gives one finding.
    fn mend(&mut self, state: &mut State, touch: &Touch) {
        self.use_copies(state);
        state.pending.clear();
        let gone: &[_] =
            if touch.side == Side::Host { &[DeviceNewer, Dropped, Wasted] } else { &[HostNewer, Undefined, Wasted] };
        state.patches.retain(|patch| !gone.contains(&patch.condition));
        state.vague = state.is_present();
    }

    pub(super) fn read(&mut self, state: &mut State, side: Side) {
        let (unused, copies, direction) = match side {
            Side::Host => (&mut state.host_unused, &mut state.downloads, Direction::ToHost),
            Side::Device => (&mut state.device_unused, &mut state.uploads, Direction::ToDevice),
        };
        *unused = false;
        self.findings.needed.extend(copies.drain(..).map(|copy| (copy, direction)));
    }

    /// Counts all copies so far as needed, where it cannot be told whether they are.
    pub(super) fn use_copies(&mut self, state: &mut State) {
        self.read(state, Side::Host);
        self.read(state, Side::Device);
    }

    /// Each member of a derived type is followed by itself, so the whole knows nothing about its values.
    pub(super) fn use_member(&mut self, state: &mut State, writes: bool) {
        self.use_copies(state);
        if writes {
            state.forget_values();
        }
    }

    fn write(&mut self, frame: &Frame, span: Span, state: &mut State, touch: &Touch, exact: bool) {
        let region = &touch.region;
        let is_mapped = state.core.mappings.iter().any(|mapping| !mapping.region.avoids(region));
        let overwrites = exact
            && (region.is_whole() || (is_mapped && state.core.mappings.iter().all(|own| region.covers(&own.region))));
        let is_separate = self.residence == Residence::Separate;
        let here = self.here(frame, span);
        state.vague &= !overwrites;
        if touch.side == Side::Host {
            state.downloads.retain(|_| !(exact && region.is_whole()));
            state.clear(&[DeviceNewer, Undefined, Dropped, Wasted], region);
            if is_mapped && is_separate {
                state.mark_written(HostNewer, region.clone(), Origin(here));
            }
            state.host_defined = true;
            state.host_unused = is_mapped || region.is_bulk();
            state.trail.set(Clue::HostWrite, here);
            state.trail.set(Clue::Skipped, None);
        } else if is_mapped {
            if overwrites {
                state.uploads.clear();
            }
            let is_masked = !exact && region.is_wide();
            state.is_patchy = is_masked && state.host_unused && state.meets(Undefined, region);
            state.clear(&[HostNewer, Undefined, Dropped, Wasted], region);
            if is_separate {
                state.mark(DeviceNewer, region.clone());
            }
            (state.device_unused, state.is_fetched) = (true, false);
            state.trail.set(Clue::DeviceWrite, here);
            state.trail.set(Clue::Skipped, None);
        }
    }
}
