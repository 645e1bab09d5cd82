//! `server`, over real pipes. `tools/check-server` does the same with an editor's client library.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::repo::{Outcome, Repo, config};

#[test]
fn an_unsaved_document_gets_diagnostics_a_quick_fix_and_hover() {
    let repo = Repo::new();
    let mut server =
        repo.command("server").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) =
        (server.stdin.take().unwrap(), BufReader::new(server.stdout.take().unwrap()));
    let request =
        |method: &str, params: Value| Message::from(Request::new(1.into(), method.into(), params));
    let note =
        |method: &str, params: Value| Message::from(Notification::new(method.into(), params));
    let mut exchange = |messages: &[Message]| {
        messages.iter().for_each(|message| message.write(&mut input).unwrap());
        json!(Message::read(&mut output).unwrap())
    };
    let document = json!({"uri": "untitled:1"});
    let at = |character| json!({"line": 2, "character": character});

    exchange(&[request("initialize", json!({"capabilities": {}}))]);
    let opened = json!({"uri": "untitled:1", "languageId": "yaml", "version": 1, "text": config("maxPods: \"50\"\n")});
    let published = exchange(&[
        note("initialized", json!({})),
        note("textDocument/didOpen", json!({"textDocument": opened})),
    ]);
    let range = json!({"start": at(9), "end": at(13)});
    let diagnostic = &published["params"]["diagnostics"].as_array().unwrap().last().unwrap();
    assert_eq!((&diagnostic["code"], &diagnostic["range"]), (&json!("wrong-type"), &range));

    let asked = json!({"textDocument": document, "range": range, "context": {"diagnostics": []}});
    let actions = exchange(&[request("textDocument/codeAction", asked)]);
    assert_eq!(
        actions["result"][0]["edit"]["changes"]["untitled:1"],
        json!([{"range": range, "newText": "50"}])
    );

    let hover = exchange(&[request(
        "textDocument/hover",
        json!({"textDocument": document, "position": at(2)}),
    )]);
    assert!(hover["result"]["contents"]["value"].as_str().unwrap().starts_with("# maxPods"));

    assert_eq!(exchange(&[request("textDocument/hover", json!(7))])["error"]["code"], -32602);
    let closed = exchange(&[note("textDocument/didClose", json!({"textDocument": document}))]);
    assert_eq!(closed["params"]["diagnostics"], json!([]));
    exchange(&[request("shutdown", Value::Null), note("exit", Value::Null)]);
    assert!(server.wait().unwrap().success());
}

fn framed(body: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.as_ref().len()).as_bytes(), body.as_ref()].concat()
}

fn call(id: Option<i32>, method: &str, params: Value) -> Vec<u8> {
    let mut message = json!({"jsonrpc": "2.0", "method": method, "params": params});
    if let Some(id) = id {
        message["id"] = id.into();
    }
    framed(message.to_string())
}

fn initialize(capabilities: Value) -> Vec<u8> {
    call(Some(1), "initialize", json!({"capabilities": capabilities}))
}

fn open(text: &str) -> Vec<u8> {
    let document = json!({"uri": "untitled:1", "languageId": "yaml", "version": 1, "text": text});
    call(None, "textDocument/didOpen", json!({"textDocument": document}))
}

fn hover(line: u32, character: u32) -> Vec<u8> {
    let position = json!({"line": line, "character": character});
    let params = json!({"textDocument": {"uri": "untitled:1"}, "position": position});
    call(Some(2), "textDocument/hover", params)
}

/// The exit status, and all that the server sends. It must log nothing.
fn session(input: &[Vec<u8>]) -> (i32, Vec<Value>) {
    let repo = Repo::new().with("input", input.concat());
    let input = std::fs::File::open(repo.path("input")).unwrap();
    let outcome = Outcome::of(repo.command("server -k 1.34").stdin(input));
    assert_eq!(outcome.stderr, "");
    let bodies = outcome
        .stdout
        .split("Content-Length: ")
        .filter_map(|message| message.split_once("\r\n\r\n"));
    (outcome.status, bodies.map(|(_, body)| serde_json::from_str(body).unwrap()).collect())
}

fn codes(replies: &[Value]) -> Vec<Option<i64>> {
    replies.iter().map(|reply| reply["error"]["code"].as_i64()).collect()
}

#[test]
fn a_malformed_message_is_refused_or_skipped_and_never_quoted() {
    let (status, replies) = session(&[
        initialize(json!({})),
        framed(r#"{"method": "textDocument/didOpen", "params": "hunter2 \ud83d"}"#),
        framed(b"\xff hunter2"),
        framed(r#"{"id": 7, "hunter2": 1}"#),
        framed(r#"{"id": [], "method": "shutdown"}"#),
        b"hunter2\r\nContent-Length: many\r\n\r\n{}".into(),
        call(Some(3), "textDocument/hover", json!("hunter2")),
        call(Some(4), "shutdown", Value::Null),
        b"Content-Length: 99999999999999\r\n\r\nhunter2".into(),
    ]);
    let refusals = [-32700, -32700, -32600, -32600, -32602].map(Some);
    assert_eq!(codes(&replies), [&[None], &refusals[..], &[None, Some(-32700)]].concat());
    assert_eq!((status, &replies[3]["id"]), (0, &json!(7)));
    assert!(!json!(replies).to_string().contains("hunter"));
}

#[test]
fn the_life_cycle_follows_the_protocol() {
    let (start, exit) = (initialize(json!({})), call(None, "exit", Value::Null));
    assert_eq!(session(&[start.clone(), exit.clone()]).0, 1);
    let shutdown = call(Some(9), "shutdown", Value::Null);
    let late = open(&config("maxPods: x\n"));
    let (status, replies) =
        session(&[hover(0, 0), start.clone(), start, shutdown, late, hover(0, 0), exit]);
    assert_eq!(status, 0);
    assert_eq!(codes(&replies), [Some(-32002), None, Some(-32600), None, Some(-32600)]);
}

#[test]
fn columns_count_a_byte_order_mark_and_hover_takes_the_clients_format() {
    let (_, replies) = session(&[
        initialize(json!({"textDocument": {"hover": {"contentFormat": ["plaintext"]}}})),
        open(&format!("\u{feff}port: x\n{}maxPods: 5\n", config(""))),
        hover(3, 0),
    ]);
    let diagnostics = replies[1]["params"]["diagnostics"].as_array().unwrap();
    let fault = diagnostics.iter().find(|diagnostic| diagnostic["code"] == "wrong-type").unwrap();
    assert_eq!(fault["range"]["start"], json!({"line": 0, "character": 7}));
    let contents = &replies[2]["result"]["contents"];
    let page = contents["value"].as_str().unwrap();
    assert_eq!(contents["kind"], "plaintext");
    assert!(page.starts_with("maxPods") && !page.contains('`'), "{page}");
}
