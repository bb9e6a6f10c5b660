//! A matrix's entries without its borrow, so that threads can write separate blocks of it.

use crate::backend::cpu::kernel::rect::Rect;
use crate::backend::layout::Layout;
use crate::value::{Matrix, Range, with_element};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub struct Grid {
    buffer: *mut u8,
    pub(super) entry_bytes: usize,
    pub layout: Layout,
}

// SAFETY: a grid is only an address. Whatever follows it is `unsafe`, and answers for races.
unsafe impl Send for Grid {}
// SAFETY: as for `Send`.
unsafe impl Sync for Grid {}

impl Grid {
    #[inline]
    pub fn reading(matrix: &Matrix) -> Self {
        let buffer = with_element!(matrix.dtype(), T => matrix.buffer::<T>().as_ptr().cast::<u8>());
        Self::over(buffer.cast_mut(), matrix)
    }

    /// The matrix must be its buffer's only holder.
    #[inline]
    pub fn writing(matrix: &mut Matrix) -> Self {
        let buffer = with_element!(matrix.dtype(), T => {
            matrix.buffer_mut::<T>().expect("the other holders are gone").as_mut_ptr().cast()
        });
        Self::over(buffer, matrix)
    }

    #[inline]
    fn over(buffer: *mut u8, matrix: &Matrix) -> Self {
        Self { buffer, entry_bytes: matrix.dtype().bytes(), layout: Layout::of(matrix) }
    }

    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    pub fn slice(self, ranges: [Range; 2]) -> Self {
        self.with_layout(self.layout.slice(ranges))
    }

    pub fn shares_buffer(self, other: Grid) -> bool {
        self.buffer == other.buffer
    }

    /// A register that holds `tile` of this grid, row by row.
    #[inline(always)]
    pub(super) fn register(self, buffer: *mut u8, tile: Rect) -> Self {
        Self { buffer, layout: Layout { offset: 0, strides: [tile.shape[1], 1] }, ..self }
    }

    /// The grid whose first entry is this one's at `start`.
    #[inline(always)]
    pub fn at(self, start: [usize; 2]) -> Self {
        self.with_layout(Layout { offset: self.layout.position(start), ..self.layout })
    }

    #[inline(always)]
    pub(super) fn first(self) -> *mut u8 {
        self.buffer.wrapping_add(self.layout.offset * self.entry_bytes)
    }

    /// # Safety
    /// Both grids must cover `shape` with entries of one type, and not overlap. `to` must be
    /// writable, and no other thread may use what is written or write what is read.
    pub unsafe fn copy_to(self, to: Grid, shape: [usize; 2]) {
        let (arch, from) = (Arch::new(), self);
        if from.layout.is_dense(shape) && to.layout.is_dense(shape) {
            let bytes = shape[0] * shape[1] * self.entry_bytes;
            // SAFETY: the caller's promise.
            return unsafe { to.first().copy_from_nonoverlapping(from.first(), bytes) };
        }
        match self.entry_bytes {
            1 => arch.dispatch(Copying::<u8> { from, to, shape, entry: PhantomData }),
            4 => arch.dispatch(Copying::<u32> { from, to, shape, entry: PhantomData }),
            _ => arch.dispatch(Copying::<u64> { from, to, shape, entry: PhantomData }),
        }
    }
}

/// A shorter row is not worth a loop of its own.
const SHORT: usize = 8;

struct Copying<T> {
    from: Grid,
    to: Grid,
    shape: [usize; 2],
    entry: PhantomData<T>,
}

impl<T: Copy> WithSimd for Copying<T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let (from, to) = (self.from.first().cast::<T>(), self.to.first().cast::<T>());
        let (from_strides, to_strides) = (self.from.layout.strides, self.to.layout.strides);
        let [rows, cols] = self.shape;
        let by_column =
            rows > cols && cols < SHORT || rows >= SHORT && self.to.layout.is_transposed();
        let (outer, inner) = if by_column { (1, 0) } else { (0, 1) };
        let len = self.shape[inner];
        for line in 0..self.shape[outer] {
            // SAFETY: every index is inside `shape`, which the caller of `copy_to` vouches for.
            unsafe {
                let (from, to) =
                    (from.add(line * from_strides[outer]), to.add(line * to_strides[outer]));
                match (from_strides[inner], to_strides[inner]) {
                    (1, 1) => to.copy_from_nonoverlapping(from, len),
                    (0, 1) if len >= SHORT => {
                        // The last chunk overlaps the one before it, in place of a scalar tail.
                        let chunk = [from.read(); SHORT];
                        for index in 0..len / SHORT {
                            to.cast::<[T; SHORT]>().add(index).write(chunk);
                        }
                        to.add(len - SHORT).cast::<[T; SHORT]>().write(chunk);
                    }
                    (from_step, to_step) => {
                        for index in 0..len {
                            to.add(index * to_step).write(from.add(index * from_step).read());
                        }
                    }
                }
            }
        }
    }
}
