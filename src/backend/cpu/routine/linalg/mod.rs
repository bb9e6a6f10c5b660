//! Linear algebra, computed in `f64`. Only faer's low-level functions are called, sequentially:
//! the others read a global setting, and its own threads would make the rounding vary.

mod expm;
mod lstsq;
mod lu;
mod qr;
pub mod solve;
mod spectrum;
mod symmetric;
pub mod tall;
mod triangular;

use super::job::{Done, Job, PIECE};
use super::require;
use super::strided::{Grid, entries};
use crate::backend::routine::Operands;
use crate::backend::{Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Matrix, Value};
use faer::dyn_stack::{MemBuffer, StackReq};
use smallvec::smallvec;
use std::time::Instant;

/// What one core does in a factorisation, in operations a second.
const SPEED: f64 = 2e10;

pub fn run(
    job: Job,
    routine: Routine,
    args: &Operands,
    warning: &mut Option<Fault>,
) -> Result<Values, Fault> {
    let a = args.matrix(0)?;
    refuse_if_too_slow(job, routine, a.shape())?;
    // From inside the pool, handing a piece to another thread is cheap.
    job.threads.run(a.numel() > PIECE / 4, |_| {
        let mut results = in_f64(job, routine, args, warning)?;
        for result in &mut results {
            match result {
                Value::Matrix(matrix) if a.dtype() == DType::F32 => {
                    *matrix = job.map(matrix, |entry: f64| entry as f32)?;
                }
                Value::Matrix(matrix) if !matrix.is_contiguous() => *matrix = job.copy(matrix)?,
                _ => {}
            }
        }
        Ok(results)
    })
}

/// faer's factorisations cannot be interrupted, so one that would pass the deadline never starts.
fn refuse_if_too_slow(job: Job, routine: Routine, shape: [usize; 2]) -> Done {
    use Routine::*;
    let [long, short] = [shape[0].max(shape[1]), shape[0].min(shape[1])].map(|size| size as f64);
    let operations = match routine {
        SolveTriangular => 0.0,
        Cholesky | TryCholesky => short / 3.0,
        Solve | TrySolve | Det | LogDet | Lu => long - short / 3.0,
        Inv => 2.0 * short,
        Qr | Lstsq => 4.0 * long - 2.0 * short,
        Eigh | Rank | Cond => 2.0 * long + 8.0 * short,
        _ => 4.0 * long + 20.0 * short,
    } * (short * short);
    refuse_operations(job, routine, shape, operations)
}

/// Refuses this many operations if they would pass the deadline.
pub fn refuse_operations(job: Job, routine: Routine, shape: [usize; 2], operations: f64) -> Done {
    let seconds = operations / SPEED;
    let left = |deadline: Instant| deadline.saturating_duration_since(Instant::now()).as_secs_f64();
    // What is over sooner than this is left to the interrupt.
    if seconds > 0.05 && job.context.deadline.is_some_and(|deadline| seconds > left(deadline)) {
        return Err(Fault::TooSlow { routine: routine.name(), shape, seconds });
    }
    Ok(())
}

fn in_f64(
    job: Job,
    routine: Routine,
    args: &Operands,
    warning: &mut Option<Fault>,
) -> Result<Values, Fault> {
    use Routine::*;
    let epsilon = epsilon_of(args.matrix(0)?.dtype());
    let a = &widened(job, args.matrix(0)?)?;
    let right_side = || {
        let b = args.matrix(1)?;
        require(b.rows() == a.rows(), "the two sides of a system differ in rows")?;
        widened(job, b)
    };
    if !matches!(routine, Lstsq | Pinv | Rank | Cond | Lu | Qr | Svd) {
        require(a.rows() == a.cols(), "a square matrix is needed")?;
    }
    if matches!(routine, Lstsq | Pinv | Rank | Cond | Expm | Cholesky | Svd | Eigh | Eigvals) {
        require_finite(job, routine, a)?;
    }
    let one = |value: Value| smallvec![value];
    let all = |matrices: &[Matrix]| matrices.iter().cloned().map(Value::from).collect();
    Ok(match routine {
        Solve => one(solve::solve(job, a, &right_side()?, epsilon, warning)?.into()),
        Inv => one(solve::solve(job, a, &identity(job, a.rows())?, epsilon, warning)?.into()),
        TrySolve => {
            let b = right_side()?;
            attempted(job, solve::solve(job, a, &b, epsilon, warning), b.shape())?
        }
        SolveTriangular => one(triangular::solve(job, a, &right_side()?, args.flag(2)?)?.into()),
        Lstsq => one(lstsq::lstsq(job, a, &right_side()?, a.rows(), epsilon)?.into()),
        Pinv => one(lstsq::pinv(job, a, epsilon)?.into()),
        Det => one(lu::Lu::new(job, job.copy(a)?)?.det().into()),
        LogDet => one(lu::Lu::new(job, job.copy(a)?)?.log_det().into()),
        Rank => one((lstsq::rank(job, a, epsilon)? as i64).into()),
        Cond => one(spectrum::cond(job, a)?.into()),
        Expm => one(expm::expm(job, a)?.into()),
        Cholesky => one(symmetric::cholesky(job, a, epsilon)?.into()),
        TryCholesky => {
            let finite = require_finite(job, routine, a);
            attempted(job, finite.and_then(|()| symmetric::cholesky(job, a, epsilon)), a.shape())?
        }
        Lu => all(&lu::Lu::new(job, job.copy(a)?)?.factors(job)?),
        Qr => {
            let qr = qr::Qr::new(job, a)?;
            all(&[qr.q_times(job, &identity(job, qr.r.rows())?)?, qr.r])
        }
        Svd => all(&spectrum::svd(job, a, true)?),
        Eigh => all(&symmetric::eigh(job, a, epsilon)?),
        Eigvals => all(&spectrum::eigvals(job, a)?),
        _ => return Err(Fault::Malformed("not a routine of linear algebra")),
    })
}

fn widened(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
    match matrix.dtype() {
        DType::F32 => job.map(matrix, |entry: f32| f64::from(entry)),
        _ => Ok(matrix.clone()),
    }
}

fn epsilon_of(dtype: DType) -> f64 {
    if dtype == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON }
}

/// False and zeros in place of a fault that the matrix's values caused.
fn attempted(job: Job, result: Result<Matrix, Fault>, shape: [usize; 2]) -> Result<Values, Fault> {
    use Fault::*;
    match result {
        Err(Singular | Indefinite { .. } | Asymmetric { .. } | NotFinite { .. }) => {
            Ok(smallvec![false.into(), zeros(job, shape)?.into()])
        }
        result => Ok(smallvec![true.into(), result?.into()]),
    }
}

fn require_finite(job: Job, routine: Routine, matrix: &Matrix) -> Done {
    let matrix = job.contiguous(matrix)?;
    let (all, cols) = (entries::<f64>(&matrix), matrix.cols());
    match job.first(all.len(), &|mut range| range.find(|&k| !all[k].is_finite()))? {
        Some(k) => Err(Fault::NotFinite {
            routine: routine.name(),
            row: k / cols,
            col: k % cols,
            value: all[k],
        }),
        None => Ok(()),
    }
}

fn zeros(job: Job, shape: [usize; 2]) -> Result<Matrix, Fault> {
    super::make::zeros(job, DType::F64, shape)
}

fn identity(job: Job, size: usize) -> Result<Matrix, Fault> {
    job.tabulate([size, size], |row, col| f64::from(row == col))
}

/// Zeros laid out column by column, as faer prefers.
fn column_major_zeros(job: Job, [rows, cols]: [usize; 2]) -> Result<Matrix, Fault> {
    Ok(zeros(job, [cols, rows])?.transposed())
}

fn column_major_copy(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
    Ok(job.copy(&matrix.clone().transposed())?.transposed())
}

/// A contiguous copy of `matrix` with each entry multiplied by `factor(row, col)`.
fn scaled(
    job: Job,
    matrix: &Matrix,
    factor: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Matrix, Fault> {
    let source = Grid::<f64>::of(matrix);
    job.tabulate(matrix.shape(), move |row, col| source.at(row, col) * factor(row, col))
}

/// The power of two that brings `size` into [0.5, 1), as nearly as a normal number can. Scaling by
/// it rounds nothing. It is 1 for 0, NaN and infinity.
pub fn unit_scale(size: f64) -> f64 {
    if size == 0.0 || !size.is_finite() {
        return 1.0;
    }
    let exponent = (size.abs().to_bits() >> 52).clamp(1, 2044);
    f64::from_bits((2045 - exponent) << 52)
}

pub fn largest(entries: &[f64]) -> f64 {
    entries.iter().fold(0.0, |largest, entry| entry.abs().max(largest))
}

pub fn workspace(job: Job, needed: StackReq) -> Result<MemBuffer, Fault> {
    let bytes = needed.unaligned_bytes_required() as u128;
    let what = || "the workspace of this factorisation".to_owned();
    job.context.memory.check(bytes, what)?;
    MemBuffer::try_new(needed)
        .map_err(|_| crate::value::OutOfMemory { what: what(), needed: bytes, available: 0 }.into())
}
