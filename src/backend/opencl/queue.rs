//! The calls that hold OpenCL objects. These are opencl3's plain functions, since its owning types
//! panic when a release fails, as it does once a device is lost.

use opencl3::context::context;
use opencl3::device::Device;
use opencl3::error_codes::CL_BUILD_PROGRAM_FAILURE;
use opencl3::types::{CL_BLOCKING, cl_context_properties, cl_int};
use opencl3::{command_queue as queue, event, kernel, memory, program};
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// An OpenCL error code.
pub type Status = cl_int;

/// The most bytes that are uploaded without waiting for the queue.
const STAGED_BYTES: usize = 256 << 10;
/// The host runs at most two batches of commands ahead, since each holds memory until it has run.
const BATCH: usize = 128;

type Release = unsafe fn(*mut c_void) -> Result<(), Status>;

/// A live OpenCL object, and the function that releases its kind.
struct Handle(*mut c_void, Release);

// SAFETY: every OpenCL call is thread-safe but setting a kernel's arguments, which is done locked.
unsafe impl Send for Handle {}
// SAFETY: as for `Send`.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: this reference is released once, and OpenCL keeps what queued work still uses.
        let _ = unsafe { self.1(self.0) };
    }
}

pub struct Buffer(Handle);

pub struct Kernel {
    handle: Handle,
    pub largest_group: usize,
}

pub enum Argument<'a> {
    Buffer(&'a Buffer),
    Word(u64),
}

pub enum BuildError {
    /// With the compiler's log.
    Refused(String),
    Call(Status),
}

impl From<Status> for BuildError {
    fn from(status: Status) -> Self {
        BuildError::Call(status)
    }
}

#[derive(Default)]
struct Backlog {
    in_this_batch: usize,
    end_of_last_batch: Option<Handle>,
}

/// Runs commands in order.
pub struct Queue {
    backlog: Mutex<Backlog>,
    queue: Handle,
    context: Handle,
    device: Device,
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A driver's threads may crash if the process ends while they work.
        let _ = self.finish();
    }
}

impl Queue {
    pub fn new(device: Device) -> Result<Self, Status> {
        let platform = device.platform().map_err(|error| error.0)? as cl_context_properties;
        let properties = [context::CL_CONTEXT_PLATFORM as cl_context_properties, platform, 0];
        let made = context::create_context(&[device.id()], properties.as_ptr(), None, null_mut())?;
        let context = Handle(made, context::release_context);
        // SAFETY: the device is the context's.
        let made = unsafe { queue::create_command_queue(context.0, device.id(), 0) }?;
        let queue = Handle(made, queue::release_command_queue);
        Ok(Self { backlog: Mutex::default(), queue, context, device })
    }

    fn lock(&self) -> MutexGuard<'_, Backlog> {
        self.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the event of a command that was just queued, and has the device start on it.
    fn submit(&self, backlog: &mut Backlog, event: *mut c_void) -> Result<(), Status> {
        let event = Handle(event, event::release_event);
        queue::flush(self.queue.0)?;
        backlog.in_this_batch = (backlog.in_this_batch + 1) % BATCH;
        if backlog.in_this_batch == 0
            && let Some(earlier) = backlog.end_of_last_batch.replace(event)
        {
            event::wait_for_events(&[earlier.0])?;
        }
        Ok(())
    }

    pub fn allocate(&self, bytes: usize) -> Result<Buffer, Status> {
        let (context, flags) = (self.context.0, memory::CL_MEM_READ_WRITE);
        // SAFETY: the context is live, and no host memory is given.
        let made = unsafe { memory::create_buffer(context, flags, bytes, null_mut()) }?;
        let buffer = Handle(made, memory::release_mem_object);
        // Drivers find memory only at its first use: this is one, so that they fail now.
        let flags = memory::CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        // SAFETY: the list is of one live buffer.
        let event =
            unsafe { queue::enqueue_migrate_mem_object(self.queue.0, 1, &made, flags, 0, null()) }?;
        self.submit(&mut self.lock(), event)?;
        Ok(Buffer(buffer))
    }

    pub fn write(&self, to: &Buffer, bytes: &[u8]) -> Result<(), Status> {
        let (len, start) = (bytes.len(), bytes.as_ptr().cast::<c_void>());
        if len <= STAGED_BYTES {
            let flags = memory::CL_MEM_READ_ONLY | memory::CL_MEM_COPY_HOST_PTR;
            // SAFETY: `bytes` is only read, and only during the call.
            let made =
                unsafe { memory::create_buffer(self.context.0, flags, len, start.cast_mut()) }?;
            return self.copy(&Buffer(Handle(made, memory::release_mem_object)), to, len);
        }
        // SAFETY: the call blocks until it has read `bytes`, and checks the buffer's size.
        let event = unsafe {
            queue::enqueue_write_buffer(self.queue.0, to.0.0, CL_BLOCKING, 0, len, start, 0, null())
        }?;
        self.submit(&mut self.lock(), event)
    }

    pub fn read(&self, from: &Buffer, offset: usize, into: &mut [u8]) -> Result<(), Status> {
        let (queue, from, len, start) =
            (self.queue.0, from.0.0, into.len(), into.as_mut_ptr().cast());
        // SAFETY: the call blocks until it has filled `into`, and checks the buffer's size.
        let event = unsafe {
            queue::enqueue_read_buffer(queue, from, CL_BLOCKING, offset, len, start, 0, null())
        }?;
        // A read that was abandoned may say so only through its event.
        let event = Handle(event, event::release_event);
        event::wait_for_events(&[event.0])
    }

    pub fn copy(&self, from: &Buffer, to: &Buffer, bytes: usize) -> Result<(), Status> {
        // SAFETY: the buffers are live, and the call checks their sizes.
        let event = unsafe {
            queue::enqueue_copy_buffer(self.queue.0, from.0.0, to.0.0, 0, 0, bytes, 0, null())
        }?;
        self.submit(&mut self.lock(), event)
    }

    pub fn build(&self, source: &str, options: &CStr) -> Result<Kernel, BuildError> {
        let device = self.device.id();
        let made = program::create_program_with_source(self.context.0, &[source])?;
        let program = Handle(made, program::release_program);
        match program::build_program(program.0, &[device], options, None, null_mut()) {
            Err(CL_BUILD_PROGRAM_FAILURE) => {
                let log =
                    program::get_program_build_info(made, device, program::CL_PROGRAM_BUILD_LOG)?;
                return Err(BuildError::Refused(log.into()));
            }
            built => built?,
        }
        // The kernel keeps its program alive.
        let handle =
            Handle(kernel::create_kernel(program.0, c"mx_kernel")?, kernel::release_kernel);
        let most = kernel::get_kernel_work_group_info(
            handle.0,
            device,
            kernel::CL_KERNEL_WORK_GROUP_SIZE,
        )?;
        Ok(Kernel { handle, largest_group: most.into() })
    }

    pub fn launch<'a>(
        &self,
        kernel: &Kernel,
        groups: usize,
        group_size: usize,
        arguments: impl Iterator<Item = Argument<'a>>,
    ) -> Result<(), Status> {
        let (mut backlog, kernel) = (self.lock(), kernel.handle.0);
        for (at, argument) in (0..).zip(arguments) {
            let (size, value): (_, *const c_void) = match &argument {
                Argument::Buffer(buffer) => {
                    (size_of::<*mut c_void>(), (&raw const buffer.0.0).cast())
                }
                Argument::Word(word) => (size_of::<u64>(), std::ptr::from_ref(word).cast()),
            };
            // SAFETY: `value` has `size` bytes, which are copied, and the lock keeps others out.
            unsafe { kernel::set_kernel_arg(kernel, at, size, value) }?;
        }
        let (queue, threads) = (self.queue.0, groups * group_size);
        // SAFETY: there is one size for the one dimension. Kernels are mx's own, and keep within
        // the memory that they are given.
        let event = unsafe {
            queue::enqueue_nd_range_kernel(
                queue,
                kernel,
                1,
                null(),
                &threads,
                &group_size,
                0,
                null(),
            )
        }?;
        self.submit(&mut backlog, event)
    }

    pub fn finish(&self) -> Result<(), Status> {
        queue::finish(self.queue.0)
    }
}
