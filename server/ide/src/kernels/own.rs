//! The user's own figures for a kernel, in place of fortwarp's predictions.

use fortwarp_device::units;
use fortwarp_kernel::ir::{Levels, Loop};
use fortwarp_kernel::plan::Plan;
use fortwarp_profile::{Figures, Kernel};
use fortwarp_source::Span;
use fortwarp_workspace::Snapshot;

use super::describe_launch;
use super::figures::used_extents;
use crate::profile::{Profile, describe_achieved, describe_timing};

/// What the user's logs say about one region.
pub struct Own<'a> {
    snapshot: &'a Snapshot,
    plan: &'a Plan,
    kernels: Vec<Kernel>,
}

impl<'a> Own<'a> {
    pub fn of(snapshot: &'a Snapshot, plan: &'a Plan) -> Self {
        let kernels = Profile::of(snapshot).at(snapshot, plan.kernel.header).into_iter().cloned().collect();
        Self { snapshot, plan, kernels }
    }

    fn launches(&self) -> impl DoubleEndedIterator<Item = &Kernel> {
        self.kernels.iter().filter(|kernel| !kernel.is_reduction)
    }

    /// The launch that stands for the region: the costliest, or with no times the first.
    pub fn main(&self) -> Option<&Figures> {
        let cost = |figures: &&Figures| figures.timing.map_or(0.0, |timing| timing.total_us);
        self.launches().rev().map(|kernel| &kernel.figures).max_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    /// The compiler's levels for the loop with this header. It reports by line, so loops on one line must agree.
    pub fn levels(&self, header: Span) -> Option<Levels> {
        let own = self.logged_levels(header);
        let first = own.first().filter(|first| own.iter().all(|other| other == *first))?;
        let named = [(first.gang, Levels::GANG), (first.worker, Levels::WORKER), (first.vector, Levels::VECTOR)];
        Some(named.into_iter().filter_map(|(is_used, level)| is_used.then_some(level)).collect())
    }

    fn logged_levels(&self, header: Span) -> Vec<fortwarp_profile::Levels> {
        if self.kernels.is_empty() || !self.plan.kernel.span.contains(header) {
            return Vec::new();
        }
        let place = self.snapshot.locate(header);
        let all = self.launches().flat_map(|kernel| &kernel.figures.loops);
        all.filter(|it| (place.line..=place.end_line).contains(&it.line)).map(|it| it.levels).collect()
    }

    /// The lines whose loops the compiler maps apart, as with a `do concurrent` that it did not collapse.
    fn describe_shared_lines(&self) -> Vec<String> {
        let describe = |nest: &&Loop| {
            let own = Some(self.logged_levels(nest.header)).filter(|own| own.iter().any(|other| *other != own[0]))?;
            let levels: Vec<String> = own.iter().map(|levels| levels.names().join(" + ")).collect();
            let line = self.snapshot.locate(nest.header).line;
            Some(format!("your compiler maps the loops of line {line} apart: {}", levels.join(", ")))
        };
        let mut lines: Vec<String> = self.plan.kernel.loops().iter().filter_map(describe).collect();
        lines.dedup();
        lines
    }

    pub fn block(&self) -> Option<[u32; 3]> {
        Some(self.main()?.block?.0)
    }

    pub fn grid(&self) -> Option<[u32; 3]> {
        Some(self.main()?.grid?.0)
    }

    /// Whether the logs leave the predicted grid standing.
    pub fn agrees(&self) -> bool {
        let plan = self.plan;
        let is_as_predicted = |nest: &&Loop| {
            self.levels(nest.header).zip(plan.schedule.loops.get(&nest.id)).is_none_or(|(own, role)| own == role.levels)
        };
        let predicted = u64::from(plan.main_shape().threads());
        self.block().is_none_or(|block| product(block) == predicted)
            && self.describe_shared_lines().is_empty()
            && plan.kernel.loops().iter().all(is_as_predicted)
    }

    /// The blocks of the main launch, as seen or predicted.
    pub fn blocks(&self) -> Option<u64> {
        self.grid().map(product).or_else(|| self.agrees().then(|| self.plan.main_shape().blocks()))
    }

    /// One line for each launch.
    pub fn describe_launch(&self) -> Vec<String> {
        let extents = |shape: [u32; 3]| {
            used_extents(&shape).iter().map(|extent| units::grouped((*extent).into())).collect::<Vec<_>>().join(" x ")
        };
        let seen =
            self.launches().filter(|kernel| kernel.figures.grid.is_some() || !self.agrees()).filter_map(|kernel| {
                let (block, tool) = kernel.figures.block?;
                let grid = kernel.figures.grid.map(|(grid, _)| format!("{} ", extents(grid))).unwrap_or_default();
                Some(format!("{grid}blocks of {} threads (from {})", extents(block), tool.label()))
            });
        Some(seen.collect::<Vec<_>>()).filter(|lines| !lines.is_empty()).unwrap_or_else(|| describe_launch(self.plan))
    }

    /// Which launch a figure of `main` is for, where the region has several.
    pub fn qualifier(&self) -> String {
        let main =
            self.launches().find(|kernel| self.main() == Some(&kernel.figures)).and_then(|kernel| kernel.logged_line);
        main.filter(|_| self.launches().count() > 1)
            .map(|line| format!(" (the kernel of line {line})"))
            .unwrap_or_default()
    }

    pub fn achieved(&self) -> Option<String> {
        describe_achieved(self.main()?)
    }

    /// The times, or else why the logs give nothing.
    pub fn describe_run(&self) -> Vec<String> {
        let (profile, procedure) = (Profile::of(self.snapshot), self.plan.kernel.procedure);
        let mut lines = Vec::from_iter(describe_timing(&self.kernels.iter().collect::<Vec<_>>()));
        lines.extend(self.describe_shared_lines());
        if self.kernels.is_empty() {
            let stale = profile.out_of_date(procedure).into_iter().filter_map(|kernel| kernel.logged_line);
            let stale: Vec<String> = stale.take(8).map(|line| line.to_string()).collect();
            lines.extend(
                (!stale.is_empty()).then(|| format!("out of date: it has kernels at line {} only", stale.join(", "))),
            );
        }
        let unread =
            self.snapshot.logs().iter().filter_map(|log| Some((log.path.file_name()?, log.entries.as_ref().err()?)));
        lines.extend(
            unread.map(|(name, reason)| format!("{}: {}", name.display(), reason.split(';').next().unwrap_or(reason))),
        );
        lines
    }
}

pub(super) fn product(shape: [u32; 3]) -> u64 {
    shape.iter().fold(1, |product, extent| product.saturating_mul((*extent).into()))
}
