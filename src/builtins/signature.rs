//! Reads a built-in's parameters from its signature, and binds a call to them.

use super::{Builtin, Call, habits};
use crate::emit::{Argument, Builder, Checked, Parameter, Ty, Val};
use crate::value::DType;

impl Builtin {
    pub fn name(&self) -> &'static str {
        self.signature.split('(').next().unwrap_or_default()
    }

    /// Each parameter with the text of its default.
    pub fn parameters(&self) -> Vec<(Parameter<'static>, Option<&'static str>)> {
        let list = &self.signature[self.name().len() + 1..self.signature.len() - 1];
        let mut by_name_only = false;
        let parameter = |text: &'static str| {
            by_name_only |= text == "*";
            let (name, default) =
                text.split_once('=').map_or((text, None), |(name, default)| (name, Some(default)));
            let required = default.is_none() && !name.ends_with('?');
            (text != "*").then_some((
                Parameter { name: name.trim_end_matches('?'), required, by_name_only },
                default,
            ))
        };
        list.split_terminator(", ").filter_map(parameter).collect()
    }

    pub fn bind(&self, b: &mut Builder, args: &[Argument]) -> Checked<Call> {
        let mut call = Call { name: self.name(), named: Vec::new(), rest: Vec::new() };
        let (mut parameters, mut args) = (self.parameters(), args);
        if parameters.first().is_some_and(|(parameter, _)| parameter.name.ends_with("...")) {
            call.rest = args
                .iter()
                .take_while(|arg| arg.name.is_none())
                .map(|arg| arg.val.clone())
                .collect();
            args = &args[call.rest.len()..];
            parameters.remove(0);
        }
        let specs: Vec<_> = parameters.iter().map(|(parameter, _)| *parameter).collect();
        habits::catch(b, call.name, &specs, args)?;
        let matched = b.match_arguments(call.name, self.signature, &specs, args)?;
        for ((parameter, default), index) in parameters.into_iter().zip(matched) {
            let val = index
                .map(|index| args[index].val.clone())
                .or_else(|| default.map(|text| literal(b, text)));
            call.named.extend(val.map(|val| (parameter.name, val)));
        }
        Ok(call)
    }
}

fn literal(b: &mut Builder, text: &str) -> Val {
    match text {
        "none" => b.leafless(Ty::NONE),
        _ if let Some(dtype) = DType::from_name(text) => b.leafless(Ty::DType(dtype)),
        _ if let Ok(value) = text.parse() => b.bool(value),
        _ if let Ok(value) = text.parse() => b.int(value),
        _ if let Ok(value) = text.parse() => b.float(value),
        _ => b.string(text.trim_matches('"')),
    }
}
