//! Chooses the scalars that stay on the device: those that come from whole aggregates, less those
//! that the host needs anyway.

use super::uses::{entry_type, is_exact_arithmetic};
use crate::ir::{Block, Id, Instruction, Op, Output, Program, Type, deeper};
use crate::ops::Axis;
use crate::value::DType;
use std::collections::{HashMap, HashSet};

/// The element type that each chosen scalar is held in.
pub fn choose(body: &Block, program: &Program, has_f64: bool) -> HashMap<Id, DType> {
    let mut flow = Flow::default();
    flow.block(body, Depth::default(), program);
    body.results.iter().for_each(|&id| flow.host_use(id, Depth::default()));

    // An `f32` aggregate is an `f64` scalar, so it may be rounded at once only if every use would.
    let held_in = |id: Id| {
        let is_narrow = flow.aggregates.get(&id) == Some(&DType::F32) && !flow.wide.contains(&id);
        if is_narrow { Some(DType::F32) } else { program.ty(id).dtype() }
    };
    let unfit = flow.defined.keys().filter(|&&id| !has_f64 && held_in(id) == Some(DType::F64));
    let needed = reach(flow.needed.iter().chain(unfit), &flow.needs, &HashSet::new());
    let chosen = reach(flow.aggregates.keys(), &flow.feeds, &needed);
    chosen.into_iter().filter_map(|id| Some((id, held_in(id)?))).collect()
}

type Edges = HashMap<Id, Vec<Id>>;

fn reach<'a>(
    from: impl Iterator<Item = &'a Id>,
    edges: &Edges,
    barred: &HashSet<Id>,
) -> HashSet<Id> {
    let (mut waiting, mut reached) = (Vec::from_iter(from.copied()), HashSet::new());
    while let Some(id) = waiting.pop() {
        if !barred.contains(&id) && reached.insert(id) {
            waiting.extend(edges.get(&id).into_iter().flatten());
        }
    }
    reached
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Depth {
    blocks: usize,
    loops: usize,
}

#[derive(Default)]
struct Flow {
    /// Where each scalar is defined.
    defined: HashMap<Id, Depth>,
    /// The results of whole aggregates, with the element type that each would have as a matrix.
    aggregates: HashMap<Id, DType>,
    /// Those with a use other than as the entries of an `f32` matrix.
    wide: HashSet<Id>,
    /// Those that the host reads whenever they are computed, or on every turn of a later loop.
    needed: Vec<Id>,
    /// What the host needs in order to have a value.
    needs: Edges,
    /// What can stay on the device when a value does.
    feeds: Edges,
}

impl Flow {
    fn block(&mut self, block: &Block, depth: Depth, program: &Program) {
        self.define(&block.params, depth, program);
        for instruction in &block.instructions {
            self.define(&instruction.results, depth, program);
            deeper(|| self.instruction(instruction, depth, program));
        }
    }

    fn define(&mut self, values: &[Id], depth: Depth, program: &Program) {
        let scalars = values.iter().filter(|&&id| program.ty(id).is_scalar());
        self.defined.extend(scalars.map(|&id| (id, depth)));
    }

    fn instruction(&mut self, instruction: &Instruction, depth: Depth, program: &Program) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        let inner = Depth { blocks: depth.blocks + 1, ..depth };
        match op {
            Op::If => {
                self.host_use(args[0], depth);
                for block in blocks {
                    self.block(block, inner, program);
                    for (&given, &result) in block.results.iter().zip(results) {
                        self.flows(given, result, inner);
                    }
                }
            }
            Op::Loop => {
                let (body, inner) = (&blocks[0], Depth { loops: depth.loops + 1, ..inner });
                args[..3].iter().for_each(|&bound| self.host_use(bound, depth));
                self.block(body, inner, program);
                self.host_use(body.results[0], inner);
                // A first value alone is not worth a launch on every turn, and a result that the
                // host needs is read once, after the loop.
                for (at, &result) in results.iter().enumerate() {
                    let carried = body.params[1 + at];
                    self.is_needed_for(args[3 + at], carried, depth);
                    self.flows(body.results[1 + at], carried, inner);
                    self.feeds.entry(carried).or_default().push(result);
                }
            }
            _ if is_exact_arithmetic(instruction, program) => {
                args.iter().for_each(|&arg| self.flows(arg, results[0], depth));
            }
            _ => self.matrix_work(instruction, depth, program),
        }
    }

    fn matrix_work(&mut self, instruction: &Instruction, depth: Depth, program: &Program) {
        for (position, &arg) in instruction.args.iter().enumerate() {
            if !program.ty(arg).is_scalar() {
                continue;
            }
            match entry_type(instruction, position, program) {
                None => self.host_use(arg, depth),
                Some(DType::F32) if *program.ty(arg) == Type::Float => {}
                _ => _ = self.wide.insert(arg),
            }
        }
        let Op::Kernel(kernel) = &instruction.op else { return };
        for (output, &result) in kernel.outputs.iter().zip(&instruction.results) {
            if let Output::Aggregate { node, op, axis: Axis::Whole } = *output {
                self.aggregates.extend(op.result(kernel.nodes[node].dtype).map(|to| (result, to)));
            }
        }
    }

    fn host_use(&mut self, value: Id, depth: Depth) {
        if self.scalar_use(value, depth) {
            self.needed.push(value);
        }
    }

    fn flows(&mut self, value: Id, into: Id, depth: Depth) {
        self.is_needed_for(value, into, depth);
        self.feeds.entry(value).or_default().push(into);
    }

    fn is_needed_for(&mut self, value: Id, user: Id, depth: Depth) {
        if self.scalar_use(value, depth) {
            self.needs.entry(user).or_default().push(value);
        }
    }

    /// Tells whether the use is sure to follow the definition. One under an `if` can do its own
    /// reading. One in a later loop gets a single read, or a loop on scalars would launch kernels.
    fn scalar_use(&mut self, value: Id, depth: Depth) -> bool {
        let Some(&defined) = self.defined.get(&value) else { return false };
        self.wide.insert(value);
        if defined.loops < depth.loops {
            self.needed.push(value);
        }
        defined == depth
    }
}
