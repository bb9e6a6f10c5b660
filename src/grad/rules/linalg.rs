//! Inverses and factorisations.

use super::{Step, index};
use crate::grad::val::Val;
use crate::ir::Routine;
use crate::ops::{AggregateOp, Axis, BinaryOp, UpdateOp};

/// Holds as long as the rank stays the same.
pub fn pinv<'e>(a: Val<'e>, p: Val<'e>, g: Val<'e>) -> Val<'e> {
    // Grouped so that every square matrix on the way has the shorter side.
    let tall = |a: Val<'e>, p: Val<'e>, g: Val<'e>| {
        let (w, z) = (g.t().dot(p.dot(p.t())), p.dot(g.t()));
        w - a.dot(p.dot(w)) + p.t().dot(z - z.dot(p.dot(a)) - z.t())
    };
    let is_tall = a.rows().binary(BinaryOp::Ge, a.cols());
    is_tall.branch(|| tall(a, p, g), || tall(a.t(), p.t(), g.t()).t())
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
    let size = g.aggregate(AggregateOp::Norm, Axis::Whole).stop_grad();
    let size = size.is_zero().select(1.0, size);
    let top = a.t().routine(Routine::JoinCols, &[&(g / size).finite_or(0.0)]);
    let bottom = a.zeros().routine(Routine::JoinCols, &[&a.t()]);
    let whole = top.routine(Routine::JoinRows, &[&bottom]).routine(Routine::Expm, &[]);
    whole.block(0, a.cols(), a.shape()).times(size)
}

pub fn cholesky<'e>(l: Val<'e>, g: Val<'e>) -> Val<'e> {
    let left = solve_upper(l.t(), mirror_lower(l.t().dot(tril(g, 0))));
    symmetric(solve_upper(l.t(), left.t())) * 0.5
}

pub fn lu<'e>(step: &Step<'_, 'e>) -> Val<'e> {
    let [a, p, l, u] = [step.args[0], step.results[0], step.results[1], step.results[2]];
    // Completed by the identity, the factors of any shape are square and can be solved with.
    let (l, u) = (paste(l, eye(a, a.rows())), paste(u, eye(a, a.cols())));
    // Elimination never divides by the last row's pivot, so its size changes no derivative.
    let is_last = u.rows().iota().binary(BinaryOp::Eq, a.rows() - 1);
    let shift = diagonal(u).is_zero().binary(BinaryOp::And, is_last);
    let u = u + shift.cast(u.dtype()).routine(Routine::Diag, &[]);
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
        let inside = scale_columns(
            u.dot(over_gaps(overlap - overlap.t(), s.square(), unused(g, step.seed(1)))),
            s,
        );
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
        left = left + vectors.dot(over_gaps(vectors.t().dot(g), values, unused(g, step.seed(0))));
    }
    symmetric(left.dot(vectors.t()))
}

/// A column that tells which values have an adjoint of 0, as have their vectors.
fn unused<'e>(by_vectors: Val<'e>, by_values: Val<'e>) -> Val<'e> {
    let vectors = by_vectors.is_zero().aggregate(AggregateOp::All, Axis::EachColumn);
    vectors.t().binary(BinaryOp::And, by_values.is_zero())
}

/// `x[i, j] / (values[j] - values[i])`, and 0 on the diagonal. Equal values give no finite answer,
/// unless both are unused.
fn over_gaps<'e>(x: Val<'e>, values: Val<'e>, unused: Val<'e>) -> Val<'e> {
    let [down, unused] = [values, unused].map(|column| column.spread(Axis::EachRow, x.shape()));
    let gaps = down.t() - down;
    let idle = unused.binary(BinaryOp::And, unused.t()).binary(BinaryOp::And, gaps.is_zero());
    idle.select(0.0, x.binary(BinaryOp::Div, gaps)).unless_zero(1.0 - eye(x, x.rows()))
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

/// Gives NaN at a zero on the diagonal, where the factorisation has no derivative.
fn solve_upper<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    let pivots = diagonal(a);
    let poison = pivots.is_zero().select(f64::NAN, pivots.filled(0.0, pivots.shape()));
    let a = a + poison.routine(Routine::Diag, &[]);
    a.routine(Routine::SolveTriangular, &[&b, &false])
}

pub fn singular(a: Val<'_>) -> [Val<'_>; 3] {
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

pub fn tril(x: Val<'_>, diagonal: i64) -> Val<'_> {
    x.routine(Routine::Tril, &[&diagonal])
}

pub fn triu(x: Val<'_>) -> Val<'_> {
    x.routine(Routine::Triu, &[&0])
}

pub fn diagonal(x: Val<'_>) -> Val<'_> {
    x.routine(Routine::Diagonal, &[])
}
