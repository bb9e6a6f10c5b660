//! A session joined to the standard streams and to Ctrl-C.

use crate::check::Lowered;
use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::exec::Profile;
use crate::session::{Script, Session, Stop, Streams};
use signal_hook::consts::SIGINT;
use std::io::{self, ErrorKind, IsTerminal, Write};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// A message has been written.
    Reported,
    Interrupted,
    BrokenPipe,
}

pub struct Terminal {
    pub session: Session,
    profile: bool,
}

fn report(diagnostic: &Diagnostic, sources: &Sources) {
    let color = io::stderr().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    complain(&diagnostic.render(sources, color));
}

/// If standard error cannot be written, there is nowhere left to say so.
fn complain(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

impl Terminal {
    pub fn new(session: Session, profile: bool) -> Self {
        // The first Ctrl-C asks the run to stop, and a second exits. Without handlers it just exits.
        let flag = session.interrupt().flag();
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone())
            .and_then(|_| signal_hook::flag::register(SIGINT, flag));
        Self { session, profile }
    }

    pub fn fail(&self, error: &Diagnostic) -> Failure {
        report(error, &self.session.sources);
        if error.code == Code::Interrupted { Failure::Interrupted } else { Failure::Reported }
    }

    pub fn print(&self, text: &str) -> Result<(), Failure> {
        let mut stdout = io::stdout();
        stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()).map_err(|cause| match cause
            .kind()
        {
            ErrorKind::BrokenPipe => Failure::BrokenPipe,
            _ => self.fail(&Diagnostic::error(
                Code::File,
                format!("cannot write to standard output: {cause}"),
            )),
        })
    }

    pub fn check(&mut self, script: Script) -> Result<Lowered, Failure> {
        let (lowered, diagnostics) = self.session.check(script);
        diagnostics.iter().for_each(|diagnostic| report(diagnostic, &self.session.sources));
        self.session.interrupt().check().map_err(|_| Failure::Interrupted)?;
        lowered.ok_or(Failure::Reported)
    }

    pub fn run(&mut self, lowered: Lowered) -> Result<(), Failure> {
        let mut profile = self.profile.then(Profile::default);
        let streams = Streams {
            stdin: &mut io::stdin(),
            stdout: &mut io::stdout(),
            warn: &mut |warning, sources| report(&warning, sources),
            profile: profile.as_mut(),
        };
        let outcome = self.session.run(lowered, streams).map_err(|stop| match stop {
            Stop::Error(error) => self.fail(&error),
            Stop::BrokenPipe => Failure::BrokenPipe,
        });
        profile.iter().for_each(|profile| complain(&profile.report(&self.session.sources)));
        outcome?;
        self.session.interrupt().check().map_err(|_| Failure::Interrupted)
    }
}
