//! What an instruction reduces to, given the definitions of its operands.

use super::Simplifier;
use crate::ir::{Id, Ids, Instruction, Op, Type};
use crate::ops::{BinaryOp, scalar};
use crate::value::Scalar;
use smallvec::smallvec;

impl Simplifier<'_> {
    /// Gives values that can stand for the results, or else may make the instruction simpler.
    pub(super) fn fold(&mut self, instruction: &mut Instruction) -> Option<Ids> {
        if let Some(values) = self.existing_values(instruction) {
            return Some(values);
        }
        if let Some(value) = self.constant_result(instruction) {
            (instruction.op, instruction.args) = (Op::Scalar(value), Ids::new());
        } else if let Some(args) = self.as_fill(instruction) {
            (instruction.op, instruction.args) = (Op::Fill, args);
        }
        self.replace_fills(instruction);
        None
    }

    fn existing_values(&self, instruction: &Instruction) -> Option<Ids> {
        let Instruction { op, args, results, .. } = instruction;
        let (first, ty) = (*args.first()?, |id| self.program.ty(id));
        let value = match (op, self.definitions.get(&first)) {
            (Op::Require(_), Some((Op::Scalar(Scalar::Bool(true)), _))) => return Some(Ids::new()),
            (Op::Unpack, Some((Op::Pack, fields))) => {
                let fits = |(&field, &result)| ty(field).same_kind(ty(result));
                let matches = fields.len() == results.len() && fields.iter().zip(results).all(fits);
                return matches.then(|| fields.clone());
            }
            (Op::Transpose, Some((Op::Transpose, source))) => source[0],
            (Op::StopGrad, _) => first,
            (Op::Cast, _) if ty(first).same_kind(ty(results[0])) => first,
            (Op::Dim(axis), _) => self.shape(first)?[*axis],
            (Op::Select, Some((Op::Scalar(Scalar::Bool(condition)), _))) => {
                Some(args[2 - usize::from(*condition)])
                    .filter(|&chosen| ty(chosen).same_kind(ty(results[0])))?
            }
            (Op::Binary(op), _) if matches!(ty(results[0]), Type::Int | Type::Bool) => {
                self.beside_identity(*op, first, args[1])?
            }
            _ => return None,
        };
        Some(smallvec![value])
    }

    /// The other operand, when one is an int or bool that changes nothing. Floats have none to
    /// speak of: `-0 + 0` is 0.
    fn beside_identity(&self, op: BinaryOp, a: Id, b: Id) -> Option<Id> {
        let (identity, commutes) = match op {
            BinaryOp::Add => (Scalar::Int(0), true),
            BinaryOp::Sub => (Scalar::Int(0), false),
            BinaryOp::Mul => (Scalar::Int(1), true),
            BinaryOp::FloorDiv => (Scalar::Int(1), false),
            BinaryOp::And => (Scalar::Bool(true), true),
            BinaryOp::Or => (Scalar::Bool(false), true),
            _ => return None,
        };
        let is_identity = |id| self.constant(id) == Some(identity);
        is_identity(b).then_some(a).or((commutes && is_identity(a)).then_some(b))
    }

    /// `None` also when the operation would fail, which is left for the run to report.
    fn constant_result(&self, instruction: &Instruction) -> Option<Scalar> {
        use BinaryOp::{Eq, Ge, Le};
        let Instruction { op, args, results, .. } = instruction;
        let operand = |at: usize| self.constant(args[at]);
        match op {
            Op::Binary(op)
                if op.is_comparison()
                    && args[0] == args[1]
                    && *self.program.ty(args[0]) == Type::Int =>
            {
                Some(Scalar::Bool(matches!(op, Eq | Le | Ge)))
            }
            Op::Unary(op) => scalar::unary(*op, operand(0)?).ok(),
            Op::Binary(op) => scalar::binary(*op, operand(0)?, operand(1)?).ok(),
            Op::Cast => scalar::cast(operand(0)?, self.program.ty(results[0]).dtype()?).ok(),
            _ => None,
        }
    }

    /// A view of a filled matrix is another filled matrix. Gives the operands of that.
    fn as_fill(&mut self, instruction: &Instruction) -> Option<Ids> {
        let (Op::Transpose | Op::Reshape { .. } | Op::Broadcast { .. }) = instruction.op else {
            return None;
        };
        let entry = self.fill_entry(instruction.args[0])?;
        let [rows, cols] = self.traced_shape(instruction)?;
        Some(smallvec![entry, rows, cols])
    }

    /// Passes a filled matrix as its one entry, where something else gives the shape.
    fn replace_fills(&self, instruction: &mut Instruction) {
        let (args, ty) = (&mut instruction.args, |id| self.program.ty(id));
        let operands = match instruction.op {
            Op::Binary(_) | Op::Select => 0..args.len(),
            Op::Update(_) => 1..2,
            _ => return,
        };
        for at in operands {
            let is_condition = at == 0 && matches!(instruction.op, Op::Select);
            if let Some(entry) = self.fill_entry(args[at])
                && (!is_condition || *ty(entry) == Type::Bool)
                && args.iter().filter(|&&arg| ty(arg).is_matrix()).count() > 1
            {
                args[at] = entry;
            }
        }
    }

    fn fill_entry(&self, matrix: Id) -> Option<Id> {
        if let (Op::Fill, args) = self.definitions.get(&matrix)? { Some(args[0]) } else { None }
    }
}
