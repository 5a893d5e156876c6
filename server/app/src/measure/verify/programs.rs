//! Runs the two programs of a verification in its folder, and reads what they leave there.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use fortwarp_device::BadSubscript;
use fortwarp_device::job::Buffer;
use fortwarp_ide::kernels::Planned;
use fortwarp_kernel::cuda::Translation;
use fortwarp_kernel::ir::VariableId;
use fortwarp_kernel::oracle::{actual_file, cpu_program, expected_file, input_file};
use fortwarp_worker::Control;
use rayon::prelude::*;

use crate::measure::tools::{Compilers, Tool};

/// Inputs are made this many items at a time, so that large ones are never whole in memory.
const CHUNK_ITEMS: u64 = 1 << 22;

/// Each output by its buffer.
pub(super) type Outputs = BTreeMap<usize, Vec<u8>>;

pub(super) fn write_inputs(folder: &Path, planned: &Planned, translation: &Translation) -> Result<()> {
    let (kernel, sizes) = (&planned.plan.kernel, &planned.plan.sizes);
    let others =
        kernel.variables().filter(|(id, variable)| variable.path().is_some() && !translation.variables.contains(id));
    let mut inputs: Vec<(_, Buffer)> = others.map(|(id, _)| (id, sizes.buffer(kernel, id, false))).collect();
    inputs.extend(translation.variables.iter().copied().zip(translation.job.buffers.clone()));
    let write = |(id, buffer): &(_, Buffer)| {
        let mut file = File::create(folder.join(input_file(*id)))?;
        (0..buffer.count)
            .step_by(CHUNK_ITEMS as usize)
            .try_for_each(|start| file.write_all(&buffer.contents_of(start..buffer.count.min(start + CHUNK_ITEMS))))
    };
    inputs
        .par_iter()
        .try_for_each(write)
        .context("cannot write the inputs for gfortran; set TMPDIR to a folder with room")
}

pub(super) fn run_on_cpu(
    folder: &Path,
    translation: &Translation,
    compilers: &Compilers,
    control: &Control,
) -> Result<Result<Outputs, BadSubscript>> {
    fs::write(folder.join("kernel.cpp"), cpu_program(translation))?;
    let (status, log) = compilers.cxx(folder, "kernel", false)?.finish(control)?;
    if !status.success() {
        bail!(
            "the emitted CUDA does not build as C++17: {}",
            log.lines().find(|line| line.contains("error")).unwrap_or(&log)
        );
    }
    let (status, log) = Tool::start(&mut Command::new(folder.join("kernel")), folder, "kernel")?.finish(control)?;
    if let [site, dimension, value, lower, upper] =
        log.split_whitespace().flat_map(str::parse).collect::<Vec<i64>>()[..]
    {
        return Ok(Err(BadSubscript { site, dimension, value, lower, upper }));
    }
    if !status.success() {
        bail!("the emitted CUDA failed on the CPU ({status}): {}", log.trim());
    }
    read_outputs(folder, translation, actual_file).map(Ok)
}

/// gfortran's outputs, or why there are none.
pub(super) fn run_fortran(
    building: Tool,
    folder: &Path,
    translation: &Translation,
    control: &Control,
) -> Result<Result<Outputs, String>> {
    let (status, log) = building.finish(control)?;
    if !status.success() {
        let cause = log.lines().find(|line| line.contains("Error") || line.contains("undefined reference"));
        return Ok(Err(format!("gfortran cannot build this loop: {}", cause.unwrap_or(&log).trim())));
    }
    let (status, log) = Tool::start(&mut Command::new(folder.join("loop")), folder, "loop")?.finish(control)?;
    if !status.success() {
        let cause = log.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        return Ok(Err(format!("gfortran's build of the loop failed ({status}): {cause}")));
    }
    read_outputs(folder, translation, expected_file).map(Ok)
}

pub(super) fn read_outputs(
    folder: &Path,
    translation: &Translation,
    file: fn(VariableId) -> String,
) -> Result<Outputs> {
    let read = |buffer: &usize| Ok((*buffer, fs::read(folder.join(file(translation.variables[*buffer])))?));
    translation.outputs.iter().map(read).collect()
}
