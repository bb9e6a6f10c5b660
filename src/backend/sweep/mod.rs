//! Runs a `Sweep`.
//!
//! `extent` measures it against its operands. Each rank then takes its own rows, `walk` cuts them
//! into blocks, `block` runs the stages on one, and `totals` joins what the blocks have summed.

mod added;
mod block;
mod extent;
mod sink;
mod totals;
mod walk;

use super::cpu::routine::job::Job;
use super::scale::{self, Split};
use super::{Context, Dispatcher, Fault, Values, gpu};
use crate::ir::{Part, Sweep};
use crate::value::{Matrix, Value};
use extent::Extent;
use std::mem::take;
use std::ops::Range;
use totals::Totals;

pub struct Failure {
    pub stage: usize,
    pub fault: Fault,
}

impl<F: Into<Fault>> From<F> for Failure {
    fn from(fault: F) -> Self {
        Self { stage: 0, fault: fault.into() }
    }
}

/// A sweep and its sizes, as one launch has them.
#[derive(Clone, Copy)]
struct Launch<'a> {
    sweep: &'a Sweep,
    extent: &'a Extent,
}

/// Gives the outputs, or `None`, with `args` as they were, when the stages are better run whole.
pub fn run(
    backend: &Dispatcher,
    sweep: &Sweep,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Values>, Failure> {
    let Some(extent) = Extent::of(sweep, args, context.scale.is_on()) else { return Ok(None) };
    let launch = Launch { sweep, extent: &extent };
    let tall = launch.tall_operands(args);
    let split = context.scale.split_of(&tall, extent.widest_result(sweep));
    let is_needed = split.is_some()
        || tall.iter().any(Matrix::is_far)
        || !context.scale.fits(extent.result_bytes(sweep, extent.rows), &context.memory);
    // Stages may send messages, so one rank's memory must not decide whether they run whole.
    let ranks_may_differ = context.scale.ranks.is_some() && context.scale.spill.is_some();
    // Alone, a stage can turn itself round, or go through its other operand.
    let is_awkward = sweep.stages.len() > 1
        && (context.scale.leader(&tall).is_some_and(scale::is_better_turned)
            || split.is_none()
                && (ranks_may_differ || launch.shared_operands(args).any(Matrix::is_far)));
    drop(tall);
    if is_awkward || !is_needed && backend.device().is_some() {
        return Ok(None);
    } else if !is_needed && !extent.pays {
        return Ok(added::run(Job { threads: backend.threads(), context }, sweep, args)?);
    }
    launch.run(backend, split, args, context).map(Some)
}

impl Launch<'_> {
    /// With the rows down the first axis.
    fn tall_operands(&self, args: &[Value]) -> Vec<Matrix> {
        let tall = args.iter().zip(&self.sweep.parts).filter(|(_, part)| part.is_tall());
        tall.filter_map(|(arg, &part)| Some(upright(arg.as_matrix()?.clone(), part))).collect()
    }

    fn shared_operands<'v>(&self, args: &'v [Value]) -> impl Iterator<Item = &'v Matrix> {
        let shared = args.iter().zip(&self.sweep.parts).filter(|(_, part)| **part == Part::All);
        shared.filter_map(|(arg, _)| arg.as_matrix())
    }

    fn run(
        self,
        backend: &Dispatcher,
        split: Option<Split>,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<Values, Failure> {
        let Launch { sweep, extent } = self;
        let rows = split.as_ref().map_or(0..extent.rows, Split::own);
        let mut slots = vec![Value::Empty; sweep.parts.len()];
        for ((arg, &part), slot) in args.iter_mut().zip(&sweep.parts).zip(&mut slots) {
            match (take(arg), &split) {
                (Value::Matrix(_), _) if part == Part::Positions => {}
                (Value::Matrix(matrix), _) if !part.is_tall() => {
                    *arg = scale::fetch(&matrix, context)?.into();
                }
                (Value::Matrix(matrix), Some(split)) => {
                    *arg = split.own_rows(&upright(matrix, part), context)?.into();
                }
                (Value::Matrix(matrix), None) => *arg = upright(matrix, part).into(),
                (scalar, _) => (*arg, *slot) = (scalar.clone(), scalar),
            }
        }

        let (stored, mut totals) = self.on_own_rows(backend, rows, args, context)?;
        for (slot, own) in sweep.stored().zip(stored) {
            slots[slot] = match &split {
                Some(split) => split.assemble(own, context)?.into(),
                None => own.into(),
            };
        }
        if let Some(split) = &split {
            totals = totals.across(split.ranks(), self, context)?;
        }
        totals.finish(self, &mut slots, backend.threads(), context)?;
        for stage in sweep.stages.iter().filter(|at| at.is_view() && sweep.kept[at.results.start]) {
            let operands: Vec<_> = stage.args.iter().map(|&slot| slots[slot].clone()).collect();
            slots[stage.results.start] = block::view(&stage.op, &operands)?.into();
        }
        Ok(sweep.outputs.iter().map(|&slot| take(&mut slots[slot])).collect())
    }

    /// `args` hold only these rows, upright. Gives the same rows of each result that is stored.
    fn on_own_rows(
        self,
        backend: &Dispatcher,
        rows: Range<usize>,
        args: &mut [Value],
        context: &mut Context,
    ) -> Result<(Vec<Matrix>, Totals), Failure> {
        let Launch { sweep, extent } = self;
        let in_memory = !args.iter().filter_map(Value::as_matrix).any(Matrix::is_far)
            && context.scale.fits(extent.result_bytes(sweep, rows.len()), &context.memory);
        if rows.is_empty() || !in_memory || extent.pays && backend.device().is_none() {
            gpu::bring_to_host(args, &context.memory)?;
            return walk::run(self, rows, args, backend.threads(), context);
        }
        let scale = take(&mut context.scale);
        let outcome = block::run(self, backend, rows, args.iter_mut().map(take), context);
        context.scale = scale;
        outcome
    }
}

/// Turns a transpose, or turns it back.
fn upright(matrix: Matrix, part: Part) -> Matrix {
    if part == Part::Columns { matrix.transposed() } else { matrix }
}
