//! Finds and opens devices by name.

use super::gpu::driver::Info;
use super::gpu::{Device, DeviceError};

/// What `--device` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Choice {
    #[default]
    Cpu,
    Cuda(usize),
    OpenCl(usize),
    /// A GPU when there is one.
    Auto,
}

/// How a device is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether `f32` products may round their operands to TF32.
    pub tf32: bool,
}

impl Choice {
    /// `None` for the CPU.
    pub fn open(self, _settings: Settings) -> Result<Option<Device>, DeviceError> {
        Ok(None)
    }
}

/// For `cuda` and for `opencl`, its devices or why there are none.
pub fn survey() -> Vec<(&'static str, Result<Vec<Info>, DeviceError>)> {
    Vec::new()
}
