//! Runs a kernel as a short register program over tiles that fit in the L1 cache.
//!
//! `program` compiles it, once. `launch` binds the operands and chooses where results go. `pass`
//! splits the shape into blocks, the unit of parallel work. `raw` runs a block tile by tile, and
//! `reducer` feeds the tiles to the aggregates. Work on a few entries skips all that, in `raw::small`.

mod graph;
mod launch;
mod pass;
mod program;
mod raw;
mod rect;
mod reducer;
mod results;
#[cfg(test)]
mod tests;
pub mod unfinished;

use crate::backend::{Context, Fault, Slots, Values};
use crate::ir::Kernel;
use crate::value::{Matrix, Threads, Value};
use launch::Launch;
use program::Program;
use raw::Grid;
pub use raw::fetch;

pub fn run(
    kernel: &Kernel,
    args: &mut [Value],
    threads: &Threads,
    context: &mut Context,
) -> Result<Values, Fault> {
    let program = kernel.prepared.get_or_init(|| Program::compile(kernel));
    Launch::run(program.as_ref().map_err(Fault::clone)?, args, threads, context)
}

/// Gives false, and changes nothing, unless the work is small and all is well with it.
#[inline]
pub fn run_small(
    kernel: &Kernel,
    slots: &mut impl Slots,
    context: &Context,
) -> Result<bool, Fault> {
    match kernel.prepared.get_or_init(|| Program::compile(kernel)) {
        Ok(program) => raw::small::run(program, slots, context),
        Err(_) => Ok(false),
    }
}

/// A contiguous copy with one holder.
pub(super) fn materialize(
    matrix: &Matrix,
    threads: &Threads,
    context: &Context,
) -> Result<Matrix, Fault> {
    let mut copy = context.memory.matrix(matrix.dtype(), matrix.rows(), matrix.cols())?;
    let (from, to) = (Grid::reading(matrix), Grid::writing(&mut copy));
    // SAFETY: both matrices have this shape and outlive the call, and `copy` is new.
    unsafe { pass::copy(from, to, matrix.shape(), threads, &context.interrupt)? };
    Ok(copy)
}
