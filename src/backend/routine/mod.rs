//! What the routines of every backend share: reading and checking operands, and deciding when a
//! buffer is changed in place.

pub mod indexed;
pub mod join;
mod operands;

pub use operands::{Matrices, Operands};

use super::Fault;
use crate::value::{DType, Matrix};

/// The few steps that the shared code leaves to a backend.
pub trait Worker: Copy {
    /// Contiguous, with one holder. Its entries are left over from earlier use.
    fn matrix(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault>;

    /// A contiguous copy with one holder.
    fn copy(self, matrix: &Matrix) -> Result<Matrix, Fault>;

    /// The indices as this backend reads them, if all are inside that axis of `shape`.
    fn indices(self, indices: &Matrix, axis: usize, shape: [usize; 2]) -> Result<Matrix, Fault>;

    /// Writes the blocks one under another, from row `first` of a contiguous, writable matrix.
    fn stack(self, blocks: &[Matrix], joined: &mut Matrix, first: usize) -> Result<(), Fault>;

    /// Fills a contiguous, writable matrix.
    fn side_by_side(self, blocks: &[Matrix], joined: &mut Matrix) -> Result<(), Fault>;
}

/// For what the checker has already ruled out.
pub fn require(holds: bool, otherwise: &'static str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::Malformed(otherwise)) }
}

/// A row or a column, as a column.
pub fn column(vector: &Matrix) -> Result<Matrix, Fault> {
    let [rows, cols] = vector.shape();
    if vector.numel() == 0 {
        return Ok(vector.clone().reshaped(0, 1).unwrap_or_else(|empty| empty));
    }
    require(rows == 1 || cols == 1, "a vector is needed")?;
    Ok(if cols == 1 { vector.clone() } else { vector.clone().transposed() })
}

pub fn product_shape(a: &Matrix, b: &Matrix) -> Result<[usize; 2], Fault> {
    require(a.cols() == b.rows(), "a product's inner sizes differ")?;
    Ok([a.rows(), b.cols()])
}

pub fn check_mask(matrix: &Matrix, mask: &Matrix) -> Result<(), Fault> {
    require(matrix.shape() == mask.shape(), "a mask has another shape")
}

/// How many ints `randint` chooses among.
pub fn interval_len(low: i64, high: i64) -> Result<u64, Fault> {
    if low < high { Ok(high.abs_diff(low)) } else { Err(Fault::EmptyInterval { low, high }) }
}

#[derive(Clone, Copy)]
pub enum Scan {
    Sum,
    Product,
}

pub const NO_SCAN: Fault = Fault::Malformed("a scan takes `i64` or a float");
