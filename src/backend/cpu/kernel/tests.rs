//! Kernels against plain loops over scalars.

use super::pass::{BLOCK, TILE};
use super::{materialize, run};
use crate::backend::{Context, Fault, Values};
use crate::ir::{Kernel, Node, NodeOp, Output};
use crate::ops::elementwise::{self, Binary, BinaryVisitor, Unary, UnaryVisitor};
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};
use crate::value::{DType, Element, Matrix, Range, Scalar, Threads, Value, with_element};
use DType::{Bool, F64, I64};
use NodeOp::{Input, Target};
use fastrand::Rng;

mod aggregates;
mod small;
mod updates;

const SMALL: [usize; 12] = [1, 2, 3, 7, 8, 9, 15, 16, 17, 33, 70, TILE / 2 + 1];
/// Around the edges of tiles and blocks, and large enough to be shared between threads.
const LARGE: [[usize; 2]; 9] = [
    [1, TILE + 1],
    [3, 2 * TILE - 1],
    [BLOCK + 1, 1],
    [1, BLOCK + 7],
    [BLOCK / 2, 3],
    [5, BLOCK / 3],
    [2100, 20],
    [190, 300],
    [520, 530],
];

fn shapes(random: &mut Rng, small: usize) -> Vec<[usize; 2]> {
    let mut size = || SMALL[random.usize(..SMALL.len())];
    (0..small).map(|_| [size(), size()]).chain(LARGE).collect()
}

fn kernel(nodes: &[(DType, NodeOp)], outputs: &[Output]) -> Kernel {
    let nodes = nodes.iter().map(|&(dtype, op)| Node { dtype, op }).collect();
    Kernel { nodes, outputs: outputs.to_vec(), ..Kernel::default() }
}

fn threads(count: usize) -> Threads {
    Threads::new(count.try_into().ok())
}

fn launch(kernel: &Kernel, mut args: Vec<Value>, count: usize) -> Result<Values, Fault> {
    run(kernel, &mut args, &threads(count), &mut Context::default())
}

fn matrix_of(value: &Value) -> &Matrix {
    let Value::Matrix(matrix) = value else { panic!("{value:?} is not a matrix") };
    matrix
}

fn entries(value: &Value) -> Vec<Scalar> {
    match value {
        Value::Scalar(scalar) => vec![*scalar],
        _ => matrix_of(value).scalars().collect(),
    }
}

fn float(value: Scalar) -> f64 {
    f64::from_scalar(value)
}

fn convert(value: Scalar, dtype: DType) -> Scalar {
    with_element!(dtype, T => T::from_scalar(value).to_scalar())
}

fn identical(a: Scalar, b: Scalar) -> bool {
    match (a, b) {
        (Scalar::Float(a), Scalar::Float(b)) => {
            a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
        }
        _ => a == b,
    }
}

#[track_caller]
fn assert_entries(got: &Value, want: impl IntoIterator<Item = Scalar>, case: impl std::fmt::Debug) {
    let (got, want) = (entries(got), Vec::from_iter(want));
    assert_eq!(got.len(), want.len(), "{case:?}");
    for (index, (got, want)) in got.into_iter().zip(want).enumerate() {
        assert!(identical(got, want), "{case:?}: entry {index} is {got:?}, not {want:?}");
    }
}

fn ordinary(random: &mut Rng) -> Scalar {
    Scalar::Float(f64::from(random.i32(-40..40)) / 8.0)
}

fn awkward(random: &mut Rng) -> Scalar {
    match random.u8(..8) {
        0 => Scalar::Int(random.i64(..)),
        1 => Scalar::Float(f64::from_bits(random.u64(..))),
        2 => Scalar::Float(
            [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, -0.0, 1e-310][random.usize(..5)],
        ),
        3 => Scalar::Float(random.f64()),
        _ => ordinary(random),
    }
}

fn dense(
    random: &mut Rng,
    dtype: DType,
    [rows, cols]: [usize; 2],
    draw: fn(&mut Rng) -> Scalar,
) -> Matrix {
    Matrix::from_scalars(dtype, rows, cols, &Vec::from_iter((0..rows * cols).map(|_| draw(random))))
}

/// Contiguous, transposed, sliced or broadcast.
fn view(random: &mut Rng, dtype: DType, shape: [usize; 2], draw: fn(&mut Rng) -> Scalar) -> Matrix {
    let [rows, cols] = shape;
    match random.u8(..8) {
        0 | 1 => view(random, dtype, [cols, rows], draw).transposed(),
        2 => {
            let [down, across] =
                shape.map(|len| Range { start: random.usize(..2), len, step: random.usize(1..3) });
            dense(random, dtype, [down, across].map(|range| range.len * range.step + 1), draw)
                .slice(down, across)
        }
        3 => {
            let own = shape.map(|size| if random.bool() { size } else { 1 });
            dense(random, dtype, own, draw).broadcast(rows, cols).unwrap()
        }
        _ => dense(random, dtype, shape, draw),
    }
}

struct Apply(Scalar, Scalar);

impl UnaryVisitor for Apply {
    type Output = Scalar;

    fn visit<T: Element, F: Unary<T>>(self) -> Scalar {
        F::apply(T::from_scalar(self.0)).to_scalar()
    }
}

impl BinaryVisitor for Apply {
    type Output = Scalar;

    fn visit<T: Element, F: Binary<T>>(self) -> Scalar {
        F::apply(T::from_scalar(self.0), T::from_scalar(self.1)).to_scalar()
    }
}

/// Every node's entries, row by row, computed one at a time.
fn evaluate(nodes: &[(DType, NodeOp)], args: &[Value], len: usize) -> Vec<Vec<Scalar>> {
    let mut values: Vec<Vec<Scalar>> = Vec::new();
    for &(dtype, op) in nodes {
        let input = if let Input(operand) = op { entries(&args[operand]) } else { Vec::new() };
        let entry = |index: usize| match op {
            Input(_) | Target => convert(input[index % input.len()], dtype),
            NodeOp::Cast(x) => convert(values[x][index], dtype),
            NodeOp::Unary(op, x) => {
                elementwise::unary(op, nodes[x].0, Apply(values[x][index], values[x][index]))
                    .unwrap()
            }
            NodeOp::Binary(op, a, b) => {
                elementwise::binary(op, nodes[a].0, Apply(values[a][index], values[b][index]))
                    .unwrap()
            }
            NodeOp::Select(c, a, b) => {
                values[if bool::from_scalar(values[c][index]) { a } else { b }][index]
            }
        };
        values.push((0..len).map(entry).collect());
    }
    values
}

#[track_caller]
fn assert_stores(nodes: &[(DType, NodeOp)], stored: &[usize], args: Vec<Value>, count: usize) {
    let (shape, len) = (matrix_of(&args[0]).shape(), matrix_of(&args[0]).numel());
    let want = evaluate(nodes, &args, len);
    let outputs = Vec::from_iter(stored.iter().map(|&node| Output::Store { node }));
    for (got, &node) in launch(&kernel(nodes, &outputs), args, count).unwrap().iter().zip(stored) {
        let matrix = matrix_of(got);
        assert!(matrix.is_contiguous() && matrix.is_writable());
        assert_eq!((matrix.shape(), matrix.dtype()), (shape, nodes[node].0));
        assert_entries(got, want[node].iter().copied(), (shape, node, nodes));
    }
}

#[test]
fn quick_powers_agree_with_their_function() {
    let random = &mut Rng::with_seed(2);
    let exponent = |random: &mut Rng| Scalar::Float([0.5, 0.5, 2.0, 1.7][random.usize(..4)]);
    for dtype in [F64, DType::F32] {
        let nodes = [Input(0), Input(1), NodeOp::Binary(BinaryOp::Pow, 0, 1)].map(|op| (dtype, op));
        let args = [awkward, exponent].map(|draw| dense(random, dtype, [1, 5001], draw).into());
        assert_stores(&nodes, &[2], args.into(), 1);
    }
}

#[test]
fn every_loop_agrees_with_its_function() {
    let random = &mut Rng::with_seed(1);
    for dtype in DType::ALL {
        let mut nodes = vec![(dtype, Input(0)), (dtype, Input(1)), (Bool, Input(2))];
        nodes.push((dtype, NodeOp::Select(2, 0, 1)));
        nodes.extend(DType::ALL.map(|to| (to, NodeOp::Cast(0))));
        nodes.extend(
            UnaryOp::ALL.iter().filter_map(|&op| Some((op.result(dtype)?, NodeOp::Unary(op, 0)))),
        );
        nodes.extend(
            BinaryOp::ALL
                .iter()
                .filter_map(|&op| Some((op.result(dtype)?, NodeOp::Binary(op, 0, 1)))),
        );
        let args = [dtype, dtype, Bool]
            .map(|dtype| dense(random, dtype, [1, 2 * TILE + 45], awkward).into());
        assert_stores(&nodes, &Vec::from_iter(0..nodes.len()), args.into(), 1);
    }
}

#[test]
fn integer_matrices_wrap_and_never_fail() {
    let a = Matrix::from_vec(1, 4, vec![i32::MIN, -7, 7, 3]);
    let b = Matrix::from_vec(1, 4, vec![-1, 2, 0, 21]);
    for (op, want) in [
        (BinaryOp::Add, [i32::MAX, -5, 7, 24]),
        (BinaryOp::FloorDiv, [i32::MIN, -4, 0, 0]),
        (BinaryOp::Mod, [0, 1, 0, 3]),
        (BinaryOp::Pow, [0, 49, 1, 3i32.wrapping_pow(21)]),
    ] {
        let nodes = [Input(0), Input(1), NodeOp::Binary(op, 0, 1)].map(|op| (DType::I32, op));
        let args = vec![a.clone().into(), b.clone().into()];
        let got = launch(&kernel(&nodes, &[Output::Store { node: 2 }]), args, 1).unwrap();
        assert_entries(&got[0], want.map(Element::to_scalar), op);
    }
}

#[test]
fn random_graphs_over_every_layout() {
    use BinaryOp::*;
    let random = &mut Rng::with_seed(2);
    for (case, shape) in shapes(random, 400).into_iter().enumerate() {
        let dtype = DType::ALL[case % 6];
        let mut args: Vec<Value> =
            (0..2).map(|_| view(random, dtype, shape, awkward).into()).collect();
        args.extend([Value::Scalar(awkward(random)), args[random.usize(..2)].clone()]);
        if shape[0] == shape[1] {
            args[3] = matrix_of(&args[3]).clone().transposed().into();
        }
        let mut nodes = Vec::from_iter((0..4).map(|operand| (dtype, Input(operand))));
        while nodes.len() < 11 {
            let op = [Add, Sub, Mul, Min, Max, Second, Or][random.usize(..7)];
            let op = op.result(dtype).map(|_| {
                NodeOp::Binary(op, random.usize(..nodes.len()), random.usize(..nodes.len()))
            });
            nodes.extend(op.map(|op| (dtype, op)));
        }
        let stored = Vec::from_iter((0..random.usize(1..4)).map(|_| random.usize(..nodes.len())));
        assert_stores(&nodes, &stored, args, 1 + usize::from(shape[0] * shape[1] > BLOCK));
    }
}

#[test]
fn a_store_reuses_only_what_nothing_else_holds() {
    let nodes = [Input(0), Input(1), NodeOp::Binary(BinaryOp::Add, 0, 1)].map(|op| (F64, op));
    let sum = kernel(&nodes, &[Output::Store { node: 2 }]);
    let allocated = |args: [Matrix; 2]| {
        let mut context = Context::default();
        run(&sum, &mut args.map(Value::Matrix), &threads(1), &mut context).unwrap();
        context.memory.requested() / size_of::<f64>()
    };
    let new = || Matrix::from_vec(2, 2, vec![1.0, 2.0, 3.0, 4.0]);
    let with = |matrix: Matrix, second: fn(Matrix) -> Matrix| [matrix.clone(), second(matrix)];
    let kept = new();
    assert_eq!(allocated([kept.clone(), new()]), 0);
    assert_eq!(allocated(with(new(), |same| same)), 0);
    assert_eq!(allocated(with(new(), Matrix::transposed)), 4);
    assert_eq!(allocated([kept.clone(), kept.clone()]), 4);
    assert_eq!(kept.as_slice(), Some(&[1.0, 2.0, 3.0, 4.0][..]));
}

#[test]
fn materialize_copies_every_layout() {
    let random = &mut Rng::with_seed(3);
    let (pool, context) = (threads(2), Context::default());
    for (case, shape) in shapes(random, 200).into_iter().chain(LARGE).chain([[0, 3]]).enumerate() {
        let matrix = view(random, DType::ALL[case % 6], shape, ordinary);
        let copy = materialize(&matrix, &pool, &context).unwrap();
        assert!(copy.is_contiguous() && copy.is_writable() && copy.shape() == shape);
        assert_entries(&copy.into(), matrix.scalars(), shape);
    }
}

#[test]
fn malformed_kernels_and_operands_are_faults() {
    let matrix = |cols| Value::from(Matrix::from_vec(1, cols, vec![0.0; cols]));
    let add = (F64, NodeOp::Binary(BinaryOp::Add, 0, 1));
    let sum = [(F64, Input(0)), (F64, Input(1)), add];
    for (nodes, args) in [
        (sum, vec![matrix(2), matrix(3)]),
        (sum, vec![matrix(2)]),
        (sum, vec![matrix(2), Value::Empty]),
        (sum, vec![1.0.into(), 2.0.into()]),
        (sum, vec![matrix(1), Matrix::from_vec(1, 1, vec![0u8]).into()]),
        ([(F64, Input(0)), (I64, Input(1)), add], vec![matrix(2), 1.into()]),
        ([(F64, Input(0)), (F64, Target), add], vec![matrix(2)]),
        ([(F64, Input(0)), add, add], vec![matrix(2)]),
    ] {
        let result = launch(&kernel(&nodes, &[Output::Store { node: 2 }]), args, 1);
        assert!(matches!(result, Err(Fault::Malformed(_))), "{nodes:?}");
    }
}

#[test]
fn an_interrupt_ends_an_endless_pass() {
    let endless = Matrix::from_vec(1, 1, vec![1.0]).broadcast(1 << 30, 1 << 30).unwrap();
    let sum = Output::Aggregate { node: 0, op: AggregateOp::Sum, axis: Axis::Whole };
    for count in [1, 2] {
        let mut context = Context::default();
        context.interrupt.raise();
        let args = &mut [endless.clone().into()];
        let result = run(&kernel(&[(F64, Input(0))], &[sum]), args, &threads(count), &mut context);
        assert!(matches!(result, Err(Fault::Interrupted)));
    }
}

#[test]
fn paired_steps_round_as_they_do_alone() {
    use BinaryOp::{Add, Mul, Sub};
    let random = &mut Rng::with_seed(21);
    for case in 0..72 {
        let [inner, outer] = [case % 3, case / 3 % 3].map(|at| [Add, Sub, Mul][at]);
        let (dtype, [a, b]) = ([F64, DType::F32][case / 9 % 2], [[3, 2], [2, 3]][case / 18 % 2]);
        let steps = [NodeOp::Binary(inner, 0, 1), NodeOp::Binary(outer, a, b)];
        let nodes = Vec::from_iter((0..3).map(Input).chain(steps).map(|op| (dtype, op)));
        let args = Vec::from_iter((0..3).map(|_| view(random, dtype, [9, 70], awkward).into()));
        let want = evaluate(&nodes, &args, 9 * 70);
        // With a second reader, the inner step stays.
        let outputs = &[4, 3].map(|node| Output::Store { node })[..1 + case / 36];
        let kernel = kernel(&nodes, outputs);
        assert_eq!(super::program::Program::compile(&kernel).unwrap().steps.len(), outputs.len());
        for (got, output) in launch(&kernel, args, 1).unwrap().iter().zip(outputs) {
            assert_entries(got, want[output.node()].clone(), case);
        }
    }
}
