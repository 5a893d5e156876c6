//! How a worker is started.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::process::Command;
use std::{env, fmt};

use fortwarp_device::WorkerError;

use crate::Result;
use crate::serve::TASK_NUMBER;

/// `srun` reads these as options that label, buffer or redirect the worker's pipes.
const SLURM_PIPE_OPTIONS: [&str; 5] =
    ["SLURM_LABELIO", "SLURM_UNBUFFEREDIO", "SLURM_STDINMODE", "SLURM_STDOUTMODE", "SLURM_STDERRMODE"];
const LIBRARY_PATH: &str = "LD_LIBRARY_PATH";

/// A command that runs [`crate::serve`], perhaps behind a launcher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WorkerCommand {
    launcher: Vec<String>,
    worker: Vec<OsString>,
    environment: Vec<(OsString, OsString)>,
}

impl WorkerCommand {
    /// The program's path must be absolute if a launcher is to find it.
    pub fn new(program: impl Into<OsString>, arguments: &[&str]) -> Self {
        let worker = std::iter::once(program.into()).chain(arguments.iter().map(OsString::from)).collect();
        Self { launcher: Vec::new(), worker, environment: Vec::new() }
    }

    /// Puts a launcher such as `srun --gpus=1` in front. It is split into words as by a shell; a blank one is none.
    pub fn behind(self, launcher: &str) -> Result<Self> {
        let unclosed = || WorkerError::NotStarted { command: launcher.into(), output: "a quote is not closed".into() };
        Ok(Self { launcher: shlex::split(launcher).ok_or_else(unclosed)?, ..self })
    }

    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub(super) fn has_launcher(&self) -> bool {
        !self.launcher.is_empty()
    }

    pub(super) fn to_command(&self) -> Command {
        let words = self.words();
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).envs(self.environment.iter().cloned());
        for name in SLURM_PIPE_OPTIONS.into_iter().chain([TASK_NUMBER]) {
            command.env_remove(name);
        }
        let own = self.environment.iter().rfind(|(name, _)| name == LIBRARY_PATH).map(|(_, value)| value.clone());
        if let Some(path) = own.or_else(|| env::var_os(LIBRARY_PATH)).and_then(|path| without_stubs(&path)) {
            command.env(LIBRARY_PATH, path);
        }
        command
    }

    fn words(&self) -> Vec<OsString> {
        // ssh hands its command to a shell on the far side, as one string.
        let through_shell = self.launcher.iter().any(|word| Path::new(word).file_name() == Some(OsStr::new("ssh")));
        let worker = self.worker.iter().map(|word| if through_shell { quoted(word) } else { word.clone() });
        self.launcher.iter().map(OsString::from).chain(worker).collect()
    }
}

impl fmt::Display for WorkerCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.words().iter().map(|word| quoted(word)).collect();
        words.join(OsStr::new(" ")).display().fmt(f)
    }
}

/// cudarc asks for `libcuda.so` before `libcuda.so.1`, so a toolkit's stub for linking would hide the driver.
fn without_stubs(library_path: &OsStr) -> Option<OsString> {
    env::join_paths(env::split_paths(library_path).filter(|folder| !folder.ends_with("stubs"))).ok()
}

fn quoted(word: &OsStr) -> OsString {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_=./:,@+".contains(byte);
    match shlex::bytes::try_quote(word.as_bytes()) {
        Ok(quoted) if word.is_empty() || !word.as_bytes().iter().all(is_plain) => {
            OsString::from_vec(quoted.into_owned())
        }
        _ => word.into(),
    }
}
