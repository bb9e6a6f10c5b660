//! Tools for passes that copy or change blocks.

use super::{Block, Id, Program, Size, Type};
use std::collections::{HashMap, HashSet};

/// Runs one level of a recursion over nested blocks, growing the stack when it is nearly used up.
pub fn deeper<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}

impl Block {
    /// Visits this block and every block in it, each before those nested in it.
    pub fn each_block(&self, mut visit: impl FnMut(&Block)) {
        let mut waiting = vec![self];
        while let Some(block) = waiting.pop() {
            visit(block);
            waiting.extend(block.instructions.iter().rev().flat_map(|at| at.blocks.iter().rev()));
        }
    }

    /// Like `each_block`. The nested blocks visited are those that `visit` leaves.
    pub fn each_block_mut(&mut self, mut visit: impl FnMut(&mut Block)) {
        let mut waiting = vec![self];
        while let Some(block) = waiting.pop() {
            visit(block);
            let instructions = block.instructions.iter_mut().rev();
            waiting.extend(instructions.flat_map(|at| at.blocks.iter_mut().rev()));
        }
    }

    /// Visits every value defined here or in a nested block, parameters included.
    pub fn each_definition(&self, mut visit: impl FnMut(Id)) {
        self.each_block(|block| {
            let results = block.instructions.iter().flat_map(|at| &at.results);
            block.params.iter().chain(results).for_each(|&id| visit(id));
        });
    }

    /// Visits every operand and block result, here or in a nested block.
    pub fn each_use(&self, mut visit: impl FnMut(Id)) {
        self.each_block(|block| {
            let args = block.instructions.iter().flat_map(|at| &at.args);
            args.chain(&block.results).for_each(|&id| visit(id));
        });
    }

    /// The values that this block reads from around it, each once.
    pub fn free_values(&self) -> Vec<Id> {
        let (mut seen, mut free) = (HashSet::new(), Vec::new());
        self.each_definition(|id| _ = seen.insert(id));
        self.each_use(|id| free.extend(seen.insert(id).then_some(id)));
        free
    }
}

/// What each value is replaced by. A value with no entry stands for itself.
#[derive(Clone, Debug, Default)]
pub struct Renaming(HashMap<Id, Id>);

impl Renaming {
    pub fn insert(&mut self, old: Id, new: Id) {
        self.0.insert(old, new);
    }

    pub fn insert_all(&mut self, old: &[Id], new: &[Id]) {
        self.0.extend(old.iter().copied().zip(new.iter().copied()));
    }

    pub fn get(&self, id: Id) -> Id {
        self.0.get(&id).copied().unwrap_or(id)
    }

    pub fn apply(&self, ids: &mut [Id]) {
        ids.iter_mut().for_each(|id| *id = self.get(*id));
    }

    /// The type with its size symbols renamed.
    pub fn ty(&self, ty: &Type) -> Type {
        ty.map_sizes(&mut |size| size.substitute(&|symbol| Size::from(self.get(symbol))))
    }

    /// Replaces every use in a block; definitions and types stay.
    pub fn substitute(&self, block: &mut Block) {
        block.each_block_mut(|block| {
            block.instructions.iter_mut().for_each(|at| self.apply(&mut at.args));
            self.apply(&mut block.results);
        });
    }

    /// A copy that defines fresh values, which are recorded here. A parameter that already has an
    /// entry is bound to that value, and is no parameter of the copy.
    pub fn clone_block(&mut self, block: &Block, program: &mut Program) -> Block {
        let mut copy = block.clone();
        copy.params.retain(|param| !self.0.contains_key(param));
        let mut defined = Vec::new();
        copy.each_definition(|id| defined.push(id));
        // A size may name a value that is defined later, so all get their numbers before any type.
        for (offset, &id) in defined.iter().enumerate() {
            self.insert(id, Id((program.types.len() + offset) as u32));
        }
        for id in defined {
            let new = program.new_value(self.ty(program.ty(id)));
            if let Some(name) = program.names.get(&id).cloned() {
                program.names.insert(new, name);
            }
        }
        self.substitute(&mut copy);
        copy.each_block_mut(|block| {
            self.apply(&mut block.params);
            block.instructions.iter_mut().for_each(|at| self.apply(&mut at.results));
        });
        copy
    }
}

impl Program {
    /// How many operands and block results name each value.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.types.len()];
        for function in &self.functions {
            function.body.each_use(|id| counts[id.index()] += 1);
        }
        counts
    }

    /// Replaces each function's body, which `rewrite` is given outside the program.
    pub fn rewrite_bodies(&mut self, mut rewrite: impl FnMut(&mut Program, &mut Block)) {
        for index in 0..self.functions.len() {
            let mut body = std::mem::take(&mut self.functions[index].body);
            rewrite(self, &mut body);
            self.functions[index].body = body;
        }
    }
}
