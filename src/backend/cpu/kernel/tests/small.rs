use super::*;
use crate::backend::Slots;
use crate::backend::cpu::run_small;

/// Every operand is at its last use.
struct Spent(Vec<Value>, [Value; 3]);

impl Slots for Spent {
    fn scalar(&self, operand: usize) -> Option<Scalar> {
        if let Value::Scalar(scalar) = self.0[operand] { Some(scalar) } else { None }
    }

    fn matrix(&self, operand: usize) -> Option<&Matrix> {
        self.0[operand].as_matrix()
    }

    fn is_spent(&self, _: usize) -> bool {
        true
    }

    fn take(&mut self, operand: usize) -> Option<Matrix> {
        std::mem::take(&mut self.0[operand]).as_matrix().cloned()
    }

    fn release(&mut self) {
        self.0.clear();
    }

    fn put(&mut self, result: usize, value: Value) {
        self.1[result] = value;
    }
}

#[test]
fn small_work_agrees_with_plain_loops() {
    let random = &mut Rng::with_seed(9);
    for case in 0..600 {
        let (dtype, rows) = ([F64, DType::F32, DType::I32][case % 3], random.usize(1..40));
        let mut shape = [rows, random.usize(1..=128 / rows)];
        random.shuffle(&mut shape);
        let mut args = Vec::from_iter((0..2).map(|_| view(random, dtype, shape, ordinary).into()));
        args.push(Value::Scalar(convert(ordinary(random), dtype)));
        let steps = [NodeOp::Binary(BinaryOp::Mul, 2, 1), NodeOp::Binary(BinaryOp::Sub, 0, 3)];
        let nodes = Vec::from_iter((0..3).map(Input).chain(steps).map(|op| (dtype, op)));
        let want = evaluate(&nodes, &args, shape[0] * shape[1]);
        let op = [AggregateOp::Sum, AggregateOp::Max, AggregateOp::ArgMin][random.usize(..3)];
        let axis = Axis::ALL[random.usize(..Axis::ALL.len())];
        let total = Output::Aggregate { node: 4, op, axis };
        let kernel = kernel(&nodes, &[Output::Store { node: 4 }, total, Output::Store { node: 1 }]);

        let mut slots = Spent(args, Default::default());
        assert!(run_small(&kernel, &mut slots, &Context::default()).unwrap());
        let [difference, total, copy] = &slots.1;
        assert_entries(difference, want[4].clone(), case);
        assert_entries(copy, want[1].clone(), case);
        // Sums of these entries are exact.
        let lines = aggregates::lines(matrix_of(difference), axis);
        let want = lines.iter().map(|line| float(aggregates::plainly(op, line)));
        assert!(entries(total).into_iter().map(float).eq(want), "{case}: {op:?} {axis:?}");
    }
}
