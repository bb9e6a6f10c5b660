//! Products so small that planning them would take longer. They round as the plain loop does.

use super::Store;
use super::block::{Place, steps};
use super::lanes::{Lanes, Run, lanes};
use super::pack::gather;
use crate::value::Matrix;
use pulp::{Arch, Simd, WithSimd};
use std::mem::MaybeUninit;

const LARGEST: usize = 12;
const ROWS: usize = 4;

#[inline]
pub fn is_small(a: &Matrix, b: &Matrix) -> bool {
    [a.rows(), a.cols(), b.cols()].iter().all(|size| (1..=LARGEST).contains(size))
}

/// Fills `out` with `a @ b`, row by row.
#[inline]
pub fn small<T: Lanes>(arch: Arch, out: &mut [T], a: &Matrix, b: &Matrix) {
    arch.dispatch(Small(out, a, b));
}

struct Small<'a, T>(&'a mut [T], &'a Matrix, &'a Matrix);

#[inline(always)]
fn place<T: Lanes>(matrix: &Matrix) -> Place<T> {
    let [down, across] = matrix.strides();
    let first = matrix.buffer::<T>()[matrix.offset()..].as_ptr().cast_mut();
    Place { first, down: down as isize, across: across as isize }
}

impl<T: Lanes> WithSimd for Small<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(out, a, b) = self;
        let (rows, inner, cols) = (a.rows(), a.cols(), b.cols());
        assert!(is_small(a, b) && b.rows() == inner && out.len() == rows * cols);
        let (out, a, mut b) = (out.as_mut_ptr(), place::<T>(a), place::<T>(b));
        let mut packed = MaybeUninit::<[T; LARGEST * LARGEST]>::uninit();
        // SAFETY: the shapes were checked, `packed` holds any small `b`, and each run lies in a row
        // of `b` or of `out`. Rows past the end repeat the last one.
        unsafe {
            if b.across != 1 && cols > 1 {
                gather(b, [inner, cols], cols, packed.as_mut_ptr().cast());
                b = Place { first: packed.as_mut_ptr().cast(), down: cols as isize, across: 1 };
            }
            for col in steps(cols, lanes::<T, S>()).map(|cols| cols.start) {
                let run = Run::<T, S, 1>::new(simd, lanes::<T, S>().min(cols - col));
                for first in steps(rows, ROWS).map(|rows| rows.start) {
                    let mut sums = [run.zeros(); ROWS];
                    for term in 0..inner {
                        let [entries] = run.load(b.at(term, col));
                        for (row, [sum]) in sums.iter_mut().enumerate() {
                            let weight = T::splat(simd, *a.at((first + row).min(rows - 1), term));
                            let terms = T::multiply_lanes(simd, [weight, entries]);
                            *sum = T::add_lanes(simd, [*sum, terms]);
                        }
                    }
                    for (row, sum) in sums.into_iter().enumerate() {
                        if first + row < rows {
                            run.store(Store::Replace, out.add((first + row) * cols + col), sum);
                        }
                    }
                }
            }
        }
    }
}
