//! What for a dense matrix is a view.

use super::{Pattern, Sparse};
use crate::value::{Memory, OutOfMemory, Range, with_element};

/// A column with more rows than this is read from the transpose.
const SHORT_COLUMN: usize = 64;
/// With more columns than this for each entry, a transpose sorts the entries and counts no columns.
const COLUMNS_AN_ENTRY: usize = 3;

impl Sparse {
    /// Made once and kept, since a loop is likely to ask again.
    pub fn transposed(&self, memory: &Memory) -> Result<Self, OutOfMemory> {
        if let Some(known) = self.0.transpose.get() {
            return Ok(known.clone());
        }
        let [rows, cols] = self.shape();
        let made = match rows.min(cols) {
            1 => self.reshaped([cols, rows], memory)?,
            _ if cols / COLUMNS_AN_ENTRY <= self.pattern().len() => {
                with_element!(self.dtype(), T => {
                    let mut values = memory.matrix(self.dtype(), self.pattern().len(), 1)?;
                    let old = self.values().as_slice::<T>().unwrap_or_default();
                    let new = values.as_slice_mut::<T>().unwrap_or_default();
                    let pattern = self.pattern().transposed(memory, |from, to| new[to] = old[from])?;
                    Self::new(pattern.into(), values, memory)?
                })
            }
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

#[test]
fn a_transpose_has_every_entry_however_many_columns_are_empty() {
    let (memory, mut rng) = (Memory::default(), fastrand::Rng::with_seed(1));
    for (shape, count) in [([7, 9], 30), ([9, 40], 20), ([2, 2], 0), ([5, 1 << 50], 9)] {
        let places = Vec::from_iter((0..count).map(|_| shape.map(|size| rng.usize(..size))));
        let values = crate::value::Matrix::from_vec(count, 1, (1..=count as i64).collect());
        let sparse = Sparse::from_entries(shape, &|k| places[k], &values, &memory).unwrap();
        let turned = sparse.transposed(&memory).unwrap();
        assert_eq!(turned.pattern().len(), sparse.pattern().len());
        for [row, col] in places {
            assert_eq!(turned.get(col, row), sparse.get(row, col));
        }
    }
}
