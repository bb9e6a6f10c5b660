//! Shares a pass among threads, by its shape alone, so that every run gives the same bits.
//!
//! A pass is a set of lines: its rows, or its columns. A block is one segment of a band of
//! neighbouring lines, and is the work of one group. The threads on a line are its lanes, and take
//! its positions in turn.

use crate::backend::gpu::driver::MAX_GROUPS;

/// The entries that a thread loads from each input before it uses any.
pub const UNROLL: usize = 4;
/// This many threads side by side make one wide access to memory.
pub const WARP: usize = 32;
/// Enough to fill the largest device several times over.
const MANY_GROUPS: usize = 4096;

#[derive(Clone, Copy, Debug)]
pub struct Cut {
    pub lines: usize,
    pub length: usize,
    /// Whether the lines are columns, so that neighbouring threads take neighbouring lines.
    pub across: bool,
    /// The lines in a band.
    pub width: usize,
    pub lanes: usize,
    /// The positions in a segment.
    pub span: usize,
    pub groups: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lines {
    Rows,
    Columns,
    /// Columns, in bands of exactly `WARP` with every lane that fits.
    Tiles,
}

impl Cut {
    /// `group` is the threads in a group.
    pub fn new([rows, cols]: [usize; 2], kind: Lines, aggregates: bool, group: usize) -> Self {
        let across = kind != Lines::Rows;
        let [lines, length] = if across { [cols, rows] } else { [rows, cols] };
        // Joining the lanes of an aggregate is worth spreading over more entries.
        let (fewest, most) = if aggregates { (8, 64) } else { (1, 4) };
        let steps = (rows * cols / (group * UNROLL * MANY_GROUPS)).clamp(fewest, most);
        let lanes_for = |steps: usize| length.div_ceil(UNROLL * steps).next_power_of_two();
        let (width, lanes) = match kind {
            Lines::Rows => {
                let lanes = lanes_for(1).min(WARP).max(lanes_for(fewest)).min(group);
                (group / lanes, lanes)
            }
            Lines::Columns => {
                let narrowest = if lines < 2 * WARP { lines } else { WARP }.min(group);
                let lanes = (group / narrowest).min(lanes_for(1));
                ((group / lanes).min(lines), lanes)
            }
            Lines::Tiles => (WARP, group / WARP),
        };
        let mut cut =
            Self { lines, length, across, width, lanes, span: lanes * UNROLL * steps, groups: 0 };
        // Each group leaves a partial state of every whole aggregate.
        let limit = if aggregates {
            MANY_GROUPS.max(rows * cols / (group * UNROLL * most))
        } else {
            MAX_GROUPS
        };
        // Every group takes as many blocks, or nearly.
        cut.groups = cut.blocks().div_ceil(cut.blocks().div_ceil(limit.min(MAX_GROUPS)));
        cut
    }

    pub fn bands(self) -> usize {
        self.lines.div_ceil(self.width)
    }

    pub fn segments(self) -> usize {
        self.length.div_ceil(self.span)
    }

    pub fn blocks(self) -> usize {
        self.bands() * self.segments()
    }
}
