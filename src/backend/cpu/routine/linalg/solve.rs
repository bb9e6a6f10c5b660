//! Square systems, with a warning when the solution cannot be trusted.

use super::lu::Lu;
use super::{largest, scaled, unit_scale};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::value::Matrix;
use smallvec::{SmallVec, smallvec};

type Vector = SmallVec<[f64; 8]>;

/// Rows and columns are first scaled to one size, so that their units decide neither the pivots nor
/// whether the matrix counts as nearly singular.
pub fn solve(
    job: Job,
    a: &Matrix,
    b: &Matrix,
    epsilon: f64,
    warning: &mut Option<Fault>,
) -> Result<Matrix, Fault> {
    let (order, cols) = (a.rows(), b.cols());
    let mut balanced = job.copy(a)?;
    let (row_scales, col_scales) = equilibrate(entries_mut(&mut balanced), order);
    let norm = one_norm(&balanced);
    let lu = Lu::new(job, balanced)?;
    if norm.is_finite() && lu.pivots().any(|pivot| pivot == 0.0) {
        return Err(Fault::Singular);
    }

    let limit = condition_limit(epsilon);
    // No entry exceeds 1, so order^order / |det| bounds the condition number: enough for tiny ones.
    let bound = lu.pivots().fold(1.0, |bound, pivot| bound * order as f64 / pivot.abs());
    if norm.is_finite() && bound * order as f64 >= limit {
        let inverse = |x: &mut [f64], transposed| match transposed {
            true => lu.solve_transposed(job, x),
            false => lu.solve(job, x, 1),
        };
        let condition = norm * inverse_norm(order, &inverse)?;
        if condition >= limit {
            *warning = Some(Fault::NearlySingular { condition });
        }
    }

    let mut x = scaled(job, b, |row, _| row_scales[row])?;
    let solution = entries_mut(&mut x);
    lu.solve(job, solution, cols)?;
    for (row, scale) in solution.chunks_exact_mut(cols.max(1)).zip(col_scales) {
        row.iter_mut().for_each(|entry| *entry *= scale);
    }
    Ok(x)
}

/// The condition number from which a matrix with entries of this precision is nearly singular.
pub fn condition_limit(epsilon: f64) -> f64 {
    // A singular matrix's last pivot may come out as several roundings in place of 0.
    1.0 / epsilon.max(8.0 * f64::EPSILON)
}

/// Scales the rows and then the columns by powers of two, and gives both sets of factors.
fn equilibrate(all: &mut [f64], order: usize) -> (Vector, Vector) {
    let (mut row_scales, mut col_scales): (Vector, Vector) = (smallvec![], smallvec![0.0; order]);
    for row in all.chunks_exact_mut(order.max(1)) {
        let scale = unit_scale(largest(row));
        row_scales.push(scale);
        for (entry, size) in row.iter_mut().zip(&mut col_scales) {
            *entry *= scale;
            *size = entry.abs().max(*size);
        }
    }
    col_scales.iter_mut().for_each(|size| *size = unit_scale(*size));
    for row in all.chunks_exact_mut(order.max(1)) {
        row.iter_mut().zip(&col_scales).for_each(|(entry, scale)| *entry *= scale);
    }
    (row_scales, col_scales)
}

/// The largest sum of magnitudes in a column of a contiguous matrix; NaN spreads.
pub fn one_norm(matrix: &Matrix) -> f64 {
    let mut sums: Vector = smallvec![0.0; matrix.cols()];
    for row in entries::<f64>(matrix).chunks_exact(matrix.cols().max(1)) {
        sums.iter_mut().zip(row).for_each(|(sum, entry)| *sum += entry.abs());
    }
    sums.iter().map(|sum| sum.abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// Hager's estimate, from below, of the 1-norm of the inverse. `solve` applies that to a vector,
/// or when told so its transpose.
pub fn inverse_norm(order: usize, solve: &dyn Fn(&mut [f64], bool) -> Done) -> Result<f64, Fault> {
    let growth = |x: &mut [f64]| {
        let length = |x: &[f64]| x.iter().map(|entry| entry.abs()).sum::<f64>();
        let before = length(x);
        solve(x, false)?;
        let growth = length(x) / before;
        Ok::<_, Fault>(if growth.is_nan() { f64::INFINITY } else { growth })
    };
    // An irregular start is unlikely to be orthogonal to a structured matrix's weak direction.
    let mut x: Vector =
        (0..order).map(|k| 1.0 + (k as f64 * 0.618_033_988_749_895).fract()).collect();
    let mut estimate = growth(&mut x)?;
    for _ in 0..2 {
        x.iter_mut().for_each(|entry| *entry = entry.signum());
        solve(&mut x, true)?;
        let steepest = (0..order).max_by_key(|&k| x[k].abs().to_bits()).unwrap_or(0);
        x.fill(0.0);
        x[steepest] = 1.0;
        estimate = estimate.max(growth(&mut x)?);
    }
    Ok(estimate)
}
