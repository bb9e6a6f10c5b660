//! The executor's own instructions on sparse matrices.

use super::machine::{Machine, Outcome};
use super::matrices::{check_reshape, entry_position};
use crate::backend::{Fault, region};
use crate::ir::Op;
use crate::value::{DType, Element, Scalar, Sparse, Value};

impl Machine<'_, '_> {
    /// `None`, with the operands as they were, unless this instruction has a sparse form for the first.
    pub fn on_sparse(&mut self, op: &Op) -> Outcome<Option<Value>> {
        let Some(Value::Sparse(sparse)) = self.args.first() else { return Ok(None) };
        let (shape, memory) = (sparse.shape(), &self.host.context.memory);
        let made = match op {
            Op::Transpose => sparse.transposed(memory),
            Op::Slice => sparse.sliced(region(shape, &self.args[1..])?, memory),
            Op::Reshape { by_row } => {
                let new @ [rows, cols] = self.shape()?;
                check_reshape(shape, new)?;
                match by_row {
                    true => sparse.reshaped(new, memory),
                    false => (sparse.transposed(memory))
                        .and_then(|columns| columns.reshaped([cols, rows], memory))
                        .and_then(|columns| columns.transposed(memory)),
                }
            }
            Op::Get => {
                let [row, col] = entry_position(shape, [self.int(1)?, self.int(2)?])?;
                return Ok(sparse.get(row, col).map(Value::Scalar));
            }
            Op::Set => {
                let at = entry_position(shape, [self.int(1)?, self.int(2)?])?;
                let (mut sparse, entry) = (sparse.clone(), self.scalar(3)?);
                self.args[0] = Value::Empty;
                sparse.set(at, entry, memory).map(|()| sparse)
            }
            _ => return Ok(None),
        };
        Ok(Some(made.map_err(Fault::from)?.into()))
    }

    /// Zeros that could not be dense are sparse in a script that works with sparse matrices, where
    /// they stand for an empty block or start a gradient. Elsewhere they are a mistake.
    pub fn filled(&self, dtype: DType, entry: Scalar, shape: [usize; 2]) -> Outcome<Value> {
        let ([rows, cols], memory) = (shape, &self.host.context.memory);
        let Err(refusal) = memory.check_matrix(dtype, rows, cols) else {
            return Ok(self.fill(dtype, entry, shape)?.into());
        };
        let may_be_sparse = !bool::from_scalar(entry) && Sparse::is_countable(shape);
        if may_be_sparse && (memory.has_held_sparse() || self.makes_sparse()) {
            return Ok(Sparse::zeros(dtype, shape, memory).map_err(Fault::from)?.into());
        }
        if self.host.context.scale.could_hold(dtype, shape, memory) {
            return Ok(self.fill(dtype, entry, shape)?.into());
        }
        Err(Fault::from(refusal).into())
    }

    fn makes_sparse(&self) -> bool {
        let mut operations = self.plan.functions.iter().flat_map(|function| &function.operations);
        operations.any(|at| matches!(at.op, Op::Routine(routine) if routine.makes_sparse()))
    }
}
