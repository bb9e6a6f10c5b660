//! What may be typed next: completions, and the signature of the call that is open.

use super::navigate::markdown;
use super::place::Place;
use super::workspace::Workspace;
use crate::cli::cursor::{Argument, Before, Wanted};
use crate::diagnostic::Span;
use crate::session::names::Meaning;
use crate::syntax::is_keyword;
use gen_lsp_types::{self as lsp, CompletionItem, CompletionItemKind as Kind};

pub fn words(
    workspace: &Workspace,
    params: lsp::CompletionParams,
) -> Option<lsp::CompletionResponse> {
    let place = Place::new(workspace, &params.text_document_position_params)?;
    let (typed, mut items): (_, Vec<_>) = match place.before().complete(&place.view.names) {
        Wanted::Words { typed, words, owners } => (
            typed,
            words.into_iter().map(|word| describe(&place, owners.as_deref(), word)).collect(),
        ),
        Wanted::Path { typed, is_import: true } => {
            let (folder, name) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
            (name, importable(&place, folder, name)?)
        }
        Wanted::Path { is_import: false, .. } => return None,
    };
    let replaced =
        Span::new(place.checked.analysis.source, place.offset - typed.len(), place.offset);
    let range = place.checked.lines.range(replaced);
    for item in &mut items {
        let edit = lsp::TextEdit { range, new_text: item.label.clone() };
        item.text_edit = Some(lsp::CompletionItemTextEdit::TextEdit(edit));
    }
    Some(lsp::CompletionResponse::CompletionItemList(items))
}

fn describe(place: &Place, owners: Option<&[&str]>, word: String) -> CompletionItem {
    let (names, path) = (&place.view.names, [owners.unwrap_or_default(), &[&word]].concat());
    let mut item = CompletionItem::default();
    item.kind = Some(match (names.meaning(&path), names.function(&path)) {
        _ if word.ends_with('=') => Kind::Property,
        _ if is_keyword(&word) => Kind::Keyword,
        _ if owners.is_none() => Kind::Module,
        (Some(Meaning::Module(_)), _) => Kind::Module,
        (Some(Meaning::Value(ty)), function) if !ty.is_function() || function.is_none() => {
            let Some(definition) = place.view.definition(&path) else {
                return CompletionItem { label: word, kind: Some(Kind::Field), ..item };
            };
            let types = place.checked.analysis.types(definition.ident.span);
            item.detail = (!types.is_empty()).then(|| types.join(" | "));
            Kind::Variable
        }
        (_, Some(function)) => {
            item.detail = Some(function.signature);
            item.documentation = Some(lsp::Documentation::MarkupContent(markdown(function.help)));
            Kind::Function
        }
        (_, None) => Kind::Constant,
    });
    CompletionItem { label: word, ..item }
}

/// The scripts and folders that start with `typed`, in a folder that is named from the document's.
fn importable(place: &Place, folder: &str, typed: &str) -> Option<Vec<CompletionItem>> {
    let analysis = place.checked.analysis;
    let folder = analysis.file(analysis.source)?.path.as_ref()?.parent()?.join(folder);
    let item = |entry: std::fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.starts_with(typed))?;
        let (label, kind) = match entry.path().is_dir() {
            true => (name + "/", Kind::Folder),
            false => (Some(name).filter(|name| name.ends_with(".mx"))?, Kind::File),
        };
        Some(CompletionItem { label, kind: Some(kind), ..Default::default() })
    };
    let mut items: Vec<_> = folder.read_dir().ok()?.flatten().filter_map(item).collect();
    items.sort_by(|a, b| a.label.cmp(&b.label));
    Some(items)
}

pub fn signature(
    workspace: &Workspace,
    params: lsp::SignatureHelpParams,
) -> Option<lsp::SignatureHelp> {
    let place = Place::new(workspace, &params.text_document_position_params)?;
    let before = place.before();
    let mut calls = before.calls().flatten();
    let (function, call) =
        calls.find_map(|call| Some((place.view.names.function(&call.path)?, call)))?;
    let label = &function.signature;
    let mut parameters = Before::new(label).first_items();
    parameters.retain(|parameter| !parameter.bytes.is_empty());
    let by_position = parameters.iter().take_while(|own| own.first_token != "*").count();
    parameters.retain(|parameter| parameter.first_token != "*");

    let Argument { first_token, is_named, .. } = call.arguments.last()?;
    let active = match parameters.first() {
        _ if *is_named => parameters.iter().position(|own| own.first_token == *first_token),
        Some(first) if label[first.bytes.clone()].ends_with("...") => Some(0),
        _ => Some(call.arguments.len() - 1).filter(|&index| index < by_position),
    };
    let information = |Argument { bytes, .. }: &Argument| {
        // Editors disagree on the unit of offsets, but a search for the text may hit another name.
        let label = match label.is_ascii() {
            true => lsp::ParameterInformationLabel::Tuple((bytes.start as u32, bytes.end as u32)),
            false => lsp::ParameterInformationLabel::String(label[bytes.clone()].into()),
        };
        lsp::ParameterInformation { label, documentation: None }
    };
    let signature = lsp::SignatureInformation {
        label: label.clone(),
        documentation: Some(lsp::Documentation::MarkupContent(markdown(function.help.clone()))),
        parameters: Some(parameters.iter().map(information).collect()),
        active_parameter: None,
    };
    // Editors mark nothing for a number past the last, but the first for no number.
    let active = lsp::ActiveParameter::Int(active.unwrap_or(parameters.len()) as u32);
    Some(lsp::SignatureHelp {
        signatures: vec![signature],
        active_signature: Some(0),
        active_parameter: Some(active),
    })
}
