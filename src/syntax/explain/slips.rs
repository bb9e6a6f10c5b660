//! Mistakes that belong to no other language.

use super::{Bracket, Code, Diagnostic, Failure, Flaw, Span, Token, quotable, rewrite};
use crate::syntax::{is_keyword, lexer::is_name};

pub fn assignment_in_condition(span: Span, replacement: &str) -> Diagnostic {
    Diagnostic::error(Code::Syntax, "`=` assigns, but a condition must compare")
        .at(span)
        .help("write `==`")
        .fix(span, replacement)
}

impl Failure<'_> {
    pub(super) fn bad_token(&self) -> Option<Diagnostic> {
        let (span, word) = (self.span(self.at), self.word(self.at));
        match self.found() {
            Token::Bad(Flaw::Number) => Some(bad_number(word, span)),
            Token::Bad(Flaw::UnclosedString) => Some(
                Diagnostic::error(Code::Unclosed, "this string is never closed")
                    .at(Span { end: span.start + 1, ..span })
                    .help("add a `\"` on the same line; `\\n` puts a line break in a string"),
            ),
            Token::Bad(Flaw::Character) => {
                let character = word.chars().next()?;
                let shown = match character.escape_debug().len() {
                    1 | 2 if !character.is_control() => format!("`{character}`"),
                    _ => format!("U+{:04X}", u32::from(character)),
                };
                let message = format!("the character {shown} has no meaning in mx");
                Some(Diagnostic::error(Code::BadToken, message).at(span))
            }
            _ => None,
        }
    }

    pub(super) fn leading_operator(&self) -> Option<Diagnostic> {
        let (span, operator) = (self.span(self.at), self.word(self.at));
        let is_sign = self.found() == Token::Bad(Flaw::MisleadingSign);
        let (before, start) = (&self.text[..span.start as usize], span.start as usize);
        if !(is_sign || self.found().infix().is_some() && self.at == self.first)
            || !self.starts_line(self.at)
            || before.is_empty()
        {
            return None;
        }
        let mut error =
            Diagnostic::error(Code::Syntax, format!("a line cannot start with `{operator} `"))
                .at(span)
                .label(span, "this does not continue the line above")
                .help(format!("to continue it, move the `{operator}` to the end of that line"));
        let above = before.trim_end();
        let ends_value =
            above.ends_with(|last: char| last.is_alphanumeric() || ")]'\"".contains(last));
        if ends_value && !above.lines().next_back()?.contains('#') {
            let moved = format!(" {operator}{}", &self.text[above.len()..start]);
            error = error.fix(self.bytes(above.len()..span.end as usize), moved);
        }
        Some(if is_sign {
            error.help(format!("for a sign, leave out the space: `{operator}x`"))
        } else {
            error
        })
    }

    fn in_condition(&self) -> bool {
        matches!(self.token(self.first), Token::If | Token::While)
            && self.block_from(self.first) > Some(self.at)
    }

    /// `w =` or `w = x +`, above a line that is an assignment of its own.
    pub(super) fn unfinished_line(&self) -> Option<Diagnostic> {
        if !matches!(self.found(), Token::Assign | Token::Update(_))
            || self.in_condition()
            || !matches!(self.inside(), None | Some(Bracket::Block))
        {
            return None;
        }
        let level = self.level_from(self.first).skip(1).take_while(|&index| index < self.at);
        let next = level.filter(|&index| self.starts_line(index)).last()?;
        let last = self.token(next - 1);
        if !matches!(last, Token::Assign | Token::Update(_)) && last.infix().is_none() {
            return None;
        }
        let message = format!("expected a value after `{}`", self.word(next - 1));
        let error = Diagnostic::error(Code::Syntax, message).at(self.span(next - 1));
        Some(error.label(self.span(next).to(self.span(self.at)), "this starts another statement"))
    }

    pub(super) fn misplaced_assignment(&self) -> Option<Diagnostic> {
        let span = self.span(self.at);
        if self.found() != Token::Assign || !self.follows_value() {
            return None;
        }
        let head = self.token(self.first);
        if self.expects("{") && head != Token::For || self.in_condition() {
            return Some(assignment_in_condition(span, "=="));
        }
        let error = self.unexpected();
        Some(match self.inside() {
            Some(Bracket::Field) => error.help("write the name in the text: `f\"x={x}\"`"),
            None | Some(Bracket::Block) => {
                error.help("a statement assigns once; to compare, write `==`")
            }
            _ => error.help("to compare, write `==`").fix(span, "=="),
        })
    }

    /// `a, b = b, a` or `return a, b`, and `a, b` as a function's result.
    pub(super) fn bare_tuple(&self) -> Option<Diagnostic> {
        if !matches!(self.inside(), None | Some(Bracket::Block)) || !self.follows_value() {
            return None;
        }
        let end = self.next_at_level(self.at, |_| false);
        let start = if self.found() == Token::Comma && !self.expects("{") {
            let leads = |token| matches!(token, Token::Assign | Token::Update(_) | Token::Return);
            self.next_at_level(self.first, leads) + 1
        } else if end == self.at && self.expects(",") && self.expects("=") && !self.expects(":") {
            self.first
        } else {
            return None;
        };
        let span = (start < self.at).then(|| self.span(start).to(self.span(end - 1)))?;
        let error = Diagnostic::error(Code::Syntax, "a tuple needs parentheses").at(span);
        Some(rewrite(error, span, format!("({})", self.source(span))))
    }

    pub(super) fn misplaced_keyword(&self) -> Option<Diagnostic> {
        let is_assigned = |index| matches!(self.token(index + 1), Token::Assign | Token::Update(_));
        let wants_name = self.expects("name") && !self.expects_value() && !self.expects("(");
        let as_name = [self.at, self.at.wrapping_sub(1)].into_iter().find(|&index| {
            is_keyword(self.word(index)) && (is_assigned(index) || index == self.at && wants_name)
        });
        if let Some(index) = as_name {
            let message = format!("`{}` is a keyword, so it cannot be a name", self.word(index));
            let error = Diagnostic::error(Code::Syntax, message).at(self.span(index));
            return Some(error.help("choose another name"));
        }
        (self.found() == Token::Else).then(|| {
            Diagnostic::error(Code::Syntax, "this `else` has no `if`")
                .at(self.span(self.at))
                .help("`else` comes right after the `}` of an `if`")
        })
    }
}

fn bad_number(word: &str, span: Span) -> Diagnostic {
    let error = |message: String| Diagnostic::error(Code::BadToken, message).at(span);
    let digits = word.bytes().take_while(|byte| matches!(byte, b'0'..=b'9' | b'_')).count();
    if let Some(exponent) = word[digits..].strip_prefix('.')
        && let repaired = format!("{}.0{exponent}", &word[..digits])
        && (exponent.is_empty() || exponent.starts_with(['e', 'E']))
    {
        let error = error("a number needs a digit after its point".into());
        return rewrite(error, span, repaired);
    }
    let error = error(format!("`{}` is not a number", quotable(word)));
    let (factor, name) = word.split_at(word.find(char::is_alphabetic).unwrap_or(word.len()));
    match name {
        "i" | "j" => error
            .note("mx has no complex numbers")
            .help(format!("to multiply, write `{factor} * {name}`")),
        _ if factor != "0" && is_name(name) && !name.starts_with(['e', 'E']) => {
            let product = format!("{factor} * {name}");
            error.help(format!("to multiply, write `{}`", quotable(&product))).fix(span, product)
        }
        _ => error.help("numbers look like `42`, `1_000`, `1.5` or `1e-3`"),
    }
}
