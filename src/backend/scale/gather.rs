//! Listed rows of a far matrix: a shuffled mini-batch, or those that a mask chooses.

use super::fetch::{fetch, put, readable};
use super::{PIECE_BYTES, bytes_read_a_row, rows_of};
use crate::backend::cpu::routine::gather;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::strided::entries;
use crate::backend::routine::indexed;
use crate::backend::{Fault, gpu};
use crate::value::Matrix;
use std::ops::Range;

pub fn rows(job: Job, matrix: &Matrix, indices: &Matrix) -> Result<Matrix, Fault> {
    let context = job.context;
    let indices = gpu::host_view(&fetch(indices, context)?, &context.memory)?;
    let indices = indexed::vector(job, matrix, &indices, 0)?;
    let listed = entries::<i64>(&indices);
    let Some(split) = context.scale.split_of(std::slice::from_ref(matrix), None) else {
        return own_rows(job, matrix, listed, 0);
    };
    let (own, first) = (split.own_rows(matrix, context)?, split.own().start);
    if listed.is_sorted() {
        let chosen = split.map(|row| listed.partition_point(|&at| (at as usize) < row));
        return chosen.assemble(own_rows(job, &own, &listed[chosen.own()], first)?, context);
    }
    // Each rank picks the rows that it has, and then all are put in the order of the list.
    let owner = |place: &usize| split.owner(listed[*place] as usize);
    context.memory.check(24 * listed.len() as u128, || "sorting these indices".into())?;
    let mut order: Vec<usize> = (0..listed.len()).collect();
    order.sort_by_key(owner);
    let chosen = split.map(|row| order.partition_point(|&place| (listed[place] as usize) < row));
    let picks: Vec<i64> = order[chosen.own()].iter().map(|&place| listed[place]).collect();
    let picked = fetch(&chosen.assemble(own_rows(job, &own, &picks, first)?, context)?, context)?;
    let mut places = vec![0i64; order.len()];
    order.iter().zip(0..).for_each(|(&place, at)| places[place] = at);
    gather::rows(job, &picked, &Matrix::from_vec(order.len(), 1, places))
}

/// `matrix` is this rank's, and starts at row `first`.
fn own_rows(job: Job, matrix: &Matrix, listed: &[i64], first: usize) -> Result<Matrix, Fault> {
    let (scale, memory) = (&job.context.scale, &job.context.memory);
    let mut result = scale.room_for(matrix.dtype(), [listed.len(), matrix.cols()], memory)?;
    let row_bytes = bytes_read_a_row(matrix).max(matrix.cols() * matrix.dtype().bytes());
    let mut waiting: Vec<Range<usize>> = super::pieces(listed.len(), row_bytes.max(8)).collect();
    while let Some(places) = waiting.pop() {
        let rows = listed[places.clone()].iter().map(|&row| row as usize - first);
        let (low, high) =
            rows.clone().fold((usize::MAX, 0), |(a, b), row| (a.min(row), b.max(row)));
        // Rows that lie close are read at once, with those between them.
        let span = (high - low) * row_bytes;
        if matrix.is_far() && span > PIECE_BYTES.min(4096 * places.len()) {
            let middle = places.start.midpoint(places.end);
            waiting.extend([middle..places.end, places.start..middle]);
            continue;
        }
        let near = readable(&rows_of(matrix, low..high + 1), job.context)?;
        let rows = Matrix::from_vec(places.len(), 1, rows.map(|row| (row - low) as i64).collect());
        put(&mut result, places.start, &gather::rows(job, &near, &rows)?, job.context)?;
    }
    Ok(result)
}
