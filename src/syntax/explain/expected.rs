//! The message when nothing more particular fits: what was expected, and what was found, in words.

use super::{Bracket, Code, Diagnostic, Failure, Token, quotable};

/// In the order that a message lists them.
const TERMINALS: [(&str, &str); 11] = [
    ("name", "a name"),
    ("string", "a file name in quotes"),
    ("(", "`(`"),
    (",", "a comma"),
    ("=", "`=`"),
    ("in", "`in`"),
    ("{", "`{`"),
    ("if", "`if`"),
    (")", "`)`"),
    ("]", "`]`"),
    ("close field", "`}`"),
];

impl Failure<'_> {
    pub(super) fn unexpected(&self) -> Diagnostic {
        let wanted = self.wanted();
        let at_end = self.found() == Token::End || self.word(self.at).ends_with('\n');
        let span = if at_end { self.after_previous() } else { self.span(self.at) };
        let message = format!("expected {wanted}, found {}", self.found_in_words());
        let error = Diagnostic::error(Code::Syntax, message).at(span);
        // When a line went on by accident, the cause is on the line above.
        if self.at > self.first && self.expects_value() && !at_end && self.starts_line(self.at) {
            let previous = self.span(self.at - 1);
            return error.label(previous, "the line goes on after this");
        }
        error
    }

    fn wanted(&self) -> String {
        if self.expects_value() {
            return match self.back(1) {
                _ if self.at == self.first => "a statement".into(),
                Token::If | Token::While => "a condition".into(),
                Token::Separator => "a row".into(),
                Token::Colon | Token::Arrow if self.inside() != Some(Bracket::Index) => {
                    "a type, such as `[n, d]` or `float`".into()
                }
                _ => format!("a value after `{}`", self.word(self.at - 1)),
            };
        }
        if self.expects("end") || self.expects("}") {
            let may_go_on = self.follows_value()
                && self.back(1) != Token::Close(Bracket::Block)
                && self.token(self.first) != Token::Import;
            return format!(
                "{}the end of the statement",
                if may_go_on { "an operator or " } else { "" }
            );
        }
        let after_value = self.expects("^");
        // After a value, `(` would start a call and `=` would make it an argument's name.
        let is_noise =
            |terminal| after_value && (terminal == "(" || terminal == "=" && self.expects(")"));
        let choices: Vec<_> = TERMINALS
            .into_iter()
            .filter(|&(terminal, _)| self.expects(terminal) && !is_noise(terminal))
            .map(|(_, words)| words)
            .collect();

        match choices.split_last() {
            Some((last, [])) => last.to_string(),
            Some((last, others)) => format!("{} or {last}", others.join(", ")),
            None => "something else".into(),
        }
    }

    fn found_in_words(&self) -> String {
        let word = self.word(self.at);
        match self.found() {
            _ if word.is_empty() => "the end of the input".into(),
            _ if word.ends_with('\n') => "the end of the line".into(),
            Token::Name => format!("the name `{}`", quotable(word)),
            Token::Number => format!("the number `{}`", quotable(word)),
            Token::Str | Token::Open(Bracket::FString) => "a string".into(),
            Token::Format => "`:`".into(),
            _ => format!("`{}`", quotable(word)),
        }
    }
}
