//! New matrices of which a rank makes only its own rows, and only a piece at a time.

use super::fetch::{copy, put, readable};
use super::{Scale, Split, pieces, rows_of};
use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::Operands;
use crate::backend::{Context, Dispatcher, Fault};
use crate::ir::Routine;
use crate::value::{DType, Matrix, Memory, Value};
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
}

/// A random matrix or an iota, with the entries that one process would give it.
pub fn run(
    backend: &Dispatcher,
    routine: Routine,
    dtype: DType,
    args: &mut [Value],
    context: &mut Context,
) -> Result<Option<Matrix>, Fault> {
    let sizes = Operands(args);
    let [rows, cols] =
        if routine == Routine::Iota { [sizes.size(0)?, 1] } else { sizes.shape()? };
    let portion = context.scale.portion(dtype, [rows, cols], &context.memory);
    let Some((portion, entries)) = portion.zip(rows.checked_mul(cols)) else { return Ok(None) };
    let (own, random) = (portion.rows.clone(), context.random);
    let make = |rows: Range<usize>, context: &mut Context| -> Result<Matrix, Fault> {
        let (first, len) = ((own.start + rows.start) * cols, rows.len() * cols);
        if routine == Routine::Iota {
            let job = Job { threads: backend.threads(), context };
            return job.tabulate([len, 1], |row, _| (first + row) as i64);
        }
        // Entries come in pairs.
        let skipped = first % 2;
        context.random = random;
        context.random.advance(first - skipped);
        let mut args = args.to_vec();
        (args[0], args[1]) = (((skipped + len) as i64).into(), 1.into());
        let mut drawn = backend.routine_here(routine, dtype, &mut args, context)?;
        let drawn = rows_of(Operands(&mut drawn).matrix(0)?, skipped..skipped + len);
        drawn.reshaped(rows.len(), cols).map_err(|_| Fault::Malformed("a draw is not contiguous"))
    };
    let made = if portion.fits {
        make(0..own.len(), context)?
    } else {
        let mut made = Matrix::on_disk(dtype, [own.len(), cols])?;
        for rows in pieces(own.len(), cols * dtype.bytes()) {
            let piece = readable(&make(rows.clone(), context)?, context)?;
            put(&mut made, rows.start, &piece, &context.memory)?;
        }
        made
    };
    context.random = random;
    context.random.advance(if routine == Routine::Iota { 0 } else { entries });
    portion.assemble(made, context).map(Some)
}
