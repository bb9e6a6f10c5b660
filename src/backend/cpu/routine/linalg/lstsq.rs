//! Least squares, and the other routines that decide a rank.

use super::qr::Qr;
use super::spectrum::svd;
use super::triangular::{Triangle, substitute};
use super::{scaled, unit_scale, zeros};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::product::matmul;
use crate::backend::cpu::routine::strided::{Grid, entries, mat, mat_mut};
use crate::value::{Matrix, Range};

/// How many singular values stand above the rounding of the entries, whose precision is `epsilon`,
/// and above that of the factorisation.
fn significant(values: &Matrix, [rows, cols]: [usize; 2], epsilon: f64) -> usize {
    let values = entries::<f64>(values);
    let noise = (epsilon * rows.min(cols) as f64).max(f64::EPSILON * rows.max(cols) as f64);
    values.iter().take_while(|&&value| value > noise * values[0]).count()
}

pub fn rank(job: Job, a: &Matrix, epsilon: f64) -> Result<usize, Fault> {
    Ok(significant(&svd(job, a, false)?[1], a.shape(), epsilon))
}

/// `V` and `diag(1 / s) @ U'` for the first `rank` singular values: the pseudo-inverse's factors.
fn inverse_factors(job: Job, [u, s, v]: [Matrix; 3], rank: usize) -> Result<[Matrix; 2], Fault> {
    let leading = |m: Matrix| {
        let rows = Range::new(0, m.rows());
        m.slice(rows, Range::new(0, rank))
    };
    let s = entries::<f64>(&s);
    Ok([leading(v), scaled(job, &leading(u).transposed(), |row, _| 1.0 / s[row])?])
}

pub fn pinv(job: Job, a: &Matrix, epsilon: f64) -> Result<Matrix, Fault> {
    let factors = svd(job, a, true)?;
    let rank = significant(&factors[1], a.shape(), epsilon);
    let [v, rest] = inverse_factors(job, factors, rank)?;
    matmul(job, &v, &rest)
}

/// The rank is that of the columns scaled to one length, so that their units do not decide it.
/// `a` stands for a matrix of `rows` rows, whose rounding it has.
pub fn lstsq(job: Job, a: &Matrix, b: &Matrix, rows: usize, epsilon: f64) -> Result<Matrix, Fault> {
    if a.numel() == 0 {
        return zeros(job, [a.cols(), b.cols()]);
    }
    let qr = Qr::new(job, a)?;
    let mut projected = qr.q_transposed_times(job, b)?;
    let scales: Vec<f64> =
        mat::<f64>(&qr.r).col_iter().map(|col| unit_scale(col.norm_l2())).collect();
    let balanced = scaled(job, &qr.r, |_, col| scales[col])?;
    let rank = significant(&svd(job, &balanced, false)?[1], [rows, a.cols()], epsilon);
    if rank == a.cols() {
        substitute(job, mat(&qr.r), Triangle::Upper, mat_mut(&mut projected))?;
        return Ok(projected);
    }
    let [v, rest] = inverse_factors(job, svd(job, &balanced, true)?, rank)?;
    least_norm(job, &v, &scales, matmul(job, &rest, &projected)?)
}

/// The shortest `x` with `(v / scales)' @ x = target`.
fn least_norm(job: Job, v: &Matrix, scales: &[f64], mut target: Matrix) -> Result<Matrix, Fault> {
    // Reflections keep small rows accurate only when the large ones come first.
    let mut order: Vec<usize> = (0..scales.len()).collect();
    order.sort_by(|&a, &b| scales[a].total_cmp(&scales[b]));
    let mut place = vec![0; order.len()];
    order.iter().enumerate().for_each(|(k, &row)| place[row] = k);

    let grid = Grid::<f64>::of(v);
    let sorted = job.tabulate(v.shape(), |k, col| grid.at(order[k], col) / scales[order[k]])?;
    let qr = Qr::new(job, &sorted)?;
    substitute(job, mat(&qr.r).transpose(), Triangle::Lower, mat_mut(&mut target))?;
    let x = qr.q_times(job, &target)?;
    let grid = Grid::<f64>::of(&x);
    job.tabulate(x.shape(), |row, col| grid.at(place[row], col))
}
