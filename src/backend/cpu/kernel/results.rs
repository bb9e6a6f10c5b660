//! The values that aggregates give, and those of a pass over no entries.

use super::program::{Program, Total};
use crate::backend::{Context, Fault, Values};
use crate::ops::Axis;
use crate::value::{Element, Matrix, Scalar, Value, with_element};

pub fn empty_results(program: &Program) -> Values {
    let mut results = Values::new();
    (0..program.stores.len() + program.totals.len()).for_each(|_| results.push(Value::Empty));
    results
}

pub fn vector_for(
    total: &Total,
    [rows, cols]: [usize; 2],
    context: &Context,
) -> Result<Option<Matrix>, Fault> {
    Ok(match total.axis {
        Axis::Whole => None,
        Axis::EachRow => Some(context.memory.matrix(total.dtype, rows, 1)?),
        Axis::EachColumn => Some(context.memory.matrix(total.dtype, 1, cols)?),
    })
}

pub fn scalar_result(total: &Total, state: Option<&[u64]>, count: usize) -> Scalar {
    let result = total.reducer.scalar(state, count);
    with_element!(total.dtype.widened(), T => T::from_scalar(result).to_scalar())
}

pub fn over_nothing(
    program: &Program,
    args: &mut [Value],
    shape: [usize; 2],
    context: &Context,
) -> Result<Values, Fault> {
    let mut results = empty_results(program);
    for store in &program.stores {
        results[store.output] = match store.target {
            Some(operand) => std::mem::take(&mut args[operand]),
            None => context.memory.matrix(store.dtype, shape[0], shape[1])?.into(),
        };
    }
    for total in &program.totals {
        let result = scalar_result(total, None, 0);
        results[total.output] = match vector_for(total, shape, context)? {
            None => Value::Scalar(result),
            Some(mut vector) => {
                with_element!(total.dtype, T => if let Some(entries) = vector.as_slice_mut() {
                    entries.fill(T::from_scalar(result));
                });
                vector.into()
            }
        };
    }
    Ok(results)
}
