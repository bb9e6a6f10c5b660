//! The operations on scalars, where an int that has no right answer is an error.

use super::elementwise::{self, Binary, BinaryVisitor, Unary, UnaryVisitor};
use super::{BinaryOp, UnaryOp};
use crate::diagnostic::{Code, Diagnostic};
use crate::value::{DType, Element, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ScalarError {
    #[error("int overflow in {}", unary_text(*.0, *.1))]
    UnaryOverflow(UnaryOp, i64),
    #[error("int overflow in {}", binary_text(*.0, *.1, *.2))]
    BinaryOverflow(BinaryOp, i64, i64),
    #[error("integer division by zero in {}", binary_text(*.0, *.1, 0))]
    DivideByZero(BinaryOp, i64),
    #[error("{} is a negative power, which is not an int", binary_text(BinaryOp::Pow, *.0, *.1))]
    NegativePower(i64, i64),
    #[error("nan cannot be converted to an int")]
    NanToInt,
    #[error("int overflow in converting {0:?}")]
    CastOverflow(f64),
    /// Only an instruction list that the checker did not make can cause this.
    #[error("`{0}` is not defined on these scalars")]
    Undefined(&'static str),
}

fn unary_text(op: UnaryOp, x: i64) -> String {
    match op {
        UnaryOp::Neg => format!("-({x})"),
        UnaryOp::Square => binary_text(BinaryOp::Pow, x, 2),
        _ => format!("{}({x})", op.name()),
    }
}

fn binary_text(op: BinaryOp, a: i64, b: i64) -> String {
    match (op, op.symbol()) {
        (BinaryOp::Pow, _) if a < 0 => format!("({a})^{b}"),
        (BinaryOp::Pow, _) => format!("{a}^{b}"),
        (_, Some(symbol)) => format!("{a} {symbol} {b}"),
        (_, None) => format!("{}({a}, {b})", op.name()),
    }
}

impl From<ScalarError> for Diagnostic {
    fn from(cause: ScalarError) -> Self {
        use ScalarError::*;
        let error = |code| Diagnostic::error(code, cause.to_string());
        match cause {
            UnaryOverflow(..) | BinaryOverflow(..) => error(Code::Overflow)
                .help("an int has 64 bits; `float(x)` has a wider range and fewer digits"),
            CastOverflow(_) => error(Code::Overflow).note("an int lies within about ±9.2e18"),
            DivideByZero(..) => error(Code::DivideByZero),
            NegativePower(..) => error(Code::BadValue).help("convert the base with `float(x)`"),
            NanToInt => error(Code::BadValue),
            Undefined(_) => error(Code::IrInvalid),
        }
    }
}

#[inline(always)]
pub fn unary(op: UnaryOp, x: Scalar) -> Result<Scalar, ScalarError> {
    use UnaryOp::*;
    let result = match x {
        Scalar::Float(_) if matches!(op, Neg | Abs | Sign | Square | Relu | Sqrt) => {
            elementwise::unary(op, DType::F64, Operand(x))
        }
        Scalar::Float(x) => with_best_instructions(op, x),
        Scalar::Int(x @ i64::MIN) if matches!(op, Neg | Abs) => {
            return Err(ScalarError::UnaryOverflow(op, x));
        }
        Scalar::Int(x) if op == Square && x.checked_mul(x).is_none() => {
            return Err(ScalarError::UnaryOverflow(op, x));
        }
        Scalar::Int(_) => elementwise::unary(op, DType::I64, Operand(x)),
        Scalar::Bool(_) => elementwise::unary(op, DType::Bool, Operand(x)),
    };
    result.ok_or_else(|| ScalarError::Undefined(op.name()))
}

/// Both operands must be of one kind.
#[inline(always)]
pub fn binary(op: BinaryOp, a: Scalar, b: Scalar) -> Result<Scalar, ScalarError> {
    let operands = Operands(a, b);
    let result = match (a, b) {
        (Scalar::Float(_), Scalar::Float(_)) => elementwise::binary(op, DType::F64, operands),
        (Scalar::Int(a), Scalar::Int(b)) => {
            check_ints(op, a, b)?;
            elementwise::binary(op, DType::I64, operands)
        }
        (Scalar::Bool(_), Scalar::Bool(_)) => elementwise::binary(op, DType::Bool, operands),
        _ => None,
    };
    result.ok_or_else(|| ScalarError::Undefined(op.name()))
}

/// `to` is `Bool`, `I64` or `F64`. A float becomes an int by truncation.
#[inline(always)]
pub fn cast(x: Scalar, to: DType) -> Result<Scalar, ScalarError> {
    const INTS: std::ops::Range<f64> = i64::MIN as f64..-(i64::MIN as f64);
    match (x, to) {
        (Scalar::Float(x), DType::I64) if !INTS.contains(&x) => {
            Err(if x.is_nan() { ScalarError::NanToInt } else { ScalarError::CastOverflow(x) })
        }
        (_, DType::Bool) => Ok(Scalar::Bool(bool::from_scalar(x))),
        (_, DType::I64) => Ok(Scalar::Int(i64::from_scalar(x))),
        (_, DType::F64) => Ok(Scalar::Float(f64::from_scalar(x))),
        _ => Err(ScalarError::Undefined(to.name())),
    }
}

#[inline(always)]
fn check_ints(op: BinaryOp, a: i64, b: i64) -> Result<(), ScalarError> {
    use BinaryOp::*;
    let exact = match op {
        FloorDiv | Mod if b == 0 => return Err(ScalarError::DivideByZero(op, a)),
        Pow if b < 0 => return Err(ScalarError::NegativePower(a, b)),
        Add => a.checked_add(b),
        Sub => a.checked_sub(b),
        Mul => a.checked_mul(b),
        FloorDiv if b == -1 => a.checked_neg(),
        // Every base but -1, 0 and 1 overflows by the 64th power.
        Pow => a.checked_pow(b.min(64) as u32),
        SquaredDiff => a.checked_sub(b).and_then(|difference| difference.checked_mul(difference)),
        _ => return Ok(()),
    };
    exact.map(drop).ok_or(ScalarError::BinaryOverflow(op, a, b))
}

struct Operand(Scalar);

impl UnaryVisitor for Operand {
    type Output = Scalar;

    #[inline(always)]
    fn visit<T: Element, F: Unary<T>>(self) -> Scalar {
        F::apply(T::from_scalar(self.0)).to_scalar()
    }
}

struct Operands(Scalar, Scalar);

impl BinaryVisitor for Operands {
    type Output = Scalar;

    #[inline(always)]
    fn visit<T: Element, F: Binary<T>>(self) -> Scalar {
        F::apply(T::from_scalar(self.0), T::from_scalar(self.1)).to_scalar()
    }
}

/// In baseline x86-64 code, each `mul_add` and each rounding would be a library call.
#[inline(never)]
fn with_best_instructions(op: UnaryOp, x: f64) -> Option<Scalar> {
    struct Call(UnaryOp, f64);

    impl pulp::WithSimd for Call {
        type Output = Option<Scalar>;

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(self, _: S) -> Option<Scalar> {
            elementwise::unary(self.0, DType::F64, Operand(Scalar::Float(self.1)))
        }
    }

    pulp::Arch::new().dispatch(Call(op, x))
}
