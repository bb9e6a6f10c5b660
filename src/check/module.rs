//! A file's top level, and imports.

use super::library::{Library, instead_of_package};
use super::survey::File;
use super::usage::Usage;
use super::{Checker, SYNTAX_BYTES};
use crate::diagnostic::{Code, Diagnostic, SourceId, closest};
use crate::emit::{Checked, Closure, Failed, ModuleId};
use crate::syntax::{self, ast};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A module is the files of its folder, one after another.
macro_rules! modules {
    ($($name:literal: $($file:literal)*;)*) => {
        &[$(($name, concat!($(include_str!(concat!("../../stdlib/", $name, "/", $file, ".mx")), "\n"),*))),*]
    };
}

const STANDARD: &[(&str, &str)] = modules! {
    "stats": "describe" "distributions" "tails" "inference" "least_squares" "glm";
    "linalg": "iterative" "matrices" "fit";
    "opt": "steps" "minimize";
    "ml": "validate" "linear" "logistic" "classify" "cluster" "factor";
    "nn": "layers" "train";
};
/// The built-ins that are written in mx.
const PRELUDE: &str = include_str!("../../stdlib/prelude.mx");
const MAX_IMPORT_DEPTH: usize = 50;

/// The name and source of each module that `import name` finds.
pub fn standard_modules() -> impl Iterator<Item = (&'static str, &'static str)> {
    STANDARD.iter().copied()
}

impl Checker<'_> {
    /// Checks a source as the top level of the current module. Gives whether it could be parsed.
    pub(super) fn top_level(&mut self, source: SourceId, path: Option<&Path>) -> bool {
        let bytes = self.b.sources.text(source).len().saturating_mul(SYNTAX_BYTES);
        if self.has_room_for(bytes).is_err() {
            return false;
        }
        let Some(file) = self.parse(source) else { return false };
        let mut usage = Usage::of_file(&file);
        if let Some(survey) = &mut self.survey {
            let (module, imported_at) = (self.scope.module, self.b.span);
            let (path, definitions) =
                (path.map(Into::into), std::mem::take(&mut usage.definitions));
            survey.files.push(File { module, source, path, imported_at, definitions });
        }
        let is_script = self.scope.module == ModuleId::default()
            && !self.interactive
            && self.interface.outputs.is_empty();
        usage.warnings(is_script).for_each(|warning| self.b.report(warning));
        self.b.arguments.read.extend(usage.script_arguments.iter().map(|name| name.to_string()));
        // A compiled program's inputs and their sizes are set before its first line.
        let declared = self.scope.names().filter(|var| var.module == self.scope.module);
        usage.assigned.extend(declared.map(|var| var.name.clone()));
        let closures = self.define(&usage.functions);
        let module = self.modules.get_mut(self.scope.module);
        module.assigned = Arc::new(usage.assigned);
        module.directory = path.and_then(Path::parent).map(Path::to_path_buf).unwrap_or_default();
        self.top_level_statements(&file);
        closures.iter().for_each(|closure| self.check_without_call(closure, &[]));
        let is_annotated = |closure: &Closure| {
            closure.definition.params.iter().any(|param| param.annotation.is_some())
        };
        for (span, (closure, captures)) in self.inner_functions.clone() {
            if span.source == source && is_annotated(&closure) {
                self.check_without_call(&closure, &captures);
            }
        }
        true
    }

    fn parse(&mut self, source: SourceId) -> Option<ast::Block> {
        let text = self.b.sources.text(source);
        let (file, errors) = syntax::parse(source, text);
        match &mut self.survey {
            _ if errors.is_empty() => Some(file),
            Some(survey) if text.len() <= syntax::MAX_SCRIPT_BYTES => {
                survey.syntax_errors.extend(errors);
                Some(syntax::salvage(source, text))
            }
            _ => {
                errors.into_iter().for_each(|error| self.b.report(error));
                None
            }
        }
    }

    fn define(&mut self, functions: &[Arc<ast::Function>]) -> Vec<Closure> {
        self.refuse_duplicates(functions);
        let module = self.scope.module;
        let closure = |definition: &Arc<_>| Closure {
            definition: Arc::clone(definition),
            module,
            neighbours: Arc::default(),
        };
        let closures: Vec<_> = functions.iter().map(closure).collect();
        for closure in &closures {
            self.modules.get_mut(module).functions.insert_mut(closure.name(), closure.clone());
            // In a session, the function takes over the name from an earlier input's variable.
            if self.variables.contains_key(&self.var(&closure.name())) {
                let function = self.closure(&closure.definition);
                self.set(&closure.name(), function, None);
            }
        }
        closures
    }

    pub(super) fn refuse_duplicates(&mut self, functions: &[Arc<ast::Function>]) {
        let mut seen = std::collections::HashMap::new();
        for ident in functions.iter().filter_map(|function| function.name.as_ref()) {
            if let Some(first) = seen.insert(&ident.name, ident.span) {
                let error = Diagnostic::error(
                    Code::Duplicate,
                    format!("the function `{}` is defined twice", ident.name),
                );
                self.b.report(
                    error
                        .at(ident.span)
                        .label(first, "first here")
                        .label(ident.span, "and again here"),
                );
            }
        }
    }

    pub(super) fn import(&mut self, module: &ast::ModulePath, name: &ast::Ident) -> Checked<()> {
        let imported = match module {
            ast::ModulePath::Standard(standard) => self.standard_module(standard),
            ast::ModulePath::File(file) => {
                self.file_module(&self.modules.get(self.scope.module).directory.join(&**file))
            }
        };
        match imported {
            Ok(module) => drop(
                self.modules.get_mut(self.scope.module).imports.insert(name.name.clone(), module),
            ),
            Err(Failed) => {
                Arc::make_mut(&mut self.modules.get_mut(self.scope.module).assigned)
                    .insert(name.name.clone());
                self.set(&name.name, self.poison(), None);
            }
        }
        self.reachable.clear();
        imported.map(drop)
    }

    fn standard_module(&mut self, name: &str) -> Checked<ModuleId> {
        if let Some((name, text)) = standard_modules().find(|(own, _)| *own == name) {
            return self.library(name, text);
        }
        let names = || standard_modules().map(|(name, _)| name);
        let error =
            Diagnostic::error(Code::Import, format!("the standard library has no module `{name}`"))
                .label(self.b.span, "not found");
        self.b.fail(match (instead_of_package(name), closest(name, names())) {
            (Some(help), _) => error.help(help),
            (None, Some(meant)) => error.did_you_mean(self.b.span, meant),
            (None, None) => error
                .note(format!("it has {}", names().collect::<Vec<_>>().join(", ")))
                .help(format!("for a file of your own, write `import \"{name}.mx\" as {name}`")),
        })
    }

    /// A built-in that is written in mx.
    pub(super) fn prelude_function(&mut self, name: &str) -> Checked<Closure> {
        let prelude = self.library("prelude", PRELUDE)?;
        self.modules.get(prelude).function(name).cloned().ok_or(Failed)
    }

    fn library(&mut self, name: &'static str, text: &'static str) -> Checked<ModuleId> {
        if let Some(module) = self.modules.library(name) {
            return Ok(module);
        }
        let source = self.b.sources.add_library(&format!("stdlib/{name}.mx"), text);
        let module = self.modules.add();
        let library = Arc::new(Library::new(name, text, module, source));
        self.modules.get_mut(module).library = Some(library.clone());
        for name in library.imports() {
            let imported = self.standard_module(name)?;
            self.modules.get_mut(module).imports.insert(name.into(), imported);
        }
        Ok(module)
    }

    fn file_module(&mut self, path: &Path) -> Checked<ModuleId> {
        let error = |checker: &Self, code, message: String| {
            Diagnostic::error(code, message).label(checker.b.span, "imported here")
        };
        let unreadable = |checker: &mut Self, cause: String| {
            let error =
                error(checker, Code::Import, format!("cannot import {}: {cause}", path.display()));
            checker.b.fail(error.note("a file is looked for beside the one that imports it"))
        };
        let surveyed = self.survey.as_mut().map(|survey| survey.identify(path));
        let key = match surveyed.unwrap_or_else(|| self.files.identify(path)) {
            Ok(key) => key,
            Err(cause) => return unreadable(self, cause.to_string()),
        };
        if let Some(start) = self.importing.iter().position(|open| *open == key) {
            let name = |path: &PathBuf| {
                path.file_name().unwrap_or_default().to_string_lossy().into_owned()
            };
            let cycle: Vec<_> = self.importing[start..].iter().chain([&key]).map(name).collect();
            return self.b.fail(error(
                self,
                Code::Import,
                format!("these imports form a cycle: {}", cycle.join(" → ")),
            ));
        }
        if let Some(&module) = self.imported.get(&key) {
            return Ok(module);
        }
        if self.importing.len() >= MAX_IMPORT_DEPTH {
            return self.b.fail(error(
                self,
                Code::Limit,
                format!("imports are nested more than {MAX_IMPORT_DEPTH} deep"),
            ));
        }
        let buffer = self.survey.as_ref().and_then(|survey| survey.buffers.get(&key));
        let from_disk = || self.files.open(path).and_then(syntax::read_script);
        match buffer.map_or_else(from_disk, |text| Ok(text.to_string())) {
            Ok(text) => {
                let source = self.b.sources.add(&path.display().to_string(), &text);
                self.new_module(key, source, path)
            }
            Err(cause) => unreadable(self, cause.to_string()),
        }
    }

    fn new_module(&mut self, key: PathBuf, source: SourceId, path: &Path) -> Checked<ModuleId> {
        let module = self.modules.add();
        let importer = std::mem::replace(&mut self.scope.module, module);
        self.importing.push(key.clone());
        let parsed = self.top_level(source, Some(path));
        self.importing.pop();
        self.scope.module = importer;
        if !parsed {
            return Err(Failed);
        }
        self.imported.insert(key, module);
        Ok(module)
    }
}
