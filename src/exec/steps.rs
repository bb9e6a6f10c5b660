//! The bytecode, and the loop that runs its simple steps.
//!
//! A step that cannot finish changes nothing and ends the loop, so the loop needs no errors, no
//! memory and no host. Native code for a hot loop leaves in just the same way.

use super::code::{Function, Register, from_bits, to_bits};
use crate::backend::Interrupt;
use crate::ops::{BinaryOp, UnaryOp, scalar};
use crate::value::{DType, Element, Matrix, Scalar, Value};
use std::ops::Range;

/// A position in a function's steps.
pub type Target = u32;

/// In an array of registers, the result's comes first.
#[derive(Clone, Copy)]
pub enum Step {
    AddInt([Register; 3]),
    SubInt([Register; 3]),
    MulInt([Register; 3]),
    EqInt([Register; 3]),
    NeInt([Register; 3]),
    LtInt([Register; 3]),
    LeInt([Register; 3]),
    AddFloat([Register; 3]),
    SubFloat([Register; 3]),
    MulFloat([Register; 3]),
    DivFloat([Register; 3]),
    MinFloat([Register; 3]),
    MaxFloat([Register; 3]),
    LtFloat([Register; 3]),
    LeFloat([Register; 3]),
    And([Register; 3]),
    Or([Register; 3]),
    Binary(BinaryOp, DType, [Register; 3]),
    Not([Register; 2]),
    AbsFloat([Register; 2]),
    Unary(UnaryOp, DType, [Register; 2]),
    IntToFloat([Register; 2]),
    Cast {
        from: DType,
        to: DType,
        registers: [Register; 2],
    },
    Select([Register; 4]),
    Copy([Register; 2]),

    /// Result, matrix, row and column, for an `f64` matrix.
    GetFloat([Register; 4]),
    /// Matrix, row, column and entry, likewise.
    SetFloat([Register; 4]),
    Get {
        to: Register,
        matrix: Register,
        at: [Register; 2],
    },
    Set {
        matrix: Register,
        at: [Register; 2],
        entry: Register,
        dtype: DType,
    },
    Dim {
        to: Register,
        matrix: Register,
        axis: u8,
    },
    Len {
        to: Register,
        list: Register,
    },
    Constant {
        to: Register,
        index: u32,
    },
    Move([Register; 2]),
    Share([Register; 2]),
    Drop(Register),

    Require(Register),
    Jump(Target),
    JumpUnless(Register, Target),
    /// Leaves for the target when the range is empty.
    Enter(Counter, Target),
    /// Advances, and goes back to the target while the range lasts.
    Next(Counter, Target),
    Return,
    /// Always left to the machine.
    General,
}

#[derive(Clone, Copy)]
pub struct Counter {
    pub index: Register,
    pub end: Register,
    pub step: Register,
}

impl Step {
    pub fn binary(op: BinaryOp, dtype: DType, registers @ [to, a, b]: [Register; 3]) -> Step {
        use {BinaryOp::*, DType::*};
        let step = match (op, dtype) {
            (Gt, _) => return Step::binary(Lt, dtype, [to, b, a]),
            (Ge, _) => return Step::binary(Le, dtype, [to, b, a]),
            (Add, I64) => Step::AddInt,
            (Sub, I64) => Step::SubInt,
            (Mul, I64) => Step::MulInt,
            (Eq, I64) => Step::EqInt,
            (Ne, I64) => Step::NeInt,
            (Lt, I64) => Step::LtInt,
            (Le, I64) => Step::LeInt,
            (Add, F64) => Step::AddFloat,
            (Sub, F64) => Step::SubFloat,
            (Mul, F64) => Step::MulFloat,
            (Div, F64) => Step::DivFloat,
            (Min, F64) => Step::MinFloat,
            (Max, F64) => Step::MaxFloat,
            (Lt, F64) => Step::LtFloat,
            (Le, F64) => Step::LeFloat,
            (And, Bool) => Step::And,
            (Or, Bool) => Step::Or,
            _ => return Step::Binary(op, dtype, registers),
        };
        step(registers)
    }

    pub fn unary(op: UnaryOp, dtype: DType, registers: [Register; 2]) -> Step {
        match (op, dtype) {
            (UnaryOp::Not, DType::Bool) => Step::Not(registers),
            (UnaryOp::Abs, DType::F64) => Step::AbsFloat(registers),
            _ => Step::Unary(op, dtype, registers),
        }
    }
}

/// The registers of one call.
pub struct Window<'a> {
    pub scalars: &'a mut [u64],
    pub values: &'a mut [Value],
}

/// Runs from step `at`, and gives the first step that it cannot finish.
#[inline(never)]
pub fn run(function: &Function, at: usize, window: Window, interrupt: &Interrupt) -> usize {
    #[cfg(feature = "jit")]
    let between_turns = super::native::between_turns(function, at, interrupt);
    #[cfg(not(feature = "jit"))]
    let between_turns = interpret_turn;
    window.run(function, at, interrupt, |_| false, between_turns)
}

/// Like `run`, without native code, and stopping also at a step that `pauses` it.
#[inline(never)]
pub fn run_until(
    function: &Function,
    at: usize,
    window: Window,
    interrupt: &Interrupt,
    pauses: impl Fn(usize) -> bool,
) -> usize {
    window.run(function, at, interrupt, pauses, interpret_turn)
}

fn interpret_turn(_: Window, body: Range<usize>) -> usize {
    body.start
}

impl Window<'_> {
    /// `between_turns` may run any part of a loop, and gives the step to go on from.
    #[inline(always)]
    fn run(
        mut self,
        function: &Function,
        mut at: usize,
        interrupt: &Interrupt,
        pauses: impl Fn(usize) -> bool,
        mut between_turns: impl FnMut(Window, Range<usize>) -> usize,
    ) -> usize {
        let (steps, constants) = (&function.steps[..], &function.constants);
        while !pauses(at)
            && let Some(next) =
                self.step(&steps[at], at + 1, constants, interrupt, &mut between_turns)
        {
            at = next;
        }
        at
    }

    /// Gives the step to run after this one.
    #[inline(always)]
    fn step(
        &mut self,
        step: &Step,
        next: usize,
        constants: &[Value],
        interrupt: &Interrupt,
        between_turns: &mut impl FnMut(Window, Range<usize>) -> usize,
    ) -> Option<usize> {
        use {BinaryOp::*, DType::*};
        let jump_if = |taken, target: Target| Some(if taken { target as usize } else { next });
        match *step {
            Step::AddInt(registers) => self.binary(Add, I64, registers)?,
            Step::SubInt(registers) => self.binary(Sub, I64, registers)?,
            Step::MulInt(registers) => self.binary(Mul, I64, registers)?,
            Step::EqInt(registers) => self.binary(Eq, I64, registers)?,
            Step::NeInt(registers) => self.binary(Ne, I64, registers)?,
            Step::LtInt(registers) => self.binary(Lt, I64, registers)?,
            Step::LeInt(registers) => self.binary(Le, I64, registers)?,
            Step::AddFloat(registers) => self.binary(Add, F64, registers)?,
            Step::SubFloat(registers) => self.binary(Sub, F64, registers)?,
            Step::MulFloat(registers) => self.binary(Mul, F64, registers)?,
            Step::DivFloat(registers) => self.binary(Div, F64, registers)?,
            Step::MinFloat(registers) => self.binary(Min, F64, registers)?,
            Step::MaxFloat(registers) => self.binary(Max, F64, registers)?,
            Step::LtFloat(registers) => self.binary(Lt, F64, registers)?,
            Step::LeFloat(registers) => self.binary(Le, F64, registers)?,
            Step::And(registers) => self.binary(And, Bool, registers)?,
            Step::Or(registers) => self.binary(Or, Bool, registers)?,
            Step::Binary(op, dtype, [to, a, b]) => {
                self.write(to, any_binary(op, self.read(a, dtype), self.read(b, dtype))?)
            }
            Step::Not([to, x]) => {
                self.write(to, scalar::unary(UnaryOp::Not, self.read(x, Bool)).ok()?)
            }
            Step::AbsFloat([to, x]) => {
                self.write(to, scalar::unary(UnaryOp::Abs, self.read(x, F64)).ok()?)
            }
            Step::Unary(op, dtype, [to, x]) => self.write(to, any_unary(op, self.read(x, dtype))?),
            Step::IntToFloat([to, x]) => self.write(to, scalar::cast(self.read(x, I64), F64).ok()?),
            Step::Cast { from, to, registers: [result, x] } => {
                self.write(result, scalar::cast(self.read(x, from), to).ok()?)
            }
            Step::Select([to, condition, a, b]) => {
                self.copy(to, if self.holds(condition) { a } else { b })
            }
            Step::Copy([to, from]) => self.copy(to, from),

            Step::GetFloat([to, matrix, row, col]) => {
                let (matrix, offset) = self.entry(matrix, [row, col])?;
                let entry = *matrix.host_buffer::<f64>()?.get(offset)?;
                self.write(to, Scalar::Float(entry))
            }
            Step::SetFloat([matrix, row, col, entry]) => {
                let entry = f64::from_scalar(self.read(entry, F64));
                let (matrix, offset) = self.entry(matrix, [row, col])?;
                if matrix.is_broadcast() || matrix.device_copy().is_some() {
                    return None;
                }
                *matrix.buffer_mut::<f64>()?.get_mut(offset)? = entry
            }
            Step::Get { to, matrix, at } => {
                let [row, col] = self.position(at);
                let Value::Matrix(matrix) = self.value(matrix) else { return None };
                let entry = matrix.get(row, col)?;
                self.write(to, entry)
            }
            Step::Set { matrix, at, entry, dtype } => {
                let ([row, col], entry) = (self.position(at), self.read(entry, dtype));
                let Value::Matrix(matrix) = self.value(matrix) else { return None };
                matrix.device_copy().is_none().then(|| matrix.set(row, col, entry))??
            }
            Step::Dim { to, matrix, axis } => {
                let size = self.value(matrix).shape()?[usize::from(axis)];
                self.write(to, Scalar::Int(size as i64))
            }
            Step::Len { to, list } => {
                let Value::List(list) = self.value(list) else { return None };
                let len = list.items().len();
                self.write(to, Scalar::Int(len as i64))
            }
            Step::Constant { to, index } => *self.value(to) = constants[index as usize].clone(),
            Step::Move([to, from]) => self.values.swap(to as usize, from as usize),
            Step::Share([to, from]) => *self.value(to) = self.value(from).clone(),
            Step::Drop(register) => *self.value(register) = Value::Empty,

            Step::Require(condition) => self.holds(condition).then_some(())?,
            Step::Jump(target) => return Some(target as usize),
            Step::JumpUnless(condition, target) => return jump_if(!self.holds(condition), target),
            Step::Enter(counter, _) if self.int(counter.step) == 0 => return None,
            Step::Enter(counter, exit) => {
                return jump_if(!self.in_range(self.int(counter.index), counter), exit);
            }
            Step::Next(counter, body) => {
                interrupt.check().ok()?;
                let index = self.int(counter.index).saturating_add(self.int(counter.step));
                self.write(counter.index, Scalar::Int(index));
                if self.in_range(index, counter) {
                    let window = Window { scalars: self.scalars, values: self.values };
                    return Some(between_turns(window, body as usize..next));
                }
            }
            Step::Return | Step::General => return None,
        }
        Some(next)
    }

    #[inline(always)]
    fn binary(&mut self, op: BinaryOp, dtype: DType, [to, a, b]: [Register; 3]) -> Option<()> {
        let result = scalar::binary(op, self.read(a, dtype), self.read(b, dtype));
        result.map(|result| self.write(to, result)).ok()
    }

    #[inline(always)]
    fn read(&self, register: Register, dtype: DType) -> Scalar {
        from_bits(self.scalars[register as usize], dtype)
    }

    #[inline(always)]
    fn write(&mut self, register: Register, scalar: Scalar) {
        self.scalars[register as usize] = to_bits(scalar);
    }

    #[inline(always)]
    fn copy(&mut self, to: Register, from: Register) {
        self.scalars[to as usize] = self.scalars[from as usize];
    }

    #[inline(always)]
    fn int(&self, register: Register) -> i64 {
        self.scalars[register as usize] as i64
    }

    #[inline(always)]
    fn holds(&self, register: Register) -> bool {
        self.int(register) != 0
    }

    /// A negative index becomes one that is past the end of any matrix.
    #[inline(always)]
    fn position(&self, [row, col]: [Register; 2]) -> [usize; 2] {
        let index = |register| usize::try_from(self.int(register) as u64).unwrap_or(usize::MAX);
        [index(row), index(col)]
    }

    /// A matrix, and where in its buffer an entry lies.
    #[inline(always)]
    fn entry(&mut self, matrix: Register, at: [Register; 2]) -> Option<(&mut Matrix, usize)> {
        let [row, col] = self.position(at);
        let Value::Matrix(matrix) = self.value(matrix) else { return None };
        if row >= matrix.rows() || col >= matrix.cols() {
            return None;
        }
        let [down, across] = matrix.strides();
        let offset = matrix.offset() + row * down + col * across;
        Some((matrix, offset))
    }

    #[inline(always)]
    fn in_range(&self, index: i64, Counter { end, step, .. }: Counter) -> bool {
        if self.int(step) > 0 { index < self.int(end) } else { index > self.int(end) }
    }

    #[inline(always)]
    fn value(&mut self, register: Register) -> &mut Value {
        &mut self.values[register as usize]
    }
}

// Out of line, so that the rare operations do not crowd the loop.
#[inline(never)]
fn any_binary(op: BinaryOp, a: Scalar, b: Scalar) -> Option<Scalar> {
    scalar::binary(op, a, b).ok()
}

#[inline(never)]
fn any_unary(op: UnaryOp, x: Scalar) -> Option<Scalar> {
    scalar::unary(op, x).ok()
}
