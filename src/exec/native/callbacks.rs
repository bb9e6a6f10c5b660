//! What native code is told about values, and the functions that it calls.

use crate::backend::Interrupt;
use crate::exec::code::{Function, Register};
use crate::exec::steps::{self, Window};
use crate::ops::elementwise::{self, Binary, BinaryVisitor, Unary, UnaryVisitor};
use crate::ops::{BinaryOp, UnaryOp, scalar};
use crate::value::{DType, Element, Matrix, Scalar, Value, with_element};
use smallvec::SmallVec;

/// A value's register that a loop looks into.
pub struct Viewed {
    pub register: Register,
    pub written: bool,
}

/// A position in a `View`. Strides are in bytes, and a list's length counts as its rows.
#[derive(Clone, Copy)]
pub enum Field {
    Rows,
    Cols,
    Address,
    Down,
    Across,
    /// All or none of the rows, so that the test of an index tests for this too.
    ReadableRows,
    WritableRows,
}

pub const FIELDS: usize = Field::WritableRows as usize + 1;
pub type View = [usize; FIELDS];

/// One visit to native code.
pub struct Call<'a> {
    function: &'a Function,
    values: &'a mut [Value],
    viewed: &'a [Viewed],
    interrupt: &'a Interrupt,
    views: SmallVec<[View; 8]>,
}

impl<'a> Call<'a> {
    pub fn new(
        function: &'a Function,
        values: &'a mut [Value],
        viewed: &'a [Viewed],
        interrupt: &'a Interrupt,
    ) -> Self {
        Self { function, values, viewed, interrupt, views: SmallVec::new() }
    }

    /// They hold until a value changes.
    pub fn views(&mut self) -> *const View {
        self.views.clear();
        for &Viewed { register, written } in self.viewed {
            self.views.push(view(&mut self.values[register as usize], written));
        }
        self.views.as_ptr()
    }

    /// Interprets a step that fills or empties a value's register.
    pub extern "C" fn rearrange(&mut self, at: usize) -> *const View {
        let window = Window { scalars: &mut [], values: self.values };
        steps::run_until(self.function, at, window, self.interrupt, |step| step != at);
        self.views()
    }
}

fn view(value: &mut Value, written: bool) -> View {
    let [rows, cols] = match value {
        Value::List(list) => [list.items().len(), 0],
        _ => value.shape().unwrap_or_default(),
    };
    if let Value::Matrix(matrix) = value
        && let Some((address, writable)) =
            with_element!(matrix.dtype(), T => first_entry::<T>(matrix, written))
    {
        let bytes = matrix.dtype().bytes();
        let [down, across] = matrix.strides().map(|stride| stride.wrapping_mul(bytes));
        return [rows, cols, address, down, across, rows, if writable { rows } else { 0 }];
    }
    [rows, cols, 0, 0, 0, 0, 0]
}

/// Its address on the host, and whether the matrix may be written through that.
fn first_entry<T: Element>(matrix: &mut Matrix, written: bool) -> Option<(usize, bool)> {
    let span = matrix.offset()..matrix.offset() + matrix.span();
    if written
        && !matrix.is_broadcast()
        && matrix.device_copy().is_none()
        && let Some(buffer) = matrix.buffer_mut::<T>()
    {
        return Some((buffer.get_mut(span)?.as_mut_ptr().expose_provenance(), true));
    }
    Some((matrix.host_buffer::<T>()?.get(span)?.as_ptr().expose_provenance(), false))
}

/// Gives `i64::MIN` where there is no answer, so the interpreter must confirm that one.
pub extern "C" fn int_power(base: i64, exponent: i64) -> i64 {
    let result = scalar::binary(BinaryOp::Pow, Scalar::Int(base), Scalar::Int(exponent));
    result.map_or(i64::MIN, i64::from_scalar)
}

/// The address of an operation as a C function of floats.
pub fn float_unary(op: UnaryOp) -> Option<*const ()> {
    elementwise::unary(op, DType::F64, Address)?
}

/// Likewise.
pub fn float_binary(op: BinaryOp) -> Option<*const ()> {
    elementwise::binary(op, DType::F64, Address)?
}

struct Address;

impl UnaryVisitor for Address {
    type Output = Option<*const ()>;

    fn visit<T: Element, F: Unary<T>>(self) -> Self::Output {
        extern "C" fn call<T: Element, F: Unary<T>>(x: f64) -> f64 {
            // In baseline x86-64 code, each `mul_add` would be a library call.
            pulp::Arch::new().dispatch(
                #[inline(always)]
                move || F::apply(x.cast()).cast(),
            )
        }
        if const { matches!(T::DTYPE, DType::F64) } { Some(call::<T, F> as _) } else { None }
    }
}

impl BinaryVisitor for Address {
    type Output = Option<*const ()>;

    fn visit<T: Element, F: Binary<T>>(self) -> Self::Output {
        extern "C" fn call<T: Element, F: Binary<T>>(a: f64, b: f64) -> f64 {
            F::apply(a.cast(), b.cast()).cast()
        }
        if const { matches!(T::DTYPE, DType::F64) } { Some(call::<T, F> as _) } else { None }
    }
}
