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
    /// What each backend has compiled this kernel to.
    pub prepared: Prepared,
}

impl Kernel {
    /// If all it does is add operand `term` to another, or subtract it: that one, and whether it subtracts.
    pub fn adds(&self, term: usize) -> Option<(usize, bool)> {
        let ([_, _, last], [Output::Store { node: 2 }]) = (&self.nodes[..], &self.outputs[..])
        else {
            return None;
        };
        let NodeOp::Binary(op, a, b) = last.op else { return None };
        match (op, self.nodes[a].op, self.nodes[b].op) {
            (_, a, b) if a == b => None,
            (BinaryOp::Add | BinaryOp::Sub, NodeOp::Input(other), b)
                if b == NodeOp::Input(term) =>
            {
                Some((other, op == BinaryOp::Sub))
            }
            (BinaryOp::Add, a, NodeOp::Input(other)) if a == NodeOp::Input(term) => {
                Some((other, false))
            }
            _ => None,
        }
    }

    /// The output that is an update, and the operand that it changes.
    pub fn target(&self) -> Option<(usize, usize)> {
        self.outputs.iter().enumerate().find_map(|(at, output)| match *output {
            Output::Update { target, .. } => Some((at, target)),
            _ => None,
        })
    }
}

/// At most one value of each type, made when it is first asked for.
#[derive(Debug, Default)]
pub struct Prepared(OnceLock<(Box<dyn Any + Send + Sync>, Box<Prepared>)>);

impl Prepared {
    pub fn get_or_init<T: Any + Send + Sync>(&self, make: impl Fn() -> T) -> &T {
        let (first, rest) = self.0.get_or_init(|| (Box::new(make()), Box::default()));
        first.downcast_ref().unwrap_or_else(|| rest.get_or_init(make))
    }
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

impl Output {
    pub fn node(self) -> usize {
        let (Self::Store { node } | Self::Aggregate { node, .. } | Self::Update { node, .. }) =
            self;
        node
    }
}
