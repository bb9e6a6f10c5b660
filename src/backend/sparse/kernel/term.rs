//! A node's value: some stored entries in front of a dense background.

use super::{Pass, patterns};
use crate::backend::Fault;
use crate::backend::operands::BAD_INPUT;
use crate::value::{DType, Matrix, Pattern, Range, Scalar, Sparse, with_element};
use std::sync::Arc;

#[derive(Clone)]
pub struct Term {
    pub pattern: Arc<Pattern>,
    /// A contiguous column, in the order of the pattern.
    pub values: Matrix,
    /// The entries outside the pattern. It has size 1 along an axis where they repeat.
    pub rest: Matrix,
    /// Without this the term is dense in meaning, however little it stores: none of its entries is
    /// absent. Fusing therefore changes no result.
    pub sparse: Option<Sparse>,
}

impl From<Sparse> for Term {
    fn from(sparse: Sparse) -> Self {
        let (pattern, values) = (sparse.pattern().clone(), sparse.values().clone());
        Self { pattern, values, rest: zero(sparse.dtype()), sparse: Some(sparse) }
    }
}

impl Term {
    pub fn is_sparse(&self) -> bool {
        self.sparse.is_some()
    }
}

pub fn zero(dtype: DType) -> Matrix {
    Matrix::from_scalars(dtype, 1, 1, &[Scalar::Int(0)])
}

pub fn spread(matrix: &Matrix, [rows, cols]: [usize; 2]) -> Result<Matrix, Fault> {
    matrix.clone().broadcast(rows, cols).ok_or(BAD_INPUT)
}

/// Counts the entries that are not 0, and stops at `limit`.
pub fn nonzeros(matrix: &Matrix, limit: usize) -> usize {
    with_element!(matrix.dtype(), T => {
        matrix.view::<T>().iter().filter(|&&entry| entry != T::default()).take(limit).count()
    })
}

/// Writes a term's stored entries over a region of a writable matrix.
pub fn scatter(
    pattern: &Pattern,
    values: &Matrix,
    target: &mut Matrix,
    [rows, cols]: [Range; 2],
) -> Result<(), Fault> {
    with_element!(target.dtype(), T => {
        let mut target = target.view_mut::<T>().ok_or(BAD_INPUT)?;
        for ([row, col], value) in pattern.positions().zip(values.as_slice().ok_or(BAD_INPUT)?) {
            target[[rows.start + row * rows.step, cols.start + col * cols.step]] = *value;
        }
    });
    Ok(())
}

impl Pass<'_> {
    pub fn plain(&self, matrix: &Matrix) -> Result<Term, Fault> {
        let pattern = Pattern::new(self.shape, 0, &self.context.memory)?.into();
        let values = Matrix::from_scalars(matrix.dtype(), 0, 1, &[]);
        Ok(Term { pattern, values, rest: matrix.stored_part(), sparse: None })
    }

    /// A new column of a background's entries at these positions.
    pub fn gather(&self, rest: &Matrix, pattern: &Pattern) -> Result<Matrix, Fault> {
        let whole = spread(rest, self.shape)?;
        let [down, across] = whole.strides();
        with_element!(rest.dtype(), T => self.context.memory.build(pattern.len(), 1, |out: &mut [T]| {
            let entries = &whole.buffer::<T>()[whole.offset()..];
            for (row, lane) in pattern.lanes() {
                for (out, col) in out[lane.clone()].iter_mut().zip(&pattern.columns()[lane]) {
                    *out = entries[row * down + col * across];
                }
            }
            Ok(())
        }))
    }

    /// A term's entries at these positions: a column, or one entry that stands for them all.
    pub fn entries_at(&self, term: &Term, pattern: &Arc<Pattern>) -> Result<Matrix, Fault> {
        if Arc::ptr_eq(&term.pattern, pattern) {
            return Ok(term.values.clone());
        }
        if term.pattern.len() == 0 && term.rest.numel() == 1 {
            return Ok(term.rest.clone());
        }
        let mut column = self.gather(&term.rest, pattern)?;
        with_element!(column.dtype(), T => {
            let (out, values) = column.as_slice_mut::<T>().zip(term.values.as_slice()).ok_or(BAD_INPUT)?;
            patterns::for_shared(&term.pattern, pattern, |_, from, to| out[to] = values[from]);
        });
        Ok(column)
    }

    /// Every entry, in a contiguous matrix.
    pub fn written_out(&self, term: Term) -> Result<Matrix, Fault> {
        let Term { pattern, values, rest: mut whole, .. } = term;
        if whole.shape() != self.shape || !whole.is_contiguous() || !whole.is_writable() {
            let (shape, memory) = (self.shape, &self.context.memory);
            let fits = memory.check_matrix(whole.dtype(), shape[0], shape[1]);
            fits.map_err(|refusal| Fault::Densify { shape, refusal })?;
            whole = self.dense.materialize(&spread(&whole, self.shape)?, self.context)?;
        }
        scatter(&pattern, &values, &mut whole, self.shape.map(|len| Range::new(0, len)))?;
        Ok(whole)
    }
}
