//! Aggregates of a term, by the folds that dense ones use. A lane's stored entries are folded one
//! by one, and its background all at once.

use super::term::Term;
use super::{BAD_NODE, Pass};
use crate::backend::{Context, Fault};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::aggregate::{self, Along, Fold, FoldVisitor, RUN};
use crate::ops::{AggregateOp, Axis};
use crate::value::{DType, Element, Matrix, Pattern, Value, with_element};
use std::ops::Range;

/// With fewer entries, a run is slower than pushing each.
const SHORT: usize = 12;

impl Pass<'_> {
    pub fn aggregate(&mut self, term: Term, op: AggregateOp, axis: Axis) -> Result<Value, Fault> {
        let given = term.rest.dtype();
        let dtype = op.result(given).ok_or(BAD_NODE)?;
        let positional = matches!(op, AggregateOp::ArgMin | AggregateOp::ArgMax);
        // The background must be one value along each lane.
        let lanes = match (axis, term.rest.shape()) {
            (Axis::Whole | Axis::Both, [1, 1]) => Axis::Whole,
            (Axis::EachRow, [_, 1]) | (Axis::EachColumn, [1, _]) => axis,
            (Axis::Whole | Axis::Both, [_, 1]) if !positional => Axis::EachRow,
            (Axis::Whole | Axis::Both, [1, _]) if !positional => Axis::EachColumn,
            _ => {
                let nodes = vec![Node { dtype: given, op: NodeOp::Input(0) }];
                let outputs = vec![Output::Aggregate { node: 0, op, axis }];
                let kernel = Kernel { nodes, outputs, ..Kernel::default() };
                let args = &mut [self.written_out(term)?.into()];
                return self.dense.kernel(&kernel, args, self.context)?.pop().ok_or(BAD_NODE);
            }
        };
        let wide = if given.is_float() { DType::F64 } else { DType::I64 };
        let (values, rest) = (self.cast(term.values, wide)?, self.cast(term.rest, wide)?);
        let (pattern, context) = (&*term.pattern, &*self.context);
        let folding = Folding { pattern, values, rest, lanes, axis, positional, context };
        let result = aggregate::visit(op, given.is_float(), folding)?;
        if axis != Axis::Whole {
            return Ok(self.cast(result, dtype)?.into());
        }
        let result = result.get(0, 0).ok_or(BAD_NODE)?;
        Ok(Value::Scalar(with_element!(dtype.widened(), T => T::from_scalar(result).to_scalar())))
    }
}

struct Folding<'a> {
    pattern: &'a Pattern,
    values: Matrix,
    /// One entry, or one for each lane.
    rest: Matrix,
    /// How the entries are walked. When `axis` is the whole, the lanes are then merged.
    lanes: Axis,
    axis: Axis,
    positional: bool,
    context: &'a Context,
}

impl FoldVisitor for Folding<'_> {
    type Output = Result<Matrix, Fault>;

    fn visit<F: Fold>(self) -> Self::Output {
        let (pattern, [rows, cols]) = (self.pattern, self.pattern.shape());
        let (values, rest) = self.values.as_slice().zip(self.rest.as_slice()).ok_or(BAD_NODE)?;
        let (shape, len) = match self.lanes {
            Axis::EachRow => ([rows, 1], cols),
            Axis::EachColumn => ([1, cols], rows),
            Axis::Whole | Axis::Both => ([1, 1], rows * cols),
        };
        let mut background = Background::<F> { rest, len, known: [None; 64] };
        if self.lanes == Axis::Whole {
            let flat = pattern.positions().map(|[row, col]| row * cols + col);
            let state = background.around(0, values, self.first_gap(flat.clone()));
            return self.single(self.locate::<F>(F::finish(state, len), flat));
        }
        if self.axis.is_whole() {
            let mut total = F::EMPTY;
            self.each_lane(values, &mut background, &mut |_, state| {
                total = F::merge(total, state)
            })?;
            return self.single(F::finish(total, rows * cols));
        }
        self.context.memory.build(shape[0], shape[1], |out: &mut [F::Output]| {
            self.each_lane(values, &mut background, &mut |lane, state| {
                out[lane] = F::finish(state, len);
                if self.positional && self.lanes == Axis::EachRow {
                    let columns = pattern.columns()[pattern.lane(lane)].iter().copied();
                    out[lane] = self.locate::<F>(out[lane], columns);
                }
            })
        })
    }
}

impl Folding<'_> {
    fn single<T: Element>(&self, result: T) -> Result<Matrix, Fault> {
        self.context.memory.build(1, 1, |out: &mut [T]| {
            out[0] = result;
            Ok(())
        })
    }

    /// The first position that is not among these ascending ones, when that matters.
    fn first_gap(&self, stored: impl Iterator<Item = usize>) -> usize {
        stored.enumerate().take_while(|(place, at)| self.positional && place == at).count()
    }

    /// Turns a rank that `Background::around` gave into the position that it stands for.
    fn locate<F: Fold>(
        &self,
        result: F::Output,
        mut stored: impl Iterator<Item = usize>,
    ) -> F::Output {
        if !self.positional {
            return result;
        }
        let rank = result.cast::<i64>() as usize;
        let position = if rank % 2 == 1 { stored.nth(rank / 2) } else { None };
        F::Output::from_int(position.unwrap_or(rank / 2) as i64)
    }

    fn each_lane<F: Fold>(
        &self,
        values: &[F::Entry],
        background: &mut Background<F>,
        take: &mut dyn FnMut(usize, F::State),
    ) -> Result<(), Fault> {
        let (pattern, [rows, cols]) = (self.pattern, self.pattern.shape());
        if self.lanes == Axis::EachRow {
            let mut filled = pattern.lanes().peekable();
            for row in 0..rows {
                self.context.interrupt.check()?;
                let lane: Range<_> = filled.next_if(|lane| lane.0 == row).unwrap_or_default().1;
                let gap = self.first_gap(pattern.columns()[lane.clone()].iter().copied());
                take(row, background.around(row, &values[lane], gap));
            }
            return Ok(());
        }
        let (mut charge, size) =
            (self.context.memory.charge(), size_of::<(F::State, [usize; 2])>());
        charge.set(cols.saturating_mul(size), || format!("an aggregate of {cols} columns"))?;
        let mut columns = vec![(F::EMPTY, 0, 0); cols];
        for (row, lane) in pattern.lanes() {
            for (&col, &x) in pattern.columns()[lane.clone()].iter().zip(&values[lane]) {
                let (state, stored, gap) = &mut columns[col];
                *state = F::push(*state, x, row);
                *stored += 1;
                *gap += usize::from(*gap == row);
            }
        }
        for (col, (state, stored, gap)) in columns.into_iter().enumerate() {
            self.context.interrupt.check()?;
            take(col, background.complete(col, state, stored, gap));
        }
        Ok(())
    }
}

/// The entries of each lane that are not stored.
struct Background<'a, F: Fold> {
    rest: &'a [F::Entry],
    /// Of a whole lane.
    len: usize,
    /// When all lanes share one background: its state, by how many entries the lane stores.
    known: [Option<F::State>; 64],
}

impl<F: Fold> Background<'_, F> {
    /// The state of a whole lane. Ranks stand for positions, which a float might not hold exactly:
    /// stored entry `k` has rank `2k + 1`, and the first of the others `2 * gap`.
    #[inline]
    fn around(&mut self, lane: usize, stored: &[F::Entry], gap: usize) -> F::State {
        let mut state = F::EMPTY;
        if stored.len() < SHORT {
            for (place, &x) in stored.iter().enumerate() {
                state = F::push(state, x, 2 * place + 1);
            }
        } else {
            for (index, run) in stored.chunks(RUN).enumerate() {
                state = F::merge(
                    state,
                    F::relocate(F::run(Along(run))[0], |at| 2 * (index * RUN + at) + 1),
                );
            }
        }
        self.complete(lane, state, stored.len(), 2 * gap)
    }

    /// Adds what a lane does not store, the first of which is at `gap`.
    #[inline]
    fn complete(&mut self, lane: usize, state: F::State, stored: usize, gap: usize) -> F::State {
        let count = self.len - stored;
        if count == 0 {
            return state;
        }
        let others = match (self.rest, self.known.get_mut(stored)) {
            (&[x], Some(known)) => *known.get_or_insert_with(|| repeated::<F>(x, count)),
            (&[x], None) => repeated::<F>(x, count),
            (each, _) => repeated::<F>(each[lane], count),
        };
        F::merge(state, F::relocate(others, |_| gap))
    }
}

/// The state of `count` entries that are all `x`, by doubling.
fn repeated<F: Fold>(x: F::Entry, count: usize) -> F::State {
    let one = F::push(F::EMPTY, x, 0);
    (0..count.ilog2()).rev().fold(one, |state, bit| {
        let twice = F::merge(state, state);
        if count >> bit & 1 == 1 { F::merge(twice, one) } else { twice }
    })
}
