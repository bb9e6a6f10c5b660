//! The grammar's actions. They build the tree, and report what parses but is not allowed.

mod depth;
mod expr;
mod function;
mod literal;
mod statement;

pub use function::ParamItem;

use super::ast::{Expr, ExprKind, Ident, Statement};
use super::{MAX_ERRORS, MAX_NESTING, quotable, too_deep};
use crate::diagnostic::{Code, Diagnostic, Span};
use std::collections::HashMap;
use std::mem::take;

pub struct Builder<'text> {
    text: &'text str,
    pub errors: Vec<Diagnostic>,
    pending: Pending,
}

/// The tree grows from its leaves, so these wait for the construct that makes them legal. Each
/// list is in source order.
#[derive(Default)]
struct Pending {
    /// `break` and `continue`, which need a loop.
    jumps: Vec<Span>,
    /// `return`, which needs a function.
    returns: Vec<Span>,
    /// The literal 2^63, which needs a minus sign.
    smallest_ints: Vec<Span>,
    reported_depth: bool,
}

/// Removes and returns the spans that lie in `region`, which was the last thing parsed.
fn take_within(spans: &mut Vec<Span>, region: Span) -> Vec<Span> {
    spans.split_off(spans.partition_point(|span| span.start < region.start))
}

impl<'text> Builder<'text> {
    pub fn new(text: &'text str) -> Self {
        Self { text, errors: Vec::new(), pending: Pending::default() }
    }

    pub fn begin_statement(&mut self) {
        self.pending = Pending::default();
    }

    /// Reports what is still pending after a top-level statement.
    pub fn end_statement(&mut self, statement: &Statement) {
        if depth::of_statement(statement) > MAX_NESTING {
            self.report_depth(statement.span);
        }
        let Pending { jumps, returns, smallest_ints, .. } = take(&mut self.pending);
        self.report_jumps(jumps);
        for span in returns {
            let error = Diagnostic::error(Code::Misplaced, "`return` is outside any function");
            self.report(error.at(span).help("to stop the script early, call `error(\"why\")`"));
        }
        for span in smallest_ints {
            self.report_large_int(span);
        }
    }

    fn source(&self, span: Span) -> &'text str {
        &self.text[span.range()]
    }

    fn quote(&self, span: Span) -> &'text str {
        quotable(self.source(span))
    }

    fn report(&mut self, error: Diagnostic) {
        if self.errors.len() < MAX_ERRORS {
            self.errors.push(error);
        }
    }

    fn report_jumps(&mut self, jumps: Vec<Span>) {
        for span in jumps {
            let message = format!("`{}` is outside any loop", self.source(span));
            let help = "it must stand in a `for` or `while` of the same function";
            self.report(Diagnostic::error(Code::Misplaced, message).at(span).help(help));
        }
    }

    fn report_depth(&mut self, span: Span) {
        if !std::mem::replace(&mut self.pending.reported_depth, true) {
            self.report(too_deep(span));
        }
    }

    /// A node that is too deep becomes a leaf, so no tree is ever too deep to walk or drop.
    pub fn node(&mut self, kind: ExprKind, span: Span) -> Expr {
        let depth = depth::of_kind(&kind);
        self.node_of_depth(kind, span, depth)
    }

    fn node_of_depth(&mut self, kind: ExprKind, span: Span, depth: usize) -> Expr {
        if depth > MAX_NESTING {
            self.report_depth(span);
            return Expr::leaf(ExprKind::None, span);
        }
        Expr { kind, span, depth: depth as u16 }
    }

    pub fn ident(&self, span: Span) -> Ident {
        Ident { name: self.source(span).into(), span }
    }

    /// Reports each name that repeats an earlier one; `_` may repeat.
    pub fn distinct<'a>(&mut self, names: impl Iterator<Item = &'a Ident>, noun: &str) {
        let mut seen = HashMap::new();
        for ident in names.filter(|ident| &*ident.name != "_") {
            if let Some(earlier) = seen.insert(&ident.name, ident.span) {
                let message = format!("the {noun} `{}` appears twice", self.quote(ident.span));
                let error = Diagnostic::error(Code::Duplicate, message).at(ident.span);
                self.report(error.label(earlier, "first here").label(ident.span, "again here"));
            }
        }
    }
}
