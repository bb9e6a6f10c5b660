//! Scalars, branches, loops and calls.

use super::*;
use crate::diagnostic::Code;
use crate::exec::MAX_CALL_DEPTH;
use crate::ir::{Block, Id, MAX_BLOCK_DEPTH, Op, Type};
use crate::ops::{BinaryOp, UnaryOp, scalar};
use crate::value::Scalar;
use std::collections::HashMap;

#[test]
fn every_scalar_operation_agrees_with_its_definition() {
    let ints = [i64::MIN, -7, -1, 0, 2, i64::MAX].map(Scalar::Int);
    let floats = [f64::NAN, f64::NEG_INFINITY, -2.5, -0.0, 0.0, 3.0].map(Scalar::Float);
    for samples in [&ints[..], &floats, &[false, true].map(Scalar::Bool)] {
        let dtype = samples[0].dtype();
        let compare = |operation: String, result, expected: &dyn Fn(_, _) -> Result<Scalar, _>| {
            let (ty, result) = (Type::scalar(dtype).kind(), Type::scalar(result).kind());
            let body = format!("%r: {result} = {operation}\nreturn %r");
            let mut bench = Bench::new(&format!("%a: {ty}, %b: {ty}"), &body);
            for (&a, &b) in samples.iter().flat_map(|a| samples.iter().map(move |b| (a, b))) {
                let found = bench.run(vec![Value::Scalar(a), Value::Scalar(b)]);
                let found =
                    found.map(|values| values[0].to_string()).map_err(|error| error.message);
                let expected =
                    expected(a, b).map_err(|error: scalar::ScalarError| error.to_string());
                assert_eq!(found, expected.map(|scalar| scalar.to_string()), "{operation}");
            }
        };
        for (op, result) in BinaryOp::ALL.iter().filter_map(|&op| Some((op, op.result(dtype)?))) {
            compare(format!("binary.{} %a, %b", op.name()), result, &|a, b| {
                scalar::binary(op, a, b)
            });
        }
        for (op, result) in UnaryOp::ALL.iter().filter_map(|&op| Some((op, op.result(dtype)?))) {
            compare(format!("unary.{} %a", op.name()), result, &|a, _| scalar::unary(op, a));
        }
        for to in [ints[0], floats[0], Scalar::Bool(true)].map(Scalar::dtype) {
            compare("cast %a".into(), to, &|a, _| scalar::cast(a, to));
        }
    }
}

#[test]
fn a_loop_visits_its_range() {
    let mut bench = Bench::new(
        "%start: int, %end: int, %step: int",
        "%none: list(int) = list.new
        %seen: list(int) = loop %start, %end, %step, %none (%i: int, %so_far: list(int)) {
            %more: list(int) = list.append %so_far, %i
            yield %yes, %more
        }
        return %seen",
    );
    let mut visited =
        |range: [i64; 3]| bench.run(range.map(Value::from).into()).map(|seen| entries(&seen[0]));
    assert_eq!(visited([1, 8, 3]).unwrap(), [1.0, 4.0, 7.0]);
    assert_eq!(visited([2, -2, -2]).unwrap(), [2.0, 0.0]);
    assert_eq!(visited([3, 3, 1]).unwrap(), [0.0; 0]);
    assert_eq!(visited([5, i64::MAX, i64::MAX]).unwrap(), [5.0]);
    assert_eq!(visited([0, 3, 0]).unwrap_err().code, Code::BadValue);
}

#[test]
fn recursion_goes_deep_and_then_stops() {
    let mut bench = Bench::new(
        "%n: int",
        "%r: int = call @sum, %n
        return %r
        }
        fn @sum(%n: int) {
        %1: int = const 1
        %last: bool = binary.le %n, %1
        %r: int = if %last {
            yield %n
        } else {
            %m: int = binary.sub %n, %1
            %rest: int = call @sum, %m
            %total: int = binary.add %rest, %n
            yield %total
        }
        return %r",
    );
    let n = MAX_CALL_DEPTH as i64;
    assert_eq!(entries(&bench.run(vec![n.into()]).unwrap()[0]), [(n * (n + 1) / 2) as f64]);
    let error = bench.run(vec![(n + 1).into()]).unwrap_err();
    assert_eq!((error.code, bench.line(&error)), (Code::Recursion, 19));
    assert!(error.message.contains("recursion") && error.notes[0].contains("(99999 times)"));
}

#[test]
fn the_deepest_blocks_run() {
    let body = "if %yes {\n".repeat(MAX_BLOCK_DEPTH)
        + "print %s\n"
        + &"} else {\n}\n".repeat(MAX_BLOCK_DEPTH);
    let mut bench = Bench::new("%s: string", &body);
    bench.run(vec![Value::Str("deep".into())]).unwrap();
    assert_eq!(bench.printed, b"deep\n");
}

/// Writes nested branches and loops that pass strings and bools around in every way.
struct Generator {
    rng: fastrand::Rng,
    text: String,
    count: usize,
}

type Scope = Vec<(String, &'static str)>;

impl Generator {
    fn pick(&mut self, scope: &Scope, types: &[&str]) -> String {
        let pick = |ty: &&str| {
            let fitting: Vec<_> = scope.iter().filter(|value| value.1 == *ty).collect();
            let recent = if self.rng.bool() { fitting.len().saturating_sub(3) } else { 0 };
            fitting[self.rng.usize(recent..fitting.len())].0.clone()
        };
        types.iter().map(pick).collect::<Vec<_>>().join(", ")
    }

    fn define(&mut self, scope: &mut Scope, types: &[&'static str]) -> String {
        let define = |&ty| {
            self.count += 1;
            scope.push((format!("%v{}", self.count), ty));
            format!("%v{}: {ty}", self.count)
        };
        types.iter().map(define).collect::<Vec<_>>().join(", ")
    }

    fn block(&mut self, mut scope: Scope, depth: usize, ending: &str, gives: &[&str]) {
        for _ in 0..self.rng.usize(0..6) {
            let count = self.rng.usize(1..5);
            let carried =
                self.rng.choose_multiple(["string", "string", "string", "bool", "bool"], count);
            let kind = self.rng.u8(0..if depth == 0 { 4 } else { 6 });
            let (results, opcode, operands) = match kind {
                0 => (&["string"][..], format!("const \"{}\"", self.count), &[][..]),
                1 => (&["bool"][..], "binary.lt".into(), &["string"; 2][..]),
                2 => (&["string"][..], "stop_grad".into(), &["string"][..]),
                3 => (&["string"; 2][..], "call @swap,".into(), &["string"; 2][..]),
                4 => (&carried[..], "if".into(), &["bool"][..]),
                _ => (&carried[..], format!("loop %0, %{}, %1,", self.rng.u8(0..4)), &carried[..]),
            };
            let (mut inner, operands) = (scope.clone(), self.pick(&scope, operands));
            let results = self.define(&mut scope, results);
            self.text += &format!("{results} = {opcode} {operands}");
            if kind == 4 {
                for opening in [" {\n", "} else {\n"] {
                    self.text += opening;
                    self.block(inner.clone(), depth - 1, "yield", &carried);
                }
            } else if kind == 5 {
                let params = self.define(&mut inner, &[&["int"], &carried[..]].concat());
                self.text += &format!(" ({params}) {{\n");
                self.block(inner, depth - 1, "yield", &[&["bool"], &carried[..]].concat());
            }
            self.text += if kind < 4 { "\n" } else { "}\n" };
        }
        let values = self.pick(&scope, gives);
        self.text += &format!("{ending} {values}\n");
    }
}

/// The plainest reading of what the generator writes, with every value as text.
fn evaluate(block: &Block, args: Vec<String>, values: &mut HashMap<Id, String>) -> Vec<String> {
    values.extend(block.params.iter().copied().zip(args));
    for instruction in &block.instructions {
        let mut args: Vec<_> = instruction.args.iter().map(|id| values[id].clone()).collect();
        let results = match &instruction.op {
            Op::Scalar(scalar) => vec![scalar.to_string()],
            Op::Str(text) => vec![text.to_string()],
            Op::Binary(_) => vec![(args[0] < args[1]).to_string()],
            Op::Call(_) => args.into_iter().rev().collect(),
            Op::If => {
                evaluate(&instruction.blocks[usize::from(args[0] == "false")], vec![], values)
            }
            Op::Loop => {
                let mut state = args.split_off(2);
                for _ in 0..args[1].parse::<u8>().unwrap() {
                    if state[0] != "false" {
                        state = evaluate(&instruction.blocks[0], state, values);
                    }
                }
                state.split_off(1)
            }
            _ => args,
        };
        values.extend(instruction.results.iter().copied().zip(results));
    }
    block.results.iter().map(|id| values[id].clone()).collect()
}

#[test]
fn registers_keep_every_value_on_every_path() {
    for seed in 0..1500 {
        let text = "%s: string = const \"s\"\n".into();
        let mut generator = Generator { rng: fastrand::Rng::with_seed(seed), text, count: 0 };
        let scope = vec![("%yes".into(), "bool"), ("%s".into(), "string")];
        generator.block(scope, 3, "return", &["string", "string", "string", "bool"]);
        let text = generator.text + "}\nfn @swap(%a: string, %b: string) {\nreturn %b, %a";
        let mut bench = Bench::new("", &text);
        let found: Vec<_> = bench.run(vec![]).unwrap().iter().map(Value::to_string).collect();
        let expected = evaluate(&bench.program.functions[0].body, vec![], &mut HashMap::new());
        assert_eq!(found, expected, "{text}");
    }
}
