//! Square sparse systems, solved in `f64` under the rules of the dense ones.

use super::factor::{self, Inverse};
use super::rounding_of_sum;
use super::triangular::Triangular;
use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use crate::backend::cpu::routine::linalg::solve::{condition_limit, inverse_norm};
use crate::backend::cpu::routine::linalg::{largest, unit_scale};
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::backend::routine::require;
use crate::backend::{Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Matrix, Pattern, Scalar, Sparse, Value};
use smallvec::smallvec;

/// Rounding decides whether a matrix is singular or only nearly so, and the order of elimination
/// how far NaN spreads. Up to this order it costs little to let the dense routine say.
const SMALL: usize = 256;

/// `rest` are the operands after `a`. `None` leaves the work to the dense routine.
pub fn run(
    job: Job,
    routine: Routine,
    a: &Sparse,
    rest: &[Value],
    warning: &mut Option<Fault>,
) -> Result<Option<Values>, Fault> {
    let b = match rest.first() {
        Some(Value::Matrix(b)) => b.clone(),
        Some(Value::Sparse(b)) => b.to_dense(&job.context.memory)?,
        _ => return Ok(None),
    };
    let (order, dtype) = (b.rows(), b.dtype());
    let fits = a.shape() == [order; 2] && a.dtype() == dtype && dtype.is_float();
    require(fits, "the two sides of a system do not match")?;
    let values = widened(job, a.values())?;
    let (values, is_small) = (entries::<f64>(&values), order <= SMALL);
    let solution = match rest.get(1) {
        _ if order == 0 || is_small && !is_finite(values) => return Ok(None),
        Some(&Value::Scalar(Scalar::Bool(lower))) => {
            let triangle = Triangular::new(a.pattern(), values, lower)?;
            by_columns(job, &b, &|x| {
                triangle.solve(x, false);
                Ok(())
            })
        }
        _ if is_finite(values) => solve(job, a, values, &b, warning),
        _ if values.iter().any(|value| value.is_nan()) => job.tabulate(b.shape(), |_, _| f64::NAN),
        _ => return Ok(None),
    };
    let is_doubtful = |x: &Matrix| warning.is_some() || !is_finite(entries(x));
    let narrowed = |x: Matrix| match dtype {
        DType::F32 => job.map(&x, |entry: f64| entry as f32),
        _ => Ok(x),
    };
    Ok(Some(match solution {
        Err(Fault::Singular) if is_small => return Ok(None),
        Ok(x) if is_small && is_doubtful(&x) => return Ok(None),
        Err(Fault::Singular) if routine == Routine::TrySolve => {
            smallvec![false.into(), narrowed(job.tabulate(b.shape(), |_, _| 0.0)?)?.into()]
        }
        x if routine == Routine::TrySolve => smallvec![true.into(), narrowed(x?)?.into()],
        x => smallvec![narrowed(x?)?.into()],
    }))
}

fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

fn widened(job: Job, matrix: &Matrix) -> Result<Matrix, Fault> {
    match matrix.dtype() {
        DType::F32 => job.map(matrix, |entry: f32| f64::from(entry)),
        _ => Ok(matrix.clone()),
    }
}

/// A contiguous copy of `b`, which has rows, after `change` has had each of its columns.
fn by_columns(
    job: Job,
    b: &Matrix,
    change: &(dyn Fn(&mut [f64]) -> Done + Sync),
) -> Result<Matrix, Fault> {
    let (order, mut columns) = (b.rows(), job.copy(&widened(job, b)?.transposed())?);
    job.chunks(entries_mut(&mut columns), (PIECE / 16).next_multiple_of(order), &|_, some| {
        some.chunks_exact_mut(order).try_for_each(change)
    })?;
    job.contiguous(&columns.transposed())
}

fn solve(
    job: Job,
    a: &Sparse,
    values: &[f64],
    b: &Matrix,
    warning: &mut Option<Fault>,
) -> Result<Matrix, Fault> {
    let (pattern, order) = (a.pattern(), b.rows());
    if pattern.filled_rows().len() < order {
        return Err(Fault::Singular);
    }
    let mut charge = job.context.memory.charge();
    charge
        .set((2 * values.len() + 5 * order) * size_of::<f64>(), || "this sparse system".into())?;
    let balanced = Balanced::new(pattern, values)?;
    let triangle = [true, false].into_iter().find(|&lower| {
        pattern.positions().all(|[row, col]| if lower { col <= row } else { col >= row })
    });
    let inverse: Inverse = match triangle {
        Some(lower) => {
            let triangle = Triangular::new(pattern, &balanced.values, lower);
            let triangle = triangle.map_err(|_| Fault::Singular)?;
            Box::new(move |x, transposed| {
                triangle.solve(x, transposed);
                Ok(())
            })
        }
        None => balanced.factorise(job, a, values)?,
    };
    let growth = inverse_norm(order, &|x, transposed| {
        job.context.interrupt.check()?;
        inverse(x, transposed)
    })?;
    if growth.is_infinite() && triangle.is_none() {
        return Err(Fault::Singular);
    }
    let epsilon = if a.dtype() == DType::F32 { f32::EPSILON.into() } else { f64::EPSILON };
    let condition = balanced.norm * growth;
    if condition >= condition_limit(epsilon) {
        *warning = Some(Fault::NearlySingular { condition });
    }
    let refines = triangle.is_none() && condition < condition_limit(f64::EPSILON);
    by_columns(job, b, &|x| {
        scale(x, &balanced.row_scales);
        if refines { balanced.solve_refined(job, &inverse, x) } else { inverse(x, false) }?;
        scale(x, &balanced.col_scales);
        Ok(())
    })
}

fn scale(x: &mut [f64], scales: &[f64]) {
    x.iter_mut().zip(scales).for_each(|(entry, scale)| *entry *= scale);
}

/// A matrix with its rows and then its columns scaled to one size, by powers of two.
struct Balanced<'a> {
    pattern: &'a Pattern,
    values: Vec<f64>,
    row_scales: Vec<f64>,
    col_scales: Vec<f64>,
    /// The largest sum of magnitudes in a column.
    norm: f64,
}

impl<'a> Balanced<'a> {
    /// No row may be empty, and an empty column is refused.
    fn new(pattern: &'a Pattern, values: &[f64]) -> Result<Self, Fault> {
        let lanes = pattern.lanes();
        let row_scales = Vec::from_iter(lanes.map(|(_, lane)| unit_scale(largest(&values[lane]))));
        let [mut col_scales, mut sums] = [(); 2].map(|()| vec![0.0; row_scales.len()]);
        let mut values = values.to_vec();
        for ([row, col], value) in pattern.positions().zip(&mut values) {
            *value *= row_scales[row];
            col_scales[col] = value.abs().max(col_scales[col]);
        }
        if col_scales.contains(&0.0) {
            return Err(Fault::Singular);
        }
        col_scales.iter_mut().for_each(|size| *size = unit_scale(*size));
        for (&col, value) in pattern.columns().iter().zip(&mut values) {
            *value *= col_scales[col];
            sums[col] += value.abs();
        }
        Ok(Self { pattern, values, row_scales, col_scales, norm: largest(&sums) })
    }

    /// `a` and its `values` are the matrix before scaling.
    fn factorise(&'a self, job: Job<'a>, a: &Sparse, values: &[f64]) -> Result<Inverse<'a>, Fault> {
        let (pattern, scales) = (self.pattern, [&self.row_scales, &self.col_scales]);
        // Scaling spoils symmetry, so Cholesky does without, and must stay far from overflow.
        let is_moderate = scales.into_iter().flatten().all(|scale| (1e-100..1e100).contains(scale));
        let may_be_definite = |([row, col], &value): ([usize; 2], &f64)| match row == col {
            true => value > 0.0,
            false => pattern.place(col, row).is_some_and(|at| values[at] == value),
        };
        if is_moderate
            && pattern.positions().zip(values).all(may_be_definite)
            && let Some(inverse) = factor::cholesky(job, pattern, values)?
        {
            return Ok(Box::new(move |x, transposed| {
                let unscale = |x: &mut [f64], second: bool| {
                    x.iter_mut()
                        .zip(scales[usize::from(second)])
                        .for_each(|(x, scale)| *x /= scale);
                };
                unscale(x, transposed);
                inverse(x, transposed)?;
                unscale(x, !transposed);
                Ok(())
            }));
        }
        let turned = a.transposed(&job.context.memory)?;
        let unscaled = widened(job, turned.values())?;
        let mut charge = job.context.memory.charge();
        charge.set(size_of_val(values), || "this sparse system".into())?;
        let all = turned.pattern().positions().zip(entries::<f64>(&unscaled));
        let values = all.map(|([col, row], value)| value * scales[0][row] * scales[1][col]);
        factor::lu(job, pattern, turned.pattern(), &Vec::from_iter(values))
    }

    /// Solves, and corrects once by a residual that is worked out in twice the precision.
    fn solve_refined(&self, job: Job, inverse: &Inverse, x: &mut [f64]) -> Done {
        let mut residual = job.matrix(DType::F64, [x.len(), 1])?;
        let residual = entries_mut::<f64>(&mut residual);
        residual.copy_from_slice(x);
        inverse(x, false)?;
        for (row, lane) in self.pattern.lanes() {
            let (mut rest, mut lost) = (residual[row], 0.0);
            for (&col, &value) in
                self.pattern.columns()[lane.clone()].iter().zip(&self.values[lane])
            {
                let term = -value * x[col];
                lost += (-value).mul_add(x[col], -term) + rounding_of_sum(rest, term, rest + term);
                rest += term;
            }
            residual[row] = rest + lost;
        }
        inverse(residual, false)?;
        if is_finite(residual) {
            x.iter_mut().zip(residual).for_each(|(entry, correction)| *entry += *correction);
        }
        Ok(())
    }
}
