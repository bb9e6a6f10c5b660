//! Completions, hints and colours for an input that is being typed.

use super::commands::{self, Takes};
use super::input;
use crate::check::standard_modules;
use crate::session::Session;
use crate::syntax::words::{Class, classify};
use std::ops::Range;

pub enum Completion {
    /// Each replaces this many bytes before the cursor.
    Words(usize, Vec<String>),
    /// This many bytes before the cursor start a path.
    Path(usize),
}

/// The tokens before the cursor.
struct Before<'a> {
    text: &'a str,
    tokens: Vec<(Class, Range<usize>)>,
}

impl<'a> Before<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, tokens: classify(text) }
    }

    /// The token before position `end` in the list.
    fn last(&self, end: usize) -> Option<(Class, &'a str)> {
        let (class, range) = self.tokens.get(end.checked_sub(1)?)?;
        Some((*class, &self.text[range.clone()]))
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

    /// For each open bracket, innermost first, the function that it calls.
    fn calls(&self) -> impl Iterator<Item = Option<Vec<&'a str>>> {
        let mut open = Vec::new();
        for (index, (class, _)) in self.tokens.iter().enumerate() {
            match class {
                Class::Open => open.push(index),
                Class::Close => drop(open.pop()),
                _ => {}
            }
        }
        let is_call = |&at: &usize| self.last(at + 1) == Some((Class::Open, "("));
        open.into_iter().rev().map(move |at| self.path(Some(at).filter(is_call)?))
    }
}

/// `text` is the input up to the cursor.
pub fn complete(session: &Session, text: &str) -> Completion {
    let Some((name, argument)) = input::command(text) else { return complete_code(session, text) };
    if text.trim_start().len() == name.len() + 1 {
        let names = commands::starting_with(name).map(|command| command.name.into());
        return Completion::Words(name.len(), names.collect());
    }
    match commands::find(name).map(|command| command.takes) {
        Some(Takes::File) => Completion::Path(argument.trim_start_matches([' ', '"']).len()),
        Some(Takes::Code | Takes::Topic) => complete_code(session, argument),
        _ => Completion::Words(0, Vec::new()),
    }
}

fn complete_code(session: &Session, text: &str) -> Completion {
    let before = Before::new(text);
    let count = before.tokens.len();
    let touching = before.last(count).filter(|_| before.tokens[count - 1].1.end == text.len());
    let (word, end) = match touching {
        Some((Class::OpenText, string)) => return Completion::Path(string.len() - 1),
        Some((Class::Name | Class::Keyword, word)) => (word, count - 1),
        Some((Class::Comment | Class::Text | Class::Number | Class::Close, _)) => {
            return Completion::Words(0, Vec::new());
        }
        _ => ("", count),
    };
    let mut names: Vec<String> = match (before.last(end), before.owners(end)) {
        (Some((_, "import")), _) => standard_modules().map(|(name, _)| name.into()).collect(),
        (_, Some(owners)) if !(owners.is_empty() && word.is_empty()) => {
            session.members(&owners).into_iter().collect()
        }
        _ => Vec::new(),
    };
    if let (Some((_, "(" | ",")), Some(Some(path))) = (before.last(end), before.calls().next()) {
        let parameters = session.function(&path).into_iter().flat_map(|own| own.parameters);
        names.extend(parameters.map(|name| name + "="));
    }
    names.retain(|name| name.starts_with(word));
    Completion::Words(word.len(), names)
}

/// The type of what has been typed, its mistake of shape, or the signature of the call at `cursor`.
pub fn hint(session: &mut Session, text: &str, cursor: usize) -> Option<String> {
    let code = match (input::command(text), input::code(text)) {
        (_, Some(code)) if !code.trim().is_empty() => code,
        (command, _) => {
            let command = commands::find(command?.0)?;
            return Some(format!("{}: {}", command.usage(), command.help));
        }
    };
    let before = Before::new(code.get(..cursor.checked_sub(text.len() - code.len())?)?);
    let signature = |session: &Session, path: Vec<&str>| Some(session.function(&path)?.signature);
    if let Some(call) = before.calls().flatten().find_map(|path| signature(session, path)) {
        return Some(call);
    }
    match session.preview(code)? {
        Ok(ty) if ty.starts_with("function") => {
            before.path(before.tokens.len()).and_then(|path| signature(session, path)).or(Some(ty))
        }
        Ok(ty) => Some(ty),
        Err(error) => error.code.is_about_shapes().then_some(error.message),
    }
}

/// `text` from byte `start` on, in colour.
pub fn highlight(text: &str, start: usize) -> String {
    let code = input::code(text).unwrap_or("");
    let offset = text.len() - code.len();
    let name = input::command(text).map(|(name, _)| {
        let colon = text.len() - text.trim_start().len();
        (Class::Keyword, colon..colon + 1 + name.len())
    });
    let pieces =
        classify(code).into_iter().map(|(class, at)| (class, at.start + offset..at.end + offset));
    let (mut painted, mut done) = (String::new(), start);
    for (class, range) in name.into_iter().chain(pieces).filter(|(_, range)| range.start >= start) {
        let style = match class {
            Class::Keyword => "35",
            Class::Number => "36",
            Class::Text | Class::OpenText => "32",
            Class::Comment => "2",
            Class::Name if text[range.end..].starts_with('(') => "34",
            _ => continue,
        };
        painted +=
            &format!("{}\x1b[{style}m{}\x1b[0m", &text[done..range.start], &text[range.clone()]);
        done = range.end;
    }
    painted + &text[done..]
}
