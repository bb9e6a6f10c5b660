//! Finds and opens devices by name.

// Only the full build uses all of this.
#![cfg_attr(not(all(feature = "cli", feature = "cuda", feature = "opencl")), allow(dead_code))]

use super::gpu::driver::{Entry, Info, Settings};
use super::gpu::{Device, DeviceError, SetupError};
use crate::diagnostic::{Code, Diagnostic};
use std::fmt;
use std::str::FromStr;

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

/// A text that names no device.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a device: use `cpu`, `cuda`, `cuda:N`, `opencl`, `opencl:N` or `auto`")]
pub struct UnknownDevice(String);

impl FromStr for Choice {
    type Err = UnknownDevice;

    fn from_str(text: &str) -> Result<Self, UnknownDevice> {
        let lower = text.to_ascii_lowercase();
        let (kind, digits) = lower.split_once(':').unwrap_or((&lower, "0"));
        let number = digits.parse().ok().filter(|_| !digits.starts_with('+'));
        match (kind, number) {
            ("cuda", Some(number)) => Ok(Choice::Cuda(number)),
            ("opencl", Some(number)) => Ok(Choice::OpenCl(number)),
            _ if lower == "cpu" => Ok(Choice::Cpu),
            _ if lower == "auto" => Ok(Choice::Auto),
            _ => Err(UnknownDevice(text.into())),
        }
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Choice::Cpu => f.write_str("cpu"),
            Choice::Cuda(number) => write!(f, "cuda:{number}"),
            Choice::OpenCl(number) => write!(f, "opencl:{number}"),
            Choice::Auto => f.write_str("auto"),
        }
    }
}

impl Choice {
    pub fn named(name: &str) -> Result<Self, Diagnostic> {
        name.parse()
            .map_err(|error: UnknownDevice| Diagnostic::error(Code::Device, error.to_string()))
    }

    /// The device that this names, if any, and how many there are of its kind.
    pub fn resolved(self) -> (Self, usize) {
        let count = |family: &Family| family.devices().len();
        let gpu =
            |family: &Family| family.devices().iter().position(|info| info.is_gpu && info.has_f64);
        match self {
            Choice::Cpu => (self, 1),
            Choice::Cuda(_) => (self, count(&CUDA)),
            Choice::OpenCl(_) => (self, count(&OPENCL)),
            Choice::Auto => {
                let found =
                    gpu(&CUDA).map(Choice::Cuda).or_else(|| gpu(&OPENCL).map(Choice::OpenCl));
                found.map_or((self, 0), Self::resolved)
            }
        }
    }

    /// `None` for the CPU, which only `Cpu` and `Auto` give.
    pub fn open(self, settings: Settings) -> Result<Option<Device>, DeviceError> {
        match self {
            Choice::Cpu => Ok(None),
            Choice::Cuda(number) => CUDA.open(number, settings).map(Some),
            Choice::OpenCl(number) => OPENCL.open(number, settings).map(Some),
            Choice::Auto => Ok(CUDA.first_gpu(settings).or_else(|| OPENCL.first_gpu(settings))),
        }
    }
}

/// For `cuda` and for `opencl`, its devices or why there are none.
pub fn survey() -> Vec<(&'static str, Result<Vec<Info>, DeviceError>)> {
    [CUDA, OPENCL].iter().map(|family| (family.name, family.survey())).collect()
}

struct Family {
    name: &'static str,
    entry: Option<Entry>,
}

const CUDA: Family = Family {
    name: "cuda",
    entry: cfg_select! { feature = "cuda" => { Some(super::cuda::ENTRY) } _ => { None } },
};

const OPENCL: Family = Family {
    name: "opencl",
    entry: cfg_select! { feature = "opencl" => { Some(super::opencl::ENTRY) } _ => { None } },
};

impl Family {
    fn entry(&self) -> Result<&Entry, SetupError> {
        self.entry.as_ref().ok_or(SetupError::NotBuilt { feature: self.name })
    }

    /// None, if its driver cannot be used.
    fn devices(&self) -> Vec<Info> {
        self.entry.as_ref().and_then(|entry| (entry.list)().ok()).unwrap_or_default()
    }

    fn survey(&self) -> Result<Vec<Info>, DeviceError> {
        let entry = self.entry()?;
        let noted = |(number, info)| Info { note: (entry.note)(number), ..info };
        Ok((entry.list)()?.into_iter().enumerate().map(noted).collect())
    }

    fn open(&self, number: usize, settings: Settings) -> Result<Device, DeviceError> {
        (self.entry()?.open)(number, settings).map(Device::new)
    }

    /// The first that opens and can run any script.
    fn first_gpu(&self, settings: Settings) -> Option<Device> {
        let devices = self.devices().into_iter().enumerate();
        let mut fit = devices.filter(|(_, info)| info.is_gpu && info.has_f64);
        fit.find_map(|(number, _)| self.open(number, settings).ok())
    }
}

#[cfg(test)]
mod tests;
