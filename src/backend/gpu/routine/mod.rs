//! Whole-matrix operations on a device, a file for each family, with its kernels beside it.

mod call;
mod check;
mod make;
mod product;
mod random;
mod scan;
mod scatter;
mod select;
#[cfg(test)]
mod tests;
mod worker;

use super::Device;
use super::fused::materialize;
use crate::backend::routine::indexed::Write;
use crate::backend::routine::{Operands, Scan, join};
use crate::backend::{Context, Fault, Values};
use crate::ir::Routine::{self, *};
use crate::value::{DType, Matrix, Scalar, Value};
use random::Stream;
use smallvec::smallvec;

/// Whether a device runs this routine. The others go to the host.
pub fn runs(routine: Routine) -> bool {
    routine.is_product()
        || routine.writes_first_operand()
        || matches!(routine, Iota | Diag | Diagonal | Tril | Triu | Flip | CumSum | CumProd)
        || matches!(routine, GatherRows | GatherCols | GatherAt | GatherAlong | Compress | Find)
        || matches!(routine, WholeNumbers | OneHot | Uniform | Normal | RandInt)
}

/// About how many entries it reads or writes, which is what makes a launch worthwhile.
pub fn work(routine: Routine, args: &[Value]) -> usize {
    let matrix = |at: usize| match args.get(at) {
        Some(Value::Matrix(matrix)) => Some(matrix),
        _ => None,
    };
    let size = |at: usize| match args.get(at) {
        Some(&Value::Scalar(Scalar::Int(size))) => size.max(0) as usize,
        _ => matrix(at).map_or(0, Matrix::numel),
    };
    let side = |at: usize, axis: usize| matrix(at).map_or(0, |matrix| matrix.shape()[axis]);
    let from = |first: usize| (first..args.len()).map(size).fold(0, usize::saturating_add);
    let entries = match routine {
        // These give indices, which the host can check without a wait.
        WholeNumbers | Find if matrix(0).is_some_and(Matrix::is_on_host) => return 0,
        _ if routine.is_product() => from(0).saturating_add(side(0, 0).saturating_mul(side(1, 1))),
        // A first block with one holder is appended to.
        JoinRows | JoinCols => from(matrix(0).is_some_and(Matrix::is_writable).into()),
        Diagonal => 0,
        Diag => size(0).saturating_mul(size(0)),
        GatherRows => size(1).saturating_mul(side(0, 1)),
        GatherCols => size(1).saturating_mul(side(0, 0)),
        GatherAt | GatherAlong => size(1),
        PutBlock | AddBlock => size(2).saturating_mul(size(3)),
        PutAt | AddAt => size(2),
        OneHot | Uniform | Normal | RandInt => size(0).saturating_mul(size(1)),
        _ => size(0),
    };
    // An empty result, or a view, is no reason to download an operand.
    entries.max(1)
}

/// As `Dispatcher::routine`. Each matrix is on this device or on the host.
pub fn run(
    device: &Device,
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Values, Fault> {
    let mut args = Operands(args);
    let stream = Stream(device, &mut context.random);
    let result = match routine {
        MatMul => product::matmul(device, args.matrix(0)?, args.matrix(1)?),
        MatMulZeroLeft => product::zero_wins(device, args.matrix(0)?, args.matrix(1)?, 0),
        MatMulZeroRight => product::zero_wins(device, args.matrix(0)?, args.matrix(1)?, 1),

        JoinRows => join::rows(device, dtype, args.take_all()?),
        JoinCols => join::cols(device, dtype, args.take_all()?),
        Iota => make::iota(device, args.size(0)?),
        Diag => make::diag(device, args.matrix(0)?),
        Diagonal => Ok(args.matrix(0)?.clone().diagonal()),
        Tril => make::band(device, args.matrix(0)?, [i64::MIN, args.int(1)?]),
        Triu => make::band(device, args.matrix(0)?, [args.int(1)?, i64::MAX]),
        Flip => make::flip(device, args.matrix(0)?, args.axis(1)?),

        GatherRows => make::gather(device, args.matrix(0)?, args.matrix(1)?, 0),
        GatherCols => make::gather(device, args.matrix(0)?, args.matrix(1)?, 1),
        GatherAt => make::gather_at(device, args.matrix(0)?, [args.matrix(1)?, args.matrix(2)?]),
        GatherAlong => make::gather_along(device, args.matrix(0)?, args.matrix(1)?, args.axis(2)?),
        PutBlock => scatter::block(device, args.take_all()?, Write::Put),
        AddBlock => scatter::block(device, args.take_all()?, Write::Add),
        PutAt => scatter::at(device, args.take_all()?, Write::Put),
        AddAt => scatter::at(device, args.take_all()?, Write::Add),
        Compress => select::compress(device, args.matrix(0)?, args.matrix(1)?),
        Find => select::find(device, args.matrix(0)?),
        WholeNumbers => check::whole_numbers(device, args.matrix(0)?),
        OneHot => make::one_hot(device, dtype, args.matrix(0)?, args.size(1)?),

        CumSum => scan::run(device, args.matrix(0)?, args.axis(1)?, Scan::Sum),
        CumProd => scan::run(device, args.matrix(0)?, args.axis(1)?, Scan::Product),

        Uniform => stream.uniform(dtype, args.shape()?),
        Normal => stream.normal(dtype, args.shape()?),
        RandInt => stream.integers(args.shape()?, args.int(2)?, args.int(3)?),
        _ => Err(Fault::Malformed("this routine runs on the host")),
    }?;
    Ok(smallvec![result.into()])
}

fn contiguous(device: &Device, matrix: &Matrix) -> Result<Matrix, Fault> {
    if matrix.is_contiguous() { Ok(matrix.clone()) } else { materialize(device, matrix) }
}
