//! A compiled function.

use super::steps::Step;
use crate::ir::{Op, Site, Type};
use crate::value::{DType, Scalar, Value};
use smallvec::SmallVec;
use std::sync::Arc;

/// A position in a frame's scalars or in its values.
pub type Register = u32;

#[derive(Default)]
pub struct Function {
    pub name: Arc<str>,
    pub steps: Vec<Step>,
    /// For each step, the position in `operations` of the instruction that it belongs to.
    pub origins: Vec<Option<u32>>,
    pub operations: Vec<Operation>,
    pub params: Places,
    pub returned: Places,
    /// Written once a call, so that a loop spends no step on them.
    pub scalar_constants: Vec<(Register, u64)>,
    pub constants: Vec<Value>,
    pub scalar_count: usize,
    pub value_count: usize,
    #[cfg(feature = "jit")]
    pub loops: super::native::Loops,
}

impl Function {
    pub fn operation(&self, step: usize) -> Option<&Operation> {
        self.origins[step].map(|origin| &self.operations[origin as usize])
    }
}

/// An instruction over registers.
pub struct Operation {
    pub op: Op,
    pub args: Places,
    pub results: Places,
    pub site: Site,
}

pub type Places = SmallVec<[Place; 2]>;

#[derive(Clone, Copy)]
pub struct Place {
    pub register: Register,
    pub kind: Kind,
    /// Whether reading it empties the register.
    pub moves: bool,
}

/// As much of a type as a value shows without looking inside a list.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Scalar(DType),
    Str,
    Matrix(DType),
    List,
}

impl Kind {
    pub fn of(ty: &Type) -> Kind {
        match ty {
            Type::Bool => Kind::Scalar(DType::Bool),
            Type::Int => Kind::Scalar(DType::I64),
            Type::Float => Kind::Scalar(DType::F64),
            Type::Str => Kind::Str,
            Type::Matrix(dtype, _) => Kind::Matrix(*dtype),
            Type::List(_) | Type::Pack => Kind::List,
        }
    }

    pub fn holds(self, value: &Value) -> bool {
        match value {
            Value::Empty => false,
            Value::Scalar(scalar) => self == Kind::Scalar(scalar.dtype()),
            Value::Str(_) => self == Kind::Str,
            Value::Matrix(matrix) => self == Kind::Matrix(matrix.dtype()),
            Value::Sparse(sparse) => self == Kind::Matrix(sparse.dtype()),
            Value::List(_) => self == Kind::List,
        }
    }

    pub fn is_scalar(self) -> bool {
        matches!(self, Kind::Scalar(_))
    }

    pub fn dtype(self) -> Option<DType> {
        if let Kind::Scalar(dtype) | Kind::Matrix(dtype) = self { Some(dtype) } else { None }
    }
}

#[inline(always)]
pub fn to_bits(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::Bool(value) => value.into(),
        Scalar::Int(value) => value as u64,
        Scalar::Float(value) => value.to_bits(),
    }
}

/// No bits set is false, 0 or 0.0.
#[inline(always)]
pub fn from_bits(bits: u64, dtype: DType) -> Scalar {
    match dtype.widened() {
        DType::Bool => Scalar::Bool(bits != 0),
        DType::I64 => Scalar::Int(bits as i64),
        _ => Scalar::Float(f64::from_bits(bits)),
    }
}
