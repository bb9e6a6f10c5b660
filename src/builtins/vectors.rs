//! Functions that treat a matrix, or all the leaves of a container, as one vector.

use super::Call;
use super::Rule::Direct;
use super::elementwise::together;
use super::operands::{axis, lanes, largest, matrix, reduce, require_value, vector};
use crate::diagnostic::Code;
use crate::emit::{Builder, Checked, Mat, Test, Ty, Val, common_dtype, float_dtype};
use crate::ops::{AggregateOp, Axis, BinaryOp::*, UnaryOp};
use crate::value::{DType, Scalar};

table! {
    /// The Euclidean length of all the entries (the Frobenius norm of a matrix), of each column or
    /// row with `axis`, or of all the leaves of a container. `p` may be any positive number or
    /// `inf`, for a vector or with `axis`; giving it for a whole matrix is an error, since NumPy and
    /// MATLAB mean the operator norm by that. It does not overflow needlessly, and is 0 over nothing.
    "norm(A, p?, *, axis=none)" => Direct(norm), "print(norm([3, 4]), norm([3, -4], 1))";
    /// The sum of the products of two vectors of one length, each a row or a column. Of two
    /// containers with the same shapes, it is that sum over all their leaves, as a float.
    "dot(a, b)" => Direct(dot), "dot([1, 2, 3], [4; 5; 6])";
    /// Whether `abs(a - b) <= atol + rtol * abs(b)` everywhere, through containers. An infinity is
    /// close only to itself, and NaN to nothing.
    "allclose(a, b, rtol=1e-9, atol=1e-12)" => Direct(allclose), "allclose(0.1 + 0.2, 0.3)";
}

fn norm(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (operand, axis) = (b.present(&call["A"])?, lanes(axis(b, call)?));
    let Some(p) = call.get("p") else {
        if operand.ty.is_container() && axis == Axis::Whole {
            return container_norm(b, operand);
        }
        let matrix = matrix(b, call, "A")?;
        return b.aggregate(AggregateOp::Norm, &matrix, axis);
    };
    let text = b.quote(operand.span);
    if matches!(p.ty, Ty::Str(_)) {
        let error = b.type_error(p, "a number as `p`");
        return b.fail(error.help(format!("the Frobenius norm is plain `norm({text})`")));
    }
    let matrix = matrix(b, call, "A")?;
    if axis == Axis::Whole {
        let help = format!(
            "over all the entries it is `norm(flatten({text}), {})`, and the spectral norm is \
             `svd({text})[1][0]`",
            b.quote(p.span)
        );
        b.need_vector(&matrix, "`norm` with `p` and no `axis=`", Some(&help))?;
    }
    let (p, zero) = (b.need_scalar(p, "a number as `p`")?, b.int(0));
    let positive = b.binary(Gt, &p, &zero)?;
    let help = "to count the entries that are not 0, write `sum(x != 0)`";
    require_value(b, &positive, &p, "`norm` needs a `p` above 0", Some(help))?;
    let (matrix, p) = (b.need_float_matrix(&matrix)?, b.need_float(&p)?);
    p_norm(b, &matrix, &p, axis)
}

fn p_norm(b: &mut Builder, matrix: &Mat, p: &Val, axis: Axis) -> Checked<Val> {
    let is = |value| p.ty.constant() == Some(Scalar::Float(value));
    if is(2.0) {
        return b.aggregate(AggregateOp::Norm, matrix, axis);
    }
    let sizes = b.unary(UnaryOp::Abs, matrix)?;
    let sizes = b.need_matrix(&sizes)?;
    if is(1.0) {
        return b.aggregate(AggregateOp::Sum, &sizes, axis);
    }
    let (zero, one, top) = (b.int(0), b.int(1), largest(b, &sizes, axis));
    let top = b.binary(Max, &top, &zero)?;
    if is(f64::INFINITY) {
        return Ok(top);
    }
    // Powers of the entries over the largest cannot overflow.
    let scaled = b.binary(Div, &sizes, &top)?;
    let powers = b.binary(Pow, &scaled, p)?;
    let total = reduce(b, AggregateOp::Sum, &powers, axis)?;
    let exponent = b.binary(Div, &one, p)?;
    let root = b.binary(Pow, &total, &exponent)?;
    let result = b.binary(Mul, &top, &root)?;
    // The total is NaN when the largest is 0, infinite or NaN, and that is then the norm.
    let is_ordinary = b.binary(Ge, &total, &one)?;
    b.select(&is_ordinary, &result, &top)
}

fn container_norm(b: &mut Builder, container: Val) -> Checked<Val> {
    let zero = b.float(0.0);
    b.fold_leaves(&[container], zero, |b, leaves, so_far| {
        let own = reduce(b, AggregateOp::Norm, &leaves[0], Axis::Whole)?;
        let both = b.literal(&[vec![so_far, own]], None)?;
        reduce(b, AggregateOp::Norm, &both, Axis::Whole)
    })
}

fn dot(b: &mut Builder, call: &Call) -> Checked<Val> {
    let operands = [b.present(&call["a"])?, b.present(&call["b"])?];
    if operands.iter().any(|operand| operand.ty.is_container()) {
        return container_dot(b, &operands);
    }
    let help = "the matrix product is `A @ B`, and the sum over all entries `sum(A * B)`";
    let (x, y) = (vector(b, call, "a", help)?, vector(b, call, "b", help)?);
    b.require(vec![Test::equal(&x.len, &y.len)], |m| {
        let (left, right) = (m.operand(&x.matrix), m.operand(&y.matrix));
        m.blame(&x.matrix, x.axis);
        m.blame(&y.matrix, y.axis);
        let text = format!("`dot` needs vectors of one length, but these are {left} and {right}");
        m.error(Code::ArgumentShape, text)
    })?;
    let aligned = if x.axis == y.axis { y.matrix } else { b.transpose(&y.matrix) };
    sum_of_products(b, &x.matrix, &aligned)
}

fn container_dot(b: &mut Builder, operands: &[Val]) -> Checked<Val> {
    let zero = b.float(0.0);
    b.fold_leaves(operands, zero, |b, leaves, so_far| {
        let (x, y) = (b.need_matrix(&leaves[0])?, b.need_matrix(&leaves[1])?);
        b.require(Test::same_shape(&x.shape(), &y.shape()), |m| {
            let (left, right) = (m.operand(&x), m.operand(&y));
            let text = format!("`dot` needs leaves of one shape, but two are {left} and {right}");
            m.error(Code::ArgumentShape, text)
        })?;
        let own = sum_of_products(b, &x, &y)?;
        b.binary(Add, &so_far, &own)
    })
}

/// Small integers are widened first, so that their products do not wrap.
fn sum_of_products(b: &mut Builder, x: &Mat, y: &Mat) -> Checked<Val> {
    let x = b.cast_matrix(x, x.dtype.max(DType::I64));
    let products = b.binary(Mul, &x, y)?;
    reduce(b, AggregateOp::Sum, &products, Axis::Whole)
}

fn allclose(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (rtol, atol, yes) =
        (b.need_float(&call["rtol"])?, b.need_float(&call["atol"])?, b.bool(true));
    b.fold_leaves(&[call["a"].clone(), call["b"].clone()], yes, |b, leaves, so_far| {
        let leaves = together(b, call, leaves)?;
        let dtype = float_dtype(common_dtype(&leaves));
        let (x, y) = (b.cast(&leaves[0], dtype), b.cast(&leaves[1], dtype));
        let gap = b.binary(Sub, &x, &y)?;
        let (gap, scale) = (b.unary(UnaryOp::Abs, &gap)?, b.unary(UnaryOp::Abs, &y)?);
        let relative = b.binary(Mul, &rtol, &scale)?;
        let allowed = b.binary(Add, &atol, &relative)?;
        let (within, finite) = (b.binary(Le, &gap, &allowed)?, b.unary(UnaryOp::IsFinite, &y)?);
        let (near, equal) = (b.binary(And, &within, &finite)?, b.binary(Eq, &x, &y)?);
        let mut close = b.binary(Or, &near, &equal)?;
        if let Some(entries) = close.mat() {
            close = b.aggregate(AggregateOp::All, &entries, Axis::Whole)?;
        }
        b.binary(And, &so_far, &close)
    })
}
