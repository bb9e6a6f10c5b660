//! What for a dense matrix is a view.

use super::{Pattern, Sparse};
use crate::value::{Memory, OutOfMemory, Range};

/// A column with more rows than this is read from the transpose.
const SHORT_COLUMN: usize = 64;

impl Sparse {
    /// Made once and kept, since a loop is likely to ask again.
    pub fn transposed(&self, memory: &Memory) -> Result<Self, OutOfMemory> {
        if let Some(known) = self.0.transpose.get() {
            return Ok(known.clone());
        }
        let [rows, cols] = self.shape();
        let made = match rows.min(cols) {
            1 => self.reshaped([cols, rows], memory)?,
            _ => self.moved([cols, rows], |[row, col]| [col, row], memory)?,
        };
        Ok(self.0.transpose.get_or_init(|| made).clone())
    }

    /// Row by row, in a shape with as many entries.
    pub fn reshaped(&self, shape: [usize; 2], memory: &Memory) -> Result<Self, OutOfMemory> {
        if shape == self.shape() {
            return Ok(self.clone());
        }
        let mut pattern = Pattern::new(shape, self.pattern().len(), memory)?;
        let flat = self.pattern().positions().map(|[row, col]| row * self.shape()[1] + col);
        flat.for_each(|flat| pattern.push(flat / shape[1], flat % shape[1]));
        Self::new(pattern.into(), self.values().clone(), memory)
    }

    /// Both ranges must lie inside the matrix.
    pub fn sliced(&self, [rows, cols]: [Range; 2], memory: &Memory) -> Result<Self, OutOfMemory> {
        let (shape, pattern) = ([rows.len, cols.len], self.pattern());
        if shape == self.shape() {
            return Ok(self.clone());
        }
        if cols.len == 1 && self.shape()[1] > 1 && rows.len > SHORT_COLUMN {
            let row = self.transposed(memory)?.sliced([cols, rows], memory)?;
            return row.reshaped(shape, memory);
        }
        let (filled, starts, columns) =
            (pattern.filled_rows(), pattern.starts(), pattern.columns());
        let lanes = spanned(filled, rows).filter_map(|at| {
            let within = spanned(&columns[starts[at]..starts[at + 1]], cols);
            Some((number(filled[at], rows)?, starts[at] + within.start..starts[at] + within.end))
        });
        let most = lanes.clone().map(|(_, lane)| lane.len().min(cols.len)).sum();
        Self::picked(shape, most, self.values(), memory, |picks| {
            for (row, lane) in lanes {
                let chosen = lane.filter_map(|place| Some((number(columns[place], cols)?, place)));
                chosen.for_each(|(col, place)| picks.push([row, col], place));
            }
        })
    }
}

/// Which of these ascending positions lie from a range's first to its last.
fn spanned(positions: &[usize], range: Range) -> std::ops::Range<usize> {
    let end = range.start + range.len.checked_sub(1).map_or(0, |last| last * range.step + 1);
    positions.partition_point(|&at| at < range.start)..positions.partition_point(|&at| at < end)
}

/// Which of a range's steps lands on a position that it spans.
fn number(position: usize, range: Range) -> Option<usize> {
    let offset = position - range.start;
    offset.is_multiple_of(range.step).then(|| offset / range.step)
}
