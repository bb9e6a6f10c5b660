//! Views and work on small matrices, straight from register to register. An instruction that
//! cannot finish here changes nothing, and is left to `operate`, which also reports its errors.

use super::code::{Kind, Operation, Place, from_bits, to_bits};
use super::steps::Window;
use crate::backend::{Context, Fault, Slots, cpu};
use crate::ir::{Op, Routine};
use crate::value::{Element, Matrix, Scalar, Threads, Value, with_element};
use std::mem::take;

/// With more entries in an operand, collecting the operands is a trifle.
const ENTRIES: usize = 256;

/// Tells whether the instruction was run. No device may be open.
#[inline]
pub fn run(
    operation: &Operation,
    window: Window,
    threads: &Threads,
    context: &Context,
) -> Result<bool, Fault> {
    let mut slots = Registers { args: &operation.args, results: &operation.results, window };
    let matrix = match &operation.op {
        Op::Kernel(kernel) => return cpu::run_small(kernel, &mut slots, context),
        Op::Transpose => slots.owned(0).map(Matrix::transposed),
        Op::Slice => {
            slots.region(0).and_then(|[rows, cols]| Some(slots.owned(0)?.slice(rows, cols)))
        }
        Op::Broadcast { rows, cols } => slots.broadcast([*rows, *cols]),
        Op::Routine(Routine::Literal) => slots.literal(context),
        Op::Routine(routine) => {
            let small = |operand| slots.matrix(operand).filter(|matrix| matrix.numel() <= ENTRIES);
            let (Some(a), Some(b)) = (small(0), small(1)) else { return Ok(false) };
            cpu::run_on_pair(*routine, [a, b], threads, context)
        }
        _ => None,
    };
    let Some(matrix) = matrix else { return Ok(false) };
    slots.release();
    slots.put(0, Value::Matrix(matrix));
    Ok(true)
}

struct Registers<'a> {
    args: &'a [Place],
    results: &'a [Place],
    window: Window<'a>,
}

impl Registers<'_> {
    #[inline(always)]
    fn owned(&mut self, operand: usize) -> Option<Matrix> {
        let matrix = self.matrix(operand)?;
        if self.is_spent(operand) { self.take(operand) } else { Some(matrix.clone()) }
    }

    #[inline(always)]
    fn shape(&self, first: usize) -> Option<[usize; 2]> {
        Some([self.int(first)?.try_into().ok()?, self.int(first + 1)?.try_into().ok()?])
    }

    #[inline(always)]
    fn broadcast(&self, grows: [bool; 2]) -> Option<Matrix> {
        let (matrix, shape) = (self.matrix(0)?, self.shape(1)?);
        let fits = |axis: usize| matrix.shape()[axis] == if grows[axis] { 1 } else { shape[axis] };
        (fits(0) && fits(1)).then(|| matrix.clone().broadcast(shape[0], shape[1]))?
    }

    #[inline(always)]
    fn literal(&self, context: &Context) -> Option<Matrix> {
        let ([rows, cols], dtype) = (self.shape(0)?, self.results.first()?.kind.dtype()?);
        rows.checked_mul(cols).filter(|&len| len == self.args.len() - 2)?;
        let mut matrix = context.memory.matrix(dtype, rows, cols).ok()?;
        with_element!(dtype, T => for (entry, operand) in matrix.as_slice_mut()?.iter_mut().zip(2..) {
            *entry = T::from_scalar(self.scalar(operand)?);
        });
        Some(matrix)
    }
}

impl Slots for Registers<'_> {
    #[inline(always)]
    fn scalar(&self, operand: usize) -> Option<Scalar> {
        let Place { register, kind: Kind::Scalar(dtype), .. } = *self.args.get(operand)? else {
            return None;
        };
        Some(from_bits(self.window.scalars[register as usize], dtype))
    }

    #[inline(always)]
    fn matrix(&self, operand: usize) -> Option<&Matrix> {
        let Place { register, kind: Kind::Matrix(_), .. } = *self.args.get(operand)? else {
            return None;
        };
        self.window.values[register as usize].as_matrix().filter(|matrix| !matrix.is_far())
    }

    #[inline(always)]
    fn is_spent(&self, operand: usize) -> bool {
        self.args[operand].moves
    }

    #[inline(always)]
    fn take(&mut self, operand: usize) -> Option<Matrix> {
        match take(&mut self.window.values[self.args[operand].register as usize]) {
            Value::Matrix(matrix) => Some(matrix),
            _ => None,
        }
    }

    #[inline(always)]
    fn release(&mut self) {
        for place in self.args.iter().filter(|place| place.moves && !place.kind.is_scalar()) {
            match take(&mut self.window.values[place.register as usize]) {
                Value::Matrix(matrix) => drop(matrix),
                empty @ Value::Empty => std::mem::forget(empty),
                other => drop(other),
            }
        }
    }

    #[inline(always)]
    fn put(&mut self, result: usize, value: Value) {
        let register = self.results[result].register as usize;
        match value {
            Value::Scalar(scalar) => self.window.scalars[register] = to_bits(scalar),
            value => self.window.values[register] = value,
        }
    }
}
