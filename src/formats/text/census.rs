//! What each column holds, which settles the text columns and the notation of numbers.

use super::display::{is_commented, is_formatted, is_formula_error};
use super::kind::{Kind, Marks, is_missing};
use super::records::{Cell, Cells};
use super::table::{Rows, Table};
use crate::formats::error::{Flaw, Problem};
use crate::formats::number::Notation;
use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

/// The first cell of some kind.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Example {
    pub line: usize,
    pub field: usize,
    pub shown: String,
}

/// Words take the slot after the numbers'.
const WORD: usize = Marks::COUNT;

#[derive(Default)]
struct Tally {
    numbers: usize,
    words: usize,
    /// The words that do not stand for a number, as `5%` and `#DIV/0!` do.
    labels: usize,
    examples: Vec<(usize, Example)>,
}

impl Tally {
    fn example(&self, slot: usize) -> Option<&Example> {
        self.examples.iter().filter(|(own, _)| *own == slot).map(|(_, example)| example).min()
    }
}

pub struct Census(Vec<Tally>);

impl Census {
    /// Counts the cells of the first `blocks` blocks.
    pub fn take(table: &Table, blocks: usize) -> Result<Self, Problem> {
        let (width, markers) = (table.layout.dialect.width, &table.options.missing);
        let count = |tally: &mut Tally, cell: Cell, line, field| {
            let (slot, count) = match Kind::of(cell.text, markers) {
                Kind::Missing => return,
                Kind::Word => {
                    tally.labels += usize::from(
                        !is_formatted(cell) && !is_commented(cell) && !is_formula_error(cell.text),
                    );
                    (WORD, &mut tally.words)
                }
                Kind::Number(marks) => (marks as usize, &mut tally.numbers),
            };
            *count += 1;
            if slot != Marks::None as usize && tally.examples.iter().all(|(own, _)| *own != slot) {
                tally.examples.reserve_exact(1);
                tally.examples.push((slot, Example { line, field, shown: cell.shown() }));
            }
        };
        let mut threads = for_each_cell(table, blocks, &count)?;
        let mut total = threads.pop().unwrap_or_default();
        total.resize_with(width, Tally::default);
        for tallies in threads {
            for (total, tally) in total.iter_mut().zip(tallies) {
                total.numbers += tally.numbers;
                total.words += tally.words;
                total.labels += tally.labels;
                total.examples.extend(tally.examples);
            }
        }
        Ok(Self(total))
    }

    /// The first word of a text column; `None` for any other.
    pub fn text(&self, field: usize) -> Option<&Example> {
        let tally = &self.0[field];
        tally.example(WORD).filter(|_| tally.labels > 0 && tally.words > tally.numbers)
    }

    fn first(&self, fields: &[usize], kinds: &[Marks]) -> Option<&Example> {
        let tallies = fields.iter().map(|&field| &self.0[field]);
        tallies
            .flat_map(|tally| kinds.iter().filter_map(|&marks| tally.example(marks as usize)))
            .min()
    }

    /// Whether some number can only be read with one of the two decimal marks.
    pub fn shows_decimal_mark(&self, fields: &[usize]) -> bool {
        self.first(fields, POINTS).or(self.first(fields, COMMAS)).is_some()
    }

    /// The one notation that reads the numbers in `fields`. Where they leave that open, the
    /// table's other numbers may settle it.
    pub fn notation(&self, fields: &[usize], separator: u8) -> Result<Notation, Flaw> {
        let all: Vec<usize> = (0..self.0.len()).filter(|&f| self.text(f).is_none()).collect();
        let doubtful = self.first(fields, &[Marks::PointOrGroup, Marks::CommaOrGroup]);
        let widen = doubtful.is_some() && !self.shows_decimal_mark(fields);
        let witnesses = if widen { &all } else { fields };

        let (point, comma) = (self.first(witnesses, POINTS), self.first(witnesses, COMMAS));
        if let (Some(point), Some(comma)) = (point, comma) {
            let (first, second) = (point.min(comma), point.max(comma));
            let message = format!(
                "{} has another decimal mark than {} on line {}",
                second.shown, first.shown, first.line
            );
            return Err(Flaw::new(message).at(second.line, second.field).help(
                "correct the cell, or load the columns apart with `columns=` and `decimal=`",
            ));
        }
        let grouping = self.first(witnesses, &[Marks::GroupedPoint, Marks::GroupedComma]).is_some();
        // Semicolons come from places where a point may set off thousands.
        let unsettled: &[Marks] = match (point, comma) {
            _ if grouping => &[],
            (_, Some(_)) => &[Marks::PointOrGroup],
            (None, _) if separator == b';' => &[Marks::PointOrGroup, Marks::CommaOrGroup],
            _ => &[Marks::CommaOrGroup],
        };
        if let Some(Example { line, field, shown }) = self.first(fields, unsettled) {
            let message = format!("the mark in {shown} could be decimal, or set off thousands");
            return Err(Flaw::new(message)
                .at(*line, *field)
                .help(r#"name the decimal mark with `decimal="."` or `decimal=","`"#));
        }
        Ok(Notation { decimal: if comma.is_some() { b',' } else { b'.' }, grouping })
    }
}

const POINTS: &[Marks] = &[Marks::Point, Marks::GroupedPoint];
const COMMAS: &[Marks] = &[Marks::Comma, Marks::GroupedComma];

/// For each field, its sorted labels if it is one of `fields`, else none.
pub fn labels(table: &Table, fields: &[usize]) -> Result<Vec<Vec<Arc<str>>>, Problem> {
    let mut wanted = vec![false; table.layout.dialect.width];
    fields.iter().for_each(|&field| wanted[field] = true);
    let markers = &table.options.missing;
    let collect = |labels: &mut HashSet<Arc<str>>, cell: Cell, _, field: usize| {
        if wanted[field] && !is_missing(cell.text, markers) {
            let label = cell.string();
            if !labels.contains(&*label) {
                labels.insert(label.into());
            }
        }
    };
    let mut sorted = vec![BTreeSet::new(); wanted.len()];
    for sets in for_each_cell(table, table.blocks.len(), &collect)? {
        sorted.iter_mut().zip(sets).for_each(|(sorted, set)| sorted.extend(set));
    }
    Ok(sorted.into_iter().map(Vec::from_iter).collect())
}

/// Each thread keeps a state for each field. `see` gets a cell with its line and field.
fn for_each_cell<State: Default + Send>(
    table: &Table,
    blocks: usize,
    see: &(impl Fn(&mut State, Cell, usize, usize) + Sync),
) -> Result<Vec<Vec<State>>, Problem> {
    let dialect = table.layout.dialect;
    table.visit(vec![(); blocks], &|states: &mut Vec<State>, (), rows: Rows| {
        states.resize_with(dialect.width, State::default);
        for row in rows {
            let row = row?;
            let mut cells = Cells::new(row.text, dialect.separator);
            for (field, state) in states.iter_mut().enumerate() {
                see(state, cells.next().ok_or_else(|| dialect.ragged(row))?, row.line, field);
            }
            if !dialect.ends_row(cells) {
                return Err(dialect.ragged(row));
            }
        }
        Ok(())
    })
}
