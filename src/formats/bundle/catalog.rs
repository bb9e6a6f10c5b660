//! The names in an open file, seen as a tree, and the reading of one array.

use super::{Archive, join};
use crate::backend::Context;
use crate::diagnostic::closest;
use crate::formats::error::{Flaw, Problem};
use crate::formats::npy::{self, Header};
use crate::value::{DType, Matrix, Value};
use std::collections::BTreeSet;

/// The most names that a message lists.
const MAX_LISTED: usize = 20;

pub struct Catalog<'a> {
    archive: Box<dyn Archive + 'a>,
    names: BTreeSet<String>,
    pub flatten: bool,
    pub context: &'a Context,
}

impl<'a> Catalog<'a> {
    pub fn new(archive: Box<dyn Archive + 'a>, flatten: bool, context: &'a Context) -> Self {
        let names = archive.names().into_iter().collect();
        Self { archive, names, flatten, context }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn is_note(&self, name: &str) -> bool {
        self.has(name) && self.archive.is_note(name)
    }

    /// Every name inside `parent`, and the first step of the way there.
    pub fn inside(&self, parent: &str) -> impl Iterator<Item = (&str, &str)> + use<'_, 'a> {
        let prefix = join(parent, "");
        self.names.range(prefix.clone()..).map_while(move |name| {
            Some((name.as_str(), name.strip_prefix(&prefix)?.split('.').next()?))
        })
    }

    /// Whether SciPy's arrays for a sparse matrix lie inside `name`.
    pub fn is_sparse(&self, name: &str) -> bool {
        let has = |key: &&str| self.has(&join(name, key));
        ["format", "shape", "data"].iter().all(has)
            && ["indptr", "offsets", "row", "coords"].iter().any(has)
    }

    /// The names, with each sparse matrix as one.
    pub fn items(&self) -> BTreeSet<&str> {
        let items = self.names.iter().map(|name| match name.rsplit_once('.') {
            Some((parent, _)) if self.is_sparse(parent) => parent,
            _ => name.as_str(),
        });
        items.collect()
    }

    pub fn missing(&self, name: &str) -> Problem {
        let items = self.items();
        // In a large file, the neighbours say more than the first names do.
        let mut near = name;
        while !near.is_empty() && self.inside(near).next().is_none() {
            near = near.rsplit_once('.').map_or("", |(parent, _)| parent);
        }
        let prefix = if items.len() > MAX_LISTED { join(near, "") } else { String::new() };
        let listed = Vec::from_iter(items.iter().copied().filter(|item| item.starts_with(&prefix)));
        let among = if listed.len() < items.len() { ", among others" } else { "" };
        let what = if near == name { "array" } else { "item" };
        let held = listing(&listed);
        let flaw = Flaw::new(format!("there is no {what} `{name}`; the file has {held}{among}"));
        match closest(name, items) {
            Some(meant) => flaw.help(format!("the nearest name is `{meant}`")).into(),
            None => flaw.into(),
        }
    }

    pub fn header(&mut self, name: &str) -> Result<Header, Problem> {
        if !self.has(name) {
            return Err(self.missing(name));
        }
        self.archive.header(name).map_err(|problem| problem.about(name))
    }

    pub fn matrix(
        &mut self,
        name: &str,
        header: &Header,
        dtype: DType,
        flatten: bool,
    ) -> Result<Matrix, Problem> {
        let mut read = || {
            let [rows, cols] = header.matrix_shape(flatten)?;
            self.context.memory.check_matrix(dtype, rows, cols)?;
            let mut entries = self.archive.entries(name, header)?;
            npy::read_matrix(&mut entries, header, [rows, cols], dtype, self.context)
        };
        read().map_err(|problem| problem.about(name))
    }

    pub fn strings(&mut self, name: &str, header: &Header) -> Result<Vec<Value>, Problem> {
        let mut read =
            || npy::read_strings(&mut self.archive.entries(name, header)?, header, self.context);
        read().map_err(|problem| problem.about(name))
    }

    pub fn string(&mut self, name: &str) -> Result<Value, Problem> {
        let header = self.header(name)?;
        let is_one = header.stored.is_text() && header.numel() == 1;
        let mut strings = if is_one { self.strings(name, &header)? } else { Vec::new() };
        strings.pop().ok_or_else(|| unlike(name, &header, "a string"))
    }
}

pub fn unlike(name: &str, header: &Header, wanted: &str) -> Problem {
    let found = match (&header.shape[..], header.stored.is_text()) {
        (shape, _) if shape == super::NONE_SHAPE => "`none`".into(),
        ([], true) => "a string".into(),
        ([], false) => "a number".into(),
        ([len], true) => format!("an array of {len} strings"),
        ([len], false) => format!("an array of {len} numbers"),
        (_, true) => format!("a {} array of strings", header.show_shape()),
        (_, false) => format!("a {} array", header.show_shape()),
    };
    Flaw::new(format!("`{name}` is {found}, where {wanted} is needed")).into()
}

pub fn listing(names: &[&str]) -> String {
    let shown = names.iter().take(MAX_LISTED).map(|name| format!("`{}`", name.escape_debug()));
    let shown = Vec::from_iter(shown).join(", ");
    match names.len() {
        0 => "no arrays".into(),
        len if len > MAX_LISTED => format!("{shown} and {} more", len - MAX_LISTED),
        _ => shown,
    }
}
