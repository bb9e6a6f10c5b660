//! Rectangles of a pass.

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
