//! A row times a matrix, as a weighted sum of the matrix's rows.

use super::Store;
use super::block::{Block, SHORT_ROW, prefetch, steps};
use super::lanes::{Lanes, Run, lanes, widest};
use pulp::{Simd, WithSimd};

/// How many sums grow side by side, to hide the time that an addition takes.
const CHAINS: usize = 4;
/// How many short rows are added up before they are stored.
const SHORT_DEPTH: usize = 256;

/// The one row of the result as a weighted sum of `b`'s rows, `depth` of them at a time.
///
/// # Safety
/// The block must be valid and have one row, with the entries of `b`'s rows adjacent.
#[inline(always)]
pub unsafe fn weighted_rows<T: Lanes, S: Simd>(simd: S, whole: Block<T>, depth: usize) {
    let lanes = lanes::<T, S>();
    let width = widest::<S>() * lanes;
    for terms in steps(whole.inner, depth) {
        for panel in steps(whole.cols, width) {
            let strip = &whole.with_terms(terms.clone()).with_cols(panel);
            match strip.cols.div_ceil(lanes) {
                4 if const { widest::<S>() == 4 } => simd.vectorize(Weighted::<T, 4>(strip)),
                3 if const { widest::<S>() == 4 } => simd.vectorize(Weighted::<T, 3>(strip)),
                2 => simd.vectorize(Weighted::<T, 2>(strip)),
                _ => simd.vectorize(Weighted::<T, 1>(strip)),
            }
        }
    }
}

/// `N` vectors' width of a block that `weighted_rows` was given.
struct Weighted<'a, T, const N: usize>(&'a Block<T>);

impl<T: Lanes, const N: usize> WithSimd for Weighted<'_, T, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(strip @ &Block { a, b, inner, cols, .. }) = self;
        let lead = b.lead();
        let run = Run::<T, S, N>::new(simd, cols);
        let mut sums = [run.zeros(); CHAINS];
        // SAFETY: the strip is valid, `run` spans its columns, and each term is before `inner`.
        unsafe {
            for group in 0..inner / CHAINS {
                for (chain, sums) in sums.iter_mut().enumerate() {
                    let term = group * CHAINS + chain;
                    prefetch::<T, S>(b.at(term, 0).wrapping_offset(lead), N);
                    run.add_weighted(sums, *a.at(0, term), run.load(b.at(term, 0)));
                }
            }
            let [mut sum, second, third, fourth] = sums;
            for term in inner / CHAINS * CHAINS..inner {
                run.add_weighted(&mut sum, *a.at(0, term), run.load(b.at(term, 0)));
            }
            for at in 0..N {
                let halves = [
                    T::add_lanes(simd, [sum[at], second[at]]),
                    T::add_lanes(simd, [third[at], fourth[at]]),
                ];
                sum[at] = T::add_lanes(simd, halves);
            }
            strip.store_row(run, 0, sum);
        }
    }
}

/// Like `weighted_rows`, with the sums in the L1 cache, so that `b` is read in the order of memory.
///
/// # Safety
/// As for `weighted_rows`.
#[inline(always)]
pub unsafe fn short_rows<T: Lanes, S: Simd>(simd: S, whole: Block<T>) {
    #[repr(align(64))]
    struct Sums([u8; SHORT_ROW]);

    assert!(whole.cols * size_of::<T>() <= SHORT_ROW);
    let (lanes, lead) = (lanes::<T, S>(), whole.b.lead());
    let last = (whole.cols - 1) / lanes * lanes;
    let (one, tail) =
        (Run::<T, S, 1>::new(simd, lanes), Run::<T, S, 1>::new(simd, whole.cols - last));
    for terms in steps(whole.inner, SHORT_DEPTH) {
        let (block, mut sums) = (whole.with_terms(terms), Sums([0; SHORT_ROW]));
        let (sums, mut tail_sum) = (sums.0.as_mut_ptr().cast::<T>(), tail.zeros());
        // SAFETY: the block is valid, and each run lies in a row of `b`, of `out` or of `sums`.
        unsafe {
            for term in 0..block.inner {
                let (weight, row) = (*block.a.at(0, term), block.b.at(term, 0));
                for col in steps(last, lanes).map(|cols| cols.start) {
                    prefetch::<T, S>(row.add(col).wrapping_offset(lead), 1);
                    let mut sum = one.load(sums.add(col));
                    one.add_weighted(&mut sum, weight, one.load(row.add(col)));
                    one.store(Store::Replace, sums.add(col), sum);
                }
                prefetch::<T, S>(row.add(last).wrapping_offset(lead), 1);
                tail.add_weighted(&mut tail_sum, weight, tail.load(row.add(last)));
            }
            for cols in steps(last, lanes) {
                let sum = one.load(sums.add(cols.start));
                block.with_cols(cols).store_row(one, 0, sum);
            }
            block.with_cols(last..whole.cols).store_row(tail, 0, tail_sum);
        }
    }
}
