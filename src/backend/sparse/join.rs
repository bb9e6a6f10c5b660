//! Joins, of which any sparse block makes the result sparse.

use super::convert::countable;
use crate::backend::cpu::Cpu;
use crate::backend::routine::join::joined_shape;
use crate::backend::{Context, Fault};
use crate::ir::Routine;
use crate::value::{Matrix, Sparse, Value};

/// There is at least one block.
pub fn blocks(
    blocks: Vec<Sparse>,
    axis: usize,
    dense: &Cpu,
    context: &mut Context,
) -> Result<Sparse, Fault> {
    let shape = countable(joined_shape(blocks.iter().map(Sparse::shape), axis)?)?;
    let values = stacked(blocks.iter().map(Sparse::values), dense, context)?;
    // Each filled row of each block: its row, its first column, its first value, and its columns.
    let count: usize = blocks.iter().map(|block| block.pattern().filled_rows().len()).sum();
    let mut working = context.memory.charge();
    working.set(count * size_of::<([usize; 3], &[usize])>(), || "this sparse join".into())?;
    let (mut lanes, mut corner, mut first) = (Vec::with_capacity(count), [0, 0], 0);
    for block in &blocks {
        let pattern = block.pattern();
        lanes.extend(pattern.lanes().map(|(row, lane)| {
            (corner[0] + row, corner[1], first + lane.start, &pattern.columns()[lane])
        }));
        corner[axis] += block.shape()[axis];
        first += pattern.len();
    }
    lanes.sort_by_key(|&(row, ..)| row);
    Ok(Sparse::picked(shape, first, &values, &context.memory, |picks| {
        for (row, left, first, columns) in lanes {
            columns.iter().zip(first..).for_each(|(col, at)| picks.push([row, left + col], at));
        }
    })?)
}

/// One or more contiguous columns, as one.
pub fn stacked<'a>(
    columns: impl IntoIterator<Item = &'a Matrix>,
    dense: &Cpu,
    context: &mut Context,
) -> Result<Matrix, Fault> {
    let mut args = Vec::from_iter(columns.into_iter().cloned().map(Value::from));
    let dtype = args[0].as_matrix().expect("they are matrices").dtype();
    match dense.routine(Routine::JoinRows, dtype, &mut args, context)?.pop() {
        Some(Value::Matrix(column)) => Ok(column),
        _ => Err(Fault::Malformed("a join gave no matrix")),
    }
}
