//! What can go wrong with a device.

use crate::diagnostic::{Code, Diagnostic};
use crate::value::Bytes;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("{what} needs {} on {device}, and mx holds {} of its {}", Bytes(*.needed), Bytes(*.held as u128), Bytes(*.total as u128))]
    OutOfMemory { what: String, device: String, needed: u128, held: usize, total: usize },
    #[error("{device} has no `f64`")]
    NoF64 { device: String },
}

impl From<DeviceError> for Diagnostic {
    fn from(error: DeviceError) -> Self {
        let with = |code, remedy: &str| Diagnostic::error(code, error.to_string()).help(remedy);
        match error {
            DeviceError::OutOfMemory { .. } => with(
                Code::Memory,
                "`f32` takes half as much as `f64`; or work in batches, or use `--device cpu`",
            ),
            DeviceError::NoF64 { .. } => with(
                Code::Device,
                "make the matrices `f32`, with `f32(A)` or `dtype=f32`, or use `--device cpu`",
            ),
        }
    }
}
