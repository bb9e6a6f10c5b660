//! New matrices of which a rank makes only its own rows, and only a piece at a time.

use super::fetch::{copy, put, readable};
use super::{Scale, Split, pieces, rows_of};
use crate::backend::cpu::routine::job::Job;
use crate::backend::{Context, Fault};
use crate::value::{DType, Matrix, Memory, Threads};
use std::ops::Range;

/// The rows of a new matrix that this process holds.
pub struct Portion {
    pub rows: Range<usize>,
    fits: bool,
    split: Option<Split>,
}

impl Scale {
    /// `None` for a matrix that is made whole, in memory.
    pub fn portion(&self, dtype: DType, shape: [usize; 2], memory: &Memory) -> Option<Portion> {
        let split = self.split_evenly(shape);
        let rows = split.as_ref().map_or(0..shape[0], Split::own);
        let fits = self.fits_matrix(dtype, [rows.len(), shape[1]], memory);
        (split.is_some() || !fits).then_some(Portion { rows, fits, split })
    }
}

impl Portion {
    /// The whole matrix, given these rows of it.
    pub fn assemble(&self, own: Matrix, context: &Context) -> Result<Matrix, Fault> {
        match &self.split {
            Some(split) => split.assemble(own, context),
            None => Ok(own),
        }
    }

    /// The whole matrix, given a view of all of it on disk. The rows are read now if they fit.
    pub fn take_from(&self, whole: &Matrix, context: &Context) -> Result<Matrix, Fault> {
        let own = rows_of(whole, self.rows.clone());
        self.assemble(if self.fits { copy(&own, context)? } else { own }, context)
    }

    /// The whole matrix, given a way to make any run of its rows.
    fn make(
        &self,
        (dtype, cols): (DType, usize),
        make: impl Fn(Range<usize>, &mut Context) -> Result<Matrix, Fault>,
        context: &mut Context,
    ) -> Result<Matrix, Fault> {
        if self.fits {
            return self.assemble(make(self.rows.clone(), context)?, context);
        }
        let (mut own, first) = (Matrix::on_disk(dtype, [self.rows.len(), cols])?, self.rows.start);
        for rows in pieces(own.rows(), cols * dtype.bytes()) {
            let piece = readable(&make(first + rows.start..first + rows.end, context)?, context)?;
            put(&mut own, rows.start, &piece, context)?;
        }
        self.assemble(own, context)
    }
}

/// The column 0, 1, …; or `None`, if it is to be made whole and in memory.
pub fn iota(len: usize, threads: &Threads, context: &mut Context) -> Result<Option<Matrix>, Fault> {
    let make = |rows: Range<usize>, context: &mut Context| {
        Job { threads, context }.tabulate([rows.len(), 1], |row, _| (rows.start + row) as i64)
    };
    let portion = context.scale.portion(DType::I64, [len, 1], &context.memory);
    portion.map(|portion| portion.make((DType::I64, 1), make, context)).transpose()
}

/// Likewise, with the entries that one process would draw. `draw` gives a column of this length.
pub fn random(
    dtype: DType,
    [rows, cols]: [usize; 2],
    draw: &dyn Fn(usize, &mut Context) -> Result<Matrix, Fault>,
    context: &mut Context,
) -> Result<Option<Matrix>, Fault> {
    let portion = context.scale.portion(dtype, [rows, cols], &context.memory);
    let Some((portion, entries)) = portion.zip(rows.checked_mul(cols)) else { return Ok(None) };
    let start = context.random;
    let make = |rows: Range<usize>, context: &mut Context| {
        let (first, len) = (rows.start * cols, rows.len() * cols);
        // Entries come in pairs.
        let skipped = first % 2;
        context.random = start;
        context.random.advance(first - skipped);
        let drawn = rows_of(&draw(skipped + len, context)?, skipped..skipped + len);
        drawn.reshaped(rows.len(), cols).map_err(|_| Fault::Malformed("a draw is not contiguous"))
    };
    let made = portion.make((dtype, cols), make, context)?;
    context.random = start;
    context.random.advance(entries);
    Ok(Some(made))
}
