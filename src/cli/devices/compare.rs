//! Compares a script's variables with the CPU's, entry by entry.

use crate::backend::{Fault, gpu};
use crate::check::Variables;
use crate::emit::Ty;
use crate::value::{DType, Matrix, Memory, Scalar, Value};

/// OpenCL allows its least accurate functions 16 units in the last place, and the CPU has its own.
const NEAR_ULPS: f64 = 20.0;
/// Enough for a product of ten thousand factors, taken in another order.
const SUMMED_ULPS: f64 = 512.0;

/// How far floats may differ, which a variable's name says. NaN always matches any NaN.
#[derive(Clone, Copy)]
enum Tolerance {
    /// To the bit, so 0 is not -0.
    Exact,
    /// `near`: in units of the last place of each entry.
    Near,
    /// `summed`: in units of the last place of the largest finite entry of each matrix.
    Summed,
}

/// A line for each matrix or number that differs.
pub fn differences(
    expected: &Variables,
    actual: &Variables,
    memory: &Memory,
) -> Result<Vec<String>, Fault> {
    let mut lines = Vec::new();
    for (var, wanted) in expected {
        let tolerance = match &*var.name {
            "near" => Tolerance::Near,
            "summed" => Tolerance::Summed,
            _ => Tolerance::Exact,
        };
        let Some(got) = actual.get(var).filter(|got| got.leaves.len() == wanted.leaves.len())
        else {
            lines.push(format!("{}: is not set as it is on the CPU", var.name));
            continue;
        };
        let dtype = precision(expected);
        let mut comparison = Comparison { tolerance, dtype, memory, lines: &mut lines };
        let names = leaf_names(&var.name, &wanted.ty);
        for (name, (wanted, got)) in names.iter().zip(wanted.leaves.iter().zip(&got.leaves)) {
            comparison.values(name, wanted, got)?;
        }
    }
    lines.sort();
    Ok(lines)
}

/// The scripts' `T`. An aggregate of `f32` is a wider scalar, but no more accurate.
fn precision(variables: &Variables) -> DType {
    let dtype = variables.iter().find_map(|(var, stored)| match stored.ty {
        Ty::DType(dtype) if &*var.name == "T" => Some(dtype),
        _ => None,
    });
    dtype.unwrap_or(DType::F64)
}

fn leaf_names(name: &str, ty: &Ty) -> Vec<String> {
    match ty {
        Ty::Group(_, fields) => fields
            .iter()
            .flat_map(|(field, ty)| leaf_names(&format!("{name}.{field}"), ty))
            .collect(),
        Ty::List(Some(item)) => leaf_names(name, item),
        _ => vec![name.into(); ty.leaf_count()],
    }
}

struct Comparison<'a> {
    tolerance: Tolerance,
    dtype: DType,
    memory: &'a Memory,
    lines: &'a mut Vec<String>,
}

impl Comparison<'_> {
    fn values(&mut self, name: &str, wanted: &Value, got: &Value) -> Result<(), Fault> {
        let single = |scalar: Scalar| Matrix::from_scalars(scalar.dtype(), 1, 1, &[scalar]);
        let difference = match (wanted, got) {
            (Value::Scalar(wanted), Value::Scalar(got)) => {
                self.matrices(&single(*wanted), &single(*got))
            }
            (Value::Matrix(wanted), Value::Matrix(got)) => {
                gpu::fetch(got, self.memory)?;
                self.matrices(wanted, got)
            }
            (Value::List(wanted), Value::List(got))
                if wanted.items().len() == got.items().len() =>
            {
                for (at, (wanted, got)) in wanted.items().iter().zip(got.items()).enumerate() {
                    self.values(&format!("{name}[{at}]"), wanted, got)?;
                }
                None
            }
            _ => Some("is another kind of value than on the CPU".into()),
        };
        self.lines.extend(difference.map(|difference| format!("{name}: {difference}")));
        Ok(())
    }

    fn matrices(&self, wanted: &Matrix, got: &Matrix) -> Option<String> {
        let kind = |of: &Matrix| format!("{}×{} {}", of.rows(), of.cols(), of.dtype());
        if kind(wanted) != kind(got) {
            return Some(format!("is {}, and {} on the CPU", kind(got), kind(wanted)));
        }
        let largest = wanted.scalars().fold(0.0, |largest: f64, entry| match entry {
            Scalar::Float(x) if x.is_finite() => largest.max(x.abs()),
            _ => largest,
        });
        let pairs = wanted.scalars().zip(got.scalars()).enumerate();
        let mut wrong = pairs.filter(|&(_, pair)| match pair {
            (Scalar::Float(wanted), Scalar::Float(got)) => !self.is_close(wanted, got, largest),
            (wanted, got) => wanted != got,
        });
        let (at, (right, found)) = wrong.next()?;
        let (row, col) = (at / wanted.cols(), at % wanted.cols());
        Some(format!(
            "{} of {} differ; [{row}, {col}] is {}, and {} on the CPU",
            wrong.count() + 1,
            wanted.numel(),
            show(found),
            show(right)
        ))
    }

    fn is_close(&self, wanted: f64, got: f64, largest: f64) -> bool {
        let (epsilon, least_normal) = match self.dtype {
            DType::F32 => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
            _ => (f64::EPSILON, f64::MIN_POSITIVE),
        };
        let within = |ulps: f64, of: f64| {
            wanted.is_finite() && (wanted - got).abs() <= of.max(least_normal) * epsilon * ulps
        };
        wanted.to_bits() == got.to_bits()
            || wanted.is_nan() && got.is_nan()
            || match self.tolerance {
                Tolerance::Exact => false,
                Tolerance::Near => within(NEAR_ULPS, wanted.abs()),
                Tolerance::Summed => within(SUMMED_ULPS, largest),
            }
    }
}

fn show(entry: Scalar) -> String {
    match entry {
        Scalar::Bool(x) => x.to_string(),
        Scalar::Int(x) => x.to_string(),
        Scalar::Float(x) => format!("{x:?}"),
    }
}
