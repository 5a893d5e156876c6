//! Data clauses and updates: reference counts, and what really moves.

use fortwarp_sema::hir::Model;
use fortwarp_source::Span;

use super::act::{Act, Subject, find};
use super::report::Flaw;
use super::traffic::EventKind;
use super::{Frame, Launched, Walker, holder};
use crate::facts::Reach;
use crate::ops::{Action, Address, Fill, Map, Resident};
use crate::region::Region;
use crate::results::{Cause, Direction, Effect, FaultKind, Redundancy, Residence};
use crate::state::Condition::*;
use crate::state::{Attachment, Clue, MANY, Mapping, Patch, Relation, Side, State, States};

/// More sections of one array than this are taken as one mapping of unknown extent.
const MAX_MAPPINGS: usize = 4;

impl Walker<'_> {
    pub(super) fn map(&mut self, frame: &Frame, span: Span, map: &Map, states: &mut States) {
        let work = Launched { directive: map.directive, queue: self.queue(frame, &map.queue) };
        let is_described = self.graph.residents.get(&self.object.root()) == Some(&Resident::Described);
        let deep_copy =
            if map.model == Model::OpenMp { self.graph.has_mappers } else { self.program.settings.deep_copy };
        let act = Act {
            frame,
            span,
            map,
            region: self.resolve_region(frame, &map.path, &map.region),
            work,
            ends: self.ends,
            is_own_name: map.path.last().id == self.object.last().id,
            is_described,
            deep_copy,
        };
        if self.map_temporary(frame, span, map, states) {
            return;
        }
        let mut is_concerned = false;
        for state in states.iter_mut().filter(|state| act.subject(state).is_some()) {
            self.select_element(frame, &map.path, state);
            is_concerned = true;
        }
        if !is_concerned {
            return;
        }
        if map.action == Action::Reach && deep_copy && !states.iter().all(State::is_present) {
            return self.lose_track(frame, span, states, Some(&map.path), false);
        }
        if self.residence != Residence::Separate {
            return self.observe(frame, span, map, states, |state| act.subject(state).map(|_| Effect::Nothing));
        }
        let effect = |state: &State| {
            let Subject::Data(region) = act.subject(state)? else { return None };
            let mapping = find(state, &region).map(|index| &state.core.mappings[index]);
            Some(match (act.direction(state, &region), map.action, mapping) {
                (Some(direction), ..) => Effect::Copies(direction),
                (_, Action::Enter { fill: Fill::Nothing | Fill::Zero, .. }, None) => Effect::Allocates,
                (_, _, Some(mapping)) if act.frees(mapping) => Effect::Frees,
                _ => Effect::Nothing,
            })
        };
        self.observe(frame, span, map, states, effect);
        self.note_transfer(&act, states.iter().filter_map(effect).collect());
        if matches!(map.action, Action::Enter { structured: false, .. } | Action::Exit { structured: false, .. }) {
            self.note(frame, span, &map.path, EventKind::Counts, true);
        }
        let reported = self.judge(frame, span, &map.path, Some(map.directive), states, |this, state| {
            match act.subject(state)? {
                Subject::Data(region) => Some(this.mapping_flaw(&act, state, &region)),
                Subject::Holder => None,
            }
        });
        let aborts = |state: &State| {
            requires_presence(map) && !state.is_present() && matches!(act.subject(state), Some(Subject::Data(_)))
        };
        if states.iter().any(|state| act.subject(state).is_some() && !aborts(state)) {
            states.retain(|state| !aborts(state));
        }
        let mut others = States::new();
        for state in states.iter_mut() {
            if let Some(kind) = reported {
                state.pending.clear();
                state.core.has_aborted |= kind.aborts();
            }
            if aborts(state) {
                state.core.mappings.push(Mapping::foreign());
                state.forget_values();
            }
            match act.subject(state) {
                Some(Subject::Data(region)) => self.act_on_data(&act, state, &region, reported.is_some(), &mut others),
                Some(Subject::Holder) => self.act_on_holder(frame, span, map, state),
                None => {}
            }
        }
        states.append(&mut others);
    }

    fn note_transfer(&mut self, act: &Act, effects: Vec<Effect>) {
        let Some(Effect::Copies(direction)) =
            effects.iter().copied().find(|effect| matches!(effect, Effect::Copies(_)))
        else {
            return;
        };
        let cause = match act.map.action {
            Action::Update { .. } | Action::Enter { always: true, .. } | Action::Exit { always: true, .. } => {
                Cause::Update
            }
            _ if act.map.implicit => Cause::Implied,
            _ => Cause::Clause,
        };
        let (model, directive) = (act.map.model, act.map.directive);
        let kind = EventKind::Transfer { direction, cause, model, directive, region: act.region.clone() };
        self.note(act.frame, act.span, &act.map.path, kind, effects.iter().all(|effect| *effect == effects[0]));
    }

    fn mapping_flaw(&self, act: &Act, state: &State, region: &Region) -> Option<Flaw> {
        let map = act.map;
        let index = find(state, region);
        let is_unallocated = state.core.allocated == Some(false);
        let kind = match (map.action, index.map(|index| &state.core.mappings[index])) {
            (Action::NeedAddress { present_suffices }, mapping) => {
                let is_host =
                    matches!(state.relation(&map.path), Some(Relation::Itself(name)) if name.address == Address::Host);
                (is_host && !is_unallocated && !(present_suffices && mapping.is_some()))
                    .then_some(FaultKind::HostAddress)
            }
            (Action::Enter { .. } | Action::Update { .. }, _) if act.is_past_the_array() => {
                Some(FaultKind::PastTheArray)
            }
            (Action::Reach, None) => (!is_unallocated).then_some(FaultKind::MemberNotMapped),
            (Action::Reach, Some(_)) => holder::detachment(state, &map.path),
            (Action::Enter { fill: Fill::Value, .. }, None) => {
                (state.has(Dropped) || state.has(Wasted)).then_some(FaultKind::LostDeviceWrite)
            }
            (_, None) if requires_presence(map) && state.is_present() => Some(FaultKind::PartiallyPresent),
            (_, None) if requires_presence(map) => (!(is_unallocated && map.implicit)).then_some(FaultKind::NotPresent),
            (Action::Enter { .. } | Action::Update { .. }, Some(mapping)) => {
                let is_past = mapping.region.is_dense() && region.exceeds(&mapping.region);
                let is_split = state
                    .core
                    .mappings
                    .iter()
                    .filter(|own| own.region.is_dense() && region.covers(&own.region))
                    .count()
                    > 1;
                ((is_past || is_split) && !map.implicit).then_some(FaultKind::PartiallyPresent)
            }
            _ => None,
        };
        kind.map(Flaw::new).or_else(|| self.transfer_flaw(act, state, region))
    }

    fn transfer_flaw(&self, act: &Act, state: &State, region: &Region) -> Option<Flaw> {
        let race = |side, writes| self.race(state, side, writes, region, Some(&act.work));
        match act.direction(state, region) {
            Some(Direction::ToDevice) => race(Side::Device, true).or_else(|| race(Side::Host, false)),
            Some(Direction::ToHost) => race(Side::Device, false).or_else(|| race(Side::Host, true)).or_else(|| {
                let kind = match () {
                    _ if !state.host_unused || act.map.implicit => return None,
                    _ if state.meets(HostNewer, region) => FaultKind::LostHostWrite,
                    _ if state.is_patchy || state.meets(Undefined, region) => FaultKind::UndefinedCopiedBack,
                    _ => return None,
                };
                Some(Flaw::new(kind))
            }),
            None => act.frees(&state.core.mappings[find(state, region)?]).then(|| race(Side::Device, true))?,
        }
    }

    fn act_on_data(&mut self, act: &Act, state: &mut State, region: &Region, reported: bool, others: &mut States) {
        let (index, direction) = (find(state, region), act.direction(state, region));
        if reported
            && let Some(index) = index
            && region.exceeds(&state.core.mappings[index].region)
        {
            state.core.mappings[index].region = Region::WHOLE;
            state.forget_values();
        }
        match (act.map.action, index) {
            (Action::Enter { fill: Fill::Skip | Fill::Required, .. }, None) => {}
            (Action::Enter { fill: Fill::Value, .. }, None) => self.read(state, Side::Host),
            (Action::Enter { fill, structured, .. }, None) => self.create(act, state, region, fill, structured),
            (Action::Enter { fill, structured, .. }, Some(index)) => {
                let is_shared_by_elements = self.object.0.len() > 1 && state.core.element.is_some();
                let mapping = &mut state.core.mappings[index];
                match structured {
                    true => mapping.structured = mapping.structured.saturating_add(1).min(u8::MAX - MANY),
                    false if is_shared_by_elements && mapping.dynamic > 0 => {}
                    false if mapping.spent > 0 => mapping.spent -= 1,
                    false => mapping.dynamic = (mapping.dynamic + 1).min(MANY),
                }
                if !act.map.implicit && (!mapping.region.meets(region) || (is_shared_by_elements && !structured)) {
                    mapping.region = if mapping.region.is_whole() { Region::WHOLE } else { Region::somewhere() };
                    state.forget_values();
                }
                if !act.map.implicit && self.attaches(act.map) {
                    state.core.attachment = Attachment::Attached;
                }
                if fill == Fill::Copy && direction.is_none() && !act.map.implicit {
                    state.trail.set(Clue::Skipped, self.here(act.frame, act.span));
                }
            }
            (Action::Attach, _) => state.core.attachment = Attachment::Attached,
            (Action::Reach, _) if reported => state.core.attachment = Attachment::Attached,
            _ => {}
        }
        if let Some(direction) = direction {
            self.copy(act, state, region, direction, index.is_some());
        }
        if let (Action::Exit { copies, structured, finalize, .. }, Some(index)) = (act.map.action, index) {
            let mapping = &state.core.mappings[index];
            if act.frees(mapping) {
                return self.unmap(act, state, index);
            }
            let is_uncounted = !structured && mapping.dynamic == MANY && mapping.structured == 0;
            if is_uncounted && !mapping.is_foreign && mapping.region.is_dense() && mapping.spent < MANY - 1 {
                state.core.mappings[index].spent += 1;
            } else if is_uncounted {
                state.facts.reach = Reach::Doubtful;
                let mut last = state.clone();
                last.core.mappings[index].dynamic = 1;
                self.act_on_data(act, &mut last, region, false, others);
                others.push(last);
            }
            if copies && direction.is_none() && !act.map.implicit {
                state.trail.set(Clue::Skipped, self.here(act.frame, act.span));
            }
            let mapping = &mut state.core.mappings[index];
            let takes_structured = if structured {
                mapping.structured > u8::from(mapping.is_foreign && mapping.dynamic < MANY)
            } else {
                act.map.model == Model::OpenMp && mapping.dynamic == 0 && !mapping.is_foreign
            };
            match mapping.dynamic {
                _ if takes_structured => mapping.structured -= 1,
                _ if finalize => mapping.dynamic = 0,
                1..MANY if !structured || act.map.model == Model::OpenMp => mapping.dynamic -= 1,
                _ => {}
            }
        }
    }

    fn create(&mut self, act: &Act, state: &mut State, region: &Region, fill: Fill, structured: bool) {
        if state.core.mappings.len() >= MAX_MAPPINGS {
            state.core.mappings = vec![Mapping::foreign()];
            return state.forget_values();
        }
        let (structured, dynamic) = (u8::from(structured), u8::from(!structured));
        state.core.mappings.push(Mapping { region: region.clone(), structured, dynamic, spent: 0, is_foreign: false });
        let is_alone = !self.attaches(act.map) && state.core.holder_count > 0;
        state.core.attachment = if is_alone { Attachment::MappedAlone } else { Attachment::Attached };
        let dropped_here =
            state.trail.get(Clue::Unmapped).is_some_and(|step| self.steps[step as usize].span == act.span);
        if dropped_here || fill != Fill::Copy {
            state.convert(Wasted, Dropped, &Region::WHOLE);
        }
        match fill {
            Fill::Nothing => state.mark(Undefined, region.clone()),
            Fill::Zero | Fill::Foreign => state.vague = true,
            _ => {}
        }
        state.trail.set(Clue::Mapped, self.here(act.frame, act.span));
        state.trail.set(Clue::Bypassed, None);
        state.trail.set(Clue::Skipped, None);
    }

    fn copy(&mut self, act: &Act, state: &mut State, region: &Region, direction: Direction, was_present: bool) {
        let differs = |patch: &Patch| patch.condition <= Undefined && !patch.region.avoids(region);
        let is_equal = was_present && !state.vague && !state.patches.iter().any(differs);
        self.note_copy(act, direction, if is_equal { Redundancy::AlreadyEqual } else { Redundancy::NeverRead });
        let (from, to) =
            if direction == Direction::ToDevice { (Side::Host, Side::Device) } else { (Side::Device, Side::Host) };
        if !is_equal {
            self.read(state, from);
        }
        if direction == Direction::ToDevice {
            // Sending all for the sake of a few new edge values puts old ones over the device's results.
            let wide = |condition| state.patches.iter().any(|own| own.condition == condition && own.region.is_wide());
            let is_for_edges = state.has(HostNewer) && !wide(HostNewer) && wide(DeviceNewer) && region.is_whole();
            if (state.device_unused || is_for_edges) && state.meets(DeviceNewer, region) {
                state.convert(DeviceNewer, Wasted, region);
                state.trail.set(Clue::Unmapped, self.here(act.frame, act.span));
            }
            state.clear(&[DeviceNewer, HostNewer, Undefined], region);
            (state.host_unused, state.is_patchy) = (false, false);
        } else {
            state.clear(&[DeviceNewer, HostNewer], region);
            (state.host_defined, state.host_unused, state.is_fetched) = (true, false, state.has(DeviceNewer));
        }
        let copies = if to == Side::Device { &mut state.uploads } else { &mut state.downloads };
        if !is_equal && !copies.contains(&act.span) {
            copies.push(act.span);
        }
        state.vague &= !region.is_whole();
        self.enqueue(act.frame, state, Some(&act.work), (from, false), region);
        // What a kernel only read comes back unchanged, if the compiler copies it back at all.
        let writes = !(is_equal && act.map.implicit && to == Side::Host);
        self.enqueue(act.frame, state, Some(&act.work), (to, writes), region);
    }

    fn note_copy(&mut self, act: &Act, direction: Direction, why: Redundancy) {
        if act.map.implicit || act.map.path.0.len() < self.object.0.len().min(2) {
            self.findings.needed.insert((act.span, direction));
        } else {
            self.record_copy(act.frame, act.span, &act.map.path, direction, why);
        }
    }

    fn unmap(&mut self, act: &Act, state: &mut State, index: usize) {
        let mapping = state.core.mappings.remove(index);
        let region = if state.is_present() { mapping.region } else { Region::WHOLE };
        if state.meets(DeviceNewer, &region) || !(state.has(Dropped) || state.has(Wasted)) {
            state.trail.set(Clue::Unmapped, self.here(act.frame, act.span));
        }
        state.convert(DeviceNewer, if state.device_unused { Wasted } else { Dropped }, &region);
        state.clear(&[HostNewer, Undefined], &region);
        if !state.is_present() {
            (state.vague, state.is_patchy) = (false, false);
            state.uploads.clear();
            state.pending.retain(|work| work.side == Side::Host);
        }
    }
}

/// Whether the program aborts if the data is absent.
pub(super) fn requires_presence(map: &Map) -> bool {
    matches!(
        map.action,
        Action::Enter { fill: Fill::Required, .. }
            | Action::Update { required: true, .. }
            | Action::Require
            | Action::Reach
    )
}
