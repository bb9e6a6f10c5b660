//! What can go wrong with a file.

use super::{STREAM, is_standard_output};
use crate::backend::Fault;
use crate::diagnostic::{Code, Diagnostic};
use crate::value::OutOfMemory;
use std::{fmt, io};

/// A problem, and the file that it concerns.
#[derive(Debug)]
pub struct FileError {
    /// What was being done, and to which file. A bad option has no file yet.
    task: Option<(&'static str, String)>,
    problem: Problem,
}

#[derive(Debug)]
pub(super) enum Problem {
    Io(io::Error),
    /// The extension of a format that is not delimited text, and has no reader or writer.
    Unsupported(String),
    Option(String),
    Content(Box<Flaw>),
    Memory(Box<OutOfMemory>),
    /// A matrix that could have been read from disk, under a memory limit.
    Unstreamed(Box<OutOfMemory>),
    /// A sparse matrix that is too large for a format that holds every entry.
    TooDense(Box<OutOfMemory>),
    /// From the interrupt, a temporary file or another rank.
    Fault(Box<Fault>),
}

/// Content that is malformed or ambiguous.
#[derive(Debug)]
pub struct Flaw {
    /// Both count from 1, and a column is a field.
    line: Option<usize>,
    column: Option<usize>,
    message: String,
    help: Vec<String>,
}

impl Flaw {
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, column: None, message: message.into(), help: Vec::new() }
    }

    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }

    /// `field` counts from 0.
    pub fn at(self, line: usize, field: usize) -> Self {
        Self { column: Some(field + 1), ..self.on_line(line) }
    }

    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// Puts a likelier remedy ahead of the others.
    pub fn first_help(mut self, text: String) -> Self {
        self.help.retain(|other| *other != text);
        self.help.insert(0, text);
        self
    }

    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.help.push(text.into());
        self
    }
}

impl Problem {
    /// The same problem, met in the array called `name`.
    pub(super) fn about(self, name: &str) -> Self {
        let flaw = match self {
            Self::Content(flaw) => *flaw,
            // What the system did not report comes from a decoder.
            Self::Io(error) if error.raw_os_error().is_none() => {
                Flaw::new(format!("it is damaged ({})", error.to_string().to_lowercase()))
            }
            other => return other,
        };
        Flaw { message: format!("in `{name}`, {}", flaw.message), ..flaw }.into()
    }
}

impl FileError {
    pub(super) fn reading(path: &str, problem: Problem) -> Self {
        let file = if path == STREAM { "standard input" } else { path };
        Self { task: Some(("read", file.into())), problem }
    }

    pub(super) fn writing(path: &str, problem: Problem) -> Self {
        let file = if path == STREAM { "standard output" } else { path };
        Self { task: Some(("write", file.into())), problem }
    }

    /// Whether whoever read standard output has gone, which is no reason for a message.
    pub fn lost_reader(&self, path: &str) -> bool {
        let is_broken = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
        is_standard_output(path) && matches!(&self.problem, Problem::Io(error) if is_broken(error))
    }
}

impl fmt::Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.task, &self.problem) {
            (None, _) | (_, Problem::Fault(_)) => {}
            (Some((_, file)), Problem::Content(flaw)) => {
                f.write_str(file)?;
                flaw.line.map_or(Ok(()), |line| write!(f, ", line {line}"))?;
                flaw.column.map_or(Ok(()), |column| write!(f, ", column {column}"))?;
                f.write_str(": ")?;
            }
            (Some((verb, file)), _) => write!(f, "cannot {verb} {file}: ")?,
        }
        match &self.problem {
            Problem::Io(error) => {
                let text = error.to_string();
                f.write_str(text.split(" (os error").next().unwrap_or(&text))
            }
            Problem::Unsupported(extension) => {
                write!(f, "the `{extension}` format is not supported")
            }
            Problem::Option(message) => f.write_str(message),
            Problem::Content(flaw) => f.write_str(&flaw.message),
            Problem::Memory(error) | Problem::Unstreamed(error) => error.fmt(f),
            Problem::TooDense(error) => write!(f, "this format holds the zeros too: {error}"),
            Problem::Fault(fault) => fault.fmt(f),
        }
    }
}

impl std::error::Error for FileError {}

impl From<FileError> for Diagnostic {
    fn from(error: FileError) -> Self {
        let message = error.to_string();
        let diagnostic = |code| Diagnostic::error(code, message);
        match error.problem {
            Problem::Io(error) if error.kind() == io::ErrorKind::NotFound => {
                diagnostic(Code::File).note("a relative path starts at the working directory")
            }
            Problem::Io(_) => diagnostic(Code::File),
            Problem::Unsupported(_) => diagnostic(Code::File).help(
                "mx reads and writes `.npy`, `.npz`, `.safetensors`, `.mtx` and delimited text",
            ),
            Problem::Option(_) => diagnostic(Code::BadValue),
            Problem::Content(flaw) => {
                Diagnostic { help: flaw.help, ..diagnostic(Code::FileContent) }
            }
            Problem::Memory(_) => diagnostic(Code::Memory),
            Problem::Unstreamed(_) => diagnostic(Code::Memory)
                .help("with `--memory-limit`, such as `--memory-limit 2G`, mx streams the file"),
            Problem::TooDense(_) => {
                diagnostic(Code::Memory).help("`.mtx` and `.npz` files keep a matrix sparse")
            }
            Problem::Fault(fault) => (*fault).into(),
        }
    }
}

impl From<Problem> for FileError {
    fn from(problem: Problem) -> Self {
        Self { task: None, problem }
    }
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Flaw> for Problem {
    fn from(flaw: Flaw) -> Self {
        Self::Content(Box::new(flaw))
    }
}

impl From<OutOfMemory> for Problem {
    fn from(error: OutOfMemory) -> Self {
        Self::Memory(Box::new(error))
    }
}

impl From<Fault> for Problem {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

/// Text from a file as a message shows it: quoted, escaped and short.
pub fn shown(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}
