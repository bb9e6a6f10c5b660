//! The four rules: a test of sizes is proved, refuted, refused because sizes are named, moved up
//! to where its sizes become known, or left where it stands.

use super::{Builder, Checked, Failed, Message, Report, SymbolKind, Template, Ty, Val};
use crate::diagnostic::Diagnostic;
use crate::ir::{Atom, Id, Op, Size, Type};
use crate::ops::{BinaryOp, UnaryOp};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Equal(Size, Size),
    AtMost(Size, Size),
}

impl Test {
    pub fn equal(a: &Size, b: &Size) -> Test {
        Test::Equal(a.min(b).clone(), a.max(b).clone())
    }

    pub fn at_most(a: impl Into<Size>, b: impl Into<Size>) -> Test {
        Test::AtMost(a.into(), b.into())
    }

    pub fn same_shape(a: &[Size; 2], b: &[Size; 2]) -> Vec<Test> {
        vec![Test::equal(&a[0], &b[0]), Test::equal(&a[1], &b[1])]
    }

    pub(super) fn sides(&self) -> [&Size; 2] {
        let (Test::Equal(a, b) | Test::AtMost(a, b)) = self;
        [a, b]
    }

    pub(super) fn substitute(&self, size: &dyn Fn(Id) -> Size) -> Test {
        let [a, b] = self.sides().map(|side| side.substitute(&size));
        if matches!(self, Test::Equal(..)) { Test::equal(&a, &b) } else { Test::AtMost(a, b) }
    }

    pub(super) fn is_known_before(&self, end: Id) -> bool {
        self.sides().iter().all(|side| is_known_before(side, end))
    }
}

fn is_known_before(size: &Size, end: Id) -> bool {
    size.is_known() && size.symbols().iter().all(|&id| id < end)
}

#[derive(Clone, Debug)]
pub struct Requirement {
    pub(super) tests: Vec<Test>,
    /// It applies only if these hold: the loops around it run at least once.
    pub(super) guards: Vec<Test>,
    pub(super) template: Template,
}

impl<'a> Builder<'a> {
    /// Requires every test to hold, at the earliest point that the rules allow.
    pub fn require(
        &mut self,
        tests: Vec<Test>,
        write: impl FnOnce(&mut Message<'_, 'a>) -> Diagnostic,
    ) -> Checked<()> {
        if let Some(requirement) = self.settle_early(tests, write)? {
            let holds = self.all_hold(&requirement.tests);
            let report =
                self.with_hints(&requirement.template, self.proved_hints(&requirement.template));
            self.emit_require(holds, report, &requirement.template.sizes, self.next_id());
            self.frame.innermost().established.extend(requirement.tests);
        }
        Ok(())
    }

    /// Like `require`, for what the next instruction checks again itself.
    pub fn require_early(
        &mut self,
        tests: Vec<Test>,
        write: impl FnOnce(&mut Message<'_, 'a>) -> Diagnostic,
    ) -> Checked<()> {
        self.settle_early(tests, write).map(drop)
    }

    /// Requires a bool of the script to hold. In `message`, `⟦k⟧` stands for `values[k]`.
    pub fn require_true(&mut self, condition: &Val, values: &[&Val], message: Diagnostic) {
        if condition.ty != Ty::Bool(Some(true)) {
            let span = message.span.unwrap_or(self.span);
            let args: Vec<_> = [condition].iter().chain(values).map(|val| val.id()).collect();
            self.emit_raw(Op::Require(Arc::new(message.at(span))), &args, Vec::new());
        }
    }

    /// Gives back what is left to check in place.
    fn settle_early(
        &mut self,
        mut tests: Vec<Test>,
        write: impl FnOnce(&mut Message<'_, 'a>) -> Diagnostic,
    ) -> Checked<Option<Requirement>> {
        tests.retain(|test| self.decide(test) != Some(true) && !self.is_established(test));
        if tests.is_empty() {
            return Ok(None);
        }
        let mut requirement =
            Requirement { tests, guards: Vec::new(), template: self.template(write) };
        self.refute(&mut requirement)?;
        if !requirement.tests.iter().all(|test| test.is_known_before(self.next_id())) {
            // Sizes too involved to express are left to the instruction itself.
            return Ok(None);
        }
        if self.hoist(&requirement) {
            self.frame.innermost().established.extend(requirement.tests);
            return Ok(None);
        }
        Ok(Some(requirement))
    }

    /// Whether a test holds, when the sizes' forms settle it.
    pub fn decide(&self, test: &Test) -> Option<bool> {
        let [a, b] = test.sides();
        if let (Some(a), Some(b)) = (a.constant(), b.constant()) {
            return Some(if matches!(test, Test::Equal(..)) { a == b } else { a <= b });
        }
        let gap = b - a;
        match test {
            Test::Equal(..) => gap.constant().map(|gap| gap == 0),
            Test::AtMost(..) if self.is_nonnegative(&gap) => Some(true),
            Test::AtMost(..) => gap.constant().map(|_| false),
        }
    }

    pub fn is_nonnegative(&self, size: &Size) -> bool {
        let atom_is = |atom: &Atom| match atom {
            Atom::Symbol(id) => self.symbol(*id).kind != SymbolKind::Int,
            Atom::Quotient(size, _) => self.is_nonnegative(size),
            Atom::Min(a, b) => self.is_nonnegative(a) && self.is_nonnegative(b),
            Atom::Max(a, b) => self.is_nonnegative(a) || self.is_nonnegative(b),
        };
        size.terms().is_some_and(|terms| {
            terms.iter().all(|(factors, by)| *by > 0 && factors.iter().all(atom_is))
        })
    }

    pub(super) fn is_established(&self, test: &Test) -> bool {
        self.frame.blocks.iter().any(|block| block.established.contains(test))
    }

    /// Rules 1 and 2.
    pub(super) fn refute(&mut self, requirement: &mut Requirement) -> Checked<()> {
        let is_error = requirement.template.report.is_error();
        if !requirement.tests.iter().any(|test| self.decide(test) == Some(false)) {
            let Some(test) =
                requirement.tests.iter().find(|test| is_error && self.constrains_named_sizes(test))
            else {
                return Ok(());
            };
            let [b, a] = test.sides().map(|side| self.show_sum(side));
            let has_remedy = self.proved_hints(&requirement.template).next().is_some();
            let error = &mut requirement.template.report.diagnostic;
            error
                .notes
                .push(format!("named sizes must work for every value, and {a} need not equal {b}"));
            if !has_remedy {
                error
                    .help
                    .push(format!("if they are always equal, say so first: `assert({a} == {b})`"));
            }
        }
        self.report_template(&requirement.template);
        Err(Failed)
    }

    fn constrains_named_sizes(&self, test: &Test) -> bool {
        let Test::Equal(a, b) = test else { return false };
        let is_rigid = |id: &Id| self.symbol(*id).rigid && !self.frame.tested.contains(id);
        let is_named = |size: &Size| {
            size.is_polynomial() && size.constant().is_none() && size.symbols().iter().all(is_rigid)
        };
        // `Test::equal` puts a constant first.
        let named_as_one = a.is_one() && self.as_named(b).as_symbol().is_some();
        !self.frame.tested_all && is_named(b) && (is_named(a) || named_as_one)
    }

    pub(super) fn emit_require(
        &mut self,
        holds: Id,
        report: Report,
        sizes: &[Size],
        known_before: Id,
    ) {
        let is_later = |size: &Size| !is_known_before(size, known_before);
        let message = self.finish(report).map_text(|text| self.fill_sizes(text, sizes, &is_later));
        let mut args = vec![holds];
        for size in sizes {
            args.push(if is_later(size) { self.int(0) } else { self.size(size) }.id());
        }
        self.emit_raw(Op::Require(Arc::new(message)), &args, Vec::new());
    }

    /// A bool of the script that says whether every test holds.
    pub fn test(&mut self, tests: &[Test]) -> Val {
        let open: Vec<_> =
            tests.iter().filter(|test| self.decide(test) != Some(true)).cloned().collect();
        if open.is_empty() || open.iter().any(|test| self.decide(test) == Some(false)) {
            return self.bool(open.is_empty());
        }
        Val::new(Ty::Bool(None), &[self.all_hold(&open)], self.span)
    }

    pub(super) fn all_hold(&mut self, tests: &[Test]) -> Id {
        let mut all = None;
        for test in tests {
            let op = if matches!(test, Test::Equal(..)) { BinaryOp::Eq } else { BinaryOp::Le };
            let [a, b] = self.size_ids(&test.sides().map(Size::clone));
            let holds = self.bool_op(op, a, b);
            all = Some(all.map_or(holds, |all| self.bool_op(BinaryOp::And, all, holds)));
        }
        all.unwrap_or_else(|| self.bool(true).id())
    }

    pub(super) fn bool_op(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.emit_raw(Op::Binary(op), &[a, b], vec![Type::Bool])[0]
    }

    pub(super) fn negate(&mut self, condition: Id) -> Id {
        self.emit_raw(Op::Unary(UnaryOp::Not), &[condition], vec![Type::Bool])[0]
    }
}
