//! Brackets that do not pair up, and missing commas inside them.

use super::{Bracket, Code, Diagnostic, Failure, Flaw, Span, Token, quotable};

impl Failure<'_> {
    pub(super) fn unclosed(&self) -> Option<Diagnostic> {
        let (found, here) = (self.found(), self.span(self.at));
        let stray = found == Token::Bad(Flaw::StrayBracket);
        let Some((open, bracket)) = self.open else {
            let message = format!("this `{}` has no opening bracket", self.word(self.at));
            let error = Diagnostic::error(Code::Unclosed, message).at(here);
            return stray
                .then(|| error.help("remove it, or add the opening bracket").fix(here, ""));
        };
        let (opener, closer) = (self.span(open), bracket.closer());
        // In an unclosed literal the next line is read as a row, which fails only at its `=`.
        let in_next_statement = bracket == Bracket::Matrix
            && self.code(open..self.at).contains('\n')
            && matches!(found, Token::Assign | Token::Update(_) | Token::Colon);
        let moved_on = bracket != Bracket::Block && self.starts_line(self.at)
            || in_next_statement
            || bracket == Bracket::Field && self.word(self.at).starts_with('"')
            || bracket != Bracket::Block && found == Token::Open(Bracket::Block);
        let last = self.level_from(open + 1).last().map(|index| self.token(index));
        if matches!(last, Some(Token::Close(_))) || !(stray || found == Token::End || moved_on) {
            return None;
        }

        let what = match bracket {
            Bracket::FString => "f-string".into(),
            _ => format!("`{}`", self.word(open)),
        };
        let error = Diagnostic::error(Code::Unclosed, format!("this {what} is never closed"))
            .at(opener)
            .label(opener, "opened here");
        if stray && !self.starts_line(self.at) {
            let label = format!("expected `{closer}` before this `{}`", self.word(self.at));
            return Some(error.label(here, label));
        }
        let help = format!("add the missing `{closer}`");
        Some(match bracket {
            Bracket::Field => error.help(help).help("write `{{` for the brace itself"),
            _ if bracket == Bracket::Block || in_next_statement => error.help(help),
            _ if self.expects(closer) || self.expects("close f-string") => {
                let end = self.after_previous();
                let error = error.label(end, format!("expected `{closer}`")).help(help);
                // A literal takes in the statements after it as rows, so its end is not known.
                let spans_lines =
                    self.word(open) == "[" && self.code(open..self.at).trim_end().contains('\n');
                if spans_lines { error } else { error.fix(end, closer) }
            }
            _ => error.help(help),
        })
    }

    fn lacks_comma_before(&self, index: usize) -> bool {
        let token = self.token(index);
        let spaced = !self.source(self.gap_before(index)).is_empty();
        spaced
            && self.token(index - 1).ends_value()
            && (token.starts_value() || token == Token::Bad(Flaw::MisleadingSign))
    }

    pub(super) fn missing_comma(&self) -> Option<Diagnostic> {
        let (open, bracket) = self.open?;
        if !self.expects(",") || bracket == Bracket::Block || !self.lacks_comma_before(self.at) {
            return None;
        }
        if bracket != Bracket::Matrix {
            let end = self.after_previous();
            return Some(self.unexpected().help("a comma may be missing before it").fix(end, ","));
        }
        let (mut repaired, mut copied) = (String::new(), self.span(open).start as usize);
        let mut last = self.at;
        for index in self.level_from(self.at) {
            if self.lacks_comma_before(index) {
                let gap = self.gap_before(index).start as usize;
                repaired.extend([&self.text[copied..gap], ","]);
                copied = gap;
            }
            last = index;
        }
        let whole = self.span(open).to(self.span(last));
        repaired.push_str(&self.text[copied..whole.end as usize]);
        let (here, shown) = (self.span(self.at), quotable(&repaired));
        let error =
            Diagnostic::error(Code::MissingComma, "matrix entries need a comma between them")
                .at(here)
                .label(here, "expected a comma before this")
                .help(format!("write `{}`", if shown == "…" { "[1, 2; 3, 4]" } else { shown }))
                .fix(whole, repaired);
        Some(match self.found() {
            Token::Bad(_) => error.help(self.spaced_operator(here)),
            _ => error,
        })
    }

    fn spaced_operator(&self, sign: Span) -> String {
        let verb = if self.source(sign) == "-" { "subtract" } else { "add" };
        format!("to {verb}, put a space on both sides of the `{}`", self.source(sign))
    }
}
