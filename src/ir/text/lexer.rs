//! Tokens, without comments and blank lines, and within the limits on nesting.

use super::tree::Mistake;
use crate::ir::MAX_BLOCK_DEPTH;
use logos::{Lexer, Logos};

/// How deep the brackets of a type may nest.
const MAX_BRACKET_DEPTH: usize = 500;

#[derive(Logos, Clone, Copy, Debug, PartialEq)]
#[logos(skip r"[ \t\r]+")]
pub enum Token {
    #[regex(r"%[A-Za-z0-9_]+")]
    Value,
    #[regex(r"@[A-Za-z0-9_.~]+")]
    #[token("@\"", rest_of_string)]
    Function,
    #[regex(r"[A-Za-z][A-Za-z0-9_.]*")]
    Word,
    #[regex(r"[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?")]
    Number,
    #[token("\"", rest_of_string)]
    Str,
    #[token("\n")]
    #[token("#", rest_of_line)]
    Newline,
    #[token("fn")]
    Fn,
    #[token("else")]
    Else,
    #[token("_")]
    Unknown,
    #[token("=")]
    Equals,
    #[token(":")]
    Colon,
    #[token(",")]
    Comma,
    #[token(";")]
    Semicolon,
    #[token("+")]
    Plus,
    #[token("-")]
    Minus,
    #[token("*")]
    Star,
    #[token("//")]
    FloorDiv,
    #[token("(")]
    OpenParen,
    #[token(")")]
    CloseParen,
    #[token("[")]
    OpenBracket,
    #[token("]")]
    CloseBracket,
    #[token("{")]
    OpenBrace,
    #[token("}")]
    CloseBrace,
}

fn rest_of_line(lexer: &mut Lexer<Token>) {
    let rest = lexer.remainder();
    lexer.bump(rest.find('\n').unwrap_or(rest.len()));
}

fn rest_of_string(lexer: &mut Lexer<Token>) -> bool {
    let mut escaped = false;
    let end = lexer.remainder().bytes().take_while(|&byte| byte != b'\n').position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    end.map(|end| lexer.bump(end + 1)).is_some()
}

/// The tokens from `start` on. Each line that has any ends in one `Newline`.
pub fn tokens(
    text: &str,
    start: usize,
) -> impl Iterator<Item = Result<(usize, Token, usize), Mistake>> {
    let mut lexer = Token::lexer(text);
    lexer.bump(start);
    let (mut previous, mut blocks, mut brackets) = (Token::Newline, 0usize, 0usize);
    let last = (Ok(Token::Newline), text.len()..text.len());
    lexer.spanned().chain([last]).filter_map(move |(token, at)| {
        let Ok(token) = token else {
            let open = text[at.start..].trim_start_matches('@').starts_with('"');
            let message = if open { "this string is never closed" } else { "unexpected character" };
            return Some(Err(Mistake::new(at, message)));
        };
        match token {
            Token::OpenBrace => blocks += 1,
            Token::CloseBrace => blocks = blocks.saturating_sub(1),
            Token::OpenParen | Token::OpenBracket => brackets += 1,
            Token::CloseParen | Token::CloseBracket => brackets = brackets.saturating_sub(1),
            Token::Newline if previous == Token::Newline => return None,
            _ => {}
        }
        previous = token;
        // The outermost braces are the function's own.
        Some(if blocks > MAX_BLOCK_DEPTH + 1 {
            Err(Mistake::new(at, format!("blocks nest more than {MAX_BLOCK_DEPTH} deep")))
        } else if brackets > MAX_BRACKET_DEPTH {
            Err(Mistake::new(at, format!("brackets nest more than {MAX_BRACKET_DEPTH} deep")))
        } else {
            Ok((at.start, token, at.end))
        })
    })
}
