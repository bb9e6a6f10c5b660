//! Reads a block of a matrix that is on disk.

use super::{PIECE_BYTES, is_turned, pieces, rows_of, turned_if};
use crate::backend::Fault;
use crate::value::{DType, Element, Matrix, Memory, Range, with_element};

/// Reading this much that is not wanted costs as much as one more read.
const GAP_BYTES: usize = 4096;

/// Keeps what it has read, since a block's operands are often views of the same rows.
#[derive(Default)]
pub struct Reader(Vec<Span>);

struct Span {
    of: Matrix,
    start: usize,
    entries: Matrix,
}

impl Reader {
    /// The same entries in memory. A view that is not on disk is given back.
    pub fn read(&mut self, view: &Matrix, memory: &Memory) -> Result<Matrix, Fault> {
        if view.disk().is_none() {
            return Ok(view.clone());
        } else if view.numel() == 0 {
            return Ok(memory.matrix(view.dtype(), view.rows(), view.cols())?);
        }
        let turned = is_turned(view);
        let lines = turned_if(turned, view.stored_part());
        if has_gaps(&lines) || is_thinly_spread(&lines) {
            return Ok(turned_if(turned, packed(&lines, memory)?).repeated_to(view.shape()));
        }
        let (first, end) = (view.offset(), view.offset() + view.span());
        let covers = |span: &&Span| {
            span.of.shares_buffer(view)
                && span.start <= first
                && end <= span.start + span.entries.numel()
        };
        if let Some(span) = self.0.iter().find(covers) {
            return Ok(span.entries.clone().standing_for(view, span.start));
        }
        // Whole rows of the file hold the other columns too.
        let width = if lines.rows() > 1 { lines.strides()[0] } else { 1 };
        let (start, end) =
            (first / width * width, end.next_multiple_of(width).min(view.buffer_len()));
        let entries = read_span(view, start, end - start, memory)?;
        self.0.push(Span { of: view.clone(), start, entries: entries.clone() });
        Ok(entries.standing_for(view, start))
    }
}

/// Reads a piece at a time, and keeps only the entries that are wanted.
fn packed(lines: &Matrix, memory: &Memory) -> Result<Matrix, Fault> {
    let mut packed = memory.matrix(lines.dtype(), lines.rows(), lines.cols())?;
    let line_bytes =
        if has_gaps(lines) { PIECE_BYTES } else { lines.strides()[0] * lines.dtype().bytes() };
    for rows in pieces(lines.rows(), line_bytes) {
        let region = [Range::new(rows.start, rows.len()), Range::new(0, lines.cols())];
        packed.assign(region, &Reader::default().read(&rows_of(lines, rows), memory)?);
    }
    Ok(packed)
}

/// Whether reading all that lies between its entries would take much more memory than they do.
fn is_thinly_spread(lines: &Matrix) -> bool {
    (lines.span() - lines.numel()) * lines.dtype().bytes() > 2 * PIECE_BYTES
}

fn has_gaps(lines: &Matrix) -> bool {
    let ([rows, cols], [down, across]) = (lines.shape(), lines.strides());
    let between_rows = if rows > 1 { down.saturating_sub((cols - 1) * across) } else { 0 };
    between_rows.max(if cols > 1 { across } else { 0 }) * lines.dtype().bytes() > GAP_BYTES
}

/// What one row of a view adds to a block.
pub fn bytes_read_a_row(view: &Matrix) -> usize {
    let part = view.stored_part();
    let entries = match part.rows() < view.rows() || part.numel() == 0 {
        true => 0,
        false if !view.is_far() => part.cols(),
        false if is_turned(view) => part.cols() * part.strides()[0].clamp(1, GAP_BYTES),
        false if has_gaps(&part) => part.cols(),
        false => part.strides()[0].max(part.cols()),
    };
    entries.saturating_mul(view.dtype().bytes())
}

fn read_span(view: &Matrix, start: usize, len: usize, memory: &Memory) -> Result<Matrix, Fault> {
    let disk = view.disk().expect("the caller has looked");
    let mut stored = memory.matrix(disk.stored, 1, len)?;
    stored.write_bytes(|bytes| disk.read(start, bytes))?;
    match view.dtype() {
        dtype if dtype == disk.stored => Ok(stored),
        DType::F32 => converted::<f32>(&stored, memory),
        _ => converted::<f64>(&stored, memory),
    }
}

fn converted<To: Element>(stored: &Matrix, memory: &Memory) -> Result<Matrix, Fault> {
    memory.build(1, stored.cols(), |entries: &mut [To]| {
        with_element!(stored.dtype(), T => {
            let from = stored.as_slice::<T>().unwrap_or_default();
            entries.iter_mut().zip(from).for_each(|(entry, from)| *entry = from.cast());
        });
        Ok(())
    })
}
