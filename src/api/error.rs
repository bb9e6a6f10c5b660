//! Errors, warnings and output, as plain values that need no session to be read.

use crate::diagnostic::{Diagnostic, Sources};
use std::fmt;
use std::ops::Range;

/// One error or warning. It displays as the `mx` command would show it, without colour.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// A stable code, such as `E0401`.
    pub code: &'static str,
    /// The headline, without the quoted source and the help.
    pub text: String,
    /// `None` for a mistake that is in no source, such as an input of the wrong type.
    pub location: Option<Location>,
    rendered: String,
}

/// A piece of source text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// `<input 1>`, `<input 2>`, … in a session, `<program>` or `<interface>` in a program, or an
    /// imported file's path.
    pub source: String,
    /// Counted from 1.
    pub line: usize,
    /// In characters, counted from 1.
    pub column: usize,
    /// In the source, after any byte order mark.
    pub bytes: Range<usize>,
}

/// What a script said while it was checked and run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transcript {
    /// What the `mx` command would have written to standard output.
    pub printed: String,
    /// In the order in which they were found.
    pub warnings: Vec<Message>,
}

/// Why something failed. It displays every message in full.
///
/// ```
/// let mut session = mx::Session::new(&mx::Options::new());
/// let error = session.eval("A = ones(2, 3)\nA @ A").unwrap_err();
/// assert_eq!(error.code(), "E0401");
/// let location = error.messages()[0].location.as_ref().unwrap();
/// assert_eq!((location.line, location.column, location.bytes.clone()), (2, 3, 17..18));
/// assert!(error.to_string().contains("2×3"));
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    messages: Vec<Message>,
    transcript: Transcript,
}

impl Message {
    pub(super) fn new(diagnostic: Diagnostic, sources: &Sources) -> Self {
        let location = diagnostic.span.map(|span| {
            let (line, column) = sources.position(span);
            Location { source: sources.name(span.source).into(), line, column, bytes: span.range() }
        });
        let rendered = diagnostic.render(sources, false);
        Self { code: diagnostic.code.number(), text: diagnostic.message, location, rendered }
    }
}

impl Error {
    /// There must be at least one error.
    pub(super) fn new(errors: Vec<Diagnostic>, sources: &Sources, transcript: Transcript) -> Self {
        let messages = errors.into_iter().map(|error| Message::new(error, sources)).collect();
        Self { messages, transcript }
    }

    /// For a mistake of the embedder's, which points into no source.
    pub(super) fn plain(error: impl Into<Diagnostic>) -> Self {
        Self::new(vec![error.into()], &Sources::default(), Transcript::default())
    }

    /// The code of the first message.
    pub fn code(&self) -> &'static str {
        self.messages[0].code
    }

    /// At least one. Checking may find several mistakes at a time.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// What the script had said before it failed.
    pub fn transcript(&self) -> &Transcript {
        &self.transcript
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.rendered.trim_end())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let messages: Vec<_> = self.messages.iter().map(Message::to_string).collect();
        f.write_str(&messages.join("\n"))
    }
}

/// As `Display`, so that `unwrap` and `main` show the source.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
