//! What a machine may lack for a device to work, and how to get it.

use std::fmt;

/// Of CUDA, or a device's compute capability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub i32, pub i32);

impl Version {
    pub const OLDEST_CUDA: Self = Self(12, 0);
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

/// `driver` is the newest CUDA that NVIDIA's driver runs.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SetupError {
    #[error("this mx was built without the `{feature}` feature")]
    NotBuilt { feature: &'static str },
    #[error("no OpenCL driver was found")]
    NoOpenClDriver,
    #[error("OpenCL is installed, but has no device that mx can use")]
    NoOpenClDevice,
    #[error("no CUDA driver was found")]
    NoCudaDriver,
    #[error("the `libcuda` that was found is the CUDA toolkit's stub, not a driver")]
    StubDriver,
    #[error(
        "the CUDA driver is too old: it runs CUDA {driver}, and mx needs {}",
        Version::OLDEST_CUDA
    )]
    OldDriver { driver: Version },
    #[error("the CUDA driver did not start: {cause}")]
    CudaFailed { cause: String },
    #[error("the CUDA driver found no device")]
    NoCudaDevice,
    #[error("NVRTC, which compiles kernels for CUDA, was not found")]
    NoNvrtc { driver: Version },
    #[error("NVRTC did not find its `libnvrtc-builtins`")]
    NoNvrtcBuiltins { driver: Version },
    #[error("NVRTC {nvrtc} is too old: mx needs {}", Version::OLDEST_CUDA)]
    OldNvrtc { nvrtc: Version, driver: Version },
    #[error("the CUDA driver is too old for NVRTC {nvrtc}: it runs CUDA {driver}")]
    DriverBehindNvrtc { nvrtc: Version, driver: Version },
    #[error("NVRTC {nvrtc} no longer supports this device, of compute capability {capability}")]
    OldDevice { capability: Version, nvrtc: Version },
    #[error("no cuBLAS for this driver was found, so products use mx's own slower kernel")]
    NoCublas { driver: Version },
}

impl SetupError {
    pub fn remedy(&self) -> String {
        match self {
            Self::NotBuilt { feature } => {
                format!("build it again with `--features {feature}`, or use `--device cpu`")
            }
            Self::NoOpenClDriver => {
                "install the loader (Debian's `ocl-icd-libopencl1`) and your GPU's driver \
                 (`intel-opencl-icd`, or AMD's `rocm-opencl-runtime`), or use `--device cpu`"
                    .into()
            }
            Self::NoOpenClDevice => {
                "`clinfo -l` should list a device with OpenCL 1.2 or later; on Linux, you may \
                 need to be in the `render` group"
                    .into()
            }
            Self::NoCudaDriver => {
                "install NVIDIA's driver, 525 or later (a container also needs `--gpus all`); \
                 without an NVIDIA GPU, use `--device opencl` or `--device cpu`"
                    .into()
            }
            Self::StubDriver => "take the toolkit's `stubs` folder out of LD_LIBRARY_PATH".into(),
            Self::OldDriver { .. } => {
                "update NVIDIA's driver to 525 or later, or use `--device opencl`".into()
            }
            Self::CudaFailed { .. } => {
                "`nvidia-smi` should list the GPU; after an update of the driver, restart the machine".into()
            }
            Self::NoCudaDevice => {
                "`nvidia-smi` should list the GPU, and CUDA_VISIBLE_DEVICES must not hide it".into()
            }
            Self::NoNvrtc { driver }
            | Self::NoNvrtcBuiltins { driver }
            | Self::OldNvrtc { driver, .. }
            | Self::NoCublas { driver } => libraries(driver.0),
            Self::DriverBehindNvrtc { driver, .. } => {
                format!("update NVIDIA's driver, or {}", libraries(driver.0))
            }
            Self::OldDevice { capability: Version(5.., _), .. } => libraries(12),
            Self::OldDevice { .. } => "use `--device opencl` or `--device cpu`".into(),
        }
    }
}

/// How to get the NVRTC and cuBLAS of a major version of CUDA.
fn libraries(major: i32) -> String {
    let (major, packages, folders) = match major {
        13.. => {
            (13, "'nvidia-cuda-nvrtc==13.*' 'nvidia-cublas==13.*'", "$HOME/cuda13/nvidia/cu13/lib")
        }
        _ => (
            12,
            "nvidia-cuda-nvrtc-cu12 nvidia-cublas-cu12",
            "$HOME/cuda12/nvidia/cuda_nvrtc/lib:$HOME/cuda12/nvidia/cublas/lib",
        ),
    };
    format!(
        "run `pip install --target ~/cuda{major} {packages}` and `export LD_LIBRARY_PATH={folders}`; \
         with the CUDA {major} toolkit installed, `export LD_LIBRARY_PATH=/usr/local/cuda/lib64` is enough"
    )
}
