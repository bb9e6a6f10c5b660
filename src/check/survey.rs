//! What the checker notes for an editor: where each name is defined, and its types.

use super::{Checker, Modules};
use crate::diagnostic::{Code, Diagnostic, SourceId, Span};
use crate::emit::{ModuleId, Ty, Val};
use crate::ir::Op;
use crate::syntax::ast::{Function, Ident};
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// With one of these, the checker reads past mistakes of syntax and needs no script arguments.
#[derive(Default)]
pub struct Survey {
    /// Texts that stand in for files, by `identity`.
    pub(super) buffers: HashMap<PathBuf, Arc<str>>,
    /// The script, then the files that it imports.
    pub files: Vec<File>,
    pub modules: Modules,
    /// Whether it looked for another file, found or not.
    pub imports_files: bool,
    pub(super) syntax_errors: Vec<Diagnostic>,
    lacks_argument: bool,
    /// For each name, by the copy of the code that it was checked in. A loop's last pass counts.
    types: HashMap<Span, BTreeMap<Vec<usize>, Seen>>,
    copy: Vec<usize>,
}

pub struct File {
    pub module: ModuleId,
    pub source: SourceId,
    pub path: Option<PathBuf>,
    /// For the script itself, its start.
    pub imported_at: Span,
    pub definitions: Vec<Definition>,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub ident: Ident,
    pub kind: DefinitionKind,
    /// The function whose name it is; `None` at top level.
    pub function: Option<Span>,
    /// The byte from which the name has this meaning.
    pub from: u32,
}

#[derive(Clone, Debug)]
pub enum DefinitionKind {
    Variable,
    /// A variable with an annotation, or a size in one.
    Annotated,
    Function(Arc<Function>),
    /// With the span of the module's name or path.
    Import(Span),
}

pub struct Seen {
    pub ty: Ty,
    pub shown: String,
    without_call: bool,
}

/// The same for every way to name a file, even one that has not been saved yet.
pub fn identity(path: &Path) -> PathBuf {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into())
}

impl Survey {
    pub fn new(buffers: HashMap<PathBuf, Arc<str>>) -> Self {
        Self { buffers, ..Self::default() }
    }

    /// The different types of the name at `span`: in the calls of its function, if there are any.
    pub fn types(&self, span: Span) -> Vec<&Seen> {
        let all = || self.types.get(&span).into_iter().flat_map(BTreeMap::values);
        let is_called = all().any(|seen| !seen.without_call);
        let mut shown = std::collections::HashSet::new();
        all().filter(|seen| seen.without_call != is_called && shown.insert(&seen.shown)).collect()
    }

    /// Leaves the diagnostics that hold for the text as it is written, whatever its arguments.
    pub(super) fn sift(&mut self, diagnostics: &mut Vec<Diagnostic>) {
        if !self.syntax_errors.is_empty() {
            *diagnostics = std::mem::take(&mut self.syntax_errors);
        }
        let needs_constant = |code| matches!(code, Code::NotConstant | Code::PathsDisagree);
        diagnostics.retain(|found| !(self.lacks_argument && needs_constant(found.code)));
    }

    /// Refuses a pipe or a device, on which the editor would wait.
    pub(super) fn identify(&mut self, path: &Path) -> io::Result<PathBuf> {
        self.imports_files = true;
        let key = identity(path);
        if self.buffers.contains_key(&key) || key.metadata()?.is_file() {
            return Ok(key);
        }
        Err(io::Error::other("it is not a regular file"))
    }
}

impl Checker<'_> {
    /// Notes the type of the name at `span`.
    pub(super) fn note(&mut self, span: Span, val: &Val) {
        if let Some(survey) = &mut self.survey
            && !self.b.sources.is_library(span.source)
            && val.ty != Ty::Error
        {
            let (ty, shown) = (val.assumed_present().ty, self.b.show(&val.ty));
            let seen = Seen { ty, shown, without_call: self.generic };
            survey.types.entry(span).or_default().insert(survey.copy.clone(), seen);
        }
    }

    /// Keeps what `check` notes apart from other copies of the same code.
    pub(super) fn as_copy<T>(&mut self, number: usize, check: impl FnOnce(&mut Self) -> T) -> T {
        self.survey.iter_mut().for_each(|survey| survey.copy.push(number));
        let result = check(self);
        self.survey.iter_mut().for_each(|survey| _ = survey.copy.pop());
        result
    }

    /// In an editor, a required script argument is some string.
    pub(super) fn any_script_argument(&mut self) -> Option<Val> {
        self.survey.as_mut()?.lacks_argument = true;
        Some(self.b.emit(Op::Placeholder, &[], Ty::Str(None)))
    }
}
