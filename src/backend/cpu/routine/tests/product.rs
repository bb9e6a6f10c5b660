use super::*;
use Routine::MatMul;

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
    for [n, k, m] in
        [[200, 210, 190], [3000, 101, 1], [1, 3000, 101], [1, 150_000, 1], [9, 30_000, 7]]
    {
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
