//! Sparse kernels against dense ones, and fused against node by node.

use super::{reads, run};
use crate::backend::cpu::Cpu;
use crate::backend::{Context, Fault, Values};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::{DType, Element, Matrix, Memory, Scalar, Sparse, Value};
use DType::{Bool, F64};
use NodeOp::{Binary, Cast, Input, Select, Target, Unary};
use fastrand::Rng;

fn kernel(nodes: &[(DType, NodeOp)], outputs: &[Output]) -> Kernel {
    let nodes = nodes.iter().map(|&(dtype, op)| Node { dtype, op }).collect();
    Kernel { nodes, outputs: outputs.to_vec(), ..Kernel::default() }
}

fn launch(kernel: &Kernel, args: &[Value]) -> Result<Values, Fault> {
    run(kernel, &mut args.to_vec(), &Cpu::default(), &mut Context::default())
}

fn dense(value: &Value) -> Value {
    let Value::Sparse(sparse) = value else { return value.clone() };
    sparse.to_dense(&Memory::default()).unwrap().into()
}

fn launch_dense(kernel: &Kernel, args: &[Value]) -> Values {
    let mut args = Vec::from_iter(args.iter().map(dense));
    Cpu::default().kernel(kernel, &mut args, &mut Context::default()).unwrap()
}

fn entries(value: &Value) -> Vec<f64> {
    match dense(value) {
        Value::Scalar(scalar) => vec![f64::from_scalar(scalar)],
        value => value.as_matrix().unwrap().scalars().map(f64::from_scalar).collect(),
    }
}

#[track_caller]
fn assert_close(got: &Value, want: &Value, case: &Kernel) {
    let (got, want) = (entries(got), entries(want));
    let close = |(a, b): (&f64, &f64)| {
        a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-6 * a.abs().min(b.abs()).max(1.0)
    };
    assert!(
        got.len() == want.len() && got.iter().zip(&want).all(close),
        "{got:?} {want:?} {case:?}"
    );
}

fn sparse_of(shape: [usize; 2], positions: &[[usize; 2]], values: &Matrix) -> Value {
    Sparse::from_entries(shape, &|k| positions[k], values, &Memory::default()).unwrap().into()
}

fn operand(random: &mut Rng, dtype: DType, shape: [usize; 2], sparse: bool, pool: &[f64]) -> Value {
    let draw = |random: &mut Rng, rows, cols| {
        let entries = (0..rows * cols).map(|_| Scalar::Float(pool[random.usize(..pool.len())]));
        Matrix::from_scalars(dtype, rows, cols, &Vec::from_iter(entries))
    };
    if sparse {
        let count = random.usize(..=2 * shape[0] * shape[1]);
        let positions = Vec::from_iter((0..count).map(|_| shape.map(|size| random.usize(..size))));
        return sparse_of(shape, &positions, &draw(random, count, 1));
    }
    let [rows, cols] = shape.map(|size| if random.bool() { size } else { 1 });
    draw(random, rows, cols).broadcast(shape[0], shape[1]).unwrap().into()
}

const FINITE: &[f64] = &[0.0, 1.0, -1.0, 2.0, 0.5, -3.0];
const AWKWARD: &[f64] = &[0.0, 1.0, -1.0, 2.0, 0.5, -3.0, f64::NAN, f64::INFINITY];

/// Four inputs, of which the first is sparse, and operations drawn from these.
fn graph(
    random: &mut Rng,
    pool: &[f64],
    unary: &[UnaryOp],
    binary: &[BinaryOp],
) -> (Vec<(DType, NodeOp)>, Vec<Value>) {
    let shape = [random.usize(1..5), random.usize(1..5)];
    let kinds = [true, random.bool(), random.bool(), false];
    let args = kinds.map(|sparse| operand(random, F64, shape, sparse, pool)).to_vec();
    let mut nodes = Vec::from_iter((0..4).map(|k| (F64, Input(k))));
    while nodes.len() < 9 {
        let [a, b, c] = [(); 3].map(|_| random.usize(..nodes.len()));
        let (dtype, alike) = (nodes[a].0, nodes[a].0 == nodes[b].0);
        let (one, two) = (unary[random.usize(..unary.len())], binary[random.usize(..binary.len())]);
        nodes.extend(match random.u8(..6) {
            0 => one.result(dtype).map(|dtype| (dtype, Unary(one, a))),
            1 => Some((DType::ALL[random.usize(..6)], Cast(a))),
            2 => (alike && nodes[c].0 == Bool).then_some((dtype, Select(c, a, b))),
            _ => two.result(dtype).filter(|_| alike).map(|dtype| (dtype, Binary(two, a, b))),
        });
    }
    (nodes, args)
}

#[test]
fn graphs_give_the_dense_results() {
    use {BinaryOp::*, UnaryOp::*};
    let random = &mut Rng::with_seed(1);
    for _ in 0..1500 {
        let binary = [Add, Sub, Mul, MulZero, Min, Max, Eq, Ne, Lt, Ge, And, Or, Second];
        let (nodes, args) = graph(random, FINITE, &[Neg, Abs, Square, Not, Cos, Sign], &binary);
        let (node, axis) = (random.usize(4..9), Axis::ALL[random.usize(..4)]);
        let ops = AggregateOp::ALL.iter().filter(|op| op.result(nodes[node].0).is_some());
        let outputs = ops.map(|&op| Output::Aggregate { node, op, axis });
        let kernel = kernel(&nodes, &Vec::from_iter(outputs.chain([Output::Store { node }])));
        for (got, want) in launch(&kernel, &args).unwrap().iter().zip(&launch_dense(&kernel, &args))
        {
            assert_close(got, want, &kernel);
        }
    }
}

#[test]
fn fusing_changes_neither_entries_nor_storage() {
    let random = &mut Rng::with_seed(2);
    for _ in 0..1500 {
        let (nodes, args) = graph(random, AWKWARD, UnaryOp::ALL, BinaryOp::ALL);
        let fused = kernel(&nodes, &Vec::from_iter((4..9).map(|node| Output::Store { node })));
        let mut values = args.clone();
        for (&(dtype, op), got) in nodes[4..].iter().zip(launch(&fused, &args).unwrap()) {
            let mut alone = Vec::from_iter((0..values.len()).map(|k| (nodes[k].0, Input(k))));
            alone.push((dtype, op));
            let alone = kernel(&alone, &[Output::Store { node: values.len() }]);
            let is_sparse = |value: &Value| matches!(value, Value::Sparse(_));
            let want = match reads(op).iter().any(|&read| is_sparse(&values[read])) {
                true => launch(&alone, &values).unwrap().remove(0),
                false => launch_dense(&alone, &values).remove(0),
            };
            assert_eq!(is_sparse(&got), is_sparse(&want), "{fused:?}");
            assert_close(&got, &want, &fused);
            values.push(want);
        }
    }
}

#[test]
fn aggregates_of_long_lanes_and_of_nan() {
    let random = &mut Rng::with_seed(3);
    for (round, shape) in [[3, 4], [2, 1500], [90, 2], [1, 1]].repeat(6).into_iter().enumerate() {
        let args = [operand(random, F64, shape, true, if round < 12 { FINITE } else { AWKWARD })];
        for (&op, &axis) in
            AggregateOp::ALL.iter().flat_map(|op| Axis::ALL.iter().map(move |axis| (op, axis)))
        {
            if op.result(F64).is_some() {
                let kernel = kernel(&[(F64, Input(0))], &[Output::Aggregate { node: 0, op, axis }]);
                let got = launch(&kernel, &args).unwrap();
                assert_close(&got[0], &launch_dense(&kernel, &args)[0], &kernel);
            }
        }
    }
}

#[test]
fn updates_keep_the_storage_of_their_target() {
    let random = &mut Rng::with_seed(4);
    for _ in 0..1000 {
        let (shape, sparse) = ([random.usize(1..6), random.usize(1..6)], random.bool());
        let bounds = shape.map(|size| {
            let start = random.usize(..size);
            [start, random.usize(start + 1..=size), random.usize(1..3)]
        });
        let region = bounds.map(|[start, end, step]| (end - start).div_ceil(step));
        let right_is_sparse = !sparse || random.bool();
        let mut args = vec![operand(random, F64, region, right_is_sparse, FINITE)];
        args.push(operand(random, F64, shape, sparse, FINITE));
        args.extend(bounds.as_flattened().iter().map(|&bound| Value::from(bound as i64)));
        let op = [BinaryOp::Second, BinaryOp::Add, BinaryOp::Sub, BinaryOp::Mul][random.usize(..4)];
        let nodes = [(F64, Target), (F64, Input(0)), (F64, Binary(op, 0, 1))];
        let kernel = kernel(&nodes, &[Output::Update { node: 2, target: 1 }]);
        let got = launch(&kernel, &args).unwrap();
        assert_eq!(matches!(got[0], Value::Sparse(_)), sparse);
        assert_close(&got[0], &launch_dense(&kernel, &args)[0], &kernel);
    }
}

#[test]
fn a_huge_shape_costs_nothing() {
    let size = 1_000_000_000;
    let values = Matrix::from_vec(2, 1, vec![2.0, 5.0]);
    let huge = sparse_of([size; 2], &[[0, 0], [size - 1, size - 1]], &values);
    let nan = Matrix::from_vec(1, 1, vec![f64::NAN]).broadcast(size, size).unwrap();
    let nodes = [
        (F64, Input(0)),
        (F64, Input(1)),
        (F64, Binary(BinaryOp::Mul, 0, 1)),
        (F64, Unary(UnaryOp::Exp, 0)),
        (Bool, Unary(UnaryOp::IsFinite, 2)),
    ];
    let whole = |node, op| Output::Aggregate { node, op, axis: Axis::Whole };
    let outputs =
        [whole(4, AggregateOp::Sum), whole(3, AggregateOp::ArgMax), whole(3, AggregateOp::ArgMin)];
    let got = launch(&kernel(&nodes, &outputs), &[huge.clone(), nan.into()]).unwrap();
    for (got, want) in got.iter().zip([size * size - 2, size * size - 1, 1]) {
        assert!(matches!(got, Value::Scalar(Scalar::Int(got)) if *got == want as i64), "{got:?}");
    }
    let stored = kernel(&nodes, &[Output::Store { node: 3 }]);
    assert!(matches!(launch(&stored, &[huge.clone(), 1.0.into()]), Err(Fault::Densify { .. })));
    assert!(matches!(launch(&stored, &[huge, values.into()]), Err(Fault::Malformed(_))));
}
