//! Products, solvers and factorisations.

use super::aggregate::product_of_others;
use super::{Step, index};
use crate::grad::val::Val;
use crate::ir::{Op, Routine};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp};
use crate::value::DType;

/// A product in which 0 times anything is 0. It costs more than `@` only if that gives a NaN.
pub fn masked_dot<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let product = a.dot(b);
    let repair = || {
        let finite = |x: Val<'e>| x.unary(UnaryOp::IsFinite).select(x, 0.0);
        let wild = |x: Val<'e>| 1.0 - x.unary(UnaryOp::IsFinite).cast(x.dtype());
        let nonzero = |x: Val<'e>| x.binary(BinaryOp::Ne, 0.0).cast(x.dtype());
        let wild_terms = wild(a).dot(nonzero(b)) + nonzero(a).dot(wild(b));
        wild_terms.binary(BinaryOp::Gt, 0.0).select(product, finite(a).dot(finite(b)))
    };
    any(product.unary(UnaryOp::IsNan)).branch(repair, || product)
}

/// The adjoints of `A` and `B` in `A @ x = B`, given the second.
pub fn solve<'e>(by_b: Val<'e>, x: Val<'e>) -> [Val<'e>; 2] {
    [(-by_b).dot(x.t()), by_b]
}

pub fn solve_triangular<'e>(a: Val<'e>, lower: Val<'e>, x: Val<'e>, g: Val<'e>) -> [Val<'e>; 2] {
    let by_b = a.t().routine(Routine::SolveTriangular, &[&g, &lower.unary(UnaryOp::Not)]);
    let [by_a, _] = solve(by_b, x);
    [lower.branch(|| tril(by_a, 0), || triu(by_a)), by_b]
}

/// Holds as long as the rank stays the same, as does the rule for `pinv`.
pub fn lstsq<'e>(a: Val<'e>, b: Val<'e>, x: Val<'e>, g: Val<'e>) -> [Val<'e>; 2] {
    let fit = |a: Val<'e>, b: Val<'e>| a.routine(Routine::Lstsq, &[&b]);
    let by_b = fit(a.t(), g);
    let off_range = (b - a.dot(x)).dot(fit(a, by_b).t());
    let in_null_space = fit(a.t(), x).dot((g - a.t().dot(by_b)).t());
    [off_range + in_null_space - by_b.dot(x.t()), by_b]
}

pub fn pinv<'e>(a: Val<'e>, p: Val<'e>, g: Val<'e>) -> Val<'e> {
    // Grouped so that every square matrix on the way has the shorter side.
    let tall = |a: Val<'e>, p: Val<'e>, g: Val<'e>| {
        let (w, z) = (g.t().dot(p.dot(p.t())), p.dot(g.t()));
        w - a.dot(p.dot(w)) + p.t().dot(z - z.dot(p.dot(a)) - z.t())
    };
    let is_tall = a.rows().binary(BinaryOp::Ge, a.cols());
    is_tall.branch(|| tall(a, p, g), || tall(a.t(), p.t(), g.t()).t())
}

/// `det * inv(a)'`, which near a singular matrix is worked out from the singular values.
pub fn cofactors<'e>(a: Val<'e>, det: Val<'e>) -> Val<'e> {
    let pivots = diagonal(a.routine_all(Routine::Lu, &[])[2]).unary(UnaryOp::Abs);
    let tolerance = if a.dtype() == DType::F32 { 1e-2 } else { 1e-4 };
    let is_tiny = pivots.binary(BinaryOp::Le, norm(pivots) * tolerance);
    let from_svd = || {
        let [u, s, v] = singular(a);
        let sign = u.routine(Routine::Det, &[]) * v.routine(Routine::Det, &[]);
        scale_columns(u, product_of_others(s, Axis::EachColumn) * sign).dot(v.t())
    };
    any(is_tiny).branch(from_svd, || det * inverse_or_nan(a).t())
}

pub fn inverse_or_nan(a: Val<'_>) -> Val<'_> {
    let solved = a.routine_all(Routine::TrySolve, &[&eye(a, a.rows())]);
    solved[0].select(solved[1], f64::NAN)
}

/// The gradient of the logarithm of the condition number.
pub fn log_cond(a: Val<'_>) -> Val<'_> {
    let [u, s, v] = singular(a);
    let only = |place| s.rows().iota().binary(BinaryOp::Eq, place).cast(s.dtype());
    scale_columns(u, (only(a.emitter.of(0)) - only(s.rows() - 1)) / s).dot(v.t())
}

/// The upper right block of `expm([a', g; 0, a'])`.
pub fn expm<'e>(a: Val<'e>, g: Val<'e>) -> Val<'e> {
    // The block is linear in `g`, whose size would otherwise decide how often `expm` squares.
    let size = norm(g).apply(Op::StopGrad, &[]);
    let size = size.binary(BinaryOp::Gt, 0.0).select(size, 1.0);
    let top = a.t().routine(Routine::JoinCols, &[&(g / size)]);
    let bottom = a.zeros().routine(Routine::JoinCols, &[&a.t()]);
    let whole = top.routine(Routine::JoinRows, &[&bottom]).routine(Routine::Expm, &[]);
    whole.block(0, a.cols(), a.shape()) * size
}

pub fn cholesky<'e>(l: Val<'e>, g: Val<'e>) -> Val<'e> {
    let left = solve_upper(l.t(), mirror_lower(l.t().dot(tril(g, 0))));
    symmetric(solve_upper(l.t(), left.t())) * 0.5
}

pub fn lu<'e>(step: &Step<'_, 'e>) -> Val<'e> {
    let [a, p, l, u] = [step.args[0], step.results[0], step.results[1], step.results[2]];
    // Completed by the identity, the factors of any shape are square and can be solved with.
    let (l, u) = (paste(l, eye(a, a.rows())), paste(u, eye(a, a.cols())));
    let [by_l, by_u] = [1, 2].map(|k| paste(step.seed(k), a.zeros()));
    let middle = tril(l.t().dot(tril(by_l, -1)), -1) + triu(triu(by_u).dot(u.t()));
    p.dot(solve_upper(l.t(), solve_upper(u, middle.t()).t()))
}

pub fn qr<'e>(step: &Step<'_, 'e>) -> Val<'e> {
    let (a, q, r) = (step.args[0], step.results[0], step.results[1]);
    // The columns of a wide matrix beyond its first square are `q` times the same columns of `r`.
    let (order, by_r) = (r.rows(), triu(step.seed(1)));
    let square = |x: Val<'e>| x.block(0, 0, [order, order]);
    let beyond = |x: Val<'e>| x.block(0, order, [x.rows(), x.cols() - order]);
    let by_q = step.seed(0) + beyond(a).dot(beyond(by_r).t());
    let inner = mirror_lower(square(r).dot(square(by_r).t()) - by_q.t().dot(q));
    let first = solve_upper(square(r), (by_q + q.dot(inner)).t()).t();
    first.routine(Routine::JoinCols, &[&q.dot(beyond(by_r))])
}

pub fn svd<'e>(step: &Step<'_, 'e>) -> Val<'e> {
    let [u, s, v] = [0, 1, 2].map(|k| step.results[k]);
    let through = |u: Val<'e>, g: Val<'e>, v: Val<'e>| {
        let overlap = u.t().dot(g);
        let inside = scale_columns(u.dot(over_gaps(overlap - overlap.t(), s.square())), s);
        let with_outside = || inside + scale_columns(g - u.dot(overlap), 1.0 / s);
        u.rows().binary(BinaryOp::Gt, u.cols()).branch(with_outside, || inside).dot(v.t())
    };
    let by_u = step.seeds[0].map(|g| through(u, g, v));
    let by_v = step.seeds[2].map(|g| through(v, g, u).t());
    by_u.into_iter().chain(by_v).fold(scale_columns(u, step.seed(1)).dot(v.t()), |a, b| a + b)
}

pub fn eigh<'e>(step: &Step<'_, 'e>) -> Val<'e> {
    let (values, vectors) = (step.results[0], step.results[1]);
    let mut left = scale_columns(vectors, step.seed(0));
    if let Some(g) = step.seeds[1] {
        left = left + vectors.dot(over_gaps(vectors.t().dot(g), values));
    }
    symmetric(left.dot(vectors.t()))
}

/// `x[i, j] / (values[j] - values[i])`, and 0 on the diagonal. Equal values give no finite answer.
fn over_gaps<'e>(x: Val<'e>, values: Val<'e>) -> Val<'e> {
    let down = values.spread(Axis::EachRow, x.shape());
    let off_diagonal = eye(x, x.rows()).binary(BinaryOp::Eq, 0.0);
    off_diagonal.select(x.binary(BinaryOp::Div, down.t() - down), 0.0)
}

/// The identity, in the element type of `like`.
pub fn eye<'e>(like: Val<'e>, order: Val<'e>) -> Val<'e> {
    like.filled(1.0, [order, like.emitter.of(1)]).routine(Routine::Diag, &[])
}

/// `base` with `block` in its top left corner.
fn paste<'e>(block: Val<'e>, base: Val<'e>) -> Val<'e> {
    let [zero, one] = [0, 1].map(|value| base.emitter.of(value));
    index::write(UpdateOp::Assign, base, block, &[zero, block.rows(), one, zero, block.cols(), one])
}

/// `x @ diag(factors)`.
fn scale_columns<'e>(x: Val<'e>, factors: Val<'e>) -> Val<'e> {
    x * factors.t().spread(Axis::EachColumn, x.shape())
}

fn solve_upper<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    a.routine(Routine::SolveTriangular, &[&b, &false])
}

fn singular(a: Val<'_>) -> [Val<'_>; 3] {
    let factors = a.routine_all(Routine::Svd, &[]);
    [factors[0], factors[1], factors[2]]
}

fn symmetric(x: Val<'_>) -> Val<'_> {
    (x + x.t()) * 0.5
}

/// The symmetric matrix with this one's lower triangle.
fn mirror_lower(x: Val<'_>) -> Val<'_> {
    tril(x, 0) + tril(x, -1).t()
}

fn tril(x: Val<'_>, diagonal: i64) -> Val<'_> {
    x.routine(Routine::Tril, &[&diagonal])
}

fn triu(x: Val<'_>) -> Val<'_> {
    x.routine(Routine::Triu, &[&0])
}

fn diagonal(x: Val<'_>) -> Val<'_> {
    x.routine(Routine::Diagonal, &[])
}

fn norm(x: Val<'_>) -> Val<'_> {
    x.aggregate(AggregateOp::Norm, Axis::Whole)
}

fn any(mask: Val<'_>) -> Val<'_> {
    mask.aggregate(AggregateOp::Any, Axis::Whole)
}
