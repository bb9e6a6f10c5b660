//! Matrices to and from `ndarray` arrays, without a copy wherever the layout allows.

use super::lent::Lent;
use super::memory::{Buffer, Data};
use super::{Element, Matrix, Memory, OutOfMemory, Range};
use ndarray::{Array1, Array2, ArrayView2, Axis, ShapeBuilder};

/// `None` when an axis runs backwards.
fn forward_strides<T>(view: ArrayView2<T>) -> Option<[usize; 2]> {
    let along = |axis: usize| match view.len_of(Axis(axis)) {
        0 => None,
        1 => Some(if axis == 0 { view.ncols() } else { 1 }),
        _ => view.stride_of(Axis(axis)).try_into().ok(),
    };
    Some([along(0)?, along(1)?])
}

/// One position of each broadcast axis.
fn without_repeats<T>(mut view: ArrayView2<T>) -> ArrayView2<T> {
    for axis in [Axis(0), Axis(1)] {
        if view.stride_of(axis) == 0 && view.len_of(axis) > 1 {
            view.collapse_axis(axis, 0);
        }
    }
    view
}

impl Matrix {
    /// Takes over the array's buffer, outside any memory limit.
    pub fn from_array<T: Element>(array: Array2<T>) -> Self {
        let (rows, cols) = array.dim();
        let Some(strides) = forward_strides(array.view()) else {
            return Self::copied(array.view());
        };
        let (entries, offset) = array.into_raw_vec_and_offset();
        let buffer = Buffer::unowned(T::wrap(Array1::from_vec(entries)));
        Self::over(buffer, T::DTYPE, rows, cols).with_layout(
            offset.unwrap_or(0),
            [rows, cols],
            strides,
        )
    }

    /// Reads the view's entries where they lie, and never writes them. A view with gaps is copied,
    /// since a buffer is read as one slice and someone else may be writing what lies in the gaps.
    ///
    /// # Safety
    /// Neither the matrix nor any view of it may be read once `view`'s borrow has ended.
    pub unsafe fn lent<T: Element>(view: ArrayView2<T>) -> Self {
        let Some(strides) = forward_strides(view) else { return Self::copied(view) };
        let ((rows, cols), stored) = (view.dim(), without_repeats(view));
        let Some(entries) = stored.to_slice_memory_order() else { return Self::copied(view) };
        // SAFETY: the caller's promise.
        let buffer = Buffer::unowned(Data::Lent(unsafe { Lent::new(entries) }));
        Self::over(buffer, T::DTYPE, rows, cols).with_layout(0, [rows, cols], strides)
    }

    fn copied<T: Element>(view: ArrayView2<T>) -> Self {
        let stored = without_repeats(view);
        Self::from_vec(stored.nrows(), stored.ncols(), stored.iter().copied().collect())
            .repeated_to([view.nrows(), view.ncols()])
    }

    pub fn is_lent(&self) -> bool {
        matches!(self.buffer.data, Data::Lent(_))
    }

    /// Replaces a matrix that is only lent with a copy, which may outlive the loan.
    pub fn end_loan(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        if self.is_lent() {
            let mut copy = memory.matrix(self.dtype(), self.rows(), self.cols())?;
            copy.assign(self.shape().map(|len| Range::new(0, len)), self);
            *self = copy;
        }
        Ok(())
    }

    /// Counts a buffer that came from `from_array` against a limit from now on.
    pub fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        self.buffer.get_mut().map_or(Ok(()), |buffer| buffer.count_in(memory))
    }

    /// The buffer itself, when this is its only holder and has most of it, from its start, row by
    /// row or column by column. Otherwise a copy.
    pub fn into_array<T: Element>(mut self) -> Array2<T> {
        let ([rows, cols], [down, across]) = (self.shape(), self.strides());
        let by_column = !self.is_contiguous() && [down, across] == [1, rows];
        let fills = self.offset() == 0 && self.numel() >= self.buffer_len() / 2;
        if fills
            && (by_column || self.is_contiguous())
            && let Some(entries) = self.buffer.get_mut().and_then(Buffer::take::<T>)
        {
            let (mut entries, _) = entries.into_raw_vec_and_offset();
            entries.truncate(rows * cols);
            return Array2::from_shape_vec((rows, cols).set_f(by_column), entries)
                .expect("a view stays inside its buffer");
        }
        self.view().as_standard_layout().into_owned()
    }
}
