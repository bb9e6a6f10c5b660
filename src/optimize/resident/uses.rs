//! What each instruction can do with a scalar operand that is held as a 1×1 matrix.

use crate::ir::{Effect, Id, Instruction, NodeOp, Op, Program, Routine, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::DType;

/// Each entry of a literal becomes a block to join.
const MAX_LITERAL: usize = 16;

/// Whether this is scalar work that cannot fail, and that every device rounds as the host does.
pub fn is_exact_arithmetic(instruction: &Instruction, program: &Program) -> bool {
    let Instruction { op, args, results, .. } = instruction;
    let is_exact = match *op {
        Op::Unary(op) => {
            use UnaryOp::*;
            matches!(op, Neg | Abs | Sign | Square | Relu | Not | Floor | Ceil | Round | Sqrt)
                || matches!(op, IsNan | IsInf | IsFinite)
        }
        Op::Binary(op) => {
            !matches!(op, BinaryOp::FloorDiv | BinaryOp::Mod | BinaryOp::Pow | BinaryOp::Atan2)
        }
        Op::Select => args[1..].iter().all(|&arg| program.ty(arg) == program.ty(results[0])),
        Op::Cast => true,
        _ => false,
    };
    is_exact
        && args.iter().all(|&arg| program.ty(arg).is_scalar())
        && instruction.effect(program) == Effect::Pure
}

/// The element type that matrix work converts the scalar at `position` to, unless the instruction
/// needs the scalar itself.
pub fn entry_type(instruction: &Instruction, position: usize, program: &Program) -> Option<DType> {
    let Instruction { op, args, results, .. } = instruction;
    let dtype = match op {
        Op::Kernel(kernel) => {
            matrix_input(instruction, program)?;
            let mut readers = kernel.nodes.iter().filter(|node| node.op == NodeOp::Input(position));
            readers.next().filter(|_| readers.next().is_none())?.dtype
        }
        Op::Fill if position == 0 => program.ty(results[0]).dtype()?,
        Op::Routine(Routine::Literal) if position >= 2 && args.len() <= 2 + MAX_LITERAL => {
            program.ty(results[0]).dtype()?
        }
        _ => return None,
    };
    (dtype.is_float() || program.ty(args[position]).dtype() == Some(dtype)).then_some(dtype)
}

/// An operand that has the shape of a kernel's pass.
pub fn matrix_input(instruction: &Instruction, program: &Program) -> Option<Id> {
    let Instruction { op: Op::Kernel(kernel), args, .. } = instruction else { return None };
    kernel.nodes.iter().find_map(|node| match node.op {
        NodeOp::Input(position) => Some(args[position]).filter(|&id| program.ty(id).is_matrix()),
        _ => None,
    })
}

pub fn one_by_one(dtype: DType) -> Type {
    Type::Matrix(dtype, [1.into(), 1.into()])
}
