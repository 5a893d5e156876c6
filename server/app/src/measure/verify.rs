//! Compares a kernel's results with those of the user's own loop, built by gfortran, on the same inputs.

mod cause;
mod closeness;
mod programs;

use std::fs;

use anyhow::{Context, Result, anyhow};
use fortwarp_ide::kernels::{Planned, Subject};
use fortwarp_kernel::oracle::fortran_program;
use fortwarp_kernel::plan::Options;
use fortwarp_worker::{Client, Control};
use fortwarp_workspace::Snapshot;

use self::cause::{Cause, Search};
use self::closeness::{agreement, as_single, differences, disagreement, worst_error};
use self::programs::{run_fortran, run_on_cpu, write_inputs};
use super::tools::{Compilers, Rounding};
use super::{MAX_ATTEMPTS, out_of_bounds, stretch};

/// A difference within this many times that between two of gfortran's own builds may be rounding alone.
const SENSITIVITY: f64 = 30.0;

pub struct Verification {
    /// `None` where nothing could be proved either way.
    pub agrees: Option<bool>,
    /// What was compared, and what came of it.
    pub account: String,
}

fn unproved(account: impl Into<String>) -> Result<Verification> {
    Ok(Verification { agrees: None, account: account.into() })
}

/// Uses the GPU and its sizes if given, or else runs the emitted CUDA on the CPU at reduced sizes.
pub fn verify(
    snapshot: &Snapshot,
    subject: Subject,
    options: &Options,
    on_gpu: Option<(&Client, &Planned)>,
    compilers: &Compilers,
    control: &Control,
) -> Result<Verification> {
    let mut options = Options { is_reduced: true, ..options.clone() };
    for attempt in 1..=MAX_ATTEMPTS {
        let reduced = on_gpu.is_none().then(|| Planned::new(snapshot, subject, &options));
        let planned = on_gpu.map(|(_, planned)| planned).or(reduced.as_ref()).context("no plan")?;
        let translation =
            planned.translation(snapshot).map_err(|refusal| anyhow!("at reduced sizes, {}", refusal.reason))?;
        let fortran = match fortran_program(snapshot.program(), subject, &planned.plan, translation) {
            Ok(_) if translation.outputs.is_empty() => return unproved("the loop leaves no result to compare"),
            Ok(fortran) => fortran,
            Err(reason) => return unproved(reason),
        };
        let keeps = std::env::var_os("FORTWARP_KEEP").is_some();
        let temporary = tempfile::Builder::new().prefix("fortwarp-verify-").disable_cleanup(keeps).tempdir()?;
        let folder = temporary.path();
        fs::write(folder.join("loop.f90"), fortran)?;
        let build = |rounding| compilers.fortran(folder, snapshot.program().settings.default_real, rounding);
        let building = build(Rounding::AsWritten)?;
        write_inputs(folder, planned, translation)?;
        let outputs = match on_gpu {
            Some((worker, _)) => {
                let mut written = worker.run(&translation.job, control).map_err(|error| anyhow!(error.message()))?;
                written.retain(|output| translation.outputs.contains(&output.buffer));
                written.into_iter().map(|output| (output.buffer, output.bytes)).collect()
            }
            None => match run_on_cpu(folder, translation, compilers, control)? {
                Ok(outputs) => outputs,
                Err(fault) => match stretch(planned, translation, &fault).filter(|_| attempt < MAX_ATTEMPTS) {
                    Some(reached) => {
                        options.reached.push(reached);
                        continue;
                    }
                    None => {
                        let refusal = out_of_bounds(planned, translation, &fault);
                        return Ok(Verification {
                            agrees: (!planned.plan.sizes.is_made_up()).then_some(false),
                            account: format!("at {}, {}", snapshot.locate(refusal.span).short(), refusal.reason),
                        });
                    }
                },
            },
        };
        let expected = match run_fortran(building, folder, translation, control)? {
            Ok(expected) => expected,
            Err(reason) => return unproved(reason),
        };
        let what = if on_gpu.is_some() {
            "the GPU's outputs"
        } else {
            "the outputs of the emitted CUDA, run on the CPU at reduced sizes,"
        };
        let Some(found) = differences(translation, &expected, &outputs) else {
            return unproved("gfortran's outputs have other sizes than the kernel's");
        };
        let Some(how) = disagreement(&found) else { return agreement(&found, what) };
        let differ = format!("{what} differ from gfortran's: {how}");
        if planned.plan.kernel.counts_threads {
            return unproved(format!("{differ}, but gfortran runs the loop as one thread, and it asks for its number"));
        }
        let search = Search { snapshot, planned, translation, folder, compilers, control };
        let cause = search.run(&expected, on_gpu.is_some());
        if let Ok(Cause::UsersLoop { agrees, account }) = cause {
            return Ok(Verification { agrees, account: format!("{differ}; {account}") });
        }
        // Single precision that is summed in another order, or fused, bounds what double outputs can match.
        let in_single: Vec<_> = found.iter().map(|(own, count)| (as_single(own), *count)).collect();
        if matches!(cause, Ok(Cause::ParallelRun))
            && (planned.plan.sizes.flops[0] > 0.0 || planned.plan.kernel.rounds_to_single())
            && disagreement(&in_single).is_none()
        {
            return agreement(&in_single, what);
        }
        if let Some(error) = worst_error(&found).filter(|_| found.iter().all(|(difference, _)| difference.unequal == 0))
            && let Ok(again) = run_fortran(build(Rounding::Loose)?, folder, translation, control)?
            && let Some(own) = differences(translation, &expected, &again)
                .and_then(|found| found.iter().map(|(own, _)| own.worst_error).reduce(f64::max))
            && error <= SENSITIVITY * own
        {
            return unproved(format!(
                "{differ}, but the loop magnifies rounding: two builds by gfortran differ by {own:.1e}"
            ));
        }
        let remark = match cause {
            Ok(Cause::ParallelRun) => {
                "no race was found, and in order they match, so rounding or a fault in fortwarp is the cause".to_owned()
            }
            Ok(_) => "no race was found, so this is a fault in fortwarp or in gfortran".to_owned(),
            Err(error) => format!("the loop may have a race, which could not be looked for: {error:#}"),
        };
        return Ok(Verification { agrees: Some(false), account: format!("{differ}; {remark}") });
    }
    unproved("no sizes were found that the loop runs with")
}
