//! Puts the findings of all walks together.

use fortwarp_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Residency;
use crate::results::{FaultKind, Observation, Spot};
use crate::walk::Findings;

impl Residency {
    pub(super) fn gather(&mut self) {
        let work = self.work.clone();
        let all: Vec<&Findings> = work.walks.outcomes.values().map(|outcome| &outcome.findings).collect();
        self.gather_faults(&all, work.walks.outcomes.values().any(|outcome| outcome.ran_out));
        self.gather_transfers(&all);
        self.gather_observations(&all);
    }

    /// What a procedure does for any caller, or in a branch that is switched off, stands in where no walk came.
    fn gather_observations(&mut self, all: &[&Findings]) {
        let key = |own: &Observation| (own.directive, own.item, own.stage);
        let seen = || all.iter().flat_map(|findings| &findings.observations);
        let spare = || all.iter().flat_map(|findings| &findings.spare_observations);
        let places: FxHashSet<_> = seen().map(key).collect();
        self.observations.extend(seen().chain(spare().filter(|own| !places.contains(&key(own)))).cloned());
        self.observations.sort_unstable();
        self.observations.dedup();
    }

    fn gather_faults(&mut self, all: &[&Findings], has_gaps: bool) {
        let found = || all.iter().flat_map(|findings| findings.faults.iter().zip(&findings.routes));
        let places: FxHashSet<Span> = found().map(|(fault, _)| fault.spot.span).collect();
        let mut fine: FxHashMap<Span, FxHashSet<Span>> = FxHashMap::default();
        for (place, call) in
            all.iter().flat_map(|findings| &findings.passed).filter(|(place, _)| places.contains(place))
        {
            fine.entry(*place).or_default().insert(*call);
        }
        // After a fault the walk goes on as if it were repaired, and so finds its place fine too.
        for (fault, route) in found() {
            fine.entry(fault.spot.span)
                .and_modify(|calls| calls.retain(|call| route.first().is_none_or(|own| own.0 != *call)));
        }
        fine.retain(|_, calls| !calls.is_empty());
        let mut seen = FxHashSet::default();
        for (fault, route) in found() {
            let mut fault = fault.clone();
            let (graph, calls) = (&self.work.graph, &fault.spot.calls);
            // Where some walks did not finish, the other calls may well be fine.
            let has_other_calls =
                || graph.index.get(&fault.spot.scope).is_some_and(|own| graph.callers[*own as usize].len() > 1);
            let is_inside = |spot: &Option<Spot>| spot.as_ref().is_some_and(|own| own.calls.starts_with(calls));
            let blamed = match fault.kind {
                FaultKind::HostAddress | FaultKind::Temporary => {
                    route.first().filter(|(call, argument, _)| call != argument)
                }
                _ if fault.queued.as_ref().is_some_and(|(queued, _)| queued.calls.starts_with(calls)) => None,
                _ if is_inside(&fault.mapped) && is_inside(&fault.written) => None,
                FaultKind::NotPresent if has_gaps && has_other_calls() => route.first(),
                _ => route.first().filter(|_| fine.contains_key(&fault.spot.span)),
            };
            fault.call = blamed.map(|(_, argument, caller)| (*argument, self.work.graph.procedure(*caller).scope));
            // A walk that starts at the procedure itself finds again what its callers' walks have found.
            let is_new = seen.insert((fault.kind, fault.spot.span, fault.name.clone(), None));
            if is_new
                | (fault.call.is_some() && seen.insert((fault.kind, fault.spot.span, fault.name.clone(), fault.call)))
            {
                self.faults.push(fault);
            }
        }
        self.faults.sort_by_key(|fault| (fault.place(), fault.kind));
    }

    fn gather_transfers(&mut self, all: &[&Findings]) {
        let needed: FxHashSet<_> = all.iter().flat_map(|findings| &findings.needed).copied().collect();
        let resets: FxHashSet<_> = all.iter().flat_map(|findings| &findings.resets).copied().collect();
        for findings in all {
            self.traffic.extend(findings.traffic.iter().cloned());
            let unneeded = findings.copies.iter().filter(|(key, _)| !needed.contains(*key));
            self.redundant.extend(unneeded.map(|(_, copy)| copy.clone()));
        }
        for traffic in &mut self.traffic {
            traffic.is_needless &= !traffic.transfers.iter().any(|own| resets.contains(&(traffic.nest, own.directive)));
        }
        self.traffic.sort_unstable();
        self.traffic.dedup();
        self.redundant.sort_unstable();
        self.redundant.dedup_by_key(|copy| (copy.item, copy.direction));
    }
}
