//! What can go wrong in matrix work.

use crate::diagnostic::{Code, Diagnostic, counted};
use crate::value::OutOfMemory;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
    #[error("interrupted")]
    Interrupted,
    /// Only an instruction list that the checker did not make can cause this.
    #[error("malformed instruction: {0}")]
    Malformed(&'static str),
    #[error("index {index} is out of range: {}", extent(*.axis, *.shape))]
    Index { index: i64, axis: usize, shape: [usize; 2] },
    #[error("the slice {start}:{end} {}", if .end < .start { "ends before it starts".into() } else { format!("is out of range: {}", extent(*.axis, *.shape)) })]
    Slice { start: i64, end: i64, axis: usize, shape: [usize; 2] },
    #[error("a slice's step must be positive, and this one is {0}")]
    SliceStep(i64),
}

fn extent(axis: usize, [rows, cols]: [usize; 2]) -> String {
    let count = if axis == 0 { counted(rows, "row") } else { counted(cols, "column") };
    format!("this {rows}×{cols} matrix has {count}")
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        let error = |code| Diagnostic::error(code, fault.to_string());
        match &fault {
            Fault::Memory(_) => error(Code::Memory),
            Fault::Interrupted => error(Code::Interrupted),
            Fault::Malformed(_) => error(Code::IrInvalid),
            Fault::Index { index: ..0, .. } | Fault::Slice { start: ..0, .. } => error(
                Code::OutOfRange,
            )
            .help("only an index written as a negation, like `-1` or `-k`, counts from the end"),
            Fault::Index { index, axis, shape } if *index as usize == shape[*axis] => {
                error(Code::OutOfRange).help("indices start at 0")
            }
            Fault::Index { .. } | Fault::Slice { .. } => error(Code::OutOfRange),
            Fault::SliceStep(_) => {
                error(Code::OutOfRange).help("`flip(A, axis=0)` reverses the rows")
            }
        }
    }
}
