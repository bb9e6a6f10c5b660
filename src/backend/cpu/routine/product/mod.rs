//! Matrix products.

mod block;
mod dots;
mod lanes;
mod pack;
mod pieces;
mod plan;
mod small;
mod tiles;
mod weighted;

pub use pieces::multiply;
#[cfg(test)]
pub use pieces::multiply_on;
pub use small::{is_small, small};

use super::job::{Done, Job, PIECE, by_rows};
use super::require;
use super::strided::{Grid, entries, entries_mut, mat, mat_mut};
use crate::backend::Fault;
use crate::backend::routine::product_shape;
use crate::value::{DType, Element, Matrix, with_element};
use faer::traits::ComplexField;
use pulp::Arch;

/// Up to this many multiplications, choosing a kernel costs more than the loop.
const TINY: usize = 128;

pub trait Float: lanes::Lanes + ComplexField {}
impl Float for f32 {}
impl Float for f64 {}

/// What a product does to the entries that are in its place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Store {
    Replace,
    Add,
    Subtract,
}

impl Store {
    #[inline(always)]
    fn sign<T: Element>(self) -> T {
        T::from_int(if self == Store::Subtract { -1 } else { 1 })
    }

    #[inline(always)]
    fn apply<T: Element>(self, out: &mut T, sum: T) {
        *out = if self == Store::Replace { sum } else { out.plus(sum.times(self.sign())) };
    }
}

pub fn matmul(job: Job, a: &Matrix, b: &Matrix) -> Result<Matrix, Fault> {
    let mut product = job.matrix(a.dtype(), product_shape(a, b)?)?;
    let out = &mut product;
    match a.dtype() {
        DType::F64 if is_small(a, b) => small::<f64>(Arch::new(), entries_mut(out), a, b),
        DType::F32 if is_small(a, b) => small::<f32>(Arch::new(), entries_mut(out), a, b),
        dtype if out.numel().saturating_mul(a.cols()) <= TINY => {
            with_element!(dtype, T => tiny::<T>(entries_mut(out), a, b));
        }
        DType::F64 => floats::<f64>(job, out, Store::Replace, a, b)?,
        DType::F32 => floats::<f32>(job, out, Store::Replace, a, b)?,
        DType::I64 => integers::<i64>(job, out, a, b)?,
        DType::I32 => integers::<i32>(job, out, a, b)?,
        DType::U8 => integers::<u8>(job, out, a, b)?,
        DType::Bool => integers::<bool>(job, out, a, b)?,
    }
    Ok(product)
}

/// Adds `a @ b` to `target`, or subtracts it. All are floats of one type, and `target` is writable.
pub fn add_product(job: Job, target: &mut Matrix, a: &Matrix, b: &Matrix, subtract: bool) -> Done {
    let fits = product_shape(a, b)? == target.shape() && target.dtype() == a.dtype();
    require(
        fits && a.dtype().is_float(),
        "a product is added to floats of its own type and shape",
    )?;
    let store = if subtract { Store::Subtract } else { Store::Add };
    match a.dtype() {
        DType::F32 => floats::<f32>(job, target, store, a, b),
        _ => floats::<f64>(job, target, store, a, b),
    }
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

fn floats<T: Float>(job: Job, out: &mut Matrix, store: Store, a: &Matrix, b: &Matrix) -> Done {
    if a.is_broadcast() || b.is_broadcast() {
        // A broadcast may have any size, so the memory limit is what bounds the work.
        let stored = |m: &Matrix| if m.is_broadcast() { job.copy(m) } else { Ok(m.clone()) };
        return multiply(job, mat_mut::<T>(out), store, mat(&stored(a)?), mat(&stored(b)?));
    }
    multiply(job, mat_mut::<T>(out), store, mat(a), mat(b))
}
