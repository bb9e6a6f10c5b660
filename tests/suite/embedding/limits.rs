//! Scripts that misbehave end in an error value, and the session works afterwards.

use super::{assert_fails, options};
use crate::support::Folder;
use mx::ndarray::{Array2, ArrayView2};
use mx::{Cancel, Error, Options, Program, Session};
use std::time::Duration;

/// Takes far longer to check than any test runs.
fn slow_to_check() -> String {
    format!(
        "t = ({})\nx = 0.5\n{}x = sin(x){}",
        "1, ".repeat(30),
        "for a in t { ".repeat(6),
        " }".repeat(6)
    )
}

#[track_caller]
fn assert_survives(options: &Options, source: &str, code: &str, words: &str) {
    let mut session = Session::new(options);
    session.set("kept", 41).unwrap();
    assert_fails(session.eval(source), code, words);
    assert_eq!(
        session.eval("kept + sum(ones(100, 100) + eye(100)) / 10100").unwrap().printed,
        "42\n"
    );
}

#[test]
fn the_time_limit_holds_everywhere() {
    let options = Options::new().memory_limit(4 << 30).time_limit(Some(Duration::from_millis(500)));
    let sources = [
        "while true {}",
        "fn f(n) { if n < 1 { 1 } else { f(n - 1) + f(n - 2) } }; f(200)",
        "x = rand(1e6, 1); sum(sin(x - x'))",
        "A = rand(16, 16, dtype=f32); B = tile(A, 700, 700); sum(B @ B @ B @ B @ B)",
        &slow_to_check(),
    ];
    for source in sources {
        assert_survives(&options, source, "E0805", "the time limit of 500ms");
    }
    assert_survives(&options, "s = svd(ones(4000, 4000))", "E0805", "`svd` of this 4000×4000");
    assert_fails(Program::compile(&options, &slow_to_check(), &[], &[]), "E0805", "time limit");

    let program = Program::compile(&options, "while go {}", &[("go", "bool")], &[]).unwrap();
    assert_fails(program.run([true.into()]), "E0805", "time limit");
    program.run([false.into()]).unwrap();
}

#[test]
fn the_memory_limit_is_a_total() {
    let options = options().memory_limit(8 << 20);
    let text = "s = str(clock()); for i in 0..12 { s = s + s }";
    let sources = [
        ("A = rand(1e6, 1e6)", "1000000×1000000"),
        ("s = \"x\"; for i in 0..1000 { s = s + s }", "string"),
        ("xs = list(1); for i in 0..1000 { for x in xs { xs = append(xs, x) } }", "list"),
        (&format!("{text}; xs = list(); for i in 0..1e5 {{ xs = append(xs, s + s) }}"), "string"),
        (
            "xs = list(); for i in 0..2000 { xs = append(xs, i) }; all = list(); for i in 0..2000 { all = append(all, append(xs, i)) }",
            "list",
        ),
        (&format!("{text}; while true {{ print(s) }}"), "keeping the output"),
        ("while true { save(\"-\", rand(100, 100)) }", "keeping the output"),
        (
            "A = rand(1000, 1000); fn f(n) { if n > 9e4 { 0 } else { f(n + 1) + n } }; f(0) + sum(A)",
            "calls deep",
        ),
        (&slow_to_check(), "checking this script"),
        (&"x = 1\n".repeat(100_000), "checking this script"),
    ];
    for (source, words) in sources {
        assert_survives(&options, source, "E0803", words);
    }
}

#[test]
fn memory_is_counted_from_set_until_it_is_freed() -> Result<(), Error> {
    let options = options().memory_limit(8 << 20);
    let (mut session, mut other) = (Session::new(&options), Session::new(&options));
    let large = || Array2::<u8>::zeros((5 << 10, 1 << 10));
    session.set("A", large())?;
    other.set("A", large())?;
    assert_fails(session.set("B", large()), "E0803", "available");
    assert_fails(session.set("s", "x".repeat(5 << 20)), "E0803", "string");
    session.take::<u8>("A")?;
    session.set("s", "x".repeat(5 << 20))?;
    session.eval("s = none; for i in 0..50000 { t = f\"{i:>200}\" }")?;
    session.set("B", large())?;

    session.eval("C = broadcast([1], 1e9, 1e9)")?;
    assert_fails(session.get::<ArrayView2<f64>>("C").map(drop), "E0803", "1000000000×1000000000");
    Ok(())
}

#[test]
fn cancelling_stops_only_the_runs_that_have_the_token() -> Result<(), Error> {
    let (started, wait) = std::sync::mpsc::channel();
    let options = options().function("started()", move |_| Ok(started.send(())?.into()))?;
    let (mut session, cancel) = (Session::new(&options), Cancel::new());
    std::thread::scope(|scope| {
        let running = scope.spawn(|| session.eval_with("started(); while true {}", &cancel));
        wait.recv().unwrap();
        cancel.cancel();
        assert_fails(running.join().unwrap(), "E0804", "cancelled");
    });
    assert_eq!(session.eval("1 + 1")?.printed, "2\n");

    assert_fails(Program::compile_with(&options, "x = 1", &[], &[], &cancel), "E0804", "cancelled");
    let program = Program::compile(&options, "x = 1", &[], &["x"])?;
    assert_fails(program.run_with([], &cancel), "E0804", "cancelled");
    assert_eq!(program.run_with([], &Cancel::new())?.get::<i64>("x")?, 1);
    Ok(())
}

/// Each way in which a script reaches a file, and the code of its failure.
fn uses(path: &str) -> [(String, &'static str); 4] {
    [
        (format!("load({path:?})"), "E0506"),
        (format!("levels({path:?}, 0)"), "E0506"),
        (format!("save({path:?}, [9])"), "E0506"),
        (format!("import {path:?} as m"), "E0206"),
    ]
}

#[test]
fn there_are_no_files_by_default() {
    let folder = Folder::new().with("a.csv", "1\n");
    for (source, code) in uses(folder.path().join("a.csv").to_str().unwrap()) {
        assert_survives(&options(), &source, code, "no directory is granted");
    }
    let plot = format!("plot([1; 2], file={:?})", folder.path().join("a.svg"));
    assert_survives(&options(), &plot, "E0506", "no directory is granted");
    assert_survives(&options(), "load(\"-\")", "E0506", "standard input");
}

#[test]
fn a_granted_directory_can_be_used() -> Result<(), Error> {
    let folder = Folder::new()
        .with("data/a.csv", "1,2\n")
        .with("lib/outer.mx", "import \"../inner.mx\" as inner\nfn f() { inner.k }")
        .with("inner.mx", "k = 5");
    let mut session = Session::new(&options().directory(folder.path())?);
    session
        .eval("import \"lib/outer.mx\" as m; save(\"data/a.csv\", load(\"data/a.csv\") * m.f())")?;
    session.eval("save(\"b.npy\", load(\"lib/../data/a.csv\")); total = sum(load(\"b.npy\"))")?;
    assert_eq!(session.get::<f64>("total")?, 15.0);
    assert_fails(session.eval("save(\"data/a.csv\", [1], header=(\"a\", \"b\"))"), "E0503", "");
    assert_eq!(std::fs::read_dir(folder.path().join("data")).unwrap().count(), 1);
    assert_fails(session.eval("load(\"data\")"), "E0506", "not a regular file");
    assert_fails(options().directory(folder.path().join("absent")), "E0506", "absent");
    Ok(())
}

#[test]
fn nothing_leads_out_of_a_granted_directory() -> Result<(), Error> {
    let folder = Folder::new().with("outside.csv", "1\n").with("granted/sub/a.csv", "2\n");
    let (outside, granted) = (folder.path().join("outside.csv"), folder.path().join("granted"));
    let mut paths =
        vec!["../outside.csv", "sub/../../outside.csv", "../new.csv", outside.to_str().unwrap()];
    #[cfg(unix)]
    for (target, link, path) in [
        (outside.to_str().unwrap(), "absolute.csv", "absolute.csv"),
        ("../outside.csv", "relative.csv", "relative.csv"),
        ("../new.csv", "dangling.csv", "dangling.csv"),
        ("..", "up", "up/outside.csv"),
    ] {
        std::os::unix::fs::symlink(target, granted.join(link)).unwrap();
        paths.push(path);
    }
    let options = options().directory(&granted)?;
    for (source, code) in paths.into_iter().flat_map(uses) {
        assert_survives(&options, &source, code, "inside the granted directory");
    }
    let program = Program::compile(&options, "A = load(path)", &[("path", "string")], &["A"])?;
    assert_eq!(program.run(["sub/a.csv".into()])?.get::<f64>("A")?, 2.0);
    assert_fails(program.run(["../outside.csv".into()]), "E0506", "granted");
    assert_eq!(std::fs::read_to_string(outside).unwrap(), "1\n");
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
    Ok(())
}

#[cfg(unix)]
#[test]
fn saving_through_a_dangling_link_makes_its_target() -> Result<(), Error> {
    let folder = Folder::new().with("sub/a.csv", "1\n");
    let link = folder.path().join("sub/link.csv");
    std::os::unix::fs::symlink("../new.csv", &link).unwrap();
    Session::new(&options().directory(folder.path())?).eval("save(\"sub/link.csv\", [7])")?;
    assert!(link.is_symlink());
    assert_eq!(std::fs::read_to_string(folder.path().join("new.csv")).unwrap(), "7\n");
    Ok(())
}

#[test]
fn nested_derivatives_are_held_to_the_limits() {
    let function = "fn f(x) { sin(x) * exp(x) / (1 + x * x) }";
    let source = format!("{function}; h = {}f{}; h(1.0)", "grad(".repeat(20), ")".repeat(20));
    assert_survives(&options().memory_limit(8 << 20), &source, "E0803", "checking this script");
    let hurried = options().memory_limit(4 << 30).time_limit(Some(Duration::from_millis(100)));
    assert_fails(Program::compile(&hurried, &source, &[], &[]), "E0805", "time limit");
}

#[test]
fn a_long_chain_of_functions_is_left_at_the_time_limit() {
    let link = |k| format!("fn f{k}(x) {{ f{}(x) }}\n", k + 1);
    let source = (0..20_000).map(link).collect::<String>() + "fn f20000(x) { x }";
    let options = options().time_limit(Some(Duration::from_millis(500)));
    let error = assert_fails(Program::compile(&options, &source, &[], &[]), "E0805", "time limit");
    assert_eq!(error.messages().len(), 1);
}

#[test]
fn an_import_is_not_parsed_without_room() -> Result<(), Error> {
    let folder = Folder::new().with("long.mx", &("x = 1\n".repeat(100_000) + ")"));
    let options = options().memory_limit(8 << 20).directory(folder.path())?;
    assert_survives(&options, "import \"long.mx\" as m", "E0803", "checking this script");
    Ok(())
}

#[test]
fn an_error_quotes_only_the_start_of_a_long_value() -> Result<(), Error> {
    let mut session = Session::new(&options());
    session.set("s", "é\n".repeat(1 << 20))?;
    let text = session.eval("error(s)").unwrap_err().messages()[0].text.clone();
    assert!(text.len() < 5000 && text.starts_with("é\n") && text.ends_with("(3.1 MB more)"));
    Ok(())
}

#[test]
fn a_full_session_can_be_read_and_replaced() -> Result<(), Error> {
    let mut session = Session::new(&options().memory_limit(10 << 20));
    let filled = |value| Array2::<f64>::from_elem((1000, 800), value);
    session.eval("Z = zeros(1000, 800); A = rand(1000, 800)")?;
    assert_eq!(session.get::<ArrayView2<f64>>("Z")?, filled(0.0));
    session.set("A", filled(1.0))?;
    session.set("A", filled(2.0).view())?;
    assert_fails(session.set("A", Array2::<f64>::ones((2000, 800))), "E0803", "available");
    session.eval("r = (shared = A, other = 1)")?;
    assert_fails(session.set("A", filled(3.0)), "E0803", "available");
    assert_eq!(session.get::<ArrayView2<f64>>("A")?, filled(2.0));
    session.set("A", ())?;
    session.set("r.shared", "x".repeat(6 << 20))?;
    session.set("r.shared", filled(4.0))?;
    assert_fails(session.set("B", filled(5.0)), "E0803", "available");
    Ok(())
}

#[test]
fn a_reversed_broadcast_is_not_expanded() -> Result<(), Error> {
    let options = options().memory_limit(1 << 20);
    let program = Program::compile(&options, "y = X[n - 1, :]", &[("X", "[n, d]")], &["y"])?;
    let row = mx::ndarray::array![[1.0, 2.0, 3.0]];
    let mut view = row.broadcast((1 << 20, 3)).unwrap();
    view.invert_axis(mx::ndarray::Axis(1));
    assert_eq!(program.run([view.into()])?.take::<f64>("y")?, mx::ndarray::array![[3.0, 2.0, 1.0]]);
    Ok(())
}
