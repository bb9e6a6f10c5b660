//! A product's operands as the kernels see them: addresses and strides.

use super::Store;
use super::lanes::{Lanes, Run, lanes};
use crate::backend::cpu::fetch;
use pulp::Simd;
use std::ops::Range;

/// In bytes. Rows up to this long come from memory twice as fast one by one as side by side.
pub const SHORT_ROW: usize = 2048;

#[derive(Clone, Copy)]
pub struct Place<T> {
    pub first: *mut T,
    pub down: isize,
    pub across: isize,
}

impl<T: Copy> Place<T> {
    #[inline(always)]
    pub fn at(self, row: usize, col: usize) -> *mut T {
        self.first.wrapping_offset(row as isize * self.down + col as isize * self.across)
    }

    #[inline(always)]
    pub fn from(self, row: usize, col: usize) -> Self {
        Self { first: self.at(row, col), ..self }
    }

    #[inline(always)]
    pub fn transposed(self) -> Self {
        Self { first: self.first, down: self.across, across: self.down }
    }

    #[inline(always)]
    pub fn row_bytes(self) -> usize {
        self.down.unsigned_abs() * size_of::<T>()
    }

    /// How many entries ahead to prefetch. It reaches past a block's end, where a caller that
    /// streams has its next block.
    #[inline(always)]
    pub fn lead(self) -> isize {
        (if self.row_bytes() <= SHORT_ROW { SHORT_ROW } else { 512 } / size_of::<T>()) as isize
    }
}

/// `a @ b`, to be stored in `out`. A block is *valid* when no size is 0, `a` and `b` are readable at
/// these sizes, and nothing else reaches the entries of `out`. Parts of a valid block are valid.
#[derive(Clone, Copy)]
pub struct Block<T> {
    pub out: Place<T>,
    pub a: Place<T>,
    pub b: Place<T>,
    pub rows: usize,
    pub inner: usize,
    pub cols: usize,
    pub store: Store,
}

impl<T: Lanes> Block<T> {
    #[inline(always)]
    pub fn with_rows(self, Range { start, end }: Range<usize>) -> Self {
        let rows = end.min(self.rows) - start;
        Self { out: self.out.from(start, 0), a: self.a.from(start, 0), rows, ..self }
    }

    #[inline(always)]
    pub fn with_cols(self, Range { start, end }: Range<usize>) -> Self {
        let cols = end.min(self.cols) - start;
        Self { out: self.out.from(0, start), b: self.b.from(0, start), cols, ..self }
    }

    /// These terms of each sum. Those before them must have been stored.
    #[inline(always)]
    pub fn with_terms(self, Range { start, end }: Range<usize>) -> Self {
        let store = if start > 0 && self.store == Store::Replace { Store::Add } else { self.store };
        let inner = end.min(self.inner) - start;
        Self { a: self.a.from(0, start), b: self.b.from(start, 0), inner, store, ..self }
    }

    /// # Safety
    /// The block must be valid and have this row, and `run` must span its columns.
    #[inline(always)]
    pub unsafe fn store_row<S: Simd, const N: usize>(
        &self,
        run: Run<T, S, N>,
        row: usize,
        sums: [T::Vector<S>; N],
    ) {
        // SAFETY: the caller's promise, and vectors are arrays of entries.
        unsafe {
            if self.out.across == 1 {
                run.store(self.store, self.out.at(row, 0), sums);
            } else {
                let spilled = sums;
                self.scatter(row, spilled.as_ptr().cast());
            }
        }
    }

    #[inline(never)]
    unsafe fn scatter(&self, row: usize, sums: *const T) {
        for col in 0..self.cols {
            // SAFETY: as in `store_row`.
            unsafe { self.store.apply(&mut *self.out.at(row, col), *sums.add(col)) }
        }
    }
}

/// Asks for the cache lines of `vectors` vectors, which need not exist.
#[inline(always)]
pub fn prefetch<T: Lanes, S: Simd>(first: *const T, vectors: usize) {
    for line in 0..(vectors * lanes::<T, S>() * size_of::<T>()).div_ceil(64) {
        fetch(first.cast::<u8>().wrapping_add(64 * line));
    }
}

/// Cuts `0..len` into ranges of `step`. The last one may reach past `len`.
#[inline(always)]
pub fn steps(len: usize, step: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end;
        end += step;
        (start < len).then_some(start..end)
    })
}
