//! Values on their way from Rust to a script.

use crate::backend::{Fault, gpu};
use crate::diagnostic::Diagnostic;
use crate::emit::Ty;
use crate::ir::Size;
use crate::value::{self, DType, Matrix, Memory, OutOfMemory, Scalar};
use ndarray::{Array2, ArrayView2};
use std::marker::PhantomData;

/// A matrix entry: `f64`, `f32`, `i64`, `i32`, `u8` or `bool`.
///
/// It is only a bound: it has no items, and no other type can implement it.
///
/// ```compile_fail,E0624
/// fn inside<T: mx::Element>(entry: T) { entry.to_scalar(); }
/// ```
#[expect(private_bounds, reason = "a private supertrait keeps its items private")]
pub trait Element: value::Element {}

impl<T: value::Element> Element for T {}

/// A number, bool, string or matrix for a script, made with `into`.
///
/// An [`Array2`] gives up its buffer, and an [`ArrayView2`] or `&Array2` lends its own. `()` is what
/// a host function without a result gives.
#[derive(Debug)]
pub struct Value<'a> {
    pub(super) inner: value::Value,
    /// A matrix may point into this borrow, so whoever takes `inner` must not keep it longer.
    borrow: PhantomData<&'a ()>,
}

impl Value<'_> {
    fn new(inner: impl Into<value::Value>) -> Self {
        Self { inner: inner.into(), borrow: PhantomData }
    }

    /// Its type, with no size or value known.
    pub(super) fn ty(&self) -> Ty {
        match &self.inner {
            value::Value::Scalar(scalar) => Ty::scalar(scalar.dtype()),
            value::Value::Str(_) => Ty::Str(None),
            value::Value::Matrix(matrix) => Ty::matrix(matrix.dtype(), [Size::UNKNOWN; 2]),
            _ => Ty::NONE,
        }
    }

    /// Whether it has the declared type, sizes aside. An int becomes a float where one is declared.
    pub(super) fn conform(&mut self, declared: &Ty) -> bool {
        match (&self.inner, declared) {
            (&value::Value::Scalar(Scalar::Int(int)), Ty::Float(_)) => {
                self.inner = (int as f64).into();
                true
            }
            (value::Value::Scalar(scalar), ty) => {
                ty.is_scalar() && ty.dtype() == Some(scalar.dtype())
            }
            (value::Value::Matrix(matrix), Ty::Matrix(ty)) => matrix.dtype() == ty.dtype,
            (value::Value::Str(_), Ty::Str(_)) | (value::Value::Empty, Ty::Absent(_)) => true,
            _ => false,
        }
    }

    /// Counts what it owns against a limit.
    pub(super) fn counted(mut self, memory: &Memory) -> Result<value::Value, OutOfMemory> {
        match &mut self.inner {
            value::Value::Matrix(matrix) => matrix.count_in(memory)?,
            other => other.count_in(memory)?,
        }
        Ok(self.inner)
    }
}

/// Makes a value that may outlive the run: a matrix that is only lent becomes a copy.
pub fn detach(value: &mut value::Value, memory: &Memory) -> Result<(), Fault> {
    if let value::Value::Matrix(matrix) = value {
        matrix.end_loan(memory)?;
    }
    Ok(())
}

/// Before the embedder sees a value: downloads it, if only a device has it.
pub fn make_readable(value: &value::Value, memory: &Memory) -> Result<(), Diagnostic> {
    let Some(matrix) = value.as_matrix() else { return Ok(()) };
    // A broadcast costs a script nothing, whatever its size, but the embedder may copy or walk it.
    if matrix.is_broadcast() {
        let whole = Memory::with_limit(memory.limit());
        whole.check_matrix(matrix.dtype(), matrix.rows(), matrix.cols()).map_err(Fault::from)?;
    }
    Ok(gpu::fetch(matrix, memory)?)
}

pub fn describe(value: &value::Value) -> String {
    match value {
        value::Value::Scalar(scalar) => kind(&Ty::scalar(scalar.dtype())),
        value::Value::Str(_) => "a string".into(),
        value::Value::Matrix(matrix) => {
            format!("a {}×{} {} matrix", matrix.rows(), matrix.cols(), matrix.dtype())
        }
        value::Value::Sparse(sparse) => {
            let [rows, cols] = sparse.shape();
            format!("a sparse {rows}×{cols} {} matrix", sparse.dtype())
        }
        value::Value::List(_) => "a list".into(),
        value::Value::Empty => "nothing".into(),
    }
}

pub fn kind(ty: &Ty) -> String {
    match ty {
        Ty::Int(_) => "an int".into(),
        Ty::Matrix(matrix) => matrix_of(matrix.dtype),
        Ty::Absent(_) => "`none`".into(),
        Ty::Bool(_) | Ty::Float(_) | Ty::Str(_) => format!("a {}", ty.show(&mut |_| String::new())),
        ty if ty.is_function() => "a function".into(),
        Ty::Group(..) => "a record or tuple".into(),
        Ty::List(_) => "a list".into(),
        _ => "of no single type".into(),
    }
}

pub fn matrix_of(dtype: DType) -> String {
    format!("a matrix of {dtype}")
}

macro_rules! from {
    ($($type:ty => $convert:expr;)*) => {$(
        impl From<$type> for Value<'_> {
            fn from(value: $type) -> Self {
                Self::new($convert(value))
            }
        }
    )*};
}

from! {
    () => |()| value::Value::Empty;
    bool => value::Value::from;
    i32 => i64::from;
    i64 => value::Value::from;
    f32 => f64::from;
    f64 => value::Value::from;
    &str => |text: &str| value::Value::Str(text.into());
    String => |text: String| value::Value::Str(text.into());
}

impl<T: Element> From<Array2<T>> for Value<'_> {
    fn from(array: Array2<T>) -> Self {
        Self::new(Matrix::from_array(array))
    }
}

impl<'a, T: Element> From<ArrayView2<'a, T>> for Value<'a> {
    fn from(view: ArrayView2<'a, T>) -> Self {
        // SAFETY: `Session::set` and `Program::run` hold the borrow until they return, and `detach`
        // all that they keep. What a host function gives is borrowed for ever.
        Self::new(unsafe { Matrix::lent(view) })
    }
}

impl<'a, T: Element> From<&'a Array2<T>> for Value<'a> {
    fn from(array: &'a Array2<T>) -> Self {
        array.view().into()
    }
}
