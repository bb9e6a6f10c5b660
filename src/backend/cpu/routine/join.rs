//! Blocks joined one under another, or side by side.

use super::job::{Done, Job, PIECE, by_rows};
use super::strided::Grid;
use crate::value::{Element, Matrix};

pub fn stack<T: Element>(job: Job, blocks: &[Matrix], mut out: &mut [T]) -> Done {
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

/// Writes the joined rows from `first` on.
pub fn side_by_side<T: Element>(blocks: &[Matrix], first: usize, cols: usize, out: &mut [T]) {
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
