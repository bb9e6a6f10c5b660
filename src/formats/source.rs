//! Input that can be read more than once.

use super::STREAM;
use super::error::Problem;
use crate::backend::Context;
use std::fs::File;
use std::io::{self, Read, Seek};

const CHUNK_BYTES: u64 = 1 << 16;

/// Refuses a file by its first bytes.
pub type StartCheck = fn(&[u8]) -> Result<(), Problem>;

pub enum Source {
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
        if path == STREAM {
            return Self::drain(stdin, check, context);
        }
        let mut file = File::open(path)?;
        match file.metadata()? {
            metadata if metadata.is_file() => Ok(Self::File(file, metadata.len())),
            _ => Self::drain(&mut file, check, context),
        }
    }

    fn drain(stream: &mut dyn Read, check: StartCheck, context: &Context) -> Result<Self, Problem> {
        let mut bytes = Vec::new();
        stream.take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        check(&bytes)?;
        let mut last = bytes.len();
        while last as u64 == CHUNK_BYTES {
            context.interrupt.check()?;
            context.memory.check(2 * bytes.len() as u128, || "holding the input".into())?;
            last = stream.take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        }
        Ok(Self::Bytes(bytes))
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::File(_, len) => *len,
            Self::Bytes(bytes) => bytes.len() as u64,
        }
    }

    /// Reads from the start. Readers share one position, so each must be done before the next.
    pub fn reader(&self) -> io::Result<Box<dyn Read + Send + '_>> {
        match self {
            Self::File(file, _) => {
                let mut file = file;
                file.rewind()?;
                Ok(Box::new(file))
            }
            Self::Bytes(bytes) => Ok(Box::new(bytes.as_slice())),
        }
    }
}
