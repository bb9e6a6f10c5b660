//! The four rules: a test of sizes is proved, refuted, refused because sizes are named, moved up
//! to where its sizes become known, or left where it stands.

use super::{Binding, Builder, Checked, Entry, Failed, Message, Report, Template, Ty, Val};
use crate::diagnostic::Diagnostic;
use crate::ir::{Block, Id, Op, Size, Type};
use crate::ops::{BinaryOp, UnaryOp};
use std::sync::Arc;

/// How many checks may wait at a function's entry; later ones stay where they stand.
const MAX_ENTRY_REQUIREMENTS: usize = 500;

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

    fn sides(&self) -> [&Size; 2] {
        let (Test::Equal(a, b) | Test::AtMost(a, b)) = self;
        [a, b]
    }

    fn substitute(&self, size: &dyn Fn(Id) -> Size) -> Test {
        let [a, b] = self.sides().map(|side| side.substitute(&size));
        if matches!(self, Test::Equal(..)) { Test::equal(&a, &b) } else { Test::AtMost(a, b) }
    }

    fn is_known_before(&self, end: Id) -> bool {
        self.sides().iter().all(|side| is_known_before(side, end))
    }
}

fn is_known_before(size: &Size, end: Id) -> bool {
    size.is_known() && size.symbols().iter().all(|&id| id < end)
}

#[derive(Clone, Debug)]
pub struct Requirement {
    tests: Vec<Test>,
    /// It applies only if these hold: the loops around it run at least once.
    guards: Vec<Test>,
    template: Template,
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
                self.with_hint(&requirement.template, self.proved_hint(&requirement.template));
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

    /// Takes on what a callee requires of its arguments, as far as it can be checked earlier.
    pub fn require_for_call(
        &mut self,
        requirement: &Requirement,
        binding: &Binding,
    ) -> Checked<()> {
        let substitute = |tests: &[Test]| {
            tests.iter().map(|test| test.substitute(binding.size)).collect::<Vec<_>>()
        };
        let (mut tests, mut guards) =
            (substitute(&requirement.tests), substitute(&requirement.guards));
        tests.retain(|test| self.decide(test) != Some(true) && !self.is_established(test));
        guards.retain(|guard| self.decide(guard) != Some(true));
        if tests.is_empty() || guards.iter().any(|guard| self.decide(guard) == Some(false)) {
            return Ok(());
        }
        let mut template = requirement.template.clone();
        template.report = self.through_call(&template.report, binding);
        template.sizes.iter_mut().for_each(|size| *size = size.substitute(&binding.size));
        template.hints.iter_mut().for_each(|hint| hint.when = substitute(&hint.when));
        let mut requirement = Requirement { tests, guards, template };
        self.refute(&mut requirement)?;
        self.hoist(&requirement);
        Ok(())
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

    fn is_established(&self, test: &Test) -> bool {
        self.frame.blocks.iter().any(|block| block.established.contains(test))
    }

    /// Rules 1 and 2.
    fn refute(&mut self, requirement: &mut Requirement) -> Checked<()> {
        if !requirement.tests.iter().any(|test| self.decide(test) == Some(false)) {
            let Some(test) =
                requirement.tests.iter().find(|test| self.constrains_named_sizes(test))
            else {
                return Ok(());
            };
            let [b, a] = test.sides().map(|side| self.show_size(side));
            let notes = &mut requirement.template.report.diagnostic.notes;
            notes
                .push(format!("named sizes must work for every value, and {a} need not equal {b}"));
            notes.push(format!("if they are always equal, say so first: `assert({a} == {b})`"));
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

    /// Rule 3. Returns whether the check will be made by this function, ahead of this point.
    fn hoist(&mut self, requirement: &Requirement) -> bool {
        let (mut guards, mut depth, mut best) =
            (requirement.guards.clone(), self.frame.depth(), None);
        'search: for (index, checkpoint) in self.frame.checkpoints.iter().enumerate().rev() {
            while depth > checkpoint.depth {
                depth -= 1;
                let Entry::IfPositive(turns) = &self.frame.blocks[depth].entry else {
                    break 'search;
                };
                guards.extend(
                    Some(Test::at_most(1, turns.clone()))
                        .filter(|guard| self.decide(guard) != Some(true)),
                );
            }
            let known = requirement
                .tests
                .iter()
                .chain(&guards)
                .all(|test| test.is_known_before(checkpoint.known_before));
            if !known
                || self.frame.barrier.is_some_and(|barrier| barrier >= checkpoint.known_before)
            {
                break;
            }
            best = Some((index, guards.len()));
        }
        let Some((index, guard_count)) = best else { return false };
        guards.truncate(guard_count);
        let at_entry = self.frame.checkpoints[index].position.is_none();
        let waiting =
            || self.frame.hoisted.iter().filter(|(at, _)| *at == index).map(|(_, waiting)| waiting);
        let repeated =
            waiting().any(|waiting| waiting.tests == requirement.tests && waiting.guards == guards);
        if !repeated && (!at_entry || waiting().count() < MAX_ENTRY_REQUIREMENTS) {
            self.frame.hoisted.push((index, Requirement { guards, ..requirement.clone() }));
        }
        !at_entry
    }

    /// Emits a check that has moved up. It runs seldom, so it can afford to choose its remedy.
    pub(super) fn emit_early(&mut self, requirement: &Requirement, known_before: Id) {
        let Requirement { tests, guards, template } = requirement;
        let span = template.report.diagnostic.span.unwrap_or(self.span);
        let outer = std::mem::replace(&mut self.span, span);
        let holds = self.all_hold(tests);
        let mut broken = self.negate(holds);
        if !guards.is_empty() {
            let applies = self.all_hold(guards);
            broken = self.bool_op(BinaryOp::And, broken, applies);
        }
        let mut failure = Block::default();
        self.extend(&mut failure, |b| {
            let possible =
                |test: &Test| test.is_known_before(known_before) && b.decide(test) != Some(false);
            let hints: Vec<_> =
                template.hints.iter().filter(|hint| hint.when.iter().all(possible)).collect();
            for hint in hints.into_iter().map(Some).chain([None]) {
                let fits = b.all_hold(hint.map_or(&[], |hint| &hint.when));
                let passes = b.negate(fits);
                let mut report = b.with_hint(template, hint);
                report
                    .diagnostic
                    .notes
                    .push("found as soon as the sizes were known, before that line ran".into());
                b.emit_require(passes, report, &template.sizes, known_before);
            }
        });
        self.emit_nested(Op::If, &[broken], vec![failure, Block::default()], &[]);
        self.span = outer;
    }

    fn emit_require(&mut self, holds: Id, report: Report, sizes: &[Size], known_before: Id) {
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

    fn all_hold(&mut self, tests: &[Test]) -> Id {
        let mut all = None;
        for test in tests {
            let op = if matches!(test, Test::Equal(..)) { BinaryOp::Eq } else { BinaryOp::Le };
            let [a, b] = self.size_ids(&test.sides().map(Size::clone));
            let holds = self.bool_op(op, a, b);
            all = Some(all.map_or(holds, |all| self.bool_op(BinaryOp::And, all, holds)));
        }
        all.unwrap_or_else(|| self.bool(true).id())
    }

    fn bool_op(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.emit_raw(Op::Binary(op), &[a, b], vec![Type::Bool])[0]
    }

    fn negate(&mut self, condition: Id) -> Id {
        self.emit_raw(Op::Unary(UnaryOp::Not), &[condition], vec![Type::Bool])[0]
    }
}
