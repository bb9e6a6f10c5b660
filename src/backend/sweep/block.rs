//! Runs a sweep's stages on one block of rows.

use super::totals::{Share, Totals};
use super::{Failure, Launch, upright};
use crate::backend::routine::Operands;
use crate::backend::{Context, Dispatcher, Fault, Values, region};
use crate::ir::{Op, Part, Routine, Stage};
use crate::value::{Matrix, Value};
use smallvec::{SmallVec, smallvec};
use std::mem::take;
use std::ops::Range;

/// The tall `inputs` hold these rows alone, upright. Gives the results that are stored.
pub fn run(
    launch: Launch,
    backend: &Dispatcher,
    rows: Range<usize>,
    inputs: impl Iterator<Item = Value>,
    context: &mut Context,
) -> Result<(Vec<Matrix>, Totals), Failure> {
    let (sweep, count) = (launch.sweep, Value::from(rows.len() as i64));
    let mut slots = Vec::with_capacity(sweep.parts.len());
    for (input, &part) in inputs.zip(&sweep.parts) {
        slots.push(match (input, part) {
            (_, Part::Count) => count.clone(),
            (_, Part::Positions) => {
                let dtype = crate::value::DType::I64;
                backend.routine(Routine::Iota, dtype, &mut [count.clone()], context)?.remove(0)
            }
            (Value::Matrix(matrix), _) => upright(matrix, part).into(),
            (scalar, _) => scalar,
        });
    }
    let mut shares = Vec::new();
    for (index, stage) in sweep.stages.iter().enumerate() {
        let operand = |(&slot, &moves): (&usize, &bool)| -> Value {
            if moves { take(&mut slots[slot]) } else { slots[slot].clone() }
        };
        let mut args: SmallVec<[Value; 8]> =
            stage.args.iter().zip(&stage.moves).map(operand).collect();
        let results = run_stage(launch, stage, backend, &rows, &mut args, &mut shares, context);
        let fault = |fault| Failure { stage: index, fault: in_whole(fault, stage, &rows, launch) };
        slots.extend(results.map_err(fault)?);
    }
    let stored = sweep.stored().map(|slot| match take(&mut slots[slot]) {
        Value::Matrix(matrix) => Ok(matrix),
        _ => Err(Fault::Malformed("a sweep's stage gave no matrix")),
    });
    Ok((stored.collect::<Result<_, _>>()?, Totals::new(shares)))
}

/// Adds its totals to `shares`, and gives nothing in their place.
fn run_stage(
    launch: Launch,
    stage: &Stage,
    backend: &Dispatcher,
    rows: &Range<usize>,
    args: &mut [Value],
    shares: &mut Vec<Share>,
    context: &mut Context,
) -> Result<Values, Fault> {
    let has_total = launch.sweep.parts[stage.results.clone()].contains(&Part::All);
    match &stage.op {
        Op::Kernel(kernel) if has_total => {
            let (results, states) = backend.kernel_on_rows(kernel, args, rows.start, context)?;
            shares.push(Share::States(states));
            return Ok(results);
        }
        Op::Routine(Routine::Lstsq) => {
            shares.push(Share::triangle(args, backend.threads(), context)?)
        }
        Op::Routine(routine) if has_total => {
            let mut product = backend.routine(*routine, stage.dtype, args, context)?;
            shares.push(Share::sum(&mut product, context)?);
        }
        Op::Kernel(kernel) => return backend.kernel(kernel, args, context),
        Op::Routine(routine) => return backend.routine(*routine, stage.dtype, args, context),
        op => return Ok(smallvec![view(op, args)?.into()]),
    }
    Ok(smallvec![Value::Empty])
}

pub fn view(op: &Op, args: &[Value]) -> Result<Matrix, Fault> {
    const BAD_VIEW: Fault = Fault::Malformed("a view does not fit its matrix");
    let matrix = args[0].as_matrix().ok_or(BAD_VIEW)?.clone();
    match op {
        Op::Transpose => Ok(matrix.transposed()),
        Op::Slice => {
            region(matrix.shape(), &args[1..]).map(|[rows, cols]| matrix.slice(rows, cols))
        }
        _ => {
            let [rows, cols] = Operands(&mut [args[1].clone(), args[2].clone()]).shape()?;
            matrix.broadcast(rows, cols).ok_or(BAD_VIEW)
        }
    }
}

/// The fault as the whole matrix would have given it.
fn in_whole(mut fault: Fault, stage: &Stage, rows: &Range<usize>, launch: Launch) -> Fault {
    match &mut fault {
        Fault::Index { shape, .. } => *shape = launch.extent.types[stage.args[0]].1,
        Fault::NotWhole { row, .. } | Fault::NotFinite { row, .. } => *row += rows.start,
        _ => {}
    }
    fault
}
