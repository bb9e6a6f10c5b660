//! What is known of each scalar register wherever it is read.
//!
//! Only `Copy` and `Next` write a register that another step writes too, so one pass is enough.

use super::flow::Flow;
use crate::exec::code::{Kind, Register};
use crate::exec::steps::{Counter, Step};
use crate::ops::BinaryOp;
use crate::value::DType;

/// The least and the greatest value of an int.
pub type Bounds = (i64, i64);

const ANY: Bounds = (i64::MIN, i64::MAX);

#[derive(Clone, Copy)]
pub struct Fact {
    /// Its bits.
    pub constant: Option<u64>,
    pub bounds: Bounds,
    /// A guess at which kind of machine register suits it.
    pub float: bool,
    /// A guess at the depth of the innermost loop that changes it.
    pub level: usize,
}

/// By register.
pub fn facts(flow: &Flow) -> Vec<Fact> {
    let function = flow.function;
    let unknown = Fact { constant: None, bounds: ANY, float: false, level: 0 };
    let mut facts = vec![unknown; function.scalar_count];
    let places = function.operations.iter().flat_map(|op| op.args.iter().chain(&op.results));
    for place in places.filter(|place| place.kind == Kind::Scalar(DType::F64)) {
        facts[place.register as usize].float = true;
    }
    for &(register, bits) in &function.scalar_constants {
        let bounds = (bits as i64, bits as i64);
        facts[register as usize] = Fact { constant: Some(bits), bounds, ..unknown };
    }
    let (mut depth, mut last_copied) = (0, vec![ANY; facts.len()]);
    for (at, &step) in flow.steps.iter().enumerate() {
        let of = |register: Register| facts[register as usize];
        let (to, bounds, level) = match step {
            Step::Binary(op, dtype, [to, a, b]) => {
                let exact = exact_bounds(op, of(a).bounds, of(b).bounds);
                let bounds = exact.filter(|_| dtype == DType::I64).map_or(ANY, clamped);
                (to, bounds, of(a).level.max(of(b).level))
            }
            Step::Select([to, _, a, b]) => {
                let (a, b) = (of(a), of(b));
                facts[to as usize].float |= a.float || b.float;
                (to, (a.bounds.0.min(b.bounds.0), a.bounds.1.max(b.bounds.1)), depth)
            }
            Step::Copy([to, from]) => {
                let from = of(from);
                last_copied[to as usize] = from.bounds;
                facts[to as usize].float |= from.float;
                (to, ANY, depth + 1)
            }
            Step::Get { to, .. } => {
                (to, flow.element_type(at).and_then(DType::integer_range).unwrap_or(ANY), depth)
            }
            Step::Dim { to, .. } => (to, (0, i64::MAX), 0),
            Step::Enter(Counter { index, end, step }, _) => {
                let (start, end) = (last_copied[index as usize], of(end).bounds);
                let bounds = match of(step).bounds {
                    (1.., _) => (start.0, end.1.saturating_sub(1)),
                    (_, ..0) => (end.0.saturating_add(1), start.1),
                    _ => ANY,
                };
                depth += 1;
                (index, bounds, depth)
            }
            Step::Next(..) => {
                depth -= 1;
                continue;
            }
            _ if let [to] = flow.writes(at)[..] => (to, ANY, depth),
            _ => continue,
        };
        facts[to as usize] = Fact { bounds, level, ..facts[to as usize] };
    }
    facts
}

/// For a sum, a difference or a product.
pub fn may_overflow(op: BinaryOp, a: Bounds, b: Bounds) -> bool {
    let fits = |bound| i64::try_from(bound).is_ok();
    !exact_bounds(op, a, b).is_some_and(|(least, greatest)| fits(least) && fits(greatest))
}

fn exact_bounds(op: BinaryOp, a: Bounds, b: Bounds) -> Option<(i128, i128)> {
    let apply: fn(i128, i128) -> i128 = match op {
        BinaryOp::Add => |a, b| a + b,
        BinaryOp::Sub => |a, b| a - b,
        BinaryOp::Mul => |a, b| a * b,
        BinaryOp::Min => i128::min,
        BinaryOp::Max => i128::max,
        BinaryOp::FloorDiv if b.0.min(b.1) > 0 => i128::div_euclid,
        BinaryOp::Mod if b.0 > 0 => return Some((0, i128::from(b.1) - 1)),
        _ => return None,
    };
    // Each of these is monotonic in either operand, so its extremes lie at the corners.
    let corners = [(a.0, b.0), (a.0, b.1), (a.1, b.0), (a.1, b.1)];
    let results = corners.map(|(a, b)| apply(a.into(), b.into()));
    Some((results.into_iter().min()?, results.into_iter().max()?))
}

/// A result that overflows is never read.
fn clamped((least, greatest): (i128, i128)) -> Bounds {
    let clamp = |bound: i128| bound.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
    (clamp(least), clamp(greatest))
}
