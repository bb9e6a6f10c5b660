//! One kernel or routine with far operands or results: a sweep of one stage if it can be, and
//! otherwise ordinary work on operands that have been fetched.

use super::Dispatcher;
use crate::backend::cpu::routine::job::Job;
use crate::backend::operands::{BAD_INPUT, may_overwrite};
use crate::backend::routine::Operands;
use crate::backend::scale::{fetch_all, gather, is_better_turned, make, turned_if, update};
use crate::backend::{Context, Fault, Values, region, sweep};
use crate::ir::{Kernel, Node, NodeOp, Op, Output, Part, Routine, Sweep};
use crate::ops::{AggregateOp, Axis};
use crate::value::{DType, Matrix, Value};
use smallvec::smallvec;
use std::mem::take;
use std::sync::Arc;

/// With no far operand, work on fewer rows is not worth a closer look.
const FEWEST_ROWS: usize = 256;

fn matrices(args: &[Value]) -> impl Iterator<Item = &Matrix> {
    args.iter().filter_map(Value::as_matrix)
}

fn cloned(args: &[Value]) -> Vec<Matrix> {
    matrices(args).cloned().collect()
}

fn is_plain(args: &[Value]) -> bool {
    args.iter().any(Value::is_sparse)
        || matrices(args).all(|matrix| !matrix.is_far() && matrix.rows() < FEWEST_ROWS)
}

/// What a kernel is run as.
struct Forms {
    /// An update stores the region's new entries, and takes the old ones in its target's place.
    upright: Arc<Kernel>,
    /// For the transposes of the operands, unless that would change the result or its layout.
    turned: Option<Arc<Kernel>>,
}

impl Forms {
    fn of(kernel: &Kernel) -> Self {
        let (mut nodes, mut outputs) = (kernel.nodes.clone(), kernel.outputs.clone());
        for output in &mut outputs {
            let Output::Update { node, target } = *output else { continue };
            nodes.push(Node { dtype: nodes[node].dtype, op: NodeOp::Target });
            let old = nodes.iter_mut().filter(|node| node.op == NodeOp::Target);
            old.for_each(|node| node.op = NodeOp::Input(target));
            *output = Output::Store { node };
        }
        let turn = |mut output: Output| {
            match &mut output {
                Output::Aggregate { axis: axis @ Axis::EachRow, .. } => *axis = Axis::EachColumn,
                Output::Aggregate { axis: axis @ Axis::EachColumn, .. } => *axis = Axis::EachRow,
                Output::Aggregate { op: AggregateOp::ArgMin | AggregateOp::ArgMax, .. } => {
                    return None;
                }
                // A plain copy is made to have the entries row by row.
                Output::Store { .. } if nodes.len() == 1 => return None,
                _ => {}
            }
            Some(output)
        };
        let with =
            |outputs| Arc::new(Kernel { nodes: nodes.clone(), outputs, ..Kernel::default() });
        let turned = outputs.iter().copied().map(turn).collect::<Option<_>>().map(with);
        Self { upright: with(outputs), turned }
    }
}

/// `None` leaves it to be run here, on operands that are no longer far.
pub fn kernel(
    backend: &Dispatcher,
    kernel: &Kernel,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    if !is_plain(args) {
        let forms = kernel.prepared.get_or_init(|| Forms::of(kernel));
        if let Some((output, target)) = kernel.target() {
            return update(backend, &forms.upright, [output, target], args, context);
        }
        let is_wide = context.scale.leader(&cloned(args)).is_some_and(is_better_turned);
        let turned = forms.turned.clone().filter(|_| is_wide);
        let (turn, op) = (turned.is_some(), Op::Kernel(turned.unwrap_or(forms.upright.clone())));
        turn_all(turn, args);
        if let Some(mut results) = single(backend, op, false, DType::F64, args, context)? {
            turn_all(turn, &mut results);
            return Ok(Some(results));
        }
        turn_all(turn, args);
    }
    fetch_all(args, context).map(|()| None)
}

fn update(
    backend: &Dispatcher,
    storing: &Kernel,
    [output, at]: [usize; 2],
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    let target = args.get(at).and_then(Value::as_matrix).ok_or(BAD_INPUT)?;
    let has_room = may_overwrite(args, target)
        || context.scale.fits_matrix(target.dtype(), target.shape(), &context.memory);
    if has_room && !matrices(args).any(Matrix::is_far) {
        return Ok(None);
    }
    let (target, [rows, cols]) = (target.clone(), region(target.shape(), &args[at + 1..])?);
    args[at] = target.clone().slice(rows, cols).into();
    // Only some ranks may lack room, so unless an operand is split, no result may be.
    let is_split = matrices(args).any(|matrix| matrix.shares().is_some());
    let ranks = context.scale.ranks.take_if(|_| !is_split);
    let results = backend.kernel(storing, args, context);
    context.scale.ranks = ranks.or(context.scale.ranks.take());
    args.fill(Value::Empty);
    let mut results = results?;
    let Value::Matrix(value) = take(&mut results[output]) else { return Err(BAD_INPUT) };
    results[output] = update::write(target, [rows, cols], value, context)?.into();
    Ok(Some(results))
}

/// `None` leaves it to be run here, on operands that are no longer far.
pub fn routine(
    backend: &Dispatcher,
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    use Routine::*;
    let one = |value: Value| Ok(Some(smallvec![value]));
    let first = args.first().and_then(Value::as_matrix).filter(|first| first.is_far());
    let results = match (routine, first) {
        (Iota, _) => make::iota(Operands(args).size(0)?, backend.threads(), context)?
            .map(|made| smallvec![made.into()]),
        (Uniform | Normal | RandInt, _) => {
            let shape = Operands(args).shape()?;
            let draw = |len: usize, context: &mut Context| {
                let mut args = [&[(len as i64).into(), 1.into()], &args[2..]].concat();
                let mut drawn = backend.routine_here(routine, dtype, &mut args, context)?;
                Operands(&mut drawn).matrix(0).cloned()
            };
            make::random(dtype, shape, &draw, context)?.map(|made| smallvec![made.into()])
        }
        (IsSparse, Some(_)) => return one(false.into()),
        (ToDense, Some(first)) => return one(first.clone().into()),
        (Diagonal, Some(first)) => return one(first.clone().diagonal().into()),
        (DeviceOf, Some(_)) => return one(Value::Str("cpu".into())),
        _ if is_plain(args) => None,
        (GatherRows, Some(first))
            if !is_better_turned(first)
                && (first.shares().is_some() || !context.scale.may_split(&cloned(args))) =>
        {
            let (job, args) = (Job { threads: backend.threads(), context }, Operands(args));
            return one(gather::rows(job, args.matrix(0)?, args.matrix(1)?)?.into());
        }
        _ if routine.is_product() => product(backend, routine, dtype, args, context)?,
        // Only the optimiser knows which operand counts the rows.
        (GatherAt | AddAt, _) => None,
        _ => single(backend, Op::Routine(routine), false, dtype, args, context)?,
    };
    if results.is_none() {
        fetch_all(args, context)?;
    }
    Ok(results)
}

/// Goes through the rows of the larger far factor, or of its transpose.
fn product(
    backend: &Dispatcher,
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    let factors = cloned(args);
    let is_right = |factor| std::ptr::eq(factor, &factors[1]);
    let lead =
        context.scale.leader(&factors).map(|factor| (is_right(factor), is_better_turned(factor)));
    drop(factors);
    let (is_right, is_turned) = lead.unwrap_or_default();
    if !(is_right && is_turned) {
        return single(backend, Op::Routine(routine), is_right || is_turned, dtype, args, context);
    }
    let mirrored = match routine {
        Routine::MatMulZeroLeft => Routine::MatMulZeroRight,
        Routine::MatMulZeroRight => Routine::MatMulZeroLeft,
        plain => plain,
    };
    let mut swapped = [args[1].clone(), args[0].clone()];
    turn_all(true, &mut swapped);
    let mut results = single(backend, Op::Routine(mirrored), false, dtype, &mut swapped, context)?;
    results.iter_mut().for_each(|results| turn_all(true, results));
    Ok(results)
}

fn single(
    backend: &Dispatcher,
    op: Op,
    turned: bool,
    dtype: DType,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Fault> {
    let are_matrices = Vec::from_iter(args.iter().map(|arg| arg.shape().is_some()));
    let Some(parts) = Part::of_operands(&op, &are_matrices, turned) else { return Ok(None) };
    sweep::run(backend, &Sweep::single(op, &parts, dtype), args, context).map_err(|at| at.fault)
}

fn turn_all(turn: bool, values: &mut [Value]) {
    for value in values {
        *value = match take(value) {
            Value::Matrix(matrix) => turned_if(turn, matrix).into(),
            scalar => scalar,
        };
    }
}
