//! Products and linear systems. An adjoint of 0 stays 0 in them too, against NaN and infinities.

use super::linalg::{eye, tril, triu};
use crate::grad::val::Val;
use crate::ir::Routine;
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};

/// `g @ x`, for an adjoint `g`.
pub fn adjoint_dot<'e>(g: Val<'e>, x: Val<'e>) -> Val<'e> {
    g.routine(Routine::MatMulZeroLeft, &[&x])
}

/// `x @ g`, for an adjoint `g`.
pub fn dot_adjoint<'e>(x: Val<'e>, g: Val<'e>) -> Val<'e> {
    x.routine(Routine::MatMulZeroRight, &[&g])
}

/// Costs only a scan of `plain` unless that holds a NaN.
fn repaired<'e>(plain: Val<'e>, repair: impl FnOnce() -> Val<'e>) -> Val<'e> {
    plain.unary(UnaryOp::IsNan).any().branch(repair, || plain)
}

fn nonzero(x: Val<'_>) -> Val<'_> {
    x.binary(BinaryOp::Ne, 0.0).cast(x.dtype())
}

/// 1 at NaN and infinities, and 0 elsewhere.
fn wild(x: Val<'_>) -> Val<'_> {
    x.unary(UnaryOp::IsFinite).unary(UnaryOp::Not).cast(x.dtype())
}

/// The adjoints of `A` and `B` in `A @ x = B`, given the second.
pub fn solve<'e>(by_b: Val<'e>, x: Val<'e>) -> [Val<'e>; 2] {
    [adjoint_dot(-by_b, x.t()), by_b]
}

pub fn solve_triangular<'e>(a: Val<'e>, lower: Val<'e>, x: Val<'e>, g: Val<'e>) -> [Val<'e>; 2] {
    let triangle = |a: Val<'e>| lower.branch(|| tril(a, 0), || triu(a));
    let back =
        |a: Val<'e>| a.t().routine(Routine::SolveTriangular, &[&g, &lower.unary(UnaryOp::Not)]);
    let plain = back(a);
    let by_b = repaired(plain, || {
        // An equation whose adjoint is 0 has no say, whatever its coefficients.
        let tame = back(a.finite_or(1.0));
        let spoilt = triangle(wild(a)).sum(Axis::EachRow).t().dot(nonzero(tame));
        spoilt.spread(Axis::EachColumn, g.shape()).is_zero().select(tame, plain)
    });
    [triangle(solve(by_b, x)[0]), by_b]
}

/// Holds as long as the rank stays the same.
pub fn lstsq<'e>(a: Val<'e>, b: Val<'e>, x: Val<'e>, g: Val<'e>) -> [Val<'e>; 2] {
    let fit = |a: Val<'e>, b: Val<'e>| a.routine(Routine::Lstsq, &[&b]);
    // The rank must be decided as it was for `a`: with columns of one length. Scaling the equations
    // of `a' @ y = z` changes nothing, as long as they can all be met.
    let lengths = a.stop_grad().aggregate(AggregateOp::Norm, Axis::EachColumn).t();
    let lengths = lengths.is_zero().select(1.0, lengths);
    let balance = |z: Val<'e>| z.binary(BinaryOp::Div, lengths.spread(Axis::EachRow, z.shape()));
    let balanced = balance(a.t());
    let is_full = balanced.routine(Routine::Rank, &[]).binary(BinaryOp::Eq, a.cols());
    // `fit(a, a @ g)` would drown the short columns in the rounding of the long ones.
    let wide = || a.t().dot(fit(a, eye(a, a.rows())).t().dot(g));
    let is_wide = a.rows().binary(BinaryOp::Lt, a.cols());
    let in_row_space = is_full.branch(|| g, || is_wide.branch(wide, || fit(a, a).t().dot(g)));

    let by_b = fit(balanced, balance(in_row_space));
    let off_range = dot_adjoint(b - a.dot(x), fit(a, by_b).t());
    let in_null_space = dot_adjoint(fit(balanced, balance(x)), (g - in_row_space).t());
    [off_range + in_null_space + solve(by_b, x)[0], by_b]
}
