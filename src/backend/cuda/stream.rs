//! One stream, and the memory and kernels that it uses. cudarc's slices are not used: they order
//! work with events and pool memory, and one stream under mx's own pool needs neither.

use cudarc::driver::{CudaContext, CudaStream, DriverError, result, sys};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// The most bytes in an upload that does not wait for the stream, and the most such uploads.
const STAGED_BYTES: usize = 256 << 10;
const STAGED_UPLOADS: usize = 256;

pub struct Stream {
    stream: Arc<CudaStream>,
    /// What queued uploads read: CUDA does not promise to have read it when the call returns.
    staged: Mutex<Vec<Vec<u8>>>,
}

pub struct Memory {
    address: sys::CUdeviceptr,
    stream: Arc<Stream>,
}

pub struct Module {
    module: sys::CUmodule,
    function: sys::CUfunction,
    stream: Arc<Stream>,
}

// SAFETY: any thread may use these handles once their context is current on it.
unsafe impl Send for Module {}
// SAFETY: as for `Send`; a launch does not change them.
unsafe impl Sync for Module {}

impl Stream {
    pub fn new(device: usize) -> Result<Arc<Self>, DriverError> {
        let stream = CudaContext::new(device)?.new_stream()?;
        Ok(Arc::new(Self { stream, staged: Mutex::default() }))
    }

    /// Makes the context current on this thread, which every call needs, and gives the stream.
    pub fn bind(&self) -> Result<sys::CUstream, DriverError> {
        self.stream.context().bind_to_thread()?;
        Ok(self.stream.cu_stream())
    }

    fn staged(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Also makes the context current.
    pub fn wait(&self) -> Result<(), DriverError> {
        let _until_read = std::mem::take(&mut *self.staged());
        self.stream.synchronize()
    }

    pub fn allocate(self: &Arc<Self>, bytes: usize) -> Result<Memory, DriverError> {
        self.bind()?;
        // SAFETY: the context is current.
        let address = unsafe { result::malloc_sync(bytes) }?;
        Ok(Memory { address, stream: self.clone() })
    }

    pub fn write(&self, to: &Memory, bytes: &[u8]) -> Result<(), DriverError> {
        let stream = self.bind()?;
        let copy = (bytes.len() <= STAGED_BYTES).then(|| bytes.to_vec());
        // SAFETY: the source lives until the stream is waited for, below or through `staged`.
        unsafe { result::memcpy_htod_async(to.address, copy.as_deref().unwrap_or(bytes), stream) }?;
        if let Some(copy) = copy {
            let mut staged = self.staged();
            staged.push(copy);
            if staged.len() < STAGED_UPLOADS {
                return Ok(());
            }
        }
        self.wait()
    }

    pub fn read(&self, from: &Memory, offset: usize, into: &mut [u8]) -> Result<(), DriverError> {
        // SAFETY: `into` is borrowed until the stream has been waited for.
        unsafe { result::memcpy_dtoh_async(into, from.address + offset as u64, self.bind()?) }?;
        self.wait()
    }

    pub fn copy(&self, from: &Memory, to: &Memory, bytes: usize) -> Result<(), DriverError> {
        // SAFETY: no host memory is involved, and device memory is freed only after a wait.
        unsafe { result::memcpy_dtod_async(to.address, from.address, bytes, self.bind()?) }
    }

    /// `code` is whole, as NVRTC made it.
    pub fn load(self: &Arc<Self>, code: &[u8]) -> Result<Module, DriverError> {
        self.bind()?;
        // SAFETY: a CUBIN states its length, and PTX ends in a zero. The driver copies it.
        let module = unsafe { result::module::load_data(code.as_ptr().cast()) }?;
        let mut loaded = Module { module, function: std::ptr::null_mut(), stream: self.clone() };
        // SAFETY: the module is loaded.
        loaded.function = unsafe { result::module::get_function(module, c"mx_kernel".into()) }?;
        Ok(loaded)
    }

    /// `words` has one entry for each of the kernel's parameters.
    pub fn launch(
        &self,
        kernel: &Module,
        groups: u32,
        threads: u32,
        words: &mut [u64],
    ) -> Result<(), DriverError> {
        let pointers = words.iter_mut().map(|word| std::ptr::from_mut(word).cast());
        let mut pointers: SmallVec<[*mut c_void; 32]> = pointers.collect();
        let (grid, block, stream) = ((groups, 1, 1), (threads, 1, 1), self.bind()?);
        // SAFETY: every parameter has 64 bits, which the call copies. Kernels are mx's own, and
        // keep within the memory that they are given.
        unsafe { result::launch_kernel(kernel.function, grid, block, 0, stream, &mut pointers) }
    }
}

impl Memory {
    pub fn address(&self) -> u64 {
        self.address
    }
}

// When the wait in one of these fails, the context is lost, and all that it held with it.

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.wait();
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the context is current, and no queued work is left to use the memory.
        let _ = self.stream.wait().and_then(|()| unsafe { result::free_sync(self.address) });
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: the context is current, and no launch of the kernel is left.
        let _ = self.stream.wait().and_then(|()| unsafe { result::module::unload(self.module) });
    }
}
