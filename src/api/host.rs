//! Functions written in Rust.

use super::header::{annotated_type, header, parameters};
use super::read::{Fields, FromValue};
use super::value::{describe, make_readable};
use super::{Error, Transcript, Value};
use crate::backend::Fault;
use crate::check::Modules;
use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::emit::{Field, Ty};
use crate::ir::HostFunction;
use crate::syntax::ast::{AnnotationKind, Name};
use crate::value::{self, DType, Memory};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

type Body = dyn Fn(&Arguments) -> Result<Value<'static>, Box<dyn std::error::Error + Send + Sync>>
    + Send
    + Sync;

/// The arguments of one call of a host function. They match its signature.
#[derive(Debug)]
pub struct Arguments(Fields);

impl Arguments {
    /// The argument of this parameter.
    ///
    /// # Errors
    /// When there is no such parameter, or it is not a `T`.
    pub fn get<'a, T: FromValue<'a>>(&'a self, name: &str) -> Result<T, Error> {
        self.0.get(name)
    }
}

struct Function {
    name: Name,
    params: Arc<[Field]>,
    result: Ty,
    body: Box<Body>,
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl HostFunction for Function {
    fn name(&self) -> &str {
        &self.name
    }

    fn call(
        &self,
        leaves: Vec<value::Value>,
        memory: &Memory,
    ) -> Result<Option<value::Value>, Diagnostic> {
        leaves.iter().try_for_each(|leaf| make_readable(leaf, memory))?;
        let args =
            Arguments(Fields { owner: "this function", fields: self.params.clone(), leaves });
        let error = |what: String| Diagnostic::error(Code::Host, format!("`{}` {what}", self.name));
        // The function sees the run only through `args`, which it cannot change.
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            (self.body)(&args).map_err(|cause| match cause.downcast_ref::<Error>() {
                Some(own) => own.messages()[0].text.clone(),
                None => cause.to_string(),
            })
        }));
        let outcome = outcome.map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            error(format!("panicked: {}", text.unwrap_or("no reason was given")))
        })?;
        let mut result = outcome.map_err(|cause| error(format!("failed: {cause}")))?;
        if !result.conform(&self.result) {
            let (declared, found) = (super::value::kind(&self.result), describe(&result.inner));
            return Err(error(format!("is declared to give {declared}, but it gave {found}")));
        }
        let result = result.counted(memory).map_err(Fault::from)?;
        Ok((self.result != Ty::NONE).then_some(result))
    }
}

pub fn define(
    signature: &str,
    body: Box<Body>,
    modules: &mut Modules,
    sources: &mut Sources,
) -> Result<(), Error> {
    // As a library's, its messages point at the script's call.
    let source = sources.add_library("<host function>", &format!("fn {signature} {{}}"));
    let read = || {
        let mut definition = header(source, sources)?;
        let params = parameters(&definition)?;
        let result = definition.result.as_ref().map_or(Ok(Ty::NONE), annotated_type)?;
        // Rust needs one element type, where mx would take any.
        for annotation in definition.params.iter_mut().flat_map(|param| &mut param.annotation) {
            if let AnnotationKind::Matrix { dtype, .. } = &mut annotation.kind {
                dtype.get_or_insert(DType::F64);
            }
        }
        Ok((definition, params, result))
    };
    let (definition, params, result) =
        read().map_err(|error| Error::new(vec![error], sources, Transcript::default()))?;
    let name = definition.name.as_ref().map(|ident| ident.name.clone()).unwrap_or_default();
    modules.define_host(definition.into(), Arc::new(Function { name, params, result, body }));
    Ok(())
}
