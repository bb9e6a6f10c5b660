//! Matrix Market files: coordinates for a sparse matrix, and an array for a dense one.

mod entries;
mod header;
mod lines;
mod number;
#[cfg(test)]
mod tests;
mod write;

pub use write::save;

use super::error::{Flaw, Problem};
use super::source::Source;
use super::text;
use crate::backend::Context;
use crate::value::{DType, Element, Matrix, Pattern, Sparse, Threads, Value, with_element};
use entries::{Entries, Entry, Parser};
use header::{Header, Symmetry};
use lines::Batches;
use number::{Number, unfit};
use rayon::prelude::*;
use std::cmp::Reverse;

/// A digit and a line end.
const LEAST_ENTRY_BYTES: u64 = 2;
const PARALLEL_ENTRIES: usize = 1 << 15;
/// How many entries move into the result before the room they had is given back.
const MOVED_ENTRIES: usize = 1 << 16;

/// A value, after its place in row-major order.
type Placed = (usize, Number);

pub fn check_start(start: &[u8]) -> Result<(), Problem> {
    if start.starts_with(b"%") { Ok(()) } else { text::check_start(start) }
}

pub fn load(
    source: &Source,
    dtype: DType,
    threads: &Threads,
    context: &Context,
) -> Result<Value, Problem> {
    let open = || -> Result<_, Problem> {
        let mut batches = Batches::open(source, context)?;
        Ok((Header::read(&mut batches)?, batches))
    };
    let (header, mut batches) = open()?;
    let parser = Parser { header: &header, dtype };
    // Only a compressed file can hold so many, and it has to show them before they get memory.
    if header.entries as u64 > source.len() / LEAST_ENTRY_BYTES {
        Entries { batches, parser, threads }.visit(&mut |_| {})?;
        batches = open()?.1;
    }
    let entries = Entries { batches, parser, threads };
    if header.banner.coordinate {
        Ok(sparse(entries, context)?.into())
    } else {
        Ok(dense(entries, context)?.into())
    }
}

/// What stands across the diagonal from `value`.
fn mirrored(value: Number, symmetry: Symmetry, dtype: DType) -> Option<Number> {
    match symmetry {
        Symmetry::General => None,
        Symmetry::Symmetric => Some(value),
        Symmetry::Skew => value.negated(dtype),
    }
}

fn dense(entries: Entries, context: &Context) -> Result<Matrix, Problem> {
    let Parser { header: &Header { banner, shape: [rows, cols], .. }, dtype } = entries.parser;
    let first_row = |col: usize| match banner.symmetry {
        Symmetry::General => 0,
        Symmetry::Symmetric => col,
        Symmetry::Skew => col + 1,
    };
    let (mut row, mut col) = (first_row(0), 0);
    context.memory.check_matrix(dtype, rows, cols)?;
    // The file's columns are the rows of the transpose, which costs nothing to turn round.
    let transpose = with_element!(dtype, T => context.memory.build(cols, rows, |out: &mut [T]| {
        if banner.symmetry == Symmetry::Skew {
            out.iter_mut().step_by(rows + 1).for_each(|entry| *entry = T::default());
        }
        entries.visit(&mut |entries| {
            for &Entry { value, .. } in entries {
                out[col * rows + row] = T::from_scalar(value.scalar(dtype));
                if let Some(value) = mirrored(value, banner.symmetry, dtype) {
                    out[row * rows + col] = T::from_scalar(value.scalar(dtype));
                }
                (row, col) = if row + 1 < rows { (row + 1, col) } else { (first_row(col + 1), col + 1) };
            }
        })
    }))?;
    Ok(transpose.transposed())
}

fn sparse(entries: Entries, context: &Context) -> Result<Sparse, Problem> {
    let (Parser { header, dtype }, threads) = (entries.parser, entries.threads);
    let (cols, symmetry) = (header.shape[1], header.banner.symmetry);
    let room = header.entries * if symmetry == Symmetry::General { 1 } else { 2 };
    let mut charge = context.memory.charge();
    charge.set(room.saturating_mul(size_of::<Placed>()), || format!("reading {room} entries"))?;
    let mut all: Vec<Placed> = Vec::with_capacity(room);
    entries.visit(&mut |entries| {
        for &Entry { position: [row, col], value } in entries {
            all.push((row * cols + col, value));
            let mirror = mirrored(value, symmetry, dtype).filter(|_| row != col);
            all.extend(mirror.map(|value| (col * cols + row, value)));
        }
    })?;
    let backwards = |entry: &Placed| Reverse(entry.0);
    threads.run(all.len() >= PARALLEL_ENTRIES, |pooled| match pooled {
        true => all.par_sort_unstable_by_key(backwards),
        false => all.sort_unstable_by_key(backwards),
    });
    context.interrupt.check()?;
    add_repeats(&mut all, cols, dtype)?;

    // The list shrinks from its end as the result grows, so the two never take their room at once.
    drop(charge);
    let mut pattern = Pattern::new(header.shape, all.len(), &context.memory)?;
    let values = with_element!(dtype, T => context.memory.build(all.len(), 1, |out: &mut [T]| {
        out.chunks_mut(MOVED_ENTRIES).try_for_each(|out| {
            let moved = all.drain(all.len() - out.len()..).rev();
            for (out, (place, value)) in out.iter_mut().zip(moved) {
                pattern.push(place / cols, place % cols);
                *out = T::from_scalar(value.scalar(dtype));
            }
            all.shrink_to_fit();
            context.interrupt.check().map_err(Problem::from)
        })
    }))?;
    Ok(Sparse::new(pattern.into(), values, &context.memory)?)
}

/// Leaves one entry for each place of a sorted list, and none where the sum is 0.
fn add_repeats(all: &mut Vec<Placed>, cols: usize, dtype: DType) -> Result<(), Flaw> {
    let (mut next, mut kept) = (0, 0);
    while let Some(&(place, mut value)) = all.get(next) {
        let len = all[next..].iter().take_while(|entry| entry.0 == place).count();
        if len > 1 {
            // The order that the sort left them in depends on the threads, and a sum must not.
            let repeats = &mut all[next..next + len];
            repeats.sort_unstable();
            value = Number::sum(repeats.iter().map(|entry| entry.1), dtype).ok_or_else(|| {
                let (row, col) = (place / cols + 1, place % cols + 1);
                unfit(Flaw::new(format!(
                    "the entries for row {row}, column {col} have a sum that {dtype} cannot hold"
                )))
            })?;
        }
        all[kept] = (place, value);
        (next, kept) = (next + len, kept + usize::from(!value.is_zero(dtype)));
    }
    all.truncate(kept);
    Ok(())
}
