//! Writing a matrix so that any reader gets its exact values.

use crate::backend::Context;
use crate::formats::dense;
use crate::formats::error::Problem;
use crate::formats::output::write_pieces;
use crate::value::{DType, Element, Scalar, Sparse, Threads, Value};
use std::fmt::Write as _;
use std::io::Write;
use std::ops::Range;

pub fn save(
    out: &mut dyn Write,
    value: &Value,
    threads: &Threads,
    context: &Context,
) -> Result<(), Problem> {
    if let Value::Sparse(sparse) = value {
        let len = sparse.pattern().len();
        out.write_all(header(sparse.dtype(), sparse.shape(), Some(len)).as_bytes())?;
        return write_pieces(out, len, &|part| coordinates(sparse, part), threads, context);
    }
    let matrix = dense(value, context)?;
    let rows = matrix.rows();
    // SciPy crashes on an array with no rows.
    out.write_all(header(matrix.dtype(), matrix.shape(), (rows == 0).then_some(0)).as_bytes())?;
    let piece = |part: Range<usize>| {
        let mut text = String::new();
        let values = part.filter_map(|index| matrix.get(index % rows, index / rows));
        values.for_each(|value| end_line(&mut text, value));
        text
    };
    write_pieces(out, matrix.numel(), &piece, threads, context)
}

/// That of an array, unless there is a number of `coordinates`.
fn header(dtype: DType, [rows, cols]: [usize; 2], coordinates: Option<usize>) -> String {
    let values = if dtype.is_float() { "real" } else { "integer" };
    let (format, count) = match coordinates {
        Some(count) => ("coordinate", format!(" {count}")),
        None => ("array", String::new()),
    };
    format!("%%MatrixMarket matrix {format} {values} general\n{rows} {cols}{count}\n")
}

fn coordinates(sparse: &Sparse, places: Range<usize>) -> String {
    let (pattern, mut text) = (sparse.pattern(), String::new());
    let ends = &pattern.starts()[1..];
    let mut lane = ends.partition_point(|&end| end <= places.start);
    for place in places {
        lane += usize::from(ends[lane] == place);
        let (row, col) = (pattern.filled_rows()[lane], pattern.columns()[place]);
        // Writing to a string cannot fail.
        let _ = write!(text, "{} {} ", row + 1, col + 1);
        sparse.values().get(place, 0).into_iter().for_each(|value| end_line(&mut text, value));
    }
    text
}

/// An f32 gets the digits of its f64 value, since that is the type other readers give it.
fn end_line(text: &mut String, value: Scalar) {
    let _ = match value {
        Scalar::Float(_) => writeln!(text, "{value}"),
        _ => writeln!(text, "{}", i64::from_scalar(value)),
    };
}
