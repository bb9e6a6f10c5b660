//! Other languages' operators, quotes and comments.

use super::{Bracket, Diagnostic, Failure, Flaw, Span, Token, habit, rewrite};
use crate::syntax::ast::Infix;

/// A spelling, what replaces it (nothing, when no simple edit does), and what to say. A spelling
/// comes before any that is part of it.
const SYMBOLS: &[(&str, &str, &str)] = &[
    ("%*%", "@", "the matrix product is `@`"),
    ("**=", "", "write `x = x^y`"),
    ("//=", "", "write `x = x // y`"),
    ("===", "==", "write `==`"),
    ("!==", "!=", "write `!=`"),
    ("...", "", "a line goes on after an operator or a comma, and inside `( )`"),
    (".*", "*", "write `*`, which is elementwise already; the matrix product is `@`"),
    ("./", "/", "write `/`, which is elementwise already"),
    (".^", "^", "write `^`, which is elementwise already"),
    (".+", "+", "write `+`, which is elementwise already"),
    (".-", "-", "write `-`, which is elementwise already"),
    (".'", "'", "the transpose is `'`"),
    ("**", "^", "a power is written `^`"),
    ("%%", "%", "the remainder is `%`"),
    ("&&", "and", "write `and`"),
    ("||", "or", "write `or`"),
    ("~=", "!=", "write `!=`"),
    ("<>", "!=", "write `!=`"),
    ("=<", "<=", "write `<=`"),
    ("=>", "", "to compare, write `>=`; a function is `fn(x) { … }`"),
    ("<-", "=", "assign with `=`; to compare with a negative number, write `< -`"),
    (":=", "=", "assign with `=`"),
    ("^=", "", "write `x = x^y`"),
    ("%=", "", "write `x = x % y`"),
    ("@=", "", "write `A = A @ B`"),
    ("&", "and", "write `and`, which is elementwise on matrices"),
    ("|", "or", "write `or`, which is elementwise on matrices"),
    ("!", "not", "write `not`"),
    ("~", "not", "write `not`; to skip a result, write `_`"),
    ("?", "", "write `if c { a } else { b }`, or `where(c, a, b)` for matrices"),
    ("$", ".", "a record's field is `p.name`"),
    ("−", "-", "this is a typographic minus; write the ASCII `-`"),
    ("–", "-", "this is a dash; write the ASCII `-`"),
    ("—", "-", "this is a dash; write the ASCII `-`"),
    ("×", "*", "write `*`, or `@` for the matrix product"),
    ("⋅", "*", "write `*`, or `@` for the matrix product"),
    ("·", "*", "write `*`, or `@` for the matrix product"),
    ("÷", "/", "write `/`, or `//` to round down"),
    ("≤", "<=", "write `<=`"),
    ("≥", ">=", "write `>=`"),
    ("≠", "!=", "write `!=`"),
    ("²", "^2", "write `^2`"),
    ("³", "^3", "write `^3`"),
    ("’", "'", "the transpose is the ASCII `'`"),
    ("′", "'", "the transpose is the ASCII `'`"),
];

/// Each opening quote with its closing one.
const QUOTES: [(char, char); 6] =
    [('\'', '\''), ('`', '`'), ('“', '”'), ('”', '”'), ('„', '“'), ('‘', '’')];

impl Failure<'_> {
    pub(super) fn foreign_symbol(&self) -> Option<Diagnostic> {
        let (span, word) = (self.span(self.at), self.word(self.at));
        if word == "\\" {
            return Some(self.backslash());
        }
        if self.found() == Token::Bad(Flaw::Character) && word.trim().is_empty() && word != "\r" {
            let error = habit(span, "this looks like a space, but is another character");
            return Some(error.help("replace it with an ordinary space").fix(span, " "));
        }
        if self.inside() == Some(Bracket::Field) && word == "!" && !self.expects_value() {
            return Some(habit(span, "f-strings have no `!r` or `!s`").help("leave it out"));
        }
        // The lexer takes the point of `2.*x` into the number.
        let anchor =
            if self.found() == Token::Bad(Flaw::Number) { span.end - 1 } else { span.start };
        let symbol = SYMBOLS.iter().find_map(|&(spelling, replacement, help)| {
            let starts = (anchor as usize + 1).saturating_sub(spelling.len())..=anchor as usize;
            let mut ranges = starts.map(|start| start..start + spelling.len());
            let span = self.bytes(ranges.find(|at| self.text.get(at.clone()) == Some(spelling))?);
            let error = habit(span, format!("mx has no `{spelling}`")).help(help);
            Some(match replacement {
                "" => error,
                _ => error.fix(span, self.spaced(span, replacement)),
            })
        });
        symbol.or_else(|| self.increment())
    }

    /// A word needs spaces where the symbol that it replaces needed none.
    pub(super) fn spaced(&self, span: Span, replacement: &str) -> String {
        let is_word = replacement.starts_with(char::is_alphabetic);
        let (before, after) = (&self.text[..span.start as usize], &self.text[span.end as usize..]);
        let space = |touches: bool| if is_word && touches { " " } else { "" };
        let left = space(!before.is_empty() && !before.ends_with([' ', '(', '[', '\n']));
        format!("{left}{replacement}{}", space(!after.starts_with(' ')))
    }

    fn backslash(&self) -> Diagnostic {
        let span = self.span(self.at);
        let error = habit(span, "mx has no `\\`");
        let after = self.rest_of_line(span.end);
        if after.trim().is_empty() {
            return error.help("a line goes on after an operator or a comma, and inside `( )`");
        }
        if after.starts_with('"') {
            return error.help("inside an f-string's `{ }`, write quotes without a backslash");
        }
        let error = error.help("write `solve(A, b)`, or `lstsq(A, b)` when `A` is not square");
        let stands_alone = matches!(self.back(2), Token::Assign | Token::End)
            && matches!(self.token(self.at + 2), Token::End | Token::Separator);
        if stands_alone && self.back(1) == Token::Name && self.token(self.at + 1) == Token::Name {
            let call = format!("solve({}, {})", self.word(self.at - 1), self.word(self.at + 1));
            return error.fix(self.span(self.at - 1).to(self.span(self.at + 1)), call);
        }
        error
    }

    fn increment(&self) -> Option<Diagnostic> {
        let written = self.code(self.at.checked_sub(2)?..self.at);
        if !matches!(written, "++" | "--") || !self.back(3).ends_value() {
            return None;
        }
        let span = self.span(self.at - 2).to(self.span(self.at - 1));
        let error = habit(span, format!("mx has no `{written}`"));
        let update = format!(" {}= 1", &written[..1]);
        Some(error.help(format!("write `x{update}`")).fix(span, update))
    }

    pub(super) fn foreign_string(&self) -> Option<Diagnostic> {
        if let Some(empty) = self.at.checked_sub(1).map(|previous| self.span(previous))
            && self.text[empty.start as usize..].starts_with("\"\"\"")
        {
            let error = habit(Span { end: empty.end + 1, ..empty }, "mx has no triple quotes");
            return Some(
                error.help("a string takes one line; describe a function in `##` lines above it"),
            );
        }
        // `f'a {b}'` starts as the transpose of `f`, so it fails further on.
        let is_f_quote = |&index: &usize| {
            self.code(index - 1..index + 1) == "f'" && self.code(index..self.at).len() < 200
        };
        let opening = match self.expects_value() {
            true if QUOTES.iter().any(|(open, _)| self.word(self.at).starts_with(*open)) => self.at,
            _ => (self.first + 1..self.at).rev().find(is_f_quote)?,
        };
        let start = self.span(opening);
        let (_, close) = QUOTES.iter().find(|(open, _)| self.word(opening).starts_with(*open))?;
        let (contents, _) = self.rest_of_line(start.end).split_once(*close)?;
        let span = Span { end: start.end + (contents.len() + close.len_utf8()) as u32, ..start };
        let error = habit(span, "strings go in straight double quotes");
        let quoted = format!("\"{}\"", contents.replace('"', "\\\""));
        (span.end > self.span(self.at).start).then(|| rewrite(error, span, quoted))
    }

    pub(super) fn foreign_comment(&self) -> Option<Diagnostic> {
        let is_mark =
            |index| matches!(self.token(index), Token::Product(Infix::Mod | Infix::FloorDiv));
        let here = self.span(self.at);
        if self.found() == Token::Product(Infix::Div) && self.token(self.at + 1) == Token::Star {
            let error = habit(here.to(self.span(self.at + 1)), "mx has no `/* */` comments");
            return Some(error.help("start each line of the comment with `#`"));
        }
        // After a value the mark is an operator, and the comment fails at its second word.
        let mark = if is_mark(self.at) && (self.at == self.first || self.back(1).infix().is_none())
        {
            self.at
        } else {
            let second_word = self.back(1) == Token::Name && !self.starts_line(self.at);
            let mark = self.at.checked_sub(2).filter(|&mark| second_word && is_mark(mark))?;
            let is_prose =
                self.found() == Token::Name || crate::syntax::is_keyword(self.word(self.at));
            Some(mark).filter(|_| is_prose)?
        };
        let span = self.span(mark);
        let error = habit(span, format!("`{}` does not start a comment", self.word(mark)));
        Some(error.help("comments start with `#`").fix(span, "#"))
    }
}
