//! One line at the foot of the terminal that says how far a long run has come.
//!
//! A timer's signal asks the run for reports, so there is no thread, and the line is drawn only
//! between two instructions. Whatever else is written erases it first.

use crate::backend::{Interrupt, Progress, Task};
use crate::value::Bytes;
use console::Term;
use std::io::{self, IsTerminal, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(2);
const PERIOD: Duration = Duration::from_millis(200);
const BAR_WIDTH: usize = 20;
const ERASE: &str = "\r\x1b[K";

#[derive(Clone, Default)]
pub struct ProgressLine {
    due: Interrupt,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    run_started: Option<Instant>,
    is_drawn: bool,
    /// The first report of the current task, from which its speed is measured.
    first: Option<Sample>,
}

struct Sample {
    task: String,
    left: f64,
    time: Instant,
}

impl ProgressLine {
    /// `None` unless standard error is a terminal that can erase a line. Call it after installing
    /// the handler for Ctrl-C, so that the interrupt is raised before a loop is woken to see it.
    pub fn on_terminal() -> Option<Self> {
        let is_dumb = std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        let line = (io::stderr().is_terminal() && !is_dumb).then(Self::default)?;
        system::connect(&line.due).then_some(line)
    }

    pub fn hook(&self) -> Progress {
        let line = self.clone();
        Progress { due: self.due.clone(), show: Arc::new(move |task| line.show(task)) }
    }

    pub fn start(&self) {
        *self.state() = State { run_started: Some(Instant::now()), ..State::default() };
        system::set_timer(PATIENCE, PERIOD);
    }

    pub fn stop(&self) {
        system::set_timer(Duration::ZERO, Duration::ZERO);
        self.due.clear();
        self.erase();
    }

    pub fn erase(&self) {
        if std::mem::take(&mut self.state().is_drawn) {
            super::terminal::complain(ERASE);
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show(&self, task: Task) {
        if !system::is_in_foreground() {
            return;
        }
        let mut state = self.state();
        let (name, amount, way) = match task {
            Task::Loop { location, index, end: None } => {
                (location.into(), format!("turn {index}"), None)
            }
            Task::Loop { location, index, end: Some(end) } => {
                (location.into(), format!("{index} of {end}"), Some((index as f64, end as f64)))
            }
            Task::Read { file, pass, done, total } => {
                let pass = if pass > 1 { format!(", pass {pass}") } else { String::new() };
                let whole =
                    total.map_or(String::new(), |total| format!(" of {}", Bytes(total.into())));
                let way = total.map(|total| (done as f64, total as f64));
                (format!("reading {file}{pass}"), format!("{}{whole}", Bytes(done.into())), way)
            }
        };
        // A line that wrapped could not be erased.
        let width = usize::from(Term::stderr().size().1).saturating_sub(1);
        let spent = state.run_started.map_or(0.0, |start| start.elapsed().as_secs_f64());
        let mut text = format!("{name}: {amount}, {}", duration(spent));
        if let Some((at, end)) = way {
            if let Some(seconds) = state.time_left(name, (end - at).abs()) {
                text += &format!(", about {} left", duration(seconds));
            }
            if (0.0..=end).contains(&at) && text.len() + BAR_WIDTH < width {
                text = format!(
                    "{:░<BAR_WIDTH$} {text}",
                    "█".repeat((at / end * BAR_WIDTH as f64) as usize)
                );
            }
        }
        let text = text.replace(char::is_control, " ");
        super::terminal::complain(&format!("{ERASE}{}", console::truncate_str(&text, width, "…")));
        state.is_drawn = true;
    }
}

impl State {
    fn time_left(&mut self, task: String, left: f64) -> Option<f64> {
        match &self.first {
            Some(first) if first.task == task && first.left > left => {
                Some(first.time.elapsed().as_secs_f64() * left / (first.left - left))
            }
            _ => {
                self.first = Some(Sample { task, left, time: Instant::now() });
                None
            }
        }
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..100.0 => format!("{seconds:.0} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// Standard output, written where the line of progress was.
pub struct Output<'a>(pub Option<&'a ProgressLine>);

impl Write for Output<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.iter().for_each(|line| line.erase());
        io::stdout().write(bytes)
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.iter().for_each(|line| line.erase());
        io::stdout().write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}

#[cfg(unix)]
mod system {
    use super::{Duration, Interrupt};
    use signal_hook::consts::{SIGALRM, SIGINT};

    /// Makes the timer and Ctrl-C raise `due`. Ctrl-C also answers at once, as a factorisation may not.
    pub fn connect(due: &Interrupt) -> bool {
        const NOTICE: &str = "\r\x1b[Kstopping; Ctrl-C again exits mx\n";
        // SAFETY: the handler only calls `write`, which is safe in one, on a static string.
        let _ = unsafe {
            signal_hook::low_level::register(SIGINT, || {
                libc::write(libc::STDERR_FILENO, NOTICE.as_ptr().cast(), NOTICE.len());
            })
        };
        [SIGALRM, SIGINT]
            .into_iter()
            .all(|signal| signal_hook::flag::register(signal, due.flag()).is_ok())
    }

    /// A delay of zero stops the timer.
    pub fn set_timer(delay: Duration, period: Duration) {
        let time = |span: Duration| libc::timeval {
            tv_sec: span.as_secs() as _,
            tv_usec: span.subsec_micros() as _,
        };
        let timer = libc::itimerval { it_value: time(delay), it_interval: time(period) };
        // SAFETY: the call only reads `timer`, and accepts null in place of the old setting.
        unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
    }

    /// A job in the background would draw over the shell's prompt.
    pub fn is_in_foreground() -> bool {
        // SAFETY: neither call takes a pointer or changes anything.
        let (foreground, own) = unsafe { (libc::tcgetpgrp(libc::STDERR_FILENO), libc::getpgrp()) };
        foreground == own || foreground == -1
    }
}

#[cfg(not(unix))]
mod system {
    pub fn connect(_: &super::Interrupt) -> bool {
        false
    }

    pub fn set_timer(_: super::Duration, _: super::Duration) {}

    pub fn is_in_foreground() -> bool {
        false
    }
}
