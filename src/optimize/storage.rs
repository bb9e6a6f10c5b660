//! Answers `is_sparse` in a program that no sparse matrix can enter, so that the built-ins that
//! branch on storage fuse there like any other dense work.

use crate::ir::{Instruction, Op, Program, Routine, Type};
use crate::ops::BinaryOp;
use crate::value::Scalar;
use std::collections::HashSet;

/// A path with one of these endings never gives a sparse matrix.
const DENSE_FORMATS: [&str; 6] = [".npy", ".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz"];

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
    let mut dense_paths = HashSet::new();
    for function in &program.functions {
        function.body.walk(&mut |Instruction { op, args, results, .. }| match op {
            Op::Str(text) if DENSE_FORMATS.iter().any(|ending| text.ends_with(ending)) => {
                dense_paths.insert(results[0]);
            }
            Op::Concat | Op::Binary(BinaryOp::Add)
                if args.last().is_some_and(|end| dense_paths.contains(end)) =>
            {
                dense_paths.insert(results[0]);
            }
            Op::Routine(routine) => found |= routine.makes_sparse(),
            Op::Load(_) => found |= !dense_paths.contains(&args[0]),
            Op::LoadLeaves(_) => found = true,
            _ => {}
        });
    }
    found
}
