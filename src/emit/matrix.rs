//! Making, viewing and multiplying matrices.

use super::{Builder, Checked, Mat, MatrixTy, Test, Ty, Val, whole_number};
use crate::diagnostic::Code;
use crate::ir::{Id, Op, Routine, Size};
use crate::ops::BinaryOp;
use crate::value::{DType, Matrix};

/// A slice along one axis. The instruction checks it against the matrix.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub start: Size,
    pub end: Size,
    pub step: Size,
}

impl Bounds {
    pub fn new(start: impl Into<Size>, end: impl Into<Size>) -> Self {
        Self { start: start.into(), end: end.into(), step: 1.into() }
    }
}

/// A matrix that is required to be a row or a column.
#[derive(Clone, Debug)]
pub struct Vector {
    pub matrix: Mat,
    /// The axis that it runs along: 0 for a column.
    pub axis: usize,
    pub len: Size,
}

impl Builder<'_> {
    pub fn constant_matrix(&mut self, matrix: Matrix) -> Val {
        let range = |range: Option<(i64, i64)>, entry| {
            let value = whole_number(entry)?;
            Some(Some(range.map_or((value, value), |(low, high): (i64, i64)| {
                (low.min(value), high.max(value))
            })))
        };
        let whole = matrix.scalars().try_fold(None, range).map(Option::unwrap_or_default);
        let ty = MatrixTy {
            dtype: matrix.dtype(),
            shape: matrix.shape().map(|size| (size as i64).into()),
            whole,
        };
        self.emit(Op::Matrix(matrix), &[], Ty::Matrix(ty))
    }

    /// A matrix with `scalar` in every entry.
    pub fn fill(&mut self, scalar: &Val, dtype: DType, shape: [Size; 2]) -> Mat {
        let [rows, cols] = self.size_ids(&shape);
        self.emit_matrix(Op::Fill, &[scalar.id(), rows, cols], dtype, shape)
    }

    /// The `i64` column 0, 1, …, `len` - 1.
    pub fn iota(&mut self, len: &Size) -> Mat {
        let count = self.size(len).id();
        self.emit_matrix(Op::Routine(Routine::Iota), &[count], DType::I64, [len.clone(), 1.into()])
    }

    pub fn transpose(&mut self, matrix: &Mat) -> Mat {
        let shape = [matrix.cols.clone(), matrix.rows.clone()];
        let ty = MatrixTy { dtype: matrix.dtype, shape, whole: matrix.ty.whole_range() };
        self.emit(Op::Transpose, &matrix.ids, Ty::Matrix(ty))
            .mat()
            .expect("it was emitted as a matrix")
    }

    /// The caller has made sure that the number of entries stays the same.
    pub fn reshape(&mut self, matrix: &Mat, shape: [Size; 2], by_row: bool) -> Mat {
        let [rows, cols] = self.size_ids(&shape);
        self.emit_matrix(Op::Reshape { by_row }, &[matrix.id(), rows, cols], matrix.dtype, shape)
    }

    /// Every entry in one column, row by row.
    pub fn column_of(&mut self, matrix: &Mat) -> Mat {
        if matrix.cols.is_one() {
            return matrix.clone();
        }
        let len = self.size_op(BinaryOp::Mul, &matrix.rows, &matrix.cols);
        self.reshape(matrix, [len, 1.into()], true).written_as(matrix)
    }

    /// A region's six operands, and its shape.
    pub fn region(&mut self, bounds: &[Bounds; 2]) -> (Vec<Id>, [Size; 2]) {
        let ids = bounds
            .iter()
            .flat_map(|bounds| {
                self.size_ids(&[bounds.start.clone(), bounds.end.clone(), bounds.step.clone()])
            })
            .collect();
        let shape = bounds.each_ref().map(|Bounds { start, end, step }| {
            let span = self.size_op(BinaryOp::Sub, end, start);
            if step.is_one() {
                return span;
            }
            // The instruction refuses a step below 1, with a better message than a division's.
            let step = self.size_op(BinaryOp::Max, step, &1.into());
            let last = self.size_op(BinaryOp::Sub, &span, &1.into());
            let steps = self.size_op(BinaryOp::FloorDiv, &last, &step);
            self.size_op(BinaryOp::Add, &steps, &1.into())
        });
        (ids, shape)
    }

    pub fn slice(&mut self, matrix: &Mat, bounds: &[Bounds; 2]) -> Mat {
        let (mut args, shape) = self.region(bounds);
        args.insert(0, matrix.id());
        self.emit_matrix(Op::Slice, &args, matrix.dtype, shape)
    }

    /// A column, unless it is known to have one row and may have more columns; `[]` is an empty one. `user` says what
    /// needs a vector, and `help` what to do with a matrix.
    pub fn need_vector(&mut self, val: &Val, user: &str, help: Option<&str>) -> Checked<Vector> {
        let matrix = self.need_matrix(val)?;
        let axis = usize::from(matrix.rows.is_one() && !matrix.cols.is_one());
        let [width, one] = self.unless_nothing(&matrix, [matrix.size(1 - axis).clone(), 1.into()]);
        self.require(vec![Test::equal(&width, &one)], |m| {
            let shape = m.operand(&matrix);
            m.blame(&matrix, 1);
            let declare = format!("a vector is a column unless it is known to be a row before the run; declare it: `{}: [1, _] = …`", m.quote(&matrix));
            m.hint(vec![Test::equal(&matrix.rows, &1.into())], declare, None);
            let error = m.error(Code::ArgumentShape, format!("{user} needs a vector, but this is {shape}"));
            help.into_iter().fold(error, |error, help| error.help(help))
        })?;
        let matrix = match self.may_be_nothing(&matrix) {
            true => {
                self.reshape(&matrix, [matrix.rows.clone(), 1.into()], true).written_as(&matrix)
            }
            false => matrix,
        };
        Ok(Vector { len: matrix.size(axis).clone(), matrix, axis })
    }

    /// `a @ b`.
    pub fn matmul(&mut self, a: &Val, b: &Val) -> Checked<Mat> {
        let (a, b) = (&self.numeric(a)?.0, &self.numeric(b)?.0);
        let (left, right) = (self.need_matrix(a)?, self.need_matrix(b)?);
        self.require(vec![Test::equal(&left.cols, &right.rows)], |m| {
            let (x, y) = (m.operand(&left), m.operand(&right));
            let (inner_left, inner_right) = (m.blame(&left, 1), m.blame(&right, 0));
            if a.ty.is_scalar() || b.ty.is_scalar() {
                m.hint_operator(Vec::new(), "to scale by a number, use `*`", "*");
            }
            // When both transposes fit, prefer undoing one, or the inner product of two rows.
            let mut transposes = [(&left, Test::equal(&left.rows, &right.rows)), (&right, Test::equal(&left.cols, &right.cols))];
            if right.written == super::Written::Transposed || left.rows.is_one() {
                transposes.reverse();
            }
            transposes.into_iter().for_each(|(operand, fits)| m.hint_transpose(vec![fits], operand));
            let swapped = format!("the other order fits: `{} @ {}`", m.quote(b), m.quote(a));
            m.hint(vec![Test::equal(&right.cols, &left.rows)], swapped, None);
            m.error(Code::Product, format!("`@` cannot multiply {x} by {y}: the left has {inner_left}, but the right has {inner_right}"))
        })?;
        let dtype = match super::common_dtype([a, b]) {
            DType::Bool => DType::I64,
            dtype => dtype,
        };
        let args = [&left, &right].map(|operand| self.cast_matrix(operand, dtype).id());
        Ok(self.emit_matrix(Op::Routine(Routine::MatMul), &args, dtype, [left.rows, right.cols]))
    }
}
