//! A session joined to the standard streams and to Ctrl-C.

use super::progress::{Output, ProgressLine};
use crate::check::Lowered;
use crate::diagnostic::{Code, Diagnostic, Sources, counted};
use crate::exec::Profile;
use crate::session::{Script, Session, Stop, Streams};
use crate::syntax;
use signal_hook::consts::SIGINT;
use std::cell::RefCell;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    /// A message has been written.
    Reported,
    Interrupted,
    BrokenPipe,
}

impl Failure {
    pub fn status(self) -> u8 {
        match self {
            Failure::BrokenPipe => 0,
            Failure::Reported => 1,
            Failure::Interrupted => 130,
        }
    }
}

pub struct Terminal {
    pub session: Session,
    /// Whether messages are in colour.
    pub color: bool,
    profile: bool,
    progress: Option<ProgressLine>,
    /// Among ranks, errors wait here until it is known whose are to be shown.
    pub held: Option<RefCell<String>>,
}

/// If standard error cannot be written, there is nowhere left to say so.
pub fn complain(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// The columns of the terminal behind standard output, if there is one.
pub fn width() -> Option<usize> {
    io::stdout().is_terminal().then(|| console::Term::stdout().size().1.into())
}

impl Terminal {
    pub fn new(session: Session, profile: bool) -> Self {
        let color = io::stderr().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { session, color, profile, progress: None, held: None }
    }

    /// Lets long runs be interrupted, and show their progress.
    pub fn attend_runs(&mut self) {
        // The first Ctrl-C asks the run to stop, and a second exits. Without handlers it just exits.
        let flag = self.session.interrupt().flag();
        let _ = signal_hook::flag::register_conditional_shutdown(SIGINT, 130, flag.clone())
            .and_then(|_| signal_hook::flag::register(SIGINT, flag));
        self.progress = ProgressLine::on_terminal();
        self.progress.iter().for_each(|line| self.session.report_progress(line.hook()));
    }

    pub fn report(&self, diagnostic: &Diagnostic, sources: &Sources) {
        let text = diagnostic.render(sources, self.color);
        match &self.held {
            Some(held) if diagnostic.is_error() => held.borrow_mut().push_str(&text),
            _ if self.leads() => complain(&text),
            _ => {}
        }
    }

    /// Whether this process is the one that prints.
    fn leads(&self) -> bool {
        self.session.context.scale.ranks.as_ref().is_none_or(|ranks| ranks.rank == 0)
    }

    pub fn fail(&self, error: &Diagnostic) -> Failure {
        if error.code == Code::Interrupted && io::stderr().is_terminal() {
            // The terminal has echoed `^C`.
            complain("\n");
        }
        self.report(error, &self.session.sources);
        if error.code == Code::Interrupted { Failure::Interrupted } else { Failure::Reported }
    }

    /// The one that the command line names.
    pub fn open_device(&mut self) -> Result<(), Failure> {
        let choice = self.session.backend.placement().choice;
        self.session.use_device(choice).map_err(|error| self.fail(&error))
    }

    pub fn read_script(&self, path: &Path) -> Result<String, Failure> {
        std::fs::File::open(path).and_then(syntax::read_script).map_err(|cause| {
            self.fail(&Diagnostic::error(
                Code::File,
                format!("cannot read {}: {cause}", path.display()),
            ))
        })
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
        diagnostics.iter().for_each(|diagnostic| self.report(diagnostic, &self.session.sources));
        self.session.interrupt().check().map_err(|_| Failure::Interrupted)?;
        lowered.ok_or(Failure::Reported)
    }

    pub fn run(&mut self, lowered: Lowered) -> Result<(), Failure> {
        let leads = self.leads();
        let mut profile = (self.profile && leads).then(Profile::default);
        let (progress, color) = (self.progress.as_ref().filter(|_| leads), self.color);
        let (shown, dropped) = (&mut Output(progress), &mut io::sink());
        let streams = Streams {
            stdin: &mut io::stdin(),
            stdout: if leads { shown } else { dropped },
            // A printed matrix may become a string, which must be the same on every rank.
            width: width().filter(|_| self.held.is_none()),
            warn: &mut |warning, sources| {
                if leads {
                    progress.iter().for_each(|line| line.erase());
                    complain(&warning.render(sources, color));
                }
            },
            profile: profile.as_mut(),
        };
        progress.iter().for_each(|line| line.start());
        let outcome = self.session.run(lowered, streams);
        progress.iter().for_each(|line| line.stop());
        let outcome = outcome.map_err(|stop| match stop {
            Stop::Error(error) => self.fail(&error),
            Stop::BrokenPipe => Failure::BrokenPipe,
        });
        profile.iter().for_each(|profile| complain(&profile.report(&self.session.sources)));
        if let Some((_, ranks)) = profile.zip(self.session.context.scale.ranks.as_ref()) {
            let [steps, bytes] = ranks.traffic();
            let steps = counted(steps, "step");
            complain(&format!(
                "rank 0 of {}: {steps} together, {bytes} bytes moved\n",
                ranks.count
            ));
        }
        outcome
    }
}
