//! Products and linear systems with sparse operands.

mod factor;
mod mixed;
mod product;
mod solve;
#[cfg(test)]
mod tests;
mod triangular;

use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::require;
use crate::backend::{Context, Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Threads, Value};
use smallvec::smallvec;

/// `None` leaves the work to the dense routine.
pub fn run(
    routine: Routine,
    args: &[Value],
    threads: &Threads,
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    use Routine::*;
    let job = Job { threads, context };
    match (routine, args) {
        (MatMul | MatMulZeroLeft | MatMulZeroRight, [a, b]) => {
            Ok(multiply(job, routine, a, b)?.map(|product| smallvec![product]))
        }
        (Solve | TrySolve | SolveTriangular, [Value::Sparse(a), rest @ ..]) => {
            let mut warning = None;
            let results = solve::run(job, routine, a, rest, &mut warning)?;
            context.warnings.extend(warning.filter(|_| results.is_some()));
            Ok(results)
        }
        _ => Ok(None),
    }
}

fn multiply(job: Job, routine: Routine, a: &Value, b: &Value) -> Result<Option<Value>, Fault> {
    let agree = |a: (DType, [usize; 2]), b: (DType, [usize; 2])| {
        require(a.0 == b.0 && a.1[1] == b.1[0], "a product's factors do not match")
    };
    Ok(Some(match (a, b) {
        (Value::Sparse(a), Value::Sparse(b)) => {
            agree((a.dtype(), a.shape()), (b.dtype(), b.shape()))?;
            product::multiply(job, a, b)?.into()
        }
        (Value::Sparse(a), Value::Matrix(b)) => {
            agree((a.dtype(), a.shape()), (b.dtype(), b.shape()))?;
            mixed::multiply(job, a, b, routine == Routine::MatMulZeroRight)?.into()
        }
        (Value::Matrix(a), Value::Sparse(b)) => {
            agree((a.dtype(), a.shape()), (b.dtype(), b.shape()))?;
            job.context.memory.check_matrix(a.dtype(), a.rows(), b.shape()[1])?;
            let (a, b) = (a.clone().transposed(), b.transposed(&job.context.memory)?);
            let turned = mixed::multiply(job, &b, &a, routine == Routine::MatMulZeroLeft)?;
            job.contiguous(&turned.transposed())?.into()
        }
        _ => return Ok(None),
    }))
}

/// What `sum`, the rounded `a + b`, falls short by.
#[inline]
fn rounding_of_sum(a: f64, b: f64, sum: f64) -> f64 {
    let from_b = sum - a;
    (a - (sum - from_b)) + (b - from_b)
}
