//! Snapshots of what users read: each script of `tests/messages.cases` with its message.

use crate::cases::read_cases;
use crate::support::{Folder, repository};
use std::collections::BTreeMap;

/// No script alone causes these. They are tested with the command, the API, devices and ranks.
const ELSEWHERE: [&str; 7] = ["E0508", "E0509", "E0510", "E0804", "E0805", "E0901", "W0006"];

#[test]
fn every_code_has_a_snapshot() {
    let mut pages: BTreeMap<String, String> = BTreeMap::new();
    for case in read_cases("tests/messages.cases") {
        let code = case.name.split(' ').next().unwrap();
        let outcome = match case.script.starts_with("mxir") {
            true => Folder::new().with("case.mxir", &case.script).mx(&["run", "case.mxir"]),
            false => case.mx("run", &["--memory-limit", "100M"]),
        };
        assert_eq!(outcome.status, Some(code.starts_with('E').into()), "{}", case.name);
        let titles: Vec<_> = outcome.stderr.lines().filter(|line| !line.starts_with(' ')).collect();
        assert!(
            matches!(titles[..], [title] if title.contains(code)),
            "{}\n{}",
            case.name,
            outcome.stderr
        );
        *pages.entry(code.into()).or_default() +=
            &format!("=== {}\n{}\n{}\n", case.name, case.script, outcome.stderr);
    }
    let table = std::fs::read_to_string(repository("src/diagnostic/code.rs")).unwrap();
    let is_code =
        |word: &&str| word.len() == 5 && word[1..].bytes().all(|byte| byte.is_ascii_digit());
    let codes = table.split('"').filter(is_code).filter(|code| !ELSEWHERE.contains(code));
    assert_eq!(pages.keys().collect::<Vec<_>>(), codes.collect::<Vec<_>>());
    for (code, page) in pages {
        insta::assert_snapshot!(code, page);
    }
}
