//! Answers `is_sparse` in a program that no sparse matrix can enter, so that the built-ins that
//! branch on storage fuse there like any other dense work.

use crate::ir::{Instruction, Op, Program, Routine, Type};
use crate::value::Scalar;

pub fn run(program: &mut Program) {
    if may_meet_sparse(program) {
        return;
    }
    let answer = |instruction: &mut Instruction| {
        if let Op::Routine(Routine::IsSparse) = instruction.op {
            instruction.op = Op::Scalar(Scalar::Bool(false));
            instruction.args.clear();
        }
    };
    for function in &mut program.functions {
        function.body.each_block_mut(|block| block.instructions.iter_mut().for_each(answer));
    }
}

/// `Kron` is no source, since it is only called with a sparse factor.
fn may_meet_sparse(program: &Program) -> bool {
    let mut inputs = program.functions.iter().take(1).flat_map(|main| &main.body.params);
    let mut found =
        inputs.any(|&id| matches!(program.ty(id), Type::Matrix(..) | Type::List(_) | Type::Pack));
    for function in &program.functions {
        function.body.each_block(|block| {
            found |= block.instructions.iter().any(|instruction| match instruction.op {
                Op::Routine(routine) => routine.makes_sparse(),
                Op::Load(_) | Op::LoadLeaves(_) => true,
                _ => false,
            });
        });
    }
    found
}
