//! Values as `print` shows them.

#[cfg(test)]
mod tests;

use super::{DType, Matrix, Scalar, Sparse, Value};
use crate::diagnostic::counted;
use std::fmt::{self, Write};

pub(super) const LINE_WIDTH: usize = 100;
const SIGNIFICANT_DIGITS: usize = 6;
/// A matrix with more rows than this shows only `EDGE_ROWS` at each end.
const MAX_ROWS: usize = 20;
const EDGE_ROWS: usize = 6;
const COLUMN_GAP: &str = "  ";

/// The shortest text that reads back as `value` in its own type.
fn write_float<T>(out: &mut impl Write, value: T) -> fmt::Result
where
    T: Copy + Into<f64> + fmt::Display + fmt::LowerExp,
{
    let size = value.into().abs();
    if size.is_nan() {
        out.write_str("nan")
    } else if size == 0.0 || (1e-4..1e16).contains(&size) {
        write!(out, "{value}")
    } else {
        write!(out, "{value:e}")
    }
}

/// The digits and the power of ten of a finite number.
pub(super) fn scientific(number: f64, decimals: usize) -> (String, i32) {
    let text = format!("{number:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

/// Without zeros at the end of the fraction.
pub(super) fn trimmed(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}

/// An entry for people. Up to nine digits before the point are all kept, since they may be a count.
pub(super) fn rounded(entry: Scalar) -> String {
    match entry {
        Scalar::Float(number) if number.is_finite() => {
            let (digits, exponent) = scientific(number, SIGNIFICANT_DIGITS - 1);
            if !(-4..9).contains(&exponent) {
                return format!("{}e{exponent}", trimmed(&digits));
            }
            let decimals = (SIGNIFICANT_DIGITS as i32 - 1 - exponent).max(0) as usize;
            trimmed(&format!("{number:.decimals$}")).into()
        }
        exact => exact.to_string(),
    }
}

/// Cells of one width, with their decimal points in line.
fn aligned(cells: Vec<String>) -> Vec<String> {
    let split = |cell: &str| {
        let is_number = |head: &str| head.ends_with(|last: char| last.is_ascii_digit());
        let point = cell.find(['.', 'e']).filter(|&at| is_number(&cell[..at]));
        let (head, tail) = cell.split_at(point.unwrap_or(cell.len()));
        (head.chars().count(), tail.chars().count())
    };
    let (before, after) =
        cells.iter().map(|cell| split(cell)).fold((0, 0), |a, b| (a.0.max(b.0), a.1.max(b.1)));
    let pad = |cell: String| {
        let (head, tail) = split(&cell);
        format!("{}{cell}{}", " ".repeat(before - head), " ".repeat(after - tail))
    };
    cells.into_iter().map(pad).collect()
}

/// `None` stands for those that are left out.
fn shown_lines(count: usize) -> Vec<Option<usize>> {
    if count <= MAX_ROWS {
        return (0..count).map(Some).collect();
    }
    (0..EDGE_ROWS).map(Some).chain([None]).chain((count - EDGE_ROWS..count).map(Some)).collect()
}

/// The shape, type and count, then the first and last entries with their positions.
pub(super) fn listing(sparse: &Sparse, entry: &dyn Fn(Scalar) -> String) -> String {
    let ([rows, cols], pattern) = (sparse.shape(), sparse.pattern());
    let count = counted(pattern.len(), "non-zero");
    let mut text = format!("{rows}×{cols} {}, sparse with {count}", sparse.dtype());
    let line = |place: usize| {
        let lane = pattern.starts().partition_point(|&start| start <= place) - 1;
        let position = format!("[{}, {}]", pattern.filled_rows()[lane], pattern.columns()[place]);
        Some((position, entry(sparse.values().get(place, 0)?)))
    };
    let lines = shown_lines(pattern.len()).into_iter();
    let (positions, values): (Vec<_>, Vec<_>) =
        lines.map(|place| place.and_then(line).unwrap_or(("⋮".into(), String::new()))).unzip();
    let width = positions.iter().map(|position| position.chars().count()).max().unwrap_or(0);
    for (position, value) in positions.iter().zip(aligned(values)) {
        text += format!("\n{COLUMN_GAP}{position:width$}{COLUMN_GAP}{value}").trim_end();
    }
    text
}

/// The shape and type, then as many of the outer rows and columns as fit in `width`.
pub(super) fn table(matrix: &Matrix, width: usize, entry: &dyn Fn(Scalar) -> String) -> String {
    let [rows, cols] = matrix.shape();
    let mut text = format!("{rows}×{cols} {}", matrix.dtype());
    if matrix.numel() == 0 {
        return text;
    }
    let shown = shown_lines(rows);
    let column = |col| {
        let cell = |row: &Option<usize>| matrix.get((*row)?, col).map(entry);
        aligned(shown.iter().map(|row| cell(row).unwrap_or_else(|| "⋮".into())).collect())
    };

    let (mut left, mut right, mut used) = (Vec::new(), Vec::new(), 0);
    for taken in 0..cols {
        let from_left = left.len() <= right.len();
        let cells = column(if from_left { left.len() } else { cols - 1 - right.len() });
        used += COLUMN_GAP.len() + cells[0].chars().count();
        let ellipsis = if taken + 1 < cols { COLUMN_GAP.len() + 1 } else { 0 };
        if taken > 0 && used + ellipsis > width {
            let dots = |row: &Option<usize>| if row.is_some() { "…" } else { "⋱" }.to_string();
            left.push(shown.iter().map(dots).collect());
            break;
        }
        if from_left { &mut left } else { &mut right }.push(cells);
    }
    for line in 0..shown.len() {
        text.push('\n');
        for cells in left.iter().chain(right.iter().rev()) {
            text.extend([COLUMN_GAP, &cells[line]]);
        }
        text.truncate(text.trim_end_matches(' ').len());
    }
    text
}

impl Matrix {
    /// The matrix for people, in lines of at most `width` characters where one column fits.
    pub fn display(&self, width: usize) -> String {
        table(self, width, &rounded)
    }

    /// Appends the shortest text that reads back as this entry, in the matrix's element type.
    /// A bool is `true` or `false`.
    pub fn write_entry(&self, row: usize, col: usize, out: &mut String) {
        // Writing to a string cannot fail.
        let _ = match self.get(row, col) {
            Some(Scalar::Float(entry)) if self.dtype() == DType::F32 => {
                write_float(out, entry as f32)
            }
            Some(Scalar::Float(entry)) => write_float(out, entry),
            Some(entry) => write!(out, "{entry}"),
            None => Ok(()),
        };
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Scalar::Bool(value) => write!(f, "{value}"),
            Scalar::Int(value) => write!(f, "{value}"),
            Scalar::Float(value) => write_float(f, value),
        }
    }
}

impl fmt::Display for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.display(LINE_WIDTH))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Empty => f.write_str("none"),
            Value::Scalar(scalar) => scalar.fmt(f),
            Value::Str(text) => f.write_str(text),
            Value::Matrix(matrix) => matrix.fmt(f),
            Value::Sparse(sparse) => f.write_str(&listing(sparse, &rounded)),
            Value::List(list) => {
                let items: Vec<_> = list.items().iter().map(Value::to_string).collect();
                write!(f, "list({})", items.join(", "))
            }
        }
    }
}
