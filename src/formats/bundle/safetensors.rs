//! `.safetensors`: a length, a JSON header, and the entries of every array, little-endian.

use super::Archive;
use super::parts::{Part, Parts};
use crate::backend::Context;
use crate::formats::error::{Flaw, Problem};
use crate::formats::npy::{self, Header, Kind, Stored};
use crate::formats::source::{Seekable, Source};
use crate::value::DType;
use safetensors::tensor::{Dtype, Metadata};
use serde_json::{Map, json};
use std::cmp::Reverse;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;
const LENGTH_BYTES: u64 = 8;
/// About how many bytes parsing takes for each one of the header.
const PARSING_FACTOR: u128 = 32;
/// The key under which the header has strings.
const NOTES: &str = "__metadata__";

pub fn check_start(start: &[u8]) -> Result<(), Problem> {
    let message = match start {
        [_, _, _, _, 0, 0, 0, 0, b'{' | b' ' | b'\n' | b'\r' | b'\t', ..] => return Ok(()),
        [] => "the file is empty",
        [b'P', b'K', 3, 4, ..] => "this is a zip archive such as `.npz`, not a `.safetensors` file",
        _ if start.len() <= LENGTH_BYTES as usize => "the file is truncated: it has no header",
        _ => "this does not start as a `.safetensors` file does",
    };
    Err(Flaw::new(message).into())
}

pub struct Reader<'a> {
    file: BufReader<Box<dyn Seekable + 'a>>,
    metadata: Metadata,
    /// Where the entries start.
    start: u64,
}

impl<'a> Reader<'a> {
    pub fn open(source: &'a Source, context: &Context) -> Result<Self, Problem> {
        let (mut file, mut first) = (BufReader::new(source.seekable()?), Vec::new());
        file.by_ref().take(LENGTH_BYTES + 1).read_to_end(&mut first)?;
        check_start(&first)?;
        let size = first.first_chunk().map_or(0, |bytes| u64::from_le_bytes(*bytes));
        let start = LENGTH_BYTES + size;
        let Some(held) = source.len().checked_sub(start) else {
            return Err(Flaw::new("the file is truncated: it ends inside its header").into());
        };
        check_header_size(size)?;
        context.memory.check(u128::from(size) * PARSING_FACTOR, || "reading the header".into())?;
        let mut text = vec![0; size as usize];
        file.seek(SeekFrom::Start(LENGTH_BYTES))?;
        file.read_exact(&mut text)?;
        // This also checks that the arrays fit their shapes, and lie end to end.
        let metadata: Metadata = serde_json::from_slice(&text)
            .map_err(|error| Flaw::new(format!("the header is malformed: {error}")))?;
        npy::check_data_length(metadata.data_len() as u64, held)?;
        Ok(Self { file, metadata, start })
    }
}

fn check_header_size(size: u64) -> Result<(), Flaw> {
    if size <= MAX_HEADER_BYTES {
        return Ok(());
    }
    Err(Flaw::new(format!("the header has {size} bytes, and the limit is {MAX_HEADER_BYTES}")))
}

fn note<'a>(metadata: &'a Metadata, name: &str) -> &'a str {
    metadata.metadata().as_ref().and_then(|notes| notes.get(name)).map_or("", String::as_str)
}

impl Archive for Reader<'_> {
    fn names(&self) -> Vec<String> {
        let notes = self.metadata.metadata().iter().flat_map(|notes| notes.keys().cloned());
        notes.chain(self.metadata.offset_keys()).collect()
    }

    fn is_note(&self, name: &str) -> bool {
        self.metadata.info(name).is_none()
    }

    fn header(&mut self, name: &str) -> Result<Header, Problem> {
        let header = |stored, shape| Header { stored, fortran_order: false, shape, len: 0 };
        let Some(info) = self.metadata.info(name) else {
            let bytes = note(&self.metadata, name).len();
            return Ok(header(Stored { kind: Kind::Bytes, bytes, swapped: false }, Vec::new()));
        };
        let kind = match info.dtype {
            Dtype::BOOL => Kind::Bool,
            Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Kind::Signed,
            Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Kind::Unsigned,
            Dtype::F16 | Dtype::F32 | Dtype::F64 => Kind::Float,
            Dtype::BF16 => Kind::BrainFloat,
            Dtype::C64 => return Err(npy::refused("complex numbers").into()),
            other => return Err(npy::refused(&format!("entries of type {other:?}")).into()),
        };
        let bytes = info.dtype.bitsize() / 8;
        let swapped = bytes > 1 && cfg!(target_endian = "big");
        let header = header(Stored { kind, bytes, swapped }, info.shape.clone());
        header.check_length((info.data_offsets.1 - info.data_offsets.0) as u64)?;
        Ok(header)
    }

    fn entries(&mut self, name: &str, _: &Header) -> Result<Box<dyn Read + '_>, Problem> {
        let Some(info) = self.metadata.info(name) else {
            return Ok(Box::new(note(&self.metadata, name).as_bytes()));
        };
        self.file.seek(SeekFrom::Start(self.start + info.data_offsets.0 as u64))?;
        Ok(Box::new(&mut self.file))
    }
}

pub fn write(out: &mut dyn Write, parts: &Parts, context: &Context) -> Result<(), Problem> {
    if cfg!(target_endian = "big") {
        return Err(Problem::Option("`.safetensors` needs a little-endian machine".into()));
    }
    let (mut arrays, mut notes, mut header) = (Vec::new(), Map::new(), Map::new());
    for (name, part) in &parts.named {
        match part {
            Part::Text(text) => drop(notes.insert(name.clone(), json!(**text))),
            Part::Array(..) if name == NOTES => {
                return Err(Problem::Option(format!("the format reserves the name `{NOTES}`")));
            }
            Part::Array(entries, shape) => arrays.push((name, entries, shape)),
        }
    }
    // With the widest entries first, every array is aligned.
    arrays.sort_by_key(|(_, entries, _)| Reverse(entries.dtype().bytes()));
    let mut end = 0usize;
    for &(name, entries, shape) in &arrays {
        let dtype = match entries.dtype() {
            DType::Bool => Dtype::BOOL,
            DType::U8 => Dtype::U8,
            DType::I32 => Dtype::I32,
            DType::I64 => Dtype::I64,
            DType::F32 => Dtype::F32,
            DType::F64 => Dtype::F64,
        };
        let start = end;
        end = end.saturating_add(entries.numel().saturating_mul(entries.dtype().bytes()));
        let info = json!({"dtype": dtype, "shape": shape, "data_offsets": [start, end]});
        header.insert(name.clone(), info);
    }
    if !notes.is_empty() {
        header.insert(NOTES.into(), notes.into());
    }
    let mut text = serde_json::Value::Object(header).to_string().into_bytes();
    text.resize(text.len().next_multiple_of(LENGTH_BYTES as usize), b' ');
    check_header_size(text.len() as u64).map_err(|flaw| flaw.help("`.npz` has no such limit"))?;
    out.write_all(&(text.len() as u64).to_le_bytes())?;
    out.write_all(&text)?;
    arrays.iter().try_for_each(|(_, entries, _)| npy::write_entries(out, entries, context))
}
