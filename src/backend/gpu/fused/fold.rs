//! Each aggregate of `ops` as C: a small state that an entry makes, and that merges with its like.
//!
//! Floats keep their own type, as a device may lack `f64` or be slow at it. Every sum carries what
//! its roundings lost, which makes up for that and for the length of a thread's chain.

use super::expression::{c_type, fill, limits};
use crate::ops::AggregateOp;
use crate::ops::aggregate::{Fold as _, Product, Sum};
use crate::value::{DType, Scalar};
use bytemuck::pod_read_unaligned;

/// The bytes that hold any result, or any state that the host finishes.
pub const SLOT: usize = 16;

#[derive(Clone, Copy)]
pub struct Fold {
    pub op: AggregateOp,
    pub entry: DType,
}

/// Templates, in which `$S` is the state's type and `$WORST` the value that any entry beats.
struct Parts {
    fields: &'static str,
    empty: &'static str,
    /// Statements that make `a`, the state of the entry `x` at position `at`.
    lift: &'static str,
    /// Statements that add the state `b` to `a`.
    merge: &'static str,
    /// The result for a state `a` of `count` entries.
    finish: &'static str,
}

impl Fold {
    /// Of the state's type, and the start of those of its functions.
    pub fn name(self) -> String {
        format!("{}_{}", self.op.name(), self.entry)
    }

    pub fn result(self) -> DType {
        self.op.result(self.entry).expect("the verifier matches aggregates and types")
    }

    pub fn gives_position(self) -> bool {
        matches!(self.op, AggregateOp::ArgMin | AggregateOp::ArgMax)
    }

    /// An upper bound, in whole words.
    pub fn state_bytes(self) -> usize {
        let fields = self.parts().fields;
        let widest = if fields.contains("64") { 8 } else { self.entry.bytes() };
        (fields.matches([',', ';']).count() * widest).next_multiple_of(8)
    }

    /// Whether a scalar comes down as a state, which has more digits or range than an `f32`.
    pub fn is_finished_on_host(self) -> bool {
        use AggregateOp::*;
        self.entry == DType::F32 && matches!(self.op, Sum | Mean | Prod)
    }

    /// The result over the whole, from its slot.
    pub fn scalar(self, slot: &[u8], count: usize) -> Scalar {
        let int = |bytes: &[u8]| pod_read_unaligned::<i64>(bytes);
        let float = |at: usize| f64::from(pod_read_unaligned::<f32>(&slot[at..at + 4]));
        if self.is_finished_on_host() {
            return Scalar::Float(match self.op {
                AggregateOp::Sum => Sum::<false>::finish([float(0), float(4)], count),
                AggregateOp::Mean => Sum::<true>::finish([float(0), float(4)], count),
                _ => Product::finish([float(0), int(&slot[8..]) as f64], count),
            });
        }
        match self.result() {
            DType::Bool => Scalar::Bool(slot[0] != 0),
            DType::U8 => Scalar::Int(slot[0].into()),
            DType::I32 => Scalar::Int(pod_read_unaligned::<i32>(&slot[..4]).into()),
            DType::I64 => Scalar::Int(int(&slot[..8])),
            DType::F32 => Scalar::Float(float(0)),
            DType::F64 => Scalar::Float(pod_read_unaligned(&slot[..8])),
        }
    }

    /// The state's type, and its functions: `empty`, `merge` and `put`.
    pub fn definition(self) -> String {
        let Parts { fields, empty, merge, finish, .. } = self.parts();
        let text = format!(
            "typedef struct {{ {fields} }} $S;
FUNCTION $S $S_empty() {{ $S a = {{{empty}}}; return a; }}
FUNCTION $S $S_merge($S a, $S b) {{{merge}
  return a;
}}
FUNCTION void $S_put($S a, GLOBAL u8* to, i64 index, i64 count) {{
  if (count) ((GLOBAL $R*)to)[index] = ($R)({finish});
  else ((GLOBAL $S*)to)[index] = a;
}}
"
        );
        self.fill(text)
    }

    /// The function that makes the state of one entry.
    pub fn lift(self) -> String {
        self.fill(format!(
            "FUNCTION $S $S_lift($T x, i64 at) {{ {} return a; }}\n",
            self.parts().lift
        ))
    }

    fn fill(self, text: String) -> String {
        use AggregateOp::*;
        let [least, greatest] = limits(self.entry);
        let (beats, worst) =
            if matches!(self.op, Min | ArgMin | All) { ("<", greatest) } else { (">", least) };
        // Squares within these bounds, at their scales, neither underflow nor overflow in a sum.
        let (bound, scale) = if self.entry == DType::F32 { (40, 86) } else { (450, 600) };
        let power = |exponent: i64| match self.entry {
            DType::F32 => format!("F32_OF({:#x})", (127 + exponent) << 23),
            _ => format!("F64_OF({:#x})", (1023 + exponent) << 52),
        };
        let words = [
            ("$ADD", ADD.into()),
            ("$TOTAL", TOTAL.into()),
            ("$TINY", power(-bound)),
            ("$HUGE", power(bound)),
            ("$DOWN", power(-scale)),
            ("$UP", power(scale)),
            ("$BEATS", beats.into()),
            ("$WORST", format!("($T){worst}")),
            ("$S", self.name()),
            ("$R", c_type(self.result()).into()),
        ];
        fill(
            &words.iter().fold(text, |text, (word, meaning)| text.replace(word, meaning)),
            self.entry,
        )
    }

    fn parts(self) -> Parts {
        use AggregateOp::*;
        match (self.op, self.entry.is_float()) {
            (Sum, false) => INTEGER_SUM,
            (Prod, false) => Parts { empty: "1", merge: "\n  a.value *= b.value;", ..INTEGER_SUM },
            (Sum, true) => SUM,
            (Mean, _) => Parts { finish: "$TOTAL / ($T)count", ..SUM },
            (Prod, true) => PRODUCT,
            (Min | Max | Any | All, _) => EXTREME,
            (ArgMin | ArgMax, _) => POSITION,
            (Scatter, _) => SCATTER,
            (Norm, _) => NORM,
            (LogSumExp, _) => LOG_SUM_EXP,
        }
    }
}

/// Adds `term` to `a.sum`, and what the rounding loses to `a.lost`.
const ADD: &str = "$T sum = a.sum + term, taken = sum - a.sum;
  a.lost += (a.sum - (sum - taken)) + (term - taken);
  a.sum = sum;";

const TOTAL: &str = "(fabs(a.lost) < $INF ? a.sum + a.lost : a.sum)";

const INTEGER_SUM: Parts = Parts {
    fields: "u64 value;",
    empty: "0",
    lift: "$S a = {(u64)(i64)x};",
    merge: "\n  a.value += b.value;",
    finish: "a.value",
};

const SUM: Parts = Parts {
    fields: "$T sum, lost;",
    empty: "0, 0",
    lift: "$S a = {x, 0};",
    merge: "
  $T term = b.sum;
  a.lost += b.lost;
  $ADD",
    finish: "$TOTAL",
};

/// The exponent is kept apart, so that no part of the product overflows or underflows.
const PRODUCT: Parts = Parts {
    fields: "$T significand; i64 exponent;",
    empty: "1, 0",
    lift: "$S a = {x, 0};",
    merge: "
  i32 own = 0, carried = 0;
  $T factor = frexp(b.significand, &own);
  a.significand = frexp(a.significand * factor, &carried);
  a.exponent += b.exponent + own + carried;",
    finish: "ldexp(a.significand, (i32)(a.exponent < -4000 ? -4000 : a.exponent > 4000 ? 4000 : a.exponent))",
};

const EXTREME: Parts = Parts {
    fields: "$T best;",
    empty: "$WORST",
    lift: "$S a = {x};",
    merge: "\n  if (b.best $BEATS a.best || b.best != b.best) a = b;",
    finish: "a.best",
};

const POSITION: Parts = Parts {
    fields: "$T best; i64 at;",
    empty: "$WORST, 9223372036854775807",
    lift: "$S a = {x, at};",
    merge: "
  i32 a_nan = a.best != a.best, b_nan = b.best != b.best;
  i32 tie = a.best == b.best || (a_nan && b_nan);
  if (tie ? b.at < a.at : b_nan || b.best $BEATS a.best) a = b;",
    finish: "a.at",
};

/// The mean is a distance from one of the entries, so a large common offset costs no digits.
const SCATTER: Parts = Parts {
    fields: "$T count, origin, mean, sum, lost;",
    empty: "0, 0, 0, 0, 0",
    lift: "$S a = {1, x, 0, x * 0, 0};",
    merge: "
  if (a.count == 0) return b;
  if (b.count == 0) return a;
  $T count = a.count + b.count, gap = (b.origin - a.origin) + (b.mean - a.mean);
  $T moved = gap * (b.count / count), term = b.sum + gap * (moved * a.count);
  a.count = count;
  a.mean += moved;
  a.lost += b.lost;
  $ADD",
    finish: "$TOTAL",
};

/// Squares are summed at the one of three scales that suits the largest entry.
const NORM: Parts = Parts {
    fields: "$T scale, sum, lost;",
    empty: "$UP, 0, 0",
    lift: "
  $T scale = fabs(x) > $HUGE ? $DOWN : fabs(x) < $TINY ? $UP : ($T)1;
  $S a = {scale, (x * scale) * (x * scale), 0};",
    merge: "
  if (b.scale < a.scale) { $S larger = b; b = a; a = larger; }
  $T factor = b.scale == a.scale ? ($T)1 : b.scale * a.scale == 1 ? ($T)0 : $DOWN;
  $T term = b.sum * factor * factor;
  a.lost += b.lost * factor * factor;
  $ADD",
    finish: "sqrt($TOTAL) / a.scale",
};

/// The sum is of `exp(x - greatest)` over the other entries. Equal infinities have no difference.
const LOG_SUM_EXP: Parts = Parts {
    fields: "$T greatest, sum, lost;",
    empty: "-$INF, 0, 0",
    lift: "$S a = {x, 0, 0};",
    merge: "
  if (a.greatest < b.greatest) { $S larger = b; b = a; a = larger; }
  $T ratio = exp(a.greatest == b.greatest ? ($T)0 : b.greatest - a.greatest);
  $T term = (b.sum + b.lost + 1) * ratio;
  $ADD",
    finish: "a.greatest + log1p($TOTAL)",
};
