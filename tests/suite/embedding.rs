//! Uses the library as an embedder does.

#[path = "../../examples/sandbox.rs"]
mod sandbox;
#[path = "../../examples/threads.rs"]
mod threads;

mod arrays;
mod limits;

use mx::ndarray::{Array2, ArrayView2, array};
use mx::{Error, Options, Program, Session};
use std::fmt::Debug;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// Without a time limit, so that a busy machine fails no test.
fn options() -> Options {
    Options::new().time_limit(None)
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T, Error>, code: &str, words: &str) -> Error {
    let error = outcome.unwrap_err();
    assert!(error.code() == code && error.to_string().contains(words), "{error}");
    error
}

#[test]
fn the_examples_run() {
    threads::main().unwrap();
    sandbox::main().unwrap();
}

#[test]
fn the_types_cross_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Options, Session, Program, mx::Outputs, mx::Cancel, Error)>();
}

#[test]
fn a_session_gets_and_sets_each_kind_of_value() -> Result<(), Error> {
    let mut session = Session::new(&options());
    session.set("k", 3)?;
    session.set("x", 0.5)?;
    session.set("on", true)?;
    session.set("name", "mx")?;
    session.eval(
        "k += 1; x *= k; on = not on; name += \"!\"; p = (a = 1, q = (2.5, eye(2)), z = 7)",
    )?;
    assert_eq!((session.get("k")?, session.get("x")?, session.get("on")?), (4i64, 2.0, false));
    assert_eq!((session.get("name")?, session.get("p.q.0")?), ("mx!", 2.5));

    session.set("p.q.1", array![[1u8, 2, 3]])?;
    assert_eq!(session.eval("sum(p.q[1]) + p.z")?.printed, "13\n");
    assert_eq!(session.take::<u8>("p.q.1")?, array![[1, 2, 3]]);
    assert_eq!(session.eval("print(p.q[1] == none, p.z)")?.printed, "true 7\n");

    assert_fails(session.get::<f64>("nme"), "E0201", "did you mean `name`?");
    assert_fails(session.get::<f64>("p.q.2"), "E0201", "`p.q` has no `2`");
    assert_fails(session.get::<f64>("k.a"), "E0203", "`k` is an int");
    assert_fails(session.get::<i64>("x"), "E0301", "`x` is a float, not an int");
    assert_fails(session.take::<f64>("p"), "E0301", "not a matrix of f64");
    assert_fails(session.set("while", 1), "E0106", "`while`");
    Ok(())
}

#[test]
fn a_failed_input_changes_nothing() -> Result<(), Error> {
    let mut session = Session::new(&options());
    session.set("A", array![[1.0, 2.0]])?;
    let failed = session.eval("A[0] = 9; r = rand(1, 1); print(1); error(\"no\")");
    assert_eq!(assert_fails(failed, "E0505", "no").transcript().printed, "1\n");
    assert_eq!(session.get::<Array2<f64>>("A")?, array![[1.0, 2.0]]);
    assert_eq!(session.eval("rand(1, 1)")?, Session::new(&options()).eval("rand(1, 1)")?);
    Ok(())
}

#[test]
fn a_standard_module_serves_later_inputs() -> Result<(), Error> {
    let mut session = Session::new(&options());
    assert_fails(session.eval("import stats; error(\"no\")"), "E0505", "no");
    for _ in 0..2 {
        session
            .eval("import stats; v = stats.cov([1; 3]); gap = check_grad(fn(x) { x * x }, 1.0)")?;
        assert_eq!(session.get::<f64>("v")?, 2.0);
    }
    Ok(())
}

#[test]
fn compiling_finds_mistakes_without_data() {
    let compile =
        |source, inputs: &[_], outputs: &[_]| Program::compile(&options(), source, inputs, outputs);
    let inputs = [("X", "f64[n, d]"), ("y", "[n, 1]")];
    let error = assert_fails(compile("a = X @ y\nb = X + X'", &inputs, &["a"]), "E0401", "n×d");
    assert_eq!(error.messages().len(), 2, "{error}");
    assert_fails(compile("a = X", &inputs, &["b"]), "E0201", "`b`");
    assert_fails(compile("a = list(X)", &inputs, &["a"]), "E0301", "holds a list");
    assert_fails(compile("a = X", &inputs, &["a + 1"]), "E0407", "name of a variable");
    assert_fails(compile("", &[("X", "(int, int)")], &[]), "E0407", "tuple");
    assert_fails(compile("", &[("X", "int, k: int")], &[]), "E0407", "one annotation");
    assert!(compile("", &[("X", "f64[n")], &[]).is_err());
    assert!(compile("", &[("X", "int"), ("X", "int")], &[]).is_err());
}

#[test]
fn each_call_checks_its_inputs() -> Result<(), Error> {
    let inputs = [("X", "f64[n, 2]"), ("y", "f32[n + 1, 1]"), ("scale", "float")];
    let source = "fn size() { n * cols(X) }\nprint(\"ran\")\ns = scale * size()";
    let program = Program::compile(&options(), source, &inputs, &["s"])?;
    let run = |x, y| {
        program.run([Array2::<f64>::ones(x).into(), Array2::<f32>::ones(y).into(), 2.into()])
    };
    assert_eq!(run((3, 2), (4, 1))?.get::<f64>("s")?, 12.0);
    assert_eq!(run((0, 2), (1, 1))?.transcript().printed, "ran\n");
    assert_fails(run((3, 3), (4, 1)), "E0407", "3×3");
    let error = assert_fails(run((3, 2), (3, 1)), "E0407", "`y` must be 4×1");
    assert_eq!(error.transcript().printed, "");
    assert_fails(program.run([array![[1f32]].into()]), "E0407", "`X` must be a matrix of f64");
    assert_fails(program.run([array![[1.0]].into()]), "E0204", "`y` is missing");
    let four = [array![[1.0]].into(), array![[1f32]].into(), 1.into(), 1.into()];
    assert_fails(program.run(four), "E0204", "given more");
    Ok(())
}

#[test]
fn outputs_are_read_by_path() -> Result<(), Error> {
    let source = "r = (x = try_solve(A, ones(n, 1)), label = f\"{tag}{n}\")\nA += 1";
    let inputs = [("A", "[n, n]"), ("tag", "string")];
    let program = Program::compile(&options(), source, &inputs, &["r", "A"])?;
    assert_eq!(program.warnings(), []);
    let mut outputs = program.run([array![[2.0]].into(), "n".into()])?;
    assert_eq!((outputs.get("r.x")?, outputs.get("r.label")?, outputs.get("A")?), (0.5, "n1", 3.0));
    outputs.take::<f64>("r.x")?;
    assert_fails(outputs.take::<f64>("r.x"), "E0301", "taken already");
    let outputs = program.run([array![[0.0]].into(), "n".into()])?;
    assert_fails(outputs.get::<f64>("r.x"), "E0301", "`none`");
    Ok(())
}

#[test]
fn eight_threads_share_a_program_and_no_random_stream() -> Result<(), Error> {
    let source = "r = sum(rand(50, 50)); s = k * sum(A)";
    let program =
        Program::compile(&options(), source, &[("A", "[n, d]"), ("k", "int")], &["r", "s"])?;
    let a = Array2::<f64>::ones((400, 400));
    let run = |k: i64| {
        let outputs = program.run([a.view().into(), k.into()]).unwrap();
        [outputs.get::<f64>("r").unwrap(), outputs.get("s").unwrap()]
    };
    let [random, _] = run(0);
    std::thread::scope(|scope| {
        for k in 0..8 {
            scope.spawn(move || {
                (0..5).for_each(|_| assert_eq!(run(k), [random, k as f64 * 160_000.0]))
            });
        }
    });
    Ok(())
}

#[test]
fn host_functions_are_checked_on_both_sides() -> Result<(), Error> {
    let total = Arc::new(AtomicI64::new(0));
    let noted = total.clone();
    let options = options()
        .function("twice(X: [n, d]) -> [n, d]", |args| {
            Ok((&args.get::<ArrayView2<f64>>("X")? * 2.0).into())
        })?
        .function("some(k: int) -> i32[_, 1]", |args| {
            Ok(Array2::<i32>::ones((args.get::<i64>("k")? as usize, 1)).into())
        })?
        .function("note(k: int)", move |args| {
            noted.fetch_add(args.get("k")?, Relaxed);
            Ok(().into())
        })?
        .function("misshapen(X: [n, d]) -> [d, n]", |args| {
            Ok(args.get::<Array2<f64>>("X")?.into())
        })?
        .function("mistyped() -> f32[1, 1]", |_| Ok(array![[1.0]].into()))?
        .function("failing() -> int", |_| Err("no signal".into()))?
        .function("panicking() -> int", |_| panic!("on purpose"))?;
    let mut session = Session::new(&options);
    assert_eq!(session.eval("sum(twice([1, 2])) + sum(some(k=3))")?.printed, "9\n");
    session.eval("for i in 0..4 { note(5) }")?;
    assert_eq!(total.load(Relaxed), 20);

    let early =
        assert_fails(session.eval("print(1); twice(ones(2, 3)) @ ones(2, 3)"), "E0401", "2×3");
    assert_eq!(early.transcript().printed, "");
    assert_fails(session.eval("twice(f32([1]))"), "E0304", "f64(");
    assert_fails(session.eval("misshapen(ones(2, 3))"), "E0407", "2×3");
    assert_fails(session.eval("mistyped()"), "E0508", "gave a 1×1 f64 matrix");
    assert_fails(session.eval("panicking()"), "E0508", "`panicking` panicked: on purpose");
    let error = assert_fails(session.eval("x = 1\ny = failing()"), "E0508", "failed: no signal");
    assert_eq!(error.messages()[0].location.as_ref().map(|at| at.line), Some(2));
    let through = "grad(fn(x) { sum(twice(x)) })([1, 2])";
    assert_fails(session.eval(through), "E0601", "`twice` has no derivative");
    session.eval("g = grad(fn(x) { sum(x * twice(stop_grad(x))) })([1, 2])")?;
    assert_eq!(session.take::<f64>("g")?, array![[2.0, 4.0]]);

    let inputs = [("X", "[n, d]")];
    assert_fails(Program::compile(&options, "Y = twice(X) @ X", &inputs, &["Y"]), "E0401", "n×d");
    let program = Program::compile(&options, "Y = twice(X) @ X'", &inputs, &["Y"])?;
    assert_eq!(program.run([array![[1.0, 2.0]].view().into()])?.get::<f64>("Y")?, 10.0);

    for signature in ["f(x)", "f(x: (int, int))", "(x: int)", "f(x: int", "f() {}; fn g()"] {
        assert!(Options::new().function(signature, |_| Ok(().into())).is_err(), "{signature}");
    }
    Ok(())
}

#[test]
fn a_program_declares_distinct_names() {
    let compile = |inputs: &[_], outputs: &[_]| Program::compile(&options(), "", inputs, outputs);
    let (matrix, size) = (("X", "[n, d]"), ("n", "float"));
    assert_fails(compile(&[matrix], &[""]), "E0407", "must be the name of a variable");
    assert_fails(compile(&[matrix], &["X; n"]), "E0407", "must be the name of a variable");
    assert!(compile(&[matrix], &["X", "X"]).unwrap_err().to_string().contains("declared twice"));
    assert_fails(compile(&[matrix, size], &[]), "E0407", "both an input and a size");
    assert_fails(compile(&[size, matrix], &[]), "E0407", "both an input and a size");
    compile(&[matrix], &["X", "n"]).unwrap();
}
