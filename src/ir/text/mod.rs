//! The instruction list as text. `docs/instructions.md` describes the format.

mod build;
mod lexer;
mod literal;
mod names;
#[cfg(any(test, feature = "cli"))]
mod print;
#[cfg(test)]
mod tests;
mod tree;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/mxir.rs"
);

#[cfg(any(test, feature = "cli"))]
pub use print::print;

use super::Program;
use crate::diagnostic::{Code, Diagnostic, SourceId, Span};
use lalrpop_util::ParseError;
use lexer::Token;
use tree::{Mistake, Symbols};

const MAGIC: &str = "mxir";
const VERSION: &str = "1";

/// Reads a program without verifying it. `text` must be the text of `source`.
pub fn parse(source: SourceId, text: &str) -> Result<Program, Diagnostic> {
    let read = || {
        let tokens = lexer::tokens(text, after_header(text)?);
        let mut symbols = Symbols::new(text);
        let functions = grammar::ProgramParser::new().parse(&mut symbols, tokens);
        build::program(source, &symbols, functions.map_err(explain)?)
    };
    read().map_err(|Mistake { at, message, help }| {
        let span = Span::new(source, at.start, at.end);
        let mut error = Diagnostic::error(Code::IrText, message).at(span).label(span, "here");
        error.help.extend(help);
        error
    })
}

fn after_header(text: &str) -> Result<usize, Mistake> {
    let line = text.lines().next().unwrap_or("");
    let words: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).collect();
    let at = 0..line.len();
    match words[..] {
        [MAGIC, VERSION] => Ok(at.end),
        [MAGIC, version] => Err(Mistake::new(at, format!("unknown version `{version}`"))
            .help(format!("this mx reads `{MAGIC} {VERSION}`"))),
        _ => Err(Mistake::new(at, format!("the first line must be `{MAGIC} {VERSION}`"))),
    }
}

fn explain(error: ParseError<usize, Token, Mistake>) -> Mistake {
    let wanted = |expected: Vec<String>| {
        let word = |quoted: &String| match quoted.trim_matches('"') {
            words if words.starts_with("a ") => words.replace('\\', ""),
            symbol => format!("`{symbol}`"),
        };
        let mut words: Vec<_> = expected.iter().map(word).collect();
        let last = words.pop().unwrap_or_default();
        if words.is_empty() { last } else { format!("{} or {last}", words.join(", ")) }
    };
    match error {
        ParseError::User { error } => error,
        ParseError::UnrecognizedToken { token: (start, _, end), expected } => {
            Mistake::new(start..end, format!("expected {}", wanted(expected)))
        }
        ParseError::UnrecognizedEof { location, expected } => Mistake::new(
            location..location,
            format!("expected {} before the end of the file", wanted(expected)),
        ),
        ParseError::InvalidToken { location: at } | ParseError::ExtraToken { token: (at, ..) } => {
            Mistake::new(at..at, "expected the end of the file")
        }
    }
}
