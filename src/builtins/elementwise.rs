//! Functions of one entry at a time. All go leaf by leaf through containers.

use super::Call;
use super::Rule::Direct;
use crate::emit::{Builder, Checked, Ty, Val, common_dtype};
use crate::ops::{BinaryOp, UnaryOp};

table! {
    /// The absolute value of each entry. Integers stay integers.
    "abs(x)" => Direct(unary), "abs([-2, 3])";
    /// -1, 0 or 1 for each entry, and NaN for NaN. Integers stay integers.
    "sign(x)" => Direct(unary), "sign([-2, 0, 3])";
    /// The square root of each entry; NaN below 0.
    "sqrt(x)" => Direct(unary), "sqrt([4, 9])";
    /// e to the power of each entry. The matrix exponential is `expm`.
    "exp(x)" => Direct(unary), "exp([0, 1])";
    /// `exp(x) - 1`, accurate near 0.
    "expm1(x)" => Direct(unary), "expm1(1e-20)";
    /// The natural logarithm of each entry; `-inf` at 0 and NaN below it.
    "log(x)" => Direct(unary), "log([1, 10])";
    /// `log(1 + x)`, accurate near 0.
    "log1p(x)" => Direct(unary), "log1p(1e-20)";
    /// The base-2 logarithm of each entry.
    "log2(x)" => Direct(unary), "log2([1, 8])";
    /// The base-10 logarithm of each entry.
    "log10(x)" => Direct(unary), "log10([1, 1000])";
    /// The sine of each entry, an angle in radians.
    "sin(x)" => Direct(unary), "sin(pi / 2)";
    /// The cosine of each entry, an angle in radians.
    "cos(x)" => Direct(unary), "cos([0, pi])";
    /// The tangent of each entry, an angle in radians.
    "tan(x)" => Direct(unary), "tan(pi / 4)";
    /// The inverse sine of each entry, from -π/2 to π/2; NaN outside -1 to 1.
    "asin(x)" => Direct(unary), "asin(1)";
    /// The inverse cosine of each entry, from 0 to π; NaN outside -1 to 1.
    "acos(x)" => Direct(unary), "acos(-1)";
    /// The inverse tangent of each entry, from -π/2 to π/2.
    "atan(x)" => Direct(unary), "atan(1)";
    /// The angle of the point (x, y), from -π to π.
    "atan2(y, x)" => Direct(|b, call| binary(b, call, ["y", "x"])), "atan2([1, -1], -1)";
    /// The hyperbolic sine of each entry.
    "sinh(x)" => Direct(unary), "sinh([0, 1])";
    /// The hyperbolic cosine of each entry.
    "cosh(x)" => Direct(unary), "cosh([0, 1])";
    /// The hyperbolic tangent of each entry.
    "tanh(x)" => Direct(unary), "tanh([0, 1])";
    /// The error function of each entry. The normal distribution function is
    /// `erfc(-x / sqrt(2)) / 2`.
    "erf(x)" => Direct(unary), "erf([0, 1])";
    /// `1 - erf(x)`, accurate for large `x`.
    "erfc(x)" => Direct(unary), "erfc(10)";
    /// The logarithm of the absolute value of the gamma function: `lgamma(n + 1)` is log n!.
    "lgamma(x)" => Direct(unary), "exp(lgamma(5))";
    /// Rounds each entry down, keeping its type.
    "floor(x)" => Direct(unary), "floor([1.7, -1.7])";
    /// Rounds each entry up, keeping its type.
    "ceil(x)" => Direct(unary), "ceil([1.2, -1.2])";
    /// Rounds each entry to the nearest whole number, and a half to the even one, keeping its type.
    "round(x)" => Direct(unary), "round([0.5, 1.5, 2.5])";
    /// `1 / (1 + exp(-x))`, without overflow.
    "sigmoid(x)" => Direct(unary), "sigmoid([-800, 0, 800])";
    /// `max(0, x)`. Integers stay integers, and NaN stays NaN.
    "relu(x)" => Direct(unary), "relu([-1, 2])";
    /// `log(1 + exp(x))`, without overflow.
    "softplus(x)" => Direct(unary), "softplus([0, 800])";
    /// Whether each entry is NaN.
    "isnan(x)" => Direct(unary), "isnan([1, nan])";
    /// Whether each entry is `inf` or `-inf`.
    "isinf(x)" => Direct(unary), "isinf([1, -inf])";
    /// Whether each entry is neither infinite nor NaN.
    "isfinite(x)" => Direct(unary), "isfinite([1, inf, nan])";
    /// `min(max(x, low), high)`. One of the three has the result's shape, and NaN stays NaN.
    "clip(x, low, high)" => Direct(clip), "clip([-2, 0.5, 3], 0, 1)";
    /// `a` where the bool `c` is true, and `b` elsewhere. One of the three has the result's shape.
    /// The side that is not chosen adds nothing to a derivative, even when it is NaN.
    "where(c, a, b)" => Direct(choose), "x = [-4, 9]\nwhere(x > 0, sqrt(x), 0)";
    /// `p*a + q*b`.
    "add_scaled(a, b, p, q)" => Direct(add_scaled), "add_scaled([1, 2], [10, 20], 2, -1)";
    /// `(a - b)^2`.
    "squared_diff(a, b)" => Direct(pair), "squared_diff([1, 2], [3, 5])";
    /// `a`, at the shape and element type that `a + b` has.
    "first(a, b)" => Direct(pair), "first(2, zeros(1, 3))";
    /// `b`, at the shape and element type that `a + b` has.
    "second(a, b)" => Direct(pair), "second(zeros(2, 2), [1, 2])";
    /// 1 where `a > threshold` and `b > threshold` differ, and 0 elsewhere, in the element type of
    /// `a` and `b`.
    "classification_error(a, b, threshold=0.5)" => Direct(classification_error),
        "mean(classification_error([0.9, 0.2, 0.6], [1, 0, 0]))";
}

fn unary(b: &mut Builder, call: &Call) -> Checked<Val> {
    let op = UnaryOp::from_name(call.name).expect("the table gives this rule only to operations");
    b.map_leaves(&[call["x"].clone()], |b, leaves| b.unary(op, &leaves[0]))
}

fn binary(b: &mut Builder, call: &Call, parameters: [&str; 2]) -> Checked<Val> {
    let op = BinaryOp::from_name(call.name).expect("the table gives this rule only to operations");
    let operands = parameters.map(|parameter| call[parameter].clone());
    b.map_leaves(&operands, |b, leaves| b.binary(op, &leaves[0], &leaves[1]))
}

pub fn pair(b: &mut Builder, call: &Call) -> Checked<Val> {
    binary(b, call, ["a", "b"])
}

/// Broadcasts first, so that a mismatch is reported under the function's name and not under that
/// of an operation it is made of.
pub fn together(b: &mut Builder, call: &Call, leaves: &[Val]) -> Checked<Vec<Val>> {
    let mut leaves =
        leaves.iter().map(|leaf| Ok(b.numeric(leaf)?.0)).collect::<Checked<Vec<_>>>()?;
    b.broadcast_together(call.name, &mut leaves)?;
    Ok(leaves)
}

fn clip(b: &mut Builder, call: &Call) -> Checked<Val> {
    let operands = ["x", "low", "high"].map(|parameter| call[parameter].clone());
    if let Some(open) = operands[1..].iter().find(|bound| bound.ty == Ty::NONE) {
        let error = b.type_error(open, "a bound for `clip`");
        return b.fail(error.help("for one bound, write `max(low, x)` or `min(high, x)`"));
    }
    b.map_leaves(&operands, |b, leaves| {
        let leaves = together(b, call, leaves)?;
        let raised = b.binary(BinaryOp::Max, &leaves[0], &leaves[1])?;
        b.binary(BinaryOp::Min, &raised, &leaves[2])
    })
}

fn choose(b: &mut Builder, call: &Call) -> Checked<Val> {
    let operands = ["c", "a", "b"].map(|parameter| call[parameter].clone());
    b.map_leaves(&operands, |b, leaves| b.select(&leaves[0], &leaves[1], &leaves[2]))
}

fn add_scaled(b: &mut Builder, call: &Call) -> Checked<Val> {
    let operands = ["a", "b", "p", "q"].map(|parameter| call[parameter].clone());
    b.map_leaves(&operands, |b, leaves| {
        let terms = together(b, call, &leaves[..2])?;
        let left = b.binary(BinaryOp::Mul, &leaves[2], &terms[0])?;
        let right = b.binary(BinaryOp::Mul, &leaves[3], &terms[1])?;
        b.binary(BinaryOp::Add, &left, &right)
    })
}

fn classification_error(b: &mut Builder, call: &Call) -> Checked<Val> {
    let threshold = b.need_scalar(&call["threshold"], "a number as the threshold")?;
    b.map_leaves(&[call["a"].clone(), call["b"].clone()], |b, leaves| {
        let leaves = together(b, call, leaves)?;
        let left = b.binary(BinaryOp::Gt, &leaves[0], &threshold)?;
        let right = b.binary(BinaryOp::Gt, &leaves[1], &threshold)?;
        let differ = b.binary(BinaryOp::Ne, &left, &right)?;
        Ok(b.cast(&differ, common_dtype(&leaves)))
    })
}
