//! Reads what it can of a half-typed text. A statement that parses is kept. Of one that does not,
//! the head of its block is kept, and indentation says where that block ends.

use super::ast::Block;
use super::token::{Bracket, Flaw, Lexeme, Token};
use super::{faultless, lexer};
use crate::diagnostic::{SourceId, Span};

/// Each may cost a pass over the rest of the text, so after this many the rest is left out.
const MAX_FAULTS: usize = 200;

/// A tree without mistakes of syntax. What is missing in it is a name of no letters.
pub fn salvage(source: SourceId, text: &str) -> Block {
    let (kept, open) = Default::default();
    let mut salvage = Salvage { source, text, kept, open, just_closed: Vec::new(), faults: 0 };
    let mut done = 0;
    while let Some(start) = next_code(text, done).filter(|_| salvage.faults < MAX_FAULTS) {
        done = salvage.step(start);
    }
    while !salvage.open.is_empty() {
        salvage.close(text.len());
    }
    let statements = salvage.kept.split_inclusive(|lexeme| lexeme.token == Token::End);
    let statements = statements.filter_map(|tokens| faultless(text, tokens)).collect();
    Block { statements, span: Span::new(source, 0, text.len()) }
}

fn next_code(text: &str, from: usize) -> Option<usize> {
    let mut rest = &text[from..];
    loop {
        rest = rest.trim_start_matches(|next: char| next.is_whitespace() || next == ';');
        match rest.chars().next()? {
            '#' => rest = &rest[rest.find('\n')?..],
            _ => return Some(text.len() - rest.len()),
        }
    }
}

struct Salvage<'text> {
    source: SourceId,
    text: &'text str,
    kept: Vec<Lexeme>,
    open: Vec<OpenBlock>,
    /// The head and closing brackets of the block that an `else` would now follow.
    just_closed: Vec<Lexeme>,
    faults: usize,
}

struct OpenBlock {
    /// Its statement, up to and with the `{`.
    head: Vec<Lexeme>,
    indent: usize,
}

impl Salvage<'_> {
    /// Takes the code at the byte `start`, and gives the byte at which to go on.
    fn step(&mut self, start: usize) -> usize {
        let line_start = self.text[..start].rfind('\n').map_or(0, |newline| newline + 1);
        let before = &self.text[line_start..start];
        let indent = before.len() - before.trim_start().len();
        let (starts_line, closes) = (indent == before.len(), self.text[start..].starts_with('}'));
        let is_over = |block: &OpenBlock| block.indent >= indent + usize::from(closes);
        while starts_line && self.open.last().is_some_and(is_over) {
            self.close(line_start - 1);
        }
        if closes {
            if self.open.last().is_some_and(|block| !starts_line || block.indent == indent) {
                self.close(start + 1);
            }
            return start + 1;
        }
        if let Some(end) = self.keep(&self.statement(start..self.text.len()), indent) {
            return end;
        }
        self.faults += 1;
        let line_end = self.text[start..].find('\n').map_or(self.text.len(), |len| start + len);
        let line = self.statement(start..line_end);
        let end = self.parts_of(&line).iter().find_map(|tokens| self.keep(tokens, indent));
        let has_block = line.iter().any(|lexeme| lexeme.token == Token::Open(Bracket::Block));
        if has_block || closers(&line).is_empty() {
            return end.unwrap_or(line_end);
        }
        // The lines that hang from an open bracket are not statements, even `rate=1`.
        let hanging = self.text[line_end..].split_inclusive('\n').take_while(|line| {
            line.trim().is_empty() || line.len() - line.trim_start().len() > indent
        });
        line_end + hanging.map(str::len).sum::<usize>()
    }

    /// The first statement in these bytes, which ends at the latest with the block that it is in.
    fn statement(&self, bytes: std::ops::Range<usize>) -> Vec<Lexeme> {
        let mut tokens = lexer::first_statement(self.source, &self.text[..bytes.end], bytes.start);
        tokens.pop();
        tokens.pop_if(|last| {
            last.token == Token::Bad(Flaw::StrayBracket) && &self.text[last.span.range()] == "}"
        });
        tokens
    }

    /// What may stand for a line that starts a faulty statement, best first.
    fn parts_of(&self, line: &[Lexeme]) -> Vec<Vec<Lexeme>> {
        use Bracket::{Block, Paren};
        let up_to = |wanted| Some(&line[..=line.iter().position(|own| own.token == wanted)?]);
        let mut parts = Vec::new();
        if let Some(head @ [.., brace]) = up_to(Token::Open(Block)) {
            let stand_in: &[Token] = match line[0].token {
                Token::Fn => &[Token::Fn, Token::Open(Paren), Token::Close(Paren)],
                Token::For | Token::While => &[Token::While, Token::Name],
                _ => &[Token::If, Token::Name],
            };
            let stand_in = self.made_up(stand_in.iter().copied(), brace.span.start as usize);
            parts.extend([head.to_vec(), [&stand_in[..], &[*brace]].concat()]);
        } else if closers(line).is_empty() {
            parts.push(line.to_vec());
        }
        // The variable must not keep the shape that it had before this line.
        if let (Some(target), Some(last)) = (up_to(Token::Assign), line.last())
            && closers(target).is_empty()
        {
            parts.push([target, &self.made_up([Token::Name], last.span.end as usize)].concat());
        }
        parts
    }

    /// Keeps a statement, or the head of a block, if it is right in the blocks that are open.
    /// Gives the byte at which it ends.
    fn keep(&mut self, tokens: &[Lexeme], indent: usize) -> Option<usize> {
        let (first, last) = (tokens.first()?, tokens.last()?);
        let (end, opens) = (last.span.end as usize, last.token == Token::Open(Bracket::Block));
        if !opens && !closers(tokens).is_empty() {
            return None;
        }
        let goes_on = first.token == Token::Else;
        let own = [if goes_on { &self.just_closed[..] } else { &[] }, tokens].concat();
        let around = self.open.iter().flat_map(|block| &block.head);
        let mut whole: Vec<_> = around.chain(&own).copied().collect();
        whole.extend(self.made_up(closers(&whole).into_iter().chain([Token::End]), end));
        faultless(self.text, &whole)?;

        self.kept.pop_if(|_| goes_on);
        self.kept.extend(tokens);
        self.just_closed.clear();
        if opens {
            self.open.push(OpenBlock { head: own, indent });
        } else {
            self.end_statement(end);
        }
        Some(end)
    }

    fn close(&mut self, at: usize) {
        let Some(OpenBlock { head, .. }) = self.open.pop() else { return };
        let closers = self.made_up(closers(&head), at);
        self.kept.extend(&closers);
        self.just_closed = [head, closers].concat();
        self.end_statement(at);
    }

    fn end_statement(&mut self, at: usize) {
        let token = if self.open.is_empty() { Token::End } else { Token::Separator };
        self.kept.extend(self.made_up([token], at));
    }

    fn made_up(&self, tokens: impl IntoIterator<Item = Token>, at: usize) -> Vec<Lexeme> {
        let span = Span::new(self.source, at, at);
        tokens.into_iter().map(|token| Lexeme { token, span }).collect()
    }
}

/// What would close the brackets that `tokens` leave open.
fn closers(tokens: &[Lexeme]) -> Vec<Token> {
    let mut closers = Vec::new();
    for lexeme in tokens {
        match lexeme.token {
            Token::Open(Bracket::Index) => closers.push(Token::Close(Bracket::Matrix)),
            Token::Open(bracket) => closers.push(Token::Close(bracket)),
            Token::Close(_) => drop(closers.pop()),
            _ => {}
        }
    }
    closers.reverse();
    closers
}
