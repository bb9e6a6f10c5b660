//! Compiles CUDA C with NVRTC.

use crate::backend::gpu::driver::Info;
use crate::backend::gpu::{DeviceError, SetupError, Version};
use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys::{self, nvrtcResult};
use std::ffi::CString;

pub struct Compiler {
    pub version: Version,
    pub driver: Version,
    /// As NVRTC numbers them: 90 is compute capability 9.0.
    pub architectures: Vec<i32>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// Machine code, which also loads on a driver a minor version older than NVRTC.
    Cubin(i32),
    /// For a device that NVRTC does not know; the driver finishes the job.
    Ptx(i32),
}

impl Compiler {
    /// One whose code this driver can load.
    pub fn load(driver: Version) -> Result<Self, SetupError> {
        let missing = |_| SetupError::NoNvrtc { driver };
        // SAFETY: loading NVIDIA's library has no conditions, and the symbol is not used.
        let present = unsafe {
            sys::is_culib_present() && sys::culib().get::<*const ()>(c"nvrtcVersion").is_ok()
        };
        if !present {
            return Err(SetupError::NoNvrtc { driver });
        }
        let mut version = Version(0, 0);
        // SAFETY: it writes two ints.
        unsafe { sys::nvrtcVersion(&mut version.0, &mut version.1) }.result().map_err(missing)?;
        // Every later NVRTC has all the functions that mx calls.
        if version < Version::OLDEST_CUDA {
            return Err(SetupError::OldNvrtc { nvrtc: version, driver });
        }
        if version.0 > driver.0 {
            return Err(SetupError::DriverBehindNvrtc { nvrtc: version, driver });
        }
        Ok(Self { version, driver, architectures: architectures().map_err(missing)? })
    }

    pub fn target(&self, capability: Version) -> Result<Target, SetupError> {
        let wanted = capability.0 * 10 + capability.1;
        match self.architectures.iter().copied().filter(|&known| known <= wanted).max() {
            Some(known) if known == wanted => Ok(Target::Cubin(known)),
            Some(known) => Ok(Target::Ptx(known)),
            None => Err(SetupError::OldDevice { capability, nvrtc: self.version }),
        }
    }

    pub fn options(&self, target: Target) -> Vec<String> {
        let architecture = match target {
            Target::Cubin(number) => format!("--gpu-architecture=sm_{number}"),
            Target::Ptx(number) => format!("--gpu-architecture=compute_{number}"),
        };
        let mut options = vec![architecture, "--fmad=false".into(), "-DMX_CUDA".into()];
        // Newer ones would keep a second copy of each kernel, through the driver's private calls.
        if self.version >= Version(12, 9) {
            options.push("--no-cache".into());
        }
        options
    }

    /// What the driver loads: a CUBIN, or PTX with its closing zero.
    pub fn compile(
        &self,
        source: &str,
        target: Target,
        info: &Info,
    ) -> Result<Vec<u8>, DeviceError> {
        let failed = |error: NvrtcError| match error.0 {
            // Its second file, `libnvrtc-builtins`, is loaded only now.
            nvrtcResult::NVRTC_ERROR_BUILTIN_OPERATION_FAILURE => {
                SetupError::NoNvrtcBuiltins { driver: self.driver }.into()
            }
            other => {
                let (device, cause) = (info.id.clone(), format!("{other:?}"));
                DeviceError::Call { device, action: "compile a kernel", cause }
            }
        };
        let source =
            CString::new(source).map_err(|nul| DeviceError::compile(info, &nul.to_string()))?;
        let program =
            Program(result::create_program(&source, Some(c"mx_kernel.cu")).map_err(failed)?);
        // SAFETY: the program and its source are live.
        match unsafe { result::compile_program(program.0, &self.options(target)) } {
            Ok(()) => program.code(target).map_err(failed),
            Err(NvrtcError(
                nvrtcResult::NVRTC_ERROR_COMPILATION | nvrtcResult::NVRTC_ERROR_INVALID_OPTION,
            )) => Err(DeviceError::compile(info, &program.log().map_err(failed)?)),
            Err(error) => Err(failed(error)),
        }
    }
}

fn architectures() -> Result<Vec<i32>, NvrtcError> {
    let mut count = 0;
    // SAFETY: it writes one int.
    unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result()?;
    let mut all = vec![0; count.max(0) as usize];
    // SAFETY: it writes `count` ints.
    unsafe { sys::nvrtcGetSupportedArchs(all.as_mut_ptr()) }.result()?;
    Ok(all)
}

struct Program(sys::nvrtcProgram);

impl Program {
    fn code(&self, target: Target) -> Result<Vec<u8>, NvrtcError> {
        if let Target::Ptx(_) = target {
            // SAFETY: the program is live.
            return Ok(bytemuck::cast_vec(unsafe { result::get_ptx(self.0) }?));
        }
        let mut size = 0;
        // SAFETY: the program is live, and the call writes one size.
        unsafe { sys::nvrtcGetCUBINSize(self.0, &mut size) }.result()?;
        let mut code = vec![0u8; size];
        // SAFETY: it writes `size` bytes.
        unsafe { sys::nvrtcGetCUBIN(self.0, code.as_mut_ptr().cast()) }.result()?;
        Ok(code)
    }

    fn log(&self) -> Result<String, NvrtcError> {
        // SAFETY: the program is live.
        let log = unsafe { result::get_program_log(self.0) }?;
        Ok(String::from_utf8_lossy(bytemuck::cast_slice(&log)).replace('\0', ""))
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and not used again.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
