//! Matrix products.

use super::job::{Done, Job, PIECE, by_rows};
use super::strided::{Grid, entries, entries_mut, mat, mat_mut};
use crate::backend::Fault;
use crate::backend::routine::product_shape;
use crate::value::{DType, Element, Matrix, with_element};
use faer::prelude::ReborrowMut;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

/// Up to this many multiplications, choosing a kernel costs more than the loop.
const TINY: usize = 128;
/// In multiplications: what one thread finishes before another has woken.
const SMALLEST_PIECE: f64 = (1u64 << 21) as f64;
/// About a tenth of a second, so that an interrupt is seen soon.
const LARGEST_PIECE: f64 = (1u64 << 32) as f64;

/// Longer sums of products are added pairwise: in one `f32` run they would lose their last terms.
const LONGEST_F32_SUM: usize = 1 << 12;

pub trait Float: Element + ComplexField {}
impl Float for f32 {}
impl Float for f64 {}

pub fn matmul(job: Job, a: &Matrix, b: &Matrix) -> Result<Matrix, Fault> {
    let mut product = job.matrix(a.dtype(), product_shape(a, b)?)?;
    let out = &mut product;
    match a.dtype() {
        dtype if out.numel().saturating_mul(a.cols()) <= TINY => {
            with_element!(dtype, T => tiny::<T>(entries_mut(out), a, b));
        }
        DType::F64 => floats::<f64>(job, out, a, b)?,
        DType::F32 => floats::<f32>(job, out, a, b)?,
        DType::I64 => integers::<i64>(job, out, a, b)?,
        DType::I32 => integers::<i32>(job, out, a, b)?,
        DType::U8 => integers::<u8>(job, out, a, b)?,
        DType::Bool => integers::<bool>(job, out, a, b)?,
    }
    Ok(product)
}

fn tiny<T: Element>(out: &mut [T], a: &Matrix, b: &Matrix) {
    let (inner, cols) = (a.cols(), b.cols());
    let (a, b) = (Grid::<T>::of(a), Grid::<T>::of(b));
    let (mut row, mut col) = (0, 0);
    for out in out {
        *out = (0..inner).fold(T::default(), |sum, k| sum.plus(a.at(row, k).times(b.at(k, col))));
        (row, col) = if col + 1 < cols { (row, col + 1) } else { (row + 1, 0) };
    }
}

fn integers<T: Element>(job: Job, out: &mut Matrix, a: &Matrix, b: &Matrix) -> Done {
    let (inner, cols) = (a.cols(), b.cols());
    let (a, b) = (job.contiguous(a)?, job.contiguous(&b.clone().transposed())?);
    let (rows_of_a, cols_of_b) = (entries::<T>(&a), entries::<T>(&b));
    job.chunks(entries_mut(out), (4 * PIECE).div_ceil(inner), &|start, out| {
        by_rows(start, out, cols, &|row, col, out: &mut [T]| {
            let row = &rows_of_a[row * inner..][..inner];
            for (out, col) in out.iter_mut().zip(cols_of_b[col * inner..].chunks(inner)) {
                *out = row.iter().zip(col).fold(T::default(), |sum, (&x, &y)| sum.plus(x.times(y)));
            }
        });
        Ok(())
    })
}

fn floats<T: Float>(job: Job, out: &mut Matrix, a: &Matrix, b: &Matrix) -> Done {
    // faer's fast kernels want the entries of either a row or a column to be adjacent.
    let prepared = |matrix: &Matrix| {
        let adjacent = (0..2).any(|axis| matrix.strides()[axis] == 1 && matrix.shape()[axis] > 1);
        if adjacent && !matrix.is_broadcast() { Ok(matrix.clone()) } else { job.contiguous(matrix) }
    };
    multiply(job, mat_mut::<T>(out), Store::Replace, mat(&prepared(a)?), mat(&prepared(b)?))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Replace,
    Subtract,
}

/// Stores `a @ b` in `out`. The pieces depend on the shape alone, and so does the rounding.
pub fn multiply<T: Float>(
    job: Job,
    out: MatMut<T>,
    store: Store,
    a: MatRef<T>,
    b: MatRef<T>,
) -> Done {
    // Each piece packs its operands again, so the number of pieces grows slowly with the work.
    let whole = cost(a, b);
    let piece = if whole <= SMALLEST_PIECE {
        whole
    } else {
        (whole / libm::cbrt(whole / SMALLEST_PIECE)).min(LARGEST_PIECE)
    };
    in_pieces(job, out, store, a, b, piece)
}

/// In multiplications; an entry read from memory costs about as much as sixteen.
fn cost<T>(a: MatRef<T>, b: MatRef<T>) -> f64 {
    let [rows, inner, cols] = [a.nrows(), a.ncols(), b.ncols()].map(|size| size as f64);
    rows * inner * cols + 16.0 * (rows * inner + inner * cols + rows * cols)
}

fn in_pieces<T: Float>(
    job: Job,
    mut out: MatMut<T>,
    store: Store,
    a: MatRef<T>,
    b: MatRef<T>,
    piece: f64,
) -> Done {
    let (rows, inner, cols) = (a.nrows(), a.ncols(), b.ncols());
    let half = |size: usize| (size / 2).next_multiple_of(16).min(size - 1);
    let part = |out: MatMut<T>, a: MatRef<T>, b: MatRef<T>| in_pieces(job, out, store, a, b, piece);
    let is_long = inner >= 4 * rows.max(cols);
    if cost(a, b) <= piece && !(is_long && T::DTYPE == DType::F32 && inner > LONGEST_F32_SUM) {
        let (accum, sign) = match store {
            Store::Replace => (Accum::Replace, 1),
            Store::Subtract => (Accum::Add, -1),
        };
        faer::linalg::matmul::matmul(out, accum, a, b, T::from_int(sign), Par::Seq);
        Ok(())
    } else if is_long {
        let ((a0, a1), (b0, b1)) = (a.split_at_col(half(inner)), b.split_at_row(half(inner)));
        let mut rest = job.matrix(T::DTYPE, [rows, cols])?;
        job.join(&mut || part(out.rb_mut(), a0, b0), &mut || {
            in_pieces(job, mat_mut(&mut rest), Store::Replace, a1, b1, piece)
        })?;
        faer::zip!(out, mat::<T>(&rest)).for_each(|faer::unzip!(out, rest)| {
            *out = out.plus(if store == Store::Replace { *rest } else { -*rest });
        });
        Ok(())
    } else if rows >= cols {
        let (mut top, mut bottom) = out.split_at_row_mut(half(rows));
        let (a0, a1) = a.split_at_row(half(rows));
        job.join(&mut || part(top.rb_mut(), a0, b), &mut || part(bottom.rb_mut(), a1, b))
    } else {
        let (mut left, mut right) = out.split_at_col_mut(half(cols));
        let (b0, b1) = b.split_at_col(half(cols));
        job.join(&mut || part(left.rb_mut(), a, b0), &mut || part(right.rb_mut(), a, b1))
    }
}
