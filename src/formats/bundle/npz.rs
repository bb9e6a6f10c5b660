//! NumPy's `.npz`: a zip archive of `.npy` files.

use super::Archive;
use super::parts::{Part, Parts};
use crate::backend::Context;
use crate::formats::error::{Flaw, Problem};
use crate::formats::npy::{self, Header};
use crate::formats::source::{Seekable, Source};
use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, System, ZipArchive, ZipWriter};

/// The most bytes that deflate can make of one.
const MAX_EXPANSION: u64 = 1032;
/// How much is verified between two looks at the interrupt.
const VERIFIED_BYTES: u64 = 1 << 18;
/// A member with more entries' bytes than this needs zip64, once its header is added.
const MAX_PLAIN_BYTES: usize = u32::MAX as usize - 1024;

pub fn check_start(start: &[u8]) -> Result<(), Problem> {
    let message = match start {
        [b'P', b'K', ..] => return Ok(()),
        [] => "the file is empty",
        [0x80, 2..=5, ..] => "this is a Python pickle, which mx does not read",
        [0x93, b'N', ..] => "this is a `.npy` file, and needs that extension",
        _ => "this is not a zip archive, as a `.npz` file is",
    };
    Err(Flaw::new(message).into())
}

fn unreadable(error: ZipError) -> Problem {
    match error {
        ZipError::Io(error) if error.raw_os_error().is_some() => error.into(),
        ZipError::CompressionMethodNotSupported(_) => {
            Flaw::new("it is compressed by a method other than deflate").into()
        }
        ZipError::UnsupportedArchive(_) => Flaw::new(error.to_string()).into(),
        _ => Flaw::new(format!("the archive is truncated or damaged ({error})")).into(),
    }
}

pub struct Reader<'a> {
    zip: ZipArchive<BufReader<Box<dyn Seekable + 'a>>>,
    members: HashMap<String, usize>,
    file_bytes: u64,
    context: &'a Context,
}

impl<'a> Reader<'a> {
    pub fn open(source: &'a Source, context: &'a Context) -> Result<Self, Problem> {
        let mut start = Vec::new();
        source.reader()?.take(2).read_to_end(&mut start)?;
        check_start(&start)?;
        let mut zip = ZipArchive::new(BufReader::new(source.seekable()?)).map_err(unreadable)?;
        // The directory has no checksum, and a damaged name could hide the end of a list.
        zip.validate_header_consistency().map_err(unreadable)?;
        let (mut members, mut repeats) = (HashMap::new(), false);
        for (index, name) in zip.file_names().enumerate() {
            let name = name.map_err(unreadable)?;
            if !name.ends_with('/') {
                let name = name.strip_suffix(".npy").unwrap_or(&name);
                repeats |= members.insert(name.to_string(), index).is_some();
            }
        }
        if repeats {
            return Err(Flaw::new("the archive has two arrays of one name").into());
        }
        Ok(Self { zip, members, file_bytes: source.len(), context })
    }
}

impl Archive for Reader<'_> {
    fn names(&self) -> Vec<String> {
        self.members.keys().cloned().collect()
    }

    fn header(&mut self, name: &str) -> Result<Header, Problem> {
        let mut member = self.zip.by_index(self.members[name]).map_err(unreadable)?;
        let (size, packed) = (member.size(), member.compressed_size().min(self.file_bytes));
        let is_stored = member.compression() == CompressionMethod::Stored;
        if size > packed.saturating_mul(if is_stored { 1 } else { MAX_EXPANSION }) {
            let message = format!("the archive claims {size} bytes, which {packed} cannot give");
            return Err(Flaw::new(message).into());
        }
        let header = Header::read(&mut member)?;
        header.check_length(size)?;
        Ok(header)
    }

    fn entries(&mut self, name: &str, header: &Header) -> Result<Box<dyn Read + '_>, Problem> {
        // Reading a member to its end compares the checksum.
        let mut member = self.zip.by_index(self.members[name]).map_err(unreadable)?;
        let (mut left, mut buffer) = (member.size(), Vec::new());
        buffer.resize(left.clamp(1, VERIFIED_BYTES) as usize, 0);
        while let count @ 1.. = member.read(&mut buffer)? {
            self.context.interrupt.check()?;
            left = left.wrapping_sub(count as u64);
        }
        if left != 0 {
            return Err(Flaw::new("its length is not what the archive claims").into());
        }
        drop(member);
        let mut member = self.zip.by_index(self.members[name]).map_err(unreadable)?;
        member.read_exact(&mut vec![0; header.len])?;
        Ok(Box::new(member))
    }
}

/// Members are stored uncompressed and dated 1980, so equal values give equal files.
pub fn write(out: &mut dyn Write, parts: &Parts, context: &Context) -> Result<(), Problem> {
    let options = SimpleFileOptions::DEFAULT
        .compression_method(CompressionMethod::Stored)
        .system(System::Unix);
    let mut zip = ZipWriter::new_stream(FailsOnce(Some(out)));
    for (name, part) in &parts.named {
        let bytes = match part {
            Part::Array(entries, _) => entries.numel().saturating_mul(entries.dtype().bytes()),
            Part::Text(text) => text.len().saturating_mul(size_of::<char>()),
        };
        zip.start_file(format!("{name}.npy"), options.large_file(bytes > MAX_PLAIN_BYTES))
            .map_err(io::Error::from)?;
        match part {
            Part::Array(entries, shape) => npy::write_array(&mut zip, entries, shape, context)?,
            Part::Text(text) => npy::write_string(&mut zip, text, context)?,
        }
    }
    zip.finish().map_err(io::Error::from)?;
    Ok(())
}

/// Discards what follows a failure, because a `ZipWriter` that fails as it drops says so on stderr.
struct FailsOnce<'a>(Option<&'a mut dyn Write>);

impl Write for FailsOnce<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(out) = self.0.take() {
            out.write_all(bytes)?;
            self.0 = Some(out);
        }
        Ok(bytes.len())
    }

    /// The caller flushes what it lent.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
