//! One result for a whole matrix, for each column or for each row.

use super::Rule::Direct;
use super::operands::{axis, lanes, matrix, reduce, require_value, routine, square};
use super::{Call, elementwise, shape};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Mat, Ty, Val, float_dtype};
use crate::ir::Routine;
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::DType;

table! {
    /// The sum of the entries: a number, or 1×m with `axis=0`, or n×1 with `axis=1`. Bools and
    /// integers add up as `i64`. Over nothing it is 0. NaN spreads, unless `skipnan=true` leaves it
    /// out.
    "sum(A, *, axis=none, skipnan=false)" => Direct(plain), "sum([1, 2; 3, 4], axis=0)";
    /// The product of the entries, with `axis` and `skipnan` as in `sum`. Bools and integers
    /// multiply as `i64`. Over nothing it is 1.
    "prod(A, *, axis=none, skipnan=false)" => Direct(plain), "prod([1, 2; 3, 4])";
    /// The mean of the entries, as a float, with `axis` and `skipnan` as in `sum`. Over nothing it
    /// is NaN.
    "mean(A, *, axis=none, skipnan=false)" => Direct(plain), "mean([1, nan, 3], skipnan=true)";
    /// `min(a)` is the smallest entry, with `axis` and `skipnan` as in `sum`; over nothing it is an
    /// error, and with only NaN to skip it is NaN. `min(a, b)` is the smaller of each pair of
    /// entries, leaf by leaf through containers. NaN spreads through both.
    "min(a, b?, *, axis=none, skipnan=false)" => Direct(extreme), "min([1, 5; 4, 2], axis=1)";
    /// `max(a)` is the largest entry, with `axis` and `skipnan` as in `sum`; over nothing it is an
    /// error, and with only NaN to skip it is NaN. `max(a, b)` is the larger of each pair of
    /// entries, leaf by leaf through containers. NaN spreads through both.
    "max(a, b?, *, axis=none, skipnan=false)" => Direct(extreme), "max(0, [-1, 2])";
    /// The variance: squared differences from the mean, summed and divided by n - `ddof`; NaN when
    /// that is not positive. The default gives the sample variance, and `ddof=0` NumPy's. `axis`
    /// and `skipnan` are as in `sum`.
    "var(A, *, axis=none, ddof=1, skipnan=false)" => Direct(spread), "var([1, 2, 3, 4])";
    /// The standard deviation: the square root of `var`, with the same arguments.
    "std(A, *, axis=none, ddof=1, skipnan=false)" => Direct(spread), "std([1, 2; 3, 6], axis=0)";
    /// The middle entry, or the mean of the two middle ones, with `axis` and `skipnan` as in `sum`.
    /// Over nothing it is NaN.
    "median(A, *, axis=none, skipnan=false)" => Direct(quantile), "median([1, 2, 3, 10])";
    /// The value a fraction `q` of the way through the sorted entries, interpolated linearly. `q`
    /// is one number from 0 to 1; `axis` and `skipnan` are as in `sum`. Over nothing it is NaN.
    "quantile(A, q, *, axis=none, skipnan=false)" => Direct(quantile), "quantile(range(5), 0.3)";
    /// The position of the first NaN, else of the first smallest entry. Without `axis`, positions
    /// count row by row. Over nothing it is an error.
    "argmin(A, *, axis=none)" => Direct(plain), "argmin([3, 1; 0, 2], axis=1)";
    /// The position of the first NaN, else of the first largest entry. Without `axis`, positions
    /// count row by row. Over nothing it is an error.
    "argmax(A, *, axis=none)" => Direct(plain), "argmax([3, 7, 7])";
    /// Whether any entry of a bool matrix is true, with `axis` as in `sum`. Over nothing it is
    /// `false`.
    "any(A, *, axis=none)" => Direct(plain), "any([1, 2] > 1)";
    /// Whether every entry of a bool matrix is true, with `axis` as in `sum`. Over nothing it is
    /// `true`.
    "all(A, *, axis=none)" => Direct(plain), "all([1, 2] > 1)";
    /// `log(sum(exp(A)))` without overflow, with `axis` as in `sum`. Over nothing it is `-inf`.
    "logsumexp(A, *, axis=none)" => Direct(plain), "logsumexp([900, 901])";
    /// The sum of the diagonal of a square matrix.
    "trace(A)" => Direct(trace), "trace([1, 2; 3, 4])";
}

fn plain(b: &mut Builder, call: &Call) -> Checked<Val> {
    let matrix = matrix(b, call, "A")?;
    named_aggregate(b, call, &matrix)
}

fn extreme(b: &mut Builder, call: &Call) -> Checked<Val> {
    if call.get("b").is_none() {
        let matrix = matrix(b, call, "a")?;
        return named_aggregate(b, call, &matrix);
    }
    for (option, default) in [("axis", Ty::NONE), ("skipnan", Ty::Bool(Some(false)))] {
        if call[option].ty != default {
            let (name, span) = (call.name, call[option].span);
            let message = format!("`{name}` of two values is elementwise, and takes no `{option}`");
            let error = Diagnostic::error(Code::Arguments, message).label(span, "does not apply");
            return b.fail(error.note(format!("`{option}` belongs to `{name}` of one matrix")));
        }
    }
    elementwise::pair(b, call)
}

fn named_aggregate(b: &mut Builder, call: &Call, matrix: &Mat) -> Checked<Val> {
    let op = AggregateOp::from_name(call.name).expect("the table gives this rule to aggregates");
    let axis = lanes(axis(b, call)?);
    by_skipnan(b, call, matrix, |b, skip| {
        if skip { without_nan(b, op, matrix, axis) } else { b.aggregate(op, matrix, axis) }
    })
}

/// Tells `emit` whether there may be NaN to leave out.
fn by_skipnan(
    b: &mut Builder,
    call: &Call,
    matrix: &Mat,
    mut emit: impl FnMut(&mut Builder, bool) -> Checked<Val>,
) -> Checked<Val> {
    let Some(skip) = call.get("skipnan") else { return emit(b, false) };
    let skip = b.need_bool(skip)?;
    b.choose(&skip, |b, skip| emit(b, skip && matrix.dtype.is_float()))
}

/// Which entries are not NaN, and how many of those each lane has.
fn known_entries(b: &mut Builder, matrix: &Mat, axis: Axis) -> Checked<(Val, Val)> {
    let known = b.binary(BinaryOp::Eq, matrix, matrix)?;
    let count = reduce(b, AggregateOp::Sum, &known, axis)?;
    Ok((known, count))
}

fn without_nan(b: &mut Builder, op: AggregateOp, matrix: &Mat, axis: Axis) -> Checked<Val> {
    use AggregateOp::*;
    let (known, count) = known_entries(b, matrix, axis)?;
    let neutral = b.float(match op {
        Prod => 1.0,
        Min => f64::INFINITY,
        Max => f64::NEG_INFINITY,
        _ => 0.0,
    });
    let filled = b.select(&known, matrix, &neutral)?.written_as(matrix);
    let result = reduce(b, if op == Mean { Sum } else { op }, &filled, axis)?;
    match op {
        Mean => b.binary(BinaryOp::Div, &result, &count),
        Min | Max => nan_unless_positive(b, &count, &result),
        _ => Ok(result),
    }
}

fn nan_unless_positive(b: &mut Builder, count: &Val, val: &Val) -> Checked<Val> {
    let (zero, nan) = (b.int(0), b.float(f64::NAN));
    let positive = b.binary(BinaryOp::Gt, count, &zero)?;
    if positive.ty == Ty::Bool(Some(true)) {
        return Ok(val.clone());
    }
    b.select(&positive, val, &nan)
}

/// `var` and `std`. They work in `f64`, where the squares of `f32` entries cannot overflow.
fn spread(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (given, axis) = (matrix(b, call, "A")?, lanes(axis(b, call)?));
    let (wide, ddof) = (b.cast_matrix(&given, DType::F64), b.need_float(&call["ddof"])?);
    let mut result = by_skipnan(b, call, &given, |b, skip| {
        let (entries, count) = if skip {
            // The mean, in place of each NaN, adds nothing to the scatter.
            let (known, count) = known_entries(b, &wide, axis)?;
            let mean = without_nan(b, AggregateOp::Mean, &wide, axis)?;
            (b.select(&known, &wide, &mean)?, count)
        } else {
            let count = match axis {
                Axis::Whole => b.size_op(BinaryOp::Mul, &wide.rows, &wide.cols),
                _ => wide.reduced_count(axis),
            };
            (wide.val.clone(), b.size(&count))
        };
        let scatter = reduce(b, AggregateOp::Scatter, &entries, axis)?;
        let freedom = b.binary(BinaryOp::Sub, &count, &ddof)?;
        let divisor = nan_unless_positive(b, &freedom, &freedom)?;
        b.binary(BinaryOp::Div, &scatter, &divisor)
    })?;
    if call.name == "std" {
        result = b.unary(UnaryOp::Sqrt, &result)?;
    }
    Ok(b.cast(&result, float_dtype(given.dtype)))
}

/// `median` too, which has no `q`.
fn quantile(b: &mut Builder, call: &Call) -> Checked<Val> {
    let (matrix, axis) = (matrix(b, call, "A")?, axis(b, call)?);
    let (mut matrix, skip) = (b.need_float_matrix(&matrix)?, b.need_bool(&call["skipnan"])?);
    let q = match call.get("q") {
        Some(q) => fraction(b, q)?,
        None => b.float(0.5),
    };
    if axis.is_none() {
        matrix = b.column_of(&matrix);
    }
    let along = axis.unwrap_or(0);
    let mut shape = matrix.shape();
    shape[along] = 1.into();
    let (along, ty) = (b.int(along as i64), Ty::matrix(matrix.dtype, shape));
    let result = routine(b, Routine::Quantile, &[&matrix, &q, &along, &skip], ty);
    if axis.is_none() { b.need_scalar(&result, "a number") } else { Ok(result) }
}

fn fraction(b: &mut Builder, q: &Val) -> Checked<Val> {
    let q = b.need_scalar(q, "one number from 0 to 1")?;
    let (zero, one) = (b.int(0), b.int(1));
    let (above, below) = (b.binary(BinaryOp::Ge, &q, &zero)?, b.binary(BinaryOp::Le, &q, &one)?);
    let within = b.binary(BinaryOp::And, &above, &below)?;
    let help = "for a percentile, divide by 100";
    require_value(b, &within, &q, "`quantile` needs a fraction from 0 to 1", Some(help))?;
    b.need_float(&q)
}

fn trace(b: &mut Builder, call: &Call) -> Checked<Val> {
    let help = format!("`sum(diagonal({}))` works for any shape", b.quote(call["A"].span));
    square(b, call, Some(help))?;
    let diagonal = shape::diagonal(b, call)?;
    reduce(b, AggregateOp::Sum, &diagonal, Axis::Whole)
}
