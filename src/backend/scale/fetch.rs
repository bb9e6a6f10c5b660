//! Brings far entries into memory, whole or a piece at a time, and puts them back.

use super::{Reader, bytes_read_a_row, exchange, is_turned, pieces, rows_of, turned_if};
use crate::backend::cpu::routine::job::Job;
use crate::backend::routine::join;
use crate::backend::{Context, Fault, gpu};
use crate::ir::deeper;
use crate::value::{Matrix, Range, Threads, Value};

/// The same entries in this process's memory. Every rank must ask.
pub fn fetch(view: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    if !view.is_far() {
        return Ok(view.clone());
    }
    let part = view.stored_part();
    let fetched = fetch_part(&part, context).map_err(|fault| match fault {
        Fault::Memory(refusal) => Fault::Whole { shape: part.shape(), refusal },
        other => other,
    })?;
    Ok(fetched.repeated_to(view.shape()))
}

fn fetch_part(part: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    let local = match &context.scale.ranks {
        Some(ranks) => exchange::rows(part, ranks, &|_| 0..part.rows(), context)?,
        None => part.clone(),
    };
    if !local.is_far() {
        return Ok(local);
    }
    let turned = is_turned(&local);
    let lines = turned_if(turned, local);
    let room = context.memory.matrix(lines.dtype(), lines.rows(), lines.cols())?;
    Ok(turned_if(turned, copy_into(room, &lines, context)?))
}

/// Through lists.
pub fn fetch_all(values: &mut [Value], context: &Context) -> Result<(), Fault> {
    for value in values.iter_mut().filter(|_| context.scale.is_on()) {
        match value {
            Value::Matrix(matrix) if matrix.is_far() => *matrix = fetch(matrix, context)?,
            Value::List(list) => deeper(|| fetch_all(list.items_mut(), context))?,
            _ => {}
        }
    }
    Ok(())
}

/// A matrix that prints as this one does, but for its shape: its middle is left out.
pub fn shown_part(view: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    /// More rows and columns than any screen shows at each end.
    const EDGES: [usize; 2] = [16, 512];
    let Some(axis) = (0..2).find(|&axis| view.shape()[axis] > 2 * EDGES[axis]) else {
        return gpu::host_view(&fetch(view, context)?, &context.memory);
    };
    let (lines, edge) = (turned_if(axis == 1, view.clone()), EDGES[axis]);
    let ends = [0..edge, lines.rows() - edge..lines.rows()].map(|rows| {
        let end = shown_part(&turned_if(axis == 1, rows_of(&lines, rows)), context)?;
        Ok(turned_if(axis == 1, end))
    });
    let job = Job { threads: &Threads::one(), context };
    let ends = ends.into_iter().collect::<Result<_, Fault>>()?;
    Ok(turned_if(axis == 1, join::rows(job, view.dtype(), ends)?))
}

/// Shows `visit` the rows in order. Of a split matrix, only the first rank sees any.
pub fn each_piece<E: From<Fault>>(
    view: &Matrix,
    context: &Context,
    mut visit: impl FnMut(&Matrix) -> Result<(), E>,
) -> Result<(), E> {
    if !view.is_far() {
        return visit(view);
    }
    let row_bytes = bytes_read_a_row(view).max(view.cols().saturating_mul(view.dtype().bytes()));
    for rows in pieces(view.rows(), row_bytes) {
        let mut piece = rows_of(view, rows);
        if let Some(ranks) = &context.scale.ranks {
            let wanted = |rank| 0..if rank == 0 { piece.rows() } else { 0 };
            piece = exchange::rows(&piece, ranks, &wanted, context)?;
        }
        visit(&readable(&piece, context)?)?;
    }
    Ok(())
}

/// A piece that this rank has on disk, on a device or on the host, where the host can read it.
pub(super) fn readable(piece: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    context.interrupt.check()?;
    gpu::host_view(&Reader::default().read(piece, &context.memory)?, &context.memory)
}

/// Of a matrix in memory or on a device.
pub fn contiguous(matrix: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    match gpu::host_view(matrix, &context.memory)? {
        matrix if matrix.is_contiguous() => Ok(matrix),
        matrix => Job { threads: &Threads::one(), context }.copy(&matrix),
    }
}

/// A contiguous copy of what this rank has, in memory if it fits.
pub(super) fn copy(view: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    copy_into(context.scale.room_for(view.dtype(), view.shape(), &context.memory)?, view, context)
}

fn copy_into(mut target: Matrix, view: &Matrix, context: &Context) -> Result<Matrix, Fault> {
    let row_bytes = bytes_read_a_row(view).max(view.cols() * view.dtype().bytes());
    for rows in pieces(view.rows(), row_bytes) {
        let piece = readable(&rows_of(view, rows.clone()), context)?;
        put(&mut target, rows.start, &piece, context)?;
    }
    Ok(target)
}

/// Writes whole rows of a contiguous matrix that is writable, or in a temporary file.
pub fn put(
    target: &mut Matrix,
    row: usize,
    piece: &Matrix,
    context: &Context,
) -> Result<(), Fault> {
    if target.is_far() {
        return Ok(target.write_rows_on_disk(row, contiguous(piece, context)?.entry_bytes())?);
    }
    target.assign([Range::new(row, piece.rows()), Range::new(0, piece.cols())], piece);
    Ok(())
}
