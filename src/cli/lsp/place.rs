//! A cursor in a document, and the code that leads up to it.

use super::workspace::{Checked, Workspace};
use crate::cli::cursor::Before;
use crate::diagnostic::Span;
use crate::session::analysis::View;
use crate::syntax::words::{Class, bracket_balance};
use gen_lsp_types::TextDocumentPositionParams;

pub struct Place<'a> {
    pub checked: Checked<'a>,
    pub offset: usize,
    pub view: View<'a>,
}

/// The name that a cursor is on, or just after.
pub struct Word<'a> {
    pub span: Span,
    pub role: Role<'a>,
}

pub enum Role<'a> {
    /// It ends this chain of names, and a `(` follows.
    Called(Vec<&'a str>),
    Read(Vec<&'a str>),
    /// It names an argument of this function.
    Argument(Vec<&'a str>),
    /// It is a field of a record that has no name.
    Field,
}

impl<'a> Place<'a> {
    pub fn new(workspace: &'a Workspace, params: &'a TextDocumentPositionParams) -> Option<Self> {
        let checked = workspace.checked(&params.text_document.uri)?;
        let offset = checked.lines.offset(params.position);
        Some(Self { view: checked.analysis.view(offset), checked, offset })
    }

    pub fn before(&self) -> Before<'a> {
        statement_up_to(self.checked.analysis.text(), self.offset)
    }

    pub fn word(&self) -> Option<Word<'a>> {
        let analysis = self.checked.analysis;
        let text = analysis.text();
        let after = text[self.offset..].trim_start_matches(unicode_ident::is_xid_continue);
        let end = text.len() - after.len();
        let before = statement_up_to(text, end);
        let (Class::Name, name) = before.touching()? else { return None };
        let span = Span::new(analysis.source, end - name.len(), end);

        let after = after.trim_start_matches([' ', '\t']);
        let is_label = after.starts_with('=')
            && !after.starts_with("==")
            && Before::new(&text[..end]).starts_item()
            && analysis.definitions().all(|definition| definition.ident.span != span);
        let role = match before.last_path() {
            _ if is_label => before
                .calls()
                .next()
                .flatten()
                .map_or(Role::Field, |call| Role::Argument(call.path)),
            Some(path) if after.starts_with('(') => Role::Called(path),
            path => path.map_or(Role::Field, Role::Read),
        };
        Some(Word { span, role })
    }
}

/// The statement that `end` is in. Indentation says where it starts, since a bracket that another
/// statement has left open must not count.
fn statement_up_to(text: &str, end: usize) -> Before<'_> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let closes = |line: &str| line.trim_start_matches([' ', '\t']).starts_with([')', ']', '}']);
    let mut start = text[..end].rfind('\n').map_or(0, |newline| newline + 1);
    // A line that starts by closing a bracket is indented as the line that opened it.
    let mut closing = closes(&text[start..]);
    let mut least = indent(if closing { &text[start..] } else { &text[start..end] });
    let mut line_start = start;
    for line in text[..start].split_inclusive('\n').rev() {
        line_start -= line.len();
        let code = line.trim();
        if code.is_empty() || code.starts_with('#') || indent(line) >= least + usize::from(closing)
        {
            continue;
        }
        if code.ends_with('{') && !closing {
            break;
        }
        let opens = bracket_balance(line) > 0;
        if opens || closing {
            start = line_start;
        }
        closing = closes(line) || closing && !opens && indent(line) == least;
        least = indent(line);
    }
    Before::new(&text[start..end])
}
