//! One pass over a matrix, described for every backend: inputs, an expression graph, outputs.

use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;
use std::any::Any;
use std::sync::OnceLock;

/// The pass covers one shape: that of every matrix input and of the updated region.
#[derive(Debug, Default)]
pub struct Kernel {
    /// Each node reads only earlier ones.
    pub nodes: Vec<Node>,
    /// One for each result of the instruction. At most one is an `Update`.
    pub outputs: Vec<Output>,
    /// What a backend has compiled this kernel to.
    pub prepared: OnceLock<Box<dyn Any + Send + Sync>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub dtype: DType,
    pub op: NodeOp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NodeOp {
    /// An operand of the instruction: a matrix, or a scalar that is converted to the node's type.
    Input(usize),
    /// The updated region, as it was before the pass.
    Target,
    Unary(UnaryOp, usize),
    Binary(BinaryOp, usize, usize),
    Select(usize, usize, usize),
    Cast(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// A new matrix. It may take over the buffer of an input that nothing else holds.
    Store {
        node: usize,
    },
    Aggregate {
        node: usize,
        op: AggregateOp,
        axis: Axis,
    },
    /// Operand `target` with `node` written over the region that the next six operands give.
    Update {
        node: usize,
        target: usize,
    },
}
