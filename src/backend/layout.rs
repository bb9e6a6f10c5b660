//! Where a view's entries lie in its buffer.

use crate::value::{Matrix, Range};

/// In entries. An axis of size 1 has stride 0, so that equal views have equal layouts.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub offset: usize,
    pub strides: [usize; 2],
}

impl Layout {
    #[inline]
    pub fn of(matrix: &Matrix) -> Self {
        let stride =
            |axis: usize| if matrix.shape()[axis] > 1 { matrix.strides()[axis] } else { 0 };
        Self { offset: matrix.offset(), strides: [stride(0), stride(1)] }
    }

    #[inline(always)]
    pub fn position(self, [row, col]: [usize; 2]) -> usize {
        self.offset + row * self.strides[0] + col * self.strides[1]
    }

    #[inline]
    pub fn slice(self, ranges: [Range; 2]) -> Self {
        let stride = |axis: usize| {
            if ranges[axis].len > 1 { self.strides[axis] * ranges[axis].step } else { 0 }
        };
        let offset = self.position(ranges.map(|range| range.start));
        Self { offset, strides: [stride(0), stride(1)] }
    }

    /// Whether a rectangle of this shape lies in one piece, row by row.
    #[inline(always)]
    pub fn is_dense(self, [rows, cols]: [usize; 2]) -> bool {
        (cols == 1 || self.strides[1] == 1) && (rows == 1 || self.strides[0] == cols)
    }

    /// Whether the entries of a column lie nearer to each other than those of a row.
    pub fn is_transposed(self) -> bool {
        (1..self.strides[1]).contains(&self.strides[0])
    }

    /// Whether writing this view may change an entry of `read`, in the same buffer, before the
    /// pass has read it.
    pub fn disturbs(self, read: Self, shape: [usize; 2]) -> bool {
        self != read && !self.is_apart_from(read, shape)
    }

    /// Whether two views of one buffer, both of `shape`, are known to share no entry: they lie
    /// apart either in the buffer or, like two columns, modulo a stride.
    fn is_apart_from(self, other: Self, shape: [usize; 2]) -> bool {
        let apart_modulo = |period: usize| {
            let reach = |layout: Self| -> usize {
                (0..2).map(|axis| layout.strides[axis] % period * (shape[axis] - 1)).sum()
            };
            let ahead = (other.offset % period + period - self.offset % period) % period;
            reach(self) < ahead && ahead + reach(other) < period
        };
        let [down, across] = self.strides;
        [isize::MAX as usize, down, across]
            .into_iter()
            .filter(|&period| period > 0)
            .any(apart_modulo)
    }
}
