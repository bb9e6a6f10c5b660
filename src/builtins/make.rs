//! Constant, counting and random matrices.

use super::Call;
use super::Rule::Direct;
use super::operands::{require_value, routine, sizes};
use super::sparse::is_sparse;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, SymbolKind, Test, Ty, Val};
use crate::ir::{Op, Routine, Size};
use crate::ops::{self, BinaryOp::*, UnaryOp};
use crate::value::{DType, Scalar};

table! {
    /// An r×c matrix of zeros. Either size may be 0.
    "zeros(r, c, *, dtype=f64)" => Direct(|b, call| filled(b, call, 0)), "zeros(2, 3)";
    /// An r×c matrix of ones.
    "ones(r, c, *, dtype=f64)" => Direct(|b, call| filled(b, call, 1)), "ones(2, 3, dtype=i32)";
    /// An r×c matrix with the number `x` in every entry. Without `dtype` it is `f64`, or `bool`
    /// for a bool.
    "full(r, c, x, *, dtype?)" => Direct(full), "full(2, 2, 0.5)";
    /// The n×n identity matrix.
    "eye(n, *, dtype=f64)" => Direct(eye), "eye(3)";
    /// Zeros with the shape and element type of `x`, leaf by leaf through containers.
    "zeros_like(x)" => Direct(zeros_like), "zeros_like((W = [1, 2; 3, 4], b = 0.5))";
    /// The column of `a + k*step` for k = 0, 1, …, as far as these come before `b`, which is never
    /// included. `range(n)` is 0 to n - 1. It is `i64` when every argument is an int, and `f64`
    /// otherwise. The step may be negative but not 0; a range that ends before it starts is 0×1.
    "range(a, b?, step=1)" => Direct(range), "range(0, 1, 0.25)";
    /// A column of `n` evenly spaced floats whose first is exactly `a` and whose last is exactly
    /// `b`. With n = 1 it holds `a`.
    "linspace(a, b, n)" => Direct(linspace), "linspace(0, 1, 5)";
    /// An r×c matrix of uniform random numbers, at least 0 and below 1, in `f64` or `f32`.
    "rand(r, c, *, dtype=f64)" => Direct(|b, call| random(b, call, Routine::Uniform)), "rand(2, 3)";
    /// An r×c matrix of standard normal random numbers, in `f64` or `f32`.
    "randn(r, c, *, dtype=f64)" => Direct(|b, call| random(b, call, Routine::Normal)), "randn(2, 3)";
    /// An r×c `i64` matrix of random integers, at least `low` and below `high`.
    "randint(r, c, low, high)" => Direct(randint), "randint(1, 5, 1, 7)";
    /// An `i64` column of 0 to n - 1 in random order.
    "randperm(n)" => Direct(randperm), "randperm(4)";
    /// Restarts the random numbers. Every script starts at `seed(0)`, and draws the same numbers
    /// with any number of threads.
    "seed(n)" => Direct(seed), "seed(42)\nrand(1, 3)";
}

fn filled(b: &mut Builder, call: &Call, entry: i64) -> Checked<Val> {
    let (shape, dtype, entry) = (sizes(b, call)?, b.need_dtype(&call["dtype"])?, b.int(entry));
    Ok(b.fill(&entry, dtype, shape).val)
}

fn full(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (shape, entry) = (sizes(b, call)?, b.need_scalar(&call["x"], "a number to fill with")?);
    let dtype = match call.get("dtype") {
        Some(dtype) => b.need_dtype(dtype)?,
        None if matches!(entry.ty, Ty::Bool(_)) => DType::Bool,
        None => DType::F64,
    };
    Ok(b.fill(&entry, dtype, shape).val)
}

fn eye(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (n, dtype, one) = (b.need_count(&call["n"])?, b.need_dtype(&call["dtype"])?, b.int(1));
    let ones = b.fill(&one, dtype, [n.clone(), 1.into()]);
    Ok(routine(b, Routine::Diag, &[&ones], Ty::matrix(dtype, [n.clone(), n])))
}

fn zeros_like(b: &mut Builder, call: &Call) -> Checked<Val> {
    b.map_leaves(&[call["x"].clone()], |b, leaves| {
        let ((leaf, dtype), zero) = (b.numeric(&leaves[0])?, b.int(0));
        Ok(match leaf.mat() {
            Some(matrix) => {
                let is_sparse = is_sparse(b, &matrix);
                b.choose(&is_sparse, |b, is_sparse| {
                    if !is_sparse {
                        return Ok(b.fill(&zero, dtype, matrix.shape()).val);
                    }
                    // A conversion would mark a dense script as one that makes sparse matrices.
                    let nowhere = b.binary(Lt, &matrix, &matrix)?;
                    Ok(b.cast(&nowhere, dtype))
                })?
            }
            None => b.cast(&zero, dtype),
        })
    })
}

fn range(b: &mut Builder, call: &Call) -> Checked<Val> {
    let zero = b.int(0);
    let (start, end) = call.get("b").map_or((&zero, &call["a"]), |end| (&call["a"], end));
    let start = b.need_scalar(start, "a number")?;
    let end = b.need_scalar(end, "a number")?;
    let step = b.need_scalar(&call["step"], "a number")?;
    let moves = b.binary(Ne, &step, &zero)?;
    require_value(b, &moves, &step, "`range` needs a step other than 0", None)?;

    let has_float = [&start, &end, &step].iter().any(|val| matches!(val.ty, Ty::Float(_)));
    let dtype = if has_float { DType::F64 } else { DType::I64 };
    let [start, end, step] = [start, end, step].map(|val| b.cast(&val, dtype));
    let count = if has_float { float_count } else { int_count }(b, [&start, &end, &step])?;
    let mut entries = b.iota(&count).val;
    if step.ty.constant() != Some(Scalar::Int(1)) {
        entries = b.binary(Mul, &entries, &step)?;
    }
    if start.ty.constant() != Some(Scalar::Int(0)) {
        entries = b.binary(Add, &start, &entries)?;
    }
    Ok(entries)
}

/// In the form that a slice's length has, so that the two compare equal.
fn int_count(b: &mut Builder, [start, end, step]: [&Val; 3]) -> Checked<Size> {
    let (one, direction) = (b.int(1), b.unary(UnaryOp::Sign, step)?);
    let stride = b.unary(UnaryOp::Abs, step)?;
    let mut count = b.binary(Sub, end, start)?;
    for (op, operand) in [(Mul, &direction), (Sub, &one), (FloorDiv, &stride), (Add, &one)] {
        count = b.binary(op, &count, operand)?;
    }
    let count = b.need_size(&count)?;
    Ok(if b.is_nonnegative(&count) { count } else { b.size_op(Max, &count, &0.into()) })
}

fn float_count(b: &mut Builder, args: [&Val; 3]) -> Checked<Size> {
    if let [Some(Scalar::Float(start)), Some(Scalar::Float(end)), Some(Scalar::Float(step))] =
        args.map(|arg| arg.ty.constant())
        && let Some(count) = ops::range_count(start, end, step)
    {
        return Ok(count.into());
    }
    let count = routine(b, Routine::RangeCount, &args, Ty::Int(Size::UNKNOWN));
    b.symbol_mut(count.id()).kind = SymbolKind::Size;
    b.need_size(&count)
}

fn linspace(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (start, end) = (b.need_float(&call["a"])?, b.need_float(&call["b"])?);
    let count = b.need_count(&call["n"])?;
    let gaps = b.size_op(Sub, &count, &1.into());
    let gaps = b.size_op(Max, &gaps, &1.into());
    let (gaps, k) = (b.size(&gaps), b.iota(&count));
    let width = b.binary(Sub, &end, &start)?;
    let step = b.binary(Div, &width, &gaps)?;
    let offsets = b.binary(Mul, &k, &step)?;
    let entries = b.binary(Add, &start, &offsets)?;
    let zero = b.int(0);
    [(zero, start), (gaps, end)].iter().try_fold(entries, |entries, (position, exact)| {
        let is_there = b.binary(Eq, &k, position)?;
        b.select(&is_there, exact, &entries)
    })
}

fn random(b: &mut Builder, call: &Call, distribution: Routine) -> Checked<Val> {
    let (shape, dtype) = (sizes(b, call)?, b.need_dtype(&call["dtype"])?);
    if !dtype.is_float() {
        let span = call["dtype"].span;
        let message = format!("`{}` gives floats, which {dtype} cannot hold", call.name);
        let help = match dtype {
            DType::Bool => "for random bools, compare: `rand(r, c) < 0.5`",
            _ => "for random integers, use `randint(r, c, low, high)`",
        };
        let error = Diagnostic::error(Code::ElementType, message).at(span);
        return b.fail(error.label(span, "must be `f64` or `f32`").help(help));
    }
    let args = b.size_ids(&shape);
    Ok(b.emit_matrix(Op::Routine(distribution), &args, dtype, shape).val)
}

fn randint(b: &mut Builder, call: &Call) -> Checked<Val> {
    let shape = sizes(b, call)?;
    let (low, high) = (b.need_size(&call["low"])?, b.need_size(&call["high"])?);
    b.require_early(vec![Test::at_most(&low + &1.into(), high.clone())], |m| {
        let (low, high) = (m.size(&low), m.size(&high));
        m.error(Code::BadValue, format!("`randint` has nothing to draw from {low} up to {high}"))
            .label(call["low"].span, low)
            .label(call["high"].span, high)
            .note("`high` is never drawn, so it must be above `low`")
    })?;
    let args = b.size_ids(&[shape[0].clone(), shape[1].clone(), low, high]);
    Ok(b.emit_matrix(Op::Routine(Routine::RandInt), &args, DType::I64, shape).val)
}

fn randperm(b: &mut Builder, call: &Call) -> Checked<Val> {
    let n = b.need_count(&call["n"])?;
    let count = b.size(&n);
    Ok(routine(b, Routine::RandPerm, &[&count], Ty::matrix(DType::I64, [n, 1.into()])))
}

fn seed(b: &mut Builder, call: &Call) -> Checked<Val> {
    let n = b.need_int(&call["n"])?;
    Ok(b.emit_effect(Op::Routine(Routine::Seed), &n.ids))
}
