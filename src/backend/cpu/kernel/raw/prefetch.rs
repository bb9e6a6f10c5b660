//! Fetches a later tile from memory while this one is computed. The processor's own prefetcher
//! runs only while a step reads a matrix, so without this, memory and arithmetic take turns.

use super::Grid;
use crate::backend::cpu::kernel::rect::Rect;
use smallvec::SmallVec;

const LINE: usize = 64;
/// In bytes: one large tile, or two small ones.
const AHEAD: usize = 4096;
/// Views of one buffer that are nearer than this, in entries, find each other's lines in cache.
const NEAR: usize = 1 << 15;

struct Stream {
    grid: Grid,
    next: *const u8,
    end: *const u8,
    bytes_a_step: usize,
}

#[derive(Default)]
pub struct Prefetch(SmallVec<[Stream; 6]>);

impl Prefetch {
    /// Follows a grid whose tiles, of this shape, come one after another in memory.
    pub fn follow(&mut self, grid: Grid, tile: [usize; 2], steps: usize) {
        if !grid.is_large || !grid.layout.is_dense(tile) {
            return;
        }
        let near = |stream: &&mut Stream| {
            stream.grid.shares_buffer(grid)
                && stream.grid.layout.offset.abs_diff(grid.layout.offset) < NEAR
        };
        match self.0.iter_mut().find(near) {
            Some(stream) if stream.grid.layout.offset < grid.layout.offset => stream.grid = grid,
            Some(_) => {}
            None => {
                let bytes_a_step =
                    (tile[0] * tile[1] * grid.entry_bytes).div_ceil(steps.max(1) * LINE) * LINE;
                self.0.push(Stream {
                    grid,
                    next: std::ptr::null(),
                    end: std::ptr::null(),
                    bytes_a_step,
                });
            }
        }
    }

    /// Aims at what lies `AHEAD` of `tile`.
    #[inline(always)]
    pub fn aim(&mut self, tile: Rect) {
        for Stream { grid, next, end, .. } in &mut self.0 {
            *next = grid.at(tile.start).first().wrapping_add(AHEAD);
            *end = next.wrapping_add(tile.len() * grid.entry_bytes);
        }
    }

    /// Asks for one step's share. All at once, the requests would stall until most had arrived.
    #[inline(always)]
    pub fn advance(&mut self) {
        for stream in &mut self.0 {
            let (mut next, stop) =
                (stream.next, stream.next.wrapping_add(stream.bytes_a_step).min(stream.end));
            while next < stop {
                fetch(next);
                next = next.wrapping_add(LINE);
            }
            stream.next = next;
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn fetch(line: *const u8) {
    use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
    // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is harmless.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(line.cast()) }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn fetch(_: *const u8) {}
