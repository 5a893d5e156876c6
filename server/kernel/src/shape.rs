//! The block and grid of each launch.

use std::collections::BTreeSet;

use fortwarp_device::Limits;
use fortwarp_sema::hir::Model;

use crate::ir::*;
use crate::schedule::{Group, Launch, Schedule};
use crate::sizes::{Sizes, Source};

pub const DEFAULT_THREADS: u32 = 128;
const DEFAULT_WORKERS: u32 = 4;
/// Each block of a reduction ends with one atomic update, so few blocks each take many iterations.
const REDUCTION_BLOCKS: u64 = 4096;
/// For a loop whose count cannot be told before it runs.
const STRIDING_BLOCKS: u64 = 2048;
/// A barrier for each worker needs a name, and a block has 16 of them.
const MAX_NAMED_BARRIERS: u32 = 15;

#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub block: [u32; 3],
    pub grid: [u32; 3],
    /// The threads that share a vector loop inside a worker loop; the block has `threads() / lanes` workers.
    pub lanes: u32,
    pub is_block_written: bool,
    pub is_grid_written: bool,
    /// The least certain source among the sizes that set the grid.
    pub grid_source: Source,
    /// The grid is smaller than the work, so each block takes several parts.
    pub is_capped: bool,
}

impl Shape {
    pub fn threads(&self) -> u32 {
        self.block.iter().fold(1, |threads, extent| threads.saturating_mul(*extent))
    }

    pub fn workers(&self) -> u32 {
        self.threads() / self.lanes
    }

    pub fn blocks(&self) -> u64 {
        self.grid.iter().fold(1, |blocks, extent| blocks.saturating_mul(u64::from(*extent)))
    }

    pub fn all_threads(&self) -> u64 {
        self.blocks().saturating_mul(u64::from(self.threads()))
    }

    /// How many iterations of a group one block takes at a time.
    pub fn width(&self, levels: Levels) -> u32 {
        match levels {
            _ if levels.contains(Levels::VECTOR) => self.threads(),
            _ if levels.contains(Levels::WORKER) => self.workers(),
            _ => 1,
        }
    }

    /// The sizes of a group's tiles, from its fastest loop. `kernel do` tiles its loops by its block.
    pub fn tile(&self, group: &Group) -> Vec<u32> {
        let is_tiled_by_block =
            self.lanes == self.threads() && self.block[0] != self.threads() && group.levels.contains(Levels::GANG);
        let mut tile = if is_tiled_by_block { self.block.to_vec() } else { group.tile.clone() };
        if !tile.is_empty() {
            tile.resize(group.loops.len(), 1);
        }
        tile
    }

    pub fn of(kernel: &Kernel, schedule: &Schedule, sizes: &Sizes, launch: &Launch) -> Self {
        let written = written_in(&kernel.body);
        let count = |expression: &Option<Expr>, most: u32| {
            Some(sizes.exact(expression.as_ref()?, &written)?.clamp(1, i64::from(most)) as u32)
        };
        let block = [0, 1, 2].map(|axis| count(&kernel.launch.block[axis], i32::MAX as u32));
        let grid = [0, 1, 2].map(|axis| count(&kernel.launch.grid[axis], Limits::GRID[axis]));
        let source_of = |expressions: &[Option<Expr>]| {
            Source::least_certain(
                expressions.iter().flatten().flat_map(|expression| sources(expression, sizes, &written)),
            )
        };
        let mut shape = Self {
            block: block.map(|extent| extent.unwrap_or(1)),
            grid: grid.map(|extent| extent.unwrap_or(1)),
            lanes: 1,
            is_block_written: block[0].is_some() && source_of(&kernel.launch.block) != Source::Assumed,
            is_grid_written: grid[0].is_some(),
            grid_source: source_of(&kernel.launch.grid),
            is_capped: false,
        };
        if kernel.form == Form::Global {
            shape.lanes = shape.threads();
            return shape;
        }
        let groups = schedule.groups_in(&kernel.body[launch.statements.clone()]);
        let tiled = groups
            .iter()
            .find(|(_, group)| !group.tile.is_empty())
            .map(|(_, group)| group.tile.iter().fold(1u32, |size, extent| size.saturating_mul(*extent)));
        let lanes = block[0].filter(|_| shape.is_block_written).or(tiled).or_else(|| {
            let trips = |group: &Group| {
                let mut members = kernel.loops().into_iter().filter(|nest| group.loops.contains(&nest.id));
                members.try_fold(1u64, |trips, nest| Some(trips.saturating_mul(kernel.constant_trips(nest)?)))
            };
            let mut vectors = groups.iter().filter(|(_, group)| group.levels.contains(Levels::VECTOR));
            let fit_a_warp = vectors.all(|(_, group)| trips(group).is_some_and(|trips| trips <= Limits::WARP.into()));
            (fit_a_warp && kernel.model == Some(Model::OpenAcc)).then_some(Limits::WARP)
        });
        shape.choose_block(
            launch.levels,
            lanes,
            count(&kernel.launch.workers, Limits::THREADS_PER_BLOCK),
            block[1].is_some(),
        );
        let gangs = groups.iter().filter(|(_, group)| group.levels.contains(Levels::GANG));
        let needs: Vec<(u64, Source, bool)> = gangs.map(|(_, group)| shape.blocks_for(group, sizes)).collect();
        let needed = needs.iter().map(|(blocks, ..)| *blocks).max().unwrap_or(1).max(1);
        shape.is_grid_written &= shape.grid_source != Source::Assumed && (grid[1].is_some() || block[1].is_none());
        let blocks = if shape.is_grid_written && launch.levels.contains(Levels::GANG) {
            shape.blocks()
        } else {
            shape.grid_source = Source::least_certain(needs.iter().map(|(_, source, _)| *source));
            let reduces = needs.iter().any(|(.., reduces)| *reduces) || !kernel.reductions.is_empty();
            if reduces { needed.min(REDUCTION_BLOCKS) } else { needed }
        };
        shape.grid = [blocks.min(u64::from(Limits::GRID[0])) as u32, 1, 1];
        shape.is_capped = shape.blocks() < needed;
        shape
    }

    fn choose_block(&mut self, levels: Levels, lanes: Option<u32>, workers: Option<u32>, is_shaped: bool) {
        let most = Limits::THREADS_PER_BLOCK;
        if is_shaped
            && self.threads() <= most
            && self.threads().is_multiple_of(Limits::WARP)
            && levels.contains(Levels::VECTOR)
        {
            self.lanes = self.threads();
            return;
        }
        let has_workers = levels.contains(Levels::WORKER);
        self.lanes = match lanes {
            _ if !levels.contains(Levels::VECTOR) => 1,
            Some(lanes) => lanes.min(most).next_multiple_of(Limits::WARP),
            None if has_workers => Limits::WARP,
            None => DEFAULT_THREADS,
        };
        let workers = match workers
            .unwrap_or(if self.lanes == 1 { Limits::WARP } else { DEFAULT_WORKERS })
            .min(most / self.lanes)
        {
            _ if !has_workers => 1,
            workers if self.lanes > Limits::WARP => workers.min(MAX_NAMED_BARRIERS),
            workers => workers,
        };
        self.block = [self.lanes, workers, 1];
    }

    /// The blocks that give each iteration or tile its own place, how that is known, and whether the group reduces.
    fn blocks_for(&self, group: &Group, sizes: &Sizes) -> (u64, Source, bool) {
        let tile = self.tile(group);
        let trips: Vec<_> = group.loops.iter().rev().map(|id| sizes.trips.get(id)).collect();
        let pieces = trips.iter().enumerate().try_fold(1u64, |pieces, (position, trips)| {
            let most = trips.map_or(Some(0), |trips| trips.most)?;
            Some(pieces.saturating_mul(most.div_ceil(tile.get(position).map_or(1, |size| u64::from(*size)))))
        });
        let width = if tile.is_empty() { self.width(group.levels) } else { 1 };
        let source = Source::least_certain(
            trips.iter().flatten().map(|trips| trips.source).chain(pieces.is_none().then_some(Source::Assumed)),
        );
        (
            pieces.map_or(STRIDING_BLOCKS, |pieces| pieces.div_ceil(u64::from(width))),
            source,
            !group.reductions.is_empty(),
        )
    }
}

fn sources(expression: &Expr, sizes: &Sizes, written: &BTreeSet<VariableId>) -> Vec<Source> {
    let mut sources = Vec::new();
    expression.for_each_load(&mut |load| sources.extend(sizes.value_of(load, written).map(|chosen| chosen.source)));
    sources
}
