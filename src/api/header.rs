//! A function's header, which declares both a host function and a compiled program's inputs.

use crate::check::declared_type;
use crate::diagnostic::{Code, Diagnostic, SourceId, Sources, Span};
use crate::emit::{Field, Ty};
use crate::syntax::{self, ast, ast::StatementKind};
use std::sync::Arc;

/// The one named function that a source must consist of.
pub fn header(source: SourceId, sources: &Sources) -> Result<ast::Function, Diagnostic> {
    let (mut file, errors) = syntax::parse(source, sources.text(source));
    errors.into_iter().next().map_or(Ok(()), Err)?;
    match file.statements.pop().map(|statement| statement.kind) {
        Some(StatementKind::Function(definition)) if file.statements.is_empty() => {
            Arc::into_inner(definition)
        }
        _ => None,
    }
    .ok_or_else(|| malformed(file.span, "this is not one name with its parameters"))
}

pub fn parameters(definition: &ast::Function) -> Result<Arc<[Field]>, Diagnostic> {
    let field = |param: &ast::Param| match &param.annotation {
        Some(annotation) => Ok((param.name.name.clone(), annotated_type(annotation)?)),
        None => Err(malformed(param.name.span, "this needs an annotation, such as `f64[n, d]`")),
    };
    definition.params.iter().map(field).collect()
}

pub fn annotated_type(annotation: &ast::Annotation) -> Result<Ty, Diagnostic> {
    declared_type(annotation)
        .ok_or_else(|| malformed(annotation.span, "a tuple cannot pass between Rust and mx"))
}

pub fn malformed(span: Span, message: &str) -> Diagnostic {
    Diagnostic::error(Code::Annotation, message).at(span).label(span, "declared here")
}
