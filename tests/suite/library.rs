//! The standard library: the scripts and cases in `tests/library`, the help, and `docs/library.md`.

use crate::cases::read_cases;
use crate::support::{Folder, Outcome, files, repository};
use rayon::prelude::*;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

const MODULES: [(&str, &str); 5] = [
    ("stats", "Descriptive statistics, distributions, tests and regressions."),
    ("linalg", "Iterative methods, and functions of matrices beyond the built-in ones."),
    ("opt", "Optimisers, on a matrix or on any container of parameters."),
    ("ml", "Models that learn from a table, and ways to score them."),
    ("nn", "Layers, losses and training for neural networks."),
];
const MODES: [&[&str]; 2] = [&[], &["--no-opt"]];

const INTRODUCTION: &str = "\
# The standard library

Five modules, written in mx and compiled into the command. After `import stats`, its functions are
`stats.name`. A function is checked and optimised only when it is called, together with your code.

`mx doc stats` lists a module, and `mx doc stats.ols` prints an entry of this page, which is
generated from the help in `stdlib`.

- Rows are observations, and columns are variables. A response `y` is a column.
- In a signature, `X: [n, d]` is a [shape](shapes.md) that is checked at your call, and parameters
  after `*` go by name only.
- A fit gives a record of plain values, which [`save`](files.md) can write. An iterative one says
  whether it `converged`: look before you trust it.
- What is random follows `seed(n)`.
- Input that has no sound answer stops the script, with a message that points at your call.
";

/// A function that has help, and so is public.
struct Function {
    module: &'static str,
    name: String,
    signature: String,
    help: String,
    example: String,
}

impl Function {
    fn path(&self) -> String {
        format!("{}.{}", self.module, self.name)
    }

    fn script(&self) -> String {
        format!("import {}\n{}", self.module, self.example)
    }
}

fn joined(folder: &str) -> String {
    files(folder, "mx").iter().map(|path| fs::read_to_string(path).unwrap() + "\n").collect()
}

/// In the order of `mx doc`.
fn public_functions(module: &'static str) -> Vec<Function> {
    let text = joined(&format!("stdlib/{module}"));
    let function = |(start, _)| {
        let marked = text[..start].lines().rev().map_while(|line| line.strip_prefix("##"));
        let mut lines: Vec<_> = marked.map(|line| line.strip_prefix(' ').unwrap_or(line)).collect();
        lines.reverse();
        let comment = Some(lines.join("\n")).filter(|comment| !comment.is_empty())?;
        let (help, example) = comment.rsplit_once("\n\n    ").unwrap_or((&comment, ""));
        let header = &text[start + "\nfn ".len()..];
        let mut depth = 0;
        let end = header.find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == '{' && depth == 0
        })?;
        let signature = header[..end].split_whitespace().collect::<Vec<_>>().join(" ");
        Some(Function {
            module,
            name: header.split('(').next()?.into(),
            signature: signature.replace("( ", "(").replace(", )", ")").replace(" )", ")"),
            help: help.into(),
            example: example.replace("\n    ", "\n"),
        })
    };
    let mut functions: Vec<_> = text.match_indices("\nfn ").filter_map(function).collect();
    let listing = Folder::new().mx(&["doc", module]).stdout;
    functions.sort_by_cached_key(|function| {
        let place = listing.find(&format!("\n  {} ", function.name));
        place.unwrap_or_else(|| panic!("{}: list its file in src/check/module.rs", function.path()))
    });
    functions
}

fn all_functions() -> Vec<Function> {
    MODULES.iter().flat_map(|(module, _)| public_functions(module)).collect()
}

/// Describes a run that failed or warned.
fn fault(what: &str, outcome: &Outcome) -> Option<String> {
    (outcome.status != Some(0) || !outcome.stderr.is_empty())
        .then(|| format!("{what}: status {:?}\n{}", outcome.status, outcome.stderr))
}

fn assert_none(faults: Vec<String>) {
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn scripts_agree_with_their_reference_values() {
    let scripts = files("tests/library", "mx");
    let runs: Vec<_> = scripts.iter().flat_map(|path| MODES.map(|flags| (path, flags))).collect();
    let faults = runs.par_iter().filter_map(|(path, flags)| {
        // A copy of the data, since a script may write files too.
        let folder = files("tests/library", "npz").iter().fold(Folder::new(), |folder, data| {
            folder.with(data.file_name().unwrap().to_str().unwrap(), fs::read(data).unwrap())
        });
        let path = path.to_str().unwrap();
        fault(&format!("{path} {flags:?}"), &folder.mx(&[&["run", path], *flags].concat()))
    });
    assert_none(faults.collect());
}

#[test]
fn cases_give_their_results_and_messages() {
    let cases: Vec<_> = files("tests/library", "cases")
        .iter()
        .flat_map(|path| {
            read_cases(&format!("tests/library/{}", path.file_name().unwrap().display()))
        })
        .collect();
    let faults = cases.par_iter().filter_map(|case| {
        let check = || MODES.iter().for_each(|flags| case.check(flags));
        catch_unwind(AssertUnwindSafe(check)).err().map(|_| case.name.clone())
    });
    assert_none(faults.collect());
}

#[test]
fn every_example_in_the_help_runs_and_shows_something() {
    let faults = all_functions().into_par_iter().filter_map(|function| {
        let outcome = Folder::new().mx(&["-e", &function.script()]);
        fault(&function.path(), &outcome)
            .or_else(|| outcome.stdout.is_empty().then(|| function.path() + " shows nothing"))
    });
    assert_none(faults.collect());
}

#[test]
fn every_public_function_has_help_an_example_an_annotation_and_a_test() {
    let (scripts, mut faults) = (joined("tests/library"), Vec::new());
    let names = |code: &str, path: &str| {
        let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
        let mut words =
            lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)));
        words.any(|word| word == path)
    };
    for function in all_functions() {
        let (path, signature) = (function.path(), &function.signature);
        // A density takes numbers or matrices alone, and a shape would turn a number into 1×1.
        // No annotation describes a container of parameters.
        let takes_any = path.ends_with("_pdf") || signature.ends_with("(params)");
        for (holds, lack) in [
            (!function.help.trim().is_empty() && !function.help.starts_with(' '), "help"),
            (names(&function.example, &path), "example that uses it"),
            (signature.contains(": ") || signature.contains("->") || takes_any, "annotation"),
            (names(&scripts, &path), "test in tests/library"),
        ] {
            faults.extend((!holds).then(|| format!("{path} has no {lack}")));
        }
    }
    assert_none(faults);
}

/// A user's file is checked for every size that its annotations allow; the library is spared that.
#[test]
fn every_module_passes_the_checks_of_a_users_file() {
    let import = |module: &str| format!("import \"{module}.mx\" as {module}\n");
    let (mut folder, mut main) = (Folder::new(), String::new());
    for (module, _) in MODULES {
        let text = MODULES.iter().fold(joined(&format!("stdlib/{module}")), |text, (other, _)| {
            text.replace(&format!("\nimport {other}\n"), &format!("\n{}", import(other)))
        });
        folder = folder.with(&format!("{module}.mx"), text);
        main += &import(module);
    }
    assert_none(Vec::from_iter(fault("the modules", &folder.mx(&["check", "-e", &main]))));
}

#[test]
fn the_reference_page_is_current() {
    let mut table = String::from("| Module | Functions |\n|---|---|\n");
    let mut entries = String::new();
    for (module, purpose) in MODULES {
        table += &format!("| [`{module}`](#{module}) |");
        entries += &format!("\n## {module}\n\n{purpose}\n");
        for function in public_functions(module) {
            let (Function { name, signature, help, .. }, script) = (&function, function.script());
            table += &format!(" [`{name}`](#{module}{name})");
            entries += &format!(
                "\n### {module}.{name}\n\n`{signature}`\n\n{help}\n\n```mx\n{script}\n```\n"
            );
        }
        table += " |\n";
    }
    let (path, page) = (repository("docs/library.md"), format!("{INTRODUCTION}\n{table}{entries}"));
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).is_ok_and(|saved| saved == page),
        "regenerate it: UPDATE_DOCS=1 cargo test --test suite reference_page"
    );
}

#[test]
fn private_functions_are_out_of_reach() {
    for (module, _) in MODULES {
        let (text, public) = (joined(&format!("stdlib/{module}")), public_functions(module));
        let mut names = text.lines().filter_map(|line| line.strip_prefix("fn ")?.split('(').next());
        if let Some(name) = names.find(|name| public.iter().all(|own| own.name != *name)) {
            let script = format!("import {module}\nf = {module}.{name}");
            let said = Folder::new().mx(&["-e", &script]).stderr;
            assert!(said.contains(&format!("the module `{module}` has no `{name}`")), "{said}");
            assert_eq!(Folder::new().mx(&["doc", &format!("{module}.{name}")]).status, Some(1));
        }
    }
}

#[test]
fn foreign_spellings_name_functions_that_exist() {
    let table = fs::read_to_string(repository("src/builtins/foreign.rs")).unwrap();
    let paths: Vec<_> = all_functions().iter().map(Function::path).collect();
    let called = table.split('`').filter_map(|code| Some(code.split_once('(')?.0));
    let in_library =
        |path: &&str| MODULES.iter().any(|(module, _)| path.starts_with(&format!("{module}.")));
    let missing = called.filter(in_library).filter(|path| !paths.iter().any(|own| own == path));
    assert_none(missing.map(String::from).collect());
}

#[test]
fn an_error_shows_the_call_and_nothing_of_the_library() {
    for flags in MODES {
        let said =
            Folder::new().mx(&[&["run", "-e", "q = quantize([1, nan])"], flags].concat()).stderr;
        assert!(said.contains("in this call of `quantize`"), "{said}");
        assert!(
            !["quantize8", "inside", "stdlib"].iter().any(|leak| said.contains(leak)),
            "{said}"
        );
    }
}
