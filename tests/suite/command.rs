//! The command line, exit statuses and the piped REPL.

use crate::support::{Folder, output, run};
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

#[test]
fn every_way_of_naming_a_script_runs_it() {
    let folder = Folder::new().with("s.mx", "\u{feff}#!/usr/bin/env mx\r\narg(\"k\", 1) + 1\r\n");
    for args in [
        &["run", "s.mx", "k=2"][..],
        &["s.mx", "k=2"],
        &["--threads", "1", "run", "s.mx", "--no-opt", "k=2"],
        &["--no-opt", "s.mx", "k=2", "--memory-limit", "1G"],
        &["-e", "-1 + 4"],
        &["run", "-e", "arg(\"k\", 0)", "k=3"],
    ] {
        let outcome = folder.mx(args);
        assert_eq!(
            (outcome.status, &*outcome.stdout),
            (Some(0), "3\n"),
            "{args:?}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn a_wrong_command_line_exits_with_2() {
    for args in [
        &["--fast"][..],
        &["run"],
        &["s.mx", "k"],
        &["s.mx", "k=1", "k=2"],
        &["--threads", "0", "s.mx"],
        &["--memory-limit", "lots", "s.mx"],
    ] {
        assert_eq!(Folder::new().with("s.mx", "1").mx(args).status, Some(2), "{args:?}");
    }
}

#[test]
fn a_script_that_cannot_be_read_is_named() {
    let folder = Folder::new().with("binary.mx", [0xff, 0xfe, 0x00]);
    for name in ["absent.mx", "binary.mx", "."] {
        let outcome = folder.mx(&["run", name]);
        assert_eq!(outcome.status, Some(1));
        assert!(outcome.stderr.contains(&format!("cannot read {name}")), "{}", outcome.stderr);
    }
}

#[test]
fn check_lists_shapes_without_opening_data() {
    let script = "X: [n, d] = load(\"absent.csv\")\nZ = [X, ones(n, 1)]\nw = f32(Z' @ X[:, 0])\nk = n // 2\n";
    let outcome = Folder::new().with("s.mx", script).mx(&["check", "--shapes", "s.mx"]);
    assert_eq!(
        outcome.stdout,
        "s.mx:1:1: X: n×d f64\ns.mx:2:1: Z: n×(d + 1) f64\ns.mx:3:1: w: (d + 1)×1 f32\ns.mx:4:1: k: int\n"
    );
}

#[test]
fn explain_shows_what_is_fused_and_what_runs_in_place() {
    let script = "W = load(\"w.npy\")\nfor t in 1..9 {\n    G = tanh(W) - 1\n    W -= G / (t + 1) + G^2\n}\nsum(W @ W')\n";
    insta::assert_snapshot!(Folder::new().with("s.mx", script).mx(&["explain", "s.mx"]).stdout);
}

#[test]
fn doc_describes_built_ins_and_the_library() {
    let doc = |name| Folder::new().mx(&["doc", name]);
    assert!(doc("reshape").stdout.contains("byrow=true"));
    assert!(doc("stats.cov").stdout.contains("The covariance"));
    let unknown = doc("chol");
    assert!(unknown.status == Some(1) && unknown.stderr.contains("cholesky"));
}

#[test]
fn imports_are_found_beside_the_importing_file() {
    let folder = Folder::new()
        .with("app/main.mx", "import \"lib/a.mx\" as a\na.k")
        .with("app/lib/a.mx", "import \"b.mx\" as b\nk = b.k + 1")
        .with("app/lib/b.mx", "k = 1");
    assert_eq!(folder.mx(&["app/main.mx"]).stdout, "2\n");
}

#[test]
fn piped_messages_have_no_colour() {
    assert!(!run("ones(2, 3) @ ones(2, 3)", &[]).stderr.contains('\u{1b}'));
}

#[test]
fn the_piped_repl_keeps_its_state_through_failures() {
    let input = "\
fn scale(x) { factor() * x }
fn factor() { 2 }
A = [1, 2
     3, 4]
sum(scale(A))
fn factor() { 10 }
ans + sum(scale(A))
A += 1; r = rand(1, 1); A[int(r[0]) + 5, 0]
A @ ones(3, 1)
sum(A)
rand(1, 1)[0]
";
    let outcome = Folder::new().mx_with_input(&[], input);
    assert_eq!(outcome.stdout, format!("20\n120\n10\n{}", output("rand(1, 1)[0]", &[])));
    assert_eq!((outcome.status, outcome.stderr.matches("error[").count()), (Some(1), 2));
}

/// Starts a script that prints a line and never ends, and waits for that line.
fn start(script: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mx"));
    let mut child =
        command.args(["-e", script]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child
}

fn finish(mut child: Child) -> (Option<i32>, String) {
    let mut stderr = String::new();
    child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
    (child.wait().unwrap().code(), stderr)
}

#[cfg(unix)]
#[test]
fn ctrl_c_exits_with_130() {
    let child = start("print(1)\nwhile true {}");
    // SAFETY: `kill` takes no pointers, and the process is this test's own child.
    assert_eq!(unsafe { libc::kill(child.id() as i32, libc::SIGINT) }, 0);
    let (status, stderr) = finish(child);
    assert_eq!(status, Some(130));
    insta::assert_snapshot!("E0804", stderr);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    for output in ["print(1)", r#"save("-", [1])"#, r#"save("/dev/stdout", [1])"#] {
        let mut child = start(&format!("while true {{ {output} }}"));
        drop(child.stdout.take());
        assert_eq!(finish(child), (Some(0), String::new()), "{output}");
    }
}

#[test]
fn every_command_is_quiet_when_nothing_reads_it() {
    let request = r#"{"id": 1, "method": "initialize"}"#;
    let folder = Folder::new()
        .with("s.mx", "x = 1\nx")
        .with("help", ":help")
        .with("save", "x = 1\n:save -")
        .with("requests", format!("Content-Length: {}\r\n\r\n{request}", request.len()));
    for (line, input) in [
        ("s.mx", "s.mx"),
        ("-e save(\"-\",eye(2))", "s.mx"),
        ("-e plot([1;2])", "s.mx"),
        ("check --shapes s.mx", "s.mx"),
        ("ir s.mx", "s.mx"),
        ("explain s.mx", "s.mx"),
        ("doc", "s.mx"),
        ("devices", "s.mx"),
        ("completions bash", "s.mx"),
        ("--help", "s.mx"),
        ("--version", "s.mx"),
        ("lsp", "requests"),
        ("", "s.mx"),
        ("", "help"),
        ("", "save"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_mx"));
        command.current_dir(folder.path()).args(line.split_whitespace());
        command.stdin(std::fs::File::open(folder.path().join(input)).unwrap());
        let child = command.stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        assert_eq!(finish(child), (Some(0), String::new()), "{line} < {input}");
    }
}

#[test]
fn the_version_is_that_of_the_package() {
    let version = concat!("mx ", env!("CARGO_PKG_VERSION"), "\n");
    assert_eq!(Folder::new().mx(&["--version"]).stdout, version);
}

#[test]
fn completions_name_the_subcommands_and_flags() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let script = Folder::new().mx(&["completions", shell]).stdout;
        assert!(["explain", "memory-limit"].iter().all(|word| script.contains(word)), "{shell}");
        assert!(!script.contains("spill"), "{shell}");
    }
    let zsh = Folder::new().mx(&["completions", "zsh"]).stdout;
    for part in [
        "{_mx_commands; _files}",
        "case $line[1] in",
        "'*:words",
        "(cpu cuda opencl auto)",
        " zeros_like ",
    ] {
        assert!(zsh.contains(part), "{part}");
    }
    assert_eq!(Folder::new().mx(&["completions", "csh"]).status, Some(2));
}

#[cfg(unix)]
#[test]
fn an_executable_script_runs_with_its_arguments() {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_mx"));
    let path = format!("{}:{}", binary.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let folder =
        Folder::new().with("text", "#!/usr/bin/env mx\narg(\"k\", 1) + 1").setting("PATH", path);
    // A file that this process has written may still be open in another test's child.
    let line = "cp text check && chmod +x check && ./check k=2 --threads 1";
    let outcome = folder.execute("sh", &["-c", line], "");
    assert_eq!((outcome.status, &*outcome.stdout), (Some(0), "3\n"), "{}", outcome.stderr);
}

#[test]
fn explain_and_the_profile_tell_which_loops_become_native_code() {
    for (least, flags, is_scalar) in [
        ("min(x[i - 1], i)", &[][..], true),
        ("min(x[i - 1], i)", &["--no-opt"], false),
        ("min(sort([x[i - 1], i]))", &[], false),
    ] {
        let script =
            format!("x = ones(1e5, 1)\nfor i in 1..rows(x) {{\nx[i] = {least} }}\nprint(x[-1])");
        let folder = Folder::new().with("s.mx", script);
        let plan = folder.mx(&[&["explain", "s.mx"], flags].concat());
        let profile = folder.mx(&[&["run", "--profile", "s.mx"], flags].concat());
        assert_eq!((plan.status, profile.status), (Some(0), Some(0)), "{}", plan.stderr);
        for report in [plan.stdout, profile.stderr] {
            let is_native = is_scalar && cfg!(feature = "jit");
            assert_eq!(report.contains("native code"), is_native, "{report}");
        }
    }
}
