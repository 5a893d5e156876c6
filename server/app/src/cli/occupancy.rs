//! `fortwarp occupancy`

use anyhow::Result;
use clap::value_parser;
use fortwarp_device::{BlockUsage, Limits, Occupancy, units};
use serde_json::json;

use super::target::{current_settings, report_problems};
use super::{Flags, Status, output};
use crate::gpu::GpuOrigin;
use crate::shown::counted;

#[derive(clap::Args)]
pub struct Args {
    /// Registers per thread
    #[arg(long, value_parser = value_parser!(u32).range(..=i64::from(Limits::REGISTERS_PER_THREAD)))]
    registers: u32,
    /// Threads per block
    #[arg(long, value_parser = value_parser!(u32).range(1..=i64::from(Limits::THREADS_PER_BLOCK)))]
    block: u32,
    /// Shared memory per block
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    shared: u32,
    /// Blocks in the grid, for the number of waves
    #[arg(long, value_name = "BLOCKS", value_parser = value_parser!(u64).range(1..))]
    grid: Option<u64>,
}

pub fn run(args: &Args, flags: &Flags) -> Result<Status> {
    let (_, settings) = current_settings(flags)?;
    report_problems(&settings)?;
    let (gpu, origin) = flags.worker.target_gpu(&settings.config)?;
    let usage = BlockUsage { threads: args.block, registers: Some(args.registers), shared_bytes: args.shared };
    let occupancy = Occupancy::of(&gpu, usage);
    let waves = args.grid.and_then(|blocks| occupancy.waves(blocks));
    if flags.wants_json()? {
        output::print_json(json!({
            "gpu": gpu.name,
        "gpu_source": origin,
            "blocks_per_sm": occupancy.blocks_per_sm,
            "occupancy": occupancy.fraction,
            "limited_by": occupancy.limited_by,
            "waves_per_sm": waves,
            "next_step": occupancy.next_step,
        }))?;
        return Ok(Status::Done);
    }

    let fit =
        |fraction: f64, blocks: u32| format!("{:.0}%, {} per SM", fraction * 100.0, counted(blocks as usize, "block"));
    let origin = match origin {
        GpuOrigin::Configured => "",
        GpuOrigin::Attached => " (attached)",
        GpuOrigin::Assumed => " (assumed; choose another with --gpu)",
    };
    let mut text = format!("gpu         {}{origin}\n", gpu.name);
    text += &match occupancy.blocks_per_sm {
        0 => format!("occupancy   0%: one block needs more {} than an SM has\n", occupancy.limited_by),
        blocks => format!("occupancy   {}, limited by {}\n", fit(occupancy.fraction, blocks), occupancy.limited_by),
    };
    if let Some(step) = occupancy.next_step {
        text += &format!("next step   {} at {} registers\n", fit(step.fraction, step.blocks_per_sm), step.registers);
    }
    match (args.grid, waves) {
        (Some(blocks), Some(waves)) => {
            text += &format!("waves       {waves:.2} for {} blocks\n", units::grouped(blocks))
        }
        (Some(_), None) if gpu.sms().is_none() => text += "waves       unknown; name a card, such as --gpu a100\n",
        _ => {}
    }
    output::print(&text)?;
    Ok(Status::Done)
}
