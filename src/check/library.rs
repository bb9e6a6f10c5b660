//! A module of the standard library, and where to send someone who names what is not in scope.

use super::standard_modules;
use crate::builtins;
use crate::diagnostic::SourceId;
use crate::emit::{Closure, ModuleId};
use crate::syntax::{self, ast::Name, ast::StatementKind};
use std::collections::HashMap;
use std::sync::OnceLock;

/// Only imports and functions, each at the start of a line. A function is parsed when it is first
/// used, since parsing a whole module takes several times as long as starting mx.
#[derive(Debug)]
pub struct Library {
    pub name: &'static str,
    id: ModuleId,
    source: SourceId,
    text: &'static str,
    /// Each with the byte at which it starts.
    functions: HashMap<&'static str, (usize, OnceLock<Option<Closure>>)>,
}

impl Library {
    pub fn new(name: &'static str, text: &'static str, id: ModuleId, source: SourceId) -> Self {
        let functions = headers(text).map(|(name, start)| (name, (start, OnceLock::new())));
        Self { name, id, source, text, functions: functions.collect() }
    }

    pub fn imports(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.text.lines().filter_map(|line| line.strip_prefix("import "))
    }

    pub fn function(&self, name: &str) -> Option<&Closure> {
        let (start, closure) = self.functions.get(name)?;
        let parse = || match syntax::parse_from(self.source, self.text, *start)?.kind {
            StatementKind::Function(definition) => {
                Some(Closure { definition, module: self.id, neighbours: Default::default() })
            }
            _ => None,
        };
        closure.get_or_init(parse).as_ref()
    }

    /// Users reach only the functions that have help.
    pub fn is_public(&self, name: &str) -> bool {
        self.functions.get(name).is_some_and(|(start, _)| has_help(self.text, *start))
    }

    pub fn public_names(&self) -> impl Iterator<Item = Name> {
        self.functions.keys().filter(|name| self.is_public(name)).map(|&name| name.into())
    }
}

/// Each function's name, and the byte at which its `fn` starts.
fn headers(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "\nfn ").map(|at| at + 1);
    starts.filter_map(|start| Some((text[start + "fn ".len()..].split_once('(')?.0, start)))
}

fn has_help(text: &str, start: usize) -> bool {
    text[..start].lines().next_back().is_some_and(|line| line.starts_with("##"))
}

/// Help for a function that a library module has, or that other languages call so.
pub fn known_elsewhere(name: &str) -> Option<String> {
    let is_public = |text| headers(text).any(|(own, start)| own == name && has_help(text, start));
    let modules = standard_modules().filter(|(_, text)| is_public(*text));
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
