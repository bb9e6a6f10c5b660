//! `mx doc`.

use crate::builtins::{self, GROUPS, wrapped};
use crate::check::standard_modules;
use crate::diagnostic::{Code, Diagnostic, SourceId, closest};
use crate::syntax::{self, ast::StatementKind};

/// A public function of the standard library.
struct Entry {
    module: &'static str,
    name: String,
    signature: String,
    help: String,
}

impl Entry {
    fn path(&self) -> String {
        format!("{}.{}", self.module, self.name)
    }

    fn page(&self) -> String {
        let signature = wrapped(&format!("{}.{}", self.module, self.signature), 4);
        let (module, help) = (self.module, &self.help);
        match help.rsplit_once("\n\n    ") {
            Some((text, example)) => {
                format!("{signature}\n\n{text}\n\nExample:\n    import {module}\n    {example}\n")
            }
            None => format!("{signature}\n\n{help}\n"),
        }
    }

    /// The first sentence of its help.
    fn summary(&self) -> String {
        let paragraph = self.help.split("\n\n").next().unwrap_or("").replace('\n', " ");
        paragraph.split_inclusive(". ").next().unwrap_or("").trim_end().into()
    }
}

pub fn lookup(name: Option<&str>) -> Result<String, Diagnostic> {
    let library = library();
    let Some(name) = name else { return Ok(index(&library)) };
    let asked = library.iter().filter(|entry| entry.name == name || entry.path() == name);
    if let Some(builtin) = builtins::find(name) {
        let others = asked.map(|entry| format!("\nSee also `mx doc {}`.\n", entry.path()));
        return Ok(builtin.manual() + &others.collect::<String>());
    }
    if standard_modules().any(|(module, _)| module == name) {
        return Ok(contents(name, &library));
    }
    let pages: Vec<_> = asked.map(Entry::page).collect();
    if !pages.is_empty() {
        return Ok(pages.join("\n"));
    }
    let paths: Vec<_> =
        library.iter().flat_map(|entry| [entry.path(), entry.name.clone()]).collect();
    let names =
        builtins::all().map(|builtin| builtin.name()).chain(paths.iter().map(|path| &**path));
    let help = builtins::foreign_spelling(name)
        .map(String::from)
        .or_else(|| closest(name, names).map(|meant| format!("did you mean `{meant}`?")));
    let error =
        Diagnostic::error(Code::UnknownName, format!("there is no function or module `{name}`"));
    Err(error.help(help.unwrap_or("`mx doc` lists them all".into())))
}

fn index(library: &[Entry]) -> String {
    let section =
        |title: &str, names: Vec<&str>| format!("{title}\n  {}\n", wrapped(&names.join(" "), 2));
    let groups = GROUPS
        .iter()
        .map(|(title, group)| section(title, group.iter().map(|builtin| builtin.name()).collect()));
    let modules = library.chunk_by(|a, b| a.module == b.module).map(|entries| {
        let title = format!("After `import {}`", entries[0].module);
        section(&title, entries.iter().map(|entry| &*entry.name).collect())
    });
    groups.chain(modules).collect::<Vec<_>>().join("\n")
}

/// A line or two on each function of a module.
fn contents(module: &str, library: &[Entry]) -> String {
    let entries = || library.iter().filter(|entry| entry.module == module);
    let width = entries().map(|entry| entry.name.len()).max().unwrap_or(0);
    let line = |entry: &Entry| {
        format!("  {:width$}  {}\n", entry.name, wrapped(&entry.summary(), width + 4))
    };
    let lines: String = entries().map(line).collect();
    format!("import {module}\n\n{lines}\n`mx doc {module}.NAME` describes one, with an example.\n")
}

fn library() -> Vec<Entry> {
    let mut entries = Vec::new();
    for (module, text) in standard_modules() {
        for statement in syntax::parse(SourceId::default(), text).0.statements {
            if let StatementKind::Function(function) = statement.kind
                && let (Some(ident), false) = (&function.name, function.help.is_empty())
            {
                entries.push(Entry {
                    module,
                    name: ident.name.to_string(),
                    signature: function.signature(text),
                    help: function.help.clone(),
                });
            }
        }
    }
    entries
}
