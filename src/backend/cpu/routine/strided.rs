//! Typed views of a matrix's entries, whatever its strides.

use crate::value::{Element, Matrix};
use faer::{MatMut, MatRef};

#[derive(Clone, Copy)]
pub struct Grid<'a, T> {
    entries: &'a [T],
    down: usize,
    across: usize,
}

impl<'a, T: Element> Grid<'a, T> {
    #[inline]
    pub fn of(matrix: &'a Matrix) -> Self {
        let [down, across] = matrix.strides();
        Self { entries: &matrix.buffer()[matrix.offset()..], down, across }
    }

    #[inline(always)]
    pub fn at(self, row: usize, col: usize) -> T {
        self.entries[row * self.down + col * self.across]
    }

    /// A row's first `len` entries, if they are adjacent.
    #[inline(always)]
    pub fn row(self, row: usize, len: usize) -> Option<&'a [T]> {
        (self.across == 1).then(|| &self.entries[row * self.down..][..len])
    }

    /// Fills `out` with a row's entries from `col` on.
    #[inline(always)]
    pub fn read_row(self, row: usize, col: usize, out: &mut [T]) {
        if self.across == 1 && out.len() >= 8 {
            out.copy_from_slice(&self.entries[row * self.down + col..][..out.len()]);
        } else {
            out.iter_mut().zip(col..).for_each(|(entry, col)| *entry = self.at(row, col));
        }
    }
}

/// The entries of a matrix that is known to be contiguous.
#[inline]
pub fn entries<T: Element>(matrix: &Matrix) -> &[T] {
    matrix.as_slice().expect("the caller made it contiguous")
}

/// The entries of a matrix that the caller has just made.
#[inline]
pub fn entries_mut<T: Element>(matrix: &mut Matrix) -> &mut [T] {
    matrix.as_slice_mut().expect("a new matrix is contiguous and has one holder")
}

/// Turns the lanes along `axis` into rows, and back.
pub fn lanes_as_rows(matrix: Matrix, axis: usize) -> Matrix {
    if axis == 0 { matrix.transposed() } else { matrix }
}

/// faer picks its kernel by which stride is 1, also along an axis of one entry.
fn faer_strides(matrix: &Matrix) -> [isize; 2] {
    [0, 1].map(|axis| if matrix.shape()[axis] > 1 { matrix.strides()[axis] as isize } else { 1 })
}

pub fn mat<T: Element>(matrix: &Matrix) -> MatRef<'_, T> {
    let [down, across] = faer_strides(matrix);
    let first = matrix.buffer::<T>()[matrix.offset()..].as_ptr();
    // SAFETY: a matrix's entries lie inside its buffer, which is borrowed for the view's lifetime.
    unsafe { MatRef::from_raw_parts(first, matrix.rows(), matrix.cols(), down, across) }
}

/// The matrix must be writable.
pub fn mat_mut<T: Element>(matrix: &mut Matrix) -> MatMut<'_, T> {
    assert!(matrix.is_writable());
    let ([rows, cols], [down, across]) = (matrix.shape(), faer_strides(matrix));
    let offset = matrix.offset();
    let first = matrix.buffer_mut::<T>().expect("it is writable")[offset..].as_mut_ptr();
    // SAFETY: as in `mat`; the borrow is exclusive, and a writable matrix's entries are distinct.
    unsafe { MatMut::from_raw_parts_mut(first, rows, cols, down, across) }
}
