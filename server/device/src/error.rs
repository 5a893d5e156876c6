//! Why a request to the worker failed, and what to do about it.

use serde::{Deserialize, Serialize};

use crate::gpu::Architecture;
use crate::protocol::Stage;
use crate::units;

/// The first bad subscript that the checked kernel met.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadSubscript {
    /// As the job's source numbers its accesses, from 1.
    pub site: i64,
    pub dimension: i64,
    pub value: i64,
    pub lower: i64,
    pub upper: i64,
}

/// It prints as its cause; [`WorkerError::message`] adds the next step.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum WorkerError {
    #[error("no NVIDIA driver was found: {detail}")]
    NoDriver { detail: String },
    #[error("the NVIDIA driver is too old: {detail}")]
    OldDriver { detail: String },
    #[error("the NVIDIA driver offers no GPU: {detail}")]
    NoGpu { detail: String },
    #[error("there is no GPU number {index}; the driver shows {count}, numbered from 0")]
    NoSuchDevice { index: u32, count: u32 },
    #[error("the GPU cannot be used now: {detail}")]
    GpuUnavailable { detail: String },
    #[error("NVRTC, NVIDIA's run-time compiler, was not found: {detail}")]
    NoNvrtc { detail: String },
    #[error("no NVRTC here can compile for this {architecture} GPU: {detail}")]
    UnsuitableNvrtc { architecture: Architecture, detail: String },
    #[error("NVRTC rejected the kernel:\n{log}")]
    Compile { log: String },
    #[error("the kernel cannot be run: {reason}")]
    InvalidJob { reason: String },
    #[error("too little GPU memory: {} needed, {} free", units::bytes(*.needed_bytes), units::bytes(*.free_bytes))]
    OutOfMemory { needed_bytes: u64, free_bytes: u64 },
    #[error("a subscript is out of bounds: {} in dimension {}, whose bounds are {}:{}", .subscript.value, .subscript.dimension, .subscript.lower, .subscript.upper)]
    OutOfBounds { subscript: BadSubscript },
    #[error("the GPU refused to launch `{function}`: {detail}")]
    LaunchRefused { function: String, detail: String },
    #[error("the kernel failed on the GPU: {detail}")]
    KernelFault { detail: String },
    #[error("the NVIDIA driver failed: {detail}")]
    Driver { detail: String },
    #[error("the time limit of {seconds} s ran out while {stage}")]
    TimedOut { seconds: f64, stage: Stage },
    #[error("cancelled")]
    Cancelled,
    #[error("`{command}` did not start a worker: {output}")]
    NotStarted { command: String, output: String },
    #[error("the worker stopped while {stage}: {output}")]
    Crashed { stage: Stage, output: String },
    #[error("the worker speaks version {theirs} of the protocol, and this fortwarp version {ours}")]
    VersionMismatch { ours: u32, theirs: u32 },
    #[error("a message between fortwarp and its worker was damaged: {detail}")]
    Garbled { detail: String },
}

impl WorkerError {
    pub fn next_step(&self) -> &'static str {
        match self {
            Self::NoDriver { .. } => {
                "run on a machine with an NVIDIA GPU, or reach one with a launcher: FORTWARP_LAUNCHER='srun --gpus=1'"
            }
            Self::OldDriver { .. } => "use a machine whose driver is release 470 (CUDA 11.4) or newer",
            Self::NoGpu { .. } => {
                "check `nvidia-smi` and CUDA_VISIBLE_DEVICES, or reach a GPU with FORTWARP_LAUNCHER='srun --gpus=1'"
            }
            Self::NoSuchDevice { .. } => "pick another with --device; CUDA_VISIBLE_DEVICES hides and renumbers GPUs",
            Self::GpuUnavailable { .. } => "see what holds it with `nvidia-smi`, or pick another with --device",
            Self::NoNvrtc { .. } => {
                "run `python3 -m pip install --target ~/.cache/fortwarp/nvrtc nvidia-cuda-nvrtc-cu12`, \
                 or set FORTWARP_NVRTC to a CUDA toolkit's folder"
            }
            Self::UnsuitableNvrtc { .. } => {
                "set FORTWARP_NVRTC to a CUDA toolkit that knows this GPU and is no newer than the driver's major version"
            }
            Self::Compile { .. } => "this is a fault in fortwarp; please report it with the output of --emit-cuda",
            Self::InvalidJob { .. } => "check the sizes, and set others with --set NAME=VALUE",
            Self::OutOfMemory { .. } => "set smaller sizes with --set NAME=VALUE, or pick a freer GPU with --device",
            Self::OutOfBounds { .. } => {
                "nothing was timed; if the loop is right, set sizes that belong together with --set NAME=VALUE"
            }
            Self::LaunchRefused { .. } => "use fewer threads a block, less shared memory or smaller private arrays",
            Self::KernelFault { .. } => {
                "check the sizes; `compute-sanitizer --target-processes all fortwarp measure ...` shows the bad access"
            }
            Self::Driver { .. } => "check the GPU with `nvidia-smi`, and try again",
            Self::TimedOut { .. } => {
                "set smaller sizes with --set NAME=VALUE; a `do while` may never end on made-up data"
            }
            Self::Cancelled => "ask again when you want the result",
            Self::NotStarted { .. } => {
                "run that command in a terminal; fortwarp must have the same path on the far side"
            }
            Self::Crashed { .. } => "try again, which starts a new worker; if it stops again, please report it",
            Self::VersionMismatch { .. } => "install the same fortwarp on both machines, and restart the editor",
            Self::Garbled { .. } => {
                "drop launcher options that label lines or make a terminal (`srun --label`, `ssh -t`)"
            }
        }
    }

    /// The cause, and the next step on a line of its own.
    pub fn message(&self) -> String {
        format!("{self}\nhelp: {}", self.next_step())
    }

    /// Whether the machine has no GPU at all, so that a report should go on without times.
    pub fn is_absent_gpu(&self) -> bool {
        matches!(self, Self::NoDriver { .. } | Self::NoGpu { .. })
    }

    /// Whether the worker's process is unfit for another request.
    pub fn ends_worker(&self) -> bool {
        matches!(
            self,
            Self::KernelFault { .. }
                | Self::Driver { .. }
                | Self::TimedOut { .. }
                | Self::Cancelled
                | Self::NotStarted { .. }
                | Self::Crashed { .. }
                | Self::VersionMismatch { .. }
                | Self::Garbled { .. }
        )
    }
}
