//! The chain of calls that led to a message.

use super::{Code, Diagnostic, Sources, Span};
use std::sync::Arc;

const SHOWN_CALLS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub function: Arc<str>,
    pub span: Span,
}

impl CallSite {
    /// The function as the caller spells it. A built-in may run a function of another name.
    fn spelling<'a>(&'a self, sources: &'a Sources) -> &'a str {
        let is_path = |text: &&str| {
            !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
        };
        let callee = sources.snippet(self.span).split_once('(').map(|(callee, _)| callee);
        callee.filter(is_path).unwrap_or(&self.function)
    }
}

impl Diagnostic {
    /// Adds `calls`, innermost first. A message from inside the standard library moves to the
    /// user's call, and loses what speaks of the library's code.
    pub fn in_calls(mut self, calls: &[CallSite], sources: &Sources) -> Self {
        let in_library = |span: Span| sources.is_library(span.source);
        let is_direct = calls.first().is_some_and(|call| !in_library(call.span));
        let mut calls: Vec<_> = calls.iter().filter(|call| !in_library(call.span)).collect();
        // A derivative's call of its function is located at the script's call of the derivative.
        calls.dedup_by(|outer, inner| outer.span == inner.span && outer.function != inner.function);
        if !calls.is_empty() {
            self.labels.retain(|label| !in_library(label.span));
        }
        if self.span.is_some_and(in_library) && !calls.is_empty() {
            let call = calls.remove(0);
            let is_about_argument = is_direct && self.code == Code::Annotation;
            if !self.fixes.is_empty() || self.code.is_about_shapes() && !is_about_argument {
                self.help.clear();
            }
            (self.span, self.fixes) = (Some(call.span), Vec::new());
            self = self.label(call.span, format!("in this call of `{}`", call.spelling(sources)));
        }
        if let Some(call) = calls.first() {
            let spans = || self.labels.iter().map(|label| label.span).chain(self.span);
            if !spans().any(|span| span.contains(call.span) || call.span.contains(span)) {
                self = self.label(call.span, format!("in this call of `{}`", call.function));
            }
        }
        let runs: Vec<_> = calls.chunk_by(|a, b| a == b).collect();
        let mut lines = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            if index < SHOWN_CALLS - 1 || index + 1 == runs.len() {
                let times =
                    if run.len() > 1 { format!(" ({} times)", run.len()) } else { String::new() };
                lines.push(format!(
                    "in `{}`, called at {}{times}",
                    run[0].function,
                    sources.location(run[0].span)
                ));
            } else if index == SHOWN_CALLS - 1 {
                lines.push(format!("… {} more", runs.len() - SHOWN_CALLS));
            }
        }
        if lines.is_empty() { self } else { self.note(lines.join("\n")) }
    }
}
