//! Least squares a block of rows at a time. Some rows of `A` and `B` reduce to the triangle
//! `[R, Q' @ B]`, which has the same solution, and two triangles reduce to one.

use super::lstsq::lstsq;
use super::qr::Qr;
use super::{epsilon_of, require_finite, widened};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::strided::Grid;
use crate::backend::routine::join;
use crate::ir::Routine;
use crate::value::{DType, Matrix, Range};
use smallvec::smallvec;

/// Gives a contiguous `f64` matrix with a row for each column of `a`.
pub fn reduce(job: Job, a: &Matrix, b: &Matrix) -> Result<Matrix, Fault> {
    let (a, b) = (widened(job, a)?, widened(job, b)?);
    require_finite(job, Routine::Lstsq, &a)?;
    let qr = Qr::new(job, &a)?;
    let projected = qr.q_transposed_times(job, &b)?;
    let ([r, projected], filled, order) =
        ([&qr.r, &projected].map(Grid::<f64>::of), qr.r.rows(), a.cols());
    job.tabulate([order, order + b.cols()], |row, col| match col.checked_sub(order) {
        _ if row >= filled => 0.0,
        Some(col) => projected.at(row, col),
        None => r.at(row, col),
    })
}

pub fn merge(job: Job, first: &Matrix, second: &Matrix) -> Result<Matrix, Fault> {
    let both = join::rows(job, DType::F64, smallvec![first.clone(), second.clone()])?;
    let [a, b] = sides(&both, first.rows());
    reduce(job, &a, &b)
}

/// The fit to all `rows` rows of a matrix of this type.
pub fn solve(job: Job, triangle: &Matrix, rows: usize, dtype: DType) -> Result<Matrix, Fault> {
    let [a, b] = sides(triangle, triangle.rows());
    let fit = lstsq(job, &a, &b, rows, epsilon_of(dtype))?;
    if dtype == DType::F32 {
        job.map(&fit, |entry: f64| entry as f32)
    } else {
        job.contiguous(&fit)
    }
}

fn sides(both: &Matrix, order: usize) -> [Matrix; 2] {
    let columns = [Range::new(0, order), Range::new(order, both.cols() - order)];
    columns.map(|cols| both.clone().slice(Range::new(0, both.rows()), cols))
}
