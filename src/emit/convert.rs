//! Getting the kind of value that an operation needs out of the one that it was given.

use super::{Absent, Builder, Checked, Failed, Mat, MatrixTy, Test, Ty, Val, float_dtype};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Op, Size};
use crate::ops::{self, BinaryOp, UnaryOp};
use crate::syntax::ast::Name;
use crate::value::{DType, Scalar};

impl Ty {
    /// For a constant of whole numbers, scalar or matrix, the smallest and the largest.
    pub fn whole_range(&self) -> Option<(i64, i64)> {
        match self {
            Ty::Matrix(matrix) => matrix.whole,
            other => other.constant().and_then(whole_number).map(|value| (value, value)),
        }
    }
}

pub fn whole_number(value: Scalar) -> Option<i64> {
    match value {
        Scalar::Bool(value) => Some(value.into()),
        Scalar::Int(value) => Some(value),
        Scalar::Float(value) => {
            (value.fract() == 0.0 && value.abs() < 2f64.powi(63)).then_some(value as i64)
        }
    }
}

impl Builder<'_> {
    /// The value itself, checked as the script runs if it may be `none`.
    pub fn present(&mut self, val: &Val) -> Checked<Val> {
        let mut val = val.clone();
        while let (Ty::Optional(absent, _), Some((flag, inner))) = (&val.ty, val.optional()) {
            let name = self.quote(val.span);
            let error = match absent {
                Absent::None => {
                    Diagnostic::error(Code::NoneUsed, format!("`{name}` is `none` here"))
                        .label(val.span, "a value is needed")
                        .help(format!("test for it first: `if {name} != none {{ … }}`"))
                }
                Absent::Unset => {
                    Diagnostic::error(Code::Unset, format!("`{name}` has not been set"))
                        .label(val.span, "read here")
                        .note("it is set only in a branch or loop that did not run")
                }
            };
            let was_variable = *absent == Absent::Unset;
            self.require_true(&flag, &[], error.at(val.span));
            val = inner;
            if was_variable {
                break;
            }
        }
        if val.ty == Ty::Error { Err(Failed) } else { Ok(val) }
    }

    /// A number, bool or matrix.
    pub fn numeric(&mut self, val: &Val) -> Checked<(Val, DType)> {
        let val = self.present(val)?;
        match val.ty.dtype() {
            Some(dtype) => Ok((val, dtype)),
            None => self.mistyped(&val, "a number or a matrix"),
        }
    }

    /// A matrix; a number counts as 1×1.
    pub fn need_matrix(&mut self, val: &Val) -> Checked<Mat> {
        let val = self.present(val)?;
        match (val.mat(), val.ty.dtype()) {
            (Some(matrix), _) => Ok(matrix),
            (None, Some(dtype)) => {
                Ok(self.fill(&val, dtype, [1.into(), 1.into()]).written_as(&val))
            }
            (None, None) => self.mistyped(&val, "a matrix"),
        }
    }

    /// A float matrix: `f64` unless it is `f32` already.
    pub fn need_float_matrix(&mut self, val: &Val) -> Checked<Mat> {
        let matrix = self.need_matrix(val)?;
        Ok(self.cast_matrix(&matrix, float_dtype(matrix.dtype)))
    }

    /// A number or bool; a 1×1 matrix counts as one. `wanted` is what the message asks for.
    pub fn need_scalar(&mut self, val: &Val, wanted: &str) -> Checked<Val> {
        let val = self.present(val)?;
        let Some(matrix) = val.mat() else {
            return if val.ty.is_scalar() { Ok(val) } else { self.mistyped(&val, wanted) };
        };
        self.require(Test::same_shape(&matrix.shape(), &[1.into(), 1.into()]), |m| {
            let shape = m.operand(&matrix);
            m.error(Code::Type, format!("expected {wanted}, but this is a matrix ({shape})"))
                .at(val.span)
        })?;
        Ok(self.only_entry(&val))
    }

    /// The entry of a 1×1 matrix.
    pub(super) fn only_entry(&mut self, matrix: &Val) -> Val {
        let zero = self.int(0).id();
        let ty = matrix.ty.dtype().map_or(Ty::Error, Ty::scalar);
        self.emit(Op::Get, &[matrix.id(), zero, zero], ty).written_as(matrix)
    }

    /// An int; a float that holds a whole number counts as one.
    pub fn need_int(&mut self, val: &Val) -> Checked<Val> {
        let val = self.need_scalar(val, "an int")?;
        let not_whole = |shown: String| {
            Diagnostic::error(Code::Type, format!("expected a whole number, but this is {shown}"))
                .at(val.span)
                .label(val.span, shown)
                .help("`//` divides to a whole number, and `int(x)` or `round(x)` makes one")
        };
        match (&val.ty, val.ty.constant()) {
            (Ty::Int(_), _) => Ok(val),
            (Ty::Float(_), Some(constant)) => match whole_number(constant) {
                Some(value) => Ok(self.int(value).written_as(&val)),
                None => self.fail(not_whole(constant.to_string())),
            },
            (Ty::Float(_), None) => {
                let floor = self.unary(UnaryOp::Floor, &val)?;
                let is_whole = self.binary(BinaryOp::Eq, &floor, &val)?;
                self.require_true(&is_whole, &[&val], not_whole("⟦0⟧".into()));
                Ok(self.cast(&val, DType::I64))
            }
            _ => self.mistyped(&val, "an int"),
        }
    }

    /// An int as a size, which may be negative.
    pub fn need_size(&mut self, val: &Val) -> Checked<Size> {
        match self.need_int(val)?.ty {
            Ty::Int(size) => Ok(size),
            _ => Err(Failed),
        }
    }

    /// An int that may be a matrix's rows or columns.
    pub fn need_count(&mut self, val: &Val) -> Checked<Size> {
        let size = self.need_size(val)?;
        self.require(vec![Test::at_most(0, size.clone())], |m| {
            let size = m.size(&size);
            m.error(Code::BadValue, format!("a size cannot be negative, and this one is {size}"))
                .label(val.span, size)
        })?;
        Ok(size)
    }

    pub fn need_float(&mut self, val: &Val) -> Checked<Val> {
        let val = self.need_scalar(val, "a number")?;
        Ok(self.cast(&val, DType::F64))
    }

    pub fn need_bool(&mut self, val: &Val) -> Checked<Val> {
        let val = self.need_scalar(val, "a bool")?;
        if matches!(val.ty, Ty::Bool(_)) { Ok(val) } else { self.mistyped(&val, "a bool") }
    }

    /// The one bool that an `if`, `while` or `assert` tests.
    pub fn need_condition(&mut self, val: &Val) -> Checked<Val> {
        let val = self.present(val)?;
        let text = self.quote(val.span);
        if let Some(matrix) = val.mat().filter(|matrix| matrix.dtype == DType::Bool) {
            self.require(Test::same_shape(&matrix.shape(), &[1.into(), 1.into()]), |m| {
                let shape = m.operand(&matrix);
                m.error(
                    Code::Condition,
                    format!("a condition must be one bool, but this is a matrix of them ({shape})"),
                )
                .at(val.span)
                .help(format!("say which is meant: `all({text})` or `any({text})`"))
            })?;
        } else if !matches!(val.ty, Ty::Bool(_)) {
            let error = Diagnostic {
                code: Code::Condition,
                ..self.type_error(&val, "a bool as the condition")
            };
            let compare = if val.ty.is_single() {
                format!("compare it: `{text} != 0`")
            } else {
                "compare it, and use `all(…)` or `any(…)` on a matrix".into()
            };
            return self.fail(if val.ty.dtype().is_some() { error.help(compare) } else { error });
        }
        let condition = self.need_bool(&val)?;
        self.note_test(condition.id());
        Ok(condition)
    }

    pub fn need_str(&mut self, val: &Val) -> Checked<Val> {
        let val = self.present(val)?;
        if matches!(val.ty, Ty::Str(_)) { Ok(val) } else { self.mistyped(&val, "a string") }
    }

    pub fn need_dtype(&mut self, val: &Val) -> Checked<DType> {
        match &val.ty {
            Ty::DType(dtype) => Ok(*dtype),
            _ => self.mistyped(val, "an element type (`f64`, `f32`, `i64`, `i32`, `u8` or `bool`)"),
        }
    }

    /// An int that is known before the run. `what` names it in the message, as in "`axis`".
    pub fn constant_int(&mut self, val: &Val, what: &str) -> Checked<i64> {
        let size = self.need_size(val)?;
        size.constant().map_or_else(|| self.not_constant(val, what), Ok)
    }

    pub fn constant_str(&mut self, val: &Val, what: &str) -> Checked<Name> {
        if let Ty::Str(Some(text)) = self.need_str(val)?.ty {
            Ok(text)
        } else {
            self.not_constant(val, what)
        }
    }

    fn not_constant<T>(&mut self, val: &Val, what: &str) -> Checked<T> {
        let error = Diagnostic::error(Code::NotConstant, format!("{what} must be a constant"))
            .at(val.span)
            .label(val.span, "not known before the run")
            .note("a constant is a literal, an `arg`, a known size, or a variable that holds one on every path");
        self.fail(error)
    }

    /// Converts a matrix's entries, or a scalar to the scalar that such an entry widens to.
    pub fn cast(&mut self, val: &Val, dtype: DType) -> Val {
        if let Some(matrix) = val.mat() {
            return self.cast_matrix(&matrix, dtype).val;
        }
        let dtype = dtype.widened();
        if val.ty.dtype() == Some(dtype) {
            return val.clone();
        }
        match val.ty.constant().and_then(|constant| ops::scalar::cast(constant, dtype).ok()) {
            Some(constant) => self.scalar(constant),
            None => self.emit(Op::Cast, &val.ids, Ty::scalar(dtype)),
        }
        .written_as(val)
    }

    pub fn cast_matrix(&mut self, matrix: &Mat, dtype: DType) -> Mat {
        if matrix.dtype == dtype {
            return matrix.clone();
        }
        let whole = matrix.ty.whole_range().filter(|_| matches!(dtype, DType::I64 | DType::F64));
        let ty = Ty::Matrix(MatrixTy { dtype, shape: matrix.shape(), whole });
        let val = self.emit(Op::Cast, &matrix.ids, ty).written_as(matrix);
        Mat { val, dtype, ..matrix.clone() }
    }
}
