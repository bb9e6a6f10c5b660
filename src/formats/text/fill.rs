//! Parsing rows straight into the result.

use super::display::{is_commented, is_formatted};
use super::kind::{Kind, is_missing};
use super::records::{Cell, Cells, Record};
use super::table::{Rows, Table};
use crate::backend::scale::put;
use crate::formats::error::{Flaw, Problem};
use crate::formats::number::{FromText, Notation, plain};
use crate::formats::{convert, portion};
use crate::value::{DType, Matrix, Scalar, with_element};
use std::collections::HashMap;
use std::mem::replace;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

/// Behind a pointer, since a wide table has room for one in each field.
pub type Codes = Box<HashMap<Arc<str>, i64>>;

/// How the file's cells become the result's entries.
pub struct Plan<'a> {
    /// The field of each of the result's columns.
    pub fields: &'a [usize],
    /// For each field, its labels' codes if it is read as text.
    pub codes: &'a [Option<Codes>],
    pub notation: Notation,
}

pub fn fill(table: &Table, plan: &Plan, dtype: DType) -> Result<Matrix, Problem> {
    let parser = Parser::new(table, plan);
    let cols = plan.fields.len();
    if let Some(portion) = portion(dtype, [table.rows, cols], table.context)? {
        let own = with_element!(dtype, T => parser.rows::<T>(portion.rows.clone()))?;
        return Ok(portion.assemble(own, table.context)?);
    }
    with_element!(dtype, T => table.context.memory.build(table.rows, cols, |mut rest: &mut [T]| {
        let parts = table.blocks.iter().filter_map(|block| rest.split_off_mut(..block.rows * cols));
        let work = |_: &mut (), part: &mut [T], rows: Rows| {
            let mut pairs = part.chunks_mut(cols.max(1)).zip(rows);
            pairs.try_for_each(|(entries, row)| parser.row(row?, entries))
        };
        table.visit(parts.collect(), &work).map(drop)
    }))
}

#[derive(Clone, Copy)]
enum Step {
    Skip,
    /// Into this column, trying the commonest spellings first.
    Quick(usize),
    Careful(usize),
}

struct Parser<'a> {
    table: &'a Table<'a>,
    plan: &'a Plan<'a>,
    /// One for each field.
    steps: Vec<Step>,
    /// Columns that repeat an earlier one, with that one.
    copies: Vec<(usize, usize)>,
    /// The markers that are numbers, which match however they are spelt.
    missing_values: Vec<f64>,
}

impl<'a> Parser<'a> {
    fn new(table: &'a Table, plan: &'a Plan) -> Self {
        let value = |marker: &Arc<str>| {
            let read = |decimal| plain(marker.as_bytes(), Notation { decimal, grouping: false });
            f64::from_plain(&read(b'.').or_else(|| read(b','))?)
        };
        let missing_values: Vec<f64> = table.options.missing.iter().filter_map(value).collect();
        let quick = plan.notation.decimal == b'.' && missing_values.is_empty();
        let (mut steps, mut copies) = (vec![Step::Skip; table.layout.dialect.width], Vec::new());
        for (column, &field) in plan.fields.iter().enumerate() {
            match steps[field] {
                Step::Skip if quick && plan.codes[field].is_none() => {
                    steps[field] = Step::Quick(column)
                }
                Step::Skip => steps[field] = Step::Careful(column),
                Step::Quick(first) | Step::Careful(first) => copies.push((column, first)),
            }
        }
        Self { table, plan, steps, copies, missing_values }
    }

    /// Only these rows, into memory or a temporary file.
    fn rows<T: FromText>(&self, wanted: Range<usize>) -> Result<Matrix, Problem> {
        let (Table { blocks, context, .. }, cols) = (self.table, self.plan.fields.len());
        let room = context.scale.room_for(T::DTYPE, [wanted.len(), cols], &context.memory)?;
        let result = Mutex::new(Ok(room));
        let starts = blocks.iter().scan(0, |next, block| Some(replace(next, *next + block.rows)));
        let work = |_: &mut (), start: usize, rows: Rows| {
            let mut entries = Vec::new();
            for (_, row) in (start..wanted.end).zip(rows).filter(|(at, _)| *at >= wanted.start) {
                let filled = entries.len();
                entries.resize(filled + cols, T::default());
                self.row(row?, &mut entries[filled..])?;
            }
            let piece = Matrix::from_vec(entries.len() / cols.max(1), cols, entries);
            let mut result = result.lock().unwrap_or_else(PoisonError::into_inner);
            if let Ok(matrix) = &mut *result
                && let Err(fault) = put(matrix, start.saturating_sub(wanted.start), &piece, context)
            {
                *result = Err(fault);
            }
            Ok(())
        };
        self.table.visit(starts.take_while(|&start| start < wanted.end).collect(), &work)?;
        Ok(result.into_inner().unwrap_or_else(PoisonError::into_inner)?)
    }

    fn row<T: FromText>(&self, row: Record, entries: &mut [T]) -> Result<(), Flaw> {
        let dialect = self.table.layout.dialect;
        let mut cells = Cells::new(row.text, dialect.separator);
        for (field, &step) in self.steps.iter().enumerate() {
            if let Step::Quick(column) = step
                && let Some(value) = cells.next_if(T::from_prefix)
            {
                entries[column] = value;
                continue;
            }
            let cell = cells.next().ok_or_else(|| dialect.ragged(row))?;
            if let Step::Quick(column) | Step::Careful(column) = step {
                entries[column] = self
                    .entry(cell, field)
                    .ok_or_else(|| self.explain(row, field, cell, T::DTYPE))?;
            }
        }
        if !dialect.ends_row(cells) {
            return Err(dialect.ragged(row));
        }
        for &(column, first) in &self.copies {
            entries[column] = entries[first];
        }
        Ok(())
    }

    #[inline(never)]
    fn entry<T: FromText>(&self, cell: Cell, field: usize) -> Option<T> {
        let codes = self.plan.codes[field].as_ref();
        let missing = || convert(Scalar::Float(f64::NAN));
        if let Some(&code) = codes.and_then(|codes| codes.get(&*cell.string())) {
            return convert::<T>(Scalar::Int(code)).filter(|entry| entry.cast::<i64>() == code);
        }
        if is_missing(cell.text, &self.table.options.missing) {
            return missing();
        }
        let number = plain(cell.text, self.plan.notation).filter(|_| codes.is_none())?;
        if self.missing_values.iter().any(|&value| f64::from_plain(&number) == Some(value)) {
            return missing();
        }
        T::from_plain(&number)
    }

    /// Why a cell gave no entry.
    #[cold]
    fn explain(&self, row: Record, field: usize, cell: Cell, dtype: DType) -> Flaw {
        let layout = &self.table.layout;
        let cells = || Cells::new(row.text, layout.dialect.separator);
        if cells().count() != layout.dialect.fields() {
            return layout.dialect.ragged(row);
        }
        let shown = cell.shown();
        let subject = match layout.names {
            Some(_) => format!("{shown} in column {}", layout.spelling(field)),
            None => shown.clone(),
        };
        let is = |what: &str| Flaw::new(format!("{subject} {what}")).at(row.line, field);
        let as_missing = format!("pass `na={shown}` if that marks a missing value");
        let kind = |cell: Cell| Kind::of(cell.text, &self.table.options.missing);

        if let Some(value) = self.entry::<f64>(cell, field) {
            let what = match self.plan.codes[field] {
                _ if value.is_nan() => "is missing, which".into(),
                Some(_) => format!("has the code {value}, which"),
                None => "is a value that".into(),
            };
            is(&format!("{what} {dtype} cannot hold"))
                .help("leave out `dtype=` to load the table as f64")
        } else if self.plan.codes[field].is_some() {
            is("is not among the labels given in `text=`").help(as_missing)
        } else if kind(cell).is_number() {
            let decimal = char::from(self.plan.notation.decimal);
            is(&format!(r#"is not a number when the decimal mark is "{decimal}""#))
                .help("`decimal=` names the mark")
        } else if is_formatted(cell) {
            is("is a number in a percent, currency or accounting format")
                .help("export the column in a plain number format, or leave it out with `columns=`")
                .help("if these are labels, list them in `text=(column = labels)`")
        } else if is_commented(cell) {
            is("is a value with a `#` comment after it")
                .help(
                    "give each comment a line of its own, or leave the column out with `columns=`",
                )
                .help("if these are labels, list them in `text=(column = labels)`")
        } else if cells().any(|cell| kind(cell).is_number()) {
            is("is not a number").help(as_missing)
        } else if layout.last_numbers.is_some_and(|line| line < row.line) {
            is("is not a number")
                .help(as_missing)
                .help("if this line is a note, start it with `# `")
        } else {
            is("is not a number").help(as_missing).help(format!(
                "if this line is the header or holds units, pass `skip={}, header=true`",
                row.line - 1
            ))
        }
    }
}
