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
        Axis::Whole | Axis::Both => None,
        Axis::EachRow => Some(context.memory.matrix(total.dtype, rows, 1)?),
        Axis::EachColumn => Some(context.memory.matrix(total.dtype, 1, cols)?),
    })
}

pub fn whole_result(total: &Total, result: Scalar, context: &Context) -> Result<Value, Fault> {
    if !total.as_matrix {
        return Ok(Value::Scalar(result));
    }
    Ok(filled(context.memory.matrix(total.dtype, 1, 1)?, result))
}

fn filled(mut matrix: Matrix, entry: Scalar) -> Value {
    with_element!(matrix.dtype(), T => if let Some(entries) = matrix.as_slice_mut() {
        entries.fill(T::from_scalar(entry));
    });
    matrix.into()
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
            None => whole_result(total, result, context)?,
            Some(vector) => filled(vector, result),
        };
    }
    Ok(results)
}
