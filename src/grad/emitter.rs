//! Collects the instructions of a backward pass. Its state is in cells, so that a rule can be
//! written as a formula over values that all refer to it.

use super::val::Val;
use crate::ir::{Block, Id, Instruction, Op, Program, Site, Size, Type};
use crate::value::Scalar;
use std::cell::RefCell;
use std::collections::HashMap;

/// A value, or a number that becomes a constant.
pub trait Operand {
    fn id(&self, emitter: &Emitter) -> Id;
}

impl Operand for Val<'_> {
    fn id(&self, _: &Emitter) -> Id {
        self.id
    }
}

macro_rules! constants {
    ($($ty:ty => $variant:ident),*) => {$(
        impl Operand for $ty {
            fn id(&self, emitter: &Emitter) -> Id {
                let value = Scalar::$variant(*self);
                let id = emitter.emit(Op::Scalar(value), &[], Type::scalar(value.dtype())).id;
                emitter.constants.borrow_mut().insert(id, value);
                id
            }
        }
    )*};
}
constants!(bool => Bool, i64 => Int, f64 => Float);

#[derive(Default)]
pub struct Emitter {
    pub program: RefCell<Program>,
    /// The forward instruction that is being differentiated.
    pub site: RefCell<Site>,
    /// What must run in the forward pass, next to that instruction.
    pub ahead: RefCell<Vec<Instruction>>,
    code: RefCell<Vec<Instruction>>,
    constants: RefCell<HashMap<Id, Scalar>>,
    /// The definitions of products, and of what transposes and binary operations make of them.
    formulas: RefCell<HashMap<Id, (Op, Vec<Id>)>>,
    /// The sizes that were asked for, until `measure` defines them.
    sizes: RefCell<HashMap<Id, [Id; 2]>>,
}

impl Emitter {
    pub fn new(program: Program) -> Self {
        Self { program: RefCell::new(program), ..Self::default() }
    }

    pub fn val(&self, id: Id) -> Val<'_> {
        Val { id, emitter: self }
    }

    pub fn of(&self, operand: impl Operand) -> Val<'_> {
        self.val(operand.id(self))
    }

    /// A value that the caller will define.
    pub fn declare(&self, ty: &Type) -> Val<'_> {
        self.val(self.program.borrow_mut().new_value(ty.map_sizes(&mut |_| Size::UNKNOWN)))
    }

    pub fn push(&self, op: Op, args: &[Id], results: &[Id], blocks: Vec<Block>) {
        let instruction = Instruction::new(op, args, results, self.site.borrow().clone());
        self.code.borrow_mut().push(Instruction { blocks, ..instruction });
    }

    pub fn emit_all(&self, op: Op, args: &[&dyn Operand], types: &[Type]) -> Vec<Val<'_>> {
        let args: Vec<_> = args.iter().map(|arg| arg.id(self)).collect();
        let results: Vec<_> = types.iter().map(|ty| self.declare(ty)).collect();
        let is_formula = match op {
            Op::Routine(routine) => routine.is_product(),
            Op::Transpose | Op::Binary(_) => {
                args.iter().any(|arg| self.formulas.borrow().contains_key(arg))
            }
            _ => false,
        };
        if is_formula {
            self.formulas.borrow_mut().insert(results[0].id, (op.clone(), args.clone()));
        }
        self.push(op, &args, &ids(&results), Vec::new());
        results
    }

    pub fn formula_of_product(&self, id: Id) -> Option<(Op, Vec<Val<'_>>)> {
        let (op, args) = self.formulas.borrow().get(&id)?.clone();
        Some((op, args.into_iter().map(|arg| self.val(arg)).collect()))
    }

    pub fn emit(&self, op: Op, args: &[&dyn Operand], ty: Type) -> Val<'_> {
        self.emit_all(op, args, &[ty])[0]
    }

    /// What `build` emits, as a block that yields what it gives.
    pub fn block<'e>(&'e self, params: &[Val], build: impl FnOnce() -> Vec<Val<'e>>) -> Block {
        let outer = self.code.take();
        let results = ids(&build());
        let instructions = self.code.replace(outer);
        let mut block = Block { params: ids(params), instructions, results };
        self.measure(&mut block);
        block
    }

    /// Emits into the forward pass, so that the result is kept in place of what it was made from.
    /// `build` may read forward values only.
    pub fn in_forward<'e>(&'e self, build: impl FnOnce() -> Val<'e>) -> Val<'e> {
        self.code.swap(&self.ahead);
        let value = build();
        self.code.swap(&self.ahead);
        value
    }

    pub fn learn_constants(&self, body: &Block) {
        body.walk(&mut |instruction| {
            if let Op::Scalar(value) = instruction.op {
                self.constants.borrow_mut().insert(instruction.results[0], value);
            }
        });
    }

    pub fn constant(&self, id: Id) -> Option<Scalar> {
        self.constants.borrow().get(&id).copied()
    }

    /// A matrix is measured where it is born, so it is never kept for its shape alone.
    pub fn shape(&self, matrix: Id) -> [Val<'_>; 2] {
        let declare = || [0, 1].map(|_| self.declare(&Type::Int).id);
        let sizes = *self.sizes.borrow_mut().entry(matrix).or_insert_with(declare);
        sizes.map(|size| self.val(size))
    }

    /// Defines the sizes that were asked of a finished block's own values.
    pub fn measure(&self, block: &mut Block) {
        let dims = |values: &[Id], code: &mut Vec<Instruction>| {
            for value in values {
                let sizes = self.sizes.borrow_mut().remove(value);
                code.extend(sizes.into_iter().flatten().enumerate().map(|(axis, size)| {
                    Instruction::new(Op::Dim(axis), &[*value], &[size], self.site.borrow().clone())
                }));
            }
        };
        let original = std::mem::take(&mut block.instructions);
        dims(&block.params, &mut block.instructions);
        for instruction in original {
            let results = instruction.results.clone();
            block.instructions.push(instruction);
            dims(&results, &mut block.instructions);
        }
    }
}

pub fn ids(values: &[Val]) -> Vec<Id> {
    values.iter().map(|value| value.id).collect()
}
