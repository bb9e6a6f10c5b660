//! Matrices on disk.

use super::{STEPS, assert_same_lines, expected_steps};
use crate::random::{Mode, run_alike};
use crate::support::{Folder, Outcome, output, run};

const LIMIT: &[&str] = &["--memory-limit", "4M"];

#[test]
fn every_step_gives_from_disk_what_it_gives_in_memory() {
    for (rows, spill) in [(1, "1"), (2, "1"), (301, "1"), (301, "4K"), (30_001, "100K")] {
        let (expected, size) = (expected_steps(rows), format!("n={rows}"));
        for flags in [&[][..], &["--no-opt"]] {
            let found = output(STEPS, &[&[&size, "--spill", spill], flags].concat());
            assert_same_lines(&found, &expected, &format!("{size}, from {spill}, {flags:?}"));
        }
    }
}

#[test]
fn random_scripts_run_alike_from_disk() {
    let args = &["run", "test.mx", "--spill", "200"];
    run_alike(60, false, Folder::new, &[Mode { launcher: &[], args, rounds: true }]);
}

fn header(descr: &str, fortran: bool, [rows, cols]: [usize; 2]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let fields =
        format!("{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({rows}, {cols}), }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{fields:117}\n").as_bytes()].concat()
}

/// The bytes of a `.npy` file of 200,000×5, whose entry `[i, j]` is `(i + 3j) % 100`.
fn table(descr: &str, fortran: bool, entry: impl Fn(u8) -> Vec<u8>) -> Vec<u8> {
    let position =
        |at: usize| if fortran { (at % 200_000, at / 200_000) } else { (at / 5, at % 5) };
    let entries = (0..1_000_000).map(position).flat_map(|(i, j)| entry(((i + 3 * j) % 100) as u8));
    header(descr, fortran, [200_000, 5]).into_iter().chain(entries).collect()
}

#[test]
fn a_file_larger_than_the_limit_is_read_in_any_layout_and_type() {
    let script = "X = load(\"t.npy\"); r = X[:, 0] - X[:, -1]
        print(sum(X), sum(X' @ r), X[123_456, 2], sum(X[1000:1128, :]))";
    let entry = |i: i64, j: i64| (i + 3 * j) % 100;
    let row = |i| (0..5).map(|j| entry(i, j)).sum::<i64>();
    let total: i64 = (0..200_000).map(row).sum();
    let product: i64 = (0..200_000).map(|i| row(i) * (entry(i, 0) - entry(i, 4))).sum();
    let batch: i64 = (1000..1128).map(row).sum();
    for fortran in [false, true] {
        for file in [
            table("<f8", fortran, |x| f64::from(x).to_le_bytes().into()),
            table("<f4", fortran, |x| f32::from(x).to_le_bytes().into()),
            table(">i2", fortran, |x| i16::from(x).to_be_bytes().into()),
        ] {
            let outcome = Folder::new().with("t.npy", file).mx(&[&["-e", script], LIMIT].concat());
            let expected = format!("{total} {product} {} {batch}\n", entry(123_456, 2));
            assert_eq!(outcome.stdout, expected, "{}", outcome.stderr);
        }
    }
}

#[test]
fn a_text_table_larger_than_the_limit_keeps_its_values_and_its_errors() {
    let rows = (0..300_000).map(|i| format!("{i},{}.5\n", i % 7));
    let text = String::from_iter(["a,b\n".to_string()].into_iter().chain(rows));
    let args = [&["-e", "X = load(\"t.csv\"); print(sum(X[:, 0]), X[-1, 1])"], LIMIT].concat();
    assert_eq!(Folder::new().with("t.csv", &text).mx(&args).stdout, "44999850000 0.5\n");
    let broken = Folder::new().with("t.csv", text.replace("\n250000,", "\noops,")).mx(&args);
    assert!(broken.stderr.contains("line 250002, column 1"), "{}", broken.stderr);
}

#[test]
fn saving_over_a_file_that_is_being_read_is_safe() {
    let script = "save(\"t.npy\", range(1e6))
        x = load(\"t.npy\"); save(\"t.npy\", 2 * x); save(\"t.npy\", x + load(\"t.npy\"))
        print(sum(x), sum(load(\"t.npy\")))";
    assert_eq!(output(script, LIMIT), "499999500000 1499998500000\n");
}

#[test]
fn what_cannot_stream_says_which_line_needs_how_much() {
    let Outcome { status, stderr, .. } = run("x = rand(1e6, 1)\nprint(median(x))", LIMIT);
    assert_eq!(status, Some(1));
    for part in ["test.mx:2:", "a whole 1000000×1 matrix", "needs 8.0 MB"] {
        assert!(stderr.contains(part), "{stderr}");
    }
}

#[test]
fn a_result_that_the_disk_cannot_hold_is_refused_before_it_is_written() {
    let stderr = run("X = rand(1e13, 100)\nprint(sum(X))", LIMIT).stderr;
    assert!(stderr.contains("needs 8.0 PB") && stderr.contains("TMPDIR"), "{stderr}");
}

#[test]
fn temporary_files_never_have_a_name() {
    let folder = Folder::new();
    let scratch = folder.path().join("scratch");
    let folder = folder.setting("TMPDIR", &scratch);
    let args = [&["-e", "x = rand(1e6, 1); print(rows(x + 1)); error(\"stop\")"], LIMIT].concat();
    assert!(folder.mx(&args).stderr.contains("cannot use a temporary file in"));
    std::fs::create_dir(&scratch).unwrap();
    assert_eq!(folder.mx(&args).stdout, "1000000\n");
    assert_eq!(std::fs::read_dir(scratch).unwrap().count(), 0);
}

#[test]
fn a_column_is_read_without_holding_the_whole_file() {
    let script =
        "save(\"t.npy\", reshape(range(1.2e6), -1, 12)); save(\"turned.npy\", load(\"t.npy\")')
        print(sum(load(\"turned.npy\")[5, :]), load(\"turned.npy\")[11, 99_998])";
    assert_eq!(output(script, LIMIT), "59999900000 1199987\n");
}

#[test]
fn a_file_that_does_not_fit_names_the_flag_that_streams_it() {
    let header = header("|u1", false, [1 << 37, 8]);
    let folder = Folder::new().with("t.npy", &header);
    // The entries are a hole in the file, which takes no room.
    let file = std::fs::File::options().write(true).open(folder.path().join("t.npy")).unwrap();
    file.set_len(header.len() as u64 + (1 << 40)).unwrap();
    let args = ["-e", "print(load(\"t.npy\")[-1, 3])"];
    let stderr = folder.mx(&args).stderr;
    assert!(stderr.contains("needs 8.8 TB") && stderr.contains("`--memory-limit`"), "{stderr}");
    assert_eq!(folder.mx(&[&args, LIMIT].concat()).stdout, "0\n");
}

#[test]
fn the_library_fits_under_a_limit_what_it_fits_in_memory() {
    let script = "import ml
        X = randn(60_001, 10) * 2^range(10)' + 1000 * (range(60_001) % 3)
        X[:, 9] = X[:, 0] - X[:, 1]; y = X @ cos(range(10)) + randn(60_001, 1)
        fn show(values) { for value in flatten(values) { print(f\"{value:.5e}\") } }
        show(ml.ridge(X, y).coef)
        show(ml.predict(ml.lasso(X, y, penalty=1e4), X[:3, :]))
        axes = ml.pca(X, 2); show(axes.components); show(sum(abs(axes.scores), axis=0))
        groups = ml.kmeans(X, 3, restarts=1); show(groups.centers); show([groups.inertia])
        print(all(ml.kmeans_predict(groups, X) == groups.labels))";
    assert_same_lines(&output(script, LIMIT), &output(script, &[]), "under a limit");
}

#[test]
fn explain_knows_that_dense_leaves_a_split_matrix_split() {
    let folder = Folder::new().with("s.mx", "print(sum(dense(load(\"X.npy\"))))");
    let plan = folder.mx(&["explain", "--distributed", "s.mx"]).stdout;
    assert!(plan.contains("on each rank's own rows") && !plan.contains("gathers"), "{plan}");
}
