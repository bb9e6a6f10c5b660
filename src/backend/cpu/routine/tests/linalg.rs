use super::*;
use crate::diagnostic::Diagnostic;
use Routine::*;

fn noise(rng: &mut fastrand::Rng, shape: [usize; 2]) -> Matrix {
    table(DType::F64, [shape[1], shape[0]], |_, _| rng.f64() - 0.5).transposed()
}

fn eye(size: usize) -> Matrix {
    table(DType::F64, [size, size], |i, j| f64::from(i == j))
}

fn transposed(a: &Matrix) -> Matrix {
    a.clone().transposed()
}

/// `u @ diag(s) @ v'`
fn recomposed(u: &Matrix, s: &Matrix, v: &Matrix) -> Matrix {
    plain_product(&table(DType::F64, u.shape(), |i, j| at(u, i, j) * at(s, j, 0)), &transposed(v))
}

#[track_caller]
fn assert_orthonormal(q: &Matrix) {
    assert_close(&plain_product(&transposed(q), q), &eye(q.cols()), 1e-12);
}

#[test]
fn factorisations_multiply_back() {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(1));
    let sizes = [0, 1, 2, 3, 8, 9, 20, 41];
    for shape in sizes.into_iter().flat_map(|n| sizes.map(|m| [n, m])).chain([[150, 140]]) {
        let zero = column(&[0.0]).broadcast(shape[0], shape[1]).unwrap();
        let low_rank =
            plain_product(&noise(&mut rng, [shape[0], 2]), &noise(&mut rng, [2, shape[1]]));
        for a in [noise(&mut rng, shape), any_view(&mut rng, DType::F64, shape), low_rank, zero] {
            let [p, l, u] = runner.all(Lu, args![a]);
            assert_close(&plain_product(&p, &plain_product(&l, &u)), &a, 1e-12);
            assert!(list::<f64>(&l).iter().all(|x| x.abs() <= 1.0));

            let [q, r] = runner.all(Qr, args![a]);
            assert_close(&plain_product(&q, &r), &a, 1e-12);
            assert_same(&runner.one(Triu, args![r, 0]), &r);
            assert_orthonormal(&q);

            let [u, s, v] = runner.all(Svd, args![a]);
            assert_close(&recomposed(&u, &s, &v), &a, 1e-12);
            assert!(list::<f64>(&s).is_sorted_by(|a, b| a >= b));
            assert_orthonormal(&u);
            assert_orthonormal(&v);

            let (inverse, b) = (runner.one(Pinv, args![a]), noise(&mut rng, [shape[0], 2]));
            assert_close(&plain_product(&a, &plain_product(&inverse, &a)), &a, 1e-10);
            assert_close(&runner.one(Lstsq, args![a, b]), &plain_product(&inverse, &b), 1e-9);

            let gram = plain_product(&transposed(&a), &a);
            let [values, vectors] = runner.all(Eigh, args![gram]);
            assert_close(&recomposed(&vectors, &values, &vectors), &gram, 1e-12);
            assert!(list::<f64>(&values).is_sorted());
            assert_orthonormal(&vectors);
        }
    }
}

#[test]
fn square_systems_are_solved_alike_on_any_number_of_threads() {
    let (mut runner, mut rng) = (Runner::new(3), fastrand::Rng::with_seed(2));
    for n in (0..20).chain([33, 260]) {
        let (a, b) = (noise(&mut rng, [n, n]), any_view(&mut rng, DType::F64, [n, n % 4]));
        assert_close(&plain_product(&a, &runner.one(Solve, args![a, b])), &b, 1e-10);
        let inverse = runner.one(Inv, args![a]);
        assert_close(&plain_product(&a, &inverse), &eye(n), 1e-10);
        assert_same(&Runner::new(1).one(Inv, args![a]), &inverse);

        let gram = plain_product(&transposed(&a), &a);
        let l = runner.one(Cholesky, args![gram]);
        assert_close(&plain_product(&l, &transposed(&l)), &gram, 1e-12);
        let unread = table(DType::F64, [n, n], |i, j| if j > i { NAN } else { at(&l, i, j) });
        let x = runner.one(SolveTriangular, args![unread, b, true]);
        let x = runner.one(SolveTriangular, args![transposed(&unread), x, false]);
        assert_close(&plain_product(&gram, &x), &b, 1e-6);
    }
    assert!(runner.context.warnings.is_empty());
}

#[test]
fn values_match_scipy() {
    let mut runner = Runner::new(1);
    let a = matrix(&[[4.0, -2.0, 1.0], [3.0, 6.0, -4.0], [2.0, 1.0, 8.0]]);
    let mut check = |routine, a: &Matrix, expected: Matrix| {
        assert_close(&runner.one(routine, args![a]), &expected, 1e-13);
    };
    check(Det, &a, column(&[263.0]));
    check(LogDet, &a, column(&[5.572154032177764]));
    check(Cond, &a, column(&[2.2654014672180978]));
    check(
        Expm,
        &a,
        matrix(&[
            [908.9113716431633, 27.97710497817692, 2205.023382135371],
            [-1415.639712234787, -175.73808315618444, -3114.0628395071585],
            [1662.6986547356967, 91.67868249302859, 3388.9708012576207],
        ]),
    );
    check(
        Expm,
        &matrix(&[[1.0, 1e8], [0.0, -1.0]]),
        matrix(&[[2.7182818284590446, 117520119.36438012], [0.0, 0.3678794411714422]]),
    );
    check(Expm, &matrix(&[[0.0, 0.0], [0.0, 0.0]]), eye(2));
    check(Expm, &column(&[-1e300]), column(&[0.0]));
    check(Det, &eye(0), column(&[1.0]));
    check(Det, &matrix(&[[0.0, 1.0], [0.0, 2.0]]), column(&[0.0]));
    check(
        Det,
        &matrix(&[[1e200, 0.0, 0.0], [0.0, 1e200, 0.0], [0.0, 0.0, 1e-300]]),
        column(&[1e100]),
    );
    check(
        LogDet,
        &matrix(&[[1e200, 0.0], [0.0, 1e200]]),
        column(&[400.0 * std::f64::consts::LN_10]),
    );
    check(Rank, &matrix(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]), column(&[2.0]));
    check(Rank, &matrix(&[[0.1f32, 0.3], [0.7, 2.1]]), column(&[1.0]));

    assert_close(
        &runner.all::<2>(Qr, args![a])[1],
        &matrix(&[
            [-5.385164807134504, -2.2283440581246223, -1.4855627054164153],
            [0.0, -6.002872875433952, 3.5500243416441943],
            [0.0, 0.0, 8.13575015730016],
        ]),
        1e-14,
    );
    assert_same(&runner.one(LogDet, args![column(&[-1.0])]), &column(&[NAN]));
    assert_same(&runner.one(LogDet, args![column(&[0.0])]), &column(&[-INF]));
    assert_same(&runner.one(Cond, args![column(&[0.0])]), &column(&[INF]));
    assert_same(&runner.one(Solve, args![column(&[49f32]), column(&[49f32])]), &column(&[1f32]));
}

#[test]
fn eigenvalues_have_the_traces_of_the_powers() {
    let (mut runner, mut rng) = (Runner::new(1), fastrand::Rng::with_seed(3));
    for n in (0..20).chain([40, 90, 160]) {
        let cycle = table(DType::F64, [n, n], |i, j| f64::from((i + 1) % n == j));
        let zero = table(DType::F64, [n, n], |_, _| 0.0);
        for a in
            [noise(&mut rng, [n, n]), any_view(&mut rng, DType::F64, [n, n]), cycle, zero, eye(n)]
        {
            // A similar matrix, with rows and columns of very different sizes.
            let similar = table(DType::F64, [n, n], |i, j| {
                at(&a, i, j) * 8f64.powi(i as i32 % 16 - j as i32 % 16)
            });
            let [re, im] = runner.all(Eigvals, args![similar]).map(|part| list::<f64>(&part));
            let sum =
                |f: fn(f64, f64) -> f64| re.iter().zip(&im).map(|(&x, &y)| f(x, y)).sum::<f64>();
            let trace = |a: &Matrix| (0..n).map(|k| at(a, k, k)).sum::<f64>();
            let sums = [sum(|x, _| x), sum(|_, y| y), sum(|x, y| x * x - y * y)];
            assert_close(
                &column(&sums),
                &column(&[trace(&a), 0.0, trace(&plain_product(&a, &a))]),
                1e-9,
            );
            let size = sum(|x, y| (x * x + y * y).ln() / 2.0);
            let det = at(&runner.one(Det, args![a]), 0, 0).abs();
            assert!(
                det < 1e-6
                    || at(&runner.one(Rank, args![a]), 0, 0) < n as f64
                    || (size - det.ln()).abs() < 1e-6
            );
        }
    }
}

#[test]
fn a_singular_matrix_never_passes_in_silence() {
    let (mut runner, mut rng) = (Runner::new(1), fastrand::Rng::with_seed(4));
    let mut whole = |shape| table(DType::F64, shape, |_, _| rng.i8(-9..10).into());
    let counting = matrix(&[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]]);
    let sizes = (0..3000).map(|k| 2 + k % 11).chain([30, 60, 100, 200]);
    for a in sizes.map(|n| plain_product(&whole([n, n - 1]), &whole([n - 1, n]))).chain([counting])
    {
        let fault = runner.run(Inv, args![a]).err().or(runner.context.warnings.pop());
        assert!(fault.is_some_and(|fault| fault.to_string().contains("singular")), "{a:?}");
    }
    assert!(!Diagnostic::from(Fault::NearlySingular { condition: 1e17 }).is_error());

    let (a, b) = (matrix(&[[1.0, 2.0], [2.0, 4.0]]), column(&[1.0, 2.0]));
    let [solved, x] = runner.all(TrySolve, args![a, b]);
    assert_eq!((list(&solved), list(&x)), (vec![false], vec![0.0, 0.0]));
    assert_close(&runner.one(Lstsq, args![a, b]), &column(&[0.2, 0.4]), 1e-15);
}

#[test]
fn units_do_not_make_a_system_singular() {
    let mut runner = Runner::new(1);
    let diagonal = matrix(&[[1e-200, 0.0], [0.0, 1e200]]);
    assert_same(
        &runner.one(Solve, args![diagonal, column(&[1e-200, 1e200])]),
        &column(&[1.0, 1.0]),
    );
    let rows = matrix(&[[1.0, 1e20], [1.0, 1.0]]);
    assert_close(
        &runner.one(Solve, args![rows, column(&[1e20, 2.0])]),
        &column(&[1.0, 1.0]),
        1e-15,
    );
    assert!(runner.context.warnings.is_empty());

    let (mut rng, units) = (fastrand::Rng::with_seed(5), [1e-100, 1.0, 1e100]);
    let plain = noise(&mut rng, [50, 3]);
    let a = table(DType::F64, [50, 3], |i, j| at(&plain, i, j) * units[j]);
    let x = runner.one(Lstsq, args![a, plain_product(&plain, &column(&[1.0; 3]))]);
    assert_close(
        &table(DType::F64, [3, 1], |j, _| at(&x, j, 0) * units[j]),
        &column(&[1.0; 3]),
        1e-13,
    );
}

#[test]
fn a_tall_fit_keeps_nearly_dependent_columns() {
    let mut rng = fastrand::Rng::with_seed(6);
    let a = table(DType::F64, [100_000, 2], |_, j| 1.0 + j as f64 * 5e-10 * rng.f64());
    let x = column(&[2.0, -1.0]);
    assert_close(&Runner::new(2).one(Lstsq, args![a, plain_product(&a, &x)]), &x, 1e-4);
}

#[test]
fn unfit_matrices_are_refused_with_the_reason() {
    let mut runner = Runner::new(1);
    for bad in [NAN, INF] {
        let (a, b) = (matrix(&[[1.0, 0.0], [bad, 1.0]]), column(&[1.0, 1.0]));
        for routine in [Lstsq, Pinv, Rank, Cond, Expm, Cholesky, Svd, Eigh, Eigvals] {
            assert!(runner.message(routine, args![a, b]).contains("finite entries, and [1, 0] is"));
        }
        assert!(list::<f64>(&runner.one(Solve, args![a, b])).iter().any(|x| !x.is_finite()));
    }
    let (indefinite, lopsided) =
        (matrix(&[[1.0, 2.0], [2.0, 1.0]]), matrix(&[[2.0, 1.0], [0.0, 2.0]]));
    assert!(runner.message(Cholesky, args![indefinite]).contains("not positive definite"));
    assert!(runner.message(Cholesky, args![matrix(&[[1.0; 2]; 2])]).contains("leading 2×2"));
    assert!(runner.message(Eigh, args![lopsided]).contains("not symmetric"));
    for (a, fits) in
        [(indefinite, false), (lopsided, false), (matrix(&[[2.0, 1.0 + 1e-9], [1.0, 2.0]]), true)]
    {
        assert_same(&runner.all::<2>(TryCholesky, args![a])[0], &column(&[fits]));
    }
    let zero = column(&[0.0]);
    assert!(runner.message(SolveTriangular, args![zero, zero, true]).contains("singular"));
}

#[test]
fn extreme_magnitudes_end_in_a_result_or_a_fault() {
    let (mut runner, mut rng) = (Runner::new(1), fastrand::Rng::with_seed(7));
    let sizes = [0.0, 0.0, 1.0, -1.0, 1e-320, 1e-160, 1e160, f64::MAX];
    for round in 0..600 {
        let (n, kinds) = (1 + round % 7, rng.usize(3..=sizes.len()));
        let a = table(DType::F64, [n, n], |_, _| sizes[rng.usize(..kinds)]);
        let symmetric = table(DType::F64, [n, n], |i, j| at(&a, i.max(j), i.min(j)));
        for routine in [Lstsq, Pinv, Expm, Svd, Eigh, Eigvals, Inv] {
            let a = if routine == Eigh { &symmetric } else { &a };
            match runner.run(routine, args![a, a]) {
                Ok(results) if matches!(routine, Svd | Eigh | Eigvals) => {
                    let mut all =
                        results.into_iter().flat_map(|result| list::<f64>(&matrix_of(result)));
                    assert!(!all.any(f64::is_nan), "{routine:?} {a:?}");
                }
                Ok(_) | Err(Fault::Singular) => {}
                Err(fault) => assert!(kinds > 4, "{routine:?} {fault} {a:?}"),
            }
        }
    }
}
