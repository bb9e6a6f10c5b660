//! What can go wrong in matrix work.

use super::gpu::DeviceError;
use super::scale::RanksError;
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::value::{Bytes, DiskError, OutOfMemory};

#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error(transparent)]
    Memory(#[from] OutOfMemory),
    #[error(
        "this step would make the {}×{} sparse matrix dense, which needs {}, and {} is available",
        .shape[0], .shape[1], Bytes(.refusal.needed), Bytes(.refusal.available as u128)
    )]
    Densify { shape: [usize; 2], refusal: OutOfMemory },
    #[error("a {}×{} matrix has more entries than an int can count, even if it is sparse", .shape[0], .shape[1])]
    Uncountable { shape: [usize; 2] },
    #[error(
        "this step needs a whole {}×{} matrix in memory, and cannot take it by rows: {refusal}",
        .shape[0], .shape[1]
    )]
    Whole { shape: [usize; 2], refusal: OutOfMemory },
    #[error(transparent)]
    Disk(#[from] DiskError),
    #[error(transparent)]
    Ranks(#[from] RanksError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    /// A warning.
    #[error("{device} has no `f64`, so work that needs it runs on the cpu")]
    HostF64 { device: String },
    #[error("interrupted")]
    Interrupted,
    #[error("`{routine}` of this {}×{} matrix would take about {seconds:.1} s, which passes the time limit", .shape[0], .shape[1])]
    TooSlow { routine: &'static str, shape: [usize; 2], seconds: f64 },
    /// Only an instruction list that the checker did not make can cause this.
    #[error("malformed instruction: {0}")]
    Malformed(&'static str),
    #[error("index {index} is out of range: {}", extent(*.axis, *.shape))]
    Index { index: i64, axis: usize, shape: [usize; 2] },
    #[error("the slice {start}:{end} {}", if .end < .start { "ends before it starts".into() } else { format!("is out of range: {}", extent(*.axis, *.shape)) })]
    Slice { start: i64, end: i64, axis: usize, shape: [usize; 2] },
    #[error("a slice's step must be positive, and this one is {0}")]
    SliceStep(i64),
    #[error("the joined matrix would have more rows or columns than an int can count")]
    JoinTooLong,
    #[error("a size cannot be negative, and this one is {0}")]
    NegativeSize(i64),
    #[error("the label {label} is outside 0..{classes}")]
    Label { label: i64, classes: usize },
    #[error("{value:?}, at [{row}, {col}], is not a whole number that an int can hold")]
    NotWhole { value: f64, row: usize, col: usize },
    #[error("a quantile must be between 0 and 1, and this one is {0:?}")]
    Quantile(f64),
    #[error("`searchsorted` needs an ascending vector, and entry {} belongs before entry {position}", .position + 1)]
    Unsorted { position: usize },
    #[error("a range's step must be finite and not 0, and this one is {0:?}")]
    RangeStep(f64),
    #[error("the entries of a range from {start:?} to {end:?} by {step:?} cannot be counted")]
    RangeLength { start: f64, end: f64, step: f64 },
    #[error("`randint` needs low < high, and here low is {low} and high is {high}")]
    EmptyInterval { low: i64, high: i64 },
    #[error("this matrix is singular")]
    Singular,
    #[error("this triangular matrix is singular: its entry [{0}, {0}] is 0")]
    ZeroOnDiagonal(usize),
    /// A warning.
    #[error(
        "this matrix is nearly singular (condition number about {condition:.0e}), so the result may have no correct digits"
    )]
    NearlySingular { condition: f64 },
    #[error("this matrix is not positive definite: its leading {order}×{order} block is not")]
    Indefinite { order: usize },
    #[error(
        "this matrix is not symmetric: [{row}, {col}] is {below:?} and [{col}, {row}] is {above:?}"
    )]
    Asymmetric { row: usize, col: usize, below: f64, above: f64 },
    #[error("`{routine}` needs finite entries, and [{row}, {col}] is {}", .value.to_string().to_lowercase())]
    NotFinite { routine: &'static str, row: usize, col: usize, value: f64 },
    #[error("the factorisation of this matrix did not converge")]
    NoConvergence,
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
            Fault::Densify { .. } => error(Code::Memory).help(
                "work on a slice, or on the entries alone: `i, j, v = entries(A)` gives them, and `sparse(i, j, v, r, c)` puts them back",
            ).help("0 / 0 is NaN, so dividing by a 0 fills a row or column; `A * (1 / d)` does not"),
            Fault::Whole { .. } => error(Code::Memory)
                .help("raise `--memory-limit`, or give this step a slice or a sample of the rows"),
            Fault::Disk(DiskError::Source { .. }) => error(Code::File)
                .note("a file that does not fit in memory is read again by each step that needs it"),
            Fault::Disk(cause) => {
                error(if let DiskError::Full { .. } = cause { Code::Memory } else { Code::File })
                    .help("`TMPDIR` names the folder for what does not fit in memory")
            }
            Fault::Ranks(RanksError::Diverged) => error(Code::Ranks).help(
                "every rank must have the same mx, script, arguments and files, on one kind of processor",
            ),
            Fault::Ranks(RanksError::NotBuilt | RanksError::Elsewhere(_)) => error(Code::Ranks),
            Fault::Ranks(_) => error(Code::Ranks).help(
                "install Open MPI or MPICH; `MX_MPI=/path/to/libmpi.so` names the library of your `mpiexec`",
            ),
            Fault::Device(cause) => cause.clone().into(),
            Fault::HostF64 { .. } => Diagnostic::warning(Code::HostF64, fault.to_string())
                .help("`f32(A)` and `dtype=f32` keep work on the device; `var`, `std` and `randn` always need `f64`"),
            Fault::Interrupted => error(Code::Interrupted),
            Fault::TooSlow { .. } => error(Code::TimeLimit),
            Fault::JoinTooLong | Fault::Uncountable { .. } => error(Code::Overflow),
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
            Fault::NegativeSize(_) => error(Code::BadValue),
            Fault::Label { .. } => error(Code::OutOfRange)
                .help("labels start at 0, and `k` must be more than the largest of them"),
            Fault::NotWhole { value, .. } if value.is_finite() && value.fract() != 0.0 => {
                error(Code::BadValue).help("`round` or `floor` gives whole numbers")
            }
            Fault::NotWhole { .. } => error(Code::BadValue),
            Fault::Quantile(_) => error(Code::BadValue).help("the 95th percentile is `q = 0.95`"),
            Fault::Unsorted { .. } => error(Code::BadValue).help("`sort` it first"),
            Fault::RangeStep(_) => error(Code::BadValue)
                .help("`linspace(a, b, n)` takes the number of entries in place of a step"),
            Fault::RangeLength { .. } => error(Code::BadValue)
                .help("the ends must be finite, and fewer than 2^53 steps apart"),
            Fault::EmptyInterval { .. } => error(Code::BadValue)
                .help("`high` is never drawn: `randint(r, c, 1, 7)` throws dice"),
            Fault::Singular => error(Code::Singular).help(
                "`lstsq(A, B)` gives the least-norm solution, and `try_solve(A, B)` gives `none` in place of this error",
            ),
            Fault::ZeroOnDiagonal(_) => {
                error(Code::Singular).help("`lstsq(A, B)` gives the least-norm solution")
            }
            Fault::NearlySingular { .. } => {
                Diagnostic::warning(Code::NearlySingular, fault.to_string())
                    .help("`lstsq` and `pinv` leave out the directions that the matrix does not determine")
            }
            Fault::Indefinite { .. } => error(Code::Singular).help(
                "if rounding is the cause, add a small multiple of `eye(n)`; `try_cholesky(A)` gives `none` in place of this error",
            ),
            Fault::Asymmetric { .. } => {
                error(Code::Singular).help("`(A + A') / 2` is the nearest symmetric matrix")
            }
            Fault::NotFinite { .. } => error(Code::BadValue)
                .help("`A[all(isfinite(A), axis=1), :]` keeps the rows without NaN or infinity"),
            Fault::NoConvergence => error(Code::Singular)
                .help("scaling the rows and columns to similar sizes may help"),
        }
    }
}
