//! Chooses a loop for each of a kernel's nodes.

use super::program::{Store, Total};
use super::raw::loops::Loop;
use super::reducer;
use crate::ir::{Node, NodeOp};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;

#[derive(Clone, Copy)]
pub enum Origin {
    Load(Option<usize>),
    /// A step with fewer operands repeats one.
    Step {
        run: Loop,
        operands: [usize; 3],
        cost: usize,
    },
}

pub struct Value {
    pub dtype: DType,
    pub origin: Origin,
    pub stored: bool,
    /// What its step does, if that is one binary operation.
    binary: Option<BinaryOp>,
}

/// The kernel's nodes, less those that only pass an operand on, plus the casts that outputs need.
#[derive(Default)]
pub struct Graph {
    pub values: Vec<Value>,
}

impl Graph {
    /// The node's value, given those of the earlier nodes, or `None` when it is ill typed.
    pub fn add(&mut self, node: Node, earlier: &[usize]) -> Option<usize> {
        let get = |node: usize| earlier.get(node).map(|&value| (value, self.values[value].dtype));
        let origin = match node.op {
            NodeOp::Input(operand) => Origin::Load(Some(operand)),
            NodeOp::Target => Origin::Load(None),
            NodeOp::Cast(x) => return Some(self.cast(get(x)?.0, node.dtype)),
            NodeOp::Unary(op, x) => {
                let (x, dtype) = get(x).filter(|x| op.result(x.1) == Some(node.dtype))?;
                Origin::Step {
                    run: Loop::unary(op, dtype)?,
                    operands: [x; 3],
                    cost: unary_cost(op),
                }
            }
            NodeOp::Binary(op, a, b) => {
                let (a, dtype) = get(a).filter(|a| op.result(a.1) == Some(node.dtype))?;
                let (b, _) = get(b).filter(|b| b.1 == dtype)?;
                match op {
                    BinaryOp::First => return Some(a),
                    BinaryOp::Second => return Some(b),
                    _ => Origin::Step {
                        run: Loop::binary(op, dtype)?,
                        operands: [a, b, b],
                        cost: binary_cost(op),
                    },
                }
            }
            NodeOp::Select(condition, a, b) => {
                let typed = |node, dtype| Some(get(node).filter(|value| value.1 == dtype)?.0);
                let operands =
                    [typed(condition, DType::Bool)?, typed(a, node.dtype)?, typed(b, node.dtype)?];
                Origin::Step { run: Loop::select(node.dtype), operands, cost: 1 }
            }
        };
        let value = self.push(node.dtype, origin);
        if let NodeOp::Binary(op, ..) = node.op {
            self.values[value].binary = Some(op);
        }
        Some(value)
    }

    /// Lets a step do the work of one that only it reads, which saves a tile's stores and loads.
    pub fn pair_steps(&mut self, outputs: impl Iterator<Item = usize>) {
        let mut readers = vec![0; self.values.len()];
        outputs.for_each(|value| readers[value] += 1);
        for value in &self.values {
            let Origin::Step { operands, .. } = value.origin else { continue };
            let count = if value.binary.is_some() { 2 } else { 3 };
            operands[..count].iter().for_each(|&operand| readers[operand] += 1);
        }
        for index in 0..self.values.len() {
            let Some((outer, [a, b], cost)) = self.binary(index) else { continue };
            let dtype = self.values[index].dtype;
            let paired = [(a, b, false), (b, a, true)].into_iter().find_map(|(own, c, flipped)| {
                let (inner, [x, y], more) = self.binary(own).filter(|_| readers[own] == 1)?;
                let run = Loop::pair(inner, outer, flipped, dtype)?;
                Some(Origin::Step { run, operands: [x, y, c], cost: cost + more })
            });
            if let Some(origin) = paired {
                (self.values[index].origin, self.values[index].binary) = (origin, None);
            }
        }
    }

    /// Its operation, operands and cost.
    fn binary(&self, value: usize) -> Option<(BinaryOp, [usize; 2], usize)> {
        let Value { origin, binary, .. } = self.values[value];
        let Origin::Step { operands: [a, b, _], cost, .. } = origin else { return None };
        Some((binary?, [a, b], cost))
    }

    fn push(&mut self, dtype: DType, origin: Origin) -> usize {
        self.values.push(Value { dtype, origin, stored: false, binary: None });
        self.values.len() - 1
    }

    fn cast(&mut self, value: usize, to: DType) -> usize {
        if self.values[value].dtype == to { value } else { self.copy(value, to) }
    }

    fn copy(&mut self, value: usize, to: DType) -> usize {
        let run = Loop::cast(self.values[value].dtype, to);
        self.push(to, Origin::Step { run, operands: [value; 3], cost: 1 })
    }

    pub fn store(&mut self, output: usize, value: usize, target: Option<usize>) -> Store {
        let Value { dtype, origin, stored, .. } = self.values[value];
        let shared = stored || matches!(origin, Origin::Load(_));
        let value = if shared { self.copy(value, dtype) } else { value };
        self.values[value].stored = true;
        Store { output, dtype, target, register: value, step: 0 }
    }

    pub fn total(
        &mut self,
        output: usize,
        value: usize,
        op: AggregateOp,
        axis: Axis,
    ) -> Option<Total> {
        let operand = self.values[value].dtype;
        let dtype = op.result(operand)?;
        let read = if operand.is_float() { operand } else { DType::I64 };
        let (reducer, register) = (reducer::choose(op, read), self.cast(value, read));
        let narrow = Loop::cast(reducer.output(), dtype);
        let ordered = matches!(op, AggregateOp::ArgMin | AggregateOp::ArgMax);
        let as_matrix = axis == Axis::Both;
        let axis = if as_matrix { Axis::Whole } else { axis };
        Some(Total {
            output,
            dtype,
            axis,
            as_matrix,
            register,
            entry_bytes: read.bytes(),
            reducer,
            narrow,
            ordered,
        })
    }
}

fn unary_cost(op: UnaryOp) -> usize {
    use UnaryOp::*;
    match op {
        Neg | Abs | Sign | Square | Relu | Not | Floor | Ceil | Round | IsNan | IsInf
        | IsFinite => 1,
        Sqrt | Exp | Log | Log1p | Tanh | Erf | Sigmoid | Softplus | Sin | Cos => 10,
        _ => 100,
    }
}

fn binary_cost(op: BinaryOp) -> usize {
    use BinaryOp::*;
    match op {
        Div => 8,
        FloorDiv | Mod | Pow | Atan2 => 100,
        _ => 1,
    }
}
