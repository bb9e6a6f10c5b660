//! The questions that the rules ask about one instruction's values.

use super::Checked;
use crate::diagnostic::counted;
use crate::ir::{Id, Instruction, Program, Size, Type};
use crate::value::DType;

/// The sizes that are constants.
pub type Shape = [Option<i64>; 2];

pub struct Operands<'a> {
    pub program: &'a Program,
    pub instruction: &'a Instruction,
    /// By `Id`: whether a `Placeholder` made the value, whose sizes then mean nothing.
    pub placeholders: &'a [bool],
}

/// A value, and how a message refers to it.
#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub ty: &'a Type,
    pub shape: Shape,
    role: &'static str,
    position: usize,
}

impl<'a> Operands<'a> {
    pub fn values(&self, ids: &[Id], role: &'static str) -> Vec<Operand<'a>> {
        let operand = |(&id, position): (&Id, usize)| {
            let ty = self.program.ty(id);
            let shape = match ty {
                Type::Matrix(_, sizes) if !self.placeholders[id.index()] => {
                    sizes.each_ref().map(Size::constant)
                }
                _ => [None; 2],
            };
            Operand { ty, shape, role, position }
        };
        ids.iter().zip(1..).map(operand).collect()
    }

    pub fn all_args(&self) -> Vec<Operand<'a>> {
        self.values(&self.instruction.args, "operand")
    }

    pub fn all_results(&self) -> Vec<Operand<'a>> {
        self.values(&self.instruction.results, "result")
    }

    pub fn args<const N: usize>(&self) -> Checked<[Operand<'a>; N]> {
        self.all_args().try_into().map_err(|args: Vec<_>| miscount("operand", N, args.len()))
    }

    /// The first `N` operands, and the rest.
    pub fn leading<const N: usize>(&self) -> Checked<([Operand<'a>; N], Vec<Operand<'a>>)> {
        let args = self.all_args();
        let (first, rest) = args.split_first_chunk().ok_or_else(|| {
            format!("needs at least {}, and has {}", counted(N, "operand"), args.len())
        })?;
        Ok((*first, rest.to_vec()))
    }

    pub fn results<const N: usize>(&self) -> Checked<[Operand<'a>; N]> {
        self.all_results().try_into().map_err(|all: Vec<_>| miscount("result", N, all.len()))
    }

    pub fn result(&self) -> Checked<Operand<'a>> {
        self.results().map(|[result]| result)
    }

    pub fn no_results(&self) -> Checked {
        self.results().map(|[]| ())
    }
}

impl<'a> Operand<'a> {
    pub fn refuse<T>(self, expected: &str) -> Checked<T> {
        let found = match self.shape {
            [None, None] => self.ty.kind(),
            shape => format!("{}{}", self.ty.dtype().map_or("", DType::name), show(shape)),
        };
        Err(format!("expects {} {} to be {expected}, and it is {found}", self.role, self.position))
    }

    pub fn expect(self, holds: bool, expected: &str) -> Checked {
        if holds { Ok(()) } else { self.refuse(expected) }
    }

    /// Sizes aside.
    pub fn is(self, ty: &Type) -> Checked {
        if self.ty.same_kind(ty) { Ok(()) } else { self.refuse(&ty.kind()) }
    }

    pub fn has_shape(self, shape: Shape) -> Checked {
        let agree = |axis: usize| self.shape[axis].zip(shape[axis]).is_none_or(|(a, b)| a == b);
        if agree(0) && agree(1) {
            Ok(())
        } else {
            self.refuse(&format!("of shape {}", show(shape)))
        }
    }

    pub fn is_matrix_of(self, dtype: DType, shape: Shape) -> Checked {
        self.is(&Type::matrix(dtype))?;
        self.has_shape(shape)
    }

    pub fn matches(self, other: Operand) -> Checked {
        self.is(other.ty)?;
        self.has_shape(other.shape)
    }

    pub fn scalar(self) -> Checked {
        self.expect(self.ty.is_scalar(), "a bool, int or float")
    }

    /// The element type of a scalar or matrix.
    pub fn numeric(self) -> Checked<DType> {
        self.ty.dtype().map_or_else(|| self.refuse("a bool, int, float or matrix"), Ok)
    }

    /// The element type of a matrix.
    pub fn matrix(self) -> Checked<DType> {
        if let Type::Matrix(dtype, _) = self.ty { Ok(*dtype) } else { self.refuse("a matrix") }
    }

    /// The type of a list's items.
    pub fn list(self) -> Checked<&'a Type> {
        if let Type::List(item) = self.ty { Ok(item) } else { self.refuse("a list") }
    }
}

fn show(shape: Shape) -> String {
    let [rows, cols] = shape.map(|size| size.map_or("_".into(), |size| size.to_string()));
    format!("[{rows}, {cols}]")
}

pub fn miscount(noun: &str, expected: usize, found: usize) -> String {
    format!("needs {}, and has {found}", counted(expected, noun))
}

pub fn count(values: &[Operand], noun: &str, expected: usize) -> Checked {
    if values.len() == expected { Ok(()) } else { Err(miscount(noun, expected, values.len())) }
}

pub fn all_are(values: &[Operand], ty: &Type) -> Checked {
    values.iter().try_for_each(|value| value.is(ty))
}

pub fn all_match(values: &[Operand], noun: &str, expected: &[Operand]) -> Checked {
    count(values, noun, expected.len())?;
    values.iter().zip(expected).try_for_each(|(value, expected)| value.matches(*expected))
}

/// The one shape of the matrices among `values`; `None` when there are none.
pub fn common_shape(values: &[Operand]) -> Checked<Option<Shape>> {
    let mut common = None;
    for value in values.iter().filter(|value| value.ty.is_matrix()) {
        let shape: Shape = common.unwrap_or_default();
        value.has_shape(shape)?;
        common = Some([0, 1].map(|axis| shape[axis].or(value.shape[axis])));
    }
    Ok(common)
}
