//! The scalar operations. Those that take a few instructions are inline, and the rest call `ops`.

use super::callbacks::{float_binary, float_unary, int_power};
use super::entries::stored_type;
use super::facts::{Bounds, may_overflow};
use super::scalars::scalar_type;
use super::translate::Translator;
use crate::exec::code::Register;
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::DType;
use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, Value};

#[derive(Clone, Copy)]
struct Int {
    value: Value,
    bounds: Bounds,
}

impl Translator<'_> {
    pub fn unary(&mut self, op: UnaryOp, dtype: DType, x: Register) -> Option<Value> {
        let value = self.read(x, scalar_type(dtype));
        if dtype.is_float() { self.float_unary(op, value) } else { self.int_unary(op, value) }
    }

    pub fn binary(
        &mut self,
        op: BinaryOp,
        dtype: DType,
        a: Register,
        b: Register,
    ) -> Option<Value> {
        let [x, y] = [a, b].map(|register| self.read(register, scalar_type(dtype)));
        let int = |value, register| Int { value, bounds: self.fact(register).bounds };
        match op {
            BinaryOp::First => Some(x),
            BinaryOp::Second => Some(y),
            BinaryOp::Div
                if let Some(factor) = self.fact(b).constant.and_then(exact_reciprocal) =>
            {
                let factor = self.builder.ins().f64const(factor);
                self.float_binary(BinaryOp::Mul, x, factor)
            }
            _ if dtype.is_float() => self.float_binary(op, x, y),
            _ => self.int_binary(op, int(x, a), int(y, b)),
        }
    }

    pub fn cast(&mut self, x: Register, from: DType, to: DType) -> Value {
        let x = self.read(x, scalar_type(from));
        if from.is_float() && to.is_integer() {
            // The least int is left to the interpreter, with all that has no answer.
            let limit = self.builder.ins().f64const(-(i64::MIN as f64));
            let magnitude = self.builder.ins().fabs(x);
            let fits = self.builder.ins().fcmp(FloatCC::LessThan, magnitude, limit);
            self.require(fits);
        }
        self.convert(x, to)
    }

    fn int_unary(&mut self, op: UnaryOp, x: Value) -> Option<Value> {
        if let UnaryOp::Neg | UnaryOp::Abs = op {
            let overflows = self.builder.ins().icmp_imm_s(IntCC::Equal, x, i64::MIN);
            self.leave_if(overflows);
        }
        Some(match op {
            UnaryOp::Not => self.builder.ins().icmp_imm_s(IntCC::Equal, x, 0),
            UnaryOp::Neg => self.builder.ins().ineg(x),
            UnaryOp::Abs => self.builder.ins().iabs(x),
            UnaryOp::Sign => self.clamp(x, (-1, 1)),
            UnaryOp::Relu => self.clamp(x, (0, i64::MAX)),
            _ => return None,
        })
    }

    pub fn clamp(&mut self, x: Value, (least, greatest): Bounds) -> Value {
        let [least, greatest] = [least, greatest].map(|bound| self.int(bound));
        let x = self.builder.ins().smax(x, least);
        self.builder.ins().smin(x, greatest)
    }

    /// For bools too.
    fn int_binary(&mut self, op: BinaryOp, a: Int, b: Int) -> Option<Value> {
        use BinaryOp::*;
        let (x, y, ins) = (a.value, b.value, self.builder.ins());
        Some(match op {
            Add | Sub | Mul if may_overflow(op, a.bounds, b.bounds) => {
                let (result, overflowed) = match op {
                    Add => ins.sadd_overflow(x, y),
                    Sub => ins.ssub_overflow(x, y),
                    _ => ins.smul_overflow(x, y),
                };
                self.leave_if(overflowed);
                result
            }
            Add => ins.iadd(x, y),
            Sub => ins.isub(x, y),
            Mul => ins.imul(x, y),
            FloorDiv => self.div_mod(a, b).0,
            Mod => self.div_mod(a, b).1,
            Pow => {
                let result = self.call(int_power as _, &[x, y]);
                let failed = self.builder.ins().icmp_imm_s(IntCC::Equal, result, i64::MIN);
                self.leave_if(failed);
                result
            }
            SquaredDiff => {
                let value = self.int_binary(Sub, a, b)?;
                let difference = Int { value, bounds: (i64::MIN, i64::MAX) };
                self.int_binary(Mul, difference, difference)?
            }
            Min => ins.smin(x, y),
            Max => ins.smax(x, y),
            And => ins.band(x, y),
            Or => ins.bor(x, y),
            _ => ins.icmp(comparison(op)?.0, x, y),
        })
    }

    /// The quotient rounded down, and the remainder, which has the divisor's sign.
    fn div_mod(&mut self, a: Int, b: Int) -> (Value, Value) {
        let (x, y, (least, greatest)) = (a.value, b.value, b.bounds);
        if least == greatest && least > 0 && least.count_ones() == 1 {
            let quotient = self.builder.ins().sshr_imm_u(x, i64::from(least.ilog2()));
            return (quotient, self.builder.ins().band_imm_u(x, least - 1));
        }
        if least <= 0 {
            // The processor may trap on 0 and on -1.
            let successor = self.builder.ins().iadd_imm_s(y, 1);
            let safe = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, successor, 1);
            self.require(safe);
        }
        let quotient = self.builder.ins().sdiv(x, y);
        let whole = self.builder.ins().imul(quotient, y);
        let rest = self.builder.ins().isub(x, whole);
        if a.bounds.0 >= 0 && least > 0 {
            return (quotient, rest);
        }
        let negated = self.builder.ins().ineg(rest);
        let falls = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, y, 0);
        let against_divisor = self.builder.ins().select(falls, negated, rest);
        // All ones when the quotient was rounded up.
        let mask = self.builder.ins().sshr_imm_u(against_divisor, 63);
        let missing = self.builder.ins().band(mask, y);
        (self.builder.ins().iadd(quotient, mask), self.builder.ins().iadd(rest, missing))
    }

    fn float_unary(&mut self, op: UnaryOp, x: Value) -> Option<Value> {
        use UnaryOp::*;
        let ins = self.builder.ins();
        Some(match op {
            Neg => ins.fneg(x),
            Abs => ins.fabs(x),
            Sqrt => ins.sqrt(x),
            Floor => ins.floor(x),
            Ceil => ins.ceil(x),
            Round => ins.nearest(x),
            Relu => {
                let zero = ins.f64const(0.0);
                self.float_binary(BinaryOp::Max, zero, x)?
            }
            IsNan => ins.fcmp(FloatCC::Unordered, x, x),
            IsInf | IsFinite => {
                let magnitude = ins.fabs(x);
                let infinity = self.builder.ins().f64const(f64::INFINITY);
                let test = if op == IsInf { FloatCC::Equal } else { FloatCC::LessThan };
                self.builder.ins().fcmp(test, magnitude, infinity)
            }
            _ => self.call(float_unary(op)?, &[x]),
        })
    }

    fn float_binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        use BinaryOp::*;
        let ins = self.builder.ins();
        Some(match op {
            Add => ins.fadd(a, b),
            Sub => ins.fsub(a, b),
            Mul => ins.fmul(a, b),
            Div => ins.fdiv(a, b),
            Min => self.extreme(a, b, [b, a]),
            Max => self.extreme(a, b, [a, b]),
            _ if let Some((_, test)) = comparison(op) => ins.fcmp(test, a, b),
            _ => self.call(float_binary(op)?, &[a, b]),
        })
    }

    /// Gives `b` when `low < high`, which is one instruction, and also when only `b` is NaN.
    fn extreme(&mut self, a: Value, b: Value, [low, high]: [Value; 2]) -> Value {
        let [rare, done] = [(); 2].map(|()| self.builder.create_block());
        self.builder.set_cold_block(rare);
        let result = self.builder.append_block_param(done, F64);
        let b_is_nan = self.builder.ins().fcmp(FloatCC::Unordered, b, b);
        self.go_on_unless(b_is_nan, rare);
        let b_wins = self.builder.ins().fcmp(FloatCC::LessThan, low, high);
        let winner = self.builder.ins().select(b_wins, b, a);
        self.builder.ins().jump(done, &[winner.into()]);

        self.builder.seal_block(rare);
        self.builder.switch_to_block(rare);
        let a_is_nan = self.builder.ins().fcmp(FloatCC::Unordered, a, a);
        let first_nan = self.builder.ins().select(a_is_nan, a, b);
        self.builder.ins().jump(done, &[first_nan.into()]);
        self.builder.seal_block(done);
        self.builder.switch_to_block(done);
        result
    }

    /// As `Element::from_scalar` does.
    pub fn convert(&mut self, x: Value, to: DType) -> Value {
        let (float, ins) = (self.builder.func.dfg.value_type(x) == F64, self.builder.ins());
        match (float, to) {
            (true, DType::F64) | (false, DType::I64) => x,
            (true, DType::F32) => ins.fdemote(stored_type(to), x),
            (false, DType::F32 | DType::F64) => ins.fcvt_from_sint(stored_type(to), x),
            (true, DType::Bool) => {
                let zero = ins.f64const(0.0);
                self.builder.ins().fcmp(FloatCC::NotEqual, x, zero)
            }
            (false, DType::Bool) => ins.icmp_imm_s(IntCC::NotEqual, x, 0),
            (true, _) => {
                let whole = ins.fcvt_to_sint_sat(I64, x);
                self.convert(whole, to)
            }
            (false, _) => {
                let x = to.integer_range().map_or(x, |bounds| self.clamp(x, bounds));
                self.builder.ins().ireduce(stored_type(to), x)
            }
        }
    }
}

/// Only a power of two has one.
fn exact_reciprocal(bits: u64) -> Option<f64> {
    let x = f64::from_bits(bits);
    (x.is_normal() && bits.trailing_zeros() >= f64::MANTISSA_DIGITS - 1).then(|| x.recip())
}

/// `Step::binary` has turned the other two round.
fn comparison(op: BinaryOp) -> Option<(IntCC, FloatCC)> {
    match op {
        BinaryOp::Eq => Some((IntCC::Equal, FloatCC::Equal)),
        BinaryOp::Ne => Some((IntCC::NotEqual, FloatCC::NotEqual)),
        BinaryOp::Lt => Some((IntCC::SignedLessThan, FloatCC::LessThan)),
        BinaryOp::Le => Some((IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual)),
        _ => None,
    }
}
