//! Element types, and the scalars that their entries become.

use super::memory::Data;
use ndarray::Array1;
use std::fmt;
use std::ops::{Add, BitAnd, BitOr, Mul};

/// In the order of promotion: two matrices give the later type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DType {
    Bool,
    U8,
    I32,
    I64,
    F32,
    F64,
}

impl DType {
    pub const ALL: [DType; 6] = [Self::Bool, Self::U8, Self::I32, Self::I64, Self::F32, Self::F64];

    pub fn name(self) -> &'static str {
        ["bool", "u8", "i32", "i64", "f32", "f64"][self as usize]
    }

    pub fn from_name(name: &str) -> Option<DType> {
        Self::ALL.into_iter().find(|dtype| dtype.name() == name)
    }

    pub fn bytes(self) -> usize {
        with_element!(self, T => size_of::<T>())
    }

    pub fn is_float(self) -> bool {
        self >= DType::F32
    }

    pub fn is_integer(self) -> bool {
        !self.is_float() && self != DType::Bool
    }

    /// The element type of the scalar that an entry becomes: `Bool`, `I64` or `F64`.
    pub fn widened(self) -> DType {
        match self {
            DType::Bool => DType::Bool,
            DType::U8 | DType::I32 | DType::I64 => DType::I64,
            DType::F32 | DType::F64 => DType::F64,
        }
    }

    /// The smallest and largest value of an integer or bool type.
    pub fn integer_range(self) -> Option<(i64, i64)> {
        match self {
            DType::Bool => Some((0, 1)),
            DType::U8 => Some((0, u8::MAX.into())),
            DType::I32 => Some((i32::MIN.into(), i32::MAX.into())),
            DType::I64 => Some((i64::MIN, i64::MAX)),
            DType::F32 | DType::F64 => None,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Bool(bool),
    Int(i64),
    Float(f64),
}

impl Scalar {
    pub fn dtype(self) -> DType {
        match self {
            Scalar::Bool(_) => DType::Bool,
            Scalar::Int(_) => DType::I64,
            Scalar::Float(_) => DType::F64,
        }
    }
}

/// A matrix entry. Conversion to an integer truncates and saturates, and NaN gives 0.
pub(crate) trait Element:
    Copy
    + Default
    + PartialOrd
    + Send
    + Sync
    + fmt::Debug
    + bytemuck::Zeroable
    + bytemuck::NoUninit
    + 'static
{
    const DTYPE: DType;

    fn from_int(value: i64) -> Self;
    fn from_float(value: f64) -> Self;
    fn to_scalar(self) -> Scalar;
    /// Integers wrap, and bools saturate.
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn wrap(entries: Array1<Self>) -> Data;
    fn owned(data: &mut Data) -> Option<&mut Array1<Self>>;
    fn entries(data: &Data) -> Option<&[Self]>;

    #[inline]
    fn entries_mut(data: &mut Data) -> Option<&mut [Self]> {
        Self::owned(data)?.as_slice_mut()
    }

    #[inline(always)]
    fn from_scalar(value: Scalar) -> Self {
        match value {
            Scalar::Bool(value) => Self::from_int(value.into()),
            Scalar::Int(value) => Self::from_int(value),
            Scalar::Float(value) => Self::from_float(value),
        }
    }

    #[inline(always)]
    fn cast<To: Element>(self) -> To {
        To::from_scalar(self.to_scalar())
    }
}

macro_rules! element {
    ($type:ty, $variant:ident, $scalar:ident, $from_int:expr, $from_float:expr, $plus:ident, $times:ident) => {
        impl Element for $type {
            const DTYPE: DType = DType::$variant;

            #[inline(always)]
            fn from_int(value: i64) -> Self {
                $from_int(value)
            }

            #[inline(always)]
            fn from_float(value: f64) -> Self {
                $from_float(value)
            }

            #[inline(always)]
            fn to_scalar(self) -> Scalar {
                Scalar::$scalar(self.into())
            }

            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                self.$times(other)
            }

            fn wrap(entries: Array1<Self>) -> Data {
                Data::$variant(entries)
            }

            #[inline]
            fn entries(data: &Data) -> Option<&[Self]> {
                match data {
                    Data::$variant(entries) => entries.as_slice(),
                    Data::Lent(lent) => lent.entries(),
                    Data::Remote(remote) => remote.entries(),
                    _ => None,
                }
            }

            #[inline]
            fn owned(data: &mut Data) -> Option<&mut Array1<Self>> {
                if let Data::$variant(entries) = data { Some(entries) } else { None }
            }
        }
    };
}

element!(bool, Bool, Bool, |x| x != 0, |x| x != 0.0, bitor, bitand);
element!(u8, U8, Int, |x: i64| x.clamp(0, 255) as u8, |x| x as u8, wrapping_add, wrapping_mul);
element!(
    i32,
    I32,
    Int,
    |x: i64| x.clamp(i32::MIN.into(), i32::MAX.into()) as i32,
    |x| x as i32,
    wrapping_add,
    wrapping_mul
);
element!(i64, I64, Int, |x| x, |x| x as i64, wrapping_add, wrapping_mul);
element!(f32, F32, Float, |x| x as f32, |x| x as f32, add, mul);
element!(f64, F64, Float, |x| x as f64, |x| x, add, mul);

/// Evaluates `$body` with `$T` naming the Rust type of `$dtype`.
macro_rules! with_element {
    ($dtype:expr, $T:ident => $body:expr) => {
        $crate::value::with_element!(@arms $dtype, $T, $body;
            Bool bool, U8 u8, I32 i32, I64 i64, F32 f32, F64 f64)
    };
    (@arms $dtype:expr, $T:ident, $body:expr; $($variant:ident $type:ty),*) => {
        match $dtype {
            $($crate::value::DType::$variant => {
                type $T = $type;
                $body
            })*
        }
    };
}
pub(crate) use with_element;
