//! Sparse matrices from dense ones, from unordered entries, and from each other's entries.

use super::{Pattern, Sparse};
use crate::value::{Element, Matrix, Memory, OutOfMemory, with_element};

/// About how many entries are sorted together, once they have been dealt out by position.
const BUCKET: usize = 32;

/// Positions, each with the place of its value.
pub struct Picks {
    pattern: Pattern,
    places: Vec<usize>,
}

impl Picks {
    /// In row-major order.
    #[inline]
    pub fn push(&mut self, [row, col]: [usize; 2], place: usize) {
        self.pattern.push(row, col);
        self.places.push(place);
    }
}

impl Sparse {
    /// With the entries of `source`, a contiguous column, that `pick` places: at most `most`.
    pub fn picked(
        shape: [usize; 2],
        most: usize,
        source: &Matrix,
        memory: &Memory,
        pick: impl FnOnce(&mut Picks),
    ) -> Result<Self, OutOfMemory> {
        let (pattern, mut working) = (Pattern::new(shape, most, memory)?, memory.charge());
        working.set(most * size_of::<usize>(), || format!("choosing {most} entries"))?;
        let mut picks = Picks { pattern, places: Vec::with_capacity(most) };
        pick(&mut picks);
        Self::new(picks.pattern.into(), gathered(source, &picks.places, memory)?, memory)
    }

    /// The matrix must be on the host. Zeros that are broadcast cost nothing.
    pub fn from_dense(matrix: &Matrix, memory: &Memory) -> Result<Self, OutOfMemory> {
        let count = matrix.count_nonzero();
        if count > 0 && matrix.is_broadcast() {
            return Self::from_dense(&matrix.stored_part(), memory)?.spread(matrix, count, memory);
        }
        let mut pattern = Pattern::new(matrix.shape(), count, memory)?;
        let values = with_element!(matrix.dtype(), T => {
            memory.build::<T, OutOfMemory>(count, 1, |out| {
                let view = matrix.view::<T>();
                let entries = view.indexed_iter().filter(|(_, value)| **value != T::default());
                for (out, ((row, col), value)) in out.iter_mut().zip(entries) {
                    pattern.push(row, col);
                    *out = *value;
                }
                Ok(())
            })?
        });
        Self::new(pattern.into(), values, memory)
    }

    /// Repeats the stored part of a broadcast `view`, which has `count` entries that are not 0.
    fn spread(&self, view: &Matrix, count: usize, memory: &Memory) -> Result<Self, OutOfMemory> {
        let [down, across] = [0, 1].map(|axis| view.shape()[axis] / self.shape()[axis]);
        let columns = self.pattern().columns();
        Self::picked(view.shape(), count, self.values(), memory, |picks| {
            for (first, lane) in self.pattern().lanes() {
                for row in first..first + down {
                    for place in lane.clone() {
                        (0..across).for_each(|k| picks.push([row, columns[place] + k], place));
                    }
                }
            }
        })
    }

    /// Entry `k` of `values`, a contiguous column, goes to `position(k)`, which must be inside the
    /// shape. Repeats add up in their order; integers wrap, and bools are or-ed.
    pub fn from_entries(
        shape: [usize; 2],
        position: &dyn Fn(usize) -> [usize; 2],
        values: &Matrix,
        memory: &Memory,
    ) -> Result<Self, OutOfMemory> {
        let (count, mut working) = (values.numel(), memory.charge());
        working.set(count.saturating_mul(17), || format!("sorting {count} entries"))?;
        let order = sorted(count, shape, position);
        let groups = order.chunk_by(|a, b| a.0 == b.0);
        let mut pattern = Pattern::new(shape, groups.clone().count(), memory)?;
        groups.clone().for_each(|group| pattern.push(group[0].0 / shape[1], group[0].0 % shape[1]));
        let sums = with_element!(values.dtype(), T => {
            let all = values.as_slice::<T>().unwrap_or_default();
            memory.build::<T, OutOfMemory>(pattern.len(), 1, |out| {
                for (out, group) in out.iter_mut().zip(groups) {
                    *out = group[1..].iter().fold(all[group[0].1], |sum, &(_, k)| sum.plus(all[k]));
                }
                Ok(())
            })?
        });
        Self::new(pattern.into(), sums, memory)
    }

    /// With each entry where `to` sends it, in any order.
    pub fn moved(
        &self,
        shape: [usize; 2],
        // Through `dyn`, each position would wait in memory behind the sort's cache misses.
        to: impl Fn([usize; 2]) -> [usize; 2],
        memory: &Memory,
    ) -> Result<Self, OutOfMemory> {
        let (pattern, mut working) = (self.pattern(), memory.charge());
        let count = pattern.len();
        working.set(count * size_of::<usize>(), || format!("moving {count} entries"))?;
        let mut rows = Vec::with_capacity(count);
        pattern.lanes().for_each(|(row, lane)| rows.resize(lane.end, row));
        Self::from_entries(shape, &|k| to([rows[k], pattern.columns()[k]]), self.values(), memory)
    }
}

fn gathered(source: &Matrix, places: &[usize], memory: &Memory) -> Result<Matrix, OutOfMemory> {
    with_element!(source.dtype(), T => memory.build(places.len(), 1, |out: &mut [T]| {
        let all = source.as_slice::<T>().unwrap_or_default();
        out.iter_mut().zip(places).for_each(|(out, &place)| *out = all[place]);
        Ok(())
    }))
}

/// Each position, counted row by row, with its number. Linear when they are spread over the shape.
fn sorted(
    count: usize,
    [rows, cols]: [usize; 2],
    position: &dyn Fn(usize) -> [usize; 2],
) -> Vec<(usize, usize)> {
    let flat = |[row, col]: [usize; 2]| row * cols + col;
    let shift = (rows * cols / (count / BUCKET + 1)).max(1).ilog2();
    let mut ends = vec![0; ((rows * cols) >> shift) + 1];
    (0..count).for_each(|k| ends[flat(position(k)) >> shift] += 1);
    ends.iter_mut().fold(0, |start, end| start + std::mem::replace(end, start));
    let mut order = vec![(0, 0); count];
    for k in 0..count {
        let place = flat(position(k));
        let end = &mut ends[place >> shift];
        order[*end] = (place, k);
        *end += 1;
    }
    ends.iter().fold(0, |start, &end| {
        order[start..end].sort_unstable();
        end
    });
    order
}
