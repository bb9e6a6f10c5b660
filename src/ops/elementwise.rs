//! Each elementwise operation as a type, whose one function inlines into whoever runs it: a
//! vector loop, the executor or constant folding.

use super::number::{self, Number, Real, is_nan};
use super::{BinaryOp, UnaryOp, quick, special};
use crate::value::{DType, Element};

pub trait Unary<T> {
    type Output: Element;

    fn apply(x: T) -> Self::Output;

    /// Whether to try `quick` on a run of entries that starts with this one.
    #[inline(always)]
    fn has_quick(_: T) -> bool {
        false
    }

    /// The same as `apply`, or else NaN, in a form that vectorises.
    #[inline(always)]
    fn quick(x: T) -> Self::Output {
        Self::apply(x)
    }
}

pub trait Binary<T> {
    type Output: Element;

    fn apply(a: T, b: T) -> Self::Output;

    /// As in `Unary`.
    #[inline(always)]
    fn has_quick(_: T, _: T) -> bool {
        false
    }

    #[inline(always)]
    fn quick(a: T, b: T) -> Self::Output {
        Self::apply(a, b)
    }
}

pub trait UnaryVisitor {
    type Output;

    fn visit<T: Element, F: Unary<T>>(self) -> Self::Output;
}

pub trait BinaryVisitor {
    type Output;

    fn visit<T: Element, F: Binary<T>>(self) -> Self::Output;
}

/// Matches an operation, and shows the visitor a type made from the arm that fits. An arm's `if`
/// gives a quick way, which leaves to its body the entries for which it gives NaN.
macro_rules! table {
    ($op:ident, $visitor:ident, $Trait:ident $operands:tt, $Bound:ident;
        $($variant:ident -> $Output:ty = $body:expr $(, if $tries:expr => $quick:expr)?;)* _ => $otherwise:expr) => {
        match $op {
            $($variant => {
                struct Function;
                impl<T: $Bound> $Trait<T> for Function {
                    type Output = $Output;

                    #[inline(always)]
                    fn apply $operands -> $Output {
                        $(if $tries && let result = $quick && !is_nan(result) {
                            return result;
                        })?
                        $body
                    }

                    $(#[inline(always)]
                    #[allow(unused_variables, reason = "a test need not look at every operand")]
                    fn has_quick $operands -> bool {
                        $tries
                    }

                    #[inline(always)]
                    fn quick $operands -> $Output {
                        $quick
                    })?
                }
                Some($visitor.visit::<T, Function>())
            })*
            _ => $otherwise,
        }
    };
}

/// `None` when the operation is not defined on `dtype`.
#[inline(always)]
pub fn unary<V: UnaryVisitor>(op: UnaryOp, dtype: DType, visitor: V) -> Option<V::Output> {
    use UnaryOp::Not;
    match dtype {
        DType::Bool => {
            type T = bool;
            table!(op, visitor, Unary(x: T), Element; Not -> bool = !x.cast::<bool>(); _ => None)
        }
        DType::U8 => number_unary::<u8, V>(op, visitor),
        DType::I32 => number_unary::<i32, V>(op, visitor),
        DType::I64 => number_unary::<i64, V>(op, visitor),
        DType::F32 => real_unary::<f32, V>(op, visitor),
        DType::F64 => real_unary::<f64, V>(op, visitor),
    }
}

#[inline(always)]
fn number_unary<T: Number, V: UnaryVisitor>(op: UnaryOp, visitor: V) -> Option<V::Output> {
    use UnaryOp::*;
    table!(op, visitor, Unary(x: T), Number;
        Neg -> T = x.negated();
        Abs -> T = x.magnitude();
        Sign -> T = sign(x);
        Square -> T = x.times(x);
        Relu -> T = number::max(T::ZERO, x);
        _ => None
    )
}

#[inline(always)]
fn real_unary<T: Real, V: UnaryVisitor>(op: UnaryOp, visitor: V) -> Option<V::Output> {
    use UnaryOp::*;
    table!(op, visitor, Unary(x: T), Real;
        Floor -> T = x.floor();
        Ceil -> T = x.ceil();
        Round -> T = x.round_ties_even();
        Sqrt -> T = x.sqrt();
        Exp -> T = special::exp(x);
        Log -> T = special::log(x);
        Log1p -> T = special::log1p(x);
        Tanh -> T = special::tanh(x);
        Erf -> T = special::erf(x);
        Sigmoid -> T = special::sigmoid(x);
        Softplus -> T = special::softplus(x);
        Expm1 -> T = in_f64(x, f64::exp_m1);
        Log2 -> T = in_f64(x, f64::log2);
        Log10 -> T = in_f64(x, f64::log10);
        Sin -> T = in_f64(x, f64::sin), if true => T::from_float(quick::sine(x.cast(), 0));
        Cos -> T = in_f64(x, f64::cos), if true => T::from_float(quick::sine(x.cast(), 1));
        Tan -> T = in_f64(x, f64::tan);
        Asin -> T = in_f64(x, f64::asin);
        Acos -> T = in_f64(x, f64::acos);
        Atan -> T = in_f64(x, f64::atan);
        Sinh -> T = in_f64(x, f64::sinh);
        Cosh -> T = in_f64(x, f64::cosh);
        Erfc -> T = in_f64(x, libm::erfc);
        Lgamma -> T = in_f64(x, libm::lgamma);
        IsNan -> bool = is_nan(x);
        IsInf -> bool = x.magnitude() == T::HIGHEST;
        IsFinite -> bool = x.magnitude() < T::HIGHEST;
        _ => number_unary::<T, V>(op, visitor)
    )
}

/// `None` when the operation is not defined on `dtype`.
#[inline(always)]
pub fn binary<V: BinaryVisitor>(op: BinaryOp, dtype: DType, visitor: V) -> Option<V::Output> {
    use BinaryOp::{And, Or};
    match dtype {
        DType::Bool => {
            type T = bool;
            table!(op, visitor, Binary(a: T, b: T), Element;
                And -> bool = a.cast::<bool>() & b.cast::<bool>();
                Or -> bool = a.cast::<bool>() | b.cast::<bool>();
                _ => ordered_binary::<bool, V>(op, visitor)
            )
        }
        DType::U8 => number_binary::<u8, V>(op, visitor),
        DType::I32 => number_binary::<i32, V>(op, visitor),
        DType::I64 => number_binary::<i64, V>(op, visitor),
        DType::F32 => real_binary::<f32, V>(op, visitor),
        DType::F64 => real_binary::<f64, V>(op, visitor),
    }
}

#[inline(always)]
fn ordered_binary<T: Element, V: BinaryVisitor>(op: BinaryOp, visitor: V) -> Option<V::Output> {
    use BinaryOp::*;
    table!(op, visitor, Binary(a: T, b: T), Element;
        Min -> T = number::min(a, b);
        Max -> T = number::max(a, b);
        First -> T = (a, b).0;
        Second -> T = (a, b).1;
        Eq -> bool = a == b;
        Ne -> bool = a != b;
        Lt -> bool = a < b;
        Le -> bool = a <= b;
        Gt -> bool = a > b;
        Ge -> bool = a >= b;
        _ => None
    )
}

#[inline(always)]
fn number_binary<T: Number, V: BinaryVisitor>(op: BinaryOp, visitor: V) -> Option<V::Output> {
    use BinaryOp::*;
    table!(op, visitor, Binary(a: T, b: T), Number;
        Add -> T = a.plus(b);
        Sub -> T = a.minus(b);
        Mul -> T = a.times(b);
        FloorDiv -> T = a.div_mod(b).0;
        Mod -> T = a.div_mod(b).1;
        Pow -> T = a.power(b);
        SquaredDiff -> T = a.minus(b).times(a.minus(b));
        _ => ordered_binary::<T, V>(op, visitor)
    )
}

#[inline(always)]
fn real_binary<T: Real, V: BinaryVisitor>(op: BinaryOp, visitor: V) -> Option<V::Output> {
    use BinaryOp::*;
    table!(op, visitor, Binary(a: T, b: T), Real;
        Div -> T = a / b;
        Pow -> T = a.power(b),
            if b.cast::<f64>() == 0.5 => T::from_float(quick::root(a.cast(), b.cast()));
        Atan2 -> T = a.cast::<f64>().atan2(b.cast()).cast();
        MulZero -> T = if a == T::ZERO { T::ZERO } else { a * b + T::ZERO };
        _ => number_binary::<T, V>(op, visitor)
    )
}

#[inline(always)]
fn sign<T: Number>(x: T) -> T {
    let unless_negative = if x > T::ZERO { T::ONE } else { x.magnitude() };
    if x < T::ZERO { T::ONE.negated() } else { unless_negative }
}

/// A library function, called an entry at a time.
#[inline(always)]
fn in_f64<T: Real>(x: T, function: fn(f64) -> f64) -> T {
    T::from_float(function(x.cast()))
}
