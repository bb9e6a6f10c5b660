//! Reads inputs one after another into one session.

use super::terminal::{Failure, Terminal};
use crate::diagnostic::{Code, Diagnostic};
use crate::session::Script;
use crate::syntax;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use std::io::IsTerminal;

/// With piped input there are no prompts, and the status says whether any input failed.
pub fn run(terminal: &mut Terminal) -> Result<(), Failure> {
    let unreadable = |cause: ReadlineError| {
        Diagnostic::error(Code::File, format!("cannot read the input: {cause}"))
    };
    let mut editor = DefaultEditor::new().map_err(|cause| terminal.fail(&unreadable(cause)))?;
    let typed = std::io::stdin().is_terminal();
    if typed {
        terminal.print(concat!("mx ", env!("CARGO_PKG_VERSION"), ". Ctrl-D leaves.\n"))?;
    }
    let (mut input, mut count, mut status) = (String::new(), 0, Ok(()));
    loop {
        let prompt = match (typed, input.is_empty()) {
            (false, _) => "",
            (true, true) => "mx> ",
            (true, false) => "... ",
        };
        let ended = match editor.readline(prompt) {
            Ok(line) => {
                input += &line;
                input.push('\n');
                false
            }
            Err(ReadlineError::Interrupted) => {
                input.clear();
                continue;
            }
            Err(ReadlineError::Eof) => true,
            Err(cause) => return Err(terminal.fail(&unreadable(cause))),
        };
        if !ended && syntax::is_incomplete(&input) {
            continue;
        }
        let text = std::mem::take(&mut input);
        if !text.trim().is_empty() {
            count += 1;
            let _ = editor.add_history_entry(text.trim_end());
            match evaluate(terminal, &format!("<input {count}>"), &text) {
                Err(Failure::Reported) if !typed => status = Err(Failure::Reported),
                Err(failure) if !typed || failure == Failure::BrokenPipe => return Err(failure),
                _ => terminal.session.interrupt().clear(),
            }
        }
        if ended {
            return status;
        }
    }
}

fn evaluate(terminal: &mut Terminal, name: &str, text: &str) -> Result<(), Failure> {
    let lowered = terminal.check(Script {
        name,
        text,
        path: None,
        arguments: Vec::new(),
        interactive: true,
    })?;
    let outcome = terminal.run(lowered);
    terminal.session.rest();
    outcome
}
