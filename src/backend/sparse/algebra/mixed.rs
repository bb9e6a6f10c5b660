//! A sparse matrix times a dense one.

use crate::backend::Fault;
use crate::backend::cpu::fetch;
use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use crate::backend::cpu::routine::strided::{Grid, entries, entries_mut};
use crate::value::{Element, Matrix, Sparse, with_element};
use std::ops::Range;

/// Longer sums are added pairwise, so that their last terms are not lost.
const LONGEST_SUM: usize = 256;
/// In entries. The scattered reads of a vector distract the processor's own prefetcher.
const AHEAD: usize = 128;

/// With `zeros_win`, a 0 in `b` gives 0 against NaN and infinity, as an absent entry always does.
pub fn multiply(job: Job, a: &Sparse, b: &Matrix, zeros_win: bool) -> Result<Matrix, Fault> {
    let (pattern, cols) = (a.pattern(), b.cols());
    let mut product = job.matrix(a.dtype(), [a.shape()[0], cols])?;
    if product.numel() == 0 {
        return Ok(product);
    }
    // A copy pays only when its rows are read more than once.
    let b = &if b.rows() < pattern.len() { job.contiguous(b)? } else { b.clone() };
    let (rows, starts, columns) = (pattern.filled_rows(), pattern.starts(), pattern.columns());
    with_element!(a.dtype(), T => {
        let values = entries::<T>(a.values());
        let vector = (cols == 1 && !zeros_win).then(|| b.as_slice::<T>()).flatten();
        let terms = Terms { job, columns, values, dense: Grid::of(b), zeros_win };
        let fill = |lanes: Range<usize>, first_row: usize, out: &mut [T]| {
            out.fill(T::default());
            let mut lanes = rows[lanes.clone()].iter().zip(starts[lanes.start..].windows(2));
            let Some(vector) = vector else {
                return lanes.try_for_each(|(row, ends)| {
                    terms.add_rows(ends[0]..ends[1], &mut out[(row - first_row) * cols..][..cols])
                });
            };
            for (row, ends) in lanes {
                out[row - first_row] = terms.dot(ends[0]..ends[1], vector);
            }
            Ok(())
        };
        Pieces { job, rows, starts, cols, fill: &fill }.run(0..rows.len(), 0, entries_mut(&mut product))?
    });
    Ok(product)
}

/// Is given some filled rows, and the product from a row on that is not after their first.
type Fill<'a, T> = &'a (dyn Fn(Range<usize>, usize, &mut [T]) -> Done + Sync);

/// Shares out whole rows, so that the pieces have about as many terms each.
struct Pieces<'a, T> {
    job: Job<'a>,
    rows: &'a [usize],
    starts: &'a [usize],
    cols: usize,
    fill: Fill<'a, T>,
}

impl<T: Send> Pieces<'_, T> {
    fn run(&self, lanes: Range<usize>, first_row: usize, out: &mut [T]) -> Done {
        let (start, end) = (self.starts[lanes.start], self.starts[lanes.end]);
        if lanes.len() < 2 || (end - start).saturating_mul(self.cols) + out.len() <= PIECE {
            return (self.fill)(lanes, first_row, out);
        }
        let inner = &self.starts[lanes.start + 1..lanes.end - 1];
        let middle = lanes.start + 1 + inner.partition_point(|&at| at < start.midpoint(end));
        let row = self.rows[middle];
        let (top, bottom) = out.split_at_mut((row - first_row) * self.cols);
        self.job.join(&mut || self.run(lanes.start..middle, first_row, top), &mut || {
            self.run(middle..lanes.end, row, bottom)
        })
    }
}

struct Terms<'a, T> {
    job: Job<'a>,
    columns: &'a [usize],
    values: &'a [T],
    dense: Grid<'a, T>,
    zeros_win: bool,
}

impl<T: Element> Terms<'_, T> {
    #[inline(always)]
    fn dot(&self, places: Range<usize>, vector: &[T]) -> T {
        if places.len() > LONGEST_SUM {
            return self.long_dot(places, vector);
        }
        let terms = self.columns[places.clone()].iter().zip(&self.values[places]);
        terms.fold(T::default(), |sum, (col, value)| {
            fetch(std::ptr::from_ref(col).wrapping_add(AHEAD).cast());
            fetch(std::ptr::from_ref(value).wrapping_add(AHEAD).cast());
            sum.plus(value.times(vector[*col]))
        })
    }

    #[inline(never)]
    fn long_dot(&self, Range { start, end }: Range<usize>, vector: &[T]) -> T {
        let middle = start.midpoint(end);
        self.dot(start..middle, vector).plus(self.dot(middle..end, vector))
    }

    /// Adds up the dense rows that these entries weigh, in `out`, which holds zeros.
    fn add_rows(&self, places: Range<usize>, out: &mut [T]) -> Done {
        let zero = T::default();
        if places.len() > LONGEST_SUM {
            self.job.context.interrupt.check()?;
            let middle = places.start.midpoint(places.end);
            self.add_rows(places.start..middle, out)?;
            let mut rest = self.job.matrix(T::DTYPE, [1, out.len()])?;
            let rest = entries_mut::<T>(&mut rest);
            rest.fill(zero);
            self.add_rows(middle..places.end, rest)?;
            out.iter_mut().zip(rest).for_each(|(sum, rest)| *sum = sum.plus(*rest));
            return Ok(());
        }
        for (&row, &value) in self.columns[places.clone()].iter().zip(&self.values[places]) {
            let skips_zeros = self.zeros_win && value.times(zero) != zero;
            if let Some(row) = self.dense.row(row, out.len()).filter(|_| !skips_zeros) {
                out.iter_mut().zip(row).for_each(|(sum, &x)| *sum = sum.plus(value.times(x)));
                continue;
            }
            for (col, sum) in out.iter_mut().enumerate() {
                let x = self.dense.at(row, col);
                if !(skips_zeros && x == zero) {
                    *sum = sum.plus(value.times(x));
                }
            }
        }
        Ok(())
    }
}
