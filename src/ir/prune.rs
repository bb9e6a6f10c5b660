//! Removes what nothing needs: instructions, results of `if`, carried values, parameters, results
//! and functions.

use super::{Block, Effect, Effects, FunctionId, Id, Instruction, Op, Program, deeper};
use smallvec::SmallVec;
use std::ops::Range;

/// With `keep_matrices`, work on matrices stays even when its result is unused. The signatures of
/// the entry point and of differentiated functions stay as they are.
pub fn prune(program: &mut Program, keep_matrices: bool) {
    let mut analysis = Analysis::new(program, keep_matrices);
    for (index, function) in program.functions.iter().enumerate() {
        let facts = analysis.functions[index].clone();
        for (result, &id) in facts.results.clone().zip(&function.body.results) {
            analysis.graph.implies(result, id.index());
        }
        let params = function.body.params.iter().map(|id| id.index());
        for fact in params.chain(facts.results).chain([facts.called]) {
            analysis.graph.implies(facts.fixed, fact);
        }
        analysis.block(&function.body, facts.called, facts.called);
    }
    let Analysis { graph, functions, instructions, .. } = analysis;
    let needed = graph.solve(functions[Program::MAIN.0].fixed);

    let mut kept = 0;
    let signatures = (functions.iter().zip(&program.functions))
        .map(|(facts, function)| {
            let id = FunctionId(kept);
            kept += usize::from(needed[facts.called]);
            let params = function.body.params.iter().map(|id| needed[id.index()]).collect();
            Signature { id, params, results: needed[facts.results.clone()].to_vec() }
        })
        .collect();
    let mut remover =
        Remover { needed: &needed, signatures, instructions: instructions.into_iter() };
    for (index, function) in program.functions.iter_mut().enumerate() {
        remover.block(&mut function.body);
        function.body.params = chosen(&function.body.params, 0, &remover.signatures[index].params);
        function.body.results =
            chosen(&function.body.results, 0, &remover.signatures[index].results);
    }
    let mut facts = functions.iter();
    program.functions.retain(|_| facts.next().is_some_and(|facts| needed[facts.called]));
}

/// That something is needed. The first facts are those of the values, by number.
type Fact = usize;

struct Implications {
    consequences: Vec<SmallVec<[u32; 4]>>,
    /// How many more of its causes must hold before a fact does.
    missing: Vec<u8>,
}

impl Implications {
    fn fact(&mut self, causes: u8) -> Fact {
        self.consequences.push(SmallVec::new());
        self.missing.push(causes);
        self.missing.len() - 1
    }

    fn implies(&mut self, cause: Fact, consequence: Fact) {
        self.consequences[cause].push(consequence as u32);
    }

    fn solve(mut self, given: Fact) -> Vec<bool> {
        let mut reached = vec![given as u32];
        while let Some(fact) = reached.pop() {
            let missing = &mut self.missing[fact as usize];
            if *missing == 1 {
                reached.extend(&self.consequences[fact as usize]);
            }
            *missing = missing.saturating_sub(1);
        }
        self.missing.into_iter().map(|missing| missing == 0).collect()
    }
}

#[derive(Clone)]
struct FunctionFacts {
    called: Fact,
    /// Its signature must stay whole.
    fixed: Fact,
    results: Range<Fact>,
}

struct Analysis<'a> {
    program: &'a Program,
    effects: Effects,
    keep_matrices: bool,
    graph: Implications,
    functions: Vec<FunctionFacts>,
    /// A fact for each instruction, in the order of `Block::walk`.
    instructions: Vec<Fact>,
}

impl<'a> Analysis<'a> {
    fn new(program: &'a Program, keep_matrices: bool) -> Self {
        let values = program.types.len();
        let mut graph =
            Implications { consequences: vec![SmallVec::new(); values], missing: vec![1; values] };
        let functions = (program.functions.iter())
            .map(|function| {
                let (called, fixed) = (graph.fact(1), graph.fact(1));
                let last = function.body.results.iter().fold(fixed, |_, _| graph.fact(1));
                FunctionFacts { called, fixed, results: fixed + 1..last + 1 }
            })
            .collect();
        let effects = Effects::new(program);
        Self { program, effects, keep_matrices, graph, functions, instructions: Vec::new() }
    }

    fn block(&mut self, block: &Block, parent: Fact, function: Fact) {
        for instruction in &block.instructions {
            let runs = self.graph.fact(1);
            self.instructions.push(runs);
            self.graph.implies(runs, parent);
            instruction.results.iter().for_each(|id| self.graph.implies(id.index(), runs));
            if self.effects.outside_blocks(instruction, self.program) != Effect::Pure {
                self.graph.implies(function, runs);
            }
            for id in &instruction.results {
                // What an endless loop piles up may be what ends it.
                if self.keep_matrices && self.is_matrix_work(instruction, *id)
                    || self.effects.is_endless(instruction)
                {
                    self.graph.implies(function, id.index());
                }
            }
            self.operands(instruction, runs);
            for inner in &instruction.blocks {
                deeper(|| self.block(inner, runs, function));
            }
        }
    }

    fn is_matrix_work(&self, instruction: &Instruction, result: Id) -> bool {
        match instruction.op {
            Op::Aggregate(..) | Op::Routine(_) => true,
            Op::Placeholder | Op::If | Op::Loop | Op::Pop | Op::Unpack | Op::ZerosLike => false,
            _ => self.program.ty(result).is_matrix(),
        }
    }

    fn operands(&mut self, instruction: &Instruction, runs: Fact) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        let graph = &mut self.graph;
        let always_read = match op {
            Op::If => {
                for (result, given) in blocks.iter().flat_map(|at| results.iter().zip(&at.results))
                {
                    graph.implies(result.index(), given.index());
                }
                &args[..]
            }
            Op::Loop => {
                let body = &blocks[0];
                graph.implies(runs, body.results[0].index());
                for (at, result) in results.iter().enumerate() {
                    graph.implies(body.params[1 + at].index(), result.index());
                    graph.implies(result.index(), args[3 + at].index());
                    graph.implies(result.index(), body.results[1 + at].index());
                }
                &args[..3]
            }
            Op::Call(callee) => {
                let facts = &self.functions[callee.0];
                graph.implies(runs, facts.called);
                for (result, given) in results.iter().zip(facts.results.clone()) {
                    graph.implies(result.index(), given);
                }
                for (arg, param) in args.iter().zip(&self.program.function(*callee).body.params) {
                    let passed = graph.fact(2);
                    graph.implies(runs, passed);
                    graph.implies(param.index(), passed);
                    graph.implies(passed, arg.index());
                }
                &[]
            }
            Op::Forward(derivative) | Op::Backward(derivative) => {
                graph.implies(runs, self.functions[derivative.function.0].fixed);
                &args[..]
            }
            _ => &args[..],
        };
        always_read.iter().for_each(|id| graph.implies(runs, id.index()));
    }
}

/// A function's new number, and which of its parameters and results stay.
struct Signature {
    id: FunctionId,
    params: Vec<bool>,
    results: Vec<bool>,
}

struct Remover<'a> {
    needed: &'a [bool],
    signatures: Vec<Signature>,
    instructions: std::vec::IntoIter<Fact>,
}

impl Remover<'_> {
    fn block(&mut self, block: &mut Block) {
        block.instructions.retain_mut(|instruction| {
            let runs = self.instructions.next().is_some_and(|fact| self.needed[fact]);
            instruction.blocks.iter_mut().for_each(|inner| deeper(|| self.block(inner)));
            self.narrow(instruction);
            runs
        });
    }

    fn narrow(&self, instruction: &mut Instruction) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        match op {
            Op::If | Op::Loop => {
                let keep: Vec<_> = results.iter().map(|id| self.needed[id.index()]).collect();
                *results = chosen(results, 0, &keep);
                if let [body] = &mut blocks[..] {
                    *args = chosen(args, 3, &keep);
                    body.params = chosen(&body.params, 1, &keep);
                    body.results = chosen(&body.results, 1, &keep);
                } else {
                    blocks.iter_mut().for_each(|at| at.results = chosen(&at.results, 0, &keep));
                }
            }
            Op::Call(callee) => {
                let signature = &self.signatures[callee.0];
                *args = chosen(args, 0, &signature.params);
                *results = chosen(results, 0, &signature.results);
                *callee = signature.id;
            }
            Op::Forward(derivative) | Op::Backward(derivative) => {
                derivative.function = self.signatures[derivative.function.0].id;
            }
            _ => {}
        }
    }
}

/// The first `fixed` values, and those after them that `keep` marks.
fn chosen<T: FromIterator<Id>>(ids: &[Id], fixed: usize, keep: &[bool]) -> T {
    let rest = ids[fixed..].iter().zip(keep).filter(|pair| *pair.1).map(|pair| pair.0);
    ids[..fixed].iter().chain(rest).copied().collect()
}
