//! The inputs and outputs that a compiled program declares.

use super::header::{header, malformed};
use super::session::is_name;
use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::syntax::ast::{self, AnnotationKind, ExprKind, Ident, StatementKind};
use std::collections::HashSet;

/// Writes the interface as a function, so that it is parsed and quoted as any other source is.
pub fn declare(
    inputs: &[(&str, &str)],
    outputs: &[&str],
    sources: &mut Sources,
) -> Result<ast::Function, Diagnostic> {
    let params: Vec<_> = inputs.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
    let text = format!("fn program({}) {{ {} }}", params.join(", "), outputs.join("; "));
    let header = header(sources.add("<interface>", &text), sources)?;
    if header.params.len() != inputs.len() || header.params.iter().any(|p| p.default.is_some()) {
        return Err(malformed(header.span, "each input must be one name and one annotation"));
    }
    require_names("input", inputs.iter().map(|(name, _)| *name))?;
    require_names("output", outputs.iter().copied())?;
    refuse_inputs_as_sizes(&header)?;
    Ok(header)
}

pub fn output_names(header: &ast::Function) -> Result<Vec<Ident>, Diagnostic> {
    let name = |statement: &ast::Statement| match &statement.kind {
        StatementKind::Expr(ast::Expr { kind: ExprKind::Name(name), span, .. }) => {
            Ok(Ident { name: name.clone(), span: *span })
        }
        _ => Err(malformed(statement.span, "an output must be the name of a variable")),
    };
    header.body.statements.iter().map(name).collect()
}

fn require_names<'a>(role: &str, names: impl Iterator<Item = &'a str>) -> Result<(), Diagnostic> {
    let mut seen = HashSet::new();
    for name in names {
        if !is_name(name) {
            let message = format!("an {role} must be the name of a variable, and {name:?} is not");
            return Err(Diagnostic::error(Code::Annotation, message));
        }
        if !seen.insert(name) {
            let message = format!("the {role} `{name}` is declared twice");
            return Err(Diagnostic::error(Code::Duplicate, message));
        }
    }
    Ok(())
}

/// A size's name is a variable too, so one of the two would replace the other.
fn refuse_inputs_as_sizes(header: &ast::Function) -> Result<(), Diagnostic> {
    let inputs: HashSet<_> = header.params.iter().map(|param| &param.name.name).collect();
    for annotation in header.params.iter().flat_map(|param| &param.annotation) {
        let AnnotationKind::Matrix { sizes, .. } = &annotation.kind else { continue };
        for size in sizes.iter() {
            if let ExprKind::Name(name) = &size.kind
                && inputs.contains(name)
            {
                let message = format!("`{name}` names both an input and a size");
                return Err(malformed(size.span, &message).help("rename one of them"));
            }
        }
    }
    Ok(())
}
