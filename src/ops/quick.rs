//! Sines, cosines and `x^0.5` without branches, for ordinary operands. Each gives NaN
//! where the system's library must answer.

use super::special::polynomial;
use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

/// Eight terms of `±1/first! ∓ z/(first + 2)! …`, which suffice while z is below (π/4)².
const fn taylor(first: u32, sign: f64) -> [f64; 8] {
    let (mut terms, mut factorial, mut n) = ([0.0; 8], sign, 1);
    while n < first + 15 {
        factorial *= n as f64;
        if n >= first && (n - first).is_multiple_of(2) {
            terms[(n - first) as usize / 2] = 1.0 / factorial;
            factorial = -factorial;
        }
        n += 1;
    }
    terms
}

/// The sine of `x` plus a number of quarter turns.
#[inline(always)]
pub fn sine(x: f64, quarters: u64) -> f64 {
    // What `FRAC_PI_2` lacks of π/2.
    const REST: [f64; 2] = [6.123_233_995_736_766e-17, -1.497_384_904_859_169_8e-33];
    const SHIFTER: f64 = (3u64 << 51) as f64;
    let shifted = x.mul_add(FRAC_2_PI, SHIFTER);
    let (k, quadrant) = (shifted - SHIFTER, shifted.to_bits().wrapping_add(quarters));
    // x - kπ/2 is r + low.
    let (near, more) = (k.mul_add(-FRAC_PI_2, x), k * REST[0]);
    let r = near - more;
    let low = ((near - r) - more) - k.mul_add(REST[1], k.mul_add(REST[0], -more));
    let z = r * r;
    let (z_low, head) = (r.mul_add(r, -z), 1.0 - 0.5 * z);
    let odd = z.mul_add(r, z_low * r) * polynomial(z, &const { taylor(3, -1.0) });
    let even =
        (z * z).mul_add(polynomial(z, &const { taylor(4, 1.0) }), -r.mul_add(low, 0.5 * z_low));
    let sin = if x == 0.0 { x } else { r + low.mul_add(head, odd) };
    let cos = head + (((1.0 - head) - 0.5 * z) + even);
    let unsigned = if quadrant & 1 == 0 { sin } else { cos };
    let result = f64::from_bits(unsigned.to_bits() ^ (quadrant & 2) << 62);
    if x.abs() < 1e9 { result } else { f64::NAN }
}

/// `x^exponent` when that is a square root. It declines near a tie, where a good `pow` may round
/// the other way.
#[inline(always)]
pub fn root(x: f64, exponent: f64) -> f64 {
    let root = x.sqrt() + 0.0;
    let ulp =
        f64::EPSILON * f64::from_bits(root.to_bits().wrapping_sub(1) & f64::INFINITY.to_bits());
    // The square misses by twice the root times the root's error.
    let is_clear = root.mul_add(-root, x).abs() < 0.968 * ulp * root;
    let is_ordinary = (x > 1e-30) & (x < 1e30);
    if (exponent == 0.5) & (is_clear & is_ordinary | (x == 0.0)) { root } else { f64::NAN }
}
