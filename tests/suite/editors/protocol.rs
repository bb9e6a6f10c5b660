//! Editors that break the protocol, and unusual documents.

use super::client::{Client, framed};
use crate::support::Folder;
use serde_json::{Value, json};

fn refusal(client: &mut Client, method: &str, params: Value) -> Option<i64> {
    client.request(method, params)["error"]["code"].as_i64()
}

#[test]
fn requests_out_of_turn_are_refused() {
    let mut client = Client::uninitialized(Folder::new());
    assert_eq!(refusal(&mut client, "shutdown", Value::Null), Some(-32002));
    assert_eq!(refusal(&mut client, "initialize", json!({})), None);
    assert_eq!(refusal(&mut client, "initialize", json!({})), Some(-32600));
    assert_eq!(refusal(&mut client, "shutdown", Value::Null), None);
    assert_eq!(refusal(&mut client, "textDocument/hover", json!({})), Some(-32600));
    assert_eq!(client.finish(), (Some(0), String::new()));
}

#[test]
fn malformed_messages_do_not_end_the_session() {
    let mut client = Client::new(Folder::new());
    client.open("s.mx", "x = 1");
    client.write(&["{not json", "[]", ""].map(framed).concat());
    client.notify("textDocument/didChange", json!({ "textDocument": 7 }));
    client.notify("$/cancelRequest", json!({ "id": 1 }));
    client.write(&framed(r#"{"id": "a", "method": 5}"#));
    let reply = client.reply();
    assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!("a"), &json!(-32600)));
    assert_eq!(client.told.iter().filter(|told| told["method"] == "window/logMessage").count(), 4);

    assert_eq!(refusal(&mut client, "textDocument/rename", json!({})), Some(-32601));
    assert_eq!(refusal(&mut client, "textDocument/hover", json!({ "position": -1 })), Some(-32602));
    assert_eq!(client.hover("s.mx", "‸x"), "x: int");
}

#[test]
fn an_edit_with_half_a_surrogate_pair_is_applied() {
    let mut client = Client::new(Folder::new());
    client.open("s.mx", "x = 1");
    let document = json!({ "uri": client.uri("s.mx"), "version": 2 });
    let params =
        json!({ "textDocument": document, "contentChanges": [{ "text": "x = 1.5 # HALF" }] });
    let change = json!({ "method": "textDocument/didChange", "params": params }).to_string();
    client.write(&framed(&change.replace("HALF", r"\ud83d \ud83d\ude00 \\ud83d \ude00")));
    assert_eq!(client.hover("s.mx", "‸x"), "x: float");
}

#[test]
fn leaving_without_shutdown_or_with_a_broken_header_exits_with_1() {
    for (input, reason) in [
        (&*framed(r#"{"method": "exit"}"#), "without a `shutdown`"),
        ("", "without a `shutdown`"),
        ("hello\n", "a header gives no length"),
        ("Content-Length: -1\r\n\r\n", "a header gives no length"),
        ("Content-Length: 18446744073709551615\r\n\r\n{", "without a `shutdown`"),
    ] {
        let outcome = Folder::new().mx_with_input(&["lsp"], input);
        assert!(outcome.status == Some(1) && outcome.stderr.contains(reason), "{outcome:?}");
    }
}

#[test]
fn odd_positions_line_ends_and_documents_are_taken() {
    let mut client = Client::new(Folder::new());
    let hover = |client: &mut Client, line: u32, character: u32| {
        let position = json!({ "line": line, "character": character });
        let params = json!({ "textDocument": { "uri": "untitled:1" }, "position": position });
        client.request("textDocument/hover", params)["result"]["contents"]["value"].clone()
    };
    assert_eq!(hover(&mut client, 0, 0), Value::Null);
    let document = json!({ "uri": "untitled:1", "languageId": "mx", "version": 1, "text": "" });
    client.notify("textDocument/didOpen", json!({ "textDocument": document }));
    let changes = json!([{ "text": "#\r\r\n𝑥 = 1; 𝑥\r\n𝑥" }]);
    client.notify(
        "textDocument/didChange",
        json!({ "textDocument": document, "contentChanges": changes }),
    );
    // Inside a character, past the end of a line, and past the last line.
    for (line, character) in [(2, 1), (2, 99), (u32::MAX, u32::MAX)] {
        assert_eq!(hover(&mut client, line, character), "```mx\n𝑥: int\n```");
    }
}

#[cfg(unix)]
#[test]
fn an_import_of_a_pipe_is_refused_and_not_waited_for() {
    let mut client = Client::new(Folder::new());
    nix::unistd::mkfifo(&client.folder.path().join("pipe.mx"), nix::sys::stat::Mode::S_IRWXU)
        .unwrap();
    client.open("s.mx", "import \"pipe.mx\"");
    let message = &client.diagnostics("s.mx")[0]["message"];
    assert!(message.as_str().unwrap().contains("not a regular file"), "{message}");
}
