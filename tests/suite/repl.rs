//! The REPL's session and commands, with piped input.

use crate::support::{Folder, Outcome};

fn piped(input: &str) -> Outcome {
    Folder::new().mx_with_input(&[], input)
}

fn answers(input: &str) -> String {
    let Outcome { status, stdout, stderr } = piped(input);
    assert_eq!((status, &*stderr), (Some(0), ""), "{input}");
    stdout
}

#[test]
fn a_variable_may_bind_its_sizes_again_and_another_must_match_them() {
    let bound = "X: [n, d] = ones(2, 3)\nX: [n, d] = ones(4, 5)\n";
    assert_eq!(answers(&format!("{bound}(n, d)\n")), "(4, 5)\n");
    for mistake in ["y: [n, 1] = ones(2, 1)", "n = 4\nX: [n, d] = ones(6, 5)"] {
        assert!(piped(&format!("{bound}{mistake}\n")).stderr.contains("E0407"), "{mistake}");
    }
}

#[test]
fn inspecting_code_does_not_run_it() {
    let shown = answers(
        "x = 1\n:type print(x)\n:ir x = 2\n:explain x = sum(rand(9, 9) * 2)\n:ty (x, [x, x]')\nx\n",
    );
    assert!(
        shown.starts_with("none\nmxir 1\n") && shown.ends_with("(int, 2×1 f64)\n1\n"),
        "{shown}"
    );
    assert_eq!(answers(":type if true { 1.5 } else { 2.5 }\n:type [1,\n2]\n"), "float\n1×2 f64\n");
}

#[test]
fn time_runs_reset_forgets_and_quit_leaves() {
    assert!(answers(":time x = 6\nx\n").starts_with("time: "));
    let draw = answers("rand(1, 1)\n");
    let input = "x = rand(1, 1)\nfn sum(x) { 0 }\n:reset\n:vars\nsum([2])\nrand(1, 1)\n:quit\n5\n";
    assert_eq!(answers(input), format!("no variables\n2\n{draw}"));
}

#[test]
fn a_wrong_command_says_what_was_meant_and_the_session_goes_on() {
    for (command, expected) in [
        (":vras", "did you mean `:vars`?"),
        (":t 1", "did you mean `:type` or `:time`?"),
        (":exit", "did you mean `:quit`?"),
        ("quit()", "did you mean `:quit`?"),
        (":", "`:help` lists them"),
        (":load", "write `:load FILE`"),
        (":reset all", "takes no argument"),
        (":load absent.mx", "cannot read absent.mx"),
        (":save table.csv", "save(\"table.csv\", X)"),
        (":load table.csv", "X = load(\"table.csv\")"),
        ("?mean", "`:doc NAME`"),
        (":save absent/a.mx", "cannot write absent/a.mx"),
        (":doc cholesy", "did you mean `cholesky`?"),
        (":type 1; 2", "needs one expression"),
    ] {
        let Outcome { status, stdout, stderr } = piped(&format!("{command}\n7\n"));
        assert_eq!((status, &*stdout), (Some(1), "7\n"), "{command}");
        assert!(stderr.contains(expected), "{command}: {stderr}");
    }
}

#[test]
fn load_of_standard_input_takes_the_lines_that_follow() {
    assert_eq!(answers("k = 2\nk * sum(load(\"-\"))\n1,2\n3,4\n"), "20\n");
}

#[test]
fn long_sessions_long_inputs_and_many_updates_finish() {
    let inputs = "x = x + 1\n".repeat(10_000);
    assert_eq!(answers(&format!("x = 0\n{inputs}x\n")), "10000\n");
    let rows = "1, (2)\n".repeat(20_000);
    assert_eq!(answers(&format!("sum([\n{rows}])\n1\n")), "60000\n1\n");
    // Room for the matrix and one copy, and no time for a copy at each update.
    let input =
        "A = rand(1000, 1000)\nfor i in 0..1000000 { A[i % 1000, i // 1000] = 1 }\nsum(A)\n";
    assert_eq!(Folder::new().mx_with_input(&["--memory-limit", "20M"], input).stdout, "1000000\n");
}

#[test]
fn a_saved_session_prints_the_same_as_a_script() {
    let folder = Folder::new()
        .with("lib/start.mx", "import \"util.mx\"\nk = util.scale\nk * 10\n")
        .with("lib/util.mx", "scale = 3\n")
        .with("out/keep", "");
    let inputs = "\
fn g(x) { f(x) + 1 }
fn f(x) { x }
g(1)
g(1); fn f(n: int) { if n > 3 { n } else { f(n + 1) } }
print(ans)
ans + 1 # a comment
this fails
:load lib/start.mx
ans + k
- 3
sum([1, 2])
fn sum(v) { 0 }
sum([1, 2])
h = 1
fn h() { ans }
5; h()
:type h()
";
    let session = folder.mx_with_input(&[], &format!("{inputs}:save out/again.mx\n"));
    let printed = "2\n5\n5\n6\n30\n33\n-3\n3\n0\n5\n5\n";
    assert_eq!(session.stdout, format!("{printed}int\nsaved 15 inputs to out/again.mx\n"));
    assert!(!session.stderr.contains("note: "), "{}", session.stderr);
    let script = folder.mx(&["out/again.mx"]);
    assert_eq!((&*script.stdout, &*script.stderr), (printed, ""));
}

#[test]
fn save_says_when_the_script_will_not_run() {
    let Outcome { stdout, stderr, .. } = piped("fn f(x: int) { later(x) }\n:save s.mx\n");
    assert_eq!(stdout, "saved 1 input to s.mx\n");
    assert!(stderr.contains("`later`") && stderr.contains("s.mx will not run"), "{stderr}");
}

#[test]
fn piped_runs_show_no_progress() {
    assert_eq!(answers("t = clock()\nwhile clock() < t + 2.5 { }\n1\n"), "1\n");
}
