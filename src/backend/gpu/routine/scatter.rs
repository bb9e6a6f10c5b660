//! Indexed updates. The indices are sorted, which brings repeats together, so that one thread
//! writes each entry and the order of a sum depends on the indices alone.

use super::call::Call;
use crate::backend::Fault;
use crate::backend::gpu::fused::materialize;
use crate::backend::gpu::{Block, Device};
use crate::backend::routine::Matrices;
use crate::backend::routine::indexed::{Scatter, Write};
use crate::value::{DType, Matrix, Range};
use std::iter::successors;
use std::sync::Arc;

const TEXT: &str = include_str!("scatter.c");
/// How many runs a pass joins. Both are powers of two.
const MERGE_WAYS: usize = 4;
const FOLD_WAYS: usize = 64;

/// The length of the runs before each pass that joins `len` entries into one run.
fn passes(len: usize, ways: usize) -> impl Iterator<Item = usize> {
    successors(Some(1), move |run: &usize| run.checked_mul(ways)).take_while(move |&run| run < len)
}

/// Offsets in the target, ascending, each with the position of the indices that gave it.
struct Places {
    sorted: Arc<Block>,
    may_repeat: bool,
}

impl Places {
    /// The offsets are `indices[0] * strides[0] + indices[1] * strides[1]`.
    fn new(device: &Device, indices: [&Matrix; 2], strides: [usize; 2]) -> Result<Self, Fault> {
        let len = indices[0].numel();
        let space = || device.scratch(len.saturating_mul(size_of::<[i64; 2]>()));
        let call = |name| Call::new(device, TEXT, &[name], DType::I64);
        let mut sorted = space()?;
        let list = call("LIST").memory(&sorted).view(indices[0])?.view(indices[1])?;
        list.words([len]).words(strides).each(len)?;
        let may_repeat = len > 1 && !known_to_ascend(indices, strides);
        for run in passes(len, MERGE_WAYS).filter(|_| may_repeat) {
            let merged = space()?;
            call("MERGE")
                .memory(&merged)
                .memory(&sorted)
                .words([len, run, MERGE_WAYS])
                .each(len)?;
            sorted = merged;
        }
        Ok(Self { sorted, may_repeat })
    }

    fn along(device: &Device, indices: &Matrix, stride: usize) -> Result<Self, Fault> {
        Self::new(device, [indices; 2], [stride, 0])
    }
}

fn known_to_ascend(indices: [&Matrix; 2], strides: [usize; 2]) -> bool {
    indices.iter().all(|indices| indices.is_on_host()) && {
        let pairs = indices[0].view::<i64>().into_iter().zip(indices[1].view::<i64>());
        let offsets = pairs.map(|(&i, &j)| i as usize * strides[0] + j as usize * strides[1]);
        offsets.is_sorted_by(|earlier, later| earlier < later)
    }
}

pub fn block(device: &Device, operands: Matrices, write: Write) -> Result<Matrix, Fault> {
    let Scatter { target, value, rows, cols } = Scatter::block(device, operands)?;
    if value.numel() == 0 {
        return Ok(target);
    }
    let [down, across] = target.strides();
    let places = [Places::along(device, &rows, down)?, Places::along(device, &cols, across)?];
    apply(device, target, value, places, write)
}

pub fn at(device: &Device, operands: Matrices, write: Write) -> Result<Matrix, Fault> {
    let Scatter { target, value, rows, cols } = Scatter::at(device, operands)?;
    if value.numel() == 0 {
        return Ok(target);
    }
    // This is a block of one column, which adds nothing to the offsets of its rows.
    let one = rows.clone().slice(Range::new(0, 1), Range::new(0, 1));
    let entries = Places::new(device, [&rows, &cols], target.strides())?;
    apply(device, target, value, [entries, Places::along(device, &one, 0)?], write)
}

fn apply(
    device: &Device,
    mut target: Matrix,
    mut value: Matrix,
    places: [Places; 2],
    write: Write,
) -> Result<Matrix, Fault> {
    let (shape, count) = (value.shape(), value.numel());
    let call = |name| Call::new(device, TEXT, &[name], target.dtype());
    if write == Write::Add && places.iter().any(|places| places.may_repeat) {
        value = materialize(device, &value)?;
        let sums = device.reading(&value)?;
        for (axis, places) in places.iter().enumerate().filter(|(_, places)| places.may_repeat) {
            for run in passes(shape[axis], FOLD_WAYS) {
                let fold = call("FOLD").memory(&sums).memory(&places.sorted);
                fold.words(shape).words([axis, run, FOLD_WAYS]).each(count)?;
            }
        }
    }
    let call = call(if write == Write::Add { "ADD" } else { "PUT" });
    let out = device.writing(&mut target)?.expect("it is writable, and on no other device");
    let call = call.memory(&out).memory(&places[0].sorted).memory(&places[1].sorted);
    call.view(&value)?.words([target.offset()]).words(shape).each(count)?;
    Ok(target)
}
