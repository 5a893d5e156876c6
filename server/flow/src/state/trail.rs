//! The evidence that a state carries, which never tells two states apart.

use std::cmp::Ordering;

use super::State;

/// The steps of the walk that explain a state. They take no part in comparisons.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Trail(pub(super) [Option<u32>; 10]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clue {
    Mapped,
    Unmapped,
    HostWrite,
    DeviceWrite,
    Queued,
    Holder,
    /// A copy that was asked for and moved nothing.
    Skipped,
    Lost,
    /// A branch that maps the storage and was not taken, on a condition that the analysis cannot follow.
    Bypassed,
    /// A test of presence that let it through, though it is present only if code out of sight has mapped it.
    Guarded,
}

impl Trail {
    pub fn get(&self, clue: Clue) -> Option<u32> {
        self.0[clue as usize]
    }

    pub fn set(&mut self, clue: Clue, step: Option<u32>) {
        self.0[clue as usize] = step;
    }
}

impl State {
    /// Puts the clues of this call's entry in place of those from before a remembered call began.
    pub fn rebase(&mut self, began: u32, entries: &[State]) {
        for patch in self.patches.iter_mut().filter(|patch| patch.origin.0.is_some_and(|step| step < began)) {
            let before = entries.iter().flat_map(|entry| &entry.patches).find(|own| own.region.covers(&patch.region));
            patch.origin = before.map_or(Origin(None), |own| own.origin);
        }
        for (slot, own) in self.trail.0.iter_mut().enumerate() {
            if own.is_some_and(|step| step < began) {
                *own = entries.iter().find_map(|entry| entry.trail.0[slot]);
            }
        }
    }
}

impl PartialEq for Trail {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Trail {}

impl std::hash::Hash for Trail {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// The step of the walk that wrote some elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin(pub Option<u32>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Origin {}

impl PartialOrd for Origin {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Origin {
    fn cmp(&self, _: &Self) -> Ordering {
        Ordering::Equal
    }
}

impl std::hash::Hash for Origin {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}
