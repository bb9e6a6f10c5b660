//! Takes an item out of its list when it is about to be replaced, so that
//! `xs[i] = append(xs[i], x)` finds it with one holder and changes it in place.

use crate::ir::{Block, Id, Instruction, Op, Program, Renaming};
use std::collections::HashMap;

pub fn run(program: &mut Program) {
    program.rewrite_bodies(|program, body| {
        let mut renaming = Renaming::default();
        body.each_block_mut(|block| lend(block, program, &mut renaming));
        renaming.substitute(body);
    });
}

fn lend(block: &mut Block, program: &mut Program, renaming: &mut Renaming) {
    // For each list whose latest use is an `Item`, where that is.
    let mut last_read: HashMap<Id, usize> = HashMap::new();
    let mut stand_ins = HashMap::new();
    for position in 0..block.instructions.len() {
        let (earlier, [instruction, ..]) = block.instructions.split_at_mut(position) else {
            continue;
        };
        if let (Op::Swap, &[list, index, _]) = (&instruction.op, &instruction.args[..])
            && let Some(&read) =
                last_read.get(&list).filter(|&&read| earlier[read].args[1] == index)
        {
            let (item, read_instruction) = (earlier[read].results[0], &mut earlier[read]);
            let [rest, stand_in] = [list, item].map(|id| program.new_value(program.ty(id).clone()));
            stand_ins.insert(
                read,
                Instruction::new(Op::Placeholder, &[], &[stand_in], read_instruction.site.clone()),
            );
            *read_instruction = Instruction::new(
                Op::Swap,
                &[list, index, stand_in],
                &[rest, item],
                read_instruction.site.clone(),
            );
            last_read.remove(&list);
            instruction.args[0] = rest;
            renaming.insert(instruction.results[1], item);
        }
        if !last_read.is_empty() {
            let mut forget = |id: Id| _ = last_read.remove(&id);
            instruction.args.iter().copied().for_each(&mut forget);
            instruction.blocks.iter().for_each(|inner| inner.each_use(&mut forget));
        }
        if let Op::Item = instruction.op {
            last_read.insert(instruction.args[0], position);
        }
    }
    if !stand_ins.is_empty() {
        let instructions = std::mem::take(&mut block.instructions).into_iter().enumerate();
        block.instructions = instructions
            .flat_map(|(position, own)| stand_ins.remove(&position).into_iter().chain([own]))
            .collect();
    }
}
