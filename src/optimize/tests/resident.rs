//! Where scripts make the host wait for a device.

use super::outline;
use crate::ir::{Block, Op, Output, Program};
use crate::ops::Axis;
use crate::optimize::{Target, run};
use crate::session::{Options, Script, Session};
use crate::value::DType;

const DEVICE: Target = Target::Device { has_f64: true };

/// The script may use `X` and `y`, of this element type.
fn plan(script: &str, dtype: &str, target: Target) -> Program {
    let text = &format!("X = rand(9, 9, dtype={dtype}); y = rand(9, 1, dtype={dtype})\n{script}");
    let script = Script { name: "t.mx", text, path: None, arguments: vec![], interactive: false };
    let (lowered, diagnostics) = Session::new(&Options::default()).check(script);
    let mut program = lowered.unwrap_or_else(|| panic!("{diagnostics:?}")).program;
    run(&mut program, true, target);
    program
}

/// The aggregates that give scalars and the reads of entries, in the blocks that hold them.
fn waits(block: &Block) -> String {
    let mut words = Vec::new();
    for instruction in &block.instructions {
        match &instruction.op {
            Op::Get => words.push("get".into()),
            Op::Kernel(kernel) => words.extend(kernel.outputs.iter().filter_map(|at| match at {
                Output::Aggregate { op, axis: Axis::Whole, .. } => Some(op.name().into()),
                _ => None,
            })),
            op => {
                let inner = instruction.blocks.iter().map(waits).filter(|inner| !inner.is_empty());
                words.extend(inner.map(|inner| format!("{} {{{inner}}}", op.opcode())));
            }
        }
    }
    words.join(" ")
}

#[track_caller]
fn check(script: &str, expected: &str) {
    for dtype in ["f64", "f32"] {
        let program = plan(script, dtype, DEVICE);
        assert_eq!(waits(&program.functions[0].body), expected, "{dtype}: {script}");
    }
}

#[test]
fn aggregates_flow_back_into_matrices() {
    for expression in [
        "X - mean(X)",
        "y / norm(y)",
        "(X - mean(X)) / std(X)",
        "softmax(y) + log_softmax(y) - logsumexp(y)",
        "X * min(1, 0.5 / norm(X))",
        "X * where(norm(X) > 2, 2 / norm(X), 1.0)",
        "X / max(1, norm((a = X, b = y)))",
        "X / sum(X > 0.5)",
        "[mean(X), 1; 2, max(y)]",
    ] {
        check(&format!("print({expression})"), "");
    }
}

#[test]
fn gradients_do_not_wait() {
    for loss in [
        "mean(relu(X @ w - y)^2) + 0.1 * norm(w)",
        "max(X @ w) + sum(min(X * w, axis=1))",
        "var(X @ w) + logsumexp(w)",
        "-sum(y * log_softmax(X @ w)) + sum(where(y > 0.5, softmax(w), 0))",
    ] {
        let step = format!("for i in 0..n {{ w -= 0.1 * grad(fn(w) {{ {loss} }})(w) }}");
        check(&format!("w = y; n = 9\n{step}\nprint(w)"), "");
    }
}

const CONJUGATE: &str = "x = 0 * y; r = y; p = y; rs = dot(r, r)
    for i in 0..9 {
        Ap = X @ p; alpha = rs / dot(p, Ap)
        x += alpha * p; r -= alpha * Ap
        next = dot(r, r)
        STOP
        p = r + next / rs * p; rs = next
    }
    print(x)";

#[test]
fn conjugate_gradients_wait_only_to_stop() {
    check(&CONJUGATE.replace("STOP", ""), "");
    check(&CONJUGATE.replace("STOP", "if sqrt(next) < 1e-9 { break }"), "get loop {sum}");
}

#[test]
fn a_loss_is_read_where_it_is_printed() {
    let train = |each: &str, after: &str| {
        format!(
            "w = y; total = 0.0
            for i in 0..900 {{
                loss, g = value_and_grad(fn(w) {{ sum((X @ w - y)^2) / 9 }})(w)
                w -= 0.1 * g
                {each}
            }}
            print({after})"
        )
    };
    check(&train("total += loss", "total / 900"), "get");
    check(&train("if i % 100 == 0 { print(loss) }", "w"), "loop {if {get}}");
    check(&train("print(loss)", "w"), "loop {sum}");
}

#[test]
fn what_the_host_needs_anyway_costs_no_launch() {
    for script in [
        "while norm(y) / 2 > 1e-3 { y = X @ y / norm(y) }\nprint(y)",
        "s = sum(X); t = 0.0\nfor i in 0..1000 { t += s * i }\nprint(X * t)",
        "s = sum(X)\nfor i in 0..1000 { s = s / 2 + 1 }\nprint(X * s)",
        "print(X * exp(mean(X)))",
    ] {
        let launches = |target| outline(&plan(script, "f64", target)).matches('[').count();
        assert_eq!(launches(DEVICE), launches(Target::Cpu), "{script}");
    }
}

#[test]
fn a_device_without_f64_is_given_none() {
    let script = "print(X - mean(X), y / (norm(y) + 1))";
    let program = plan(script, "f32", Target::Device { has_f64: false });
    assert_eq!(waits(&program.functions[0].body), "norm");
    program.functions[0].body.walk(&mut |instruction| {
        if let Op::Kernel(kernel) = &instruction.op {
            assert!(kernel.nodes.iter().all(|node| node.dtype == DType::F32));
        }
    });
}
