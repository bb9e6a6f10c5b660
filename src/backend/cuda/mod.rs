//! The CUDA driver.

mod blas;
mod devices;
mod layout;
mod nvrtc;
mod stream;
#[cfg(test)]
mod tests;

use super::gpu::cache::Cache;
use super::gpu::driver::{
    Allocation, Compiled, Driver, Entry, Info, Opened, Param, Product, Settings, own,
};
use super::gpu::{DeviceError, SetupError};
use blas::Blas;
use cudarc::driver::DriverError;
use cudarc::driver::sys::CUresult;
use devices::System;
use nvrtc::{Compiler, Target};
use smallvec::SmallVec;
use std::sync::{Arc, OnceLock};
use stream::{Memory, Module, Stream};

pub(super) const ENTRY: Entry = Entry { list, note, open };

fn list() -> Result<Vec<Info>, DeviceError> {
    let system = System::find()?;
    Compiler::load(system.version)?;
    Ok(system.devices.into_iter().map(|found| found.info).collect())
}

fn note(number: usize) -> Option<String> {
    let system = System::find().ok()?;
    let capability = system.devices.get(number)?.capability;
    let target = Compiler::load(system.version).and_then(|compiler| compiler.target(capability));
    let problem = target.err().or_else(|| {
        (!blas::is_installed(system.version))
            .then_some(SetupError::NoCublas { driver: system.version })
    })?;
    Some(format!("{problem}: {}", problem.remedy()))
}

fn open(number: usize, settings: Settings) -> Opened {
    let System { version, mut devices } = System::find()?;
    if number >= devices.len() {
        let present = devices.into_iter().map(|found| found.info);
        return Err(DeviceError::wrong_number(format!("cuda:{number}"), present));
    }
    let devices::Found { info, capability } = devices.swap_remove(number);
    let compiler = Compiler::load(version)?;
    let target = compiler.target(capability)?;
    let stream = Stream::new(number).map_err(failed(&info, "start"))?;
    let (cache, blas) = (Cache::of_user(), OnceLock::new());
    Ok(Box::new(Cuda { info, settings, compiler, target, cache, blas, stream }))
}

/// The driver's own words for an error.
fn cause(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

fn failed(info: &Info, action: &'static str) -> impl Fn(DriverError) -> DeviceError {
    move |error| DeviceError::Call { device: info.id.clone(), action, cause: cause(error) }
}

struct Cuda {
    info: Info,
    settings: Settings,
    compiler: Compiler,
    target: Target,
    cache: Option<Cache>,
    /// Loaded at the first product, because that is slow.
    blas: OnceLock<Option<Blas>>,
    stream: Arc<Stream>,
}

impl Driver for Cuda {
    fn info(&self) -> &Info {
        &self.info
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>, DeviceError> {
        match self.stream.allocate(bytes) {
            Ok(memory) => Ok(Some(Box::new(memory))),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => Ok(None),
            Err(error) => Err(failed(&self.info, "allocate memory")(error)),
        }
    }

    fn upload(&self, to: &Allocation, bytes: &[u8]) -> Result<(), DeviceError> {
        self.stream.write(own(to), bytes).map_err(failed(&self.info, "receive a matrix"))
    }

    fn download(
        &self,
        from: &Allocation,
        offset: usize,
        into: &mut [u8],
    ) -> Result<(), DeviceError> {
        self.stream.read(own(from), offset, into).map_err(failed(&self.info, "return a result"))
    }

    fn copy(&self, from: &Allocation, to: &Allocation, bytes: usize) -> Result<(), DeviceError> {
        self.stream.copy(own(from), own(to), bytes).map_err(failed(&self.info, "copy memory"))
    }

    fn compile(&self, source: &str) -> Result<Compiled, DeviceError> {
        let options = self.compiler.options(self.target).join(" ");
        let recipe = format!("{} {options}", self.compiler.version);
        let slot =
            self.cache.as_ref().map(|cache| cache.slot(&[recipe.as_bytes(), source.as_bytes()]));
        let kept = slot.as_ref().and_then(|slot| self.stream.load(&slot.read()?).ok());
        if let Some(module) = kept {
            return Ok(Box::new(module));
        }
        let code = self.compiler.compile(source, self.target, &self.info)?;
        let module = self.stream.load(&code).map_err(failed(&self.info, "load a kernel"))?;
        if let Some(slot) = slot {
            // Without a cache, the next run only starts more slowly.
            let _ = slot.write(&code);
        }
        Ok(Box::new(module))
    }

    fn launch(
        &self,
        kernel: &Compiled,
        groups: usize,
        params: &[Param],
    ) -> Result<(), DeviceError> {
        let words = params.iter().map(|param| match *param {
            Param::Memory(allocation) => own::<Memory>(allocation).address(),
            Param::Word(word) => word,
        });
        let mut words: SmallVec<[u64; 32]> = words.collect();
        let (module, threads) = (own::<Module>(kernel), self.info.group_size as u32);
        let launched = self.stream.launch(module, groups as u32, threads, &mut words);
        launched.map_err(failed(&self.info, "launch a kernel"))
    }

    fn product(&self, product: &Product) -> Result<bool, DeviceError> {
        let Some(call) = layout::plan(product) else { return Ok(false) };
        let action = "multiply matrices";
        self.stream.bind().map_err(failed(&self.info, action))?;
        let load = || Blas::load(&self.stream, self.compiler.driver, self.settings);
        let Some(blas) = self.blas.get_or_init(load) else { return Ok(false) };
        blas.queue(&call, product).map_err(|status| DeviceError::Call {
            device: self.info.id.clone(),
            action,
            cause: format!("{status:?}"),
        })
    }

    fn wait(&self) -> Result<(), DeviceError> {
        self.stream.wait().map_err(failed(&self.info, "finish its work"))
    }
}
