//! An open device: its memory, its kernels, and the matrices that move to and from it.

use super::DeviceError;
use super::driver::{Allocation, Compiled, Driver, Info, MAX_GROUPS, Param, Product, Strided};
use super::pool::{Pool, size_class};
use crate::backend::{Fault, Traffic};
use crate::ir::Prepared;
use crate::value::{DType, Matrix};
use smallvec::SmallVec;
use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Clones are one device.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    // These hold what the driver made, so they are dropped before it.
    pool: Mutex<Pool>,
    kernels: Mutex<HashMap<Box<str>, Arc<Compiled>>>,
    traffic: Mutex<Traffic>,
    prepared: Prepared,
    /// Entries of work since the last wait.
    queued: AtomicUsize,
    driver: Box<dyn Driver>,
}

/// Memory from a device's pool, to which it goes back.
pub struct Block {
    allocation: Option<Allocation>,
    bytes: usize,
    device: Device,
}

impl Block {
    pub fn device(&self) -> &Device {
        &self.device
    }

    fn allocation(&self) -> &Allocation {
        self.allocation.as_ref().expect("only dropping takes it")
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(allocation) = self.allocation.take() {
            locked(&self.device.0.pool).give_back(self.bytes, allocation);
        }
    }
}

/// An argument of a kernel. Memory is a whole buffer: a view's offset goes in a word.
#[derive(Clone)]
pub enum Arg {
    Memory(Arc<Block>),
    Word(u64),
}

impl From<usize> for Arg {
    fn from(size: usize) -> Self {
        Arg::Word(size as u64)
    }
}

impl From<i64> for Arg {
    fn from(value: i64) -> Self {
        Arg::Word(value as u64)
    }
}

impl From<Arc<Block>> for Arg {
    fn from(block: Arc<Block>) -> Self {
        Arg::Memory(block)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn block_of(matrix: &Matrix) -> Option<Arc<Block>> {
    matrix.device_copy()?.clone().downcast().ok()
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl std::fmt::Debug for Device {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.info().id)
    }
}

impl Device {
    pub fn new(driver: Box<dyn Driver>) -> Self {
        let (pool, kernels, traffic, prepared, queued) = Default::default();
        Self(Arc::new(Shared { pool, kernels, traffic, prepared, queued, driver }))
    }

    /// The device that has a copy of the matrix's entries.
    pub fn of(matrix: &Matrix) -> Option<&Device> {
        Some(&matrix.device_copy()?.downcast_ref::<Block>()?.device)
    }

    pub fn info(&self) -> &Info {
        self.0.driver.info()
    }

    /// Keeps generated text that belongs to no instruction.
    pub fn prepared(&self) -> &Prepared {
        &self.0.prepared
    }

    /// Since it was opened.
    pub fn traffic(&self) -> Traffic {
        *locked(&self.0.traffic)
    }

    /// How many distinct kernels it has compiled.
    pub fn kernel_count(&self) -> usize {
        locked(&self.0.kernels).len()
    }

    pub fn wait(&self) -> Result<(), Fault> {
        self.0.queued.store(0, Relaxed);
        Ok(self.0.driver.wait()?)
    }

    /// Before work on this many entries. The host must not run so far ahead that the queue fills
    /// its memory, or that an interrupt comes long after the device could have stopped.
    pub fn pace(&self, work: usize) -> Result<(), Fault> {
        const LAUNCH: usize = 1 << 20;
        let most = if self.info().is_gpu { 1 << 31 } else { 1 << 28 };
        if self.0.queued.fetch_add(work.clamp(LAUNCH, most), Relaxed) >= most {
            self.wait()?;
        }
        Ok(())
    }

    /// Adds the arithmetic of a product, which its entries do not show, to what `pace` counts.
    pub fn count_terms(&self, terms: usize) {
        let terms_an_entry = if self.info().is_gpu { 16 } else { 1 };
        self.0.queued.fetch_add(terms / terms_an_entry, Relaxed);
    }

    /// Gives freed memory back to the driver.
    pub fn release_freed(&self) {
        locked(&self.0.pool).release();
    }

    pub fn need(&self, dtype: DType) -> Result<(), Fault> {
        if dtype == DType::F64 && !self.info().has_f64 {
            return Err(DeviceError::NoF64 { device: self.info().id.clone() }.into());
        }
        Ok(())
    }

    fn block(&self, needed: u128, what: impl FnOnce() -> String) -> Result<Arc<Block>, Fault> {
        let (mut pool, info) = (locked(&self.0.pool), self.info());
        let exact = usize::try_from(needed).ok().filter(|&bytes| bytes <= info.memory);
        let largest = self.0.driver.largest_allocation();
        if let Some(needed) = exact.filter(|&bytes| bytes > largest) {
            let device = info.id.clone();
            return Err(DeviceError::TooLarge { what: what(), device, needed, largest }.into());
        }
        // Rounding up must not be what leaves no room.
        for bytes in exact.and_then(size_class).into_iter().chain(exact.filter(|&bytes| bytes > 0))
        {
            if let allocation @ Some(_) = pool.take(bytes, &*self.0.driver)? {
                return Ok(Arc::new(Block { allocation, bytes, device: self.clone() }));
            }
        }
        let (device, held, total) = (info.id.clone(), pool.live, info.memory);
        Err(DeviceError::OutOfMemory { what: what(), device, needed, held, total }.into())
    }

    /// Working space, whose content is left over from earlier use.
    pub fn scratch(&self, bytes: usize) -> Result<Arc<Block>, Fault> {
        self.block(bytes as u128, || "the working space of this step".into())
    }

    /// A contiguous matrix with one holder, whose entries are left over from earlier use, and its memory.
    pub fn matrix(
        &self,
        dtype: DType,
        [rows, cols]: [usize; 2],
    ) -> Result<(Matrix, Arc<Block>), Fault> {
        self.need(dtype)?;
        let needed = (rows as u128 * cols as u128).saturating_mul(dtype.bytes() as u128);
        let block = self.block(needed, || format!("a {rows}×{cols} {dtype} matrix"))?;
        Ok((Matrix::remote(block.clone(), dtype, rows, cols), block))
    }

    /// Whether a view's buffer is on a device already, or would leave room to work in.
    pub fn takes_whole_buffer(&self, view: &Matrix) -> bool {
        let room = self.0.driver.largest_allocation().min(self.info().memory / 2);
        view.device_copy().is_some() || view.buffer_len() * view.dtype().bytes() <= room
    }

    /// A matrix's whole buffer, for a kernel to read. It is uploaded once, and then kept. The
    /// matrix must be on this device or on the host.
    pub fn reading(&self, matrix: &Matrix) -> Result<Arc<Block>, Fault> {
        if let Some(block) = block_of(matrix).filter(|block| block.device == *self) {
            return Ok(block);
        }
        self.need(matrix.dtype())?;
        let (bytes, [rows, cols]) = (matrix.bytes(), matrix.shape());
        let what = || format!("a {rows}×{cols} {} matrix", matrix.dtype());
        let block = self.block(bytes.len() as u128, what)?;
        self.upload(&block, bytes)?;
        matrix.keep_device_copy(block.clone());
        Ok(block)
    }

    /// A matrix's whole buffer, for a kernel to change. `None` unless the matrix is writable and
    /// belongs on this device. Views that the kernel reads must be bound, and dropped, first.
    pub fn writing(&self, matrix: &mut Matrix) -> Result<Option<Arc<Block>>, Fault> {
        if !matrix.is_writable() || Device::of(matrix).is_some_and(|home| home != self) {
            return Ok(None);
        }
        let block = self.reading(matrix)?;
        Ok(matrix.leave_host().map(|_| block))
    }

    pub fn upload(&self, to: &Block, bytes: &[u8]) -> Result<(), Fault> {
        if !bytes.is_empty() {
            self.0.driver.upload(to.allocation(), bytes)?;
            locked(&self.0.traffic).uploads.count(bytes.len());
        }
        Ok(())
    }

    /// Waits for the device.
    pub fn download(&self, from: &Block, offset: usize, into: &mut [u8]) -> Result<(), Fault> {
        if !into.is_empty() {
            self.0.driver.download(from.allocation(), offset, into)?;
            locked(&self.0.traffic).downloads.count(into.len());
        }
        Ok(())
    }

    /// The vendor's own copy, to compare kernels with.
    pub fn copy(&self, from: &Block, to: &Block, bytes: usize) -> Result<(), Fault> {
        Ok(self.0.driver.copy(from.allocation(), to.allocation(), bytes)?)
    }

    /// Enough groups for `EACH` over this many positions.
    pub fn groups_for(&self, count: usize) -> usize {
        count.div_ceil(self.info().group_size).min(MAX_GROUPS)
    }

    /// Queues `source`, which defines one `KERNEL` in the words of `dialect.h`, and is compiled at
    /// its first launch. No groups is no launch.
    pub fn launch(&self, source: &str, groups: usize, args: &[Arg]) -> Result<(), Fault> {
        if groups == 0 {
            return Ok(());
        }
        let params = args.iter().map(|arg| match arg {
            Arg::Memory(block) => Param::Memory(block.allocation()),
            Arg::Word(word) => Param::Word(*word),
        });
        let params: SmallVec<[Param; 32]> = params.collect();
        self.0.driver.launch(&*self.compiled(source)?, groups, &params)?;
        locked(&self.0.traffic).launches += 1;
        Ok(())
    }

    fn compiled(&self, source: &str) -> Result<Arc<Compiled>, Fault> {
        let mut kernels = locked(&self.0.kernels);
        if let Some(kernel) = kernels.get(source) {
            return Ok(kernel.clone());
        }
        let Info { group_size, has_f64, .. } = self.info();
        let floats = if *has_f64 { "#define HAS_F64\n" } else { "" };
        let dialect = include_str!("dialect.h");
        let whole = format!("#define GROUP {group_size}\n{floats}{dialect}{source}");
        let kernel = Arc::new(self.0.driver.compile(&whole)?);
        kernels.insert(source.into(), kernel.clone());
        Ok(kernel)
    }

    pub fn has_product(&self, dtype: DType) -> bool {
        dtype.is_float() && self.0.driver.has_product()
    }

    /// Queues `c = a @ b` with the vendor's library. False if that has no such product.
    pub fn product(&self, a: &Matrix, b: &Matrix, c: &Block) -> Result<bool, Fault> {
        let blocks = [self.reading(a)?, self.reading(b)?];
        let strided = |at: usize, matrix: &Matrix| Strided {
            memory: blocks[at].allocation(),
            offset: matrix.offset(),
            strides: matrix.strides(),
        };
        let queued = self.0.driver.product(&Product {
            dtype: a.dtype(),
            rows: a.rows(),
            depth: a.cols(),
            cols: b.cols(),
            a: strided(0, a),
            b: strided(1, b),
            c: c.allocation(),
        })?;
        locked(&self.0.traffic).launches += usize::from(queued);
        Ok(queued)
    }
}
