//! The CPU backend.

mod kernel;
pub(super) mod routine;

pub(super) use kernel::unfinished;
pub use kernel::{fetch, run_small};
pub use routine::run_on_pair;

use super::{Context, Fault, Values};
use crate::ir::{Kernel, Routine};
use crate::value::{DType, Matrix, Threads, Value};

#[derive(Clone, Debug, Default)]
pub struct Cpu {
    pub threads: Threads,
}

impl Cpu {
    pub fn new(threads: Threads) -> Self {
        Self { threads }
    }

    pub fn kernel(
        &self,
        kernel: &Kernel,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        kernel::run(kernel, args, &self.threads, context)
    }

    pub fn routine(
        &self,
        routine: Routine,
        dtype: DType,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        routine::run(routine, dtype, args, &self.threads, context)
    }

    /// A contiguous copy with one holder.
    pub fn materialize(&self, matrix: &Matrix, context: &Context) -> Result<Matrix, Fault> {
        kernel::materialize(matrix, &self.threads, context)
    }
}
