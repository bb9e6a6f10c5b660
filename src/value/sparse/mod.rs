//! A matrix that stores only its entries that are not 0.

mod pattern;

pub use pattern::Pattern;

use super::{DType, Element, Matrix, Memory, OutOfMemory, Scalar, with_element};
use std::sync::{Arc, OnceLock};

/// Never changed once made. No stored entry equals 0, so equal matrices have equal patterns. Its
/// rows times its columns fit in an `isize`, as a dense matrix's do.
#[derive(Clone, Debug)]
pub struct Sparse(Arc<Stored>);

#[derive(Debug)]
struct Stored {
    pattern: Arc<Pattern>,
    values: Matrix,
    transpose: OnceLock<Sparse>,
}

impl Sparse {
    /// `values` is a contiguous column on the host, with an entry for each position. Those that are
    /// 0 are left out.
    pub fn new(
        mut pattern: Arc<Pattern>,
        mut values: Matrix,
        memory: &Memory,
    ) -> Result<Self, OutOfMemory> {
        assert!(values.shape() == [pattern.len(), 1] && values.is_contiguous());
        with_element!(values.dtype(), T => {
            let (all, zero) = (values.as_slice::<T>().unwrap_or_default(), T::default());
            let count = all.iter().filter(|&&value| value != zero).count();
            if count < all.len() {
                let mut kept = Pattern::new(pattern.shape(), count, memory)?;
                let entries = pattern.positions().zip(all).filter(|(_, value)| **value != zero);
                values = memory.build::<T, OutOfMemory>(count, 1, |out| {
                    for (([row, col], value), out) in entries.zip(out) {
                        kept.push(row, col);
                        *out = *value;
                    }
                    Ok(())
                })?;
                pattern = kept.into();
            }
        });
        Arc::get_mut(&mut pattern).into_iter().for_each(Pattern::shrink);
        Ok(Self(Arc::new(Stored { pattern, values, transpose: OnceLock::new() })))
    }

    /// With every entry 0.
    pub fn zeros(dtype: DType, shape: [usize; 2], memory: &Memory) -> Result<Self, OutOfMemory> {
        Self::new(Pattern::new(shape, 0, memory)?.into(), memory.matrix(dtype, 0, 1)?, memory)
    }

    /// The matrix must be on the host. Zeros that are broadcast cost nothing.
    pub fn from_dense(matrix: &Matrix, memory: &Memory) -> Result<Self, OutOfMemory> {
        let count = matrix.count_nonzero();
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

    /// Entry `k` of `values`, a contiguous column, goes to `position(k)`, which must be inside the
    /// shape. Repeats add up in their order; integers wrap, and bools are or-ed.
    pub fn from_entries(
        shape: [usize; 2],
        position: &dyn Fn(usize) -> [usize; 2],
        values: &Matrix,
        memory: &Memory,
    ) -> Result<Self, OutOfMemory> {
        let (count, mut working) = (values.numel(), memory.charge());
        working.set(count.saturating_mul(16), || format!("sorting {count} entries"))?;
        let flat = |[row, col]: [usize; 2]| row * shape[1] + col;
        let mut order = Vec::from_iter((0..count).map(|k| (flat(position(k)), k)));
        order.sort_unstable();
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

    pub fn dtype(&self) -> DType {
        self.0.values.dtype()
    }

    pub fn shape(&self) -> [usize; 2] {
        self.0.pattern.shape()
    }

    pub fn pattern(&self) -> &Arc<Pattern> {
        &self.0.pattern
    }

    /// A contiguous column, in the order of the pattern.
    pub fn values(&self) -> &Matrix {
        &self.0.values
    }

    /// `None` when it is out of range.
    pub fn get(&self, row: usize, col: usize) -> Option<Scalar> {
        let [rows, cols] = self.shape();
        match self.pattern().place(row, col) {
            Some(place) => self.values().get(place, 0),
            None => (row < rows && col < cols)
                .then(|| with_element!(self.dtype(), T => T::default().to_scalar())),
        }
    }

    /// Made once and kept, since a loop is likely to ask again.
    pub fn transposed(&self, memory: &Memory) -> Result<Self, OutOfMemory> {
        if let Some(known) = self.0.transpose.get() {
            return Ok(known.clone());
        }
        let ([rows, cols], positions) = (self.shape(), Vec::from_iter(self.pattern().positions()));
        let swapped = |k: usize| [positions[k][1], positions[k][0]];
        let made = Self::from_entries([cols, rows], &swapped, self.values(), memory)?;
        Ok(self.0.transpose.get_or_init(|| made).clone())
    }

    pub fn to_dense(&self, memory: &Memory) -> Result<Matrix, OutOfMemory> {
        let [rows, cols] = self.shape();
        with_element!(self.dtype(), T => memory.build(rows, cols, |out: &mut [T]| {
            out.fill(T::default());
            let values = self.values().as_slice::<T>().unwrap_or_default();
            for ([row, col], value) in self.pattern().positions().zip(values) {
                out[row * cols + col] = *value;
            }
            Ok(())
        }))
    }
}
