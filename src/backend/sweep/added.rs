//! `C += A @ B`, as a product that starts from `C`.

use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::product::add_product;
use crate::backend::{Fault, Values};
use crate::ir::{Op, Routine, Sweep};
use crate::value::{Matrix, Value};
use smallvec::smallvec;

/// `None`, with `args` as they were, for any other sweep, or if `C` must be kept.
pub fn run(job: Job, sweep: &Sweep, args: &mut [Value]) -> Result<Option<Values>, Fault> {
    let [product, sum] = &sweep.stages[..] else { return Ok(None) };
    let (Op::Routine(Routine::MatMul), Op::Kernel(kernel)) = (&product.op, &sum.op) else {
        return Ok(None);
    };
    let term = sum.args.iter().position(|&slot| slot == product.results.start);
    let Some((target, subtracts)) = term.and_then(|term| kernel.adds(term)) else {
        return Ok(None);
    };
    let slots = [sum.args[target], product.args[0], product.args[1]];
    let is_plain = |matrix: &Matrix| matrix.dtype().is_float() && !matrix.is_far();
    match args.get_disjoint_mut(slots) {
        // An empty product would leave `C` alone, where adding its zeros turns -0 into 0.
        Ok([Value::Matrix(c), Value::Matrix(a), Value::Matrix(b)])
            if c.is_writable()
                && is_plain(c)
                && a.cols() > 0
                && sweep.outputs == [sum.results.start] =>
        {
            add_product(job, c, a, b, subtracts)?;
            Ok(Some(smallvec![c.clone().into()]))
        }
        _ => Ok(None),
    }
}
