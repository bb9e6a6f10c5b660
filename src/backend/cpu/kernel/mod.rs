use crate::backend::{Context, Fault, Values};
use crate::ir::Kernel;
use crate::value::Threads;
use crate::value::Value;

pub fn run(_: &Kernel, _: &mut [Value], _: &Threads, _: &mut Context) -> Result<Values, Fault> {
    Err(Fault::Malformed("this backend has no kernels"))
}
