//! Delimited text.
//!
//! The first lines settle the layout. One pass then counts the rows, so that the result is
//! allocated once, and a second parses blocks of them into it in parallel. Text columns and
//! doubtful decimal marks take a census of the whole file in between.

mod census;
mod columns;
mod count;
mod dialect;
mod display;
mod fill;
mod header;
mod kind;
mod layout;
mod notes;
mod preamble;
mod records;
mod table;
#[cfg(test)]
mod tests;
mod window;
mod write;

pub use window::check_start;
pub use write::save;

use super::error::{Flaw, Problem};
use super::number::Notation;
use super::options::{Column, Options};
use super::source::Source;
use crate::backend::Context;
use crate::ir::FileOption::{self, *};
use crate::value::{DType, Matrix, Threads};
use census::Census;
use fill::{Codes, Plan, fill};
use std::sync::Arc;
use table::Table;

pub const READ_OPTIONS: &[FileOption] =
    &[Missing, Header, Skip, Separator, Decimal, FileOption::Column, Text, Coded, Labels];
pub const LEVELS_OPTIONS: &[FileOption] = &[Missing, Header, Skip, Separator, Decimal];

pub fn load(
    source: &Source,
    dtype: DType,
    options: &Options,
    threads: &Threads,
    context: &Context,
) -> Result<Matrix, Problem> {
    read(source, dtype, options, threads, context)
        .map_err(|problem| preamble::advise(problem, source, options, context))
}

fn read(
    source: &Source,
    dtype: DType,
    options: &Options,
    threads: &Threads,
    context: &Context,
) -> Result<Matrix, Problem> {
    let coded = options.coded.iter().map(|(column, _)| column);
    let wanted = names(options.columns.iter().flatten().chain(coded));
    let table = Table::survey(source, options, &wanted, threads, context)?;
    let fields = &table.layout.select(options.columns.as_deref())?;
    let mut codes = vec![None; table.layout.dialect.width];
    for (column, labels) in &options.coded {
        codes[table.layout.field(column)?] = Some(numbered(labels));
    }
    let uncoded = fields.iter().copied().filter(|&field| codes[field].is_none());
    let uncoded: Vec<usize> = uncoded.collect();

    // If the whole file parses as its first block does, a census would have agreed.
    let mut census = Census::take(&table, 1)?;
    if table.blocks.len() > 1 {
        if let Some(notation) = foreseen(&table, &census, &uncoded) {
            let filled = match fill(&table, &Plan { fields, codes: &codes, notation }, dtype) {
                Err(Problem::Content(_)) => None,
                outcome => Some(outcome?),
            };
            if let (false, Some(filled)) = (context.scale.any(filled.is_none())?, filled) {
                return Ok(filled);
            }
        }
        drop(census);
        census = Census::take(&table, table.blocks.len())?;
    }

    let (text, numeric): (Vec<usize>, Vec<usize>) =
        uncoded.iter().partition(|&&field| census.text(field).is_some());
    if !text.is_empty() {
        if !options.codes {
            return Err(text_columns(&table, &census, &text, &numeric).into());
        }
        let labels = census::labels(&table, &text)?;
        text.iter().for_each(|&field| codes[field] = Some(numbered(&labels[field])));
    }
    let notation = notation(&table, &census, &numeric)?;
    fill(&table, &Plan { fields, codes: &codes, notation }, dtype)
}

pub fn levels(
    source: &Source,
    column: &Column,
    options: &Options,
    threads: &Threads,
    context: &Context,
) -> Result<Vec<Arc<str>>, Problem> {
    let table = Table::survey(source, options, &names([column]), threads, context)?;
    let field = table.layout.field(column)?;
    let census = Census::take(&table, table.blocks.len())?;
    let labels = census::labels(&table, &[field])?.swap_remove(field);
    if census.text(field).is_none() && !labels.is_empty() {
        let column = table.layout.spelling(field);
        return Err(Flaw::new(format!("column {column} holds numbers, not labels"))
            .help("load it, and `unique` lists its values")
            .into());
    }
    Ok(labels)
}

fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Vec<&'a str> {
    let name =
        |column: &'a Column| if let Column::Name(name) = column { Some(&**name) } else { None };
    columns.into_iter().filter_map(name).collect()
}

fn numbered(labels: &[Arc<str>]) -> Codes {
    Box::new(labels.iter().cloned().zip(0..).collect())
}

fn notation(table: &Table, census: &Census, numeric: &[usize]) -> Result<Notation, Flaw> {
    match table.options.decimal {
        Some(decimal) => Ok(Notation { decimal, grouping: true }),
        None => census.notation(numeric, table.layout.dialect.separator),
    }
}

/// The notation, if the first block has no text column and leaves no doubt that a later
/// number could slip through.
fn foreseen(table: &Table, opening: &Census, fields: &[usize]) -> Option<Notation> {
    let dialect = table.layout.dialect;
    // A column that is not parsed may yet show what `1.234` means.
    let parses_all = || {
        let mut parsed = vec![false; dialect.width];
        fields.iter().for_each(|&field| parsed[field] = true);
        !parsed.contains(&false)
    };
    let settled = table.options.decimal.is_some()
        || opening.shows_decimal_mark(fields)
        || dialect.separator != b';' && parses_all();
    let numeric = fields.iter().all(|&field| opening.text(field).is_none());
    notation(table, opening, fields).ok().filter(|_| settled && numeric)
}

fn text_columns(table: &Table, census: &Census, text: &[usize], numeric: &[usize]) -> Flaw {
    let layout = &table.layout;
    let list = layout.list(text.iter().copied());
    let subject = match text {
        [_] => format!("column {list} holds"),
        _ => format!("columns {list} hold"),
    };
    let word = census.text(text[0]).expect("a text column has a word");
    let leave_out = match numeric {
        [] => "`columns=` picks columns; if the fields were not split rightly, pass `sep=`".into(),
        [field] => format!("keep the numbers with `columns=({},)`", layout.spelling(*field)),
        _ => format!("keep the numbers with `columns=({})`", layout.list(numeric.iter().copied())),
    };
    Flaw::new(format!("{subject} text, such as {}", word.shown))
        .at(word.line, word.field)
        .help(leave_out)
        .help(r#"`text="codes"` numbers the sorted labels 0, 1, …, and `na=` marks missing values"#)
}
