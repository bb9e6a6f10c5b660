//! The header of a `.npy` file: a version, a length and a Python dictionary.

use crate::formats::error::{Flaw, Problem};
use crate::value::DType;
use py_literal::Value as Literal;
use std::io::Read;

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_BYTES: usize = 1 << 16;

/// The type of the entries in a file.
#[derive(Clone, Copy, PartialEq)]
pub struct Stored {
    pub kind: Kind,
    pub bytes: usize,
    /// Whether the byte order is not this machine's.
    pub swapped: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    Signed,
    Unsigned,
    Float,
}

impl Stored {
    pub fn native(dtype: DType) -> Self {
        let kind = match dtype {
            DType::Bool => Kind::Bool,
            DType::U8 => Kind::Unsigned,
            DType::I32 | DType::I64 => Kind::Signed,
            DType::F32 | DType::F64 => Kind::Float,
        };
        Self { kind, bytes: dtype.bytes(), swapped: false }
    }

    fn parse(descr: &str) -> Result<Self, Flaw> {
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let (kind, bytes) = match code.as_bytes() {
            b"b1" => (Kind::Bool, b'1'),
            &[b'i', bytes @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Signed, bytes),
            &[b'u', bytes @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Unsigned, bytes),
            &[b'f', bytes @ (b'2' | b'4' | b'8')] => (Kind::Float, bytes),
            [b'f', ..] => return Err(refused("extended-precision floats")),
            [b'c', ..] => return Err(refused("complex numbers")),
            [b'O', ..] => return Err(refused("pickled Python objects")),
            [b'S' | b'U' | b'a', ..] => return Err(refused("strings")),
            [b'M' | b'm', ..] => return Err(refused("dates or durations")),
            _ => return Err(refused(&format!("entries of type {descr:?}"))),
        };
        let bytes = usize::from(bytes - b'0');
        let foreign = if cfg!(target_endian = "little") { '>' } else { '<' };
        Ok(Self { kind, bytes, swapped: bytes > 1 && descr.starts_with(foreign) })
    }
}

fn refused(what: &str) -> Flaw {
    Flaw::new(format!("the array holds {what}, which mx does not read"))
        .help("save an array of real numbers or bools")
}

pub struct Header {
    pub stored: Stored,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// Where the entries start.
    pub len: usize,
}

pub fn check_start(start: &[u8]) -> Result<(), Problem> {
    if start.starts_with(MAGIC) {
        return Ok(());
    }
    let message = match start {
        [] => "the file is empty",
        [0x80, 2..=5, ..] => "this is a Python pickle, which mx does not read",
        [b'P', b'K', ..] => "this is a zip archive such as `.npz`, not a `.npy` file",
        _ => "this does not start as a `.npy` file does",
    };
    Err(Flaw::new(message).into())
}

impl Header {
    pub fn read(reader: &mut dyn Read) -> Result<Self, Problem> {
        let mut start = Vec::new();
        reader.take(MAGIC.len() as u64).read_to_end(&mut start)?;
        check_start(&start)?;
        let mut take = |count: usize| -> Result<Vec<u8>, Problem> {
            let mut bytes = Vec::new();
            if reader.take(count as u64).read_to_end(&mut bytes)? < count {
                return Err(Flaw::new("the file is truncated: it ends inside its header").into());
            }
            Ok(bytes)
        };
        let size_bytes = match take(2)?[0] {
            1 => 2,
            2 | 3 => 4,
            other => return Err(Flaw::new(format!("`.npy` version {other} is unknown")).into()),
        };
        let size = take(size_bytes)?.iter().rfold(0, |size, &byte| size << 8 | usize::from(byte));
        if size > MAX_BYTES {
            let message = format!("the header claims {size} bytes, and the limit is {MAX_BYTES}");
            return Err(Flaw::new(message).into());
        }
        let len = MAGIC.len() + 2 + size_bytes + size;
        Ok(Self::parse(String::from_utf8_lossy(&take(size)?).trim(), len)?)
    }

    fn parse(text: &str, len: usize) -> Result<Self, Flaw> {
        let malformed = || Flaw::new("the `.npy` header is malformed");
        if text.contains("[(") {
            return Err(refused("structured records"));
        }
        // The parser backtracks, so nesting would cost it exponential time.
        if text.matches(['{', '(', '[']).count() > 2 || text.contains('\\') {
            return Err(malformed());
        }
        let Ok(Literal::Dict(entries)) = text.parse() else { return Err(malformed()) };
        let entry = |name: &str| {
            let named = |key: &Literal| key.as_string().is_some_and(|key| key == name);
            entries.iter().rfind(|(key, _)| named(key)).map(|(_, value)| value)
        };
        let (
            Some(Literal::String(descr)),
            Some(&Literal::Boolean(fortran_order)),
            Some(Literal::Tuple(sizes)),
        ) = (entry("descr"), entry("fortran_order"), entry("shape"))
        else {
            return Err(malformed());
        };
        let shape = sizes.iter().map(|size| usize::try_from(size.as_integer()?).ok());
        let shape = shape.collect::<Option<_>>().ok_or_else(malformed)?;
        Ok(Self { stored: Stored::parse(descr)?, fortran_order, shape, len })
    }
}

/// The header of a matrix that is written row by row in this machine's byte order.
pub fn encode(dtype: DType, [rows, cols]: [usize; 2]) -> Vec<u8> {
    const TOTAL_BYTES: usize = 128;
    let Stored { kind, bytes, .. } = Stored::native(dtype);
    let order = match bytes {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let kind = ['b', 'i', 'u', 'f'][kind as usize];
    let text = format!(
        "{{'descr': '{order}{kind}{bytes}', 'fortran_order': False, 'shape': ({rows}, {cols}), }}"
    );
    let size = (TOTAL_BYTES - MAGIC.len() - 4) as u8;
    let mut header = [MAGIC, &[1, 0, size, 0], text.as_bytes()].concat();
    header.resize(TOTAL_BYTES - 1, b' ');
    header.push(b'\n');
    header
}
