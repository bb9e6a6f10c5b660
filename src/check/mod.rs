//! Checks names, types and shapes, and emits the instruction list.

mod annotation;
mod assign;
mod branch;
mod call;
mod derivative;
mod embedder;
mod environment;
mod expression;
mod function;
mod generic;
mod index;
mod index_access;
mod index_range;
mod key;
mod library;
mod loops;
mod module;
mod names;
mod operator;
mod repeat;
mod scope;
mod specialize;
mod statement;
mod summary;
#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub mod survey;
mod usage;

pub use embedder::{Interface, declared_type};
pub use environment::{Modules, Stored, Var, Variables};
pub use module::standard_modules;
#[cfg(feature = "cli")]
pub use names::CONSTANTS;

use crate::diagnostic::{Code, Diagnostic, SourceId, Sources, Span, closest};
use crate::emit::{Builder, Closure, ModuleId, ScriptArguments, Ty, Val};
use crate::files::Files;
use crate::ir::{self, Program};
use crate::syntax::ast::Name;
use scope::Scope;
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use survey::Survey;

/// The most values that checking one input may make, so that it always ends soon.
pub const MAX_VALUES: u32 = 4_000_000;
/// About what a value takes, with its instruction, on its way to the executor.
pub const VALUE_BYTES: usize = 512;
/// About what the tokens and the tree take for each byte of source.
const SYNTAX_BYTES: usize = 128;

/// One piece of source to check, and the session that it sees.
pub struct Input<'a> {
    pub source: SourceId,
    /// The file that it came from, beside which imports are found.
    pub path: Option<&'a Path>,
    pub arguments: Vec<(String, String)>,
    /// Whether later inputs follow, so that its variables are kept and its functions may name
    /// things that do not exist yet.
    pub interactive: bool,
    pub interface: Interface<'a>,
    pub variables: &'a Variables,
    pub modules: &'a Modules,
    pub files: &'a Files,
    /// Is told about how many bytes checking holds, and gives the error that ends it, if any.
    pub watch: &'a dyn Fn(usize) -> Option<Diagnostic>,
    pub survey: Option<&'a mut Survey>,
}

/// An input as a function of the session's variables.
pub struct Lowered {
    pub program: Program,
    /// The variables whose leaves are the entry point's parameters.
    pub reads: Vec<Var>,
    /// The variables whose leaves are its results.
    pub writes: Vec<(Var, Ty)>,
    pub modules: Modules,
    /// The type that each assignment gives its variable, and each expression `ans`, in source order.
    #[cfg_attr(not(feature = "cli"), allow(dead_code))]
    pub shapes: BTreeMap<Span, String>,
}

struct Checker<'a> {
    b: Builder<'a>,
    scope: Scope,
    modules: Modules,
    variables: &'a Variables,
    files: &'a Files,
    watch: &'a dyn Fn(usize) -> Option<Diagnostic>,
    interactive: bool,
    interface: Interface<'a>,
    specializations: specialize::Specializations,
    usages: HashMap<Span, Rc<usage::Usage>>,
    /// For each function, the top-level variables that it or its callees may read.
    reachable: HashMap<Span, Rc<[Var]>>,
    imported: HashMap<PathBuf, ModuleId>,
    /// The files whose top level is being checked, outermost first.
    importing: Vec<PathBuf>,
    /// Whether a function is being checked without a call, against its annotations alone.
    generic: bool,
    /// The anonymous and nested functions met so far, with the names that they capture.
    inner_functions: BTreeMap<Span, (Closure, Vec<Name>)>,
    budget: u32,
    shapes: BTreeMap<Span, String>,
    survey: Option<&'a mut Survey>,
}

/// Gives the program unless one of the diagnostics is an error.
pub fn check(input: Input, sources: &mut Sources) -> (Option<Lowered>, Vec<Diagnostic>) {
    check_within(MAX_VALUES, input, sources)
}

/// Like `check`, but gives up after making `budget` values.
pub fn check_within(
    budget: u32,
    input: Input,
    sources: &mut Sources,
) -> (Option<Lowered>, Vec<Diagnostic>) {
    let arguments = ScriptArguments { given: input.arguments, ..Default::default() };
    let mut checker = Checker {
        b: Builder::new(sources, arguments),
        scope: Scope::default(),
        modules: input.modules.clone(),
        variables: input.variables,
        files: input.files,
        watch: input.watch,
        interactive: input.interactive,
        interface: input.interface,
        specializations: Default::default(),
        usages: HashMap::new(),
        reachable: HashMap::new(),
        imported: HashMap::new(),
        importing: input.path.and_then(|path| path.canonicalize().ok()).into_iter().collect(),
        generic: false,
        inner_functions: BTreeMap::new(),
        budget,
        shapes: BTreeMap::new(),
        survey: input.survey,
    };
    checker.b.span = Span::new(input.source, 0, 0);
    checker.b.program.functions.push(ir::Function { name: "main".into(), ..Default::default() });
    let inputs = checker.bind_inputs();
    checker.top_level(input.source, input.path);
    let outputs = checker.read_outputs();
    checker.finish(inputs, outputs)
}

impl Checker<'_> {
    fn finish(
        mut self,
        inputs: Vec<ir::Id>,
        outputs: Vec<(Var, Val)>,
    ) -> (Option<Lowered>, Vec<Diagnostic>) {
        let reports = std::mem::take(&mut self.b.frame.reports);
        let mut diagnostics: Vec<_> =
            reports.into_iter().map(|report| self.b.finish(report)).collect();
        diagnostics.extend(self.b.limit_reached.take());
        if diagnostics.iter().any(|found| found.is_error() && found.code != Code::Internal) {
            diagnostics.retain(|found| found.code != Code::Internal);
        }
        // An error says all that there is to say about its place.
        diagnostics.sort_by_key(|found| (found.span, !found.is_error()));
        diagnostics.dedup_by(|later, earlier| later.span == earlier.span && !later.is_error());
        if !diagnostics.iter().any(Diagnostic::is_error) {
            diagnostics.extend(self.unknown_arguments());
        }
        let has_failed = diagnostics.iter().any(Diagnostic::is_error);
        if let Some(survey) = &mut self.survey {
            survey.modules = self.modules.clone();
            survey.sift(&mut diagnostics);
        }
        if has_failed || diagnostics.iter().any(Diagnostic::is_error) {
            return (None, diagnostics);
        }
        let keeps_variables = self.interactive && !self.b.frame.stopped;
        let written = if keeps_variables { self.scope.changed_variables() } else { outputs };
        written.iter().for_each(|(var, _)| self.keep_binder(var));
        let mut body = self.b.close();
        body.results = written.iter().flat_map(|(_, val)| val.ids.clone()).collect();
        let (reads, params): (Vec<_>, Vec<_>) = self.scope.session_variables().unzip();
        body.params = [inputs, params.concat()].concat();
        self.b.program.functions[0].body = body;
        let writes = written.into_iter().map(|(var, val)| (var, val.ty)).collect();
        let lowered = Lowered {
            program: self.b.program,
            reads,
            writes,
            modules: self.modules,
            shapes: self.shapes,
        };
        (Some(lowered), diagnostics)
    }

    fn unknown_arguments(&self) -> Vec<Diagnostic> {
        let ScriptArguments { given, read } = &self.b.arguments;
        let unknown = given.iter().filter(|(name, _)| !read.contains(name));
        let error = |(name, _): &(String, String)| {
            let error = Diagnostic::error(
                Code::ScriptArgument,
                format!("this script has no argument named `{name}`"),
            );
            let known: Vec<_> = read.iter().map(|name| format!("`{name}`")).collect();
            match closest(name, read.iter().map(String::as_str)) {
                Some(meant) => error.help(format!("did you mean `{meant}`?")),
                None if known.is_empty() => {
                    error.help(format!("a script reads one with `arg(\"{name}\", default)`"))
                }
                None => error.help(format!("it takes {}", known.join(", "))),
            }
        };
        unknown.map(error).collect()
    }

    /// Runs `check` with new instructions and messages located at `span`.
    fn at<T>(&mut self, span: Span, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.b.span, span);
        let result = check(self);
        self.b.span = outer;
        result
    }

    /// Ends the path once a limit has been reached.
    fn within_budget(&mut self) -> crate::emit::Checked<()> {
        self.has_room_for(0)
    }

    /// Like `within_budget`, before work that takes this many more bytes.
    fn has_room_for(&mut self, bytes: usize) -> crate::emit::Checked<()> {
        let held = self.b.next_id().index() * VALUE_BYTES + self.b.joined_bytes;
        if let Some(error) = (self.watch)(held.saturating_add(bytes)) {
            self.b
                .limit_reached
                .get_or_insert(error.at(self.b.span).label(self.b.span, "stopped here"));
        }
        if self.b.next_id().0 < self.budget && self.b.limit_reached.is_none() {
            return Ok(());
        }
        self.b.frame.stopped = true;
        let message = format!(
            "checking this script takes more than {} million instructions",
            MAX_VALUES / 1_000_000
        );
        let help = "loops over tuples are written out in full, and functions once for each kind of argument; a list needs neither";
        self.b.fail(Diagnostic::error(Code::Limit, message).help(help))
    }

    fn var(&self, name: &Name) -> Var {
        Var { module: self.scope.module, name: name.clone() }
    }
}
