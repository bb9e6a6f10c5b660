//! Copies of an operand's blocks, laid out in the order in which a kernel reads them.

use super::Store;
use super::block::{Place, prefetch, steps};
use super::lanes::{Lanes, Run, lanes};
use pulp::Simd;
use std::cell::Cell;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(#[expect(dead_code)] [u8; 64]);

thread_local! {
    static KEPT: Cell<Vec<Line>> = const { Cell::new(Vec::new()) };
}

/// Room that fits in the L2 cache, which each thread keeps for its next product.
#[derive(Default)]
pub struct Scratch(Vec<Line>);

impl Scratch {
    /// Room for `len` entries, until the next call.
    #[inline]
    pub fn room<T>(&mut self, len: usize) -> *mut T {
        let lines = (len * size_of::<T>()).div_ceil(size_of::<Line>());
        if self.0.len() < lines {
            self.grow(lines);
        }
        self.0.as_mut_ptr().cast()
    }

    fn grow(&mut self, lines: usize) {
        self.0 = KEPT.take();
        if self.0.len() < lines {
            self.0 = vec![Line([0; 64]); lines];
        }
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if !self.0.is_empty() {
            KEPT.set(std::mem::take(&mut self.0));
        }
    }
}

/// Copies `source` to `to` as panels of `width` columns, one after another, each row by row.
///
/// # Safety
/// `source` must be readable at this shape, and `to` must have room for whole panels.
#[inline(always)]
pub unsafe fn pack<T: Lanes, S: Simd>(
    simd: S,
    source: Place<T>,
    [rows, cols]: [usize; 2],
    width: usize,
    to: *mut T,
) {
    let lanes = lanes::<T, S>();
    // SAFETY: each entry read lies inside the shape, and goes to its place in its panel.
    unsafe {
        if source.across == 1 {
            let lead = if cols > width { 4 } else { 16 } * source.down;
            for row in 0..rows {
                for panel in steps(cols, width) {
                    let len = width.min(cols - panel.start);
                    let (from, to) =
                        (source.at(row, panel.start), to.add(panel.start * rows + row * width));
                    for at in steps(len, lanes).map(|vector| vector.start) {
                        prefetch::<T, S>(from.add(at).wrapping_offset(lead), 1);
                        let run = Run::<T, S, 1>::new(simd, lanes.min(len - at));
                        run.store(Store::Replace, to.add(at), run.load(from.add(at)));
                    }
                }
            }
        } else {
            for panel in steps(cols, width) {
                let shape = [rows, width.min(cols - panel.start)];
                gather(source.from(0, panel.start), shape, width, to.add(panel.start * rows));
            }
        }
    }
}

/// Packs one panel entry by entry, eight rows at a time, so that a column's cache line is read once.
///
/// # Safety
/// As for `pack`.
#[inline(never)]
pub unsafe fn gather<T: Copy>(
    source: Place<T>,
    [rows, cols]: [usize; 2],
    width: usize,
    to: *mut T,
) {
    // SAFETY: as in `pack`.
    let copy = |row, col| unsafe { *to.add(row * width + col) = *source.at(row, col) };
    for first in (0..rows / 8).map(|group| 8 * group) {
        (0..cols).for_each(|col| (0..8).for_each(|row| copy(first + row, col)));
    }
    (rows / 8 * 8..rows).for_each(|row| (0..cols).for_each(|col| copy(row, col)));
}
