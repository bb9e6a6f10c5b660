//! Reads inputs one after another into one session.

mod assist;
mod commands;
mod editor;
mod input;
mod transcript;

use super::terminal::{Failure, Terminal};
use crate::check::Lowered;
use crate::diagnostic::{Code, Diagnostic, SourceId};
use crate::session::Script;
use editor::Editor;
use input::Pending;
use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal};
use std::path::Path;
use transcript::Transcript;

const GREETING: &str =
    concat!("mx ", env!("CARGO_PKG_VERSION"), ". :help lists the commands, and Ctrl-D leaves.\n");

enum Line {
    Text(String),
    /// Ctrl-C at the prompt.
    Cancel,
    End,
}

/// With piped input there are no prompts, and the status says whether any input failed.
pub fn run(terminal: &mut Terminal) -> Result<(), Failure> {
    let typed = io::stdin().is_terminal();
    terminal.color &= typed;
    if typed {
        terminal.print(GREETING)?;
    }
    let terminal = RefCell::new(terminal);
    let unreadable = |cause: io::Error| {
        let error = Diagnostic::error(Code::File, format!("cannot read the input: {cause}"));
        terminal.borrow().fail(&error)
    };
    let mut editor = typed.then(|| Editor::new(&terminal)).transpose().map_err(unreadable)?;
    let (mut log, mut pending, mut status) = (Log::default(), Pending::default(), Ok(()));
    while !log.is_over {
        let line = editor.as_mut().map_or_else(piped_line, |editor| editor.read(pending.text()));
        match line.map_err(unreadable)? {
            Line::Text(line) if !pending.completed_by(&line) => continue,
            Line::Text(_) => {}
            Line::Cancel => {
                pending = Pending::default();
                continue;
            }
            Line::End => log.is_over = true,
        }
        let pending = std::mem::take(&mut pending);
        editor.iter_mut().for_each(|editor| editor.remember(pending.text()));
        let terminal = &mut **terminal.borrow_mut();
        if typed {
            terminal.session.interrupt().clear();
        }
        match (Repl { terminal, log: &mut log }).submit(pending.text()) {
            Err(Failure::Reported) if !typed => status = Err(Failure::Reported),
            Err(failure) if !typed || failure == Failure::BrokenPipe => return Err(failure),
            _ if typed => terminal.session.interrupt().clear(),
            _ => {}
        }
    }
    status
}

/// Holds no lock and no buffer of its own, so that `load("-")` reads on from the next line.
fn piped_line() -> io::Result<Line> {
    let mut bytes = Vec::new();
    if io::stdin().lock().read_until(b'\n', &mut bytes)? == 0 {
        return Ok(Line::End);
    }
    Ok(Line::Text(String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).into()))
}

/// What has happened so far.
#[derive(Default)]
struct Log {
    inputs: usize,
    transcript: Transcript,
    is_over: bool,
}

struct Repl<'a> {
    terminal: &'a mut Terminal,
    log: &'a mut Log,
}

impl Repl<'_> {
    /// A paste may mix code with commands. It stops at the first part that fails.
    fn submit(&mut self, text: &str) -> Result<(), Failure> {
        for part in input::parts(text) {
            match input::command(part) {
                Some((name, argument)) => self.command(name, argument)?,
                None if part.trim().is_empty() => continue,
                None => self.refuse_bare_command(part).and_then(|()| self.evaluate(part, None))?,
            }
            if self.log.is_over {
                break;
            }
        }
        Ok(())
    }

    fn check(&mut self, text: &str, path: Option<&Path>) -> Result<(SourceId, Lowered), Failure> {
        self.log.inputs += usize::from(path.is_none());
        let numbered = || format!("<input {}>", self.log.inputs);
        let name = &path.map_or_else(numbered, |path| path.display().to_string());
        let source = self.terminal.session.sources.next_id();
        let script = Script { path, ..Script::input(name, text) };
        Ok((source, self.terminal.check(script)?))
    }

    fn evaluate(&mut self, text: &str, path: Option<&Path>) -> Result<(), Failure> {
        let (source, lowered) = self.check(text, path)?;
        let entry = transcript::Entry::new(&self.terminal.session.sources, source, path, &lowered);
        let outcome = self.terminal.run(lowered);
        self.terminal.session.rest();
        outcome.map(|()| self.log.transcript.push(entry))
    }
}
