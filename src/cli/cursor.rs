//! What is being typed at a cursor, and what may complete it: for the REPL and for editors.

use crate::check::standard_modules;
use crate::session::names::Names;
use crate::syntax::words::{Class, classify};
use std::ops::Range;

pub enum Wanted<'a> {
    /// Each word starts with what has been typed. One that ends in `=` names an argument.
    Words {
        typed: &'a str,
        words: Vec<String>,
        /// The names before the last dot; `None` where no name in scope is wanted.
        owners: Option<Vec<&'a str>>,
    },
    /// The cursor is in a string.
    Path { typed: &'a str, is_import: bool },
}

pub struct Call<'a> {
    pub path: Vec<&'a str>,
    /// The last may be empty.
    pub arguments: Vec<Argument<'a>>,
}

/// An argument of a call, or a parameter of a signature.
pub struct Argument<'a> {
    pub bytes: Range<usize>,
    pub first_token: &'a str,
    pub is_named: bool,
}

/// The tokens before the cursor.
pub struct Before<'a> {
    text: &'a str,
    tokens: Vec<(Class, Range<usize>)>,
}

impl<'a> Before<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut tokens = classify(text);
        // A comment matters only while the cursor is in it.
        tokens.retain(|(class, range)| *class != Class::Comment || range.end == text.len());
        Self { text, tokens }
    }

    /// The token before position `end` in the list.
    fn last(&self, end: usize) -> Option<(Class, &'a str)> {
        let (class, range) = self.tokens.get(end.checked_sub(1)?)?;
        Some((*class, &self.text[range.clone()]))
    }

    /// The token that ends at the cursor.
    pub fn touching(&self) -> Option<(Class, &'a str)> {
        let touches = self.tokens.last()?.1.end == self.text.len();
        self.last(self.tokens.len()).filter(|_| touches)
    }

    /// Whether the last token follows a `(` or a comma.
    pub fn starts_item(&self) -> bool {
        matches!(self.last(self.tokens.len().saturating_sub(1)), Some((_, "(" | ",")))
    }

    /// The names in `a.b.` that end at `end`. `None` when a dot follows something else.
    fn owners(&self, mut end: usize) -> Option<Vec<&'a str>> {
        let mut path = Vec::new();
        while let Some((_, ".")) = self.last(end) {
            let (Class::Name, name) = self.last(end - 1)? else { return None };
            path.insert(0, name);
            end -= 2;
        }
        Some(path)
    }

    /// The names in `a.b.f` that end at `end`.
    fn path(&self, end: usize) -> Option<Vec<&'a str>> {
        let (Class::Name, name) = self.last(end)? else { return None };
        Some([self.owners(end - 1)?, vec![name]].concat())
    }

    pub fn last_path(&self) -> Option<Vec<&'a str>> {
        self.path(self.tokens.len())
    }

    /// For each open bracket, innermost first, the call that it starts.
    pub fn calls(&self) -> impl Iterator<Item = Option<Call<'a>>> {
        let mut open = Vec::new();
        for (index, (class, _)) in self.tokens.iter().enumerate() {
            match class {
                Class::Open => open.push(index),
                Class::Close => drop(open.pop()),
                _ => {}
            }
        }
        let is_call = |&at: &usize| {
            self.last(at + 1) == Some((Class::Open, "("))
                && self.last(at.saturating_sub(1)) != Some((Class::Keyword, "fn"))
        };
        open.into_iter().rev().map(move |at| {
            Some(Call { path: self.path(Some(at).filter(is_call)?)?, arguments: self.items(at) })
        })
    }

    /// What stands in the first pair of brackets, as in a signature.
    pub fn first_items(&self) -> Vec<Argument<'a>> {
        let open = self.tokens.iter().position(|(class, _)| *class == Class::Open);
        open.map_or(Vec::new(), |open| self.items(open))
    }

    /// What the commas separate inside the bracket at position `open`.
    fn items(&self, open: usize) -> Vec<Argument<'a>> {
        let word = |index: usize| self.last(index + 1).map_or("", |(_, word)| word);
        let item = |tokens: Range<usize>| {
            let own = &self.tokens[tokens.clone()];
            let ends = own.first().zip(own.last());
            Argument {
                bytes: ends.map_or(0..0, |(first, last)| first.1.start..last.1.end),
                first_token: if own.is_empty() { "" } else { word(tokens.start) },
                is_named: own.len() > 1 && word(tokens.start + 1) == "=",
            }
        };
        let (mut items, mut start, mut end, mut depth) = (Vec::new(), open + 1, open + 1, 0);
        while let Some((class, _)) = self.tokens.get(end) {
            match class {
                Class::Open => depth += 1,
                Class::Close if depth == 0 => break,
                Class::Close => depth -= 1,
                Class::Other if depth == 0 && word(end) == "," => {
                    items.push(item(start..end));
                    start = end + 1;
                }
                _ => {}
            }
            end += 1;
        }
        items.push(item(start..end));
        items
    }

    pub fn complete(&self, names: &Names) -> Wanted<'a> {
        let count = self.tokens.len();
        let is_import = |end| matches!(self.last(end), Some((Class::Keyword, "import")));
        let (typed, end) = match self.touching() {
            Some((Class::OpenText, string)) => {
                return Wanted::Path { typed: &string[1..], is_import: is_import(count - 1) };
            }
            Some((Class::Name | Class::Keyword, word)) => (word, count - 1),
            Some((Class::Comment | Class::Text | Class::Number | Class::Close, _)) => {
                return Wanted::Words { typed: "", words: Vec::new(), owners: None };
            }
            _ => ("", count),
        };
        let owners = self.owners(end).filter(|_| !is_import(end));
        let mut words: Vec<String> = match &owners {
            _ if is_import(end) => standard_modules().map(|(name, _)| name.into()).collect(),
            owners => owners.iter().flat_map(|owners| names.members(owners)).collect(),
        };
        if let (Some((_, "(" | ",")), Some(Some(call))) = (self.last(end), self.calls().next()) {
            let parameters = names.function(&call.path).into_iter().flat_map(|own| own.parameters);
            words.extend(parameters.map(|(name, _)| name + "="));
        }
        words.retain(|word| word.starts_with(typed));
        Wanted::Words { typed, words, owners }
    }
}
