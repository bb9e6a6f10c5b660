//! Describes a group of instructions of one shape as a kernel.

use super::role::Role;
use crate::diagnostic::Span;
use crate::ir::{Id, Ids, Instruction, Kernel, Node, NodeOp, Op, Output, Program, Site};
use crate::ops::UpdateOp;
use crate::value::DType;
use std::collections::HashMap;
use std::sync::Arc;

/// Makes each instruction that runs in a kernel a kernel of its own.
pub fn wrap_each(program: &mut Program) {
    program.rewrite_bodies(|program, body| {
        body.each_block_mut(|block| {
            for instruction in &mut block.instructions {
                if Role::of(instruction, program).runs_in_kernel() {
                    *instruction = build(std::slice::from_ref(instruction), program, |_| true);
                }
            }
        });
    });
}

/// `members` are in order, with any update of a region last. Of their elementwise results, those
/// that `is_stored` picks become results of the kernel.
pub fn build(
    members: &[Instruction],
    program: &Program,
    is_stored: impl Fn(Id) -> bool,
) -> Instruction {
    let mut builder =
        Builder { program, nodes: Vec::new(), args: Ids::new(), computed: HashMap::new() };
    let (mut outputs, mut results) = (Vec::new(), Ids::new());
    for member in members {
        let result = member.results[0];
        let output = builder.add(member);
        if !matches!(output, Output::Store { .. }) || is_stored(result) {
            outputs.push(output);
            results.push(result);
        }
    }
    let kernel = Kernel { nodes: builder.nodes, outputs, ..Kernel::default() };
    Instruction::new(Op::Kernel(Arc::new(kernel)), &builder.args, &results, site(members))
}

struct Builder<'a> {
    program: &'a Program,
    nodes: Vec<Node>,
    args: Ids,
    computed: HashMap<Id, usize>,
}

impl Builder<'_> {
    fn add(&mut self, instruction: &Instruction) -> Output {
        let Instruction { op, args, results, .. } = instruction;
        let result_type = self.matrix_type(results).unwrap_or(DType::F64);
        let operand_type = self.matrix_type(args).unwrap_or(result_type);
        let mut operand = |at: usize, dtype| self.operand(args[at], dtype);
        let op = match *op {
            Op::Unary(op) => NodeOp::Unary(op, operand(0, operand_type)),
            Op::Binary(op) => {
                NodeOp::Binary(op, operand(0, operand_type), operand(1, operand_type))
            }
            Op::Select => NodeOp::Select(
                operand(0, DType::Bool),
                operand(1, result_type),
                operand(2, result_type),
            ),
            Op::Aggregate(op, axis) => {
                return Output::Aggregate { node: operand(0, operand_type), op, axis };
            }
            Op::Update(op) if instruction.updates_region() => {
                return self.update_region(op, args, result_type);
            }
            Op::Update(op) => {
                NodeOp::Binary(op.binary(), operand(0, result_type), operand(1, result_type))
            }
            _ => NodeOp::Cast(operand(0, operand_type)),
        };
        let node = self.node(result_type, op);
        self.computed.insert(results[0], node);
        Output::Store { node }
    }

    fn update_region(&mut self, op: UpdateOp, args: &[Id], dtype: DType) -> Output {
        let mut node = self.operand(args[1], dtype);
        if op != UpdateOp::Assign {
            let old = self.node(dtype, NodeOp::Target);
            node = self.node(dtype, NodeOp::Binary(op.binary(), old, node));
        }
        let target = self.args.len();
        self.args.push(args[0]);
        self.args.extend_from_slice(&args[2..]);
        Output::Update { node, target }
    }

    /// The element type of the first matrix among `values`.
    fn matrix_type(&self, values: &[Id]) -> Option<DType> {
        values.iter().map(|&id| self.program.ty(id)).find(|ty| ty.is_matrix())?.dtype()
    }

    fn operand(&mut self, value: Id, dtype: DType) -> usize {
        if let Some(&node) = self.computed.get(&value) {
            return node;
        }
        let input = self.args.iter().position(|&arg| arg == value).unwrap_or_else(|| {
            self.args.push(value);
            self.args.len() - 1
        });
        self.node(dtype, NodeOp::Input(input))
    }

    fn node(&mut self, dtype: DType, op: NodeOp) -> usize {
        let node = Node { dtype, op };
        self.nodes.iter().position(|known| *known == node).unwrap_or_else(|| {
            self.nodes.push(node);
            self.nodes.len() - 1
        })
    }
}

/// Spans the members when they come from one function, or else the calls that they
/// came from. An update of a region can fail, so it keeps its own place.
fn site(members: &[Instruction]) -> Site {
    let Some(last) = members.last() else { return Site::default() };
    if last.updates_region() {
        return last.site.clone();
    }
    let chain = |member: &Instruction| member.site.inlined.as_ref().map(Arc::as_ptr);
    let one_function = members.iter().all(|member| chain(member) == chain(last));
    let span = |member: &Instruction| match &member.site.inlined {
        Some(call) if !one_function => call.span,
        _ => member.site.span,
    };
    let span = members.iter().map(span).fold(span(last), |all, next| {
        if next.source != all.source {
            return all;
        }
        Span { start: all.start.min(next.start), end: all.end.max(next.end), ..all }
    });
    Site { span, inlined: last.site.inlined.clone().filter(|_| one_function) }
}
