//! The REPL and progress, as someone at a terminal meets them.

use crate::docs::blocks;
use crate::pty::Pty;
use crate::support::{Folder, repository};
use std::io::Write;

const UTIL: &str = "scale = 3\n## Twice `x`.\nfn double(x, *, shift = 0) { 2 * x + shift }\n";
const CTRL_C: &str = "\x03";
const UP: &str = "\x1b[A";

#[test]
fn tab_completes_names_fields_arguments_members_paths_and_commands() {
    let folder = Folder::new().with("util.mx", UTIL).with("my data/heights.csv", "7\n");
    let mut repl = Pty::repl(&folder);
    repl.enter("größe = 5; model = (layer = (weights = 2, bias = 1),); import \"util.mx\"");
    for (keys, answer) in [
        ("1 + grö\t", "6"),
        ("mod\t.l\t.w\t", "2"),
        ("logd\t([1])", "0"),
        ("util.sc\t", "3"),
        ("util.d\t(4, shif\t1)", "9"),
        ("sum([1, nan], skipn\ttrue)", "1"),
        ("sum([2]') + sum(load(\"my\th\t\"))", "9"),
        (":ty\t grö\t", "int"),
        (":load ut\t", ""),
        ("import sta\t", ""),
    ] {
        assert_eq!(repl.enter(keys).trim(), answer, "{keys}");
    }
    assert!(repl.submit("solv\t\t").contains("solve_triangular"));
}

#[test]
fn hints_give_types_signatures_and_clashes_and_run_nothing() {
    let folder =
        Folder::new().with("util.mx", UTIL).with("broken.mx", "x = zeros(1, 2) @ zeros(3, 4)");
    let mut repl = Pty::repl(&folder);
    repl.enter("A = zeros(3, 4); import \"util.mx\"");
    for (typed, hint) in [
        ("A' @ A", "4×4 f64"),
        ("b = A[:, 0] > 0", "3×1 bool"),
        (":time sum(A)", "float"),
        ("(print(1), save(\"made.csv\", A), rand(2, 2))", "(none, none, 2×2 f64)"),
        ("zeros(2, ", "zeros(r, c, *, dtype=f64)"),
        ("util.double([1, ", "util.double(x, *, shift = 0)"),
    ] {
        assert_eq!(repl.try_out(typed), format!("{typed}  # {hint}"));
    }
    assert!(repl.try_out("A @ A").contains("3×4"));
    assert_eq!(repl.try_out("import \"broken.mx\""), "import \"broken.mx\"");
    assert!(!folder.path().join("made.csv").exists());
    assert_eq!(repl.enter("rand(1, 1)"), crate::support::output("rand(1, 1)", &[]));
    assert!(repl.enter("b").contains("<input 3>"));
    assert_eq!(repl.enter("1 + 1\x1b[C"), "2\n", "the right arrow must not insert the hint");
}

#[test]
fn an_input_goes_on_while_it_is_unfinished_and_ctrl_c_abandons_it() {
    let mut repl = Pty::repl(&Folder::new());
    assert_eq!(repl.enter("sum([1, 2"), "");
    assert!(repl.submit("\t3, 4]) +").contains("... "));
    assert_eq!(repl.prompt(), "");
    assert_eq!(repl.enter("5"), "15\n");
    assert_eq!(repl.enter(UP), "15\n");
    repl.enter("fn f(x) {");
    repl.send(CTRL_C);
    repl.prompt();
    assert_eq!(repl.enter("2"), "2\n");
}

#[test]
fn a_paste_is_one_input_and_may_hold_commands() {
    let mut repl = Pty::repl(&Folder::new());
    let paste = |text: &str| format!("\x1b[200~{text}\x1b[201~");
    let script =
        "x = 2\nif x > 2 {\n\tprint(\"big\")\n}\nelse {\n\tprint(\"small\")\n}\n\n:type x\nx + 1\n";
    assert_eq!(repl.enter(&paste(script)), "small\nint\n3\n");
    assert!(repl.enter(&paste("x = 9\nassert(rand(1, 1) > 1)")).contains("assertion failed"));
    assert_eq!(repl.enter("x"), "2\n");
}

#[test]
fn ctrl_c_stops_a_computation_and_undoes_its_input() {
    let mut repl = Pty::repl(&Folder::new());
    repl.enter("A = ones(50, 50); n = 0");
    for endless in ["while true { n += 1 }", "while true { A = tanh(A @ A) }"] {
        repl.submit(&format!("A[0, 0] = 7; print(\"running\"); {endless}"));
        repl.wait_for("running");
        repl.send(CTRL_C);
        assert!(repl.prompt().contains("E0804"));
        assert_eq!(repl.enter("(sum(A), n)"), "(2500, 0)\n");
    }
    repl.send("\x04");
    assert_eq!(repl.status(), Some(0));
}

#[test]
fn history_outlives_the_session_and_can_be_searched() {
    let folder = Folder::new();
    let mut first = Pty::repl(&folder);
    for line in ["111 * 3", "(20 +", "2)"] {
        first.enter(line);
    }
    drop(first);
    assert!(folder.path().join("state/mx/history").exists());
    let mut second = Pty::repl(&folder);
    assert_eq!(second.enter(UP), "22\n");
    assert_eq!(second.enter("\x12111"), "333\n");
    second.submit(":quit");
    assert_eq!(second.status(), Some(0));
}

#[test]
fn history_that_cannot_be_written_is_mentioned_once() {
    let folder = Folder::new().with("state", "a file");
    let mut repl = Pty::repl(&folder);
    assert!(repl.enter("1").starts_with("note: history is not kept"));
    assert_eq!(repl.enter("2"), "2\n");
}

#[test]
fn the_session_recovers_from_errors_and_quotes_earlier_inputs() {
    let mut repl = Pty::repl(&Folder::new());
    repl.enter("fn square(M) { M @ M }");
    repl.enter("v = [1, 2, 3]");
    assert!(repl.enter("v = )").contains("error"));
    let message = repl.enter("square(v)");
    assert!(message.contains("<input 1>") && message.contains("{ M @ M }"), "{message}");
    assert!(repl.enter("v[0] = 9; v[int(v[0])]").contains("E0409"));
    assert_eq!(repl.enter("sum(v)"), "6\n");
}

#[test]
fn importing_again_reloads_the_file() {
    let folder = Folder::new().with("util.mx", UTIL);
    let mut repl = Pty::repl(&folder);
    repl.enter("import \"util.mx\"; fn f() { util.scale }");
    let _folder = folder.with("util.mx", "scale = 4");
    assert_eq!(repl.enter("f()"), "3\n");
    repl.enter("import \"util.mx\"");
    assert_eq!(repl.enter("f()"), "4\n");
}

#[test]
fn colour_marks_code_and_errors_unless_no_color_is_set() {
    let folder = Folder::new();
    for color in [true, false] {
        let mut repl = Pty::start(&folder, &[], 80, color);
        repl.prompt();
        let drawn = repl.submit("not \"é\" # why");
        for piece in ["\x1b[35mnot", "\x1b[32m\"é\"", "\x1b[2m# why"] {
            assert_eq!(drawn.contains(piece), color, "{drawn:?}");
        }
        assert_eq!(repl.prompt().contains("\x1b[31m"), color);
    }
}

#[test]
fn matrices_and_plots_fit_the_width() {
    for width in [40, 130] {
        let folder = Folder::new();
        let mut repl = Pty::start(&folder, &[], width, false);
        repl.prompt();
        for code in ["rand(3, 99)", "plot(range(99))", "heatmap(rand(9, 999))"] {
            let widest = repl.enter(code).lines().map(|line| line.chars().count()).max().unwrap();
            assert!((width - 12..=width).contains(&(widest as u16)), "{code}: {widest} of {width}");
        }
    }
}

#[test]
fn a_long_loop_shows_progress_and_leaves_only_what_it_printed() {
    let mut repl = Pty::repl(&Folder::new());
    repl.enter("fn spin(x) { for k in 0..1000 { x = sin(x) }; x }");
    assert_eq!(repl.enter("x = spin(1.0)"), "");
    repl.submit("for i in 0..1000000000000 { x = spin(x) }");
    repl.wait_for("<input 3>:1:1: ");
    repl.wait_for(" of 1000000000000, ");
    repl.wait_for(" left");
    repl.send(CTRL_C);
    let answer = repl.prompt();
    let after_notice = answer.rsplit_once("Ctrl-C again exits mx").unwrap().1;
    assert!(after_notice.trim_start().starts_with("error[E0804]"), "{answer}");

    repl.submit(
        "t = clock(); while true { if clock() > t + 0.5 { t = clock(); print(\"tick\") } }",
    );
    repl.wait_for(": turn ");
    assert!(repl.wait_for("tick\r\n").ends_with("\r\x1b[K"));
}

#[test]
fn a_long_load_shows_progress() {
    let folder = Folder::new();
    let path = folder.path().join("slow.csv");
    nix::unistd::mkfifo(&path, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let mut script =
        Pty::start(&folder, &["-e", "print(\"columns\", cols(load(\"slow.csv\")))"], 80, false);
    let (stop, stopped) = std::sync::mpsc::channel::<()>();
    let feeder = std::thread::spawn(move || {
        let mut pipe = std::fs::File::create(path).unwrap();
        let pace = std::time::Duration::from_millis(20);
        while stopped.recv_timeout(pace).is_err() && pipe.write_all(b"1,2\n").is_ok() {}
    });
    script.wait_for("reading slow.csv: ");
    stop.send(()).unwrap();
    assert!(script.wait_for("columns 2").ends_with("\r\x1b[K"));
    feeder.join().unwrap();
}

/// The page's `repl` blocks are typed into one session. `UPDATE_DOCS=1` rewrites the answers.
#[test]
fn the_transcripts_in_the_manual_are_true() {
    let path = repository("docs/repl.md");
    let (page, folder) = (std::fs::read_to_string(&path).unwrap(), Folder::new());
    let (mut repl, mut fresh, mut done) = (Pty::repl(&folder), String::new(), 0);
    for block in blocks(&page).into_iter().filter(|block| block.words == ["repl"]) {
        fresh += &page[done..block.body.start];
        done = block.body.end;
        for line in page[block.body].lines() {
            if let Some(typed) = line.strip_prefix("mx> ").or(line.strip_prefix("... ")) {
                fresh.extend([line, "\n"]);
                fresh.extend(repl.enter(typed).lines().flat_map(|line| [line.trim_end(), "\n"]));
            }
        }
    }
    assert!(done > 0);
    fresh += &page[done..];
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, fresh).unwrap();
    }
    assert!(fresh == page, "the page should read:\n{fresh}");
}
