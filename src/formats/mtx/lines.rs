//! Splitting text into lines, and lines into fields.

use crate::backend::Context;
use crate::formats::error::{Flaw, Problem, shown};
use crate::formats::source::{Reader, Source};
use memchr::{memchr2, memrchr2};
use std::io::Read;

/// How much text is held at once, which is also the longest line.
const BATCH_BYTES: usize = 1 << 22;

/// A file's text, some whole lines at a time.
pub struct Batches<'a> {
    reader: Reader<'a>,
    context: &'a Context,
    text: Vec<u8>,
}

impl<'a> Batches<'a> {
    pub fn open(source: &'a Source, context: &'a Context) -> Result<Self, Problem> {
        Ok(Self { reader: source.decoded()?, context, text: Vec::new() })
    }

    /// The lines that have not been passed, from the one numbered `line`. Empty at the end.
    pub fn peek(&mut self, line: usize) -> Result<&[u8], Problem> {
        self.context.interrupt.check()?;
        let room = BATCH_BYTES - self.text.len();
        if (&mut self.reader).take(room as u64).read_to_end(&mut self.text)? < room {
            return Ok(&self.text);
        }
        let too_long = || Flaw::new(format!("this line is longer than {} MiB", BATCH_BYTES >> 20));
        Ok(whole_lines(&self.text).ok_or_else(|| too_long().on_line(line))?)
    }

    pub fn pass(&mut self, len: usize) {
        self.text.drain(..len);
    }
}

/// The start of `text` up to its last line end, never parting a CR from its LF.
pub fn whole_lines(text: &[u8]) -> Option<&[u8]> {
    let last = memrchr2(b'\n', b'\r', text.strip_suffix(b"\r").unwrap_or(text))?;
    Some(&text[..=last])
}

/// A place in some whole lines.
pub struct Fields<'a> {
    /// Never starts with a space or a tab.
    pub rest: &'a [u8],
    pub line: usize,
    /// How many of this line's fields are behind.
    taken: usize,
}

impl<'a> Fields<'a> {
    pub fn new(text: &'a [u8], line: usize) -> Self {
        Self { rest: unpadded(text), line, taken: 0 }
    }

    /// Whether this line has no more fields.
    #[inline]
    pub fn at_line_end(&self) -> bool {
        matches!(self.rest, [] | [b'\n' | b'\r' | b'%', ..])
    }

    /// Passes line ends and blank lines.
    #[inline]
    pub fn pass_blanks(&mut self) {
        while let [b'\r', b'\n', rest @ ..] | [b'\n' | b'\r', rest @ ..] = self.rest {
            *self = Self::new(rest, self.line + 1);
        }
    }

    /// Passes comments too, and tells whether a field follows.
    #[inline]
    pub fn seek(&mut self) -> bool {
        self.pass_blanks();
        while self.rest.starts_with(b"%") {
            self.rest = &self.rest[memchr2(b'\n', b'\r', self.rest).unwrap_or(self.rest.len())..];
            self.pass_blanks();
        }
        !self.rest.is_empty()
    }

    /// The next field, if `read` makes a value of all of it.
    #[inline]
    pub fn next_if<T>(&mut self, read: impl Fn(&[u8]) -> Option<(T, usize)>) -> Option<T> {
        let (value, len) = read(self.rest)?;
        self.rest.get(len).is_none_or(ends_field).then(|| {
            self.take(len);
            value
        })
    }

    /// The next field, which is to be `what`.
    pub fn next(&mut self, what: &str) -> Result<&'a [u8], Flaw> {
        if self.at_line_end() {
            return Err(Flaw::new(format!("{what} is missing")).at(self.line, self.taken));
        }
        Ok(self.take(self.rest.iter().position(ends_field).unwrap_or(self.rest.len())))
    }

    /// Refuses any more fields on a line that is to hold only `what`.
    #[inline]
    pub fn finish(&mut self, what: &str) -> Result<(), Flaw> {
        if self.at_line_end() {
            return Ok(());
        }
        let extra = self.next(what)?;
        Err(self.flaw(extra, &format!("is an extra field: this line should hold only {what}")))
    }

    /// Says what is wrong with `field`, the last one taken.
    #[cold]
    pub fn flaw(&self, field: &[u8], what: &str) -> Flaw {
        let shown = shown(&String::from_utf8_lossy(field));
        self.here(format!("{shown} {what}"))
    }

    /// A flaw in the last field taken.
    #[cold]
    pub fn here(&self, message: String) -> Flaw {
        Flaw::new(message).at(self.line, self.taken.saturating_sub(1))
    }

    #[inline]
    fn take(&mut self, len: usize) -> &'a [u8] {
        let (field, rest) = self.rest.split_at(len);
        self.rest = unpadded(rest);
        self.taken += 1;
        field
    }
}

#[inline]
fn ends_field(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

#[inline]
fn unpadded(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t', rest @ ..] = text {
        text = rest;
    }
    text
}
