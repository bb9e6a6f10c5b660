//! Cumulative sums and products.

use super::job::Job;
use super::strided::{entries, entries_mut};
use crate::backend::Fault;
use crate::backend::routine::{NO_SCAN, Scan};
use crate::value::{DType, Element, Matrix};

pub fn run(job: Job, matrix: &Matrix, axis: usize, scan: Scan) -> Result<Matrix, Fault> {
    let matrix = &job.contiguous(matrix)?;
    match matrix.dtype() {
        DType::I64 => typed::<i64, i64>(job, matrix, axis, scan),
        DType::F32 => typed::<f32, f64>(job, matrix, axis, scan),
        DType::F64 => typed::<f64, f64>(job, matrix, axis, scan),
        _ => Err(NO_SCAN),
    }
}

fn typed<T: Element, Total: Element>(
    job: Job,
    matrix: &Matrix,
    axis: usize,
    scan: Scan,
) -> Result<Matrix, Fault> {
    match scan {
        // Adding to -0 changes nothing, not even a zero's sign.
        Scan::Sum => accumulate::<T, _>(job, matrix, axis, Total::from_float(-0.0), Total::plus),
        Scan::Product => accumulate::<T, _>(job, matrix, axis, Total::from_int(1), Total::times),
    }
}

fn accumulate<T: Element, Total: Element>(
    job: Job,
    matrix: &Matrix,
    axis: usize,
    identity: Total,
    combine: impl Fn(Total, Total) -> Total + Sync,
) -> Result<Matrix, Fault> {
    let mut result = job.matrix(T::DTYPE, matrix.shape())?;
    let (source, out) = (entries::<T>(matrix), entries_mut::<T>(&mut result));
    let step = |total: &mut Total, entry: T| {
        *total = combine(*total, entry.cast());
        total.cast::<T>()
    };
    let cols = matrix.cols();
    if axis == 1 || cols == 1 || out.is_empty() {
        let len = matrix.shape()[axis];
        job.row_chunks(out, len, &|first, out| {
            for (out, lane) in out.chunks_exact_mut(len).zip(source[first * len..].chunks(len)) {
                let mut total = identity;
                out.iter_mut().zip(lane).for_each(|(out, &entry)| *out = step(&mut total, entry));
            }
            Ok(())
        })?;
    } else {
        let mut totals = job.matrix(Total::DTYPE, [1, cols])?;
        let totals = entries_mut(&mut totals);
        totals.fill(identity);
        for (out, row) in out.chunks_exact_mut(cols).zip(source.chunks_exact(cols)) {
            for ((out, &entry), total) in out.iter_mut().zip(row).zip(&mut *totals) {
                *out = step(total, entry);
            }
        }
    }
    Ok(result)
}
