//! A matrix's entries without its borrow, so that threads can write separate blocks of it.

use super::transpose::transpose;
use crate::backend::cpu::kernel::rect::Rect;
use crate::backend::layout::Layout;
use crate::value::{Matrix, Range, with_element};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub struct Grid {
    buffer: *mut u8,
    pub(super) entry_bytes: usize,
    /// Whether the buffer is too large for a core's own cache.
    pub(super) is_large: bool,
    pub layout: Layout,
}

// SAFETY: a grid is only an address. Whatever follows it is `unsafe`, and answers for races.
unsafe impl Send for Grid {}
// SAFETY: as for `Send`.
unsafe impl Sync for Grid {}

impl Grid {
    #[inline(always)]
    pub fn reading(matrix: &Matrix) -> Self {
        let grid = with_element!(matrix.dtype(), T => {
            Self::over(std::ptr::from_ref(matrix.buffer::<T>()).cast_mut(), Layout::of(matrix))
        });
        // What is lent may be a block of something larger.
        Self { is_large: grid.is_large || matrix.is_lent(), ..grid }
    }

    /// The matrix must be its buffer's only holder.
    #[inline(always)]
    pub fn writing(matrix: &mut Matrix) -> Self {
        let layout = Layout::of(matrix);
        with_element!(matrix.dtype(), T => {
            Self::over(matrix.buffer_mut::<T>().expect("the other holders are gone"), layout)
        })
    }

    #[inline(always)]
    fn over<T>(buffer: *mut [T], layout: Layout) -> Self {
        let entry_bytes = size_of::<T>();
        Self {
            buffer: buffer.cast(),
            entry_bytes,
            is_large: buffer.len() * entry_bytes > 1 << 20,
            layout,
        }
    }

    pub fn with_layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    #[inline]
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

    /// Like `copy_to`, with no choice of instructions to pay for.
    ///
    /// # Safety
    /// As for `copy_to`.
    #[inline(always)]
    pub unsafe fn copy_few(self, to: Grid, shape: [usize; 2]) {
        // SAFETY: the caller's promise.
        unsafe {
            if self.entry_bytes != size_of::<u64>()
                || self.layout.is_dense(shape) && to.layout.is_dense(shape)
            {
                return self.copy_to(to, shape);
            }
            for row in 0..shape[0] {
                for col in 0..shape[1] {
                    let entry = self.at([row, col]).first().cast::<u64>().read();
                    to.at([row, col]).first().cast::<u64>().write(entry);
                }
            }
        }
    }

    /// # Safety
    /// Both grids must cover `shape` with entries of one type, and not overlap. `to` must be
    /// writable, and no other thread may use what is written or write what is read.
    #[inline(always)]
    pub unsafe fn copy_to(self, to: Grid, shape: [usize; 2]) {
        let from = self;
        if from.layout.is_dense(shape) && to.layout.is_dense(shape) {
            let bytes = shape[0] * shape[1] * self.entry_bytes;
            // SAFETY: the caller's promise.
            return unsafe { to.first().copy_from_nonoverlapping(from.first(), bytes) };
        }
        match self.entry_bytes {
            1 => Arch::new().dispatch(Copying::<u8> { from, to, shape, entry: PhantomData }),
            4 => Arch::new().dispatch(Copying::<u32> { from, to, shape, entry: PhantomData }),
            _ => Arch::new().dispatch(Copying::<u64> { from, to, shape, entry: PhantomData }),
        }
    }
}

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
        let by_column = cols == 1 || rows > 1 && self.to.layout.is_transposed();
        let (outer, inner) = if by_column { (1, 0) } else { (0, 1) };
        let (count, len) = (self.shape[outer], self.shape[inner]);
        let lines = Lines { from, to, steps: [from_strides[outer], to_strides[outer]], count, len };
        // SAFETY: every index is inside `shape`, which the caller of `copy_to` vouches for.
        unsafe {
            match (from_strides[inner], to_strides[inner]) {
                (1, 1) => lines.copy::<false>(),
                (0, 1) => lines.copy::<true>(),
                (step, 1)
                    if lines.steps[0] == 1
                        && transpose(from, step, to, lines.steps[1], [len, count]) => {}
                _ => {
                    // A short line is not worth a loop of its own.
                    let (outer, inner) =
                        if len < count.min(8) { (inner, outer) } else { (outer, inner) };
                    for line in 0..self.shape[outer] {
                        let (from, to) = (
                            from.add(line * from_strides[outer]),
                            to.add(line * to_strides[outer]),
                        );
                        for index in 0..self.shape[inner] {
                            to.add(index * to_strides[inner])
                                .write(from.add(index * from_strides[inner]).read());
                        }
                    }
                }
            }
        }
    }
}

/// Runs of adjacent entries to write, each from a run or from one entry that is `REPEATED`.
struct Lines<T> {
    from: *const T,
    to: *mut T,
    /// From one line to the next, on each side.
    steps: [usize; 2],
    count: usize,
    len: usize,
}

impl<T: Copy> Lines<T> {
    #[inline(always)]
    unsafe fn copy<const REPEATED: bool>(self) {
        // SAFETY: the contract of `Grid::copy_to`, and no chunk is longer than a line.
        unsafe {
            match self.len {
                0 => {}
                1 => self.in_chunks::<1, REPEATED>(),
                2..4 => self.in_chunks::<2, REPEATED>(),
                4..8 => self.in_chunks::<4, REPEATED>(),
                8..16 => self.in_chunks::<8, REPEATED>(),
                _ => self.in_chunks::<16, REPEATED>(),
            }
        }
    }

    /// The last chunk overlaps the one before it, in place of a scalar tail.
    #[inline(always)]
    unsafe fn in_chunks<const N: usize, const REPEATED: bool>(self) {
        let last = self.len - N;
        for line in 0..self.count {
            // SAFETY: the caller's promise.
            unsafe {
                let (from, to) =
                    (self.from.add(line * self.steps[0]), self.to.add(line * self.steps[1]));
                let repeated = [from.read(); N];
                let copy = |at: usize| {
                    let chunk =
                        if REPEATED { repeated } else { from.add(at).cast::<[T; N]>().read() };
                    to.add(at).cast::<[T; N]>().write(chunk);
                };
                copy(0);
                let mut at = 0;
                while at < last {
                    at = (at + N).min(last);
                    copy(at);
                }
            }
        }
    }
}
