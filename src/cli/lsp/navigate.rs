//! What a name is: its shape beside it, more on hover, and where it is defined.

use super::place::{Place, Role};
use super::workspace::Workspace;
use crate::check::survey::{Definition, DefinitionKind};
use crate::diagnostic::Span;
use crate::emit::Ty;
use crate::session::names::{Function, Meaning};
use gen_lsp_types as lsp;

/// The most characters in a hint, and the most types of one name on hover.
const HINT_WIDTH: usize = 48;
const MAX_TYPES: usize = 8;

pub fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value }
}

/// One after each variable and parameter that has no annotation, where it is set.
pub fn hints(workspace: &Workspace, params: lsp::InlayHintParams) -> Option<Vec<lsp::InlayHint>> {
    let checked = workspace.checked(&params.text_document.uri)?;
    let [start, end] = [params.range.start, params.range.end].map(|at| checked.lines.offset(at));
    let hint = |definition: &Definition| {
        let (DefinitionKind::Variable, span) = (&definition.kind, definition.ident.span) else {
            return None;
        };
        let at = Some(span.end as usize).filter(|at| (start..=end).contains(at))?;
        let mut seen = checked.analysis.survey.types(span);
        seen.retain(|seen| !seen.ty.is_function() || matches!(seen.ty, Ty::DType(_)));
        let types = Vec::from_iter(seen.iter().map(|seen| &*seen.shown));
        let label = format!(": {}", Some(types).filter(|types| !types.is_empty())?.join(" | "));
        Some(lsp::InlayHint {
            position: checked.lines.position(at),
            label: lsp::Label::String(console::truncate_str(&label, HINT_WIDTH, "…").into()),
            kind: Some(lsp::InlayHintKind::Type),
            text_edits: None,
            tooltip: None,
            padding_left: None,
            padding_right: None,
            data: None,
        })
    };
    let mut hints: Vec<_> = checked.analysis.definitions().filter_map(hint).collect();
    hints.sort_by_key(|hint| hint.position);
    Some(hints)
}

pub fn hover(workspace: &Workspace, params: lsp::HoverParams) -> Option<lsp::Hover> {
    let place = Place::new(workspace, &params.text_document_position_params)?;
    let (word, names) = (place.word()?, &place.view.names);
    let page =
        |function: Function| format!("```mx\n{}\n```\n\n{}", function.signature, function.help);
    let text = match &word.role {
        Role::Called(path) | Role::Argument(path) => names.function(path).map(page),
        Role::Read(path) => match names.meaning(path) {
            Some(Meaning::Module(_)) => {
                let members = Vec::from_iter(names.members(path)).join("`, `");
                Some(format!("The module `{}` has `{members}`.", path.join(".")))
            }
            Some(Meaning::Value(ty)) if !ty.is_function() => None,
            _ => names.function(path).map(page),
        },
        Role::Field => None,
    };
    let text = text.or_else(|| types(&place, word.span, &word.role))?;
    Some(lsp::Hover {
        contents: lsp::Contents::MarkupContent(markdown(text.trim_end().into())),
        range: Some(place.checked.lines.range(word.span)),
    })
}

/// Where the checker has not come, a name has the type that its definition gave it.
fn types(place: &Place, span: Span, role: &Role) -> Option<String> {
    let analysis = place.checked.analysis;
    let mut types = analysis.types(span);
    if let (true, Role::Called(path) | Role::Read(path)) = (types.is_empty(), role) {
        types = analysis.types(place.view.definition(path)?.ident.span);
    }
    let name = analysis.sources.snippet(span);
    let lines: String = types.iter().take(MAX_TYPES).map(|ty| format!("{name}: {ty}\n")).collect();
    let more = if types.len() > MAX_TYPES { "…\n" } else { "" };
    (!types.is_empty()).then(|| format!("```mx\n{lines}{more}```"))
}

pub fn definition(
    workspace: &Workspace,
    params: lsp::DefinitionParams,
) -> Option<lsp::DefinitionResponse> {
    let place = Place::new(workspace, &params.text_document_position_params)?;
    let span = match place.checked.analysis.import_at(place.offset) {
        Some(file) => Span::new(file.source, 0, 0),
        None => defined_at(&place)?,
    };
    let location = place.checked.location(span)?;
    Some(lsp::DefinitionResponse::Definition(lsp::Definition::Location(location)))
}

fn defined_at(place: &Place) -> Option<Span> {
    let (word, names) = (place.word()?, &place.view.names);
    let is_data = |path: &[&str]| matches!(names.meaning(path), Some(Meaning::Value(ty)) if !ty.is_function() && *ty != Ty::Error);
    match word.role {
        // A call skips variables that are not functions.
        Role::Called(path) if is_data(&path) => names.function(&path)?.span,
        Role::Called(path) | Role::Read(path) => match place.view.definition(&path) {
            Some(definition) => Some(definition.ident.span),
            None => names.function(&path)?.span,
        },
        Role::Argument(path) => {
            let name = place.checked.analysis.sources.snippet(word.span);
            names.function(&path)?.parameters.into_iter().find(|(own, _)| own == name)?.1
        }
        Role::Field => None,
    }
}
