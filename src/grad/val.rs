//! The values that rules compute with. On floats, `*` and `/` give 0 for a 0 on the left whatever
//! is on the right, so an adjoint of 0 stays 0. An infinite adjoint times a slope of 0 is NaN.

use super::emitter::{Emitter, Operand};
use crate::ir::{Id, Op, Routine, Slot, Type};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::{DType, Scalar};
use std::ops::{Add, Div, Mul, Neg, Sub};

#[derive(Clone, Copy)]
pub struct Val<'e> {
    pub id: Id,
    pub emitter: &'e Emitter,
}

impl<'e> Val<'e> {
    pub fn ty(self) -> Type {
        self.emitter.program.borrow().ty(self.id).clone()
    }

    pub fn is_matrix(self) -> bool {
        self.ty().is_matrix()
    }

    pub fn dtype(self) -> DType {
        self.ty().dtype().expect("only numbers are computed with")
    }

    pub fn constant(self) -> Option<Scalar> {
        self.emitter.constant(self.id)
    }

    /// A value of this type that the caller will define.
    pub fn fresh(self) -> Self {
        self.emitter.declare(&self.ty())
    }

    pub fn placeholder(self) -> Self {
        self.emitter.emit(Op::Placeholder, &[], self.ty())
    }

    /// The adjoint of a forward value that nothing used.
    pub fn zeros(self) -> Self {
        match self.ty() {
            Type::Matrix(..) => self.filled(0.0, self.shape()),
            Type::Float => self.emitter.of(0.0),
            _ => self.emitter.in_forward(|| self.apply(Op::ZerosLike, &[])),
        }
    }

    /// An instruction with this as its first operand, and a result of this type.
    pub fn apply(self, op: Op, rest: &[&dyn Operand]) -> Self {
        self.apply_as(op, rest, self.ty())
    }

    pub fn apply_as(self, op: Op, rest: &[&dyn Operand], ty: Type) -> Self {
        self.apply_all(op, rest, &[ty])[0]
    }

    pub fn apply_all(self, op: Op, rest: &[&dyn Operand], types: &[Type]) -> Vec<Self> {
        self.emitter.emit_all(op, &[&[&self as &dyn Operand], rest].concat(), types)
    }

    pub fn routine(self, routine: Routine, rest: &[&dyn Operand]) -> Self {
        self.routine_all(routine, rest)[0]
    }

    pub fn routine_all(self, routine: Routine, rest: &[&dyn Operand]) -> Vec<Self> {
        let [_, results] = routine.slots(1 + rest.len());
        let ty = |slot| if let Slot::Exactly(ty) = slot { ty } else { self.ty() };
        let types: Vec<_> = results.into_iter().map(ty).collect();
        self.apply_all(Op::Routine(routine), rest, &types)
    }

    /// Runs only the side that this bool picks.
    pub fn branch(self, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        let emitter = self.emitter;
        let blocks =
            vec![emitter.block(&[], || vec![then()]), emitter.block(&[], || vec![otherwise()])];
        let result = emitter.val(blocks[0].results[0]).fresh();
        emitter.push(Op::If, &[self.id], &[result.id], blocks);
        result
    }

    /// Carries this through a loop whose index goes from `count - 1` down to 0.
    pub fn count_down(self, count: Self, turn: impl FnOnce(Self, Self) -> Self) -> Self {
        let (emitter, index, carried, result) =
            (self.emitter, count.fresh(), self.fresh(), self.fresh());
        let body =
            emitter.block(&[index, carried], || vec![emitter.of(true), turn(index, carried)]);
        let args = [&count.descending()[..], &[self.id]].concat();
        emitter.push(Op::Loop, &args, &[result.id], vec![body]);
        result
    }

    /// The bounds of a loop from this count less 1 down to 0.
    pub fn descending(self) -> [Id; 3] {
        let minus_one = self.emitter.of(-1).id;
        [(self - 1).id, minus_one, minus_one]
    }
}

/// Elementwise operations and aggregates.
impl Val<'_> {
    fn type_with(self, dtype: DType) -> Type {
        if self.is_matrix() { Type::matrix(dtype) } else { Type::scalar(dtype) }
    }

    pub fn cast(self, dtype: DType) -> Self {
        let ty = self.type_with(dtype);
        if ty.same_kind(&self.ty()) { self } else { self.apply_as(Op::Cast, &[], ty) }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        let dtype = op.result(self.dtype()).expect("the rule suits the element type");
        self.apply_as(Op::Unary(op), &[], self.type_with(dtype))
    }

    pub fn square(self) -> Self {
        self.unary(UnaryOp::Square)
    }

    /// The ordinary product, for factors of which neither is an adjoint.
    pub fn times(self, other: impl Operand) -> Self {
        self.binary(BinaryOp::Mul, other)
    }

    /// 0 wherever `test` is, whatever this holds there.
    pub fn unless_zero(self, test: Self) -> Self {
        test.is_zero().select(0.0, self)
    }

    pub fn is_zero(self) -> Self {
        self.binary(BinaryOp::Eq, 0.0)
    }

    /// With `other` in place of NaN and infinities.
    pub fn finite_or(self, other: f64) -> Self {
        self.unary(UnaryOp::IsFinite).select(self, other)
    }

    pub fn stop_grad(self) -> Self {
        self.apply(Op::StopGrad, &[])
    }

    pub fn binary(self, op: BinaryOp, other: impl Operand) -> Self {
        let other = self.emitter.of(other);
        let leader = if other.is_matrix() { other } else { self };
        let op = match op {
            BinaryOp::MulZero if !leader.dtype().is_float() => BinaryOp::Mul,
            _ => op,
        };
        let dtype = op.result(leader.dtype()).expect("the rule suits the element type");
        self.apply_as(Op::Binary(op), &[&other], leader.type_with(dtype))
    }

    /// `where(self, a, b)`, in the element type of the side that is a matrix.
    pub fn select(self, a: impl Operand, b: impl Operand) -> Self {
        let (a, b) = (self.emitter.of(a), self.emitter.of(b));
        let leader = if b.is_matrix() { b } else { a };
        let ty = if self.is_matrix() { self } else { leader }.type_with(leader.dtype());
        self.apply_as(Op::Select, &[&a, &b], ty)
    }

    pub fn aggregate(self, op: AggregateOp, axis: Axis) -> Self {
        let dtype = op.result(self.dtype()).expect("the rule suits the element type");
        let ty = if axis == Axis::Whole { Type::scalar(dtype) } else { Type::matrix(dtype) };
        self.apply_as(Op::Aggregate(op, axis), &[], ty)
    }

    pub fn any(self) -> Self {
        self.aggregate(AggregateOp::Any, Axis::Whole)
    }

    pub fn sum(self, axis: Axis) -> Self {
        self.aggregate(AggregateOp::Sum, axis)
    }
}

/// Shapes and views.
impl Val<'_> {
    pub fn shape(self) -> [Self; 2] {
        self.emitter.shape(self.id)
    }

    pub fn rows(self) -> Self {
        self.shape()[0]
    }

    pub fn cols(self) -> Self {
        self.shape()[1]
    }

    pub fn t(self) -> Self {
        self.apply(Op::Transpose, &[])
    }

    /// A matrix of this element type.
    pub fn filled(self, entry: impl Operand, [rows, cols]: [Self; 2]) -> Self {
        self.emitter.emit(Op::Fill, &[&entry, &rows, &cols], self.ty())
    }

    pub fn reshape(self, [rows, cols]: [Self; 2]) -> Self {
        self.apply(Op::Reshape { by_row: true }, &[&rows, &cols])
    }

    /// The entries, row by row.
    pub fn column(self) -> Self {
        self.reshape([self.rows() * self.cols(), self.emitter.of(1)])
    }

    /// Repeats a row (for `EachColumn`) or a column (for `EachRow`). A scalar stays as it is.
    pub fn spread(self, axis: Axis, [rows, cols]: [Self; 2]) -> Self {
        let op = Op::Broadcast { rows: axis == Axis::EachColumn, cols: axis == Axis::EachRow };
        if axis == Axis::Whole { self } else { self.apply(op, &[&rows, &cols]) }
    }

    /// The block of this shape that starts at `(row, col)`.
    pub fn block(self, row: impl Operand, col: impl Operand, [rows, cols]: [Self; 2]) -> Self {
        let (row, col) = (self.emitter.of(row), self.emitter.of(col));
        self.apply(Op::Slice, &[&row, &(row + rows), &1, &col, &(col + cols), &1])
    }

    /// The column 0, 1, …, up to this count.
    pub fn iota(self) -> Self {
        self.routine(Routine::Iota, &[])
    }

    pub fn dot(self, other: Self) -> Self {
        self.routine(Routine::MatMul, &[&other])
    }
}

macro_rules! operators {
    ($($Trait:ident $method:ident $op:ident;)*) => {$(
        impl<O: Operand> $Trait<O> for Val<'_> {
            type Output = Self;

            fn $method(self, other: O) -> Self {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}
operators! { Add add Add; Sub sub Sub; Mul mul MulZero; }

impl<'e> Div<Val<'e>> for Val<'e> {
    type Output = Self;

    fn div(self, divisor: Self) -> Self {
        self * (1.0 / divisor)
    }
}

impl<'e> Div<Val<'e>> for f64 {
    type Output = Val<'e>;

    fn div(self, divisor: Val<'e>) -> Val<'e> {
        divisor.emitter.of(self).binary(BinaryOp::Div, divisor)
    }
}

impl<'e> Sub<Val<'e>> for f64 {
    type Output = Val<'e>;

    fn sub(self, other: Val<'e>) -> Val<'e> {
        other.emitter.of(self) - other
    }
}

impl Neg for Val<'_> {
    type Output = Self;

    /// Subtracts from 0, so that no gradient shows as -0.
    fn neg(self) -> Self {
        0.0 - self
    }
}
