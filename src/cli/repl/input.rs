//! Where one input ends and the next starts.

use super::commands::{self, Takes};
use crate::syntax;

/// Past this, an input is not parsed again at each line while brackets are plainly open.
const LONG_INPUT: usize = 4096;

/// The lines of an input that is not finished.
#[derive(Default)]
pub struct Pending {
    text: String,
    open_brackets: isize,
}

impl Pending {
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a line, or the lines of a paste.
    pub fn completed_by(&mut self, line: &str) -> bool {
        self.text.extend([line, "\n"]);
        self.open_brackets += line.lines().map(syntax::words::bracket_balance).sum::<isize>();
        let is_plainly_open =
            self.text.len() > LONG_INPUT && self.open_brackets > 0 && !line.contains('\n');
        !is_plainly_open && !parts(&self.text).last().is_some_and(|last| goes_on(last))
    }
}

/// The name and the argument of `:name argument`.
pub fn command(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix(':')?;
    Some(rest.split_once(char::is_whitespace).unwrap_or((rest, "")))
}

/// The code in an input, if it has any.
pub fn code(text: &str) -> Option<&str> {
    let Some((name, argument)) = command(text) else { return Some(text) };
    commands::find(name).filter(|command| command.takes == Takes::Code).map(|_| argument)
}

fn goes_on(text: &str) -> bool {
    code(text).is_some_and(|code| {
        let ends_in_help =
            code.lines().last().is_some_and(|line| line.trim_start().starts_with("##"));
        ends_in_help || syntax::is_incomplete(code)
    })
}

/// Each command, and each run of code between commands.
pub fn parts(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        let before = &text[start..end];
        let is_command = |text: &str| text.trim_start().starts_with(':');
        if end > start && (is_command(line) || is_command(before)) && !goes_on(before) {
            parts.push(before);
            start = end;
        }
        end += line.len();
    }
    parts.push(&text[start..]);
    parts
}
