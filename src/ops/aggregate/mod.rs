//! Each aggregate as a small state that takes entries in one pass, and merges with its like.
//! Entries are `f64` or `i64`; the other element types widen to these.

mod exact;
mod rounded;

pub use exact::{Exact, Greatest, Least, Plus, Position, Times};
pub use rounded::{LogSumExp, Norm, Product, Scatter, Sum};

use super::number::Number;

pub trait Fold: 'static {
    type Entry: Number;
    type State: bytemuck::Pod;
    type Output: Number;
    const EMPTY: Self::State;
    /// With fewer entries than this, `run` is slower than pushing each.
    const SHORT: usize;

    /// Takes one more entry. It has no branches, so that many states can advance in step.
    fn push(state: Self::State, x: Self::Entry, position: usize) -> Self::State;
    /// The state of a tile's worth of entries, at least one, at positions from 0.
    fn run(entries: &[Self::Entry]) -> Self::State;
    fn merge(a: Self::State, b: Self::State) -> Self::State;
    fn finish(state: Self::State, count: usize) -> Self::Output;

    /// Renumbers the positions in a state that is not empty.
    #[inline(always)]
    fn relocate(state: Self::State, _: impl Fn(usize) -> usize) -> Self::State {
        state
    }
}
