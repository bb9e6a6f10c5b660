//! Runs the examples, and every `mx` code block of the README and the pages in `docs`.
//!
//! A block is saved as `script.mx`, in a folder that the blocks of one page share. An `output` block
//! that comes next must be what it prints: standard output, then standard error, ignoring spaces at
//! the ends of lines. Without one, it must write nothing to standard error, unless it fails.
//! Words after `mx` on the opening fence:
//!
//! - `fails`: it must exit with status 1.
//! - `continued`: it is added to the script of the last block that did not fail, and only what it
//!   prints beyond that script is compared.
//! - Any others go on the command line before the file's name, as in `mx check --shapes`.
//!
//! `UPDATE_DOCS=1` rewrites the `output` blocks instead of comparing them.

use crate::support::{Folder, Outcome, files, repository};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub struct Block<'a> {
    /// What follows the opening fence.
    pub words: Vec<&'a str>,
    pub body: Range<usize>,
}

pub fn blocks(page: &str) -> Vec<Block<'_>> {
    let (mut found, mut open, mut start) = (Vec::new(), None, 0);
    for line in page.split_inclusive('\n') {
        let end = start + line.len();
        if let Some(rest) = line.trim_start().strip_prefix("```") {
            match open.take() {
                None => open = Some((rest.split_whitespace().collect(), end)),
                Some((words, first)) => found.push(Block { words, body: first..start }),
            }
        }
        start = end;
    }
    assert!(open.is_none(), "a code block is never closed");
    found
}

fn trim_lines(text: &str) -> String {
    text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Runs a page's blocks, and describes each that goes wrong.
fn check_page(path: &Path, update: bool) -> Vec<String> {
    let page = fs::read_to_string(path).unwrap();
    let blocks = blocks(&page);
    let folder = Folder::new();
    let (mut faults, mut stale) = (Vec::new(), Vec::new());
    let mut previous = (String::new(), String::new());
    for (index, block) in blocks.iter().enumerate() {
        let ["mx", words @ ..] = &block.words[..] else { continue };
        let (marks, mut command): (Vec<&str>, Vec<&str>) =
            words.iter().partition(|word| ["fails", "continued"].contains(word));
        let fails = marks.contains(&"fails");
        let (earlier_script, earlier_stdout) =
            if marks.contains(&"continued") { previous.clone() } else { Default::default() };

        let script = earlier_script + &page[block.body.clone()];
        fs::write(folder.path().join("script.mx"), &script).unwrap();
        command.push("script.mx");
        let Outcome { status, stdout, stderr } = folder.mx(&command);
        let added = stdout.strip_prefix(&earlier_stdout).unwrap_or(&stdout);
        let printed = trim_lines(&format!("{added}{stderr}"));

        let output = blocks.get(index + 1).filter(|next| next.words == ["output"]);
        let as_shown = match output.map(|output| output.body.clone()) {
            Some(body) if update => {
                stale.push((body, printed.clone()));
                true
            }
            Some(body) => trim_lines(&page[body]) == printed,
            None => fails || stderr.is_empty(),
        };
        if status != Some(fails.into()) || !as_shown {
            let line = page[..block.body.start].lines().count();
            faults.push(format!("{}:{line}: status {status:?}\n{printed}", path.display()));
        }
        if !fails {
            previous = (script, stdout);
        }
    }
    if !stale.is_empty() {
        let mut fresh = page.clone();
        stale.into_iter().rev().for_each(|(body, printed)| fresh.replace_range(body, &printed));
        fs::write(path, fresh).unwrap();
    }
    faults
}

#[test]
fn code_blocks_print_what_the_pages_show() {
    let update = std::env::var_os("UPDATE_DOCS").is_some();
    let mut pages = files("docs", "md");
    // The examples of the built-ins and of the library have tests of their own.
    pages.retain(|page| !page.ends_with("builtins.md") && !page.ends_with("library.md"));
    pages.push(PathBuf::from(repository("README.md")));
    let faults: Vec<_> = pages.iter().flat_map(|page| check_page(page, update)).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_table_of_codes_lists_every_code() {
    let source = fs::read_to_string(repository("src/diagnostic/code.rs")).unwrap();
    let declared: Vec<_> = source
        .lines()
        .filter_map(|line| match line.split('"').collect::<Vec<_>>()[..] {
            [_, number, " ", summary, ";"] => Some(format!("| {number} | {summary} |")),
            _ => None,
        })
        .collect();
    let page = fs::read_to_string(repository("docs/shapes.md")).unwrap();
    let (_, table) = page.split_once("| Code | Meaning |\n|---|---|\n").unwrap();
    assert_eq!(table.lines().take_while(|row| !row.is_empty()).collect::<Vec<_>>(), declared);
}

#[test]
fn every_example_runs_from_any_folder() {
    for path in files("examples", "mx") {
        let Outcome { status, stdout, stderr } = Folder::new().mx(&[path.to_str().unwrap()]);
        assert_eq!((status, stderr.as_str()), (Some(0), ""), "{}", path.display());
        assert!(!stdout.is_empty(), "{} prints nothing", path.display());
    }
}

fn regression(table: &str) -> Outcome {
    Folder::new().with("t.csv", table).mx(&[&repository("examples/regression.mx"), "data=t.csv"])
}

#[test]
fn the_regression_leaves_out_incomplete_rows_and_constant_columns() {
    // By hand: the slope is 10.25 / 5, and the squared residuals add up to 0.175 of 21.1875.
    let expected = "\
rows 4, features 2
rows left out for a missing or infinite cell: 1
           coefficient   std error         t          p
intercept            1      0.3623      2.76       0.11
column 0          2.05      0.1323      15.5    0.00414
column 1             0  (constant, not used)
R² 0.991740
adjusted R² 0.987611
F 240.143 on 1 and 2 degrees of freedom, p 0.00414
rmse 0.209165
";
    assert_eq!(regression("a,b,y\n1,5,3\n2,5,5\nNA,5,1\n3,5,7.5\n4,5,9\n").stdout, expected);
}

#[test]
fn the_regression_says_when_its_coefficients_are_not_unique() {
    assert!(regression("1,2,1\n2,4,3\n3,6,4\n4,8,9\n").stdout.contains("combinations of others"));
}

#[test]
fn the_regression_refuses_a_table_that_it_cannot_fit() {
    for (table, reason) in [
        ("x,y\n1,2\n2,NA\n", "need at least 3 complete rows; the table has 1"),
        ("x,y\n", "the table has 0"),
        ("1\n2\n3\n", "at least one feature column"),
        ("1,7\n2,7\n3,7\n", "the last column is constant"),
    ] {
        let Outcome { status, stderr, .. } = regression(table);
        assert_eq!(status, Some(1), "{table}");
        assert!(stderr.lines().next().unwrap().contains(reason), "{stderr}");
    }
}
