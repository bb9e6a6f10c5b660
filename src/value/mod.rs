//! The values that exist while a script runs.

#![expect(private_bounds, reason = "`Element` is private so that `mx::Element` shows no items")]

mod arrays;
mod bytes;
mod element;
mod far;
mod format;
mod lent;
mod list;
mod matrix;
mod memory;
mod print;
mod remote;
mod shared;
mod sparse;
mod system;
mod text;
mod threads;

pub use element::{DType, Scalar};
pub(crate) use element::{Element, with_element};
pub use far::{DiskError, Shares};
pub use format::Format;
pub use list::List;
pub use matrix::{Matrix, Range};
pub use memory::{Bytes, Charge, Memory, OutOfMemory};
pub use sparse::{Pattern, Sparse};
#[cfg(feature = "cli")]
pub use system::machine_cores;
pub use text::Text;
pub use threads::Threads;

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
            Value::Str(text) => text.sole_bytes(),
            _ => 0,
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
