//! Other languages' keywords, loops, blocks and ranges.

use super::{Bracket, Code, Diagnostic, Failure, Span, Token, habit, quotable, rewrite};
use crate::syntax::ast::Infix;

const FUNCTION_HELP: &str = "a function without a name is `fn(x) { x + 1 }`";

impl Failure<'_> {
    /// A foreign keyword is an ordinary name, so the parser stops at it or somewhere after it.
    pub(super) fn foreign_statement(&self) -> Option<Diagnostic> {
        let follows_block = self.back(1) == Token::Close(Bracket::Block);
        let index = if follows_block && self.found() == Token::Name { self.at } else { self.first };
        let (span, word, next) = (self.span(index), self.word(index), self.token(index + 1));
        if self.token(index) != Token::Name || !(next.starts_value() || next == Token::Not) {
            return None;
        }
        let error = habit(span, format!("mx has no `{word}`"));
        let with_block = |error: Diagnostic, replacement| match self.block_from(index) {
            Some(_) => error.fix(span, replacement),
            None => error,
        };
        Some(match word {
            "elif" | "elseif" | "elsif" => {
                with_block(error.help("write `} else if condition {`"), "else if")
            }
            _ if self.at != index + 1 && !matches!(word, "function" | "switch") => return None,
            "def" | "function" | "func" | "fun" => {
                let help = "write `fn name(x, y) { … }`; its last expression is the result";
                with_block(error.help(help), "fn")
            }
            "let" | "var" | "const" | "local" | "val" | "auto" | "double" | "int" | "float" => {
                let end = self.span(index + 1 + usize::from(self.word(index + 1) == "mut"));
                habit(span, format!("a variable needs no `{word}` to declare it"))
                    .help(format!("just assign it: `{} = …`", quotable(self.source(end))))
                    .fix(Span { end: end.start, ..span }, "")
            }
            "global" | "nonlocal" => error.help(
                "a function reads top-level variables, but cannot change them; return the new value",
            ),
            "from" | "using" => {
                let module = quotable(self.word(index + 1));
                error.help(format!("write `import {module}`, then `{module}.name` for a member"))
            }
            "switch" | "match" => error.help("write `if a { … } else if b { … } else { … }`"),
            "print" | "disp" | "assert" => {
                let end = self.next_at_level(self.at, |_| false);
                let name = if word == "disp" { "print" } else { word };
                let error = habit(span, format!("`{name}` is a function, and needs parentheses"));
                let call = format!("{name}({})", self.code(self.at..end));
                rewrite(error, span.to(self.span(end - 1)), call)
            }
            _ => return None,
        })
    }

    /// `for i = 1:n` and `for i in 1:n`.
    pub(super) fn foreign_loop(&self) -> Option<Diagnostic> {
        if self.token(self.first) != Token::For {
            return None;
        }
        let here = self.span(self.at);
        if self.at == self.first + 1 && self.found() == Token::Open(Bracket::Paren) {
            let error = habit(here, "the head of a `for` takes no parentheses");
            return Some(error.help("write `for i in 0..n { … }`, or `for a, b in pairs { … }`"));
        }
        let is_assign = self.found() == Token::Assign && self.expects("in");
        if !is_assign && (self.found() != Token::Colon || !self.expects("..")) {
            return None;
        }
        let link =
            self.next_at_level(self.first, |token| matches!(token, Token::In | Token::Assign));
        let stops =
            |token| matches!(token, Token::Colon | Token::Comma | Token::Open(Bracket::Block));
        let colon = self.next_at_level(link + 1, stops);
        let end = self.next_at_level(colon + 1, stops);
        if self.token(colon) != Token::Colon || end == colon + 1 {
            let error = habit(here, "a `for` loop is written with `in`");
            return is_assign.then(|| {
                error.help("write `for i in 0..n { … }`").fix(here, self.spaced(here, "in"))
            });
        }
        let error = habit(self.span(colon), "a loop's range is written `start..end`")
            .note("a range leaves out its end, and indices start at 0: `0..n` visits all n rows");
        if self.token(end) == Token::Colon {
            return Some(error.help("write `for i in start..end by step { … }`"));
        }
        let (names, start) = (self.code(self.first + 1..link), self.code(link + 1..colon));
        let head = format!("for {names} in {start}..{} + 1", self.code(colon + 1..end));
        let error =
            error.help(format!("for the same numbers, write `{} {{ … }}`", quotable(&head)));
        Some(match self.block_from(end) {
            Some(_) => error.fix(self.span(self.first).to(self.span(end - 1)), head),
            None => error,
        })
    }

    pub(super) fn foreign_block(&self) -> Option<Diagnostic> {
        let (span, word) = (self.span(self.at), self.word(self.at));
        if !self.expects("{") {
            return None;
        }
        let head = quotable(self.code(self.first..self.at));
        let help = format!("write `{head} {{ … }}`");
        if matches!(word, ":" | "then" | "do" | "begin") {
            let error = habit(span, format!("a block goes in braces, not after `{word}`"));
            let braced = self.token(self.at + 1) == Token::Open(Bracket::Block);
            return Some(if braced { error.help(help).fix(span, "") } else { error.help(help) });
        }
        if self.token(self.at + 1) == Token::Open(Bracket::Block) && word.ends_with('\n') {
            let brace = self.span(self.at + 1);
            let error =
                Diagnostic::error(Code::Syntax, "a block's `{` goes on the line that it follows");
            let gap = self.after_previous().to(brace);
            let error = error.at(brace).help(help);
            return Some(if self.source(gap).contains('#') { error } else { error.fix(gap, " {") });
        }
        let ends = matches!(self.found(), Token::End | Token::Separator | Token::Comma);
        let is_statement = matches!(self.found(), Token::Break | Token::Continue | Token::Return);
        (ends || is_statement || self.found() == Token::Name).then(|| {
            let error = self.unexpected().help(help);
            let later = self.tokens[self.at..].iter().any(|next| self.source(next.span) == "end");
            if !later {
                return error;
            }
            let message = "a block goes in braces, and has no `end`".into();
            Diagnostic { code: Code::Habit, message, ..error }
        })
    }

    pub(super) fn foreign_range(&self) -> Option<Diagnostic> {
        let span = self.span(self.at);
        let range_help = "write `range(a, b)`, a column that leaves out `b`";
        Some(match (self.found(), self.inside()) {
            (Token::DotDot, Some(Bracket::Index)) => {
                habit(span, "a slice is written with `:`").help("write `A[a:b]`").fix(span, ":")
            }
            (Token::DotDot, _) if self.expects("{") && self.token(self.first) == Token::For => {
                habit(span, "a range has one `..`").help("write `start..end by step`")
            }
            (Token::DotDot, _) => {
                habit(span, "`..` makes a range only in a `for`").help(range_help)
            }
            (Token::Colon, Some(Bracket::Paren)) => habit(span, "`:` cannot stand in parentheses")
                .help("index with square brackets: `A[:, 0]`")
                .help("name an argument or a field with `=`: `axis=0`")
                .help("for a run of numbers, write `range(a, b)`"),
            (Token::Colon, None | Some(Bracket::Matrix | Bracket::Block))
                if self.follows_value() =>
            {
                habit(span, "`:` makes a range only in an index").help(range_help)
            }
            _ => return None,
        })
    }

    pub(super) fn foreign_expression(&self) -> Option<Diagnostic> {
        let (span, word) = (self.span(self.at), self.word(self.at));
        let previous = self.at.wrapping_sub(1);
        if self.word(previous) == "lambda" && matches!(self.found(), Token::Name | Token::Colon) {
            return Some(habit(self.span(previous), "mx has no `lambda`").help(FUNCTION_HELP));
        }
        if self.back(1) == Token::Star && self.expects(")") && !self.expects_value() {
            let error = habit(self.span(previous), "a function has a fixed number of parameters");
            return Some(error.help("pass a tuple or a list"));
        }
        if self.expects_value() {
            return Some(match self.found() {
                Token::Product(Infix::MatMul) if self.word(self.at + 1) == "(" => {
                    habit(span, "`@` is the matrix product").help(FUNCTION_HELP)
                }
                Token::Open(Bracket::Block) if self.back(1) == Token::Assign => {
                    habit(span, "braces hold statements, not values").help(
                        "write a record `(a = 1, b = 2)`, a list `list(1, 2)` or a matrix `[1, 2]`",
                    )
                }
                Token::Not => self.unexpected().help("put it in parentheses: `(not x)`"),
                _ => return None,
            });
        }
        let error = |message: &str| habit(span, message);
        Some(match word {
            _ if !self.follows_value() => return None,
            "is" if self.token(self.at + 1) == Token::Not => {
                rewrite(error("mx has no `is not`"), span.to(self.span(self.at + 1)), "!=".into())
            }
            "is" => rewrite(error("mx has no `is`"), span, "==".into()),
            "mod" => rewrite(error("mx has no `mod`"), span, "%".into()),
            "end" => error("a block goes in braces, and has no `end`").help("close it with `}`"),
            "->" => error("`->` only gives the type of a function's result").help(FUNCTION_HELP),
            "in" => error("`in` belongs to a `for` loop")
                .help("to test for members, write `isin(x, v)`"),
            "if" if self.block_from(self.at).is_none() => {
                error("`if` comes before the values that it chooses from")
                    .help("write `if c { a } else { b }`, or `where(c, a, b)` for matrices")
            }
            "for" if self.inside().is_some_and(|bracket| bracket != Bracket::Block) => {
                error("mx has no comprehensions")
                    .help("work on whole matrices, as in `range(n)^2`, or use `map(f, items)`")
            }
            _ if self.found() == Token::Number
                && word.starts_with('.')
                && self.back(1) == Token::Name =>
            {
                rewrite(
                    error("an item is chosen with square brackets"),
                    span,
                    format!("[{}]", &word[1..]),
                )
            }
            _ => return None,
        })
    }
}
