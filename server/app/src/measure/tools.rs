//! Runs the compilers and programs that verification needs, in a private folder.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use fortwarp_worker::Control;
use serde::Deserialize;

use crate::child::{Ending, Running};

pub const GFORTRAN_VARIABLE: &str = "FORTWARP_GFORTRAN";

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// These choose what is run, so they never come from a file in the workspace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, clap::Args)]
pub struct Compilers {
    /// The gfortran for --verify
    #[arg(long, env = GFORTRAN_VARIABLE, value_name = "PROGRAM")]
    gfortran: Option<PathBuf>,
    /// The C++ compiler for --verify with no GPU
    #[arg(long, env = "FORTWARP_CXX", value_name = "PROGRAM")]
    cxx: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    AsWritten,
    /// With fused and reordered arithmetic, as on a GPU.
    Loose,
}

impl Compilers {
    pub fn fortran(&self, folder: &Path, default_real: u8, rounding: Rounding) -> Result<Tool> {
        let mut command = Command::new(resolved(self.gfortran.as_deref(), "gfortran")?);
        command.args([
            "-O1",
            "-w",
            "-std=legacy",
            "-ffree-line-length-none",
            "-fdollar-ok",
            "-fcray-pointer",
            "-fno-range-check",
            "-fno-realloc-lhs",
        ]);
        command.args(if rounding == Rounding::Loose { &["-O2", "-ffast-math", "-march=native"][..] } else { &[] });
        command.args(if default_real == 8 { &["-fdefault-real-8", "-fdefault-double-8"][..] } else { &[] });
        Tool::start(command.args(["loop.f90", "-o", "loop"]), folder, "gfortran")
            .context("install gfortran, or name it with --gfortran")
    }

    /// Builds `NAME.cpp` into `NAME`. Optimising takes longer than a run at reduced sizes.
    pub fn cxx(&self, folder: &Path, name: &str, optimizes: bool) -> Result<Tool> {
        let mut command = Command::new(resolved(self.cxx.as_deref(), "c++")?);
        command.args([if optimizes { "-O1" } else { "-O0" }, "-w", "-std=c++17", "-fwrapv"]);
        command.arg(format!("{name}.cpp")).args(["-o", name]);
        Tool::start(&mut command, folder, "c++").context("install g++, or name a C++ compiler with --cxx")
    }
}

/// A relative path must still mean the same from the private folder.
fn resolved(given: Option<&Path>, default: &str) -> Result<PathBuf> {
    match given.filter(|path| !path.as_os_str().is_empty()) {
        Some(path) if path.components().count() > 1 => Ok(std::path::absolute(path)?),
        other => Ok(other.unwrap_or(Path::new(default)).to_owned()),
    }
}

/// A running program, which is killed if it is dropped.
pub struct Tool {
    child: Running,
    log: PathBuf,
    name: String,
}

impl Tool {
    pub fn start(command: &mut Command, folder: &Path, name: &str) -> Result<Self> {
        let log = folder.join(format!("{name}.log"));
        let output = File::create(&log)?;
        command.current_dir(folder).stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
        let child =
            Running::start(command).with_context(|| format!("cannot run {}", command.get_program().display()))?;
        Ok(Self { child, log, name: name.to_owned() })
    }

    /// How it ended, and what it printed.
    pub fn finish(self, control: &Control) -> Result<(ExitStatus, String)> {
        match self.child.wait(TIME_LIMIT, || control.cancel.is_cancelled())? {
            Ending::Exited(status) => Ok((status, String::from_utf8_lossy(&std::fs::read(&self.log)?).into_owned())),
            Ending::Cancelled => bail!("cancelled"),
            Ending::Overran => bail!(
                "`{}` did not end within {} s; set smaller sizes with --set NAME=VALUE",
                self.name,
                TIME_LIMIT.as_secs()
            ),
        }
    }
}
