//! Reading and writing files, one module a format.

mod bundle;
mod error;
mod mtx;
mod npy;
mod number;
mod options;
mod output;
mod source;
#[cfg(test)]
mod tests;
mod text;
mod watch;

pub use error::FileError;
pub use options::Options;

use crate::backend::scale::{self, Portion};
use crate::backend::{Context, gpu};
use crate::files::Files;
use crate::ir::{Bundle, FileOption, Layout};
use crate::value::{DType, Element, Matrix, Scalar, Threads, Value};
use error::Problem;
use flate2::{Compression, write::GzEncoder};
use options::Column;
pub use output::is_standard_output;
use source::Source;
use std::io::{Read, Write};
use std::sync::Arc;

/// The path that stands for standard input or output.
const STREAM: &str = "-";

#[derive(Clone, Copy)]
enum Format {
    Npy,
    Bundle(Bundle),
    Mtx {
        gzip: bool,
    },
    /// What the extension asks of `save`. Reading goes by the content.
    Text {
        tabs: bool,
        gzip: bool,
    },
}

impl Format {
    fn of(path: &str) -> Result<Self, Problem> {
        let path = path.to_ascii_lowercase();
        let inner = path.strip_suffix(".gz").unwrap_or(&path);
        let gzip = inner.len() < path.len();
        let start = inner.rfind('.').unwrap_or(inner.len());
        let binary = match &inner[start..] {
            ".mtx" => return Ok(Self::Mtx { gzip }),
            ".npy" => Some(Self::Npy),
            _ => Bundle::of(inner).map(Self::Bundle),
        };
        match binary {
            Some(_) if gzip => Err(Problem::Unsupported(path[start..].into())),
            Some(format) => Ok(format),
            None => Ok(Self::Text { tabs: inner.ends_with(".tsv"), gzip }),
        }
    }
}

pub fn load(
    path: &str,
    dtype: DType,
    options: &Options,
    stdin: &mut dyn Read,
    threads: &Threads,
    context: &Context,
) -> Result<Value, FileError> {
    let mut read = || match Format::of(path)? {
        Format::Npy => {
            options.allow(&[FileOption::Flatten], "loading a `.npy` file")?;
            let source = Source::open(path, stdin, npy::check_start, context)?;
            npy::load(&source, dtype, options.flatten, context).map(Value::from)
        }
        Format::Mtx { .. } => {
            options.allow(&[], "loading a `.mtx` file")?;
            mtx::load(
                &Source::open(path, stdin, mtx::check_start, context)?,
                dtype,
                threads,
                context,
            )
        }
        Format::Bundle(bundle) => {
            options.allow(&[FileOption::Flatten, FileOption::Item], "loading named arrays")?;
            let layout = Layout::Matrix(dtype, [false; 2]);
            Ok(bundle.load(path, &layout, &options.item, options.flatten, context)?.remove(0))
        }
        Format::Text { .. } => {
            options.allow(text::READ_OPTIONS, "loading delimited text")?;
            let source = Source::open(path, stdin, text::check_start, context)?;
            text::load(&source, dtype, options, threads, context).map(Value::from)
        }
    };
    read().map_err(|problem| FileError::reading(path, problem))
}

/// The sorted labels of a text column, which is given by name or by position.
pub fn levels(
    path: &str,
    column: &Value,
    options: &Options,
    stdin: &mut dyn Read,
    threads: &Threads,
    context: &Context,
) -> Result<Vec<Arc<str>>, FileError> {
    let mut read = || match Format::of(path)? {
        Format::Npy => Err(Problem::Option("a `.npy` file has no labels to list".into())),
        Format::Mtx { .. } => Err(Problem::Option("a `.mtx` file has no labels to list".into())),
        Format::Bundle(_) => Err(Problem::Option("only delimited text has labels to list".into())),
        Format::Text { .. } => {
            options.allow(text::LEVELS_OPTIONS, "`levels`")?;
            let column = Column::from_value(column)?;
            let source = Source::open(path, stdin, text::check_start, context)?;
            text::levels(&source, &column, options, threads, context)
        }
    };
    read().map_err(|problem| FileError::reading(path, problem))
}

/// `value` is a matrix, dense or sparse.
pub fn save(
    path: &str,
    value: &Value,
    options: &Options,
    stdout: &mut dyn Write,
    threads: &Threads,
    context: &Context,
) -> Result<(), FileError> {
    let mut write = || match Format::of(path)? {
        Format::Npy => {
            options.allow(&[], "saving a `.npy` file")?;
            let matrix = &dense(value, context)?;
            output::replace(path, &context.files, stdout, &|out| npy::save(out, matrix, context))
        }
        Format::Mtx { gzip } => {
            options.allow(&[], "saving a `.mtx` file")?;
            let value = &whole(value, context)?;
            let matrix = |out: &mut dyn Write| mtx::save(out, value, threads, context);
            output::replace(path, &context.files, stdout, &|out| compressed(gzip, out, &matrix))
        }
        Format::Bundle(bundle) => {
            options.allow(&[], "saving named arrays")?;
            // A leaf is written by its own type, whatever the layout says of it.
            let layout = Layout::Matrix(DType::F64, [false; 2]);
            bundle.save(path, &layout, &[whole(value, context)?], context)
        }
        Format::Text { tabs, gzip } => {
            options.allow(&[FileOption::Name, FileOption::Separator], "saving delimited text")?;
            let matrix = &dense(value, context)?;
            let separator = options.separator.unwrap_or(if tabs { b'\t' } else { b',' });
            let table = |out: &mut dyn Write| {
                text::save(out, matrix, options.names.as_deref(), separator, threads, context)
            };
            output::replace(path, &context.files, stdout, &|out| compressed(gzip, out, &table))
        }
    };
    write().map_err(|problem| FileError::writing(path, problem))
}

fn compressed(gzip: bool, out: &mut dyn Write, content: output::Content) -> Result<(), Problem> {
    if !gzip {
        return content(out);
    }
    let mut encoder = GzEncoder::new(out, Compression::default());
    content(&mut encoder)?;
    Ok(encoder.try_finish()?)
}

/// The leaves of the item called `name`, or of the whole file when that is empty.
pub fn load_leaves(
    bundle: Bundle,
    path: &str,
    layout: &Layout,
    name: &str,
    flatten: bool,
    context: &Context,
) -> Result<Vec<Value>, FileError> {
    bundle
        .load(path, layout, name, flatten, context)
        .map_err(|problem| FileError::reading(path, problem))
}

pub fn save_leaves(
    bundle: Bundle,
    path: &str,
    layout: &Layout,
    leaves: &[Value],
    context: &Context,
) -> Result<(), FileError> {
    bundle.save(path, layout, leaves, context).map_err(|problem| FileError::writing(path, problem))
}

/// The rows of a file's matrix that this process takes; `None` for all of them, in memory.
fn portion(dtype: DType, shape: [usize; 2], context: &Context) -> Result<Option<Portion>, Problem> {
    let Context { scale, memory, files, .. } = context;
    let portion = scale.portion(dtype, shape, memory);
    if cfg!(unix) && scale.spill.is_none() && files.is_unconfined() {
        let rows = portion.as_ref().map_or(shape[0], |portion| portion.rows.len());
        let room = memory.check_matrix(dtype, rows, shape[1]);
        room.map_err(|refusal| Problem::Unstreamed(refusal.into()))?;
    }
    Ok(portion)
}

/// For a format that is not written by rows.
fn whole(value: &Value, context: &Context) -> Result<Value, Problem> {
    let mut values = [value.clone()];
    scale::fetch_all(&mut values, context)?;
    gpu::bring_to_host(&mut values, &context.memory)?;
    Ok(std::mem::take(&mut values[0]))
}

/// The matrix for a format that holds every entry.
fn dense(value: &Value, context: &Context) -> Result<Matrix, Problem> {
    match value {
        Value::Matrix(matrix) => Ok(matrix.clone()),
        Value::Sparse(sparse) => {
            sparse.to_dense(&context.memory).map_err(|error| Problem::TooDense(Box::new(error)))
        }
        _ => Err(Problem::Option("this format holds one matrix".into())),
    }
}

/// Replaces a file with text that is ready, such as a picture or a script.
pub fn save_text(
    path: &str,
    text: &str,
    files: &Files,
    stdout: &mut dyn Write,
) -> Result<(), FileError> {
    output::replace(path, files, stdout, &|out| Ok(out.write_all(text.as_bytes())?))
        .map_err(|problem| FileError::writing(path, problem))
}

/// `value` as an entry: rounded for a float type, and `None` unless any other holds it exactly.
#[inline]
fn convert<T: Element>(value: Scalar) -> Option<T> {
    let Some((low, high)) = T::DTYPE.integer_range() else { return Some(T::from_scalar(value)) };
    let whole = match value {
        Scalar::Bool(value) => value.into(),
        Scalar::Int(value) => value,
        Scalar::Float(value) if value.fract() == 0.0 => i64::try_from(value as i128).ok()?,
        Scalar::Float(_) => return None,
    };
    (low..=high).contains(&whole).then(|| T::from_int(whole))
}
