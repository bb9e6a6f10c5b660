//! From text to a syntax tree.

pub mod ast;
mod build;
mod explain;
mod lexer;
mod salvage;
#[cfg(test)]
mod tests;
mod token;
#[cfg(feature = "cli")]
pub mod words;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all, unused_imports)]
    grammar,
    "/mx.rs"
);

pub use lexer::is_name;
pub use salvage::salvage;
pub use token::KEYWORDS;

use crate::diagnostic::{Code, Diagnostic, SourceId, Span, quotable};
use ast::{Block, Statement};
use build::Builder;
use explain::Failure;
use lalrpop_util::ParseError;
use token::{Lexeme, Token};

/// How deep brackets, blocks, and prefix and postfix operators may nest.
pub const MAX_NESTING: usize = 200;
pub const MAX_SCRIPT_BYTES: usize = 64 << 20;
const MAX_ERRORS: usize = 10;

/// The tree is complete only when there are no diagnostics.
pub fn parse(source: SourceId, text: &str) -> (Block, Vec<Diagnostic>) {
    if text.len() > MAX_SCRIPT_BYTES {
        let span = Span::new(source, 0, 0);
        let message = format!("this script is larger than {} MB", MAX_SCRIPT_BYTES >> 20);
        let help = "keep data in a file of its own, and read it with `load`";
        let error = Diagnostic::error(Code::Limit, message).at(span).help(help);
        return (Block { statements: Vec::new(), span }, vec![error]);
    }
    let mut tokens = lexer::tokenize(source, text).list;
    let mut builder = Builder::new(text);
    let (mut statements, mut failures, mut start) = (Vec::new(), Vec::new(), 0);
    while start < tokens.len() && failures.len() + builder.errors.len() < MAX_ERRORS {
        let rest = &tokens[start..];
        let reported = builder.errors.len();
        match statement(&mut builder, rest) {
            Ok((statement, length)) => {
                statements.push(statement);
                start += length;
            }
            // Cut out the innermost statement at fault, and read what is around it again.
            Err((at, expected)) => {
                builder.errors.truncate(reported);
                let failure = Failure::new(text, rest, at, expected);
                failures.push(failure.explain());
                let Some(spoilt) = failure.spoilt_tokens() else { break };
                tokens.drain(start + spoilt.start..start + spoilt.end);
            }
        }
    }
    failures.append(&mut builder.errors);
    failures.sort_by_key(|error| error.span);
    failures.truncate(MAX_ERRORS);
    (Block { statements, span: Span::new(source, 0, text.len()) }, failures)
}

/// The statement that starts at the byte `start`, if it has no mistake.
pub fn parse_from(source: SourceId, text: &str, start: usize) -> Option<Statement> {
    faultless(text, &lexer::first_statement(source, text, start))
}

fn faultless(text: &str, tokens: &[Lexeme]) -> Option<Statement> {
    let mut builder = Builder::new(text);
    let (statement, _) = statement(&mut builder, tokens).ok()?;
    builder.errors.is_empty().then_some(statement)
}

/// The first top-level statement and its number of tokens; or the position of the token at fault,
/// and the terminals that could have stood there.
fn statement(
    builder: &mut Builder,
    tokens: &[Lexeme],
) -> Result<(Statement, usize), (usize, Vec<String>)> {
    let last = tokens.iter().take_while(|lexeme| lexeme.token != Token::End).count();
    let located = tokens[..=last].iter().enumerate().map(|(at, &lexeme)| (at, lexeme, at));
    builder.begin_statement();
    match grammar::TopLevelParser::new().parse(builder, located) {
        Ok(statement) => {
            builder.end_statement(&statement);
            Ok((statement, last + 1))
        }
        Err(ParseError::UnrecognizedToken { token: (at, ..), expected }) => Err((at, expected)),
        // The tokens end in `End`, so the parser has no other way to fail.
        Err(_) => Err((last, Vec::new())),
    }
}

/// Whether `text` ends in an open bracket or a line that goes on, and is right as far as it goes.
#[cfg(any(test, feature = "cli"))]
pub fn is_incomplete(text: &str) -> bool {
    let tokens = lexer::tokenize(SourceId::default(), text);
    let last = tokens.list.split_inclusive(|lexeme| lexeme.token == Token::End).next_back();
    last.filter(|_| tokens.goes_on).is_some_and(|last| {
        statement(&mut Builder::new(text), last).is_err_and(|(at, _)| at + 1 == last.len())
    })
}

pub fn is_keyword(word: &str) -> bool {
    KEYWORDS.contains(&word)
}

fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::error(Code::Limit, format!("this is nested more than {MAX_NESTING} deep"))
        .at(span)
        .help("move the inner parts into variables or functions")
}

/// Reads a script, or just enough of one that is too large for `parse` to refuse it.
pub fn read_script(file: std::fs::File) -> std::io::Result<String> {
    use std::io::Read;
    std::io::read_to_string(file.take(MAX_SCRIPT_BYTES as u64 + 4))
}
