//! What can go wrong with a device.

use super::SetupError;
use super::driver::Info;
use crate::diagnostic::{Code, Diagnostic};
use crate::value::Bytes;

#[derive(Clone, Debug, thiserror::Error)]
pub enum DeviceError {
    #[error("{what} needs {} on {device}, and mx holds {} of its {}", Bytes(*.needed), Bytes(*.held as u128), Bytes(*.total as u128))]
    OutOfMemory { what: String, device: String, needed: u128, held: usize, total: usize },
    #[error("{what} needs {}, and {device} allows at most {} in one piece", Bytes(*.needed as u128), Bytes(*.largest as u128))]
    TooLarge { what: String, device: String, needed: usize, largest: usize },
    #[error("`gpu` has no device to copy to")]
    NoneChosen,
    #[error("{device} has no `f64`")]
    NoF64 { device: String },
    #[error("one kernel uses {count} matrices, and a device takes at most {limit}")]
    TooManyMatrices { count: usize, limit: usize },
    #[error(transparent)]
    Setup(#[from] SetupError),
    #[error("there is no device {asked}")]
    WrongNumber { asked: String, present: String },
    #[error("a kernel did not compile for {device}")]
    Compile { device: String, log: String },
    #[error("{device} failed to {action}: {cause}")]
    Call { device: String, action: &'static str, cause: String },
}

impl DeviceError {
    pub fn wrong_number(asked: String, present: impl IntoIterator<Item = Info>) -> Self {
        let named = present.into_iter().map(|info| format!("`{}` ({})", info.id, info.model));
        let present = named.collect::<Vec<_>>().join(", ");
        Self::WrongNumber { asked, present }
    }

    /// Keeps the start of the compiler's log.
    pub fn compile(info: &Info, log: &str) -> Self {
        let lines: Vec<_> = log.trim().lines().take(12).collect();
        Self::Compile {
            device: info.id.clone(),
            log: lines.join("\n").chars().take(2000).collect(),
        }
    }

    pub fn remedy(&self) -> String {
        match self {
            Self::OutOfMemory { .. } | Self::TooLarge { .. } => {
                "`f32` takes half as much as `f64`; or work in batches, or use `--device cpu`"
                    .into()
            }
            Self::NoF64 { .. } => {
                "make the matrices `f32`, with `f32(A)` or `dtype=f32`, or use `--device cpu`"
                    .into()
            }
            Self::TooManyMatrices { .. } => "split the kernel, or use `--device cpu`".into(),
            Self::NoneChosen => {
                "choose one that `mx devices` lists with `--device`; with `--device auto`, a script \
                 runs with or without a GPU"
                    .into()
            }
            Self::Setup(lack) => lack.remedy(),
            Self::WrongNumber { present, .. } => format!("choose from {present}"),
            Self::Compile { .. } => "this is a bug in mx; `--device cpu` avoids it".into(),
            Self::Call { .. } => {
                "if the device was lost, or other programs have filled its memory, start mx again \
                 once it is free; or use `--device cpu`"
                    .into()
            }
        }
    }
}

impl From<DeviceError> for Diagnostic {
    fn from(error: DeviceError) -> Self {
        let with = |code| Diagnostic::error(code, error.to_string()).help(error.remedy());
        match &error {
            DeviceError::OutOfMemory { .. } | DeviceError::TooLarge { .. } => with(Code::Memory),
            DeviceError::Compile { log, .. } => with(Code::Internal).note(log),
            _ => with(Code::Device),
        }
    }
}
