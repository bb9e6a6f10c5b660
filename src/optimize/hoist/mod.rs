//! Has work that is the same on every turn of a loop done once.
//!
//! It goes before the loop where errors allow, behind a test that the loop has a turn if need be.
//! Otherwise it goes as far up its block as it can, into an `if` that is taken once. Cheap
//! elementwise work stays: fused with its consumers, it is cheaper than reading a stored result.

mod once;
mod walk;

use super::role::Role;
use crate::ir::{Block, Effect, Effects, Id, Instruction, MAX_BLOCK_DEPTH, Op, Program, deeper};
use std::collections::HashSet;
use walk::{Hoister, Need};

#[cfg(any(test, feature = "cli"))]
pub use once::{FIRST_TIME, HAS_A_TURN};

pub fn run(program: &mut Program) {
    let effects = Effects::new(program);
    program.rewrite_bodies(|program, body| {
        let may_nest = 2 * depth(body) < MAX_BLOCK_DEPTH;
        let facts = Facts { effects: &effects, unstored: unstored(body, program), may_nest };
        hoist_in(body, program, &facts);
    });
}

struct Facts<'a> {
    effects: &'a Effects,
    /// The matrices made of broadcasts and fills alone, which may be far larger than any in memory.
    unstored: HashSet<Id>,
    /// Whether there is room for one more block around each block.
    may_nest: bool,
}

fn depth(block: &Block) -> usize {
    let inner = block.instructions.iter().flat_map(|at| &at.blocks);
    1 + inner.map(|inner| deeper(|| depth(inner))).max().unwrap_or(0)
}

fn unstored(body: &Block, program: &Program) -> HashSet<Id> {
    let mut found = HashSet::new();
    body.walk(&mut |instruction| {
        let mut matrices = instruction.args.iter().filter(|&&id| program.ty(id).is_matrix());
        if matches!(instruction.op, Op::Broadcast { .. } | Op::Fill)
            || Role::of(instruction, program) == Role::Elementwise
                && matrices.all(|id| found.contains(id))
        {
            found.insert(instruction.results[0]);
        }
    });
    found
}

fn hoist_in(block: &mut Block, program: &mut Program, facts: &Facts) {
    for mut instruction in std::mem::take(&mut block.instructions) {
        for inner in &mut instruction.blocks {
            deeper(|| hoist_in(inner, program, facts));
        }
        match instruction.op {
            Op::Loop => hoist_from(instruction, &mut block.instructions, program, facts),
            _ => block.instructions.push(instruction),
        }
    }
}

fn hoist_from(
    mut repeat: Instruction,
    output: &mut Vec<Instruction>,
    program: &mut Program,
    facts: &Facts,
) {
    let bounds = [0, 1, 2].map(|at| facts.effects.constant(repeat.args[at]));
    let turns = matches!(bounds, [Some(start), Some(end), Some(step)]
        if step > 0 && start < end || step < 0 && start > end);
    let step = bounds[2].filter(|&step| step != 0 && facts.may_nest);
    let body = &mut repeat.blocks[0];
    let is_timed = may_read_clock(body, program, facts.effects);
    let mut hoister = Hoister::new(body, is_timed, program, facts);
    let kept =
        hoister.block(body, if turns || step.is_some() { Need::Order } else { Need::Nothing });
    let (mut before, needs_a_turn) = hoister.finish();
    once::carry(&mut repeat, &kept, &mut before, program);
    match step.filter(|_| needs_a_turn && !turns) {
        Some(step) => once::if_it_turns(before, repeat, step, kept.len(), output, program),
        None => output.extend(before.into_iter().chain([repeat])),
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
