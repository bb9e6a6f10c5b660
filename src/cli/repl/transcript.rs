//! The inputs that worked, rewritten where a script would read them differently.

use crate::builtins;
use crate::check::Lowered;
use crate::diagnostic::{SourceId, Sources, Span};
use crate::syntax;
use crate::syntax::ast::{ModulePath, Statement, StatementKind};
use crate::syntax::words::{Class, classify};
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Entry {
    text: Arc<str>,
    /// The file that `:load` read it from.
    path: Option<PathBuf>,
    /// Among these are the expressions that set `ans`.
    typed: Vec<Range<usize>>,
}

impl Entry {
    pub fn new(
        sources: &Sources,
        source: SourceId,
        path: Option<&Path>,
        lowered: &Lowered,
    ) -> Self {
        let own = lowered.shapes.keys().filter(|span| span.source == source);
        let typed = own.map(|span: &Span| span.range()).collect();
        Self { text: sources.text(source).clone(), path: path.map(PathBuf::from), typed }
    }

    fn sets_ans(&self, statement: &Statement) -> bool {
        let StatementKind::Expr(expr) = &statement.kind else { return false };
        self.typed
            .binary_search_by_key(&expr.span.start, |range| range.start as u32)
            .is_ok_and(|at| self.typed[at] == expr.span.range())
    }

    fn mentions_ans(&self, statement: &Statement) -> bool {
        words(&self.text[statement.span.range()], Class::Name).any(|name| name == "ans")
    }
}

#[derive(Default)]
pub struct Transcript(Vec<Entry>);

impl Transcript {
    pub fn push(&mut self, entry: Entry) {
        self.0.push(entry);
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// A script for `folder`, and the ways in which it may not repeat the session.
    pub fn script(&self, folder: &Path) -> (String, Vec<String>) {
        let parse = |entry: &Entry| syntax::parse(SourceId::default(), &entry.text).0.statements;
        let inputs: Vec<_> = self.0.iter().map(|entry| (entry, parse(entry))).collect();
        let mut writer =
            Writer { folder: resolved(folder), kept: kept_answers(&inputs), ..Writer::default() };
        for (number, (entry, statements)) in inputs.iter().enumerate() {
            writer.input(number, entry, statements);
        }
        (writer.script, writer.doubts.into_iter().collect())
    }
}

fn words(text: &str, wanted: Class) -> impl Iterator<Item = &str> {
    classify(text).into_iter().filter(move |(class, _)| *class == wanted).map(|(_, at)| &text[at])
}

/// The statements whose value is read later as `ans`, by input and position.
fn kept_answers(inputs: &[(&Entry, Vec<Statement>)]) -> HashSet<(usize, u32)> {
    let (mut kept, mut latest, mut always) = (HashSet::new(), None, false);
    for (number, (entry, statements)) in inputs.iter().enumerate() {
        for statement in statements {
            if entry.mentions_ans(statement) {
                kept.extend(latest);
                // A function reads `ans` whenever it is called.
                always |= words(&entry.text[statement.span.range()], Class::Keyword)
                    .any(|word| word == "fn");
            }
            if entry.sets_ans(statement) {
                latest = Some((number, statement.span.start));
                kept.extend(latest.filter(|_| always));
            }
        }
    }
    kept
}

fn resolved(path: &Path) -> PathBuf {
    Path::new(".").join(path).canonicalize().unwrap_or_else(|_| path.into())
}

#[derive(Default)]
struct Writer {
    folder: PathBuf,
    kept: HashSet<(usize, u32)>,
    /// Every name in the inputs so far.
    seen: HashSet<String>,
    /// The names that those inputs define or assign at top level.
    taken: HashSet<String>,
    imported: HashSet<PathBuf>,
    script: String,
    doubts: BTreeSet<String>,
}

impl Writer {
    fn input(&mut self, number: usize, entry: &Entry, statements: &[Statement]) {
        let (text, mut done) = (&*entry.text, 0);
        let (mut hoisted, mut body) = (String::new(), String::new());
        for statement in statements {
            let range = statement.span.range();
            body += &text[done..range.start];
            done = range.end;
            let code = &text[range];
            match &statement.kind {
                // A script defines a function once and from its start, but a variable can take
                // over the name later, also for the callers.
                StatementKind::Function(function)
                    if let Some(ident) =
                        function.name.as_ref().filter(|own| self.has_meaning(&own.name)) =>
                {
                    hoisted +=
                        &format!("{} = fn{}\n", ident.name, &text[ident.span.end as usize..done]);
                }
                StatementKind::Import { module: ModulePath::File(file), name, .. } => {
                    body += &format!("import {:?} as {}", self.import(entry, file), name.name);
                }
                _ if self.kept.contains(&(number, statement.span.start)) => {
                    body += &format!("ans = {code}; ans");
                }
                // In a file, this would look like the line above going on.
                _ if code.starts_with("- ") || code.starts_with("+ ") => {
                    body += &format!("({code})")
                }
                _ => body += code,
            }
        }
        body += &text[done..];
        if let Some(path) = &entry.path {
            self.script += &format!("# from {path:?}\n");
        }
        self.script += &hoisted;
        if !body.trim().is_empty() {
            self.script.extend([body.trim(), "\n"]);
        }

        self.seen.extend(words(text, Class::Name).map(String::from));
        self.taken.extend(entry.typed.iter().map(|range| text[range.clone()].to_string()));
        let defined = statements.iter().filter_map(|statement| match &statement.kind {
            StatementKind::Function(function) => Some(function.name.as_ref()?.name.to_string()),
            _ => None,
        });
        self.taken.extend(defined);
        if text.contains("load(\"-\"") {
            self.doubts.insert("the script reads standard input, and the data is not saved".into());
        }
    }

    /// Whether an earlier input has used the name for something that a function of it would hide.
    fn has_meaning(&self, name: &str) -> bool {
        self.taken.contains(name) || self.seen.contains(name) && builtins::find(name).is_some()
    }

    /// The path of an imported file, from the script's folder.
    fn import(&mut self, entry: &Entry, file: &str) -> String {
        let beside = entry.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let path = resolved(&beside.join(file));
        if !self.imported.insert(path.clone()) {
            let doubt = format!(
                "{file} was imported more than once; the script runs it once, as it is then"
            );
            self.doubts.insert(doubt);
        }
        path.strip_prefix(&self.folder).unwrap_or(&path).display().to_string()
    }
}
