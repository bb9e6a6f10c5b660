//! `while`, and what a `for` can go over.

use super::Checker;
use super::repeat::Turns;
use super::scope::{Exit, Exits};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::emit::{Checked, Entry, Failed, Group, Ty, Val};
use crate::ir::Op;
use crate::ops::BinaryOp;
use crate::syntax::ast::{self, Expr, Ident, Iteration};

impl Checker<'_> {
    pub(super) fn while_loop(&mut self, condition: &Expr, body: &ast::Block) {
        let turns = Turns { counted: false, ..Turns::up_to(i64::MAX.into()) };
        self.repeat(turns, body.span, &mut |checker, _| {
            let condition = checker.condition(condition);
            checker.branch(condition, Entry::While, &mut |checker, holds| {
                if holds {
                    checker.run(body)
                } else {
                    checker.scope.path.exits = Exits::only(Exit::Break)
                }
            });
        });
    }

    pub(super) fn for_loop(
        &mut self,
        names: &[Ident],
        over: &Iteration,
        body: &ast::Block,
    ) -> Checked<()> {
        let turn = |checker: &mut Self, item: Checked<Val>| {
            let bound = checker.bind_all(names, item);
            checker.recover(&bound);
            checker.run(body);
        };
        let outcome = match over {
            Iteration::Range { start, end, step } => {
                self.range(start, end, step.as_ref()).map(|turns| {
                    self.repeat(turns, body.span, &mut |checker, index| turn(checker, Ok(index)));
                })
            }
            Iteration::Items(items) => {
                self.expr(items).and_then(|items| self.for_each(&items, body.span, &turn))
            }
        };
        if outcome.is_err() && self.flows() {
            self.blindly(|checker, _| {
                checker.repeat(Turns::up_to(1.into()), body.span, &mut |checker, _| {
                    turn(checker, Err(Failed))
                })
            });
        }
        outcome
    }

    fn range(&mut self, start: &Expr, end: &Expr, step: Option<&Expr>) -> Checked<Turns> {
        let mut int = |expr: &Expr| {
            self.expr(expr).and_then(|val| self.at(expr.span, |checker| checker.b.need_size(&val)))
        };
        let range = [int(start)?, int(end)?, step.map_or(Ok(1.into()), int)?];
        if let (Some(step), Some(0)) = (step, range[2].constant()) {
            return self.b.fail(
                Diagnostic::error(Code::BadValue, "a loop's step cannot be 0")
                    .at(step.span)
                    .label(step.span, "0"),
            );
        }
        Ok(Turns { range, counted: true })
    }

    fn for_each(
        &mut self,
        items: &Val,
        body: Span,
        turn: &dyn Fn(&mut Self, Checked<Val>),
    ) -> Checked<()> {
        let items = self.b.present(items)?;
        match &items.ty {
            Ty::Group(Group::Tuple, _) => {
                self.unroll(items.fields().into_iter().map(|(_, item)| item), turn)
            }
            Ty::List(None) => {}
            Ty::List(_) => {
                let len = self.b.len(&items);
                let turns = Turns::up_to(self.b.need_size(&len)?);
                self.repeat(turns, body, &mut |checker, index| {
                    let item = checker.at(items.span, |checker| checker.b.item(&items, &index));
                    turn(checker, Ok(item));
                });
            }
            Ty::Matrix(_) => {
                let help = "go over its rows with `for i in 0..rows(A) { … A[i, :] … }`";
                let vector = self.at(items.span, |checker| {
                    checker.b.need_vector(&items, "`for … in`", Some(help))
                })?;
                self.repeat(Turns::up_to(vector.len.clone()), body, &mut |checker, index| {
                    let mut place = [checker.b.int(0).id(); 2];
                    place[vector.axis] = index.id();
                    let entry = checker.b.emit(
                        Op::Get,
                        &[vector.matrix.id(), place[0], place[1]],
                        Ty::scalar(vector.matrix.dtype),
                    );
                    turn(checker, Ok(entry));
                });
            }
            _ => {
                let error = self.b.type_error(&items, "a range, vector, tuple or list");
                let count = format!("to count up to it, write `0..{}`", self.b.quote(items.span));
                return self.b.fail(if matches!(items.ty, Ty::Int(_)) {
                    error.help(count)
                } else {
                    error
                });
            }
        }
        Ok(())
    }

    /// A tuple's items may differ in type, so each gets its own copy of the body.
    fn unroll(&mut self, items: impl Iterator<Item = Val>, turn: &dyn Fn(&mut Self, Checked<Val>)) {
        let before_loop = self.scope.pending.len();
        for (number, item) in items.enumerate() {
            if self.flows() {
                let before_turn = self.scope.pending.len();
                self.scope.carried.clear();
                self.as_copy(number, |checker| turn(checker, Ok(item)));
                self.land(Exit::Continue, before_turn);
            }
        }
        self.land(Exit::Break, before_loop);
    }

    /// Makes this the point at which `exit` arrives.
    fn land(&mut self, exit: Exit, pending: usize) {
        self.rejoin(pending);
        let path = self.scope.path.clone();
        if path.exits.has(exit) {
            let arrived = Val::new(
                Ty::Bool(None),
                &[self.compare_exit(&path, BinaryOp::Eq, exit)],
                self.b.span,
            );
            let (onward, taken) = (self.b.int(Exit::FallThrough as i64), self.exit_taken(&path));
            self.scope.path.taken =
                self.b.select(&arrived, &onward, &taken).ok().map(|taken| taken.id());
            self.scope.path.exits = path.exits.without(exit).union(Exits::only(Exit::FallThrough));
        }
        self.split_off_exits();
    }
}
