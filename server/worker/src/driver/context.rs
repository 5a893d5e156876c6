//! A GPU's context, with its memory, graphs and events. All work goes on one stream, in order.

use std::marker::PhantomData;

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUresult};
use fortwarp_device::WorkerError;

use super::{Device, describe, failure};
use crate::Result;

/// `CU_STREAM_PER_THREAD`. Unlike the null stream, it can be captured into a graph.
pub(super) const STREAM: sys::CUstream = std::ptr::without_provenance_mut(2);

/// Proof that a context is current on this thread. It lasts as long as the process.
#[derive(Clone, Copy)]
pub struct Context(PhantomData<*const ()>);

impl Context {
    pub fn enter(device: &Device) -> Result<Self> {
        // SAFETY: the handle came from the driver, and the context is never released.
        unsafe { result::primary_ctx::retain(device.handle).and_then(|context| result::ctx::set_current(context)) }
            .map_err(|error| WorkerError::GpuUnavailable { detail: describe(error) })?;
        Ok(Self(PhantomData))
    }

    pub fn free_bytes(self) -> Result<u64> {
        Ok(result::mem_get_info().map_err(failure)?.0 as u64)
    }

    pub fn allocate(self, bytes: u64) -> Result<Memory> {
        // Atomic updates of single bytes go through whole words, and the driver refuses a size of zero.
        let whole_words = bytes.max(1).checked_next_multiple_of(4).unwrap_or(bytes);
        // SAFETY: the host never reads through the address.
        match unsafe { result::malloc_sync(whole_words as usize) } {
            Ok(address) => Ok(Memory { address, bytes, context: self }),
            Err(error) if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY => {
                Err(WorkerError::OutOfMemory { needed_bytes: bytes, free_bytes: self.free_bytes()? })
            }
            Err(error) => Err(failure(error)),
        }
    }

    pub fn wait(self) -> Result<()> {
        // SAFETY: the stream always exists.
        unsafe { result::stream::synchronize(STREAM) }.map_err(failure)
    }

    /// Waits for the work so far, then copies from the GPU.
    pub fn read(self, address: u64, bytes: &mut [u8]) -> Result<()> {
        // SAFETY: the driver checks the address, and the copy is waited for before `bytes` is given back.
        unsafe { result::memcpy_dtoh_async(bytes, address, STREAM) }.map_err(failure)?;
        self.wait()
    }

    pub fn read_words<const N: usize>(self, address: u64) -> Result<[u64; N]> {
        let mut words = [[0; 8]; N];
        self.read(address, words.as_flattened_mut())?;
        Ok(words.map(u64::from_le_bytes))
    }

    /// Records what `enqueue` puts on the stream, instead of running it.
    pub fn capture(self, enqueue: impl FnOnce() -> Result<()>) -> Result<Graph> {
        // SAFETY: the capture is always ended, and the recording is destroyed once, after its last use.
        unsafe {
            result::stream::begin_capture(STREAM, sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)
                .map_err(failure)?;
            let enqueued = enqueue();
            let recording = result::stream::end_capture(STREAM);
            enqueued?;
            let recording = recording.map_err(failure)?;
            let graph = result::graph::instantiate(recording, sys::CUgraphInstantiate_flags(0)).map(Graph);
            result::graph::destroy(recording).map_err(failure)?;
            let graph = graph.map_err(failure)?;
            result::graph::upload(graph.0, STREAM).map_err(failure)?;
            Ok(graph)
        }
    }

    /// Marks `work` as what a profiler that waits for a start signal should look at. With none attached it just runs.
    pub fn profile(self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.wait()?;
        // SAFETY: neither call has preconditions. A refusal only means that there is no profiler to tell.
        let _ = unsafe { sys::cuProfilerStart() };
        let done = work().and_then(|()| self.wait());
        // SAFETY: as above.
        let _ = unsafe { sys::cuProfilerStop() };
        done
    }
}

pub struct Memory {
    address: u64,
    bytes: u64,
    context: Context,
}

impl Memory {
    pub fn address(&self) -> u64 {
        self.address
    }

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        assert!(bytes.len() as u64 <= self.bytes);
        // SAFETY: the bytes fit, and the copy is waited for while they are borrowed.
        unsafe { result::memcpy_htod_async(self.address, bytes, STREAM) }.map_err(failure)?;
        self.context.wait()
    }

    pub fn copy_from(&self, source: &Memory) -> Result<()> {
        let bytes = self.bytes.min(source.bytes) as usize;
        // SAFETY: both allocations hold that many bytes, and freeing either waits for the copy.
        unsafe { result::memcpy_dtod_async(self.address, source.address, bytes, STREAM) }.map_err(failure)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // The driver need not wait for the kernels that still use it.
        let _ = self.context.wait();
        // SAFETY: this is the only owner. The call fails only in a poisoned context, which ends the worker.
        let _ = unsafe { result::free_sync(self.address) };
    }
}

pub struct Graph(sys::CUgraphExec);

impl Graph {
    pub fn launch(&self) -> Result<()> {
        // SAFETY: the graph is alive.
        unsafe { result::graph::launch(self.0, STREAM) }.map_err(failure)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        let _ = unsafe { result::graph::exec_destroy(self.0) };
    }
}

/// A pair of events.
pub struct Stopwatch {
    events: [sys::CUevent; 2],
    /// cudarc would call a version of this that drivers before CUDA 12.8 lack.
    elapsed: unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> CUresult,
    context: Context,
}

impl Stopwatch {
    pub fn new(context: Context) -> Result<Self> {
        // SAFETY: the type is that of cuda.h, and cudarc never unloads the library.
        let elapsed = *unsafe { sys::culib().get("cuEventElapsedTime") }
            .map_err(|error| WorkerError::OldDriver { detail: error.to_string() })?;
        let event = || result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map_err(failure);
        Ok(Self { events: [event()?, event()?], elapsed, context })
    }

    /// Microseconds on the GPU's clock, including what the events and the start of the work take.
    pub fn time(&self, enqueue: impl FnOnce() -> Result<()>) -> Result<f64> {
        let [start, end] = self.events;
        let mut milliseconds = 0.0;
        // SAFETY: the events are alive, and both have completed when they are read.
        unsafe {
            result::event::record(start, STREAM).map_err(failure)?;
            enqueue()?;
            result::event::record(end, STREAM).map_err(failure)?;
            self.context.wait()?;
            (self.elapsed)(&mut milliseconds, start, end).result().map_err(failure)?;
        }
        Ok(f64::from(milliseconds) * 1e3)
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        for event in self.events {
            // SAFETY: this is the only owner.
            let _ = unsafe { result::event::destroy(event) };
        }
    }
}
