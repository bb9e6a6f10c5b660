//! Which values a derivative flows through: those that vary with the active parameters and also
//! reach the seeded results. Everything else costs nothing, and needs no rule.

use crate::ir::{Block, FunctionId, Id, Instruction, Op, Program, Type};
use crate::ops::{BinaryOp, UnaryOp, UpdateOp};
use std::collections::{HashMap, HashSet};

pub fn is_differentiable(ty: &Type) -> bool {
    match ty {
        Type::List(item) => is_differentiable(item),
        _ => *ty == Type::Pack || ty.dtype().is_some_and(|dtype| dtype.is_float()),
    }
}

/// False where an operand's slope is 0 by definition.
pub fn has_slope(instruction: &Instruction, operand: usize) -> bool {
    match instruction.op {
        Op::Unary(UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round | UnaryOp::Sign) => false,
        Op::Binary(BinaryOp::FloorDiv) | Op::StopGrad | Op::ZerosLike => false,
        Op::Binary(BinaryOp::First) => operand == 0,
        Op::Binary(BinaryOp::Second) => operand == 1,
        Op::Update(UpdateOp::Assign) => operand == 1 || instruction.updates_region(),
        _ => true,
    }
}

/// A function and all that it calls or differentiates, each before what it first led to.
pub fn reachable(program: &Program, root: FunctionId) -> Vec<FunctionId> {
    let (mut found, mut seen, mut done) = (vec![root], HashSet::from([root]), 0);
    while let Some(&function) = found.get(done) {
        program.function(function).body.walk(&mut |instruction| {
            found.extend(instruction.callee().filter(|&callee| seen.insert(callee)));
        });
        done += 1;
    }
    found
}

/// For each result of each function met so far, the parameters that it varies with, in order.
#[derive(Default)]
pub struct Dependence(HashMap<FunctionId, Vec<Vec<usize>>>);

impl Dependence {
    /// Takes in a function and all that it calls.
    pub fn learn(&mut self, program: &Program, root: FunctionId) {
        if self.0.contains_key(&root) {
            return;
        }
        let mut new = reachable(program, root);
        new.retain(|function| !self.0.contains_key(function));
        for &function in &new {
            let results = program.function(function).body.results.len();
            self.0.insert(function, vec![Vec::new(); results]);
        }
        // Recursion needs several rounds, in each of which the sets can only grow.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &function in new.iter().rev() {
                let body = &program.function(function).body;
                let sources = Graph::new(self.flows_in(body, program).into_iter().map(reversed));
                let params = |&result: &Id| {
                    let reached = sources.reach([result]);
                    (0..body.params.len()).filter(|&k| reached.contains(&body.params[k])).collect()
                };
                let summary: Vec<_> = body.results.iter().map(params).collect();
                changed |= self.0[&function] != summary;
                self.0.insert(function, summary);
            }
        }
    }

    pub fn varies_with(&self, function: FunctionId, result: usize, param: usize) -> bool {
        self.0[&function][result].binary_search(&param).is_ok()
    }

    /// The values on a path from `params` to `results`.
    pub fn active(
        &self,
        body: &Block,
        params: &[Id],
        results: &[Id],
        program: &Program,
    ) -> HashSet<Id> {
        let flows = self.flows_in(body, program);
        let varied = Graph::new(flows.iter().copied()).reach(params.iter().copied());
        let useful = Graph::new(flows.into_iter().map(reversed)).reach(results.iter().copied());
        &varied & &useful
    }

    /// Each pair of values in a block, or in those in it, whose second varies with the first.
    pub fn flows_in(&self, block: &Block, program: &Program) -> Vec<(Id, Id)> {
        let mut flows = Vec::new();
        block.each_block(|block| {
            block.instructions.iter().for_each(|at| self.add_flows(at, &mut flows));
        });
        let is_float = |id| is_differentiable(program.ty(id));
        flows.retain(|&(from, to)| is_float(from) && is_float(to));
        flows
    }

    fn add_flows(&self, instruction: &Instruction, flows: &mut Vec<(Id, Id)>) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        let mut pairwise =
            |from: &[Id], to: &[Id]| flows.extend(from.iter().copied().zip(to.iter().copied()));
        match op {
            Op::If => blocks.iter().for_each(|block| pairwise(&block.results, results)),
            Op::Loop => {
                for from in [&args[3..], &blocks[0].results[1..]] {
                    pairwise(from, &blocks[0].params[1..]);
                    pairwise(from, results);
                }
            }
            Op::Call(callee) => {
                for (params, &result) in self.0[callee].iter().zip(results) {
                    flows.extend(params.iter().map(|&param| (args[param], result)));
                }
            }
            _ => {
                for operand in (0..args.len()).filter(|&k| has_slope(instruction, k)) {
                    flows.extend(results.iter().map(|&result| (args[operand], result)));
                }
            }
        }
    }
}

fn reversed((from, to): (Id, Id)) -> (Id, Id) {
    (to, from)
}

struct Graph(HashMap<Id, Vec<Id>>);

impl Graph {
    fn new(edges: impl Iterator<Item = (Id, Id)>) -> Self {
        let mut next: HashMap<_, Vec<_>> = HashMap::new();
        edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
        Self(next)
    }

    fn reach(&self, start: impl IntoIterator<Item = Id>) -> HashSet<Id> {
        let (mut reached, mut waiting) = (HashSet::new(), Vec::from_iter(start));
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(self.0.get(&id).into_iter().flatten());
            }
        }
        reached
    }
}
