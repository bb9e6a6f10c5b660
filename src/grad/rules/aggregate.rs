//! Aggregates, running products and order statistics.

use super::elementwise::scaled;
use super::{Step, index};
use crate::grad::val::Val;
use crate::ir::{Op, Routine};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp, UpdateOp};
use crate::value::DType;

pub fn adjoint<'e>(op: AggregateOp, axis: Axis, step: &Step<'_, 'e>) -> Option<Val<'e>> {
    use AggregateOp::*;
    let (x, y, g) = (step.args[0], step.results[0], step.seed(0));
    let spread = |lanes: Val<'e>| lanes.spread(axis, x.shape());
    let to_each = |g| if axis == Axis::Whole { x.filled(g, x.shape()) } else { spread(g) };
    Some(match op {
        Sum => to_each(g),
        Mean => to_each(g / lane_length(x, axis).cast(DType::F64)),
        Prod => spread(g) * product_of_others(x, axis),
        // `std` is a norm, and so has slope 0 at 0.
        Scatter => spread(scaled(g, x.emitter.of(2.0), y)) * (x - spread(x.aggregate(Mean, axis))),
        Norm => spread(g.unless_zero(y)) * x.times(spread((1.0 / y).unless_zero(y))),
        LogSumExp => {
            // The rounding of a large `y` would keep the weights from summing to 1.
            let weights = (x - spread(y.stop_grad())).unary(UnaryOp::Exp);
            spread(g / weights.sum(axis)) * weights
        }
        Min | Max => {
            let best = if op == Min { ArgMin } else { ArgMax };
            let place = x.emitter.in_forward(|| x.aggregate(best, axis));
            // Unlike a scatter, a comparison needs no index on the host, and no check of one.
            places(x, axis).binary(BinaryOp::Eq, spread(place)).select(to_each(g), 0.0)
        }
        ArgMin | ArgMax | Any | All => return None,
    })
}

/// Where each entry of `x` lies in its lane.
fn places(x: Val<'_>, axis: Axis) -> Val<'_> {
    let down = || x.rows().iota().spread(Axis::EachRow, x.shape());
    let across = || x.cols().iota().t().spread(Axis::EachColumn, x.shape());
    match axis {
        Axis::Whole | Axis::Both => down() * x.cols() + across(),
        Axis::EachColumn => down(),
        Axis::EachRow => across(),
    }
}

fn lane_length(x: Val<'_>, axis: Axis) -> Val<'_> {
    match axis {
        Axis::Whole | Axis::Both => x.rows() * x.cols(),
        Axis::EachColumn => x.rows(),
        Axis::EachRow => x.cols(),
    }
}

/// For each entry, the product of the others in its lane. Dividing would fail at a zero.
pub fn product_of_others(x: Val<'_>, axis: Axis) -> Val<'_> {
    match axis {
        Axis::Whole | Axis::Both => {
            product_of_others(x.column(), Axis::EachColumn).reshape(x.shape())
        }
        Axis::EachRow => product_of_others(x.t(), Axis::EachColumn).t(),
        Axis::EachColumn => {
            let below = product_above(x.routine(Routine::Flip, &[&0]));
            product_above(x).times(below.routine(Routine::Flip, &[&0]))
        }
    }
}

fn product_above(x: Val<'_>) -> Val<'_> {
    let ones = x.filled(1.0, [x.emitter.of(1), x.cols()]);
    ones.routine(Routine::JoinRows, &[&x]).routine(Routine::CumProd, &[&0]).block(0, 0, x.shape())
}

/// Down each column. Row `i` of the running product gets `g[i]`, and `x[i + 1]` times what the
/// row below gets.
pub fn cumprod<'e>(x: Val<'e>, g: Val<'e>) -> Val<'e> {
    let [zero, one] = [0, 1].map(|value| x.emitter.of(value));
    let turns = x.cols().binary(BinaryOp::Gt, 0).select(x.rows() - 1, 0);
    let totals = g.count_down(turns, |row, totals| {
        let below = |matrix: Val<'e>| matrix.block(row + 1, 0, [one, x.cols()]);
        let region = [row, row + 1, one, zero, x.cols(), one];
        index::write(UpdateOp::Add, totals, below(totals) * below(x), &region)
    });
    totals * product_above(x)
}

/// The adjoints of the matrix and of `q`.
pub fn quantile<'e>(step: &Step<'_, 'e>, axis: Axis) -> [Val<'e>; 2] {
    let [x, q, along, skip_nan] = [0, 1, 2, 3].map(|k| step.args[k]);
    let g = step.seed(0);
    let left_out = x.unary(UnaryOp::IsNan).binary(BinaryOp::And, skip_nan);
    let count = left_out.unary(UnaryOp::Not).sum(axis).cast(DType::F64);
    let last = (count - 1.0).unary(UnaryOp::Relu);
    let rank = last * q;
    let low = rank.unary(UnaryOp::Floor).binary(BinaryOp::Min, (last - 1.0).unary(UnaryOp::Relu));
    let high = (low + 1.0).binary(BinaryOp::Min, last);
    let fraction = (rank - low).cast(x.dtype());
    let [lower_share, upper_share] = [1.0 - fraction, fraction].map(|part| scaled(g, part, part));

    let order = x.routine(Routine::ArgSort, &[&along, &false]);
    let pick =
        |from: Val<'e>, at: Val<'e>| from.apply(Op::Routine(Routine::GatherAlong), &[&at, &along]);
    let place = |rank: Val<'e>| pick(order, rank.cast(DType::I64));
    let (total, has_entries) = (step.take_total(), lane_length(x, axis).binary(BinaryOp::Gt, 0));
    let entries = || {
        let total = index::add_along(total, lower_share, place(low), axis);
        index::add_along(total, upper_share, place(high), axis)
    };
    let by_q = || {
        let gap = pick(x, place(high)) - pick(x, place(low));
        (g * last.cast(x.dtype()) * gap).sum(Axis::Whole)
    };
    [has_entries.branch(entries, || total), has_entries.branch(by_q, || x.emitter.of(0.0))]
}

/// Where each of `values` first appears in `x`, counted row by row.
pub fn first_places<'e>(x: Val<'e>, values: Val<'e>) -> Val<'e> {
    let (sorted, order) = index::sorted(x.column());
    order.routine(Routine::GatherRows, &[&sorted.routine(Routine::SearchSorted, &[&values])])
}
