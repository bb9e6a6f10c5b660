//! Matching a call's arguments to parameters, for built-ins and the user's functions alike.

use super::{Builder, Checked, Val};
use crate::diagnostic::{Code, Diagnostic, closest, counted};
use crate::syntax::ast::Ident;

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<Ident>,
    pub val: Val,
}

impl From<Val> for Argument {
    fn from(val: Val) -> Self {
        Self { name: None, val }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'p> {
    pub name: &'p str,
    pub required: bool,
    pub by_name_only: bool,
}

impl Builder<'_> {
    /// For each parameter, the index of its argument. `signature` is shown when they do not match.
    pub fn match_arguments(
        &mut self,
        function: &str,
        signature: &str,
        params: &[Parameter],
        args: &[Argument],
    ) -> Checked<Vec<Option<usize>>> {
        let error = |message: String| {
            Diagnostic::error(Code::Arguments, message).note(format!("it is `{signature}`"))
        };
        let mut matched = vec![None; params.len()];
        for (index, arg) in args.iter().enumerate() {
            let slot = match &arg.name {
                Some(ident) => params.iter().position(|param| *param.name == *ident.name),
                None => params.get(index).filter(|param| !param.by_name_only).map(|_| index),
            };
            match (slot, &arg.name) {
                (Some(slot), _) if matched[slot].is_none() => matched[slot] = Some(index),
                (Some(slot), _) => {
                    let error = error(format!(
                        "`{}` is given twice in this call of `{function}`",
                        params[slot].name
                    ));
                    let earlier =
                        matched[slot].map_or(arg.val.span, |earlier| args[earlier].val.span);
                    return self.fail(
                        error
                            .label(earlier, "first here")
                            .label(arg.val.span, "and again here")
                            .at(arg.val.span),
                    );
                }
                (None, Some(Ident { name, span })) => {
                    let error = error(format!("`{function}` has no parameter named `{name}`"))
                        .at(*span)
                        .label(*span, "unknown name");
                    return self.fail(match closest(name, params.iter().map(|param| param.name)) {
                        Some(meant) => {
                            error.help(format!("did you mean `{meant}`?")).fix(*span, meant)
                        }
                        None => error,
                    });
                }
                (None, None) => {
                    let (span, most) = (arg.val.span, counted(index, "argument"));
                    let error = error(format!("`{function}` takes at most {most} by position"))
                        .at(span)
                        .label(span, "one too many");
                    return self.fail(match params.get(index) {
                        Some(Parameter { name, .. }) => {
                            let named = format!("{name}={}", self.sources.snippet(span));
                            error
                                .help(format!("give it by name: `{name}={}`", self.quote(span)))
                                .fix(span, named)
                        }
                        None => error,
                    });
                }
            }
        }
        let missing =
            params.iter().zip(&matched).filter(|(param, arg)| param.required && arg.is_none());
        let missing: Vec<_> = missing.map(|(param, _)| format!("`{}`", param.name)).collect();
        if !missing.is_empty() {
            let missing = missing.join(" and ");
            return self.fail(
                error(format!("this call of `{function}` lacks {missing}"))
                    .label(self.span, format!("needs {missing}")),
            );
        }
        Ok(matched)
    }
}
