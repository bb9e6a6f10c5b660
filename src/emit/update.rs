//! Dense updates, which keep their target's shape and element type.

use super::{Bounds, Builder, Checked, Mat, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Op, Size};
use crate::ops::{AggregateOp, Axis, BinaryOp, UpdateOp};
use crate::value::DType;

impl Builder<'_> {
    /// `target op= value` on a whole variable, field or item. A scalar simply gets a new value.
    pub fn update_whole(&mut self, target: &Val, op: UpdateOp, value: &Val) -> Checked<Val> {
        let target = self.present(target)?;
        if !target.ty.is_container() && value.ty.is_container() {
            return self.structure_error(&target, value);
        }
        self.map_leaves(&[target, value.clone()], |b, leaves| {
            match (leaves[0].mat(), &leaves[0].ty, op) {
                (Some(matrix), ..) => {
                    b.update(&matrix, None, op, &leaves[1]).map(|updated| updated.val)
                }
                (None, Ty::Str(_), UpdateOp::Add) => {
                    b.need_str(&leaves[1]).map(|text| b.concat(&[leaves[0].clone(), text]))
                }
                _ => b.binary(op.binary(), &leaves[0], &leaves[1]),
            }
        })
    }

    /// Updates a region of `target`, or all of it.
    pub fn update(
        &mut self,
        target: &Mat,
        region: Option<&[Bounds; 2]>,
        op: UpdateOp,
        value: &Val,
    ) -> Checked<Mat> {
        let (bounds, shape) =
            region.map_or((Vec::new(), target.shape()), |region| self.region(region));
        let mut value = self.right_side(target, &shape, op, value)?;
        let mut op = op;
        if target.dtype == DType::Bool && op == UpdateOp::Mul {
            let old = region.map_or(target.clone(), |region| self.slice(target, region));
            (op, value) = (UpdateOp::Assign, self.binary(BinaryOp::And, &old, &value)?);
        }
        let args = [&[target.id(), value.id()], &bounds[..]].concat();
        Ok(self.emit_matrix(Op::Update(op), &args, target.dtype, target.shape()))
    }

    /// The right side of an update as a scalar, or as a matrix of `shape` and the target's type.
    pub fn right_side(
        &mut self,
        target: &Mat,
        shape: &[Size; 2],
        op: UpdateOp,
        value: &Val,
    ) -> Checked<Val> {
        let (value, _) = self.numeric(value)?;
        let value = self.narrow(target, op, &value)?;
        match value.mat() {
            Some(matrix) => Ok(self
                .broadcast_into(&matrix, shape, Code::UpdateShape, ("the target", target.span))?
                .val),
            None => Ok(value),
        }
    }

    /// Converts to the target's element type, refusing what would lose a value.
    fn narrow(&mut self, target: &Mat, op: UpdateOp, value: &Val) -> Checked<Val> {
        let (dtype, own) = (target.dtype, value.ty.dtype().unwrap_or(DType::F64));
        let Some((low, high)) = dtype.integer_range() else { return Ok(self.cast(value, dtype)) };
        let refusal = |b: &Self, reason: String| {
            Diagnostic::error(Code::ElementType, reason)
                .label(target.span, dtype.name())
                .label(value.span, b.show(&value.ty))
                .note("an update keeps its target's element type")
        };
        let convert =
            format!("convert the right side with `{dtype}(…)`, or make the target with `f64(…)`");
        if op == UpdateOp::Div
            || dtype == DType::Bool && matches!(op, UpdateOp::Add | UpdateOp::Sub)
        {
            let result = if op == UpdateOp::Div { "floats" } else { "integers" };
            let error = refusal(
                self,
                format!("this update gives {result}, which a matrix of {dtype} cannot hold"),
            );
            return self
                .fail(error.help("make the target with `f64(…)`, or bind a new value with `=`"));
        }
        match value.ty.whole_range() {
            Some((least, most)) if least < low || most > high => {
                let outlier = if least < low { least } else { most };
                self.fail(refusal(
                    self,
                    format!("{outlier} does not fit in {dtype}, which holds {low} to {high}"),
                ))
            }
            Some(_) => Ok(self.cast(value, dtype)),
            None if own.is_float() || dtype == DType::Bool && own != dtype => {
                let kind = if own.is_float() { "a float" } else { "an int" };
                self.fail(
                    refusal(self, format!("{kind} cannot go into a matrix of {dtype}"))
                        .help(convert),
                )
            }
            None if value.ty.is_scalar() || own <= dtype => self.operand_of(value, dtype),
            None => {
                let narrowed = self.cast(value, dtype);
                let kept = self.binary(BinaryOp::Eq, &narrowed, value)?;
                let kept = self.need_matrix(&kept)?;
                let all_kept = self.aggregate(AggregateOp::All, &kept, Axis::Whole)?;
                let error = refusal(
                    self,
                    format!("an entry does not fit in {dtype}, which holds {low} to {high}"),
                );
                self.require_true(&all_kept, &[], error.help(convert));
                Ok(narrowed)
            }
        }
    }
}
