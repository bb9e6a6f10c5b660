//! The values that exist while a script runs.

mod arrays;
mod element;
mod format;
mod lent;
mod matrix;
mod memory;
mod print;
mod system;
mod threads;

pub(crate) use element::with_element;
pub use element::{DType, Element, Scalar};
pub use format::Format;
pub use matrix::{Matrix, Range};
pub use memory::{Bytes, Memory, OutOfMemory};
pub use threads::Threads;

use std::sync::Arc;

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// What a register holds before it is set, and after its value is moved out.
    #[default]
    Empty,
    Scalar(Scalar),
    Str(Arc<str>),
    Matrix(Matrix),
    List(List),
}

/// A list's items, or a pack's fields. Changed in place when it has one holder.
#[derive(Clone, Debug, Default)]
pub struct List(Arc<Items>);

#[derive(Clone, Debug, Default)]
struct Items(Vec<Value>);

impl List {
    pub fn new(items: Vec<Value>) -> Self {
        Self(Arc::new(Items(items)))
    }

    pub fn items(&self) -> &[Value] {
        &self.0.0
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        &mut Arc::make_mut(&mut self.0).0
    }
}

impl Drop for Items {
    /// The tape of a recursive call nests as deep as the recursion, so this must not recurse.
    fn drop(&mut self) {
        while let Some(value) = self.0.pop() {
            if let Value::List(List(inner)) = value
                && let Some(mut inner) = Arc::into_inner(inner)
            {
                self.0.append(&mut inner.0);
            }
        }
    }
}

impl From<Matrix> for Value {
    fn from(matrix: Matrix) -> Self {
        Value::Matrix(matrix)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Value::Scalar(Scalar::Int(value))
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Value::Scalar(Scalar::Float(value))
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Value::Scalar(Scalar::Bool(value))
    }
}
