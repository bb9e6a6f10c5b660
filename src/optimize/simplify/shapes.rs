//! Traces each matrix's sizes to ints, so that no matrix is stored, or kept, only to be measured.

use super::Simplifier;
use crate::ir::{Id, Instruction, Op, Routine, Site, Type};
use crate::ops::Axis;
use crate::value::Scalar;

impl Simplifier<'_> {
    /// Measures a matrix where it is born. Measuring later would keep it alive past the update
    /// that could have changed it in place. Pruning removes the sizes that nothing reads.
    pub(super) fn measure(&mut self, value: Id, site: &Site) {
        if self.program.ty(value).is_matrix() {
            let shape = [0, 1].map(|axis| {
                let size = self.program.new_value(Type::Int);
                self.output.push(Instruction::new(Op::Dim(axis), &[value], &[size], site.clone()));
                size
            });
            self.shapes.insert(value, shape);
        }
    }

    pub(super) fn shape(&self, matrix: Id) -> Option<[Id; 2]> {
        self.shapes.get(&matrix).copied()
    }

    /// The sizes of an instruction's result, when its operands give them.
    pub(super) fn traced_shape(&mut self, instruction: &Instruction) -> Option<[Id; 2]> {
        use Routine::{AddAt, AddBlock, Literal, PutAt, PutBlock};
        let Instruction { op, args, site, .. } = instruction;
        let first = args.first().and_then(|&arg| self.shape(arg));
        let mut size = |size: usize| self.new_constant(Scalar::Int(size as i64), site);
        Some(match op {
            Op::Matrix(matrix) => matrix.shape().map(size),
            Op::Aggregate(_, Axis::EachRow) => [first?[0], size(1)],
            Op::Aggregate(_, Axis::EachColumn) => [size(1), first?[1]],
            Op::Aggregate(_, Axis::Both) => [size(1), size(1)],
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Cast => {
                args.iter().find_map(|&arg| self.shape(arg))?
            }
            Op::Update(_) | Op::Set | Op::Routine(PutBlock | AddBlock | PutAt | AddAt) => first?,
            Op::Routine(Routine::WholeNumbers) => first?,
            Op::Fill | Op::Reshape { .. } | Op::Broadcast { .. } => [args[1], args[2]],
            Op::Transpose => [first?[1], first?[0]],
            Op::Routine(routine) if routine.is_product() => [first?[0], self.shape(args[1])?[1]],
            Op::Routine(Literal) => [args[0], args[1]],
            Op::Routine(Routine::Iota) => [args[0], size(1)],
            Op::Routine(Routine::GatherAt) => {
                let is_column = |[_, cols]: &[Id; 2]| self.constant(*cols) == Some(Scalar::Int(1));
                self.shape(args[1]).filter(is_column)?
            }
            _ => return None,
        })
    }
}
