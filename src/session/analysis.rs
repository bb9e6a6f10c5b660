//! What an editor asks about a script that is being written. Nothing is run.

use super::names::{Meaning, Names};
use super::{Options, Script, Session};
use crate::check::survey::{Definition, DefinitionKind, File, Survey};
use crate::check::{Interface, Var};
use crate::diagnostic::{Diagnostic, SourceId, Sources, Span};
use crate::emit::{Callee, Closure, Group, ModuleId, Ty};
use crate::files::Files;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Analysis {
    pub source: SourceId,
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
    pub survey: Survey,
}

/// The names that can be used at one place in the script.
pub struct View<'a> {
    pub names: Names<'a>,
    definitions: HashMap<Var, &'a Definition>,
}

impl Analysis {
    /// `buffers` stand in for the files that the script imports.
    pub fn new(text: &str, path: Option<&Path>, buffers: HashMap<PathBuf, Arc<str>>) -> Self {
        let mut session = Session::new(&Options::default());
        session.context.files = Files::Anywhere;
        let name =
            path.and_then(Path::file_name).map_or("script".into(), |name| name.to_string_lossy());
        let (source, mut survey) = (session.sources.next_id(), Survey::new(buffers));
        let script = Script { path, ..Script::whole(&name, text) };
        let (_, diagnostics) = session.lower(script, Interface::default(), Some(&mut survey));
        Self { source, sources: session.sources, diagnostics, survey }
    }

    pub fn text(&self) -> &str {
        self.sources.text(self.source)
    }

    pub fn file(&self, source: SourceId) -> Option<&File> {
        self.survey.files.iter().find(|file| file.source == source)
    }

    /// Those in the script itself.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.file(self.source).into_iter().flat_map(|file| &file.definitions)
    }

    /// The types of the name at `span`. It has several when its code is checked for several calls.
    pub fn types(&self, span: Span) -> Vec<&str> {
        self.survey.types(span).into_iter().map(|seen| &*seen.shown).collect()
    }

    /// Where in the script to show a diagnostic, which may be about a file that it imports.
    pub fn place_of(&self, diagnostic: &Diagnostic) -> Span {
        let labels = diagnostic.labels.iter().rev().map(|label| label.span);
        let import =
            |span: &Span| Some(self.file(span.source)?.imported_at).filter(|at| at != span);
        let imports = std::iter::successors(diagnostic.span, import);
        let mut spans = diagnostic.span.into_iter().chain(labels).chain(imports);
        spans.find(|span| span.source == self.source).unwrap_or(Span::new(self.source, 0, 0))
    }

    /// The file that the `import` at this byte of the script names.
    pub fn import_at(&self, offset: usize) -> Option<&File> {
        let here = Span::new(self.source, offset, offset);
        let import = self.definitions().find(|own| {
            matches!(own.kind, DefinitionKind::Import(module) if module.to(own.ident.span).contains(here))
        })?;
        let module = self.survey.modules.imports(ModuleId::default()).get(&import.ident.name)?;
        self.survey.files.iter().find(|file| file.module == *module)
    }

    pub fn view(&self, offset: usize) -> View<'_> {
        let mut definitions = HashMap::new();
        for file in &self.survey.files {
            let is_script = file.source == self.source;
            let offset = if is_script { offset } else { u32::MAX as usize };
            for definition in visible(file, Span::new(file.source, offset, offset)) {
                let name = definition.ident.name.clone();
                definitions.insert(Var { module: file.module, name }, definition);
            }
        }
        let variable =
            |(var, own): (&Var, &&Definition)| Some((var.clone(), self.type_of(own, var)?));
        let variables = definitions.iter().filter_map(variable).collect();
        let names = Names { sources: &self.sources, modules: &self.survey.modules, variables };
        View { names, definitions }
    }

    /// `None` for what a module holds as an import or a function, and not as a variable.
    fn type_of(&self, definition: &Definition, var: &Var) -> Option<Ty> {
        match &definition.kind {
            DefinitionKind::Import(_) => None,
            DefinitionKind::Function(function) => definition.function.map(|_| {
                let (definition, neighbours) = (function.clone(), Arc::default());
                let callee = Callee::User(Closure { definition, module: var.module, neighbours });
                Ty::Group(Group::Function(callee), Arc::default())
            }),
            DefinitionKind::Variable | DefinitionKind::Annotated => {
                let types = self.survey.types(definition.ident.span);
                Some(types.last().map_or(Ty::Error, |seen| seen.ty.clone()))
            }
        }
    }
}

/// The definitions in scope at `here`. Of those with one name, the last is the one that counts:
/// in the innermost function, and the latest before `here`, or else the first after it.
fn visible(file: &File, here: Span) -> Vec<&Definition> {
    let in_scope = |own: &&Definition| own.function.is_none_or(|function| function.contains(here));
    let mut found: Vec<_> = file.definitions.iter().filter(in_scope).collect();
    found.sort_by_key(|own| {
        let distance = Reverse(own.from.abs_diff(here.start));
        (own.function, own.ident.span.contains(here), own.from <= here.start, distance)
    });
    found
}

impl View<'_> {
    /// That of a name, or of a module's member.
    pub fn definition(&self, path: &[&str]) -> Option<&Definition> {
        let (&name, owners) = path.split_last()?;
        let Meaning::Module(module) = self.names.meaning(owners)? else { return None };
        self.definitions.get(&Var { module, name: name.into() }).copied()
    }
}
