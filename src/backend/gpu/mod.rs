//! The device layer that CUDA and OpenCL share: memory, generated kernels, and their launches.

// Only the full build uses all of this.
#![cfg_attr(not(all(feature = "cli", feature = "cuda", feature = "opencl")), allow(dead_code))]

#[cfg(feature = "cuda")]
pub mod cache;
mod device;
mod download;
pub mod driver;
mod error;
pub mod fused;
mod pool;
pub mod routine;
mod setup;

pub use device::{Arg, Block, Device};
pub use download::{ENTRIES_A_WAIT, bring_to_host, fetch, host_view};
pub use error::DeviceError;
pub use setup::SetupError;
#[cfg(feature = "cuda")]
pub use setup::Version;
