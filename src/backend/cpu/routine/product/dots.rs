//! A matrix times a column, or a few columns, as dot products.

use super::Store;
use super::block::{Block, Place, SHORT_ROW, prefetch, steps};
use super::lanes::{Lanes, Run, lanes};
use super::pack::{Scratch, gather};
use pulp::{Simd, WithSimd};

/// How many terms are added up before they are stored.
const DEPTH: usize = 4096;
/// How many sums grow side by side, to hide the time that an addition takes.
const CHAINS: usize = 4;

/// Each entry as the dot product of a row and a column.
///
/// # Safety
/// The block must be valid, with the entries of `a`'s rows adjacent.
#[inline(always)]
pub unsafe fn dots<T: Lanes, S: Simd>(simd: S, whole: Block<T>, is_one_row: bool) {
    let mut scratch = Scratch::default();
    for terms in steps(whole.inner, DEPTH) {
        let mut block = whole.with_terms(terms);
        if block.b.down != 1 {
            let room = scratch.room(block.inner * block.cols);
            // SAFETY: a part of a valid block, and room for all of it.
            unsafe { gather(block.b.transposed(), [block.cols, block.inner], block.inner, room) };
            block.b = Place { first: room, down: 1, across: block.inner as isize };
        }
        // The rows stay in cache for the columns after the first.
        for rows in steps(block.rows, if block.cols == 1 { block.rows } else { 4 * CHAINS }) {
            for col in 0..block.cols {
                let column = &block.with_rows(rows.clone()).with_cols(col..col + 1);
                if is_one_row {
                    simd.vectorize(Dots::<T, 1, CHAINS>(column));
                } else if column.inner * size_of::<T>() > SHORT_ROW {
                    simd.vectorize(Dots::<T, CHAINS, 1>(column));
                } else {
                    simd.vectorize(ShortDots(column));
                }
            }
        }
    }
}

/// One column of a block that `dots` was given, `M` rows by `N` vectors at a time.
struct Dots<'a, T, const M: usize, const N: usize>(&'a Block<T>);

impl<T: Lanes, const M: usize, const N: usize> WithSimd for Dots<'_, T, M, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Block { out, a, b, rows, inner, store, .. }, lanes) = (*self.0, lanes::<T, S>());
        let (whole, last) = (Run::<T, S, N>::new(simd, N * lanes), (inner - 1) / lanes * lanes);
        let (one, tail) =
            (Run::<T, S, 1>::new(simd, lanes), Run::<T, S, 1>::new(simd, inner - last));
        let lead = a.lead();
        // SAFETY: the block is valid, and each run lies in the first `inner` entries of a row of
        // `a` or of the column. Rows past the end repeat the last one.
        unsafe {
            for first in steps(rows, M).map(|rows| rows.start) {
                let starts: [_; M] =
                    std::array::from_fn(|row| a.at((first + row).min(rows - 1), 0));
                let mut sums = [whole.zeros(); M];
                macro_rules! add {
                    ($run:ident, $term:expr, $at:expr) => {
                        let [column] = $run.load(b.first.add($term));
                        for (row, sums) in sums.iter_mut().enumerate() {
                            prefetch::<T, S>(starts[row].add($term).wrapping_offset(lead), 1);
                            let [entries] = $run.load(starts[row].add($term));
                            sums[$at] = T::multiply_add(simd, [entries, column, sums[$at]]);
                        }
                    };
                }
                let mut term = 0;
                while term + N * lanes <= last {
                    for at in 0..N {
                        add!(one, term + at * lanes, at);
                    }
                    term += N * lanes;
                }
                while N > 1 && term < last {
                    add!(one, term, 0);
                    term += lanes;
                }
                add!(tail, last, 0);
                for (row, sums) in sums.iter().enumerate() {
                    let mut sum = sums[0];
                    for &other in &sums[1..] {
                        sum = T::add_lanes(simd, [sum, other]);
                    }
                    if first + row < rows {
                        store.apply(&mut *out.at(first + row, 0), T::total(simd, sum));
                    }
                }
            }
        }
    }
}

/// Like `Dots`, for rows so short that it pays to read them in the order of memory.
struct ShortDots<'a, T>(&'a Block<T>);

impl<T: Lanes> WithSimd for ShortDots<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Block { out, a, b, rows, inner, store, .. }, lanes) = (*self.0, lanes::<T, S>());
        let is_dense = a.down == inner as isize && out.down == 1 && store == Store::Replace;
        let (last, lead) = ((inner - 1) / lanes * lanes, a.lead());
        let (one, tail) =
            (Run::<T, S, 1>::new(simd, lanes), Run::<T, S, 1>::new(simd, inner - last));
        // SAFETY: as in `Dots`.
        unsafe {
            let [column_tail] = tail.load(b.first.add(last));
            match inner {
                2 if is_dense => dense_dots::<T, 2>(self.0),
                3 if is_dense => dense_dots::<T, 3>(self.0),
                4 if is_dense => dense_dots::<T, 4>(self.0),
                _ if last == 0 => {
                    for row in 0..rows {
                        prefetch::<T, S>(a.at(row, 0).wrapping_offset(lead), 1);
                        let terms = T::multiply_add(
                            simd,
                            [tail.load(a.at(row, 0))[0], column_tail, one.zeros()[0]],
                        );
                        store.apply(&mut *out.at(row, 0), T::total(simd, terms));
                    }
                }
                _ => {
                    for row in 0..rows {
                        let (start, mut term) = (a.at(row, 0), 0);
                        let [mut sum] = one.zeros();
                        while term < last {
                            prefetch::<T, S>(start.add(term).wrapping_offset(lead), 1);
                            let ([x], [y]) =
                                (one.load(start.add(term)), one.load(b.first.add(term)));
                            sum = T::multiply_add(simd, [x, y, sum]);
                            term += lanes;
                        }
                        prefetch::<T, S>(start.add(last).wrapping_offset(lead), 1);
                        sum = T::multiply_add(
                            simd,
                            [tail.load(start.add(last))[0], column_tail, sum],
                        );
                        store.apply(&mut *out.at(row, 0), T::total(simd, sum));
                    }
                }
            }
        }
    }
}

/// With the length of a row known, the compiler vectorises down the rows.
///
/// # Safety
/// The block must be valid, with one column, `N` terms and no gaps in any operand.
#[inline(always)]
unsafe fn dense_dots<T: Lanes, const N: usize>(block: &Block<T>) {
    // SAFETY: the caller's promise.
    unsafe {
        let column = block.b.first.cast::<[T; N]>().read();
        for at in 0..block.rows {
            let (row, mut sum) = (block.a.first.add(at * N), T::default());
            for (term, &weight) in column.iter().enumerate() {
                sum = sum.plus(weight.times(*row.add(term)));
            }
            *block.out.first.add(at) = sum;
        }
    }
}
