//! Where a sparse matrix has entries.

use crate::value::{Charge, Memory, OutOfMemory};
use std::ops::Range;

/// Positions in row-major order, none repeated. Only rows with an entry take room, so its size
/// follows the entries whatever the shape.
#[derive(Debug)]
pub struct Pattern {
    shape: [usize; 2],
    /// The rows that have entries, ascending.
    rows: Vec<usize>,
    /// Where each of those starts in `columns`, and then where the last one ends.
    starts: Vec<usize>,
    columns: Vec<usize>,
    charge: Charge,
}

impl Pattern {
    /// With no positions yet, and room for `entries` of them.
    pub fn new(shape: [usize; 2], entries: usize, memory: &Memory) -> Result<Self, OutOfMemory> {
        let (mut charge, rows) = (memory.charge(), entries.min(shape[0]));
        let bytes =
            entries.saturating_add(rows.saturating_mul(2)).saturating_mul(size_of::<usize>());
        charge.set(bytes, || {
            format!("a sparse {}×{} matrix of {entries} entries", shape[0], shape[1])
        })?;
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        let (rows, columns) = (Vec::with_capacity(rows), Vec::with_capacity(entries));
        Ok(Self { shape, rows, starts, columns, charge })
    }

    /// The position must be inside the shape, come after all the others, and have room.
    #[inline]
    pub fn push(&mut self, row: usize, col: usize) {
        debug_assert!(row < self.shape[0] && col < self.shape[1]);
        debug_assert!(self.rows.last().zip(self.columns.last()) < Some((&row, &col)));
        self.columns.push(col);
        if self.rows.last() == Some(&row) {
            self.starts.pop();
        } else {
            self.rows.push(row);
        }
        self.starts.push(self.columns.len());
    }

    /// Adds a position that is not there yet, and gives its place.
    pub(super) fn insert(&mut self, row: usize, col: usize) -> Result<usize, OutOfMemory> {
        let bytes = self.bytes() + 3 * size_of::<usize>();
        self.charge.set(bytes, || "one more entry of a sparse matrix".into())?;
        let at = self.rows.binary_search(&row).unwrap_or_else(|at| {
            self.rows.insert(at, row);
            self.starts.insert(at, self.starts[at]);
            at
        });
        let lane = self.starts[at]..self.starts[at + 1];
        let place = lane.start + self.columns[lane].partition_point(|&own| own < col);
        self.columns.insert(place, col);
        self.starts[at + 1..].iter_mut().for_each(|start| *start += 1);
        Ok(place)
    }

    /// The place must be one of this row's.
    pub(super) fn remove(&mut self, row: usize, place: usize) {
        let at = self.rows.partition_point(|&own| own < row);
        self.columns.remove(place);
        self.starts[at + 1..].iter_mut().for_each(|start| *start -= 1);
        if self.starts[at] == self.starts[at + 1] {
            self.rows.remove(at);
            self.starts.remove(at);
        }
    }

    /// By a counting sort, which takes room for each column. `moved` is told each entry's old place
    /// and its new one.
    pub(super) fn transposed(
        &self,
        memory: &Memory,
        mut moved: impl FnMut(usize, usize),
    ) -> Result<Self, OutOfMemory> {
        let [rows, cols] = self.shape;
        let (mut turned, mut working) =
            (Self::new([cols, rows], self.len(), memory)?, memory.charge());
        working
            .set(cols.saturating_mul(size_of::<usize>()), || format!("counting {cols} columns"))?;
        let mut next = vec![0; cols];
        self.columns.iter().for_each(|&col| next[col] += 1);
        let mut end = 0;
        for (col, next) in next.iter_mut().enumerate().filter(|(_, count)| **count > 0) {
            end += std::mem::replace(next, end);
            turned.rows.push(col);
            turned.starts.push(end);
        }
        turned.columns.resize(end, 0);
        for (row, lane) in self.lanes() {
            for place in lane {
                let next = &mut next[self.columns[place]];
                turned.columns[*next] = row;
                moved(place, *next);
                *next += 1;
            }
        }
        Ok(turned)
    }

    /// Gives back the room that was not used.
    pub(super) fn shrink(&mut self) {
        for part in [&mut self.rows, &mut self.starts, &mut self.columns] {
            part.shrink_to_fit();
        }
        // Asking for less cannot fail.
        let _ = self.charge.set(self.bytes().min(self.charge.bytes()), String::new);
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn bytes(&self) -> usize {
        (self.rows.len() * 2 + self.len()) * size_of::<usize>()
    }

    pub fn filled_rows(&self) -> &[usize] {
        &self.rows
    }

    /// One more than `filled_rows`.
    pub fn starts(&self) -> &[usize] {
        &self.starts
    }

    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    /// Each filled row, and the places of its entries.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, Range<usize>)> + Clone + '_ {
        self.rows.iter().zip(self.starts.windows(2)).map(|(&row, ends)| (row, ends[0]..ends[1]))
    }

    /// The places of a row's entries.
    #[inline]
    pub fn lane(&self, row: usize) -> Range<usize> {
        let found = match self.rows.get(row) {
            Some(&own) if own == row => Ok(row),
            _ => self.rows.binary_search(&row),
        };
        found.map_or(0..0, |at| self.starts[at]..self.starts[at + 1])
    }

    pub fn positions(&self) -> impl Iterator<Item = [usize; 2]> + Clone + '_ {
        self.lanes().flat_map(|(row, lane)| self.columns[lane].iter().map(move |&col| [row, col]))
    }

    pub fn place(&self, row: usize, col: usize) -> Option<usize> {
        let lane = self.lane(row);
        Some(lane.start + self.columns[lane].binary_search(&col).ok()?)
    }
}
