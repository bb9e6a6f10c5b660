//! exp, log, tanh, erf and their relatives, as polynomials without branches. They use only
//! correctly rounded operations, so every instruction set and vector width gives the same bits.

use super::number::{Real, max};
use crate::value::DType;
use std::f64::consts::{LN_2, LOG2_E};

#[inline(always)]
fn constant<T: Real>(value: f64) -> T {
    T::from_float(value)
}

/// ln 2 as a sum, whose first part is short enough that its product with an exponent is exact.
#[inline(always)]
fn ln2<T: Real>() -> (T, T) {
    let (high, low) = match T::DTYPE {
        DType::F32 => (0.693_145_751_953_125, LN_2 - 0.693_145_751_953_125),
        _ => (0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10),
    };
    (constant(high), constant(low))
}

/// The higher terms go in two chains, even and odd, which halves the latency. The lowest two,
/// which decide the rounding error, go by Horner's rule.
#[inline(always)]
pub fn polynomial<T: Real>(x: T, coefficients: &[T]) -> T {
    let (square, mut index) = (x * x, coefficients.len() - 2);
    let (mut lower, mut upper) = (coefficients[index], coefficients[index + 1]);
    while index > 1 {
        index -= 1;
        (lower, upper) = (upper.mul_add(square, coefficients[index]), lower);
    }
    upper.mul_add(x, lower).mul_add(x, coefficients[0])
}

/// The whole number `k` nearest to `x / ln 2`, and a float with `k + offset` in its low bits.
#[inline(always)]
fn nearest_exponent<T: Real>(x: T, offset: u32) -> (T, T) {
    let shifter = constant::<T>((1u64 << T::PRECISION) as f64 + f64::from(offset));
    let shifted = x.mul_add(constant(LOG2_E), shifter);
    (shifted - shifter, shifted)
}

/// NaN passes through.
#[inline(always)]
fn at_most<T: Real>(x: T, limit: T) -> T {
    if x > limit { limit } else { x }
}

#[inline(always)]
pub fn exp<T: Real>(x: T) -> T {
    // Past this the result is infinite, or 0.
    let limit = constant::<T>(f64::from(T::BIAS + T::PRECISION + 2) * LN_2);
    let x = at_most(if x < -limit { -limit } else { x }, limit);
    let (k, shifted) = nearest_exponent(x, 2 * T::BIAS);
    let (ln2_high, ln2_low) = ln2::<T>();
    let r = k.mul_add(-ln2_low, k.mul_add(-ln2_high, x));
    let near_one = polynomial(r, T::COEFFICIENTS.exp).mul_add(r, T::ONE).mul_add(r, T::ONE);
    // One factor could not reach the largest results, or the subnormal ones.
    let (first, second) = shifted.low_bits_as_two_exponents();
    near_one * first * second
}

/// `log(x) + nudge`, where the nudge is too small to survive being added afterwards.
#[inline(always)]
fn nudged_log<T: Real>(x: T, nudge: T) -> T {
    let subnormal = x < constant(f64::from_bits(u64::from(1024 - T::BIAS) << 52));
    let (m, k) = (if subnormal { x * constant(u64::MAX as f64) } else { x }).split_exponent();
    let k = if subnormal { k - constant(64.0) } else { k };
    // log(1 + f) = 2 atanh(s), and 2s = f - f²/2 + s f²/2.
    let f = m - T::ONE;
    let s = f / (f + constant(2.0));
    let half_square = constant::<T>(0.5) * f * f;
    let series = (s * s).mul_add(polynomial(s * s, T::COEFFICIENTS.log), half_square);
    let (ln2_high, ln2_low) = ln2::<T>();
    let small = s.mul_add(series, k.mul_add(ln2_low, nudge)) - half_square;
    let result = k.mul_add(ln2_high, f + small);
    let outside = if x < T::ZERO { constant(f64::NAN) } else { x };
    let outside = if x == T::ZERO { T::LOWEST } else { outside };
    if (x > T::ZERO) & (x < T::HIGHEST) { result } else { outside }
}

#[inline(always)]
pub fn log<T: Real>(x: T) -> T {
    nudged_log(x, T::ZERO)
}

#[inline(always)]
pub fn log1p<T: Real>(x: T) -> T {
    let sum = T::ONE + x;
    let result = nudged_log(sum, (x - (sum - T::ONE)) / sum);
    if sum == T::ONE { x } else { result }
}

#[inline(always)]
pub fn tanh<T: Real>(x: T) -> T {
    let a = x.magnitude();
    let near_zero = (polynomial(a * a, T::COEFFICIENTS.tanh) * (a * a)).mul_add(a, a);
    let near_one = T::ONE - constant::<T>(2.0) / (exp(a + a) + T::ONE);
    (if a < constant(0.625) { near_zero } else { near_one }).copysign(x)
}

/// `1 - exp(-a - a q(a))`, with `a` kept apart from the smaller terms until the last rounding.
#[inline(always)]
pub fn erf<T: Real>(x: T) -> T {
    let a = at_most(x.magnitude(), constant(if T::DTYPE == DType::F32 { 4.0 } else { 6.0 }));
    let q = polynomial(a, T::COEFFICIENTS.erf);
    let (k, shifted) = nearest_exponent(-a.mul_add(q, a), T::BIAS);
    let (ln2_high, ln2_low) = ln2::<T>();
    let (high, low) = (k.mul_add(ln2_high, a), a.mul_add(q, k * ln2_low));
    let r = -(high + low);
    let minus_expm1 = high + (-r * r).mul_add(polynomial(r, T::COEFFICIENTS.exp), low);
    let scale = shifted.low_bits_as_exponent();
    scale.mul_add(minus_expm1, T::ONE - scale).copysign(x)
}

#[inline(always)]
pub fn sigmoid<T: Real>(x: T) -> T {
    let small = exp(-x.magnitude());
    (if x < T::ZERO { small } else { T::ONE }) / (T::ONE + small)
}

#[inline(always)]
pub fn softplus<T: Real>(x: T) -> T {
    max(x, T::ZERO) + log1p(exp(-x.magnitude()))
}
