//! What a script may use.

use super::host::{self, Arguments};
use super::stop::Timer;
use super::{Error, Value};
use crate::backend::Dispatcher;
use crate::backend::choice::Choice;
use crate::check::Modules;
use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::files::Files;
use crate::session;
use crate::value::{Memory, Threads};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// What a [`Session`](crate::Session) or a [`Program`](crate::Program) may use. Each session, and
/// each run of a program, has its limits to itself.
///
/// ```
/// let options = mx::Options::new()
///     .memory_limit(64 << 20)
///     .time_limit(Some(std::time::Duration::from_millis(50)));
/// let error = mx::Session::new(&options).eval("while true {}").unwrap_err();
/// assert_eq!(error.code(), "E0805");
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    pub(super) memory_limit: usize,
    pub(super) timer: Option<Arc<Timer>>,
    pub(super) files: Files,
    threads: Option<NonZeroUsize>,
    backend: Dispatcher,
    /// The host functions, and their signatures.
    modules: Modules,
    sources: Sources,
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}

impl Options {
    /// No files, 1 GiB of memory, 10 seconds, a thread for each core, and no device.
    pub fn new() -> Self {
        Self {
            memory_limit: 1 << 30,
            timer: Some(Timer::new(Duration::from_secs(10)).into()),
            files: Files::Nowhere,
            threads: None,
            backend: Dispatcher::default(),
            modules: Modules::default(),
            sources: Sources::default(),
        }
    }

    /// The most bytes that matrices, strings, lists, calls and output may hold together. A limit
    /// above the machine's memory is lowered to that.
    #[must_use]
    pub fn memory_limit(self, bytes: usize) -> Self {
        Self { memory_limit: bytes.min(Memory::default().available()), ..self }
    }

    /// The longest that one evaluation, compilation or run may take.
    #[must_use]
    pub fn time_limit(self, limit: Option<Duration>) -> Self {
        Self { timer: limit.map(|limit| Timer::new(limit).into()), ..self }
    }

    /// How many threads share large work: 1 keeps it on the calling thread, and 0 means one for
    /// each core. Results do not depend on it.
    #[must_use]
    pub fn threads(self, count: usize) -> Self {
        Self { threads: NonZeroUsize::new(count), ..self }
    }

    /// Runs large work on a device, named as for `--device`: `cpu`, `cuda[:N]`, `opencl[:N]` or
    /// `auto`. It is opened now, and shared by all that is made with these options. The memory
    /// limit does not count its memory.
    ///
    /// ```
    /// let mut session = mx::Session::new(&mx::Options::new().device("auto")?);
    /// assert_eq!(session.eval("sum(ones(300, 300) * 2)")?.printed, "180000\n");
    /// # Ok::<(), mx::Error>(())
    /// ```
    ///
    /// # Errors
    /// When there is no such device, or its driver cannot be used.
    pub fn device(self, name: &str) -> Result<Self, Error> {
        let open = || Ok::<_, Diagnostic>(self.backend.open(Choice::named(name)?)?);
        Ok(Self { backend: open().map_err(Error::plain)?, ..self })
    }

    /// Lets scripts load, save and import the files under a directory, by paths that start there.
    ///
    /// # Errors
    /// When the directory cannot be opened.
    pub fn directory(self, path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let files = Files::within(path).map_err(|cause| {
            let message = format!("cannot open the directory {}: {cause}", path.display());
            Error::plain(Diagnostic::error(Code::File, message))
        })?;
        Ok(Self { files, ..self })
    }

    /// Gives scripts a function written in Rust. `signature` is what would follow `fn` in mx, with
    /// an annotation on each parameter, and on the result unless that is `()`.
    ///
    /// ```
    /// use mx::ndarray::{ArrayView2, Axis};
    ///
    /// let options = mx::Options::new().function("totals(X: f64[n, d]) -> f64[n, 1]", |args| {
    ///     let x: ArrayView2<f64> = args.get("X")?;
    ///     Ok(x.sum_axis(Axis(1)).insert_axis(Axis(1)).into())
    /// })?;
    /// let mut session = mx::Session::new(&options);
    /// session.eval("top = max(totals([1, 2; 3, 4]))")?;
    /// assert_eq!(session.get::<f64>("top")?, 7.0);
    /// # Ok::<(), mx::Error>(())
    /// ```
    ///
    /// # Errors
    /// When the signature is malformed.
    pub fn function<F>(mut self, signature: &str, function: F) -> Result<Self, Error>
    where
        F: Fn(&Arguments) -> Result<Value<'static>, Box<dyn std::error::Error + Send + Sync>>,
        F: Send + Sync + 'static,
    {
        host::define(signature, Box::new(function), &mut self.modules, &mut self.sources)?;
        Ok(self)
    }

    pub(super) fn session(&self) -> session::Session {
        let memory_limit = Some(self.memory_limit);
        let mut session =
            session::Session::new(&session::Options { memory_limit, ..Default::default() });
        session.backend = self.backend.with_threads(Threads::new(self.threads));
        (session.modules, session.sources) = (self.modules.clone(), self.sources.clone());
        session.context.files = self.files.clone();
        session
    }
}
