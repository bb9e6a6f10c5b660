//! Runs one instruction in full, on boxed operands.

use super::code::{Kind, Operation, Place};
use super::machine::{Machine, Outcome, malformed};
use super::matrices::entry_position;
use crate::backend::{Fault, Values, gpu, region, scale, sparse};
use crate::ir::{Kernel, Op, Output};
use crate::ops::{BinaryOp, scalar};
use crate::value::{DType, List, Matrix, Range, Scalar, Text, Value};
use smallvec::smallvec;
use std::mem::take;

const WRONG_OPERAND: &str = "an operand has the wrong type";
const NOT_LOWERED: &str = "this work reached the executor without being optimised";

impl Machine<'_, '_> {
    /// Replaces the operands in `args` with the results.
    pub fn operate(&mut self, operation: &Operation) -> Outcome {
        let results = self.results(operation)?;
        self.args.clear();
        self.args.extend(results);
        for result in &mut self.args {
            result.count_in(&self.host.context.memory).map_err(Fault::from)?;
        }
        Ok(())
    }

    /// For a value that goes inside a result.
    pub fn counted(&self, mut value: Value) -> Outcome<Value> {
        value.count_in(&self.host.context.memory).map_err(Fault::from)?;
        Ok(value)
    }

    fn results(&mut self, Operation { op, args, results, .. }: &Operation) -> Outcome<Values> {
        let dtype = results.last().and_then(|place| place.kind.dtype()).unwrap_or(DType::F64);
        if let Op::SaveLeaves(_) | Op::Plot(_) = op {
            scale::fetch_all(&mut self.args, self.host.context)?;
        }
        if let Op::Format(_) | Op::Save(_) | Op::SaveLeaves(_) | Op::Plot(_) = op {
            gpu::bring_to_host(&mut self.args, &self.host.context.memory)?;
        }
        if self.args.first().is_some_and(Value::is_sparse)
            && let Some(result) = self.on_sparse(op)?
        {
            return Ok(smallvec![result]);
        }
        if let Op::Host(_) = op {
            sparse::densify_all(&mut self.args, &self.host.context.memory)?;
        }
        let result = match op {
            Op::Kernel(kernel) => return self.launch(kernel, args),
            Op::Routine(routine) => {
                if routine.writes_first_operand() {
                    self.detach_small_views(0)?;
                }
                let context = &mut *self.host.context;
                return Ok(self.host.backend.routine(*routine, dtype, &mut self.args, context)?);
            }

            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast => self.elementwise(op, dtype)?,
            Op::Reshape { by_row } => {
                let (matrix, shape) = (self.matrix(0)?, self.shape()?);
                self.reshape(matrix, shape, *by_row)?.into()
            }
            Op::Transpose => self.matrix(0)?.transposed().into(),
            Op::Broadcast { rows, cols } => {
                let (matrix, shape) = (self.matrix(0)?, self.shape()?);
                self.broadcast(matrix, shape, [*rows, *cols])?.into()
            }
            Op::Fill => self.filled(dtype, self.scalar(0)?, self.shape()?)?,
            Op::Slice => {
                let matrix = self.matrix(0)?;
                let [rows, cols] = region(matrix.shape(), &self.args[1..])?;
                let (view, context) = (matrix.slice(rows, cols), &*self.host.context);
                match view.is_far() && context.scale.is_batch(&view, &context.memory) {
                    true => scale::fetch(&view, context)?.into(),
                    false => view.into(),
                }
            }
            Op::Get => {
                let matrix = self.matrix(0)?;
                let [row, col] = entry_position(matrix.shape(), [self.int(1)?, self.int(2)?])?;
                let entry = matrix.slice(Range::new(row, 1), Range::new(col, 1));
                let entry = scale::fetch(&entry, self.host.context)?;
                let entry = gpu::host_view(&entry, &self.host.context.memory)?;
                entry.get(0, 0).map_or(Value::Empty, Value::Scalar)
            }
            Op::Set => self.set()?.into(),

            Op::List | Op::Pack => self.collect()?,
            Op::Append => self.append()?,
            Op::Pop => return self.pop(),
            Op::Item => self.item()?,
            Op::Swap => return self.swap(),
            Op::Unpack => return Ok(take(self.list(0)?.items_mut()).into()),
            Op::ZerosLike => {
                let value = self.take(0);
                self.zeros_like(&value)?
            }
            Op::Accumulate => {
                let (a, b) = (self.take(0), self.take(1));
                self.accumulate(a, b)?
            }

            Op::Format(format) => self.format(format.as_ref())?,
            Op::Concat => self.concat()?,
            Op::Print => return self.print().map(|()| Values::new()),
            Op::Clock => {
                self.host.backend.wait()?;
                self.host.context.scale.agreed(self.host.start.elapsed().as_secs_f64())?.into()
            }
            Op::Load(options) => self.load(options, dtype)?,
            Op::Save(options) => return self.write_file(|machine| machine.save(options)),
            Op::LoadLeaves(layout) => return self.load_leaves(layout),
            Op::SaveLeaves(layout) => {
                return self.write_file(|machine| machine.save_leaves(layout));
            }
            Op::Levels(options) => self.levels(options)?,
            Op::Plot(chart) => return self.write_file(|machine| machine.plot(*chart)),
            Op::Host(function) => {
                let result = function.call(take(&mut self.args), &self.host.context.memory)?;
                self.host.context.interrupt.check()?;
                return Ok(result.into_iter().collect());
            }
            Op::Require(failure) if failure.is_error() => return Err(self.with_values(failure)),
            Op::Require(warning) => {
                self.warn(self.with_values(warning));
                return Ok(Values::new());
            }

            Op::Aggregate(..) | Op::Update(_) | Op::Forward(_) | Op::Backward(_) => {
                return malformed(NOT_LOWERED);
            }
            // Their steps always finish.
            Op::Scalar(_)
            | Op::Str(_)
            | Op::Matrix(_)
            | Op::Placeholder
            | Op::Dim(_)
            | Op::Len
            | Op::If
            | Op::Loop
            | Op::Call(_)
            | Op::Sweep(_)
            | Op::StopGrad => return malformed(WRONG_OPERAND),
        };
        Ok(smallvec![result])
    }

    fn launch(&mut self, kernel: &Kernel, operands: &[Place]) -> Outcome<Values> {
        for output in &kernel.outputs {
            match *output {
                Output::Update { target, .. } => self.detach_small_views(target)?,
                // `A -= A[0, :]` is a store, in place once nothing else holds the old `A`.
                Output::Store { node } => {
                    let kind = Kind::Matrix(kernel.nodes[node].dtype);
                    for (index, operand) in operands.iter().enumerate() {
                        if operand.moves && operand.kind == kind {
                            self.detach_small_views(index)?;
                        }
                    }
                }
                Output::Aggregate { .. } => {}
            }
        }
        self.count_launch();
        Ok(self.host.backend.kernel(kernel, &mut self.args, self.host.context)?)
    }

    fn elementwise(&mut self, op: &Op, dtype: DType) -> Outcome<Value> {
        use Value::{Scalar as S, Str};
        Ok(S(match (op, &self.args[..]) {
            (Op::Unary(op), &[S(x)]) => scalar::unary(*op, x)?,
            (Op::Binary(op), &[S(a), S(b)]) => scalar::binary(*op, a, b)?,
            (Op::Binary(BinaryOp::Add), [Str(_), Str(_)]) => return self.concat(),
            (Op::Binary(op), [Str(a), Str(b)]) => {
                scalar::binary(*op, Scalar::Int(a.cmp(b) as i64), Scalar::Int(0))?
            }
            (Op::Cast, &[S(x)]) => scalar::cast(x, dtype)?,
            (Op::Select, &[S(Scalar::Bool(first)), S(a), S(b)]) => {
                scalar::cast(if first { a } else { b }, dtype)?
            }
            _ => return malformed(NOT_LOWERED),
        }))
    }

    pub fn take(&mut self, index: usize) -> Value {
        take(&mut self.args[index])
    }

    /// A sparse operand goes dense.
    pub fn matrix(&mut self, index: usize) -> Outcome<Matrix> {
        match self.take(index) {
            Value::Matrix(matrix) => Ok(matrix),
            Value::Sparse(matrix) => Ok(sparse::densify(&matrix, &self.host.context.memory)?),
            _ => malformed(WRONG_OPERAND),
        }
    }

    pub fn list(&mut self, index: usize) -> Outcome<List> {
        let Value::List(list) = self.take(index) else { return malformed(WRONG_OPERAND) };
        Ok(list)
    }

    pub fn string(&mut self, index: usize) -> Outcome<Text> {
        let Value::Str(text) = self.take(index) else { return malformed(WRONG_OPERAND) };
        Ok(text)
    }

    pub fn scalar(&self, index: usize) -> Outcome<Scalar> {
        let Value::Scalar(scalar) = self.args[index] else { return malformed(WRONG_OPERAND) };
        Ok(scalar)
    }

    pub fn int(&self, index: usize) -> Outcome<i64> {
        let Scalar::Int(value) = self.scalar(index)? else { return malformed(WRONG_OPERAND) };
        Ok(value)
    }
}
