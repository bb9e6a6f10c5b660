//! Calls, of whatever kind of function.

use super::Checker;
use crate::builtins::{self, Rule};
use crate::diagnostic::{Code, Diagnostic};
use crate::emit::{Argument, Callee, Checked, Failed, Group, Ty, Val};
use crate::syntax::ast::{self, Expr, ExprKind};

impl Checker<'_> {
    pub(super) fn call(&mut self, callee: &Expr, args: &[ast::Argument]) -> Checked<Val> {
        let function = match &callee.kind {
            ExprKind::Name(name) => self.at(callee.span, |checker| checker.callee(name)),
            ExprKind::Access(base, ast::Access::Field(member))
                if let Some(module) = self.module_named(base) =>
            {
                self.at(callee.span, |checker| checker.member(module, base.span, member, true))
            }
            _ => self.expr(callee),
        };
        let function =
            function.and_then(|function| self.b.present(&Val { span: callee.span, ..function }));
        if let (Ok(Val { ty: Ty::DType(dtype), .. }), [ast::Argument { name: None, value }]) =
            (&function, args)
            && let ExprKind::Matrix(rows) = &value.kind
        {
            return self.literal(rows, Some(*dtype));
        }
        let vals = self.exprs(args.iter().map(|arg| &arg.value));
        let is_plain = |function: &Val| matches!(function.ty, Ty::Group(Group::Function(Callee::Builtin(name)), _) if name != "assert");
        // A call that cannot be checked may have tested any size.
        self.b.frame.tested_all |= self.generic
            && (function.is_err() || vals.is_err())
            && !function.as_ref().is_ok_and(is_plain);
        let (function, vals) = (function?, vals?);
        self.refuse_axis_by_position(&function, args, &vals)?;
        let args: Vec<_> = args
            .iter()
            .zip(vals)
            .map(|(arg, val)| Argument { name: arg.name.clone(), val })
            .collect();
        self.call_value(&function, &args)
    }

    pub(super) fn call_value(&mut self, function: &Val, args: &[Argument]) -> Checked<Val> {
        match &function.ty {
            Ty::Group(Group::Function(Callee::User(closure)), _) => {
                self.call_user(closure, function, args)
            }
            Ty::Group(Group::Function(Callee::Builtin(name)), _) => self.call_builtin(name, args),
            Ty::Group(Group::Function(Callee::Derived(kind, wrt)), _) => {
                self.call_derived(*kind, *wrt, &function.fields()[0].1, args)
            }
            Ty::DType(dtype) => self.call_builtin(dtype.name(), args),
            Ty::Matrix(_) | Ty::List(_) | Ty::Group(Group::Tuple, _) => {
                let call = self.b.span;
                let inside = self
                    .b
                    .sources
                    .snippet(call)
                    .get((function.span.end - call.start) as usize..)
                    .unwrap_or("");
                let inside = inside.trim().trim_start_matches('(').strip_suffix(')').unwrap_or("…");
                let indexed = format!("{}[{inside}]", self.b.sources.snippet(function.span));
                let error = Diagnostic::error(
                    Code::Habit,
                    format!(
                        "{} is indexed with square brackets, not called",
                        self.b.describe(&function.ty)
                    ),
                );
                let error = error.label(function.span, self.b.show(&function.ty));
                self.b.fail(error.help(format!("write `{indexed}`, and count from 0")))
            }
            _ => self.b.mistyped(function, "a function"),
        }
    }

    pub(super) fn call_builtin(&mut self, name: &str, args: &[Argument]) -> Checked<Val> {
        let builtin = builtins::find(name).ok_or(Failed)?;
        let call = builtin.bind(&mut self.b, args)?;
        if name == "arg"
            && call.get("default").is_none()
            && matches!(call["name"].ty, Ty::Str(Some(_)))
            && let Some(text) = self.any_script_argument()
        {
            return Ok(text);
        }
        match builtin.rule {
            Rule::Direct(rule) => rule(&mut self.b, &call),
            Rule::Map => self.map(&call["f"], &call["xs"]),
            Rule::Derive(kind) => self.derive(kind, &call["f"], call.get("wrt")),
            Rule::Source(rule) => {
                let (name, args) = rule(&mut self.b, &call)?;
                let closure = self.prelude_function(name)?;
                let args: Vec<_> = args.into_iter().map(Argument::from).collect();
                self.call_value(
                    &Val::group(Group::Function(Callee::User(closure)), Vec::new(), self.b.span),
                    &args,
                )
            }
        }
    }

    /// A value that can be called.
    pub(super) fn function_argument(&mut self, val: &Val) -> Checked<Val> {
        let function = self.b.present(val)?;
        if function.ty.is_function() {
            Ok(function)
        } else {
            self.b.mistyped(&function, "a function")
        }
    }

    fn map(&mut self, function: &Val, items: &Val) -> Checked<Val> {
        let (function, items) = (self.function_argument(function)?, self.b.present(items)?);
        match &items.ty {
            Ty::Group(Group::Tuple, _) => {
                let results = items
                    .fields()
                    .into_iter()
                    .map(|(_, item)| self.call_value(&function, &[item.into()]));
                let results = results.collect::<Checked<_>>()?;
                self.b.within_limits(Val::tuple(results, self.b.span))
            }
            Ty::List(None) => Ok(items),
            Ty::List(_) => {
                let len = self.b.len(&items);
                let mapping = self.b.begin_mapping(&len, &self.b.leafless(Ty::NONE));
                let item = self.b.item(&items, &mapping.index).written_as(&items);
                let mut result = self.call_value(&function, &[item.into()]);
                if std::mem::take(&mut self.b.frame.stopped) {
                    // The list may be empty, so a function that never returns need not end the path.
                    result = Ok(self.b.leafless(Ty::NONE));
                }
                let turn = result.map(|result| (result, mapping.state.clone()));
                let (list, _) = self.b.end_mapping(mapping, turn)?;
                self.b.within_limits(list)
            }
            _ => {
                let error = self.b.type_error(&items, "a tuple or a list");
                self.b.fail(if items.mat().is_some() { error.help("operators and elementwise functions already apply to every entry of a matrix") } else { error })
            }
        }
    }

    /// `max(X, 0)` aggregates in NumPy, and is elementwise in MATLAB.
    fn refuse_axis_by_position(
        &mut self,
        function: &Val,
        args: &[ast::Argument],
        vals: &[Val],
    ) -> Checked<()> {
        let Ty::Group(Group::Function(Callee::Builtin(name @ ("max" | "min"))), _) = function.ty
        else {
            return Ok(());
        };
        let ([ast::Argument { name: None, .. }, ast::Argument { name: None, value }], [matrix, _]) =
            (args, vals)
        else {
            return Ok(());
        };
        let ty = matrix.assumed_present().ty;
        let (Some(literal @ (0 | 1)), Ty::Matrix(_)) = (value.int_literal(), ty) else {
            return Ok(());
        };
        let (text, lane) = (self.b.quote(matrix.span), ["column", "row"][literal as usize]);
        let error = Diagnostic::error(
            Code::Ambiguous,
            format!("this {literal} could be an axis, or a number to compare each entry with"),
        )
        .label(value.span, "axis or number?")
        .help(format!("for the {name} of each {lane}, write `{name}({text}, axis={literal})`"))
        .help(format!("to compare each entry with {literal}, write `{name}({literal}, {text})`"));
        let swapped = format!("{literal}, {}", self.b.sources.snippet(matrix.span));
        let error = error.fix(value.span, format!("axis={literal}"));
        self.b.fail(error.fix(matrix.span.to(value.span), swapped))
    }
}
