//! Writes a region of a matrix that is far, or of one whose copy would be.

use super::fetch::{contiguous, copy, fetch, put, readable};
use super::{bytes_read_a_row, is_better_turned, pieces, rows_of, turned_if};
use crate::backend::{Context, Fault, gpu};
use crate::value::{Matrix, Range};

pub fn write(
    target: Matrix,
    mut region: [Range; 2],
    value: Matrix,
    context: &Context,
) -> Result<Matrix, Fault> {
    let turn = is_better_turned(&target);
    region.rotate_left(turn.into());
    let written = write_rows(turned_if(turn, target), region, turned_if(turn, value), context)?;
    Ok(turned_if(turn, written))
}

fn write_rows(
    target: Matrix,
    [rows, cols]: [Range; 2],
    value: Matrix,
    context: &Context,
) -> Result<Matrix, Fault> {
    // Zeros that are filled from a split matrix become one. Entry by entry, they stay whole.
    let new = value.shares().map(|_| target.shape());
    let Some(split) = context.scale.split_of(std::slice::from_ref(&target), new) else {
        let value = if value.shares().is_some() { fetch(&value, context)? } else { value };
        return write_own(target, [rows, cols], &value, context);
    };
    let own = split.own_rows(&target, context)?;
    drop(target);
    let written = split.map(|row| row.saturating_sub(rows.start).div_ceil(rows.step).min(rows.len));
    let value = written.own_rows(&value, context)?;
    let start = (rows.start + written.own().start * rows.step).saturating_sub(split.own().start);
    let rows = Range { start, len: value.rows(), step: rows.step };
    split.assemble(write_own(own, [rows, cols], &value, context)?, context)
}

fn write_own(
    mut target: Matrix,
    [rows, cols]: [Range; 2],
    value: &Matrix,
    context: &Context,
) -> Result<Matrix, Fault> {
    if value.numel() == 0 {
        return Ok(target);
    }
    gpu::fetch(&target, &context.memory)?;
    let is_source = target.disk().is_some_and(|disk| !disk.is_temporary());
    if is_source || !target.is_writable() || target.is_far() && !target.is_contiguous() {
        target = copy(&target, context)?;
    }
    let step = if rows.len > 1 { rows.step } else { 1 };
    let row_bytes = (step * target.cols() * target.dtype().bytes()).max(bytes_read_a_row(value));
    for part in pieces(rows.len, row_bytes) {
        let piece = readable(&rows_of(value, part.clone()), context)?;
        let part = Range { start: rows.start + part.start * step, len: part.len(), step };
        if !target.is_far() {
            target.assign([part, cols], &piece);
        } else if step == 1 && cols.len == target.cols() {
            put(&mut target, part.start, &piece, context)?;
        } else {
            let covered = part.start..part.start + (part.len - 1) * step + 1;
            let mut lines = contiguous(&readable(&rows_of(&target, covered), context)?, context)?;
            lines.assign([Range { start: 0, ..part }, cols], &piece);
            put(&mut target, part.start, &lines, context)?;
        }
    }
    Ok(target)
}
