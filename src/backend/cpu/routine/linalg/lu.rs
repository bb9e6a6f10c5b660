//! Elimination with partial pivoting, as a recursion over products. faer's own divides by a zero
//! pivot, which fills the factors of a singular matrix with NaN.

use super::triangular::{Triangle, substitute};
use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job};
use crate::backend::cpu::routine::product::{Store, multiply};
use crate::backend::cpu::routine::strided::{Grid, entries, entries_mut, mat, mat_mut};
use crate::value::Matrix;
use faer::MatMut;
use faer::prelude::{Reborrow, ReborrowMut};
use smallvec::SmallVec;
use std::f64::consts::LN_2;
use std::ops::Range;

/// The columns that are eliminated by a plain loop: one cache line of each row.
const PANEL: usize = 8;

pub struct Lu {
    /// `L` below the diagonal, and `U` from it on.
    packed: Matrix,
    /// Step `k` swapped row `k` with row `swaps[k]`.
    swaps: SmallVec<[usize; 8]>,
}

impl Lu {
    /// `matrix` must be a fresh copy.
    pub fn new(job: Job, matrix: Matrix) -> Result<Self, Fault> {
        let steps = matrix.rows().min(matrix.cols());
        let mut lu = Self { packed: matrix, swaps: SmallVec::with_capacity(steps) };
        lu.eliminate(job, 0..steps)?;
        if steps < lu.packed.cols() {
            let (left, right) = mat_mut(&mut lu.packed).split_at_col_mut(steps);
            substitute(job, left.rb(), Triangle::UnitLower, right)?;
        }
        Ok(lu)
    }

    fn eliminate(&mut self, job: Job, columns: Range<usize>) -> Done {
        if columns.len() <= PANEL {
            self.eliminate_panel(columns);
            return Ok(());
        }
        let (start, half) = (columns.start, (columns.len() / 2).next_multiple_of(PANEL));
        self.eliminate(job, start..start + half)?;
        let block = mat_mut(&mut self.packed).get_mut(start.., columns.clone());
        let (done, mut beside, below, rest) = block.split_at_mut(half, half);
        substitute(job, done.rb(), Triangle::UnitLower, beside.rb_mut())?;
        multiply(job, rest, Store::Subtract, below.rb(), beside.rb())?;
        self.eliminate(job, start + half..columns.end)
    }

    fn eliminate_panel(&mut self, columns: Range<usize>) {
        let [rows, cols] = self.packed.shape();
        let all = entries_mut::<f64>(&mut self.packed);
        for k in columns.clone() {
            // Comparing bits makes NaN the largest, so that it spreads and is not taken for 0.
            let size = |row: &usize| all[row * cols + k].abs().to_bits();
            let chosen = (k..rows).rev().max_by_key(size).unwrap_or(k);
            self.swaps.push(chosen);
            swap_rows(all, cols, k, chosen);
            let (above, below) = all.split_at_mut((k + 1) * cols);
            let (pivot, beside) = (above[k * cols + k], &above[k * cols..][k + 1..columns.end]);
            if pivot != 0.0 {
                for row in below.chunks_exact_mut(cols) {
                    let factor = row[k] / pivot;
                    row[k] = factor;
                    row[k + 1..].iter_mut().zip(beside).for_each(|(x, u)| *x -= factor * u);
                }
            }
        }
    }

    pub fn pivots(&self) -> impl Iterator<Item = f64> {
        entries::<f64>(&self.packed).iter().step_by(self.packed.cols() + 1).copied()
    }

    /// Replaces the contiguous `x`, which has `cols` columns, by `inv(A) @ x`.
    pub fn solve(&self, job: Job, x: &mut [f64], cols: usize) -> Done {
        self.swaps.iter().enumerate().for_each(|(k, &row)| swap_rows(x, cols, k, row));
        let mut x = MatMut::from_row_major_slice_mut(x, self.swaps.len(), cols);
        substitute(job, mat(&self.packed), Triangle::UnitLower, x.rb_mut())?;
        substitute(job, mat(&self.packed), Triangle::Upper, x)
    }

    /// Replaces the vector `x` by `inv(A') @ x`.
    pub fn solve_transposed(&self, job: Job, x: &mut [f64]) -> Done {
        let packed = mat(&self.packed).transpose();
        let mut column = MatMut::from_row_major_slice_mut(x, self.swaps.len(), 1);
        substitute(job, packed, Triangle::Lower, column.rb_mut())?;
        substitute(job, packed, Triangle::UnitUpper, column)?;
        self.swaps.iter().enumerate().rev().for_each(|(k, &row)| x.swap(k, row));
        Ok(())
    }

    /// The determinant as a fraction and a power of two, which cannot overflow on the way.
    fn split_det(&self) -> (f64, i32) {
        let swapped = self.swaps.iter().enumerate().filter(|&(k, &row)| k != row).count();
        let sign = if swapped % 2 == 0 { 1.0 } else { -1.0 };
        self.pivots().fold((sign, 0), |(fraction, power), pivot| {
            let (pivot, pivot_power) = libm::frexp(pivot);
            let (fraction, carry) = libm::frexp(fraction * pivot);
            (fraction, power + pivot_power + carry)
        })
    }

    pub fn det(&self) -> f64 {
        let (fraction, power) = self.split_det();
        // Adding 0 takes the sign off a zero.
        libm::ldexp(fraction, power) + 0.0
    }

    pub fn log_det(&self) -> f64 {
        let (fraction, power) = self.split_det();
        match libm::ldexp(fraction, power) {
            det if det.is_normal() => libm::log(det),
            _ => libm::log(fraction) + f64::from(power) * LN_2,
        }
    }

    /// `P`, `L` and `U`.
    pub fn factors(&self, job: Job) -> Result<[Matrix; 3], Fault> {
        let ([rows, cols], steps) = (self.packed.shape(), self.swaps.len());
        let mut p = super::identity(job, rows)?;
        for (k, &row) in self.swaps.iter().enumerate().rev() {
            swap_rows(entries_mut(&mut p), rows, k, row);
        }
        let packed = Grid::<f64>::of(&self.packed);
        let lower = |i, j| if i > j { packed.at(i, j) } else { f64::from(i == j) };
        let upper = |i, j| if i <= j { packed.at(i, j) } else { 0.0 };
        Ok([p, job.tabulate([rows, steps], lower)?, job.tabulate([steps, cols], upper)?])
    }
}

fn swap_rows(all: &mut [f64], cols: usize, row: usize, later: usize) {
    if row != later {
        let (above, below) = all.split_at_mut(later * cols);
        above[row * cols..][..cols].swap_with_slice(&mut below[..cols]);
    }
}
