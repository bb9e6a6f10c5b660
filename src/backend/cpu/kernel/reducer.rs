//! Feeds tiles to an aggregate's states: one for the whole, or one for each row or column of a
//! block. States travel as 64-bit words and entries as bytes, so that callers need not be generic.

use super::raw::{Columns, LANES};
use super::rect::Rect;
use crate::ops::aggregate::*;
use crate::ops::{AggregateOp, Axis};
use crate::value::{DType, Element, Scalar};
use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

pub type States = SmallVec<[u64; 16]>;

/// How many entries a column's state takes between its load and its store, if a tile has them.
pub const DEPTH: usize = 4;

/// How a block's entries map to states.
#[derive(Clone, Copy)]
pub struct Fan {
    pub axis: Axis,
    pub block: Rect,
    /// The columns of the whole pass.
    pub cols: usize,
    /// Narrow columns keep states for several rows, so that their loops are long enough for vectors.
    pub layers: usize,
}

pub trait Reducer: Sync {
    /// The type of the words that `finish` gives.
    fn output(&self) -> DType;
    fn start(&self, fan: &Fan) -> States;
    fn absorb(&self, states: &mut [u64], fan: &Fan, tile: Rect, entries: &[u8]);
    /// Writes the result of each whole row, of at most `NARROW` entries, and gives their number.
    /// `results` must have room for whole groups of `LANES`.
    fn rows(&self, entries: &[u8], cols: usize, results: &mut [MaybeUninit<u64>]) -> usize;
    /// Leaves one state for each column.
    fn join_layers(&self, states: &mut States, fan: &Fan);
    fn merge(&self, states: &mut [u64], later: &[u64]);
    /// A state for each entry, that has taken it alone.
    fn states_of(&self, entries: &[Scalar]) -> States;
    /// Adds to the positions in states that are not empty.
    fn shift(&self, states: &mut [u64], by: usize);
    /// Turns each state, of `count` entries, into its result.
    fn finish(&self, states: &mut States, count: usize);
    /// The result of one state, or of no entries.
    fn scalar(&self, state: Option<&[u64]>, count: usize) -> Scalar;
}

/// Entries are `f32`, `f64` or `i64`.
pub fn choose(op: AggregateOp, entries: DType) -> &'static dyn Reducer {
    struct Choose(DType);
    impl FoldVisitor for Choose {
        type Output = &'static dyn Reducer;

        fn visit<F: Fold>(self) -> Self::Output {
            if const { matches!(F::Entry::DTYPE, DType::F64) } && self.0 == DType::F32 {
                return &Folding::<F, f32>(PhantomData);
            }
            &Folding::<F, F::Entry>(PhantomData)
        }
    }
    visit(op, entries.is_float(), Choose(entries))
}

/// Folds entries of type `T`.
struct Folding<F, T>(PhantomData<fn() -> (F, T)>);

impl<F: Fold, T> Folding<F, T> {
    const WORDS: usize = size_of::<F::State>() / size_of::<u64>();
}

impl<F: Fold, T: Entry> Reducer for Folding<F, T> {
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

    fn absorb(&self, states: &mut [u64], fan: &Fan, tile: Rect, entries: &[u8]) {
        let (states, entries) = (cast_slice_mut(states), cast_slice(entries));
        Arch::new().dispatch(Absorb::<F, T> { states, fan, tile, entries });
    }

    fn rows(&self, entries: &[u8], cols: usize, results: &mut [MaybeUninit<u64>]) -> usize {
        let entries = cast_slice(entries);
        Arch::new().dispatch(Rows::<F, T> { entries, cols, results, fold: PhantomData })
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

    fn states_of(&self, entries: &[Scalar]) -> States {
        let state = |&entry| F::push(F::EMPTY, F::Entry::from_scalar(entry), 0);
        cast_slice(&Vec::from_iter(entries.iter().map(state))).into()
    }

    fn shift(&self, states: &mut [u64], by: usize) {
        for state in cast_slice_mut::<_, F::State>(states) {
            *state = F::relocate(*state, |position| position + by);
        }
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

struct Absorb<'a, F: Fold, T> {
    states: &'a mut [F::State],
    fan: &'a Fan,
    tile: Rect,
    entries: &'a [T],
}

impl<F: Fold, T: Entry> WithSimd for Absorb<'_, F, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self { states, fan, tile, entries } = self;
        let ([top, left], [_, width]) = (tile.start, tile.shape);
        let (row, col) = (top - fan.block.start[0], left - fan.block.start[1]);
        match fan.axis {
            Axis::EachColumn => {
                let (len, mut top) = (fan.layers * width, top);
                let (states, mut groups) =
                    (&mut states[col..col + len], entries.chunks_exact(DEPTH * len));
                for group in &mut groups {
                    let [a, b, c, d] = each(|at| &group[at * len..][..len]);
                    for at in 0..len {
                        let mut state = states[at];
                        for (depth, x) in [a[at], b[at], c[at], d[at]].into_iter().enumerate() {
                            state = F::push(state, x.cast(), top + depth * fan.layers);
                        }
                        states[at] = state;
                    }
                    top += DEPTH * fan.layers;
                }
                for entries in groups.remainder().chunks(len) {
                    for (state, &x) in states.iter_mut().zip(entries) {
                        *state = F::push(*state, x.cast(), top);
                    }
                    top += fan.layers;
                }
            }
            axis => {
                let by_row = axis == Axis::EachRow;
                let lines = entries.chunks(if by_row { width } else { entries.len() });
                for (state, line) in states[if by_row { row } else { 0 }..].iter_mut().zip(lines) {
                    for (count, run) in line.chunks(RUN).enumerate() {
                        let [later] = F::run(Along(run));
                        let later = F::relocate(later, |index| match count * RUN + index {
                            index if by_row => left + index,
                            index => (top + index / width) * fan.cols + left + index % width,
                        });
                        let is_first = by_row && col == 0 && count == 0;
                        *state = if is_first { later } else { F::merge(*state, later) };
                    }
                }
            }
        }
    }
}

/// Narrow rows advance side by side.
struct Rows<'a, F, T> {
    entries: &'a [T],
    cols: usize,
    results: &'a mut [MaybeUninit<u64>],
    fold: PhantomData<F>,
}

impl<F: Fold, T: Entry> WithSimd for Rows<'_, F, T> {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> usize {
        let Self { entries, cols, results, .. } = self;
        let (mut columns, groups) = (Columns::new(), results.as_chunks_mut::<LANES>().0);
        for (group, rows) in entries.chunks(LANES * cols).enumerate() {
            let states = F::run(Across(columns.of(rows, cols)));
            for (result, state) in groups[group].iter_mut().zip(&states) {
                result.write(bytemuck::cast(F::finish(*state, cols)));
            }
        }
        entries.len() / cols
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
