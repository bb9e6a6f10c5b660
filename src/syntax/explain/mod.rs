//! Says why the parser stopped. Only text that has already failed to parse comes here, so a guess
//! at what was meant can never refuse a valid script.

mod brackets;
mod expected;
mod slips;
mod symbols;
mod words;

pub use slips::assignment_in_condition;

use super::quotable;
use super::token::{Bracket, Flaw, Lexeme, Token};
use crate::diagnostic::{Code, Diagnostic, Span};
use std::ops::Range;

/// Positions are indices into `tokens`.
pub struct Failure<'a> {
    text: &'a str,
    /// From the start of the top-level statement to the end of the script.
    tokens: &'a [Lexeme],
    /// The token that the parser could not take.
    at: usize,
    /// The grammar's terminals that could come next, each in double quotes.
    expected: Vec<String>,
    /// The innermost bracket that is open there.
    open: Option<(usize, Bracket)>,
    /// The first token of the innermost statement.
    first: usize,
}

impl<'a> Failure<'a> {
    pub fn new(text: &'a str, tokens: &'a [Lexeme], at: usize, expected: Vec<String>) -> Self {
        let (mut outer, mut open, mut first) = (Vec::new(), None, 0);
        for (index, lexeme) in tokens[..at].iter().enumerate() {
            match lexeme.token {
                Token::Open(bracket) => outer.push((open.replace((index, bracket)), first)),
                Token::Close(_) => (open, first) = outer.pop().unwrap_or_default(),
                _ => {}
            }
            if matches!(lexeme.token, Token::Separator | Token::Open(_))
                && matches!(open, Some((_, Bracket::Block)))
            {
                first = index + 1;
            }
        }
        Self { text, tokens, at, expected, open, first }
    }

    pub fn explain(&self) -> Diagnostic {
        if self.found() == Token::Bad(Flaw::TooDeep) {
            return super::too_deep(self.span(self.at));
        }
        let guesses = [
            Self::foreign_comment,
            Self::foreign_string,
            Self::foreign_statement,
            Self::foreign_symbol,
            Self::unclosed,
            Self::missing_comma,
            Self::bad_token,
            Self::foreign_loop,
            Self::foreign_block,
            Self::foreign_expression,
            Self::foreign_range,
            Self::leading_operator,
            Self::unfinished_line,
            Self::misplaced_assignment,
            Self::bare_tuple,
            Self::misplaced_keyword,
        ];
        guesses.iter().find_map(|guess| guess(self)).unwrap_or_else(|| self.unexpected())
    }

    /// The statement at fault, and the lines that hang from it as the body of a block without
    /// braces would. `None` when the brackets leave no sure place to go on from.
    pub fn spoilt_tokens(&self) -> Option<Range<usize>> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let start = self.span(self.first).start as usize;
        let line_start = self.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let own_indent = indent(&self.text[line_start..start]);
        let mut lines = self.text[self.span(self.at).start as usize..].split_inclusive('\n');
        let rest_of_line = lines.next().map_or(0, str::len);
        let hanging = lines
            .take_while(|line| indent(line) > own_indent || matches!(line.trim(), "" | "{"))
            .map(str::len);
        let resume = self.span(self.at).start as usize + rest_of_line + hanging.sum::<usize>();

        let mut depth = 0;
        for (index, lexeme) in self.tokens.iter().enumerate().skip(self.first) {
            let resumes = || self.span(index + 1).start as usize >= resume;
            match lexeme.token {
                Token::Open(_) => depth += 1,
                Token::Close(_) if depth == 0 => {
                    return (index > self.first).then_some(self.first..index);
                }
                Token::Close(_) => depth -= 1,
                Token::End | Token::Separator if depth == 0 && resumes() => {
                    let in_lost_block = lexeme.token == Token::End && self.first > 0;
                    return (!in_lost_block).then_some(self.first..index + 1);
                }
                _ => {}
            }
        }
        None
    }

    /// `End` outside the list.
    fn token(&self, index: usize) -> Token {
        self.tokens.get(index).map_or(Token::End, |lexeme| lexeme.token)
    }

    fn found(&self) -> Token {
        self.token(self.at)
    }

    /// The token `count` places before the one at fault.
    fn back(&self, count: usize) -> Token {
        self.token(self.at.wrapping_sub(count))
    }

    fn span(&self, index: usize) -> Span {
        self.tokens[index.min(self.tokens.len() - 1)].span
    }

    fn word(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |lexeme| self.source(lexeme.span))
    }

    fn source(&self, span: Span) -> &'a str {
        &self.text[span.range()]
    }

    fn bytes(&self, range: Range<usize>) -> Span {
        Span::new(self.span(0).source, range.start, range.end)
    }

    /// The text of a run of tokens.
    fn code(&self, tokens: Range<usize>) -> &'a str {
        if tokens.is_empty() {
            return "";
        }
        self.source(self.span(tokens.start).to(self.span(tokens.end - 1)))
    }

    /// What lies between a token and the one before it.
    fn gap_before(&self, index: usize) -> Span {
        let end = self.span(index).start as usize;
        self.bytes(index.checked_sub(1).map_or(end, |last| self.span(last).end as usize)..end)
    }

    /// The empty span just after the last token that was accepted.
    fn after_previous(&self) -> Span {
        let gap = self.gap_before(self.at);
        Span { end: gap.start, ..gap }
    }

    fn rest_of_line(&self, start: u32) -> &'a str {
        self.text[start as usize..].lines().next().unwrap_or("")
    }

    fn starts_line(&self, index: usize) -> bool {
        let before = self.text[..self.span(index).start as usize].trim_end_matches([' ', '\t']);
        before.is_empty() || before.ends_with('\n')
    }

    fn inside(&self) -> Option<Bracket> {
        self.open.map(|(_, bracket)| bracket)
    }

    fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|quoted| quoted.trim_matches('"') == terminal)
    }

    /// `expected` cannot tell this: the parser may have ended the expression before it failed.
    fn follows_value(&self) -> bool {
        self.back(1).ends_value()
    }

    fn expects_value(&self) -> bool {
        self.expects("number")
    }

    /// The tokens from `start` that lie at its level of brackets, up to the bracket that closes
    /// the level or the end of the top-level statement, which is included.
    fn level_from(&self, start: usize) -> impl Iterator<Item = usize> {
        let (mut depth, mut done) = (0, false);
        let levels = (start..self.tokens.len()).map_while(move |index| {
            let (token, level) = (self.token(index), depth);
            depth += i32::from(matches!(token, Token::Open(_)));
            depth -= i32::from(matches!(token, Token::Close(_)));
            let was_done = std::mem::replace(&mut done, depth < 0 || token == Token::End);
            (!was_done).then_some((index, level == 0 || token == Token::End))
        });
        levels.filter_map(|(index, at_level)| at_level.then_some(index))
    }

    /// The first token from `start`, at its level, that `stops` or that ends the statement.
    fn next_at_level(&self, start: usize, stops: impl Fn(Token) -> bool) -> usize {
        let ends = |token| matches!(token, Token::End | Token::Separator | Token::Close(_));
        let mut level = self.level_from(start);
        level.find(|&index| stops(self.token(index)) || ends(self.token(index))).unwrap_or(start)
    }

    /// The `{` of the first block from `start` on, in the same statement.
    fn block_from(&self, start: usize) -> Option<usize> {
        let opens_block = |token| token == Token::Open(Bracket::Block);
        Some(self.next_at_level(start, opens_block)).filter(|&end| opens_block(self.token(end)))
    }
}

fn habit(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Habit, message).at(span)
}

/// Offers `code` in place of `span`.
fn rewrite(error: Diagnostic, span: Span, code: String) -> Diagnostic {
    error.help(format!("write `{}`", quotable(code.trim()))).fix(span, code)
}
