use super::*;

/// `target[region] = op(target[region], value)`, with the entries that it allocated.
fn update(op: BinaryOp, target: Matrix, region: [Range; 2], value: Value) -> (Value, usize) {
    let dtype = target.dtype();
    let nodes = [Target, Input(0), NodeOp::Binary(op, 0, 1)].map(|op| (dtype, op));
    let kernel = kernel(&nodes, &[Output::Update { node: 2, target: 1 }]);
    let bounds = region.map(|Range { start, len, step }| {
        [start, start + (len * step).saturating_sub(step - 1), step]
    });
    let mut args = vec![value, target.into()];
    args.extend(bounds.as_flattened().iter().map(|&bound| Value::from(bound as i64)));
    let mut context = Context::default();
    let mut results = run(&kernel, &mut args, &threads(2), &mut context).unwrap();
    (results.remove(0), context.memory.requested() / dtype.bytes())
}

fn plainly(op: BinaryOp, target: &Matrix, [rows, cols]: [Range; 2], value: &Value) -> Vec<Scalar> {
    let (mut all, value) = (Vec::from_iter(target.scalars()), entries(value));
    for index in 0..rows.len * cols.len {
        let row = rows.start + index / cols.len * rows.step;
        let entry = &mut all[row * target.cols() + cols.start + index % cols.len * cols.step];
        *entry = elementwise::binary(op, target.dtype(), Apply(*entry, value[index % value.len()]))
            .unwrap();
    }
    all
}

/// Somewhere within `size`.
fn place(random: &mut Rng, len: usize, size: usize) -> Range {
    let step = if random.bool() || len < 2 { 1 } else { random.usize(1..=(size - 1) / (len - 1)) };
    Range { start: random.usize(..size - len.saturating_sub(1) * step), len, step }
}

#[test]
fn updates_read_what_was_there_before() {
    let random = &mut Rng::with_seed(5);
    let tiny = Vec::from_iter((0..3000).map(|_| [random.usize(1..7), random.usize(1..7)]));
    for (case, shape) in shapes(random, 400).into_iter().chain(LARGE).chain(tiny).enumerate() {
        let dtype = DType::ALL[case % 6];
        let op = [if dtype == Bool { BinaryOp::Ne } else { BinaryOp::Sub }, BinaryOp::Second]
            [random.usize(..2)];
        let target = view(random, dtype, shape, ordinary);
        let nearly_all = random.bool();
        let lens = shape
            .map(|size| if nearly_all { size - random.usize(..2) } else { random.usize(..=size) });
        let mut within = |sizes: [usize; 2], lens: [usize; 2]| {
            [0, 1].map(|axis| place(random, lens[axis], sizes[axis]))
        };
        let region = within(shape, lens);
        let mut part = |matrix: Matrix, lens| {
            let [rows, cols] = within(matrix.shape(), lens);
            matrix.slice(rows, cols)
        };
        let value: Value = match case / 6 % 6 {
            0 => Value::Scalar(ordinary(random)),
            1 => view(random, dtype, lens, ordinary).into(),
            2 => part(target.clone(), [1, lens[1]]).broadcast(lens[0], lens[1]).unwrap().into(),
            3 if lens[0] <= shape[1] && lens[1] <= shape[0] => {
                part(target.clone().transposed(), lens).into()
            }
            _ => part(target.clone(), lens).into(),
        };
        let (want, before) =
            (plainly(op, &target, region, &value), Vec::from_iter(target.scalars()));
        let kept = (random.u8(..4) == 0).then(|| target.clone());
        let case = (op, shape, target.strides(), region);
        assert_entries(&update(op, target, region, value).0, want, case);
        kept.inspect(|kept| assert_entries(&kept.clone().into(), before, case));
    }
}

#[test]
fn only_overlap_needs_memory() {
    let (all, at) = (Range::new(0, 40), Range::new);
    let every_other = |start| Range { start, len: 20, step: 2 };
    for (region, read, allocated) in [
        ([all, all], [all, all], 0),
        ([at(3, 1), all], [at(7, 1), all], 0),
        ([all, at(7, 1)], [all, at(3, 1)], 0),
        ([all, at(0, 20)], [all, at(20, 20)], 0),
        ([every_other(0), all], [every_other(1), all], 0),
        ([at(1, 39), at(1, 39)], [at(1, 39), at(0, 1)], 0),
        ([all, all], [at(0, 1), all], 40),
        ([at(1, 5), all], [at(0, 5), all], 200),
    ] {
        let target = dense(&mut Rng::with_seed(6), F64, [40, 40], ordinary);
        let value = target.clone().slice(read[0], read[1]).broadcast(region[0].len, region[1].len);
        let (_, got) = update(BinaryOp::Add, target, region, value.unwrap().into());
        assert_eq!(got, allocated, "{region:?} {read:?}");
    }
}

#[test]
fn stores_and_aggregates_beside_an_update_see_the_old_target() {
    let sum = NodeOp::Binary(BinaryOp::Add, 0, 1);
    let nodes = [Target, Input(0), sum].map(|op| (I64, op));
    let total = Output::Aggregate { node: 0, op: AggregateOp::Sum, axis: Axis::Whole };
    let kernel =
        kernel(&nodes, &[Output::Store { node: 0 }, Output::Update { node: 2, target: 1 }, total]);
    let column = |entries: [i64; 3]| Value::from(Matrix::from_vec(3, 1, entries.to_vec()));
    let args = |end| {
        let region = [0, end, 1, 0, 1, 1].map(Value::from);
        [column([10, 20, 30]), column([1, 2, 3])].into_iter().chain(region).collect()
    };
    let got = launch(&kernel, args(3), 1).unwrap();
    assert_entries(&got[0], [1, 2, 3].map(Scalar::Int), "store");
    assert_entries(&got[1], [11, 22, 33].map(Scalar::Int), "update");
    assert_entries(&got[2], [Scalar::Int(6)], "sum");
    assert!(matches!(launch(&kernel, args(4), 1), Err(Fault::Slice { .. })));
    assert!(matches!(launch(&kernel, args(2), 1), Err(Fault::Malformed(_))));
}
