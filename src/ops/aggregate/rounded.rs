//! The aggregates of floats that round, arranged so as not to cancel, overflow or underflow.

use super::Fold;
use super::exact::{Greatest, Least, Monoid};
use super::lines::{Lines, each};
use crate::ops::number::{self, Real};
use crate::ops::special::{exp, log1p};
use crate::value::Element;

/// The sum of `term(line, entry)` along each line.
#[inline(always)]
fn sums<const N: usize>(lines: impl Lines<N>, term: impl Fn(usize, f64) -> f64) -> [f64; N] {
    lines.reduce(
        0.0,
        #[inline(always)]
        |line, _, x| term(line, x.cast()),
        |a, b| a + b,
    )
}

/// A sum or a mean. The state is the rounded sum, and what its roundings lost.
pub struct Sum<const MEAN: bool>;

impl<const MEAN: bool> Fold for Sum<MEAN> {
    type Entry = f64;
    type State = [f64; 2];
    type Output = f64;
    const EMPTY: [f64; 2] = [0.0; 2];

    #[inline(always)]
    fn push([before, lost]: [f64; 2], x: f64, _: usize) -> [f64; 2] {
        let sum = before + x;
        let taken = sum - before;
        [sum, lost + ((before - (sum - taken)) + (x - taken))]
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[f64; 2]; N] {
        let sums = sums(lines, |_, x| x);
        each(|line| [sums[line], 0.0])
    }

    #[inline(always)]
    fn merge([a, a_lost]: [f64; 2], [b, b_lost]: [f64; 2]) -> [f64; 2] {
        Self::push([a, a_lost + b_lost], b, 0)
    }

    #[inline(always)]
    fn finish([sum, lost]: [f64; 2], count: usize) -> f64 {
        let sum = if lost.is_finite() { sum + lost } else { sum };
        if MEAN { sum / count as f64 } else { sum }
    }
}

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The state is a significand and an exponent. With plain products, one chain could overflow and
/// another underflow, giving NaN where the entries in their order give a number.
pub struct Product;

impl Product {
    #[inline(always)]
    fn split(x: f64) -> [f64; 2] {
        let (scale, shift) = if x.abs() < 1.0 { (power_of_two(64), 64.0) } else { (1.0, 0.0) };
        let (significand, exponent) = (x.abs() * scale).split_exponent();
        let ordinary = (x != 0.0) & x.is_finite();
        [if ordinary { significand.copysign(x) } else { x }, exponent - shift]
    }
}

impl Fold for Product {
    type Entry = f64;
    type State = [f64; 2];
    type Output = f64;
    const EMPTY: [f64; 2] = [1.0, 0.0];

    #[inline(always)]
    fn push(state: [f64; 2], x: f64, _: usize) -> [f64; 2] {
        Self::merge(state, Self::split(x))
    }

    /// Significands lie within √2 of 1, so two thousand of them multiply without overflow.
    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[f64; 2]; N] {
        let significands = lines.reduce(
            1.0,
            #[inline(always)]
            |_, _, x| Self::split(x.cast())[0],
            |a, b| a * b,
        );
        let exponents = sums(
            lines,
            #[inline(always)]
            |_, x| Self::split(x)[1],
        );
        each(|line| [significands[line], exponents[line]])
    }

    #[inline(always)]
    fn merge(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
        let [significand, carried] = Self::split(a[0] * b[0]);
        [significand, a[1] + b[1] + carried]
    }

    #[inline(always)]
    fn finish([significand, exponent]: [f64; 2], _: usize) -> f64 {
        libm::scalbn(significand, exponent as i32)
    }
}

/// The state is a count, an origin, the mean's distance from it, and the scatter. The origin is
/// one of the entries, so a large common offset costs no digits.
pub struct Scatter;

impl Fold for Scatter {
    type Entry = f64;
    type State = [f64; 4];
    type Output = f64;
    const EMPTY: [f64; 4] = [0.0; 4];

    #[inline(always)]
    fn push(state: [f64; 4], x: f64, _: usize) -> [f64; 4] {
        // An infinite entry's distance from its own mean is NaN.
        Self::merge(state, [1.0, x, 0.0, x * 0.0])
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[f64; 4]; N] {
        let count = lines.len() as f64;
        let origins: [f64; N] = each(|line| lines.at(line, 0).cast());
        let totals = sums(lines, |line, x| x - origins[line]);
        let means: [f64; N] = each(|line| totals[line] / count);
        let scatters = sums(lines, |line, x| {
            let gap = x - origins[line] - means[line];
            gap * gap
        });
        each(|line| [count, origins[line], means[line], scatters[line]])
    }

    /// `b` must not be empty.
    #[inline(always)]
    fn merge(a: [f64; 4], b: [f64; 4]) -> [f64; 4] {
        let ([a_count, origin, a_mean, a_scatter], [b_count, b_origin, b_mean, b_scatter]) = (a, b);
        let origin = if a_count == 0.0 { b_origin } else { origin };
        let (count, gap) = (a_count + b_count, (b_origin - origin) + (b_mean - a_mean));
        let moved = gap * (b_count / count);
        [count, origin, a_mean + moved, a_scatter + b_scatter + gap * (moved * a_count)]
    }

    #[inline(always)]
    fn finish([.., scatter]: [f64; 4], _: usize) -> f64 {
        scatter
    }
}

/// Blue's method: the state sums the squares of tiny, ordinary and huge entries apart, each at a
/// scale that keeps them in range.
pub struct Norm;

impl Norm {
    const UP: f64 = power_of_two(600);
    const DOWN: f64 = power_of_two(-600);

    #[inline(always)]
    fn scale_for(magnitude: f64) -> f64 {
        let unless_huge = if magnitude < power_of_two(-450) { Self::UP } else { 1.0 };
        if magnitude > power_of_two(450) { Self::DOWN } else { unless_huge }
    }

    #[inline(always)]
    fn at_scale(squares: f64, scale: f64) -> [f64; 3] {
        let only = |wanted| if scale == wanted { squares } else { 0.0 };
        [only(Self::UP), only(1.0), only(Self::DOWN)]
    }
}

impl Fold for Norm {
    type Entry = f64;
    type State = [f64; 3];
    type Output = f64;
    const EMPTY: [f64; 3] = [0.0; 3];

    #[inline(always)]
    fn push(state: [f64; 3], x: f64, _: usize) -> [f64; 3] {
        let scale = Self::scale_for(x.abs());
        Self::merge(state, Self::at_scale((x * scale) * (x * scale), scale))
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[f64; 3]; N] {
        let ordinary =
            |squares: f64| (squares >= power_of_two(-900)) & (squares < power_of_two(900));
        let plain = sums(lines, |_, x| x * x);
        if plain.iter().fold(true, |all, &squares| all & ordinary(squares)) {
            return each(|line| [0.0, plain[line], 0.0]);
        }
        let (greatest, least) = (Greatest::over(lines), Least::over(lines));
        let scales: [f64; N] = each(
            #[inline(always)]
            |line| {
                let largest = greatest[line].cast::<f64>().max(-least[line].cast::<f64>());
                if ordinary(plain[line]) { 1.0 } else { Self::scale_for(largest) }
            },
        );
        let scaled = sums(lines, |line, x| (x * scales[line]) * (x * scales[line]));
        each(
            #[inline(always)]
            |line| Self::at_scale(scaled[line], scales[line]),
        )
    }

    #[inline(always)]
    fn merge(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
        [a[0] + b[0], a[1] + b[1], a[2] + b[2]]
    }

    #[inline(always)]
    fn finish([tiny, ordinary, huge]: [f64; 3], _: usize) -> f64 {
        let (larger, smaller, scale) = match (huge != 0.0, ordinary != 0.0) {
            (true, _) => (huge, ordinary, Self::UP),
            (false, true) => (ordinary, tiny, 1.0),
            (false, false) => (tiny, 0.0, Self::DOWN),
        };
        (larger + smaller * Self::DOWN * Self::DOWN).sqrt() * scale
    }
}

/// The state is the greatest entry, and the sum of `exp(x - greatest)` over the others. Leaving
/// its own 1 out keeps the digits of `logsumexp([0, -40])`.
pub struct LogSumExp;

impl Fold for LogSumExp {
    type Entry = f64;
    type State = [f64; 2];
    type Output = f64;
    const EMPTY: [f64; 2] = [f64::NEG_INFINITY, 0.0];

    #[inline(always)]
    fn push(state: [f64; 2], x: f64, _: usize) -> [f64; 2] {
        Self::merge(state, [x, 0.0])
    }

    #[inline(always)]
    fn run<const N: usize>(lines: impl Lines<N>) -> [[f64; 2]; N] {
        let greatest = Greatest::over(lines);
        let greatest: [f64; N] = each(|line| greatest[line].cast());
        let ties = sums(lines, |line, x| f64::from(x == greatest[line]));
        let below = sums(
            lines,
            #[inline(always)]
            |line, x| {
                let ratio = exp(x - greatest[line]);
                if x < greatest[line] { ratio } else { 0.0 }
            },
        );
        each(|line| [greatest[line], below[line] + (ties[line] - 1.0)])
    }

    #[inline(always)]
    fn merge([a, a_rest]: [f64; 2], [b, b_rest]: [f64; 2]) -> [f64; 2] {
        // Equal infinities have no difference.
        let ratio = exp(if a == b { 0.0 } else { -(a - b).abs() });
        let (kept, scaled) = if a < b { (b_rest, a_rest) } else { (a_rest, b_rest) };
        [number::max(a, b), kept + (scaled + 1.0) * ratio]
    }

    #[inline(always)]
    fn finish([greatest, rest]: [f64; 2], _: usize) -> f64 {
        greatest + log1p(rest)
    }
}
