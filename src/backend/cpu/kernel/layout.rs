//! Rectangles of a pass, and where a view's entries lie in its buffer.

use crate::value::{Matrix, Range};

#[derive(Clone, Copy)]
pub struct Rect {
    pub start: [usize; 2],
    pub shape: [usize; 2],
}

impl Rect {
    pub fn whole(shape: [usize; 2]) -> Self {
        Self { start: [0, 0], shape }
    }

    pub fn len(self) -> usize {
        self.shape[0] * self.shape[1]
    }

    /// Near halves, cut at a multiple of `unit` when there is one.
    pub fn halves(self, axis: usize, unit: usize) -> (Self, Self) {
        let size = self.shape[axis];
        let cut = if size > unit { (size / 2).next_multiple_of(unit) } else { size / 2 };
        let (mut first, mut second) = (self, self);
        first.shape[axis] = cut;
        second.start[axis] += cut;
        second.shape[axis] -= cut;
        (first, second)
    }

    /// Row by row; those at the edges are cut short. The rectangle must not be empty.
    #[inline(always)]
    pub fn tiles(self, [height, width]: [usize; 2]) -> impl Iterator<Item = Rect> {
        let [bottom, right] = [self.start[0] + self.shape[0], self.start[1] + self.shape[1]];
        let [mut row, mut col] = self.start;
        std::iter::from_fn(move || {
            if col >= right {
                (row, col) = (row + height, self.start[1]);
            }
            let shape = [height.min(bottom.checked_sub(row)?), width.min(right - col)];
            let tile = Rect { start: [row, col], shape };
            col += width;
            (row < bottom).then_some(tile)
        })
    }
}

/// In entries. An axis of size 1 has stride 0, so that equal views have equal layouts.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub offset: usize,
    pub strides: [usize; 2],
}

impl Layout {
    pub fn of(matrix: &Matrix) -> Self {
        let stride =
            |axis: usize| if matrix.shape()[axis] > 1 { matrix.strides()[axis] } else { 0 };
        Self { offset: matrix.offset(), strides: [stride(0), stride(1)] }
    }

    #[inline(always)]
    pub fn position(self, [row, col]: [usize; 2]) -> usize {
        self.offset + row * self.strides[0] + col * self.strides[1]
    }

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

    /// Whether two views of one buffer, both of `shape`, are known to share no entry: they lie
    /// apart either in the buffer or, like two columns, modulo a stride.
    pub fn is_apart_from(self, other: Self, shape: [usize; 2]) -> bool {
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
