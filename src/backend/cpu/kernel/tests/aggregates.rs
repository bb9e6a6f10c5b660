use super::*;
use AggregateOp::*;

fn aggregate(matrix: &Matrix, op: AggregateOp, axis: Axis) -> Value {
    let kernel = kernel(&[(matrix.dtype(), Input(0))], &[Output::Aggregate { node: 0, op, axis }]);
    launch(&kernel, vec![matrix.clone().into()], 1).unwrap().remove(0)
}

pub fn plainly(op: AggregateOp, line: &[Scalar]) -> Scalar {
    let floats = || line.iter().copied().map(float);
    let ints = || line.iter().copied().map(i64::from_scalar);
    let is_float = line[0].dtype() == F64;
    let mean = || floats().sum::<f64>() / line.len() as f64;
    let best = |sign: f64| {
        let first_best = (0..line.len()).min_by(|&a, &b| {
            (sign * float(line[a])).partial_cmp(&(sign * float(line[b]))).unwrap_or(a.cmp(&b))
        });
        floats().position(f64::is_nan).or(first_best).unwrap()
    };
    match op {
        Sum if is_float => Scalar::Float(floats().sum()),
        Prod if is_float => Scalar::Float(floats().product()),
        Sum => Scalar::Int(ints().fold(0, i64::wrapping_add)),
        Prod => Scalar::Int(ints().fold(1, i64::wrapping_mul)),
        Mean => Scalar::Float(mean()),
        Min => line[best(1.0)],
        Max => line[best(-1.0)],
        ArgMin => Scalar::Int(best(1.0) as i64),
        ArgMax => Scalar::Int(best(-1.0) as i64),
        Any => Scalar::Bool(ints().any(|x| x != 0)),
        All => Scalar::Bool(ints().all(|x| x != 0)),
        Scatter => {
            let mean = mean();
            Scalar::Float(floats().map(|x| (x - mean).powi(2)).sum())
        }
        Norm => Scalar::Float(floats().map(|x| x * x).sum::<f64>().sqrt()),
        LogSumExp => Scalar::Float(floats().map(f64::exp).sum::<f64>().ln()),
    }
}

pub fn lines(matrix: &Matrix, axis: Axis) -> Vec<Vec<Scalar>> {
    let (matrix, len) = match axis {
        Axis::Whole | Axis::Both => (matrix.clone(), matrix.numel()),
        Axis::EachRow => (matrix.clone(), matrix.cols()),
        Axis::EachColumn => (matrix.clone().transposed(), matrix.rows()),
    };
    entries(&matrix.into()).chunks(len).map(Vec::from).collect()
}

fn close(got: f64, want: f64, tolerance: f64) -> bool {
    got == want || got.is_nan() && want.is_nan() || (got / want - 1.0).abs() <= tolerance
}

/// Ties are common, and products stay in range.
fn near_one(random: &mut Rng) -> Scalar {
    let magnitude = (f64::from(random.i32(-40..=40)) / 1024.0).exp2();
    Scalar::Float(if random.u8(..4) == 0 { -magnitude } else { magnitude })
}

fn rarely_nan(random: &mut Rng) -> Scalar {
    if random.u16(..300) == 0 { Scalar::Float(f64::NAN) } else { near_one(random) }
}

#[test]
fn every_aggregate_over_every_type_layout_and_axis() {
    let random = &mut Rng::with_seed(4);
    for (case, shape) in
        shapes(random, 150).into_iter().chain(LARGE[..8].iter().copied()).enumerate()
    {
        let dtype = if case % 2 == 0 { F64 } else { DType::ALL[case / 2 % 5] };
        let draw =
            [near_one, rarely_nan, ordinary][if dtype.is_float() { random.usize(..2) } else { 2 }];
        let matrix = view(random, dtype, shape, draw);
        let ops = AggregateOp::ALL.iter().copied().filter(|op| op.result(dtype).is_some());
        let cases =
            Vec::from_iter(ops.flat_map(|op| Axis::ALL.iter().map(move |&axis| (op, axis))));
        let mut outputs =
            Vec::from_iter(cases.iter().map(|&(op, axis)| Output::Aggregate { node: 0, op, axis }));
        outputs.push(Output::Store { node: 0 });
        let together = kernel(&[(dtype, Input(0))], &outputs);
        let [one, two] =
            [1, 2].map(|count| launch(&together, vec![matrix.clone().into()], count).unwrap());
        let lines = Vec::from_iter(Axis::ALL.iter().map(|&axis| lines(&matrix, axis)));

        for (index, &(op, axis)) in cases.iter().enumerate() {
            let case = (op, axis, dtype, shape, matrix.strides());
            assert_entries(&two[index], entries(&one[index]), case);
            let rounded = if axis == Axis::Whole { DType::widened } else { |dtype| dtype };
            let result = rounded(op.result(dtype).unwrap());
            let tolerance = if result == F64 { 1e-9 } else { 1e-6 };
            // A product taken in order can stick at a subnormal number in place of reaching 0.
            let negligible = if op == Prod { f64::MIN_POSITIVE } else { 1e-12 };
            let want = Vec::from_iter(
                lines[axis as usize].iter().map(|line| convert(plainly(op, line), result)),
            );
            for got in [entries(&one[index]), entries(&aggregate(&matrix, op, axis))] {
                assert_eq!(got.len(), want.len(), "{case:?}");
                for (&got, &want) in got.iter().zip(&want) {
                    let near = close(float(got), float(want), tolerance)
                        || (float(got) - float(want)).abs() < negligible;
                    let fine = got == want || got.dtype() == F64 && result.is_float() && near;
                    assert!(fine, "{case:?}: {got:?}, not {want:?}");
                }
            }
        }
    }
}

/// Checks a line as the whole, and as each row and each column of narrow and wide matrices.
#[track_caller]
fn assert_along_every_axis(op: AggregateOp, line: &[f64], want: f64, tolerance: f64) {
    let row = Matrix::from_vec(1, line.len(), line.to_vec());
    let copy = |matrix: Matrix| materialize(&matrix, &Threads::one(), &Context::default()).unwrap();
    let mut results = vec![aggregate(&row, op, Axis::Whole)];
    for count in [2, (4_000_000 / line.len()).min(TILE)] {
        let rows = row.clone().broadcast(count, line.len()).unwrap();
        results.push(aggregate(&rows, op, Axis::EachRow));
        results.push(aggregate(&copy(rows.transposed()), op, Axis::EachColumn));
    }
    for got in results.iter().flat_map(entries).map(float) {
        assert!(close(got, want, tolerance), "{op:?} gave {got:e}, not {want:e}");
    }
}

#[test]
fn aggregates_neither_cancel_nor_overflow() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    let repeat = |pattern: &[f64], times| pattern.repeat(times);
    for (op, line, want) in [
        (Sum, repeat(&[0.1], 100_000), 10_000.0),
        (Sum, vec![1.0, inf, 2.0], inf),
        (Sum, vec![inf, -inf], nan),
        (Sum, vec![-1e308, -1e308, 1.0], -inf),
        (Prod, repeat(&[2f64.powi(900), 2f64.powi(-900)], 300), 1.0),
        (Prod, [vec![0.0], repeat(&[1e300], 99)].concat(), 0.0),
        (Prod, vec![5e-324, -2.0], -1e-323),
        (Prod, vec![1e300, 1e300], inf),
        (Prod, vec![inf, 0.0], nan),
        (Scatter, repeat(&[1e9 + 0.25, 1e9 + 0.5, 1e9 + 1.5], 1000), 875.0),
        (Scatter, repeat(&[1e300], 50), 0.0),
        (Scatter, vec![1.0, inf], nan),
        (Norm, vec![3e180, 4e180], 5e180),
        (Norm, repeat(&[3e-180, 0.0, 4e-180], 100), 5e-179),
        (Norm, vec![1e-300, 1.0, 1e300], 1e300),
        (Norm, vec![0.0, 0.0], 0.0),
        (Norm, vec![1.0, -inf], inf),
        (Norm, vec![1e300, nan], nan),
        (LogSumExp, repeat(&[1000.0], 20), 1000.0 + 20f64.ln()),
        (LogSumExp, vec![-40.0, 0.0, -inf], (-40f64).exp()),
        (LogSumExp, repeat(&[-inf], 20), -inf),
        (LogSumExp, vec![inf, 1.0, inf], inf),
        (ArgMin, repeat(&[inf], 700), 0.0),
        (ArgMax, [repeat(&[inf], 700), repeat(&[nan], 700)].concat(), 700.0),
    ] {
        assert_along_every_axis(
            op,
            &line,
            want,
            if matches!(op, Scatter | Norm) { 1e-14 } else { 1e-15 },
        );
    }
    let tenths = Matrix::from_vec(1, 1, vec![0.1f32]).broadcast(1 << 20, 1).unwrap();
    let want = f64::from(0.1f32) * f64::from(1 << 20);
    assert_entries(&aggregate(&tenths, Sum, Axis::Whole), [Scalar::Float(want)], "f32");
}

#[test]
fn a_row_has_one_result_whatever_rows_are_beside_it() {
    let random = &mut Rng::with_seed(5);
    for cols in (1..=40).chain([100, 700]) {
        let draw = if cols % 4 < 2 { near_one } else { awkward };
        let matrix = dense(random, [F64, DType::F32][cols % 2], [37, cols], draw);
        for op in [Sum, Prod, Max, ArgMin, Scatter, Norm, LogSumExp] {
            let all = entries(&aggregate(&matrix, op, Axis::EachRow));
            for (start, len) in [(0, 1), (3, 16), (20, 17)] {
                let part = matrix.clone().slice(Range::new(start, len), Range::new(0, cols));
                let want = all[start..][..len].iter().copied();
                assert_entries(&aggregate(&part, op, Axis::EachRow), want, (op, cols));
            }
        }
    }
}

#[test]
fn aggregates_over_nothing() {
    for (op, want) in [
        (Sum, Scalar::Int(0)),
        (Prod, Scalar::Float(1.0)),
        (Mean, Scalar::Float(f64::NAN)),
        (Any, Scalar::Bool(false)),
        (All, Scalar::Bool(true)),
        (Scatter, Scalar::Float(0.0)),
        (Norm, Scalar::Float(0.0)),
        (LogSumExp, Scalar::Float(f64::NEG_INFINITY)),
    ] {
        let empty = |rows, cols| Matrix::from_scalars(want.dtype(), rows, cols, &[]);
        assert_entries(&aggregate(&empty(1 << 50, 0), op, Axis::Whole), [want], op);
        assert_entries(&aggregate(&empty(1 << 50, 0), op, Axis::EachColumn), [], op);
        assert_entries(&aggregate(&empty(3, 0), op, Axis::EachRow), [want; 3], op);
    }
}
