//! How routines get memory and share work among threads. Pieces depend on shapes alone.

use super::strided::{Grid, entries_mut};
use crate::backend::cpu::kernel::materialize;
use crate::backend::{Context, Fault};
use crate::value::{DType, Element, Matrix, Threads};
use std::ops::Range;

/// About as many simple steps as make it worth waking another thread.
pub const PIECE: usize = 1 << 16;

pub type Done = Result<(), Fault>;
type Task<'a> = &'a mut (dyn FnMut() -> Done + Send);
/// Is given a position, and the entries that start there.
type Fill<'a, T> = &'a (dyn Fn(usize, &mut [T]) -> Done + Sync);

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub threads: &'a Threads,
    pub context: &'a Context,
}

impl Job<'_> {
    /// Runs both, perhaps at once. When both fail, the fault is the first's.
    pub fn join(self, first: Task, second: Task) -> Done {
        self.context.interrupt.check()?;
        self.threads.run(true, |pooled| {
            if pooled {
                let (first, second) = rayon::join(first, second);
                first.and(second)
            } else {
                first().and_then(|()| second())
            }
        })
    }

    /// Calls `fill` with the number and the entries of each piece; `start` says where one starts.
    pub fn pieces<T: Send>(
        self,
        out: &mut [T],
        pieces: Range<usize>,
        start: &(dyn Fn(usize) -> usize + Sync),
        fill: Fill<T>,
    ) -> Done {
        match pieces.len() {
            0 => Ok(()),
            1 => fill(pieces.start, out),
            count => {
                let middle = pieces.start + count / 2;
                let (left, right) = out.split_at_mut(start(middle) - start(pieces.start));
                self.join(&mut || self.pieces(left, pieces.start..middle, start, fill), &mut || {
                    self.pieces(right, middle..pieces.end, start, fill)
                })
            }
        }
    }

    /// Calls `fill` with the position and the entries of each run of `len`.
    pub fn chunks<T: Send>(self, out: &mut [T], len: usize, fill: Fill<T>) -> Done {
        if (1..=len).contains(&out.len()) {
            return fill(0, out);
        }
        let count = out.len().div_ceil(len.max(1));
        self.pieces(out, 0..count, &|piece| piece * len, &|piece, out| fill(piece * len, out))
    }

    /// Calls `fill` with the first row and the entries of each run of whole rows.
    pub fn row_chunks<T: Send>(self, out: &mut [T], cols: usize, fill: Fill<T>) -> Done {
        let len = (PIECE / cols.max(1)).max(1) * cols;
        self.chunks(out, len, &|start, out| fill(start / cols, out))
    }

    /// Its entries are left over from earlier use.
    pub fn matrix(self, dtype: DType, [rows, cols]: [usize; 2]) -> Result<Matrix, Fault> {
        Ok(self.context.memory.matrix(dtype, rows, cols)?)
    }

    /// A matrix whose entries, row by row, are written in chunks.
    pub fn fill<T: Element>(self, shape: [usize; 2], fill: Fill<T>) -> Result<Matrix, Fault> {
        let mut matrix = self.matrix(T::DTYPE, shape)?;
        self.chunks(entries_mut(&mut matrix), PIECE, fill)?;
        Ok(matrix)
    }

    /// A matrix written by `write(row, col, entries)`, in parts of rows.
    pub fn fill_rows<T: Element>(
        self,
        shape: [usize; 2],
        write: impl Fn(usize, usize, &mut [T]) + Sync,
    ) -> Result<Matrix, Fault> {
        self.fill(shape, &|start, out| {
            by_rows(start, out, shape[1], &write);
            Ok(())
        })
    }

    pub fn tabulate<T: Element>(
        self,
        shape: [usize; 2],
        entry: impl Fn(usize, usize) -> T + Sync,
    ) -> Result<Matrix, Fault> {
        self.fill_rows(shape, move |row, first, out: &mut [T]| {
            out.iter_mut().zip(first..).for_each(|(out, col)| *out = entry(row, col));
        })
    }

    pub fn map<From: Element, To: Element>(
        self,
        matrix: &Matrix,
        map: impl Fn(From) -> To + Sync,
    ) -> Result<Matrix, Fault> {
        let Some(source) = matrix.as_slice::<From>() else {
            let source = Grid::<From>::of(matrix);
            return self.tabulate(matrix.shape(), move |row, col| map(source.at(row, col)));
        };
        self.fill(matrix.shape(), &|start, out: &mut [To]| {
            out.iter_mut().zip(&source[start..]).for_each(|(out, &entry)| *out = map(entry));
            Ok(())
        })
    }

    /// A contiguous copy with one holder.
    pub fn copy(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        materialize(matrix, self.threads, self.context)
    }

    pub fn contiguous(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        if matrix.is_contiguous() { Ok(matrix.clone()) } else { self.copy(matrix) }
    }

    /// The entries row by row, as a column.
    pub fn flattened(self, matrix: &Matrix) -> Result<Matrix, Fault> {
        let flat = self.contiguous(matrix)?.reshaped(matrix.numel(), 1);
        Ok(flat.expect("a contiguous matrix takes any shape of its size"))
    }

    /// The first position below `len` that `search` finds, which is given a range at a time.
    pub fn first(
        self,
        len: usize,
        search: &(dyn Fn(Range<usize>) -> Option<usize> + Sync),
    ) -> Result<Option<usize>, Fault> {
        if len <= PIECE {
            return Ok(search(0..len));
        }
        let mut found = vec![None; len.div_ceil(PIECE)];
        self.chunks(&mut found, 1, &|piece, found| {
            found[0] = search(piece * PIECE..len.min((piece + 1) * PIECE));
            Ok(())
        })?;
        Ok(found.into_iter().flatten().next())
    }
}

/// Cuts the entries from position `start` of a matrix at the ends of its rows.
#[inline(always)]
pub fn by_rows<T>(
    start: usize,
    mut out: &mut [T],
    cols: usize,
    write: &impl Fn(usize, usize, &mut [T]),
) {
    if cols == 1 {
        return out.chunks_exact_mut(1).zip(start..).for_each(|(out, row)| write(row, 0, out));
    }
    let (mut row, mut col) = if start == 0 { (0, 0) } else { (start / cols, start % cols) };
    while !out.is_empty() {
        let (part, rest) = out.split_at_mut(out.len().min(cols - col));
        write(row, col, part);
        (row, col, out) = (row + 1, 0, rest);
    }
}
