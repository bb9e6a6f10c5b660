//! Runs a kernel that has a sparse operand, node by node, in time that follows the non-zeros.
//!
//! A node's value is a `term`. `elementwise` makes one from others by running dense kernels on
//! their stored values, `aggregate` folds one, and `update` writes one over a region.

mod aggregate;
mod elementwise;
mod patterns;
mod term;
#[cfg(test)]
mod tests;
mod update;

use crate::backend::cpu::Cpu;
use crate::backend::operands::{BAD_INPUT, Region, Signature};
use crate::backend::{Context, Fault, Values};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::value::{Matrix, Value};
use term::Term;

const BAD_NODE: Fault = Fault::Malformed("a kernel's node is missing or of the wrong type");

/// One run of a kernel, over a shape that is not empty.
struct Pass<'a> {
    shape: [usize; 2],
    dense: &'a Cpu,
    context: &'a mut Context,
}

pub fn run(
    kernel: &Kernel,
    args: &mut [Value],
    dense: &Cpu,
    context: &mut Context,
) -> Result<Values, Fault> {
    let mut outlines = args.iter().map(outline).collect::<Result<Vec<_>, _>>()?;
    let (shape, region) = Signature::of(kernel)?.check(&outlines)?;
    let is_update = |output: &Output| matches!(output, Output::Update { .. });
    let update = region.zip(kernel.outputs.iter().position(is_update));
    if shape.contains(&0) {
        let mut results = dense.kernel(kernel, &mut outlines, context)?;
        if let Some((region, output)) = update {
            results[output] = std::mem::take(&mut args[region.operand]);
        }
        return Ok(results);
    }
    drop(outlines);

    let mut pass = Pass { shape, dense, context };
    let terms = pass.evaluate(kernel, args, region)?;
    // The inputs have been read. Letting go of them allows a write in place.
    let inputs = region.map_or(args.len(), |region| region.operand);
    args[..inputs].fill(Value::Empty);
    let (mut results, mut written) = (Values::new(), None);
    for (output, term) in kernel.outputs.iter().zip(terms) {
        results.push(match *output {
            Output::Store { .. } => pass.store(term)?,
            Output::Aggregate { op, axis, .. } => pass.aggregate(term, op, axis)?,
            Output::Update { .. } => {
                written = Some(term);
                Value::Empty
            }
        });
    }
    // The update goes last, since the other outputs may read its target.
    if let Some(((region, output), term)) = update.zip(written) {
        results[output] = pass.update(args, region, term)?;
    }
    Ok(results)
}

/// In place of a sparse matrix, a dense one of its type and shape that takes no room.
fn outline(value: &Value) -> Result<Value, Fault> {
    let Value::Sparse(sparse) = value else { return Ok(value.clone()) };
    Ok(term::spread(&term::zero(sparse.dtype()), sparse.shape())?.into())
}

fn reads(op: NodeOp) -> Vec<usize> {
    match op {
        NodeOp::Input(_) | NodeOp::Target => vec![],
        NodeOp::Unary(_, x) | NodeOp::Cast(x) => vec![x],
        NodeOp::Binary(_, a, b) => vec![a, b],
        NodeOp::Select(c, a, b) => vec![c, a, b],
    }
}

impl Pass<'_> {
    /// A term for each output. The others are dropped after their last reader.
    fn evaluate(
        &mut self,
        kernel: &Kernel,
        args: &[Value],
        region: Option<Region>,
    ) -> Result<Vec<Term>, Fault> {
        let outputs = kernel.outputs.iter().map(|output| match *output {
            Output::Store { node }
            | Output::Aggregate { node, .. }
            | Output::Update { node, .. } => node,
        });
        let mut readers = vec![0; kernel.nodes.len()];
        for read in kernel.nodes.iter().flat_map(|node| reads(node.op)).chain(outputs.clone()) {
            *readers.get_mut(read).ok_or(BAD_NODE)? += 1;
        }
        let mut take = |terms: &mut [Option<Term>], read: usize| {
            readers[read] -= 1;
            let term = terms.get_mut(read).ok_or(BAD_NODE)?;
            if readers[read] == 0 { term.take() } else { term.clone() }.ok_or(BAD_NODE)
        };
        let mut terms = Vec::new();
        for &node in &kernel.nodes {
            self.context.interrupt.check()?;
            let operands = reads(node.op).into_iter().map(|read| take(&mut terms, read));
            let operands = operands.collect::<Result<Vec<_>, _>>()?;
            let term = match node.op {
                NodeOp::Input(operand) => self.input(&args[operand], node)?,
                NodeOp::Target => self.target(args, region.ok_or(BAD_INPUT)?)?,
                _ => self.elementwise(node, operands)?,
            };
            if term.rest.dtype() != node.dtype {
                return Err(BAD_NODE);
            }
            terms.push(Some(term));
        }
        outputs.map(|node| take(&mut terms, node)).collect()
    }

    fn input(&self, value: &Value, node: Node) -> Result<Term, Fault> {
        match value {
            Value::Scalar(scalar) => {
                self.plain(&Matrix::from_scalars(node.dtype, 1, 1, &[*scalar]))
            }
            Value::Matrix(matrix) => self.plain(matrix),
            Value::Sparse(sparse) => Ok(sparse.clone().into()),
            _ => Err(BAD_INPUT),
        }
    }

    fn store(&self, term: Term) -> Result<Value, Fault> {
        match term.sparse {
            Some(sparse) => Ok(sparse.into()),
            None => Ok(self.written_out(term)?.into()),
        }
    }
}
