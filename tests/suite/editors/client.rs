//! Plays an editor to `mx lsp`. In a text, `‸` marks the cursor.

use crate::support::Folder;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Client {
    pub folder: Folder,
    child: Child,
    replies: BufReader<ChildStdout>,
    texts: HashMap<String, String>,
    count: i32,
    /// All that the server has sent unasked.
    pub told: Vec<Value>,
}

pub fn framed(body: &str) -> String {
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

fn position(before: &str) -> Value {
    let line = before.rsplit('\n').next().unwrap();
    json!({ "line": before.matches('\n').count(), "character": line.encode_utf16().count() })
}

fn offset(text: &str, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap() as usize;
    let start: usize = text.split_inclusive('\n').take(number("line")).map(str::len).sum();
    let units: Vec<_> = text[start..].encode_utf16().take(number("character")).collect();
    start + String::from_utf16(&units).unwrap().len()
}

impl Client {
    pub fn uninitialized(folder: Folder) -> Self {
        let mut child = Command::new(env!("CARGO_BIN_EXE_mx"))
            .args(["lsp", "--stdio"])
            .current_dir(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(child.stdout.take().unwrap());
        Self { folder, child, replies, texts: HashMap::new(), count: 0, told: Vec::new() }
    }

    pub fn new(folder: Folder) -> Self {
        let mut client = Self::uninitialized(folder);
        let capabilities = json!({ "workspace": { "inlayHint": { "refreshSupport": true } } });
        let reply = client.request("initialize", json!({ "capabilities": capabilities }));
        assert_eq!(reply["result"]["serverInfo"]["name"], "mx");
        client.notify("initialized", json!({}));
        client
    }

    pub fn uri(&self, name: &str) -> String {
        let path = self.folder.path().canonicalize().unwrap().join(name);
        let escape = |byte: u8| match byte {
            _ if byte.is_ascii_alphanumeric() || b"/._-".contains(&byte) => char::from(byte).into(),
            _ => format!("%{byte:02X}"),
        };
        format!("file://{}", path.to_str().unwrap().bytes().map(escape).collect::<String>())
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(&framed(
            &json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string(),
        ));
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.count += 1;
        let request =
            json!({ "jsonrpc": "2.0", "id": self.count, "method": method, "params": params });
        self.write(&framed(&request.to_string()));
        let reply = self.reply();
        assert_eq!(reply["id"], self.count);
        reply
    }

    pub fn reply(&mut self) -> Value {
        loop {
            let Some(message) = lsp_server::Message::read(&mut self.replies).unwrap() else {
                panic!("the server ended: {:?}\n{:?}", self.finish(), self.texts);
            };
            match serde_json::to_value(message).unwrap() {
                reply if reply.get("method").is_none() => return reply,
                told => self.told.push(told),
            }
        }
    }

    /// The exit status and standard error.
    pub fn finish(&mut self) -> (Option<i32>, String) {
        drop(self.child.stdin.take());
        let mut stderr = String::new();
        self.child.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        (self.child.wait().unwrap().code(), stderr)
    }

    pub fn open(&mut self, name: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(name), "languageId": "mx", "version": 0, "text": text });
        self.texts.insert(self.uri(name), text.into());
        self.notify("textDocument/didOpen", json!({ "textDocument": document }));
    }

    pub fn close(&mut self, name: &str) {
        self.notify("textDocument/didClose", json!({ "textDocument": { "uri": self.uri(name) } }));
    }

    pub fn text(&self, name: &str) -> &str {
        &self.texts[&self.uri(name)]
    }

    /// Replaces the first `old`, and sends only that part.
    pub fn edit(&mut self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        let start = text.find(old).unwrap();
        let range = json!({ "start": position(&text[..start]), "end": position(&text[..start + old.len()]) });
        self.apply(&self.uri(name), &json!({ "range": range, "newText": new }));
    }

    pub fn apply(&mut self, uri: &str, edit: &Value) {
        let (text, range) = (self.texts.get_mut(uri).unwrap(), &edit["range"]);
        let bytes = offset(text, &range["start"])..offset(text, &range["end"]);
        text.replace_range(bytes, edit["newText"].as_str().unwrap());
        self.count += 1;
        let document = json!({ "uri": uri, "version": self.count });
        let changes = json!([{ "range": range, "text": edit["newText"] }]);
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": changes }),
        );
    }

    /// The result of a request at the first place that looks like `around`.
    pub fn ask(&mut self, what: &str, name: &str, around: &str) -> Value {
        let start = self.text(name).find(&around.replace('‸', "")).expect(around);
        self.ask_at(what, name, start + around.find('‸').unwrap())
    }

    pub fn ask_at(&mut self, what: &str, name: &str, offset: usize) -> Value {
        let at = position(&self.text(name)[..offset]);
        let params = json!({
            "textDocument": { "uri": self.uri(name) },
            "position": at,
            "range": { "start": if what == "inlayHint" { position("") } else { at.clone() }, "end": at },
            "context": { "diagnostics": [], "triggerKind": 1, "isRetrigger": false },
        });
        let reply = self.request(&format!("textDocument/{what}"), params);
        reply.get("result").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    /// The text as the editor shows it, with each hint in `«»`.
    pub fn hinted(&mut self, name: &str) -> String {
        let mut text = self.text(name).to_string();
        for hint in self.ask_at("inlayHint", name, text.len()).as_array().unwrap().iter().rev() {
            let label = format!("«{}»", hint["label"].as_str().unwrap());
            text.insert_str(offset(&text, &hint["position"]), &label);
        }
        text
    }

    pub fn hover(&mut self, name: &str, around: &str) -> String {
        let value = &self.ask("hover", name, around)["contents"]["value"];
        value.as_str().unwrap_or("").replace("```mx\n", "").replace("\n```", "")
    }

    pub fn completions(&mut self, name: &str, around: &str) -> Vec<String> {
        let items = self.ask("completion", name, around);
        let items = items.as_array().into_iter().flatten();
        items.map(|item| item["label"].as_str().unwrap().into()).collect()
    }

    /// The latest.
    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        // What is due comes before any reply.
        self.request("$/nothing", Value::Null);
        let uri = self.uri(name);
        let latest = self.told.iter().rfind(|told| told["params"]["uri"] == uri).unwrap();
        latest["params"]["diagnostics"].as_array().unwrap().clone()
    }

    /// The line of a range, with the range in `«»`.
    pub fn marked(&self, uri: &Value, range: &Value) -> String {
        let mut text = self.texts[uri.as_str().unwrap()].clone();
        text.insert(offset(&text, &range["end"]), '»');
        text.insert(offset(&text, &range["start"]), '«');
        text.lines().find(|line| line.contains('«')).unwrap().trim().into()
    }

    /// Each diagnostic's code, and its place.
    pub fn problems(&mut self, name: &str) -> Vec<String> {
        let (found, uri) = (self.diagnostics(name), self.uri(name).into());
        let show = |found: &Value| {
            format!("{} {}", found["code"].as_str().unwrap(), self.marked(&uri, &found["range"]))
        };
        found.iter().map(show).collect()
    }

    pub fn definition(&mut self, name: &str, around: &str) -> String {
        let found = self.ask("definition", name, around);
        if found.is_null() { String::new() } else { self.marked(&found["uri"], &found["range"]) }
    }

    /// Applies the first fix on a line, and gives its title.
    pub fn fix(&mut self, name: &str, around: &str) -> String {
        let actions = self.ask("codeAction", name, around);
        let [action, ..] = &actions.as_array().unwrap()[..] else { panic!("{actions}") };
        for (uri, edits) in action["edit"]["changes"].as_object().unwrap() {
            self.apply(uri, &edits[0]);
        }
        action["title"].as_str().unwrap().into()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
