//! A kernel on some rows of a matrix. Its whole and by-column aggregates stay states, which join
//! those of the other rows.

use super::launch::Launch;
use super::program::{Program, Total};
use super::raw::Grid;
use super::reducer::States;
use super::results::{scalar_result, vector_for, whole_result};
use crate::backend::{Context, Fault, Values, gpu};
use crate::ir::{Kernel, Output};
use crate::ops::{AggregateOp, Axis};
use crate::value::{Element, Matrix, Scalar, Threads, Value};

/// For each such aggregate, a number of words and then that many.
pub type Unfinished = Vec<u64>;

fn program(kernel: &Kernel) -> Result<&Program, Fault> {
    kernel.prepared.get_or_init(|| Program::compile(kernel)).as_ref().map_err(Fault::clone)
}

fn over_rows(program: &Program) -> impl Iterator<Item = &Total> {
    program.totals.iter().filter(|total| total.axis != Axis::EachRow)
}

fn append(unfinished: &mut Unfinished, states: &[u64]) {
    unfinished.push(states.len() as u64);
    unfinished.extend(states);
}

/// The operands are not empty, and start at row `first`. Such an aggregate's result is `Empty`.
pub fn run(
    kernel: &Kernel,
    args: &mut [Value],
    first: usize,
    threads: &Threads,
    context: &Context,
) -> Result<(Values, Unfinished), Fault> {
    let (program, mut unfinished) = (program(kernel)?, Unfinished::new());
    let cols = args.iter().find_map(Value::shape).map_or(0, |shape| shape[1]);
    let (results, partials) = Launch::run_unfinished(program, args, threads, context)?;
    for (total, mut states) in program.totals.iter().zip(partials) {
        if total.axis != Axis::EachRow {
            total
                .reducer
                .shift(&mut states, first * if total.axis == Axis::Whole { cols } else { 1 });
            append(&mut unfinished, &states);
        }
    }
    Ok((results, unfinished))
}

/// Whether each state can be made from its result, which is all that a device gives.
pub fn can_resume(kernel: &Kernel) -> bool {
    use AggregateOp::{ArgMax, ArgMin, Scatter};
    !kernel.outputs.iter().any(|output| {
        matches!(output, Output::Aggregate { op: ArgMax | ArgMin | Scatter, axis, .. } if *axis != Axis::EachRow)
    })
}

/// The states of finished `results` over this shape.
pub fn resume(
    kernel: &Kernel,
    results: &mut [Value],
    [rows, cols]: [usize; 2],
    context: &Context,
) -> Result<Unfinished, Fault> {
    let mut unfinished = Unfinished::new();
    for total in over_rows(program(kernel)?) {
        let mut scalars = match std::mem::take(&mut results[total.output]) {
            Value::Scalar(scalar) => vec![scalar],
            Value::Matrix(matrix) => gpu::host_view(&matrix, &context.memory)?.scalars().collect(),
            _ => return Err(Fault::Malformed("an aggregate gave no numbers")),
        };
        if let Output::Aggregate { op: AggregateOp::Mean, .. } = kernel.outputs[total.output] {
            let count = (rows * cols / scalars.len()) as f64;
            scalars
                .iter_mut()
                .for_each(|mean| *mean = Scalar::Float(f64::from_scalar(*mean) * count));
        }
        append(&mut unfinished, &total.reducer.states_of(&scalars));
    }
    Ok(unfinished)
}

pub fn merge(kernel: &Kernel, own: &mut [u64], later: &[u64]) -> Result<(), Fault> {
    let mut start = 1;
    for total in over_rows(program(kernel)?) {
        let end = start + own[start - 1] as usize;
        total.reducer.merge(&mut own[start..end], &later[start..end]);
        start = end + 1;
    }
    Ok(())
}

/// Fills in the results of the aggregates, whose states now cover this shape.
pub fn finish(
    kernel: &Kernel,
    mut unfinished: &[u64],
    shape: [usize; 2],
    results: &mut [Value],
    context: &Context,
) -> Result<(), Fault> {
    for total in over_rows(program(kernel)?) {
        let states;
        (states, unfinished) = unfinished[1..].split_at(unfinished[0] as usize);
        results[total.output] = match vector_for(total, shape, context)? {
            Some(vector) => finish_columns(total, states.into(), shape[0], vector).into(),
            None => {
                let result = scalar_result(total, Some(states), shape[0] * shape[1]);
                whole_result(total, result, context)?
            }
        };
    }
    Ok(())
}

fn finish_columns(total: &Total, mut states: States, rows: usize, mut vector: Matrix) -> Matrix {
    total.reducer.finish(&mut states, rows);
    assert_eq!(states.len(), vector.numel());
    // SAFETY: the vector is new, of the aggregate's type, and has an entry for each result.
    unsafe { total.narrow.apply(&states, Grid::writing(&mut vector)) };
    vector
}
