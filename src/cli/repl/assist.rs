//! Completions, hints and colours for an input that is being typed.

use super::commands::{self, Takes};
use super::input;
use crate::cli::cursor::{Before, Wanted};
use crate::session::{Session, names::Names};
use crate::syntax::words::{Class, classify};

pub enum Completion {
    /// Each replaces this many bytes before the cursor.
    Words(usize, Vec<String>),
    /// This many bytes before the cursor start a path.
    Path(usize),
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
    match Before::new(text).complete(&session.names()) {
        Wanted::Words { typed, mut words, owners } => {
            // Every name that there is would only fill the screen.
            if typed.is_empty() && owners.is_some_and(|owners| owners.is_empty()) {
                words.retain(|word| word.ends_with('='));
            }
            Completion::Words(typed.len(), words)
        }
        Wanted::Path { typed, .. } => Completion::Path(typed.len()),
    }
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
    let signature = |names: &Names, path: &[&str]| Some(names.function(path)?.signature);
    let names = session.names();
    if let Some(call) = before.calls().flatten().find_map(|call| signature(&names, &call.path)) {
        return Some(call);
    }
    let named = before.last_path().and_then(|path| signature(&names, &path));
    match session.preview(code)? {
        Ok(ty) if ty.starts_with("function") => named.or(Some(ty)),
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
