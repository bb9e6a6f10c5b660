//! Entries that an embedder lends for one run.

use super::{DType, Element};

#[derive(Debug)]
pub struct Lent {
    dtype: DType,
    first: *const u8,
    len: usize,
}

// SAFETY: it stands for a `&[T]`, and every element type is `Sync`.
unsafe impl Send for Lent {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lent {}

impl Lent {
    /// # Safety
    /// `entries` must stay borrowed for as long as the result is read.
    pub unsafe fn new<T: Element>(entries: &[T]) -> Self {
        Self { dtype: T::DTYPE, first: entries.as_ptr().cast(), len: entries.len() }
    }

    pub fn layout(&self) -> (DType, usize) {
        (self.dtype, self.len)
    }

    #[inline]
    pub fn entries<T: Element>(&self) -> Option<&[T]> {
        // SAFETY: these are the parts of a slice of `T`, which `new`'s caller keeps borrowed.
        let entries = || unsafe { std::slice::from_raw_parts(self.first.cast(), self.len) };
        (self.dtype == T::DTYPE).then(entries)
    }
}
