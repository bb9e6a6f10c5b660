//! The CPU's part in the routines that backends share.

use super::job::{Done, Job};
use super::join;
use super::strided::{entries, entries_mut};
use crate::backend::Fault;
use crate::backend::routine::Worker;
use crate::value::{DType, Matrix, with_element};

impl Worker for Job<'_> {
    fn matrix(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        Job::matrix(self, dtype, shape)
    }

    fn copy(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        Job::copy(self, matrix)
    }

    /// They are contiguous.
    fn indices(self, indices: &Matrix, axis: usize, shape: [usize; 2]) -> Result<Matrix, Fault> {
        let indices = self.contiguous(indices)?;
        let all = entries::<i64>(&indices);
        let outside = self.first(all.len(), &|range| {
            let found = all[range.clone()].iter().position(|&at| at as u64 >= shape[axis] as u64);
            Some(range.start + found?)
        })?;
        match outside {
            Some(position) => Err(Fault::Index { index: all[position], axis, shape }),
            None => Ok(indices),
        }
    }

    fn stack(self, blocks: &[Matrix], joined: &mut Matrix, first: usize) -> Done {
        let written = first * joined.cols();
        with_element!(joined.dtype(), T => {
            join::stack(self, blocks, &mut entries_mut::<T>(joined)[written..])
        })
    }

    fn side_by_side(self, blocks: &[Matrix], joined: &mut Matrix) -> Done {
        let cols = joined.cols();
        with_element!(joined.dtype(), T => self.row_chunks(entries_mut(joined), cols, &|first, out| {
            join::side_by_side::<T>(blocks, first, cols, out);
            Ok(())
        }))
    }
}
