//! The OpenCL driver.

mod devices;
mod queue;

use super::gpu::DeviceError;
use super::gpu::driver::{
    Allocation, Compiled, Driver, Entry, Info, Opened, Param, Product, Settings, own,
};
use devices::Found;
use opencl3::error_codes::{
    CL_INVALID_BUFFER_SIZE, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY,
    CL_OUT_OF_RESOURCES, error_text,
};
use queue::{Argument, Buffer, BuildError, Queue, Status};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub(super) const ENTRY: Entry = Entry { list, note: |_| None, open };

fn list() -> Result<Vec<Info>, DeviceError> {
    Ok(devices::find()?.into_iter().map(|found| found.info).collect())
}

fn open(number: usize, _: Settings) -> Opened {
    let mut all = devices::find()?;
    if number >= all.len() {
        let present = all.into_iter().map(|found| found.info);
        return Err(DeviceError::wrong_number(format!("opencl:{number}"), present));
    }
    let found = all.swap_remove(number);
    let queue = Queue::new(found.device).map_err(failed(&found.info, "start"))?;
    Ok(Box::new(OpenCl { found, queue, held: Arc::default() }))
}

fn failed(info: &Info, action: &'static str) -> impl Fn(Status) -> DeviceError {
    move |status| {
        let cause = format!("{} ({status})", error_text(status));
        DeviceError::Call { device: info.id.clone(), action, cause }
    }
}

struct OpenCl {
    found: Found,
    queue: Queue,
    /// Bytes allocated. Many drivers promise more memory than they have, and fail when it is used.
    held: Arc<AtomicUsize>,
}

struct Memory {
    buffer: Buffer,
    bytes: usize,
    held: Arc<AtomicUsize>,
}

impl Drop for Memory {
    fn drop(&mut self) {
        self.held.fetch_sub(self.bytes, Relaxed);
    }
}

fn buffer(allocation: &Allocation) -> &Buffer {
    &own::<Memory>(allocation).buffer
}

impl Driver for OpenCl {
    fn info(&self) -> &Info {
        &self.found.info
    }

    fn largest_allocation(&self) -> usize {
        self.found.largest_allocation
    }

    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>, DeviceError> {
        let room = self.info().memory.saturating_sub(self.held.load(Relaxed));
        if bytes > room.min(self.largest_allocation()) {
            return Ok(None);
        }
        match self.queue.allocate(bytes) {
            Ok(buffer) => {
                self.held.fetch_add(bytes, Relaxed);
                Ok(Some(Box::new(Memory { buffer, bytes, held: self.held.clone() })))
            }
            Err(
                CL_MEM_OBJECT_ALLOCATION_FAILURE
                | CL_OUT_OF_RESOURCES
                | CL_OUT_OF_HOST_MEMORY
                | CL_INVALID_BUFFER_SIZE,
            ) => Ok(None),
            Err(status) => Err(failed(self.info(), "allocate memory")(status)),
        }
    }

    fn upload(&self, to: &Allocation, bytes: &[u8]) -> Result<(), DeviceError> {
        self.queue.write(buffer(to), bytes).map_err(failed(self.info(), "receive a matrix"))
    }

    fn download(
        &self,
        from: &Allocation,
        offset: usize,
        into: &mut [u8],
    ) -> Result<(), DeviceError> {
        self.queue.read(buffer(from), offset, into).map_err(failed(self.info(), "return a result"))
    }

    fn copy(&self, from: &Allocation, to: &Allocation, bytes: usize) -> Result<(), DeviceError> {
        self.queue.copy(buffer(from), buffer(to), bytes).map_err(failed(self.info(), "copy memory"))
    }

    fn compile(&self, source: &str) -> Result<Compiled, DeviceError> {
        // Without `-w`, some compilers write to the terminal.
        let options = if self.found.rounds_division {
            c"-cl-std=CL1.2 -DMX_OPENCL -w -cl-fp32-correctly-rounded-divide-sqrt"
        } else {
            c"-cl-std=CL1.2 -DMX_OPENCL -w"
        };
        let info = self.info();
        let kernel = self.queue.build(source, options).map_err(|error| match error {
            BuildError::Refused(log) => DeviceError::compile(info, &log),
            BuildError::Call(status) => failed(info, "compile a kernel")(status),
        })?;
        let (needed, most) = (info.group_size, kernel.largest_group);
        if most < needed {
            let log = format!("it needs groups of {needed} threads, and can have only {most}");
            return Err(DeviceError::compile(info, &log));
        }
        Ok(Box::new(kernel))
    }

    fn launch(
        &self,
        kernel: &Compiled,
        groups: usize,
        params: &[Param],
    ) -> Result<(), DeviceError> {
        let arguments = params.iter().map(|param| match *param {
            Param::Memory(allocation) => Argument::Buffer(buffer(allocation)),
            Param::Word(word) => Argument::Word(word),
        });
        let launched = self.queue.launch(own(kernel), groups, self.info().group_size, arguments);
        launched.map_err(failed(self.info(), "launch a kernel"))
    }

    fn has_product(&self) -> bool {
        false
    }

    fn product(&self, _: &Product) -> Result<bool, DeviceError> {
        Ok(false)
    }

    fn wait(&self) -> Result<(), DeviceError> {
        self.queue.finish().map_err(failed(self.info(), "finish its work"))
    }
}
