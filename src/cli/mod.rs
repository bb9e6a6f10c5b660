//! The `mx` command. Nothing else in the crate touches the terminal.

mod arguments;
mod cursor;
mod devices;
mod doc;
mod lsp;
mod progress;
mod ranks;
mod repl;
mod terminal;

use crate::backend::choice::Choice;
use crate::files::Files;
use crate::ir;
use crate::session::{Script, Session};
use arguments::{Arguments, Command, Source};
use std::process::ExitCode;
use terminal::{Failure, Terminal};

/// Runs the command line, and gives the exit status.
pub fn main() -> ExitCode {
    let arguments = Arguments::read();
    let mut session = Session::new(&arguments.options);
    session.context.files = Files::Anywhere;
    session.backend.opens_on_request = true;
    session.context.scale = arguments.scale;
    let mut terminal = Terminal::new(session, arguments.profile);
    if !matches!(arguments.command, Command::Lsp) {
        terminal.attend_runs();
    }
    let outcome = match arguments.command {
        Command::Script(Verb::Run, source, pairs) if arguments.distributed => {
            let run = |terminal: &mut Terminal| script(terminal, Verb::Run, source, pairs);
            return ranks::run(&mut terminal, &arguments.options, run).into();
        }
        Command::Repl => terminal.open_device().and_then(|()| repl::run(&mut terminal)),
        Command::Devices(request) => devices::run(&mut terminal, request),
        Command::Doc(name) => doc::lookup(name.as_deref())
            .map_err(|error| terminal.fail(&error))
            .and_then(|text| terminal.print(&text)),
        Command::Lsp => lsp::run(&terminal),
        Command::Completions(shell) => terminal.print(&arguments::completions(shell)),
        Command::Script(verb, source, pairs) => script(&mut terminal, verb, source, pairs),
    };
    outcome.map_or_else(Failure::status, |()| 0).into()
}

#[derive(Clone, Copy)]
enum Verb {
    Run,
    Check { shapes: bool },
    Ir,
    Explain { distributed: bool },
}

fn script(
    terminal: &mut Terminal,
    verb: Verb,
    source: Source,
    arguments: Vec<(String, String)>,
) -> Result<(), Failure> {
    let (name, text, path) = match source {
        Source::Code(code) => ("<code>".into(), code, None),
        Source::File(path) => {
            (path.display().to_string(), terminal.read_script(&path)?, Some(path))
        }
    };
    let lowered = terminal.check(Script {
        name: &name,
        text: &text,
        path: path.as_deref(),
        arguments,
        interactive: false,
    })?;
    // A plan for a named device can be shown on a machine that lacks it.
    let is_auto = terminal.session.backend.placement().choice == Choice::Auto;
    if matches!((verb, is_auto), (Verb::Run, _) | (Verb::Explain { .. }, true)) {
        terminal.open_device()?;
    }
    let sources = &terminal.session.sources;
    let text = match verb {
        Verb::Run => return terminal.run(lowered),
        Verb::Check { shapes: false } => return Ok(()),
        Verb::Check { shapes: true } => {
            let line = |(&span, shape): (_, &String)| {
                format!("{}: {}: {shape}\n", sources.location(span), sources.snippet(span))
            };
            lowered.shapes.iter().map(line).collect()
        }
        Verb::Ir => ir::text::print(&lowered.program, sources),
        Verb::Explain { distributed } => terminal.session.explain(lowered, distributed),
    };
    terminal.print(&text)
}
