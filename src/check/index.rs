//! Works out what an index chooses: a block, pairs of positions, or a mask.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, Span, counted};
use crate::emit::{Bounds, Checked, Mat, Test, Ty, Val};
use crate::ir::Size;
use crate::ops::BinaryOp;
use crate::syntax::ast::{Argument, Expr, ExprKind, Index};
use crate::value::DType;

/// What one index chooses along its axis.
#[derive(Clone)]
pub enum Pick {
    One(Size),
    Range(Bounds),
    /// An `i64` vector of positions.
    Listed(Mat),
}

pub enum Selection {
    Block([Pick; 2]),
    /// The entries at `(i[k], j[k])`, from two `i64` columns.
    At([Mat; 2]),
    /// A bool matrix of the same shape.
    Mask(Mat),
}

impl Checker<'_> {
    pub(super) fn selection(&mut self, matrix: &Mat, indices: &[Index]) -> Checked<Selection> {
        match indices {
            [Index::Expr(Expr { kind: ExprKind::Call(callee, args), span, .. })]
                if self.names_builtin(callee, "at") =>
            {
                self.pairs(matrix, args, *span)
            }
            [index] => self.single_index(matrix, index),
            [rows, cols] => {
                let (row_val, col_val) = (self.index_value(rows), self.index_value(cols));
                let (row_val, col_val) = (row_val?, col_val?);
                let picks = [
                    self.pick(matrix, 0, rows, row_val.as_ref()),
                    self.pick(matrix, 1, cols, col_val.as_ref()),
                ];
                let [rows, cols] = picks;
                if let (Ok(Pick::Listed(_)), Ok(Pick::Listed(_)), Some(r), Some(c)) =
                    (&rows, &cols, &row_val, &col_val)
                {
                    self.require_column_and_row(matrix, r, c)?;
                }
                Ok(Selection::Block([rows?, cols?]))
            }
            _ => {
                let error = Diagnostic::error(
                    Code::IndexForm,
                    format!("a matrix takes one or two indices, not {}", indices.len()),
                );
                self.b.fail(
                    error
                        .label(matrix.span, self.b.show(&matrix.ty))
                        .note("every matrix has exactly two dimensions"),
                )
            }
        }
    }

    fn index_value(&mut self, index: &Index) -> Checked<Option<Val>> {
        if let Index::Expr(expr) = index { self.index_expr(expr).map(Some) } else { Ok(None) }
    }

    /// The value of an index, without any negation that it is written with.
    fn index_expr(&mut self, expr: &Expr) -> Checked<Val> {
        let val = self.expr(expr.negated().unwrap_or(expr))?;
        let val = self.b.present(&val)?;
        let text = self.b.quote(val.span);
        let error = |message: &str| {
            Diagnostic::error(Code::IndexForm, message)
                .at(val.span)
                .label(val.span, self.b.show(&val.ty))
        };
        match &val.ty {
            Ty::Matrix(matrix)
                if matrix.dtype.is_float() && matrix.whole.is_none() && !val.ty.is_single() =>
            {
                let converted = format!("i64({})", self.b.sources.snippet(val.span));
                let help = format!(
                    "write `i64({text})` if these are positions, or `{text} == 1` if they are 0/1 labels"
                );
                self.b.fail(
                    error("a vector of floats cannot be an index")
                        .help(help)
                        .fix(val.span, converted),
                )
            }
            Ty::Bool(_) => self.b.fail(
                error("one bool cannot be an index")
                    .help("choose with `if`, or convert it with `int(…)`"),
            ),
            ty if ty.dtype() == Some(DType::Bool) && expr.negated().is_some() => self.b.fail(
                error("a mask cannot count from the end")
                    .help(format!("its opposite is `not {text}`")),
            ),
            ty if ty.dtype().is_none() => {
                self.b.mistyped(&val, "an int, a slice, or a vector of ints or bools")
            }
            _ => Ok(val),
        }
    }

    fn single_index(&mut self, matrix: &Mat, index: &Index) -> Checked<Selection> {
        let val = self.index_value(index)?;
        if let Some(mask) = val.as_ref().and_then(Val::mat).filter(|mask| mask.dtype == DType::Bool)
        {
            return self.whole_mask(matrix, mask);
        }
        let (name, text) = (self.b.quote(matrix.span), self.b.quote(index_span(index)));
        let help = format!(
            "a matrix takes two indices: `{name}[{text}, :]` chooses rows, and `{name}[:, {text}]` columns"
        );
        let help = if text == ":" {
            format!("`flatten({name})` lists every entry, and `{name}[:, :]` is the whole matrix")
        } else {
            help
        };
        let vector = self.b.need_vector(matrix, "a single index", Some(&help))?;
        let pick = self.pick(matrix, vector.axis, index, val.as_ref())?;
        let mut picks = [Pick::One(0.into()), Pick::One(0.into())];
        picks[vector.axis] = pick;
        Ok(Selection::Block(picks))
    }

    fn whole_mask(&mut self, matrix: &Mat, mut mask: Mat) -> Checked<Selection> {
        let is_row = |vector: &Mat| vector.rows.is_one() && !vector.cols.is_one();
        if is_row(matrix) && mask.cols.is_one() || is_row(&mask) && matrix.cols.is_one() {
            mask = self.b.transpose(&mask).written_as(&mask);
        }
        self.b.require(Test::same_shape(&mask.shape(), &matrix.shape()), |m| {
            let (shape, mask_shape) = (m.operand(matrix), m.operand(&mask));
            for axis in (0..2).filter(|&axis| !matrix.size(axis).same(mask.size(axis))) {
                m.blame(matrix, axis);
                m.blame(&mask, axis);
            }
            let (name, text) = (m.quote(matrix), m.quote(&mask));
            m.hint(
                Test::same_shape(&mask.shape(), &[matrix.rows.clone(), 1.into()]),
                format!("to choose rows, write `{name}[{text}, :]`"),
                None,
            );
            m.hint(
                Test::same_shape(&mask.shape(), &[1.into(), matrix.cols.clone()]),
                format!("to choose columns, write `{name}[:, {text}]`"),
                None,
            );
            m.error(
                Code::IndexForm,
                format!(
                    "a mask must have its matrix's shape, {shape}, but this one is {mask_shape}"
                ),
            )
        })?;
        Ok(Selection::Mask(mask))
    }

    fn pick(
        &mut self,
        matrix: &Mat,
        axis: usize,
        index: &Index,
        val: Option<&Val>,
    ) -> Checked<Pick> {
        let (expr, val) = match (index, val) {
            (Index::Slice { start, end, step, span }, _) => {
                return self
                    .bounds(matrix, axis, [start, end, step].map(Option::as_ref), *span)
                    .map(Pick::Range);
            }
            (Index::Expr(expr), val) => {
                (expr, val.expect("an index that is not a slice has a value"))
            }
        };
        let (size, from_end) = (matrix.size(axis), expr.negated().is_some());
        let is_number = |listed: &Mat| listed.dtype.is_float() && listed.ty.whole_range().is_none();
        let Some(listed) = val.mat().filter(|listed| !is_number(listed)) else {
            let written = self.b.need_size(val)?;
            let position = if from_end {
                self.b.size_op(BinaryOp::Sub, size, &written)
            } else {
                written.clone()
            };
            self.check_position(matrix, axis, &position, expr.span, from_end.then_some(&written))?;
            return Ok(Pick::One(position));
        };

        let vector = self.b.need_vector(&listed, "an index", None)?;
        if listed.dtype == DType::Bool {
            self.b.require(vec![Test::equal(&vector.len, size)], |m| {
                m.operand(matrix);
                m.operand(&listed);
                m.blame(&listed, vector.axis);
                let (have, need) = (m.size(&vector.len), m.blame(matrix, axis));
                m.error(
                    Code::IndexForm,
                    format!("this mask has {have} entries, but it chooses among {need}"),
                )
            })?;
            return Ok(Pick::Listed(self.b.select_by_mask(&listed, None)));
        }
        self.positions(matrix, axis, &vector.matrix, from_end).map(Pick::Listed)
    }

    fn require_column_and_row(&mut self, matrix: &Mat, rows: &Val, cols: &Val) -> Checked<()> {
        let (r, c) = (self.b.need_matrix(rows)?, self.b.need_matrix(cols)?);
        if r.cols.is_one() && c.rows.is_one() || r.ty.is_single() || c.ty.is_single() {
            return Ok(());
        }
        self.b.fail_shape(|m| {
            m.operand(&r);
            m.operand(&c);
            let (name, i, j) = (m.quote(matrix), m.quote(&r), m.quote(&c));
            let [r_mark, c_mark] = [r.cols.is_one(), c.rows.is_one()].map(|right| if right { "" } else { "'" });
            m.error(Code::IndexForm, "two index vectors could mean a block, or pairs of positions".into())
                .help(format!("for the block, give the rows as a column and the columns as a row: `{name}[{i}{r_mark}, {j}{c_mark}]`"))
                .help(format!("for the entry at each pair, write `{name}[at({i}, {j})]`"))
        })
    }

    fn pairs(&mut self, matrix: &Mat, args: &[Argument], span: Span) -> Checked<Selection> {
        let [Argument { name: None, value: i }, Argument { name: None, value: j }] = args else {
            let message = format!(
                "`at` takes the rows and the columns by position, not {}",
                counted(args.len(), "argument")
            );
            return self.b.fail(
                Diagnostic::error(Code::Arguments, message).at(span).help("write `A[at(i, j)]`"),
            );
        };
        let mut vectors = Vec::new();
        for (axis, expr) in [i, j].into_iter().enumerate() {
            let val = self.index_expr(expr)?;
            if val.ty.dtype() == Some(DType::Bool) {
                return self.b.mistyped(&val, "a vector of ints");
            }
            let val = if val.ty.is_single() { self.b.need_int(&val)? } else { val };
            let vector = self.b.need_vector(&val, "`at`", None)?;
            let positions =
                self.positions(matrix, axis, &vector.matrix, expr.negated().is_some())?;
            vectors.push(self.b.column_of(&positions).written_as(&val));
        }
        let (j, i) = (vectors.remove(1), vectors.remove(0));
        self.b.require(vec![Test::equal(&i.rows, &j.rows)], |m| {
            let (a, b) = (m.size(&i.rows), m.size(&j.rows));
            m.error(
                Code::IndexForm,
                format!("`at` needs as many rows as columns, but has {a} and {b}"),
            )
            .label(i.span, format!("{a} entries"))
            .label(j.span, format!("{b} entries"))
        })?;
        Ok(Selection::At([i, j]))
    }
}

pub(super) fn index_span(index: &Index) -> Span {
    match index {
        Index::Expr(expr) => expr.span,
        Index::Slice { span, .. } => *span,
    }
}
