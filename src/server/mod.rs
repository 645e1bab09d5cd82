//! The language server: the command line's findings, as the user types.

mod convert;
mod documents;
mod hover;
mod transport;

use std::io;

use gen_lsp_types as lsp;
use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, from_value, json};

use crate::sources::NodeOptions;
use documents::Documents;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Starting,
    Serving,
    ShutDown,
}

struct Server {
    stage: Stage,
    documents: Documents,
    hover_format: lsp::MarkupKind,
}

/// Serves until the editor says `exit`, or goes away. False if it said so without a `shutdown`.
pub fn run(node_options: NodeOptions) -> bool {
    let documents = Documents::new(node_options);
    let mut server =
        Server { stage: Stage::Starting, documents, hover_format: lsp::MarkupKind::Markdown };
    // If sending fails, the editor is gone.
    server.serve().unwrap_or(true)
}

impl Server {
    fn serve(&mut self) -> io::Result<bool> {
        let inbox = transport::listen();
        loop {
            // Of a burst of keystrokes, only the last is checked.
            let next = match inbox.try_recv() {
                Ok(next) => next,
                Err(_) => {
                    self.publish()?;
                    let Ok(next) = inbox.recv() else { return Ok(true) };
                    next
                }
            };
            match next {
                Ok(Message::Request(request)) => {
                    self.publish()?;
                    transport::send(&Ok(self.answer(request).into()))?;
                }
                Ok(Message::Notification(notification)) if notification.method == "exit" => {
                    return Ok(self.stage == Stage::ShutDown);
                }
                // A notification has no answer, so one that is malformed is dropped.
                Ok(Message::Notification(notification)) if self.stage == Stage::Serving => {
                    take_note(notification, &mut self.documents).ok();
                }
                Ok(_) => {}
                Err(_) => transport::send(&next)?,
            }
        }
    }

    fn publish(&mut self) -> io::Result<()> {
        self.documents.refresh().into_iter().try_for_each(|note| transport::send(&Ok(note.into())))
    }

    fn answer(&mut self, Request { id, method, params }: Request) -> Response {
        let refuse = |code: ErrorCode, message: &str| {
            Response::new_err(id.clone(), code as i32, format!("`{method}` {message}"))
        };
        let result: serde_json::Result<Value> = match (self.stage, method.as_str()) {
            (Stage::Starting, "initialize") => Ok(self.initialize(&params)),
            (Stage::Starting, _) => {
                return refuse(ErrorCode::ServerNotInitialized, "came before `initialize`");
            }
            (Stage::ShutDown, _) => {
                return refuse(ErrorCode::InvalidRequest, "came after `shutdown`");
            }
            (_, "initialize") => return refuse(ErrorCode::InvalidRequest, "came twice"),
            (_, "shutdown") => {
                self.stage = Stage::ShutDown;
                Ok(Value::Null)
            }
            (_, "textDocument/hover") => from_value::<lsp::HoverParams>(params).map(|params| {
                let at = params.text_document_position_params;
                json!(self.documents.hover(
                    &at.text_document.uri,
                    at.position,
                    self.hover_format.clone()
                ))
            }),
            (_, "textDocument/codeAction") => {
                from_value::<lsp::CodeActionParams>(params).map(|request| {
                    json!(self.documents.quick_fixes(&request.text_document.uri, request.range))
                })
            }
            _ => return refuse(ErrorCode::MethodNotFound, "is not supported"),
        };
        match result {
            Ok(result) => Response::new_ok(id.clone(), result),
            // serde's message would quote the value.
            Err(_) => refuse(ErrorCode::InvalidParams, "has parameters that are not valid"),
        }
    }

    fn initialize(&mut self, params: &Value) -> Value {
        self.stage = Stage::Serving;
        // The client lists its formats with the one that it prefers first.
        if params
            .pointer("/capabilities/textDocument/hover/contentFormat/0")
            .is_some_and(|format| format != "markdown")
        {
            self.hover_format = lsp::MarkupKind::PlainText;
        }
        json!({
            "capabilities": {
                "textDocumentSync": {"openClose": true, "change": lsp::TextDocumentSyncKind::Full, "save": true},
                "hoverProvider": true,
                "codeActionProvider": {"codeActionKinds": [lsp::CodeActionKind::QuickFix]},
            },
            "serverInfo": {"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")},
        })
    }
}

fn take_note(
    Notification { method, params }: Notification,
    documents: &mut Documents,
) -> serde_json::Result<()> {
    match method.as_str() {
        "textDocument/didOpen" => {
            let opened = from_value::<lsp::DidOpenTextDocumentParams>(params)?.text_document;
            documents.set(opened.uri, opened.version, opened.text);
        }
        "textDocument/didChange" => {
            let lsp::DidChangeTextDocumentParams { text_document, mut content_changes } =
                from_value(params)?;
            if let Some(
                lsp::TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole),
            ) = content_changes.pop()
            {
                documents.set(
                    text_document.text_document_identifier.uri,
                    text_document.version,
                    whole.text,
                );
            }
        }
        "textDocument/didClose" => documents
            .close(from_value::<lsp::DidCloseTextDocumentParams>(params)?.text_document.uri),
        // What was saved may be the settings file.
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => documents.mark_all_stale(),
        _ => {}
    }
    Ok(())
}
