//! What a name means, and what to say when it means nothing.

use super::library::known_elsewhere;
use super::usage::Usage;
use super::{Checker, Var};
use crate::builtins;
use crate::diagnostic::{Code, Diagnostic, SourceId, Sources, Span, closest};
use crate::emit::{Absent, Callee, Checked, Closure, Group, ModuleId, Ty, Val};
use crate::syntax::ast::{self, Expr, ExprKind, Ident, Name};
use crate::value::DType;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

pub const CONSTANTS: [(&str, f64); 4] = [
    ("pi", std::f64::consts::PI),
    ("inf", f64::INFINITY),
    ("nan", f64::NAN),
    ("eps", f64::EPSILON),
];

impl Checker<'_> {
    pub(super) fn usage(&mut self, function: &ast::Function) -> Rc<Usage> {
        self.usages
            .entry(function.span)
            .or_insert_with(|| Rc::new(Usage::of_function(function)))
            .clone()
    }

    fn is_local(&self, name: &Name) -> bool {
        let closure = self.scope.function.as_ref().and_then(|function| function.closure.as_ref());
        closure.is_some_and(|(_, usage)| usage.is_local(name))
    }

    /// The variable of this name that is visible here, unchecked.
    fn variable(&mut self, name: &Name) -> Option<Val> {
        let var = self.var(name);
        match self.own(&var) {
            Some(binding) => Some(binding.val.clone()),
            None if self.is_local(name) || self.nested_function(name).is_some() => None,
            None => self.global(&var),
        }
    }

    pub(super) fn name(&mut self, name: &Name) -> Checked<Val> {
        if let Some(val) = self.variable(name) {
            return self.read(val);
        }
        if !self.is_local(name) || !self.is_top_level_variable(&self.var(name)) {
            if let Some(function) = self.function_named(name) {
                return Ok(function);
            }
            if let Some((_, value)) = CONSTANTS.iter().find(|(own, _)| **own == **name) {
                return Ok(self.b.float(*value));
            }
        }
        self.unknown(name, false)
    }

    /// The variable that an update starts from, which must be this function's own.
    pub(super) fn updated_variable(&mut self, name: &Name) -> Checked<Val> {
        match self.variable(name) {
            Some(val) => self.read(val),
            None => self.unknown(name, false),
        }
    }

    /// A call skips variables that are not functions.
    pub(super) fn callee(&mut self, name: &Name) -> Checked<Val> {
        let variable = self.variable(name);
        let may_be_function = |ty: &Ty| match ty {
            Ty::Optional(_, inner) => inner.is_function(),
            other => other.is_function(),
        };
        let global = self.global(&self.var(name)).filter(|_| self.nested_function(name).is_none());
        if let Some(val) =
            [&variable, &global].into_iter().flatten().find(|val| may_be_function(&val.ty))
        {
            return self.read(val.clone());
        }
        match (self.function_named(name), variable) {
            // In a check without a call, a parameter of unknown type may be a function.
            (_, Some(val)) if val.ty == Ty::Error && self.generic => self.read(val),
            (Some(function), _) => Ok(function),
            (None, Some(val)) => self.read(val),
            (None, None) => self.unknown(name, true),
        }
    }

    /// Whether a call of `expr` is one of this built-in.
    pub(super) fn names_builtin(&mut self, expr: &Expr, builtin: &str) -> bool {
        let ExprKind::Name(name) = &expr.kind else { return false };
        let hidden = |checker: &mut Self| {
            checker.variable(name).is_some_and(|val| val.ty.is_function())
                || checker.nested_function(name).is_some()
                || checker.modules.get(checker.scope.module).function(name).is_some()
        };
        **name == *builtin && !hidden(self)
    }

    /// A variable's value, checked to be set and to have one type.
    pub(super) fn read(&mut self, val: Val) -> Checked<Val> {
        let val = Val { span: self.b.span, ..val };
        match &val.ty {
            Ty::Conflict(conflict) => {
                let [(a, a_span), (b, b_span)] = &conflict.sides;
                let message =
                    format!("`{}` is {a} on one path, and {b} on another", self.b.quote(val.span));
                let error = Diagnostic::error(Code::PathsDisagree, message)
                    .label(*a_span, a)
                    .label(*b_span, b);
                self.b.fail(error.label(val.span, "needed here").note(
                    "where paths meet, after an `if` or around a loop, only sizes may differ",
                ))
            }
            Ty::Optional(Absent::Unset, _) | Ty::Error => self.b.present(&val),
            _ => Ok(self.b.refresh(&val)),
        }
    }

    fn function_named(&mut self, name: &Name) -> Option<Val> {
        if let Some(definition) = self.nested_function(name) {
            return Some(self.closure(&definition));
        }
        let callee = match self.modules.get(self.scope.module).function(name) {
            Some(closure) => Callee::User(closure.clone()),
            None if let Some(dtype) = DType::from_name(name) => {
                return Some(self.b.leafless(Ty::DType(dtype)));
            }
            None => Callee::Builtin(builtins::find(name)?.name()),
        };
        Some(Val::group(Group::Function(callee), Vec::new(), self.b.span))
    }

    /// The named functions defined in this function and those around it, innermost first.
    fn nested_functions(&self) -> impl Iterator<Item = &Arc<ast::Function>> {
        let closure = self.scope.function.as_ref().and_then(|function| function.closure.as_ref());
        closure
            .into_iter()
            .flat_map(|(closure, usage)| usage.functions.iter().chain(closure.neighbours.iter()))
    }

    fn nested_function(&self, name: &Name) -> Option<Arc<ast::Function>> {
        self.nested_functions()
            .find(|function| function.name.as_ref().is_some_and(|own| own.name == *name))
            .cloned()
    }

    /// A function as a value. Inside another function it captures the locals that it mentions.
    pub(super) fn closure(&mut self, definition: &Arc<ast::Function>) -> Val {
        let neighbours = self.nested_functions().cloned().collect();
        let closure =
            Closure { definition: definition.clone(), module: self.scope.module, neighbours };
        let mut captures = BTreeMap::new();
        let (mut pending, mut seen) = (vec![definition.clone()], BTreeSet::from([definition.span]));
        while let (Some(function), Some(_)) = (pending.pop(), &self.scope.function) {
            for name in &self.usage(&function).mentioned {
                match (self.visible_to(&function, name), self.nested_function(name)) {
                    (Some(val), nested) if nested.is_none() || val.ty.is_function() => {
                        drop(captures.insert(name.clone(), val))
                    }
                    (_, Some(nested)) if seen.insert(nested.span) => pending.push(nested),
                    _ => {}
                }
            }
        }
        if self.scope.function.is_some() || definition.name.is_none() {
            self.inner_functions
                .entry(definition.span)
                .or_insert_with(|| (closure.clone(), captures.keys().cloned().collect()));
        }
        Val::group(
            Group::Function(Callee::User(closure)),
            captures.into_iter().collect(),
            self.b.span,
        )
    }

    /// A function defined outside this one sees what this one captured, not its locals.
    fn visible_to(&mut self, function: &ast::Function, name: &Name) -> Option<Val> {
        let own = self.scope.function.as_ref()?;
        let here = own.closure.as_ref()?.0.definition.body.span;
        if here.contains(function.span) || function.name.is_none() {
            return self.own(&self.var(name)).map(|binding| binding.val.clone());
        }
        own.captured.iter().find(|(captured, _)| captured == name).map(|(_, val)| val.clone())
    }

    /// The module that `expr` names, unless a variable hides it.
    pub(super) fn module_named(&mut self, expr: &Expr) -> Option<ModuleId> {
        let ExprKind::Name(name) = &expr.kind else { return None };
        let module = *self.modules.get(self.scope.module).imports.get(name)?;
        let has_fields = |val: Val| matches!(val.assumed_present().ty, Ty::Group(Group::Record, _));
        (!self.variable(name).is_some_and(has_fields)).then_some(module)
    }

    pub(super) fn member(
        &mut self,
        module: ModuleId,
        base: Span,
        member: &Ident,
        called: bool,
    ) -> Checked<Val> {
        if !self.b.sources.is_library(base.source)
            && !self.modules.get(module).is_public(&member.name)
        {
            return self.no_such_member(module, base, member);
        }
        let is_skipped = called && self.modules.get(module).function(&member.name).is_some();
        if let Some(val) = self
            .global(&Var { module, name: member.name.clone() })
            .filter(|val| !is_skipped || val.ty.is_function())
        {
            return self.read(val);
        }
        match self.modules.get(module).function(&member.name) {
            Some(closure) => Ok(Val::group(
                Group::Function(Callee::User(closure.clone())),
                Vec::new(),
                self.b.span,
            )),
            None => self.no_such_member(module, base, member),
        }
    }

    fn no_such_member<T>(&mut self, module: ModuleId, base: Span, member: &Ident) -> Checked<T> {
        let (module, name) = (self.modules.get(module), &*member.name);
        let mut members: Vec<_> =
            module.public_functions().chain(module.assigned.iter().cloned()).collect();
        members.sort();
        let owner = format!("the module `{}`", self.b.quote(base));
        let Some(library) = &module.library else {
            return self.no_such_field(&owner, member, &members);
        };
        let help = match (builtins::find(name), known_elsewhere(name)) {
            (Some(_), _) => format!("`{name}` is built in: write it on its own"),
            (None, Some(help)) => help,
            _ if closest(name, members.iter().map(|own| &**own)).is_some() => {
                return self.no_such_field(&owner, member, &members);
            }
            _ => format!("`mx doc {}` lists its functions", library.name),
        };
        self.b.fail(missing_field(&owner, member).help(help))
    }

    pub(super) fn no_such_field<T>(
        &mut self,
        owner: &str,
        field: &Ident,
        fields: &[Name],
    ) -> Checked<T> {
        let error = missing_field(owner, field);
        let listed: Vec<_> = fields.iter().take(20).map(|name| format!("`{name}`")).collect();
        self.b.fail(match closest(&field.name, fields.iter().map(|name| &**name)) {
            Some(meant) => error.did_you_mean(field.span, meant),
            None if fields.is_empty() => error,
            None => error.help(format!("it has {}", listed.join(", "))),
        })
    }

    pub(super) fn is_top_level_variable(&self, var: &Var) -> bool {
        self.modules.get(var.module).assigned.contains(&var.name)
            || self.variables.contains_key(var)
    }

    fn unknown<T>(&mut self, name: &Name, called: bool) -> Checked<T> {
        let span = self.b.span;
        let module = self.modules.get(self.scope.module);
        let top_level = self.is_top_level_variable(&self.var(name));
        let error = if self.is_local(name) && top_level {
            Diagnostic::error(Code::GlobalWrite, format!("a function cannot change the top-level variable `{name}`"))
                .label(span, "read before this function has set its own")
                .note(format!("this function assigns `{name}`, which makes a local of that name"))
                .help(format!("pass `{name}` in as an argument and return the new value, or give the local another name"))
        } else if (self.is_local(name) || top_level) && !module.imports.contains_key(name) {
            let note = if self.is_local(name) || self.scope.function.is_none() {
                "it is assigned only later, or where this run does not go"
            } else {
                "a function reads top-level variables as they are when it is called"
            };
            Diagnostic::error(Code::Unset, format!("`{name}` is read before it is set"))
                .label(span, "not set yet")
                .note(note)
        } else if module.imports.contains_key(name) {
            Diagnostic::error(Code::Type, format!("`{name}` is a module, not a value"))
                .label(span, "a module")
                .help(format!("name one of its members, as in `{name}.…`; only the module itself can change them"))
        } else {
            let noun = if called { "function" } else { "name" };
            let error = Diagnostic::error(Code::UnknownName, format!("unknown {noun} `{name}`"))
                .label(span, "not defined");
            self.suggest(error, name, called)
        };
        self.b.fail(error)
    }

    fn suggest(&self, error: Diagnostic, name: &str, called: bool) -> Diagnostic {
        let module = self.modules.get(self.scope.module);
        if super::standard_modules().any(|(standard, _)| standard == name) {
            let (span, line) = place_for_import(name, self.b.span.source, self.b.sources);
            return error.help(format!("add `import {name}` above")).fix(span, line);
        }
        let spelling = if called {
            known_elsewhere(name)
        } else {
            builtins::foreign_spelling(name).map(Into::into)
        };
        if let Some(spelling) = spelling {
            return Diagnostic { code: Code::Habit, ..error.help(spelling) };
        }
        let variables = self
            .scope
            .names()
            .chain(self.variables.keys())
            .filter(|var| var.module == self.scope.module)
            .map(|var| &var.name);
        let variables = variables
            .chain(module.assigned.iter())
            .chain(module.imports.keys())
            .map(|name| &**name);
        let variables = variables.chain(CONSTANTS.map(|(name, _)| name));
        let functions = module
            .functions
            .keys()
            .map(|name| &**name)
            .chain(builtins::all().map(|builtin| builtin.name()));
        let (variable, function) = (closest(name, variables), closest(name, functions));
        match if called { function.or(variable) } else { variable.or(function) } {
            Some(meant) => error.did_you_mean(self.b.span, meant),
            None => error,
        }
    }
}

/// Where to add an import, and its line: after the comments that open the file, but before a function's help.
fn place_for_import(module: &str, source: SourceId, sources: &Sources) -> (Span, String) {
    let text = sources.text(source);
    let is_comment = |line: &&str| line.starts_with('#') && !line.starts_with("##");
    let at = text.split_inclusive('\n').take_while(is_comment).map(str::len).sum();
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    (Span::new(source, at, at), format!("import {module}{newline}"))
}

fn missing_field(owner: &str, field: &Ident) -> Diagnostic {
    Diagnostic::error(Code::UnknownField, format!("{owner} has no `{}`", field.name))
        .at(field.span)
        .label(field.span, "not found")
}
