//! Real ranks on this machine, under MPICH and Open MPI.
//!
//! They need what `.ci/run` installs, so they are ignored unless asked for; a missing tool then
//! fails them. `cargo test --test suite ranks:: -- --ignored` runs them.

use super::{STEPS, assert_same_lines, expected_steps};
use crate::random::{Mode, run_alike};
use crate::support::{Folder, Outcome, files, output, repository};
use std::process::{Command, Stdio};
use std::time::Duration;

macro_rules! mpi_tests {
    ($($test:item)*) => {$(
        #[test]
        #[ignore = "needs MPICH and Open MPI, as .ci/run installs them"]
        $test
    )*};
}

const MPICH: &[&str] = &["mpiexec.mpich", "-launcher", "fork", "-genv", "UCX_TLS", "self,sm", "-n"];
const OPEN_MPI: &[&str] = &[
    "mpiexec.openmpi",
    "--allow-run-as-root",
    "--oversubscribe",
    "--quiet",
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,vader",
    "-n",
];

fn launch(launcher: &[&str], ranks: usize, folder: &Folder, args: &[&str]) -> Outcome {
    let count = ranks.to_string();
    folder.launch(&[launcher, &[&count]].concat(), &[&["--distributed"], args].concat())
}

/// Two ranks, each with arguments of its own.
fn unlike(script: &str, [first, second]: [&[&str]; 2]) -> Outcome {
    let rank = ["1", env!("CARGO_BIN_EXE_mx"), "--distributed", "test.mx"];
    let args = [&MPICH[1..], &rank, first, &[":", "-n"], &rank, second].concat();
    Folder::new().with("test.mx", script).execute(MPICH[0], &args, "")
}

fn run(ranks: usize, script: &str, flags: &[&str]) -> Outcome {
    launch(MPICH, ranks, &Folder::new().with("test.mx", script), &[&["test.mx"], flags].concat())
}

/// The bytes that the first rank has sent and received.
fn moved(script: &str, flags: &[&str]) -> usize {
    let stderr = run(3, script, &[&["--split", "1000", "--profile"], flags].concat()).stderr;
    let words: Vec<_> = stderr.split_whitespace().collect();
    let [.., bytes, "bytes", "moved"] = words[..] else { panic!("{stderr}") };
    bytes.parse().unwrap()
}

#[test]
fn without_a_library_the_message_names_the_remedy() {
    let folder = Folder::new().setting("MX_MPI", "libnone.so");
    let Outcome { status, stderr, .. } = folder.mx(&["--distributed", "-e", "1"]);
    assert_eq!(status, Some(1));
    insta::assert_snapshot!("E0510", stderr);
}

mpi_tests! {
    fn every_step_gives_on_ranks_what_it_gives_in_one_process() {
        // Three rows are the fewest that are split; five ranks then leave two with none.
        for (launcher, ranks, rows, flags) in [
            (MPICH, 1, 7, &["--split", "1"][..]),
            (MPICH, 2, 301, &["--split", "1"]),
            (MPICH, 3, 301, &["--split", "1", "--no-opt"]),
            (MPICH, 3, 2, &["--split", "1"]),
            (MPICH, 5, 3, &["--split", "1"]),
            (MPICH, 3, 301, &["--split", "500"]),
            (MPICH, 3, 301, &["--split", "1", "--spill", "1"]),
            (MPICH, 2, 30_001, &["--split", "1000", "--spill", "200K"]),
            (OPEN_MPI, 2, 30_001, &["--split", "1000"]),
            (OPEN_MPI, 3, 301, &["--split", "1"]),
        ] {
            let (folder, size) = (Folder::new().with("test.mx", STEPS), format!("n={rows}"));
            let found = launch(launcher, ranks, &folder, &[&["test.mx", &size], flags].concat());
            let how = format!("{} on {ranks}, {size}, {flags:?}: {}", launcher[0], found.stderr);
            assert_same_lines(&found.stdout, &expected_steps(rows), &how);
            assert_eq!(found.status, Some(0), "{how}");
        }
    }

    fn random_scripts_run_alike_on_ranks() {
        let launchers = ["1", "2", "3"].map(|ranks| [MPICH, &[ranks]].concat());
        let args = &["run", "test.mx", "--distributed", "--split", "1"];
        let modes = launchers.each_ref().map(|launcher| Mode { launcher, args, rounds: true });
        run_alike(30, false, Folder::new, &modes);
    }

    fn the_examples_print_the_same_on_ranks() {
        for path in files("examples", "mx") {
            let args = [path.to_str().unwrap(), "--split", "300"];
            let alone = Folder::new().mx(&args);
            for ranks in 1..=3 {
                let found = launch(MPICH, ranks, &Folder::new(), &args);
                let how = format!("{} on {ranks}: {}", path.display(), found.stderr);
                assert_same_lines(&found.stdout, &alone.stdout, &how);
            }
        }
    }

    fn a_regression_step_sends_bytes_in_proportion_to_the_columns() {
        let script = |rows: usize, cols: usize, steps: usize| format!(
            "X = randn({rows}, {cols}); y = X[:, 0] > 0; w = zeros({cols}, 1)
            for step in 0..{steps} {{ w -= grad(fn(w) {{ mean((sigmoid(X @ w) - y)^2) }})(w) }}
            print(norm(w))"
        );
        for flags in [&[][..], &["--no-opt"]] {
            let a_step = |rows, cols| {
                (moved(&script(rows, cols, 11), flags) - moved(&script(rows, cols, 1), flags)) / 10
            };
            let (few, more_rows, more_columns) = (a_step(2000, 10), a_step(20_000, 10), a_step(2000, 40));
            assert_eq!(few, more_rows);
            // The first rank hears from two others, and then tells all.
            assert_eq!(more_columns - few, 3 * 30 * size_of::<f64>());
        }
    }

    fn an_error_on_any_rank_ends_all_with_one_message() {
        let label = "y = f64(range(9000) == 8999) * 5\nH = one_hot(y, 2)\n";
        for (script, message) in [
            (format!("{label}print(sum(H))"), "the label 5 is outside 0..2"),
            (format!("{label}while true {{}}"), "the label 5 is outside 0..2"),
            ("X = rand(9000, 2)\nprint(X @ X)".into(), "cannot multiply"),
            ("X = rand(9000, 2)\nassert(sum(X) < 0, \"no\")".into(), "no"),
            ("save(\"missing/t.npy\", rand(9000, 2))\nprint(1)".into(), "cannot write"),
            ("print(sum(load(\"t.csv\")))".into(), "line 39001, column 2"),
            ("print(load(\"-\"))".into(), "it must be a file"),
            ("print(load(\"/dev/stdin\"))".into(), "it must be a file"),
        ] {
            let table = "1,2\n".repeat(39_000) + "1,x\n" + &"1,2\n".repeat(100);
            let folder = Folder::new().with("test.mx", &script).with("t.csv", table);
            for launcher in [MPICH, OPEN_MPI] {
                let Outcome { status, stderr, .. } = launch(launcher, 3, &folder, &["test.mx", "--split", "1"]);
                assert_eq!((status, stderr.matches("error[").count()), (Some(1), 1), "{script}\n{stderr}");
                assert!(stderr.contains(message), "{script}\n{stderr}");
            }
        }
    }

    fn ranks_that_take_different_steps_say_so() {
        let script = "x = rand(99, 1)\nfor i in 0..arg(\"k\", 0) { print(sum(x + i)) }";
        let Outcome { status, stderr, .. } = unlike(script, [&["--split", "1", "k=1"], &["--split", "1", "k=2"]]);
        assert_eq!((status, stderr.matches("different steps").count()), (Some(1), 1), "{stderr}");
    }

    fn ranks_agree_when_only_one_has_a_shared_matrix_on_disk() {
        let script = "T = f64(randint(300, 3, 0, 9)); v = f64(randint(1, 290, 0, 9)); j = randint(2000, 1, 0, 300)
            fn show(A) { print(A[1, 1], sum(A)) }
            show(T[j, :]); show(ones(2000, 300) @ T); show(T' @ broadcast(v, 300, 290))
            show(broadcast(v, 400, 290) - 1); show(ones(2000, 3) * T[0, :])";
        let flags = ["--no-opt", "--split", "1000", "--spill", "1"];
        let found = unlike(script, [&flags[..3], &flags]);
        assert_eq!(found.stdout, output(script, &[]), "{}", found.stderr);
    }

    fn the_ranks_on_a_machine_share_its_memory() {
        let available = |ranks| {
            let stderr = run(ranks, "print(rand(1e13, 1))", &[]).stderr;
            let words: Vec<_> = stderr.lines().next().unwrap().split(' ').collect();
            let [.., size, unit, "is", "available"] = words[..] else { panic!("{stderr}") };
            let power = ["MB", "GB", "TB"].iter().position(|own| *own == unit).unwrap();
            size.parse::<f64>().unwrap() * 1000f64.powi(power as i32)
        };
        assert_eq!((available(1) / available(3)).round(), 3.0);
    }

    fn an_interrupted_save_leaves_no_file() {
        let script = "save(\"t.csv\", broadcast(rand(9000, 1), 9000, 9000))";
        for launcher in [MPICH, OPEN_MPI] {
            let folder = Folder::new();
            let count = || std::fs::read_dir(folder.path()).unwrap().count();
            let mx = ["2", env!("CARGO_BIN_EXE_mx"), "--distributed", "--split", "1", "-e", script];
            let mut ranks = Command::new(launcher[0]);
            ranks.args(&launcher[1..]).args(mx).current_dir(folder.path());
            let mut ranks = ranks.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            while count() == 0 {
                assert_eq!(ranks.try_wait().unwrap(), None);
                std::thread::sleep(Duration::from_millis(10));
            }
            folder.execute("sh", &["-c", &format!("kill -INT {}", ranks.id())], "");
            // MPICH's launcher may exit with 0 after Ctrl-C, whatever its ranks did.
            assert!(!ranks.wait().unwrap().success() || launcher == MPICH);
            assert_eq!(count(), 0, "{}", launcher[0]);
        }
    }

    fn all_ranks_read_one_clock() {
        let script = "x = rand(99, 1); start = clock(); total = 0.0
            while clock() - start < 0.05 { total += sum(x + total) * 0 }
            print(total)";
        assert_eq!(run(3, script, &["--split", "1"]).stdout, "0\n");
    }

    fn a_library_that_is_not_the_launchers_is_refused() {
        let folder = Folder::new().setting("MX_MPI", "libmpich.so.12").setting("UCX_TLS", "self,sm");
        let stderr = launch(OPEN_MPI, 2, &folder, &["-e", "1"]).stderr;
        assert!(stderr.contains("the launcher started 2 processes"), "{stderr}");
    }

    #[cfg(all(feature = "cuda", feature = "opencl"))]
    fn each_rank_computes_on_a_device() {
        let script = "X = f64(randint(3001, 4, 0, 5)); w = [1; 2; 3; 4]; r = X @ w - 7
            print(X' @ r, f\"{mean(r):.9g} {var(r):.9g}\", max(X + r, axis=0), argmax(r), any(r > 30))";
        let folder = Folder::new().with("test.mx", script).setting("LD_LIBRARY_PATH", crate::devices::libraries());
        let folder = folder.setting("MX_CACHE_DIR", repository("target/kernel-cache"));
        for device in ["cuda", "opencl"] {
            let args = ["test.mx", "--split", "100", "--device", device, "--offload", "0", "--profile"];
            let found = launch(MPICH, 2, &folder, &args);
            assert_eq!(found.stdout, folder.mx(&["test.mx"]).stdout, "{}", found.stderr);
            assert!(!found.stderr.contains("device: 0 launches"), "{}", found.stderr);
        }
    }
}
