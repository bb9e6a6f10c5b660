//! A device's part in the routines that backends share.

use super::call::Call;
use super::check;
use crate::backend::Fault;
use crate::backend::gpu::Device;
use crate::backend::routine::Worker;
use crate::value::{DType, Matrix};

impl Worker for &Device {
    fn matrix(self, dtype: DType, shape: [usize; 2]) -> Result<Matrix, Fault> {
        Ok(Device::matrix(self, dtype, shape)?.0)
    }

    fn copy(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        let mut copy = Worker::matrix(self, matrix.dtype(), matrix.shape())?;
        join(self, std::slice::from_ref(matrix), &mut copy, 0, 0)?;
        Ok(copy)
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
    let out = device.writing(joined)?.expect("it is writable, and on no other device");
    for block in blocks.iter().filter(|block| block.numel() > 0) {
        let first = joined.offset() + start * [joined.cols(), 1][axis];
        let call = Call::new(device, include_str!("paste.c"), &[], block.dtype()).memory(&out);
        call.view(block)?.words([first, joined.cols()]).words(block.shape()).each(block.numel())?;
        start += block.shape()[axis];
    }
    Ok(())
}
