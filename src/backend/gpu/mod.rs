//! The device layer that CUDA and OpenCL share: memory, generated kernels, and their launches.

mod device;
pub mod driver;
mod error;
pub mod fused;
mod pool;
pub mod routine;

pub use device::{Arg, Block, Device, fetch, peek};
pub use error::{DeviceError, Version};
