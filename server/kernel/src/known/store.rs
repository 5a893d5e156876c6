//! Every value that each variable has had, so that any moment of a walk can be read later.

use std::sync::Arc;

use fortwarp_sema::{ScopeId, Storage, SymbolId};
use rustc_hash::FxHashMap;

use super::entry::Entry;

pub(super) type Time = u32;

/// An index among the places of a store.
type Slot = u32;

/// A variable or member. All the elements of an array of derived type share one place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Place {
    pub root: Storage,
    pub members: Vec<SymbolId>,
}

/// `None` where the variable is as the program starts.
pub(super) type State = Option<Arc<Entry>>;

struct History {
    place: Place,
    states: Vec<(Time, State)>,
}

impl History {
    fn at(&self, time: Time) -> Option<&Arc<Entry>> {
        self.states[..self.states.partition_point(|(changed, _)| *changed < time)].last()?.1.as_ref()
    }

    fn latest(&self) -> Option<&Arc<Entry>> {
        self.states.last()?.1.as_ref()
    }
}

#[derive(Default)]
pub struct Store {
    /// A variable's own slot and those of its members.
    slots: FxHashMap<Storage, Vec<Slot>>,
    histories: Vec<History>,
    /// The place of each change, and when that place changed before. Its length is the time.
    journal: Vec<(Slot, Option<Time>)>,
    /// The one procedure that was followed, if the rest of the program was not.
    pub(super) only: Option<ScopeId>,
}

impl Store {
    pub(super) fn now(&self) -> Time {
        self.journal.len() as Time
    }

    fn history(&self, slot: Slot) -> &History {
        &self.histories[slot as usize]
    }

    /// Where a place is, or would be, among the slots of its variable, which are sorted.
    fn position(&self, slots: &[Slot], place: &Place) -> Result<usize, usize> {
        slots.binary_search_by(|slot| self.history(*slot).place.members.cmp(&place.members))
    }

    pub(super) fn get(&self, place: &Place, time: Time) -> Option<&Arc<Entry>> {
        let slots = self.slots.get(&place.root)?;
        self.history(slots[self.position(slots, place).ok()?]).at(time)
    }

    pub(super) fn set(&mut self, place: Place, state: State) {
        let slots = self.slots.get(&place.root).map_or(&[][..], Vec::as_slice);
        let slot = self.position(slots, &place).map(|at| slots[at]).unwrap_or_else(|at| {
            let slot = self.histories.len() as Slot;
            self.slots.entry(place.root.clone()).or_default().insert(at, slot);
            self.histories.push(History { place, states: Vec::new() });
            slot
        });
        self.record(slot, state);
    }

    fn record(&mut self, slot: Slot, state: State) {
        let now = self.now();
        let states = &mut self.histories[slot as usize].states;
        self.journal.push((slot, states.last().map(|(time, _)| *time)));
        states.push((now, state));
    }

    fn slots_changed_since(&self, time: Time) -> impl Iterator<Item = Slot> {
        let first_changes = self.journal[time as usize..].iter().filter(move |(_, before)| *before < Some(time));
        first_changes.map(|(slot, _)| *slot).filter(move |slot| {
            let history = self.history(*slot);
            history.at(time).map(Arc::as_ptr) != history.latest().map(Arc::as_ptr)
        })
    }

    /// The places whose state now differs from that at `time`, in the order of their first change.
    pub(super) fn changed_since(&self, time: Time) -> Vec<Place> {
        self.slots_changed_since(time).map(|slot| self.history(slot).place.clone()).collect()
    }

    /// Puts everything back as it was at `time`, and returns the states that it took away.
    pub(super) fn undo(&mut self, time: Time) -> Vec<(Place, State)> {
        let changed: Vec<Slot> = self.slots_changed_since(time).collect();
        let take = |slot: Slot| {
            let history = self.history(slot);
            let taken = (history.place.clone(), history.latest().cloned());
            self.record(slot, history.at(time).cloned());
            taken
        };
        changed.into_iter().map(take).collect()
    }

    /// The entries of a place and of its members, each with its path below that place.
    pub(super) fn below(&self, place: &Place) -> Vec<(Vec<SymbolId>, Arc<Entry>)> {
        let histories = self.slots.get(&place.root).into_iter().flatten().map(|slot| self.history(*slot));
        let entries = histories.filter_map(|history| {
            Some((history.place.members.strip_prefix(&place.members[..])?.to_vec(), history.latest()?.clone()))
        });
        entries.collect()
    }
}
