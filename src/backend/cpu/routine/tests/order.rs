use super::*;
use Routine::*;

fn stable_order(lane: &[f64], descending: bool) -> Vec<usize> {
    let mut order: Vec<usize> = (0..lane.len()).collect();
    order.sort_by(|&i, &j| match lane[i].partial_cmp(&lane[j]) {
        Some(ordering) if descending => ordering.reverse(),
        Some(ordering) => ordering,
        None => lane[i].is_nan().cmp(&lane[j].is_nan()),
    });
    order
}

fn check_rows(runner: &mut Runner, a: &Matrix, descending: bool) {
    let all = list::<f64>(a);
    let orders: Vec<_> =
        all.chunks(a.cols().max(1)).map(|row| stable_order(row, descending)).collect();
    let positions = table(DType::I64, a.shape(), |i, j| orders[i][j] as f64);
    let sorted = table(a.dtype(), a.shape(), |i, j| at(a, i, orders[i][j]));
    assert_same(&runner.one(ArgSort, args![a, 1, descending]), &positions);
    assert_same(
        &runner.one(Sort, args![a.clone().transposed(), 0, descending]),
        &sorted.transposed(),
    );
}

#[test]
fn sorting_is_stable_at_every_length() {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(1));
    for len in (0..600).chain([9000, 140_000]) {
        for dtype in [DType::F64, DType::F32, DType::ALL[len % 4]] {
            let a = table(dtype, [1, len], |_, _| match rng.u8(..8) {
                0 => [NAN, -NAN, INF, -INF, 0.0, -0.0, 1e300][rng.usize(..7)],
                1 => 1.0 + f64::from(rng.u8(..)) * f64::EPSILON,
                _ => (rng.f64() - 0.5) * 600.0,
            });
            check_rows(&mut runner, &a, rng.bool());
        }
    }
}

#[test]
fn sorting_handles_views_and_patterns() {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(2));
    for dtype in DType::ALL {
        for shape in [[0, 4], [4, 0], [7, 1], [3, 500], [9000, 8]] {
            check_rows(&mut runner, &any_view(&mut rng, dtype, shape), rng.bool());
        }
    }
    let patterns: [fn(f64) -> f64; 5] = [|k| k, |k| -k, |k| (k - 4e4).abs(), |k| k % 2.0, |_| NAN];
    for pattern in patterns {
        check_rows(&mut runner, &table(DType::F64, [1, 80_000], |_, k| pattern(k as f64)), false);
    }
    let extremes = column(&[i64::MAX, 0, i64::MIN, i64::MAX - 1, i64::MIN]);
    assert_same(&runner.one(ArgSort, args![extremes, 0, true]), &column(&[0i64, 3, 1, 2, 4]));
}

#[test]
fn lookups_match_loops() {
    let (mut runner, mut rng) = (Runner::new(1), fastrand::Rng::with_seed(3));
    for round in 0..300 {
        let (dtype, spread) = (DType::ALL[round % 6], if round % 12 < 6 { 1.0 } else { 1e6 });
        let a = table(dtype, [rng.usize(..9), 7], |_, _| f64::from(rng.i8(-20..20)) * spread);
        let values = table(dtype, [1, round / 10], |_, _| f64::from(rng.i8(-15..15)) * spread);
        let mut members = list::<f64>(&values);
        members.sort_by(f64::total_cmp);
        let inside = table(DType::Bool, a.shape(), |i, j| members.contains(&at(&a, i, j)).into());
        assert_same(&runner.one(IsIn, args![a, values]), &inside);

        let sorted = table(dtype, [members.len(), 1], |k, _| members[k]);
        let below = |i, j| members.iter().filter(|&&x| x < at(&a, i, j)).count() as f64;
        assert_same(
            &runner.one(SearchSorted, args![sorted, a]),
            &table(DType::I64, a.shape(), below),
        );

        members.dedup();
        assert_same(
            &runner.one(Unique, args![values]),
            &table(dtype, [members.len(), 1], |k, _| members[k]),
        );
    }
}

#[test]
fn lookups_treat_nan_and_zeros_as_numpy_does() {
    let mut runner = Runner::new(1);
    let (a, sorted) = (column(&[NAN, 0.0, INF, NAN, -INF]), column(&[-0.0, 1.0, INF, NAN]));
    assert_same(&runner.one(Unique, args![a]), &column(&[-INF, 0.0, INF, NAN]));
    assert_same(&runner.one(IsIn, args![a, sorted]), &column(&[false, true, true, false, false]));
    assert_same(&runner.one(SearchSorted, args![sorted, a]), &column(&[3i64, 0, 2, 3, 0]));
    let ends = column(&[i64::MIN, i64::MAX]);
    assert_same(&runner.one(IsIn, args![ends, column(&[i64::MAX])]), &column(&[false, true]));
    assert!(runner.message(SearchSorted, args![a, a]).contains("entry 1 belongs before entry 0"));
}

#[test]
fn quantiles_interpolate() {
    let mut runner = Runner::new(1);
    let a = matrix(&[[10.0, 2.0, 1.0, 3.0], [4.0, NAN, 8.0, 1.0], [INF, 1.0, INF, INF], [NAN; 4]]);
    assert_same(&runner.one(Quantile, args![a, 0.5, 1, false]), &column(&[2.5, NAN, INF, NAN]));
    assert_same(&runner.one(Quantile, args![a, 0.75, 1, true]), &column(&[4.75, 6.0, INF, NAN]));
    assert_same(&runner.one(Quantile, args![a, 0.0, 0, true]), &matrix(&[[4.0, 1.0, 1.0, 1.0]]));
    let single = column(&[5f32, 1.0, 4.0, 2.0, 3.0]);
    assert_same(&runner.one(Quantile, args![single, 0.3, 0, false]), &column(&[2.2f32]));
    assert_same(&runner.one(Quantile, args![column::<f64>(&[]), 1.0, 0, false]), &column(&[NAN]));
    for q in [-0.1, 95.0, NAN] {
        assert!(runner.message(Quantile, args![a, q, 0, false]).contains("between 0 and 1"));
    }
}
