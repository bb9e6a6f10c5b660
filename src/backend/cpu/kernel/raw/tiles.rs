//! Runs a program over one block, a tile at a time.

use super::Grid;
use super::prefetch::Prefetch;
use crate::backend::cpu::kernel::program::Program;
use crate::backend::cpu::kernel::rect::Rect;
use crate::value::{Element, Scalar, with_element};
use smallvec::{SmallVec, smallvec};
use std::mem::MaybeUninit;

/// A smaller block is probably a small matrix, and in cache already.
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
struct CacheLine(#[expect(dead_code, reason = "reached through pointers")] [u8; 64]);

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
    mut absorb: impl FnMut(usize, Rect, &[u64]),
) {
    let lines = (height * width * program.widest).div_ceil(size_of::<CacheLine>());
    let mut on_stack = [const { MaybeUninit::<CacheLine>::uninit() }; 48];
    let mut on_heap;
    let scratch = if lines * program.registers <= on_stack.len() {
        on_stack.as_mut_ptr()
    } else {
        on_heap = Box::new_uninit_slice(lines * program.registers);
        on_heap.as_mut_ptr()
    };
    let own = |register: usize| scratch.wrapping_add(register * lines).cast::<u8>();
    // Where each register's entries are: in its own space, or in place in a matrix.
    let mut places: SmallVec<[*mut u8; 32]> = smallvec![std::ptr::null_mut(); program.registers];
    let places = &mut places[..];
    for (register, place) in places.iter_mut().enumerate() {
        *place = own(register);
    }
    let mut gathered: SmallVec<[Gathered; 8]> = smallvec![Gathered::default(); sources.len()];

    for (register, (source, load)) in sources.iter().zip(&program.loads).enumerate() {
        if let Source::Scalar(value) = *source {
            with_element!(load.dtype, T => {
                let (entries, value) = (own(register).cast::<T>(), T::from_scalar(value));
                // SAFETY: a register has room for a tile of the widest type.
                (0..height * width).for_each(|index| unsafe { entries.add(index).write(value) });
            });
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
        prefetch.aim(tile, height * width);
        for (register, (source, gathered)) in sources.iter().zip(&mut gathered).enumerate() {
            let Source::Matrix(grid) = *source else { continue };
            let grid = grid.at(tile.start);
            if grid.layout.is_dense(tile.shape) {
                places[register] = grid.first();
                continue;
            }
            places[register] = own(register);
            let wanted = Gathered { position: grid.layout.offset, shape: tile.shape };
            if !gathered.covers(wanted) {
                *gathered = wanted;
                // SAFETY: the source covers the tile, and the register has room for it.
                unsafe { grid.copy_to(grid.register(own(register), tile), tile.shape) };
            }
        }
        for (destination, store) in destinations.iter().zip(&program.stores) {
            let direct = destination.early && destination.grid.layout.is_dense(tile.shape);
            places[store.register] =
                if direct { destination.grid.at(tile.start).first() } else { own(store.register) };
        }

        for step in &program.steps {
            prefetch.advance();
            let [a, b, c] = step.operands;
            // SAFETY: the program is well typed and writes each register before reading it. No
            // result shares a register with its operands, or a matrix unless it is `early`.
            unsafe { step.run.0(places[step.result], places[a], places[b], places[c], tile.len()) };
        }

        for (index, total) in program.totals.iter().enumerate() {
            // SAFETY: the register holds the tile as `f64` or `i64`.
            let words =
                unsafe { std::slice::from_raw_parts(places[total.register].cast(), tile.len()) };
            absorb(index, tile, words);
        }
        for (destination, store) in destinations.iter().zip(&program.stores) {
            if places[store.register] == own(store.register) {
                let grid = destination.grid.at(tile.start);
                // SAFETY: this thread alone uses the tile, and has read all it needs from it.
                unsafe { grid.register(own(store.register), tile).copy_to(grid, tile.shape) };
            }
        }
    }
}
