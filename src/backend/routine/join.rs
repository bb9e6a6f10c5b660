//! Where joined blocks go: into the first one's spare room, or into a new matrix.

use super::{Matrices, Worker, require};
use crate::backend::Fault;
use crate::value::{DType, Matrix};

/// The shape of the blocks joined along `axis`, once the 0×0 ones are left out.
pub fn joined_shape(
    blocks: impl Iterator<Item = [usize; 2]>,
    axis: usize,
) -> Result<[usize; 2], Fault> {
    let mut blocks = blocks.filter(|&block| block != [0, 0]);
    let mut shape = blocks.next().unwrap_or([0, 0]);
    for block in blocks {
        require(block[1 - axis] == shape[1 - axis], "joined blocks do not line up")?;
        shape[axis] = shape[axis].saturating_add(block[axis]);
    }
    if isize::try_from(shape[axis]).is_err() {
        return Err(Fault::JoinTooLong);
    }
    Ok(shape)
}

pub fn rows(worker: impl Worker, dtype: DType, mut blocks: Matrices) -> Result<Matrix, Fault> {
    blocks.retain(|block| block.shape() != [0, 0]);
    let [rows, cols] = joined_shape(blocks.iter().map(Matrix::shape), 0)?;
    if blocks.is_empty() {
        return worker.matrix(dtype, [0, 0]);
    }
    let first = blocks.remove(0);
    if blocks.is_empty() {
        return Ok(first);
    }
    let (dtype, mut written) = (first.dtype(), first.rows());
    // A join that adds more than this is already geometric growth, and needs no spare room.
    let appends = rows - first.rows() <= first.rows() / 8;
    if appends {
        // `H = [H; H[-1, :]]` should not cost a copy of `H`.
        for block in blocks.iter_mut().filter(|block| block.shares_buffer(&first)) {
            *block = worker.copy(block)?;
        }
    }
    let alone = first.holders() == 1;
    let grown = if alone { first.reshaped(rows, cols) } else { Err(first) };
    let mut joined = match grown {
        Ok(grown) => grown,
        Err(first) => {
            blocks.insert(0, first);
            written = 0;
            let roomy = (alone && appends).then(|| worker.matrix(dtype, [rows + rows / 4, cols]));
            match roomy.and_then(|roomy| roomy.ok()?.reshaped(rows, cols).ok()) {
                Some(roomy) => roomy,
                None => worker.matrix(dtype, [rows, cols])?,
            }
        }
    };
    worker.stack(&blocks, &mut joined, written)?;
    Ok(joined)
}

pub fn cols(worker: impl Worker, dtype: DType, mut blocks: Matrices) -> Result<Matrix, Fault> {
    blocks.retain(|block| block.shape() != [0, 0]);
    let shape = joined_shape(blocks.iter().map(Matrix::shape), 1)?;
    // A wide matrix that grows by a few columns is kept column by column, so that it can be appended to.
    let appends = blocks.first().is_some_and(|first| {
        first.holders() == 1
            && shape[0] < first.cols()
            && shape[1] - first.cols() <= first.cols() / 8
    });
    if shape[0] == 1 || blocks.len() <= 1 || appends {
        let blocks = blocks.into_iter().map(Matrix::transposed).collect();
        return Ok(rows(worker, dtype, blocks)?.transposed());
    }
    let mut joined = worker.matrix(blocks[0].dtype(), shape)?;
    worker.side_by_side(&blocks, &mut joined)?;
    Ok(joined)
}
