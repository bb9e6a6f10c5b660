//! Aggregates, and the count of a mask.

use super::{Builder, Checked, Mat, SymbolKind, Test, Ty, Val};
use crate::diagnostic::Code;
use crate::ir::{Op, Routine, Size};
use crate::ops::{AggregateOp, Axis};
use crate::value::DType;

impl Mat {
    /// How many entries go into each result of an aggregate.
    pub fn reduced_count(&self, axis: Axis) -> Size {
        match axis {
            Axis::Whole | Axis::Both => self.numel(),
            Axis::EachColumn => self.rows.clone(),
            Axis::EachRow => self.cols.clone(),
        }
    }

    /// The type of an aggregate whose results are of `dtype`.
    pub fn reduced_type(&self, dtype: DType, axis: Axis) -> Ty {
        match axis {
            Axis::Whole => Ty::scalar(dtype),
            Axis::EachColumn => Ty::matrix(dtype, [1.into(), self.cols.clone()]),
            Axis::EachRow => Ty::matrix(dtype, [self.rows.clone(), 1.into()]),
            Axis::Both => Ty::matrix(dtype, [1.into(), 1.into()]),
        }
    }
}

impl Builder<'_> {
    /// Integers become `f64` for the aggregates that need floats. `Any` and `All` need bools.
    pub fn aggregate(&mut self, op: AggregateOp, matrix: &Mat, axis: Axis) -> Checked<Val> {
        use AggregateOp::*;
        if matches!(op, Any | All) && matrix.dtype != DType::Bool {
            let error = self.type_error(matrix, &format!("bools for `{}`", op.name()));
            return self
                .fail(error.help(format!("compare it: `{} != 0`", self.quote(matrix.span))));
        }
        // What `if any(mask)` guards may well be an error on an empty matrix.
        let is_empty = matrix.shape().iter().any(|size| size.constant() == Some(0));
        if matches!(op, Any | All) && axis == Axis::Whole && is_empty {
            return Ok(self.bool(op == All));
        }
        if matches!(op, Min | Max | ArgMin | ArgMax) {
            let reduced = [axis != Axis::EachRow, axis != Axis::EachColumn];
            let tests =
                (0..2).filter(|&k| reduced[k]).map(|k| Test::at_most(1, matrix.size(k).clone()));
            self.require(tests.collect(), |m| {
                let shape = m.operand(matrix);
                m.error(
                    Code::ArgumentShape,
                    format!("`{}` of an empty matrix ({shape}) has no value", op.name()),
                )
            })?;
        }
        let matrix = if op.result(matrix.dtype).is_some() {
            matrix.clone()
        } else {
            self.cast_matrix(matrix, DType::F64)
        };
        let dtype =
            op.result(matrix.dtype).expect("the operand was converted to suit the aggregate");
        let ty = matrix.reduced_type(dtype, axis);
        Ok(self.emit(Op::Aggregate(op, axis), &matrix.ids, ty))
    }

    /// Emits `Find` or `Compress`. Every selection by one mask has the same number of rows.
    pub fn select_by_mask(&mut self, mask: &Mat, from: Option<&Mat>) -> Mat {
        let known = self.frame.blocks.iter().find_map(|block| block.mask_counts.get(&mask.id()));
        let shape = [known.cloned().unwrap_or(Size::UNKNOWN), 1.into()];
        let chosen = match from {
            Some(matrix) => self.emit_matrix(
                Op::Routine(Routine::Compress),
                &[matrix.id(), mask.id()],
                matrix.dtype,
                shape,
            ),
            None => self.emit_matrix(Op::Routine(Routine::Find), &mask.ids, DType::I64, shape),
        };
        if let Some(count) = chosen.rows.as_symbol() {
            let name = format!("sum({})", self.quote(mask.span));
            let symbol = self.symbol_mut(count);
            symbol.kind = SymbolKind::Size;
            symbol.name.get_or_insert(name.into());
        }
        self.frame.innermost().mask_counts.insert(mask.id(), chosen.rows.clone());
        chosen
    }
}
