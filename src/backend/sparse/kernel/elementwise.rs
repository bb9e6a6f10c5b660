//! One node's operation on terms, and whether its result is sparse.

use super::term::{Term, nonzeros, spread, zero};
use super::{BAD_NODE, Pass, patterns};
use crate::backend::Fault;
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::BinaryOp;
use crate::value::{DType, Matrix, Pattern, Scalar, Sparse, Value};
use std::sync::Arc;

impl Pass<'_> {
    pub fn elementwise(&mut self, node: Node, mut operands: Vec<Term>) -> Result<Term, Fault> {
        let mut sparse = operands.iter().filter(|term| term.is_sparse());
        match (node.op, sparse.next()) {
            (NodeOp::Binary(BinaryOp::First, ..), _) => return Ok(operands[0].clone()),
            (NodeOp::Binary(BinaryOp::Second, ..), _) => return Ok(operands[1].clone()),
            // An absent entry gives 0 whatever it meets.
            (
                NodeOp::Binary(BinaryOp::Mul | BinaryOp::MulZero | BinaryOp::And, ..),
                Some(first),
            ) => {
                let second = sparse.next().unwrap_or(first);
                let memory = &self.context.memory;
                let pattern = patterns::intersection(&first.pattern, &second.pattern, memory)?;
                let values = self.apply_at(node, &operands, &pattern)?;
                return Ok(Sparse::new(pattern, values, &self.context.memory)?.into());
            }
            _ => {}
        }
        let (rest, pattern) = (self.background(node, &mut operands)?, self.union(&operands)?);
        let values = self.apply_at(node, &operands, &pattern)?;
        if operands.iter().any(Term::is_sparse) && self.keeps_zeros(node, &operands, &rest)? {
            return Ok(Sparse::new(pattern, values, &self.context.memory)?.into());
        }
        Ok(Term { pattern, values, rest, sparse: None })
    }

    /// The result's background. Adding an absent entry to a dense one leaves that as it is, even
    /// -0, so that `D += S` need not visit all of `D`.
    fn background(&mut self, node: Node, operands: &mut [Term]) -> Result<Matrix, Fault> {
        if let NodeOp::Binary(op @ (BinaryOp::Add | BinaryOp::Sub), ..) = node.op
            && let [left, right] = operands
            && right.is_sparse()
            && !left.is_sparse()
        {
            let neutral = Scalar::Float(if op == BinaryOp::Add { -0.0 } else { 0.0 });
            right.rest = Matrix::from_scalars(right.rest.dtype(), 1, 1, &[neutral]);
            return Ok(left.rest.clone());
        }
        let rests = Vec::from_iter(operands.iter().map(|term| term.rest.clone()));
        let size = |axis: usize| rests.iter().fold(1, |size, rest| rest.shape()[axis].max(size));
        let shape = [size(0), size(1)];
        self.apply(node, rests, shape)
    }

    pub fn cast(&mut self, matrix: Matrix, dtype: DType) -> Result<Matrix, Fault> {
        if matrix.dtype() == dtype && matrix.is_contiguous() {
            return Ok(matrix);
        }
        let shape = matrix.shape();
        self.apply(Node { dtype, op: NodeOp::Cast(0) }, vec![matrix], shape)
    }

    /// Whether every entry would be 0 if the sparse operands had none. That depends on the dense
    /// operands' entries alone, not on how these are held. `rest` is the result's background.
    fn keeps_zeros(&mut self, node: Node, operands: &[Term], rest: &Matrix) -> Result<bool, Fault> {
        let absent = |term: &Term| match term.sparse {
            Some(_) => self.plain(&zero(term.rest.dtype())),
            None => Ok(term.clone()),
        };
        let operands = operands.iter().map(absent).collect::<Result<Vec<_>, _>>()?;
        let stored: usize = operands.iter().map(|term| term.pattern.len()).sum();
        let repeats = self.shape[0] * self.shape[1] / rest.numel();
        let behind = nonzeros(rest, stored + 1) * repeats;
        if behind > stored {
            return Ok(false);
        }
        let pattern = self.union(&operands)?;
        let hidden = behind == 0 || nonzeros(&self.gather(rest, &pattern)?, behind) == behind;
        Ok(hidden && nonzeros(&self.apply_at(node, &operands, &pattern)?, 1) == 0)
    }

    fn union(&self, terms: &[Term]) -> Result<Arc<Pattern>, Fault> {
        let (first, others) = terms.split_first().ok_or(BAD_NODE)?;
        let mut all = first.pattern.clone();
        for term in others.iter().filter(|term| term.pattern.len() > 0) {
            all = patterns::union(&all, &term.pattern, &self.context.memory)?;
        }
        Ok(all)
    }

    fn apply_at(
        &mut self,
        node: Node,
        operands: &[Term],
        pattern: &Arc<Pattern>,
    ) -> Result<Matrix, Fault> {
        let columns = operands.iter().map(|term| self.entries_at(term, pattern));
        let columns = columns.collect::<Result<_, _>>()?;
        self.apply(node, columns, [pattern.len(), 1])
    }

    /// Runs a node's operation as a dense kernel, on operands that broadcast to `shape`.
    fn apply(
        &mut self,
        Node { dtype, op }: Node,
        operands: Vec<Matrix>,
        shape: [usize; 2],
    ) -> Result<Matrix, Fault> {
        let op = match op {
            NodeOp::Unary(op, _) => NodeOp::Unary(op, 0),
            NodeOp::Binary(op, ..) => NodeOp::Binary(op, 0, 1),
            NodeOp::Select(..) => NodeOp::Select(0, 1, 2),
            NodeOp::Cast(_) => NodeOp::Cast(0),
            NodeOp::Input(_) | NodeOp::Target => return Err(BAD_NODE),
        };
        let (mut kernel, mut args) = (Kernel::default(), Vec::new());
        for operand in operands {
            kernel.nodes.push(Node { dtype: operand.dtype(), op: NodeOp::Input(args.len()) });
            args.push(spread(&operand, shape)?.into());
        }
        kernel.nodes.push(Node { dtype, op });
        kernel.outputs.push(Output::Store { node: args.len() });
        match self.dense.kernel(&kernel, &mut args, self.context)?.pop() {
            Some(Value::Matrix(result)) => Ok(result),
            _ => Err(BAD_NODE),
        }
    }
}
