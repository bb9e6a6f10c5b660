//! Factorisations of symmetric matrices.

use super::spectrum::{normalised, undo_scale};
use super::{column_major_copy, column_major_zeros, workspace, zeros};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::make::band;
use crate::backend::cpu::routine::strided::{Grid, mat, mat_mut};
use crate::value::Matrix;
use faer::Par;
use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::{self as llt, LltError};
use faer::linalg::evd::{self, ComputeEigenvectors};

/// Lets through the differences that rounding leaves in a computed product or inverse.
fn require_symmetric(a: &Matrix, epsilon: f64) -> Done {
    let (order, grid) = (a.rows(), Grid::<f64>::of(a));
    let noise = 16.0 * epsilon * mat::<f64>(a).norm_max();
    let tolerance = libm::cbrt(epsilon);
    for row in 0..order {
        for col in 0..row {
            let (below, above) = (grid.at(row, col), grid.at(col, row));
            let gap = (below - above).abs();
            let diagonal = || grid.at(row, row).abs().sqrt() * grid.at(col, col).abs().sqrt();
            if gap > noise && gap > tolerance * diagonal().max(below.abs()) {
                return Err(Fault::Asymmetric { row, col, below, above });
            }
        }
    }
    Ok(())
}

pub fn cholesky(job: Job, a: &Matrix, epsilon: f64) -> Result<Matrix, Fault> {
    let mut factor = column_major_copy(job, a)?;
    require_symmetric(a, epsilon)?;
    let needed = llt::cholesky_in_place_scratch::<f64>(a.rows(), Par::Seq, Default::default());
    llt::cholesky_in_place(
        mat_mut::<f64>(&mut factor),
        Default::default(),
        Par::Seq,
        MemStack::new(&mut workspace(job, needed)?),
        Default::default(),
    )
    .map_err(|LltError::NonPositivePivot { index }| Fault::Indefinite { order: index + 1 })?;
    band(job, &factor, i64::MIN..=0)
}

pub fn eigh(job: Job, a: &Matrix, epsilon: f64) -> Result<[Matrix; 2], Fault> {
    let order = a.rows();
    let mut values = zeros(job, [order, 1])?;
    let mut vectors = column_major_zeros(job, [order, order])?;
    require_symmetric(a, epsilon)?;
    if order > 0 {
        let (a, scale) = normalised(job, a)?;
        let wanted = ComputeEigenvectors::Yes;
        let needed =
            evd::self_adjoint_evd_scratch::<f64>(order, wanted, Par::Seq, Default::default());
        evd::self_adjoint_evd(
            mat::<f64>(&a),
            mat_mut(&mut values).col_mut(0).as_diagonal_mut(),
            Some(mat_mut(&mut vectors)),
            Par::Seq,
            MemStack::new(&mut workspace(job, needed)?),
            Default::default(),
        )
        .map_err(|_| Fault::NoConvergence)?;
        undo_scale(&mut values, scale)?;
    }
    Ok([values, vectors])
}
