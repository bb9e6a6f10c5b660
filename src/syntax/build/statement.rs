//! Assignments, blocks, jumps and imports.

use super::{Builder, take_within};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::ops::UpdateOp;
use crate::syntax::ast::*;
use crate::syntax::token::{Lexeme, Token};
use crate::syntax::{is_keyword, lexer::is_name};
use std::path::Path;
use std::sync::Arc;

impl Builder<'_> {
    pub fn block(&mut self, statements: Vec<Statement>, span: Span) -> Block {
        for statement in &statements {
            if let StatementKind::Import { .. } = statement.kind {
                let error = Diagnostic::error(Code::Misplaced, "`import` cannot stand in a block");
                self.report(error.at(statement.span).help("move it to the top of the file"));
            }
        }
        Block { statements, span }
    }

    pub fn assign(
        &mut self,
        target: Expr,
        annotation: Option<Expr>,
        operator: Lexeme,
        mut value: Expr,
    ) -> Statement {
        let span = target.span.to(value.span);
        let op = if let Token::Update(op) = operator.token { op } else { UpdateOp::Assign };
        if annotation.is_some() && !matches!(target.kind, ExprKind::Name(_)) {
            self.report(
                Diagnostic::error(Code::BadTarget, "only a variable can have an annotation")
                    .at(target.span)
                    .help("assign to a variable with the annotation first"),
            );
            return Statement { kind: StatementKind::Expr(value), span };
        }
        if let ExprKind::Function(function) = &mut value.kind
            && let Some(function) = Arc::get_mut(function)
        {
            function.help = self.help_above(target.span);
        }
        let kind = match target.kind {
            ExprKind::Tuple(items) if op == UpdateOp::Assign => self.unpacking(items, value),
            _ => match self.place(target) {
                Some(target) => {
                    let annotation = annotation.and_then(|written| self.annotation(written));
                    StatementKind::Assign { target, annotation, op, op_span: operator.span, value }
                }
                None => StatementKind::Expr(value),
            },
        };
        Statement { kind, span }
    }

    pub fn unpack(&mut self, first: Expr, mut targets: Vec<Expr>, value: Expr) -> Statement {
        let span = first.span.to(value.span);
        targets.insert(0, first);
        Statement { kind: self.unpacking(targets, value), span }
    }

    fn unpacking(&mut self, targets: Vec<Expr>, value: Expr) -> StatementKind {
        let targets = targets.into_iter().filter_map(|target| self.place(target)).collect();
        StatementKind::Unpack { targets, value }
    }

    fn place(&mut self, target: Expr) -> Option<Place> {
        match target.kind {
            ExprKind::Name(name) => {
                let span = target.span;
                Some(Place { root: Ident { name, span }, path: Vec::new(), span })
            }
            ExprKind::Access(whole, access) => {
                let mut place = self.place(*whole)?;
                place.path.push((access, target.span));
                Some(Place { span: target.span, ..place })
            }
            _ => {
                self.report(self.bad_target(&target));
                None
            }
        }
    }

    fn bad_target(&self, target: &Expr) -> Diagnostic {
        let (span, written) = (target.span, self.source(target.span));
        let error = |what: &str| {
            Diagnostic::error(Code::BadTarget, format!("cannot assign to {what}")).at(span)
        };
        let rewrite = |error: Diagnostic, purpose: &str, code: String| {
            error.help(format!("{purpose} `{}`", super::quotable(&code))).fix(span, code)
        };
        match &target.kind {
            ExprKind::Call(callee, arguments) if !arguments.is_empty() => {
                let (name, inside) = written.split_at(callee.span.range().len());
                let inside = inside.trim_start().strip_prefix('(').unwrap_or(inside);
                let indexed = format!("{name}[{}]", &inside[..inside.len() - 1]);
                rewrite(error("a call"), "to set entries, index with square brackets:", indexed)
                    .help("to define a function, write `fn name(x) { … }`")
            }
            ExprKind::Matrix(rows) if rows.len() == 1 => {
                let names = written[1..written.len() - 1].trim().into();
                rewrite(error("a matrix literal"), "to unpack several results, write", names)
            }
            ExprKind::Transpose(_) => error("a transpose").help("transpose the right side instead"),
            ExprKind::Tuple(_) => error("a tuple here")
                .help("unpack one tuple at a time with `=`, and update one variable at a time"),
            ExprKind::None | ExprKind::Scalar(_) if is_keyword(written) => {
                error(&format!("the keyword `{written}`")).help("choose another name")
            }
            _ => error("this expression")
                .help("the left side must be a variable `x`, a field `p.W` or entries `A[i, j]`")
                .help("to compare, write `==`"),
        }
    }

    /// Settles the jumps in a loop's body, and gives the span of the loop.
    pub fn end_loop(&mut self, keyword: Span, body: &Block) -> Span {
        take_within(&mut self.pending.jumps, body.span);
        keyword.to(body.span)
    }

    pub fn jump(&mut self, kind: StatementKind, span: Span) -> Statement {
        self.pending.jumps.push(span);
        Statement { kind, span }
    }

    pub fn leave(&mut self, keyword: Span, value: Option<Expr>) -> Statement {
        // A `return` inside the value was recorded first, though it comes later in the text.
        let returns = &mut self.pending.returns;
        returns.insert(returns.partition_point(|span| span.start < keyword.start), keyword);
        let span = value.as_ref().map_or(keyword, |value| keyword.to(value.span));
        Statement { kind: StatementKind::Return(value), span }
    }

    pub fn import(&mut self, keyword: Span, path: Lexeme, alias: Option<Ident>) -> Statement {
        let span = path.span;
        let (module, own_name) = if path.token == Token::Name {
            let name: Name = self.source(span).into();
            (ModulePath::Standard(name.clone()), name)
        } else {
            let file = self.string(span);
            let stem = Path::new(&*file).file_stem().and_then(|stem| stem.to_str());
            let stem: Name = stem.unwrap_or("").into();
            if alias.is_none() && (!is_name(&stem) || is_keyword(&stem)) {
                self.report(
                    Diagnostic::error(Code::Syntax, "this file's name cannot be the module's name")
                        .at(span)
                        .help(format!("give it one: `import {} as util`", self.quote(span)))
                        .fix(Span { start: span.end, ..span }, " as util"),
                );
            }
            (ModulePath::File(file), stem)
        };
        let name = alias.unwrap_or(Ident { name: own_name, span });
        Statement {
            span: keyword.to(name.span),
            kind: StatementKind::Import { module, span, name },
        }
    }
}
