//! Branches that native code does without. Cranelift removes none itself.

use super::translate::Translator;
use crate::exec::code::{Register, from_bits, to_bits};
use crate::exec::steps::Step;
use crate::ops::{BinaryOp, scalar};
use crate::value::DType;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{InstBuilder, Value};
use std::collections::HashMap;
use std::ops::Range;

/// The most steps that are repeated to save a test.
const MOST_REPEATED: usize = 32;
/// The most operations that are run needlessly to save a branch that may be mispredicted.
const MOST_SPECULATED: usize = 4;

impl Translator<'_> {
    /// Ends a block by going on to step `to`, or past the tests there that this path has decided:
    /// `while`, `break` and `and` each set a flag in one branch, and test it after the join.
    pub fn jump(&mut self, mut to: usize) {
        while let Some((path, next)) = self.decided_path(to) {
            path.into_iter().for_each(|at| _ = self.step(at));
            to = next;
        }
        let label = self.label(to);
        self.builder.ins().jump(label, &[]);
    }

    /// The steps from `at` to a test whose outcome is known, and the step after that.
    fn decided_path(&self, mut at: usize) -> Option<(Vec<usize>, usize)> {
        let (mut known, mut path) = (self.known.clone(), Vec::new());
        while at < self.flow.body.end && path.len() < MOST_REPEATED {
            match self.flow.steps[at] {
                Step::Jump(to) => at = to as usize,
                Step::JumpUnless(condition, to) => {
                    let holds = self.bits(&known, condition)? != 0;
                    return Some((path, if holds { at + 1 } else { to as usize }));
                }
                step => {
                    self.learn(&mut known, step)?;
                    path.push(at);
                    at += 1;
                }
            }
        }
        None
    }

    fn bits(&self, known: &HashMap<Register, u64>, register: Register) -> Option<u64> {
        self.fact(register).constant.or(known.get(&register).copied())
    }

    /// Follows constants through a copy or a comparison. `None` for any other step.
    pub fn learn(&self, known: &mut HashMap<Register, u64>, step: Step) -> Option<()> {
        let (to, bits) = match step {
            Step::Copy([to, from]) => (to, self.bits(known, from)),
            Step::Binary(op, dtype, [to, a, b]) if op.is_comparison() => {
                let [a, b] = [a, b].map(|x| self.bits(known, x).map(|x| from_bits(x, dtype)));
                (to, a.zip(b).and_then(|(a, b)| scalar::binary(op, a, b).ok()).map(to_bits))
            }
            _ => return None,
        };
        _ = match bits {
            Some(bits) => known.insert(to, bits),
            None => known.remove(&to),
        };
        Some(())
    }

    /// Runs both sides of a short `if` on ints that starts at `at`, and selects its results.
    /// Gives the step after it.
    pub fn both_sides(&mut self, at: usize) -> Option<usize> {
        let steps = &self.flow.steps;
        let Step::JumpUnless(condition, middle) = steps[at] else { return None };
        let Step::Jump(end) = steps[middle as usize - 1] else { return None };
        let sides = [at + 1..middle as usize - 1, middle as usize..end as usize];
        let costs = sides.iter().flat_map(Range::clone).map(|at| self.cost(at));
        // A flag that is tested next is better jumped on.
        let flags =
            (end as usize..self.flow.body.end).take(2).any(|at| self.tests_flag(at, &sides));
        let entered = (at + 1..end as usize).any(|at| self.labels.contains_key(&at));
        if flags || entered || costs.sum::<Option<usize>>()? > MOST_SPECULATED {
            return None;
        }
        let condition = self.read(condition, I64);
        let [then, otherwise] = sides;
        let then = self.side(then, condition, IntCC::NotEqual);
        for (to, b) in self.side(otherwise, condition, IntCC::Equal) {
            let a = then.iter().find(|result| result.0 == to).map_or(b, |result| result.1);
            let chosen = self.builder.ins().select(condition, a, b);
            self.write(to, chosen);
        }
        Some(end as usize)
    }

    /// `None` for a step that is slow, has an effect, or makes a float, which only a branch selects.
    fn cost(&self, at: usize) -> Option<usize> {
        use BinaryOp::*;
        match self.flow.steps[at] {
            Step::Copy([to, _]) => (!self.fact(to).float).then_some(0),
            Step::Binary(Add | Sub | Mul | Min | Max, DType::I64, _) => Some(1),
            Step::Binary(FloorDiv | Mod, DType::I64, [_, _, divisor]) => {
                self.fact(divisor).constant.filter(|&bits| bits as i64 > 0).map(|_| 1)
            }
            _ => None,
        }
    }

    /// Whether a step tests a register that one of these sides sets to a constant.
    fn tests_flag(&self, at: usize, sides: &[Range<usize>; 2]) -> bool {
        let (Step::JumpUnless(tested, _) | Step::Binary(_, DType::I64, [_, tested, _])) =
            self.flow.steps[at]
        else {
            return false;
        };
        sides.iter().flat_map(Range::clone).any(|at| {
            matches!(self.flow.steps[at], Step::Copy([to, from])
                if to == tested && self.fact(from).constant.is_some())
        })
    }

    /// Gives what the side copies. It counts only when `condition` compares so with 0.
    fn side(
        &mut self,
        steps: Range<usize>,
        condition: Value,
        taken: IntCC,
    ) -> Vec<(Register, Value)> {
        self.taken = Some(self.builder.ins().icmp_imm_s(taken, condition, 0));
        let mut copied = Vec::new();
        for at in steps {
            if let Step::Copy([to, from]) = self.flow.steps[at] {
                // No earlier step reads it, so the interpreter can still start again before this.
                let value = self.read(from, I64);
                self.write(to, value);
                copied.push((to, value));
            } else {
                self.step(at);
            }
        }
        self.taken = None;
        copied
    }
}
