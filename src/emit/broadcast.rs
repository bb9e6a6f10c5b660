//! One-sided broadcasting.

use super::{Builder, Checked, Mat, Message, Test, Val, Written};
use crate::diagnostic::Code;
use crate::ir::{Op, Size};

/// The tests under which `from` can be stretched to `to`.
pub(super) fn fits(from: &[Size; 2], to: &[Size; 2]) -> Vec<Test> {
    (0..2)
        .filter(|&axis| !from[axis].is_one())
        .map(|axis| Test::equal(&from[axis], &to[axis]))
        .collect()
}

fn transposed(matrix: &Mat) -> [Size; 2] {
    [matrix.cols.clone(), matrix.rows.clone()]
}

impl Builder<'_> {
    /// Brings the matrices among `operands` to one shape, which it gives. `operator` is quoted in
    /// messages.
    pub fn broadcast_together(
        &mut self,
        operator: &str,
        operands: &mut [Val],
    ) -> Checked<Option<[Size; 2]>> {
        let matrices: Vec<Mat> = operands.iter().filter_map(Val::mat).collect();
        let stretches = |matrix: &Mat, axis: usize| {
            matrix.size(axis).is_one() && matrices.iter().any(|other| !other.size(axis).is_one())
        };
        let Some(first) = matrices.first() else { return Ok(None) };
        let shape =
            match matrices.iter().find(|matrix| !stretches(matrix, 0) && !stretches(matrix, 1)) {
                Some(full) => {
                    for other in matrices
                        .iter()
                        .filter(|other| other.id() != full.id() || other.shape() != full.shape())
                    {
                        let (left, right) =
                            if other.span < full.span { (other, full) } else { (full, other) };
                        self.require(fits(&other.shape(), &full.shape()), |m| {
                            mismatch(m, operator, left, right)
                        })?;
                    }
                    [0, 1].map(|axis| {
                        self.best_known(
                            matrices
                                .iter()
                                .filter(|matrix| !stretches(matrix, axis))
                                .map(|matrix| matrix.size(axis)),
                        )
                    })
                }
                None => {
                    let find = |axis: usize| {
                        matrices.iter().find(|matrix| !matrix.size(axis).is_one()).unwrap_or(first)
                    };
                    let (column, row) = (find(0), find(1));
                    if operands.len() > 2 || row.written != Written::Transposed {
                        return self.column_with_row(operator, column, row, operands.len() == 2);
                    }
                    [column.rows.clone(), row.cols.clone()]
                }
            };
        for operand in operands {
            if let Some(matrix) = operand.mat() {
                *operand = self.stretch(&matrix, &shape).val;
            }
        }
        Ok(Some(shape))
    }

    /// Of sizes that are required to be equal, the one that says most.
    pub fn best_known<'s>(&self, sizes: impl IntoIterator<Item = &'s Size>) -> Size {
        let vagueness = |size: &&Size| {
            size.symbols().iter().map(|&id| if self.symbol(id).rigid { 1 } else { 2 }).max()
        };
        sizes.into_iter().min_by_key(vagueness).cloned().unwrap_or(Size::UNKNOWN)
    }

    /// Repeats a matrix along each axis that is known to be 1. The others must match already.
    pub fn stretch(&mut self, matrix: &Mat, shape: &[Size; 2]) -> Mat {
        let [rows, cols] = [0, 1].map(|axis| matrix.size(axis).is_one() && !shape[axis].is_one());
        if !rows && !cols {
            return matrix.clone();
        }
        let [row_count, col_count] = self.size_ids(shape);
        self.emit_matrix(
            Op::Broadcast { rows, cols },
            &[matrix.id(), row_count, col_count],
            matrix.dtype,
            shape.clone(),
        )
        .written_as(matrix)
    }

    /// Stretches `value` to `shape`, or says why it does not fit. `target` names what has that
    /// shape, and is underlined.
    pub fn broadcast_into(
        &mut self,
        value: &Mat,
        shape: &[Size; 2],
        code: Code,
        target: (&str, crate::diagnostic::Span),
    ) -> Checked<Mat> {
        self.require(fits(&value.shape(), shape), |m| {
            let (found, wanted) = (m.operand(value), m.shape(shape));
            (0..2)
                .filter(|&axis| !value.size(axis).same(&shape[axis]) && !value.size(axis).is_one())
                .for_each(|axis| drop(m.blame(value, axis)));
            m.hint_transpose(fits(&transposed(value), shape), value);
            hint_file(m, value, shape);
            m.error(code, format!("cannot put {found} into {}, which is {wanted}", target.0))
                .label(target.1, wanted)
                .note(
                    "it must have that shape, or be a scalar, a matching row or a matching column",
                )
        })?;
        Ok(self.stretch(value, shape))
    }

    fn column_with_row<T>(
        &mut self,
        operator: &str,
        column: &Mat,
        row: &Mat,
        binary: bool,
    ) -> Checked<T> {
        self.fail_shape(|m| {
            let (column_shape, row_shape) = (m.operand(column), m.operand(row));
            m.blame(column, 1);
            m.blame(row, 0);
            m.hint_transpose(vec![Test::equal(&column.rows, &row.cols)], row);
            let (name, size) = (m.quote(row), format!("{}, {}", m.size(&column.rows), m.size(&row.cols)));
            let transpose = if binary { ", or make the row from a column on the spot, with `'`" } else { "" };
            m.error(Code::ColumnWithRow, format!("`{operator}` of a column ({column_shape}) and a row ({row_shape}) is nearly always a forgotten transpose"))
                .help(format!("to combine every pair instead, use `broadcast({name}, {size})`{transpose}"))
        })
    }
}

fn mismatch(
    m: &mut Message,
    operator: &str,
    left: &Mat,
    right: &Mat,
) -> crate::diagnostic::Diagnostic {
    let (a, b) = (m.operand(left), m.operand(right));
    for axis in (0..2).filter(|&axis| {
        [left, right].iter().all(|matrix| !matrix.size(axis).is_one())
            && !left.size(axis).same(right.size(axis))
    }) {
        m.blame(left, axis);
        m.blame(right, axis);
    }
    if operator == "*" {
        m.hint_operator(
            vec![Test::equal(&left.cols, &right.rows)],
            "`*` is elementwise; the matrix product is `@`",
            "@",
        );
    }
    for (changed, other) in [(right, left), (left, right)] {
        m.hint_transpose(fits(&transposed(changed), &other.shape()), changed);
        hint_file(m, changed, &other.shape());
    }
    m.error(Code::Broadcast, format!("`{operator}` cannot combine {a} with {b}"))
        .note("the shapes must be equal, or one side a scalar, a matching row or a matching column")
}

/// Explains why a matrix that turned out to be one row or column was not repeated.
fn hint_file(m: &mut Message, matrix: &Mat, shape: &[Size; 2]) {
    for (axis, annotation) in ["[1, _]", "[_, 1]"].into_iter().enumerate() {
        let size = matrix.size(axis);
        if size.constant().is_none() {
            let mut single = matrix.shape();
            single[axis] = 1.into();
            let mut when = fits(&single, shape);
            when.push(Test::equal(size, &1.into()));
            let name = if matrix.written == Written::Simple { m.quote(matrix) } else { "b".into() };
            let value = if m.is_from_file(size) { "load(…)" } else { "…" };
            let remedy = match m.varies(size) {
                true => "a loop or branch changes this one".into(),
                false => format!("declare it: `{name}: {annotation} = {value}`"),
            };
            m.hint(
                when,
                format!("only a size known to be 1 before the run is repeated; {remedy}"),
                None,
            );
        }
    }
}
