//! A `.npy` file that is too large for memory, or is shared between ranks.

use super::{Entries, Header, Stored};
use crate::backend::Context;
use crate::backend::scale::{Portion, pieces, put};
use crate::formats::error::Problem;
use crate::formats::source::Source;
use crate::value::{DType, Matrix};
use std::io::{BufReader, Seek, SeekFrom};
use std::ops::Range;

/// A file in Fortran order must have two dimensions at most.
pub fn load(
    source: &Source,
    header: &Header,
    (dtype, [rows, cols]): (DType, [usize; 2]),
    portion: &Portion,
    context: &Context,
) -> Result<Matrix, Problem> {
    // Any other entry must be checked or decoded, which is done once.
    let is_readable = |stored: &DType| {
        Stored::native(*stored) == header.stored
            && *stored != DType::Bool
            && (*stored == dtype || dtype.is_float())
    };
    let lines = if header.fortran_order { [cols, rows] } else { [rows, cols] };
    let whole = match DType::ALL.into_iter().find(is_readable).zip(source.reopen()?) {
        Some((stored, file)) => Matrix::in_file(file, header.len as u64, [stored, dtype], lines),
        None if header.fortran_order => convert(source, header, dtype, 0..cols, rows, context)?,
        None => {
            let own = convert(source, header, dtype, portion.rows.clone(), cols, context)?;
            return Ok(portion.assemble(own, context)?);
        }
    };
    Ok(portion
        .take_from(&if header.fortran_order { whole.transposed() } else { whole }, context)?)
}

/// Some of the file's lines of `len` entries.
fn convert(
    source: &Source,
    header: &Header,
    dtype: DType,
    lines: Range<usize>,
    len: usize,
    context: &Context,
) -> Result<Matrix, Problem> {
    let (memory, done) = (&context.memory, lines.start * len);
    let mut matrix = context.scale.room_for(dtype, [lines.len(), len], memory)?;
    let mut reader = source.seekable()?;
    reader.seek(SeekFrom::Start(header.len as u64 + done as u64 * header.stored.bytes as u64))?;
    let reader = &mut BufReader::new(reader);
    let mut entries = Entries { reader, stored: header.stored, done, context };
    for rows in pieces(lines.len(), len * dtype.bytes()) {
        let mut piece = memory.matrix(dtype, rows.len(), len)?;
        entries.read(&mut piece, 0, rows.len() * len)?;
        put(&mut matrix, rows.start, &piece, context)?;
    }
    Ok(matrix)
}
