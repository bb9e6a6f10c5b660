//! Splitting text into records, and records into cells.

use crate::formats::error::{Flaw, shown};
use crate::formats::source::utf8_or_latin1;
use memchr::{memchr, memchr3};
use std::borrow::Cow;

/// The separator that stands for any run of spaces and tabs.
pub const SPACES: u8 = b' ';

/// A line, or several when a quoted cell holds line ends.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub text: &'a [u8],
    pub line: usize,
}

/// Gives only whole records; `position` and `line` are those of the next one.
pub struct Records<'a> {
    pub text: &'a [u8],
    /// Whether the file ends where `text` does.
    pub at_end: bool,
    pub separator: u8,
    pub position: usize,
    pub line: usize,
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Flaw>;

    fn next(&mut self) -> Option<Self::Item> {
        let rest = self.text.get(self.position..).filter(|rest| !rest.is_empty())?;
        let (mut end, mut lines) = (0, 1);
        loop {
            end = memchr3(b'\n', b'\r', b'"', &rest[end..]).map_or(rest.len(), |found| end + found);
            if rest.get(end) != Some(&b'"') {
                break;
            }
            if rest[0] == b'#' || !opens_cell(&rest[..end], self.separator) {
                end += 1;
                continue;
            }
            let Some(len) = quoted_len(&rest[end..]) else {
                return self.at_end.then(|| Err(self.unclosed(lines)));
            };
            let inner = count_line_ends(&rest[end..end + len]);
            end += len;
            if inner > 0 && !closes_cell(&rest[end..], self.separator) {
                return Some(Err(self.unclosed(lines)));
            }
            lines += inner;
        }
        self.position += end + line_end_len(&rest[end..], self.at_end)?;
        self.line += lines;
        Some(Ok(Record { text: &rest[..end], line: self.line - lines }))
    }
}

impl Records<'_> {
    fn unclosed(&self, lines: usize) -> Flaw {
        Flaw::new("a quote opens here, and does not close at the end of its cell")
            .on_line(self.line + lines - 1)
            .help("write a quote inside a quoted cell twice")
    }
}

/// The length of the line end that `text` starts with; `None` until more is read to tell.
pub fn line_end_len(text: &[u8], at_end: bool) -> Option<usize> {
    match text {
        [] | [b'\r'] => at_end.then_some(text.len()),
        [b'\r', b'\n', ..] => Some(2),
        _ => Some(1),
    }
}

fn count_line_ends(text: &[u8]) -> usize {
    let ends =
        |at: usize| text[at] == b'\n' || text[at] == b'\r' && text.get(at + 1) != Some(&b'\n');
    (0..text.len()).filter(|&at| ends(at)).count()
}

#[inline]
fn is_padding(byte: u8, separator: u8) -> bool {
    byte == b' ' || byte == b'\t' && separator != b'\t'
}

#[inline]
fn separates(byte: u8, separator: u8) -> bool {
    byte == separator || separator == SPACES && byte == b'\t'
}

/// Whether the first of `bytes` that is not padding is the edge of a cell.
fn is_edge<'a>(mut bytes: impl Iterator<Item = &'a u8>, separator: u8) -> bool {
    let next = bytes.find(|&&byte| separates(byte, separator) || !is_padding(byte, separator));
    next.is_none_or(|&byte| separates(byte, separator) || byte == b'\n' || byte == b'\r')
}

fn opens_cell(before: &[u8], separator: u8) -> bool {
    is_edge(before.iter().rev(), separator)
}

fn closes_cell(after: &[u8], separator: u8) -> bool {
    is_edge(after.iter(), separator)
}

/// The length, with both quotes, of the quoted text at the start.
fn quoted_len(text: &[u8]) -> Option<usize> {
    let mut len = 1;
    loop {
        len += memchr(b'"', &text[len..])? + 1;
        if text.get(len) != Some(&b'"') {
            return Some(len);
        }
        len += 1;
    }
}

/// A cell without its padding and outer quotes.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a [u8],
    pub quoted: bool,
}

impl<'a> Cell<'a> {
    pub fn string(&self) -> Cow<'a, str> {
        let text = utf8_or_latin1(self.text);
        if self.quoted && text.contains('"') { text.replace("\"\"", "\"").into() } else { text }
    }

    pub fn shown(&self) -> String {
        shown(&self.string())
    }
}

#[derive(Clone)]
pub struct Cells<'a> {
    rest: Option<&'a [u8]>,
    separator: u8,
}

impl<'a> Cells<'a> {
    pub fn new(record: &'a [u8], separator: u8) -> Self {
        Self { rest: Some(record), separator }
    }

    #[inline]
    fn unpadded(&self) -> Option<&'a [u8]> {
        let mut rest = self.rest?;
        while let [first, others @ ..] = rest
            && is_padding(*first, self.separator)
        {
            rest = others;
        }
        Some(rest)
    }

    /// Takes the next cell if `parse` uses all of it, which saves looking for its end first.
    #[inline]
    pub fn next_if<T>(&mut self, parse: impl FnOnce(&[u8]) -> Option<(T, usize)>) -> Option<T> {
        let rest = self.unpadded()?;
        let (value, len) = parse(rest)?;
        self.rest = match rest.get(len) {
            Some(&byte) if byte == self.separator => Some(&rest[len + 1..]),
            Some(_) => return None,
            None => None,
        };
        Some(value)
    }
}

impl<'a> Iterator for Cells<'a> {
    type Item = Cell<'a>;

    fn next(&mut self) -> Option<Cell<'a>> {
        let rest = self.unpadded().filter(|rest| self.separator != SPACES || !rest.is_empty())?;
        let quoted = if rest.starts_with(b"\"") { quoted_len(rest).unwrap_or(0) } else { 0 };
        let found = rest[quoted..].iter().position(|&byte| separates(byte, self.separator));
        let end = found.map_or(rest.len(), |found| quoted + found);
        self.rest = rest.get(end + 1..);
        let text = rest[..end].trim_ascii_end();
        Some(if quoted > 0 && quoted == text.len() {
            Cell { text: text[1..quoted - 1].trim_ascii(), quoted: true }
        } else {
            Cell { text, quoted: false }
        })
    }
}
