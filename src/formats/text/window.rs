//! A moving view of a file's text, decompressed and decoded.

use super::records::{Records, line_end_len};
use crate::backend::Context;
use crate::formats::error::{Flaw, Problem};
use crate::formats::source::{GZIP_MAGIC, Reader, Source};
use std::io::Read;

pub const BLOCK_BYTES: usize = 1 << 17;
pub const MAX_RECORD_BYTES: usize = 1 << 28;

/// Refuses a stream that no decoding will make a table of.
pub fn check_start(start: &[u8]) -> Result<(), Problem> {
    let encoded = [GZIP_MAGIC, b"\xff\xfe", b"\xfe\xff"].iter().any(|mark| start.starts_with(mark));
    if encoded { Ok(()) } else { check_text(start) }
}

fn check_text(start: &[u8]) -> Result<(), Problem> {
    let start = &start[..start.len().min(1024)];
    let controls = start.iter().filter(|&&byte| byte < b'\t' || (14..26).contains(&byte)).count();
    let flaw = if start.starts_with(b"\x93NUMPY") {
        Flaw::new("this is a NumPy array, not text").help("give the file the extension `.npy`")
    } else if start.starts_with(b"%%MatrixMarket") {
        Flaw::new("this is a Matrix Market file, not a table")
            .help("give the file the extension `.mtx`")
    } else if start.starts_with(b"PK\x03\x04") || start.starts_with(b"\xd0\xcf\x11\xe0") {
        Flaw::new("this is a workbook or a zip archive, not text").help("export the table as CSV")
    } else if controls > start.len() / 16 + 1 {
        Flaw::new("this is binary data, or UTF-16 with no byte order mark")
            .help("save the table as UTF-8 text")
    } else {
        return Ok(());
    };
    Err(flaw.into())
}

pub struct Window<'a> {
    reader: Reader<'a>,
    pub context: &'a Context,
    text: Vec<u8>,
    pub at_end: bool,
    /// Where the view starts in the whole text.
    pub offset: u64,
    pub line: usize,
}

impl<'a> Window<'a> {
    pub fn open(source: &'a Source, context: &'a Context) -> Result<Self, Problem> {
        let reader = source.decoded()?;
        let mut window =
            Self { reader, context, text: Vec::new(), at_end: false, offset: 0, line: 1 };
        window.grow()?;
        check_text(&window.text)?;
        Ok(window)
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    pub fn records(&self, separator: u8) -> Records<'_> {
        Records { text: &self.text, at_end: self.at_end, separator, position: 0, line: self.line }
    }

    /// At least doubles the view, so that searching it again each time stays linear.
    pub fn grow(&mut self) -> Result<(), Problem> {
        self.context.interrupt.check()?;
        let more = self.text.len().max(BLOCK_BYTES);
        if more >= MAX_RECORD_BYTES {
            let message = format!("this row is longer than {} MiB", MAX_RECORD_BYTES >> 20);
            let flaw = Flaw::new(message).on_line(self.line);
            return Err(flaw.help("look for a quote that is never closed").into());
        }
        if more > BLOCK_BYTES {
            self.context.memory.check(2 * more as u128, || "holding a long line".into())?;
        }
        self.text.reserve(more);
        self.at_end = (&mut self.reader).take(more as u64).read_to_end(&mut self.text)? < more;
        Ok(())
    }

    /// Moves the start of the view on by `len` bytes, to the start of `line`.
    pub fn advance(&mut self, len: usize, line: usize) {
        self.text.drain(..len);
        self.offset += len as u64;
        self.line = line;
    }

    /// Passes over lines without regard to quotes.
    pub fn skip_lines(&mut self, count: usize) -> Result<(), Problem> {
        let target = self.line.saturating_add(count);
        loop {
            let (mut len, mut line) = (0, self.line);
            while line < target && len < self.text.len() {
                let rest = &self.text[len..];
                let end = memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
                let Some(line_end) = line_end_len(&rest[end..], self.at_end) else { break };
                (len, line) = (len + end + line_end, line + 1);
            }
            self.advance(len, line);
            if line == target || self.at_end {
                return Ok(());
            }
            self.grow()?;
        }
    }
}
