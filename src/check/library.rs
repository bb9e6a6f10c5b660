//! Where to send someone who names a function or a package that is not in scope.

use super::standard_modules;
use crate::builtins;

/// Help for a function that a library module has, or that other languages call so.
pub fn known_elsewhere(name: &str) -> Option<String> {
    // The REPL asks at every key, so this searches the text instead of parsing it.
    let header = format!("\nfn {name}(");
    let is_public = |text: &str| {
        let above = text.split_once(&header).and_then(|(above, _)| above.lines().next_back());
        above.is_some_and(|line| line.starts_with("##"))
    };
    let modules = standard_modules().filter(|(_, text)| is_public(text));
    let ways: Vec<_> =
        modules.map(|(module, _)| format!("`{module}.{name}`, after `import {module}`")).collect();
    if ways.is_empty() {
        return builtins::foreign_spelling(name).map(String::from);
    }
    Some(format!("write {}", ways.join("; or ")))
}

/// Help for the import of a Python package.
pub fn instead_of_package(name: &str) -> Option<&'static str> {
    Some(match name {
        "numpy" | "math" => "matrices and their functions are built in, and need no import",
        "scipy" => {
            "matrices and their functions are built in; see also `stats`, `linalg` and `opt`"
        }
        "sklearn" => "`import ml` has models, cross-validation and scores",
        "statsmodels" | "statistics" => "`import stats` has regressions, tests and distributions",
        "torch" | "keras" | "tensorflow" | "jax" | "flax" => {
            "`grad` is built in; `import nn` has layers, and `import opt` optimisers"
        }
        "optim" | "optimize" | "optax" => "`import opt` has the optimisers",
        "pandas" => "`load(path)` reads a table as a matrix, and needs no import",
        "matplotlib" => "`plot`, `scatter`, `hist` and `heatmap` are built in, and need no import",
        _ => return None,
    })
}
