//! The chain of calls that led to a message.

use super::{Diagnostic, Sources, Span, quotable};
use std::sync::Arc;

const SHOWN_CALLS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CallSite {
    pub function: Arc<str>,
    pub span: Span,
}

impl Diagnostic {
    /// Adds `calls`, innermost first. A message from inside the standard library moves to the
    /// user's call.
    pub fn in_calls(mut self, calls: &[CallSite], sources: &Sources) -> Self {
        let in_library = |span: Span| sources.is_library(span.source);
        let mut calls: Vec<_> = calls.iter().filter(|call| !in_library(call.span)).collect();
        // A derivative's call of its function is located at the script's call of the derivative.
        calls.dedup_by(|outer, inner| outer.span == inner.span && outer.function != inner.function);
        if self.span.is_some_and(in_library) && !calls.is_empty() {
            let call = calls.remove(0);
            let (inside, outside): (Vec<_>, _) =
                self.labels.into_iter().partition(|label| in_library(label.span));
            self.labels = outside;
            for label in inside {
                let code = quotable(sources.snippet(label.span));
                self.notes.push(format!("inside `{}`, `{code}`: {}", call.function, label.text));
            }
            (self.span, self.fix) = (Some(call.span), None);
            self = self.label(call.span, format!("in this call of `{}`", call.function));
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
