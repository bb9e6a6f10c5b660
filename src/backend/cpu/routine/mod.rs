//! Whole-matrix operations on the CPU, a file for each family.

pub mod gather;
pub mod job;
mod join;
pub mod linalg;
mod make;
mod order;
pub mod product;
mod random;
mod scan;
mod select;
pub mod strided;
#[cfg(test)]
mod tests;
mod worker;
mod zero_product;

use crate::backend::routine::indexed::Write;
use crate::backend::routine::{self as shared, Operands, Scan, require};
use crate::backend::{Context, Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Matrix, Threads, Value};
use job::Job;
use random::Stream;
use smallvec::smallvec;
use zero_product::Side;

/// A product or a solution, with no operands to collect. `None` leaves any other routine, and any
/// fault or warning, to `run`.
#[inline]
pub fn run_on_pair(
    routine: Routine,
    [a, b]: [&Matrix; 2],
    threads: &Threads,
    context: &Context,
) -> Option<Matrix> {
    let job = Job { threads, context };
    match routine {
        Routine::MatMul => product::matmul(job, a, b).ok(),
        Routine::Solve if a.dtype() == DType::F64 && a.shape() == [b.rows(); 2] => {
            let mut warning = None;
            linalg::solve::solve(job, a, b, f64::EPSILON, &mut warning)
                .ok()
                .filter(|_| warning.is_none())
        }
        _ => None,
    }
}

pub fn run(
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    threads: &Threads,
    context: &mut Context,
) -> Result<Values, Fault> {
    use Routine::*;
    let mut args = Operands(args);
    let mut stream = Stream(context.random);
    let job = Job { threads, context };
    let result = match routine {
        MatMul => product::matmul(job, args.matrix(0)?, args.matrix(1)?),
        MatMulZeroLeft => zero_product::run(job, args.matrix(0)?, args.matrix(1)?, Side::Left),
        MatMulZeroRight => zero_product::run(job, args.matrix(0)?, args.matrix(1)?, Side::Right),

        Literal => make::literal(job, dtype, args.shape()?, args.after(2)),
        JoinRows => shared::join::rows(job, dtype, args.take_all()?),
        JoinCols => shared::join::cols(job, dtype, args.take_all()?),
        Iota => job.tabulate([args.size(0)?, 1], |row, _| row as i64),
        RangeCount => {
            let count = make::range_count(args.float(0)?, args.float(1)?, args.float(2)?)?;
            return Ok(smallvec![count.into()]);
        }
        Diag => make::diag(job, args.matrix(0)?),
        Diagonal => Ok(args.matrix(0)?.clone().diagonal()),
        Tril => make::band(job, args.matrix(0)?, i64::MIN..=args.int(1)?),
        Triu => make::band(job, args.matrix(0)?, args.int(1)?..=i64::MAX),
        Flip => gather::flip(job, args.matrix(0)?, args.axis(1)?),

        GatherRows => gather::rows(job, args.matrix(0)?, args.matrix(1)?),
        GatherCols => gather::cols(job, args.matrix(0)?, args.matrix(1)?),
        GatherAt => gather::at(job, args.matrix(0)?, args.matrix(1)?, args.matrix(2)?),
        GatherAlong => gather::along(job, args.matrix(0)?, args.matrix(1)?, args.axis(2)?),
        PutBlock => gather::write_block(job, args.take_all()?, Write::Put),
        AddBlock => gather::write_block(job, args.take_all()?, Write::Add),
        PutAt => gather::write_at(job, args.take_all()?, Write::Put),
        AddAt => gather::write_at(job, args.take_all()?, Write::Add),
        Compress => select::compress(job, args.matrix(0)?, args.matrix(1)?),
        Find => select::find(job, args.matrix(0)?),
        WholeNumbers => make::whole_numbers(job, args.matrix(0)?),
        OneHot => make::one_hot(job, dtype, args.matrix(0)?, args.size(1)?),

        Sort => order::sort(job, args.matrix(0)?, args.axis(1)?, args.flag(2)?),
        ArgSort => order::argsort(job, args.matrix(0)?, args.axis(1)?, args.flag(2)?),
        CumSum => scan::run(job, args.matrix(0)?, args.axis(1)?, Scan::Sum),
        CumProd => scan::run(job, args.matrix(0)?, args.axis(1)?, Scan::Product),
        Quantile => {
            order::quantile(job, args.matrix(0)?, args.float(1)?, args.axis(2)?, args.flag(3)?)
        }
        Unique => order::unique(job, args.matrix(0)?),
        IsIn => order::is_in(job, args.matrix(0)?, args.matrix(1)?),
        SearchSorted => order::search_sorted(job, args.matrix(0)?, args.matrix(1)?),

        Solve | TrySolve | SolveTriangular | Lstsq | Inv | Pinv | Det | LogDet | Rank | Cond
        | Expm | Cholesky | TryCholesky | Lu | Qr | Svd | Eigh | Eigvals => {
            let mut warning = None;
            let results = linalg::run(job, routine, &args, &mut warning);
            context.warnings.extend(warning);
            return results;
        }

        Seed => {
            context.random = Stream::seeded(args.int(0)?).0;
            return Ok(Values::new());
        }
        Uniform => stream.uniform(job, dtype, args.shape()?),
        Normal => stream.normal(job, dtype, args.shape()?),
        RandInt => stream.integers(job, args.shape()?, args.int(2)?, args.int(3)?),
        RandPerm => stream.permutation(job, args.size(0)?),

        ToSparse | ToDense | IsSparse | CountNonzero | FromEntries | Entries | Kron => {
            Err(Fault::Malformed("this routine is not dense work"))
        }
        ToDevice | ToHost => Ok(args.matrix(0)?.clone()),
        DeviceOf => return Ok(smallvec![Value::Str("cpu".into())]),
        Sync => return Ok(Values::new()),
    }?;
    context.random = stream.0;
    Ok(smallvec![result.into()])
}
