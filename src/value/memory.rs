//! The buffers behind matrices: counted against a limit, and reused when freed.

use super::far::Far;
use super::lent::Lent;
use super::remote::{DeviceCopy, Remote};
use super::shared::Shared;
use super::{DType, Element, Matrix, system, with_element};
use ndarray::Array1;
use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

/// Smaller buffers are left to `Shared` and the system allocator, which reuse them well.
const POOLED_BYTES: usize = 1 << 17;
/// Each block of a sweep asks for the same buffers, and new ones would be zeroed.
const POOLED_SCRATCH_BYTES: usize = 1 << 10;
const POOLED_BUFFERS: usize = 32;

#[derive(Debug)]
pub enum Data {
    Bool(Array1<bool>),
    U8(Array1<u8>),
    I32(Array1<i32>),
    I64(Array1<i64>),
    F32(Array1<f32>),
    F64(Array1<f64>),
    Lent(Lent),
    Remote(Box<Remote>),
    Far(Box<Far>),
}

impl Data {
    pub(super) fn empty() -> Self {
        Data::U8(Array1::from_vec(Vec::new()))
    }

    #[inline]
    fn layout(&self) -> (DType, usize) {
        match self {
            Data::Bool(entries) => (DType::Bool, entries.len()),
            Data::U8(entries) => (DType::U8, entries.len()),
            Data::I32(entries) => (DType::I32, entries.len()),
            Data::I64(entries) => (DType::I64, entries.len()),
            Data::F32(entries) => (DType::F32, entries.len()),
            Data::F64(entries) => (DType::F64, entries.len()),
            Data::Lent(lent) => lent.layout(),
            Data::Remote(remote) => (remote.dtype, remote.len),
            Data::Far(far) => (far.dtype, far.len),
        }
    }

    fn bytes(&self) -> usize {
        let (dtype, len) = self.layout();
        dtype.bytes() * len
    }
}

#[derive(Debug)]
pub(super) struct Buffer {
    pub data: Data,
    pub device: OnceLock<DeviceCopy>,
    /// Constants belong to a program, not to any one run's memory.
    owner: Option<Memory>,
    /// By `Memory::matrix`. An embedder's array may have any capacity behind its entries.
    is_made: bool,
}

impl Buffer {
    pub fn unowned(data: Data) -> Self {
        Self { data, device: OnceLock::new(), owner: None, is_made: false }
    }

    pub fn len(&self) -> usize {
        self.data.layout().1
    }

    pub fn counted_bytes(&self) -> usize {
        if self.owner.is_some() { self.data.bytes() } else { 0 }
    }

    /// What is lent stays the lender's to count.
    pub fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        if self.owner.is_none()
            && !matches!(self.data, Data::Lent(_) | Data::Remote(_) | Data::Far(_))
        {
            memory.check(self.data.bytes() as u128, || "this array".into())?;
            memory.0.live.fetch_add(self.data.bytes(), Relaxed);
            self.owner = Some(memory.clone());
        }
        Ok(())
    }

    /// Stops counting a buffer of at most `most` bytes that only the host has, and gives its layout.
    #[inline]
    pub fn disown(&mut self, most: usize) -> Option<(DType, usize)> {
        let (dtype, len) = self.data.layout();
        let is_small = dtype.bytes() * len <= most && self.device.get().is_none();
        let Memory(ledger) = self.owner.take_if(|_| is_small && self.is_made)?;
        ledger.live.fetch_sub(dtype.bytes() * len, Relaxed);
        Some((dtype, len))
    }

    /// Gives the entries away, and stops counting them.
    pub fn take<T: Element>(&mut self) -> Option<Array1<T>> {
        self.leave_device();
        let entries = std::mem::replace(T::owned(&mut self.data)?, Array1::from_vec(Vec::new()));
        if let Some(Memory(ledger)) = self.owner.take() {
            ledger.live.fetch_sub(entries.len() * size_of::<T>(), Relaxed);
        }
        Some(entries)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Some(Memory(ledger)) = &self.owner else { return };
        let bytes = self.data.bytes();
        ledger.live.fetch_sub(bytes, Relaxed);
        if bytes >= ledger.pooled_bytes() {
            let mut freed = ledger.freed();
            if freed.len() == POOLED_BUFFERS {
                freed.remove(0);
            }
            freed.push(std::mem::replace(&mut self.data, Data::empty()));
        }
    }
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{what} needs {}, and {} is available", Bytes(*.needed), Bytes(*.available as u128))]
pub struct OutOfMemory {
    pub what: String,
    pub needed: u128,
    pub available: usize,
}

/// A number of bytes, shown for people.
pub struct Bytes(pub u128);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
        let power = (self.0.max(1).ilog10() as usize / 3).min(units.len() - 1);
        let decimals = usize::from(power > 0);
        write!(f, "{:.decimals$} {}", self.0 as f64 / 1000f64.powi(power as i32), units[power])
    }
}

/// One session's memory.
#[derive(Clone, Debug)]
pub struct Memory(Arc<Ledger>);

#[derive(Debug, Default)]
struct Ledger {
    limit: AtomicUsize,
    /// In matrices.
    live: AtomicUsize,
    /// In everything else.
    charged: AtomicUsize,
    peak: AtomicUsize,
    requested: AtomicUsize,
    has_held_sparse: AtomicBool,
    freed: Mutex<Vec<Data>>,
    is_scratch: bool,
    idle_scratch: Mutex<Vec<Memory>>,
}

impl Ledger {
    fn pooled_bytes(&self) -> usize {
        if self.is_scratch { POOLED_SCRATCH_BYTES } else { POOLED_BYTES }
    }

    fn idle_scratch(&self) -> MutexGuard<'_, Vec<Memory>> {
        self.idle_scratch.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn freed(&self) -> MutexGuard<'_, Vec<Data>> {
        self.freed.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Default for Memory {
    /// Limited to the machine's memory: past it the system would kill the process, not refuse.
    fn default() -> Self {
        Self::with_limit(system::physical_memory())
    }
}

impl Memory {
    pub fn with_limit(limit: usize) -> Self {
        Self(Arc::new(Ledger { limit: limit.into(), ..Ledger::default() }))
    }

    pub fn limit(&self) -> usize {
        self.0.limit.load(Relaxed)
    }

    /// Runs `work` as if these bytes, which the caller is about to free, were free already.
    pub fn crediting<R>(&self, bytes: usize, work: impl FnOnce() -> R) -> R {
        let limit = self.0.limit.swap(self.limit().saturating_add(bytes), Relaxed);
        let result = work();
        self.0.limit.store(limit, Relaxed);
        result
    }

    pub fn available(&self) -> usize {
        self.limit().saturating_sub(self.0.live.load(Relaxed) + self.0.charged.load(Relaxed))
    }

    /// A count of no bytes yet.
    pub fn charge(&self) -> Charge {
        Charge { memory: self.clone(), bytes: 0 }
    }

    /// The most bytes that matrices have held at once.
    pub fn peak(&self) -> usize {
        self.0.peak.load(Relaxed)
    }

    /// The bytes of every matrix made so far, freed or not.
    pub fn requested(&self) -> usize {
        self.0.requested.load(Relaxed)
    }

    pub(super) fn note_sparse(&self) {
        self.0.has_held_sparse.store(true, Relaxed);
    }

    pub fn has_held_sparse(&self) -> bool {
        self.0.has_held_sparse.load(Relaxed)
    }

    /// Refuses when `needed` more bytes would pass the limit.
    #[inline]
    pub fn check(&self, needed: u128, what: impl FnOnce() -> String) -> Result<(), OutOfMemory> {
        let available = self.available();
        if needed > available as u128 {
            Err(OutOfMemory { what: what(), needed, available })
        } else {
            Ok(())
        }
    }

    /// Refuses when a matrix of this shape would pass the limit.
    #[inline]
    pub fn check_matrix(&self, dtype: DType, rows: usize, cols: usize) -> Result<(), OutOfMemory> {
        let needed = (rows as u128 * cols as u128).saturating_mul(dtype.bytes() as u128);
        self.check(needed, || describe(dtype, rows, cols))
    }

    /// A contiguous matrix with one holder, whose entries are left over from earlier use.
    #[inline(always)]
    pub fn matrix(&self, dtype: DType, rows: usize, cols: usize) -> Result<Matrix, OutOfMemory> {
        Ok(Matrix::holding(self.buffer(dtype, rows, cols)?, dtype, rows, cols))
    }

    fn buffer(&self, dtype: DType, rows: usize, cols: usize) -> Result<Shared, OutOfMemory> {
        self.check_matrix(dtype, rows, cols)?;
        let len = rows * cols;
        let mut shared = match Shared::spare(dtype, len) {
            Some(spare) => spare,
            None => self.allocate(dtype, rows, cols)?,
        };
        let buffer = shared.get_mut().expect("a new buffer has one holder");
        buffer.owner = Some(self.clone());
        let bytes = buffer.data.bytes();
        let live = self.0.live.fetch_add(bytes, Relaxed) + bytes;
        if live > self.peak() {
            self.0.peak.fetch_max(live, Relaxed);
        }
        self.0.requested.fetch_add(bytes, Relaxed);
        Ok(shared)
    }

    #[inline(never)]
    fn allocate(&self, dtype: DType, rows: usize, cols: usize) -> Result<Shared, OutOfMemory> {
        let len = rows * cols;
        let data = self.reuse(dtype, len).or_else(|| with_element!(dtype, T => fresh::<T>(len)));
        let data = data.ok_or_else(|| OutOfMemory {
            what: describe(dtype, rows, cols),
            needed: (len * dtype.bytes()) as u128,
            available: 0,
        })?;
        Ok(Shared::new(Buffer { data, device: OnceLock::new(), owner: None, is_made: true }))
    }

    /// A contiguous matrix whose entries, row by row, are written by `fill`.
    pub fn build<T: Element, E: From<OutOfMemory>>(
        &self,
        rows: usize,
        cols: usize,
        fill: impl FnOnce(&mut [T]) -> Result<(), E>,
    ) -> Result<Matrix, E> {
        let mut matrix = self.matrix(T::DTYPE, rows, cols)?;
        fill(matrix.as_slice_mut().expect("a new matrix is contiguous and has one holder"))?;
        Ok(matrix)
    }

    /// Gives freed buffers back to the system.
    pub fn release_freed(&self) {
        self.0.freed().clear();
        self.0.idle_scratch().clear();
    }

    /// Lends `work` a memory that no other thread is using, and that does not count against this one.
    pub fn with_scratch<R>(&self, work: impl FnOnce(Memory) -> R) -> R {
        let new = || Ledger { limit: usize::MAX.into(), is_scratch: true, ..Ledger::default() };
        let scratch = self.0.idle_scratch().pop().unwrap_or_else(|| Self(new().into()));
        let result = work(scratch.clone());
        let mut freed = scratch.0.freed();
        if freed.iter().map(Data::bytes).sum::<usize>() > 32 * POOLED_BYTES {
            freed.clear();
        }
        drop(freed);
        self.0.idle_scratch().push(scratch);
        result
    }

    fn reuse(&self, dtype: DType, len: usize) -> Option<Data> {
        let mut wanted = len * dtype.bytes();
        if wanted < self.0.pooled_bytes() {
            return None;
        }
        let mut freed = self.0.freed();
        let fits = |data: &Data| {
            let (held, room) = data.layout();
            held == dtype && (len..=len + len / 8).contains(&room)
        };
        if let Some(index) = freed.iter().rposition(fits) {
            return Some(freed.remove(index));
        }
        // Making room for the new buffer keeps the pool from raising the peak.
        while wanted > 0 && !freed.is_empty() {
            wanted = wanted.saturating_sub(freed.remove(0).bytes());
        }
        None
    }
}

/// The bytes of something other than a matrix, which count against the limit until this is dropped.
#[derive(Debug)]
pub struct Charge {
    memory: Memory,
    bytes: usize,
}

impl Charge {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Changes the count, unless that would pass the limit.
    pub fn set(&mut self, bytes: usize, what: impl FnOnce() -> String) -> Result<(), OutOfMemory> {
        if bytes == self.bytes {
            return Ok(());
        }
        let (ledger, more) = (&self.memory.0, bytes.saturating_sub(self.bytes));
        self.memory.check(more as u128, what)?;
        let before = ledger.charged.fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
        self.bytes = bytes;
        // Buffers that are kept for reuse must not take the total past the limit.
        if (before + more) / POOLED_BYTES > before / POOLED_BYTES {
            let mut freed = ledger.freed();
            if freed.iter().map(Data::bytes).sum::<usize>() > self.memory.available() {
                freed.clear();
            }
        }
        Ok(())
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.memory.0.charged.fetch_sub(self.bytes, Relaxed);
    }
}

fn describe(dtype: DType, rows: usize, cols: usize) -> String {
    format!("a {rows}×{cols} {dtype} matrix")
}

fn fresh<T: Element>(len: usize) -> Option<Data> {
    let mut entries = bytemuck::allocation::try_zeroed_vec::<T>(len).ok()?;
    system::prefer_huge_pages(&mut entries);
    Some(T::wrap(Array1::from_vec(entries)))
}
