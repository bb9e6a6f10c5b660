//! Describes a product of row-major views in the column-major terms of BLAS.

use crate::backend::gpu::driver::Product;
use crate::value::DType;

/// Column-major storage whose columns start `leading` entries apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stored {
    /// Whether the storage holds the transpose of what is meant.
    pub transposed: bool,
    pub leading: i32,
}

/// The sizes are those that the BLAS routines of these names take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    /// `c' = b' @ a'`, since a row-major matrix is its transpose in column-major order.
    Gemm { m: i32, n: i32, k: i32, b: Stored, a: Stored },
    /// `c = a @ b` for a column `b`, or, if `swapped`, `c' = b' @ a'` for a row `a`.
    Gemv { swapped: bool, m: i32, n: i32, matrix: Stored, step: i32 },
}

/// `None` for what cuBLAS cannot do.
pub fn plan(product: &Product) -> Option<Call> {
    let &Product { rows, depth, cols, a, b, .. } = product;
    if !matches!(product.dtype, DType::F32 | DType::F64) {
        return None;
    }
    let flip = |[down, across]: [usize; 2]| [across, down];
    if cols == 1 {
        return gemv(false, [rows, depth], a.strides, b.strides[0]);
    }
    if rows == 1 {
        return gemv(true, [cols, depth], flip(b.strides), a.strides[1]);
    }
    let (b, a) = (stored([cols, depth], flip(b.strides))?, stored([depth, rows], flip(a.strides))?);
    Some(Call::Gemm { m: int(cols)?, n: int(rows)?, k: int(depth)?, b, a })
}

fn gemv(swapped: bool, [rows, cols]: [usize; 2], strides: [usize; 2], step: usize) -> Option<Call> {
    let matrix = stored([rows, cols], strides)?;
    let [m, n] = if matrix.transposed { [cols, rows] } else { [rows, cols] };
    let step = if cols == 1 { 1 } else { step };
    // BLAS finds a vector's entries with ints, and has no step of 0.
    int(step.checked_mul(cols)?).filter(|&span| span > 0)?;
    Some(Call::Gemv { swapped, m: int(m)?, n: int(n)?, matrix, step: int(step)? })
}

fn stored([rows, cols]: [usize; 2], [down, across]: [usize; 2]) -> Option<Stored> {
    // A stride along a size of 1 means nothing, but BLAS still checks the leading dimension.
    let columns = |transposed, length: usize, step, count, apart| {
        let leading = if count == 1 { length } else { apart };
        let fits = (length == 1 || step == 1) && leading >= length;
        fits.then_some(Stored { transposed, leading: int(leading)? })
    };
    let plain = columns(false, rows, down, cols, across);
    let transposed = columns(true, cols, across, rows, down);
    // One long column is read faster than many columns of one entry.
    if rows == 1 { transposed.or(plain) } else { plain.or(transposed) }
}

fn int(size: usize) -> Option<i32> {
    size.try_into().ok()
}
