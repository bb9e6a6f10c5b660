//! Rule 3: moves a check up to where its sizes become known, through calls and loops.
//!
//! What is certain to fail only on a loop's first or last turn, or if a `while` runs at all, lies
//! outside the rules. It moves up too, as a warning.

use super::{Binding, Builder, Checked, Entry, Requirement, Test};
use crate::diagnostic::{Code, Severity};
use crate::ir::{Block, Id, Op, Size};
use crate::ops::BinaryOp;

/// How many checks may wait at the head of a function or loop; later ones stay where they stand.
const MAX_WAITING: usize = 500;

impl Requirement {
    fn is_error(&self) -> bool {
        self.template.report.is_error()
    }

    fn as_warning(&self, note: &str) -> Requirement {
        let mut requirement = self.clone();
        let diagnostic = &mut requirement.template.report.diagnostic;
        if self.is_error() {
            (diagnostic.severity, diagnostic.code) = (Severity::Warning, Code::WillFail);
            diagnostic.notes.insert(0, note.into());
        }
        requirement
    }
}

impl Builder<'_> {
    /// Takes on what a callee requires of its arguments, as far as it can be checked earlier.
    pub fn require_for_call(
        &mut self,
        requirement: &Requirement,
        binding: &Binding,
    ) -> Checked<()> {
        let Some(mut requirement) = self.bound(requirement, binding) else { return Ok(()) };
        if requirement.guards.is_empty() && self.refute(&mut requirement).is_err() {
            return if requirement.is_error() { Err(super::Failed) } else { Ok(()) };
        }
        self.hoist(&requirement);
        Ok(())
    }

    /// Warns early if what a loop's body requires cannot hold on one turn, for which `size` gives
    /// the loop's symbols. `turns` is positive if the loop runs.
    pub fn foresee(
        &mut self,
        requirement: &Requirement,
        turn: &str,
        turns: &Size,
        size: &dyn Fn(Id) -> Size,
    ) {
        let Some(requirement) =
            self.bound(requirement, &Binding { call: None, size, argument: &|_| None })
        else {
            return;
        };
        let mut requirement =
            requirement.as_warning(&format!("this will fail on the loop's {turn} turn"));
        if !requirement.guards.is_empty() || self.refute(&mut requirement).is_ok() {
            requirement.guards.push(Test::at_most(1, turns.clone()));
            self.hoist(&requirement);
        }
    }

    /// The requirement in the sizes of the code around it; `None` if nothing is left to check.
    fn bound(&self, requirement: &Requirement, binding: &Binding) -> Option<Requirement> {
        let substitute = |tests: &[Test]| {
            tests.iter().map(|test| test.substitute(binding.size)).collect::<Vec<_>>()
        };
        let (mut tests, mut guards) =
            (substitute(&requirement.tests), substitute(&requirement.guards));
        tests.retain(|test| self.decide(test) != Some(true) && !self.is_established(test));
        guards.retain(|guard| self.decide(guard) != Some(true));
        if tests.is_empty() || guards.iter().any(|guard| self.decide(guard) == Some(false)) {
            return None;
        }
        let mut template = requirement.template.clone();
        template.report = self.through_call(&template.report, binding);
        template.sizes.iter_mut().for_each(|size| *size = size.substitute(&binding.size));
        template.hints.iter_mut().for_each(|hint| hint.when = substitute(&hint.when));
        Some(Requirement { tests, guards, template })
    }

    /// Gives whether the check will be made ahead of this point, and so need not be made here.
    pub(super) fn hoist(&mut self, requirement: &Requirement) -> bool {
        let certain = self.destination(requirement, false);
        let mut symbols = requirement.tests.iter().flat_map(Test::sides).flat_map(Size::symbols);
        if !self.frame.tested_all
            && !symbols.any(|id| self.frame.tested.contains(&id))
            && let Some((index, guards)) = self.destination(requirement, true)
            && certain.as_ref().is_none_or(|(certain, _)| index < *certain)
        {
            self.wait_at(
                index,
                Requirement {
                    guards,
                    ..requirement.as_warning("this will fail if its `while` loop runs")
                },
            );
        }
        let Some((index, guards)) = certain else { return false };
        self.wait_at(index, Requirement { guards, ..requirement.clone() });
        self.frame.checkpoints[index].position.is_some()
    }

    /// The earliest checkpoint that can make the check, and the guards that it needs there.
    fn destination(
        &self,
        requirement: &Requirement,
        past_while: bool,
    ) -> Option<(usize, Vec<Test>)> {
        let (mut guards, mut depth, mut best) =
            (requirement.guards.clone(), self.frame.depth(), None);
        for (index, checkpoint) in self.frame.checkpoints.iter().enumerate().rev() {
            for block in &self.frame.blocks[checkpoint.depth..depth] {
                match &block.entry {
                    Entry::IfPositive(turns) => guards.extend(
                        Some(Test::at_most(1, turns.clone()))
                            .filter(|guard| self.decide(guard) != Some(true)),
                    ),
                    Entry::While if past_while => {}
                    Entry::While | Entry::Conditional => return best,
                }
            }
            depth = checkpoint.depth;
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
            best = Some((index, guards.clone()));
        }
        best
    }

    fn wait_at(&mut self, index: usize, requirement: Requirement) {
        let waiting =
            || self.frame.hoisted.iter().filter(|(at, _)| *at == index).map(|(_, waiting)| waiting);
        let covers = |other: &Requirement| {
            other.tests == requirement.tests
                && other.guards == requirement.guards
                && other.is_error() >= requirement.is_error()
        };
        let has_room =
            self.frame.checkpoints[index].position.is_some() || waiting().count() < MAX_WAITING;
        if has_room && !waiting().any(covers) {
            self.frame.hoisted.push((index, requirement));
        }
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
                let passes = match hint {
                    Some(hint) => {
                        let fits = b.all_hold(&hint.when);
                        b.negate(fits)
                    }
                    None => b.bool(false).id(),
                };
                let mut report = b.with_hints(template, hint);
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
}
