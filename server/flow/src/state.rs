//! One way that a piece of storage may be at a point of the program, and sets of them.

mod merge;
mod trail;

use fortwarp_source::Span;
use smol_str::SmolStr;

pub(crate) use merge::merge;
pub(crate) use trail::{Clue, Origin, Trail};

use crate::facts::{Fact, Facts, Reach};
use crate::ops::Address;
use crate::path::{Id, Path, Step};
use crate::queue::Token;
use crate::region::{Region, View};
use crate::symbolic::Sym;

/// Larger sets are merged, at the cost of what tells their states apart.
pub(crate) const MAX_STATES: usize = 8;
const MAX_PATCHES: usize = 10;
const MAX_PENDING: usize = 12;
/// A dynamic count this high is no longer exact.
pub(crate) const MANY: u8 = 4;

pub(crate) type States = Vec<State>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct State {
    pub core: Core,
    /// What is proved about the values. Elements in no patch are equal on both sides, unless `vague`.
    pub patches: Vec<Patch>,
    pub pending: Vec<Pending>,
    pub vague: bool,
    pub host_defined: bool,
    /// All that the device has ever set in it, it set under a mask.
    pub is_patchy: bool,
    /// Something has been copied to the host since the device last wrote.
    pub is_fetched: bool,
    /// Nothing has used the host's last values, or the device's.
    pub host_unused: bool,
    pub device_unused: bool,
    /// The copies to each side that nothing has read yet.
    pub uploads: Vec<Span>,
    pub downloads: Vec<Span>,
    pub facts: Facts,
    pub trail: Trail,
}

/// States that differ in this are never merged.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Core {
    pub names: Vec<Name>,
    pub mappings: Vec<Mapping>,
    /// The count of the derived type that holds a pointer to it.
    pub holder_count: u8,
    pub attachment: Attachment,
    pub allocated: Option<bool>,
    /// Which element of an array of derived type was used last.
    pub element: Option<Sym>,
    /// A fault has stopped the program. All that goes wrong with the storage after that has the same cause.
    pub has_aborted: bool,
    /// The count of a temporary copy of it, which is mapped by itself.
    pub temporary_count: u8,
    /// Which of the caller's sets of names to take up again on return.
    pub tag: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Name {
    pub path: Path,
    pub view: View,
    pub address: Address,
    /// A pointer that points elsewhere keeps its entry, since allocating it brings this storage back.
    pub live: bool,
    pub repointed: bool,
    /// A member that was pointed at the storage, which changes only the host's copy of its parent.
    pub is_detached: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Mapping {
    pub region: Region,
    pub structured: u8,
    pub dynamic: u8,
    /// The exits since the dynamic count became `MANY`.
    pub spent: u8,
    /// `declare` holds it, or something out of sight does.
    pub is_foreign: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Attachment {
    #[default]
    Attached,
    /// The holder was copied after the member was mapped, or with no member.
    HolderCameLater,
    Overwritten,
    /// The member's data was mapped under a name that does not show its holder.
    MappedAlone,
    /// Some member was pointed at the storage since.
    Bypassed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Condition {
    DeviceNewer,
    HostNewer,
    Undefined,
    /// The device's results were thrown away.
    Dropped,
    /// As `Dropped`, before anything had read them.
    Wasted,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Patch {
    pub condition: Condition,
    pub region: Region,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Side {
    Host,
    Device,
}

/// Queued work that touches one copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pending {
    pub side: Side,
    pub writes: bool,
    pub region: Region,
    /// Its own queue, and those that have been told to wait for it.
    pub tokens: Vec<Token>,
    pub label: SmolStr,
    /// It is from a loop's pass before this one, in terms of the counter as it is now.
    pub is_from_last_pass: bool,
}

/// How a path relates to the storage.
pub(crate) enum Relation<'a> {
    Itself(&'a Name),
    /// The storage is these components of it.
    Holder(&'a Name, &'a [Step]),
    /// It is a component of the storage.
    Member,
}

impl Mapping {
    /// Held by something that is out of sight.
    pub fn foreign() -> Self {
        Self { region: Region::WHOLE, structured: 0, dynamic: MANY, spent: 0, is_foreign: true }
    }
}

impl State {
    pub fn relation(&self, path: &Path) -> Option<Relation<'_>> {
        self.core.names.iter().filter(|name| name.live).find_map(|name| match name.path.below(path) {
            Some([]) => Some(Relation::Itself(name)),
            Some(rest) => Some(Relation::Holder(name, rest)),
            None => path.below(&name.path).map(|_| Relation::Member),
        })
    }

    pub fn is_present(&self) -> bool {
        !self.core.mappings.is_empty()
    }

    /// Whether it is on the device only in case code that is out of sight has put it there.
    pub fn is_only_guessed_present(&self) -> bool {
        let is_guess = |mapping: &Mapping| *mapping == Mapping::foreign();
        self.is_present() && self.trail.get(Clue::Lost).is_some() && self.core.mappings.iter().all(is_guess)
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.patches.iter().any(|patch| patch.condition == condition)
    }

    pub fn meets(&self, condition: Condition, region: &Region) -> bool {
        self.patches.iter().any(|patch| patch.condition == condition && patch.region.meets(region))
    }

    pub fn mark(&mut self, condition: Condition, region: Region) {
        self.mark_written(condition, region, Origin(None));
    }

    pub fn mark_written(&mut self, condition: Condition, region: Region, origin: Origin) {
        let mut alike = self.patches.iter_mut().filter(|patch| patch.condition == condition);
        if let Some(patch) = alike.find(|patch| patch.region == region || patch.region.covers(&region)) {
            if patch.region == region && origin.0.is_some() {
                patch.origin = origin;
            }
            return;
        }
        self.patches.retain(|patch| patch.condition != condition || !region.covers(&patch.region));
        if self.patches.len() < MAX_PATCHES {
            self.patches.push(Patch { condition, region, origin });
            self.patches.sort();
        }
    }

    pub fn clear(&mut self, conditions: &[Condition], region: &Region) {
        let cut: Vec<Patch> = self.patches.extract_if(.., |patch| conditions.contains(&patch.condition)).collect();
        for Patch { condition, region: own, origin } in cut {
            let (pieces, complete) = own.without(region, condition == Condition::Undefined);
            self.vague |= !complete && matches!(condition, Condition::DeviceNewer | Condition::HostNewer);
            pieces.into_iter().for_each(|piece| self.mark_written(condition, piece, origin));
        }
    }

    /// Gives the part of some patches that lies in a region another condition.
    pub fn convert(&mut self, from: Condition, to: Condition, region: &Region) {
        let patches = self.patches.iter().filter(|patch| patch.condition == from);
        let converted: Vec<Region> = patches.filter_map(|patch| patch.region.within(region)).collect();
        self.clear(&[from], region);
        converted.into_iter().for_each(|region| self.mark(to, region));
    }

    pub fn queue(&mut self, work: Pending) {
        let same_kind = |own: &Pending| (own.side, &own.tokens) == (work.side, &work.tokens);
        let includes = |outer: &Pending, inner: &Pending| {
            outer.writes >= inner.writes && (outer.region == inner.region || outer.region.covers(&inner.region))
        };
        if self.pending.iter().any(|own| same_kind(own) && includes(own, &work)) {
            return;
        }
        self.pending.retain(|own| !(same_kind(own) && includes(&work, own)));
        if self.pending.len() < MAX_PENDING {
            self.pending.push(work);
            self.pending.sort();
        }
    }

    pub fn forget_values(&mut self) {
        self.patches.clear();
        (self.vague, self.is_patchy) = (self.is_present(), false);
        (self.host_defined, self.host_unused, self.device_unused) = (true, false, false);
    }

    pub fn for_each_id(&self, visit: &mut dyn FnMut(Id)) {
        for fact in &self.facts.list {
            fact.any_id(&mut |id| {
                visit(id);
                false
            });
        }
        let regions =
            self.patches.iter().map(|patch| &patch.region).chain(self.pending.iter().map(|work| &work.region));
        let regions = regions.chain(self.core.mappings.iter().map(|mapping| &mapping.region));
        let queues = self.pending.iter().flat_map(|work| &work.tokens).filter_map(Token::changing_value);
        regions
            .flat_map(Region::values)
            .chain(queues)
            .chain(&self.core.element)
            .for_each(|value| value.for_each_id(visit));
    }

    fn outdate(&mut self, has_changed: &mut dyn FnMut(Id) -> bool) {
        let mut refresh = |region: &mut Region| {
            if region.values().any(|value| value.any_id(has_changed)) {
                *region = region.outdated(has_changed);
            }
        };
        self.patches.iter_mut().for_each(|patch| refresh(&mut patch.region));
        self.pending.iter_mut().for_each(|work| refresh(&mut work.region));
        self.core.mappings.iter_mut().for_each(|mapping| refresh(&mut mapping.region));
        self.core.names.iter_mut().filter(|name| name.repointed).for_each(|name| refresh(&mut name.view.section));
        for token in self.pending.iter_mut().flat_map(|work| &mut work.tokens) {
            if token.changing_value().is_some_and(|value| value.any_id(has_changed)) {
                *token = token.rewritten(&mut |_| None);
            }
        }
        self.core.element.take_if(|element| element.any_id(has_changed));
        self.patches.sort();
        self.patches.dedup();
        self.pending.sort();
        self.pending.dedup();
    }
}

/// Forgets all that depends on variables which have changed.
pub(crate) fn outdate(states: &mut States, has_changed: &mut dyn FnMut(Id) -> bool) {
    forget_facts(states, &mut |fact| fact.any_id(has_changed));
    states.iter_mut().for_each(|state| state.outdate(has_changed));
}

pub(crate) fn forget_facts(states: &mut States, is_gone: &mut dyn FnMut(&Fact) -> bool) {
    if !states.iter().flat_map(|state| &state.facts.list).any(&mut *is_gone) {
        return;
    }
    let gone: Vec<Vec<Fact>> =
        states.iter_mut().map(|state| state.facts.list.extract_if(.., |fact| is_gone(fact)).collect()).collect();
    for (state, own) in states.iter_mut().zip(&gone) {
        let telling =
            own.iter().filter(|fact| !gone.iter().all(|other| other.iter().any(|own| own.says_the_same(fact))));
        state.facts.reach = telling.fold(state.facts.reach, Reach::without);
    }
}
