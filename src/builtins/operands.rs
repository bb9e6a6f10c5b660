//! What several groups ask of their arguments.

use super::Call;
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Builder, Checked, Mat, Test, Ty, Val, Vector};
use crate::ir::{Op, Routine, Size};
use crate::ops::{AggregateOp, Axis};
use crate::value::DType;

/// A matrix, for a function that does not go through containers.
pub fn matrix(b: &mut Builder, call: &Call, parameter: &str) -> Checked<Mat> {
    let val = b.present(&call[parameter])?;
    if val.ty.is_container() {
        let error = b.type_error(&val, &format!("a matrix for `{}`", call.name));
        let help = format!("`flatten({})` is a column of every number in it", b.quote(val.span));
        return b.fail(error.help(help));
    }
    b.need_matrix(&val)
}

pub fn vector(b: &mut Builder, call: &Call, parameter: &str, help: &str) -> Checked<Vector> {
    let matrix = matrix(b, call, parameter)?;
    b.need_vector(&matrix, &format!("`{}`", call.name), Some(help))
}

/// A square matrix, and its side.
pub fn square(b: &mut Builder, call: &Call, help: Option<String>) -> Checked<(Mat, Size)> {
    let matrix = matrix(b, call, "A")?;
    b.require(vec![Test::equal(&matrix.rows, &matrix.cols)], |m| {
        let shape = m.operand(&matrix);
        m.blame(&matrix, 0);
        m.blame(&matrix, 1);
        let text = format!("`{}` needs a square matrix, but this is {shape}", call.name);
        help.into_iter().fold(m.error(Code::ArgumentShape, text), Diagnostic::help)
    })?;
    let side = b.best_known([&matrix.rows, &matrix.cols]);
    Ok((matrix, side))
}

/// The sizes `r` and `c`.
pub fn sizes(b: &mut Builder, call: &Call) -> Checked<[Size; 2]> {
    Ok([b.need_count(&call["r"])?, b.need_count(&call["c"])?])
}

/// `axis`: 0, 1 or `none`.
pub fn axis(b: &mut Builder, call: &Call) -> Checked<Option<usize>> {
    let val = &call["axis"];
    if val.ty == Ty::NONE {
        return Ok(None);
    }
    let number = b.constant_int(val, "`axis`")?;
    if let 0 | 1 = number {
        return Ok(Some(number as usize));
    }
    let error = Diagnostic::error(Code::BadValue, format!("`{}` has no axis {number}", call.name))
        .at(val.span)
        .label(val.span, "must be 0 or 1")
        .note("`axis=0` works down each column, and `axis=1` along each row");
    b.fail(match number {
        2 => error.help("axes count from 0: MATLAB's 2 is `axis=1`").fix(val.span, "1"),
        -1 => error.help("the last axis is `axis=1`").fix(val.span, "1"),
        -2 => error.help("the first axis is `axis=0`").fix(val.span, "0"),
        _ => error,
    })
}

/// What an aggregate down (0) or along (1) an axis gives one result for.
pub fn lanes(axis: Option<usize>) -> Axis {
    axis.map_or(Axis::Whole, |axis| [Axis::EachColumn, Axis::EachRow][axis])
}

/// The matrix `A` and the axis to work along, which only a vector may leave out.
pub fn along(b: &mut Builder, call: &Call) -> Checked<(Mat, usize)> {
    let matrix = matrix(b, call, "A")?;
    if let Some(axis) = axis(b, call)? {
        return Ok((matrix, axis));
    }
    let (name, text) = (call.name, b.quote(matrix.span));
    let help = format!(
        "write `{name}({text}, axis=0)` to work down each column, or `axis=1` along each row"
    );
    let vector = b.need_vector(&matrix, &format!("`{name}` without `axis=`"), Some(&help))?;
    Ok((vector.matrix, vector.axis))
}

/// An aggregate of what elementwise operations gave, which may be a scalar.
pub fn reduce(b: &mut Builder, op: AggregateOp, val: &Val, axis: Axis) -> Checked<Val> {
    let matrix = b.need_matrix(val)?;
    b.aggregate(op, &matrix, axis)
}

/// The maximum of each lane of a float matrix, which is `-inf` for an empty one.
pub fn largest(b: &mut Builder, matrix: &Mat, axis: Axis) -> Val {
    let ty = matrix.reduced_type(matrix.dtype, axis);
    b.emit(Op::Aggregate(AggregateOp::Max, axis), &matrix.ids, ty)
}

/// As `i64`; a float that is not a whole number fails.
pub fn whole_numbers(b: &mut Builder, matrix: &Mat) -> Mat {
    if matrix.dtype.is_float() && matrix.ty.whole_range().is_none() {
        let op = Op::Routine(Routine::WholeNumbers);
        return b.emit_matrix(op, &matrix.ids, DType::I64, matrix.shape());
    }
    b.cast_matrix(matrix, DType::I64)
}

pub fn routine(b: &mut Builder, routine: Routine, args: &[&Val], result: Ty) -> Val {
    let args: Vec<_> = args.iter().map(|arg| arg.id()).collect();
    b.emit(Op::Routine(routine), &args, result)
}

/// The routine that has the name of the function being called.
pub fn namesake(call: &Call) -> Routine {
    Routine::from_name(call.name).expect("the table gives this rule only to routines")
}

/// Requires `holds` of a scalar argument, before the run if it is a constant. `rule` starts the
/// message, as in "`q` must lie between 0 and 1".
pub fn require_value(
    b: &mut Builder,
    holds: &Val,
    val: &Val,
    rule: &str,
    help: Option<&str>,
) -> Checked<()> {
    let shown = val.ty.constant().map_or("⟦0⟧".into(), |value| value.to_string());
    let error = Diagnostic::error(Code::BadValue, format!("{rule}, but this is {shown}"));
    let error = help.into_iter().fold(error.at(val.span).label(val.span, shown), Diagnostic::help);
    if holds.ty == Ty::Bool(Some(false)) && val.ty.constant().is_some() {
        return b.fail(error);
    }
    b.require_true(holds, &[val], error);
    Ok(())
}
