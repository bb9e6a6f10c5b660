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
    let lanes = lanes::<T, S>();
    let last = (whole.cols - 1) / lanes * lanes;
    let (one, tail) =
        (Run::<T, S, 1>::new(simd, lanes), Run::<T, S, 1>::new(simd, whole.cols - last));
    for terms in steps(whole.inner, SHORT_DEPTH) {
        let (block, mut sums) = (whole.with_terms(terms), Sums([0; SHORT_ROW]));
        let (sums, mut tail_sum) = (sums.0.as_mut_ptr().cast::<T>(), tail.zeros());
        // SAFETY: the block is valid, and each run lies in a row of `b`, of `out` or of `sums`.
        unsafe {
            let grouped = block.inner / CHAINS * CHAINS;
            for term in (0..grouped).step_by(CHAINS) {
                add_rows::<T, S, CHAINS>(&block, term, [one, tail], last, sums, &mut tail_sum);
            }
            for term in grouped..block.inner {
                add_rows::<T, S, 1>(&block, term, [one, tail], last, sums, &mut tail_sum);
            }
            for cols in steps(last, lanes) {
                let sum = one.load(sums.add(cols.start));
                block.with_cols(cols).store_row(one, 0, sum);
            }
            block.with_cols(last..whole.cols).store_row(tail, 0, tail_sum);
        }
    }
}

/// Adds `N` rows from `term` on, with one load and store of each sum. The columns from `last` on
/// go to `tail_sum`.
///
/// # Safety
/// As for `weighted_rows`; the rows are in the block, and `sums` has `last` entries.
#[inline(always)]
unsafe fn add_rows<T: Lanes, S: Simd, const N: usize>(
    block: &Block<T>,
    term: usize,
    [one, tail]: [Run<T, S, 1>; 2],
    last: usize,
    sums: *mut T,
    tail_sum: &mut [T::Vector<S>; 1],
) {
    let rows: [_; N] = std::array::from_fn(|at| block.b.at(term + at, 0));
    // The rows are read side by side, but asked for in the order of memory.
    let ahead = |col: usize| rows[N - 1].wrapping_offset(block.b.lead()).wrapping_add(N * col);
    // SAFETY: the caller's promise.
    unsafe {
        let weights: [T; N] = std::array::from_fn(|at| *block.a.at(0, term + at));
        for col in steps(last, lanes::<T, S>()).map(|cols| cols.start) {
            prefetch::<T, S>(ahead(col), N);
            let mut sum = one.load(sums.add(col));
            for at in 0..N {
                one.add_weighted(&mut sum, weights[at], one.load(rows[at].add(col)));
            }
            one.store(Store::Replace, sums.add(col), sum);
        }
        prefetch::<T, S>(ahead(last), N);
        for at in 0..N {
            tail.add_weighted(tail_sum, weights[at], tail.load(rows[at].add(last)));
        }
    }
}
