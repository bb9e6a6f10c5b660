//! Finds the first bad entry of a matrix. On a device, that means waiting for it.

use super::call::Call;
use crate::backend::Fault;
use crate::backend::gpu::Device;
use crate::value::{DType, Matrix};
use bytemuck::Pod;

/// Each group's finding is downloaded.
const MOST_GROUPS: usize = 512;

/// The first index, row by row, that is not in `0..limit`.
pub fn first_outside(
    device: &Device,
    indices: &Matrix,
    limit: usize,
) -> Result<Option<i64>, Fault> {
    let indices = indices.stored_part();
    if indices.is_on_host() {
        return Ok(indices.view::<i64>().iter().copied().find(|&at| at as u64 >= limit as u64));
    }
    let bad = first_refused(device, "INSIDE", &indices, |call| call.words([limit]))?;
    bad.map(|at| entry(device, &indices, at)).transpose()
}

pub fn whole_numbers(device: &Device, matrix: &Matrix) -> Result<Matrix, Fault> {
    let (whole, out) = device.matrix(DType::I64, matrix.shape())?;
    let Some([row, col]) = first_refused(device, "WHOLE", matrix, |call| call.memory(&out))? else {
        return Ok(whole);
    };
    let value = match matrix.dtype() {
        DType::F32 => entry::<f32>(device, matrix, [row, col])?.into(),
        _ => entry(device, matrix, [row, col])?,
    };
    Err(Fault::NotWhole { value, row, col })
}

fn first_refused<'a>(
    device: &'a Device,
    test: &str,
    matrix: &Matrix,
    operand: impl FnOnce(Call<'a>) -> Call<'a>,
) -> Result<Option<[usize; 2]>, Fault> {
    let (count, cols) = (matrix.numel(), matrix.cols());
    let mut firsts = vec![0u64; device.groups_for(count).min(MOST_GROUPS)];
    let found = device.scratch(size_of_val(&*firsts))?;
    let call = Call::new(device, include_str!("check.c"), &[test], matrix.dtype());
    operand(call.memory(&found).view(matrix)?.words([count, cols])).groups(firsts.len())?;
    device.download(&found, 0, bytemuck::cast_slice_mut(&mut firsts))?;
    let first = firsts.into_iter().map(|first| first as usize).min();
    Ok(first.filter(|&first| first < count).map(|first| [first / cols, first % cols]))
}

/// Downloads one entry.
pub fn entry<T: Pod>(device: &Device, matrix: &Matrix, [row, col]: [usize; 2]) -> Result<T, Fault> {
    let (mut entry, [down, across]) = (T::zeroed(), matrix.strides());
    let offset = (matrix.offset() + row * down + col * across) * size_of::<T>();
    device.download(&*device.reading(matrix)?, offset, bytemuck::bytes_of_mut(&mut entry))?;
    Ok(entry)
}
