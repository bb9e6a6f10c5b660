//! Each elementwise operation of `ops` as C.
//!
//! In a template, `$T` is the operands' type, `$U` the unsigned type in which they wrap, and `$INF`
//! infinity. No literal is a `double`, which a device may lack.

use crate::ir::{Node, NodeOp};
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::DType;

/// As `dialect.h` spells it.
pub fn c_type(dtype: DType) -> &'static str {
    if dtype == DType::Bool { "u8" } else { dtype.name() }
}

pub fn fill(template: &str, dtype: DType) -> String {
    let unsigned = if dtype == DType::I64 { "u64" } else { "u32" };
    let infinity = "(($T)F32_OF(0x7f800000))";
    template.replace("$INF", infinity).replace("$T", c_type(dtype)).replace("$U", unsigned)
}

/// The least and the greatest value, as templates.
pub fn limits(dtype: DType) -> [String; 2] {
    match dtype.integer_range() {
        None => ["(-$INF)".into(), "$INF".into()],
        // The magnitude of the least has no literal.
        Some((least, greatest)) => [format!("({} - 1)", least + 1), greatest.to_string()],
    }
}

/// The entry whose bits a word holds.
pub fn from_word(word: &str, dtype: DType) -> String {
    match dtype {
        DType::F32 => format!("F32_OF({word})"),
        DType::F64 => format!("F64_OF({word})"),
        _ => format!("({}){word}", c_type(dtype)),
    }
}

/// The definitions that a kernel's text uses, each once.
#[derive(Default)]
pub struct Definitions(Vec<String>);

impl Definitions {
    pub fn add(&mut self, text: String) {
        if !self.0.contains(&text) {
            self.0.push(text);
        }
    }

    pub fn text(&self) -> String {
        self.0.concat()
    }

    /// The value of a node that is not a load, from those of earlier ones: `v0`, `v1` and so on.
    pub fn expression(&mut self, nodes: &[Node], node: Node) -> Option<String> {
        let (template, a, b) = match node.op {
            NodeOp::Input(_) | NodeOp::Target => return None,
            NodeOp::Select(condition, a, b) => return Some(format!("v{condition} ? v{a} : v{b}")),
            NodeOp::Cast(x) => (cast(nodes[x].dtype, node.dtype), x, x),
            NodeOp::Unary(op, x) => (self.unary(op, nodes[x].dtype), x, x),
            NodeOp::Binary(op, a, b) => (self.binary(op, nodes[a].dtype), a, b),
        };
        let named = template.replace("$a", &format!("v{a}")).replace("$b", &format!("v{b}"));
        Some(fill(&named, nodes[a].dtype))
    }

    fn unary(&mut self, op: UnaryOp, dtype: DType) -> String {
        use UnaryOp::*;
        match (op, dtype.is_float()) {
            (Not, _) => "!$a",
            (Neg, true) => "-$a",
            (Neg, false) => "($T)(0 - ($U)$a)",
            (Abs, true) => "fabs($a)",
            (Abs, false) => "$a > 0 ? $a : ($T)(0 - ($U)$a)",
            (Sign, true) => "$a < 0 ? ($T)-1 : $a > 0 ? ($T)1 : fabs($a)",
            (Sign, false) => "$a > 0 ? 1 : $a == 0 ? 0 : -1",
            (Square, _) => return self.binary(BinaryOp::Mul, dtype).replace("$b", "$a"),
            (Relu, _) => "$a <= 0 ? ($T)0 : $a",
            (Round, _) => "rint($a)",
            (Sigmoid, _) => return self.call("sigmoid", 1, SIGMOID, dtype),
            (Softplus, _) => "($a < 0 ? ($T)0 : $a) + log1p(exp(-fabs($a)))",
            (IsNan, _) => "$a != $a",
            (IsInf, _) => "fabs($a) == $INF",
            (IsFinite, _) => "fabs($a) < $INF",
            (
                Floor | Ceil | Sqrt | Exp | Expm1 | Log | Log1p | Log2 | Log10 | Sin | Cos | Tan
                | Asin | Acos | Atan | Sinh | Cosh | Tanh | Erf | Erfc | Lgamma,
                _,
            ) => return format!("{}($a)", op.name()),
        }
        .into()
    }

    fn binary(&mut self, op: BinaryOp, dtype: DType) -> String {
        use BinaryOp::*;
        match (op, dtype.is_float()) {
            (Add, true) => "$a + $b",
            (Sub, true) => "$a - $b",
            (Mul, true) => "$a * $b",
            (SquaredDiff, true) => "($a - $b) * ($a - $b)",
            (Add, false) => "($T)(($U)$a + ($U)$b)",
            (Sub, false) => "($T)(($U)$a - ($U)$b)",
            (Mul, false) => "($T)(($U)$a * ($U)$b)",
            (SquaredDiff, false) => "($T)((($U)$a - ($U)$b) * (($U)$a - ($U)$b))",
            (Div, _) => "$a / $b",
            (FloorDiv, false) if dtype == DType::U8 => "$b == 0 ? 0 : $a / $b",
            (Mod, false) if dtype == DType::U8 => "$b == 0 ? 0 : $a % $b",
            (FloorDiv, false) => return self.call("floor_div", 2, INTEGER_QUOTIENT, dtype),
            (Mod, false) => return self.call("mod", 2, INTEGER_REMAINDER, dtype),
            (Pow, false) => return self.call("pow", 2, INTEGER_POWER, dtype),
            (FloorDiv, true) => return self.call("floor_div", 2, FLOAT_QUOTIENT, dtype),
            (Mod, true) => return self.call("mod", 2, FLOAT_REMAINDER, dtype),
            (Pow, true) => "$b == 2 ? $a * $a : pow($a, $b)",
            (Min, _) => "$a <= $b || $a != $a ? $a : $b",
            (Max, _) => "$a >= $b || $a != $a ? $a : $b",
            (Atan2, _) => "atan2($a, $b)",
            (First, _) => "$a",
            (Second, _) => "$b",
            (MulZero, _) => "$a == 0 ? ($T)0 : $a * $b + ($T)0",
            (Eq, _) => "$a == $b",
            (Ne, _) => "$a != $b",
            (Lt, _) => "$a < $b",
            (Le, _) => "$a <= $b",
            (Gt, _) => "$a > $b",
            (Ge, _) => "$a >= $b",
            (And, _) => "$a & $b",
            (Or, _) => "$a | $b",
        }
        .into()
    }

    fn call(&mut self, name: &str, operands: usize, body: &str, dtype: DType) -> String {
        let (params, args) = if operands == 1 { ("$T a", "$a") } else { ("$T a, $T b", "$a, $b") };
        self.add(fill(&format!("FUNCTION $T {name}_$T({params}) {{{body}\n}}\n"), dtype));
        format!("{name}_$T({args})")
    }
}

/// To an integer it saturates, and NaN gives 0.
fn cast(from: DType, to: DType) -> String {
    let (name, [least, greatest]) = (c_type(to), limits(to));
    if to == DType::Bool {
        "$a != 0".into()
    } else if to >= from || to.is_float() {
        format!("({name})$a")
    } else {
        format!(
            "$a != $a ? 0 : $a <= ($T){least} ? {least} : $a >= ($T){greatest} ? {greatest} : ({name})$a"
        )
    }
}

const SIGMOID: &str = "
  $T small = exp(-fabs(a));
  return (a < 0 ? small : ($T)1) / (1 + small);";

// C leaves the least integer divided by -1 undefined.
const INTEGER_QUOTIENT: &str = "
  if (b == 0) return 0;
  if (b == -1) return ($T)(0 - ($U)a);
  $T quotient = a / b;
  return quotient - (quotient * b != a && (a < 0) != (b < 0));";

const INTEGER_REMAINDER: &str = "
  if (b == 0 || b == -1) return 0;
  $T rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;";

const INTEGER_POWER: &str = "
  $U result = b > 0 || b == 0, base = ($U)a;
  for (; b > 0; b >>= 1, base *= base)
    if (b & 1) result *= base;
  return ($T)result;";

const FLOAT_QUOTIENT: &str = "
  if (b == 0) return a / b;
  $T rest = fmod(a, b), quotient = (a - rest) / b;
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  $T below = floor(quotient);
  return copysign(quotient - below > 0.5f ? below + 1 : below, a / b);";

const FLOAT_REMAINDER: &str = "
  $T rest = fmod(a, b);
  if (rest == 0) return copysign(rest, b);
  return (rest < 0) != (b < 0) ? rest + b : rest;";
