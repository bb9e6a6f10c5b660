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
    /// bf16: the upper half of an `f32`.
    BrainFloat,
    /// A string of UTF-32.
    Unicode,
    /// A string of UTF-8.
    Bytes,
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

    pub fn is_text(self) -> bool {
        matches!(self.kind, Kind::Unicode | Kind::Bytes)
    }

    fn parse(descr: &str) -> Result<Self, Flaw> {
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let width = code.get(1..).and_then(|digits| digits.parse::<usize>().ok());
        let (kind, bytes) = match (code.bytes().next(), width) {
            (Some(b'b'), Some(1)) => (Kind::Bool, 1),
            (Some(b'i'), Some(bytes @ (1 | 2 | 4 | 8))) => (Kind::Signed, bytes),
            (Some(b'u'), Some(bytes @ (1 | 2 | 4 | 8))) => (Kind::Unsigned, bytes),
            (Some(b'f'), Some(bytes @ (2 | 4 | 8))) => (Kind::Float, bytes),
            (Some(b'S' | b'a'), Some(bytes)) => (Kind::Bytes, bytes),
            (Some(b'U'), Some(count)) => (Kind::Unicode, count.saturating_mul(size_of::<char>())),
            (Some(b'f'), _) => return Err(refused("extended-precision floats")),
            (Some(b'c'), _) => return Err(refused("complex numbers")),
            (Some(b'O'), _) => return Err(refused("pickled Python objects")),
            (Some(b'M' | b'm'), _) => return Err(refused("dates or durations")),
            _ => return Err(refused(&format!("entries of type {descr:?}"))),
        };
        let foreign = if cfg!(target_endian = "little") { '>' } else { '<' };
        Ok(Self { kind, bytes, swapped: bytes > 1 && descr.starts_with(foreign) })
    }
}

pub fn refused(what: &str) -> Flaw {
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

    /// Refuses unless a file of `file_bytes` holds exactly what this claims.
    pub fn check_length(&self, file_bytes: u64) -> Result<(), Flaw> {
        let mut sizes = self.shape.iter().filter(|&&size| size > 0);
        let extent =
            sizes.try_fold(self.stored.bytes.max(1), |bytes, &size| bytes.checked_mul(size));
        if extent.is_none_or(|bytes| bytes > isize::MAX as usize) {
            let shape = self.show_shape();
            return Err(Flaw::new(format!(
                "the header claims a {shape} array, which no file holds"
            )));
        }
        let claimed = (self.numel() * self.stored.bytes) as u64;
        check_data_length(claimed, file_bytes.saturating_sub(self.len as u64))
    }

    /// `check_length` must have passed, here and for `matrix_shape`.
    pub fn numel(&self) -> usize {
        self.shape.iter().product()
    }

    pub fn matrix_shape(&self, flatten: bool) -> Result<[usize; 2], Flaw> {
        if self.stored.is_text() {
            return Err(Flaw::new("the array holds strings, and a matrix holds numbers"));
        }
        let rows = self.shape.first().copied().unwrap_or(1);
        let cols: usize = self.shape.iter().skip(1).product();
        if self.shape.len() > 2 && !flatten {
            let shape = self.show_shape();
            return Err(Flaw::new(format!(
                "the array is {shape}, and a matrix has two dimensions"
            ))
            .help(format!("`flatten=true` loads it as {rows}×{cols}")));
        }
        Ok([rows, cols])
    }

    pub fn show_shape(&self) -> String {
        Vec::from_iter(self.shape.iter().map(usize::to_string)).join("×")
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
        // Python 2 writes `3L`.
        let is_suffix = |at: usize| text[..at].ends_with(|c: char| c.is_ascii_digit());
        let kept = text.char_indices().filter(|&(at, c)| c != 'L' || !is_suffix(at));
        let text: String = kept.map(|(_, c)| c).collect();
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

pub fn check_data_length(claimed: u64, held: u64) -> Result<(), Flaw> {
    if held < claimed {
        return Err(Flaw::new(format!(
            "the file is truncated: its header claims {claimed} bytes of data, and it holds {held}"
        )));
    }
    if held > claimed {
        let message = format!("the file goes on for {} bytes after its data", held - claimed);
        return Err(Flaw::new(message).help("save several arrays together with `numpy.savez`"));
    }
    Ok(())
}

/// The header of an array that is written row by row in this machine's byte order.
pub fn encode(Stored { kind, bytes, .. }: Stored, shape: &[usize]) -> Vec<u8> {
    const TOTAL_BYTES: usize = 128;
    let order = match bytes {
        1 => '|',
        _ if cfg!(target_endian = "little") => '<',
        _ => '>',
    };
    let code = match kind {
        Kind::Unicode => format!("U{}", bytes / size_of::<char>()),
        number => format!("{}{bytes}", ['b', 'i', 'u', 'f'][number as usize]),
    };
    let sizes = Vec::from_iter(shape.iter().map(usize::to_string)).join(", ");
    let comma = if shape.len() == 1 { "," } else { "" };
    let text = format!(
        "{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}"
    );
    let size = (TOTAL_BYTES - MAGIC.len() - 4) as u8;
    let mut header = [MAGIC, &[1, 0, size, 0], text.as_bytes()].concat();
    header.resize(TOTAL_BYTES - 1, b' ');
    header.push(b'\n');
    header
}
