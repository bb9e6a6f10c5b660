//! Runs a program over one block, a tile at a time.

use super::Grid;
use super::loops::{CHUNK, Place};
use super::prefetch::Prefetch;
use crate::backend::cpu::kernel::program::{Program, Total};
use crate::backend::cpu::kernel::rect::Rect;
use crate::value::{DType, Element, Scalar, with_element};
use smallvec::SmallVec;
use std::mem::MaybeUninit;

/// A smaller block is over before a prefetch could help.
const PREFETCHED: usize = 4096;

#[derive(Clone, Copy)]
pub enum Source {
    Scalar(Scalar),
    Matrix(Grid),
}

impl Source {
    pub fn grid(&self) -> Option<Grid> {
        if let Source::Matrix(grid) = self { Some(*grid) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Destination {
    pub grid: Grid,
    /// Whether the old entries have all been read before the step that computes the new ones.
    pub early: bool,
}

#[repr(align(64))]
pub(super) struct CacheLine(#[expect(dead_code, reason = "reached through pointers")] [u8; 64]);

/// What a load's register was last filled from.
#[derive(Clone, Copy, Default)]
struct Gathered {
    position: usize,
    shape: [usize; 2],
}

impl Gathered {
    /// A broadcast gives the same entries to many tiles.
    fn covers(self, other: Self) -> bool {
        let ([rows, cols], [held_rows, held_cols]) = (other.shape, self.shape);
        self.position == other.position
            && (cols == held_cols && rows <= held_rows || rows == 1 && cols <= held_cols)
    }
}

/// # Safety
/// There must be room for `len` entries of this type.
#[inline(always)]
pub(super) unsafe fn fill(entries: *mut u8, dtype: DType, value: Scalar, len: usize) {
    with_element!(dtype, T => {
        let (entries, value) = (entries.cast::<T>(), T::from_scalar(value));
        // SAFETY: the caller's promise.
        (0..len).for_each(|index| unsafe { entries.add(index).write(value) });
    });
}

/// Writes the aggregate of each of a tile's rows, which are whole and narrow.
///
/// # Safety
/// `vector` must be a dense column of the aggregate's type, whose first rows no other thread uses.
pub unsafe fn finish_rows(total: &Total, entries: &[u8], cols: usize, vector: Grid) {
    const ROWS: usize = 256;
    let mut words = [const { MaybeUninit::uninit() }; ROWS];
    for (count, rows) in entries.chunks(ROWS * cols * total.entry_bytes).enumerate() {
        let len = total.reducer.rows(rows, cols, &mut words);
        // SAFETY: `rows` wrote that many words, and the caller vouches for the vector.
        unsafe { total.narrow.apply(words[..len].assume_init_ref(), vector.at([count * ROWS, 0])) };
    }
}

/// Calls `absorb` with each aggregate's number, each tile, and its entries there.
///
/// # Safety
/// There must be a source for each of the program's loads and a destination for each of its
/// stores, of its type and covering `block`. No destination may overlap another, or a source with
/// another layout, and no other thread may use the destinations within `block`.
pub unsafe fn run_tiles(
    program: &Program,
    sources: &[Source],
    destinations: &[Destination],
    block: Rect,
    [height, width]: [usize; 2],
    mut absorb: impl FnMut(usize, Rect, &[u8]),
) {
    let lines = (height * width * program.widest).div_ceil(size_of::<CacheLine>());
    let mut on_stack = [const { MaybeUninit::<CacheLine>::uninit() }; 120];
    let mut on_heap;
    let scratch = if lines * program.registers <= on_stack.len() {
        on_stack.as_mut_ptr()
    } else {
        on_heap = Box::new_uninit_slice(lines * program.registers);
        on_heap.as_mut_ptr()
    };
    let own = |register: usize| scratch.wrapping_add(register * lines).cast::<u8>();
    // Where each register's entries are: in its own space, or in place in a matrix.
    let mut places = SmallVec::<[Place; 32]>::new();
    (0..program.registers).for_each(|register| places.push(Place::whole(own(register))));
    let places = &mut places[..];
    let mut gathered = SmallVec::<[Gathered; 16]>::new();

    for (register, (source, load)) in sources.iter().zip(&program.loads).enumerate() {
        gathered.push(Gathered::default());
        if let Source::Scalar(value) = *source {
            let mut len = height * width;
            if !load.is_aggregated() {
                (len, places[register].mask) = (len.min(CHUNK), 0);
            }
            // SAFETY: a register has room for a tile of the widest type.
            unsafe { fill(own(register), load.dtype, value, len) };
        }
    }

    let mut prefetch = Prefetch::default();
    if block.len() > PREFETCHED {
        let read = sources.iter().filter_map(Source::grid);
        for grid in read.chain(destinations.iter().map(|destination| destination.grid)) {
            prefetch.follow(grid, [height, width], program.steps.len());
        }
    }

    for tile in block.tiles([height, width]) {
        prefetch.aim(tile);
        for (register, (source, gathered)) in sources.iter().zip(&mut gathered).enumerate() {
            let Source::Matrix(grid) = *source else { continue };
            let grid = grid.at(tile.start);
            if grid.layout.is_dense(tile.shape) {
                places[register] = Place::whole(grid.first());
                continue;
            }
            let mut part = tile;
            places[register] = Place::whole(own(register));
            let [down, across] = grid.layout.strides;
            if across == 0
                && (down == 0 || tile.shape[0] == 1)
                && !program.loads[register].is_aggregated()
            {
                (part.shape, places[register].mask) = ([1, tile.len().min(CHUNK)], 0);
            }
            let wanted = Gathered { position: grid.layout.offset, shape: part.shape };
            if !gathered.covers(wanted) {
                *gathered = wanted;
                // SAFETY: the source covers the tile, and the register has room for it.
                unsafe { grid.copy_to(grid.register(own(register), part), part.shape) };
            }
        }
        for (&Destination { grid, early }, store) in destinations.iter().zip(&program.stores) {
            let direct = early && grid.layout.is_dense(tile.shape);
            places[store.register].first =
                if direct { grid.at(tile.start).first() } else { own(store.register) };
        }

        for step in &program.steps {
            prefetch.advance();
            let [a, b, c] = step.operands;
            let result = places[step.result].first;
            // SAFETY: the program is well typed and writes each register before reading it. No
            // result shares a register with its operands, or a matrix unless it is `early`.
            unsafe { step.run.0(result, &places[a], &places[b], &places[c], tile.len()) };
        }

        for (index, total) in program.totals.iter().enumerate() {
            let (first, bytes) = (places[total.register].first, tile.len() * total.entry_bytes);
            // SAFETY: the register holds the tile.
            absorb(index, tile, unsafe { std::slice::from_raw_parts(first, bytes) });
        }
        for (destination, store) in destinations.iter().zip(&program.stores) {
            let (entries, grid) = (own(store.register), destination.grid.at(tile.start));
            if places[store.register].first == entries {
                // SAFETY: this thread alone uses the tile, and has read all it needs from it.
                unsafe { grid.register(entries, tile).copy_to(grid, tile.shape) };
            }
        }
    }
}
