use crate::backend::cpu::Cpu;
use crate::backend::{Context, Fault, Values};
use crate::ir::Routine::{self, *};
use crate::value::{DType, Matrix, Memory, Scalar, Sparse, Threads, Value};
use fastrand::Rng;
use std::num::NonZeroUsize;

type Entry = ([usize; 2], f64);

fn sparse(dtype: DType, shape: [usize; 2], all: &[Entry]) -> Sparse {
    let values = Vec::from_iter(all.iter().map(|entry| Scalar::Float(entry.1)));
    let values = Matrix::from_scalars(dtype, all.len(), 1, &values);
    Sparse::from_entries(shape, &|k| all[k].0, &values, &Memory::default()).unwrap()
}

/// Small whole numbers, whose sums are exact in any order.
fn scattered(rng: &mut Rng, [rows, cols]: [usize; 2], count: usize) -> Vec<Entry> {
    let entry = |_| ([rng.usize(..rows), rng.usize(..cols)], f64::from(rng.i8(-3..4)));
    (0..count.min(rows * cols)).map(entry).collect()
}

fn band(order: usize, weights: [f64; 3]) -> Vec<Entry> {
    let row = |k: usize| [k.wrapping_sub(1), k, k + 1].map(|col| [k, col]).into_iter().zip(weights);
    (0..order).flat_map(row).filter(|entry| entry.0[1] < order).collect()
}

fn ones(dtype: DType, rows: usize, cols: usize) -> Value {
    Matrix::from_scalars(dtype, 1, 1, &[Scalar::Int(1)]).broadcast(rows, cols).unwrap().into()
}

fn dense(value: &Value) -> Matrix {
    match value {
        Value::Sparse(sparse) => sparse.to_dense(&Memory::default()).unwrap(),
        Value::Matrix(matrix) => matrix.clone(),
        _ => panic!("not a matrix"),
    }
}

fn floats(value: &Value) -> Vec<f64> {
    dense(value).scalars().map(crate::value::Element::from_scalar).collect()
}

fn run_in(context: &mut Context, routine: Routine, args: &[Value]) -> Result<Values, Fault> {
    let threads = Threads::new(NonZeroUsize::new(2));
    Ok(super::run(routine, args, &threads, context)?.expect("it has a sparse form"))
}

fn run(routine: Routine, args: &[Value]) -> Value {
    let mut context = Context::default();
    let result = run_in(&mut context, routine, args).unwrap().remove(0);
    assert!(context.warnings.is_empty());
    result
}

fn run_dense(routine: Routine, args: &[Value]) -> Value {
    let mut args = args.to_vec();
    args[..2].iter_mut().for_each(|arg| *arg = dense(arg).into());
    let dtype = dense(&args[0]).dtype();
    Cpu::default().routine(routine, dtype, &mut args, &mut Context::default()).unwrap().remove(0)
}

#[test]
fn products_equal_the_dense_ones() {
    let mut rng = Rng::with_seed(1);
    let sizes = [[0, 3, 2], [3, 0, 2], [1, 900, 1], [40, 9, 1], [2, 700, 3], [5, 4, 90], [90; 3]];
    for (dtype, [rows, inner, cols]) in DType::ALL.into_iter().flat_map(|t| sizes.map(|s| (t, s))) {
        for count in [7, 5000] {
            let [a, b] = [[rows, inner], [inner, cols]]
                .map(|shape| sparse(dtype, shape, &scattered(&mut rng, shape, count)));
            let by_columns = |sparse: &Sparse| {
                dense(&sparse.transposed(&Memory::default()).unwrap().into()).transposed().into()
            };
            let (strided_a, strided_b): (Value, Value) = (by_columns(&a), by_columns(&b));
            let [a, b] = [a, b].map(Value::from);
            let expected = floats(&run_dense(MatMul, &[a.clone(), b.clone()]));
            for pair in [[a.clone(), strided_b], [strided_a, b.clone()], [a, b]] {
                assert_eq!(floats(&run(MatMul, &pair)), expected, "{dtype} {rows} {inner} {cols}");
            }
        }
    }
}

#[test]
fn large_products_with_a_vector_equal_a_plain_loop() {
    let (mut rng, shape) = (Rng::with_seed(2), [70_000, 150_000]);
    let mut all = scattered(&mut rng, shape, 300_000);
    all.iter_mut().step_by(5).for_each(|entry| entry.0[0] = 17);
    let x = Vec::from_iter((0..shape[1]).map(|_| f64::from(rng.i8(..))));
    let mut expected = vec![0.0; shape[0]];
    all.iter().for_each(|&([row, col], value)| expected[row] += value * x[col]);
    let args = [sparse(DType::F64, shape, &all).into(), Matrix::from_vec(shape[1], 1, x).into()];
    assert!(floats(&run(MatMul, &args)) == expected);
}

#[test]
fn zeros_win_where_they_should() {
    let a = Value::from(sparse(DType::F64, [2, 2], &[([0, 0], f64::INFINITY), ([0, 1], 2.0)]));
    let x = |first: f64| Value::from(Matrix::from_vec(2, 1, vec![first, 3.0]));
    assert_eq!(floats(&run(MatMul, &[a.clone(), x(f64::NAN)]))[1], 0.0);
    assert!(floats(&run(MatMulZeroLeft, &[a.clone(), x(0.0)]))[0].is_nan());
    assert_eq!(floats(&run(MatMulZeroRight, &[a.clone(), x(0.0)])), [6.0, 0.0]);
    assert_eq!(floats(&run(MatMulZeroLeft, &[dense(&x(0.0)).transposed().into(), a])), [0.0; 2]);
}

#[test]
fn long_rows_sum_accurately() {
    let len = 100_000;
    let row = sparse(DType::F32, [1, len], &Vec::from_iter((0..len).map(|k| ([0, k], 0.1))));
    let column = sparse(DType::F32, [len, 1], &Vec::from_iter((0..len).map(|k| ([k, 0], 1.0))));
    let column = Value::from(column);
    for b in [dense(&column).into(), ones(DType::F32, len, 2), column] {
        assert!((floats(&run(MatMul, &[row.clone().into(), b]))[0] - 1e4).abs() < 0.05);
    }
}

#[test]
fn memory_follows_the_entries() {
    let (context, long) = (&mut Context::new(Memory::with_limit(1 << 20)), 1_000_000_000_000);
    let row = Value::from(sparse(DType::F64, [1, long], &[([0, 5], 2.0), ([0, long - 1], 3.0)]));
    let sum = run_in(context, MatMul, &[row.clone(), ones(DType::F64, long, 1)]).unwrap();
    assert_eq!(floats(&sum[0]), [5.0]);
    let twice = sparse(DType::F64, [1, 1], &[([0, 0], 2.0)]).into();
    let Value::Sparse(wide) = &run_in(context, MatMul, &[twice, row]).unwrap()[0] else { panic!() };
    assert_eq!(wide.get(0, long - 1), Some(Scalar::Float(6.0)));

    let tall = sparse(DType::F64, [999, 1], &Vec::from_iter((0..999).map(|k| ([k, 0], 1.0))));
    let outer = [tall.clone().into(), tall.transposed(&Memory::default()).unwrap().into()];
    assert!(matches!(run_in(context, MatMul, &outer), Err(Fault::Memory(_))));
    let mut tangled = scattered(&mut Rng::with_seed(3), [1500; 2], 6000);
    tangled.extend(band(1500, [0.0, 9.0, 0.0]));
    let system = [sparse(DType::F64, [1500; 2], &tangled).into(), ones(DType::F64, 1500, 1)];
    let refusal = run_in(context, Solve, &system).unwrap_err();
    assert!(refusal.to_string().contains("fill-in"), "{refusal}");
}

#[test]
fn solutions_equal_the_dense_ones() {
    let (mut rng, order) = (Rng::with_seed(4), 120);
    let mut general = scattered(&mut rng, [order; 2], 900);
    general.extend(band(order, [0.0, 40.0, 0.0]));
    let mirrored = general.iter().flat_map(|&([i, j], value)| [([i, j], value), ([j, i], value)]);
    let shifted = general.iter().map(|&([i, j], value)| ([(i + 7) % order, j], value));
    let bands = [[1.0, 3.0, 0.0], [0.0, 3.0, 1.0], [2.0, 0.5, 2.0]].map(|w| band(order, w));
    for all in [mirrored.collect(), shifted.collect()].iter().chain(&bands) {
        for (dtype, tolerance) in [(DType::F64, 1e-10), (DType::F32, 1e-4)] {
            let b = sparse(dtype, [order, 3], &scattered(&mut rng, [order, 3], 200));
            let check = |routine, args: &[Value]| {
                let [x, y] = [run(routine, args), run_dense(routine, args)].map(|x| floats(&x));
                assert!(x.iter().zip(y).all(|(x, y)| (x - y).abs() < tolerance));
            };
            check(Solve, &[sparse(dtype, [order; 2], all).into(), b.clone().into()]);
            let a = sparse(dtype, [order; 2], &general);
            check(SolveTriangular, &[a.into(), b.into(), rng.bool().into()]);
        }
    }
}

#[test]
fn doubtful_systems_are_reported() {
    let order = 300;
    let with = |corner: [f64; 4]| {
        let mut all = Vec::from_iter((2..order).map(|k| ([k, k], 1.0)));
        all.extend([[0, 0], [0, 1], [1, 0], [1, 1]].into_iter().zip(corner));
        [sparse(DType::F64, [order; 2], &all).into(), ones(DType::F64, order, 1)]
    };
    let context = &mut Context::default();
    for corner in [[1.0; 4], [1.0, 2.0, 3.0, 6.0], [1.0, 1.0, 0.0, 0.0], [1.0, 0.0, 1.0, 0.0]] {
        assert!(matches!(run_in(context, Solve, &with(corner)), Err(Fault::Singular)));
        assert!(matches!(run(TrySolve, &with(corner)), Value::Scalar(Scalar::Bool(false))));
    }
    run_in(context, Solve, &with([1.0, 1.0, 1.0, 1.0 + 4.0 * f64::EPSILON])).unwrap();
    assert!(matches!(context.warnings[..], [Fault::NearlySingular { .. }]));
    assert!(floats(&run(Solve, &with([f64::NAN, 1.0, 1.0, 1.0])))[0].is_nan());
    assert_eq!(floats(&run(Solve, &with([0.0, 0.5f64.powi(600), 2.0, 0.0])))[0], 0.5);
}
