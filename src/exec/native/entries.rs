//! Reading and writing the entries of matrices.

use super::callbacks::{FIELDS, Field, Viewed};
use super::translate::{TRUSTED, Translator};
use crate::exec::code::Register;
use crate::value::DType;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, Type, Value};
use cranelift_frontend::{FunctionBuilder, Variable};
use std::collections::HashMap;

pub struct Views {
    fields: Vec<[Variable; FIELDS]>,
    /// By the value's register.
    positions: HashMap<Register, usize>,
    /// Entries whose indices have been tested, by matrix, position and whether it was for writing.
    addresses: HashMap<(Register, [Register; 2], bool), Value>,
}

impl Views {
    pub fn declare(viewed: &[Viewed], builder: &mut FunctionBuilder) -> Self {
        let declare = |_| [(); FIELDS].map(|()| builder.declare_var(I64));
        Self {
            fields: viewed.iter().map(declare).collect(),
            positions: viewed.iter().enumerate().map(|(at, view)| (view.register, at)).collect(),
            addresses: HashMap::new(),
        }
    }

    /// For where paths meet, or a register is overwritten.
    pub fn forget_addresses(&mut self) {
        self.addresses.clear();
    }
}

pub fn stored_type(dtype: DType) -> Type {
    match dtype {
        DType::Bool | DType::U8 => I8,
        DType::I32 => I32,
        DType::I64 => I64,
        DType::F32 => F32,
        DType::F64 => F64,
    }
}

impl Translator<'_> {
    pub fn load_views(&mut self, views: Value) {
        self.views.forget_addresses();
        for (at, &variable) in self.views.fields.iter().flatten().enumerate() {
            let value = self.builder.ins().load(I64, TRUSTED, views, 8 * at as i32);
            self.builder.def_var(variable, value);
        }
    }

    fn field(&mut self, matrix: Register, field: Field) -> Value {
        self.builder.use_var(self.views.fields[self.views.positions[&matrix]][field as usize])
    }

    pub fn size(&mut self, matrix: Register, axis: u8) -> Value {
        self.field(matrix, if axis == 0 { Field::Rows } else { Field::Cols })
    }

    pub fn get(&mut self, matrix: Register, dtype: DType, at: [Register; 2]) -> Value {
        let address = self.address(matrix, at, false);
        let entry = self.builder.ins().load(stored_type(dtype), TRUSTED, address, 0);
        match dtype {
            DType::Bool | DType::U8 => self.builder.ins().uextend(I64, entry),
            DType::I32 => self.builder.ins().sextend(I64, entry),
            DType::F32 => self.builder.ins().fpromote(F64, entry),
            DType::I64 | DType::F64 => entry,
        }
    }

    pub fn set(&mut self, matrix: Register, dtype: DType, at: [Register; 2], entry: Value) {
        let (address, entry) = (self.address(matrix, at, true), self.convert(entry, dtype));
        self.builder.ins().store(TRUSTED, entry, address, 0);
    }

    /// Leaves unless the entry is there. The index that changes less often is folded into the
    /// other's limit and into the address first, so that its share moves out of inner loops.
    fn address(&mut self, matrix: Register, at: [Register; 2], writes: bool) -> Value {
        let known = |writes| self.views.addresses.get(&(matrix, at, writes));
        if let Some(&address) = known(true).or(known(writes)) {
            return address;
        }
        let rows = if writes { Field::WritableRows } else { Field::ReadableRows };
        let mut axes = [(at[0], rows, Field::Down), (at[1], Field::Cols, Field::Across)];
        axes.sort_by_key(|axis| self.fact(axis.0).level);
        let mut address = self.field(matrix, Field::Address);
        let mut inside = self.builder.ins().iconst(I8, 1);
        for (index, size, stride) in axes {
            let (index, none) = (self.read(index, I64), self.int(0));
            let [size, stride] = [size, stride].map(|field| self.field(matrix, field));
            let limit = self.builder.ins().select(inside, size, none);
            inside = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, limit);
            let offset = self.builder.ins().imul(index, stride);
            address = self.builder.ins().iadd(address, offset);
        }
        self.require(inside);
        self.views.addresses.insert((matrix, at, writes), address);
        address
    }
}
