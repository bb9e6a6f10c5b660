//! Work with a sparse operand, which runs on the host. What has no sparse form goes dense.

mod algebra;
mod convert;
mod join;
mod kernel;
mod scatter;
mod structure;

use super::cpu::Cpu;
use super::cpu::routine::job::Job;
use super::routine::Operands;
use super::{Context, Fault, Values, gpu};
use crate::ir::{Kernel, Routine};
use crate::value::{DType, Matrix, Memory, Sparse, Value};
use smallvec::smallvec;

/// For a step that has no sparse form.
pub fn densify(sparse: &Sparse, memory: &Memory) -> Result<Matrix, Fault> {
    sparse.to_dense(memory).map_err(|refusal| Fault::Densify { shape: sparse.shape(), refusal })
}

pub fn densify_all(values: &mut [Value], memory: &Memory) -> Result<(), Fault> {
    for value in values {
        if let Value::Sparse(sparse) = value {
            *value = densify(sparse, memory)?.into();
        }
    }
    Ok(())
}

pub fn run_kernel(
    kernel: &Kernel,
    args: &mut [Value],
    dense: &Cpu,
    context: &mut Context,
) -> Result<Values, Fault> {
    gpu::bring_to_host(args, &context.memory)?;
    kernel::run(kernel, args, dense, context)
}

/// Runs a routine that has a sparse operand, or that is about storage.
pub fn run_routine(
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    dense: &Cpu,
    context: &mut Context,
) -> Result<Values, Fault> {
    use Routine::*;
    match (routine, &*args) {
        (IsSparse, [matrix]) => return Ok(smallvec![matrix.is_sparse().into()]),
        (ToDense, [same @ Value::Matrix(_)]) | (ToDevice | ToHost, [same]) => {
            return Ok(smallvec![same.clone()]);
        }
        (DeviceOf, _) => return dense.routine(routine, dtype, args, context),
        _ => gpu::bring_to_host(args, &context.memory)?,
    }
    if let Some(result) = structure::run(routine, &Operands(args), dense, context)? {
        return Ok(smallvec![result]);
    }
    let job = Job { threads: &dense.threads, context };
    if let Some(results) = convert::run(job, routine, &Operands(args))? {
        return Ok(results);
    }
    if let Some(results) = algebra::run(routine, args, &dense.threads, context)? {
        return Ok(results);
    }
    densify_all(args, &context.memory)?;
    dense.routine(routine, dtype, args, context)
}
