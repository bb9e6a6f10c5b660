//! Finding the fields that `columns=` and `text=` mean.

use super::layout::Layout;
use super::write::FORMULA_STARTS;
use crate::diagnostic::{closest, counted};
use crate::formats::error::{Flaw, shown};
use crate::formats::options::Column;
use std::collections::HashMap;

/// The most names that a message lists.
const LISTED: usize = 20;

/// The fields that have each name, as it is spelt and in lower case.
#[derive(Default)]
pub struct NameIndex {
    exact: HashMap<String, Vec<usize>>,
    folded: HashMap<String, Vec<usize>>,
}

impl NameIndex {
    fn new(names: &[String]) -> Self {
        let mut index = Self::default();
        for (field, name) in names.iter().enumerate() {
            index.exact.entry(name.clone()).or_default().push(field);
            index.folded.entry(unguarded(name).to_lowercase()).or_default().push(field);
        }
        index
    }
}

impl Layout {
    /// The fields of the result's columns.
    pub fn select(&self, columns: Option<&[Column]>) -> Result<Vec<usize>, Flaw> {
        match columns {
            Some(columns) => columns.iter().map(|column| self.field(column)).collect(),
            None => Ok((self.label_fields..self.dialect.width).collect()),
        }
    }

    /// Positions count the columns that a plain `load` gives, so not the row labels.
    pub fn field(&self, column: &Column) -> Result<usize, Flaw> {
        let count = self.dialect.width - self.label_fields;
        match column {
            Column::Name(name) => self.named(name),
            Column::Position(position) if *position < count => Ok(position + self.label_fields),
            Column::Position(position) => {
                let columns = counted(count, "column");
                Err(Flaw::new(format!("there is no column {position}: the table has {columns}"))
                    .help("positions start at 0"))
            }
        }
    }

    fn named(&self, wanted: &str) -> Result<usize, Flaw> {
        let Some(names) = &self.names else {
            return Err(Flaw::new(format!("there is no header to find {} in", shown(wanted)))
                .help("choose columns by position, as in `columns=(0, 2)`"));
        };
        let index = self.index.get_or_init(|| NameIndex::new(names));
        let found =
            index.exact.get(wanted).or_else(|| index.folded.get(&wanted.trim().to_lowercase()));
        let found = found.map_or(&[][..], Vec::as_slice);
        match *found {
            [field] => Ok(field),
            [] => {
                let flaw = Flaw::new(format!("no column is named {}", shown(wanted)));
                Err(flaw.help(match closest(wanted, names.iter().map(String::as_str)) {
                    Some(name) => format!("did you mean {}?", shown(name)),
                    None => format!("the columns are {}", self.list(0..names.len())),
                }))
            }
            _ => Err(Flaw::new(format!("{} columns are named {}", found.len(), shown(wanted)))
                .help("choose one by its position, counting from 0")),
        }
    }

    /// The field as `columns=` would give it.
    pub fn spelling(&self, field: usize) -> String {
        match &self.names {
            Some(names) if !names[field].is_empty() || field < self.label_fields => {
                shown(&names[field])
            }
            _ => (field - self.label_fields).to_string(),
        }
    }

    pub fn list(&self, fields: impl Iterator<Item = usize>) -> String {
        let mut spellings: Vec<_> = fields.take(LISTED + 1).map(|f| self.spelling(f)).collect();
        if let Some(excess) = spellings.get_mut(LISTED) {
            *excess = "…".into();
        }
        spellings.join(", ")
    }
}

/// A name without the apostrophe that keeps a spreadsheet from taking it for a formula.
fn unguarded(name: &str) -> &str {
    name.strip_prefix('\'').filter(|rest| rest.starts_with(FORMULA_STARTS)).unwrap_or(name)
}
