//! Products through cuBLAS. On one stream, and with its defaults, it gives the same bits each time.

use super::layout::{Call, Stored};
use super::stream::{Memory, Stream};
use crate::backend::gpu::Version;
use crate::backend::gpu::driver::{Product, Settings, own};
use crate::value::DType;
use cudarc::cublas::result;
use cudarc::cublas::sys::{self, cublasMath_t, cublasOperation_t, cublasStatus_t};
use std::sync::{Arc, Mutex, PoisonError};

pub struct Blas {
    handle: Mutex<sys::cublasHandle_t>,
    stream: Arc<Stream>,
}

// SAFETY: any thread may use the handle once its context is current there, one at a time.
unsafe impl Send for Blas {}
// SAFETY: the handle is behind a lock.
unsafe impl Sync for Blas {}

/// Whether there is a cuBLAS that has all the functions that mx calls, and runs on this driver.
pub fn is_installed(driver: Version) -> bool {
    let mut major = 0;
    // SAFETY: loading NVIDIA's library has no conditions, and the call writes one int.
    let answered = unsafe {
        sys::is_culib_present()
            && sys::culib().get::<*const ()>(c"cublasGetProperty").is_ok()
            && sys::cublasGetProperty(sys::libraryPropertyType::MAJOR_VERSION, &mut major)
                .result()
                .is_ok()
    };
    answered && (Version::OLDEST_CUDA.0..=driver.0).contains(&major)
}

impl Blas {
    /// `None` if cuBLAS is missing, or does not start on this device.
    pub fn load(stream: &Arc<Stream>, driver: Version, settings: Settings) -> Option<Self> {
        if !is_installed(driver) {
            return None;
        }
        let queue = stream.bind().ok()?;
        let handle = result::create_handle().ok()?;
        let blas = Self { handle: Mutex::new(handle), stream: stream.clone() };
        // SAFETY: the handle is live, and holds on to the stream.
        unsafe { result::set_stream(handle, queue.cast()) }.ok()?;
        if settings.tf32 {
            // SAFETY: the handle is live.
            unsafe { sys::cublasSetMathMode(handle, cublasMath_t::CUBLAS_TF32_TENSOR_OP_MATH) }
                .result()
                .ok()?;
        }
        Some(blas)
    }

    /// `call` is the plan of `product`, and the context is current. False if cuBLAS declines.
    pub fn queue(&self, call: &Call, product: &Product) -> Result<bool, cublasStatus_t> {
        let guard = self.handle.lock().unwrap_or_else(PoisonError::into_inner);
        let at = |memory, offset| {
            own::<Memory>(memory).address() + (offset * product.dtype.bytes()) as u64
        };
        let [a, b] = [product.a, product.b].map(|view| at(view.memory, view.offset));
        let (handle, c) = (*guard, at(product.c, 0));
        macro_rules! call {
            ($gemm:ident, $gemv:ident) => {
                match *call {
                    Call::Gemm { m, n, k, b: left, a: right } => sys::$gemm(
                        handle,
                        op(left),
                        op(right),
                        m,
                        n,
                        k,
                        &1.0,
                        b as _,
                        left.leading,
                        a as _,
                        right.leading,
                        &0.0,
                        c as _,
                        m,
                    ),
                    Call::Gemv { swapped, m, n, matrix, step } => {
                        let (entries, vector) = if swapped { (b, a) } else { (a, b) };
                        sys::$gemv(
                            handle,
                            op(matrix),
                            m,
                            n,
                            &1.0,
                            entries as _,
                            matrix.leading,
                            vector as _,
                            step,
                            &0.0,
                            c as _,
                            1,
                        )
                    }
                }
            };
        }
        // SAFETY: the plan covers just the views' entries, which are of this type. The factors are
        // read during the call, and with a factor of 0 what `c` held is not read.
        let status = unsafe {
            match product.dtype {
                DType::F32 => call!(cublasSgemm_v2, cublasSgemv_v2),
                DType::F64 => call!(cublasDgemm_v2, cublasDgemv_v2),
                _ => return Ok(false),
            }
        };
        match status {
            cublasStatus_t::CUBLAS_STATUS_SUCCESS => Ok(true),
            cublasStatus_t::CUBLAS_STATUS_NOT_SUPPORTED
            | cublasStatus_t::CUBLAS_STATUS_ARCH_MISMATCH
            | cublasStatus_t::CUBLAS_STATUS_ALLOC_FAILED => Ok(false),
            failure => Err(failure),
        }
    }
}

fn op(stored: Stored) -> cublasOperation_t {
    if stored.transposed { cublasOperation_t::CUBLAS_OP_T } else { cublasOperation_t::CUBLAS_OP_N }
}

impl Drop for Blas {
    fn drop(&mut self) {
        let handle = *self.handle.get_mut().unwrap_or_else(PoisonError::into_inner);
        if self.stream.wait().is_ok() {
            // SAFETY: the context is current, and the handle is not used again.
            let _ = unsafe { result::destroy_handle(handle) };
        }
    }
}
