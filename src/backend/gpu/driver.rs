//! What CUDA and OpenCL each supply to the device layer.

use super::DeviceError;
use crate::value::DType;
use std::any::Any;

/// A driver's own memory, freed when dropped, even if queued work still uses it.
pub type Allocation = Box<dyn Any + Send + Sync>;
/// A driver's own compiled kernel.
pub type Compiled = Box<dyn Any + Send + Sync>;

/// What a driver put in an `Allocation` or a `Compiled`.
pub fn own<T: Any>(made: &Allocation) -> &T {
    made.downcast_ref().expect("a device gives its driver only what that made")
}

#[derive(Clone, Debug)]
pub struct Info {
    /// As `--device` takes it: `cuda:0`, `opencl:1`.
    pub id: String,
    pub model: String,
    pub memory: usize,
    /// False for OpenCL on a processor.
    pub is_gpu: bool,
    pub has_f64: bool,
    /// Threads in each group of every launch: 256, or a smaller power of two if the device asks.
    pub group_size: usize,
    /// Multiprocessors, or compute units.
    pub units: usize,
    /// From a survey: what the device lacks, and the remedy.
    pub note: Option<String>,
}

/// Every parameter of a kernel is a pointer or a 64-bit word.
#[derive(Clone, Copy)]
pub enum Param<'a> {
    Memory(&'a Allocation),
    Word(u64),
}

/// A matrix of a product. Offset and strides are in entries, and may be any view's.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub memory: &'a Allocation,
    pub offset: usize,
    pub strides: [usize; 2],
}

/// `c = a @ b`, for `a` of `rows`×`depth` and `b` of `depth`×`cols`. No size is 0, and `c` is
/// contiguous row by row.
pub struct Product<'a> {
    pub dtype: DType,
    pub rows: usize,
    pub depth: usize,
    pub cols: usize,
    pub a: Strided<'a>,
    pub b: Strided<'a>,
    pub c: &'a Allocation,
}

/// How a device is used.
#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// Whether `f32` products may round their operands to TF32.
    pub tf32: bool,
}

/// The ways into one kind of driver.
pub struct Entry {
    /// At least one device, in the order of their numbers.
    pub list: fn() -> Result<Vec<Info>, DeviceError>,
    /// `Info::note` for one of them, which may be slow to find out.
    pub note: fn(usize) -> Option<String>,
    pub open: fn(usize, Settings) -> Opened,
}

pub type Opened = Result<Box<dyn Driver>, DeviceError>;

/// One device, with one queue that runs work in the order given. Any thread may call it. No size
/// that it is given is 0. `download` and `wait` wait for the queue; other calls do so only to
/// move much memory, or when the queue is long.
pub trait Driver: Send + Sync {
    fn info(&self) -> &Info;

    fn largest_allocation(&self) -> usize {
        self.info().memory
    }

    /// `None` when the device has no room.
    fn allocate(&self, bytes: usize) -> Result<Option<Allocation>, DeviceError>;

    /// `bytes` may be freed or changed as soon as this returns.
    fn upload(&self, to: &Allocation, bytes: &[u8]) -> Result<(), DeviceError>;

    /// From `offset` bytes in.
    fn download(
        &self,
        from: &Allocation,
        offset: usize,
        into: &mut [u8],
    ) -> Result<(), DeviceError>;

    /// The vendor's own copy, which is the yardstick of bandwidth.
    fn copy(&self, from: &Allocation, to: &Allocation, bytes: usize) -> Result<(), DeviceError>;

    /// `source` is whole, starts with `dialect.h`, and defines one kernel, `mx_kernel`. The driver
    /// defines `MX_CUDA` or `MX_OPENCL`, and forbids contraction and fast mathematics.
    fn compile(&self, source: &str) -> Result<Compiled, DeviceError>;

    /// In one dimension: `groups`, at most `MAX_GROUPS`, of `group_size` threads.
    fn launch(&self, kernel: &Compiled, groups: usize, params: &[Param])
    -> Result<(), DeviceError>;

    /// Whether the vendor has a product of floats, for which it is worth copying an operand.
    fn has_product(&self) -> bool {
        true
    }

    /// Queues the vendor's product. False if there is none for this element type, layout or size.
    fn product(&self, product: &Product) -> Result<bool, DeviceError>;

    fn wait(&self) -> Result<(), DeviceError>;
}

/// Kernels stride over their work, so a launch never needs more.
pub const MAX_GROUPS: usize = 1 << 20;
