//! How many blocks of a kernel an SM holds at once.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gpu::{Gpu, Limits};

/// An SM's registers are split among its four schedulers, and a warp's must all come from one.
const REGISTER_PARTITIONS: u32 = 4;
const REGISTER_UNIT: u32 = 256;

/// What one block needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BlockUsage {
    pub threads: u32,
    /// Per thread. With `None`, the occupancy is an upper bound.
    pub registers: Option<u32>,
    /// Static and dynamic together.
    pub shared_bytes: u32,
}

impl BlockUsage {
    /// All that is known before compiling.
    pub fn of_threads(threads: u32) -> Self {
        Self { threads, registers: None, shared_bytes: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Limiter {
    Warps,
    Blocks,
    Registers,
    Shared,
}

impl fmt::Display for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Warps => "warps",
            Self::Blocks => "blocks per SM",
            Self::Registers => "registers",
            Self::Shared => "shared memory",
        })
    }
}

/// The highest register count that fits more blocks, and what it gives.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegisterStep {
    pub registers: u32,
    pub blocks_per_sm: u32,
    pub fraction: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Occupancy {
    /// Zero if the kernel cannot launch.
    pub blocks_per_sm: u32,
    /// Resident warps over the most that an SM holds.
    pub fraction: f64,
    pub limited_by: Limiter,
    pub next_step: Option<RegisterStep>,
    /// Blocks that the whole GPU holds at once, if its SM count is known.
    pub resident_blocks: Option<u64>,
}

impl Occupancy {
    pub fn of(gpu: &Gpu, block: BlockUsage) -> Self {
        let (blocks_per_sm, limited_by) = blocks_that_fit(gpu, block);
        let fraction = |blocks: u32| {
            f64::from(blocks * block.threads.div_ceil(Limits::WARP) * Limits::WARP)
                / f64::from(gpu.limits.threads_per_sm)
        };
        let fewer_registers = 1..block.registers.unwrap_or(0).min(Limits::REGISTERS_PER_THREAD + 1);
        let next_step = fewer_registers.rev().find_map(|registers| {
            let (blocks, _) = blocks_that_fit(gpu, BlockUsage { registers: Some(registers), ..block });
            (blocks > blocks_per_sm).then(|| RegisterStep {
                registers,
                blocks_per_sm: blocks,
                fraction: fraction(blocks),
            })
        });
        let resident_blocks = gpu.sms().map(|sms| u64::from(sms) * u64::from(blocks_per_sm));
        Self { blocks_per_sm, fraction: fraction(blocks_per_sm), limited_by, next_step, resident_blocks }
    }

    /// How many times a grid of `blocks` fills the GPU.
    pub fn waves(&self, blocks: u64) -> Option<f64> {
        self.resident_blocks.filter(|&resident| resident > 0).map(|resident| blocks as f64 / resident as f64)
    }
}

/// Of equal limits the first is named, since relieving a later one would gain nothing.
fn blocks_that_fit(gpu: &Gpu, block: BlockUsage) -> (u32, Limiter) {
    if !(1..=Limits::THREADS_PER_BLOCK).contains(&block.threads) {
        return (0, Limiter::Warps);
    }
    let limits = gpu.limits;
    let warps = block.threads.div_ceil(Limits::WARP);
    let by_registers = match block.registers {
        None | Some(0) => u32::MAX,
        Some(registers) if registers > Limits::REGISTERS_PER_THREAD => 0,
        Some(registers) => {
            let per_warp = (registers * Limits::WARP).next_multiple_of(REGISTER_UNIT);
            Limits::REGISTERS_PER_SM / REGISTER_PARTITIONS / per_warp * REGISTER_PARTITIONS / warps
        }
    };
    let shared_unit = if gpu.architecture.major >= 8 { 128 } else { 256 };
    let shared_units = block.shared_bytes.saturating_add(limits.reserved_shared_bytes).div_ceil(shared_unit);
    let by_shared = (limits.shared_bytes_per_sm / shared_unit).checked_div(shared_units).unwrap_or(u32::MAX);

    let by_warps = (limits.threads_per_sm / Limits::WARP / warps, Limiter::Warps);
    [(limits.blocks_per_sm, Limiter::Blocks), (by_registers, Limiter::Registers), (by_shared, Limiter::Shared)]
        .into_iter()
        .fold(by_warps, |tightest, limit| if limit.0 < tightest.0 { limit } else { tightest })
}
