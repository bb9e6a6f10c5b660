//! Elementwise operations: their element types, their constants and their checks.

use super::{Builder, Checked, Test, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Op, Size};
use crate::ops::{self, AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::{DType, Scalar};

/// The element type in which operands meet: a scalar takes the matrices' type where it can.
pub fn common_dtype<'v>(operands: impl IntoIterator<Item = &'v Val> + Clone) -> DType {
    let of = |matrices: bool| {
        operands
            .clone()
            .into_iter()
            .filter(|val| val.ty.is_scalar() != matrices)
            .filter_map(|val| val.ty.dtype())
            .max()
    };
    match (of(true), of(false)) {
        (Some(matrix), Some(DType::F64)) if !matrix.is_float() => DType::F64,
        (Some(DType::Bool), Some(scalar)) => scalar,
        (matrix, scalar) => matrix.or(scalar).unwrap_or(DType::F64),
    }
}

/// The element type in which a function of floats works.
pub fn float_dtype(dtype: DType) -> DType {
    if dtype.is_float() { dtype } else { DType::F64 }
}

fn as_number(dtype: DType) -> DType {
    if dtype == DType::Bool { DType::I64 } else { dtype }
}

impl Builder<'_> {
    /// On a number or a matrix. Integers become `f64` for the functions that need floats.
    pub fn unary(&mut self, op: UnaryOp, val: &Val) -> Checked<Val> {
        let (val, dtype) = self.numeric(val)?;
        let dtype = match op {
            UnaryOp::Not => self.logical_operand("not", &val).map(|()| dtype)?,
            UnaryOp::Floor | UnaryOp::Ceil | UnaryOp::Round if !dtype.is_float() => return Ok(val),
            _ if op.result(DType::I64).is_some() => as_number(dtype),
            _ => float_dtype(dtype),
        };
        let val = self.cast(&val, dtype);
        if let Some(Ok(folded)) = val.ty.constant().map(|constant| ops::scalar::unary(op, constant))
        {
            return Ok(self.scalar(folded));
        }
        let result = op.result(dtype).expect("the operand was converted to suit the operation");
        let ty = match (&val.ty, op) {
            (Ty::Int(size), UnaryOp::Neg) => Ty::Int(&Size::from(0) - size),
            (Ty::Int(size), UnaryOp::Square) => Ty::Int(self.int_result(BinaryOp::Mul, size, size)),
            (Ty::Matrix(matrix), _) => Ty::matrix(result, matrix.shape.clone()),
            _ => Ty::scalar(result),
        };
        Ok(self.emit(Op::Unary(op), &val.ids, ty))
    }

    /// On numbers and matrices, with broadcasting. `Pow` gives a float; see `integer_power`.
    pub fn binary(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Checked<Val> {
        use BinaryOp::*;
        let mut operands = [self.numeric(a)?.0, self.numeric(b)?.0];
        let common = common_dtype(&operands);
        let (op, dtype) = match op {
            And | Or => {
                operands.iter().try_for_each(|operand| self.logical_operand(op.name(), operand))?;
                (op, common)
            }
            Mul if common == DType::Bool => (And, common),
            Div | Pow | Atan2 | MulZero => (op, float_dtype(common)),
            Min | Max | First | Second => (op, common),
            _ if op.is_comparison() => (op, comparison_dtype(common, &operands)),
            _ => (op, as_number(common)),
        };
        let shape = self.unify(op.symbol().unwrap_or(op.name()), dtype, &mut operands)?;
        if matches!(op, FloorDiv | Mod) && shape.is_some() && !dtype.is_float() {
            self.require_nonzero(&operands[1])?;
        }
        Ok(self.apply(op, dtype, &operands, shape))
    }

    /// `base ^ power` for a power written as a non-negative int literal, which keeps integers.
    pub fn integer_power(&mut self, base: &Val, power: i64) -> Checked<Val> {
        let (base, dtype) = self.numeric(base)?;
        let dtype = as_number(dtype);
        match power {
            2 => self.unary(UnaryOp::Square, &base),
            3 | 4 if dtype.is_float() => {
                let square = self.unary(UnaryOp::Square, &base)?;
                self.binary(BinaryOp::Mul, &square, if power == 3 { &base } else { &square })
            }
            _ => {
                let mut operands = [base, self.int(power)];
                let shape = self.unify("^", dtype, &mut operands)?;
                Ok(self.apply(BinaryOp::Pow, dtype, &operands, shape))
            }
        }
    }

    /// `where(condition, a, b)` on numbers and matrices.
    pub fn select(&mut self, condition: &Val, a: &Val, b: &Val) -> Checked<Val> {
        let mut operands = [self.numeric(condition)?.0, self.numeric(a)?.0, self.numeric(b)?.0];
        self.logical_operand("where", &operands[0])?;
        let dtype = common_dtype(&operands[1..]);
        for operand in &mut operands[1..] {
            *operand = self.operand_of(operand, dtype)?;
        }
        let shape = self.broadcast_together("where", &mut operands)?;
        let ty = shape.map_or(Ty::scalar(dtype), |shape| Ty::matrix(dtype, shape));
        Ok(self.emit(Op::Select, &operands.map(|operand| operand.id()), ty))
    }

    /// Converts operands to `dtype` and broadcasts them; gives the shape if any is a matrix.
    fn unify(
        &mut self,
        operator: &str,
        dtype: DType,
        operands: &mut [Val],
    ) -> Checked<Option<[Size; 2]>> {
        for operand in operands.iter_mut() {
            *operand = self.operand_of(operand, dtype)?;
        }
        self.broadcast_together(operator, operands)
    }

    /// Converts to an element type that is no narrower, except that an int must be shown to fit.
    pub(super) fn operand_of(&mut self, val: &Val, dtype: DType) -> Checked<Val> {
        if let (Ty::Int(size), DType::U8 | DType::I32, Some((low, high))) =
            (&val.ty, dtype, dtype.integer_range())
        {
            self.require(
                vec![Test::at_most(low, size.clone()), Test::at_most(size.clone(), high)],
                |m| {
                    let value = m.size(size);
                    m.error(
                        Code::ElementType,
                        format!("{value} does not fit in {dtype}, which holds {low} to {high}"),
                    )
                    .label(val.span, value)
                    .help("convert the matrix first, with `i64(…)` or `f64(…)`")
                },
            )?;
        }
        Ok(self.cast(val, dtype))
    }

    fn apply(
        &mut self,
        op: BinaryOp,
        dtype: DType,
        [a, b]: &[Val; 2],
        shape: Option<[Size; 2]>,
    ) -> Val {
        if let (Some(a), Some(b)) = (a.ty.constant(), b.ty.constant())
            && let Ok(folded) = ops::scalar::binary(op, a, b)
        {
            return self.scalar(folded);
        }
        let result = op.result(dtype).expect("the operands were converted to suit the operation");
        let ty = match (&a.ty, &b.ty, shape) {
            (_, _, Some(shape)) => Ty::matrix(result, shape),
            (Ty::Int(a), Ty::Int(b), _) if op.is_comparison() => match self.compare_sizes(op, a, b)
            {
                Some(known) => return self.bool(known),
                None => Ty::Bool(None),
            },
            (Ty::Int(a), Ty::Int(b), _) => Ty::Int(self.int_result(op, a, b)),
            _ => Ty::scalar(result),
        };
        self.emit(Op::Binary(op), &[a.id(), b.id()], ty)
    }

    fn compare_sizes(&self, op: BinaryOp, a: &Size, b: &Size) -> Option<bool> {
        let gap = Scalar::Int((a - b).constant()?);
        let result = ops::scalar::binary(op, gap, Scalar::Int(0)).ok()?;
        Some(result == Scalar::Bool(true))
    }

    fn logical_operand(&mut self, operator: &str, val: &Val) -> Checked<()> {
        if val.ty.dtype() == Some(DType::Bool) {
            return Ok(());
        }
        let error = self.type_error(val, &format!("bools for `{operator}`"));
        self.fail(error.help(format!("compare it: `{} != 0`", self.quote(val.span))))
    }

    /// Checking first keeps every elementwise operation total, so that it can be fused and moved.
    fn require_nonzero(&mut self, divisor: &Val) -> Checked<()> {
        let zero = self.int(0);
        let mut nonzero = self.binary(BinaryOp::Ne, divisor, &zero)?;
        if let Some(matrix) = nonzero.mat() {
            nonzero = self.aggregate(AggregateOp::All, &matrix, Axis::Whole)?;
        }
        let label = if divisor.ty.is_scalar() { "this is 0" } else { "this holds a 0" };
        self.require_true(
            &nonzero,
            &[],
            Diagnostic::error(Code::DivideByZero, "integer division by zero")
                .label(divisor.span, label),
        );
        Ok(())
    }
}

/// An int that the matrix's type may not hold is compared in a wider one, and so exactly.
fn comparison_dtype(common: DType, operands: &[Val]) -> DType {
    let (wider, (low, high)) = match common {
        DType::F32 => (DType::F64, (-(1 << 24), 1 << 24)),
        _ => (common.widened(), common.integer_range().unwrap_or_default()),
    };
    let may_not_fit = |val: &Val| matches!(&val.ty, Ty::Int(size) if !size.constant().is_some_and(|value| (low..=high).contains(&value)));
    if operands.iter().any(may_not_fit) { wider } else { common }
}
