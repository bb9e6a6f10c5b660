//! From text to tokens. A stack of open brackets decides which newlines count, tells an index from
//! a matrix literal, and switches in and out of f-strings.

use super::MAX_NESTING;
use super::ast::Infix;
use super::token::{Bracket, Flaw, Lexeme, Token};
use crate::diagnostic::{SourceId, Span};
use logos::Logos;
use std::ops::ControlFlow::{self, Break, Continue};
use unicode_ident::{is_xid_continue, is_xid_start};

pub struct Tokens {
    /// Each top-level statement is followed by one `End`.
    pub list: Vec<Lexeme>,
    /// Whether a further line would belong to the last statement.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub goes_on: bool,
}

/// Stops early where the brackets are lost, since what follows could only be misread.
pub fn tokenize(source: SourceId, text: &str) -> Tokens {
    let start = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    tokenize_until(source, text, start, |_| false)
}

/// The tokens of the statement that starts at the byte `start`, with its `End`.
pub fn first_statement(source: SourceId, text: &str, start: usize) -> Vec<Lexeme> {
    // Only the token after an `End` makes it certain, since an `else` takes it back.
    let mut tokens = tokenize_until(source, text, start, |list| {
        matches!(list, [.., Lexeme { token: Token::End, .. }, _])
    })
    .list;
    tokens.truncate(tokens.iter().take_while(|lexeme| lexeme.token != Token::End).count() + 1);
    tokens
}

pub fn tokenize_until(
    source: SourceId,
    text: &str,
    start: usize,
    is_enough: impl Fn(&[Lexeme]) -> bool,
) -> Tokens {
    let mut lexer = Lexer { source, raw: Token::lexer(text), list: Vec::new(), open: Vec::new() };
    lexer.raw.bump(start);
    let mut stopped = false;
    while !stopped && !lexer.raw.remainder().is_empty() {
        stopped = lexer.step().is_break() || is_enough(&lexer.list);
    }
    let goes_on = !stopped && !lexer.in_f_string() && (!lexer.open.is_empty() || lexer.continues());
    if lexer.back(1) != Token::End {
        lexer.push(Token::End, lexer.position());
    }
    Tokens { list: lexer.list, goes_on }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|first| first == '_' || is_xid_start(first))
        && text.chars().all(is_xid_continue)
}

struct Lexer<'text> {
    source: SourceId,
    raw: logos::Lexer<'text, Token>,
    list: Vec<Lexeme>,
    open: Vec<Bracket>,
}

impl Lexer<'_> {
    fn position(&self) -> usize {
        self.raw.span().end
    }

    /// The token `count` places back; before the text, `End`.
    fn back(&self, count: usize) -> Token {
        self.list.len().checked_sub(count).map_or(Token::End, |index| self.list[index].token)
    }

    fn push(&mut self, token: Token, start: usize) {
        self.list.push(Lexeme { token, span: Span::new(self.source, start, self.position()) });
    }

    fn in_f_string(&self) -> bool {
        self.open.contains(&Bracket::FString)
    }

    fn at_statement_start(&self, back: usize) -> bool {
        matches!(self.open.last(), None | Some(Bracket::Block))
            && matches!(
                self.back(back),
                Token::End | Token::Separator | Token::Open(Bracket::Block)
            )
    }

    /// Whether the last token carries its line on to the next.
    fn continues(&self) -> bool {
        match self.back(1) {
            Token::Comma | Token::Assign | Token::Update(_) => true,
            last => (last.infix().is_some() || last == Token::DotDot) && self.back(2).ends_value(),
        }
    }

    /// Extends the current token over the characters that `belongs`, and says if there were any.
    fn extend(&mut self, mut belongs: impl FnMut(char) -> bool) -> bool {
        let rest = self.raw.remainder();
        let length = rest.find(|next| !belongs(next)).unwrap_or(rest.len());
        self.raw.bump(length);
        length > 0
    }

    fn step(&mut self) -> ControlFlow<()> {
        if self.open.last() == Some(&Bracket::FString) {
            return self.f_string_part();
        }
        let Some(token) = self.raw.next() else { return Continue(()) };
        let start = self.raw.span().start;
        let token = match token.unwrap_or(Token::Bad(Flaw::Character)) {
            Token::Comment => {
                self.extend(|next| !matches!(next, '\n' | '\r'));
                return Continue(());
            }
            Token::Newline => return self.newline(start),
            Token::Separator => {
                self.separate(start, false);
                return Continue(());
            }
            Token::Open(Bracket::Matrix) if self.back(1).ends_value() => {
                return self.open(Bracket::Index, start);
            }
            Token::Open(bracket) => return self.open(bracket, start),
            Token::Close(bracket) => return self.close(bracket, start),
            Token::Str => self.string(),
            Token::Number => self.number(),
            Token::Colon if self.open.last() == Some(&Bracket::Field) => self.format(),
            Token::Sign(_) if self.sign_misleads(start) => Token::Bad(Flaw::MisleadingSign),
            // R's `x <- 5` would otherwise be a comparison.
            Token::Compare(Infix::Lt)
                if self.raw.remainder().starts_with("- ")
                    && self.back(1) == Token::Name
                    && self.at_statement_start(2) =>
            {
                Token::Bad(Flaw::Character)
            }
            token if is_name(self.raw.slice()) => self.word(token),
            token => token,
        };
        if token == Token::Else {
            self.forget_newline();
        }
        self.push(token, start);
        Continue(())
    }

    fn word(&mut self, token: Token) -> Token {
        let extended = self.extend(is_xid_continue);
        if extended || token == Token::Bad(Flaw::Character) { Token::Name } else { token }
    }

    fn number(&mut self) -> Token {
        let rest = self.raw.remainder();
        let bare_point = rest.starts_with('.') && !rest.starts_with("..");
        self.raw.bump(bare_point.into());
        if self.extend(is_xid_continue) || bare_point {
            Token::Bad(Flaw::Number)
        } else {
            Token::Number
        }
    }

    fn string(&mut self) -> Token {
        let mut escaped = false;
        self.extend(|next| {
            let inside = !matches!(next, '\n' | '\r') && (escaped || next != '"');
            escaped = !escaped && next == '\\';
            inside
        });
        let closed = self.raw.remainder().starts_with('"');
        self.raw.bump(closed.into());
        if closed { Token::Str } else { Token::Bad(Flaw::UnclosedString) }
    }

    /// Takes nested braces with it, so that `{x:{width}}` is one bad format.
    fn format(&mut self) -> Token {
        let mut depth = 0;
        self.extend(|next| {
            depth += i32::from(next == '{') - i32::from(next == '}');
            depth >= 0 && !matches!(next, '"' | '\n' | '\r')
        });
        Token::Format
    }

    fn f_string_part(&mut self) -> ControlFlow<()> {
        let (start, rest) = (self.position(), self.raw.remainder().as_bytes());
        let mut length = 0;
        loop {
            length += match rest[length..] {
                [b'{', b'{', ..] | [b'\\', b'"' | b'\\', ..] => 2,
                [] | [b'{' | b'"' | b'\n' | b'\r', ..] => break,
                _ => 1,
            };
        }
        if length > 0 {
            self.raw.bump(length);
            self.push(Token::Text, start);
            return Continue(());
        }
        self.raw.bump(1);
        match rest[0] {
            b'{' => self.open(Bracket::Field, start),
            b'"' => self.close(Bracket::FString, start),
            _ => Break(()),
        }
    }

    fn sign_misleads(&self, start: usize) -> bool {
        let before = &self.raw.source()[..start];
        let space_after = self.raw.remainder().starts_with([' ', '\t', '\r', '\n']);
        if self.open.last() == Some(&Bracket::Matrix) {
            return self.back(1).ends_value() && before.ends_with([' ', '\t']) && !space_after;
        }
        space_after
            && self.at_statement_start(1)
            && before.trim_end_matches([' ', '\t']).ends_with('\n')
    }

    fn newline(&mut self, start: usize) -> ControlFlow<()> {
        if self.in_f_string() {
            return Break(());
        }
        if !matches!(self.open.last(), Some(Bracket::Paren | Bracket::Index)) && !self.continues() {
            self.separate(start, true);
        }
        Continue(())
    }

    /// Empty statements and blank lines leave no token.
    fn separate(&mut self, start: usize, is_newline: bool) {
        let at_row_start = matches!(self.back(1), Token::Separator | Token::Open(Bracket::Matrix));
        if self.at_statement_start(1) || is_newline && at_row_start {
            return;
        }
        self.forget_newline();
        self.push(if self.open.is_empty() { Token::End } else { Token::Separator }, start);
    }

    fn forget_newline(&mut self) {
        let text = self.raw.source();
        self.list.pop_if(|last| {
            matches!(last.token, Token::End | Token::Separator) && &text[last.span.range()] != ";"
        });
    }

    fn open(&mut self, bracket: Bracket, start: usize) -> ControlFlow<()> {
        if self.open.len() == MAX_NESTING {
            self.push(Token::Bad(Flaw::TooDeep), start);
            return Break(());
        }
        self.open.push(bracket);
        self.push(Token::Open(bracket), start);
        Continue(())
    }

    fn close(&mut self, written: Bracket, start: usize) -> ControlFlow<()> {
        let token = match self.open.pop_if(|open| open.closer() == written.closer()) {
            Some(Bracket::Field) => Token::Close(Bracket::Field),
            Some(_) => Token::Close(written),
            None => {
                self.push(Token::Bad(Flaw::StrayBracket), start);
                return Break(());
            }
        };
        self.push(token, start);
        Continue(())
    }
}
