//! Substitution in one triangle of a sparse matrix.

use crate::backend::Fault;
use crate::value::Pattern;
use std::ops::Range;

/// Entries in the other triangle are not read.
pub struct Triangular<'a> {
    pattern: &'a Pattern,
    values: &'a [f64],
    lower: bool,
}

impl<'a> Triangular<'a> {
    pub fn new(pattern: &'a Pattern, values: &'a [f64], lower: bool) -> Result<Self, Fault> {
        match (0..pattern.shape()[0]).find(|&k| pattern.place(k, k).is_none()) {
            Some(k) => Err(Fault::ZeroOnDiagonal(k)),
            None => Ok(Self { pattern, values, lower }),
        }
    }

    /// A row's entry on the diagonal, and the places of its others.
    fn row(&self, row: usize) -> (f64, Range<usize>) {
        let lane = self.pattern.lane(row);
        let at = lane.start + self.pattern.columns()[lane.clone()].partition_point(|&c| c < row);
        (self.values[at], if self.lower { lane.start..at } else { at + 1..lane.end })
    }

    /// Replaces `x` by `inv(A) @ x`, or by `inv(A') @ x`.
    pub fn solve(&self, x: &mut [f64], transposed: bool) {
        let (columns, values) = (self.pattern.columns(), self.values);
        for step in 0..x.len() {
            let row = if self.lower != transposed { step } else { x.len() - 1 - step };
            let (pivot, others) = self.row(row);
            if transposed {
                x[row] /= pivot;
                others.for_each(|at| x[columns[at]] -= values[at] * x[row]);
            } else {
                x[row] = others.fold(x[row], |rest, at| rest - values[at] * x[columns[at]]) / pivot;
            }
        }
    }
}
