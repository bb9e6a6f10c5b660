//! Runs `tests/cases/*.cases`, with and without the optimiser.
//!
//! A case is `=== name`, a script, and any of these sections:
//!
//! - `--- prints`: standard output. Numbers match to 1e-9, and commas count as spaces.
//! - `--- rejects 3: a | b`: `mx check` exits 1 at line 3 and says a and b; `mx run` prints nothing.
//! - `--- fails 3: a | b`: `mx check` passes, and `mx run` exits 1 at line 3 and says a and b.
//! - `--- warns a | b`: it runs, and standard error says a and b. Otherwise that stays empty.
//! - `--- args k=3`: arguments for the script.
//! - `--- file name`: a file to put beside the script.

use crate::support::{Folder, Outcome, repository};
use std::collections::HashMap;

pub struct Case {
    pub name: String,
    pub script: String,
    pub folder: Folder,
    sections: HashMap<String, String>,
}

pub fn read_cases(path: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(repository(path)).unwrap();
    let case = |text: &str| {
        let mut parts = text.split("\n--- ");
        let (name, script) = parts.next().unwrap().split_once('\n').unwrap();
        let script = format!("{}\n", script.trim_end());
        let (mut folder, mut sections) = (Folder::new().with("case.mx", &script), HashMap::new());
        for section in parts {
            match section.split_once(char::is_whitespace).unwrap() {
                ("file", rest) => {
                    let (file, content) = rest.split_once('\n').unwrap();
                    folder = folder.with(file, format!("{}\n", content.trim_end()));
                }
                (kind, rest) => {
                    assert!(
                        ["prints", "rejects", "fails", "warns", "args"].contains(&kind),
                        "{name}: {kind}"
                    );
                    sections.insert(kind.into(), rest.trim().into());
                }
            }
        }
        Case { name: name.into(), script, folder, sections }
    };
    text.split("\n=== ").skip(1).map(case).collect()
}

impl Case {
    fn section(&self, kind: &str) -> Option<&str> {
        self.sections.get(kind).map(String::as_str)
    }

    pub fn mx(&self, verb: &str, flags: &[&str]) -> Outcome {
        let args: Vec<_> = self.section("args").unwrap_or("").split_whitespace().collect();
        self.folder.mx(&[&[verb, "case.mx"], flags, &args].concat())
    }

    pub fn check(&self, flags: &[&str]) {
        let (check, run) = (self.mx("check", flags), self.mx("run", flags));
        let context = format!("{} {flags:?}\n{}{}", self.name, run.stdout, run.stderr);
        let error = self.section("rejects").or(self.section("fails"));
        let statuses =
            [self.section("rejects").is_some(), error.is_some()].map(|failed| Some(failed.into()));
        assert_eq!([check.status, run.status], statuses, "{context}");
        assert!(same_output(&run.stdout, self.section("prints").unwrap_or("")), "{context}");
        let phrases = match (error, self.section("warns")) {
            (Some(error), _) => error
                .split_once(':')
                .map(|(line, rest)| format!("case.mx:{line}: | {rest}"))
                .unwrap(),
            (None, Some(phrases)) => phrases.into(),
            (None, None) => return assert_eq!(run.stderr, "", "{context}"),
        };
        // A phrase must be in the message's own words, not in the source that it quotes.
        let is_source = |line: &&str| {
            line.split_once(" │ ").is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok())
        };
        let said =
            run.stderr.lines().filter(|line| !is_source(line)).collect::<Vec<_>>().join("\n");
        for phrase in phrases.split('|').map(str::trim) {
            assert!(
                said.to_lowercase().contains(&phrase.to_lowercase()),
                "lacks {phrase}: {context}"
            );
        }
    }
}

fn same_output(got: &str, wanted: &str) -> bool {
    let words = |text: &str| -> Vec<Vec<String>> {
        text.trim()
            .lines()
            .map(|line| line.replace(',', " ").split_whitespace().map(String::from).collect())
            .collect()
    };
    let same_word = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        _ if a.parse::<i64>().is_ok() && b.parse::<i64>().is_ok() => a.parse::<i64>() == b.parse(),
        (Ok(x), Ok(y)) => a == b || (x - y).abs() <= 1e-12 + 1e-9 * y.abs(),
        _ => a == b,
    };
    let (got, wanted) = (words(got), words(wanted));
    got.iter().map(Vec::len).eq(wanted.iter().map(Vec::len))
        && got.iter().flatten().zip(wanted.iter().flatten()).all(same_word)
}

macro_rules! case_files {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let cases = read_cases(concat!("tests/cases/", stringify!($name), ".cases"));
            assert!(!cases.is_empty());
            for case in cases {
                case.check(&[]);
                case.check(&["--no-opt"]);
            }
        }
    )*};
}

case_files!(core language control functions indexing rearranging shapes grad device files);
