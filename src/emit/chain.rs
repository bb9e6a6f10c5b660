//! The cheapest order for a chain of `@` without parentheses.
//!
//! The chain is first checked and emitted as written, so that its errors are those of the source.

use super::{Builder, Checked, Mat, Test, Ty, Val, Written};
use crate::ir::{Id, Instruction, Op, Routine, Size, Type, deeper};
use crate::ops::BinaryOp;
use crate::value::DType;

/// A longer chain stays as written, since the search takes cubic time.
const MAX_FACTORS: usize = 64;
/// What a size that only the run can tell is taken for.
const LARGE: f64 = 1e4;
/// Up to this many multiplications, it does not matter whether a factor is sparse.
const NEGLIGIBLE: f64 = 1e5;

/// Factors that have been multiplied from left to right.
#[derive(Default)]
pub struct Chain {
    factors: Vec<Val>,
    products: Vec<Id>,
}

impl Chain {
    /// Records that `product` is `left @ right`, where `left` is the chain so far.
    pub fn extend(&mut self, left: &Val, right: &Val, product: &Val) {
        if self.factors.is_empty() {
            self.factors.push(left.clone());
        }
        self.factors.push(right.clone());
        self.products.push(product.id());
    }
}

/// `order[i][j]` is the last factor on the left when factors `i..=j` are split in two.
type Order = Vec<Vec<usize>>;

fn order_by(count: usize, split: impl Fn(usize, usize) -> usize) -> Order {
    (0..count).map(|i| (0..count).map(|j| if i < j { split(i, j) } else { i }).collect()).collect()
}

/// The order with the fewest multiplications, and their number. Ties go to the order as written.
fn cheapest(sizes: &[f64]) -> (Order, f64) {
    let count = sizes.len() - 1;
    let (mut order, mut costs) = (order_by(count, |i, _| i), vec![vec![0.0; count]; count]);
    for (i, j) in (1..count).flat_map(|gap| (0..count - gap).map(move |i| (i, i + gap))) {
        let cost =
            |k: usize| costs[i][k] + costs[k + 1][j] + sizes[i] * sizes[k + 1] * sizes[j + 1];
        let best = (i..j).rev().min_by(|&a, &b| f64::total_cmp(&cost(a), &cost(b))).unwrap_or(i);
        (order[i][j], costs[i][j]) = (best, cost(best));
    }
    (order, costs[0][count - 1])
}

/// The rows of each factor and the columns of the last, with one form for those that must be equal.
fn sizes_of(factors: &[Mat]) -> Vec<Size> {
    let mut all: Vec<_> = factors.iter().flat_map(Mat::shape).collect();
    for at in (1..all.len() - 1).step_by(2) {
        let (a, b) = (all[at].clone(), all[at + 1].clone());
        let (old, new) = if a.constant().is_some() { (b, a) } else { (a, b) };
        all.iter_mut().filter(|size| size.same(&old)).for_each(|size| *size = new.clone());
    }
    all.iter().step_by(2).chain(all.last()).cloned().collect()
}

impl Builder<'_> {
    /// The chain's product, of which `written` is the one from left to right.
    pub fn regroup(&mut self, chain: Chain, written: Val) -> Checked<Val> {
        let of_result_type =
            |factor: &Val| factor.mat().filter(|at| Some(at.dtype) == written.ty.dtype());
        let factors: Option<Vec<_>> = chain.factors.iter().map(of_result_type).collect();
        let Some(factors) = factors.filter(|all| (3..=MAX_FACTORS).contains(&all.len())) else {
            return Ok(written);
        };
        let (sizes, count) = (sizes_of(&factors), factors.len());
        let Some((order, unless)) = self.plan(&factors, &sizes) else { return Ok(written) };
        if !self.withdraw(&chain.products) {
            return Ok(written);
        }
        let as_written = order_by(count, |_, j| j - 1);
        let conditions: Vec<_> = unless.iter().map(|reason| self.holds(reason, &sizes)).collect();
        let keep = conditions.into_iter().reduce(|a, b| self.bool_op(BinaryOp::Or, a, b));
        let product = |b: &mut Self, keep: bool| {
            Ok(b.multiply(&factors, if keep { &as_written } else { &order }, 0, count - 1).val)
        };
        let result = match keep {
            Some(keep) => self.choose(&Val::new(Ty::Bool(None), &[keep], self.span), product),
            None => product(self, false),
        };
        Ok(result?.written_as(&written))
    }

    /// A better order, and what would make the run keep the written one after all.
    fn plan(&mut self, factors: &[Mat], sizes: &[Size]) -> Option<(Order, Vec<Reason>)> {
        let (count, mut unless) = (factors.len(), Vec::new());
        let are_known = sizes.iter().all(|size| size.constant().is_some());
        let guess = |size: &Size| size.constant().map_or(LARGE, |size| size as f64);
        let (mut order, cost) = cheapest(&sizes.iter().map(guess).collect::<Vec<_>>());
        // From a single row or column, each factor is read once, and no order can do with less.
        if !are_known {
            if sizes[0].is_one() {
                return None;
            }
            if sizes[count].is_one() || count == 3 {
                order = order_by(count, |i, _| i);
            }
            if !sizes[count].is_one() && count == 3 {
                unless.push(Reason::AtMost(
                    vec![vec![0, 1, 2], vec![0, 2, 3]],
                    vec![vec![1, 2, 3], vec![0, 1, 3]],
                ));
            }
        }
        if (1..count).all(|j| order[0][j] == j - 1) {
            return None;
        }
        let from_column = sizes[count].is_one() && (0..count - 1).all(|i| order[i][count - 1] == i);
        let storage_matters = !(are_known && cost <= NEGLIGIBLE);
        // A loop computes `X' @ X` once, which pays when that is much smaller than its factors.
        let steady = factors.iter().take_while(|factor| self.is_steady(factor)).count();
        if (2..count).contains(&steady) {
            let entries = (0..steady).map(|at| vec![at, at + 1]).collect();
            let is_smaller = Reason::AtMost(vec![vec![0, steady]; 2 * steady], entries);
            // A product of sparse factors may have far more entries than they have.
            if !(from_column && storage_matters) {
                unless.push(is_smaller);
            } else if !self.frame.makes_sparse {
                let factors = factors[..steady].iter().map(|factor| factor.id()).collect();
                unless.push(Reason::IfDense(factors, is_smaller.into()));
            }
        }
        let verdicts: Vec<_> = unless.iter().map(|reason| self.settled(reason, sizes)).collect();
        if verdicts.contains(&Some(true)) {
            return None;
        }
        unless.retain(|reason| self.settled(reason, sizes).is_none());
        // Sizes say little about the cost of a sparse product, unless it is with a column.
        if !from_column && storage_matters {
            unless.extend(factors.iter().map(|factor| Reason::Sparse(factor.id())));
        }
        // A branch would make the gradient by a sparse matrix's entries dense.
        (unless.is_empty() || !self.frame.makes_sparse).then_some((order, unless))
    }

    fn settled(&self, reason: &Reason, sizes: &[Size]) -> Option<bool> {
        let (a, b) = match reason {
            Reason::AtMost(a, b) => (a, b),
            Reason::IfDense(_, reason) => {
                return self.settled(reason, sizes).filter(|holds| !holds);
            }
            Reason::Sparse(_) => return None,
        };
        let term =
            |term: &Vec<usize>| term.iter().fold(Size::from(1), |all, &at| &all * &sizes[at]);
        let [a, b] = [a, b].map(|sum| sum.iter().fold(Size::from(0), |all, at| &all + &term(at)));
        let is_never_less = || self.decide(&Test::AtMost(b.clone(), a.clone())) == Some(true);
        self.decide(&Test::AtMost(a.clone(), b.clone()))
            .or_else(|| is_never_less().then_some(false))
    }

    /// Costs are compared as floats, which cannot overflow.
    fn holds(&mut self, reason: &Reason, sizes: &[Size]) -> Id {
        let sums = match reason {
            Reason::AtMost(a, b) => [a, b],
            Reason::Sparse(factor) => return self.is_sparse(*factor),
            Reason::IfDense(factors, reason) => {
                return factors.iter().fold(self.holds(reason, sizes), |all, &factor| {
                    let is_sparse = self.is_sparse(factor);
                    let is_dense = self.negate(is_sparse);
                    self.bool_op(BinaryOp::And, all, is_dense)
                });
            }
        };
        let mut as_float = |size| {
            let size = self.size(size).id();
            self.emit_raw(Op::Cast, &[size], vec![Type::Float])[0]
        };
        let sizes: Vec<_> = sizes.iter().map(&mut as_float).collect();
        let mut fold = |op, values: Vec<Id>| {
            let join = |a, &b| self.emit_raw(Op::Binary(op), &[a, b], vec![Type::Float])[0];
            values[1..].iter().fold(values[0], join)
        };
        let [a, b] = sums.map(|sum| {
            let term =
                |term: &Vec<usize>| fold(BinaryOp::Mul, term.iter().map(|&at| sizes[at]).collect());
            let terms = sum.iter().map(term).collect();
            fold(BinaryOp::Add, terms)
        });
        self.bool_op(BinaryOp::Le, a, b)
    }

    fn is_sparse(&mut self, factor: Id) -> Id {
        self.emit_raw(Op::Routine(Routine::IsSparse), &[factor], vec![Type::Bool])[0]
    }

    /// Whether there is a loop around this point, and the factor or its transpose is from before it.
    fn is_steady(&mut self, factor: &Mat) -> bool {
        let transposed = (factor.written == Written::Transposed).then(|| {
            self.definition(factor.id())
                .filter(|at| matches!(at.op, Op::Transpose))
                .map(|at| at.args[0])
        });
        let source = transposed.flatten().unwrap_or(factor.id());
        self.frame.loop_start().is_some_and(|first| source < first)
    }

    fn definition(&mut self, value: Id) -> Option<&mut Instruction> {
        self.frame.current().instructions.iter_mut().rfind(|at| at.results[..] == [value])
    }

    /// Leaves placeholders, which are pruned, so that the positions of checkpoints stay right.
    fn withdraw(&mut self, products: &[Id]) -> bool {
        // A factor that may leave early puts the rest of the chain into another block.
        if products.iter().any(|&id| self.definition(id).is_none()) {
            return false;
        }
        for &id in products {
            if let Some(product) = self.definition(id) {
                (product.op, product.args) = (Op::Placeholder, Default::default());
            }
            let dtype = self.program.ty(id).dtype().unwrap_or(DType::F64);
            self.program.types[id.index()] = Type::matrix(dtype);
        }
        true
    }

    fn multiply(&mut self, factors: &[Mat], order: &Order, first: usize, last: usize) -> Mat {
        if first == last {
            return factors[first].clone();
        }
        let split = order[first][last];
        let [left, right] = [(first, split), (split + 1, last)]
            .map(|(first, last)| deeper(|| self.multiply(factors, order, first, last)));
        let args = [left.id(), right.id()];
        self.emit_matrix(Op::Routine(Routine::MatMul), &args, left.dtype, [left.rows, right.cols])
    }
}

/// A reason to keep the written order.
enum Reason {
    /// Compares two sums of products of the chain's sizes, which are given by position.
    AtMost(Vec<Vec<usize>>, Vec<Vec<usize>>),
    Sparse(Id),
    /// Counts only if none of these factors is sparse.
    IfDense(Vec<Id>, Box<Reason>),
}
