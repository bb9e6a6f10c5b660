//! Counting a table's rows, and finding where they end.

use super::dialect::{Dialect, Role};
use super::kind::{Kind, is_missing};
use super::layout::Layout;
use super::notes::{Notes, is_note};
use super::records::{Cell, Cells, Record, SPACES};
use crate::formats::Options;
use crate::formats::error::Flaw;

const SUMMARIES: [&str; 7] = ["all", "total", "totals", "grand total", "sum", "mean", "average"];

/// With one column, a blank line is all that an empty cell leaves.
pub fn is_row(role: Role, dialect: Dialect) -> bool {
    match role {
        Role::Row | Role::Empty => true,
        Role::Blank => dialect.fields() == 1,
        Role::Comment => false,
    }
}

/// Whether a comment may be a row that starts with the `###` of a cell too narrow for its number.
fn is_overflow(record: Record, dialect: Dialect) -> bool {
    let mut cells = Cells::new(record.text, dialect.separator);
    let is_hashes = |cell: Cell| cell.text.len() >= 3 && cell.text.iter().all(|&b| b == b'#');
    cells.clone().count() == dialect.fields()
        && cells.next().is_some_and(is_hashes)
        && (dialect.separator != SPACES || cells.all(is_hashes))
}

/// Below several lines of header, pandas gives the name of its index a line of its own.
fn check_index_name(record: Record, dialect: Dialect, options: &Options) -> Result<(), Flaw> {
    let mut cells = Cells::new(record.text, dialect.separator);
    let word = cells.next().filter(|cell| Kind::of(cell.text, &options.missing) == Kind::Word);
    match word.filter(|_| dialect.width > 1 && cells.all(|cell| cell.text.is_empty())) {
        Some(name) => {
            Err(Flaw::new("this line could name the row labels, or be a row with no values")
                .at(record.line, 0)
                .help(format!(
                    "pass `na={}` to load it; `[1:, :]` then leaves it out",
                    name.shown()
                )))
        }
        None => Ok(()),
    }
}

#[derive(Default)]
pub struct Count {
    pub rows: usize,
    /// The rows up to the last that has data; empty rows and notes may stand below it.
    pub filled: usize,
    /// The last blank line or empty row, if no data has followed.
    gap: Option<Role>,
    pub notes: Notes,
    first_blank: Option<usize>,
    /// How many rows are labelled as totals, and the last one's row count, line and label.
    totals: usize,
    last_total: (usize, usize, String),
}

impl Count {
    pub fn add(&mut self, record: Record, layout: &Layout, options: &Options) -> Result<(), Flaw> {
        let dialect = layout.dialect;
        let role = dialect.role(record.text);
        self.rows += usize::from(is_row(role, dialect));
        if role == Role::Blank && is_row(role, dialect) {
            self.first_blank.get_or_insert(record.line);
        }
        match role {
            Role::Comment if self.filled > 0 && record.text.starts_with(b"# rows: ") => {
                return Err(Flaw::new("another Octave variable starts here")
                    .on_line(record.line)
                    .help("save each variable to a file of its own"));
            }
            Role::Comment if is_overflow(record, dialect) => {
                return Err(Flaw::new("these `#` signs could be a comment, or hide a number")
                    .at(record.line, 0)
                    .help("if a spreadsheet wrote them, widen the column and export it again")
                    .help("if this is a comment, start it with `# `"));
            }
            Role::Comment => return self.notes.check_comment(record, self.gap.is_some(), layout),
            Role::Blank | Role::Empty => {
                self.gap = Some(role);
                return Ok(());
            }
            Role::Row
                if self.filled > 0 && self.gap.is_some_and(|gap| is_note(record, dialect, gap)) =>
            {
                return Ok(());
            }
            Role::Row => self.notes.add_row(record, self.gap.is_some(), layout, options),
        }
        self.gap = None;
        self.filled = self.rows;
        if let Some(line) = self.first_blank.take()
            && !options.blank_is_missing()
        {
            return Err(Flaw::new(
                "in a single column, a blank line could be a missing value or a gap",
            )
            .at(line, 0)
            .help(r#"pass `na=""` to read blank lines as NaN"#));
        }
        if self.rows == 1 && options.skip > 0 {
            check_index_name(record, dialect, options)?;
        }
        if !record.text[0].is_ascii_digit()
            && let Some(label) = Cells::new(record.text, dialect.separator).next()
            && let name = label.text.strip_suffix(b":").unwrap_or(label.text)
            && SUMMARIES.iter().any(|word| name.eq_ignore_ascii_case(word.as_bytes()))
        {
            self.totals += 1;
            self.last_total = (self.rows, record.line, label.string().into_owned());
        }
        Ok(())
    }

    /// Leaving out the label's column would otherwise make the totals one more observation.
    pub fn check_totals(&self, options: &Options) -> Result<(), Flaw> {
        let (row, line, label) = &self.last_total;
        let lone_last = self.totals == 1 && *row == self.filled && *row > 2;
        if !lone_last || is_missing(label.as_bytes(), &options.missing) {
            return Ok(());
        }
        Err(Flaw::new(format!("the last row is labelled {label:?}, so it may not be data"))
            .at(*line, 0)
            .help(format!("pass `na={label:?}` to load it; `[:-1, :]` then leaves it out")))
    }
}
