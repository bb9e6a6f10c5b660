//! Functions of one entry, or of two.

use crate::grad::val::Val;
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::{DType, Scalar};
use std::f64::consts::{FRAC_2_SQRT_PI, LOG2_E, LOG10_E, PI};

/// The slope of `y = op(x)`.
pub fn slope<'e>(op: UnaryOp, x: Val<'e>, y: Val<'e>) -> Option<Val<'e>> {
    use UnaryOp::*;
    let circle = || ((1.0 - x) * (x + 1.0)).unary(Sqrt);
    let bell = || (-x.square()).unary(Exp);
    Some(match op {
        Square => x + x,
        Sqrt => 0.5 / y,
        Exp => y,
        Expm1 => x.unary(Exp),
        Log => 1.0 / x,
        Log1p => 1.0 / (x + 1.0),
        Log2 => LOG2_E / x,
        Log10 => LOG10_E / x,
        Sin => x.unary(Cos),
        Cos => -x.unary(Sin),
        Tan => y.square() + 1.0,
        Asin => 1.0 / circle(),
        Acos => -1.0 / circle(),
        Atan => 1.0 / (x.square() + 1.0),
        Sinh => x.unary(Cosh),
        Cosh => x.unary(Sinh),
        Tanh => 1.0 - y.square(),
        Erf => bell() * FRAC_2_SQRT_PI,
        Erfc => bell() * -FRAC_2_SQRT_PI,
        Lgamma => digamma(x),
        Sigmoid => y * x.unary(Neg).unary(Sigmoid),
        Softplus => x.unary(Sigmoid),
        _ => return None,
    })
}

/// The adjoints of `a` and `b` in `y = a op b`.
pub fn binary<'e>(
    op: BinaryOp,
    a: Val<'e>,
    b: Val<'e>,
    y: Val<'e>,
    g: Val<'e>,
) -> Option<[Val<'e>; 2]> {
    use BinaryOp::*;
    let (a, b) = (real(a), real(b));
    let choose = |second: Val<'e>| [second.select(0.0, g), second.select(g, 0.0)];
    Some(match op {
        Add | First | Second => [g, g],
        Sub => [g, -g],
        Mul => [g * b, g * a],
        MulZero => [g * b, scaled(g, a, a)],
        Div => {
            let share = g / b;
            [share, -(share * y)]
        }
        Mod => [g, -(g * a.binary(FloorDiv, b))],
        Pow => [scaled(g, b * one_power_less(a, b), b), g * (y * a.unary(UnaryOp::Log))],
        Min => choose(b.binary(Lt, a)),
        Max => choose(b.binary(Gt, a)),
        Atan2 => {
            let scale = g / (a.square() + b.square());
            [scale * b, -(scale * a)]
        }
        SquaredDiff => {
            let first = g * ((a - b) * 2.0);
            [first, -first]
        }
        _ => return None,
    })
}

/// `g * slope`, for a slope that is 0 where `factor` is, and there makes 0 of an infinite `g` too.
/// A finite `g` is left alone, so that the derivative by `factor` stays right.
pub fn scaled<'e>(g: Val<'e>, slope: Val<'e>, factor: Val<'e>) -> Val<'e> {
    match factor.constant() {
        Some(Scalar::Float(value)) if value != 0.0 => g * slope,
        _ => factor.is_zero().select(g.finite_or(0.0), g) * slope,
    }
}

/// Beside a float matrix, an operand may be an int or a bool.
pub fn real(x: Val<'_>) -> Val<'_> {
    match x.constant() {
        Some(Scalar::Int(value)) => x.emitter.of(value as f64),
        _ if x.is_matrix() => x,
        _ => x.cast(DType::F64),
    }
}

fn one_power_less<'e>(base: Val<'e>, power: Val<'e>) -> Val<'e> {
    match power.constant() {
        Some(Scalar::Float(2.0)) => base,
        Some(Scalar::Float(3.0)) => base.square(),
        _ => base.binary(BinaryOp::Pow, power - 1.0),
    }
}

/// Reflects to above 1/2, steps up by 8, and there sums the asymptotic series, whose first omitted
/// term is below 1e-15. Made of plain operations, it has derivatives of every order.
fn digamma(x: Val<'_>) -> Val<'_> {
    const BERNOULLI: [f64; 7] =
        [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];
    let reflected = x.binary(BinaryOp::Lt, 0.5);
    let near = reflected.select(1.0 - x, x);
    let far = near + 8.0;
    let ratio = 1.0 / far.square();
    let terms = BERNOULLI.iter().enumerate().rev().map(|(k, b)| b / (2 * k + 2) as f64);
    let series = terms.fold(x.emitter.of(0.0), |sum, term| (sum + term) * ratio);
    let at_far = far.unary(UnaryOp::Log) - 0.5 / far - series;
    let at_near = (0..8).rev().fold(at_far, |sum, k| sum - 1.0 / (near + f64::from(k)));
    let angle = (x - x.unary(UnaryOp::Round)) * PI;
    reflected.select(at_near - PI / angle.unary(UnaryOp::Tan), at_near)
}
