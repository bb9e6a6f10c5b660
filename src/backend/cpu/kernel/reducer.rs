//! Feeds tiles to an aggregate's states: one for the whole, or one for each row or column of a
//! block. States and entries travel as 64-bit words, so that callers need not be generic.

use super::pass::TILE;
use super::rect::Rect;
use crate::ops::aggregate::*;
use crate::ops::{AggregateOp, Axis};
use crate::value::{DType, Element, Scalar};
use bytemuck::{Zeroable, cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use smallvec::SmallVec;
use std::marker::PhantomData;

pub type States = SmallVec<[u64; 8]>;

/// How a block's entries map to states.
#[derive(Clone, Copy)]
pub struct Fan {
    pub axis: Axis,
    pub block: Rect,
    /// The columns of the whole pass.
    pub cols: usize,
    /// Narrow columns keep a state for each row of a tile, so that a tile is one vector loop.
    pub layers: usize,
}

pub trait Reducer: Sync {
    /// The type of the words that `finish` gives.
    fn output(&self) -> DType;
    fn start(&self, fan: &Fan) -> States;
    fn absorb(&self, states: &mut [u64], fan: &Fan, tile: Rect, entries: &[u64]);
    /// Leaves one state for each column.
    fn join_layers(&self, states: &mut States, fan: &Fan);
    fn merge(&self, states: &mut [u64], later: &[u64]);
    /// Turns each state, of `count` entries, into its result.
    fn finish(&self, states: &mut States, count: usize);
    /// The result of one state, or of no entries.
    fn scalar(&self, state: Option<&[u64]>, count: usize) -> Scalar;
}

/// Entries are `f64` when `float`, else `i64`.
pub fn choose(op: AggregateOp, float: bool) -> &'static dyn Reducer {
    struct Choose;
    impl FoldVisitor for Choose {
        type Output = &'static dyn Reducer;

        fn visit<F: Fold>(self) -> Self::Output {
            &Folding::<F>(PhantomData)
        }
    }
    visit(op, float, Choose)
}

struct Folding<F>(PhantomData<fn() -> F>);

impl<F: Fold> Folding<F> {
    const WORDS: usize = size_of::<F::State>() / size_of::<u64>();
}

impl<F: Fold> Reducer for Folding<F> {
    fn output(&self) -> DType {
        F::Output::DTYPE
    }

    fn start(&self, fan: &Fan) -> States {
        let count = match fan.axis {
            Axis::Whole | Axis::Both => 1,
            Axis::EachRow => fan.block.shape[0],
            Axis::EachColumn => fan.block.shape[1] * fan.layers,
        };
        let mut states = States::from_elem(0, count * Self::WORDS);
        cast_slice_mut(&mut states).fill(F::EMPTY);
        states
    }

    fn absorb(&self, states: &mut [u64], fan: &Fan, tile: Rect, entries: &[u64]) {
        let (states, entries) = (cast_slice_mut(states), cast_slice(entries));
        Arch::new().dispatch(Absorb::<F> { states, fan, tile, entries });
    }

    fn join_layers(&self, states: &mut States, fan: &Fan) {
        let cols = fan.block.shape[1];
        let typed: &mut [F::State] = cast_slice_mut(states);
        for (layer, states) in typed.chunks_exact_mut(cols).enumerate() {
            states.iter_mut().for_each(|state| *state = F::relocate(*state, |row| row + layer));
        }
        let mut layers = fan.layers;
        while layers > 1 {
            let kept = layers.div_ceil(2);
            let (states, later) = typed[..layers * cols].split_at_mut(kept * cols);
            Arch::new().dispatch(Merge::<F>(states, later));
            layers = kept;
        }
        states.truncate(cols * Self::WORDS);
    }

    fn merge(&self, states: &mut [u64], later: &[u64]) {
        Arch::new().dispatch(Merge::<F>(cast_slice_mut(states), cast_slice(later)));
    }

    fn finish(&self, states: &mut States, count: usize) {
        let mut results = States::from_elem(0, states.len() / Self::WORDS);
        Arch::new().dispatch(Finish::<F>(cast_slice_mut(&mut results), cast_slice(states), count));
        *states = results;
    }

    fn scalar(&self, state: Option<&[u64]>, count: usize) -> Scalar {
        F::finish(state.map_or(F::EMPTY, |words| cast_slice(words)[0]), count).to_scalar()
    }
}

struct Absorb<'a, F: Fold> {
    states: &'a mut [F::State],
    fan: &'a Fan,
    tile: Rect,
    entries: &'a [F::Entry],
}

impl<F: Fold> WithSimd for Absorb<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { states, fan, tile, entries } = self;
        let ([top, left], [height, width]) = (tile.start, tile.shape);
        let (row, col) = (top - fan.block.start[0], left - fan.block.start[1]);
        match fan.axis {
            Axis::EachColumn => {
                for (index, entries) in entries.chunks(fan.layers * width).enumerate() {
                    push_each::<F>(&mut states[col..], entries, top + index);
                }
            }
            // Short rows advance side by side, a column at a time.
            Axis::EachRow if width < F::SHORT => {
                let mut columns = [F::Entry::zeroed(); TILE];
                let group = TILE / width;
                for (states, entries) in
                    states[row..row + height].chunks_mut(group).zip(entries.chunks(group * width))
                {
                    let (rows, len) = (entries.chunks_exact(width), states.len());
                    for index in 0..width {
                        let column = columns[index * len..].iter_mut();
                        column.zip(rows.clone()).for_each(|(entry, row)| *entry = row[index]);
                    }
                    for index in 0..width {
                        push_each::<F>(states, &columns[index * len..], left + index);
                    }
                }
            }
            Axis::EachRow => {
                for (state, run) in states[row..].iter_mut().zip(entries.chunks(width)) {
                    let later = F::relocate(F::run(run), |index| left + index);
                    *state = if col > 0 { F::merge(*state, later) } else { later };
                }
            }
            Axis::Whole | Axis::Both => {
                let position = |index| (top + index / width) * fan.cols + left + index % width;
                states[0] = F::merge(states[0], F::relocate(F::run(entries), position));
            }
        }
    }
}

#[inline(always)]
fn push_each<F: Fold>(states: &mut [F::State], entries: &[F::Entry], position: usize) {
    for (state, &x) in states.iter_mut().zip(entries) {
        *state = F::push(*state, x, position);
    }
}

struct Merge<'a, F: Fold>(&'a mut [F::State], &'a [F::State]);

impl<F: Fold> WithSimd for Merge<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (state, &later) in self.0.iter_mut().zip(self.1) {
            *state = F::merge(*state, later);
        }
    }
}

struct Finish<'a, F: Fold>(&'a mut [F::Output], &'a [F::State], usize);

impl<F: Fold> WithSimd for Finish<'_, F> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        for (result, &state) in self.0.iter_mut().zip(self.1) {
            *result = F::finish(state, self.2);
        }
    }
}
