//! The user's functions: what a call passes in, and how a body is checked.

use super::annotation::Subject;
use super::key::{Input, Target};
use super::scope::{self, Binding, Exit, Exits, RESULT, Scope};
use super::{Checker, Var};
use crate::diagnostic::Span;
use crate::emit::{Argument, Callee, Checked, Closure, Failed, Frame, Group, Parameter, Ty, Val};
use crate::ir::Op;
use crate::syntax::ast::Param;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

impl Checker<'_> {
    pub(super) fn call_user(
        &mut self,
        closure: &Closure,
        function: &Val,
        args: &[Argument],
    ) -> Checked<Val> {
        let definition = &closure.definition;
        let parameter = |param: &'_ Param| {
            (param.name.name.clone(), param.default.is_none(), param.by_name_only)
        };
        let params: Vec<_> = definition.params.iter().map(parameter).collect();
        let params: Vec<_> = params
            .iter()
            .map(|(name, required, by_name_only)| Parameter {
                name,
                required: *required,
                by_name_only: *by_name_only,
            })
            .collect();
        let header = Span { end: definition.body.span.start, ..definition.span };
        let signature =
            self.b.sources.snippet(header).split_whitespace().collect::<Vec<_>>().join(" ");
        let matched = self.b.match_arguments(&closure.name(), &signature, &params, args)?;

        let captured =
            function.fields().into_iter().map(|(name, val)| (Input::Captured(name), val));
        let given = definition.params.iter().zip(matched).filter_map(|(param, index)| {
            Some((Input::Parameter(param.name.name.clone()), args[index?].val.clone()))
        });
        let mut inputs: Vec<_> = captured.chain(given).collect();
        inputs.extend(
            self.globals_for([function].into_iter().chain(args.iter().map(|arg| &arg.val))),
        );
        let call = self.specialize(Target::User(closure.clone()), inputs)?;
        self.emit_call(&call, Op::Call(call.function), &[]).map(|(val, _)| val)
    }

    /// The top-level variables that the functions among `vals` may read, as they are now.
    pub(super) fn globals_for<'v>(
        &mut self,
        vals: impl IntoIterator<Item = &'v Val>,
    ) -> Vec<(Input, Val)> {
        let mut closures = Vec::new();
        vals.into_iter().for_each(|val| collect_closures(&val.ty, &mut closures));
        let mut globals = BTreeMap::new();
        while let Some(closure) = closures.pop() {
            for var in self.reachable_variables(&closure).iter() {
                if let (false, Some(val)) = (globals.contains_key(var), self.global(var)) {
                    collect_closures(&val.ty, &mut closures);
                    globals.insert(var.clone(), val);
                }
            }
        }
        globals.into_iter().map(|(var, val)| (Input::Global(var), val)).collect()
    }

    /// The top-level variables named in a function, or in the named functions that it names.
    pub(super) fn reachable_variables(&mut self, closure: &Closure) -> Rc<[Var]> {
        if let Some(known) = self.reachable.get(&closure.definition.span) {
            return known.clone();
        }
        let (mut pending, mut seen, mut found) =
            (vec![closure.clone()], BTreeSet::from([closure.definition.span]), BTreeSet::new());
        while let Some(Closure { definition, module, neighbours }) = pending.pop() {
            // Past a limit no body is checked, so nothing needs them.
            if self.within_budget().is_err() {
                return Rc::default();
            }
            if let Some(known) = self.reachable.get(&definition.span) {
                found.extend(known.iter().cloned());
                continue;
            }
            let usage = self.usage(&definition);
            let imports = &self.modules.get(module).imports;
            let members = usage
                .members
                .iter()
                .filter_map(|(base, member)| Some((*imports.get(base)?, member, false)));
            for (module, name, is_local) in usage
                .mentioned
                .iter()
                .map(|name| (module, name, usage.is_local(name)))
                .chain(members)
            {
                let var = Var { module, name: name.clone() };
                found.extend(Some(var).filter(|var| !is_local && self.is_top_level_variable(var)));
                let nested = neighbours
                    .iter()
                    .filter(|nested| nested.name.as_ref().is_some_and(|own| own.name == *name));
                let nested = nested.map(|definition| Closure {
                    definition: definition.clone(),
                    module,
                    neighbours: neighbours.clone(),
                });
                let named = nested.chain(self.modules.get(module).functions.get(name).cloned());
                pending.extend(named.filter(|closure| seen.insert(closure.definition.span)));
            }
        }
        self.reachable
            .entry(closure.definition.span)
            .insert_entry(found.into_iter().collect())
            .get()
            .clone()
    }

    /// Runs `check` in a new function that has captured, and can read, what `inputs` says.
    pub(super) fn in_function<T>(
        &mut self,
        closure: Option<&Closure>,
        inputs: &[(Input, Val)],
        check: impl FnOnce(&mut Self) -> T,
    ) -> (Frame, T) {
        let mut function = scope::Function {
            closure: closure.map(|closure| (closure.clone(), self.usage(&closure.definition))),
            captured: Vec::new(),
            globals: HashMap::new(),
            entry: Default::default(),
        };
        for (input, val) in inputs {
            match input {
                Input::Captured(name) => function.captured.push((name.clone(), val.clone())),
                Input::Global(var) => {
                    self.b.name_value(val, &var.name);
                    function.globals.insert(var.clone(), val.clone());
                }
                Input::Parameter(_) | Input::Argument(_) => {}
            }
        }
        let captured = function.captured.clone();
        let scope = Scope::of_function(
            closure.map_or(self.scope.module, |closure| closure.module),
            function,
        );
        let (outer_scope, outer_frame) =
            (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.b.frame));
        self.b.head_checkpoint();
        captured.into_iter().for_each(|(name, val)| self.set(&name, val, None));
        let result = self.at(closure.map_or(self.b.span, |closure| closure.definition.span), check);
        if let Some(reports) = self.scope.blind_from.filter(|_| self.generic) {
            self.b.frame.reports.truncate(reports);
        }
        self.scope = outer_scope;
        (std::mem::replace(&mut self.b.frame, outer_frame), result)
    }

    /// Checks a function's body in the current scope. `argument` gives each parameter's value.
    pub(super) fn function_body(
        &mut self,
        closure: &Closure,
        argument: &mut dyn FnMut(&mut Self, &Param) -> Checked<Val>,
    ) {
        let definition = &closure.definition;
        let usage = self.usage(definition);
        self.refuse_duplicates(&usage.functions);
        for param in &definition.params {
            let mut val = argument(self, param);
            if let Ok(val) = &val {
                self.b.name_value(val, &param.name.name);
            }
            if let Some(annotation) = &param.annotation {
                val = self.annotate_parameter(param, annotation, val);
            }
            let val = self.agree_with_size(&param.name, val);
            let bound = self.bind(&param.name, val);
            self.recover(&bound);
        }
        let entry = self.scope.path.clone();
        self.scope.function.iter_mut().for_each(|function| function.entry = entry.clone());
        let val = self.value_of_body(definition);
        self.give(val);
    }

    /// Returns from the current function.
    pub(super) fn give(&mut self, mut value: Checked<Val>) {
        if !self.flows() {
            return;
        }
        let definition = self
            .scope
            .function
            .as_ref()
            .and_then(|function| Some(function.closure.as_ref()?.0.definition.clone()));
        if let Some(annotation) =
            definition.as_ref().and_then(|definition| definition.result.as_ref())
        {
            let entry = self
                .scope
                .function
                .as_ref()
                .map(|function| function.entry.clone())
                .unwrap_or_default();
            let here = std::mem::replace(&mut self.scope.path, entry);
            value = self.annotate(Subject::Result, annotation, value);
            self.scope.path = here;
        }
        let val = value.unwrap_or_else(|Failed| self.poison());
        self.scope.path.set(RESULT, Binding::of(val));
        self.scope.path.exits = Exits::only(Exit::Return);
    }
}

fn collect_closures(ty: &Ty, closures: &mut Vec<Closure>) {
    ty.walk(&mut |ty| {
        if let Ty::Group(Group::Function(Callee::User(closure)), _) = ty {
            closures.push(closure.clone());
        }
    });
}
