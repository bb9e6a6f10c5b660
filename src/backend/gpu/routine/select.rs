//! The entries, or the positions, that a mask chooses.

use super::call::Call;
use super::{check, contiguous, scan};
use crate::backend::Fault;
use crate::backend::gpu::Device;
use crate::backend::routine::{Scan, check_mask};
use crate::value::{DType, Matrix};

const TEXT: &str = include_str!("select.c");

pub fn find(device: &Device, mask: &Matrix) -> Result<Matrix, Fault> {
    choose(device, "FIND", DType::I64, mask, Ok)
}

pub fn compress(device: &Device, matrix: &Matrix, mask: &Matrix) -> Result<Matrix, Fault> {
    check_mask(matrix, mask)?;
    choose(device, "COMPRESS", matrix.dtype(), mask, |call| {
        Ok(call.view(matrix)?.words([matrix.cols()]))
    })
}

fn choose<'a>(
    device: &'a Device,
    name: &str,
    dtype: DType,
    mask: &Matrix,
    operands: impl FnOnce(Call<'a>) -> Result<Call<'a>, Fault>,
) -> Result<Matrix, Fault> {
    let len = mask.numel();
    if len == 0 {
        return Ok(device.matrix(dtype, [0, 1])?.0);
    }
    let (flags, word_count) = (contiguous(device, mask)?, len.div_ceil(32));
    let words = device.scratch(word_count * size_of::<u32>())?;
    let (counts, counts_out) = device.matrix(DType::I64, [word_count, 1])?;
    let pack = Call::new(device, TEXT, &["PACK"], DType::Bool).memory(&words).memory(&counts_out);
    pack.memory(&device.reading(&flags)?).words([flags.offset(), len]).each(word_count)?;
    let ends = scan::run(device, &counts, 0, Scan::Sum)?;
    // Counting on the host saves a wait.
    let total = match flags.is_on_host() {
        true => flags.view::<bool>().fold(0, |total, &flag| total + usize::from(flag)),
        false => check::entry::<i64>(device, &ends, [word_count - 1, 0])? as usize,
    };
    let (chosen, out) = device.matrix(dtype, [total, 1])?;
    let call = Call::new(device, TEXT, &[name], dtype).memory(&out).memory(&words);
    operands(call.memory(&device.reading(&ends)?).words([len]))?.each(len)?;
    Ok(chosen)
}
