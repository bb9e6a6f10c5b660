//! Writing a matrix as text that reads back exactly.

use super::kind::Kind;
use crate::backend::{Context, scale};
use crate::diagnostic::counted;
use crate::formats::error::Problem;
use crate::formats::output::write_pieces;
use crate::value::{Matrix, Scalar, Threads};
use std::io::Write;
use std::ops::Range;
use std::sync::Arc;

/// A spreadsheet runs a cell that starts with one of these.
pub const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];

pub fn save(
    out: &mut dyn Write,
    matrix: &Matrix,
    names: Option<&[Arc<str>]>,
    separator: u8,
    threads: &Threads,
    context: &Context,
) -> Result<(), Problem> {
    let separator = char::from(separator);
    if let Some(names) = names {
        if names.len() != matrix.cols() {
            let (names, cols) = (counted(names.len(), "name"), counted(matrix.cols(), "column"));
            return Err(Problem::Option(format!("`header=` has {names} for {cols}")));
        }
        writeln!(out, "{}", header(names, separator))?;
    }
    scale::each_piece(matrix, context, |rows| {
        write_pieces(out, rows.numel(), &|part| piece(rows, part, separator), threads, context)
    })
}

fn piece(matrix: &Matrix, part: Range<usize>, separator: char) -> String {
    let mut text = String::new();
    for index in part {
        let (row, col) = (index / matrix.cols(), index % matrix.cols());
        match matrix.get(row, col) {
            // Every reader of numbers takes these, and few take `true`.
            Some(Scalar::Bool(entry)) => text.push(if entry { '1' } else { '0' }),
            _ => matrix.write_entry(row, col, &mut text),
        }
        text.push(if col + 1 == matrix.cols() { '\n' } else { separator });
    }
    text
}

/// One odd name has them all quoted, which is what marks a line such as `"1","2"` as a header.
fn header(names: &[Arc<str>], separator: char) -> String {
    let is_plain = |name: &Arc<str>| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c != separator && (c.is_alphanumeric() || "_. ".contains(c)))
            && Kind::of(name.trim().as_bytes(), &[]) == Kind::Word
    };
    let quote = !names.iter().all(is_plain);
    let cell = |name: &Arc<str>| {
        let guard = if name.trim_start().starts_with(FORMULA_STARTS) { "'" } else { "" };
        if quote { format!("\"{guard}{}\"", name.replace('"', "\"\"")) } else { name.to_string() }
    };
    names.iter().map(cell).collect::<Vec<_>>().join(&separator.to_string())
}
