//! Each routine against plain loops, or against values from NumPy 2 and SciPy.

mod entries;
mod linalg;
mod order;
mod product;
mod random;

use crate::backend::{Context, Dispatcher, Fault, Values};
use crate::ir::Routine;
use crate::value::{DType, Element, Matrix, Range, Scalar, Threads, Value};
use std::num::NonZeroUsize;

const NAN: f64 = f64::NAN;
const INF: f64 = f64::INFINITY;

struct Runner {
    backend: Dispatcher,
    context: Context,
    /// For routines that make a matrix from nothing.
    dtype: DType,
}

impl Runner {
    fn new(threads: usize) -> Self {
        let threads = Threads::new(NonZeroUsize::new(threads));
        Self {
            backend: Dispatcher::new(threads, Default::default()),
            context: Context::default(),
            dtype: DType::F64,
        }
    }

    fn run(&mut self, routine: Routine, mut args: Vec<Value>) -> Result<Values, Fault> {
        self.backend.routine(routine, self.dtype, &mut args, &mut self.context)
    }

    #[track_caller]
    fn all<const N: usize>(&mut self, routine: Routine, args: Vec<Value>) -> [Matrix; N] {
        let results = self.run(routine, args).unwrap();
        let matrices: Vec<Matrix> = results.into_iter().map(matrix_of).collect();
        matrices.try_into().unwrap()
    }

    #[track_caller]
    fn one(&mut self, routine: Routine, args: Vec<Value>) -> Matrix {
        let [matrix] = self.all(routine, args);
        matrix
    }

    #[track_caller]
    fn message(&mut self, routine: Routine, args: Vec<Value>) -> String {
        self.run(routine, args).unwrap_err().to_string()
    }
}

/// A scalar becomes a 1×1 matrix.
fn matrix_of(value: Value) -> Matrix {
    match value {
        Value::Matrix(matrix) => matrix,
        Value::Scalar(scalar) => Matrix::from_scalars(scalar.dtype(), 1, 1, &[scalar]),
        other => panic!("{other:?}"),
    }
}

macro_rules! args {
    ($($arg:expr),*) => { vec![$($crate::value::Value::from($arg.clone())),*] };
}
use args;

fn matrix<T: Element, const N: usize>(rows: &[[T; N]]) -> Matrix {
    Matrix::from_vec(rows.len(), N, rows.as_flattened().to_vec())
}

fn column<T: Element>(entries: &[T]) -> Matrix {
    Matrix::from_vec(entries.len(), 1, entries.to_vec())
}

fn table(dtype: DType, [rows, cols]: [usize; 2], mut f: impl FnMut(usize, usize) -> f64) -> Matrix {
    let entries: Vec<_> = (0..rows * cols).map(|k| Scalar::Float(f(k / cols, k % cols))).collect();
    Matrix::from_scalars(dtype, rows, cols, &entries)
}

fn at(matrix: &Matrix, row: usize, col: usize) -> f64 {
    f64::from_scalar(matrix.get(row, col).unwrap())
}

fn list<T: Element>(matrix: &Matrix) -> Vec<T> {
    matrix.scalars().map(T::from_scalar).collect()
}

/// Small whole numbers, in a layout chosen at random: plain, transposed, sliced or broadcast.
fn any_view(rng: &mut fastrand::Rng, dtype: DType, [rows, cols]: [usize; 2]) -> Matrix {
    let layout = rng.u8(..6);
    let mut fresh = |shape| table(dtype, shape, |_, _| rng.i8(-3..6).into());
    match layout {
        0 => fresh([cols, rows]).transposed(),
        1 => fresh([2 * rows + 1, 3 * cols + 2])
            .slice(Range { start: 1, len: rows, step: 2 }, Range { start: 2, len: cols, step: 3 }),
        2 => fresh([rows + 1, cols + 2]).slice(Range::new(1, rows), Range::new(1, cols)),
        3 => fresh([1, cols]).broadcast(rows, cols).unwrap(),
        _ => fresh([rows, cols]),
    }
}

/// Equal in type, shape and bits, with every NaN alike.
#[track_caller]
fn assert_same(got: &Matrix, expected: &Matrix) {
    assert_eq!((got.dtype(), got.shape()), (expected.dtype(), expected.shape()));
    for (k, pair) in got.scalars().zip(expected.scalars()).enumerate() {
        let same = match pair {
            (Scalar::Float(a), Scalar::Float(b)) => {
                a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
            }
            (a, b) => a == b,
        };
        assert!(same, "entry {k} of {:?} {}: {pair:?}", got.shape(), got.dtype());
    }
}

/// The tolerance is relative to the largest expected entry, or to 1.
#[track_caller]
fn assert_close(got: &Matrix, expected: &Matrix, tolerance: f64) {
    assert_eq!(got.shape(), expected.shape());
    let (got, expected) = (list::<f64>(got), list::<f64>(expected));
    let scale = expected.iter().fold(1.0, |scale, x| x.abs().max(scale));
    for (k, (a, b)) in got.iter().zip(&expected).enumerate() {
        assert!((a - b).abs() <= tolerance * scale, "entry {k}: {a} against {b}");
    }
}

fn plain_product(a: &Matrix, b: &Matrix) -> Matrix {
    let ([rows, inner], cols) = (a.shape(), b.cols());
    let (a, b) = (list::<f64>(a), list::<f64>(b));
    table(DType::F64, [rows, cols], |i, j| {
        (0..inner).map(|k| a[i * inner + k] * b[k * cols + j]).sum()
    })
}
