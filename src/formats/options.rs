//! The named arguments of `load`, `save` and `levels`.

use super::error::{FileError, Problem};
use crate::ir::FileOption;
use crate::value::{Scalar, Value};
use std::collections::HashSet;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub(super) enum Column {
    Name(Arc<str>),
    Position(usize),
}

impl Column {
    pub fn from_value(value: &Value) -> Result<Self, Problem> {
        match value {
            Value::Str(name) => Ok(Self::Name((**name).into())),
            _ => count(value).map(Self::Position).ok_or_else(|| {
                Problem::Option("a column is given by its name, or by its position from 0".into())
            }),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Options {
    given: Vec<FileOption>,
    pub(super) columns: Option<Vec<Column>>,
    pub(super) missing: Vec<Arc<str>>,
    pub(super) header: Option<bool>,
    pub(super) names: Option<Vec<Arc<str>>>,
    pub(super) skip: usize,
    /// A space stands for any run of spaces and tabs.
    pub(super) separator: Option<u8>,
    pub(super) decimal: Option<u8>,
    /// Whether text columns become codes by their own sorted labels.
    pub(super) codes: bool,
    /// Columns that become codes by a given list.
    pub(super) coded: Vec<(Column, Vec<Arc<str>>)>,
    pub(super) flatten: bool,
    /// The array to pick; empty when there must be only one.
    pub(super) item: Arc<str>,
}

impl Options {
    pub fn set(&mut self, option: FileOption, value: &Value) -> Result<(), FileError> {
        if !self.given.contains(&option) {
            self.given.push(option);
        }
        self.store(option, value).ok_or_else(|| {
            let (name, wanted) = describe(option);
            FileError::from(Problem::Option(format!("`{name}=` takes {wanted}")))
        })
    }

    fn store(&mut self, option: FileOption, value: &Value) -> Option<()> {
        match option {
            FileOption::Column => {
                let columns = each(value, |item| Column::from_value(item).ok())?;
                self.columns.get_or_insert_default().extend(columns);
            }
            FileOption::Missing => self.missing.extend(each(value, marker)?),
            FileOption::Header => self.header = Some(flag(value)?),
            FileOption::Name => {
                let names = each(value, |item| string(item).filter(|n| !n.trim().is_empty()))?;
                self.names.get_or_insert_default().extend(names);
            }
            FileOption::Skip => self.skip = count(value)?,
            FileOption::Separator => {
                let usable = |c: &u8| !c.is_ascii_alphanumeric() && !b"\"\r\n.+-#".contains(c);
                self.separator = Some(character(value).filter(usable)?);
            }
            FileOption::Decimal => {
                self.decimal = Some(character(value).filter(|c| b".,".contains(c))?);
            }
            FileOption::Text => {
                self.codes = string(value).filter(|s| &**s == "codes").map(|_| true)?
            }
            FileOption::Coded => self.coded.push((Column::Name(string(value)?), Vec::new())),
            FileOption::Labels => {
                let labels = each(value, string)?;
                let distinct = labels.iter().collect::<HashSet<_>>().len() == labels.len();
                self.coded.last_mut()?.1 = distinct.then_some(labels)?;
            }
            FileOption::Item => self.item = string(value)?,
            FileOption::Flatten => self.flatten = flag(value)?,
        }
        Some(())
    }

    pub(super) fn has(&self, option: FileOption) -> bool {
        self.given.contains(&option)
    }

    pub(super) fn blank_is_missing(&self) -> bool {
        self.missing.iter().any(|marker| marker.is_empty())
    }

    /// Refuses any option but those that apply to `task`.
    pub(super) fn allow(&self, allowed: &[FileOption], task: &str) -> Result<(), Problem> {
        match self.given.iter().find(|option| !allowed.contains(option)) {
            Some(&option) => {
                Err(Problem::Option(format!("`{}=` does not apply to {task}", describe(option).0)))
            }
            None => Ok(()),
        }
    }
}

/// The option's name in a script, and what it accepts.
fn describe(option: FileOption) -> (&'static str, &'static str) {
    match option {
        FileOption::Column => ("columns", "names, or positions from 0"),
        FileOption::Missing => ("na", "strings or numbers"),
        FileOption::Header => ("header", "`true` or `false`"),
        FileOption::Name => ("header", "names that are not empty"),
        FileOption::Skip => ("skip", "a number of lines, 0 or more"),
        FileOption::Separator => (
            "sep",
            r#"one ASCII character that cannot be part of a number, such as ",", ";", "\t" or " ""#,
        ),
        FileOption::Decimal => ("decimal", r#""." or ",""#),
        FileOption::Text | FileOption::Coded => ("text", r#""codes", or a record of label lists"#),
        FileOption::Labels => ("text", "lists of strings in which no label repeats"),
        FileOption::Item => ("name", "a string"),
        FileOption::Flatten => ("flatten", "`true` or `false`"),
    }
}

/// Reads a list's items, or a single value as a list of one.
fn each<T>(value: &Value, read: impl Fn(&Value) -> Option<T>) -> Option<Vec<T>> {
    match value {
        Value::List(list) => list.items().iter().map(read).collect(),
        _ => Some(vec![read(value)?]),
    }
}

fn string(value: &Value) -> Option<Arc<str>> {
    if let Value::Str(text) = value { Some((**text).into()) } else { None }
}

fn character(value: &Value) -> Option<u8> {
    if let &[byte] = string(value)?.as_bytes() { Some(byte) } else { None }
}

fn marker(value: &Value) -> Option<Arc<str>> {
    match value {
        Value::Scalar(Scalar::Int(number)) => Some(number.to_string().into()),
        Value::Scalar(Scalar::Float(number)) => Some(number.to_string().into()),
        _ => string(value).map(|text| text.trim().into()),
    }
}

fn flag(value: &Value) -> Option<bool> {
    if let Value::Scalar(Scalar::Bool(flag)) = value { Some(*flag) } else { None }
}

fn count(value: &Value) -> Option<usize> {
    match value {
        Value::Scalar(number @ (Scalar::Int(_) | Scalar::Float(_))) => {
            super::convert::<i64>(*number)?.try_into().ok()
        }
        _ => None,
    }
}
