//! Gathers, and other matrices in which each entry is a formula of its row and column.

use super::call::Call;
use super::check;
use crate::backend::Fault;
use crate::backend::gpu::Device;
use crate::backend::routine::{column, indexed};
use crate::value::{DType, Matrix};

fn tabulate<'a>(
    device: &'a Device,
    formula: &str,
    dtype: DType,
    shape: [usize; 2],
    operands: impl FnOnce(Call<'a>) -> Result<Call<'a>, Fault>,
) -> Result<Matrix, Fault> {
    let (matrix, out) = device.matrix(dtype, shape)?;
    if matrix.numel() > 0 {
        let call = Call::new(device, include_str!("make.c"), &[formula], dtype);
        operands(call.memory(&out).words(shape))?.each(matrix.numel())?;
    }
    Ok(matrix)
}

pub fn iota(device: &Device, len: usize) -> Result<Matrix, Fault> {
    tabulate(device, "IOTA", DType::I64, [len, 1], Ok)
}

pub fn diag(device: &Device, vector: &Matrix) -> Result<Matrix, Fault> {
    let vector = column(vector)?;
    tabulate(device, "DIAG", vector.dtype(), [vector.rows(); 2], |call| call.view(&vector))
}

/// Zeros outside the diagonals from the first of `kept` to the second.
pub fn band(device: &Device, matrix: &Matrix, kept: [i64; 2]) -> Result<Matrix, Fault> {
    tabulate(device, "BAND", matrix.dtype(), matrix.shape(), |call| {
        Ok(call.view(matrix)?.words(kept))
    })
}

pub fn flip(device: &Device, matrix: &Matrix, axis: usize) -> Result<Matrix, Fault> {
    tabulate(device, "FLIP", matrix.dtype(), matrix.shape(), |call| {
        Ok(call.view(matrix)?.words([axis]))
    })
}

pub fn one_hot(
    device: &Device,
    dtype: DType,
    labels: &Matrix,
    classes: usize,
) -> Result<Matrix, Fault> {
    let labels = column(labels)?;
    if let Some(label) = check::first_outside(device, &labels, classes)? {
        return Err(Fault::Label { label, classes });
    }
    tabulate(device, "ONE_HOT", dtype, [labels.rows(), classes], |call| call.view(&labels))
}

/// Whole rows for axis 0, and whole columns for axis 1.
pub fn gather(
    device: &Device,
    matrix: &Matrix,
    indices: &Matrix,
    axis: usize,
) -> Result<Matrix, Fault> {
    let indices = indexed::vector(device, matrix, indices, axis)?;
    let mut shape = matrix.shape();
    shape[axis] = indices.numel();
    tabulate(device, "GATHER_ALONG", matrix.dtype(), shape, |call| {
        let indices = if axis == 0 { indices } else { indices.transposed() };
        let positions = indices.broadcast(shape[0], shape[1]).expect("the result has this shape");
        Ok(call.view(matrix)?.view(&positions)?.words([axis]))
    })
}

pub fn gather_along(
    device: &Device,
    matrix: &Matrix,
    positions: &Matrix,
    axis: usize,
) -> Result<Matrix, Fault> {
    let positions = indexed::along(device, matrix, positions, axis)?;
    tabulate(device, "GATHER_ALONG", matrix.dtype(), positions.shape(), |call| {
        Ok(call.view(matrix)?.view(&positions)?.words([axis]))
    })
}

pub fn gather_at(device: &Device, matrix: &Matrix, indices: [&Matrix; 2]) -> Result<Matrix, Fault> {
    let [rows, cols] = indexed::pairs(device, matrix, indices)?;
    tabulate(device, "GATHER_AT", matrix.dtype(), [rows.numel(), 1], |call| {
        call.view(matrix)?.view(&rows)?.view(&cols)
    })
}
