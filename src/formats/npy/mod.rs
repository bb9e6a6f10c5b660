//! NumPy's `.npy` files.

mod header;
mod large;
mod strings;
#[cfg(test)]
mod tests;

pub use header::{Header, Kind, Stored, check_data_length, check_start, refused};
pub use strings::{read_strings, write_string};

use super::error::{Flaw, Problem};
use super::source::Source;
use crate::backend::{Context, scale};
use crate::value::{DType, Element, Matrix, Scalar, with_element};
use std::io::{BufReader, Read, Write};

/// How much is copied between two looks at the interrupt.
const COPIED_BYTES: usize = 1 << 23;
/// Few enough for the scratch space to stay in cache.
const CONVERTED_ENTRIES: usize = 1 << 12;

pub fn load(
    source: &Source,
    dtype: DType,
    flatten: bool,
    context: &Context,
) -> Result<Matrix, Problem> {
    let mut reader = BufReader::new(source.reader()?);
    let header = Header::read(&mut reader)?;
    header.check_length(source.len())?;
    let shape = header.matrix_shape(flatten)?;
    let has_lines = !header.fortran_order || header.shape.len() <= 2;
    match if has_lines { super::portion(dtype, shape, context)? } else { None } {
        Some(portion) => large::load(source, &header, (dtype, shape), &portion, context),
        None => read_matrix(&mut reader, &header, shape, dtype, context),
    }
}

/// Reads the entries that follow `header`, in the shape that it gave.
pub fn read_matrix(
    reader: &mut dyn Read,
    header: &Header,
    [rows, cols]: [usize; 2],
    dtype: DType,
    context: &Context,
) -> Result<Matrix, Problem> {
    let by_column = header.fortran_order && rows * cols > 0;
    let mut entries = Entries { reader, stored: header.stored, done: 0, context };
    if !by_column {
        let mut matrix = context.memory.matrix(dtype, rows, cols)?;
        entries.read(&mut matrix, 0, rows * cols)?;
        return Ok(matrix);
    }
    // The file's columns are the rows of the transpose, which costs nothing to turn round.
    let mut transpose = context.memory.matrix(dtype, cols, rows)?;
    if let [_, later @ ..] = header.shape.as_slice()
        && later.len() > 1
    {
        for column in 0..cols {
            entries.read(&mut transpose, row_major_position(column, later) * rows, rows)?;
        }
    } else {
        entries.read(&mut transpose, 0, rows * cols)?;
    }
    Ok(transpose.transposed())
}

/// Where the entry at `position` in column-major order stands in row-major order.
fn row_major_position(mut position: usize, shape: &[usize]) -> usize {
    shape.iter().fold(0, |target, size| {
        let index = position % size;
        position /= size;
        target * size + index
    })
}

struct Entries<'a> {
    reader: &'a mut dyn Read,
    stored: Stored,
    done: usize,
    context: &'a Context,
}

impl Entries<'_> {
    /// Reads the next `len` entries into a new matrix, from its position `start`.
    fn read(&mut self, matrix: &mut Matrix, start: usize, len: usize) -> Result<(), Problem> {
        fn part<T: Element>(matrix: &mut Matrix, start: usize, len: usize) -> &mut [T] {
            &mut matrix.buffer_mut().expect("a new matrix has one holder")[start..][..len]
        }
        let same = self.stored == Stored::native(matrix.dtype());
        let bytes: &mut [u8] = match matrix.dtype() {
            DType::U8 if same => part(matrix, start, len),
            DType::I32 if same => bytemuck::cast_slice_mut(part::<i32>(matrix, start, len)),
            DType::I64 if same => bytemuck::cast_slice_mut(part::<i64>(matrix, start, len)),
            DType::F32 if same => bytemuck::cast_slice_mut(part::<f32>(matrix, start, len)),
            DType::F64 if same => bytemuck::cast_slice_mut(part::<f64>(matrix, start, len)),
            dtype => return with_element!(dtype, T => self.convert(part::<T>(matrix, start, len))),
        };
        for chunk in bytes.chunks_mut(COPIED_BYTES) {
            self.context.interrupt.check()?;
            self.reader.read_exact(chunk)?;
        }
        Ok(())
    }

    fn convert<T: Element>(&mut self, target: &mut [T]) -> Result<(), Problem> {
        let (mut bytes, mut values) = (Vec::new(), Vec::new());
        for chunk in target.chunks_mut(CONVERTED_ENTRIES) {
            self.context.interrupt.check()?;
            bytes.resize(chunk.len() * self.stored.bytes, 0);
            self.reader.read_exact(&mut bytes)?;
            decode(self.stored, &mut bytes, &mut values);
            for (index, (entry, &value)) in chunk.iter_mut().zip(&values).enumerate() {
                *entry = super::convert(value)
                    .ok_or_else(|| unfit(self.done + index, value, T::DTYPE))?;
            }
            self.done += chunk.len();
        }
        Ok(())
    }
}

#[cold]
pub fn unfit(position: usize, value: Scalar, dtype: DType) -> Problem {
    let value = match value {
        Scalar::Float(value) => format!("{value:?}").to_lowercase(),
        _ => i64::from_scalar(value).to_string(),
    };
    Flaw::new(format!("entry {position} is {value}, which {dtype} cannot hold"))
        .help("to load the array as f64, leave out `dtype=`, or use floats in the model of `like=`")
        .into()
}

fn decode(stored: Stored, bytes: &mut [u8], values: &mut Vec<Scalar>) {
    if stored.swapped {
        bytes.chunks_exact_mut(stored.bytes).for_each(<[u8]>::reverse);
    }
    values.clear();
    macro_rules! each {
        ($type:ty, $scalar:expr) => {
            values
                .extend(bytes.as_chunks().0.iter().map(|&b| <$type>::from_ne_bytes(b)).map($scalar))
        };
    }
    match (stored.kind, stored.bytes) {
        (Kind::Bool, _) => each!(u8, |x| Scalar::Bool(x != 0)),
        (Kind::Signed, 1) => each!(i8, |x| Scalar::Int(x.into())),
        (Kind::Signed, 2) => each!(i16, |x| Scalar::Int(x.into())),
        (Kind::Signed, 4) => each!(i32, |x| Scalar::Int(x.into())),
        (Kind::Signed, _) => each!(i64, Scalar::Int),
        (Kind::Unsigned, 1) => each!(u8, |x| Scalar::Int(x.into())),
        (Kind::Unsigned, 2) => each!(u16, |x| Scalar::Int(x.into())),
        (Kind::Unsigned, 4) => each!(u32, |x| Scalar::Int(x.into())),
        (Kind::Unsigned, _) => {
            each!(u64, |x| i64::try_from(x).map_or(Scalar::Float(x as f64), Scalar::Int))
        }
        (Kind::Unicode | Kind::Bytes, _) => unreachable!("strings have no matrix shape"),
        (Kind::BrainFloat, _) => each!(half::bf16, |x| Scalar::Float(x.into())),
        (Kind::Float, 2) => each!(half::f16, |x| Scalar::Float(x.into())),
        (Kind::Float, 4) => each!(f32, |x| Scalar::Float(x.into())),
        (Kind::Float, _) => each!(f64, Scalar::Float),
    }
}

pub fn save(out: &mut dyn Write, matrix: &Matrix, context: &Context) -> Result<(), Problem> {
    write_array(out, matrix, &matrix.shape(), context)
}

pub fn write_array(
    out: &mut dyn Write,
    entries: &Matrix,
    shape: &[usize],
    context: &Context,
) -> Result<(), Problem> {
    out.write_all(&header::encode(Stored::native(entries.dtype()), shape))?;
    scale::each_piece(entries, context, |piece| write_entries(out, piece, context))
}

/// Row by row, in this machine's byte order.
pub fn write_entries(
    out: &mut dyn Write,
    matrix: &Matrix,
    context: &Context,
) -> Result<(), Problem> {
    let mut write = |bytes: &[u8]| -> Result<(), Problem> {
        context.interrupt.check()?;
        Ok(out.write_all(bytes)?)
    };
    let step = COPIED_BYTES / matrix.dtype().bytes();
    with_element!(matrix.dtype(), T => match matrix.as_slice::<T>() {
        Some(entries) => entries.chunks(step).try_for_each(|part| write(bytemuck::cast_slice(part))),
        None => {
            let mut entries = matrix.view::<T>().into_iter().copied();
            (0..matrix.numel().div_ceil(step)).try_for_each(|_| {
                write(bytemuck::cast_slice(&entries.by_ref().take(step).collect::<Vec<T>>()))
            })
        }
    })
}
