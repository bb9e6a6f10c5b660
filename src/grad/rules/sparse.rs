//! Sparse matrices, whose adjoints may be far too large to form.

use super::systems::dot_adjoint;
use crate::grad::emitter::Operand;
use crate::grad::val::Val;
use crate::ir::{Id, Op, Routine, deeper};
use crate::ops::{Axis, BinaryOp};
use std::collections::HashMap;

/// The column of `g[i[k], j[k]]`. Each entry of a product is found as a row times a column, so
/// that the product itself may go unused.
pub fn sampled<'e>(g: Val<'e>, i: Val<'e>, j: Val<'e>) -> Val<'e> {
    Sampler { indices: [i, j], done: HashMap::new() }.sample(g, false)
}

struct Sampler<'e> {
    indices: [Val<'e>; 2],
    done: HashMap<(Id, bool), Val<'e>>,
}

impl<'e> Sampler<'e> {
    fn sample(&mut self, g: Val<'e>, is_transposed: bool) -> Val<'e> {
        if !g.is_matrix() {
            return g;
        }
        if let Some(&known) = self.done.get(&(g.id, is_transposed)) {
            return known;
        }
        let [i, j] = [is_transposed, !is_transposed].map(|k| self.indices[usize::from(k)]);
        let entries = deeper(|| match g.emitter.formula_of_product(g.id) {
            Some((Op::Transpose, args)) => self.sample(args[0], !is_transposed),
            Some((Op::Binary(op), args)) => {
                self.sample(args[0], is_transposed).binary(op, self.sample(args[1], is_transposed))
            }
            Some((Op::Routine(product), args)) => {
                let left = args[0].routine(Routine::GatherRows, &[&i]);
                let right = args[1].t().routine(Routine::GatherRows, &[&j]);
                let terms = match product {
                    Routine::MatMulZeroLeft => left * right,
                    Routine::MatMulZeroRight => right * left,
                    _ => left.times(right),
                };
                terms.sum(Axis::EachRow)
            }
            _ => g.routine(Routine::GatherAt, &[&i, &j]),
        });
        self.done.insert((g.id, is_transposed), entries);
        entries
    }
}

/// With each block of `g` laid out as a row, both adjoints are products.
pub fn kron<'e>(a: Val<'e>, b: Val<'e>, g: Val<'e>) -> [Val<'e>; 2] {
    let ([n, m], [p, q]) = (a.shape(), b.shape());
    let split = |whole: Val<'e>, by: Val<'e>| {
        [BinaryOp::FloorDiv, BinaryOp::Mod].map(|op| whole.binary(op, by.binary(BinaryOp::Max, 1)))
    };
    let [block, row] = split((n * m * p).iota(), p);
    let [band, column] = split(block, m);
    let order: &dyn Operand = &((band * p + row) * m + column);
    let blocks = g.reshape([n * m * p, q]).routine(Routine::GatherRows, &[order]);
    let blocks = blocks.reshape([n * m, p * q]);
    let weighted = |x: Val<'e>, g: Val<'e>| dot_adjoint(x.column().t(), g);
    [weighted(b, blocks.t()).reshape([n, m]), weighted(a, blocks).reshape([p, q])]
}
