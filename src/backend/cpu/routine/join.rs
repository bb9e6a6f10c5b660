//! Blocks joined one under another, or side by side.

use super::job::{Done, Job, PIECE, by_rows};
use super::operands::Matrices;
use super::require;
use super::strided::{Grid, entries_mut};
use crate::backend::Fault;
use crate::value::{DType, Element, Matrix, with_element};

/// The shape of the blocks joined along `axis`, once the 0×0 ones are left out.
fn joined_shape(blocks: &mut Matrices, axis: usize) -> Result<[usize; 2], Fault> {
    blocks.retain(|block| block.shape() != [0, 0]);
    let mut shape = blocks.first().map_or([0, 0], Matrix::shape);
    for block in blocks.iter().skip(1) {
        require(block.shape()[1 - axis] == shape[1 - axis], "joined blocks do not line up")?;
        shape[axis] = shape[axis].saturating_add(block.shape()[axis]);
    }
    if isize::try_from(shape[axis]).is_err() {
        return Err(Fault::JoinTooLong);
    }
    Ok(shape)
}

pub fn rows(job: Job, dtype: DType, mut blocks: Matrices) -> Result<Matrix, Fault> {
    let [rows, cols] = joined_shape(&mut blocks, 0)?;
    if blocks.is_empty() {
        return job.matrix(dtype, [0, 0]);
    }
    let first = blocks.remove(0);
    if blocks.is_empty() {
        return Ok(first);
    }
    let (dtype, mut written) = (first.dtype(), first.numel());
    // A join that adds more than this is already geometric growth, and needs no spare room.
    let appends = rows - first.rows() <= first.rows() / 8;
    if appends {
        // `H = [H; H[-1, :]]` should not cost a copy of `H`.
        for block in blocks.iter_mut().filter(|block| block.shares_buffer(&first)) {
            *block = job.copy(block)?;
        }
    }
    let alone = first.holders() == 1;
    let grown = if alone { first.reshaped(rows, cols) } else { Err(first) };
    let mut joined = match grown {
        Ok(grown) => grown,
        Err(first) => {
            blocks.insert(0, first);
            written = 0;
            let roomy = (alone && appends).then(|| job.matrix(dtype, [rows + rows / 4, cols]));
            match roomy.and_then(|roomy| roomy.ok()?.reshaped(rows, cols).ok()) {
                Some(roomy) => roomy,
                None => job.matrix(dtype, [rows, cols])?,
            }
        }
    };
    with_element!(dtype, T => stack(job, &blocks, &mut entries_mut::<T>(&mut joined)[written..]))?;
    Ok(joined)
}

fn stack<T: Element>(job: Job, blocks: &[Matrix], mut out: &mut [T]) -> Done {
    for block in blocks {
        let (part, rest) = out.split_at_mut(block.numel());
        let (grid, flat) = (Grid::of(block), block.as_slice::<T>());
        job.chunks(part, PIECE, &|start, out| {
            match flat {
                Some(flat) => out.copy_from_slice(&flat[start..][..out.len()]),
                None => by_rows(start, out, block.cols(), &|row, col, out| {
                    grid.read_row(row, col, out);
                }),
            }
            Ok(())
        })?;
        out = rest;
    }
    Ok(())
}

pub fn cols(job: Job, dtype: DType, mut blocks: Matrices) -> Result<Matrix, Fault> {
    let shape = joined_shape(&mut blocks, 1)?;
    // A wide matrix that grows by a few columns is kept column by column, so that it can be appended to.
    let appends = blocks.first().is_some_and(|first| {
        first.holders() == 1
            && shape[0] < first.cols()
            && shape[1] - first.cols() <= first.cols() / 8
    });
    if shape[0] == 1 || blocks.len() <= 1 || appends {
        let blocks = blocks.into_iter().map(Matrix::transposed).collect();
        return Ok(rows(job, dtype, blocks)?.transposed());
    }
    let dtype = blocks[0].dtype();
    let mut joined = job.matrix(dtype, shape)?;
    with_element!(dtype, T => job.row_chunks(entries_mut(&mut joined), shape[1], &|first, out| {
        side_by_side::<T>(&blocks, first, shape[1], out);
        Ok(())
    }))?;
    Ok(joined)
}

/// Writes the joined rows from `first` on.
fn side_by_side<T: Element>(blocks: &[Matrix], first: usize, cols: usize, out: &mut [T]) {
    let mut left = 0;
    for block in blocks {
        let (grid, width) = (Grid::<T>::of(block), block.cols());
        let rows = out.chunks_exact_mut(cols).zip(first..);
        if width == 1 {
            rows.for_each(|(out, row)| out[left] = grid.at(row, 0));
        } else {
            rows.for_each(|(out, row)| grid.read_row(row, 0, &mut out[left..left + width]));
        }
        left += width;
    }
}
