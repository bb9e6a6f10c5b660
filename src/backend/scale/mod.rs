//! Matrices that are larger than memory, or than one machine. They are computed on by sweeps; this
//! module decides which matrices those are, and moves their entries.
//!
//! Every rank runs the same instructions, so whatever leads to a message between ranks may depend
//! on shapes and on how matrices are split, but never on one rank's memory.

mod disk;
mod exchange;
mod fetch;
pub(super) mod gather;
pub(super) mod make;
#[cfg(all(feature = "mpi", unix))]
mod mpi;
mod ranks;
mod split;
pub(super) mod update;

pub use disk::{Reader, bytes_read_a_row};
pub use fetch::{contiguous, each_piece, fetch, fetch_all, put, shown_part};
pub use make::Portion;
pub use ranks::{Ranks, RanksError};
pub use split::Split;

use super::Fault;
use crate::value::{DType, Matrix, Memory, Range};
use std::sync::Arc;

/// What is smaller stays in memory, or else is refused.
const SMALL_BYTES: usize = 1 << 20;
/// How much is moved at a time between memory and a file or another rank.
const PIECE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default)]
pub struct Scale {
    /// Set when matrices may go to disk: the size in bytes from which they go there even if they fit.
    pub spill: Option<usize>,
    pub ranks: Option<Arc<Ranks>>,
    /// The fewest entries that make a tall matrix worth splitting between ranks.
    pub split: usize,
}

impl Scale {
    #[cfg(feature = "cli")]
    pub const DEFAULT_SPLIT: usize = 1 << 20;

    #[inline]
    pub fn is_on(&self) -> bool {
        self.spill.is_some() || self.ranks.is_some()
    }

    /// Whether these bytes belong in memory. An eighth of it is left for what cannot go to disk.
    pub fn fits(&self, bytes: usize, memory: &Memory) -> bool {
        let room = || memory.available().saturating_sub(memory.limit() / 8).max(SMALL_BYTES);
        self.spill.is_none_or(|from| bytes < from && bytes <= room())
    }

    pub fn fits_matrix(&self, dtype: DType, [rows, cols]: [usize; 2], memory: &Memory) -> bool {
        self.fits(rows.saturating_mul(cols).saturating_mul(dtype.bytes()), memory)
    }

    /// A contiguous matrix with no entries written yet: in memory if it fits, else on disk.
    pub fn room_for(
        &self,
        dtype: DType,
        shape: [usize; 2],
        memory: &Memory,
    ) -> Result<Matrix, Fault> {
        Ok(match self.fits_matrix(dtype, shape, memory) {
            true => memory.matrix(dtype, shape[0], shape[1])?,
            false => Matrix::on_disk(dtype, shape)?,
        })
    }

    /// Whether a matrix of this shape could be held, had it more than one entry repeated.
    pub fn could_hold(&self, dtype: DType, [rows, cols]: [usize; 2], memory: &Memory) -> bool {
        let own = [rows.div_ceil(self.ranks.as_ref().map_or(1, |ranks| ranks.count)), cols];
        self.is_on()
            && (memory.check_matrix(dtype, own[0], cols).is_ok()
                || self.spill.is_some() && Matrix::fits_on_disk(dtype, own))
    }

    /// Whether a slice of a far matrix is best fetched once, as a mini-batch is.
    pub fn is_batch(&self, view: &Matrix, memory: &Memory) -> bool {
        match view.shares() {
            Some(_) => view.span() < self.split,
            None => {
                let bytes = view.stored_part().numel().saturating_mul(view.dtype().bytes());
                view.is_far() && self.fits(bytes.saturating_mul(16), memory)
            }
        }
    }

    /// The far matrix that decides how all of these are cut.
    pub fn leader<'a>(&self, matrices: &'a [Matrix]) -> Option<&'a Matrix> {
        let weight = |view: &&Matrix| {
            (view.shares().is_some(), view.stored_part().numel(), !is_better_turned(view))
        };
        let may_split = self.may_split(matrices);
        let leads =
            |view: &&Matrix| if may_split { view.shares().is_some() } else { view.is_far() };
        matrices.iter().filter(leads).max_by_key(weight)
    }

    /// Whether work on these could be split. If so, how it is done must not depend on which of
    /// them are on disk, since another rank may have those in memory.
    pub fn may_split(&self, matrices: &[Matrix]) -> bool {
        self.ranks.is_some()
            && matrices.iter().any(|view| view.shares().is_some() || view.is_broadcast())
    }

    /// Waits for every rank, so that a file is not replaced while one reads it or before.
    pub fn meet(&self) -> Result<(), Fault> {
        self.any(false).map(drop)
    }

    /// Whether it holds on any rank.
    pub fn any(&self, holds: bool) -> Result<bool, Fault> {
        let Some(ranks) = &self.ranks else { return Ok(holds) };
        Ok(ranks.reduce(0, vec![holds.into()], &|own, later| Ok(vec![own[0] | later[0]]))?[0] != 0)
    }

    /// The first rank's, so that all take the same branches.
    pub fn agreed(&self, number: f64) -> Result<f64, Fault> {
        let Some(ranks) = &self.ranks else { return Ok(number) };
        let bytes = ranks.reduce(1, number.to_ne_bytes().into(), &|own, _| Ok(own.into()))?;
        Ok(bytemuck::pod_read_unaligned(&bytes))
    }
}

pub fn rows_of(matrix: &Matrix, rows: std::ops::Range<usize>) -> Matrix {
    matrix.clone().slice(Range::new(rows.start, rows.len()), Range::new(0, matrix.cols()))
}

/// Runs of rows of about `PIECE_BYTES`.
pub fn pieces(rows: usize, row_bytes: usize) -> impl Iterator<Item = std::ops::Range<usize>> {
    let len = (PIECE_BYTES / row_bytes.max(1)).max(1);
    (0..rows).step_by(len).map(move |start| start..rows.min(start + len))
}

/// Whether a view's columns, not its rows, follow one another in its buffer. A row counts as such.
fn is_turned(view: &Matrix) -> bool {
    let (part, [down, across]) = (view.stored_part(), view.strides());
    part.cols() > 1 && (part.rows() == 1 || across > down)
}

pub(super) fn turned_if(turn: bool, matrix: Matrix) -> Matrix {
    if turn { matrix.transposed() } else { matrix }
}

/// Whether a far view is better cut between its columns than between its rows.
pub fn is_better_turned(view: &Matrix) -> bool {
    /// A block of a turned file takes a read for each column.
    const MOST_READS: usize = 4096;
    let [rows, cols] = view.stored_part().shape();
    match (view.shares(), is_turned(view)) {
        (Some(_), turned) => turned,
        (None, true) => view.is_far() && cols > rows.min(MOST_READS),
        (None, false) => view.is_far() && cols > rows.max(PIECE_BYTES),
    }
}
