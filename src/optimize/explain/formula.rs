//! A kernel's nodes as expressions.

use super::names::Names;
use crate::ir::{Instruction, Kernel, NodeOp, Output};
use crate::ops::{Axis, BinaryOp, UnaryOp};

pub struct Formulas {
    /// `name = expression` for each node that is read more than once.
    pub shared: Vec<String>,
    /// One for each output.
    pub outputs: Vec<String>,
    pub operations: usize,
}

/// How tightly a name or a call binds.
const TIGHTEST: u8 = 9;

#[derive(Clone)]
pub struct Expression {
    text: String,
    binding: u8,
}

impl Expression {
    pub fn atom(text: String) -> Self {
        let binding = if text.starts_with('-') { 7 } else { TIGHTEST };
        Self { text, binding }
    }

    /// The text, fit to stand as an operand of anything.
    pub fn grouped(&self) -> String {
        self.at_least(TIGHTEST)
    }

    fn at_least(&self, binding: u8) -> String {
        if self.binding < binding { format!("({})", self.text) } else { self.text.clone() }
    }
}

impl Formulas {
    pub fn new(kernel: &Kernel, instruction: &Instruction, names: &mut Names) -> Self {
        let Instruction { args, results, .. } = instruction;
        let mut readers = vec![0; kernel.nodes.len()];
        kernel.nodes.iter().flat_map(|node| operands(node.op)).for_each(|at| readers[at] += 1);
        let (mut stored_as, mut region) = (vec![None; kernel.nodes.len()], String::new());
        for (output, &result) in kernel.outputs.iter().zip(results) {
            let node = output.node();
            readers[node] += 1;
            match *output {
                Output::Store { .. } => stored_as[node] = Some(result),
                Output::Update { target, .. } => region = format!("{}[…]", names.get(args[target])),
                Output::Aggregate { .. } => {}
            }
        }

        let (mut shared, mut operations) = (Vec::new(), 0);
        let (mut full, mut short): (Vec<String>, Vec<Expression>) = Default::default();
        for (at, node) in kernel.nodes.iter().enumerate() {
            let text = |at: usize| &short[at].text;
            let mut expression = match node.op {
                NodeOp::Input(input) => Expression::atom(names.get(args[input])),
                NodeOp::Target => Expression::atom(region.clone()),
                NodeOp::Unary(op, x) => unary(op, &short[x]),
                NodeOp::Binary(op, a, b) => binary(op, &short[a], &short[b]),
                NodeOp::Select(c, a, b) => {
                    Expression::atom(format!("where({}, {}, {})", text(c), text(a), text(b)))
                }
                NodeOp::Cast(x) => Expression::atom(format!("{}({})", node.dtype, text(x))),
            };
            let is_operation = !operands(node.op).is_empty();
            operations += usize::from(is_operation);
            full.push(expression.text.clone());
            if let Some(result) = stored_as[at] {
                expression = Expression::atom(names.get(result));
            } else if is_operation && readers[at] > 1 {
                let name = names.fresh();
                shared.push(format!("{name} = {}", expression.text));
                expression = Expression::atom(name);
            }
            short.push(expression);
        }

        let outputs = kernel.outputs.iter().zip(results).map(|(output, &result)| match *output {
            Output::Store { node } => format!("{} = {}", names.get(result), full[node]),
            Output::Update { node, .. } => format!("{region} = {}", short[node].text),
            Output::Aggregate { node, op, axis } => {
                operations += 1;
                let axis = match axis {
                    Axis::Whole | Axis::Both => "",
                    Axis::EachColumn => ", axis=0",
                    Axis::EachRow => ", axis=1",
                };
                format!("{} = {}({}{axis})", names.get(result), op.name(), short[node].text)
            }
        });
        let outputs = outputs.collect();
        Self { shared, outputs, operations }
    }
}

fn operands(op: NodeOp) -> Vec<usize> {
    match op {
        NodeOp::Input(_) | NodeOp::Target => vec![],
        NodeOp::Unary(_, x) | NodeOp::Cast(x) => vec![x],
        NodeOp::Binary(_, a, b) => vec![a, b],
        NodeOp::Select(c, a, b) => vec![c, a, b],
    }
}

pub fn unary(op: UnaryOp, x: &Expression) -> Expression {
    let (text, binding) = match op {
        UnaryOp::Not => (format!("not {}", x.at_least(3)), 3),
        UnaryOp::Neg => (format!("-{}", x.at_least(8)), 7),
        UnaryOp::Square => (format!("{}^2", x.at_least(TIGHTEST)), 8),
        _ => (format!("{}({})", op.name(), x.text), TIGHTEST),
    };
    Expression { text, binding }
}

pub fn binary(op: BinaryOp, a: &Expression, b: &Expression) -> Expression {
    use BinaryOp::*;
    let Some(symbol) = op.symbol() else {
        return Expression::atom(format!("{}({}, {})", op.name(), a.text, b.text));
    };
    let binding = match op {
        Or => 1,
        And => 2,
        Add | Sub => 5,
        Mul | Div | FloorDiv | Mod => 6,
        Pow => 8,
        _ => 4,
    };
    let left = a.at_least(binding + u8::from(op == Pow || op.is_comparison()));
    let (right, gap) = (b.at_least(binding + 1), if op == Pow { "" } else { " " });
    Expression { text: format!("{left}{gap}{symbol}{gap}{right}"), binding }
}
