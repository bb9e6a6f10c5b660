//! The arithmetic that differs between element types.

use super::coefficients::{self, Coefficients};
use crate::value::Element;
use std::ops::{Add, Div, Mul, Neg, Sub};

#[inline(always)]
#[expect(clippy::eq_op, reason = "the one test that suits every element type")]
pub fn is_nan<T: PartialOrd>(x: T) -> bool {
    x != x
}

/// NaN spreads, and a tie gives the first.
#[inline(always)]
pub fn min<T: Element>(a: T, b: T) -> T {
    if (a <= b) | is_nan(a) { a } else { b }
}

/// NaN spreads, and a tie gives the first.
#[inline(always)]
pub fn max<T: Element>(a: T, b: T) -> T {
    if (a >= b) | is_nan(a) { a } else { b }
}

/// Every operation is total: integers wrap, and give 0 where there is no answer.
pub trait Number: Element + bytemuck::Pod {
    const ZERO: Self;
    const ONE: Self;
    const LOWEST: Self;
    const HIGHEST: Self;

    fn minus(self, other: Self) -> Self;
    fn negated(self) -> Self;
    fn magnitude(self) -> Self;
    fn power(self, exponent: Self) -> Self;
    /// The quotient rounded down, and the remainder, which has the divisor's sign.
    fn div_mod(self, divisor: Self) -> (Self, Self);
}

/// Methods that only call another function on the same operands.
macro_rules! forward {
    ($($name:ident($($operand:ident),*) = $function:expr;)*) => {$(
        #[inline(always)]
        fn $name(self $(, $operand: Self)*) -> Self {
            $function(self $(, $operand)*)
        }
    )*};
}

macro_rules! integer {
    ($($type:ty),*) => {$(
        impl Number for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            forward! {
                minus(other) = Self::wrapping_sub;
                negated() = Self::wrapping_neg;
            }

            #[inline(always)]
            fn magnitude(self) -> Self {
                if self < Self::ZERO { self.negated() } else { self }
            }

            #[inline]
            fn power(mut self, mut exponent: Self) -> Self {
                let mut result = Self::from(exponent >= Self::ZERO);
                while exponent > 0 {
                    if exponent & 1 == 1 {
                        result = result.times(self);
                    }
                    (self, exponent) = (self.times(self), exponent >> 1);
                }
                result
            }

            #[inline(always)]
            fn div_mod(self, divisor: Self) -> (Self, Self) {
                if divisor == 0 {
                    return (0, 0);
                }
                let (quotient, rest) = (self.wrapping_div(divisor), self.wrapping_rem(divisor));
                let rounded_up = rest != 0 && (rest < Self::ZERO) != (divisor < Self::ZERO);
                if rounded_up { (quotient - 1, rest + divisor) } else { (quotient, rest) }
            }
        }
    )*};
}
integer!(u8, i32, i64);

pub trait Real:
    Number
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const COEFFICIENTS: Coefficients<Self>;
    /// The bits of the significand that are stored.
    const PRECISION: u32;
    /// What is added to an exponent to store it.
    const BIAS: u32;

    fn mul_add(self, factor: Self, addend: Self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn ceil(self) -> Self;
    fn round_ties_even(self) -> Self;
    /// The float whose stored exponent is the whole number in the low bits of this one.
    fn low_bits_as_exponent(self) -> Self;
    /// Like `low_bits_as_exponent`, sharing the number between two floats.
    fn low_bits_as_two_exponents(self) -> (Self, Self);
    /// For a positive normal number, `m` in [√½, √2) and `k` such that it is `m × 2^k`.
    fn split_exponent(self) -> (Self, Self);
}

macro_rules! real {
    ($type:ident, $bits:ty, $coefficients:expr) => {
        impl Number for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            forward! {
                minus(other) = Sub::sub;
                negated() = Neg::neg;
                magnitude() = Self::abs;
            }

            /// `x^2` equals `x * x` to the bit, which the system's `pow` does not promise.
            #[inline(always)]
            fn power(self, exponent: Self) -> Self {
                if exponent == 2.0 { self * self } else { self.powf(exponent) }
            }

            #[inline]
            fn div_mod(self, divisor: Self) -> (Self, Self) {
                let mut rest = self % divisor;
                if divisor == 0.0 {
                    return (self / divisor, rest);
                }
                // Within rounding of a whole number, which `floor(self / divisor)` can miss by 1.
                let mut quotient = (self - rest) / divisor;
                if rest == 0.0 {
                    rest = rest.copysign(divisor);
                } else if (rest < 0.0) != (divisor < 0.0) {
                    (quotient, rest) = (quotient - 1.0, rest + divisor);
                }
                let below = quotient.floor();
                let whole = if quotient - below > 0.5 { below + 1.0 } else { below };
                (whole.copysign(self / divisor), rest)
            }
        }

        impl Real for $type {
            const COEFFICIENTS: Coefficients<Self> = $coefficients;
            const PRECISION: u32 = Self::MANTISSA_DIGITS - 1;
            const BIAS: u32 = Self::MAX_EXP as u32 - 1;

            forward! {
                mul_add(factor, addend) = $type::mul_add;
                copysign(sign) = $type::copysign;
                sqrt() = $type::sqrt;
                floor() = $type::floor;
                ceil() = $type::ceil;
                round_ties_even() = $type::round_ties_even;
            }

            #[inline(always)]
            fn low_bits_as_exponent(self) -> Self {
                Self::from_bits(self.to_bits() << Self::PRECISION)
            }

            #[inline(always)]
            fn low_bits_as_two_exponents(self) -> (Self, Self) {
                let half = self.to_bits() >> 1;
                let rest = self.to_bits().wrapping_sub(half);
                (Self::from_bits(half << Self::PRECISION), Self::from_bits(rest << Self::PRECISION))
            }

            #[inline(always)]
            fn split_exponent(self) -> (Self, Self) {
                let least = std::$type::consts::FRAC_1_SQRT_2.to_bits();
                let bits = self.to_bits().wrapping_add(Self::ONE.to_bits() - least);
                let unit: $bits = 1 << Self::PRECISION;
                // AVX2 cannot convert 64-bit integers, so the exponent goes into a significand.
                let exponent = Self::from_bits((unit as Self).to_bits() | bits >> Self::PRECISION);
                let offset = (unit + Self::BIAS as $bits) as Self;
                (Self::from_bits((bits & (unit - 1)) + least), exponent - offset)
            }
        }
    };
}
real!(f32, u32, coefficients::F32);
real!(f64, u64, coefficients::F64);
