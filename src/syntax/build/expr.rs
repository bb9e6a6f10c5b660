//! Operators, calls, indices and parentheses.

use super::Builder;
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::syntax::ast::*;
use crate::syntax::token::{Lexeme, Token};
use crate::value::Scalar;

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Power,
}

fn level(op: Infix) -> Level {
    match op {
        Infix::Or => Level::Or,
        Infix::And => Level::And,
        Infix::Eq | Infix::Ne | Infix::Lt | Infix::Le | Infix::Gt | Infix::Ge => Level::Comparison,
        Infix::Add | Infix::Sub => Level::Sum,
        Infix::Mul | Infix::Div | Infix::FloorDiv | Infix::Mod | Infix::MatMul => Level::Product,
        Infix::Pow => Level::Power,
    }
}

impl Builder<'_> {
    /// `left op operand`, which lengthens `left` when that is a chain of the same precedence.
    pub fn link(&mut self, left: Expr, operator: Lexeme, operand: Expr) -> Expr {
        let op = operator.token.infix().expect("the grammar links only with binary operators");
        let span = left.span.to(operand.span);
        let link = Link { op, op_span: operator.span, operand };
        match left.kind {
            ExprKind::Chain(first, mut links) if level(links[0].op) == level(op) => {
                if level(op) == Level::Comparison && links.len() == 1 {
                    self.report_chained_comparison(first.span, &links[0], &link);
                }
                let depth = left.depth.max(link.operand.depth + 1);
                links.push(link);
                self.node_of_depth(ExprKind::Chain(first, links), span, depth.into())
            }
            _ => self.node(ExprKind::Chain(Box::new(left), vec![link]), span),
        }
    }

    fn report_chained_comparison(&mut self, start: Span, first: &Link, second: &Link) {
        let middle = first.operand.span;
        let (left, right) = (start.to(middle), middle.to(second.operand.span));
        self.report(
            Diagnostic::error(Code::Syntax, "comparisons cannot be chained")
                .at(second.op_span)
                .label(second.op_span, "a second comparison")
                .help(format!("write `{} and {}`", self.quote(left), self.quote(right)))
                .fix(middle, format!("{0} and {0}", self.source(middle))),
        );
    }

    pub fn prefix(&mut self, operator: Lexeme, operand: Expr) -> Expr {
        let span = operator.span.to(operand.span);
        let op = match operator.token {
            Token::Sign(Infix::Sub) => Prefix::Neg,
            Token::Sign(_) => Prefix::Plus,
            _ => Prefix::Not,
        };
        let negates = |literal: &mut Span| op == Prefix::Neg && *literal == operand.span;
        if self.pending.smallest_ints.pop_if(negates).is_some() {
            return Expr::leaf(ExprKind::Scalar(Scalar::Int(i64::MIN)), span);
        }
        self.node(ExprKind::Prefix(op, Box::new(operand)), span)
    }

    pub fn postfix(
        &mut self,
        value: Expr,
        last: Span,
        kind: impl FnOnce(Box<Expr>) -> ExprKind,
    ) -> Expr {
        let span = value.span.to(last);
        self.node(kind(Box::new(value)), span)
    }

    pub fn access(&mut self, value: Expr, last: Span, access: Access) -> Expr {
        self.postfix(value, last, |value| ExprKind::Access(value, access))
    }

    pub fn slice(
        &self,
        start: Option<Expr>,
        colon: Span,
        end: Option<Expr>,
        step: Option<(Span, Option<Expr>)>,
    ) -> Index {
        let span_or = |part: &Option<Expr>, mark| part.as_ref().map_or(mark, |part| part.span);
        let (mark, step) = step.unwrap_or((span_or(&end, colon), None));
        let span = span_or(&start, colon).to(span_or(&step, mark));
        Index::Slice { start, end, step, span }
    }

    pub fn call(&mut self, callee: Expr, arguments: Vec<Argument>, last: Span) -> Expr {
        let mut from_first_name = arguments.iter().skip_while(|argument| argument.name.is_none());
        if let Some(Argument { name: Some(name), value }) = from_first_name.next()
            && let Some(late) = from_first_name.find(|argument| argument.name.is_none())
        {
            self.report(
                Diagnostic::error(
                    Code::Arguments,
                    "an argument without a name follows a named one",
                )
                .at(late.value.span)
                .label(name.span.to(value.span), "given by name")
                .label(late.value.span, "given by position")
                .help("move it before the named arguments, or give its name too"),
            );
        }
        self.distinct(arguments.iter().filter_map(|argument| argument.name.as_ref()), "argument");
        self.postfix(callee, last, |callee| ExprKind::Call(callee, arguments))
    }

    /// `(a)`, a tuple or a record.
    pub fn parenthesised(&mut self, items: Vec<Argument>, has_comma: bool, span: Span) -> Expr {
        let (mut values, mut fields) = (Vec::new(), Vec::new());
        for Argument { name, value } in items {
            match name {
                Some(name) => fields.push((name, value)),
                None => values.push(value),
            }
        }
        let kind = match (values.first(), fields.first()) {
            (Some(_), None) if values.len() == 1 && !has_comma => {
                ExprKind::Paren(Box::new(values.remove(0)))
            }
            (_, None) => ExprKind::Tuple(values),
            (unnamed, Some((name, _))) => {
                if let Some(value) = unnamed {
                    self.report(
                        Diagnostic::error(Code::Syntax, "only some of these items have names")
                            .at(value.span)
                            .label(value.span, "this has no name")
                            .label(name.span, "this has one")
                            .help("a record names every item, `(a = 1, b = 2)`, and a tuple none"),
                    );
                }
                self.distinct(fields.iter().map(|(name, _)| name), "field");
                ExprKind::Record(fields)
            }
        };
        self.node(kind, span)
    }

    /// `if (x = 1)` parses, as a record.
    pub fn condition(&mut self, condition: Expr) -> Expr {
        if let ExprKind::Record(fields) = &condition.kind
            && let [(name, value)] = &fields[..]
        {
            let between = Span { start: name.span.end, end: value.span.start, ..name.span };
            self.report(crate::syntax::explain::assignment_in_condition(between, " == "));
        }
        condition
    }

    pub fn branches(
        &mut self,
        keyword: Span,
        arms: Vec<(Expr, Block)>,
        otherwise: Option<Block>,
    ) -> Expr {
        let last = otherwise.as_ref().or(arms.last().map(|(_, body)| body));
        let span = keyword.to(last.map_or(keyword, |block| block.span));
        self.node(ExprKind::If(arms, otherwise), span)
    }
}
