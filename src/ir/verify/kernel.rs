//! Checks a kernel's graph against its instruction's operands and results.

use super::Checked;
use super::operands::{Operands, all_are, common_shape, count};
use super::rules::aggregate;
use crate::ir::{Kernel, Node, NodeOp, Output, Type};
use crate::value::DType;

impl Operands<'_> {
    pub fn kernel(&self, kernel: &Kernel) -> Checked {
        let (args, results) = (self.all_args(), self.all_results());
        count(&results, "result", kernel.outputs.len())?;
        let mut target = None;
        for output in &kernel.outputs {
            let Output::Update { target: first, .. } = *output else { continue };
            let operands = args.get(first..).and_then(<[_]>::first_chunk::<7>);
            let [matrix, region @ ..] = operands.ok_or("lacks a target and its region")?;
            matrix.matrix().and(all_are(region, &Type::Int))?;
            if target.replace(*matrix).is_some() {
                return Err("has more than one update".into());
            }
        }
        let target_dtype = target.and_then(|target| target.ty.dtype());

        let mut inputs = Vec::new();
        for (index, node) in kernel.nodes.iter().enumerate() {
            let earlier = |read: usize| kernel.nodes[..index].get(read).map(|node| node.dtype);
            let shared = |a, b| earlier(a).filter(|&dtype| earlier(b) == Some(dtype));
            let dtype = match node.op {
                NodeOp::Input(arg) => args.get(arg).and_then(|input| {
                    inputs.push(*input);
                    if input.ty.is_scalar() { Some(node.dtype) } else { input.ty.dtype() }
                }),
                NodeOp::Target => target_dtype,
                NodeOp::Unary(op, x) => earlier(x).and_then(|dtype| op.result(dtype)),
                NodeOp::Binary(op, a, b) => shared(a, b).and_then(|dtype| op.result(dtype)),
                NodeOp::Select(c, a, b) => shared(a, b).filter(|_| earlier(c) == Some(DType::Bool)),
                NodeOp::Cast(x) => earlier(x).map(|_| node.dtype),
            };
            if dtype != Some(node.dtype) {
                return Err(format!("has a node of the wrong type or operands: {index}, {node:?}"));
            }
        }

        let shape = common_shape(&inputs)?.or(target.map(|_| [None; 2]));
        let shape = shape.ok_or("has no matrix to take its shape from")?;
        for (output, result) in kernel.outputs.iter().zip(results) {
            let node = output.node();
            let Node { dtype, .. } = *kernel.nodes.get(node).ok_or("outputs a missing node")?;
            match *output {
                Output::Store { .. } => result.is_matrix_of(dtype, shape)?,
                Output::Aggregate { op, axis, .. } => aggregate(op, axis, dtype, shape, result)?,
                Output::Update { target, .. } => {
                    args[target].is(&Type::matrix(dtype)).and(result.matches(args[target]))?
                }
            }
        }
        Ok(())
    }
}
