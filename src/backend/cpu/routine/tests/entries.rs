use super::*;
use crate::value::Memory;
use Routine::*;

const SHAPES: [[usize; 2]; 8] =
    [[0, 0], [0, 3], [3, 0], [1, 1], [1, 70], [70, 1], [5, 9], [301, 230]];

fn sweep(mut check: impl FnMut(&mut Runner, &mut fastrand::Rng, Matrix)) {
    let (mut runner, mut rng) = (Runner::new(2), fastrand::Rng::with_seed(1));
    for dtype in DType::ALL {
        for shape in SHAPES {
            for _ in 0..if shape[0] > 100 { 1 } else { 8 } {
                let a = any_view(&mut rng, dtype, shape);
                check(&mut runner, &mut rng, a);
            }
        }
    }
}

fn picks(rng: &mut fastrand::Rng, count: usize, size: usize) -> (Vec<usize>, Matrix) {
    let picks: Vec<usize> =
        (0..if size == 0 { 0 } else { count }).map(|_| rng.usize(..size)).collect();
    let vector = table(DType::I64, [picks.len(), 1], |k, _| picks[k] as f64);
    (picks, if rng.bool() { vector } else { vector.transposed() })
}

#[test]
fn rearrangements_match_loops() {
    sweep(|runner, rng, a| {
        let (dtype, shape @ [n, m]) = (a.dtype(), a.shape());
        let mut check = |routine, args, shape, entry: &dyn Fn(usize, usize) -> f64| {
            assert_same(&runner.one(routine, args), &table(dtype, shape, entry));
        };
        check(Flip, args![a, 0], shape, &|i, j| at(&a, n - 1 - i, j));
        check(Flip, args![a, 1], shape, &|i, j| at(&a, i, m - 1 - j));
        check(Diagonal, args![a], [n.min(m), 1], &|i, _| at(&a, i, i));
        for k in [rng.i64(-6..6), if rng.bool() { i64::MIN } else { i64::MAX }] {
            let keep = |kept: bool, i, j| if kept { at(&a, i, j) } else { 0.0 };
            check(Tril, args![a, k], shape, &|i, j| keep(j as i64 - i as i64 <= k, i, j));
            check(Triu, args![a, k], shape, &|i, j| keep(j as i64 - i as i64 >= k, i, j));
        }
        if n == 1 {
            check(Diag, args![a], [m, m], &|i, j| if i == j { at(&a, 0, i) } else { 0.0 });
        }

        let ((r, rows), (c, cols)) = (picks(rng, n + 2, n), picks(rng, n + 2, m));
        check(GatherRows, args![a, rows], [r.len(), m], &|i, j| at(&a, r[i], j));
        check(GatherCols, args![a, cols], [n, c.len()], &|i, j| at(&a, i, c[j]));
        if r.len() == c.len() {
            check(GatherAt, args![a, rows, cols], [r.len(), 1], &|k, _| at(&a, r[k], c[k]));
        }
        let down = table(DType::I64, shape, |_, _| rng.usize(..n) as f64);
        let across = table(DType::I64, shape, |_, _| rng.usize(..m) as f64);
        check(GatherAlong, args![a, down, 0], shape, &|i, j| at(&a, at(&down, i, j) as usize, j));
        check(GatherAlong, args![a, across, 1], shape, &|i, j| {
            at(&a, i, at(&across, i, j) as usize)
        });

        if shape != [0, 0] {
            let none = any_view(rng, dtype, [0, 0]);
            let (under, beside) = (any_view(rng, dtype, [2, m]), any_view(rng, dtype, [n, 1]));
            check(JoinRows, args![none, a, under], [n + 2, m], &|i, j| {
                if i < n { at(&a, i, j) } else { at(&under, i - n, j) }
            });
            check(JoinCols, args![beside, none, a], [n, m + 1], &|i, j| {
                if j == 0 { at(&beside, i, 0) } else { at(&a, i, j - 1) }
            });
        }
    });
}

#[test]
fn masks_choose_row_by_row() {
    sweep(|runner, rng, a| {
        let sparse = table(DType::Bool, a.shape(), |_, _| f64::from(rng.u8(..200) == 0));
        for mask in [any_view(rng, DType::Bool, a.shape()), sparse] {
            let (flags, all) = (list::<bool>(&mask), list::<f64>(&a));
            let found: Vec<usize> = (0..flags.len()).filter(|&k| flags[k]).collect();
            let shape = [found.len(), 1];
            assert_same(
                &runner.one(Find, args![mask]),
                &table(DType::I64, shape, |k, _| found[k] as f64),
            );
            assert_same(
                &runner.one(Compress, args![a, mask]),
                &table(a.dtype(), shape, |k, _| all[found[k]]),
            );
        }
    });
}

#[test]
fn indexed_updates_apply_repeats_and_leave_other_holders_alone() {
    sweep(|runner, rng, a| {
        let ([n, m], before) = (a.shape(), list::<f64>(&a));
        if a.numel() == 0 {
            return;
        }
        let ((r, rows), (c, cols)) = (picks(rng, 5, n), picks(rng, 5, m));
        for (routine, adds, width) in
            [(PutBlock, 0.0, 5), (AddBlock, 1.0, 5), (PutAt, 0.0, 1), (AddAt, 1.0, 1)]
        {
            let value = any_view(rng, a.dtype(), [5, width]);
            let mut expected = before.clone();
            for (i, j) in (0..5).flat_map(|i| (0..width).map(move |j| (i, j))) {
                let entry = &mut expected[r[i] * m + c[if width == 1 { i } else { j }]];
                *entry = adds * *entry + at(&value, i, j);
            }
            let expected = table(a.dtype(), [n, m], |i, j| expected[i * m + j]);
            assert_close(&runner.one(routine, args![a, value, rows, cols]), &expected, 0.0);
            assert_eq!(list::<f64>(&a), before);
        }
    });
}

#[test]
fn an_update_from_a_view_of_its_target_copies_only_that_view() {
    let mut runner = Runner::new(1);
    let target = table(DType::F64, [1000, 2], |i, j| (2 * i + j) as f64).transposed();
    let value = target.clone().slice(Range::new(0, 2), Range::new(0, 2));
    let operands = [target, value, column(&[1i64, 0]), column(&[1i64, 2])];
    let updated = runner.one(PutBlock, operands.map(Value::from).into());
    let corner = updated.slice(Range::new(0, 2), Range::new(0, 4));
    assert_same(&corner, &matrix(&[[0.0, 1.0, 3.0, 6.0], [1.0, 0.0, 2.0, 7.0]]));
    assert_eq!(runner.context.memory.requested(), 4 * 8);
}

#[test]
fn appending_copies_a_constant_amount_an_item() {
    for (routine, item) in [(JoinRows, [1, 3]), (JoinRows, [1, 1]), (JoinCols, [1, 1])] {
        let mut runner = Runner::new(1);
        let mut grown = table(DType::F64, [0, 0], |_, _| 0.0);
        for k in 0..5000 {
            let item = table(DType::F64, item, |_, _| k.into());
            grown = runner.one(routine, vec![grown.into(), item.into()]);
        }
        assert!(list::<f64>(&grown).iter().enumerate().all(|(k, &x)| x == (k / item[1]) as f64));
        assert!(runner.context.memory.requested() < 8 * 8 * grown.numel());
    }
}

#[test]
fn appending_a_row_of_the_matrix_itself_is_amortised() {
    let mut runner = Runner::new(1);
    let mut grown = matrix(&[[1.0, 2.0]]);
    for last in 0..2000 {
        let row = grown.clone().slice(Range::new(last, 1), Range::new(0, 2));
        grown = runner.one(JoinRows, vec![grown.into(), row.into()]);
    }
    assert_same(&grown, &matrix(&[[1.0, 2.0]; 2001]));
    assert!(runner.context.memory.requested() < 10 * 8 * grown.numel());
}

#[test]
fn spare_room_is_neither_wasted_nor_a_reason_to_fail() {
    let block = |rows| Value::from(table(DType::F64, [rows, 1], |_, _| 1.0));
    let mut runner = Runner::new(1);
    assert_eq!(runner.one(JoinRows, vec![block(100), block(100)]).buffer_len(), 200);
    runner.context.memory = Memory::with_limit(101 * 8);
    assert_eq!(runner.one(JoinRows, vec![block(100), block(1)]).rows(), 101);
}

#[test]
fn scans_match_loops() {
    sweep(|runner, _, a| {
        if a.dtype() < DType::I64 || a.dtype() == DType::F32 {
            return;
        }
        for axis in [0, 1] {
            let lanes = if axis == 0 { a.clone().transposed() } else { a.clone() };
            let mut total = 0.0;
            let sums = table(a.dtype(), lanes.shape(), |i, j| {
                total = if j == 0 { 0.0 } else { total } + at(&lanes, i, j);
                total
            });
            let sums = if axis == 0 { sums.transposed() } else { sums };
            assert_same(&runner.one(CumSum, args![a, axis]), &sums);
        }
    });
    let mut runner = Runner::new(1);
    let a = matrix(&[[2.0, INF, 0.0], [3.0, -1.0, NAN]]);
    assert_same(&runner.one(CumProd, args![a, 1]), &matrix(&[[2.0, INF, NAN], [3.0, -3.0, NAN]]));
    assert_same(&runner.one(CumProd, args![a, 0]), &matrix(&[[2.0, INF, 0.0], [6.0, -INF, NAN]]));
    assert_same(
        &runner.one(CumSum, args![column(&[i64::MAX, 1]), 0]),
        &column(&[i64::MAX, i64::MIN]),
    );
    let sums = runner.one(CumSum, args![column(&[16777216f32, 1.0, 1.0]), 0]);
    assert_eq!(at(&sums, 2, 0), 16777218.0);
}

#[test]
fn matrices_from_nothing() {
    let mut runner = Runner::new(1);
    runner.dtype = DType::I64;
    assert_same(&runner.one(Literal, args![1, 2, i64::MAX, true]), &matrix(&[[i64::MAX, 1]]));
    assert_same(&runner.one(Iota, args![3]), &column(&[0i64, 1, 2]));
    assert_same(
        &runner.one(OneHot, args![column(&[2i64, 0]), 3]),
        &matrix(&[[0i64, 0, 1], [1, 0, 0]]),
    );
    assert_same(
        &runner.one(WholeNumbers, args![column(&[-3f32, 1e6])]),
        &column(&[-3i64, 1_000_000]),
    );
    for (start, end, step, count) in [
        (1.0, 1.3, 0.1, 3i64),
        (0.0, 1.0, 0.1, 10),
        (3.0, 3.0, 1.0, 0),
        (5.0, 0.0, -2.0, 3),
        (0.0, 5.0, -1.0, 0),
    ] {
        assert_same(&runner.one(RangeCount, args![start, end, step]), &column(&[count]));
    }
}

#[test]
fn bad_values_are_named() {
    let (a, index) = (matrix(&[[1.0, 2.5], [3.0, 4.0]]), |at: i64| column(&[at]));
    let tall = column(&[1.0]).broadcast(1 << 40, 1).unwrap();
    for (routine, args, message) in [
        (GatherRows, args![a, index(-1)], "index -1 is out of range: this 2×2 matrix has 2 rows"),
        (AddAt, args![a, column(&[1.0]), index(0), index(2)], "has 2 columns"),
        (OneHot, args![index(3), 3], "the label 3 is outside 0..3"),
        (WholeNumbers, args![a], "2.5, at [0, 1], is not a whole number"),
        (WholeNumbers, args![column(&[NAN])], "not a whole number"),
        (WholeNumbers, args![column(&[2f64.powi(63)])], "not a whole number"),
        (RangeCount, args![0.0, 1.0, 0.0], "step must be finite and not 0"),
        (RangeCount, args![0.0, INF, 1.0], "cannot be counted"),
        (RangeCount, args![0.0, 1.0, 1e-300], "cannot be counted"),
        (Iota, args![-1], "cannot be negative"),
        (Diag, args![tall], "is available"),
        (JoinRows, args![a, tall], "do not line up"),
    ] {
        let got = Runner::new(1).message(routine, args);
        assert!(got.contains(message), "{got}");
    }
}

/// An instruction list written by hand may pair any shapes with any ints.
#[test]
fn no_shape_makes_a_routine_panic() {
    let (mut runner, mut rng) = (Runner::new(1), fastrand::Rng::with_seed(2));
    for &routine in Routine::ALL {
        let (operands, _) = routine.signature().split_once("->").unwrap();
        let mut successes = 0;
        for _ in 0..1500 {
            let dtype = DType::ALL[rng.usize(3..6)];
            let mut args: Vec<Value> = Vec::new();
            for letter in operands.replace("T*", "T T").split_whitespace() {
                let shape = [rng.usize(..4), rng.usize(..4)];
                args.push(match letter {
                    "T" => any_view(&mut rng, dtype, shape).into(),
                    "F" => any_view(&mut rng, dtype.max(DType::F32), shape).into(),
                    "X" => any_view(&mut rng, DType::I64, shape).into(),
                    "B" => any_view(&mut rng, DType::Bool, shape).into(),
                    "i" => rng.i64(-1..3).into(),
                    "b" => rng.bool().into(),
                    _ => [0.0, 0.5, 1.0, NAN][rng.usize(..4)].into(),
                });
            }
            for arg in args.iter_mut().filter(|arg| arg.as_matrix().is_some() && rng.u8(..4) == 0) {
                *arg = runner.run(ToSparse, vec![arg.clone()]).unwrap().remove(0);
            }
            successes += usize::from(runner.run(routine, args).is_ok());
        }
        assert!(successes > 0, "{routine:?}");
    }
}
