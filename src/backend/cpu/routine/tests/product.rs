use super::*;
use crate::backend::cpu::routine::job::Job;
use crate::backend::cpu::routine::product::{Store, add_product, multiply_on, small};
use crate::backend::cpu::routine::strided::{mat, mat_mut};
use Routine::MatMul;
use pulp::Arch;

fn instruction_sets() -> Vec<Arch> {
    let mut all = vec![Arch::Scalar, Arch::new()];
    #[cfg(target_arch = "x86_64")]
    all.extend(pulp::x86::V3::try_new().map(Arch::V3));
    all
}

/// Stores `a @ b` in a view, with each instruction set, and checks the view's whole buffer.
fn check_kernels(rng: &mut fastrand::Rng, a: &Matrix, b: &Matrix) {
    let job = Job { threads: &Threads::new(NonZeroUsize::new(1)), context: &Context::default() };
    let product = plain_product(a, b);
    for arch in instruction_sets() {
        let mut out = any_view(rng, a.dtype(), product.shape());
        if !out.is_writable() {
            out = job.copy(&out).unwrap();
        }
        let buffer = |out: &Matrix| match out.dtype() {
            DType::F32 => out.buffer::<f32>().iter().map(|&x| x.into()).collect(),
            _ => out.buffer::<f64>().to_vec(),
        };
        let (store, kept, sign) =
            [(Store::Replace, 0.0, 1.0), (Store::Add, 1.0, 1.0), (Store::Subtract, 1.0, -1.0)]
                [rng.usize(..3)];
        let (mut want, [down, across]) = (buffer(&out), out.strides());
        for (k, sum) in list::<f64>(&product).into_iter().enumerate() {
            let entry = &mut want[out.offset() + k / out.cols() * down + k % out.cols() * across];
            *entry = kept * *entry + sign * sum;
        }
        match a.dtype() {
            DType::F32 => multiply_on::<f32>(arch, job, mat_mut(&mut out), store, mat(a), mat(b)),
            _ => multiply_on::<f64>(arch, job, mat_mut(&mut out), store, mat(a), mat(b)),
        }
        .unwrap();
        let layouts = [a, b, &out].map(|m| (m.shape(), m.strides()));
        assert!(buffer(&out) == want, "{arch:?} {store:?} {} {layouts:?}", a.dtype());
    }
}

#[test]
fn kernels_match_loops_at_every_size_and_layout() {
    let mut rng = fastrand::Rng::with_seed(4);
    let mut shapes =
        vec![[55, 270, 7], [7, 20, 530], [530, 20, 7], [2, 4200, 2], [1, 1100, 9], [1, 20, 600]];
    shapes = shapes.repeat(6);
    for size in 0..=70 {
        for case in 0..12 {
            let mut shape =
                [(); 3].map(|()| [1, 1, rng.usize(..9), rng.usize(..40)][rng.usize(..4)]);
            shape[case % 3] = size;
            shapes.push(shape);
        }
    }
    for [n, k, m] in shapes {
        let dtype = [DType::F64, DType::F32][rng.usize(..2)];
        let (a, b) = (any_view(&mut rng, dtype, [n, k]), any_view(&mut rng, dtype, [k, m]));
        check_kernels(&mut rng, &a, &b);
    }
}

#[test]
fn small_products_round_as_the_plain_loop_does() {
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..200 {
        let [n, k, m] = [(); 3].map(|()| rng.usize(1..=12));
        let a = table(DType::F64, [k, n], |_, _| rng.f64()).transposed();
        let b = any_view(&mut rng, DType::F64, [k, m]);
        for arch in instruction_sets() {
            let mut out = vec![NAN; n * m];
            small(arch, &mut out, &a, &b);
            assert_eq!(out, list::<f64>(&plain_product(&a, &b)));
        }
    }
}

#[test]
fn a_matrix_times_its_transpose_is_exactly_symmetric() {
    let mut rng = fastrand::Rng::with_seed(5);
    for [n, k] in (0..=70).map(|n| [n, 1 + n % 7]).chain([[5, 600], [3, 5000], [270, 2]]) {
        let a = any_view(&mut rng, [DType::F64, DType::F32][n % 2], [n, k]);
        check_kernels(&mut rng, &a, &a.clone().transposed());
    }
    // These are cut by columns and rows, and along the sums.
    for shape in [[20, 560], [7000, 20]] {
        let x = table(DType::F64, shape, |_, _| rng.f64() - 0.5);
        let (turned, mut runner) = (x.clone().transposed(), Runner::new(3));
        let product = runner.one(MatMul, args![turned, x]);
        assert_same(&product, &product.clone().transposed());
        let copy = Job { threads: &Threads::one(), context: &runner.context }.copy(&x).unwrap();
        assert_close(&product, &runner.one(MatMul, args![turned, copy]), 1e-14);
    }
}

#[test]
fn a_product_is_added_in_place() {
    let job = Job { threads: &Threads::default(), context: &Context::default() };
    let (a, b) = (matrix(&[[1.0, 2.0], [3.0, 4.0]]), column(&[10.0, 100.0]));
    let mut target = column(&[1.0, 2.0]);
    add_product(job, &mut target, &a, &b, false).unwrap();
    assert_same(&target, &column(&[211.0, 432.0]));
    add_product(job, &mut target, &a.clone().transposed(), &b, true).unwrap();
    assert_same(&target, &column(&[-99.0, 12.0]));
    assert!(add_product(job, &mut target, &a, &a, true).is_err());
}

#[test]
fn products_match_loops() {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(1));
    let large = [
        [150, 140, 130],
        [3, 70_000, 1],
        [2, 40_000, 3],
        [70_000, 2, 1],
        [1, 3, 60_000],
        [500, 1, 400],
    ];
    let small: Vec<_> =
        (0..400).map(|_| [(); 3].map(|()| [0, 1, 2, 5, 17, 33][rng.usize(..6)])).collect();
    for [n, k, m] in small.into_iter().chain(large) {
        for dtype in [DType::F64, DType::F32, DType::I64, DType::I32] {
            let (a, b) = (any_view(&mut rng, dtype, [n, k]), any_view(&mut rng, dtype, [k, m]));
            assert_close(&runner.one(MatMul, args![a, b]), &plain_product(&a, &b), 0.0);
        }
    }
}

#[test]
fn integers_wrap_and_nan_spreads() {
    let mut runner = Runner::new(1);
    for len in [2, 300] {
        let bytes = column(&vec![15u8; len]);
        let product = runner.one(MatMul, args![bytes.clone().transposed(), bytes]);
        assert_same(&product, &column(&[(225 * len % 256) as u8]));
        let zeros = column(&[0.0]).broadcast(1, len).unwrap();
        assert_same(&runner.one(MatMul, args![zeros, column(&vec![INF; len])]), &column(&[NAN]));
    }
}

#[test]
fn rounding_depends_on_neither_threads_nor_alignment() {
    let mut rng = fastrand::Rng::with_seed(2);
    let shifted = |a: &Matrix| {
        let padded = column(&[[0.0; 3].as_slice(), &list::<f64>(a)].concat());
        padded
            .slice(Range::new(3, a.numel()), Range::new(0, 1))
            .reshaped(a.rows(), a.cols())
            .unwrap()
    };
    for [n, k, m] in [
        [200, 210, 190],
        [30, 300, 450],
        [3000, 101, 1],
        [1, 3000, 101],
        [1, 300, 1000],
        [1, 150_000, 1],
        [9, 30_000, 7],
    ] {
        let [a, b] = [[n, k], [k, m]].map(|shape| table(DType::F64, shape, |_, _| rng.f64() - 0.5));
        let alone = Runner::new(1).one(MatMul, args![a, b]);
        assert_same(&Runner::new(3).one(MatMul, args![shifted(&a), shifted(&b)]), &alone);
    }
}

#[test]
fn a_large_product_can_be_interrupted() {
    let mut runner = Runner::new(2);
    let a = table(DType::F64, [200, 200], |_, _| 1.0);
    runner.context.interrupt.raise();
    assert_eq!(runner.message(MatMul, args![a, a]), "interrupted");
}

#[test]
fn a_zero_on_one_side_wins() {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(3));
    let pool = [0.0, 0.0, 0.0, 0.0, -0.0, 1.0, -2.0, 3.0, 0.5, INF, -INF, NAN];
    for case in 0..400 {
        let [n, k, m] = [(); 3].map(|()| [0, 1, 2, 3, 5, 20][rng.usize(..6)]);
        let dtype = [DType::F64, DType::F32][case % 2];
        let [a, b] = [n * k, k * m]
            .map(|len| Vec::from_iter((0..len).map(|_| pool[rng.usize(..pool.len())])));
        let left = table(dtype, [n, k], |i, j| a[i * k + j]);
        let right = table(dtype, [m, k], |j, i| b[i * m + j]).transposed();
        for (side, routine) in
            [Routine::MatMulZeroLeft, Routine::MatMulZeroRight].iter().enumerate()
        {
            let got = runner.one(*routine, args![left, right]);
            let want = table(dtype, [n, m], |i, j| {
                let terms = (0..k).map(|at| [a[i * k + at], b[at * m + j]]);
                terms.filter(|term| term[side] != 0.0).map(|[x, y]| x * y).sum()
            });
            assert_eq!(got.shape(), [n, m]);
            for (got, want) in list::<f64>(&got).into_iter().zip(list::<f64>(&want)) {
                assert!(got == want || got.is_nan() && want.is_nan(), "{got}, not {want}");
            }
        }
    }
}
