//! Entries in a device's memory.
//!
//! A buffer may have its entries on the host, on a device, or in both places. Reading adds a copy
//! where one is missing, and all holders share it; writing drops the other copy.

use super::memory::{Buffer, Data};
use super::{DType, Element, Matrix, Memory, OutOfMemory};
use std::any::Any;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

/// A backend's handle on a whole buffer's entries.
pub type DeviceCopy = Arc<dyn Any + Send + Sync>;

/// What the host knows of a buffer that was last written on a device.
#[derive(Debug)]
pub struct Remote {
    pub dtype: DType,
    pub len: usize,
    fetched: OnceLock<Buffer>,
    peeks: AtomicUsize,
}

impl Remote {
    pub(super) fn data(dtype: DType, len: usize) -> Data {
        Data::Remote(Box::new(Self { dtype, len, fetched: OnceLock::new(), peeks: 0.into() }))
    }

    #[cold]
    pub(super) fn entries<T: Element>(&self) -> Option<&[T]> {
        T::entries(&self.fetched.get()?.data)
    }
}

impl Buffer {
    /// Before the host writes.
    #[cold]
    pub(super) fn leave_device(&mut self) {
        match &mut self.data {
            Data::Remote(remote) => {
                if let Some(fetched) = remote.fetched.take() {
                    *self = fetched;
                }
            }
            _ => self.device = OnceLock::new(),
        }
    }
}

impl Matrix {
    /// A contiguous matrix with one holder, and no entries on the host.
    pub fn remote(copy: DeviceCopy, dtype: DType, rows: usize, cols: usize) -> Self {
        let mut buffer = Buffer::unowned(Remote::data(dtype, rows * cols));
        buffer.device = copy.into();
        Self::over(buffer, dtype, rows, cols)
    }

    /// Whether the host may read the entries. If not, `get` gives `None` and the typed accessors panic.
    #[inline]
    pub fn is_on_host(&self) -> bool {
        !matches!(&self.buffer.data, Data::Remote(remote) if remote.fetched.get().is_none())
    }

    /// Whether a device wrote the entries last. Reading them elsewhere does not change that.
    pub fn is_from_device(&self) -> bool {
        matches!(self.buffer.data, Data::Remote(_))
    }

    #[inline]
    pub fn device_copy(&self) -> Option<&DeviceCopy> {
        self.buffer.device.get()
    }

    /// Keeps a copy of the whole buffer, unless it has one.
    pub fn keep_device_copy(&self, copy: DeviceCopy) {
        self.buffer.device.get_or_init(|| copy);
    }

    /// Before a device writes: drops the host's entries. `None` unless this is the only holder of
    /// a buffer that has a device copy.
    pub fn leave_host(&mut self) -> Option<DeviceCopy> {
        let (copy, dtype, len) = (self.device_copy()?.clone(), self.dtype(), self.buffer_len());
        let buffer = self.buffer.get_mut()?;
        *buffer = Buffer::unowned(Remote::data(dtype, len));
        buffer.device = copy.clone().into();
        Some(copy)
    }

    /// Gives the host the whole buffer, unless it has it. `download` fills a matrix of one row.
    pub fn fetch_with<E: From<OutOfMemory>>(
        &self,
        memory: &Memory,
        download: impl FnOnce(&mut Matrix) -> Result<(), E>,
    ) -> Result<(), E> {
        let Data::Remote(remote) = &self.buffer.data else { return Ok(()) };
        if remote.fetched.get().is_none() {
            memory.check_matrix(remote.dtype, self.rows(), self.cols())?;
            let mut entries = memory.matrix(remote.dtype, 1, remote.len)?;
            download(&mut entries)?;
            let buffer = entries.buffer.get_mut().expect("a new matrix has one holder");
            let buffer = std::mem::replace(buffer, Buffer::unowned(Data::empty()));
            remote.fetched.get_or_init(|| buffer);
        }
        Ok(())
    }

    /// Adds to the cost of the partial reads of a buffer that the host lacks, and gives the total.
    pub fn count_peek(&self, cost: usize) -> usize {
        let Data::Remote(remote) = &self.buffer.data else { return 0 };
        remote.peeks.fetch_add(cost, Relaxed) + cost
    }
}

#[cfg(test)]
mod tests;
