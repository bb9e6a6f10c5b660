//! Text as a line editor sees it: pieces to colour and complete, whether or not it parses.

use super::lexer::tokenize_until;
use super::token::{Bracket, Flaw, Lexeme, Token};
use crate::diagnostic::SourceId;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Name,
    Keyword,
    Number,
    Text,
    /// A string that has not been closed.
    OpenText,
    Comment,
    Open,
    Close,
    Other,
}

/// Goes on where the lexer stops, at a bracket that was opened before `text`.
fn lexemes(text: &str) -> Vec<Lexeme> {
    let (mut all, mut next) = (Vec::new(), Some(0));
    while let Some(start) = next {
        let list = tokenize_until(SourceId::default(), text, start, |_| false).list;
        let stray = list.iter().find(|lexeme| lexeme.token == Token::Bad(Flaw::StrayBracket));
        next = stray.map(|stray| stray.span.end as usize);
        all.extend(list);
    }
    all
}

/// The tokens and comments, in order.
pub fn classify(text: &str) -> Vec<(Class, Range<usize>)> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    for lexeme in lexemes(text) {
        let range = lexeme.span.range();
        pieces.extend(comments(text, done..range.start));
        done = range.end;
        let class = match lexeme.token {
            _ if range.is_empty() => continue,
            Token::Name => Class::Name,
            Token::Number => Class::Number,
            Token::Str | Token::Text | Token::Format => Class::Text,
            Token::Open(Bracket::FString) => Class::Text,
            Token::Close(Bracket::FString) => Class::Text,
            Token::Bad(Flaw::UnclosedString) => Class::OpenText,
            Token::Open(_) => Class::Open,
            Token::Close(_) => Class::Close,
            _ if super::is_keyword(&text[range.clone()]) => Class::Keyword,
            _ => Class::Other,
        };
        pieces.push((class, range));
    }
    pieces.extend(comments(text, done..text.len()));
    pieces
}

/// Comments leave no token, and lie in the gaps.
fn comments(text: &str, gap: Range<usize>) -> impl Iterator<Item = (Class, Range<usize>)> {
    let mut next = gap.start;
    text.get(gap).unwrap_or("").split('\n').filter_map(move |line| {
        let (start, end) = (next, next + line.len());
        next = end + 1;
        Some((Class::Comment, start + line.find('#')?..end))
    })
}

/// How many more brackets one line opens than it closes.
pub fn bracket_balance(line: &str) -> isize {
    let change = |lexeme: &Lexeme| match lexeme.token {
        Token::Open(_) => 1,
        Token::Close(_) | Token::Bad(Flaw::StrayBracket) => -1,
        _ => 0,
    };
    lexemes(line).iter().map(change).sum()
}
