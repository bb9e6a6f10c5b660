//! What each launch needs of a kernel's graph.

use super::fold::Fold;
use super::gather;
use super::source::{self, Variant};
use crate::backend::Fault;
use crate::backend::operands::Signature;
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::{Axis, BinaryOp};
use crate::value::DType;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

/// A thread keeps to one row or to one column, so a kernel with aggregates of both takes two
/// launches. The first only reads.
pub struct Plan {
    pub signature: Signature,
    pub outputs: usize,
    pub first: Option<Program>,
    pub main: Program,
}

impl Plan {
    pub fn of(kernel: &Kernel) -> Result<Self, Fault> {
        let along = |output: &Output, wanted| matches!(*output, Output::Aggregate { axis, .. } if axis == wanted);
        let by_row = kernel.outputs.iter().any(|output| along(output, Axis::EachRow));
        let (first, main): (Vec<_>, Vec<_>) = (kernel.outputs.iter().copied().enumerate())
            .partition(|(_, output)| by_row && along(output, Axis::EachColumn));
        Ok(Self {
            signature: Signature::of(kernel)?,
            outputs: kernel.outputs.len(),
            first: (!first.is_empty()).then(|| Program::new(&kernel.nodes, &first)),
            main: Program::new(&kernel.nodes, &main),
        })
    }
}

/// One launch.
#[derive(Default)]
pub struct Program {
    /// Those that the outputs need, renumbered.
    pub nodes: Vec<Node>,
    pub loads: Vec<Load>,
    pub stores: Vec<Store>,
    pub totals: Vec<Total>,
    texts: Mutex<HashMap<Variant, Arc<str>>>,
}

pub struct Load {
    pub node: usize,
    pub dtype: DType,
    /// `None` for the updated region.
    pub operand: Option<usize>,
}

pub struct Store {
    pub output: usize,
    pub node: usize,
    pub dtype: DType,
    pub is_update: bool,
}

pub struct Total {
    pub output: usize,
    pub node: usize,
    pub axis: Axis,
    pub fold: Fold,
    /// The kernel that joins its partial states.
    pub join: String,
}

impl Program {
    pub fn copy(dtype: DType) -> Self {
        Self::new(&[Node { dtype, op: NodeOp::Input(0) }], &[(0, Output::Store { node: 0 })])
    }

    fn new(nodes: &[Node], outputs: &[(usize, Output)]) -> Self {
        let mut needed = vec![false; nodes.len()];
        for (
            _,
            Output::Store { node } | Output::Update { node, .. } | Output::Aggregate { node, .. },
        ) in outputs
        {
            needed[*node] = true;
        }
        for (index, node) in nodes.iter().enumerate().rev() {
            if needed[index] {
                map_reads(node.op, |read| {
                    needed[read] = true;
                    read
                });
            }
        }

        let (mut program, mut renamed) = (Self::default(), vec![0; nodes.len()]);
        for (index, &Node { dtype, op }) in
            nodes.iter().enumerate().filter(|(index, _)| needed[*index])
        {
            let node = program.nodes.len();
            renamed[index] = node;
            program.nodes.push(Node { dtype, op: map_reads(op, |read| renamed[read]) });
            match op {
                NodeOp::Input(operand) => {
                    program.loads.push(Load { node, dtype, operand: Some(operand) })
                }
                NodeOp::Target => program.loads.push(Load { node, dtype, operand: None }),
                _ => {}
            }
        }
        for &(output, kind) in outputs {
            match kind {
                Output::Store { node } | Output::Update { node, .. } => {
                    let (dtype, is_update) =
                        (nodes[node].dtype, matches!(kind, Output::Update { .. }));
                    program.stores.push(Store { output, node: renamed[node], dtype, is_update });
                }
                Output::Aggregate { node, op, axis } => {
                    let fold = Fold { op, entry: nodes[node].dtype };
                    let join = gather::join(fold);
                    program.totals.push(Total { output, node: renamed[node], axis, fold, join });
                }
            }
        }
        program
    }

    /// The axis of those aggregates that are not over the whole.
    pub fn axis(&self) -> Option<Axis> {
        self.totals.iter().map(|total| total.axis).find(|axis| !axis.is_whole())
    }

    pub fn text(&self, variant: Variant) -> Arc<str> {
        let mut texts = self.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let write = |variant: &Variant| source::kernel(self, variant).into();
        texts.entry(variant).or_insert_with_key(write).clone()
    }
}

/// Renames the nodes that one reads. Passing an operand on becomes a cast that changes nothing.
fn map_reads(op: NodeOp, mut rename: impl FnMut(usize) -> usize) -> NodeOp {
    use NodeOp::*;
    match op {
        Input(_) | Target => op,
        Cast(x) | Binary(BinaryOp::First, x, _) | Binary(BinaryOp::Second, _, x) => Cast(rename(x)),
        Unary(op, x) => Unary(op, rename(x)),
        Binary(op, a, b) => Binary(op, rename(a), rename(b)),
        Select(condition, a, b) => Select(rename(condition), rename(a), rename(b)),
    }
}
