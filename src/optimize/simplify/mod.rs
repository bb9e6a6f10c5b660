//! One walk that folds what is known, merges what is repeated, and traces sizes to their source.

mod common;
mod fold;
mod shapes;

use super::role::Role;
use crate::ir::{Block, Id, Ids, Instruction, Op, Program, Renaming, Site, Type, deeper};
use crate::value::Scalar;
use common::Common;
use std::collections::HashMap;

pub fn run(program: &mut Program) {
    program.rewrite_bodies(|program, body| {
        let mut simplifier = Simplifier {
            program,
            renaming: Renaming::default(),
            common: Common::new(body),
            definitions: HashMap::new(),
            shapes: HashMap::new(),
            output: Vec::new(),
        };
        simplifier.block(body);
    });
}

struct Simplifier<'a> {
    program: &'a mut Program,
    renaming: Renaming,
    common: Common,
    /// The definitions that folding looks into.
    definitions: HashMap<Id, (Op, Ids)>,
    /// For each matrix, ints that hold its rows and columns.
    shapes: HashMap<Id, [Id; 2]>,
    /// The block being built.
    output: Vec<Instruction>,
}

impl Simplifier<'_> {
    fn block(&mut self, block: &mut Block) {
        let scope = self.common.enter_block();
        let outer = std::mem::take(&mut self.output);
        if let Some(first) = block.instructions.first() {
            block.params.iter().for_each(|&param| self.measure(param, &first.site));
        }
        self.splice(block);
        block.instructions = std::mem::replace(&mut self.output, outer);
        self.common.leave_block(scope);
    }

    /// Moves a block's instructions to the end of the one being built.
    fn splice(&mut self, block: &mut Block) {
        for instruction in std::mem::take(&mut block.instructions) {
            self.instruction(instruction);
        }
        self.renaming.apply(&mut block.results);
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        self.renaming.apply(&mut instruction.args);
        let same_values = match instruction.op {
            Op::If => self.branch(&mut instruction),
            Op::Loop => {
                self.repeat(&mut instruction);
                None
            }
            _ => (self.fold(&mut instruction))
                .or_else(|| self.common.find_or_add(&instruction, self.program)),
        };
        match same_values {
            Some(values) => self.renaming.insert_all(&instruction.results, &values),
            None => self.emit(instruction),
        }
    }

    fn emit(&mut self, instruction: Instruction) {
        if let Op::Scalar(_) | Op::Fill | Op::Transpose | Op::Pack = instruction.op {
            let definition = (instruction.op.clone(), instruction.args.clone());
            self.definitions.insert(instruction.results[0], definition);
        }
        if matches!(Role::of(&instruction, self.program), Role::Barrier | Role::RegionUpdate) {
            self.common.forget_matrix_work();
        }
        let (results, site) = (instruction.results.clone(), instruction.site.clone());
        let shape = self.traced_shape(&instruction);
        self.output.push(instruction);
        match shape {
            Some(shape) => _ = self.shapes.insert(results[0], shape),
            None => results.iter().for_each(|&result| self.measure(result, &site)),
        }
    }

    fn constant(&self, id: Id) -> Option<Scalar> {
        if let (Op::Scalar(value), _) = self.definitions.get(&id)? { Some(*value) } else { None }
    }

    fn new_constant(&mut self, value: Scalar, site: &Site) -> Id {
        let id = self.program.new_value(Type::scalar(value.dtype()));
        self.instruction(Instruction::new(Op::Scalar(value), &[], &[id], site.clone()));
        self.renaming.get(id)
    }

    /// Gives the results when the branch taken is known.
    fn branch(&mut self, branch: &mut Instruction) -> Option<Ids> {
        if let Some(Scalar::Bool(condition)) = self.constant(branch.args[0]) {
            let taken = &mut branch.blocks[usize::from(!condition)];
            deeper(|| self.splice(taken));
            return Some(taken.results[..].into());
        }
        branch.blocks.iter_mut().for_each(|block| deeper(|| self.block(block)));
        let given = branch.blocks[0].results.iter().zip(&branch.blocks[1].results);
        for (&result, (a, b)) in branch.results.iter().zip(given) {
            if a == b {
                self.renaming.insert(result, *a);
            }
        }
        None
    }

    /// Simplifies a loop's body, and reads from outside each carried value that never changes.
    fn repeat(&mut self, repeat: &mut Instruction) {
        let body = &mut repeat.blocks[0];
        deeper(|| self.block(body));
        let mut unchanged: Option<Renaming> = None;
        for (at, &result) in repeat.results.iter().enumerate() {
            let (first, param) = (repeat.args[3 + at], body.params[1 + at]);
            if [first, param].contains(&body.results[1 + at]) {
                self.renaming.insert(result, first);
                unchanged.get_or_insert_default().insert(param, first);
            }
        }
        if let Some(unchanged) = unchanged {
            unchanged.substitute(body);
        }
    }
}
