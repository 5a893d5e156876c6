//! Which calls may run some procedures, however deep.

use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashSet;

use super::{Graph, first_in};

/// Some procedures and all that may call them, sorted.
#[derive(Debug, Default)]
pub(crate) struct Reaching(Box<[u32]>);

/// The procedures that do something with one variable. Their callers are looked for once someone asks.
#[derive(Debug, Default)]
pub(crate) struct Users {
    pub direct: Vec<u32>,
    reaching: OnceLock<Reaching>,
}

impl Users {
    pub fn reaching(&self, graph: &Graph) -> &Reaching {
        self.reaching.get_or_init(|| graph.reaching(self.direct.iter().copied()))
    }
}

impl Reaching {
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().copied()
    }

    pub fn has(&self, procedure: u32) -> bool {
        self.0.binary_search(&procedure).is_ok()
    }

    /// Whether a range of a procedure calls one of them. It goes through the shorter of the two lists.
    pub fn is_called(&self, graph: &Graph, caller: u32, from: u32, to: u32) -> bool {
        let calls = &graph.procedure(caller).calls;
        let range = calls.partition_point(|at| *at < from)..calls.partition_point(|at| *at < to);
        if range.len() <= self.0.len() {
            return graph.callees[caller as usize][range].iter().any(|callee| self.has(*callee));
        }
        self.iter().any(|callee| first_in(&graph.callers[callee as usize], caller, from, to).is_some())
    }

    /// The positions at which a procedure calls one of them, in no order.
    pub fn calls(&self, graph: &Graph, caller: u32) -> Vec<u32> {
        let calls = &graph.procedure(caller).calls;
        if calls.len() <= self.0.len() {
            let pairs = calls.iter().zip(&graph.callees[caller as usize]);
            return pairs.filter(|(_, callee)| self.has(**callee)).map(|(at, _)| *at).collect();
        }
        let from_caller = |callee: u32| {
            let sites = &graph.callers[callee as usize];
            sites[sites.partition_point(|site| site.0 < caller)..].iter().take_while(|site| site.0 == caller)
        };
        self.iter().flat_map(from_caller).map(|site| site.1).collect()
    }
}

impl Graph {
    pub fn reaching(&self, procedures: impl IntoIterator<Item = u32>) -> Reaching {
        Reaching(self.closure(procedures, |index| &self.parents[index as usize]).into())
    }

    /// Sorted.
    fn closure<'a>(&self, starts: impl IntoIterator<Item = u32>, next: impl Fn(u32) -> &'a [u32]) -> Vec<u32> {
        let mut seen = FixedBitSet::with_capacity(self.procedures.len());
        let mut work: Vec<u32> = starts.into_iter().filter(|start| !seen.put(*start as usize)).collect();
        while let Some(procedure) = work.pop() {
            work.extend(next(procedure).iter().filter(|other| **other != u32::MAX && !seen.put(**other as usize)));
        }
        seen.ones().map(|index| index as u32).collect()
    }

    /// These procedures and all that they may call.
    pub fn reached_from(&self, procedures: impl IntoIterator<Item = u32>) -> FxHashSet<u32> {
        self.closure(procedures, |index| &self.callees[index as usize]).into_iter().collect()
    }

    /// The procedures that are called, however deeply, from a host loop.
    pub fn called_in_loops(&self) -> FxHashSet<u32> {
        let in_loops = self.each().flat_map(|(index, procedure)| {
            let pairs = procedure.calls.iter().zip(&self.callees[index as usize]);
            pairs.filter(|(at, callee)| **callee != u32::MAX && procedure.is_in_loop(**at)).map(|(_, callee)| *callee)
        });
        self.reached_from(in_loops)
    }
}
