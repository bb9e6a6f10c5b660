//! Which rank computes which rows.

use super::fetch::copy;
use super::{Ranks, Scale, exchange, is_turned};
use crate::backend::{Context, Fault};
use crate::value::Matrix;
use std::ops::Range;
use std::sync::Arc;

pub struct Split {
    ranks: Arc<Ranks>,
    /// Each rank's first row, and then the number of rows.
    bounds: Vec<usize>,
}

impl Scale {
    /// For a new matrix.
    pub(super) fn split_evenly(&self, [rows, cols]: [usize; 2]) -> Option<Split> {
        let is_tall = rows >= cols && rows.saturating_mul(cols) >= self.split.max(1);
        Some(Split::even(self.ranks.as_ref().filter(|_| is_tall)?, rows))
    }

    /// For work on these operands, which have one number of rows. It follows the widest that is
    /// split by rows, which then stays where it is. Work on repeats alone makes a new matrix.
    pub fn split_of(&self, operands: &[Matrix], result: Option<[usize; 2]>) -> Option<Split> {
        let (ranks, rows) = (self.ranks.as_ref()?, operands.first()?.rows());
        let mut dealt = operands.iter().filter(|view| view.shares().is_some()).peekable();
        if dealt.peek().is_none() {
            return self
                .split_evenly(result.filter(|_| operands.iter().all(Matrix::is_broadcast))?);
        }
        let by_rows = dealt.filter(|view| !is_turned(view) && view.stored_part().rows() == rows);
        let Some(view) = by_rows.max_by_key(|view| view.stored_part().cols()) else {
            return Some(Split::even(ranks, rows));
        };
        let down = view.strides()[0].max(1);
        let rows_before = |at: &usize| at.saturating_sub(view.offset()).div_ceil(down).min(rows);
        Some(Split::at(ranks, view.shares()?.bounds.iter().map(rows_before).collect()))
    }
}

impl Split {
    pub(super) fn at(ranks: &Arc<Ranks>, bounds: Vec<usize>) -> Self {
        Self { ranks: ranks.clone(), bounds }
    }

    fn even(ranks: &Arc<Ranks>, rows: usize) -> Self {
        let start = |rank: usize| (rows as u128 * rank as u128 / ranks.count as u128) as usize;
        Self::at(ranks, (0..=ranks.count).map(start).collect())
    }

    /// The split of some of the rows, given how many of those come before each row.
    pub(super) fn map(&self, before: impl Fn(usize) -> usize) -> Self {
        Self::at(&self.ranks, self.bounds.iter().map(|&row| before(row)).collect())
    }

    pub fn ranks(&self) -> &Arc<Ranks> {
        &self.ranks
    }

    pub(super) fn owner(&self, row: usize) -> usize {
        self.bounds.partition_point(|&start| start <= row) - 1
    }

    fn of(&self, rank: usize) -> Range<usize> {
        self.bounds[rank]..self.bounds[rank + 1]
    }

    pub fn own(&self) -> Range<usize> {
        self.of(self.ranks.rank)
    }

    /// This rank's rows of any matrix, brought from other ranks if they have some.
    pub fn own_rows(&self, matrix: &Matrix, context: &Context) -> Result<Matrix, Fault> {
        exchange::rows(matrix, &self.ranks, &|rank| self.of(rank), context)
    }

    /// The matrix of which each rank has made its own rows.
    pub fn assemble(&self, mut own: Matrix, context: &Context) -> Result<Matrix, Fault> {
        if !own.is_contiguous() {
            own = copy(&own, context)?;
        }
        Ok(Matrix::dealt_out(&self.bounds, own))
    }
}
