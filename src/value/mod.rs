//! The values that exist while a script runs.

#![expect(private_bounds, reason = "`Element` is private so that `mx::Element` shows no items")]

mod arrays;
mod bytes;
mod element;
mod far;
mod format;
mod lent;
mod matrix;
mod memory;
mod print;
mod remote;
mod shared;
mod sparse;
mod system;
mod threads;

pub use element::{DType, Scalar};
pub(crate) use element::{Element, with_element};
pub use far::{DiskError, Shares};
pub use format::Format;
pub use matrix::{Matrix, Range};
pub use memory::{Bytes, Charge, Memory, OutOfMemory};
pub use sparse::{Pattern, Sparse};
#[cfg(feature = "cli")]
pub use system::machine_cores;
pub use threads::Threads;

use crate::diagnostic::counted;
use std::sync::Arc;

/// About what a string, a list or a matrix takes besides its content.
const HEADER_BYTES: usize = 128;

#[derive(Clone, Debug, Default)]
pub enum Value {
    /// What a register holds before it is set, and after its value is moved out.
    #[default]
    Empty,
    Scalar(Scalar),
    Str(Text),
    Matrix(Matrix),
    /// Has the type of a matrix: sparseness is storage.
    Sparse(Sparse),
    List(List),
}

impl Value {
    pub fn as_matrix(&self) -> Option<&Matrix> {
        if let Value::Matrix(matrix) = self { Some(matrix) } else { None }
    }

    #[inline]
    pub fn is_sparse(&self) -> bool {
        matches!(self, Value::Sparse(_))
    }

    /// Of a matrix, however it is stored.
    #[inline]
    pub fn shape(&self) -> Option<[usize; 2]> {
        match self {
            Value::Matrix(matrix) => Some(matrix.shape()),
            Value::Sparse(sparse) => Some(sparse.shape()),
            _ => None,
        }
    }

    /// Likewise.
    pub fn dtype(&self) -> Option<DType> {
        match self {
            Value::Matrix(matrix) => Some(matrix.dtype()),
            Value::Sparse(sparse) => Some(sparse.dtype()),
            _ => None,
        }
    }

    /// Counts a string or a list that has just been made or changed, for as long as it lives.
    #[inline]
    pub fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        match self {
            Value::Str(text) => text.count_in(memory),
            Value::List(list) => list.count_in(memory),
            _ => Ok(()),
        }
    }

    /// At least this many bytes stop counting when it is dropped.
    pub fn sole_bytes(&self) -> usize {
        match self {
            Value::Matrix(matrix) if matrix.holders() == 1 => matrix.buffer.counted_bytes(),
            Value::Str(Text(text)) if Arc::strong_count(text) == 1 => {
                text.1.as_ref().map_or(0, Charge::bytes)
            }
            _ => 0,
        }
    }
}

/// A string. Appended to in place when it has one holder.
#[derive(Clone, Debug)]
pub struct Text(Arc<(String, Option<Charge>)>);

impl Text {
    /// The string to append to, when this is its only holder.
    pub fn get_mut(&mut self) -> Option<&mut String> {
        Arc::get_mut(&mut self.0).map(|(text, _)| text)
    }

    /// One that is shared already is a constant, and belongs to its program.
    fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        let Some((text, charge)) = Arc::get_mut(&mut self.0) else { return Ok(()) };
        let what = || format!("a string of {}", Bytes(text.len() as u128));
        charge.get_or_insert_with(|| memory.charge()).set(text.capacity() + HEADER_BYTES, what)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(Arc::new((text, None)))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_string().into()
    }
}

impl std::ops::Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.0
    }
}

/// A list's items, or a pack's fields. Changed in place when it has one holder.
#[derive(Clone, Debug, Default)]
pub struct List(Arc<Items>);

#[derive(Debug, Default)]
struct Items(Vec<Value>, Option<Charge>);

impl Clone for Items {
    fn clone(&self) -> Self {
        Self(self.0.clone(), None)
    }
}

impl List {
    pub fn new(items: Vec<Value>) -> Self {
        Self(Arc::new(Items(items, None)))
    }

    pub fn items(&self) -> &[Value] {
        &self.0.0
    }

    pub fn items_mut(&mut self) -> &mut Vec<Value> {
        &mut Arc::make_mut(&mut self.0).0
    }

    /// Whether one more item needs a new allocation.
    pub fn is_full(&self) -> bool {
        Arc::strong_count(&self.0) > 1 || self.0.0.len() == self.0.0.capacity()
    }

    fn count_in(&mut self, memory: &Memory) -> Result<(), OutOfMemory> {
        let Some(Items(items, charge)) = Arc::get_mut(&mut self.0) else { return Ok(()) };
        // A matrix counts only its entries, which for a tiny one is the lesser part.
        let header = if let Some(Value::Matrix(_)) = items.first() { HEADER_BYTES } else { 0 };
        let bytes = HEADER_BYTES + items.capacity() * (size_of::<Value>() + header);
        let what = || format!("a list of {}", counted(items.len(), "item"));
        charge.get_or_insert_with(|| memory.charge()).set(bytes, what)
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

impl From<Sparse> for Value {
    fn from(sparse: Sparse) -> Self {
        Value::Sparse(sparse)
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
