//! Other ways to share out the loops of a nest: how many are collapsed or tiled, and where the vector level goes.

mod write;

use std::collections::BTreeSet;

use fortwarp_kernel::dependence::Verdict;
use fortwarp_kernel::ir::{Levels, Loop, for_each_reference, loops_in};
use fortwarp_sema::hir::Model;

use super::nest::Member;
use super::{Kind, Site, Step};
use crate::edit::Writer;

/// A loop with fewer trips leaves most of a warp idle.
const FEWEST_LANES: u64 = 16;
const TILES: [&[u32]; 5] = [&[32, 4], &[32, 8], &[16, 16], &[32, 4, 1], &[32, 4, 2]];

/// A schedule for a nest. Its other loops become sequential.
struct Layout<'a> {
    /// How many loops the outermost directive joins.
    depth: usize,
    tile: &'static [u32],
    lanes: Lanes<'a>,
}

enum Lanes<'a> {
    /// The outer loops take the gangs and the lanes.
    Outer,
    /// Each of these groups of inner loops takes the lanes.
    Inner(Vec<Vec<Member<'a>>>),
    /// The parallel loops in the nest's body keep their levels.
    Kept,
}

pub fn steps(site: Site) -> Vec<Step> {
    site.heads().into_iter().flat_map(|head| of_nest(site, head)).collect()
}

fn of_nest<'a>(site: Site<'a>, head: &'a Loop) -> Vec<Step> {
    let nest = site.collapsible(head);
    let has_gangs = site.plan.schedule.loops[&head.id].levels.contains(Levels::GANG);
    if nest.is_empty() || !has_gangs {
        return Vec::new();
    }
    let step = |(position, layout): (usize, Layout<'a>)| {
        let edits = Writer::edits(site.snapshot, |writer| write::layout(site, writer, &nest, &layout))?;
        let is_whole = site.heads().len() == 1 && !matches!(layout.lanes, Lanes::Kept);
        let kind = if is_whole { Kind::WholeMapping } else { Kind::Other };
        Some(Step {
            is_favourite: position == 0,
            kind,
            ..Step::new(site.about(head, describe(site, &nest, &layout)), edits)
        })
    };
    layouts(site, &nest).into_iter().enumerate().filter_map(step).collect()
}

/// The first collapses the most.
fn layouts<'a>(site: Site<'a>, nest: &[Member<'a>]) -> Vec<Layout<'a>> {
    let (all, model) = (nest.len(), site.plan.kernel.model);
    let plain = |depth, lanes| Layout { depth, tile: &[], lanes };
    let mut layouts: Vec<Layout> = (1..=all).rev().map(|depth| plain(depth, Lanes::Outer)).collect();
    if model == Some(Model::Cuda) {
        return layouts;
    }
    if site.plan.schedule.groups_in(&nest[all - 1].ir.body).is_empty() {
        layouts.extend((1..all).rev().map(|depth| plain(depth, Lanes::Inner(vec![nest[depth..].to_vec()]))));
        layouts.extend((all > 2).then(|| plain(1, Lanes::Inner(vec![vec![nest[all - 1]]]))));
        let inner = vector_candidates(site, nest[all - 1].ir);
        layouts.extend((!inner.is_empty()).then(|| plain(all, Lanes::Inner(inner))));
        let tiles = TILES.into_iter().filter(|tile| tile.len() == all && model == Some(Model::OpenAcc));
        layouts.extend(tiles.map(|tile| Layout { depth: all, tile, lanes: Lanes::Outer }));
    } else {
        layouts.extend((1..=all).rev().map(|depth| plain(depth, Lanes::Kept)));
    }
    layouts
}

/// The innermost loops in a nest's body that are proved independent, and leave no scalar for the code around them.
pub fn vector_candidates<'a>(site: Site<'a>, around: &'a Loop) -> Vec<Vec<Member<'a>>> {
    let plan = site.plan;
    let fits = |nest: &Loop| {
        let dependences = &plan.schedule.dependences[&nest.id];
        dependences.verdict() == Verdict::Independent
            && site.may_be_parallel(nest)
            && dependences.reductions.iter().all(|reduction| site.clause_name(reduction.variable).is_some())
            && plan.sizes.trips.get(&nest.id).is_some_and(|trips| trips.most.is_none_or(|most| most >= FEWEST_LANES))
    };
    let innermost =
        loops_in(&around.body).into_iter().filter(|nest| fits(nest) && !loops_in(&nest.body).into_iter().any(fits));
    let members: Vec<Member> = innermost.filter_map(|nest| site.member(nest)).collect();
    let temporaries: BTreeSet<_> =
        members.iter().flat_map(|own| &plan.schedule.dependences[&own.ir.id].temporaries).collect();
    let mentions = |body| {
        let mut count = 0;
        for_each_reference(body, &mut |reference, _| count += usize::from(temporaries.contains(&reference.variable)));
        count
    };
    let stay_inside = mentions(&around.body) == members.iter().map(|own| mentions(&own.ir.body)).sum::<usize>();
    members.into_iter().filter(|_| stay_inside).map(|member| vec![member]).collect()
}

fn describe(site: Site, nest: &[Member], layout: &Layout) -> String {
    let [gang, vector, both] = match site.plan.kernel.model {
        Some(Model::OpenAcc) => ["gang", "vector", "gang vector"],
        Some(Model::OpenMp) => ["teams", "threads", "teams and threads"],
        _ => ["blocks", "threads", "blocks and threads"],
    };

    let outer = site.indices(&nest[..layout.depth]);
    match &layout.lanes {
        Lanes::Outer if !layout.tile.is_empty() => format!("{} on {outer}", write::tile_clause(layout.tile)),
        Lanes::Outer if site.plan.schedule.groups_in(&nest[nest.len() - 1].ir.body).is_empty() => {
            format!("{both} on {outer}")
        }
        Lanes::Outer => format!("{both} on {outer}, with the inner loops sequential"),
        Lanes::Inner(groups) => {
            let mut inner: Vec<String> = groups.iter().map(|group| site.indices(group)).collect();
            inner.dedup();
            format!("{gang} on {outer}, {vector} on {}", inner.join(" and on "))
        }
        Lanes::Kept => format!("{gang} on {outer}"),
    }
}
