//! The part that an instruction can play in a fused kernel.

use crate::ir::{Effect, Instruction, Op, Program, Routine};
use crate::ops::{BinaryOp, UnaryOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Elementwise,
    Aggregate,
    WholeUpdate,
    RegionUpdate,
    /// No matrix work moves past it: an effect, a call, control flow, or a write in place.
    Barrier,
    Other,
}

impl Role {
    pub fn of(instruction: &Instruction, program: &Program) -> Role {
        let on_matrices = touches_matrix(instruction, program);
        match instruction.op {
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast if on_matrices => {
                Role::Elementwise
            }
            Op::Aggregate(..) => Role::Aggregate,
            Op::Update(_) if instruction.updates_region() => Role::RegionUpdate,
            Op::Update(_) => Role::WholeUpdate,
            _ if instruction.written_operand().is_some() => Role::Barrier,
            _ if instruction.effect(program) == Effect::Effectful => Role::Barrier,
            _ => Role::Other,
        }
    }

    pub fn runs_in_kernel(self) -> bool {
        !matches!(self, Role::Barrier | Role::Other)
    }
}

pub fn touches_matrix(instruction: &Instruction, program: &Program) -> bool {
    instruction.args.iter().chain(&instruction.results).any(|&id| program.ty(id).is_matrix())
}

/// Whether the result may share the first operand's buffer.
pub fn is_view(op: &Op) -> bool {
    use Op::{Broadcast, Reshape, Slice, Transpose};
    matches!(
        op,
        Slice | Transpose | Broadcast { .. } | Reshape { .. } | Op::Routine(Routine::Diagonal)
    )
}

/// Of an elementwise operation: whether repeating it costs less than reading its stored result.
pub fn is_cheap(op: &Op) -> bool {
    use UnaryOp::*;
    match op {
        Op::Unary(op) => {
            matches!(op, Neg | Abs | Sign | Square | Relu | Not | IsNan | IsInf | IsFinite)
        }
        Op::Binary(op) => {
            !matches!(op, BinaryOp::FloorDiv | BinaryOp::Mod | BinaryOp::Pow | BinaryOp::Atan2)
        }
        _ => true,
    }
}
