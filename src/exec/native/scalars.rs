//! The scalar registers as Cranelift's variables.

use super::facts::{Fact, facts};
use super::flow::Flow;
use super::translate::{TRUSTED, Translator};
use crate::exec::code::Register;
use crate::value::DType;
use cranelift_codegen::ir::types::{F64, I8, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::Variable;
use std::collections::HashMap;

pub struct Scalars {
    /// Where the interpreter keeps them.
    address: Value,
    facts: Vec<Fact>,
    variables: HashMap<Register, Variable>,
}

impl Scalars {
    pub fn new(address: Value, flow: &Flow) -> Self {
        Self { address, facts: facts(flow), variables: HashMap::new() }
    }
}

/// A bool is 0 or 1, as in the interpreter.
pub fn scalar_type(dtype: DType) -> Type {
    if dtype.is_float() { F64 } else { I64 }
}

impl Translator<'_> {
    pub fn load_scalars(&mut self) {
        for &register in self.flow.live(self.flow.body.start) {
            if self.fact(register).constant.is_none() {
                let (ty, offset) = (self.type_of(register), 8 * register as i32);
                let value = self.builder.ins().load(ty, TRUSTED, self.scalars.address, offset);
                self.write(register, value);
            }
        }
    }

    /// Hands back what the interpreter needs to go on from step `at`.
    pub fn store_scalars(&mut self, at: usize) {
        for &register in self.flow.live(at).intersection(&self.flow.written) {
            let value = self.read(register, self.type_of(register));
            self.builder.ins().store(TRUSTED, value, self.scalars.address, 8 * register as i32);
        }
    }

    pub fn fact(&self, register: Register) -> Fact {
        self.scalars.facts[register as usize]
    }

    pub fn type_of(&self, register: Register) -> Type {
        if self.fact(register).float { F64 } else { I64 }
    }

    fn variable(&mut self, register: Register) -> Variable {
        let ty = self.type_of(register);
        *self.scalars.variables.entry(register).or_insert_with(|| self.builder.declare_var(ty))
    }

    pub fn read(&mut self, register: Register, ty: Type) -> Value {
        match self.fact(register).constant {
            Some(bits) if ty == F64 => self.builder.ins().f64const(f64::from_bits(bits)),
            Some(bits) => self.int(bits as i64),
            None => {
                let variable = self.variable(register);
                let value = self.builder.use_var(variable);
                self.with_bits_of(value, ty)
            }
        }
    }

    /// Widens the result of a comparison.
    pub fn write(&mut self, register: Register, value: Value) {
        let value = self.with_bits_of(value, self.type_of(register));
        let variable = self.variable(register);
        self.builder.def_var(variable, value);
    }

    fn with_bits_of(&mut self, value: Value, ty: Type) -> Value {
        match self.builder.func.dfg.value_type(value) {
            same if same == ty => value,
            I8 => self.builder.ins().uextend(I64, value),
            _ => self.builder.ins().bitcast(ty, MemFlagsData::new(), value),
        }
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(I64, value)
    }
}
