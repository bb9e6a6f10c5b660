//! Runs a fused kernel on a device.
//!
//! `program` finds what each launch needs of the graph, once. `place` binds the operands and
//! chooses where results go. `pass` launches, with the work shared out by `cut`. `source` writes
//! the kernel's text from those of `expression`, `fold` and `gather`, and `totals` completes the
//! aggregates.

mod cut;
mod expression;
mod fold;
mod gather;
mod pass;
mod place;
mod program;
mod source;
#[cfg(test)]
mod tests;
mod totals;

pub use expression::c_type;

use super::Device;
use crate::backend::{Fault, Values};
use crate::ir::Kernel;
use crate::value::{DType, Matrix, Range, Value};
use pass::{Pass, Source, View};
use program::{Plan, Program};

/// As `Dispatcher::kernel`. Each matrix is on this device or on the host, and the pass is not empty.
pub fn run(device: &Device, kernel: &Kernel, args: &mut [Value]) -> Result<Values, Fault> {
    let plan = kernel.prepared.get_or_init(|| Plan::of(kernel));
    place::run(device, plan.as_ref().map_err(Fault::clone)?, args)
}

/// A contiguous copy on the device, with one holder.
pub fn materialize(device: &Device, matrix: &Matrix) -> Result<Matrix, Fault> {
    let (new, to) = View::of_new(device, matrix.dtype(), matrix.shape())?;
    copy(device, matrix, to)?;
    Ok(new)
}

/// Copies `from` over a region of its shape and type. `target` must have one holder.
pub fn assign(
    device: &Device,
    target: &mut Matrix,
    rows: Range,
    cols: Range,
    from: &Matrix,
) -> Result<(), Fault> {
    let to = View::writing(device, target)?;
    copy(device, from, to.slice([rows, cols]))
}

/// `to` must have the shape and type of `from`, and not overlap it.
fn copy(device: &Device, from: &Matrix, to: View) -> Result<(), Fault> {
    if from.numel() == 0 {
        return Ok(());
    }
    let copies = device.prepared().get_or_init(|| DType::ALL.map(Program::copy));
    let mut pass = Pass::new(device, &copies[from.dtype() as usize], from.shape());
    pass.sources.push(Source::of(device, from)?);
    pass.destinations.push(to);
    pass.launch(&mut [])
}
