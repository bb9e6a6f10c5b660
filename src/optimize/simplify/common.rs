//! Finds the instructions that repeat an earlier one on every path to them.

use crate::ir::{Block, Effect, Id, Ids, Instruction, Op, Program, Type};
use crate::optimize::role::touches_matrix;
use crate::value::{DType, Scalar};
use std::collections::{HashMap, HashSet};
use std::mem::Discriminant;
use std::sync::Arc;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    op: Discriminant<Op>,
    detail: [u64; 2],
    text: Option<Arc<str>>,
    args: Ids,
    result: Option<DType>,
}

impl Key {
    fn of(instruction: &Instruction, program: &Program) -> Option<Key> {
        let Instruction { op, args, results, .. } = instruction;
        let (mut args, mut text) = (&args[..], None);
        let detail = match op {
            Op::Scalar(Scalar::Bool(value)) => [*value as u64, 0],
            Op::Scalar(Scalar::Int(value)) => [*value as u64, 0],
            Op::Scalar(Scalar::Float(value)) => [value.to_bits(), 0],
            Op::Str(value) => {
                text = Some(value.clone());
                [0, 0]
            }
            Op::Unary(op) => [*op as u64, 0],
            Op::Binary(op) => [*op as u64, 0],
            Op::Aggregate(op, axis) => [*op as u64, *axis as u64],
            Op::Reshape { by_row } => [*by_row as u64, 0],
            Op::Broadcast { rows, cols } => [*rows as u64, *cols as u64],
            Op::Routine(routine) if routine.effect() != Effect::Effectful => [*routine as u64, 0],
            Op::Select | Op::Cast | Op::Transpose | Op::Fill | Op::Slice | Op::Get | Op::Len => {
                [0, 0]
            }
            // The run goes on after a warning, so that proves nothing about its condition.
            Op::Require(failure) if failure.is_error() => {
                args = &args[..1];
                [0, 0]
            }
            _ => return None,
        };
        let result = results.last().map(|&id| program.ty(id)).and_then(Type::dtype);
        Some(Key { op: std::mem::discriminant(op), detail, text, args: args.into(), result })
    }
}

pub struct Common {
    /// Results, and for work on matrices the stretch of code in which they may be reused.
    seen: HashMap<Key, (Ids, Option<usize>)>,
    /// The keys added by the blocks that are open.
    added: Vec<Key>,
    stretch: usize,
    /// The values that are changed in place, and would be copied if they had a second reader.
    written: HashSet<Id>,
}

impl Common {
    pub fn new(body: &Block) -> Self {
        let mut written = HashSet::new();
        body.walk(&mut |instruction| match instruction.op {
            Op::Loop | Op::Call(_) => written.extend(&instruction.args),
            _ => written.extend(instruction.written_operand()),
        });
        Self { seen: HashMap::new(), added: Vec::new(), stretch: 0, written }
    }

    /// Matrix work is not reused from before this point, so that it never crosses a clock, and no
    /// matrix is stored, or held through a loop or a write, for a later repeat.
    pub fn forget_matrix_work(&mut self) {
        self.stretch += 1;
    }

    /// Gives what `leave_block` takes.
    pub fn enter_block(&mut self) -> usize {
        self.forget_matrix_work();
        self.added.len()
    }

    pub fn leave_block(&mut self, scope: usize) {
        self.added.drain(scope..).for_each(|key| _ = self.seen.remove(&key));
    }

    /// The results of an earlier instruction that did the same.
    pub fn find_or_add(&mut self, instruction: &Instruction, program: &Program) -> Option<Ids> {
        let is_written = |id: &Id| program.ty(*id).is_matrix() && self.written.contains(id);
        if instruction.results.iter().any(is_written) {
            return None;
        }
        let key = Key::of(instruction, program)?;
        let stretch = touches_matrix(instruction, program).then_some(self.stretch);
        if let Some((results, _)) = self.seen.get(&key).filter(|seen| seen.1 == stretch) {
            return Some(results.clone());
        }
        self.added.push(key.clone());
        self.seen.insert(key, (instruction.results.clone(), stretch));
        None
    }
}
