//! Matrix literals, which join scalars and blocks.

use super::{Builder, Checked, Mat, SymbolKind, Test, Ty, Val, common_dtype};
use crate::diagnostic::{Code, Span};
use crate::ir::{Op, Routine, Size};
use crate::ops::BinaryOp;
use crate::value::{DType, Matrix};

impl Builder<'_> {
    /// `[a, b; c, d]`. With `dtype`, each entry is converted straight to it.
    pub fn literal(&mut self, rows: &[Vec<Val>], dtype: Option<DType>) -> Checked<Val> {
        let mut kept = Vec::new();
        if let Some(text) = rows.iter().flatten().find(|entry| matches!(entry.ty, Ty::Str(_))) {
            let error = self.type_error(text, "a number or a matrix");
            return self.fail(error.help("a matrix holds only numbers; strings go in a tuple, `(\"a\", \"b\")`, or a `list(…)`"));
        }
        for row in rows {
            let row =
                row.iter().map(|entry| Ok(self.numeric(entry)?.0)).collect::<Checked<Vec<_>>>()?;
            kept.extend(
                Some(row.into_iter().filter(|entry| !entry.ty.is_nothing()).collect::<Vec<_>>())
                    .filter(|row| !row.is_empty()),
            );
        }
        let entries = || kept.iter().flatten();
        let only_scalars = entries().all(|entry| entry.ty.is_scalar());
        let converts = dtype.is_some();
        let dtype = dtype.unwrap_or(match common_dtype(entries()) {
            DType::I64 if only_scalars => DType::F64,
            dtype => dtype,
        });
        let cols = kept.first().map_or(0, Vec::len);
        if only_scalars && kept.iter().all(|row| row.len() == cols) {
            return Ok(self
                .scalar_literal(&entries().cloned().collect::<Vec<_>>(), dtype, [kept.len(), cols])
                .val);
        }
        let mut bands = Vec::new();
        for row in &kept {
            let mut blocks = Vec::new();
            for run in row.chunk_by(|a, b| a.ty.is_scalar() && b.ty.is_scalar()) {
                if !converts {
                    run.iter()
                        .filter(|entry| entry.ty.is_scalar())
                        .try_for_each(|entry| self.operand_of(entry, dtype).map(drop))?;
                }
                blocks.push(match run[0].mat() {
                    Some(block) => self.cast_matrix(&block, dtype),
                    None => {
                        self.scalar_literal(run, dtype, [1, run.len()]).written_as(&spanning(run))
                    }
                });
            }
            bands.push(self.join(&blocks, 1)?.written_as(&spanning(row)));
        }
        Ok(self.join(&bands, 0)?.val)
    }

    fn scalar_literal(&mut self, entries: &[Val], dtype: DType, [rows, cols]: [usize; 2]) -> Mat {
        if let Some(constants) =
            entries.iter().map(|entry| entry.ty.constant()).collect::<Option<Vec<_>>>()
        {
            return self
                .constant_matrix(Matrix::from_scalars(dtype, rows, cols, &constants))
                .mat()
                .expect("it is a matrix");
        }
        let shape = [rows, cols].map(|size| Size::from(size as i64));
        let args: Vec<_> =
            self.size_ids(&shape).into_iter().chain(entries.iter().map(Val::id)).collect();
        self.emit_matrix(Op::Routine(Routine::Literal), &args, dtype, shape)
    }

    /// Joins one or more blocks of one element type: one under another along axis 0, else side by
    /// side.
    pub fn join(&mut self, blocks: &[Mat], axis: usize) -> Checked<Mat> {
        if let [only] = blocks {
            return Ok(only.clone());
        }
        let across = 1 - axis;
        let firm: Vec<_> = blocks.iter().filter(|block| !self.may_be_nothing(block)).collect();
        let first = firm.first().copied().unwrap_or(&blocks[0]);
        for block in blocks.iter().filter(|block| !std::ptr::eq(*block, first)) {
            let sizes = self
                .unless_nothing(first, [first.size(across).clone(), block.size(across).clone()]);
            let sizes = self.unless_nothing(block, sizes);
            self.require(vec![Test::equal(&sizes[0], &sizes[1])], |m| {
                let (a, b) = (m.operand(first), m.operand(block));
                let (a_size, b_size) = (m.blame(first, across), m.blame(block, across));
                m.hint_transpose(vec![Test::equal(first.size(across), block.size(axis))], block);
                if block.ty.is_single() {
                    let sizes = [
                        format!("1, cols({})", m.quote(first)),
                        format!("rows({}), 1", m.quote(first)),
                    ];
                    m.hint(
                        Vec::new(),
                        format!(
                            "a number is not repeated to fit; write `full({}, {})`",
                            sizes[axis],
                            m.quote(block)
                        ),
                        None,
                    );
                }
                let other_way = [
                    "`,` puts them side by side: `[a, b]`",
                    "`;` puts one under the other: `[a; b]`",
                ][axis];
                m.hint(
                    vec![
                        Test::equal(first.size(axis), block.size(axis)),
                        Test::at_most(2, first.size(axis).clone()),
                    ],
                    other_way.into(),
                    None,
                );
                let place = ["one under the other", "side by side"][axis];
                m.error(
                    Code::Join,
                    format!(
                        "cannot join {a} and {b} {place}: one has {a_size}, the other {b_size}"
                    ),
                )
                .at(block.span)
            })?;
        }
        let mut shape = [Size::from(0), Size::from(0)];
        shape[axis] = blocks.iter().fold(0.into(), |total: Size, block| &total + block.size(axis));
        let all_agree = blocks.iter().all(|block| block.size(across) == first.size(across));
        shape[across] = self.best_known(
            firm.iter().chain(all_agree.then_some(&first)).map(|block| block.size(across)),
        );
        let routine = [Routine::JoinRows, Routine::JoinCols][axis];
        let (ty, args) = (
            Ty::matrix(blocks[0].dtype, shape),
            blocks.iter().map(|block| block.id()).collect::<Vec<_>>(),
        );
        let joined = self.emit_raw(Op::Routine(routine), &args, ty.leaves());
        Ok(self
            .instantiate(&ty, &joined, SymbolKind::Merged)
            .mat()
            .expect("it was emitted as a matrix"))
    }

    /// Two sizes that must be equal, both scaled by 0 if `block` turns out to be `[]`.
    pub(super) fn unless_nothing(&mut self, block: &Mat, sizes: [Size; 2]) -> [Size; 2] {
        if !self.may_be_nothing(block) {
            return sizes;
        }
        let extent = self.size_op(BinaryOp::Add, &block.rows, &block.cols);
        let present = self.size_op(BinaryOp::Min, &extent, &1.into());
        sizes.map(|size| self.size_op(BinaryOp::Mul, &size, &present))
    }

    pub(super) fn may_be_nothing(&self, block: &Mat) -> bool {
        let may_be_zero = |size: &Size| {
            let merged = |id| self.symbol(id).kind == SymbolKind::Merged;
            size.substitute(&|id| if merged(id) { 0.into() } else { id.into() }).constant()
                == Some(0)
        };
        may_be_zero(&block.rows) && may_be_zero(&block.cols)
    }
}

/// A stand-in that is written where a run of entries is.
fn spanning(run: &[Val]) -> Val {
    match run {
        [first, .., last] => Val::new(Ty::Error, &[], Span::to(first.span, last.span)),
        _ => run[0].clone(),
    }
}
