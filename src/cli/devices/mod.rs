//! `mx devices`: lists the devices, checks them against the CPU, and times them.

mod bench;
mod check;
mod compare;
mod peer;
#[cfg(test)]
mod tests;

use super::terminal::{Failure, Terminal};
use crate::backend::choice::{self, Choice};
use crate::backend::gpu::driver::{Info, Settings};
use crate::diagnostic::{Code, Diagnostic, counted};
use crate::session::{Script, Session, Stop, Streams};
use crate::value::Bytes;
use std::io;

pub struct Request {
    pub check: bool,
    pub bench: bool,
    /// `None` means every device.
    pub choice: Option<Choice>,
}

pub fn run(terminal: &mut Terminal, request: Request) -> Result<(), Failure> {
    if !request.check && !request.bench {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let auto = Choice::Auto.open(Settings::default()).ok().flatten();
        let auto = auto.as_ref().map_or("cpu", |device| &device.info().id);
        return terminal.print(&listing(cores, &survey(), auto));
    }
    let choices = request.choice.map_or_else(every_device, |choice| Ok(vec![choice]));
    let mut outcome = Ok(());
    for choice in choices.map_err(|error| terminal.fail(&error))? {
        match examine(terminal, choice, &request) {
            Err(Failure::Reported) => outcome = Err(Failure::Reported),
            other => other?,
        }
    }
    outcome
}

fn examine(terminal: &mut Terminal, choice: Choice, request: &Request) -> Result<(), Failure> {
    terminal.session.reset();
    terminal.session.use_device(choice).map_err(|error| terminal.fail(&error))?;
    let Some(device) = terminal.session.backend.device().cloned() else {
        let error = Diagnostic::error(Code::Device, "this needs a device, and the CPU was chosen");
        return Err(terminal.fail(&error.help("`mx devices` lists what `--device` takes")));
    };
    terminal.print(&format!("{}  {}\n", device.info().id, describe(device.info())))?;
    if request.check {
        check::run(terminal, &device)?;
    }
    if request.bench {
        bench::run(terminal, &device)?;
    }
    Ok(())
}

/// A platform's devices, or why it has none.
type Platform = (&'static str, Result<Vec<Info>, Diagnostic>);

fn survey() -> Vec<Platform> {
    choice::survey().into_iter().map(|(name, found)| (name, found.map_err(Into::into))).collect()
}

fn every_device() -> Result<Vec<Choice>, Diagnostic> {
    let platforms = survey();
    let devices = platforms.iter().flat_map(|(_, found)| found.iter().flatten());
    let choices: Vec<_> = devices.filter_map(|info| info.id.parse().ok()).collect();
    if !choices.is_empty() {
        return Ok(choices);
    }
    let reasons = platforms.iter().filter_map(|(_, found)| found.as_ref().err().map(reason));
    Err(reasons.fold(Diagnostic::error(Code::Device, "no device was found"), Diagnostic::note))
}

fn listing(cores: usize, platforms: &[Platform], auto: &str) -> String {
    let mut text = format!("{:<10}{}, f64\n", "cpu", counted(cores, "core"));
    for (name, found) in platforms {
        match found {
            Ok(found) => {
                text.extend(found.iter().map(|info| format!("{:<10}{}\n", info.id, describe(info))))
            }
            Err(error) => text += &format!("{name:<10}none: {}\n", reason(error)),
        }
    }
    text + &format!("`--device auto` picks {auto}\n")
}

fn describe(info: &Info) -> String {
    let kind = if info.is_gpu { "" } else { ", not a GPU" };
    let floats = if info.has_f64 { "f64" } else { "no f64" };
    let note = info.note.as_ref().map_or(String::new(), |note| format!("; {note}"));
    format!("{}, {}, {floats}{kind}{note}", info.model, Bytes(info.memory as u128))
}

/// The message and its remedies, on one line.
fn reason(error: &Diagnostic) -> String {
    error.help.iter().fold(error.message.clone(), |line, remedy| format!("{line}; {remedy}"))
}

/// Runs a script that prints nothing, and leaves its variables in the session.
fn evaluate(session: &mut Session, name: &str, text: &str) -> Result<(), Diagnostic> {
    let (lowered, diagnostics) = session.check(Script::input(name, text));
    let Some(lowered) = lowered else {
        let error = diagnostics.into_iter().find(Diagnostic::is_error);
        return Err(error.expect("only an error withholds the program"));
    };
    let streams = Streams {
        stdin: &mut io::empty(),
        stdout: &mut io::sink(),
        width: None,
        warn: &mut |_, _| {},
        profile: None,
    };
    match session.run(lowered, streams) {
        Err(Stop::Error(error)) => Err(error),
        Ok(()) | Err(Stop::BrokenPipe) => Ok(()),
    }
}
