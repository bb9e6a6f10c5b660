//! Reading indices and values.

use super::lines::Fields;
use crate::formats::error::Flaw;
use crate::formats::number::{FromText, Notation, Plain, plain, whole};
use crate::value::{DType, Scalar};

/// The bits of an `f64` if the result's type is a float, and of an `i64` otherwise. It is half the
/// size of a `Scalar`, and one reader serves every element type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Number(u64);

impl Number {
    fn float(value: f64) -> Self {
        Self(value.to_bits())
    }

    fn int(value: i64, dtype: DType) -> Option<Self> {
        match dtype.integer_range() {
            Some((low, high)) => (low..=high).contains(&value).then_some(Self(value as u64)),
            None if dtype == DType::F32 => Some(Self::float((value as f32).into())),
            None => Some(Self::float(value as f64)),
        }
    }

    pub fn one(dtype: DType) -> Self {
        if dtype.is_float() { Self::float(1.0) } else { Self(1) }
    }

    /// The next field, which must be whole if the file says that its values are `integers`.
    #[inline]
    pub fn read(fields: &mut Fields, integers: bool, dtype: DType) -> Result<Self, Flaw> {
        let quick = fields.next_if(|text| match dtype {
            DType::F64 if !integers => f64::from_prefix(text).map(|(x, len)| (Self::float(x), len)),
            DType::F32 if !integers => {
                f32::from_prefix(text).map(|(x, len)| (Self::float(x.into()), len))
            }
            _ => i64::from_prefix(text).and_then(|(x, len)| Some((Self::int(x, dtype)?, len))),
        });
        quick.map_or_else(|| Self::read_carefully(fields, integers, dtype), Ok)
    }

    fn read_carefully(fields: &mut Fields, integers: bool, dtype: DType) -> Result<Self, Flaw> {
        let field = fields.next("the value")?;
        let text = spelling(field).ok_or_else(|| fields.flaw(field, "is not a number"))?;
        let exact = whole(&text);
        let is_large = || f64::from_plain(&text).is_some_and(|x| x.abs() >= i64::MAX as f64);
        if integers && exact.is_none() && !is_large() {
            let flaw = fields.flaw(field, "is not an integer, as the banner says it is");
            return Err(flaw.help("write `real` in the banner"));
        }
        let number = match dtype {
            DType::F64 => f64::from_plain(&text).map(Self::float),
            DType::F32 => f32::from_plain(&text).map(|x| Self::float(x.into())),
            _ => exact.and_then(|value| Self::int(value, dtype)),
        };
        number.ok_or_else(|| {
            unfit(fields.flaw(field, &format!("is a value that {dtype} cannot hold")))
        })
    }

    #[inline]
    pub fn scalar(self, dtype: DType) -> Scalar {
        if dtype.is_float() {
            Scalar::Float(f64::from_bits(self.0))
        } else {
            Scalar::Int(self.0 as i64)
        }
    }

    #[inline]
    pub fn is_zero(self, dtype: DType) -> bool {
        self.0 == 0 || self.scalar(dtype) == Scalar::Float(0.0)
    }

    /// `None` if `dtype` cannot hold it.
    pub fn negated(self, dtype: DType) -> Option<Self> {
        match self.scalar(dtype) {
            Scalar::Float(value) => Some(Self::float(-value)),
            _ => Self::int((self.0 as i64).checked_neg()?, dtype),
        }
    }

    /// `None` if `dtype` cannot hold it. Bools are or-ed.
    pub fn sum(terms: impl Iterator<Item = Self>, dtype: DType) -> Option<Self> {
        if dtype.is_float() {
            return Some(Self::float(terms.map(|term| f64::from_bits(term.0)).sum()));
        }
        let sum: i128 = terms.map(|term| i128::from(term.0 as i64)).sum();
        Self::int(if dtype == DType::Bool { sum.min(1) } else { sum }.try_into().ok()?, dtype)
    }
}

pub fn unfit(flaw: Flaw) -> Flaw {
    flaw.help("leave out `dtype=` to load the matrix as f64")
}

/// The next field, which is `what`: a size or an index.
#[inline]
pub fn count(fields: &mut Fields, what: &str) -> Result<usize, Flaw> {
    let digits = |text: &[u8]| {
        let (value, len) = i64::from_prefix(text)?;
        Some((usize::try_from(value).ok()?, len))
    };
    fields.next_if(digits).map_or_else(|| count_carefully(fields, what), Ok)
}

fn count_carefully(fields: &mut Fields, what: &str) -> Result<usize, Flaw> {
    let field = fields.next(what)?;
    let count = spelling(field).and_then(|text| usize::try_from(whole(&text)?).ok());
    count.ok_or_else(|| fields.flaw(field, &format!("cannot be {what}")))
}

/// No field is a label, so Fortran's `D` always starts an exponent.
fn spelling(field: &[u8]) -> Option<Plain> {
    if field.eq_ignore_ascii_case(b"true") || field.eq_ignore_ascii_case(b"false") {
        return None;
    }
    let field: Plain = field.iter().map(|&c| if c | 32 == b'd' { b'e' } else { c }).collect();
    plain(&field, Notation { decimal: b'.', grouping: false })
}
