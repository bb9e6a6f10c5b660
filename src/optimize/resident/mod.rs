//! Holds whole aggregates, and the scalars computed from them, as 1×1 matrices, so that the host
//! does not wait for a device only to hand a number back to it.
//!
//! This follows fusion, so every sum keeps its pass. The chosen values keep their numbers and
//! change their type, which leaves their arithmetic as elementwise work to be fused in its turn.

mod choose;
mod uses;

use crate::ir::{
    Block, Id, Instruction, Kernel, Node, NodeOp, Op, Output, Program, Routine, Site, Type, deeper,
};
use crate::ops::Axis;
use crate::value::{DType, Scalar};
use std::collections::HashMap;
use uses::{entry_type, is_exact_arithmetic, matrix_input, one_by_one};

/// How many operations the host may repeat on a value that it reads, to save their launch.
const MAX_REPEATED: usize = 8;

const SPREAD: Op = Op::Broadcast { rows: true, cols: true };

pub fn run(program: &mut Program, has_f64: bool) {
    program.rewrite_bodies(|program, body| {
        let held = choose::choose(body, program, has_f64);
        let mut rewriter = Rewriter {
            program,
            held,
            recipes: HashMap::new(),
            forms: HashMap::new(),
            form_order: Vec::new(),
            output: Vec::new(),
            site: Site::default(),
        };
        let on_host = vec![None; body.results.len()];
        rewriter.block(body, &on_host);
        for (id, dtype) in rewriter.held {
            program.types[id.index()] = one_by_one(dtype);
        }
    });
}

/// Until it has finished, the held values still have their scalar types.
struct Rewriter<'a> {
    program: &'a mut Program,
    held: HashMap<Id, DType>,
    /// The arithmetic that has only one held operand.
    recipes: HashMap<Id, Instruction>,
    /// What is in scope of the held values in other element types, or as scalars.
    forms: HashMap<(Id, Option<DType>), Id>,
    form_order: Vec<(Id, Option<DType>)>,
    /// The block being built.
    output: Vec<Instruction>,
    site: Site,
}

impl Rewriter<'_> {
    /// `wanted` says what each result is held in, if it is.
    fn block(&mut self, block: &mut Block, wanted: &[Option<DType>]) {
        let (outer, site) = (std::mem::take(&mut self.output), self.site.clone());
        let scope = self.form_order.len();
        for instruction in std::mem::take(&mut block.instructions) {
            self.site = instruction.site.clone();
            deeper(|| self.instruction(instruction));
        }
        self.convert(&mut block.results, wanted);
        self.form_order.drain(scope..).for_each(|form| _ = self.forms.remove(&form));
        block.instructions = std::mem::replace(&mut self.output, outer);
        self.site = site;
    }

    fn instruction(&mut self, mut instruction: Instruction) {
        let is_held = |id: &Id| self.held.contains_key(id);
        if is_exact_arithmetic(&instruction, self.program) && is_held(&instruction.results[0]) {
            if instruction.args.iter().filter(|&id| is_held(id)).count() == 1 {
                self.recipes.insert(instruction.results[0], instruction.clone());
            }
            return self.output.push(instruction);
        }
        if let Op::Loop = instruction.op {
            return self.repeat(instruction);
        }
        let uses = Vec::from_iter((0..instruction.args.len()).filter_map(|position| {
            let is_held = self.held.contains_key(&instruction.args[position]);
            is_held.then(|| (position, entry_type(&instruction, position, self.program)))
        }));
        let like = matrix_input(&instruction, self.program);
        for &(position, wanted) in &uses {
            let arg = self.converted(instruction.args[position], wanted);
            instruction.args[position] =
                wanted.zip(like).map_or(arg, |(dtype, like)| self.spread(arg, dtype, like));
        }
        match (&instruction.op, uses.iter().find_map(|&(_, wanted)| wanted)) {
            (Op::Fill, Some(_)) => instruction.op = SPREAD,
            (Op::Routine(Routine::Literal), Some(dtype)) => self.join(&mut instruction, dtype),
            _ => {}
        }
        let wanted = self.held_in(&instruction.results);
        instruction.blocks.iter_mut().for_each(|block| self.block(block, &wanted));
        if let Op::Kernel(kernel) = &mut instruction.op
            && wanted.iter().any(Option::is_some)
        {
            *kernel = with_held_results(kernel, &wanted).into();
        }
        self.output.push(instruction);
    }

    fn repeat(&mut self, mut repeat: Instruction) {
        let carried = self.held_in(&repeat.blocks[0].params[1..]);
        self.convert(&mut repeat.args, &[&[None; 3], &carried[..]].concat());
        self.block(&mut repeat.blocks[0], &[&[None], &carried[..]].concat());
        let mut reads = Vec::new();
        for (result, dtype) in repeat.results.iter_mut().zip(carried) {
            if let Some(dtype) = dtype.filter(|_| !self.held.contains_key(result)) {
                let scalar = std::mem::replace(result, self.program.new_value(one_by_one(dtype)));
                reads.push((*result, scalar));
            }
        }
        self.output.push(repeat);
        reads.into_iter().for_each(|(matrix, scalar)| self.get(matrix, scalar));
    }

    /// `like` is an operand that has the shape of the kernel's pass.
    fn spread(&mut self, entry: Id, dtype: DType, like: Id) -> Id {
        let [rows, cols] = [0, 1].map(|axis| self.emit(Op::Dim(axis), &[like], Type::Int));
        let mut ty = self.program.ty(like).clone();
        if let Type::Matrix(own, _) = &mut ty {
            *own = dtype;
        }
        self.emit(SPREAD, &[entry, rows, cols], ty)
    }

    /// Turns a literal into a join of 1×1 matrices.
    fn join(&mut self, literal: &mut Instruction, dtype: DType) {
        let mut entries = Vec::from_iter(literal.args.drain(2..));
        for entry in &mut entries {
            if self.program.ty(*entry).is_scalar() {
                *entry = self.converted(*entry, Some(dtype));
            }
        }
        let column = self.emit(Op::Routine(Routine::JoinRows), &entries, Type::matrix(dtype));
        literal.args.insert(0, column);
        literal.op = Op::Reshape { by_row: true };
    }

    fn held_in(&self, values: &[Id]) -> Vec<Option<DType>> {
        values.iter().map(|id| self.held.get(id).copied()).collect()
    }

    fn convert(&mut self, values: &mut [Id], wanted: &[Option<DType>]) {
        for (value, &wanted) in values.iter_mut().zip(wanted) {
            *value = self.converted(*value, wanted);
        }
    }

    /// A scalar, held or not, as a 1×1 matrix of the wanted type, or else on the host.
    fn converted(&mut self, value: Id, wanted: Option<DType>) -> Id {
        match (self.held.get(&value), wanted) {
            (_, None) => self.read(value, MAX_REPEATED),
            (Some(&own), Some(dtype)) if own == dtype => value,
            (Some(_), Some(dtype)) => {
                self.once(value, wanted, |this| this.emit(Op::Cast, &[value], one_by_one(dtype)))
            }
            (None, Some(dtype)) => {
                let one = self.emit(Op::Scalar(Scalar::Int(1)), &[], Type::Int);
                self.emit(Op::Fill, &[value, one, one], one_by_one(dtype))
            }
        }
    }

    fn read(&mut self, value: Id, repeats: usize) -> Id {
        if !self.held.contains_key(&value) {
            return value;
        }
        self.once(value, None, |this| {
            let scalar = this.program.new_value(this.program.ty(value).clone());
            if let Some(mut recipe) = this.recipes.get(&value).filter(|_| repeats > 0).cloned() {
                recipe.args.iter_mut().for_each(|arg| *arg = this.read(*arg, repeats - 1));
                recipe.results[0] = scalar;
                this.output.push(recipe);
            } else {
                this.get(value, scalar);
            }
            scalar
        })
    }

    fn once(&mut self, value: Id, form: Option<DType>, make: impl FnOnce(&mut Self) -> Id) -> Id {
        if let Some(&known) = self.forms.get(&(value, form)) {
            return known;
        }
        let made = make(self);
        self.forms.insert((value, form), made);
        self.form_order.push((value, form));
        made
    }

    fn get(&mut self, matrix: Id, scalar: Id) {
        let zero = self.emit(Op::Scalar(Scalar::Int(0)), &[], Type::Int);
        let get = Instruction::new(Op::Get, &[matrix, zero, zero], &[scalar], self.site.clone());
        self.output.push(get);
    }

    fn emit(&mut self, op: Op, args: &[Id], ty: Type) -> Id {
        let result = self.program.new_value(ty);
        self.output.push(Instruction::new(op, args, &[result], self.site.clone()));
        result
    }
}

/// The same pass, with a matrix of the given element type in place of some scalar results.
fn with_held_results(old: &Kernel, held: &[Option<DType>]) -> Kernel {
    let (mut nodes, mut outputs) = (old.nodes.clone(), old.outputs.clone());
    for (output, &held) in outputs.iter_mut().zip(held) {
        let (Output::Aggregate { node, op, axis }, Some(dtype)) = (output, held) else { continue };
        *axis = Axis::Both;
        // The result must have the digits of the scalar that it stands for.
        if op.result(nodes[*node].dtype) != Some(dtype) {
            nodes.push(Node { dtype, op: NodeOp::Cast(*node) });
            *node = nodes.len() - 1;
        }
    }
    Kernel { nodes, outputs, ..Kernel::default() }
}
