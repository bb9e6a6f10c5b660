//! Branches, early exits, and the meeting of paths.
//!
//! The instruction list has no jumps. When one side of an `if` leaves by `break`, `continue` or
//! `return`, the rest of the enclosing block is checked as the other side, and the two meet at the
//! end of that block.

use super::Checker;
use super::scope::{Binding, Exit, Exits, Path, RESULT, Slot, VALUE, same_binding};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::emit::{Checked, Entry, Failed, Ty, Val};
use crate::ir::{self, Block, Id, MAX_BLOCK_DEPTH, Op, Size};
use crate::ops::BinaryOp;
use crate::syntax::ast::{self, Expr};
use std::rc::Rc;

/// Leaves room for the blocks that containers, checks and derivatives add.
const MAX_BRANCH_DEPTH: usize = MAX_BLOCK_DEPTH / 2;

/// A finished side of a branch, or a loop's body.
pub struct Arm {
    pub block: Block,
    pub path: Path,
}

/// A branch, with the first value made inside it.
#[derive(Clone, Copy)]
pub struct Fork {
    pub condition: Id,
    pub first: Id,
    pub span: Span,
}

pub struct Pending {
    fork: Fork,
    left: Arm,
    /// The value of the condition for which control leaves.
    leaves_when: bool,
}

impl Checker<'_> {
    pub(super) fn if_chain(
        &mut self,
        arms: &[(Expr, ast::Block)],
        otherwise: Option<&ast::Block>,
        wants_value: bool,
    ) {
        let body = |checker: &mut Self, block: &ast::Block| {
            if wants_value {
                let val = checker.value_of(block);
                checker.set_value(val);
            } else {
                checker.run(block);
            }
        };
        let Some(((condition, block), rest)) = arms.split_first() else {
            return otherwise.into_iter().for_each(|block| body(self, block));
        };
        let condition = self.condition(condition);
        self.branch(condition, Entry::Conditional, &mut |checker, taken| {
            if taken {
                body(checker, block)
            } else {
                ir::deeper(|| checker.if_chain(rest, otherwise, wants_value))
            }
        });
    }

    pub(super) fn set_value(&mut self, val: Checked<Val>) {
        let val = val.unwrap_or_else(|Failed| self.poison());
        self.scope.path.set(VALUE, Binding::of(val));
    }

    /// The value that the branch just checked has left.
    pub(super) fn take_value(&mut self) -> Checked<Val> {
        let binding = self
            .scope
            .binding(&self.scope.path, VALUE)
            .cloned()
            .filter(|_| self.flows())
            .ok_or(Failed)?;
        self.scope.path.set(VALUE, None);
        self.agreed(&binding.val, "the branches give")
    }

    /// Refuses a value on whose type paths disagree.
    pub(super) fn agreed(&mut self, val: &Val, subject: &str) -> Checked<Val> {
        match &val.ty {
            Ty::Conflict(conflict) => {
                let [(a, a_span), (b, b_span)] = &conflict.sides;
                let error = Diagnostic::error(
                    Code::PathsDisagree,
                    format!("{subject} different types: {a} and {b}"),
                );
                self.b.fail(
                    error
                        .at(*b_span)
                        .label(*a_span, a)
                        .label(*b_span, b)
                        .note("where paths meet, only sizes may differ"),
                )
            }
            Ty::Error => Err(Failed),
            _ => Ok(val.clone()),
        }
    }

    pub(super) fn condition(&mut self, expr: &Expr) -> Checked<Val> {
        let condition = self
            .expr(expr)
            .and_then(|val| self.at(expr.span, |checker| checker.b.need_condition(&val)));
        self.recover(&condition);
        condition
    }

    /// Checks each side that the condition may choose. `entry` is that of the first.
    pub(super) fn branch(
        &mut self,
        condition: Checked<Val>,
        entry: Entry,
        side: &mut dyn FnMut(&mut Self, bool),
    ) {
        let condition = match condition {
            _ if !self.flows() => return,
            Ok(Val { ty: Ty::Bool(Some(taken)), .. }) => return side(self, taken),
            Ok(condition) => condition.id(),
            Err(Failed) => {
                return self
                    .blindly(|checker, condition| checker.branch(Ok(condition), entry, side));
            }
        };
        if self.b.frame.depth() > MAX_BRANCH_DEPTH {
            let message = format!(
                "a function may nest {MAX_BRANCH_DEPTH} branches, and each `else if` and early exit counts as one"
            );
            self.b.frame.stopped = true;
            return self.b.report(
                Diagnostic::error(Code::Limit, message)
                    .help("move some of them into another function"),
            );
        }
        let (fork, before) = (self.fork(condition), self.scope.path.clone());
        let mut yes = self.arm(Block::default(), entry, |checker| side(checker, true));
        self.scope.path = before;
        if !yes.path.exits.has(Exit::FallThrough) {
            if self.leave(fork, yes, true) {
                self.b.barrier();
            }
            return side(self, false);
        }
        let no = self.arm(Block::default(), Entry::Conditional, |checker| side(checker, false));
        if no.path.exits.has(Exit::FallThrough) {
            self.merge(fork, [yes, no]);
            self.split_off_exits();
        } else {
            let stops = self.leave(fork, no, false);
            self.b.frame.current().instructions.append(&mut yes.block.instructions);
            if stops {
                self.b.barrier();
            }
            self.resume(yes);
        }
    }

    /// Checks code under a condition that has no value. The condition may have ruled the code out,
    /// so nothing is reported from it; but what it assigns is known afterwards.
    pub(super) fn blindly(&mut self, check: impl FnOnce(&mut Self, Val)) {
        let reports = self.b.frame.reports.len();
        self.scope.blind_from.get_or_insert(reports);
        let unknown = self.b.emit(Op::Placeholder, &[], Ty::Bool(None));
        check(self, unknown);
        self.b.frame.reports.truncate(reports);
    }

    pub(super) fn fork(&self, condition: Id) -> Fork {
        Fork { condition, first: self.b.next_id(), span: self.b.span }
    }

    /// Checks code into a block of its own, starting from the current path.
    pub(super) fn arm(&mut self, block: Block, entry: Entry, check: impl FnOnce(&mut Self)) -> Arm {
        self.b.frame.open(block, entry);
        let pending = self.scope.pending.len();
        check(self);
        self.rejoin(pending);
        self.close_arm()
    }

    pub(super) fn close_arm(&mut self) -> Arm {
        let mut path = std::mem::take(&mut self.scope.path);
        if std::mem::take(&mut self.b.frame.stopped) {
            path.exits = Exits::NONE;
        }
        Arm { block: self.b.close(), path }
    }

    /// Goes on from the end of an arm, which is certain to have run.
    pub(super) fn resume(&mut self, arm: Arm) {
        self.b.frame.current().instructions.extend(arm.block.instructions);
        self.b.frame.stopped = arm.path.exits == Exits::NONE;
        self.scope.path = arm.path;
        self.split_off_exits();
    }

    /// Makes what follows the other side of an arm that does not fall through. Gives whether
    /// that arm stops the script, in which case what follows needs no block of its own.
    fn leave(&mut self, fork: Fork, left: Arm, leaves_when: bool) -> bool {
        let stops = left.path.exits == Exits::NONE;
        if stops {
            let mut blocks = vec![Block::default(); 2];
            blocks[usize::from(!leaves_when)] = left.block;
            self.b.emit_nested(Op::If, &[fork.condition], blocks, &[]);
        } else {
            self.scope.pending.push(Pending { fork, left, leaves_when });
            self.b.frame.open(Block::default(), Entry::Conditional);
        }
        stops
    }

    /// When the path may have left or not, what follows runs only if it has not.
    pub(super) fn split_off_exits(&mut self) {
        let exits = self.scope.path.exits;
        if exits.has(Exit::FallThrough) && exits.code().is_none() {
            let has_left =
                self.compare_exit(&self.scope.path.clone(), BinaryOp::Ne, Exit::FallThrough);
            let path = Path::clone(&self.scope.path);
            let mut left = Arm { block: Block::default(), path };
            left.path.exits = exits.without(Exit::FallThrough);
            self.scope.path.exits = Exits::only(Exit::FallThrough);
            self.scope.path.set(RESULT, None);
            self.leave(self.fork(has_left), left, true);
        }
    }

    /// Merges the paths that have left since there were `pending` of them.
    pub(super) fn rejoin(&mut self, pending: usize) {
        for Pending { fork, left, leaves_when } in
            self.scope.pending.split_off(pending).into_iter().rev()
        {
            let rest = self.close_arm();
            self.merge(fork, if leaves_when { [left, rest] } else { [rest, left] });
        }
    }

    /// The number of the exit that a path took.
    pub(super) fn exit_taken(&mut self, path: &Path) -> Val {
        match (path.exits.code(), path.taken) {
            (None, Some(taken)) => Val::new(Ty::Int(taken.into()), &[taken], self.b.span),
            (code, _) => self.b.int(code.unwrap_or_default()),
        }
    }

    pub(super) fn compare_exit(&mut self, path: &Path, op: BinaryOp, exit: Exit) -> Id {
        let (taken, exit) = (self.exit_taken(path), self.b.int(exit as i64));
        self.b.binary(op, &taken, &exit).expect("ints compare").id()
    }

    /// Emits the `if`, and makes the current path the meeting of its arms.
    pub(super) fn merge(&mut self, fork: Fork, mut arms: [Arm; 2]) {
        let mut path = arms[0].path.clone();
        path.exits = path.exits.union(arms[1].path.exits);
        let mut met: Vec<(Slot, Ty)> = Vec::new();
        for slot in arms[0].path.differences(&arms[1].path) {
            let side = |index: usize| {
                arms[index].path.needs(slot).then(|| self.scope.binding(&arms[index].path, slot))
            };
            let ty = |binding: Option<&Rc<Binding>>| {
                binding.map_or((Ty::UNSET, fork.span), |binding| {
                    (binding.val.ty.forget_from(fork.first), binding.val.span)
                })
            };
            match (side(0), side(1)) {
                (Some(a), Some(b)) if same_binding(a, b) => path.set(slot, a.cloned()),
                (Some(a), Some(b)) => {
                    let (a, b) = (ty(a), ty(b));
                    // Without a call, what depends on an argument may be of any type.
                    let is_unknown = self.generic && (a.0 == Ty::Error || b.0 == Ty::Error);
                    let ty = self.b.meet_or_conflict((&a.0, a.1), (&b.0, b.1));
                    met.push((slot, if is_unknown { Ty::Error } else { ty }));
                }
                (Some(Some(only)), None) | (None, Some(Some(only))) => {
                    let outer = ty(Some(only)).0;
                    if outer == only.val.ty && only.val.ids.iter().all(|&id| id < fork.first) {
                        path.set(slot, Some(only.clone()));
                    } else {
                        met.push((slot, outer));
                    }
                }
                _ => path.set(slot, None),
            }
        }
        let several_exits = path.exits.code().is_none();
        self.at(fork.span, |checker| {
            for Arm { block, path } in &mut arms {
                checker.b.frame.open(std::mem::take(block), Entry::Conditional);
                let mut results: Vec<_> =
                    met.iter().flat_map(|(slot, ty)| checker.leaves_on(path, *slot, ty)).collect();
                results.extend(several_exits.then(|| checker.exit_taken(path).id()));
                *block = Block { results, ..checker.b.close() };
            }
            let types = met
                .iter()
                .map(|(_, ty)| ty.clone())
                .chain(several_exits.then_some(Ty::Int(Size::UNKNOWN)));
            let [yes, no] = arms;
            let mut vals = checker.b.emit_nested(
                Op::If,
                &[fork.condition],
                vec![yes.block, no.block],
                &types.collect::<Vec<_>>(),
            );
            path.taken = vals.pop_if(|_| several_exits).map(|taken| taken.id());
            for ((slot, _), val) in met.iter().zip(vals) {
                let earlier = [&no.path, &yes.path]
                    .into_iter()
                    .find_map(|path| checker.scope.binding(path, *slot));
                path.set(*slot, Some(Binding::carrying(earlier, val)));
            }
        });
        self.b.frame.stopped = path.exits == Exits::NONE;
        self.scope.path = path;
    }

    /// A slot's leaves on one path, as a value of the type that the paths meet in.
    pub(super) fn leaves_on(&mut self, path: &Path, slot: Slot, ty: &Ty) -> ir::Ids {
        if !path.needs(slot) {
            return self.b.placeholders(ty);
        }
        let val = self
            .scope
            .binding(path, slot)
            .map_or(self.b.leafless(Ty::UNSET), |binding| binding.val.clone());
        self.b.coerce(&val, ty)
    }
}
