//! What stands between a name and its storage on the device: the derived type that holds it, or a temporary copy.

use fortwarp_sema::hir::Model;
use fortwarp_source::Span;

use super::mapping::requires_presence;
use super::report::Flaw;
use super::{Frame, Walker};
use crate::ops::{Action, Address, Fill, Map};
use crate::path::{Holding, Path};
use crate::results::{Effect, FaultKind, Residence};
use crate::state::{Attachment, Clue, MANY, Mapping, Relation, State, States};

/// Why a kernel cannot reach a member that is on the device through its holder.
pub(super) fn detachment(state: &State, member: &Path) -> Option<FaultKind> {
    let is_detached = matches!(state.relation(member), Some(Relation::Itself(name)) if name.is_detached);
    match state.core.attachment {
        _ if state.core.holder_count == 0 => None,
        Attachment::Attached => None,
        Attachment::HolderCameLater => Some(FaultKind::MemberMappedFirst),
        Attachment::Overwritten => Some(FaultKind::MemberOverwritten),
        Attachment::MappedAlone => Some(FaultKind::MemberNotAttached),
        Attachment::Bypassed => is_detached.then_some(FaultKind::MemberNotAttached),
    }
}

impl Walker<'_> {
    /// Whether a clause names the member itself, and not just its data.
    pub(super) fn attaches(&self, map: &Map) -> bool {
        let is_dummy = self.graph.dummy_owners.contains_key(&map.path.root());
        map.path.0.len() > 1 || (is_dummy && map.path.last().holding != Holding::Inline)
    }

    pub(super) fn act_on_holder(&mut self, frame: &Frame, span: Span, map: &Map, state: &mut State) {
        let count = state.core.holder_count;
        let attachment = match map.action {
            Action::Enter { fill: Fill::Skip, .. } if count == 0 => None,
            Action::Enter { fill, .. } => {
                state.core.holder_count = (count + 1).min(MANY);
                (count == 0 && fill != Fill::Required).then_some(Attachment::HolderCameLater)
            }
            Action::Exit { finalize, .. } => {
                state.core.holder_count = if finalize { 0 } else { count.saturating_sub(u8::from(count < MANY)) };
                None
            }
            // OpenMP leaves attached pointers alone.
            Action::Update { .. } if count > 0 && map.model == Model::OpenAcc => Some(Attachment::Overwritten),
            _ => None,
        };
        if let Some(attachment) = attachment {
            state.core.attachment = attachment;
            state.trail.set(Clue::Holder, self.here(frame, span));
        }
    }

    /// Whether the action falls on a temporary copy, which is never present just because the storage is.
    pub(super) fn map_temporary(&mut self, frame: &Frame, span: Span, map: &Map, states: &mut States) -> bool {
        let is_copy = |state: &State| match state.relation(&map.path) {
            Some(Relation::Itself(name)) => name.address == Address::Temporary,
            _ => false,
        };
        if self.residence != Residence::Separate || !states.iter().any(is_copy) {
            return false;
        }
        let copy_in = |state: &State| {
            let mut copy = State { facts: state.facts.clone(), ..State::default() };
            copy.trail.set(Clue::Bypassed, state.trail.get(Clue::Bypassed));
            copy.core.mappings.extend((state.core.temporary_count > 0).then(Mapping::foreign));
            copy
        };
        let copies: States = states.iter().filter(|state| is_copy(state)).map(copy_in).collect();
        if map.action == Action::Observe {
            self.observe(frame, span, map, &copies, |_| Some(Effect::Nothing));
        }
        self.judge(frame, span, &map.path, Some(map.directive), &copies, |_, copy| {
            Some((requires_presence(map) && !copy.is_present()).then(|| Flaw::new(FaultKind::Temporary)))
        });
        for count in states.iter_mut().filter(|state| is_copy(state)).map(|state| &mut state.core.temporary_count) {
            match map.action {
                Action::Enter { .. } => *count = (*count + 1).min(4 * MANY),
                Action::Exit { .. } => *count = count.saturating_sub(1),
                _ => {}
            }
        }
        true
    }
}
