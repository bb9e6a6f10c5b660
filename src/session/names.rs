//! What names stand for, at the prompt or at one place in a script.

use crate::builtins::{self, Builtin};
use crate::check::{self, Modules, Var};
use crate::diagnostic::{Sources, Span};
use crate::emit::{Callee, Closure, Group, ModuleId, Ty};
use crate::syntax::KEYWORDS;
use std::collections::{BTreeSet, HashMap};

pub struct Names<'a> {
    pub(super) sources: &'a Sources,
    pub(super) modules: &'a Modules,
    pub(super) variables: HashMap<Var, Ty>,
}

/// What a name, or a chain of them joined by dots, stands for.
pub enum Meaning<'a> {
    Module(ModuleId),
    Value(&'a Ty),
    Function(&'a Closure),
}

pub struct Function {
    pub signature: String,
    /// Each that can be given by name, and where it is written.
    pub parameters: Vec<(String, Option<Span>)>,
    /// In Markdown.
    pub help: String,
    /// What `mx doc` would print.
    pub manual: String,
    /// That of its name; `None` for a built-in.
    pub span: Option<Span>,
}

impl Names<'_> {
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
        let header = definition.signature(self.sources.text(definition.span.source));
        let signature = format!("{name}{}", &header[header.find('(')?..]);
        let parameters = definition.params.iter().map(|param| &param.name);
        Some(Function {
            parameters: parameters.map(|own| (own.name.to_string(), Some(own.span))).collect(),
            help: definition.help.clone(),
            span: Some(definition.name.as_ref().map_or(definition.span, |name| name.span)),
            manual: format!("{signature}\n\n{}", definition.help).trim_end().to_string() + "\n",
            signature,
        })
    }

    pub fn meaning(&self, path: &[&str]) -> Option<Meaning<'_>> {
        path.iter().try_fold(Meaning::Module(ModuleId::default()), |owner, &name| match owner {
            Meaning::Module(module) => {
                let variable = self.variables.get(&Var { module, name: name.into() });
                let import = self.modules.imports(module).get(name);
                match (variable, import) {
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
}

impl From<&Builtin> for Function {
    fn from(builtin: &Builtin) -> Self {
        let names = builtin.parameters().into_iter().map(|(parameter, _)| parameter.name);
        let names = names.filter(|name| !name.ends_with("..."));
        Function {
            signature: builtin.signature.into(),
            parameters: names.map(|name| (name.into(), None)).collect(),
            help: format!("{}\n\n```mx\n{}\n```", builtin.help, builtin.example),
            manual: builtin.manual(),
            span: None,
        }
    }
}
