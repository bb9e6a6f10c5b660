//! Prefix and infix operators.

use super::Checker;

use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Chain, Checked, Entry, Failed, Ty, Val, Written};
use crate::ir::Block;
use crate::ops::{BinaryOp, UnaryOp};
use crate::syntax::ast::{Expr, ExprKind, Infix, Link, Prefix};
use crate::value::Scalar;

impl Expr {
    /// The value of an int literal, in parentheses or not.
    pub(super) fn int_literal(&self) -> Option<i64> {
        if let ExprKind::Scalar(Scalar::Int(value)) = self.without_parens().kind {
            Some(value)
        } else {
            None
        }
    }

    /// The `e` of `-e`.
    pub(super) fn negated(&self) -> Option<&Expr> {
        if let ExprKind::Prefix(Prefix::Neg, operand) = &self.without_parens().kind {
            Some(operand)
        } else {
            None
        }
    }
}

impl Checker<'_> {
    pub(super) fn prefix(&mut self, op: Prefix, operand: &Expr) -> Checked<Val> {
        let val = self.expr(operand)?;
        self.b.map_leaves(&[val], |b, leaf| match op {
            Prefix::Neg => b.unary(UnaryOp::Neg, &leaf[0]),
            Prefix::Not => b.unary(UnaryOp::Not, &leaf[0]),
            Prefix::Plus => Ok(b.numeric(&leaf[0])?.0),
        })
    }

    pub(super) fn chain(&mut self, first: &Expr, links: &[Link]) -> Checked<Val> {
        let mut left = self.expr(first);
        let mut products = Chain::default();
        for (at, link) in links.iter().enumerate() {
            let result = self.at(link.op_span, |checker| match (link.op, left) {
                (Infix::And | Infix::Or, left) => checker.logical(link, &left?),
                _ if !checker.flows() => Err(Failed),
                (_, left) => {
                    let right = checker.expr(&link.operand);
                    let (left, right) = (left?, right?);
                    let result = checker.infix(link, &left, &right)?;
                    if link.op != Infix::MatMul {
                        return Ok(result);
                    }
                    products.extend(&left, &right, &result);
                    match links.get(at + 1).map(|next| next.op) {
                        Some(Infix::MatMul) => Ok(result),
                        _ => checker.b.regroup(std::mem::take(&mut products), result),
                    }
                }
            });
            left = result.map(|val| Val {
                span: first.span.to(link.operand.span),
                written: Written::Compound,
                ..val
            });
        }
        left
    }

    fn infix(&mut self, link: &Link, left: &Val, right: &Val) -> Checked<Val> {
        let op = match link.op {
            Infix::MatMul => return Ok(self.b.matmul(left, right)?.val),
            Infix::Pow => return self.power(link, left, right),
            Infix::Eq => return self.b.equality(BinaryOp::Eq, left, right),
            Infix::Ne => return self.b.equality(BinaryOp::Ne, left, right),
            Infix::Add => BinaryOp::Add,
            Infix::Sub => BinaryOp::Sub,
            Infix::Mul => BinaryOp::Mul,
            Infix::Div => BinaryOp::Div,
            Infix::FloorDiv => BinaryOp::FloorDiv,
            Infix::Mod => BinaryOp::Mod,
            Infix::Lt => BinaryOp::Lt,
            Infix::Le => BinaryOp::Le,
            Infix::Gt => BinaryOp::Gt,
            Infix::Ge => BinaryOp::Ge,
            Infix::And => BinaryOp::And,
            Infix::Or => BinaryOp::Or,
        };
        self.b.map_leaves(&[left.clone(), right.clone()], |b, leaves| match (&leaves[0].ty, &leaves[1].ty) {
            (Ty::Str(_), Ty::Str(_)) if op == BinaryOp::Add || op.is_comparison() => Ok(b.string_op(op, &leaves[0], &leaves[1])),
            (Ty::Str(_), other) | (other, Ty::Str(_)) if op == BinaryOp::Add => {
                let error = Diagnostic::error(Code::Type, format!("`+` cannot join a string and {}", b.describe(other)));
                let error = leaves.iter().fold(error, |error, leaf| error.label(leaf.span, b.show(&leaf.ty)));
                b.fail(error.help("put the value in an f-string, as in `f\"loss {x}\"`, or convert it with `str(…)`"))
            }
            _ => b.binary(op, &leaves[0], &leaves[1]),
        })
    }

    fn power(&mut self, link: &Link, base: &Val, exponent: &Val) -> Checked<Val> {
        let base = &self.b.present(base)?;
        let may_be_square =
            base.mat().is_some_and(|matrix| !matrix.rows.is_one() && !matrix.cols.is_one());
        if may_be_square && link.operand.negated().and_then(Expr::int_literal) == Some(1) {
            let (text, whole) = (self.b.quote(base.span), base.span.to(exponent.span));
            let inverse = format!("inv({})", self.b.sources.snippet(base.span));
            let error = Diagnostic::error(
                Code::Ambiguous,
                "`^` is elementwise, so `^-1` would not give the inverse",
            )
            .label(base.span, self.b.show(&base.ty));
            return self.b.fail(error.help(format!("write `inv({text})` for the inverse, or `1 / {text}` for each entry's reciprocal")).fix(whole, inverse));
        }
        match link.operand.int_literal() {
            Some(power @ 0..) => self
                .b
                .map_leaves(std::slice::from_ref(base), |b, leaf| b.integer_power(&leaf[0], power)),
            _ => self.b.map_leaves(&[base.clone(), exponent.clone()], |b, leaves| {
                b.binary(BinaryOp::Pow, &leaves[0], &leaves[1])
            }),
        }
    }

    /// `and` and `or` skip their right side only when both sides are single bools.
    fn logical(&mut self, link: &Link, left: &Val) -> Checked<Val> {
        // The value of the left side that settles the result.
        let settles = link.op == Infix::Or;
        let left = self.b.present(left)?;
        if !left.ty.is_single()
            || left.ty.dtype() != Some(crate::value::DType::Bool)
            || left.ty == Ty::Bool(Some(!settles))
        {
            let right = self.expr(&link.operand)?;
            return self.infix(link, &left, &right);
        }
        let condition = self.b.need_condition(&left)?;
        let (fork, before, snapshot) =
            (self.fork(condition.id()), self.scope.path.clone(), self.b.frame.snapshot());
        let (mut elementwise, mut is_matrix) = (false, left.mat().is_some());
        let mut is_unknown = false;
        let evaluated = self.arm(Block::default(), Entry::Conditional, |checker| {
            let right = checker
                .expr(&link.operand)
                .and_then(|right| checker.b.present(&right))
                .and_then(|right| {
                    elementwise = !right.ty.is_single();
                    is_matrix |= right.mat().is_some();
                    let result = checker.infix(link, &left, &right)?;
                    if elementwise { Ok(result) } else { checker.b.need_bool(&right) }
                });
            // Without a call, it may depend on an argument, and so have any shape.
            is_unknown = checker.generic && right.is_err();
            checker.set_value(right);
        });
        if condition.ty.constant().is_some() && !elementwise {
            // The right side never runs, so its mistakes are none.
            self.b.frame.restore(&snapshot);
            self.scope.path = before;
            return if is_unknown { Err(Failed) } else { self.single(&condition, is_matrix) };
        }
        if elementwise {
            self.resume(evaluated);
            return self.take_value();
        }
        self.scope.path = before;
        let skipped = self.arm(Block::default(), Entry::Conditional, |checker| {
            let result = checker.b.bool(settles);
            checker.set_value(Ok(result));
        });
        self.merge(fork, if settles { [skipped, evaluated] } else { [evaluated, skipped] });
        self.split_off_exits();
        let result = self.take_value()?;
        self.single(&result, is_matrix)
    }

    fn single(&mut self, scalar: &Val, as_matrix: bool) -> Checked<Val> {
        if as_matrix { Ok(self.b.need_matrix(scalar)?.val) } else { Ok(scalar.clone()) }
    }
}
