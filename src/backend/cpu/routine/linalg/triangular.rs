//! Triangular systems.

use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::strided::{mat, mat_mut};
use crate::value::Matrix;
use faer::linalg::triangular_solve as faer_solve;
use faer::prelude::ReborrowMut;
use faer::{MatMut, MatRef, Par};

/// Up to this order a plain loop is as fast as faer, and divides where faer rounds a reciprocal.
const TINY: usize = 8;

/// The part of a matrix that is read. A unit triangle's diagonal is taken to be 1.
#[derive(Clone, Copy, PartialEq)]
pub enum Triangle {
    Lower,
    Upper,
    UnitLower,
    UnitUpper,
}

pub fn solve(job: Job, a: &Matrix, b: &Matrix, lower: bool) -> Result<Matrix, Fault> {
    let a = job.contiguous(a)?;
    let a = mat::<f64>(&a);
    if let Some(k) = (0..a.nrows()).find(|&k| a[(k, k)] == 0.0) {
        return Err(Fault::ZeroOnDiagonal(k));
    }
    let mut x = job.copy(b)?;
    substitute(job, a, if lower { Triangle::Lower } else { Triangle::Upper }, mat_mut(&mut x))?;
    Ok(x)
}

/// Replaces `x` by the solution of `a @ solution = x`.
pub fn substitute(job: Job, a: MatRef<f64>, triangle: Triangle, x: MatMut<f64>) -> Done {
    let (order, cols) = x.shape();
    if order == 0 || cols == 0 {
        return Ok(());
    }
    if cols >= 128 && (order * order).saturating_mul(cols) > 1 << 20 && cols * 8 >= order.min(2048)
    {
        let (mut left, mut right) = x.split_at_col_mut((cols / 2).next_multiple_of(16));
        return job.join(&mut || substitute(job, a, triangle, left.rb_mut()), &mut || {
            substitute(job, a, triangle, right.rb_mut())
        });
    }
    match triangle {
        _ if order <= TINY => tiny(a, triangle, x),
        Triangle::Lower => faer_solve::solve_lower_triangular_in_place(a, x, Par::Seq),
        Triangle::Upper => faer_solve::solve_upper_triangular_in_place(a, x, Par::Seq),
        Triangle::UnitLower => faer_solve::solve_unit_lower_triangular_in_place(a, x, Par::Seq),
        Triangle::UnitUpper => faer_solve::solve_unit_upper_triangular_in_place(a, x, Par::Seq),
    }
    Ok(())
}

fn tiny(mut a: MatRef<f64>, triangle: Triangle, mut x: MatMut<f64>) {
    if matches!(triangle, Triangle::Upper | Triangle::UnitUpper) {
        (a, x) = (a.reverse_rows_and_cols(), x.reverse_rows_mut());
    }
    let unit = matches!(triangle, Triangle::UnitLower | Triangle::UnitUpper);
    for row in 0..x.nrows() {
        for col in 0..x.ncols() {
            let rest = (0..row).fold(x[(row, col)], |rest, k| rest - a[(row, k)] * x[(k, col)]);
            x[(row, col)] = if unit { rest } else { rest / a[(row, row)] };
        }
    }
}
