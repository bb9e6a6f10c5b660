//! The product of two sparse matrices, row by row: one pass counts the entries, and another
//! works them out.

use crate::backend::Fault;
use crate::backend::cpu::routine::job::{Done, Job, PIECE};
use crate::backend::cpu::routine::strided::{entries, entries_mut};
use crate::value::{Charge, Element, Pattern, Sparse, with_element};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_PIECES: usize = 64;
const WORD: usize = size_of::<usize>();

pub fn multiply(job: Job, a: &Sparse, b: &Sparse) -> Result<Sparse, Fault> {
    let (memory, shape) = (&job.context.memory, [a.shape()[0], b.shape()[1]]);
    if shape[0].checked_mul(shape[1]).is_none_or(|len| isize::try_from(len).is_err()) {
        memory.check_matrix(a.dtype(), shape[0], shape[1])?;
    }
    let plan = Plan::new(job, a, b)?;
    let starts = plan.starts()?;
    let count = starts[starts.len() - 1];
    let mut pattern = Pattern::new(shape, count, memory)?;
    let mut values = job.matrix(a.dtype(), [count, 1])?;
    with_element!(a.dtype(), T => {
        let _charge = charge(job, count * size_of::<(usize, T)>())?;
        let mut found = vec![(0, T::default()); count];
        let first = |piece: usize| starts[plan.cuts[piece]];
        job.pieces(&mut found, 0..plan.cuts.len() - 1, &first, &|piece, out| {
            plan.fill(piece, entries(a.values()), entries(b.values()), out)
        })?;
        for (&row, ends) in a.pattern().filled_rows().iter().zip(starts.windows(2)) {
            job.context.interrupt.check()?;
            for &(slot, _) in &found[ends[0]..ends[1]] {
                pattern.push(row, plan.used.as_ref().map_or(slot, |used| used[slot]));
            }
        }
        entries_mut(&mut values).iter_mut().zip(found).for_each(|(out, (_, value))| *out = value);
    });
    Ok(Sparse::new(pattern.into(), values, memory)?)
}

fn charge(job: Job, bytes: usize) -> Result<Charge, Fault> {
    let mut charge = job.context.memory.charge();
    charge.set(bytes, || "the workspace of this sparse product".into())?;
    Ok(charge)
}

struct Plan<'a> {
    job: Job<'a>,
    a: &'a Pattern,
    b: &'a Pattern,
    /// The column that each slot stands for, when `b` is too wide to give every column one.
    used: Option<Vec<usize>>,
    /// For each entry of `b`, the slot in which its column is added up.
    slots: Cow<'a, [usize]>,
    width: usize,
    /// The filled row of `a` at which each piece starts, and then how many there are.
    cuts: Vec<usize>,
    entry_bytes: usize,
    _charge: Charge,
}

impl<'a> Plan<'a> {
    fn new(job: Job<'a>, a: &'a Sparse, b: &'a Sparse) -> Result<Self, Fault> {
        let entry_bytes = 3 * WORD + a.dtype().bytes();
        let (a, b): (&Pattern, &Pattern) = (a.pattern(), b.pattern());
        let (lanes, is_wide) = (a.filled_rows().len(), b.shape()[1] > b.len());
        let _charge = charge(job, 2 * WORD * (lanes + if is_wide { b.len() } else { 0 }))?;
        let used = is_wide.then(|| {
            let mut used = b.columns().to_vec();
            used.sort_unstable();
            used.dedup();
            used
        });
        let slots = used.as_ref().map_or(Cow::Borrowed(b.columns()), |used| {
            b.columns().iter().map(|col| used.partition_point(|other| other < col)).collect()
        });
        let width = used.as_ref().map_or(b.shape()[1], Vec::len);

        // A row of the product has at least the entries of the longest row that goes into it.
        let (mut terms_before, mut terms, mut fewest) = (Vec::with_capacity(lanes), 0usize, 0usize);
        for (_, lane) in a.lanes() {
            job.context.interrupt.check()?;
            let lens = a.columns()[lane].iter().map(|&row| b.lane(row).len());
            let (sum, most) = lens.fold((0, 0), |(sum, most), len| (sum + len, len.max(most)));
            terms_before.push(terms);
            (terms, fewest) = (terms.saturating_add(sum), fewest.saturating_add(most));
        }
        // Each piece clears slots of its own, which its terms must pay for.
        let pieces = (terms / PIECE.max(2 * width)).clamp(1, MOST_PIECES);
        let cut = |piece| terms_before.partition_point(|&before| before < terms / pieces * piece);
        let cuts = (0..pieces).map(cut).chain([lanes]).collect();
        let plan = Self { job, a, b, used, slots, width, cuts, entry_bytes, _charge };
        plan.check_room(fewest)?;
        Ok(plan)
    }

    fn check_room(&self, count: usize) -> Done {
        let [rows, cols] = [self.a.shape()[0], self.b.shape()[1]];
        Ok(self.job.context.memory.check(count as u128 * self.entry_bytes as u128, || {
            format!("a sparse {rows}×{cols} product of at least {count} entries")
        })?)
    }

    fn lanes(&self, piece: usize) -> Range<usize> {
        self.cuts[piece]..self.cuts[piece + 1]
    }

    /// The place of each entry in a filled row of `a`, and those in `b` that it multiplies.
    fn terms(&self, lane: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let places = self.a.starts()[lane]..self.a.starts()[lane + 1];
        places.map(|place| (place, self.b.lane(self.a.columns()[place])))
    }

    /// Where each filled row of `a` starts among the product's entries, and where the last ends.
    fn starts(&self) -> Result<Vec<usize>, Fault> {
        let (mut starts, total) = (vec![0; self.a.starts().len()], AtomicUsize::new(0));
        let count = |piece: usize, counts: &mut [usize]| {
            let _charge = charge(self.job, self.width * WORD)?;
            let (mut last_lane, mut unchecked) = (vec![usize::MAX; self.width], 0);
            for (lane, count) in self.lanes(piece).zip(counts) {
                self.job.context.interrupt.check()?;
                for &slot in self.terms(lane).flat_map(|(_, places)| &self.slots[places]) {
                    *count += usize::from(std::mem::replace(&mut last_lane[slot], lane) != lane);
                }
                unchecked += *count;
                if unchecked > PIECE {
                    self.check_room(total.fetch_add(std::mem::take(&mut unchecked), Relaxed))?;
                }
            }
            Ok(())
        };
        self.job.pieces(&mut starts[1..], 0..self.cuts.len() - 1, &|at| self.cuts[at], &count)?;
        (1..starts.len()).for_each(|lane| starts[lane] += starts[lane - 1]);
        Ok(starts)
    }

    /// Writes the slot and the value of each of a piece's entries.
    fn fill<T: Element>(&self, piece: usize, a: &[T], b: &[T], out: &mut [(usize, T)]) -> Done {
        let _charge = charge(self.job, self.width * size_of::<Sum<T>>())?;
        let empty = Sum { lane: usize::MAX, value: T::default(), lost: 0.0 };
        let (mut sums, mut end) = (vec![empty; self.width], 0);
        for lane in self.lanes(piece) {
            self.job.context.interrupt.check()?;
            let start = end;
            for (place, places) in self.terms(lane) {
                for (&slot, &factor) in self.slots[places.clone()].iter().zip(&b[places]) {
                    let term = a[place].times(factor);
                    if sums[slot].lane == lane {
                        sums[slot].add(term);
                    } else {
                        sums[slot] = Sum { lane, value: term, lost: 0.0 };
                        out[end].0 = slot;
                        end += 1;
                    }
                }
            }
            out[start..end].sort_unstable_by_key(|entry| entry.0);
            out[start..end].iter_mut().for_each(|(slot, value)| *value = sums[*slot].total());
        }
        Ok(())
    }
}

/// Of floats, it also keeps what rounding has lost.
#[derive(Clone, Copy)]
struct Sum<T> {
    lane: usize,
    value: T,
    lost: f64,
}

impl<T: Element> Sum<T> {
    fn add(&mut self, term: T) {
        let sum = self.value.plus(term);
        if T::DTYPE.is_float() {
            self.lost += super::rounding_of_sum(self.value.cast(), term.cast(), sum.cast());
        }
        self.value = sum;
    }

    fn total(self) -> T {
        match T::DTYPE.is_float() && self.lost.is_finite() {
            true => T::from_float(self.value.cast::<f64>() + self.lost),
            false => self.value,
        }
    }
}
