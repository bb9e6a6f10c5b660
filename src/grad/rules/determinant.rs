//! The gradient of the determinant, which exists at singular matrices too.

use super::aggregate::product_of_others;
use super::linalg::{diagonal, eye, inverse_or_nan, singular};
use crate::grad::val::Val;
use crate::ir::Routine;
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;

/// `det * inv(a)'`, which near a singular matrix is worked out from the singular values. Rows and
/// columns are first scaled to one size, so that their units decide nothing.
pub fn cofactors<'e>(a: Val<'e>, det: Val<'e>) -> Val<'e> {
    let (balanced, by_row) = balance(a.cast(DType::F64), Axis::EachRow);
    let (balanced, by_col) = balance(balanced, Axis::EachColumn);
    let pivots = diagonal(balanced.routine_all(Routine::Lu, &[])[2]).unary(UnaryOp::Abs);
    let tolerance = if a.dtype() == DType::F32 { 1e-2 } else { 1e-4 };
    let limit = pivots.aggregate(AggregateOp::Max, Axis::Whole) * tolerance;
    let is_near = pivots.binary(BinaryOp::Le, limit).any().binary(BinaryOp::Or, det.is_zero());
    let is_finite = a.unary(UnaryOp::IsFinite).aggregate(AggregateOp::All, Axis::Whole);

    let from_svd = || {
        // Back at the average size of `a`, products overflow no sooner than its own would.
        let total = by_row.sum(Axis::Whole) + by_col.sum(Axis::Whole);
        let order = a.rows().cast(DType::F64);
        let shift = in_range((total / order).unary(UnaryOp::Round));
        let own =
            by_row.spread(Axis::EachRow, a.shape()) + by_col.spread(Axis::EachColumn, a.shape());
        let rest = power_of_two(-own + (total - shift * (order - 1.0)));
        (near_singular(balanced.times(power_of_two(shift))) * rest).cast(a.dtype())
    };
    is_near.binary(BinaryOp::And, is_finite).branch(from_svd, || det.times(inverse_or_nan(a).t()))
}

/// Each lane divided by a power of two near its largest entry, and the exponents.
fn balance(a: Val<'_>, axis: Axis) -> (Val<'_>, Val<'_>) {
    let largest = a.unary(UnaryOp::Abs).aggregate(AggregateOp::Max, axis);
    let exponents = in_range(largest.unary(UnaryOp::Log2).unary(UnaryOp::Floor).finite_or(0.0));
    (a.times(power_of_two(-exponents).spread(axis, a.shape())), exponents)
}

fn in_range(exponent: Val<'_>) -> Val<'_> {
    exponent.binary(BinaryOp::Max, -1000.0).binary(BinaryOp::Min, 1000.0)
}

fn power_of_two(exponent: Val<'_>) -> Val<'_> {
    exponent.emitter.of(2.0).binary(BinaryOp::Pow, exponent)
}

/// Singular vectors have no derivative where values repeat. So they are held fixed, and the
/// cofactors of `diag(s) + e` are written out to first order in `e`, whose value is 0.
fn near_singular(a: Val<'_>) -> Val<'_> {
    let [u, s, v] = singular(a.stop_grad());
    let change = a - a.stop_grad();
    let e = u.t().dot(change).dot(v);
    let off_diagonal = eye(a, a.rows()).is_zero();
    // At `(i, j)`, the product of all values but those two.
    let others = off_diagonal.select(s.spread(Axis::EachRow, a.shape()), 1.0);
    let others = product_of_others(others, Axis::EachColumn);
    let pairs = off_diagonal.select(others, 0.0);
    let along = diagonal(e).t().spread(Axis::EachColumn, a.shape()) * pairs;
    let inner =
        (diagonal(others) + along.sum(Axis::EachRow)).routine(Routine::Diag, &[]) - e.t() * pairs;
    let sign = (u.routine(Routine::Det, &[]) * v.routine(Routine::Det, &[])).unary(UnaryOp::Sign);
    // 0 with a slope of 0 and no finite curvature, so that the orders left out do not pass for 0.
    let remainder = change.sum(Axis::Whole).binary(BinaryOp::Pow, 1.5);
    u.dot(inner).dot(v.t()) * sign + remainder
}
