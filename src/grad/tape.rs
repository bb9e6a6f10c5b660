//! Carries forward values to the backward code that reads them.

use super::emitter::{Emitter, ids};
use super::val::Val;
use crate::ir::{Block, Id, Instruction, Op, Renaming, Type};
use crate::ops::BinaryOp;
use std::collections::HashSet;
use std::sync::Arc;

/// Frees `backward` of the values that `forward` defines. It repeats the cheap ones. For each of
/// the others, given first, it reads a stand-in, given second, that the caller must define.
pub fn detach<'e>(
    emitter: &'e Emitter,
    forward: &Block,
    backward: &mut Block,
) -> (Vec<Val<'e>>, Vec<Val<'e>>) {
    // Rules give an adjoint for every operand, and backward code has no effects to keep.
    let mut needed: HashSet<_> = backward.results.iter().copied().collect();
    let mut kept = Vec::new();
    for instruction in backward.instructions.drain(..).rev() {
        if instruction.results.iter().any(|id| needed.contains(id)) {
            needed.extend(&instruction.args);
            instruction.blocks.iter().for_each(|block| block.each_use(|id| _ = needed.insert(id)));
            kept.push(instruction);
        }
    }
    let (mut values, mut renaming) = (Vec::<Id>::new(), Renaming::default());
    for instruction in forward.instructions.iter().rev() {
        if !is_cheap(emitter, instruction) {
            values.extend(instruction.results.iter().filter(|id| needed.contains(id)));
        } else if let [result] = instruction.results[..]
            && needed.contains(&result)
        {
            needed.extend(&instruction.args);
            let copy = emitter.val(result).fresh().id;
            renaming.insert(result, copy);
            kept.push(Instruction { results: [copy][..].into(), ..instruction.clone() });
        }
    }
    values.extend(forward.params.iter().filter(|id| needed.contains(id)));
    let values: Vec<_> = values.into_iter().map(|id| emitter.val(id)).collect();
    let stand_ins: Vec<_> = values.iter().map(|value| value.fresh()).collect();
    renaming.insert_all(&ids(&values), &ids(&stand_ins));
    backward.instructions.extend(kept.into_iter().rev());
    renaming.substitute(backward);
    (values, stand_ins)
}

/// Whether running it again costs less than keeping its result.
fn is_cheap(emitter: &Emitter, instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Scalar(_) | Op::Matrix(_) | Op::Placeholder | Op::Transpose => true,
        Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul) => {
            emitter.val(instruction.results[0]).ty() == Type::Int
        }
        _ => false,
    }
}

/// Makes what `backward` needs of one side of an `if` further results of that `if`.
pub fn export(emitter: &Emitter, branch: &mut Instruction, side: usize, backward: &mut Block) {
    let (values, stand_ins) = detach(emitter, &branch.blocks[side], backward);
    branch.results.extend(ids(&stand_ins));
    branch.blocks[side].results.extend(ids(&values));
    let placeholders = || values.iter().map(|value| value.placeholder()).collect();
    extend(&mut branch.blocks[1 - side], emitter.block(&[], placeholders));
}

/// Emits a loop that undoes the turns of `forward`, last first, and gives what it carried.
/// `backward` undoes one turn, from its parameters, which start as `initial`, to its results.
/// Each value that it needs from that turn goes on a list of its own.
pub fn replay<'e>(
    emitter: &'e Emitter,
    forward: &mut Instruction,
    mut backward: Block,
    initial: &[Val<'e>],
) -> Vec<Val<'e>> {
    let (values, stand_ins) = detach(emitter, &forward.blocks[0], &mut backward);
    let [start, _, step] = [0, 1, 2].map(|k| emitter.val(forward.args[k]));
    let index = forward.blocks[0].params[0];
    // A loop may stop early, so its range does not tell how often it turned.
    let turns = carry(forward, emitter.in_forward(|| emitter.of(0)), |count| count + 1);
    let turn = turns.fresh();
    let mut body = emitter.block(&[turn], || vec![emitter.of(true)]);
    let mut carried = Vec::new();
    for (value, stand_in) in values.into_iter().zip(stand_ins) {
        let fetch = if value.id == index {
            emitter.block(&[], || {
                let args = [start.id, (turn * step).id];
                emitter.push(Op::Binary(BinaryOp::Add), &args, &[stand_in.id], Vec::new());
                Vec::new()
            })
        } else {
            let ty = Type::List(Arc::new(value.ty()));
            let empty = emitter.in_forward(|| emitter.emit(Op::List, &[], ty));
            carried.push(carry(forward, empty, |tape| tape.apply(Op::Append, &[&value])));
            let (tape, rest) = (empty.fresh(), empty.fresh());
            emitter.block(&[tape], || {
                emitter.push(Op::Pop, &[tape.id], &[rest.id, stand_in.id], Vec::new());
                vec![rest]
            })
        };
        extend(&mut body, fetch);
    }
    extend(&mut body, backward);
    let tapes = carried.len();
    carried.extend(initial);
    let mut results: Vec<_> = carried.iter().map(|value| value.fresh()).collect();
    let args = [&turns.descending()[..], &ids(&carried)].concat();
    emitter.push(Op::Loop, &args, &ids(&results), vec![body]);
    results.split_off(tapes)
}

/// Has a loop carry one more value, which `next` changes at the end of each turn. Gives its last.
fn carry<'e>(
    repeat: &mut Instruction,
    first: Val<'e>,
    next: impl FnOnce(Val<'e>) -> Val<'e>,
) -> Val<'e> {
    let (param, result) = (first.fresh(), first.fresh());
    extend(&mut repeat.blocks[0], first.emitter.block(&[param], || vec![next(param)]));
    repeat.args.push(first.id);
    repeat.results.push(result.id);
    result
}

fn extend(block: &mut Block, more: Block) {
    block.params.extend(more.params);
    block.instructions.extend(more.instructions);
    block.results.extend(more.results);
}
