//! Gives each reader of a cheap expression that only aggregates consume its own copy, so that the
//! expression is never stored. Copies that end up in one kernel become one node again.

use super::role::{Role, is_cheap};
use crate::ir::{Block, Id, Ids, Instruction, Op, Program};
use std::collections::{HashMap, HashSet};

const MAX_OPERATIONS: usize = 4;
/// More reads than this cost as much as storing the result and reading it back.
const MAX_READS: usize = 2;

pub fn run(program: &mut Program) {
    let uses = program.use_counts();
    program.rewrite_bodies(|program, body| {
        body.each_block_mut(|block| recompute_in(block, program, &uses));
    });
}

fn recompute_in(block: &mut Block, program: &mut Program, uses: &[u32]) {
    let mut stretch = Vec::new();
    for instruction in std::mem::take(&mut block.instructions) {
        // Reading an input again after a write to it would force a copy.
        let ends_stretch = match Role::of(&instruction, program) {
            Role::Barrier => !matches!(instruction.op, Op::Print),
            role => matches!(role, Role::WholeUpdate | Role::RegionUpdate),
        };
        stretch.push(instruction);
        if ends_stretch {
            copy_expressions(std::mem::take(&mut stretch), &mut block.instructions, program, uses);
        }
    }
    copy_expressions(stretch, &mut block.instructions, program, uses);
}

struct Recipe {
    instruction: Instruction,
    operations: usize,
    reads: Ids,
}

fn copy_expressions(
    stretch: Vec<Instruction>,
    output: &mut Vec<Instruction>,
    program: &mut Program,
    uses: &[u32],
) {
    let only_aggregated = only_aggregated(&stretch, program, uses);
    let (mut recipes, mut already_read) = (HashMap::new(), HashSet::new());
    let mut costly = HashSet::new();
    for mut instruction in stretch {
        if Role::of(&instruction, program) == Role::Elementwise {
            let result = instruction.results[0];
            match recipe(&instruction, &recipes, &costly, program) {
                Some(recipe) => _ = recipes.insert(result, recipe),
                None => _ = costly.insert(result),
            }
        }
        for arg in &mut instruction.args {
            if recipes.contains_key(arg)
                && only_aggregated.contains(arg)
                && !already_read.insert(*arg)
            {
                *arg = copy(*arg, &recipes, output, program);
            }
        }
        output.push(instruction);
    }
}

/// The values whose every use leads, through elementwise steps in this stretch, to an aggregate.
fn only_aggregated(stretch: &[Instruction], program: &Program, uses: &[u32]) -> HashSet<Id> {
    let (mut found, mut aggregated_uses) = (HashSet::new(), HashMap::new());
    for instruction in stretch.iter().rev() {
        let leads_there = match Role::of(instruction, program) {
            Role::Aggregate => true,
            Role::Elementwise => found.contains(&instruction.results[0]),
            _ => false,
        };
        for arg in instruction.args.iter().filter(|_| leads_there) {
            let count = aggregated_uses.entry(*arg).or_insert(0);
            *count += 1;
            if *count == uses[arg.index()] {
                found.insert(*arg);
            }
        }
    }
    found
}

fn recipe(
    instruction: &Instruction,
    recipes: &HashMap<Id, Recipe>,
    costly: &HashSet<Id>,
    program: &Program,
) -> Option<Recipe> {
    if !is_cheap(&instruction.op) || instruction.args.iter().any(|arg| costly.contains(arg)) {
        return None;
    }
    let (mut operations, mut reads) = (1, Ids::new());
    for arg in instruction.args.iter().filter(|&&arg| program.ty(arg).is_matrix()) {
        let inner = recipes.get(arg);
        operations += inner.map_or(0, |inner| inner.operations);
        reads.extend_from_slice(inner.map_or(std::slice::from_ref(arg), |inner| &inner.reads));
    }
    reads.sort_unstable();
    reads.dedup();
    (operations <= MAX_OPERATIONS && reads.len() <= MAX_READS).then(|| Recipe {
        instruction: instruction.clone(),
        operations,
        reads,
    })
}

fn copy(
    value: Id,
    recipes: &HashMap<Id, Recipe>,
    output: &mut Vec<Instruction>,
    program: &mut Program,
) -> Id {
    let Some(recipe) = recipes.get(&value) else { return value };
    let mut instruction = recipe.instruction.clone();
    instruction.args.iter_mut().for_each(|arg| *arg = copy(*arg, recipes, output, program));
    let result = program.new_value(program.ty(value).clone());
    instruction.results[0] = result;
    output.push(instruction);
    result
}
