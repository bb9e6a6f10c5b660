//! Replaces calls by their bodies, so that the other passes see through them.

use crate::ir::{
    Block, CallGraph, Function, InlinedCall, Instruction, MAX_BLOCK_DEPTH, Op, Program, Renaming,
    deeper,
};
use std::collections::HashMap;
use std::sync::Arc;

/// The largest function, in instructions, that is copied to several calls.
const MAX_SHARED_SIZE: usize = 600;
/// The largest that is copied to its only call.
const MAX_SIZE: usize = 6000;
/// How many instructions may be added in all, beyond twice the program's own.
const FREE_GROWTH: usize = 60_000;

pub fn run(program: &mut Program) {
    let graph = CallGraph::new(program);
    let size: usize = program.functions.iter().map(|at| Extent::of(&at.body).size).sum();
    let mut inliner = Inliner { candidates: HashMap::new(), budget: FREE_GROWTH + 2 * size };
    for (position, id) in graph.bottom_up.iter().chain(&graph.recursive).enumerate() {
        let mut function = std::mem::take(&mut program.functions[id.0]);
        inliner.expand(&mut function.body, 0, program, &mut Renaming::default());
        let extent = Extent::of(&function.body);
        let limit = match graph.callers[id.0].len() {
            0 => 0,
            1 => MAX_SIZE,
            _ => MAX_SHARED_SIZE,
        };
        if position < graph.bottom_up.len() && extent.size <= limit {
            inliner.candidates.insert(id.0, extent);
        }
        program.functions[id.0] = function;
    }
}

#[derive(Clone, Copy)]
struct Extent {
    size: usize,
    depth: usize,
}

impl Extent {
    fn of(block: &Block) -> Extent {
        let own = Extent { size: block.instructions.len(), depth: 0 };
        block.instructions.iter().flat_map(|at| &at.blocks).fold(own, |total, inner| {
            let inner = deeper(|| Extent::of(inner));
            Extent { size: total.size + inner.size, depth: total.depth.max(inner.depth + 1) }
        })
    }
}

struct Inliner {
    candidates: HashMap<usize, Extent>,
    budget: usize,
}

impl Inliner {
    fn expand(
        &mut self,
        block: &mut Block,
        depth: usize,
        program: &mut Program,
        results: &mut Renaming,
    ) {
        for mut instruction in std::mem::take(&mut block.instructions) {
            results.apply(&mut instruction.args);
            if let Op::Call(callee) = instruction.op
                && let Some(extent) = self.candidates.get(&callee.0)
                && extent.size <= self.budget
                && depth + extent.depth < MAX_BLOCK_DEPTH
            {
                self.budget -= extent.size;
                let function = std::mem::take(&mut program.functions[callee.0]);
                let copy = copy_for_call(&function, &instruction, program);
                program.functions[callee.0] = function;
                results.insert_all(&instruction.results, &copy.results);
                block.instructions.extend(copy.instructions);
                continue;
            }
            for inner in &mut instruction.blocks {
                deeper(|| self.expand(inner, depth + 1, program, results));
            }
            block.instructions.push(instruction);
        }
        results.apply(&mut block.results);
    }
}

fn copy_for_call(function: &Function, call: &Instruction, program: &mut Program) -> Block {
    let mut renaming = Renaming::default();
    renaming.insert_all(&function.body.params, &call.args);
    let mut copy = renaming.clone_block(&function.body, program);
    // Instructions that shared a chain of calls go on sharing one.
    let mut chains = HashMap::new();
    copy.each_block_mut(|block| {
        for instruction in &mut block.instructions {
            let inner = instruction.site.inlined.take();
            let chain = chains.entry(inner.as_ref().map(Arc::as_ptr)).or_insert_with(|| {
                Arc::new(InlinedCall {
                    function: function.name.clone(),
                    span: call.site.span,
                    inner,
                })
            });
            instruction.site.inlined = Some(chain.clone());
        }
    });
    copy
}
