//! The table of derivatives. `g` is the adjoint of a result. Whatever a rule emits has a rule too.

mod aggregate;
mod determinant;
mod elementwise;
mod index;
mod linalg;
mod sparse;
mod systems;

pub use index::viewed_entry;

use super::activity::is_differentiable;
use super::emitter::Operand;
use super::val::Val;
use crate::ir::{Op, Routine, Type};
use crate::ops::{Axis, BinaryOp, UnaryOp, UpdateOp};
use crate::value::Scalar;
use std::cell::Cell;

/// One instruction, as the backward pass meets it.
pub struct Step<'a, 'e> {
    pub args: &'a [Val<'e>],
    pub results: &'a [Val<'e>],
    /// The adjoints of the results that have one.
    pub seeds: &'a [Option<Val<'e>>],
    /// Which operands' adjoints will be used.
    pub active: &'a [bool],
    /// The first operand's adjoint so far, unless the rule takes it.
    pub total: Cell<Option<Val<'e>>>,
}

impl<'e> Step<'_, 'e> {
    fn seed(&self, result: usize) -> Val<'e> {
        self.seeds[result].unwrap_or_else(|| self.results[result].zeros())
    }

    /// For a rule that adds to part of the first operand's adjoint, in place, and gives the whole.
    fn take_total(&self) -> Val<'e> {
        self.total.take().unwrap_or_else(|| self.args[0].zeros())
    }

    fn axis(&self, operand: usize) -> Option<Axis> {
        match self.args[operand].constant()? {
            Scalar::Int(0) => Some(Axis::EachColumn),
            _ => Some(Axis::EachRow),
        }
    }
}

/// The sum of two adjoints of any type.
pub fn plus<'e>(a: Val<'e>, b: Val<'e>) -> Val<'e> {
    if a.ty().dtype().is_some() { a + b } else { a.apply(Op::Accumulate, &[&b]) }
}

/// An adjoint for each operand, as far as the last that can have one; `None` if there is no rule.
/// A scalar's may be a matrix, to be summed. An operand that cannot be active may get any value.
pub fn adjoints<'e>(op: &Op, step: &Step<'_, 'e>) -> Option<Vec<Val<'e>>> {
    let Step { args, results, .. } = *step;
    let (x, y, g) = (args[0], results[0], *step.seeds.iter().flatten().next()?);
    let types = |values: &[Val]| values.iter().map(|value| value.ty()).collect::<Vec<_>>();
    Some(match *op {
        Op::Unary(UnaryOp::Neg) => vec![-g],
        Op::Unary(UnaryOp::Abs) => vec![(g * x.unary(UnaryOp::Sign)).unless_zero(x)],
        Op::Unary(UnaryOp::Relu) => vec![y.binary(BinaryOp::Le, 0.0).select(0.0, g)],
        Op::Unary(op) => vec![g * elementwise::slope(op, x, y)?],
        Op::Binary(op) => elementwise::binary(op, x, args[1], y, g)?.into(),
        Op::Select => vec![x, x.select(g, 0.0), x.select(0.0, g)],
        Op::Cast => vec![g.cast(x.dtype())],
        Op::Aggregate(op, axis) => vec![aggregate::adjoint(op, axis, step)?],
        Op::Update(op) if args.len() == 2 => {
            elementwise::binary(op.binary(), x, args[1], y, g)?.into()
        }
        Op::Update(op) => index::update(op, step),

        Op::Reshape { .. } => vec![g.apply(op.clone(), &[&x.rows(), &x.cols()])],
        Op::Transpose => vec![g.t()],
        Op::Broadcast { rows, cols } => {
            let g = if rows { g.sum(Axis::EachColumn) } else { g };
            vec![if cols { g.sum(Axis::EachRow) } else { g }]
        }
        Op::Fill => vec![g],
        Op::Slice => vec![index::write(UpdateOp::Add, step.take_total(), g, &args[1..])],
        Op::Get => vec![index::add_entry(step.take_total(), args[1], args[2], g)],
        Op::Set => {
            let entry = index::entry(g, args[1], args[2]);
            vec![g.apply(Op::Set, &[&args[1], &args[2], &0.0]), x, x, entry]
        }
        Op::Routine(routine) => self::routine(routine, step, g)?,

        Op::List => (0..).zip(args).map(|(k, x)| g.apply_as(Op::Item, &[&k], x.ty())).collect(),
        Op::Append => g.apply_all(Op::Pop, &[], &types(args)),
        Op::Pop => vec![step.seed(0).apply(Op::Append, &[&step.seed(1)])],
        Op::Item => {
            let [rest, old] = swap(step.take_total(), args[1], g.placeholder());
            vec![swap(rest, args[1], plus(old, g))[0]]
        }
        Op::Swap => {
            let [list, new] = swap(step.seed(0), args[1], step.seed(1));
            vec![list, x, new]
        }
        Op::Pack => g.apply_all(Op::Unpack, &[], &types(args)),
        Op::Unpack => {
            let field = |(k, field): (usize, &Val<'e>)| {
                if is_differentiable(&field.ty()) { step.seed(k) } else { field.placeholder() }
            };
            let fields: Vec<_> = results.iter().enumerate().map(field).collect();
            vec![x.emitter.emit(Op::Pack, &operands(&fields), Type::Pack)]
        }
        Op::Accumulate => vec![g, g],
        _ => return None,
    })
}

fn routine<'e>(routine: Routine, step: &Step<'_, 'e>, g: Val<'e>) -> Option<Vec<Val<'e>>> {
    use Routine::*;
    let Step { args, results, .. } = *step;
    let (x, y, total) = (args[0], results[0], || step.take_total());
    Some(match routine {
        MatMul | MatMulZeroLeft | MatMulZeroRight => {
            vec![systems::adjoint_dot(g, args[1].t()), systems::dot_adjoint(x.t(), g)]
        }

        Literal => {
            let (entries, zero) = (g.column(), x.emitter.of(0));
            let entry = |k: usize| index::entry(entries, x.emitter.of(k as i64), zero);
            [x, x].into_iter().chain((0..args.len() - 2).map(entry)).collect()
        }
        JoinRows => index::cut(g, args, 0),
        JoinCols => index::cut(g, args, 1),
        Diag => vec![g.routine(Diagonal, &[]).reshape(x.shape())],
        Diagonal => vec![total().routine(AddAt, &[&g, &g.rows().iota(), &g.rows().iota()])],
        ToDevice | ToHost | ToSparse | ToDense => vec![g],
        FromEntries => vec![sparse::sampled(g, args[1], args[2]).reshape(x.shape())],
        Kron => sparse::kron(x, args[1], g).into(),
        Entries => vec![total().routine(AddAt, &[&g, &results[0], &results[1]])],
        Tril | Triu | Flip => vec![g.routine(routine, &[&args[1]])],

        GatherRows => vec![total().routine(AddBlock, &[&g, &args[1], &g.cols().iota()])],
        GatherCols => vec![total().routine(AddBlock, &[&g, &g.rows().iota(), &args[1]])],
        GatherAt => vec![total().routine(AddAt, &[&g, &args[1], &args[2]])],
        GatherAlong => vec![index::add_along(total(), g, args[1], step.axis(2)?)],
        Compress => vec![index::add_flat(total(), g, args[1].routine(Find, &[]))],
        PutBlock | AddBlock | PutAt | AddAt => index::scatter(routine, args, g),

        Sort => {
            let order = x.emitter.in_forward(|| x.routine(ArgSort, &[&args[1], &args[2]]));
            vec![index::add_along(total(), g, order, step.axis(1)?)]
        }
        Unique => vec![index::add_flat(total(), g, aggregate::first_places(x, y))],
        CumSum => {
            let axis: &[&dyn Operand] = &[&args[1]];
            vec![g.routine(Flip, axis).routine(CumSum, axis).routine(Flip, axis)]
        }
        CumProd if step.axis(1)? == Axis::EachRow => vec![aggregate::cumprod(x.t(), g.t()).t()],
        CumProd => vec![aggregate::cumprod(x, g)],
        Quantile => aggregate::quantile(step, step.axis(2)?).into(),

        Solve => systems::solve(x.t().routine(Solve, &[&g]), y).into(),
        TrySolve => systems::solve(x.t().routine_all(TrySolve, &[&g])[1], results[1]).into(),
        SolveTriangular => systems::solve_triangular(x, args[2], y, g).into(),
        Lstsq => systems::lstsq(x, args[1], y, g).into(),
        Inv => vec![-y.t().dot(g).dot(y.t())],
        Pinv => vec![linalg::pinv(x, y, g)],
        Det => vec![g * determinant::cofactors(x, y)],
        LogDet => vec![g * linalg::inverse_or_nan(x).t()],
        Cond => vec![g * y * linalg::log_cond(x)],
        Expm => vec![linalg::expm(x, g)],
        Cholesky => vec![linalg::cholesky(y, g)],
        TryCholesky => {
            let factor = y.select(results[1], linalg::eye(g, g.rows()));
            vec![linalg::cholesky(factor, y.select(g, 0.0))]
        }
        Lu => vec![linalg::lu(step)],
        Qr => vec![linalg::qr(step)],
        Svd => vec![linalg::svd(step)],
        Eigh => vec![linalg::eigh(step)],
        _ => return None,
    })
}

/// The list with `new` at `index`, and what was there.
pub fn swap<'e>(list: Val<'e>, index: Val<'e>, new: Val<'e>) -> [Val<'e>; 2] {
    let results = list.apply_all(Op::Swap, &[&index, &new], &[list.ty(), new.ty()]);
    [results[0], results[1]]
}

fn operands<'a>(values: &'a [Val]) -> Vec<&'a dyn Operand> {
    values.iter().map(|value| value as &dyn Operand).collect()
}
