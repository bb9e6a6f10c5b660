//! The general kernel: a tile of the result stays in registers while `a`'s entries weigh `b`'s rows.
//! An entry's rounding depends on the length of its sum alone, not on the tile that it falls in.

use super::block::{Block, Place, prefetch, steps};
use super::lanes::{Lanes, Run, lanes, widest};
use super::pack::{Scratch, pack};
use pulp::{Simd, WithSimd};

const TILE_ROWS: usize = 6;
/// How many rows of `a` are packed together.
const BAND: usize = 8 * TILE_ROWS;
/// How many terms a tile adds up before it is stored.
const DEPTH: usize = 256;
/// Rows further apart than this many bytes crowd into few cache sets, and outrun the prefetcher.
const FAR: usize = 2048;

/// How many columns of `b` stay in the L2 cache while all of `a` passes.
pub const fn cached_cols(lanes: usize) -> usize {
    32 * lanes
}

/// With a `diagonal`, only the entries with `col <= row + diagonal` need be stored.
///
/// # Safety
/// The block must be valid.
#[inline(always)]
pub unsafe fn tiles<T: Lanes, S: Simd>(simd: S, whole: Block<T>, diagonal: Option<isize>) {
    let lanes = lanes::<T, S>();
    let width = (widest::<S>() * lanes).min(whole.cols.next_multiple_of(lanes));
    let is_deep = whole.inner > 16;
    let packs_b = whole.b.across != 1 || is_deep && whole.b.row_bytes() >= FAR;
    let packs_a = is_deep && whole.a.transposed().row_bytes() >= FAR;
    let depth = if whole.inner <= DEPTH {
        whole.inner
    } else {
        whole.inner.div_ceil(whole.inner.div_ceil(DEPTH))
    };
    let mut scratch = Scratch::default();
    let b_len = usize::from(packs_b) * depth * cached_cols(lanes).min(whole.cols + width);
    let b_room = scratch.room::<T>(b_len + usize::from(packs_a) * depth * BAND);
    let a_room = b_room.wrapping_add(b_len);
    for cols in steps(whole.cols, cached_cols(lanes)) {
        // How many of these columns the rows before `end` need.
        let needed = |end: usize| match diagonal {
            Some(diagonal) => {
                end.saturating_add_signed(diagonal - cols.start as isize).next_multiple_of(lanes)
            }
            None => usize::MAX,
        };
        if needed(whole.rows) == 0 {
            break;
        }
        for terms in steps(whole.inner, depth) {
            let block = whole.with_cols(cols.clone()).with_terms(terms);
            if packs_b {
                // SAFETY: a part of a valid block, and `b_len` holds its panels.
                unsafe { pack(simd, block.b, [block.inner, block.cols], width, b_room) };
            }
            for rows in steps(block.rows, BAND).filter(|rows| needed(rows.end) > 0) {
                let mut band = block.with_rows(rows.clone());
                if packs_a {
                    // SAFETY: as above, with one panel.
                    unsafe {
                        pack(simd, band.a.transposed(), [band.inner, band.rows], BAND, a_room)
                    };
                    band.a = Place { first: a_room, down: 1, across: BAND as isize };
                }
                let is_one_strip = band.cols <= width && diagonal.is_none();
                for group in steps(band.rows, if is_one_strip { BAND } else { TILE_ROWS }) {
                    let cols = band.cols.min(needed(rows.start + group.end));
                    for panel in steps(cols, width) {
                        let mut strip = band
                            .with_rows(group.clone())
                            .with_cols(panel.start..panel.end.min(cols));
                        if packs_b {
                            let first = b_room.wrapping_add(panel.start * block.inner);
                            strip.b = Place { first, down: width as isize, across: 1 };
                        }
                        // SAFETY: a part of a valid block, whose operands are its own or their copies.
                        unsafe { by_width(simd, &strip) };
                    }
                }
            }
        }
    }
}

/// The strip must be valid and at most `widest` vectors wide, with the entries of `b`'s rows adjacent.
#[inline(always)]
unsafe fn by_width<T: Lanes, S: Simd>(simd: S, strip: &Block<T>) {
    match strip.cols.div_ceil(lanes::<T, S>()) {
        4 if const { widest::<S>() == 4 } => by_height::<T, S, 4>(simd, strip),
        3 if const { widest::<S>() == 4 } => by_height::<T, S, 3>(simd, strip),
        2 => by_height::<T, S, 2>(simd, strip),
        _ => by_height::<T, S, 1>(simd, strip),
    }
}

#[inline(always)]
fn by_height<T: Lanes, S: Simd, const N: usize>(simd: S, strip: &Block<T>) {
    let tall = strip.rows.min((strip.rows + 1) / TILE_ROWS * TILE_ROWS);
    if tall > 0 {
        simd.vectorize(Tiles::<T, TILE_ROWS, N>(strip, 0, tall));
    }
    match strip.rows - tall {
        0 => {}
        1 | 2 => simd.vectorize(Tiles::<T, 2, N>(strip, tall, strip.rows)),
        _ => simd.vectorize(Tiles::<T, 4, N>(strip, tall, strip.rows)),
    }
}

/// A range of the rows of a strip that `by_width` was given, in tiles of `M` rows by `N` vectors.
struct Tiles<'a, T, const M: usize, const N: usize>(&'a Block<T>, usize, usize);

impl<T: Lanes, const M: usize, const N: usize> WithSimd for Tiles<'_, T, M, N> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(strip, mut first, end) = self;
        let run = Run::<T, S, N>::new(simd, strip.cols);
        while first < end {
            // A tile that hangs over the end repeats the last row.
            let mut weights = [strip.a.first; M];
            for (row, weights) in weights.iter_mut().enumerate() {
                let row = (first + row).min(end - 1);
                *weights = strip.a.at(row, 0);
                if strip.inner > 32 {
                    prefetch::<T, S>(strip.out.at(row, 0), N + 1);
                }
            }
            let mut sums = [run.zeros(); M];
            // SAFETY: the strip is valid, `run` spans its columns, and each row is before `end`.
            unsafe {
                for term in 0..strip.inner {
                    let row = run.load(strip.b.at(term, 0));
                    for at in 0..M {
                        let weight = *weights[at].offset(term as isize * strip.a.across);
                        run.add_weighted(&mut sums[at], weight, row);
                    }
                }
                // Written out, since a loop that is not unrolled would keep the sums in memory.
                macro_rules! store {
                    ($($row:literal)*) => {$(
                        if let Some(&sums) = sums.get($row) && first + $row < end {
                            strip.store_row(run, first + $row, sums);
                        }
                    )*};
                }
                store!(0 1 2 3 4 5);
            }
            first += M;
        }
    }
}
