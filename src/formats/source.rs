//! Input that can be read more than once.

use super::STREAM;
use super::error::Problem;
use super::watch::Watch;
use crate::backend::Context;
use std::fs::File;
use std::io::{self, Read, Seek};

const CHUNK_BYTES: u64 = 1 << 16;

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
    pub fn reader(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        Ok(self.seekable()?)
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
