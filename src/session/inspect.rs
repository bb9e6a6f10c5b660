//! What the REPL asks of a session between inputs.

use super::Session;
use super::devices::device_of;
use crate::backend::Progress;
use crate::builtins::{self, Builtin};
use crate::check::{self, Lowered, Var};
use crate::diagnostic::{Diagnostic, SourceId};
use crate::emit::{Callee, Closure, Group, ModuleId, Ty};
use crate::syntax::ast::{ExprKind, Statement, StatementKind};
use crate::syntax::{self, KEYWORDS};
use crate::value::Value;
use std::collections::BTreeSet;

/// What a preview may take, since one is made at every key: bytes of text, and values checked.
const PREVIEW_BYTES: usize = 2_000;
const PREVIEW_VALUES: u32 = 10_000;

pub struct Variable {
    pub name: String,
    pub ty: String,
    /// Of its entries, whether or not another variable shares them.
    pub bytes: u128,
    pub device: String,
}

pub struct Function {
    pub signature: String,
    pub parameters: Vec<String>,
    /// What `mx doc` would print.
    pub manual: String,
}

/// What a name, or a chain of them joined by dots, stands for.
enum Meaning<'a> {
    Module(ModuleId),
    Value(&'a Ty),
    Function(&'a Closure),
}

impl Session {
    pub fn report_progress(&mut self, progress: Progress) {
        self.context.progress = Some(progress);
    }

    /// Forgets every input.
    pub fn reset(&mut self) {
        self.variables.clear();
        self.modules = Default::default();
        self.sources = Default::default();
        self.context.random = Default::default();
        self.rest();
    }

    /// The session's own, by name.
    pub fn variables(&self) -> Vec<Variable> {
        let own = self.variables.iter().filter(|(var, _)| var.module == ModuleId::default());
        let describe = |(var, stored): (&Var, &check::Stored)| Variable {
            name: var.name.to_string(),
            ty: stored.ty.show(&mut |size| size.constant().map_or("_".into(), |n| n.to_string()))
                + storage(&stored.leaves),
            bytes: stored.leaves.iter().map(bytes).sum(),
            device: stored
                .leaves
                .iter()
                .find_map(device_of)
                .map_or("cpu", |device| &device.info().id)
                .into(),
        };
        let mut variables: Vec<_> = own.map(describe).collect();
        variables.sort_by(|a, b| a.name.cmp(&b.name));
        variables
    }

    /// What may follow `path` and a dot; for an empty path, every name that an input may use.
    pub fn members(&self, path: &[&str]) -> BTreeSet<String> {
        let (mut names, mut functions) = (Vec::<&str>::new(), Vec::new());
        match self.meaning(path) {
            Some(Meaning::Module(module)) => {
                let variables = self.variables.keys().filter(|var| var.module == module);
                names.extend(variables.map(|var| &*var.name));
                functions.extend(self.modules.function_names(module));
                if path.is_empty() {
                    names.extend(self.modules.imports(module).keys().map(|name| &**name));
                    names.extend(builtins::all().map(|builtin| builtin.name()));
                    names
                        .extend(check::CONSTANTS.map(|(name, _)| name).into_iter().chain(KEYWORDS));
                }
            }
            Some(Meaning::Value(Ty::Group(Group::Record, fields))) => {
                names.extend(fields.iter().map(|(name, _)| &**name))
            }
            _ => {}
        }
        names.into_iter().chain(functions.iter().map(|name| &**name)).map(String::from).collect()
    }

    /// What a call of `path` would run.
    pub fn function(&self, path: &[&str]) -> Option<Function> {
        let name = path.join(".");
        let closure = match self.meaning(path) {
            Some(Meaning::Function(closure)) => closure,
            Some(Meaning::Value(Ty::Group(Group::Function(callee), _))) => match callee {
                Callee::User(closure) => closure,
                Callee::Builtin(name) => return builtins::find(name).map(Function::from),
                Callee::Derived(..) => return None,
            },
            // A call skips variables that are not functions.
            _ => match self.modules.function(ModuleId::default(), &name) {
                Some(closure) => closure,
                None => return builtins::find(&name).map(Function::from),
            },
        };
        let definition = &closure.definition;
        let text = self.sources.text(definition.span.source);
        let head = &text[definition.span.start as usize..definition.body.span.start as usize];
        let words: Vec<_> = head[head.find('(')?..].split_whitespace().collect();
        let signature = format!("{name}{}", words.join(" "));
        Some(Function {
            parameters: definition.params.iter().map(|param| param.name.name.to_string()).collect(),
            manual: format!("{signature}\n\n{}", definition.help).trim_end().to_string() + "\n",
            signature,
        })
    }

    fn meaning(&self, path: &[&str]) -> Option<Meaning<'_>> {
        path.iter().try_fold(Meaning::Module(ModuleId::default()), |owner, &name| match owner {
            Meaning::Module(module) => {
                let variable = self.variables.get(&Var { module, name: name.into() });
                let import = self.modules.imports(module).get(name);
                match (variable.map(|stored| &stored.ty), import) {
                    (Some(ty @ Ty::Group(Group::Record, _)), _) | (Some(ty), None) => {
                        Some(Meaning::Value(ty))
                    }
                    (_, Some(&module)) => Some(Meaning::Module(module)),
                    (None, None) => self.modules.function(module, name).map(Meaning::Function),
                }
            }
            Meaning::Value(Ty::Group(Group::Record, fields)) => {
                fields.iter().find(|(own, _)| **own == *name).map(|(_, ty)| Meaning::Value(ty))
            }
            _ => None,
        })
    }

    /// The type of one expression or assignment, or its first error. It runs nothing and changes
    /// nothing; and it reads no file, since only a statement of its own can be an `import`.
    pub fn preview(&mut self, text: &str) -> Option<Result<String, Diagnostic>> {
        let source = self.sources.next_id();
        let statement = lone_value(source, Some(text).filter(|text| text.len() <= PREVIEW_BYTES)?)?;
        let input = check::Input {
            source: self.sources.add("<preview>", text),
            path: None,
            arguments: Vec::new(),
            interactive: true,
            variables: &self.variables,
            modules: &self.modules,
            files: &self.context.files,
            watch: &|_| None,
            interface: Default::default(),
        };
        let (lowered, diagnostics) = check::check_within(PREVIEW_VALUES, input, &mut self.sources);
        self.sources.forget_from(source);
        match lowered {
            Some(lowered) => type_of(&statement, &lowered).map(Ok),
            None => diagnostics.into_iter().find(Diagnostic::is_error).map(Err),
        }
    }
}

/// The only statement of `text`, if it is an expression that prints or an assignment.
pub fn lone_value(source: SourceId, text: &str) -> Option<Statement> {
    let (block, errors) = syntax::parse(source, text);
    let [statement] = <[Statement; 1]>::try_from(block.statements).ok()?;
    let has_value = match &statement.kind {
        StatementKind::Expr(expr) => !matches!(expr.kind, ExprKind::If(..)),
        kind => matches!(kind, StatementKind::Assign { .. }),
    };
    (has_value && errors.is_empty()).then_some(statement)
}

/// The type that a checked statement has given `ans` or its variable.
pub fn type_of(statement: &Statement, lowered: &Lowered) -> Option<String> {
    let span = match &statement.kind {
        StatementKind::Expr(expr) => expr.span,
        StatementKind::Assign { target, .. } => target.root.span,
        _ => return None,
    };
    lowered.shapes.get(&span).cloned()
}

impl From<&Builtin> for Function {
    fn from(builtin: &Builtin) -> Self {
        let names = builtin.parameters().into_iter().map(|(parameter, _)| parameter.name);
        Function {
            signature: builtin.signature.into(),
            parameters: names.filter(|name| !name.ends_with("...")).map(String::from).collect(),
            manual: builtin.manual(),
        }
    }
}

/// What follows a variable's type.
fn storage(leaves: &[Value]) -> &'static str {
    match leaves {
        [Value::Sparse(_)] => ", sparse",
        _ if leaves.iter().any(Value::is_sparse) => ", with sparse parts",
        _ => "",
    }
}

fn bytes(value: &Value) -> u128 {
    match value {
        Value::Empty => 0,
        Value::Scalar(scalar) => scalar.dtype().bytes() as u128,
        Value::Str(text) => text.len() as u128,
        Value::Matrix(matrix) => matrix.numel() as u128 * matrix.dtype().bytes() as u128,
        Value::Sparse(sparse) => {
            sparse.pattern().bytes() as u128 + bytes(&sparse.values().clone().into())
        }
        Value::List(list) => list.items().iter().map(bytes).sum(),
    }
}
