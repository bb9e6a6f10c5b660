//! A device's part in the routines that backends share.

use super::check;
use crate::backend::Fault;
use crate::backend::gpu::{Device, fused};
use crate::backend::routine::Worker;
use crate::value::{DType, Matrix, Range};

impl Worker for &Device {
    fn matrix(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        Ok(Device::matrix(self, dtype, shape)?.0)
    }

    fn copy(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        fused::materialize(self, matrix)
    }

    fn indices(self, indices: &Matrix, axis: usize, shape: [usize; 2]) -> Result<Matrix, Fault> {
        match check::first_outside(self, indices, shape[axis])? {
            Some(index) => Err(Fault::Index { index, axis, shape }),
            None => Ok(indices.clone()),
        }
    }

    fn stack(self, blocks: &[Matrix], joined: &mut Matrix, first: usize) -> Result<(), Fault> {
        join(self, blocks, joined, 0, first)
    }

    fn side_by_side(self, blocks: &[Matrix], joined: &mut Matrix) -> Result<(), Fault> {
        join(self, blocks, joined, 1, 0)
    }
}

/// Copies the blocks one after another along `axis`, from position `start`.
fn join(
    device: &Device,
    blocks: &[Matrix],
    joined: &mut Matrix,
    axis: usize,
    mut start: usize,
) -> Result<(), Fault> {
    for block in blocks.iter().filter(|block| block.numel() > 0) {
        let mut region = block.shape().map(|len| Range::new(0, len));
        region[axis].start = start;
        fused::assign(device, joined, region[0], region[1], block)?;
        start += block.shape()[axis];
    }
    Ok(())
}
