//! The open documents, and what the checker has found in each.

use super::lines::Lines;
use super::uri;
use crate::check::survey::identity;
use crate::diagnostic::Span;
use crate::session::analysis::Analysis;
use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Default)]
pub struct Workspace {
    documents: HashMap<Uri, Document>,
    /// The documents that have been opened, edited or closed since the last check.
    edited: HashSet<Uri>,
}

struct Document {
    text: String,
    version: i32,
    path: Option<PathBuf>,
    /// `None` when it is out of date.
    analysis: Option<Analysis>,
}

impl Document {
    /// The checker would drop a byte order mark, but the editor counts it as it does a space.
    fn script(&self) -> Arc<str> {
        self.text
            .strip_prefix('\u{feff}')
            .map_or(self.text[..].into(), |rest| format!(" {rest}").into())
    }

    fn identity(&self) -> Option<PathBuf> {
        self.path.as_deref().map(identity)
    }
}

impl Workspace {
    pub fn open(&mut self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        let document = Document { text, version, path: uri::to_path(&uri), analysis: None };
        self.documents.insert(uri.clone(), document);
        self.note_edit(uri);
    }

    pub fn change(&mut self, params: lsp::DidChangeTextDocumentParams) {
        let uri = params.text_document.text_document_identifier.uri;
        let Some(document) = self.documents.get_mut(&uri) else { return };
        for change in params.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(&document.text);
                    let [start, end] =
                        [part.range.start, part.range.end].map(|at| lines.offset(at));
                    document.text.replace_range(start.min(end)..start.max(end), &part.text);
                }
            }
        }
        (document.version, document.analysis) = (params.text_document.version, None);
        self.note_edit(uri);
    }

    pub fn close(&mut self, params: lsp::DidCloseTextDocumentParams) {
        self.documents.remove(&params.text_document.uri);
        self.note_edit(params.text_document.uri);
    }

    fn note_edit(&mut self, uri: Uri) {
        self.edited.insert(uri);
        self.forget_imports();
    }

    /// Has each document that imports a file checked again.
    pub fn forget_imports(&mut self) {
        for document in self.documents.values_mut() {
            document.analysis.take_if(|analysis| analysis.survey.imports_files);
        }
    }

    /// Brings every analysis up to date. Gives the documents that have new diagnostics, and
    /// whether one of them was not itself edited.
    pub fn check(&mut self) -> (Vec<Uri>, bool) {
        let edited = std::mem::take(&mut self.edited);
        let stale = self.documents.iter().filter(|(_, document)| document.analysis.is_none());
        let mut uris =
            Vec::from_iter(stale.map(|(uri, _)| uri).filter(|uri| !edited.contains(uri)).cloned());
        let importers_too = !uris.is_empty();
        uris.extend(edited);
        uris.sort_by(|a, b| a.0.cmp(&b.0));
        if uris.is_empty() {
            return (uris, false);
        }
        let buffer = |document: &Document| Some((document.identity()?, document.script()));
        let buffers: HashMap<_, _> = self.documents.values().filter_map(buffer).collect();
        for uri in &uris {
            if let Some(document) = self.documents.get_mut(uri) {
                let analysis =
                    Analysis::new(&document.script(), document.path.as_deref(), buffers.clone());
                document.analysis = Some(analysis);
            }
        }
        (uris, importers_too)
    }

    pub fn version(&self, uri: &Uri) -> Option<i32> {
        self.documents.get(uri).map(|document| document.version)
    }

    pub fn checked<'a>(&'a self, uri: &'a Uri) -> Option<Checked<'a>> {
        let analysis = self.documents.get(uri)?.analysis.as_ref()?;
        Some(Checked { workspace: self, uri, analysis, lines: Lines::new(analysis.text()) })
    }
}

/// An open document, with what is known of it.
pub struct Checked<'a> {
    workspace: &'a Workspace,
    uri: &'a Uri,
    pub analysis: &'a Analysis,
    pub lines: Lines<'a>,
}

impl Checked<'_> {
    /// `None` in the standard library, which has no files.
    pub fn location(&self, span: Span) -> Option<lsp::Location> {
        if span.source == self.analysis.source {
            return Some(lsp::Location { uri: self.uri.clone(), range: self.lines.range(span) });
        }
        let path = identity(self.analysis.file(span.source)?.path.as_ref()?);
        // The editor may know the file by another spelling.
        let mut documents = self.workspace.documents.iter();
        let open = documents.find(|(_, document)| document.identity().as_ref() == Some(&path));
        Some(lsp::Location {
            uri: open.map_or_else(|| uri::from_path(&path), |(uri, _)| uri.clone()),
            range: Lines::new(self.analysis.sources.text(span.source)).range(span),
        })
    }
}
