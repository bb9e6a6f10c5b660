//! `mx lsp`: answers an editor from the checker. It never runs a script.

mod complete;
mod diagnostics;
mod lines;
mod navigate;
mod place;
mod transport;
mod uri;
mod workspace;

use super::terminal::{Failure, Terminal};
use crate::diagnostic::{Code, Diagnostic};
use gen_lsp_types::{self as lsp, LspNotificationMethod as Told, LspRequestMethod as Asked};
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, from_value};
use transport::Incoming;
use workspace::Workspace;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Starting,
    Serving,
    ShutDown,
}

struct Server<'a> {
    terminal: &'a Terminal,
    stage: Stage,
    workspace: Workspace,
    /// How often the editor has been told to ask for hints again, if it can be told.
    refreshes: Option<i32>,
}

/// As the protocol asks, this fails unless the editor has sent `shutdown`.
pub fn run(terminal: &Terminal) -> Result<(), Failure> {
    let workspace = Workspace::default();
    let mut server = Server { terminal, stage: Stage::Starting, workspace, refreshes: None };
    let fail = |message: String| terminal.fail(&Diagnostic::error(Code::File, message));
    let unreadable = |cause| fail(format!("cannot read the editor's messages: {cause}"));
    let incoming = transport::listen().map_err(unreadable)?;
    loop {
        // Of a burst of edits, only the last is checked.
        let waiting = incoming.try_recv().ok();
        if waiting.is_none() {
            server.publish()?;
        }
        let Some(next) = waiting.or_else(|| incoming.recv().ok()) else { break };
        match next.map_err(unreadable)? {
            Incoming::Message(Message::Notification(told)) if told.method == "exit" => break,
            Incoming::Message(Message::Notification(told)) => server.heed(told)?,
            Incoming::Message(Message::Request(request)) => {
                server.publish()?;
                let response = server.answer(request);
                server.send(response)?;
            }
            Incoming::Message(Message::Response(_)) => {}
            Incoming::Malformed(Some(id), cause) => {
                server.send(Response::new_err(id, ErrorCode::InvalidRequest as i32, cause))?
            }
            Incoming::Malformed(None, cause) => server.log(&cause)?,
        }
    }
    match server.stage {
        Stage::ShutDown => Ok(()),
        _ => Err(fail("the editor left without a `shutdown` request".into())),
    }
}

impl Server<'_> {
    fn send(&self, message: impl Into<Message>) -> Result<(), Failure> {
        self.terminal.print(&transport::framed(&message.into()))
    }

    fn tell<N: lsp::Notification>(&self, params: N::Params) -> Result<(), Failure> {
        self.send(Notification::new(N::METHOD.as_str().into(), params))
    }

    fn log(&self, cause: &str) -> Result<(), Failure> {
        let message = format!("a malformed message was ignored: {cause}");
        let params = lsp::LogMessageParams { kind: lsp::MessageType::Error, message };
        self.tell::<lsp::LogMessageNotification>(params)
    }

    /// Checks the documents that may have changed, and sends their diagnostics.
    fn publish(&mut self) -> Result<(), Failure> {
        let (checked, importers_too) = self.workspace.check();
        for uri in checked {
            let params = diagnostics::of(&self.workspace, uri);
            self.tell::<lsp::PublishDiagnosticsNotification>(params)?;
        }
        let Some(count) = self.refreshes.filter(|_| importers_too) else { return Ok(()) };
        self.refreshes = Some(count.wrapping_add(1));
        self.send(Request::new(count.into(), Asked::WorkspaceInlayHintRefresh.as_str().into(), ()))
    }

    fn heed(&mut self, Notification { method, params }: Notification) -> Result<(), Failure> {
        let workspace = &mut self.workspace;
        let heeded = match Told::from(&*method) {
            _ if self.stage != Stage::Serving => Ok(()),
            Told::TextDocumentDidOpen => from_value(params).map(|told| workspace.open(told)),
            Told::TextDocumentDidChange => from_value(params).map(|told| workspace.change(told)),
            Told::TextDocumentDidClose => from_value(params).map(|told| workspace.close(told)),
            Told::TextDocumentDidSave | Told::WorkspaceDidChangeWatchedFiles => {
                workspace.forget_imports();
                Ok(())
            }
            _ => Ok(()),
        };
        heeded.or_else(|cause| self.log(&format!("{method}: {cause}")))
    }

    fn answer(&mut self, request: Request) -> Response {
        let (id, method) = (request.id.clone(), request.method.clone());
        let refuse = |code: ErrorCode, why: &str| {
            Response::new_err(id.clone(), code as i32, format!("{method}: {why}"))
        };
        match (self.stage, Asked::from(&*method)) {
            (Stage::Starting, Asked::Initialize) => {
                let refreshes = "/capabilities/workspace/inlayHint/refreshSupport";
                self.refreshes =
                    (request.params.pointer(refreshes) == Some(&Value::Bool(true))).then_some(0);
                self.stage = Stage::Serving;
                Response::new_ok(id, introduction())
            }
            (Stage::Starting, _) => {
                refuse(ErrorCode::ServerNotInitialized, "`initialize` comes first")
            }
            (Stage::ShutDown, _) => refuse(ErrorCode::InvalidRequest, "the server has shut down"),
            (_, Asked::Initialize) => refuse(ErrorCode::InvalidRequest, "it has been done"),
            (_, Asked::Shutdown) => {
                self.stage = Stage::ShutDown;
                Response::new_ok(id, ())
            }
            (_, Asked::TextDocumentInlayHint) => {
                self.with::<lsp::InlayHintRequest>(request, navigate::hints)
            }
            (_, Asked::TextDocumentHover) => {
                self.with::<lsp::HoverRequest>(request, navigate::hover)
            }
            (_, Asked::TextDocumentDefinition) => {
                self.with::<lsp::DefinitionRequest>(request, navigate::definition)
            }
            (_, Asked::TextDocumentCompletion) => {
                self.with::<lsp::CompletionRequest>(request, complete::words)
            }
            (_, Asked::TextDocumentSignatureHelp) => {
                self.with::<lsp::SignatureHelpRequest>(request, complete::signature)
            }
            (_, Asked::TextDocumentCodeAction) => {
                self.with::<lsp::CodeActionRequest>(request, diagnostics::fixes)
            }
            _ => refuse(ErrorCode::MethodNotFound, "mx does not offer this"),
        }
    }

    fn with<R: lsp::Request>(
        &self,
        Request { id, method, params }: Request,
        answer: fn(&Workspace, R::Params) -> R::Result,
    ) -> Response {
        match from_value(params) {
            Ok(params) => Response::new_ok(id, answer(&self.workspace, params)),
            Err(cause) => {
                Response::new_err(id, ErrorCode::InvalidParams as i32, format!("{method}: {cause}"))
            }
        }
    }
}

/// Written as JSON, since the typed form would link in the code of every capability there is.
fn introduction() -> Value {
    serde_json::json!({
        "serverInfo": { "name": "mx", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": {
                "openClose": true,
                "change": lsp::TextDocumentSyncKind::Incremental,
                "save": true,
            },
            "inlayHintProvider": true,
            "hoverProvider": true,
            "definitionProvider": true,
            "completionProvider": { "triggerCharacters": ["."] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "codeActionProvider": { "codeActionKinds": [lsp::CodeActionKind::QuickFix] },
        },
    })
}
