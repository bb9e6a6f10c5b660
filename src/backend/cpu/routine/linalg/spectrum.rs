//! Singular values, and the eigenvalues of a general matrix.

use super::qr::Qr;
use super::{column_major_zeros, largest, unit_scale, workspace, zeros};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::strided::{entries, entries_mut, mat, mat_mut};
use crate::value::Matrix;
use faer::Par;
use faer::dyn_stack::MemStack;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};

/// A contiguous copy whose largest entry is near 1, so that squares stay in range, and the factor.
pub fn normalised(job: Job, a: &Matrix) -> Result<(Matrix, f64), Fault> {
    let mut copy = job.copy(a)?;
    let scale = unit_scale(largest(entries(&copy)));
    entries_mut::<f64>(&mut copy).iter_mut().for_each(|entry| *entry *= scale);
    Ok((copy, scale))
}

/// Turns the values that an iteration gave for the normalised matrix into those of the original.
pub fn undo_scale(values: &mut Matrix, scale: f64) -> Done {
    check_finite(values)?;
    entries_mut::<f64>(values).iter_mut().for_each(|value| *value /= scale);
    Ok(())
}

fn check_finite(matrix: &Matrix) -> Done {
    let finite = entries::<f64>(matrix).iter().all(|entry| entry.is_finite());
    if finite { Ok(()) } else { Err(Fault::NoConvergence) }
}

/// `U`, `s` and `V`. Without `vectors`, `U` and `V` have no columns.
pub fn svd(job: Job, a: &Matrix, vectors: bool) -> Result<[Matrix; 3], Fault> {
    let [rows, cols] = a.shape();
    if rows < cols {
        let [v, s, u] = svd(job, &a.clone().transposed(), vectors)?;
        return Ok([u, s, v]);
    }
    if cols > 0 && rows > cols + cols / 2 {
        let qr = Qr::new(job, a)?;
        let [u, s, v] = svd(job, &qr.r, vectors)?;
        return Ok([qr.q_times(job, &u)?, s, v]);
    }
    let kept = if vectors { cols } else { 0 };
    let mut u = column_major_zeros(job, [rows, kept])?;
    let mut v = column_major_zeros(job, [cols, kept])?;
    let mut s = zeros(job, [cols, 1])?;
    if cols > 0 {
        let (a, scale) = normalised(job, a)?;
        // The R of a matrix whose columns are longer than the largest float.
        check_finite(&a)?;
        let wanted = if vectors { ComputeSvdVectors::Thin } else { ComputeSvdVectors::No };
        let needed =
            svd::svd_scratch::<f64>(rows, cols, wanted, wanted, Par::Seq, Default::default());
        svd::svd(
            mat::<f64>(&a),
            mat_mut(&mut s).col_mut(0).as_diagonal_mut(),
            vectors.then(|| mat_mut(&mut u)),
            vectors.then(|| mat_mut(&mut v)),
            Par::Seq,
            MemStack::new(&mut workspace(job, needed)?),
            Default::default(),
        )
        .map_err(|_| Fault::NoConvergence)?;
        undo_scale(&mut s, scale)?;
    }
    Ok([u, s, v])
}

pub fn cond(job: Job, a: &Matrix) -> Result<f64, Fault> {
    let [_, s, _] = svd(job, a, false)?;
    let s = entries::<f64>(&s);
    Ok(match s.last() {
        None => 1.0,
        Some(0.0) => f64::INFINITY,
        Some(smallest) => s[0] / smallest,
    })
}

pub fn eigvals(job: Job, a: &Matrix) -> Result<[Matrix; 2], Fault> {
    let order = a.rows();
    // When its iteration fails, faer leaves values unset and does not say so.
    let unset = || job.tabulate([order, 1], |_, _| f64::NAN);
    let (mut re, mut im) = (unset()?, unset()?);
    if order > 0 {
        let mut balanced = job.copy(a)?;
        balance(entries_mut(&mut balanced), order);
        let (a, scale) = normalised(job, &balanced)?;
        let no = ComputeEigenvectors::No;
        let needed = evd::evd_scratch::<f64>(order, no, no, Par::Seq, Default::default());
        evd::evd_real(
            mat::<f64>(&a),
            mat_mut(&mut re).col_mut(0).as_diagonal_mut(),
            mat_mut(&mut im).col_mut(0).as_diagonal_mut(),
            None,
            None,
            Par::Seq,
            MemStack::new(&mut workspace(job, needed)?),
            Default::default(),
        )
        .map_err(|_| Fault::NoConvergence)?;
        undo_scale(&mut re, scale)?;
        undo_scale(&mut im, scale)?;
    }
    Ok([re, im])
}

/// Parlett and Reinsch's similarity: gives each row about the norm of its column, which keeps the
/// eigenvalues and makes them less sensitive to rounding.
fn balance(all: &mut [f64], order: usize) {
    const SWEEPS: usize = 32;
    for _ in 0..SWEEPS {
        let mut settled = true;
        for k in 0..order {
            let others = || (0..order).filter(move |&other| other != k);
            let row: f64 = others().map(|col| all[k * order + col].abs()).sum();
            let col: f64 = others().map(|row| all[row * order + k].abs()).sum();
            let factor = unit_scale(col.sqrt()) / unit_scale(row.sqrt());
            if row > 0.0 && col > 0.0 && col * factor + row / factor < 0.95 * (col + row) {
                settled = false;
                for other in others() {
                    all[other * order + k] *= factor;
                    all[k * order + other] /= factor;
                }
            }
        }
        if settled {
            return;
        }
    }
}
