//! Input that can be read more than once.

use super::STREAM;
use super::error::Problem;
use super::watch::Watch;
use crate::backend::Context;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek};

const CHUNK_BYTES: u64 = 1 << 16;
pub const GZIP_MAGIC: &[u8] = b"\x1f\x8b";

pub type Reader<'a> = Box<dyn Read + Send + 'a>;

/// Refuses a file by its first bytes.
pub type StartCheck = fn(&[u8]) -> Result<(), Problem>;

pub trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

pub struct Source {
    content: Content,
    path: String,
    watch: Watch,
}

enum Content {
    File(File, u64),
    /// What a pipe or device gave.
    Bytes(Vec<u8>),
}

impl Source {
    /// `check` keeps an endless stream of the wrong kind from being read to the memory limit.
    pub fn open(
        path: &str,
        stdin: &mut dyn Read,
        check: StartCheck,
        context: &Context,
    ) -> Result<Self, Problem> {
        let watch = Watch::new(if path == STREAM { "standard input" } else { path }, context);
        let drain = |stream: &mut dyn Read| match context.scale.ranks {
            // Each would take some of a pipe's bytes from the others.
            Some(_) => {
                Err(io::Error::other("every rank reads the data, so it must be a file").into())
            }
            None => Self::drain(&mut watch.reader(stream, None), check, context),
        };
        let content = if path == STREAM {
            context.files.allow_stdin()?;
            drain(stdin)?
        } else {
            let mut file = context.files.open(path.as_ref())?;
            match file.metadata()? {
                metadata if metadata.is_file() => Content::File(file, metadata.len()),
                _ => drain(&mut file)?,
            }
        };
        Ok(Self { content, path: path.into(), watch })
    }

    fn drain(
        stream: &mut dyn Read,
        check: StartCheck,
        context: &Context,
    ) -> Result<Content, Problem> {
        let mut bytes = Vec::new();
        stream.take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        check(&bytes)?;
        let mut last = bytes.len();
        while last as u64 == CHUNK_BYTES {
            context.interrupt.check()?;
            context.memory.check(2 * bytes.len() as u128, || "holding the input".into())?;
            last = stream.take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        }
        Ok(Content::Bytes(bytes))
    }

    pub fn len(&self) -> u64 {
        match &self.content {
            Content::File(_, len) => *len,
            Content::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// Another handle on a regular file, and its path. It stays on this file if that is replaced.
    pub fn reopen(&self) -> io::Result<Option<(File, &str)>> {
        let Content::File(file, _) = &self.content else { return Ok(None) };
        Ok(Some((file.try_clone()?, &self.path)))
    }

    /// Reads from the start. Readers share one position, so each must be done before the next.
    pub fn reader(&self) -> io::Result<Reader<'_>> {
        Ok(self.seekable()?)
    }

    /// The text from its start, decompressed, past any byte order mark, with UTF-16 as UTF-8.
    pub fn decoded(&self) -> io::Result<Reader<'_>> {
        let mut start = Vec::new();
        self.reader()?.take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
        let mut reader = self.reader()?;
        if start == GZIP_MAGIC {
            reader = Box::new(MultiGzDecoder::new(reader));
        }
        Ok(Box::new(
            DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader),
        ))
    }

    pub fn seekable(&self) -> io::Result<Box<dyn Seekable + '_>> {
        match &self.content {
            Content::File(file, _) => {
                let mut file = file;
                file.rewind()?;
                Ok(Box::new(self.watch.reader(file, Some(self.len()))))
            }
            Content::Bytes(bytes) => {
                Ok(Box::new(self.watch.reader(io::Cursor::new(bytes), Some(self.len()))))
            }
        }
    }
}

/// Text that is not UTF-8 is read as Latin-1, which keeps different labels apart.
pub fn utf8_or_latin1(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) => Cow::Borrowed(text),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}
