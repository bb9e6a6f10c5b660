//! Moves work that is the same on every turn out of loops. Elementwise work stays: fused with its
//! consumers, it is cheaper than reading a stored result.

use crate::ir::{Block, Effect, Effects, Id, Instruction, Op, Program, deeper};
use std::collections::HashSet;

pub fn run(program: &mut Program) {
    let effects = Effects::new(program);
    program.rewrite_bodies(|program, body| hoist_in(body, program, &effects));
}

fn hoist_in(block: &mut Block, program: &Program, effects: &Effects) {
    for mut instruction in std::mem::take(&mut block.instructions) {
        for inner in &mut instruction.blocks {
            deeper(|| hoist_in(inner, program, effects));
        }
        if let Op::Loop = instruction.op {
            let bounds = [0, 1, 2].map(|at| effects.constant(instruction.args[at]));
            let turns = matches!(bounds, [Some(start), Some(end), Some(step)]
                if step > 0 && start < end || step < 0 && start > end);
            let body = &mut instruction.blocks[0];
            let allowed = if may_read_clock(body, program, effects) {
                Allowed::Constants
            } else if turns {
                Allowed::Fallible
            } else {
                Allowed::Cheap
            };
            let mut varying = HashSet::new();
            body.each_definition(|id| _ = varying.insert(id));
            let before = &mut block.instructions;
            Hoister { program, effects, varying, before }.extract(body, allowed);
        }
        block.instructions.push(instruction);
    }
}

fn may_read_clock(body: &Block, program: &Program, effects: &Effects) -> bool {
    let mut found = false;
    body.walk(&mut |instruction| {
        found |= matches!(instruction.op, Op::Clock | Op::Call(_))
            && effects.outside_blocks(instruction, program) == Effect::Effectful;
    });
    found
}

/// What may leave the loop from a point in its body. Each allows those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Allowed {
    Constants,
    /// What cannot fail and costs next to nothing, should the point never be reached.
    Cheap,
    /// The first turn gets here unless it fails, and no check on the way guards this work.
    MatrixWork,
    /// The first turn gets here before anything else can fail or be seen.
    Fallible,
}

struct Hoister<'a> {
    program: &'a Program,
    effects: &'a Effects,
    /// The values that are still defined in the loop.
    varying: HashSet<Id>,
    before: &'a mut Vec<Instruction>,
}

impl Hoister<'_> {
    fn extract(&mut self, block: &mut Block, mut allowed: Allowed) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            if self.needs(&instruction).is_some_and(|needed| needed <= allowed)
                && !instruction.args.iter().any(|id| self.varying.contains(id))
            {
                instruction.results.iter().for_each(|id| _ = self.varying.remove(id));
                self.before.push(instruction);
                continue;
            }
            if let Op::If = instruction.op {
                for inner in &mut instruction.blocks {
                    deeper(|| self.extract(inner, allowed.min(Allowed::Cheap)));
                }
            }
            if allowed > Allowed::Cheap
                && self.effects.of(&instruction, self.program) != Effect::Pure
            {
                allowed = allowed.min(match instruction.op {
                    Op::Unary(_) | Op::Binary(_) | Op::Cast => Allowed::MatrixWork,
                    Op::Get | Op::Set | Op::Item => Allowed::MatrixWork,
                    _ => Allowed::Cheap,
                });
            }
            block.instructions.push(instruction);
        }
    }

    fn needs(&self, instruction: &Instruction) -> Option<Allowed> {
        let is_scalar = instruction.results.iter().all(|&id| self.program.ty(id).is_scalar());
        let when_pure = match instruction.op {
            Op::Scalar(_) | Op::Str(_) | Op::Matrix(_) | Op::Placeholder => Allowed::Constants,
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast if is_scalar => Allowed::Cheap,
            Op::Dim(_) | Op::Len | Op::Transpose => Allowed::Cheap,
            Op::Fill | Op::Broadcast { .. } | Op::Reshape { .. } => Allowed::MatrixWork,
            Op::Aggregate(..) | Op::Routine(_) => Allowed::MatrixWork,
            Op::Require(_) | Op::Slice | Op::Get => Allowed::Fallible,
            _ => return None,
        };
        match instruction.effect(self.program) {
            Effect::Pure => Some(when_pure),
            Effect::Fallible => Some(Allowed::Fallible),
            Effect::Effectful => None,
        }
    }
}
