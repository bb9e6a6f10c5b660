//! A matrix: a strided view of a shared buffer, which on the host is `ndarray`'s.

use super::memory::Buffer;
use super::shared::Shared;
use super::{DType, Element, Scalar, with_element};
use ndarray::{Array1, ArrayView2, ArrayViewMut2, Axis, ShapeBuilder, Slice};

/// `len` positions along one axis, from `start` in steps of `step`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub start: usize,
    pub len: usize,
    pub step: usize,
}

impl Range {
    pub fn new(start: usize, len: usize) -> Self {
        Self { start, len, step: 1 }
    }

    fn fits(self, size: usize) -> bool {
        self.len == 0 || self.start + (self.len - 1) * self.step < size
    }
}

/// Cloning, slicing, transposing and broadcasting share the buffer. A broadcast axis has stride 0.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub(super) buffer: Shared,
    dtype: DType,
    offset: usize,
    shape: [usize; 2],
    strides: [usize; 2],
}

impl Matrix {
    pub(super) fn over(buffer: Buffer, dtype: DType, rows: usize, cols: usize) -> Self {
        Self::holding(Shared::new(buffer), dtype, rows, cols)
    }

    #[inline]
    pub(super) fn holding(buffer: Shared, dtype: DType, rows: usize, cols: usize) -> Self {
        Self { buffer, dtype, offset: 0, shape: [rows, cols], strides: [cols, 1] }
    }

    /// A matrix outside any memory limit, for constants. `entries` go row by row.
    pub fn from_vec<T: Element>(rows: usize, cols: usize, entries: Vec<T>) -> Self {
        assert_eq!(rows * cols, entries.len());
        Self::over(Buffer::unowned(T::wrap(Array1::from_vec(entries))), T::DTYPE, rows, cols)
    }

    /// Like `from_vec`, converting each entry.
    pub fn from_scalars(dtype: DType, rows: usize, cols: usize, entries: &[Scalar]) -> Self {
        with_element!(dtype, T => {
            Self::from_vec(rows, cols, entries.iter().map(|&entry| T::from_scalar(entry)).collect())
        })
    }

    pub fn dtype(&self) -> DType {
        self.dtype
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn cols(&self) -> usize {
        self.shape[1]
    }

    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub fn numel(&self) -> usize {
        self.rows() * self.cols()
    }

    /// In entries, not bytes.
    pub fn strides(&self) -> [usize; 2] {
        self.strides
    }

    /// The position of entry (0, 0) in the buffer.
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// Whether the entries lie one after another, row by row.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.numel() == 0
            || (self.cols() == 1 || self.strides[1] == 1)
                && (self.rows() == 1 || self.strides[0] == self.cols())
    }

    /// Whether several entries are one place in the buffer.
    #[inline]
    pub fn is_broadcast(&self) -> bool {
        self.numel() > 0 && (0..2).any(|axis| self.strides[axis] == 0 && self.shape[axis] > 1)
    }

    /// How many matrices share the buffer. Whoever lent it is one of them.
    #[inline]
    pub fn holders(&self) -> usize {
        self.buffer.holders() + usize::from(self.is_lent())
    }

    pub fn shares_buffer(&self, other: &Matrix) -> bool {
        self.buffer.is(&other.buffer)
    }

    /// How many entries the buffer holds, seen by this view or not.
    #[inline]
    pub fn buffer_len(&self) -> usize {
        self.buffer.len()
    }

    /// How many entries of the buffer lie from the view's first to its last.
    pub fn span(&self) -> usize {
        let reach = |axis: usize| (self.shape[axis] - 1) * self.strides[axis];
        if self.numel() == 0 { 0 } else { reach(0) + reach(1) + 1 }
    }

    /// The view without the repeats that broadcasting added.
    pub fn stored_part(&self) -> Matrix {
        let [rows, cols] = [0, 1].map(|axis| {
            let size = self.shape[axis];
            Range::new(0, if self.strides[axis] == 0 { size.min(1) } else { size })
        });
        self.clone().slice(rows, cols)
    }

    /// Undoes `stored_part`: each size must be the one asked for, or 1.
    pub fn repeated_to(self, [rows, cols]: [usize; 2]) -> Self {
        self.broadcast(rows, cols).expect("each size is the view's, or 1")
    }

    /// `view`, given that this contiguous matrix holds its buffer's entries from position `start`.
    pub fn standing_for(self, view: &Matrix, start: usize) -> Self {
        let skipped = view.offset().saturating_sub(start);
        assert!(
            view.numel() == 0 || start <= view.offset() && skipped + view.span() <= self.numel()
        );
        let offset = self.offset() + skipped;
        self.with_layout(offset, view.shape(), view.strides())
    }

    /// Whether the entries may be changed in place.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.holders() == 1 && !self.is_broadcast()
    }

    #[inline]
    pub(super) fn with_layout(self, offset: usize, shape: [usize; 2], strides: [usize; 2]) -> Self {
        if shape[0] == 0 || shape[1] == 0 {
            return Self { offset: 0, shape, strides: [shape[1], 1], ..self };
        }
        Self { offset, shape, strides, ..self }
    }

    #[inline]
    pub fn transposed(self) -> Self {
        let ([rows, cols], [down, across]) = (self.shape, self.strides);
        let offset = self.offset;
        self.with_layout(offset, [cols, rows], [across, down])
    }

    /// Both ranges must lie inside the matrix.
    #[inline]
    pub fn slice(self, rows: Range, cols: Range) -> Self {
        assert!(rows.fits(self.rows()) && cols.fits(self.cols()));
        let [down, across] = self.strides;
        let offset = self.offset + rows.start * down + cols.start * across;
        let stride = |range: Range, unit| if range.len > 1 { unit * range.step } else { unit };
        self.with_layout(offset, [rows.len, cols.len], [stride(rows, down), stride(cols, across)])
    }

    /// `None` unless each size is already the one asked for, or 1.
    #[inline]
    pub fn broadcast(self, rows: usize, cols: usize) -> Option<Self> {
        isize::try_from(rows.checked_mul(cols)?).ok()?;
        let stride = |axis: usize, size| match self.shape[axis] {
            own if own == size => Some(self.strides[axis]),
            1 => Some(0),
            _ => None,
        };
        let (offset, strides) = (self.offset, [stride(0, rows)?, stride(1, cols)?]);
        Some(self.with_layout(offset, [rows, cols], strides))
    }

    /// The main diagonal, as a column.
    pub fn diagonal(self) -> Self {
        let (offset, len) = (self.offset, self.rows().min(self.cols()));
        let stride = self.strides[0] + self.strides[1];
        self.with_layout(offset, [len, 1], [stride, 1])
    }

    /// The same buffer read row by row in another shape, which may reach into spare room after
    /// this view. Gives the matrix back when it is not contiguous or the buffer is too short.
    pub fn reshaped(self, rows: usize, cols: usize) -> Result<Self, Self> {
        let room = self.buffer_len() - self.offset;
        if !self.is_contiguous() || rows.checked_mul(cols).is_none_or(|len| len > room) {
            return Err(self);
        }
        let offset = self.offset;
        Ok(self.with_layout(offset, [rows, cols], [cols, 1]))
    }

    /// The whole buffer. `T` must be the element type, here and in every typed accessor.
    #[inline]
    pub fn buffer<T: Element>(&self) -> &[T] {
        self.host_buffer().expect("the verifier matches element types, and the dispatcher fetches")
    }

    /// Like `buffer`, and `None` when the entries are only on a device.
    #[inline]
    pub fn host_buffer<T: Element>(&self) -> Option<&[T]> {
        T::entries(&self.buffer.data)
    }

    /// The whole buffer, when this is its only holder.
    #[inline]
    pub fn buffer_mut<T: Element>(&mut self) -> Option<&mut [T]> {
        let buffer = self.buffer.get_mut()?;
        if buffer.device.get().is_some() {
            buffer.leave_device();
        }
        T::entries_mut(&mut buffer.data)
    }

    #[inline]
    fn position(&self, row: usize, col: usize) -> Option<usize> {
        (row < self.rows() && col < self.cols())
            .then(|| self.offset + row * self.strides[0] + col * self.strides[1])
    }

    #[inline]
    pub fn get(&self, row: usize, col: usize) -> Option<Scalar> {
        let position = self.position(row, col)?;
        Some(with_element!(self.dtype, T => self.host_buffer::<T>()?[position].to_scalar()))
    }

    /// Converts and stores one entry. `None` when it is out of range or the matrix is not writable.
    #[inline]
    pub fn set(&mut self, row: usize, col: usize, value: Scalar) -> Option<()> {
        let position = self.position(row, col).filter(|_| !self.is_broadcast())?;
        with_element!(self.dtype, T => self.buffer_mut::<T>()?[position] = T::from_scalar(value));
        Some(())
    }

    /// Every entry, row by row.
    pub fn scalars(&self) -> impl Iterator<Item = Scalar> + '_ {
        (0..self.numel()).filter_map(|index| self.get(index / self.cols(), index % self.cols()))
    }

    /// A repeated row or column is read once.
    pub fn count_nonzero(&self) -> usize {
        let part = self.stored_part();
        let count = with_element!(self.dtype, T => {
            part.view::<T>().fold(0, |count, &entry| count + usize::from(entry != T::default()))
        });
        count * (self.numel() / part.numel().max(1))
    }

    fn ndarray_shape(&self) -> ndarray::StrideShape<ndarray::Ix2> {
        let [down, across] = if self.numel() == 0 { [0, 0] } else { self.strides };
        (self.rows(), self.cols()).strides((down, across))
    }

    pub fn view<T: Element>(&self) -> ArrayView2<'_, T> {
        ArrayView2::from_shape(self.ndarray_shape(), &self.buffer()[self.offset..])
            .expect("a view stays inside its buffer")
    }

    /// `None` unless the matrix is writable.
    pub fn view_mut<T: Element>(&mut self) -> Option<ArrayViewMut2<'_, T>> {
        if self.numel() == 0 {
            return ArrayViewMut2::from_shape((self.rows(), self.cols()), &mut []).ok();
        }
        let (shape, offset) = (self.ndarray_shape(), self.offset);
        ArrayViewMut2::from_shape(shape, &mut self.buffer_mut()?[offset..]).ok()
    }

    /// The entries row by row, when contiguous.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Option<&[T]> {
        self.is_contiguous().then(|| &self.buffer()[self.offset..][..self.numel()])
    }

    /// The entries row by row, when contiguous and writable.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Option<&mut [T]> {
        let range = self.is_contiguous().then_some(self.offset..self.offset + self.numel())?;
        Some(&mut self.buffer_mut()?[range])
    }

    /// Overwrites a region. Both matrices are on the host, and this one is writable.
    pub fn assign(&mut self, region: [Range; 2], piece: &Matrix) {
        if piece.numel() == 0 {
            return;
        }
        with_element!(self.dtype(), T => {
            let mut entries = self.view_mut::<T>().expect("the caller made it writable");
            for (axis, Range { start, len, step }) in region.into_iter().enumerate() {
                let slice = Slice::from(start..=start + (len - 1) * step);
                let step = if len > 1 { step as isize } else { 1 };
                entries.slice_axis_inplace(Axis(axis), slice.step_by(step));
            }
            entries.assign(&piece.view());
        });
    }
}
