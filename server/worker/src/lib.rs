//! The process that compiles and times kernels ([`serve`]), and the [`Client`] that supervises it.
//!
//! A kernel can hang, and a bad address poisons its process, so the driver and NVRTC are loaded in the worker only.
//! This crate knows nothing of Fortran. Its `unsafe` is in the modules that are marked so below.

mod bench;
mod client;
#[allow(unsafe_code)]
mod driver;
#[allow(unsafe_code)]
mod nvrtc;
#[allow(unsafe_code)]
mod os;
mod serve;
mod session;

pub use client::{Cancel, Client, Control, WorkerCommand};
pub use os::end_with_this_thread;
pub use serve::serve;

type Result<T> = std::result::Result<T, fortwarp_device::WorkerError>;
