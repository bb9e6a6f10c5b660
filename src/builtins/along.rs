//! Functions that work down each column or along each row.

use super::Call;
use super::Rule::Direct;
use super::operands::{along, lanes, largest, namesake, reduce, routine};
use crate::diagnostic::Code;
use crate::emit::{Bounds, Builder, Checked, Test, Ty, Val};
use crate::ir::{Op, Routine};
use crate::ops::{AggregateOp, BinaryOp, UnaryOp};
use crate::value::DType;

table! {
    /// Running sums, in the shape of `A`: down each column with `axis=0`, along each row with
    /// `axis=1`. Only a vector may leave `axis` out. Bools and integers add up as `i64`.
    "cumsum(A, *, axis=none)" => Direct(running), "cumsum([1, 2, 3])";
    /// Running products, with `axis` and types as in `cumsum`.
    "cumprod(A, *, axis=none)" => Direct(running), "cumprod([1, 2; 3, 4], axis=0)";
    /// Each entry minus the one before it, so one shorter along `axis`, which only a vector may
    /// leave out. An empty axis stays empty, except that a named size `n` gives `n - 1`, and must
    /// be at least 1.
    "diff(A, *, axis=none)" => Direct(diff), "diff([1, 4, 9])";
    /// Sorts each column (`axis=0`) or each row (`axis=1`) on its own; only a vector may leave
    /// `axis` out. NaN comes last in either direction.
    "sort(A, *, axis=none, descending=false)" => Direct(sort), "sort([3, nan, 1], descending=true)";
    /// The `i64` positions that `sort` takes its entries from. Equal entries keep their order.
    /// `X[argsort(X[:, 0]), :]` sorts rows by their first column.
    "argsort(A, *, axis=none, descending=false)" => Direct(sort), "argsort([30, 10, 20])";
    /// `exp(A)` over its sum along `axis`, without overflow: with `axis=1` each row adds up to 1.
    /// Only a vector may leave `axis` out. `-inf` gives 0; a lane with NaN, with `inf`, or with
    /// nothing but `-inf` is all NaN.
    "softmax(A, *, axis=none)" => Direct(softmax), "softmax([1, 2; 1000, 1000], axis=1)";
    /// `log(softmax(A))`, accurate also where that would round to 0.
    "log_softmax(A, *, axis=none)" => Direct(softmax), "log_softmax([0, -1000])";
}

fn running(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = along(b, call)?;
    let (matrix, axis) = (b.cast_matrix(&matrix, matrix.dtype.max(DType::I64)), b.int(axis as i64));
    Ok(routine(b, namesake(call), &[&matrix, &axis], Ty::matrix(matrix.dtype, matrix.shape())))
}

fn diff(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = along(b, call)?;
    let len = matrix.size(axis);
    // Named sizes are compared as polynomials, which `n - min(n, 1)` is not.
    let lost = if len.symbols().iter().any(|&id| b.symbol(id).rigid) {
        b.require(vec![Test::at_most(1, len.clone())], |m| {
            let shape = m.operand(&matrix);
            m.error(Code::ArgumentShape, format!("`diff` cannot shorten an empty matrix ({shape})"))
        })?;
        1.into()
    } else {
        b.size_op(BinaryOp::Min, len, &1.into())
    };
    let kept = b.size_op(BinaryOp::Sub, len, &lost);
    let [later, earlier] = [Bounds::new(lost, len.clone()), Bounds::new(0, kept)].map(|part| {
        let mut bounds = matrix.shape().map(|size| Bounds::new(0, size));
        bounds[axis] = part;
        b.slice(&matrix, &bounds)
    });
    b.binary(BinaryOp::Sub, &later, &earlier)
}

fn sort(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = along(b, call)?;
    let (axis, descending) = (b.int(axis as i64), b.need_bool(&call["descending"])?);
    let sorter = namesake(call);
    let dtype = if sorter == Routine::ArgSort { DType::I64 } else { matrix.dtype };
    Ok(routine(b, sorter, &[&matrix, &axis, &descending], Ty::matrix(dtype, matrix.shape())))
}

/// `log_softmax` too.
fn softmax(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = along(b, call)?;
    let (matrix, axis) = (b.need_float_matrix(&matrix)?, lanes(Some(axis)));
    // The result does not depend on the shift, so no derivative need flow through it.
    let top = largest(b, &matrix, axis);
    let shift = b.emit(Op::StopGrad, &top.ids, top.ty.clone());
    let shifted = b.binary(BinaryOp::Sub, &matrix, &shift)?;
    let weights = b.unary(UnaryOp::Exp, &shifted)?;
    let total = reduce(b, AggregateOp::Sum, &weights, axis)?;
    if call.name == "softmax" {
        return b.binary(BinaryOp::Div, &weights, &total);
    }
    let log_total = b.unary(UnaryOp::Log, &total)?;
    b.binary(BinaryOp::Sub, &shifted, &log_total)
}
