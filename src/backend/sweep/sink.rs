//! A tall result that threads fill, each its own rows.

use crate::backend::scale::contiguous;
use crate::backend::{Context, Fault};
use crate::value::{Matrix, with_element};
use ndarray::ArrayView2;
use std::ops::Range;

pub struct Sink {
    matrix: Matrix,
    /// Its first entry, unless it is on disk.
    first: Option<*mut u8>,
}

// SAFETY: whatever follows the pointer is `unsafe`, and answers for races.
unsafe impl Sync for Sink {}

impl Sink {
    /// The matrix is contiguous, and in a temporary file or else writable.
    pub fn new(mut matrix: Matrix) -> Self {
        let first = with_element!(matrix.dtype(), T => {
            matrix.as_slice_mut::<T>().map(|entries| entries.as_mut_ptr().cast())
        });
        Self { matrix, first }
    }

    pub fn finish(self) -> Matrix {
        self.matrix
    }

    fn address(&self, row: usize) -> Option<*mut u8> {
        Some(self.first?.wrapping_add(row * self.matrix.cols() * self.matrix.dtype().bytes()))
    }

    /// What these rows hold now, of a matrix in memory.
    ///
    /// # Safety
    /// The rows are in the matrix. No one writes them, and the sink lives, while the result is read.
    pub unsafe fn lend(&self, rows: Range<usize>) -> Matrix {
        let first = self.address(rows.start).expect("only a matrix in memory lends its rows");
        let shape = (rows.len(), self.matrix.cols());
        // SAFETY: the matrix is contiguous, and the rest is the caller's promise.
        with_element!(self.matrix.dtype(), T => unsafe {
            Matrix::lent(ArrayView2::from_shape_ptr(shape, first.cast::<T>()))
        })
    }

    /// # Safety
    /// No one else uses these rows meanwhile, and `block` is not lent from them.
    pub unsafe fn write(&self, row: usize, block: &Matrix, context: &Context) -> Result<(), Fault> {
        let own = &self.matrix;
        assert!((block.dtype(), block.cols()) == (own.dtype(), own.cols()));
        assert!(row + block.rows() <= own.rows());
        let block = contiguous(block, context)?;
        let bytes = block.entry_bytes();
        match self.address(row) {
            // SAFETY: the block fits, and the rest is the caller's promise.
            Some(to) => unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) },
            None => own.write_rows_on_disk(row, bytes)?,
        }
        Ok(())
    }
}
