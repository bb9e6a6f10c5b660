//! Patterns of one shape, compared and combined.

use crate::value::{Memory, OutOfMemory, Pattern};
use std::sync::Arc;

/// Visits the row of each position that both have, and its place in each.
pub fn for_shared(a: &Pattern, b: &Pattern, mut visit: impl FnMut(usize, usize, usize)) {
    let (left, right) = (a.columns(), b.columns());
    for (row, lane) in a.lanes() {
        let other = b.lane(row);
        let (mut i, mut j) = (lane.start, other.start);
        while i < lane.end && j < other.end {
            let (x, y) = (left[i], right[j]);
            if x == y {
                visit(row, i, j);
            }
            i += usize::from(x <= y);
            j += usize::from(y <= x);
        }
    }
}

fn count_shared(a: &Arc<Pattern>, b: &Arc<Pattern>) -> usize {
    if Arc::ptr_eq(a, b) {
        return a.len();
    }
    let mut count = 0;
    for_shared(a, b, |_, _, _| count += 1);
    count
}

pub fn intersection(
    a: &Arc<Pattern>,
    b: &Arc<Pattern>,
    memory: &Memory,
) -> Result<Arc<Pattern>, OutOfMemory> {
    let count = count_shared(a, b);
    if let Some(same) = [a, b].into_iter().find(|pattern| pattern.len() == count) {
        return Ok(same.clone());
    }
    let mut both = Pattern::new(a.shape(), count, memory)?;
    for_shared(a, b, |row, place, _| both.push(row, a.columns()[place]));
    Ok(both.into())
}

pub fn union(
    a: &Arc<Pattern>,
    b: &Arc<Pattern>,
    memory: &Memory,
) -> Result<Arc<Pattern>, OutOfMemory> {
    let count = a.len() + b.len() - count_shared(a, b);
    if let Some(same) = [a, b].into_iter().find(|pattern| pattern.len() == count) {
        return Ok(same.clone());
    }
    let mut either = Pattern::new(a.shape(), count, memory)?;
    let mut others = b.positions().peekable();
    for position in a.positions() {
        while let Some([row, col]) = others.next_if(|&other| other < position) {
            either.push(row, col);
        }
        others.next_if_eq(&position);
        either.push(position[0], position[1]);
    }
    others.for_each(|[row, col]| either.push(row, col));
    Ok(either.into())
}
