//! Reads, writes and joins. Each costs what its forward instruction did, whatever the size of the
//! matrix around the entries that it touches.

use super::elementwise::real;
use super::{Step, operands};
use crate::grad::emitter::Operand;
use crate::grad::val::Val;
use crate::ir::{Op, Routine, Type};
use crate::ops::{Axis, BinaryOp, UpdateOp};

pub fn entry<'e>(matrix: Val<'e>, row: Val<'e>, col: Val<'e>) -> Val<'e> {
    matrix.apply_as(Op::Get, &[&row, &col], Type::Float)
}

pub fn add_entry<'e>(total: Val<'e>, row: Val<'e>, col: Val<'e>, g: Val<'e>) -> Val<'e> {
    total.apply(Op::Set, &[&row, &col, &(entry(total, row, col) + g)])
}

/// Where the entry of a slice, transpose or reshape with these operands lies in the first of them.
pub fn viewed_entry<'e>(view: &Op, args: &[Val<'e>], row: Val<'e>, col: Val<'e>) -> [Val<'e>; 2] {
    match view {
        Op::Slice => [args[1] + row * args[3], args[4] + col * args[6]],
        Op::Reshape { by_row: true } => unravel(row * args[2] + col, args[0]),
        Op::Reshape { by_row: false } => {
            let place = col * args[1] + row;
            [BinaryOp::Mod, BinaryOp::FloorDiv].map(|op| place.binary(op, args[0].rows()))
        }
        _ => [col, row],
    }
}

pub fn write<'e>(op: UpdateOp, target: Val<'e>, value: Val<'e>, region: &[Val<'e>]) -> Val<'e> {
    target.apply(Op::Update(op), &operands(&[&[value], region].concat()))
}

/// The adjoints of the target and the value in the update of a region.
pub fn update<'e>(op: UpdateOp, step: &Step<'_, 'e>) -> Vec<Val<'e>> {
    let (target, value, region, g) =
        (step.args[0], real(step.args[1]), &step.args[2..], step.seed(0));
    let part = g.apply(Op::Slice, &operands(region));
    let with_part = |part| write(UpdateOp::Assign, g, part, region);
    // Only the overwritten entries are kept, and only if the value's adjoint needs them.
    let old = || target.emitter.in_forward(|| target.apply(Op::Slice, &operands(region)));
    let times_old = |factor: Val<'e>| if step.active[1] { factor * old() } else { factor };
    match op {
        UpdateOp::Assign => vec![with_part(g.emitter.of(0.0)), part],
        UpdateOp::Add => vec![g, part],
        UpdateOp::Sub => vec![g, -part],
        UpdateOp::Mul => {
            let by_value = times_old(part);
            vec![with_part(part * value), by_value]
        }
        UpdateOp::Div => {
            let share = part / value;
            let by_value = -times_old(share / value);
            vec![with_part(share), by_value]
        }
    }
}

/// The part of `g` for each block that was joined along an axis.
pub fn cut<'e>(g: Val<'e>, blocks: &[Val<'e>], axis: usize) -> Vec<Val<'e>> {
    let mut corner = [g.emitter.of(0); 2];
    let part = |block: &Val<'e>| {
        let part = g.block(corner[0], corner[1], block.shape());
        corner[axis] = corner[axis] + block.shape()[axis];
        part
    };
    blocks.iter().map(part).collect()
}

/// The row and column of positions in `matrix` that are counted row by row.
fn unravel<'e>(places: Val<'e>, matrix: Val<'e>) -> [Val<'e>; 2] {
    [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| places.binary(op, matrix.cols()))
}

pub fn add_flat<'e>(total: Val<'e>, g: Val<'e>, places: Val<'e>) -> Val<'e> {
    let [rows, cols] = unravel(places, total);
    total.routine(Routine::AddAt, &[&g, &rows, &cols])
}

/// Adds each entry of `g` to its own lane of `total`, at the same entry of `places`.
pub fn add_along<'e>(total: Val<'e>, g: Val<'e>, places: Val<'e>, axis: Axis) -> Val<'e> {
    let [rows, cols] = match axis {
        Axis::EachRow => [g.rows().iota().spread(axis, g.shape()), places],
        _ => [places, g.cols().iota().t().spread(axis, g.shape())],
    };
    total.routine(Routine::AddAt, &[&g.column(), &rows.column(), &cols.column()])
}

/// The adjoints of the target and the value in a write through index vectors.
pub fn scatter<'e>(routine: Routine, args: &[Val<'e>], g: Val<'e>) -> Vec<Val<'e>> {
    let (value, rows, cols) = (args[1], args[2].column(), args[3].column());
    let at = |rows: Val<'e>, cols: Val<'e>| g.routine(Routine::GatherAt, &[&rows, &cols]);
    let (part, kept) = if matches!(routine, Routine::PutAt | Routine::AddAt) {
        (at(rows, cols), is_last(rows * g.cols() + cols))
    } else {
        let shape = [rows.rows(), cols.rows()];
        let down = |column: Val<'e>| column.spread(Axis::EachRow, shape);
        let across = |column: Val<'e>| column.t().spread(Axis::EachColumn, shape);
        let part = at(down(rows).column(), across(cols).column()).reshape(shape);
        (part, down(is_last(rows)).binary(BinaryOp::And, across(is_last(cols))))
    };
    if matches!(routine, Routine::AddAt | Routine::AddBlock) {
        return vec![g, part.reshape(value.shape())];
    }
    let zeros = g.filled(0.0, part.shape());
    let cleared: &[&dyn Operand] = &[&zeros, &rows, &cols];
    vec![g.routine(routine, cleared), kept.select(part, 0.0).reshape(value.shape())]
}

/// A column in ascending order, and where each entry came from.
pub fn sorted(column: Val<'_>) -> (Val<'_>, Val<'_>) {
    let order = column.routine(Routine::ArgSort, &[&0, &false]);
    (column.routine(Routine::GatherRows, &[&order]), order)
}

/// Which entries of a column of indices are not repeated further down.
fn is_last(indices: Val<'_>) -> Val<'_> {
    let (sorted, order) = sorted(indices);
    let last_equal = sorted.routine(Routine::SearchSorted, &[&(indices + 1)]) - 1;
    order.routine(Routine::GatherRows, &[&last_equal]).binary(BinaryOp::Eq, indices.rows().iota())
}
