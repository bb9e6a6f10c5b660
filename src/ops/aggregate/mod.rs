//! Each aggregate as a small state that takes entries in one pass, and merges with its like.
//! States hold `f64` or `i64`; the other element types widen to these.

mod exact;
mod lines;
mod rounded;

pub use exact::{Exact, Greatest, Least, Plus, Position, Times};
pub use lines::{Across, Along, Entry, Lines, each};
pub use rounded::{LogSumExp, Norm, Product, Scatter, Sum};

use super::AggregateOp;
use super::number::Number;

/// The longest line that `Fold::run` takes. A sum then adds 16 terms in a row, at most.
pub const RUN: usize = 512;

pub trait Fold: 'static {
    type Entry: Entry;
    type State: bytemuck::Pod;
    type Output: Number;
    const EMPTY: Self::State;

    /// Takes one more entry. It has no branches, so that many states can advance in step.
    fn push(state: Self::State, x: Self::Entry, position: usize) -> Self::State;
    /// The state of each line, of at most `RUN` entries, at positions from 0.
    fn run<const N: usize>(lines: impl Lines<N>) -> [Self::State; N];
    fn merge(a: Self::State, b: Self::State) -> Self::State;
    fn finish(state: Self::State, count: usize) -> Self::Output;

    /// Renumbers the positions in a state that is not empty.
    #[inline(always)]
    fn relocate(state: Self::State, _: impl Fn(usize) -> usize) -> Self::State {
        state
    }
}

pub trait FoldVisitor {
    type Output;

    fn visit<F: Fold>(self) -> Self::Output;
}

/// Visits an aggregate's fold, whose entries are `f64` when `float`, else `i64`.
pub fn visit<V: FoldVisitor>(op: AggregateOp, float: bool, visitor: V) -> V::Output {
    use AggregateOp as Op;
    match (op, float) {
        (Op::Sum, true) => visitor.visit::<Sum<false>>(),
        (Op::Sum, false) | (Op::Any, _) => visitor.visit::<Exact<i64, Plus>>(),
        (Op::Mean, _) => visitor.visit::<Sum<true>>(),
        (Op::Prod, true) => visitor.visit::<Product>(),
        (Op::Prod, false) => visitor.visit::<Exact<i64, Times>>(),
        (Op::Min, true) => visitor.visit::<Exact<f64, Least>>(),
        (Op::Min, false) | (Op::All, _) => visitor.visit::<Exact<i64, Least>>(),
        (Op::Max, true) => visitor.visit::<Exact<f64, Greatest>>(),
        (Op::Max, false) => visitor.visit::<Exact<i64, Greatest>>(),
        (Op::ArgMin, true) => visitor.visit::<Position<f64, Least>>(),
        (Op::ArgMin, false) => visitor.visit::<Position<i64, Least>>(),
        (Op::ArgMax, true) => visitor.visit::<Position<f64, Greatest>>(),
        (Op::ArgMax, false) => visitor.visit::<Position<i64, Greatest>>(),
        (Op::Scatter, _) => visitor.visit::<Scatter>(),
        (Op::Norm, _) => visitor.visit::<Norm>(),
        (Op::LogSumExp, _) => visitor.visit::<LogSumExp>(),
    }
}
