//! Compiled loops against interpreted ones. A loop's first turn is always interpreted.

use super::*;
use crate::backend::{Progress, Task};
use crate::diagnostic::Code;
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::{DType, Scalar};
use std::sync::{Arc, Mutex};

const SCALARS: [DType; 3] = [DType::Bool, DType::I64, DType::F64];
const INTS: [i64; 14] =
    [0, 1, -1, 2, -2, 7, -8, 63, 300, 3_037_000_500, -1 << 32, i64::MAX, i64::MIN + 1, i64::MIN];

/// A program, and a plan that compiles each loop at once.
struct Pair {
    bench: Bench,
    body: String,
    interpreted: Plan,
    compiled: Plan,
}

impl Pair {
    fn new(params: &str, body: &str) -> Self {
        let bench = Bench::new(params, body);
        let [interpreted, plan] = [(); 2].map(|()| Plan::interpreted(&bench.program));
        Self { bench, body: body.into(), interpreted, compiled: plan.compiling_after(|_| 0) }
    }

    /// Each plan has arguments of its own, which it may change in place.
    fn agrees(&mut self, args: impl Fn() -> Vec<Value>) -> Result<Vec<Value>, Diagnostic> {
        let [expected, found] =
            [&self.interpreted, &self.compiled].map(|plan| run_plan(&mut self.bench, plan, args()));
        assert_eq!(exactly(&found), exactly(&expected), "{:?}\n{}", args(), self.body);
        found
    }
}

fn run_plan(bench: &mut Bench, plan: &Plan, args: Vec<Value>) -> Result<Vec<Value>, Diagnostic> {
    let (backend, stdin, warn) = (Dispatcher::default(), &mut std::io::empty(), &mut drop);
    let Bench { context, sources, printed, .. } = bench;
    plan.run(args, &mut Host::new(&backend, context, sources, stdin, printed, warn))
}

fn visits(plan: &Plan) -> Vec<usize> {
    plan.functions[0].loops.visits()
}

/// Tells every two results apart, except NaNs.
fn exactly(outcome: &Result<Vec<Value>, Diagnostic>) -> Vec<String> {
    let show = |value: &Value| match value {
        Value::Matrix(matrix) => format!("{:?}", matrix.scalars().collect::<Vec<_>>()),
        other => format!("{other:?}"),
    };
    outcome
        .as_ref()
        .map_or_else(|error| vec![format!("{error:?}")], |all| all.iter().map(show).collect())
}

fn name(dtype: DType) -> &'static str {
    match dtype.widened() {
        DType::Bool => "bool",
        DType::I64 => "int",
        _ => "float",
    }
}

fn samples(dtype: DType) -> Vec<Scalar> {
    let mut rng = fastrand::Rng::with_seed(1);
    let ints = INTS.into_iter().chain((0..6).map(|size| rng.i64(..) >> (11 * size)));
    let odd = [-0.0, 0.5, -2.5, 0.1, 5e-324, 1e300, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    match dtype {
        DType::Bool => [false, true].map(Scalar::Bool).into(),
        DType::I64 => ints.map(Scalar::Int).collect(),
        _ => ints.map(|int| int as f64).chain(odd).map(Scalar::Float).collect(),
    }
}

/// `work` makes `%y` from `%a` and perhaps `%b`, which are 1 on the first of three turns.
fn compare(work: &str, operand: DType, result: DType) {
    let (from, to) = (name(operand), name(result));
    let body = format!(
        "%none: {to} = placeholder
        %last: {to} = loop %0, %3, %1, %none (%i: int, %old: {to}) {{
            %a: {from} = get %x, %i, %0
            %b: {from} = get %x, %i, %1
            {}
            yield %yes, %y
        }}
        return %last",
        work.replace("%y =", &format!("%y: {to} ="))
    );
    let mut pair = Pair::new(&format!("%x: {operand}[3, 2]"), &body);
    let mut run = |a, b| {
        let entries = [Scalar::Int(1), Scalar::Int(1), a, b, a, b];
        drop(pair.agrees(|| vec![Matrix::from_scalars(operand, 3, 2, &entries).into()]));
        visits(&pair.compiled)
    };
    assert_eq!(run(Scalar::Int(1), Scalar::Int(1)), [1], "{work} is not native");
    let (samples, seconds) = (samples(operand), if work.contains("%b") { usize::MAX } else { 1 });
    for &a in &samples {
        samples.iter().take(seconds).for_each(|&b| drop(run(a, b)));
    }
}

#[test]
fn every_operation_gives_the_interpreters_results_and_errors() {
    for dtype in SCALARS {
        for (op, result) in UnaryOp::ALL.iter().filter_map(|op| Some((op, op.result(dtype)?))) {
            compare(&format!("%y = unary.{} %a", op.name()), dtype, result);
        }
        for (op, result) in BinaryOp::ALL.iter().filter_map(|op| Some((op, op.result(dtype)?))) {
            compare(&format!("%y = binary.{} %a, %b", op.name()), dtype, result);
        }
        SCALARS.into_iter().for_each(|result| compare("%y = cast %a", dtype, result));
        compare("%c: bool = binary.lt %a, %b\n%y = select %c, %a, %b", dtype, dtype);
    }
}

#[test]
fn known_bounds_drop_no_needed_check() {
    for constant in [1, 8, 10, -3, 1 << 62, i64::MAX - 6] {
        for op in ["add", "mul", "floor_div", "mod"] {
            let c = format!("%c: int = const {constant}\n%seven: int = const 7");
            compare(&format!("{c}\n%y = binary.{op} %a, %c"), DType::I64, DType::I64);
            let small = "%m: int = binary.mod %a, %seven\n%n: int = binary.mul %m, %i";
            let work = format!("{c}\n{small}\n%y = binary.{op} %n, %c");
            if (op, constant > 10) != ("mul", true) {
                compare(&work, DType::I64, DType::I64);
            }
        }
    }
}

#[test]
fn a_division_by_a_constant_keeps_its_bits() {
    for divisor in [0.0, 3.0, -0.25, 1024.0, 2f64.powi(1023), f64::MIN_POSITIVE, 5e-324] {
        let work = format!("%c: float = const {divisor:?}\n%y = binary.div %a, %c");
        compare(&work, DType::F64, DType::F64);
    }
}

#[test]
fn only_the_side_that_is_taken_can_overflow() {
    let work = "%c: bool = binary.lt %a, %b
        %y = if %c {
            %p: int = binary.mul %a, %3
            yield %p
        } else {
            %q: int = binary.add %b, %2
            yield %q
        }";
    compare(work, DType::I64, DType::I64);
}

#[test]
fn ranges_end_where_they_do_in_the_interpreter() {
    let mut pair = Pair::new(
        "%start: int, %end: int, %step: int",
        "%all: int = loop %0, %2, %1, %0 (%outer: int, %before: int) {
            %by: int = binary.mul %step, %outer
            %stride: int = select %yes, %step, %by
            %n: int = loop %start, %end, %stride, %before (%i: int, %sum: int) {
                %digit: int = binary.mod %i, %3
                %more: int = binary.add %sum, %digit
                %next: int = binary.add %more, %1
                %limit: int = const 50
                %go: bool = binary.lt %next, %limit
                yield %go, %next
            }
            yield %yes, %n
        }
        return %all",
    );
    for (start, end) in INTS.into_iter().flat_map(|start| INTS.map(|end| (start, end))) {
        for step in INTS {
            drop(pair.agrees(|| vec![start.into(), end.into(), step.into()]));
        }
    }
    assert_eq!(visits(&pair.compiled).len(), 2);
}

#[test]
fn entries_of_every_type_are_converted_and_indices_tested() {
    for (dtype, entry) in DType::ALL.into_iter().flat_map(|dtype| SCALARS.map(|it| (dtype, it))) {
        let (matrix, from, to) = (format!("{dtype}[_, _]"), name(entry), name(dtype));
        let body = format!(
            "%none: {to} = placeholder
            %m: {matrix}, %r: {to} = loop %0, %2, %1, %a, %none (%i: int, %b: {matrix}, %old: {to}) {{
                %down: int = binary.mul %i, %row
                %across: int = binary.mul %i, %col
                %c: {matrix} = set %b, %down, %across, %entry
                %read: {to} = get %c, %across, %down
                yield %yes, %c, %read
            }}
            return %m, %r"
        );
        let mut pair =
            Pair::new(&format!("%a: {matrix}, %row: int, %col: int, %entry: {from}"), &body);
        let mut run = |row: i64, col: i64, entry, turned| {
            let new = || Matrix::from_scalars(dtype, 2, 3, &[0, 1, 2, 3, 0, 5].map(Scalar::Int));
            let view = || if turned { new().transposed() } else { new() };
            pair.agrees(|| vec![view().into(), row.into(), col.into(), Value::Scalar(entry)])
        };
        samples(entry).into_iter().for_each(|entry| drop(run(1, 1, entry, false).unwrap()));
        let indices = [0, 1, 2, 3, -1, i64::MIN];
        for (row, col) in indices.into_iter().flat_map(|row| indices.map(|col| (row, col))) {
            drop([false, true].map(|turned| run(row, col, samples(entry)[1], turned)));
        }
    }
}

#[test]
fn a_buffer_that_becomes_shared_is_not_written() {
    let mut pair = Pair::new(
        "%a: f64[_, _], %b: f64[_, _]",
        "%n: int = rows %a
        %p: f64[_, _], %q: f64[_, _] = loop %0, %n, %1, %a, %b (%i: int, %x: f64[_, _], %y: f64[_, _]) {
            %z: f64[_, _] = set %x, %i, %0, %half
            %now: bool = binary.eq %i, %3
            %kept: f64[_, _] = if %now {
                yield %z
            } else {
                yield %y
            }
            yield %yes, %z, %kept
        }
        return %p, %q",
    );
    let results = pair.agrees(|| vec![counting(6, 1), counting(1, 1)]).unwrap();
    assert_eq!(all_entries(&results), [[0.5; 6], [0.5, 0.5, 0.5, 0.5, 4.0, 5.0]]);
}

const SUM: &str = "%sum: int = loop %0, %n, %1, %0 (%i: int, %old: int) {
        %digit: int = binary.mod %i, %3
        %new: int = binary.add %old, %digit
        yield %yes, %new
    }
    return %sum";

#[test]
fn only_a_hot_loop_of_scalar_work_is_compiled() {
    let visits_in = |body: &str, turns: i64| {
        let mut bench = Bench::new("%n: int", body);
        let plan = Plan::new(&bench.program);
        let results = run_plan(&mut bench, &plan, vec![turns.into()]).unwrap();
        assert_eq!(entries(&results[0]), [turns as f64]);
        visits(&plan)
    };
    assert_eq!(visits_in(SUM, 3_000), [0; 0]);
    assert_eq!(visits_in(SUM, 60_000), [1]);
    assert_eq!(
        visits_in(&SUM.replace("%digit: int", "%t: float = clock\n%digit: int"), 60_000),
        [0; 0]
    );
}

#[test]
fn a_loop_that_would_take_long_to_compile_is_interpreted() {
    // Every write to the matrix is followed by a way out, which hands back every sum.
    let is_compiled = |sums: usize| {
        let each = |part: &dyn Fn(usize) -> String| String::from_iter((0..sums).map(part));
        let work = each(&|k| {
            let next = k + 1;
            format!(
                "%t{k}: int = binary.add %s{k}, %i\n%m{next}: f64[_, _] = set %m{k}, %0, %0, %t{k}\n"
            )
        });
        let body = format!(
            "%m: f64[_, _]{} = loop %0, %3, %1, %a{} (%i: int, %m0: f64[_, _]{}) {{
                {work} yield %yes, %m{sums}{}
            }}
            return %m",
            each(&|k| format!(", %r{k}: int")),
            ", %1".repeat(sums),
            each(&|k| format!(", %s{k}: int")),
            each(&|k| format!(", %t{k}")),
        );
        let mut pair = Pair::new("%a: f64[_, _]", &body);
        assert_eq!(all_entries(&pair.agrees(|| vec![counting(1, 1)]).unwrap()), [[4.0]]);
        !visits(&pair.compiled).is_empty()
    };
    assert_eq!([20, 300].map(is_compiled), [true, false]);
}

#[test]
fn native_code_reports_progress_and_can_be_cancelled() {
    let Pair { mut bench, compiled, .. } = Pair::new("%n: int", SUM);
    run_plan(&mut bench, &compiled, vec![3.into()]).unwrap();
    let (indices, stop) = (Arc::new(Mutex::new(Vec::new())), bench.context.interrupt.clone());
    let seen = indices.clone();
    let show = move |task: Task| {
        let Task::Loop { index, .. } = task else { panic!() };
        seen.lock().unwrap().push(index);
    };
    let progress = Progress { due: Default::default(), show: Arc::new(show) };
    let due = progress.due.clone();
    bench.context.progress = Some(progress);
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            for reports in 0..3 {
                // The loop never ends, so each visit to native code lasts until it is asked to.
                while visits(&compiled)[0] < reports + 2 {
                    std::thread::yield_now();
                }
                if reports == 2 {
                    stop.raise();
                }
                due.raise();
            }
        });
        run_plan(&mut bench, &compiled, vec![i64::MAX.into()])
    });
    assert_eq!(outcome.unwrap_err().code, Code::Interrupted);
    assert!(matches!(indices.lock().unwrap()[..], [first, second] if 0 < first && first < second));
}
