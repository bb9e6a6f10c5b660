//! Changes one entry, in place when nothing else holds the matrix.

use super::Sparse;
use crate::value::{Element, Matrix, Memory, OutOfMemory, Range, Scalar, with_element};
use std::sync::Arc;

impl Sparse {
    /// The position must be inside the shape. Adding or removing an entry moves those after it.
    pub fn set(
        &mut self,
        [row, col]: [usize; 2],
        value: Scalar,
        memory: &Memory,
    ) -> Result<(), OutOfMemory> {
        let is_zero = with_element!(self.dtype(), T => T::from_scalar(value) == T::default());
        let old = self.pattern().place(row, col);
        if is_zero && old.is_none() {
            return Ok(());
        }
        let is_alone = Arc::strong_count(&self.0) == 1 && Arc::strong_count(self.pattern()) == 1;
        if let Some(stored) = Arc::get_mut(&mut self.0) {
            stored.transpose.take();
        }
        if !(is_alone && self.values().is_writable()) {
            *self = self.filtered(&|_| true, memory)?;
        }
        let stored = Arc::get_mut(&mut self.0).expect("it has one holder");
        let pattern = Arc::get_mut(&mut stored.pattern).expect("it has one holder");
        let (values, len) = (&mut stored.values, pattern.len());
        match old {
            Some(place) if is_zero => {
                pattern.remove(row, place);
                shift(values, place + 1..len, place);
                *values = values.clone().slice(Range::new(0, len - 1), Range::new(0, 1));
            }
            Some(place) => _ = values.set(place, 0, value),
            None => {
                let longer = lengthened(values, memory)?;
                let place = pattern.insert(row, col)?;
                *values = longer;
                shift(values, place..len, place + 1);
                values.set(place, 0, value);
            }
        }
        Ok(())
    }

    /// A new matrix with the entries whose positions are wanted.
    pub fn filtered(
        &self,
        is_wanted: &dyn Fn([usize; 2]) -> bool,
        memory: &Memory,
    ) -> Result<Self, OutOfMemory> {
        Self::picked(self.shape(), self.pattern().len(), self.values(), memory, |picks| {
            let wanted = self.pattern().positions().enumerate().filter(|&(_, at)| is_wanted(at));
            wanted.for_each(|(place, at)| picks.push(at, place));
        })
    }
}

fn shift(values: &mut Matrix, from: std::ops::Range<usize>, to: usize) {
    with_element!(values.dtype(), T => {
        values.as_slice_mut::<T>().expect("it is writable").copy_within(from, to)
    })
}

/// The column with one more entry, in its spare room or else in a buffer with some.
fn lengthened(values: &Matrix, memory: &Memory) -> Result<Matrix, OutOfMemory> {
    let len = values.numel();
    values.clone().reshaped(len + 1, 1).or_else(|_| {
        let roomy = with_element!(values.dtype(), T => {
            memory.build::<T, OutOfMemory>(len + len / 2 + 1, 1, |out| {
                out[..len].copy_from_slice(values.as_slice().unwrap_or_default());
                Ok(())
            })?
        });
        Ok(roomy.slice(Range::new(0, len + 1), Range::new(0, 1)))
    })
}
