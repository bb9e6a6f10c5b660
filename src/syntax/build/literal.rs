//! The values of numbers, strings and formats.

use super::Builder;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::ast::{Expr, ExprKind, Name};
use crate::value::{Format, Scalar};
use std::borrow::Cow;

impl<'text> Builder<'text> {
    pub fn number(&mut self, span: Span) -> Expr {
        let digits = self.without_underscores(span);
        let value = if digits.contains(['.', 'e', 'E']) {
            let value = digits.parse().unwrap_or(f64::INFINITY);
            if value.is_infinite() {
                let error =
                    Diagnostic::error(Code::BadToken, "this number is too large for a float");
                self.report(error.at(span).help("floats reach about 1.8e308; infinity is `inf`"));
            }
            Scalar::Float(value)
        } else {
            Scalar::Int(digits.parse().unwrap_or_else(|_| {
                if digits.parse() == Ok(i64::MIN.unsigned_abs()) {
                    self.pending.smallest_ints.push(span);
                } else {
                    self.report_large_int(span);
                }
                0
            }))
        };
        Expr::leaf(ExprKind::Scalar(value), span)
    }

    pub(super) fn report_large_int(&mut self, span: Span) {
        self.report(
            Diagnostic::error(Code::BadToken, "this number is too large for an int")
                .at(span)
                .label(span, format!("ints reach {}", i64::MAX))
                .help("add `.0` to make it a float")
                .fix(Span { start: span.end, ..span }, ".0"),
        );
    }

    /// The contents of a quoted string.
    pub fn string(&mut self, quoted: Span) -> Name {
        self.unescape(Span { start: quoted.start + 1, end: quoted.end - 1, ..quoted }, &['\\'])
    }

    pub fn text_between_fields(&mut self, span: Span) -> Name {
        self.unescape(span, &['\\', '{', '}'])
    }

    /// Reports the first mistake only: one Windows path would otherwise give several.
    fn unescape(&mut self, span: Span, special: &[char]) -> Name {
        let (mut text, mut rest) = (String::new(), self.source(span));
        while let Some(at) = rest.find(special) {
            text.push_str(&rest[..at]);
            rest = &rest[at..];
            let Some((meaning, length)) = escape(rest) else {
                let start = span.end - rest.len() as u32;
                self.report(bad_escape(rest, Span { start, end: start + 1, ..span }));
                break;
            };
            text.push(meaning);
            rest = &rest[length..];
        }
        (text + rest).into()
    }

    pub fn format(&mut self, with_colon: Span) -> Option<(Format, Span)> {
        let span = Span { start: with_colon.start + 1, ..with_colon };
        match Format::parse(self.source(span)) {
            Ok(format) => (span.start < span.end).then_some((format, span)),
            Err(error) => {
                let nested = self.source(span).contains('{');
                let help =
                    if nested { "write the width and precision as digits" } else { error.help() };
                self.report(
                    Diagnostic::error(Code::BadFormat, error.to_string()).at(span).help(help),
                );
                None
            }
        }
    }

    fn without_underscores(&mut self, span: Span) -> Cow<'text, str> {
        let written = self.source(span);
        if !written.contains('_') {
            return written.into();
        }
        let digits = written.replace('_', "");
        let starts_with_digit =
            |group: &str| group.starts_with(|first: char| first.is_ascii_digit());
        if !written.split('_').skip(1).all(starts_with_digit) {
            let error = Diagnostic::error(Code::BadToken, "`_` in a number goes between digits");
            self.report(error.at(span).help("write it like `1_000_000`").fix(span, &digits));
        }
        digits.into()
    }
}

/// The character that the start of `text` stands for, and the bytes that it takes.
fn escape(text: &str) -> Option<(char, usize)> {
    let meaning = match text.get(..2)? {
        "\\n" => '\n',
        "\\t" => '\t',
        "\\r" => '\r',
        "\\\\" => '\\',
        "\\\"" => '"',
        "\\'" => '\'',
        "{{" => '{',
        "}}" => '}',
        "\\u" => {
            let digits = text.get(2..6).filter(|digits| !digits.starts_with('+'))?;
            return Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, 6));
        }
        _ => return None,
    };
    Some((meaning, 2))
}

fn bad_escape(text: &str, mark: Span) -> Diagnostic {
    if text.starts_with('}') {
        return Diagnostic::error(Code::BadToken, "this `}` closes no `{` in the f-string")
            .at(mark)
            .help("write `}}` for the brace itself")
            .fix(mark, "}}");
    }
    let written: String = text.chars().take(2).collect();
    Diagnostic::error(Code::BadToken, format!("`{written}` is not an escape"))
        .at(mark)
        .help("write `\\\\` for a backslash; in a path, `/` works on every system")
        .note("the escapes are `\\n`, `\\t`, `\\r`, `\\\\`, `\\\"`, `\\'`, and `\\u` with four hex digits")
        .fix(mark, "\\\\")
}
