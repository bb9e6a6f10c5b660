//! Chooses a product's kernel. The choice is made once, so cutting the result changes no rounding.

use super::Store;
use super::block::{Block, Place, SHORT_ROW};
use super::lanes::{Lanes, lanes};
use super::{dots, tiles, weighted};
use faer::{MatMut, MatRef};
use pulp::{Arch, Simd, WithSimd};
use std::marker::PhantomData;

/// Beyond this many columns, dot products read their operands too often.
const MOST_DOT_COLS: usize = 8;

#[derive(Clone, Copy)]
enum Kernel {
    Tiles,
    Dots { is_one_row: bool },
    WeightedRows { depth: usize },
    ShortRows,
}

#[derive(Clone, Copy)]
pub struct Plan {
    arch: Arch,
    kernel: Kernel,
    lanes: usize,
    /// Only the entries with `col <= row + diagonal` are needed.
    pub diagonal: Option<isize>,
}

impl Plan {
    /// The best plan for `a @ b`, and roughly its cycles.
    #[inline(always)]
    pub fn new<T: Lanes>(arch: Arch, out: MatRef<T>, a: MatRef<T>, b: MatRef<T>) -> (Self, usize) {
        let (rows, inner, cols) = (a.nrows(), a.ncols(), b.ncols());
        let lanes = arch.dispatch(CountLanes::<T>(PhantomData));
        let vectors = |len: usize| (len + lanes - 1) >> lanes.trailing_zeros();
        let [out, a, b] = [place(out), place(a), place(b)];
        let storing = rows * if out.across == 1 { vectors(cols) } else { 2 * cols };
        let packing = |stride| if stride == 1 { 0 } else { inner * cols + 30 };
        let (mut kernel, mut cycles) = if rows == 1 && b.across == 1 {
            let kernel = match cols * size_of::<T>() {
                _ if cols <= 4 * lanes => Kernel::WeightedRows { depth: 1024 },
                ..=SHORT_ROW if inner >= 16 => Kernel::ShortRows,
                _ => Kernel::WeightedRows { depth: 8 },
            };
            (kernel, inner * vectors(cols) + storing)
        } else {
            let tiles = rows.next_multiple_of(2) * inner * vectors(cols);
            (Kernel::Tiles, tiles + packing(b.across) + storing)
        };
        let dot = (2 * vectors(inner) + 2).min(if cols == 1 { inner } else { usize::MAX });
        let dots = rows * cols * dot + packing(b.down);
        if a.across == 1 && cols <= MOST_DOT_COLS && dots < cycles {
            (kernel, cycles) = (Kernel::Dots { is_one_row: rows == 1 }, dots);
        }
        (Self { arch, kernel, lanes, diagonal: None }, cycles)
    }

    /// Cutting the columns at multiples of this adds no work.
    pub fn col_step(self) -> usize {
        tiles::cached_cols(self.lanes)
    }

    /// The operands are those planned for, or parts of them, and not empty.
    #[inline(always)]
    pub fn run<T: Lanes>(self, out: MatMut<T>, store: Store, a: MatRef<T>, b: MatRef<T>) {
        let (rows, inner, cols) = (a.nrows(), a.ncols(), b.ncols());
        assert!(out.shape() == (rows, cols) && b.nrows() == inner && rows.min(inner).min(cols) > 0);
        let [out, a, b] = [place(out.as_ref()), place(a), place(b)];
        self.arch.dispatch(Launch(&self, &Block { out, a, b, rows, inner, cols, store }));
    }
}

/// Along an axis of one entry, the entries count as adjacent.
#[inline(always)]
fn place<T>(matrix: MatRef<T>) -> Place<T> {
    let down = if matrix.nrows() > 1 { matrix.row_stride() } else { 1 };
    let across = if matrix.ncols() > 1 { matrix.col_stride() } else { 1 };
    Place { first: matrix.as_ptr().cast_mut(), down, across }
}

struct CountLanes<T>(PhantomData<T>);

impl<T: Lanes> WithSimd for CountLanes<T> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> usize {
        lanes::<T, S>()
    }
}

struct Launch<'a, T>(&'a Plan, &'a Block<T>);

impl<T: Lanes> WithSimd for Launch<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self(plan, &block) = self;
        // SAFETY: `run` made the block from borrowed views and checked their shapes, and each arm
        // checks the layout that its kernel needs.
        unsafe {
            match plan.kernel {
                Kernel::Dots { is_one_row } if block.a.across == 1 => {
                    dots::dots(simd, block, is_one_row)
                }
                Kernel::WeightedRows { depth } if block.rows == 1 && block.b.across == 1 => {
                    weighted::weighted_rows(simd, block, depth);
                }
                Kernel::ShortRows if block.rows == 1 && block.b.across == 1 => {
                    weighted::short_rows(simd, block)
                }
                _ => tiles::tiles(simd, block, plan.diagonal),
            }
        }
    }
}
