use crate::backend::{Context, Fault, Values};
use crate::ir::Routine;
use crate::value::Threads;
use crate::value::{DType, Value};

pub fn run(
    _: Routine,
    _: DType,
    _: &mut [Value],
    _: &Threads,
    _: &mut Context,
) -> Result<Values, Fault> {
    Err(Fault::Malformed("this backend has no routines"))
}
