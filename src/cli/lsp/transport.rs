//! Messages on the standard streams. `lsp_server`'s own reader cannot tell a bad body, which the
//! next message survives, from a bad header; and it allocates whatever length a header claims.

use lsp_server::{Message, RequestId};
use serde_json::Value;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{Receiver, channel};

pub enum Incoming {
    Message(Message),
    /// With the request that it was meant to be, and what is wrong with it.
    Malformed(Option<RequestId>, String),
}

/// Reads on a thread of its own, so that the server can tell whether more edits are waiting.
pub fn listen() -> io::Result<Receiver<io::Result<Incoming>>> {
    let (sender, receiver) = channel();
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        let mut bodies = std::iter::from_fn(|| body(&mut input).transpose());
        let _ = bodies
            .try_for_each(|body| sender.send(body.map(|body| decode(&mended(body)))).map_err(drop));
    })?;
    Ok(receiver)
}

/// `None` at the end of the input.
fn body(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut length = None;
    for line in input.by_ref().lines() {
        let line = line?;
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("Content-Length") => {
                length = value.trim().parse().ok();
            }
            Some(_) => {}
            None => {
                let length = length.filter(|_| line.is_empty());
                let length = length.ok_or_else(|| io::Error::other("a header gives no length"))?;
                let mut body = Vec::new();
                input.take(length).read_to_end(&mut body)?;
                return Ok(Some(body));
            }
        }
    }
    Ok(None)
}

/// An editor's text may hold half of a surrogate pair, which no `String` can. U+FFFD is as wide.
fn mended(mut body: Vec<u8>) -> Vec<u8> {
    let unit = |body: &[u8], at: usize| {
        let digits = body.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(found) = body.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += found;
        match (unit(&body, at), unit(&body, at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => at += 6,
            (Some(0xd800..0xe000), _) => body[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
        at += 2;
    }
    body
}

fn decode(body: &[u8]) -> Incoming {
    serde_json::from_slice(body).map(Incoming::Message).unwrap_or_else(|cause| {
        let id = |mut json: Value| serde_json::from_value(json.get_mut("id")?.take()).ok();
        Incoming::Malformed(serde_json::from_slice(body).ok().and_then(id), cause.to_string())
    })
}

pub fn framed(message: &Message) -> String {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = message.write(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}
