//! Reads and updates what an index chooses.

use super::Checker;
use super::index::{Pick, Selection, index_span};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::emit::{Bounds, Checked, Group, Mat, Ty, Val};
use crate::ir::{Id, Op, Routine, Size};
use crate::ops::{BinaryOp, UnaryOp, UpdateOp};
use crate::syntax::ast::{Expr, Index, Name};
use crate::value::DType;

impl Checker<'_> {
    pub(super) fn index(&mut self, base: &Val, indices: &[Index]) -> Checked<Val> {
        let base = self.b.present(base)?;
        match &base.ty {
            Ty::Group(Group::Tuple, _) => {
                let name = self.tuple_position(&base, indices)?;
                Ok(self.b.refresh(&base.field(&name).expect("the position was checked")))
            }
            Ty::List(_) => {
                let index = self.list_position(&base, indices)?;
                Ok(self.b.item(&base, &index))
            }
            _ => {
                let matrix = self.indexable(&base)?;
                let selection = self.selection(&matrix, indices)?;
                Ok(self.read_selection(&matrix, &selection))
            }
        }
    }

    pub(super) fn indexable(&mut self, base: &Val) -> Checked<Mat> {
        if base.ty.dtype().is_some() {
            return self.b.need_matrix(base);
        }
        let error = Diagnostic::error(
            Code::IndexForm,
            format!("{} cannot be indexed", self.b.describe(&base.ty)),
        );
        let (error, text) =
            (error.label(base.span, self.b.show(&base.ty)), self.b.quote(base.span));
        self.b.fail(match &base.ty {
            Ty::Group(Group::Record, fields) if !fields.is_empty() => {
                error.help(format!("name a field, as in `{text}.{}`", fields[0].0))
            }
            ty if ty.is_function() => {
                error.help(format!("call it with round brackets: `{text}(…)`"))
            }
            _ => error,
        })
    }

    fn one_index<'i>(&mut self, base: &Val, indices: &'i [Index]) -> Checked<&'i Expr> {
        if let [Index::Expr(expr)] = indices {
            return Ok(expr);
        }
        let error = Diagnostic::error(
            Code::IndexForm,
            format!("{} takes one int as its index", self.b.describe(&base.ty)),
        );
        self.b.fail(
            indices
                .iter()
                .fold(error, |error, index| error.label(index_span(index), "not one int")),
        )
    }

    /// The name of the item that a constant index chooses.
    pub(super) fn tuple_position(&mut self, tuple: &Val, indices: &[Index]) -> Checked<Name> {
        let expr = self.one_index(tuple, indices)?;
        let val = self.expr(expr)?;
        let (written, len) = (self.b.constant_int(&val, "a tuple's index")?, tuple.fields().len());
        let position =
            if expr.negated().is_some() { written.saturating_add(len as i64) } else { written };
        if (0..len as i64).contains(&position) {
            return Ok(position.to_string().into());
        }
        let error = Diagnostic::error(
            Code::OutOfRange,
            format!("index {written} is out of range: this tuple has {}", counted(len, "item")),
        );
        self.b.fail(
            error.label(tuple.span, self.b.show(&tuple.ty)).label(expr.span, written.to_string()),
        )
    }

    pub(super) fn list_position(&mut self, list: &Val, indices: &[Index]) -> Checked<Val> {
        let expr = self.one_index(list, indices)?;
        let val = self.expr(expr)?;
        let written = self.b.need_int(&val)?;
        if list.ty == Ty::List(None) {
            return self.b.fail(
                Diagnostic::error(Code::OutOfRange, "this list has no items")
                    .label(list.span, "empty"),
            );
        }
        if expr.negated().is_none() {
            return Ok(written);
        }
        let (len, zero) = (self.b.len(list), self.b.int(0));
        let position = self.b.binary(BinaryOp::Add, &len, &written)?;
        let in_range = self.b.binary(BinaryOp::Ge, &position, &zero)?;
        let error = Diagnostic::error(
            Code::OutOfRange,
            "index ⟦0⟧ is out of range: this list's length is ⟦1⟧",
        );
        self.b.require_true(&in_range, &[&written, &len], error.label(expr.span, "⟦0⟧"));
        Ok(position)
    }

    fn read_selection(&mut self, matrix: &Mat, selection: &Selection) -> Val {
        match selection {
            Selection::Block([Pick::One(i), Pick::One(j)]) => {
                let [i, j] = self.b.size_ids(&[i.clone(), j.clone()]);
                self.b.emit(Op::Get, &[matrix.id(), i, j], Ty::scalar(matrix.dtype))
            }
            Selection::Block(picks) => {
                let bounds = self.enclosing_region(matrix, picks);
                let mut part = self.b.slice(matrix, &bounds);
                for (axis, pick) in picks.iter().enumerate() {
                    if let Pick::Listed(positions) = pick {
                        let mut shape = part.shape();
                        shape[axis] = positions.numel();
                        part = self.routine(
                            [Routine::GatherRows, Routine::GatherCols][axis],
                            &[part.id(), positions.id()],
                            matrix.dtype,
                            shape,
                        );
                    }
                }
                part.val
            }
            Selection::At([i, j]) => {
                self.routine(
                    Routine::GatherAt,
                    &[matrix.id(), i.id(), j.id()],
                    matrix.dtype,
                    i.shape(),
                )
                .val
            }
            Selection::Mask(mask) => {
                let chosen = self.b.select_by_mask(mask, Some(matrix));
                if matrix.rows.is_one() && !matrix.cols.is_one() {
                    self.b.transpose(&chosen).val
                } else {
                    chosen.val
                }
            }
        }
    }

    fn routine(&mut self, routine: Routine, args: &[Id], dtype: DType, shape: [Size; 2]) -> Mat {
        self.b.emit_matrix(Op::Routine(routine), args, dtype, shape)
    }

    /// What the picks choose, with all of any axis whose positions are listed.
    fn enclosing_region(&mut self, matrix: &Mat, picks: &[Pick; 2]) -> [Bounds; 2] {
        [0, 1].map(|axis| match &picks[axis] {
            Pick::One(position) => {
                Bounds::new(position.clone(), self.b.size_op(BinaryOp::Add, position, &1.into()))
            }
            Pick::Range(bounds) => bounds.clone(),
            Pick::Listed(_) => Bounds::new(0, matrix.size(axis).clone()),
        })
    }

    /// `matrix[…] op= value`. The matrix's span is that of the whole target.
    pub(super) fn update_selection(
        &mut self,
        matrix: &Mat,
        selection: &Selection,
        op: UpdateOp,
        value: &Val,
    ) -> Checked<Val> {
        match selection {
            Selection::Block(picks @ [Pick::One(i), Pick::One(j)]) => {
                let old = (op != UpdateOp::Assign).then(|| self.read_selection(matrix, selection));
                // Only on `f64` does scalar arithmetic round and wrap as the matrix's own does.
                if old.is_some() && matrix.dtype != DType::F64 {
                    let region = self.enclosing_region(matrix, picks);
                    return Ok(self.b.update(matrix, Some(&region), op, value)?.val);
                }
                let value = self.b.right_side(matrix, &[1.into(), 1.into()], op, value)?;
                let value = self.b.need_scalar(&value, "a number")?;
                let new =
                    old.map_or(Ok(value.clone()), |old| self.b.binary(op.binary(), &old, &value))?;
                let [i, j] = self.b.size_ids(&[i.clone(), j.clone()]);
                Ok(self
                    .b
                    .emit_matrix(
                        Op::Set,
                        &[matrix.id(), i, j, new.id()],
                        matrix.dtype,
                        matrix.shape(),
                    )
                    .val)
            }
            Selection::Block(picks)
                if !picks.iter().any(|pick| matches!(pick, Pick::Listed(_))) =>
            {
                let region = self.enclosing_region(matrix, picks);
                Ok(self.b.update(matrix, Some(&region), op, value)?.val)
            }
            Selection::Block(picks) => {
                let region = self.enclosing_region(matrix, picks);
                let part = self.b.slice(matrix, &region);
                let [rows, cols] =
                    [0, 1].map(|axis| self.listed(&picks[axis], &region[axis], part.size(axis)));
                let (rows, cols) = (rows?, cols?);
                let shape = [&rows, &cols].map(|positions| {
                    self.b.size_op(BinaryOp::Mul, &positions.rows, &positions.cols)
                });
                self.scatter(
                    matrix,
                    selection,
                    [Routine::PutBlock, Routine::AddBlock],
                    [&rows, &cols],
                    shape,
                    (op, value),
                )
            }
            Selection::At([i, j]) => self.scatter(
                matrix,
                selection,
                [Routine::PutAt, Routine::AddAt],
                [i, j],
                i.shape(),
                (op, value),
            ),
            Selection::Mask(mask) if value.ty.is_single() => {
                let everywhere = match op {
                    // Writing one value all over a sparse matrix would fill it.
                    UpdateOp::Assign => self.b.right_side(matrix, &matrix.shape(), op, value)?,
                    _ => self.b.update(matrix, None, op, value)?.val,
                };
                self.b.select(mask, &everywhere, matrix)
            }
            Selection::Mask(mask) => {
                let positions = self.b.select_by_mask(mask, None);
                let selection = if matrix.rows.is_one() && !matrix.cols.is_one() {
                    Selection::Block([Pick::One(0.into()), Pick::Listed(positions)])
                } else {
                    let cols = self.b.size_op(BinaryOp::Max, &matrix.cols, &1.into());
                    let cols = self.b.size(&cols);
                    let [i, j] = [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| {
                        self.b
                            .binary(op, &positions, &cols)
                            .and_then(|part| self.b.need_matrix(&part))
                    });
                    Selection::At([i?, j?])
                };
                self.update_selection(matrix, &selection, op, value)
            }
        }
    }

    /// Any pick as a vector of positions.
    fn listed(&mut self, pick: &Pick, bounds: &Bounds, count: &Size) -> Checked<Mat> {
        if let Pick::Listed(positions) = pick {
            return Ok(positions.clone());
        }
        let (steps, start, step) =
            (self.b.iota(count), self.b.size(&bounds.start), self.b.size(&bounds.step));
        let offsets = self.b.binary(BinaryOp::Mul, &steps, &step)?;
        let positions = self.b.binary(BinaryOp::Add, &offsets, &start)?;
        self.b.need_matrix(&positions)
    }

    fn scatter(
        &mut self,
        matrix: &Mat,
        selection: &Selection,
        [put, add]: [Routine; 2],
        [i, j]: [&Mat; 2],
        shape: [Size; 2],
        (op, value): (UpdateOp, &Val),
    ) -> Checked<Val> {
        let value = self.b.right_side(matrix, &shape, op, value)?;
        let value =
            value.mat().unwrap_or_else(|| self.b.fill(&value, matrix.dtype, shape.clone())).val;
        let (routine, value) = match op {
            UpdateOp::Assign => (put, value),
            UpdateOp::Add => (add, value),
            UpdateOp::Sub => (add, self.b.unary(UnaryOp::Neg, &value)?),
            UpdateOp::Mul | UpdateOp::Div => {
                let old = Val {
                    ty: Ty::matrix(matrix.dtype, shape),
                    ..self.read_selection(matrix, selection)
                };
                (put, self.b.binary(op.binary(), &old, &value)?)
            }
        };
        Ok(self
            .routine(
                routine,
                &[matrix.id(), value.id(), i.id(), j.id()],
                matrix.dtype,
                matrix.shape(),
            )
            .val)
    }
}
