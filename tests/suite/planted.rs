//! Fifty shape mistakes planted in ten working scripts: which are reported before any work is done?
//!
//! Each script in `tests/planted` prints "working" once its data is loaded. A comment
//! `# mistake: CODE` stands for the script with `CODE` in place of the line of code above it.
//! The mistakes were chosen before mx was run on them; do not swap one for an easier one.

use crate::support::{Folder, Outcome, repository};
use std::fmt::Write;

/// The mistakes that are not reported before the work starts.
const MISSED: &[&str] = &[
    // Every shape is valid: a row broadcasts over a square matrix as well as a column does.
    "weights = weights / sum(weights, axis=0)",
    // Every shape is valid: all three are square.
    "P = F * P * F' + 1e-6 * eye(4)",
    // Every shape is valid: the means of the rows broadcast as well as those of the columns.
    "X = X - mean(X, axis=1)",
    "Z = (X - mean(X, axis=1)) / std(X, axis=0)",
];

/// The mistakes that lie outside the four rules, and get a warning before the work starts.
const WARNED: &[&str] = &[
    "for t in 0..13 {",
    "H *= (W @ V) / (W' @ W @ H + 1e-12)",
    "W *= (V @ H') / (W * H @ H' + 1e-12)",
    "x = F * x",
    "centres = X[:k + 1, :]",
];

fn scripts() -> Vec<String> {
    let entries = std::fs::read_dir(repository("tests/planted")).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

/// Each mistake, and the script that has it.
fn mistakes(script: &str) -> Vec<(&str, String)> {
    let lines: Vec<&str> = script.lines().collect();
    let mut found = Vec::new();
    let mut code = 0;
    for (number, line) in lines.iter().enumerate() {
        match line.trim_start().strip_prefix("# mistake: ") {
            Some(mistake) => {
                let mut changed = lines.clone();
                changed[code] = mistake;
                found.push((mistake, changed.join("\n")));
            }
            None => code = number,
        }
    }
    found
}

/// `table.csv` is 60×6, its last column nearly linear in the others; `series.csv` is a sine wave.
fn run_with_data(script: &str, flags: &[&str]) -> Outcome {
    let mut random = fastrand::Rng::with_seed(1);
    let mut table = String::from("a,b,c,d,e,target\n");
    for _ in 0..60 {
        let mut target = 0.1 * random.f64();
        for weight in [2.0, -1.0, 0.5, 3.0, -2.0] {
            let x = 2.0 * random.f64() - 1.0;
            target += weight * x;
            write!(table, "{x},").unwrap();
        }
        writeln!(table, "{target}").unwrap();
    }
    let series: String = (0..50).map(|t| format!("{}\n", (0.3 * f64::from(t)).sin())).collect();
    let folder = Folder::new().with("table.csv", table).with("series.csv", series);
    folder.with("test.mx", script).mx(&[&["run", "test.mx"], flags].concat())
}

#[test]
fn the_scripts_work_as_written() {
    let scripts = scripts();
    assert_eq!(scripts.len(), 10);
    for script in scripts {
        let expected = Outcome { status: Some(0), stdout: "working\n".into(), stderr: "".into() };
        assert_eq!(run_with_data(&script, &[]), expected, "{script}");
    }
}

#[test]
fn planted_mistakes_are_reported_before_any_work() {
    let scripts = scripts();
    let planted: Vec<_> = scripts.iter().flat_map(|script| mistakes(script)).collect();
    assert_eq!(planted.len(), 50);
    for flags in [&[][..], &["--no-opt"]] {
        let (mut warned, mut missed) = (Vec::new(), Vec::new());
        for (mistake, script) in &planted {
            let Outcome { status, stdout, stderr } = run_with_data(script, flags);
            if stdout.is_empty() {
                assert_eq!(status, Some(1), "{mistake}\n{stderr}");
                assert!(stderr.contains("[E04"), "not about shapes: {mistake}\n{stderr}");
            } else {
                // Stopped where the work would start, the script must have warned already.
                let stopped =
                    script.replace("print(\"working\")", "for i in 0..1 { print(1 // i) }");
                let has_warned =
                    run_with_data(&stopped, flags).stderr.starts_with("warning[W0005]");
                if has_warned { &mut warned } else { &mut missed }.push(*mistake);
            }
        }
        assert_eq!((&warned[..], &missed[..]), (WARNED, MISSED), "{flags:?}");
    }
}
