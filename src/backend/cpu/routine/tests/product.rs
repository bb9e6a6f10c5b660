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
