//! The checker's messages, and the fixes that they carry.

use super::workspace::{Checked, Workspace};
use crate::diagnostic::{Diagnostic, Fix, Label, Sources, quotable};
use gen_lsp_types::{self as lsp, CodeActionKind, DiagnosticSeverity};

/// A document that has been closed has none.
pub fn of(workspace: &Workspace, uri: lsp::Uri) -> lsp::PublishDiagnosticsParams {
    let all = |checked: Checked| {
        checked.analysis.diagnostics.iter().map(|found| convert(&checked, found)).collect()
    };
    let diagnostics = workspace.checked(&uri).map_or(Vec::new(), all);
    lsp::PublishDiagnosticsParams { version: workspace.version(&uri), uri, diagnostics }
}

fn convert(checked: &Checked, found: &Diagnostic) -> lsp::Diagnostic {
    let place = checked.analysis.place_of(found);
    let elsewhere = found.span.filter(|span| span.source != place.source);
    let origin = elsewhere.map(|span| format!("{}: ", checked.analysis.sources.location(span)));
    let mut message = origin.unwrap_or_default() + &found.message;
    message.extend(found.notes.iter().map(|note| format!("\nnote: {note}")));
    message.extend(found.help.iter().map(|help| format!("\nhelp: {help}")));

    let cause = elsewhere.map(|span| Label { span, text: found.message.clone() });
    let related = cause.iter().chain(&found.labels).filter_map(|Label { span, text }| {
        let location = checked.location(*span).filter(|_| !text.is_empty())?;
        Some(lsp::DiagnosticRelatedInformation { location, message: text.clone() })
    });
    lsp::Diagnostic {
        range: checked.lines.range(place),
        severity: Some(if found.is_error() {
            DiagnosticSeverity::Error
        } else {
            DiagnosticSeverity::Warning
        }),
        code: Some(lsp::Code::String(found.code.number().into())),
        source: Some("mx".into()),
        message: lsp::Message::String(message),
        related_information: Some(related.collect()),
        ..Default::default()
    }
}

/// Those of the diagnostics on the lines asked for.
pub fn fixes(
    workspace: &Workspace,
    params: lsp::CodeActionParams,
) -> Option<Vec<lsp::CodeActionResponse>> {
    let checked = workspace.checked(&params.text_document.uri)?;
    let is_wanted = params.context.only.is_none_or(|only| only.contains(&CodeActionKind::QuickFix));
    let (asked, mut actions) = (params.range, Vec::new());
    for found in checked.analysis.diagnostics.iter().filter(|_| is_wanted) {
        let shown = convert(&checked, found);
        if shown.range.start.line <= asked.end.line && asked.start.line <= shown.range.end.line {
            let own = found.fixes.iter().filter_map(|fix| action(&checked, fix, &found.fixes));
            actions.extend(own.map(|action| {
                let (diagnostics, is_preferred) =
                    (Some(vec![shown.clone()]), Some(found.fixes.len() == 1));
                lsp::CodeAction { diagnostics, is_preferred, ..action }.into()
            }));
        }
    }
    Some(actions)
}

fn action(checked: &Checked, fix: &Fix, fixes: &[Fix]) -> Option<lsp::CodeAction> {
    let lsp::Location { uri, range } = checked.location(fix.span)?;
    let edits = vec![lsp::TextEdit { range, new_text: fix.replacement.clone() }];
    let mut title = title(fix, fixes, &checked.analysis.sources);
    if fix.span.source != checked.analysis.source {
        title += &format!(" in {}", checked.analysis.sources.name(fix.span.source));
    }
    Some(lsp::CodeAction {
        title,
        kind: Some(CodeActionKind::QuickFix),
        edit: Some(lsp::WorkspaceEdit {
            changes: Some([(uri, edits)].into()),
            ..Default::default()
        }),
        ..Default::default()
    })
}

fn title(fix: &Fix, fixes: &[Fix], sources: &Sources) -> String {
    match [sources.snippet(fix.span), &fix.replacement].map(|text| quotable(text.trim())) {
        ["", ""] => "Replace it with a space".into(),
        ["", new] => format!("Insert `{new}`"),
        [old, ""] => format!("Remove `{old}`"),
        [old, new] => {
            // Two fixes may differ only in which `A` of `A @ A` they change.
            let twin = fixes.iter().find(|own| *own != fix && own.replacement == fix.replacement);
            let which = twin
                .map_or("", |twin| if fix.span < twin.span { "the first " } else { "the second " });
            format!("Replace {which}`{old}` with `{new}`")
        }
    }
}
