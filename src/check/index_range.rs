//! Counts positions and slices from the end, and keeps them inside the matrix.

use super::Checker;
use crate::diagnostic::{Code, Span};
use crate::emit::{Bounds, Checked, Mat, Message, Test};
use crate::ir::Size;
use crate::ops::BinaryOp;
use crate::syntax::ast::Expr;
use crate::value::DType;

impl Checker<'_> {
    pub(super) fn positions(
        &mut self,
        matrix: &Mat,
        axis: usize,
        listed: &Mat,
        from_end: bool,
    ) -> Checked<Mat> {
        let positions = self.b.cast_matrix(listed, DType::I64);
        if from_end {
            let size = self.b.size(matrix.size(axis));
            let positions = self.b.binary(BinaryOp::Sub, &size, &positions)?;
            return self.b.need_matrix(&positions);
        }
        if let Some((least, most)) =
            listed.ty.whole_range().filter(|_| listed.numel().constant() != Some(0))
        {
            [least, most].into_iter().try_for_each(|position| {
                self.check_position(matrix, axis, &position.into(), listed.span, None)
            })?;
        }
        Ok(positions)
    }

    /// `from_end` is the `k` of an index written `-k`.
    pub(super) fn check_position(
        &mut self,
        matrix: &Mat,
        axis: usize,
        position: &Size,
        span: Span,
        from_end: Option<&Size>,
    ) -> Checked<()> {
        let size = matrix.size(axis);
        let tests = vec![
            Test::at_most(0, position.clone()),
            Test::at_most(position + &1.into(), size.clone()),
        ];
        let write = |m: &mut Message| {
            let shape = m.operand(matrix);
            let index = from_end.map_or(position.clone(), |count| &Size::from(0) - count);
            let (index, count) = (m.size(&index), m.blame(matrix, axis));
            if from_end.is_none() {
                m.hint(
                    vec![Test::at_most(position.clone(), -1)],
                    "only an index written as a negation, like `-1` or `-k`, counts from the end"
                        .into(),
                    None,
                );
                m.hint(
                    vec![Test::equal(position, size), Test::at_most(1, size.clone())],
                    "indices start at 0, and `-1` is the last".into(),
                    None,
                );
            }
            m.error(
                Code::OutOfRange,
                format!("index {index} is out of range: this {shape} matrix has {count}"),
            )
            .label(span, index)
        };
        // The instruction checks too, but it would report the position, not what was written.
        if from_end.is_some() {
            self.b.require(tests, write)
        } else {
            self.b.require_early(tests, write)
        }
    }

    pub(super) fn bounds(
        &mut self,
        matrix: &Mat,
        axis: usize,
        [start, end, step]: [Option<&Expr>; 3],
        span: Span,
    ) -> Checked<Bounds> {
        let size = matrix.size(axis);
        let mut bound = |expr: Option<&Expr>, default: &Size| {
            let Some(expr) = expr else { return Ok(default.clone()) };
            let val = self.expr(expr.negated().unwrap_or(expr))?;
            let written = self.b.need_size(&val)?;
            Ok(if expr.negated().is_some() {
                self.b.size_op(BinaryOp::Sub, size, &written)
            } else {
                written
            })
        };
        let mut bounds = Bounds::new(bound(start, &0.into())?, bound(end, size)?);
        if let Some(step) = step {
            let val = self.expr(step)?;
            bounds.step = self.b.need_size(&val)?;
            let help =
                format!("to reverse it, write `flip({}, axis={axis})`", self.b.quote(matrix.span));
            self.b.require_early(vec![Test::at_most(1, bounds.step.clone())], |m| {
                let shown = m.size(&bounds.step);
                m.error(
                    Code::OutOfRange,
                    format!("a slice's step must be positive, and this one is {shown}"),
                )
                .label(step.span, shown)
                .help(help)
            })?;
        }
        let from_end =
            [start, end].map(|bound| bound.is_some_and(|bound| bound.negated().is_some()));
        let Bounds { start, end, .. } = &bounds;
        let tests = [start, end]
            .into_iter()
            .flat_map(|bound| {
                [Test::at_most(0, bound.clone()), Test::at_most(bound.clone(), size.clone())]
            })
            .collect();
        let write = |m: &mut Message| {
            let (shape, count) = (m.operand(matrix), m.blame(matrix, axis));
            let written = [0, 1].map(|side| {
                m.size(&if from_end[side] {
                    [start, end][side] - size
                } else {
                    [start, end][side].clone()
                })
            });
            let slice = written.join(":");
            let note = "a slice is never cut short to fit; it starts at 0 and leaves out its end";
            let message =
                format!("the slice {slice} is out of range: this {shape} matrix has {count}");
            m.error(Code::OutOfRange, message).label(span, slice).note(note)
        };
        if from_end.contains(&true) {
            self.b.require(tests, write)?
        } else {
            self.b.require_early(tests, write)?
        }
        self.b.require_early(vec![Test::at_most(start.clone(), end.clone())], |m| {
            m.operand(matrix);
            let slice = format!("{}:{}", m.size(start), m.size(end));
            m.error(Code::OutOfRange, format!("the slice {slice} ends before it starts"))
                .label(span, slice)
        })?;
        Ok(bounds)
    }
}
