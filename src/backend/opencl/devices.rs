//! Lists the OpenCL devices that can run mx's kernels.

use crate::backend::gpu::SetupError;
use crate::backend::gpu::driver::Info;
use opencl3::device::{
    CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, Device,
};
use opencl3::platform::get_platforms;
use std::sync::Mutex;

pub struct Found {
    pub device: Device,
    pub info: Info,
    pub largest_allocation: usize,
    /// Whether it can round `f32` quotients and square roots as the CPU does.
    pub rounds_division: bool,
    shares_host_memory: bool,
}

/// Cards first, then GPUs built into the processor, then the rest.
pub fn find() -> Result<Vec<Found>, SetupError> {
    // Drivers set themselves up in these calls, and PoCL shows no device to a second thread meanwhile.
    static STARTING: Mutex<()> = Mutex::new(());
    let _turn = STARTING.lock();
    let platforms = get_platforms().ok().filter(|platforms| !platforms.is_empty());
    let platforms = platforms.ok_or(SetupError::NoOpenClDriver)?;
    // One broken driver must not hide the devices of another.
    let ids = platforms.iter().flat_map(|each| each.get_devices(CL_DEVICE_TYPE_ALL)).flatten();
    let mut all: Vec<_> = ids.filter_map(|id| describe(Device::new(id))).collect();
    all.sort_by_key(|found| (!found.info.is_gpu, found.shares_host_memory));
    for (number, found) in all.iter_mut().enumerate() {
        found.info.id = format!("opencl:{number}");
    }
    if all.is_empty() { Err(SetupError::NoOpenClDevice) } else { Ok(all) }
}

fn describe(device: Device) -> Option<Found> {
    let version = device.version().ok()?;
    let too_old = ["OpenCL 1.0", "OpenCL 1.1"].iter().any(|old| version.starts_with(old));
    let needs = [device.available(), device.compiler_available(), device.endian_little()];
    if too_old || !needs.iter().all(|met| matches!(met, Ok(true))) {
        return None;
    }
    let size = |bytes: u64| usize::try_from(bytes).unwrap_or(usize::MAX);
    let widest = *device.max_work_item_sizes().ok()?.first()?;
    let threads = device.max_work_group_size().ok()?.min(widest).min(256);
    let info = Info {
        id: String::new(),
        model: device.name().ok()?.trim().into(),
        memory: size(device.global_mem_size().ok()?),
        is_gpu: device.dev_type().ok()? & CL_DEVICE_TYPE_GPU != 0,
        has_f64: device.extensions().ok()?.split_whitespace().any(|name| name == "cl_khr_fp64"),
        group_size: 1 << threads.checked_ilog2()?,
        units: device.max_compute_units().ok()?.max(1) as usize,
        note: None,
    };
    Some(Found {
        device,
        info,
        largest_allocation: size(device.max_mem_alloc_size().ok()?),
        rounds_division: device.single_fp_config().ok()? & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT != 0,
        shares_host_memory: device.host_unified_memory().unwrap_or(false),
    })
}
