//! A matrix that stores only its entries that are not 0.

mod build;
mod pattern;
mod set;
mod views;

pub use pattern::Pattern;

use super::{DType, Element, Matrix, Memory, OutOfMemory, Scalar, with_element};
use std::sync::{Arc, OnceLock};

/// Changed only while it has one holder. No stored entry equals 0, so equal matrices have equal patterns. Its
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
        memory.note_sparse();
        Arc::get_mut(&mut pattern).into_iter().for_each(Pattern::shrink);
        Ok(Self(Arc::new(Stored { pattern, values, transpose: OnceLock::new() })))
    }

    /// With every entry 0.
    pub fn zeros(dtype: DType, shape: [usize; 2], memory: &Memory) -> Result<Self, OutOfMemory> {
        Self::new(Pattern::new(shape, 0, memory)?.into(), memory.matrix(dtype, 0, 1)?, memory)
    }

    /// Whether a matrix may have this shape.
    pub fn is_countable([rows, cols]: [usize; 2]) -> bool {
        [rows, cols, rows.saturating_mul(cols)].iter().all(|&count| isize::try_from(count).is_ok())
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
