//! Gives each rank the rows that it wants of a view of a split matrix. Shifted slices, transposes,
//! reshapes and gathering are all this one step.

use super::fetch::{contiguous, fetch};
use super::{Ranks, is_turned, rows_of, turned_if};
use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::{Matrices, join};
use crate::backend::{Context, Fault};
use crate::value::{Matrix, Range, Shares, Threads};
use std::ops;

/// The result is this rank's alone, in memory, on disk or on its device.
pub fn rows(
    view: &Matrix,
    ranks: &Ranks,
    wants: &dyn Fn(usize) -> ops::Range<usize>,
    context: &Context,
) -> Result<Matrix, Fault> {
    let own = wants(ranks.rank);
    let Some(shares) = view.shares() else { return Ok(rows_of(view, own)) };
    let wanted =
        Vec::from_iter((0..ranks.count).map(|rank| rows_of(view, wants(rank)).stored_part()));
    let is_at_home = |(part, bounds): (&Matrix, &[usize])| {
        part.numel() == 0 || bounds[0] <= part.offset() && part.offset() + part.span() <= bounds[1]
    };
    let part = match wanted.iter().zip(shares.bounds.windows(2)).all(is_at_home) {
        true => at_home(&wanted[ranks.rank], shares, ranks),
        false => trade(&wanted, shares, ranks, context)?,
    };
    Ok(part.repeated_to([own.len(), view.cols()]))
}

fn at_home(part: &Matrix, shares: &Shares, ranks: &Ranks) -> Matrix {
    shares.own.clone().standing_for(part, shares.bounds[ranks.rank])
}

/// Taken line by line, a view's entries come in the order of its buffer, so each rank has one run
/// of them.
fn trade(
    wanted: &[Matrix],
    shares: &Shares,
    ranks: &Ranks,
    context: &Context,
) -> Result<Matrix, Fault> {
    let lines = |rank: usize| turned_if(is_turned(&wanted[rank]), wanted[rank].clone());
    let run = |lines: &Matrix, owner: usize| {
        entries_before(lines, shares.bounds[owner])..entries_before(lines, shares.bounds[owner + 1])
    };
    let own = lines(ranks.rank);
    let mut received = context.memory.matrix(own.dtype(), own.rows(), own.cols())?;
    let mut packets: Vec<Matrix> = Vec::new();
    for (rank, part) in wanted.iter().enumerate() {
        let layout = |part: &Matrix| (part.offset(), part.shape());
        let same = packets.last().filter(|_| layout(&wanted[rank - 1]) == layout(part)).cloned();
        let pack = || pack(&lines(rank), run(&lines(rank), ranks.rank), shares, ranks, context);
        packets.push(same.map_or_else(pack, Ok)?);
    }
    received.write_bytes(|mut rest| {
        let len = |owner| run(&own, owner).len() * own.dtype().bytes();
        let parts = (0..ranks.count).filter_map(|owner| rest.split_off_mut(..len(owner))).collect();
        ranks.trade(wanted[0].numel(), packets.iter().map(Matrix::entry_bytes).collect(), parts)
    })?;
    Ok(turned_if(is_turned(&wanted[ranks.rank]), received))
}

fn entries_before(lines: &Matrix, position: usize) -> usize {
    let ([rows, cols], [down, across]) = (lines.shape(), lines.strides());
    let Some(distance) = position.checked_sub(lines.offset()) else { return 0 };
    let line = if rows > 1 { (distance / down.max(1)).min(rows - 1) } else { 0 };
    let within = (distance - line * down).div_ceil(across.max(1)).min(cols);
    (line * cols + within).min(lines.numel())
}

/// A run of entries that this rank has, contiguous and on the host.
fn pack(
    lines: &Matrix,
    ops::Range { mut start, end }: ops::Range<usize>,
    shares: &Shares,
    ranks: &Ranks,
    context: &Context,
) -> Result<Matrix, Fault> {
    let (mut pieces, width) = (Matrices::new(), lines.cols());
    while start < end {
        let (row, col, left) = (start / width, start % width, end - start);
        let whole_lines = if col == 0 { left / width } else { 0 };
        let [rows, cols] =
            if whole_lines > 0 { [whole_lines, width] } else { [1, left.min(width - col)] };
        let piece = lines.clone().slice(Range::new(row, rows), Range::new(col, cols));
        let piece = contiguous(&fetch(&at_home(&piece, shares, ranks), context)?, context)?;
        pieces.extend(piece.reshaped(rows * cols, 1));
        start += rows * cols;
    }
    join::rows(Job { threads: &Threads::one(), context }, lines.dtype(), pieces)
}
