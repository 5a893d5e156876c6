//! Loaded cubins, and launches of their kernels.

use std::ffi::{CString, c_void};
use std::ptr;
use std::rc::Rc;

use cudarc::driver::sys::{self, CUfunction_attribute, CUresult};
use cudarc::driver::{DriverError, result};
use fortwarp_device::WorkerError;

use super::context::STREAM;
use super::{Context, describe, failure};
use crate::Result;
use crate::nvrtc::Cubin;

struct Loaded(sys::CUmodule, Context);

impl Drop for Loaded {
    fn drop(&mut self) {
        // Its kernels may still be running.
        let _ = self.1.wait();
        // SAFETY: every function of the module holds a reference to this, so none is left.
        let _ = unsafe { result::module::unload(self.0) };
    }
}

pub struct Module(Rc<Loaded>);

impl Module {
    pub fn load(context: Context, cubin: &Cubin) -> Result<Self> {
        // SAFETY: the image is a whole cubin, straight from NVRTC.
        let module = unsafe { result::module::load_data(cubin.image.as_ptr().cast()) }.map_err(failure)?;
        Ok(Self(Rc::new(Loaded(module, context))))
    }

    pub fn function(&self, name: &str) -> Result<Function> {
        // SAFETY: the module is loaded.
        let handle = look_up(name, |name| unsafe { result::module::get_function(self.0.0, name) })?;
        Ok(Function { name: name.into(), handle, _module: Rc::clone(&self.0) })
    }

    /// The address of a `__device__` variable.
    pub fn global(&self, name: &str) -> Result<u64> {
        // SAFETY: the module is loaded.
        Ok(look_up(name, |name| unsafe { result::module::get_global(self.0.0, name) })?.0)
    }
}

fn look_up<T>(name: &str, find: impl FnOnce(CString) -> std::result::Result<T, DriverError>) -> Result<T> {
    let missing = || WorkerError::InvalidJob { reason: format!("its source does not define `{name}`") };
    find(CString::new(name).map_err(|_| missing())?)
        .map_err(|error| if error.0 == CUresult::CUDA_ERROR_NOT_FOUND { missing() } else { failure(error) })
}

#[derive(Clone)]
pub struct Function {
    name: Rc<str>,
    handle: sys::CUfunction,
    _module: Rc<Loaded>,
}

impl Function {
    /// Beyond 48 KiB, dynamic shared memory must be asked for.
    pub fn allow_dynamic_shared(&self, bytes: u32) -> Result<()> {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        unsafe { result::function::set_function_attribute(self.handle, attribute, bytes.min(i32::MAX as u32) as i32) }
            .map_err(|error| match error.0 {
                CUresult::CUDA_ERROR_INVALID_VALUE => {
                    self.refused(format!("{bytes} bytes of dynamic shared memory are more than a block can have"))
                }
                _ => failure(error),
            })
    }

    fn refused(&self, detail: String) -> WorkerError {
        WorkerError::LaunchRefused { function: self.name.to_string(), detail }
    }
}

/// A kernel's arguments, laid out as it expects them. The driver gets their length, so it cannot read beyond.
#[derive(Clone, Default)]
pub struct Arguments(Vec<u8>);

impl Arguments {
    pub fn of_words(words: &[u64]) -> Self {
        Self(words.iter().flat_map(|word| word.to_le_bytes()).collect())
    }

    /// Adds one argument, made of the low `width` bytes of each part and aligned to its whole size.
    pub fn push(&mut self, parts: &[u64], width: usize) {
        self.0.resize(self.0.len().next_multiple_of(parts.len() * width), 0);
        for part in parts {
            self.0.extend_from_slice(&part.to_le_bytes()[..width]);
        }
    }
}

/// A launch that is ready to go.
#[derive(Clone)]
pub struct Call {
    pub function: Function,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub arguments: Arguments,
}

impl Call {
    pub fn enqueue(&self) -> Result<()> {
        const BUFFER_POINTER: *mut c_void = ptr::without_provenance_mut(1);
        const BUFFER_SIZE: *mut c_void = ptr::without_provenance_mut(2);
        let bytes = &self.arguments.0;
        let mut size = bytes.len();
        let mut list =
            [BUFFER_POINTER, bytes.as_ptr().cast_mut().cast(), BUFFER_SIZE, (&raw mut size).cast(), ptr::null_mut()];
        let extra = if bytes.is_empty() { ptr::null_mut() } else { list.as_mut_ptr() };
        let ([gx, gy, gz], [bx, by, bz]) = (self.grid, self.block);
        let (handle, shared) = (self.function.handle, self.dynamic_shared_bytes);
        // SAFETY: the driver copies the arguments before it returns. A kernel can reach the GPU's memory only.
        let status =
            unsafe { sys::cuLaunchKernel(handle, gx, gy, gz, bx, by, bz, shared, STREAM, ptr::null_mut(), extra) };
        status.result().map_err(|error| match error.0 {
            CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
            | CUresult::CUDA_ERROR_INVALID_VALUE
            | CUresult::CUDA_ERROR_OUT_OF_MEMORY => self.function.refused(describe(error)),
            _ => failure(error),
        })
    }
}
