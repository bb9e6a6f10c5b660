//! Loads NVIDIA's driver and lists its devices.

use super::cause;
use crate::backend::gpu::driver::Info;
use crate::backend::gpu::{SetupError, Version};
use cudarc::driver::sys::{self, CUdevice_attribute::*, CUresult};
use cudarc::driver::{DriverError, result};

pub struct System {
    /// The newest CUDA that the driver runs.
    pub version: Version,
    pub devices: Vec<Found>,
}

pub struct Found {
    pub info: Info,
    pub capability: Version,
}

impl From<DriverError> for SetupError {
    fn from(error: DriverError) -> Self {
        match error.0 {
            CUresult::CUDA_ERROR_NO_DEVICE => SetupError::NoCudaDevice,
            CUresult::CUDA_ERROR_STUB_LIBRARY => SetupError::StubDriver,
            _ => SetupError::CudaFailed { cause: cause(error) },
        }
    }
}

impl System {
    /// cudarc panics on a missing library or function, so this comes before any other call to it.
    pub fn find() -> Result<Self, SetupError> {
        // SAFETY: loading NVIDIA's library has no conditions, and the symbol is not used.
        let present = unsafe {
            sys::is_culib_present() && sys::culib().get::<*const ()>(c"cuDriverGetVersion").is_ok()
        };
        if !present {
            return Err(SetupError::NoCudaDriver);
        }
        let mut number = 0;
        // SAFETY: it writes one int, and needs no `cuInit`.
        unsafe { sys::cuDriverGetVersion(&mut number) }.result()?;
        let version = Version(number / 1000, number % 1000 / 10);
        // Every later driver has all the functions that mx calls.
        if version < Version::OLDEST_CUDA {
            return Err(SetupError::OldDriver { driver: version });
        }
        result::init()?;
        let devices = (0..result::device::get_count()?).map(describe);
        let devices: Vec<_> = devices.collect::<Result<_, _>>()?;
        if devices.is_empty() {
            Err(SetupError::NoCudaDevice)
        } else {
            Ok(Self { version, devices })
        }
    }
}

fn describe(number: i32) -> Result<Found, DriverError> {
    let device = result::device::get(number)?;
    // SAFETY: the driver gave this device.
    let attribute = |which| unsafe { result::device::get_attribute(device, which) };
    let info = Info {
        id: format!("cuda:{number}"),
        model: result::device::get_name(device)?,
        // SAFETY: the driver gave this device.
        memory: unsafe { result::device::total_mem(device) }?,
        is_gpu: true,
        has_f64: true,
        group_size: 256,
        units: attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?.max(1) as usize,
        note: None,
    };
    let major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    Ok(Found { info, capability: Version(major, minor) })
}
