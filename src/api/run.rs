//! What surrounds one evaluation, compilation or call: its deadline, its token and its transcript.

use super::stop::{Flag, Timer};
use super::{Cancel, Error, Message, Options, Transcript};
use crate::backend::{Context, Interrupt};
use crate::check::{Interface, Lowered};
use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::session::{Script, Session};
use crate::value::{Charge, OutOfMemory};
use std::io::{self, Write};
use std::mem::take;
use std::time::Instant;

pub struct Run<'a> {
    pub printed: Capture,
    pub warnings: Vec<Message>,
    flag: Flag,
    timer: Option<&'a Timer>,
    cancel: Option<&'a Cancel>,
}

/// Standard output, counted against the memory limit.
pub struct Capture {
    bytes: Vec<u8>,
    charge: Charge,
    refused: Option<OutOfMemory>,
}

impl Write for Capture {
    fn write(&mut self, more: &[u8]) -> io::Result<usize> {
        let len = self.bytes.len() + more.len();
        if len > self.bytes.capacity() {
            let room = len.max(2 * self.bytes.capacity());
            if let Err(refused) = self.charge.set(room, || "keeping the output".into()) {
                self.refused = Some(refused);
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            self.bytes.reserve_exact(room - self.bytes.len());
        }
        self.bytes.write(more)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<'a> Run<'a> {
    /// Gives `context` a new interrupt, so that a late request never stops the run after this.
    pub fn begin(
        options: &'a Options,
        cancel: Option<&'a Cancel>,
        context: &mut Context,
    ) -> Result<Self, Error> {
        let (start, timer) = (Instant::now(), options.timer.as_deref());
        context.interrupt = Interrupt::default();
        context.deadline = timer.and_then(|timer| start.checked_add(timer.limit));
        let flag = context.interrupt.flag();
        if let (Some(timer), Some(deadline)) = (timer, context.deadline) {
            timer.add(deadline, &flag).map_err(|cause| {
                let message = format!("cannot start the thread that keeps the time limit: {cause}");
                Error::plain(Diagnostic::error(Code::TimeLimit, message))
            })?;
        }
        cancel.inspect(|cancel| cancel.add(&flag));
        let printed = Capture { bytes: Vec::new(), charge: context.memory.charge(), refused: None };
        Ok(Self { printed, warnings: Vec::new(), flag, timer, cancel })
    }

    pub fn check(
        &mut self,
        session: &mut Session,
        script: Script,
        interface: Interface,
    ) -> Result<Lowered, Error> {
        let (lowered, found) = session.check_against(script, interface);
        let (errors, warnings): (Vec<_>, Vec<_>) =
            found.into_iter().partition(Diagnostic::is_error);
        let warnings = warnings.into_iter().map(|warning| Message::new(warning, &session.sources));
        self.warnings.extend(warnings);
        lowered.ok_or_else(|| self.fail(errors, &session.sources))
    }

    pub fn transcript(&mut self) -> Transcript {
        let printed = String::from_utf8(take(&mut self.printed.bytes))
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        Transcript { printed, warnings: take(&mut self.warnings) }
    }

    /// Names the causes that only this side knows.
    pub fn fail(&mut self, mut errors: Vec<Diagnostic>, sources: &Sources) -> Error {
        let timer = self.timer.filter(|_| !self.cancel.is_some_and(Cancel::is_cancelled));
        for error in &mut errors {
            (error.code, error.message) = match (error.code, timer, &self.printed.refused) {
                (Code::Interrupted, Some(Timer { limit, .. }), _) => {
                    (Code::TimeLimit, format!("the time limit of {limit:?} has passed"))
                }
                (Code::Interrupted, None, _) => (Code::Interrupted, "cancelled".into()),
                (Code::File, _, Some(refused)) => (Code::Memory, refused.to_string()),
                _ => continue,
            };
        }
        Error::new(errors, sources, self.transcript())
    }
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.timer.inspect(|timer| timer.remove(&self.flag));
        self.cancel.inspect(|cancel| cancel.remove(&self.flag));
    }
}
