//! The CPU backend.

mod kernel;
mod routine;

use super::{Backend, Context, Fault, Values};
use crate::ir::{Kernel, Routine};
use crate::value::{DType, Threads, Value};

pub struct Cpu {
    threads: Threads,
}

impl Cpu {
    pub fn new(threads: Threads) -> Self {
        Self { threads }
    }
}

impl Backend for Cpu {
    fn kernel(
        &self,
        kernel: &Kernel,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        kernel::run(kernel, args, &self.threads, context)
    }

    fn routine(
        &self,
        routine: Routine,
        dtype: DType,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Fault> {
        routine::run(routine, dtype, args, &self.threads, context)
    }
}
